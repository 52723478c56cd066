//! How long a run and a single test may take, judging by the runs with no edit.

use std::collections::HashMap;
use std::time::Duration;

use super::{Experiment, Outcome, Selection, TestId};

/// Generous, because a wrong timeout blames the author, and a late one only costs time.
const RUN_FACTOR: f32 = 3.0;
const RUN_SLACK: f32 = 10.0;
const TEST_FACTOR: f32 = 5.0;
const TEST_SLACK: f32 = 2.0;

#[derive(Default)]
pub struct Limits {
    /// The user's own limit on a run, which replaces all others.
    pub fixed: Option<Duration>,
    seconds: HashMap<TestId, f32>,
    /// Any test may turn out to be the one that pays for a shared fixture.
    slowest_test: f32,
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
        self.seconds.extend(outcome.passed.iter().map(|(test, seconds)| (test.clone(), *seconds)));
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
        Some(scaled(TEST_FACTOR * own + 2.0 * self.slowest_test + TEST_SLACK, experiment))
    }
}

/// A timeout is only believed when it comes again with more time.
fn scaled(seconds: f32, experiment: &Experiment) -> Duration {
    Duration::from_secs_f32(if experiment.attempt > 0 { 2.0 * seconds } else { seconds })
}
