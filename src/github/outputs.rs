//! The step's outputs, and the runner's files that take them.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::variable;
use crate::report::plain::one_line;
use crate::report::{Report, Verdict, name_of};
use crate::rule::Level;
use crate::settings::Output;

type Reader = fn(&Report, &Output) -> String;

/// Each output's name, description and value.
pub const OUTPUTS: [(&str, &str, Reader); 11] = [
    ("conclusion", "pass, fail or cannot-judge", |report, _| name_of(report.conclusion)),
    ("changes", "The number of changes", |report, _| report.changes.len().to_string()),
    ("guarded", "The number of guarded changes", |report, _| report.count(Verdict::Guarded).to_string()),
    ("unguarded", "The number of unnoticed, errored and timed-out changes", |report, _| report.unguarded().to_string()),
    ("waived", "The number of waived changes", |report, _| report.count(Verdict::Waived).to_string()),
    ("errors", "The number of findings at level error", |report, _| report.count_findings(Level::Error).to_string()),
    ("warnings", "The number of findings at level warning", |report, _| {
        report.count_findings(Level::Warning).to_string()
    }),
    ("coverage", "The percentage of the changed lines that ran, if any were measured", |report, _| {
        report
            .coverage
            .as_ref()
            .and_then(|coverage| coverage.percent)
            .map(|share| share.to_string())
            .unwrap_or_default()
    }),
    ("json", "The path of the JSON report, if one was asked for", |_, output| path(output.json.as_ref())),
    ("sarif", "The path of the SARIF report, if one was asked for", |_, output| path(output.sarif.as_ref())),
    ("markdown", "The path of the Markdown report, if one was asked for", |_, output| path(output.markdown.as_ref())),
];

/// Relative to the workspace, which has another name outside a container.
fn path(file: Option<&PathBuf>) -> String {
    let workspace = variable("GITHUB_WORKSPACE").unwrap_or_default();
    file.map(|file| file.strip_prefix(workspace).unwrap_or(file).display().to_string()).unwrap_or_default()
}

pub fn render(report: &Report, output: &Output) -> String {
    OUTPUTS.iter().map(|(name, _, read)| format!("{name}={}\n", one_line(&read(report, output)))).collect()
}

/// Appends to the runner's file that a variable names, if it names one.
pub fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let file = std::fs::OpenOptions::new().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write to {name} ({path})"))
}
