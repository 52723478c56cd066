//! No failure is believed until it has come again, and the same tests have passed without the edit.

use std::sync::Arc;

use super::evidence::{Evidence, Flake, Need, Step, together};
use super::trial::{Among, Failed, Trial};
use crate::edit::Edit;
use crate::lab::{Ending, Experiment, FailureKind, Outcome, Selection, TestId};

/// How many failing tests are run again to see that the failure is real.
const MAX_REPEATED: usize = 5;

#[derive(PartialEq)]
enum Confirmation {
    Witness,
    /// It passed when the edit was tried again.
    Collision,
    /// It does not pass in this selection even with no edit.
    Unusable,
}

impl Failed {
    fn few(&self) -> &[TestId] {
        &self.tests[..self.tests.len().min(if self.hung { 1 } else { MAX_REPEATED })]
    }
}

impl Evidence {
    /// A trial whose failure has also been seen with no other run beside it.
    pub fn sure_trial(&self, edits: &[Edit], among: Among) -> Step<Trial> {
        let trial = self.trial(edits, among)?;
        let Trial::Failed(failed) = &trial else { return Ok(trial) };
        if failed.unbuilt && !failed.unstarted || !self.facts.exhaustive && self.is_down_to(edits, failed)? {
            return Ok(trial);
        }
        let selection = match among {
            Among::Tests(tests) if !self.facts.exhaustive => Selection::Only(tests.to_vec()),
            _ => Selection::All,
        };
        let repeat = self.repeated(edits, selection.clone())?;
        if !self.not_passed(repeat, &failed.tests, &[]).is_empty() {
            return Ok(trial);
        }
        let was_crowded = |(it, run): (&Experiment, &Arc<Outcome>)| it.edits == edits && it.attempt == 0 && run.crowded;
        let is_explained = self.outcomes.iter().any(was_crowded) || failed.hung || failed.unstarted;
        self.disagreement(&failed.tests[0], edits, is_explained)?;
        if repeat.failures.is_empty() { Ok(Trial::Survived) } else { Ok(trial) }
    }

    /// Whether a few of these failures come again by themselves, and only with the edits.
    pub fn is_down_to(&self, edits: &[Edit], failed: &Failed) -> Step<bool> {
        let few = failed.few();
        let check = || {
            let passes = together(few.iter().map(|test| self.passes_unedited(Experiment::only(few), test, 0)))?;
            Ok(!passes.contains(&false) && self.fail_again(edits, few)?)
        };
        self.on_credit(check())
    }

    /// Whether any of these tests fails with no other run beside it.
    pub fn fail_again(&self, edits: &[Edit], tests: &[TestId]) -> Step<bool> {
        Ok(!self.not_passed(self.repeated(edits, Selection::Only(tests.to_vec()))?, tests, &[]).is_empty())
    }

    fn repeated(&self, edits: &[Edit], tests: Selection) -> Step<&Outcome> {
        self.of(Experiment { edits: edits.to_vec(), tests, alone: true, attempt: 1, ..Experiment::default() })
    }

    /// A confirmed witness, or else the outcome of a run that went on to its end.
    pub(super) fn first_witness(
        &self,
        experiment: &mut Experiment,
        expected: &[TestId],
    ) -> Step<Result<TestId, &Outcome>> {
        loop {
            let outcome = self.of(experiment.clone())?;
            let asserting = outcome.failures.iter().filter(|it| it.kind == FailureKind::Assertion).map(|it| &it.test);
            let candidates: Vec<_> = asserting.filter(|test| !experiment.ignored.contains(test)).collect();
            let mut collided = false;
            for &test in &candidates {
                if expected.contains(test) && !self.flaky.contains_key(test) {
                    match self.confirm(experiment, outcome, test)? {
                        Confirmation::Witness => return Ok(Ok(test.clone())),
                        Confirmation::Collision => collided = true,
                        Confirmation::Unusable => {}
                    }
                }
            }
            if collided && !experiment.alone {
                experiment.alone = true;
                continue;
            }
            experiment.ignored.extend(candidates.into_iter().cloned());
            if outcome.ending != Ending::Stopped {
                return Ok(Err(outcome));
            }
        }
    }

    /// Tries the test on its own, which is cheap, and then in the selection that it failed in.
    fn confirm(&self, experiment: &Experiment, first: &Outcome, test: &TestId) -> Step<Confirmation> {
        let on_its_own = Selection::Only(vec![test.clone()]);
        let mut selections = vec![on_its_own, experiment.tests.clone()];
        selections.dedup();
        let mut confirmation = Confirmation::Unusable;
        for (nth, tests) in
            selections.into_iter().filter(|it| !self.facts.exhaustive || *it == experiment.tests).enumerate()
        {
            let control = Experiment { tests: tests.clone(), old_tests: experiment.old_tests, ..Experiment::default() };
            let again = Experiment { tests, alone: first.crowded, attempt: 1, ..experiment.clone() };
            let passes = || self.passes_unedited(control.clone(), test, first.sequence);
            let holds = passes().and_then(|passes| Ok(passes && self.of(again)?.asserts(test)));
            if if nth == 0 { self.on_credit(holds)? } else { holds? } {
                return Ok(Confirmation::Witness);
            }
            confirmation = if passes()? {
                Confirmation::Collision
            } else {
                self.suite_is_still_green()?;
                Confirmation::Unusable
            };
        }
        if confirmation == Confirmation::Collision {
            self.disagreement(test, &experiment.edits, first.crowded)?;
        }
        Ok(confirmation)
    }

    /// Whether a test passes in a control run that is newer than the run numbered `since`.
    /// An older one would miss a service that went down in between.
    pub fn passes_unedited(&self, mut control: Experiment, test: &TestId, since: usize) -> Step<bool> {
        if control.tests == Selection::All && !control.old_tests {
            return Ok(self.baseline()?.passed.contains_key(test));
        }
        while self.of(control.clone())?.sequence < since {
            control.attempt += 1;
        }
        let first = self.of(control.clone())?;
        Ok(first.passed.contains_key(test)
            || first.crowded && self.of(Experiment { alone: true, ..control })?.passed.contains_key(test))
    }

    /// A test failed and then passed. Beside another run that is a collision; otherwise the test is flaky.
    fn disagreement(&self, test: &TestId, edits: &[Edit], was_crowded: bool) -> Step<()> {
        match was_crowded {
            true if !self.one_worker => Err(vec![Need::OneWorker]),
            true => Ok(()),
            false => Err(vec![Need::SetAside(Flake {
                test: test.clone(),
                path: edits[0].path.clone(),
                offset: edits[0].start,
            })]),
        }
    }
}
