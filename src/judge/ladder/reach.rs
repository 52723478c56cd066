//! What the baseline's probes saw of one change.

use crate::change::Change;
use crate::judge::{Evidence, Ran};
use crate::lab::{Outcome, TestId};

pub struct Reach {
    /// The pull request's own first, then the quickest.
    pub tests: Vec<TestId>,
    pub ran: Ran,
    /// Its result may outlive a test, so the tests that reach it are not all that it can affect.
    pub is_shared: bool,
    pub may_pool: bool,
}

impl Reach {
    pub fn of(change: &Change, baseline: &Outcome, evidence: &Evidence) -> Self {
        let tests = evidence.reaching(baseline, &change.sites);
        let is_probed = baseline.is_probed(&change.place.path) && !change.sites.is_empty();
        let ran_outside_tests = evidence.is_reached_outside_tests(baseline, &change.sites);
        let arm = change.arm.as_slice();
        let ran = match () {
            () if !is_probed => Ran::Unknown,
            () if tests.is_empty() && ran_outside_tests => Ran::OnLoad,
            () if tests.is_empty() && change.runs_on_load => Ran::Unknown,
            () if tests.is_empty() => Ran::Never,
            () if !arm.is_empty() && !evidence.is_reached(baseline, arm) => Ran::NotTheBranch,
            () => Ran::InTests,
        };
        // Code that never runs has no result to keep.
        let is_shared = change.outlives && ran != Ran::Never || ran_outside_tests;
        Self { tests, ran, is_shared, may_pool: is_probed && !is_shared && !evidence.facts.exhaustive }
    }
}
