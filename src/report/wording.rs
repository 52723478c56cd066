//! The sentences that several formats share. They are plain text in which `backticks` mark code.

use super::plain::clip;
use super::{Change, Conclusion, DiffLine, Finding, Job, MutantCounts, Place, Report, Side, Verdict};
use crate::rule::{Level, Rule};
use crate::settings::FailOn;

/// The answer, in one line.
pub fn headline(report: &Report, fail_on: FailOn) -> String {
    let blocking = report.findings.first().filter(|finding| fail_on.counts(finding.level));
    let answer = match (report.conclusion, blocking.map(|finding| finding.rule)) {
        (Conclusion::CannotJudge, _) => "Cannot judge".to_owned(),
        (_, Some(Rule::Unnoticed | Rule::Errored | Rule::TimedOut | Rule::NotChecked) | None) => {
            about_changes(report).or_else(|| blocking.map(title_at)).unwrap_or_else(|| without_changes(report))
        }
        (_, Some(_)) => blocking.map(title_at).unwrap_or_default(),
    };
    match &report.shard {
        Some(shard) => format!("{answer} (shard {}/{})", shard.index, shard.count),
        None => answer,
    }
}

fn title_at(finding: &Finding) -> String {
    match finding.rule {
        Rule::LowCoverage => finding.rule.title().to_owned(),
        rule => format!("{}: `{}`", rule.title(), finding.place.label()),
    }
}

fn about_changes(report: &Report) -> Option<String> {
    let total = report.changes.len();
    let noun = if report.job == Job::Audit { "past change" } else { "change" };
    let part = |count: usize, rest: &str| {
        let subject = match (count == total, total) {
            (true, 1) => format!("The {noun}"),
            (true, 2) => format!("Both {noun}s"),
            (true, _) => format!("All {total} {noun}s"),
            (false, _) => format!("{count} of {total} {noun}s"),
        };
        format!("{subject} {} {rest}", if count == 1 { "is" } else { "are" })
    };
    let of = |verdict| report.count(verdict);
    let unguarded = report.unguarded();
    Some(match (unguarded, of(Verdict::NotChecked), of(Verdict::Guarded), of(Verdict::Waived)) {
        _ if total == 0 => return None,
        (1.., ..) => part(unguarded, "unguarded"),
        (_, unchecked @ 1.., ..) => part(unchecked, "unchecked"),
        (.., 0, 0) => format!("No {noun} needs a test"),
        (.., 0, waived) => part(waived, "waived"),
        (.., guarded, 0) if guarded == total => part(guarded, "guarded by a test"),
        (.., 0) => format!("Every {noun} that needs a test is guarded by one"),
        (.., guarded, waived) => format!("{}, and {waived} waived", part(guarded, "guarded by a test")),
    })
}

fn without_changes(report: &Report) -> String {
    let scanned = report.scores.iter().map(|score| score.total).reduce(MutantCounts::plus);
    if let Some(share) = scanned.and_then(MutantCounts::share) {
        return format!("Tests catch {} of the mutants in {}", percent(share), counted(report.scores.len(), "file"));
    }
    let coverage = report.coverage.as_ref();
    let unmeasured = coverage.map_or(0, |coverage| coverage.unmeasured.len());
    match (coverage.and_then(|coverage| coverage.percent), unmeasured) {
        (Some(ran), 0) => format!("{} of the changed lines ran", percent(ran / 100.0)),
        (Some(ran), _) => {
            format!(
                "{} of the measured lines ran, with {} unmeasured",
                percent(ran / 100.0),
                counted(unmeasured, "file")
            )
        }
        (None, 1..) => format!("No coverage was measured for {}", counted(unmeasured, "changed file")),
        (None, 0) if report.job == Job::Check && report.mutants.is_some() => {
            match report.mutants.and_then(MutantCounts::share) {
                Some(share) => format!("Tests catch {} of the mutants on the changed lines", percent(share)),
                None => "No mutant on the changed lines was judged".to_owned(),
            }
        }
        (None, 0) if report.job == Job::Check && report.shard.is_none() => "No change needs a test".to_owned(),
        (None, 0) => "Nothing to judge".to_owned(),
    }
}

/// A finding as lines of text, for formats with no layout of their own.
pub fn in_full(finding: &Finding) -> String {
    let tried = finding.tried.iter().map(|tried| format!("Tried: {}.", tried.description));
    let reproduce = finding.reproduce.iter().map(|command| format!("Reproduce: {command}"));
    let lines = [finding.message.clone()].into_iter().chain(tried).chain(tests_of(finding));
    lines.chain(finding.advice.iter().cloned()).chain(reproduce).collect::<Vec<_>>().join("\n")
}

/// Which tests ran a finding's code.
pub(super) fn tests_of(finding: &Finding) -> Option<String> {
    let names: Vec<String> = finding.tests.iter().take(5).map(|test| quoted(test)).collect();
    match (names.len(), finding.test_count.max(finding.tests.len()) - names.len()) {
        (0, 0) => None,
        (0, count) => Some(format!("Run by {}.", counted(count, "test"))),
        (_, 0) => Some(format!("Run by {}.", names.join(", "))),
        (_, more) => Some(format!("Run by {} and {more} more.", names.join(", "))),
    }
}

/// Why a change has its verdict.
pub(super) fn grounds(change: &Change) -> String {
    let why = change.reason.as_ref().or(change.tried.as_ref().map(|tried| &tried.description));
    let broken = change.tried.iter().flat_map(|tried| &tried.diff).find(|line| line.side == Side::Added);
    let why = why.map(|why| match broken {
        Some(line) => format!("{why}: {}", quoted(&clip(line.text.trim(), 80))),
        None => why.clone(),
    });
    let mut parts =
        change.witness.iter().map(|test| quoted(test)).chain(why).chain(change.reused.then(|| "reused".into()));
    let (first, rest) = (parts.next().unwrap_or_default(), parts.collect::<Vec<_>>());
    if rest.is_empty() { first } else { format!("{first} ({})", rest.join("; ")) }
}

pub(super) fn mutants(counts: MutantCounts) -> String {
    let rest = [
        (counts.crashed, "only crashed or hung tests"),
        (counts.unbuilt, "did not build"),
        (counts.not_run, "not run"),
    ];
    let rest = rest.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
    format!("{} caught, {} survived{}", counts.caught, counts.survived, rest.collect::<String>())
}

/// Marks text as code, whatever backticks it holds.
pub(super) fn quoted(text: &str) -> String {
    let ticks = "`".repeat(longest_backtick_run(text) + 1);
    let gap = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

pub(super) fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Rounded down, so that 100% means all.
pub(super) fn percent(share: f64) -> String {
    format!("{}%", (share * 1000.0 + 1e-6).floor() / 10.0)
}

/// The name that an enum has in the JSON report.
pub fn name_of(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

impl Place {
    /// `path:line`, or the path alone for a whole file.
    pub fn label(&self) -> String {
        match self.start_line {
            0 => self.path.clone(),
            line => format!("{}:{line}", self.path),
        }
    }

    /// "4", or "4-7".
    pub fn lines(&self) -> String {
        match self.end_line > self.start_line {
            true => format!("{}-{}", self.start_line, self.end_line),
            false => self.start_line.to_string(),
        }
    }
}

impl DiffLine {
    /// The line as a unified diff has it.
    pub fn signed(&self) -> String {
        let sign = match self.side {
            Side::Removed => '-',
            Side::Added => '+',
            Side::Context => ' ',
        };
        format!("{sign} {}", self.text)
    }
}

impl Report {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.changes.iter().filter(|change| change.verdict == verdict).count()
    }

    /// The changes that were judged, and that no test guards.
    pub fn unguarded(&self) -> usize {
        [Verdict::Unnoticed, Verdict::Errored, Verdict::TimedOut].into_iter().map(|verdict| self.count(verdict)).sum()
    }

    pub fn count_findings(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }
}

impl MutantCounts {
    pub fn plus(self, other: Self) -> Self {
        Self {
            caught: self.caught + other.caught,
            survived: self.survived + other.survived,
            crashed: self.crashed + other.crashed,
            unbuilt: self.unbuilt + other.unbuilt,
            not_run: self.not_run + other.not_run,
        }
    }

    /// The mutants that were judged: those that built and ran.
    pub fn judged(self) -> usize {
        self.caught + self.survived + self.crashed
    }

    /// The share of judged mutants that a test caught as an assertion.
    pub fn share(self) -> Option<f64> {
        (self.judged() > 0).then(|| self.caught as f64 / self.judged() as f64)
    }
}
