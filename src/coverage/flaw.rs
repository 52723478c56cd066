//! What can be wrong with a report, and what to do about it.

use crate::problem::Problem;

/// Each text is a phrase that completes the sentence in [`Flaw::problem`].
#[derive(Debug, PartialEq)]
pub enum Flaw {
    Unreadable(String),
    Empty,
    UnknownFormat,
    Encoded(&'static str),
    CutOff,
    Malformed(String),
    PastLimit(String),
    NoLineData { what: &'static str, fix: &'static str },
    NamesNoFile,
    MatchesNothing { example: String },
    OnlyTies { example: String },
    Stale { path: String, sign: String },
}

impl Flaw {
    pub fn malformed(error: impl std::fmt::Display) -> Self {
        Self::Malformed(error.to_string().chars().take(200).collect())
    }

    pub fn problem(&self, report: &str) -> Problem {
        let rewrite = "Write it again, and let the tool that writes it finish first.";
        let (cause, fix) = match self {
            Self::Unreadable(error) => (format!("cannot be read: {error}"), "Check its path and its permissions."),
            Self::Empty => ("is empty".to_owned(), rewrite),
            Self::UnknownFormat => (
                "is in no known format".to_owned(),
                "Write Cobertura, LCOV, JaCoCo or Clover XML, a Go profile, or the JSON of Istanbul, SimpleCov or \
                 coverage.py.",
            ),
            Self::Encoded(how) => (format!("is {how}"), "Save it as plain UTF-8 text."),
            Self::CutOff => ("is cut off".to_owned(), rewrite),
            Self::Malformed(detail) => (format!("is malformed: {detail}"), rewrite),
            Self::PastLimit(what) => (format!("{what}, which is past the limit"), "Split it into several reports."),
            Self::NoLineData { what, fix } => (format!("has no line data: it is {what}"), *fix),
            Self::NamesNoFile => ("names no source file".to_owned(), "Check that the tests ran with coverage on."),
            Self::MatchesNothing { example } => (
                format!("matches no file of this repository: it names `{example}`"),
                "Name a report of this project. If it is one, say where its paths lead: `--coverage REPORT::FROM=TO`.",
            ),
            Self::OnlyTies { example } => (
                format!("names only files that are ambiguous: {example}"),
                "Say which folder its paths are relative to: `--coverage REPORT::=FOLDER`.",
            ),
            Self::Stale { path, sign } => (
                format!("is stale for `{path}`: {sign}"),
                "Run the tests with coverage again, on this version of the code.",
            ),
        };
        Problem::new(format!("The coverage report `{report}` {cause}."), fix)
    }
}

impl From<std::io::Error> for Flaw {
    fn from(error: std::io::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}
