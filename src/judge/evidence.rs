//! All outcomes so far. A question that they cannot answer says which experiments it needs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::edit::Edit;
use crate::lab::{Experiment, Outcome, Selection, TestId};
use crate::problem::Problem;
use crate::runner::Written;
use crate::syntax::Site;

/// An answer, or what it is waiting for. A question is asked again from the top once that is there.
pub type Step<T> = Result<T, Vec<Need>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Run(Experiment),
    /// A whole-suite run that other survivors' edits may join.
    Pooled(Vec<Edit>),
    /// This shared run failed in a way that no shorter run explains.
    Halve(Arc<Experiment>),
    /// A run that will probably be needed, should a worker have nothing else to do.
    Likely(Experiment),
    /// A run that confirms what has been taken on credit. No answer stands without it, but nothing else waits for it.
    Owed(Experiment),
    SetAside(Flake),
    /// Runs disturb each other.
    OneWorker,
    Refusal(Problem),
}

/// A test that both failed and passed under the same edits.
#[derive(Clone, Debug, PartialEq)]
pub struct Flake {
    pub test: TestId,
    /// The file that was edited.
    pub path: String,
    pub offset: usize,
}

#[derive(Default)]
pub struct Evidence {
    pub outcomes: HashMap<Experiment, Arc<Outcome>>,
    /// For each set of edits, its first runs on chosen tests, in the order in which they ended.
    narrow: HashMap<Vec<Edit>, Vec<Experiment>>,
    /// For the edits of a survivor, the whole-suite run that it shared.
    pub pooled: HashMap<Vec<Edit>, Arc<Experiment>>,
    pub flaky: BTreeMap<TestId, Flake>,
    pub one_worker: bool,
    /// What the question that is being asked has looked at, and what it has taken on credit.
    consulted: RefCell<Vec<Arc<Outcome>>>,
    owed: RefCell<Vec<Need>>,

    pub facts: Facts,
}

/// What is known before the first run.
#[derive(Default)]
pub struct Facts {
    pub sites: Vec<Site>,
    /// The tests that the pull request added or edited.
    pub written: Vec<Written>,
    /// Whether to run those first, and not wait for the baseline.
    pub scouts: bool,
    pub exhaustive: bool,
    /// For a changed file, build output that bears its name.
    pub built_copies: BTreeMap<String, String>,
    pub command: String,
}

/// Asks all of these at once, so that their experiments can run side by side.
pub fn together<T>(steps: impl IntoIterator<Item = Step<T>>) -> Step<Vec<T>> {
    let (mut answers, mut needs) = (Vec::new(), Vec::new());
    for step in steps {
        match step {
            Ok(answer) => answers.push(answer),
            Err(more) => needs.extend(more),
        }
    }
    if needs.is_empty() { Ok(answers) } else { Err(needs) }
}

impl Evidence {
    pub fn new(facts: Facts) -> Self {
        Self { facts, ..Self::default() }
    }

    pub fn record(&mut self, experiment: Experiment, outcome: Outcome) {
        let first = Experiment {
            edits: experiment.edits.clone(),
            stops: true,
            tests: experiment.tests.clone(),
            ..Experiment::default()
        };
        if experiment == first {
            self.narrow.entry(first.edits.clone()).or_default().push(first);
        }
        self.outcomes.insert(experiment, Arc::new(outcome));
    }

    /// Between batches of questions that share only the runs with no edit.
    pub fn forget_edited_runs(&mut self) {
        self.pooled.clear();
        self.narrow.clear();
        self.outcomes.retain(|experiment, _| experiment.edits.is_empty());
    }

    /// An answer with the outcomes that it rests on, once nothing that it took on credit is still owed.
    pub fn ask<T>(&self, question: impl FnOnce() -> Step<T>) -> Step<(T, Vec<Arc<Outcome>>)> {
        self.consulted.take();
        let (answer, owed) = (question(), self.owed.take());
        match answer {
            Ok(value) if owed.is_empty() => Ok((value, self.consulted.take())),
            Ok(_) => Err(owed),
            Err(needs) if owed.is_empty() => Err(needs),
            // A refusal ends the check, so it may not rest on credit either.
            Err(needs) => Err(needs.into_iter().filter(|it| !matches!(it, Need::Refusal(_))).chain(owed).collect()),
        }
    }

    /// Goes on as if a check had held while its runs are missing, since a run that must be alone idles every worker.
    pub(super) fn on_credit(&self, check: Step<bool>) -> Step<bool> {
        let owed = |need: &Need| if let Need::Run(run) = need { Some(Need::Owed(run.clone())) } else { None };
        let needs = check.as_ref().err().filter(|_| !self.facts.exhaustive);
        let Some(needs) = needs.and_then(|all| all.iter().map(owed).collect::<Option<Vec<_>>>()) else { return check };
        self.owed.borrow_mut().extend(needs);
        Ok(true)
    }

    pub(super) fn narrow_runs(&self, edits: &[Edit]) -> impl Iterator<Item = (&[TestId], &Outcome)> {
        self.narrow.get(edits).into_iter().flatten().filter_map(|run| match &run.tests {
            Selection::Only(tests) => Some((&tests[..], &*self.outcomes[run])),
            Selection::All | Selection::Written(_) => None,
        })
    }

    pub fn of(&self, experiment: Experiment) -> Step<&Outcome> {
        let outcome = self.outcomes.get(&experiment).ok_or_else(|| vec![Need::Run(experiment)])?;
        let mut consulted = self.consulted.borrow_mut();
        if !consulted.iter().any(|known| Arc::ptr_eq(known, outcome)) {
            consulted.push(Arc::clone(outcome));
        }
        Ok(outcome)
    }

    /// The run of the pull request's own tests, with no edit.
    pub fn scout(&self) -> Step<Option<&Outcome>> {
        if !self.facts.scouts || self.facts.written.is_empty() {
            return Ok(None);
        }
        self.of(Experiment {
            tests: Selection::Written(self.facts.written.clone()),
            probes: true,
            ..Experiment::default()
        })
        .map(Some)
    }

    /// The passing tests of a run that reach any of these sites: the pull request's own first, then the quickest.
    pub fn reaching(&self, run: &Outcome, sites: &[Site]) -> Vec<TestId> {
        let tests: BTreeSet<_> = self.indices(sites).filter_map(|index| run.reach.get(&index)).flatten().collect();
        let mut tests: Vec<_> = tests
            .into_iter()
            .filter(|test| run.passed.contains_key(*test) && !self.flaky.contains_key(*test))
            .cloned()
            .collect();
        // Tests of about the same speed keep the order of their names, and so share their files and fixtures.
        tests.sort_by_cached_key(|test| (!self.is_written(test), (run.passed[test] * 50.0).max(1.0).log2() as u32));
        tests
    }

    /// By a test, or outside any.
    pub fn is_reached(&self, run: &Outcome, sites: &[Site]) -> bool {
        !self.reaching(run, sites).is_empty() || self.is_reached_outside_tests(run, sites)
    }

    pub fn is_reached_outside_tests(&self, run: &Outcome, sites: &[Site]) -> bool {
        self.indices(sites).any(|index| run.reached_outside_tests.contains(&index))
    }

    fn indices(&self, sites: &[Site]) -> impl Iterator<Item = usize> {
        sites.iter().filter_map(|site| self.facts.sites.binary_search(site).ok())
    }

    pub fn is_written(&self, test: &str) -> bool {
        self.facts.written.iter().any(|file| match file.names.is_empty() {
            true => test.starts_with(&file.path),
            false if test.starts_with(&file.path) && file.names.iter().any(|name| test.ends_with(name)) => true,
            false => crate::syntax::words(test.split('[').next().unwrap_or(test))
                .next_back()
                .is_some_and(|last| file.names.iter().any(|name| name == last)),
        })
    }
}
