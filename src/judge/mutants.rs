//! What becomes of a mutant under today's tests, and whether the base's tests would have caught it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Step};
use super::trial::{Among, FIRST_BATCH, Trial};
use crate::lab::{Experiment, Outcome, Selection, TestId};
use crate::mutant::Placed;
use crate::runner::Written;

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
        let is_on_load = !placed.in_function && baseline.loaded.contains_key(&placed.path);
        let is_blind = !baseline.is_probed(&placed.path) || placed.sites.is_empty();
        if is_blind || is_on_load || self.is_reached_outside_tests(baseline, &placed.sites) {
            let first: BTreeSet<_> = tests.iter().cloned().collect();
            tests
                .extend(baseline.passed.keys().filter(|test| !first.contains(*test)).cloned().collect::<BTreeSet<_>>());
        }
        Ok(tests)
    }

    pub fn fate(&self, placed: &Placed) -> Step<Fate> {
        let tests = self.tests_of(placed)?;
        if tests.is_empty() {
            return Ok(Fate::Unreached);
        }
        let mut trial = self.glance(&placed.mutant.edits, Among::Tests(&tests[..tests.len().min(FIRST_BATCH)]))?;
        if matches!(trial, Trial::Survived) {
            trial = self.glance(&placed.mutant.edits, Among::Tests(&tests))?;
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

    /// Those that reach a mutant. Code that runs in a shared set-up, or that they name, may serve any of them.
    pub fn old_tests_of(&self, placed: &Placed, changed: &[Written], is_named: bool) -> Step<Vec<TestId>> {
        let run = self.old_tests(changed)?;
        let mut tests = self.reaching(run, &placed.sites);
        if tests.is_empty() && (is_named || placed.in_function && self.is_reached_outside_tests(run, &placed.sites)) {
            tests = run.passed.keys().cloned().collect();
            tests.sort();
        }
        Ok(tests)
    }

    /// The narrowest runs go first: what the old tests have become, then the old tests, then the others.
    pub fn guard(&self, placed: &Placed, old_tests: &[TestId]) -> Step<Guard> {
        let edits = &placed.mutant.edits;
        let today = self.scout()?.map_or_else(|| self.baseline(), Ok)?;
        let heirs = old_tests.iter().filter(|test| today.passed.contains_key(*test)).take(FIRST_BATCH);
        let heirs: Vec<_> = heirs.cloned().collect();
        if !matches!(self.glance(edits, Among::Tests(&heirs))?, Trial::Survived)
            || !matches!(self.glance(edits, Among::OldTests(old_tests))?, Trial::Caught(_))
            || !matches!(self.fate(placed)?, Fate::Survived(_) | Fate::Unreached)
        {
            return Ok(Guard::Kept);
        }
        let Trial::Caught(witness) = self.trial(edits, Among::OldTests(old_tests))? else { return Ok(Guard::Kept) };
        let is_shared = self.is_reached_outside_tests(self.baseline()?, &placed.sites) || !placed.in_function;
        let whole = if self.facts.exhaustive || is_shared {
            self.sure_trial(edits, Among::Suite)?
        } else {
            self.pooled_trial(edits, &[])?
        };
        Ok(if matches!(whole, Trial::Survived) { Guard::Lost(witness.to_string()) } else { Guard::Kept })
    }
}
