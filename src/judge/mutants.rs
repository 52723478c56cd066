//! What becomes of a mutant under today's tests, and whether the base's tests would have caught it.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Step};
use super::trial::{Among, Trial};
use crate::lab::{Experiment, Outcome, Selection, TestId};
use crate::mutant::Placed;
use crate::runner::Written;

/// The quickest of the reaching tests go first, so that a catch costs the collection of few files.
pub const FIRST_BATCH: usize = 24;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    Caught,
    /// With the tests that ran it.
    Survived(Vec<String>),
    Crashed,
    Unbuilt,
    /// No test reaches it.
    Unreached,
}

/// What the pull request's edits of tests did to the guard on one break.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Guard {
    /// Today's tests notice it, or the old ones did not either.
    Kept,
    /// With the old test that caught it.
    Lost(String),
}

impl Evidence {
    /// The tests that reach a mutant. Where a runner cannot tell, that is all of them.
    pub fn tests_of(&self, placed: &Placed) -> Step<Vec<TestId>> {
        let baseline = self.baseline()?;
        let mut tests = self.reaching(baseline, &placed.sites);
        let is_blind = !baseline.is_probed(&placed.path) || placed.sites.is_empty();
        if is_blind || tests.is_empty() && self.is_reached_outside_tests(baseline, &placed.sites) {
            tests = baseline.passed.keys().cloned().collect();
            tests.sort();
        }
        Ok(tests)
    }

    pub fn fate(&self, placed: &Placed) -> Step<Fate> {
        let tests = self.tests_of(placed)?;
        if tests.is_empty() {
            return Ok(Fate::Unreached);
        }
        let mut trial = self.glance(&placed.mutant.edits, &tests[..tests.len().min(FIRST_BATCH)])?;
        if matches!(trial, Trial::Survived) {
            trial = self.glance(&placed.mutant.edits, &tests)?;
        }
        Ok(match trial {
            Trial::Caught(_) => Fate::Caught,
            Trial::Survived => Fate::Survived(tests.iter().map(ToString::to_string).collect()),
            Trial::Failed(failed) if failed.is_no_program(&placed.path) => Fate::Unbuilt,
            Trial::Failed(_) => Fate::Crashed,
        })
    }

    /// The base's versions of the tests that the pull request changed, run on today's code.
    pub fn old_tests(&self, changed: &[Written]) -> Step<&Outcome> {
        self.of(Experiment {
            tests: Selection::Written(changed.to_vec()),
            probes: true,
            old_tests: true,
            ..Experiment::default()
        })
    }

    pub fn old_tests_of(&self, placed: &Placed, changed: &[Written]) -> Step<Vec<TestId>> {
        Ok(self.reaching(self.old_tests(changed)?, &placed.sites))
    }

    pub fn guard(&self, placed: &Placed, changed: &[Written]) -> Step<Guard> {
        let edits = &placed.mutant.edits;
        if !matches!(self.fate(placed)?, Fate::Survived(_) | Fate::Unreached) {
            return Ok(Guard::Kept);
        }
        let Trial::Caught(witness) = self.trial(edits, Among::OldTests(&self.old_tests_of(placed, changed)?))? else {
            return Ok(Guard::Kept);
        };
        let is_missed = matches!(self.whole_suite_trial(edits, !self.exhaustive)?, Trial::Survived);
        Ok(if is_missed { Guard::Lost(witness.to_string()) } else { Guard::Kept })
    }
}
