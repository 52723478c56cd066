//! The one report that every format renders. It is also the JSON format, so fields are only ever added.

use serde::{Deserialize, Serialize};

use crate::problem::Problem;
use crate::rule::{Level, Rule};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub version: u32,
    pub conclusion: Conclusion,
    pub job: Job,
    /// Why the run cannot be judged.
    pub problem: Option<Problem>,
    pub base: Option<String>,
    pub head: Option<String>,
    pub shard: Option<Shard>,
    pub changes: Vec<Change>,
    pub coverage: Option<Coverage>,
    /// Most important first.
    pub findings: Vec<Finding>,
    /// Changed files that are not production code, by reason.
    pub left_out: Vec<LeftOut>,
    pub mutants: Option<MutantCounts>,
    /// `audit` only: the commits that `changes` belong to.
    pub commits: Vec<AuditedCommit>,
    /// `scan` only: worst first.
    pub scores: Vec<FileScore>,
    /// Whole sentences about the run that are not findings.
    pub notes: Vec<String>,
    pub stats: Stats,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    Pass,
    Fail,
    #[default]
    CannotJudge,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    #[default]
    Check,
    Audit,
    Scan,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
    /// Equal in all shards of one run: a hash of what was judged, and how.
    pub run: String,
}

/// Lines are the checkout's, 1-based and inclusive.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    pub start_line: u32,
    pub end_line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Unnoticed,
    Errored,
    TimedOut,
    NotChecked,
    Guarded,
    Needed,
    Waived,
    Exempt,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    #[serde(flatten)]
    pub place: Place,
    pub verdict: Verdict,
    /// The test that failed as an assertion. Set for `guarded` alone.
    pub witness: Option<String>,
    /// A phrase: how it is guarded ("undone", or the break), why it is exempt or needed, or who waived it and why.
    pub reason: Option<String>,
    /// The break that the witness caught.
    pub tried: Option<Break>,
    /// The verdict came from the cache.
    pub reused: bool,
    /// `audit` only: the id of the commit that made the change.
    pub commit: Option<String>,
}

/// One line of a small diff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffLine {
    pub side: Side,
    /// The line in the checkout; `None` for text that is not there.
    pub line: Option<u32>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    Removed,
    Added,
    Context,
}

/// A deliberate fault. Its diff goes from the checkout's code to the broken code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Break {
    /// A phrase such as "the returned value altered".
    pub description: String,
    pub diff: Vec<DiffLine>,
}

/// Prose fields are plain text in which `backticks` mark code. All of it may come from the pull request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub rule: Rule,
    pub level: Level,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    /// The change from base to head, or the lines in question as context.
    pub diff: Vec<DiffLine>,
    pub tried: Vec<Break>,
    /// A few of the tests that ran the code, out of `test_count`.
    pub tests: Vec<String>,
    pub test_count: usize,
    /// What to do next, a sentence each.
    pub advice: Vec<String>,
    /// A shell command that repeats this finding alone.
    pub reproduce: Option<String>,
}

impl Finding {
    pub fn new(rule: Rule, place: Place, message: impl Into<String>) -> Self {
        Self {
            rule,
            level: rule.level(&Default::default()),
            place,
            message: message.into(),
            diff: Vec::new(),
            tried: Vec::new(),
            tests: Vec::new(),
            test_count: 0,
            advice: Vec::new(),
            reproduce: None,
        }
    }
}

/// Changed lines only, each in at most one list.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    pub files: Vec<FileCoverage>,
    /// Changed source files that no report measures.
    pub unmeasured: Vec<String>,
    /// The reports that were read.
    pub reports: Vec<String>,
    /// The share of measured lines that ran, partial ones included. `None` when no line was measured.
    pub percent: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    pub path: String,
    pub covered: Vec<u32>,
    pub uncovered: Vec<u32>,
    pub partial: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    /// A noun phrase that reads after a count of files: "tests", "docs and data".
    pub reason: String,
    pub files: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MutantCounts {
    /// A test failed as an assertion.
    pub caught: usize,
    pub survived: usize,
    /// Tests only crashed or hung.
    pub crashed: usize,
    /// Dropped, because they do not build.
    pub unbuilt: usize,
    /// The budget ran out first.
    pub not_run: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditedCommit {
    pub id: String,
    pub subject: String,
    /// Its changes that later commits rewrote. They are not in `changes`, and do not block.
    pub rewritten: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileScore {
    pub path: String,
    pub total: MutantCounts,
    /// Keyed by "boundary", "condition", "error path", "return value" or "statement".
    pub kinds: std::collections::BTreeMap<String, MutantCounts>,
    /// Why it was evaluated in this run; `None` when its stored score was reused.
    pub evaluated_because: Option<String>,
}

impl FileScore {
    pub fn worst_first(a: &Self, b: &Self) -> std::cmp::Ordering {
        let share = |score: &Self| score.total.share().unwrap_or(f64::INFINITY);
        share(a).total_cmp(&share(b)).then_with(|| a.path.cmp(&b.path))
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stats {
    pub seconds: f64,
    /// Starts of the test command.
    pub test_runs: usize,
    pub tests_executed: usize,
}
