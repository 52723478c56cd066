//! What goes into the lab, and what comes out. An outcome says what happened, not what it means.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use crate::edit::Edit;
use crate::runner::Written;

pub type TestId = Arc<str>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Experiment {
    pub edits: Vec<Edit>,
    pub tests: Selection,
    /// Stop at the first assertion of a test that is not `ignored`.
    pub stops: bool,
    pub ignored: Vec<TestId>,
    /// Learn which tests reach each site.
    pub probes: bool,
    /// With the test files as the base had them.
    pub old_tests: bool,
    /// With no other run going on.
    pub alone: bool,
    /// Tells a repetition from the run that it repeats.
    pub attempt: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Selection {
    #[default]
    All,
    /// In this order.
    Only(Vec<TestId>),
    /// By file and function, before any test's id is known.
    Written(Vec<Written>),
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// With the seconds that each took.
    pub passed: HashMap<TestId, f32>,
    /// In the order in which they failed.
    pub failures: Vec<Failure>,
    /// Messages of what failed outside any test.
    pub broken: Vec<String>,
    pub ending: Ending,
    /// How many runners started, and how many of them came to their end.
    pub sessions: (usize, usize),
    /// Each counts as a session too.
    pub junit_reports: usize,
    pub executed: usize,
    /// The end of what the command printed.
    pub output: String,
    pub time: Duration,
    /// Another run was going on for some of the time.
    pub crowded: bool,
    /// How many runs had ended before this one.
    pub sequence: usize,
    /// It ran with no edit, to learn which tests there are and what they reach.
    pub is_survey: bool,
    /// Probes were written into the source.
    pub instrumented: bool,
    /// By the index of the site.
    pub reach: HashMap<usize, Vec<TestId>>,
    pub reached_outside_tests: BTreeSet<usize>,
    /// Changed files that were loaded from the scratch tree, and whether with probes.
    pub loaded: BTreeMap<String, bool>,
    /// Changed files that were loaded from a copy, and the copy.
    pub elsewhere: BTreeMap<String, String>,
    /// The project's files that the run read. `None` if that is not known.
    pub reads: Option<BTreeSet<String>>,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub test: TestId,
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    Assertion,
    Crash,
    Hang,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ending {
    /// A signal counts as 128 and its number.
    Exited(i32),
    /// At the first assertion, as asked.
    Stopped,
    TimedOut,
    OutOfMemory,
    /// Called off from outside. The outcome says nothing.
    #[default]
    Abandoned,
}

impl Experiment {
    /// These tests, with no edit.
    pub fn only(tests: &[TestId]) -> Self {
        Self { tests: Selection::Only(tests.to_vec()), ..Self::default() }
    }
}

impl Outcome {
    pub fn failure_of(&self, test: &TestId) -> Option<&Failure> {
        let failures = || self.failures.iter().filter(|failure| failure.test == *test);
        failures().find(|failure| failure.kind == FailureKind::Assertion).or(failures().next())
    }

    pub fn asserts(&self, test: &TestId) -> bool {
        self.failure_of(test).is_some_and(|failure| failure.kind == FailureKind::Assertion)
    }

    /// Whether a probe in this file would have been seen. The Python hook adds them to whatever is loaded.
    pub fn is_probed(&self, path: &str) -> bool {
        self.loaded.get(path).copied().unwrap_or(path.ends_with(".py") && self.sessions.0 > self.junit_reports)
    }

    /// A compiler refused the code, although packages that do not depend on it may have run. Or no test ran at all.
    pub fn is_unbuilt(&self) -> bool {
        self.executed == 0 && self.failures.is_empty() || self.broken.iter().any(|it| it.starts_with("BuildError"))
    }

    pub fn has_hung(&self) -> bool {
        matches!(self.ending, Ending::TimedOut | Ending::OutOfMemory)
            || self.failures.first().is_some_and(|it| it.kind == FailureKind::Hang)
    }

    pub fn is_cut_short(&self) -> bool {
        !matches!(self.ending, Ending::Exited(_)) || self.sessions.0 != self.sessions.1
    }

    pub fn is_green(&self) -> bool {
        self.ending == Ending::Exited(0)
            && self.failures.is_empty()
            && self.broken.is_empty()
            && self.sessions.0 == self.sessions.1
    }
}
