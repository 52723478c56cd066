//! The kinds of finding, and how much each one weighs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Off,
    Note,
    Warning,
    Error,
}

/// In the order in which findings of one level are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Unnoticed,
    Errored,
    TimedOut,
    GuardLost,
    UnexecutedFile,
    LowCoverage,
    NotChecked,
    SettingsChanged,
    FlakyTest,
    SurvivedMutant,
    TestDisabled,
    TestRemoved,
    AssertionWeakened,
    TestWithoutAssertion,
    UncoveredLines,
    UnmeasuredFile,
    PartialBranch,
}

/// Levels that the user set, over the defaults.
pub type Levels = BTreeMap<Rule, Level>;

impl Rule {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    pub fn level(self, levels: &Levels) -> Level {
        levels.get(&self).copied().unwrap_or(self.facts().0)
    }

    pub fn title(self) -> &'static str {
        self.facts().1
    }

    fn facts(self) -> (Level, &'static str) {
        use Level::{Error, Note, Warning};
        match self {
            Self::Unnoticed => (Error, "No test notices this change"),
            Self::Errored => (Error, "Tests reach this change, and none asserts on it"),
            Self::TimedOut => (Error, "Tests hang without this change, and none asserts on it"),
            Self::GuardLost => (Error, "The old tests guarded this code, and the new ones do not"),
            Self::UnexecutedFile => (Error, "None of this file's changed lines ran"),
            Self::LowCoverage => (Error, "Too few of the changed lines ran"),
            Self::NotChecked => (Error, "A bound left this change unchecked"),
            Self::SettingsChanged => (Warning, "The check's own settings changed"),
            Self::FlakyTest => (Warning, "A test disagrees with itself"),
            Self::SurvivedMutant => (Warning, "No test notices this mutant"),
            Self::TestDisabled => (Warning, "A test was switched off"),
            Self::TestRemoved => (Warning, "A test was removed"),
            Self::AssertionWeakened => (Warning, "An assertion was weakened"),
            Self::TestWithoutAssertion => (Warning, "A new test asserts nothing"),
            Self::UncoveredLines => (Warning, "These changed lines never ran"),
            Self::UnmeasuredFile => (Warning, "The coverage reports lack this file"),
            Self::PartialBranch => (Note, "Only one side of this branch ran"),
        }
    }
}
