//! What changed-line coverage has to say to the author.

use std::collections::HashMap;

use crate::repo::FileDiff;
use crate::report::{Coverage, DiffLine, FileCoverage, Finding, Place, Side};
use crate::rule::{Level, Rule};
use crate::settings::Settings;
use crate::syntax::lines::{LineKind, Lines};

const MAX_SHOWN_LINES: usize = 12;

/// Lines that are `explained` are exempt, waived or guarded, or have a finding already.
pub fn findings(
    coverage: &Coverage,
    files: &[&FileDiff],
    settings: &Settings,
    explained: &dyn Fn(&str, u32) -> bool,
) -> Vec<Finding> {
    let by_path: HashMap<&str, &FileDiff> = files.iter().map(|file| (file.path.as_str(), *file)).collect();
    let changed = |path: &String| by_path.get(path.as_str()).map(|file| Changed::new(file, explained));
    let unmeasured = coverage.unmeasured.iter().filter_map(|path| changed(path)?.unmeasured());
    let with_gaps = coverage.files.iter().filter(|file| !file.uncovered.is_empty() || !file.partial.is_empty());
    let gaps = with_gaps.filter_map(|file| Some(changed(&file.path)?.gaps(file, settings))).flatten();
    low_coverage(coverage, settings).into_iter().chain(gaps).chain(unmeasured).collect()
}

/// The changed lines that ran, and all that were measured.
pub fn totals(coverage: &Coverage) -> (usize, usize) {
    let ran = coverage.files.iter().map(|file| file.covered.len() + file.partial.len()).sum();
    (ran, ran + coverage.files.iter().map(|file| file.uncovered.len()).sum::<usize>())
}

fn low_coverage(coverage: &Coverage, settings: &Settings) -> Option<Finding> {
    let (percent, minimum) =
        coverage.percent.zip(settings.min_coverage).filter(|(percent, minimum)| percent < minimum)?;
    let worst = coverage.files.iter().rev().max_by_key(|file| file.uncovered.len())?;
    let line = *worst.uncovered.first()?;
    let (ran, total) = totals(coverage);
    // Rounded down, so that a miss never shows as the minimum itself.
    let shown = (percent * 10.0).floor() / 10.0;
    let needed = (ran..=total).find(|ran| (100 * ran) as f64 / total as f64 >= minimum)? - ran;
    let place = Place { path: worst.path.clone(), start_line: line, end_line: line };
    let message = format!("{shown}% of the changed lines ran ({ran} of {total}), and the minimum is {minimum}%.");
    let advice = format!("Add tests that run {needed} more. `{}` has the most that never ran.", worst.path);
    Some(Finding { advice: vec![advice], ..Finding::new(Rule::LowCoverage, place, message) })
}

struct Changed<'a> {
    file: &'a FileDiff,
    lines: Lines,
    explained: &'a dyn Fn(&str, u32) -> bool,
}

impl<'a> Changed<'a> {
    fn new(file: &'a FileDiff, explained: &'a dyn Fn(&str, u32) -> bool) -> Self {
        Self { file, lines: Lines::of(&file.path, &file.new), explained }
    }

    fn is_open(&self, line: u32) -> bool {
        !(self.explained)(&self.file.path, line)
    }

    fn unmeasured(&self) -> Option<Finding> {
        let mut changed = self.file.changed_lines();
        let line = changed.find(|&line| self.lines.kind(line) == LineKind::Code && self.is_open(line))?;
        let message = "No coverage report has this file, so its changed lines are not counted.";
        let advice = "Add a test that loads it, or have the coverage tool measure it. If it needs no tests, pass it to --exclude.";
        Some(self.finding(Rule::UnmeasuredFile, &[line], message.to_owned(), advice))
    }

    fn gaps(&self, coverage: &FileCoverage, settings: &Settings) -> Vec<Finding> {
        let missed: Vec<u32> = coverage.uncovered.iter().copied().filter(|&line| self.is_open(line)).collect();
        let does_work = |line: &u32| !self.lines.only_loads(*line, &self.file.new);
        let ran = || coverage.covered.iter().chain(&coverage.partial).copied();
        let is_on = Rule::UnexecutedFile.level(&settings.levels) != Level::Off;
        if is_on && missed.iter().any(does_work) && !ran().filter(does_work).any(|line| self.is_open(line)) {
            let but = if ran().next().is_some() {
                ", apart from imports, definitions and lines that are accounted for"
            } else {
                ""
            };
            let message = format!("No test ran any of the changed lines in this file{but}.");
            return vec![self.finding(
                Rule::UnexecutedFile,
                &missed,
                message,
                "Add a test that runs this code and asserts on its result.",
            )];
        }
        let uncovered = self.ranges(&missed).map(|range| {
            let message = match range.len() {
                1 => "No test ran this changed line.".to_owned(),
                count => format!("No test ran these {count} changed lines."),
            };
            self.finding(
                Rule::UncoveredLines,
                range,
                message,
                "Add a test that reaches this code and asserts on its result.",
            )
        });
        let partial = self.ranges(&coverage.partial).map(|range| {
            let message = "Tests ran this code, but did not take every way through it.".to_owned();
            self.finding(Rule::PartialBranch, range, message, "Add a test that takes the other way.")
        });
        uncovered.chain(partial).collect()
    }

    /// Runs of lines with no other code between them.
    fn ranges<'l>(&self, lines: &'l [u32]) -> impl Iterator<Item = &'l [u32]> {
        lines.chunk_by(|&above, &below| (above + 1..below).all(|line| self.lines.kind(line) != LineKind::Code))
    }

    /// `lines` is sorted, and not empty.
    fn finding(&self, rule: Rule, lines: &[u32], message: String, advice: &str) -> Finding {
        let place = Place { path: self.file.path.clone(), start_line: lines[0], end_line: lines[lines.len() - 1] };
        let shown = self.ranges(lines).flat_map(|range| range[0]..=range[range.len() - 1]).take(MAX_SHOWN_LINES);
        let context =
            |line| DiffLine { side: Side::Context, line: Some(line), text: self.file.new.line(line).into_owned() };
        Finding {
            diff: shown.map(context).collect(),
            advice: vec![advice.to_owned()],
            ..Finding::new(rule, place, message)
        }
    }
}
