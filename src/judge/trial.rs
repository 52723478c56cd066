//! What one set of edits does to some tests, with every failure confirmed before it is believed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::evidence::{Evidence, Flake, Need, Step};
use super::mutants::FIRST_BATCH;
use crate::edit::Edit;
use crate::lab::{Ending, Experiment, Failure, FailureKind, Outcome, Selection, TestId};

/// How often a run is taken up again after a test hung or took its process down.
const MAX_RESUMES: usize = 2;
/// How many failing tests are run again to see that the failure is real.
const MAX_REPEATED: usize = 5;

#[derive(Clone, Debug)]
pub enum Trial {
    /// This test fails as an assertion, does so again alone, and passes without the edits.
    Caught(TestId),
    Survived,
    Failed(Failed),
}

/// Tests did not pass, and none of them by assertion.
#[derive(Clone, Debug, Default)]
pub struct Failed {
    pub tests: Vec<TestId>,
    pub hung: bool,
    /// Not one test ran: the code did not build or load.
    pub unbuilt: bool,
    /// No runner even started.
    pub unstarted: bool,
    pub messages: Vec<String>,
}

impl Failed {
    /// Whether the edit was refused by a compiler. Where there is none, code that fails on load has crashed.
    pub fn is_no_program(&self, path: &str) -> bool {
        let is_compiled = crate::syntax::grammar_for(path).is_some_and(|grammar| grammar.compiled);
        let is_refusal = |message: &String| {
            ["SyntaxError", "IndentationError", "error TS", "TSError"].iter().any(|it| message.contains(it))
        };
        self.unbuilt && (is_compiled || self.unstarted || self.messages.iter().any(is_refusal))
    }
}

/// Which tests a trial runs, and which of them count.
#[derive(Clone, Copy)]
pub enum Among<'t> {
    Suite,
    /// Only these run.
    Tests(&'t [TestId]),
    /// The suite runs, and only these count.
    SuiteFor(&'t [TestId]),
    /// These, as the base had them.
    OldTests(&'t [TestId]),
}

impl Evidence {
    pub fn trial(&self, edits: &[Edit], among: Among) -> Step<Trial> {
        let (selection, counted) = match among {
            Among::Tests([]) | Among::SuiteFor([]) | Among::OldTests([]) => return Ok(Trial::Survived),
            Among::OldTests(tests) => (Selection::Only(tests.to_vec()), Some(tests)),
            Among::Tests(tests) if !self.exhaustive => (Selection::Only(tests.to_vec()), Some(tests)),
            Among::Tests(tests) | Among::SuiteFor(tests) => (Selection::All, Some(tests)),
            Among::Suite => (Selection::All, None),
        };
        let stops = !self.exhaustive && !matches!(among, Among::SuiteFor(_));
        let old_tests = matches!(among, Among::OldTests(_));
        let mut experiment =
            Experiment { edits: edits.to_vec(), tests: selection, stops, old_tests, ..Experiment::default() };
        let mut expected: Vec<TestId> = match counted {
            Some(tests) => tests.to_vec(),
            None => self.baseline()?.passed.keys().cloned().collect(),
        };
        let mut failed = Failed::default();
        for resumes in 0.. {
            let outcome = match self.first_witness(&mut experiment, &expected)? {
                Ok(witness) => return Ok(Trial::Caught(witness)),
                Err(outcome) => outcome,
            };
            let missing = self.not_passed(outcome, &expected, &experiment.ignored);
            let (ran, never_ran): (Vec<_>, Vec<_>) =
                missing.into_iter().partition(|test| outcome.failures.iter().any(|it| it.test == *test));
            let is_cut_short = !matches!(outcome.ending, Ending::Exited(_)) || outcome.sessions.0 != outcome.sessions.1;
            failed.hung |= matches!(outcome.ending, Ending::TimedOut | Ending::OutOfMemory)
                || outcome.failures.first().is_some_and(|it| it.kind == FailureKind::Hang);
            failed.unbuilt |= outcome.is_unbuilt() && !failed.hung && resumes == 0;
            failed.unstarted |= outcome.sessions.0 == 0 && !failed.hung;
            failed
                .messages
                .extend(outcome.broken.iter().chain(outcome.failures.iter().map(|it| &it.message)).take(50).cloned());
            failed.messages.extend((failed.unbuilt && outcome.broken.is_empty()).then(|| outcome.output.clone()));
            let resumable = is_cut_short
                && !ran.is_empty()
                && !never_ran.is_empty()
                && (resumes < MAX_RESUMES || !failed.hung && resumes < 10);
            failed.tests.extend(ran);
            if !resumable {
                failed.tests.extend(never_ran);
                break;
            }
            experiment.tests = Selection::Only(never_ran.clone());
            expected = never_ran;
        }
        Ok(if failed.tests.is_empty() { Trial::Survived } else { Trial::Failed(failed) })
    }

    /// What the rest of the suite makes of edits that have had these tests to themselves, from a run that others share.
    pub fn pooled_trial(&self, edits: &[Edit], tried: &[TestId]) -> Step<Trial> {
        let pool = self.pooled.get(edits).ok_or_else(|| vec![Need::Pooled(edits.to_vec())])?;
        let suite: Vec<_> = self.baseline()?.passed.keys().cloned().collect();
        let failing = self.not_passed(self.of(Experiment::clone(pool))?, &suite, &[]);
        let untried: Vec<_> = failing.iter().filter(|test| !tried.contains(test)).cloned().collect();
        if untried.is_empty() {
            return Ok(Trial::Survived);
        }
        // Edits that each pass can fail together. If a few tests show that by themselves, they can also clear each edit.
        let together = Experiment { edits: pool.edits.clone(), ..Experiment::only(&failing) };
        if failing.len() <= FIRST_BATCH.max(suite.len() / 4) && self.of(together)?.passed.is_empty() {
            if let trial @ (Trial::Caught(_) | Trial::Survived) = self.trial(edits, Among::Tests(&untried))? {
                return Ok(trial);
            }
        } else if pool.edits != edits {
            return Err(vec![Need::Halve(Arc::clone(pool))]);
        }
        self.sure_trial(edits, Among::Suite)
    }

    /// A trial whose failure has also been seen with no other run beside it.
    pub fn sure_trial(&self, edits: &[Edit], among: Among) -> Step<Trial> {
        let trial = self.trial(edits, among)?;
        let Trial::Failed(failed) = &trial else { return Ok(trial) };
        let again = |tests| {
            self.of(Experiment { edits: edits.to_vec(), tests, alone: true, attempt: 1, ..Experiment::default() })
        };
        let few = &failed.tests[..failed.tests.len().min(if failed.hung { 1 } else { MAX_REPEATED })];
        if failed.unbuilt && !failed.unstarted
            || !self.exhaustive && !self.not_passed(again(Selection::Only(few.to_vec()))?, few, &[]).is_empty()
        {
            return Ok(trial);
        }
        let selection = match among {
            Among::Tests(tests) if !self.exhaustive => Selection::Only(tests.to_vec()),
            _ => Selection::All,
        };
        let repeat = again(selection.clone())?;
        if !self.not_passed(repeat, &failed.tests, &[]).is_empty() {
            return Ok(trial);
        }
        let first = self.outcomes.iter().find(|(it, _)| it.edits == edits && it.tests == selection && it.attempt == 0);
        let is_explained = first.is_some_and(|(_, first)| first.crowded) || failed.hung || failed.unstarted;
        self.disagreement(&failed.tests[0], edits, is_explained)?;
        if repeat.failures.is_empty() { Ok(Trial::Survived) } else { Ok(trial) }
    }

    /// A confirmed witness, or else the outcome of a run that went on to its end.
    fn first_witness(&self, experiment: &mut Experiment, expected: &[TestId]) -> Step<Result<TestId, &Outcome>> {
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
        for tests in selections.into_iter().filter(|it| !self.exhaustive || *it == experiment.tests) {
            if !self.passes_unedited(
                Experiment { tests: tests.clone(), old_tests: experiment.old_tests, ..Experiment::default() },
                test,
                first.sequence,
            )? {
                self.suite_is_still_green()?;
                confirmation = Confirmation::Unusable;
                continue;
            }
            let again = self.of(Experiment { tests, alone: first.crowded, attempt: 1, ..experiment.clone() })?;
            if again.asserts(test) {
                return Ok(Confirmation::Witness);
            }
            confirmation = Confirmation::Collision;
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
        if self.of(control.clone())?.sequence < since {
            control.attempt = since;
        }
        let first = self.of(control.clone())?;
        Ok(first.passed.contains_key(test)
            || first.crowded && self.of(Experiment { alone: true, ..control })?.passed.contains_key(test))
    }

    /// One run and a control, with nothing confirmed: for mutants, which do not block.
    pub fn glance(&self, edits: &[Edit], tests: &[TestId]) -> Step<Trial> {
        let mut experiment = Experiment {
            edits: edits.to_vec(),
            tests: Selection::Only(tests.to_vec()),
            stops: true,
            ..Experiment::default()
        };
        loop {
            let outcome = self.of(experiment.clone())?;
            let is_new = |it: &&Failure| it.kind == FailureKind::Assertion && !experiment.ignored.contains(&it.test);
            let Some(failure) = outcome.failures.iter().find(is_new) else {
                let (tests, hung) =
                    (self.not_passed(outcome, tests, &experiment.ignored), outcome.ending == Ending::TimedOut);
                let unbuilt = outcome.is_unbuilt() && !hung;
                return Ok(if tests.is_empty() {
                    Trial::Survived
                } else {
                    Trial::Failed(Failed {
                        tests,
                        hung,
                        unbuilt,
                        unstarted: outcome.sessions.0 == 0,
                        messages: outcome.broken.clone(),
                    })
                });
            };
            if self.passes_unedited(Experiment::only(std::slice::from_ref(&failure.test)), &failure.test, 0)? {
                return Ok(Trial::Caught(failure.test.clone()));
            }
            experiment.ignored.push(failure.test.clone());
        }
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

    /// The expected tests that did not pass, sorted. A parameter that differs from run to run may rename a test,
    /// so one that is merely absent is excused when as many of its siblings passed.
    pub fn not_passed(&self, outcome: &Outcome, expected: &[TestId], ignored: &[TestId]) -> Vec<TestId> {
        let is_owed = |test: &&TestId| {
            !outcome.passed.contains_key(*test) && !self.flaky.contains_key(*test) && !ignored.contains(test)
        };
        let mut missing: Vec<_> = expected.iter().filter(is_owed).cloned().collect();
        let family = |test: &TestId| {
            let subtest =
                test.split_once("_test.go::").and_then(|(file, name)| Some(file.len() + 10 + name.find('/')?));
            subtest.or_else(|| test.find('[')).map(|end| test[..end].to_owned())
        };
        if missing.iter().any(|test| family(test).is_some()) {
            let mut balance: HashMap<_, isize> = HashMap::new();
            outcome.passed.keys().for_each(|test| *balance.entry(family(test)).or_default() += 1);
            expected.iter().for_each(|test| *balance.entry(family(test)).or_default() -= 1);
            let failed: HashSet<_> = outcome.failures.iter().map(|it| &it.test).collect();
            missing.retain(|test| failed.contains(test) || family(test).is_none() || balance[&family(test)] < 0);
        }
        missing.sort();
        missing
    }
}

#[derive(PartialEq)]
enum Confirmation {
    Witness,
    /// It passed when the edit was tried again.
    Collision,
    /// It does not pass in this selection even with no edit.
    Unusable,
}
