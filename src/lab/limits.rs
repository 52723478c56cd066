//! How long a run and a single test may take, judging by the runs with no edit.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::{Experiment, Outcome, Selection, TestId};

/// Generous, because a wrong timeout blames the author, and a late one only costs time.
const RUN_FACTOR: f32 = 3.0;
const RUN_SLACK: f32 = 10.0;
const TEST_FACTOR: f32 = 5.0;
const TEST_SLACK: f32 = 2.0;
/// The most that every test is allowed for a set-up which it may turn out to be the first to need.
const SHARED_SET_UP: f32 = 1.0;

#[derive(Default)]
pub struct Limits {
    /// The user's own limit on a run, which replaces all others.
    pub fixed: Option<Duration>,
    seconds: HashMap<TestId, f32>,
    /// It may have paid for a shared set-up, which falls to another test in another selection.
    slowest_test: f32,
    /// Tests that have had a run to themselves, so that their time holds all the set-up that they need.
    timed_alone: HashSet<TestId>,
    /// Start-up, builds and all else outside tests.
    overhead: Option<f32>,
    whole_suite: Option<f32>,
}

impl Limits {
    pub fn new(fixed: Option<Duration>) -> Self {
        Self { fixed, ..Self::default() }
    }

    pub fn learn(&mut self, experiment: &Experiment, outcome: &Outcome) {
        let (time, in_tests) = (outcome.time.as_secs_f32(), outcome.passed.values().sum::<f32>());
        for (test, seconds) in &outcome.passed {
            let known = self.seconds.entry(test.clone()).or_default();
            *known = known.max(*seconds);
        }
        if let Selection::Only(tests) = &experiment.tests
            && let [test] = &tests[..]
            && self.timed_alone.insert(test.clone())
            && !outcome.passed.contains_key(test)
        {
            self.seconds.insert(test.clone(), self.slowest_test);
        }
        self.slowest_test = outcome.passed.values().fold(self.slowest_test, |slowest, seconds| slowest.max(*seconds));
        self.overhead = Some(self.overhead.unwrap_or(0.0).max(time - in_tests).max(time / 10.0));
        if experiment.tests == Selection::All {
            self.whole_suite = Some(time);
        }
    }

    /// `None` while there is nothing to go by.
    pub fn of_run(&self, experiment: &Experiment) -> Option<Duration> {
        let expected = || match &experiment.tests {
            _ if experiment.edits.is_empty() => None,
            Selection::Only(tests) => Some(
                self.overhead? + self.slowest_test + tests.iter().filter_map(|it| self.seconds.get(it)).sum::<f32>(),
            ),
            Selection::All | Selection::Written(_) => self.whole_suite,
        };
        self.fixed.or_else(|| Some(scaled(RUN_FACTOR * expected()? + RUN_SLACK, experiment)))
    }

    pub fn of_test(&self, experiment: &Experiment, test: &TestId) -> Option<Duration> {
        let own = self.seconds.get(test).filter(|_| self.fixed.is_none() && !experiment.edits.is_empty())?;
        Some(scaled(TEST_FACTOR * own + 2.0 * self.slowest_test.min(SHARED_SET_UP) + TEST_SLACK, experiment))
    }

    /// Whether a test that overran may only have been paying for a slow shared set-up.
    pub fn may_be_tight(&self, test: &TestId) -> bool {
        self.fixed.is_none() && self.slowest_test > SHARED_SET_UP && !self.timed_alone.contains(test)
    }
}

/// A timeout is only believed when it comes again with more time.
fn scaled(seconds: f32, experiment: &Experiment) -> Duration {
    Duration::from_secs_f32(if experiment.attempt > 0 { 2.0 * seconds } else { seconds })
}
