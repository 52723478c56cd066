//! What a whole-suite run that many edits share says of one of them.

use std::sync::Arc;

use super::evidence::{Evidence, Need, Step, together};
use super::trial::{Among, FIRST_BATCH, Failed, Trial};
use crate::edit::Edit;
use crate::lab::{Experiment, TestId};

impl Evidence {
    /// What the rest of the suite makes of edits that have had these tests to themselves, from a run that others share.
    pub fn pooled_trial(&self, edits: &[Edit], tried: &[TestId]) -> Step<Trial> {
        let pool = self.pool_of(edits)?;
        let suite: Vec<_> = self.baseline()?.passed.keys().cloned().collect();
        let failing = self.not_passed(self.of(Experiment::clone(pool))?, &suite, &[]);
        if failing.is_empty() {
            return Ok(Trial::Survived);
        }
        // Edits that each pass can fail together. A few tests that show that by themselves can also clear each edit.
        if failing.len() <= FIRST_BATCH.max(suite.len() / 4) && self.need_no_other_test(&pool.edits, &failing)? {
            let untried: Vec<_> = failing.into_iter().filter(|test| !tried.contains(test)).collect();
            let trial = self.trial(edits, Among::Tests(&untried))?;
            if !matches!(&trial, Trial::Failed(failed) if !self.is_down_to(edits, failed)?) {
                return Ok(trial);
            }
        } else if pool.edits != edits {
            return Err(vec![Need::Halve(Arc::clone(pool))]);
        }
        self.sure_trial(edits, Among::Suite)
    }

    fn pool_of(&self, edits: &[Edit]) -> Step<&Arc<Experiment>> {
        self.pooled.get(edits).ok_or_else(|| vec![Need::Pooled(edits.to_vec())])
    }

    /// Whether a failure in a few tests came again in the shared run, or else is shown to be down to the edits.
    pub fn is_borne_out(&self, edits: &[Edit], failed: &Failed) -> Step<bool> {
        let shared = self.of(Experiment::clone(self.pool_of(edits)?))?;
        Ok(!self.not_passed(shared, &failed.tests, &[]).is_empty() || self.is_down_to(edits, failed)?)
    }

    /// Whether these tests, by themselves, all fail with the edits and all pass without them.
    /// One that leans on the tests before it can be heard only in the suite.
    fn need_no_other_test(&self, edits: &[Edit], tests: &[TestId]) -> Step<bool> {
        let runs = [edits, &[]].map(|edits| self.of(Experiment { edits: edits.to_vec(), ..Experiment::only(tests) }));
        let runs = together(runs)?;
        Ok(runs[0].passed.is_empty() && self.not_passed(runs[1], tests, &[]).is_empty())
    }
}
