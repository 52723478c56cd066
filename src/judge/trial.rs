//! What one set of edits does to some tests.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::evidence::{Evidence, Step};
use crate::edit::Edit;
use crate::lab::{Experiment, Failure, FailureKind, Outcome, Selection, TestId};

/// The quickest of the reaching tests go first, so that a catch costs the collection of few files.
pub const FIRST_BATCH: usize = 24;
/// How many runs of one trial may be cut short, by a test that hangs and by one that takes its process down.
const MAX_HANGS: usize = 3;
const MAX_DEATHS: usize = 10;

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
    /// Takes in a run. One that resumes another says nothing of whether the code builds.
    fn note(&mut self, outcome: &Outcome, is_first: bool) {
        self.hung |= outcome.has_hung();
        self.unbuilt &= !is_first || outcome.is_unbuilt() && !self.hung;
        self.unstarted |= outcome.sessions.0 == 0 && !self.hung;
        let messages = outcome.broken.iter().chain(outcome.failures.iter().map(|it| &it.message));
        self.messages.extend(messages.take(50).cloned());
        self.messages.extend((self.unbuilt && outcome.broken.is_empty()).then(|| outcome.output.clone()));
    }

    pub fn joined(mut self, other: Self) -> Self {
        self.tests.extend(other.tests.into_iter().filter(|test| !self.tests.contains(test)).collect::<Vec<_>>());
        self.messages.extend(other.messages);
        Self { hung: self.hung || other.hung, ..self }
    }

    /// Whether a compiler found fault with this very file.
    pub fn is_refused_in(&self, path: &str) -> bool {
        let is_it = |word: &str| {
            word.split_once(':')
                .is_some_and(|(file, _)| !file.is_empty() && Path::new(path).ends_with(file.trim_start_matches("./")))
        };
        let names_it = |message: &String| message.split_whitespace().any(is_it);
        self.unbuilt && self.messages.iter().filter(|it| it.starts_with("BuildError")).any(names_it)
    }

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
        let (mut failed, mut cut_short) = (Failed { unbuilt: true, ..Failed::default() }, 0);
        for (mut experiment, mut expected) in self.runs_of(edits, among)? {
            let mut is_first = true;
            while !expected.is_empty() && cut_short < if failed.hung { MAX_HANGS } else { MAX_DEATHS } {
                let outcome = match self.first_witness(&mut experiment, &expected)? {
                    Ok(witness) => return Ok(Trial::Caught(witness)),
                    Err(outcome) => outcome,
                };
                let missing = self.not_passed(outcome, &expected, &experiment.ignored);
                let (ran, never_ran): (Vec<_>, Vec<_>) =
                    missing.into_iter().partition(|test| outcome.failures.iter().any(|it| it.test == *test));
                let is_cut_short = !ran.is_empty() && outcome.is_cut_short();
                failed.note(outcome, std::mem::take(&mut is_first));
                failed.tests.extend(ran);
                expected = never_ran;
                if !is_cut_short {
                    break;
                }
                cut_short += 1;
                experiment.tests = Selection::Only(expected.clone());
            }
            failed.tests.extend(expected);
        }
        Ok(if failed.tests.is_empty() { Trial::Survived } else { Trial::Failed(failed) })
    }

    /// The runs that make up a trial, each with the tests that count in it.
    fn runs_of(&self, edits: &[Edit], among: Among) -> Step<Vec<(Experiment, Vec<TestId>)>> {
        let stops = !self.facts.exhaustive && !matches!(among, Among::SuiteFor(_));
        let whole = Experiment { edits: edits.to_vec(), stops, ..Experiment::default() };
        let narrowed =
            |tests: Vec<TestId>| (Experiment { tests: Selection::Only(tests.clone()), ..whole.clone() }, tests);
        let runs = match among {
            Among::OldTests(tests) => {
                let (experiment, tests) = narrowed(tests.to_vec());
                vec![(Experiment { old_tests: true, ..experiment }, tests)]
            }
            Among::Tests(tests) if !self.facts.exhaustive => {
                self.batches(edits, tests).into_iter().map(narrowed).collect()
            }
            Among::Tests(tests) | Among::SuiteFor(tests) => vec![(whole, tests.to_vec())],
            Among::Suite => {
                let mut suite: Vec<_> = self.baseline()?.passed.keys().cloned().collect();
                suite.sort();
                // A test that is known to hang is not waited for again.
                if self.has_hung(edits) && !self.outcomes.contains_key(&whole) {
                    self.batches(edits, &suite).into_iter().map(narrowed).collect()
                } else {
                    vec![(whole, suite)]
                }
            }
        };
        Ok(runs)
    }

    /// The selections among these tests that have had these edits already, and then the rest.
    fn batches(&self, edits: &[Edit], tests: &[TestId]) -> Vec<Vec<TestId>> {
        let (mut batches, mut left) = (Vec::new(), tests.iter().collect::<HashSet<_>>());
        for (earlier, _) in self.narrow_runs(edits) {
            if earlier.iter().all(|test| left.contains(test)) {
                earlier.iter().for_each(|test| _ = left.remove(test));
                batches.push(earlier.to_vec());
            }
        }
        batches.push(tests.iter().filter(|test| left.contains(test)).cloned().collect());
        batches.retain(|batch| !batch.is_empty());
        batches
    }

    fn has_hung(&self, edits: &[Edit]) -> bool {
        !self.facts.exhaustive && self.narrow_runs(edits).any(|(_, outcome)| outcome.has_hung())
    }

    /// One run and a control, with nothing confirmed: for mutants, which do not block.
    pub fn glance(&self, edits: &[Edit], among: Among) -> Step<Trial> {
        let runs = match among {
            // A glance stays narrow under `--exhaustive` too.
            Among::Tests(tests) if self.facts.exhaustive => {
                vec![(Experiment { edits: edits.to_vec(), stops: true, ..Experiment::only(tests) }, tests.to_vec())]
            }
            _ => self.runs_of(edits, among)?,
        };
        for (mut experiment, tests) in runs.into_iter().filter(|(_, tests)| !tests.is_empty()) {
            let outcome = loop {
                let outcome = self.of(experiment.clone())?;
                let is_new =
                    |it: &&Failure| it.kind == FailureKind::Assertion && !experiment.ignored.contains(&it.test);
                let Some(Failure { test, .. }) = outcome.failures.iter().find(is_new) else { break outcome };
                let control =
                    Experiment { old_tests: experiment.old_tests, ..Experiment::only(std::slice::from_ref(test)) };
                if self.passes_unedited(control, test, 0)? {
                    return Ok(Trial::Caught(test.clone()));
                }
                experiment.ignored.push(test.clone());
            };
            let tests = self.not_passed(outcome, &tests, &experiment.ignored);
            if !tests.is_empty() {
                let mut failed = Failed { tests, unbuilt: true, ..Failed::default() };
                failed.note(outcome, true);
                return Ok(Trial::Failed(failed));
            }
        }
        Ok(Trial::Survived)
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
