//! All outcomes so far. A question that they cannot answer says which experiments it needs.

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
    /// For the edits of a survivor, the whole-suite run that it shared.
    pub pooled: HashMap<Vec<Edit>, Arc<Experiment>>,
    pub flaky: BTreeMap<TestId, Flake>,
    pub one_worker: bool,
    /// Every outcome that a question has looked at since this was last emptied.
    pub consulted: std::cell::RefCell<Vec<Arc<Outcome>>>,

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
        if !self.scouts || self.written.is_empty() {
            return Ok(None);
        }
        self.of(Experiment { tests: Selection::Written(self.written.clone()), probes: true, ..Experiment::default() })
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

    pub fn is_reached_outside_tests(&self, run: &Outcome, sites: &[Site]) -> bool {
        self.indices(sites).any(|index| run.reached_outside_tests.contains(&index))
    }

    fn indices(&self, sites: &[Site]) -> impl Iterator<Item = usize> {
        sites.iter().filter_map(|site| self.sites.binary_search(site).ok())
    }

    pub fn is_written(&self, test: &str) -> bool {
        self.written.iter().any(|file| match file.names.is_empty() {
            true => test.starts_with(&file.path),
            false if test.starts_with(&file.path) && file.names.iter().any(|name| test.ends_with(name)) => true,
            false => crate::syntax::words(test.split('[').next().unwrap_or(test))
                .next_back()
                .is_some_and(|last| file.names.iter().any(|name| name == last)),
        })
    }
}
