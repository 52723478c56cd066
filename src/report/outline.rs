//! What a reader is shown, in order and cut to size. The terminal and the markdown lay out the same outline.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::plain::clip;
use super::wording::{self, counted, name_of, percent, quoted};
use super::{
    AuditedCommit, Break, Change, Conclusion, Coverage, DiffLine, FileCoverage, FileScore, Finding, Job, Place, Report,
    Side, Verdict,
};
use crate::problem::Problem;
use crate::rule::Level;
use crate::settings::FailOn;

const DIFF_LINES: usize = 14;
const OUTPUT_LINES: usize = 60;
const LINE_WIDTH: usize = 240;
const BREAKS: usize = 3;
const RANGES: usize = 8;
const OPEN_ROWS: usize = 15;

#[derive(Clone, Copy)]
pub struct Limits {
    /// Findings shown in full.
    pub detailed: usize,
    /// Rows of any list.
    pub rows: usize,
    pub waivers: usize,
}

#[derive(Serialize)]
pub struct Outline {
    pub conclusion: Conclusion,
    pub headline: String,
    /// What was counted, and the counts.
    pub tally: Vec<(&'static str, String)>,
    pub advisory: bool,
    pub problem: Option<Problem>,
    pub findings: Vec<Detail>,
    pub more_findings: Capped<Row>,
    pub waivers: Capped<Waiver>,
    pub commits: Capped<CommitRow>,
    pub coverage: Option<CoverageTable>,
    pub scores: Capped<ScoreRow>,
    /// Changes that ask nothing of the reader, by verdict.
    pub settled: Vec<Group>,
    pub notes: Capped<String>,
    pub footer: Vec<String>,
}

/// The start of a list, and how many items were left out.
#[derive(Serialize, Deserialize)]
pub struct Capped<T> {
    pub shown: Vec<T>,
    pub hidden: usize,
}

#[derive(Serialize)]
pub struct Detail {
    pub level: Level,
    pub rule: String,
    pub title: &'static str,
    pub place: Place,
    pub message: String,
    pub diff: Capped<DiffLine>,
    pub tried: Capped<Tried>,
    pub tests: Option<String>,
    pub advice: Vec<String>,
    pub reproduce: Option<String>,
}

#[derive(Serialize)]
pub struct Tried {
    pub description: String,
    pub diff: Capped<DiffLine>,
}

#[derive(Serialize)]
pub struct Row {
    pub place: Place,
    pub text: String,
}

#[derive(Serialize)]
pub struct Waiver {
    pub reason: String,
    pub places: Capped<Place>,
}

#[derive(Serialize)]
pub struct Group {
    pub verdict: Verdict,
    pub title: String,
    pub rows: Capped<Row>,
}

#[derive(Serialize)]
pub struct CommitRow {
    pub id: String,
    pub subject: String,
    pub state: String,
}

#[derive(Serialize)]
pub struct CoverageTable {
    pub title: String,
    /// It shows a gap, and is short enough to leave unfolded.
    pub open: bool,
    /// Most missed lines first.
    pub files: Capped<CoverageRow>,
    pub unmeasured: Capped<String>,
    pub reports: Capped<String>,
}

#[derive(Serialize)]
pub struct CoverageRow {
    pub path: String,
    pub meter: Meter,
    pub missed: Capped<Place>,
    pub partial: Capped<Place>,
}

#[derive(Serialize)]
pub struct ScoreRow {
    pub path: String,
    pub meter: Meter,
    pub kinds: String,
    pub evaluated: String,
}

#[derive(Serialize)]
pub struct Meter {
    pub bar: String,
    /// Such as "3/4".
    pub ratio: String,
}

impl<T> Capped<T> {
    fn of(items: impl IntoIterator<Item = T>, limit: usize) -> Self {
        let mut items = items.into_iter();
        Self { shown: items.by_ref().take(limit).collect(), hidden: items.count() }
    }
}

impl Outline {
    pub fn new(report: &Report, fail_on: FailOn, limits: Limits) -> Self {
        let (detailed, rest) = report.findings.split_at(limits.detailed.min(report.findings.len()));
        let brief = |finding: &Finding| Row {
            place: finding.place.clone(),
            text: format!("{} `{}`: {}", name_of(finding.level), finding.rule.name(), finding.message),
        };
        let settled = [Verdict::Guarded, Verdict::Needed, Verdict::Exempt].map(|verdict| {
            let changes = report.changes.iter().filter(|change| change.verdict == verdict);
            let rows = changes.map(|change| Row { place: change.place.clone(), text: wording::grounds(change) });
            let title = counted(report.count(verdict), &format!("{} change", name_of(verdict)));
            Group { verdict, title, rows: Capped::of(rows, limits.rows) }
        });
        // An audit is read commit by commit, where the changes that owe no test are counted.
        let is_listed = |group: &Group| report.job != Job::Audit || group.verdict == Verdict::Guarded;
        Self {
            conclusion: report.conclusion,
            headline: wording::headline(report, fail_on),
            tally: tally(report),
            advisory: fail_on == FailOn::Never && report.conclusion == Conclusion::Fail,
            problem: report.problem.clone().map(|problem| Problem { output: problem.output.map(abridge), ..problem }),
            findings: detailed.iter().map(detail).collect(),
            more_findings: Capped::of(rest.iter().map(brief), limits.rows),
            waivers: waivers(report, limits),
            commits: Capped::of(report.commits.iter().map(|commit| commit_row(commit, report)), limits.rows),
            coverage: report.coverage.as_ref().and_then(|coverage| coverage_table(coverage, limits.rows)),
            scores: Capped::of(report.scores.iter().map(score_row), limits.rows),
            settled: settled.into_iter().filter(|group| !group.rows.shown.is_empty()).filter(is_listed).collect(),
            notes: Capped::of(report.notes.iter().cloned(), limits.rows),
            footer: footer(report),
        }
    }
}

fn detail(finding: &Finding) -> Detail {
    let tried = |tried: &Break| Tried { description: tried.description.clone(), diff: small_diff(&tried.diff) };
    Detail {
        level: finding.level,
        rule: finding.rule.name(),
        title: finding.rule.title(),
        place: finding.place.clone(),
        message: finding.message.clone(),
        diff: small_diff(&finding.diff),
        tried: Capped::of(finding.tried.iter().map(tried), BREAKS),
        tests: wording::tests_of(finding),
        advice: finding.advice.clone(),
        reproduce: finding.reproduce.clone(),
    }
}

/// A long removal gives way, so that the new code is always in view.
fn small_diff(diff: &[DiffLine]) -> Capped<DiffLine> {
    let others = diff.iter().filter(|line| line.side != Side::Removed).count();
    let mut removals = 0..DIFF_LINES - others.min(DIFF_LINES / 2);
    let kept = diff.iter().filter(|line| line.side != Side::Removed || removals.next().is_some()).take(DIFF_LINES);
    let shown: Vec<_> = kept.map(|line| DiffLine { text: clip(&line.text, LINE_WIDTH), ..*line }).collect();
    Capped { hidden: diff.len() - shown.len(), shown }
}

/// The end of a command's output, where runners put their summary, without its colours.
fn abridge(output: String) -> String {
    let lines: Vec<&str> = output.lines().collect();
    let (cut, kept) = lines.split_at(lines.len().saturating_sub(OUTPUT_LINES));
    let gap = (!cut.is_empty()).then(|| format!("… {} left out", counted(cut.len(), "line")));
    let kept = kept.iter().map(|line| clip(&anstream::adapter::strip_str(line).to_string(), LINE_WIDTH));
    gap.into_iter().chain(kept).collect::<Vec<_>>().join("\n")
}

fn verdict_counts<'a>(changes: impl Iterator<Item = &'a Change>) -> impl Iterator<Item = String> {
    let mut counts: BTreeMap<Verdict, usize> = BTreeMap::new();
    changes.for_each(|change| *counts.entry(change.verdict).or_default() += 1);
    counts.into_iter().map(|(verdict, count)| format!("{count} {}", name_of(verdict)))
}

fn tally(report: &Report) -> Vec<(&'static str, String)> {
    let levels = [Level::Error, Level::Warning, Level::Note].map(|level| (report.count_findings(level), level));
    let findings = levels.iter().filter(|(count, _)| *count > 0).map(|(count, level)| counted(*count, &name_of(level)));
    let headline_says_it =
        report.conclusion == Conclusion::Pass && report.count(Verdict::Guarded) == report.changes.len();
    let parts = [
        ("Changes", verdict_counts(report.changes.iter()).filter(|_| !headline_says_it).collect::<Vec<_>>().join(", ")),
        ("Mutants", report.mutants.map(wording::mutants).unwrap_or_default()),
        ("Findings", findings.collect::<Vec<_>>().join(", ")),
    ];
    parts.into_iter().filter(|(_, counts)| !counts.is_empty()).collect()
}

/// One entry for each declaration, however many changes it covers.
fn waivers(report: &Report, limits: Limits) -> Capped<Waiver> {
    let mut places: BTreeMap<&str, Vec<Place>> = BTreeMap::new();
    for change in report.changes.iter().filter(|change| change.verdict == Verdict::Waived) {
        places.entry(change.reason.as_deref().unwrap_or_default()).or_default().push(change.place.clone());
    }
    let waiver =
        |(reason, places): (&str, _)| Waiver { reason: reason.to_owned(), places: Capped::of(places, limits.rows) };
    Capped::of(places.into_iter().map(waiver), limits.waivers)
}

fn commit_row(commit: &AuditedCommit, report: &Report) -> CommitRow {
    let changes = || report.changes.iter().filter(|change| change.commit.as_ref() == Some(&commit.id));
    let rewritten = (commit.rewritten > 0).then(|| format!("{} since rewritten", commit.rewritten));
    let counts: Vec<String> = verdict_counts(changes()).chain(rewritten).collect();
    let state = match changes().find_map(|change| change.witness.as_ref()) {
        Some(witness) => format!("{}; caught by {}", counts.join(", "), quoted(witness)),
        None if counts.is_empty() => "no production code changed".to_owned(),
        None => counts.join(", "),
    };
    CommitRow { id: short(&commit.id), subject: clip(&commit.subject, 100), state }
}

fn coverage_table(coverage: &Coverage, rows: usize) -> Option<CoverageTable> {
    let ran = |file: &FileCoverage| file.covered.len() + file.partial.len();
    let mut files: Vec<_> = coverage.files.iter().filter(|file| ran(file) + file.uncovered.len() > 0).collect();
    files.sort_by_key(|file| std::cmp::Reverse((file.uncovered.len(), file.partial.len())));
    let (hit, missed) = files.iter().fold((0, 0), |sum, file| (sum.0 + ran(file), sum.1 + file.uncovered.len()));
    let measured = coverage.percent.map(|share| format!("{} ({hit} of {})", percent(share / 100.0), hit + missed));
    let unmeasured = Some(coverage.unmeasured.len()).filter(|&count| count > 0);
    let parts = measured.into_iter().chain(unmeasured.map(|count| format!("{} not measured", counted(count, "file"))));
    let row = |file: &&FileCoverage| CoverageRow {
        path: file.path.clone(),
        meter: meter(ran(file), ran(file) + file.uncovered.len()),
        missed: ranges(&file.path, &file.uncovered),
        partial: ranges(&file.path, &file.partial),
    };
    (!files.is_empty() || unmeasured.is_some()).then(|| CoverageTable {
        title: format!("Changed lines that ran: {}", parts.collect::<Vec<_>>().join(", ")),
        open: (missed > 0 || unmeasured.is_some()) && files.len() + coverage.unmeasured.len() <= OPEN_ROWS,
        files: Capped::of(files.iter().map(row), rows),
        unmeasured: Capped::of(coverage.unmeasured.iter().cloned(), rows),
        reports: Capped::of(coverage.reports.iter().cloned(), RANGES),
    })
}

fn ranges(path: &str, lines: &[u32]) -> Capped<Place> {
    let runs = lines.chunk_by(|line, next| next.checked_sub(*line) == Some(1));
    Capped::of(
        runs.map(|run| Place { path: path.to_owned(), start_line: run[0], end_line: run[run.len() - 1] }),
        RANGES,
    )
}

fn score_row(score: &FileScore) -> ScoreRow {
    let kinds = score.kinds.iter().filter(|(_, counts)| counts.judged() > 0);
    let kinds = kinds.map(|(kind, counts)| format!("{kind} {}/{}", counts.caught, counts.judged()));
    let not_run = (score.total.not_run > 0).then(|| format!("{} not run", score.total.not_run));
    ScoreRow {
        path: score.path.clone(),
        meter: meter(score.total.caught, score.total.judged()),
        kinds: kinds.chain(not_run).collect::<Vec<_>>().join(", "),
        evaluated: score.evaluated_because.clone().unwrap_or_else(|| "reused".to_owned()),
    }
}

/// The bar is full only for all, and empty only for none.
fn meter(part: usize, whole: usize) -> Meter {
    let filled = (part * 10 / whole.max(1)).max(part.min(1));
    Meter { bar: "█".repeat(filled) + &"░".repeat(10 - filled), ratio: format!("{part}/{whole}") }
}

fn footer(report: &Report) -> Vec<String> {
    let compared = match (&report.head, &report.base) {
        (Some(head), Some(base)) => Some(format!("{} against {}", short(head), short(base))),
        (Some(head), None) => Some(format!("at {}", short(head))),
        (None, _) => None,
    };
    let stats = report.stats;
    let work = (stats.test_runs > 0).then(|| {
        format!("{}, {} executed", counted(stats.test_runs, "test run"), counted(stats.tests_executed, "test"))
    });
    let verdicts = report.changes.iter().filter(|change| change.reused).count();
    let scores = report.scores.iter().filter(|score| score.evaluated_because.is_none()).count();
    let reused = [(verdicts, "verdict"), (scores, "score")].into_iter().filter(|(count, _)| *count > 0);
    let reused = reused.map(|(count, noun)| format!("{} reused", counted(count, noun)));
    let groups = report.left_out.iter().map(|group| format!("{} ({})", group.reason, counted(group.files, "file")));
    let left_out =
        (!report.left_out.is_empty()).then(|| format!("left out: {}", groups.collect::<Vec<_>>().join(", ")));
    compared.into_iter().chain(work).chain(reused).chain([format!("{:.1} s", stats.seconds)]).chain(left_out).collect()
}

fn short(id: &str) -> String {
    id.chars().take(8).collect()
}
