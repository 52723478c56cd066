//! A changed file, with all that the reports say of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use regex::Regex;

use super::records::Records;
use super::states::Evidence;
use super::{exclusions, findings, python};
use crate::repo::FileDiff;
use crate::report::{Coverage, FileCoverage};
use crate::syntax::extension;
use crate::syntax::lines::{LineKind, Lines};

/// By path.
pub type Subjects<'a> = BTreeMap<&'a str, Subject<'a>>;
/// Most files share one list of patterns, which is slow to compile.
type CompiledPatterns = HashMap<Vec<String>, Vec<Regex>>;

pub struct Subject<'a> {
    pub file: &'a FileDiff,
    pub lines: Lines,
    pub accounts: Vec<Account>,
}

/// What one report says of the file.
pub struct Account {
    pub report: String,
    pub records: Records,
    /// It lists only what ran.
    pub hits_only: bool,
    /// By modification times.
    pub predates_file: bool,
}

pub fn intersect(subjects: Subjects, root: &Path, coverage: &mut Coverage) {
    let mut compiled = CompiledPatterns::new();
    for subject in subjects.into_values() {
        if !subject.accounts.is_empty() {
            let file = subject.measure(root, &mut compiled);
            let has_lines = [&file.covered, &file.uncovered, &file.partial].iter().any(|list| !list.is_empty());
            coverage.files.extend(has_lines.then_some(file));
        } else if subject.file.changed_lines().any(|line| subject.lines.kind(line) == LineKind::Code) {
            coverage.unmeasured.push(subject.file.path.clone());
        }
    }
    let (ran, total) = findings::totals(coverage);
    coverage.percent = (total > 0).then(|| (100 * ran) as f64 / total as f64);
}

impl<'a> Subject<'a> {
    pub fn new(file: &'a FileDiff) -> Self {
        Self { file, lines: Lines::of(&file.path, &file.new).without_tests(file), accounts: Vec::new() }
    }

    /// A report left over from before the last edit has no say beside one from after it.
    pub fn drop_superseded(&mut self) {
        if self.accounts.iter().any(|account| !account.predates_file) {
            self.accounts.retain(|account| !account.predates_file);
        }
    }

    pub fn note_on_age(&self) -> Option<String> {
        let report = &self.accounts.iter().find(|account| account.predates_file)?.report;
        Some(format!("`{}` was saved after `{report}` was written, so its lines may have moved.", self.file.path))
    }

    fn measure(self, root: &Path, compiled: &mut CompiledPatterns) -> FileCoverage {
        let Self { file, lines, accounts } = self;
        let nocov = if extension(&file.path) == "rb" { exclusions::nocov_lines(&file.new) } else { HashSet::new() };
        let has_misses = accounts.iter().any(|account| !account.hits_only);
        let mut evidence = Evidence::default();
        for Account { mut records, hits_only, .. } in accounts {
            if hits_only {
                let patterns = compiled.entry(exclusions::python_patterns(root, &file.path));
                let patterns = patterns.or_insert_with_key(|patterns| exclusions::compile(patterns));
                records = python::complete(&records, &file.new, &lines, patterns);
            }
            // A finished report knows better what could have run.
            if hits_only && has_misses {
                records.lines.retain(|(_, ran)| *ran);
                records.branches.clear();
            }
            records.lines.retain(|(line, _)| !nocov.contains(line));
            evidence.add(&records, &file.new, &lines);
        }
        evidence.of_changed_lines(file, &lines)
    }
}
