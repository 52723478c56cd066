//! Shares the reports of probes out among the tests that were running.

use std::collections::{BTreeSet, HashMap};

use crate::runner::Event;

/// Starts a probe's report: `INDEX`, then `+` if it will report no more, then a space and a thread's name if it has one.
pub const MARK: &str = "~wouldfail~";

#[derive(Default)]
pub struct Reach {
    by_test: HashMap<String, BTreeSet<usize>>,
    outside: BTreeSet<usize>,
    /// Probes that were passed too often to go on reporting. Any later test may have passed them.
    silent: BTreeSet<usize>,
}

impl Reach {
    /// A thread that bears a test's name is that test. Any other may be working for all that are running.
    pub fn take<'t>(&mut self, report: &str, running: impl IntoIterator<Item = &'t str>) {
        let (site, thread) = report.split_once(' ').unwrap_or((report, ""));
        let Ok(index) = site.trim_end_matches('+').parse() else { return };
        let mut tests: Vec<_> = running.into_iter().collect();
        if tests.contains(&thread) {
            tests = vec![thread];
        }
        self.silent.extend(site.ends_with('+').then_some(index));
        self.outside.extend(tests.is_empty().then_some(index));
        for test in tests {
            self.by_test.entry(test.to_owned()).or_default().insert(index);
        }
    }

    /// What a test has passed so far.
    pub fn of(&self, test: &str) -> Vec<usize> {
        self.by_test.get(test).into_iter().flatten().chain(&self.silent).copied().collect()
    }

    pub fn outside(&self) -> Event {
        Event::Outside { reach: self.outside.iter().copied().collect() }
    }
}
