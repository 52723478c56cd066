//! What the experiments on one change came to, with the evidence. This is also what the cache keeps.

use serde::{Deserialize, Serialize};

use super::trial::{Failed, Trial};
use crate::edit::Edit;
use crate::lab::TestId;
use crate::mutant::Mutant;
use crate::report::{Break, Verdict};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ruling {
    Guarded {
        witness: String,
        how: How,
        /// What the witness caught.
        edits: Vec<Edit>,
    },
    Needed(String),
    Exempt(String),
    Gap(Gap),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum How {
    Undone,
    /// Undone together with the changes that it is tied to.
    Tied,
    Broken(Break),
}

/// No test asserts on the change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gap {
    /// How tests failed, if any did.
    pub failed: Option<Mishap>,
    pub ran: Ran,
    /// The tests that ran the code, or those that failed.
    pub tests: Vec<String>,
    pub tried: Vec<Break>,
    /// Tests notice it undone alone, but not undone with the rest of its function's changes.
    pub is_rewrite: bool,
    /// It was only broken, and never undone.
    pub is_new_code: bool,
    /// Only the tests that reach it have been heard, so it is no verdict until it is reconsidered.
    pub is_provisional: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mishap {
    pub hung: bool,
    pub unbuilt: bool,
    pub unstarted: bool,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ran {
    #[default]
    Unknown,
    Never,
    /// Its condition ran, and was never true.
    NotTheBranch,
    OnLoad,
    InTests,
}

impl Ruling {
    pub fn guarded(witness: &TestId, how: How, edits: &[Edit]) -> Self {
        Self::Guarded { witness: witness.to_string(), how, edits: edits.to_vec() }
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Guarded { .. } => Verdict::Guarded,
            Self::Needed(_) => Verdict::Needed,
            Self::Exempt(_) => Verdict::Exempt,
            Self::Gap(Gap { failed: None, .. }) => Verdict::Unnoticed,
            Self::Gap(Gap { failed: Some(mishap), .. }) if mishap.hung => Verdict::TimedOut,
            Self::Gap(_) => Verdict::Errored,
        }
    }
}

impl Gap {
    pub fn surviving(mutant: &Mutant) -> Self {
        Self { tried: vec![mutant.shown.clone()], ..Self::default() }
    }

    /// Of new code, none of whose breaks has a witness.
    pub fn of_breaks(tried: &[(&Mutant, Trial)]) -> Self {
        let mut failed = Failed { unbuilt: true, ..Failed::default() };
        for (mutant, trial) in tried {
            match trial {
                Trial::Survived => return Self::surviving(mutant),
                // A test that notices the code raising has not asserted on what the code does.
                Trial::Caught(witness) => failed.tests.push(witness.clone()),
                Trial::Failed(more) => {
                    failed = Failed { tests: [failed.tests, more.tests.clone()].concat(), ..more.clone() };
                }
            }
        }
        failed.tests.sort();
        failed.tests.dedup();
        Self { is_new_code: true, ..Self::failing(&failed, tried.iter().map(|(mutant, _)| *mutant)) }
    }

    pub fn failing<'m>(failed: &Failed, tried: impl Iterator<Item = &'m Mutant>) -> Self {
        let line =
            failed.messages.iter().flat_map(|it| it.lines()).find(|line| !line.trim().is_empty()).unwrap_or_default();
        let mishap = Mishap {
            hung: failed.hung,
            unbuilt: failed.unbuilt && failed.tests.is_empty(),
            unstarted: failed.unstarted,
            message: line.chars().take(160).collect(),
        };
        let tests = failed.tests.iter().map(ToString::to_string).collect();
        Self {
            failed: Some(mishap),
            tests,
            tried: tried.take(2).map(|it| it.shown.clone()).collect(),
            ..Self::default()
        }
    }
}
