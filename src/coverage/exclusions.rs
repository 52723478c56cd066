//! Lines that a project excludes from coverage, for the two formats that are written before exclusions apply.

use std::collections::HashSet;
use std::path::Path;

use regex::Regex;

use super::paths::folders_above;
use crate::text::Text;

/// coverage.py's own: the pragma, a body that is only `...`, and imports for type checkers.
const DEFAULTS: [&str; 3] = [
    r"(?i)#\s*pragma[:\s]?\s*no\s*cover",
    r"^[ \t]*(.*[\])].*:[ \t]*)?\.\.\.[ \t]*(#|$)",
    r"^[ \t]*if (typing\.)?TYPE_CHECKING:",
];

/// The lines between `# :nocov:` comments, which SimpleCov's raw results still count.
pub fn nocov_lines(text: &Text) -> HashSet<u32> {
    let mut inside = false;
    let is_marker = |line: &str| line.trim().strip_prefix('#').is_some_and(|rest| rest.trim().starts_with(":nocov:"));
    let excluded = |line: &u32| {
        inside ^= is_marker(&text.line(*line));
        inside
    };
    (1..=text.line_count()).filter(excluded).collect()
}

/// coverage.py's patterns for a file: its defaults, as changed by the nearest settings.
pub fn python_patterns(root: &Path, path: &str) -> Vec<String> {
    let files = [".coveragerc", ".coveragerc.toml", "setup.cfg", "tox.ini", "pyproject.toml"];
    let mut settings = folders_above(path)
        .flat_map(|folder| files.map(|name| root.join(folder).join(name)))
        .filter(|path| path.is_file());
    let read = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).ok().filter(|text| text.contains("exclude_"))?;
        let list = if path.extension().is_some_and(|ending| ending == "toml") { toml_list } else { ini_list };
        Some((list(&text, "exclude_lines"), list(&text, "exclude_also"))).filter(|lists| *lists != (None, None))
    };
    let (instead, also) = settings.find_map(read).unwrap_or_default();
    [instead.unwrap_or_else(|| DEFAULTS.map(String::from).into()), also.unwrap_or_default()].concat()
}

/// A pattern that only Python's engine can read, such as one with a look-ahead, is left out.
pub fn compile(patterns: &[String]) -> Vec<Regex> {
    patterns.iter().filter_map(|pattern| Regex::new(&format!("(?mR){pattern}").replace(r"\Z", r"\z")).ok()).collect()
}

fn toml_list(text: &str, key: &str) -> Option<Vec<String>> {
    let table = toml::Value::Table(text.parse().ok()?);
    let coverage = table.get("tool").and_then(|tool| tool.get("coverage")).unwrap_or(&table);
    coverage.get("report")?.get(key)?.clone().try_into().ok()
}

fn ini_list(text: &str, key: &str) -> Option<Vec<String>> {
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(['#', ';']));
    let section = lines.skip_while(|line| !matches!(line.trim(), "[report]" | "[coverage:report]")).skip(1);
    let mut section = section.take_while(|line| !line.starts_with('['));
    let first = section.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(['=', ':']))?;
    let values = [first].into_iter().chain(section.take_while(|line| line.starts_with([' ', '\t'])));
    Some(values.map(str::trim).filter(|value| !value.is_empty()).map(String::from).collect())
}
