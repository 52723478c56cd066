//! The report for a terminal or a log. The answer comes last, where the eye lands.

use std::io::Write;

use anstyle::{AnsiColor, Style};

use super::outline::{Capped, CoverageTable, Detail, Limits, Outline, Row};
use super::plain::for_log;
use super::wording::name_of;
use super::{Conclusion, DiffLine, Place, Report, Side};
use crate::problem::Problem;
use crate::rule::Level;
use crate::settings::FailOn;

const LIMITS: Limits = Limits { detailed: 30, rows: 50, waivers: usize::MAX };

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

/// Writes to standard output, in colour if it takes colour. A closed pipe is not an error.
pub fn print(text: &str) {
    anstream::stdout().write_all(text.as_bytes()).ok();
}

pub fn terminal(report: &Report, fail_on: FailOn) -> String {
    let outline = Outline::new(report, fail_on, LIMITS);
    let mut page = Page::default();
    for group in &outline.settled {
        page.rows(&group.title, &group.rows);
    }
    page.list("Waived", &outline.waivers, |page, waiver| {
        page.line(&[(PLAIN, "  "), (PLAIN, &waiver.reason)]);
        page.line(&[(PLAIN, "    "), (CYAN, &joined(&waiver.places, Place::label))]);
    });
    page.list("Commits", &outline.commits, |page, commit| {
        page.line(&[(YELLOW, &format!("  {} ", commit.id)), (PLAIN, &commit.subject)]);
        page.line(&[(PLAIN, "    "), (DIM, &commit.state)]);
    });
    page.list("Mutants caught", &outline.scores, |page, score| {
        let (meter, rest) = (&score.meter, format!("  {} ({})", score.kinds, score.evaluated));
        page.line(&[(PLAIN, &format!("  {} {:>7}  ", meter.bar, meter.ratio)), (CYAN, &score.path), (DIM, &rest)]);
    });
    outline.coverage.iter().for_each(|table| page.coverage(table));
    outline.findings.iter().for_each(|finding| page.finding(finding));
    page.rows("More findings", &outline.more_findings);
    page.list("Notes", &outline.notes, |page, note| page.line(&[(PLAIN, "  "), (PLAIN, note)]));
    page.answer(&outline);
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    /// Every piece of text passes through here, and so stays text.
    fn line(&mut self, pieces: &[(Style, &str)]) {
        let bare: String = pieces.iter().map(|(_, text)| *text).collect();
        if bare.trim_start().starts_with("::") {
            self.0.push('|');
        }
        for (style, text) in pieces {
            self.0 += &format!("{style}{}{style:#}", for_log(text));
        }
        self.0.push('\n');
    }

    fn heading(&mut self, pieces: &[(Style, &str)]) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.line(pieces);
    }

    fn items<T>(&mut self, items: &Capped<T>, show: impl Fn(&mut Self, &T)) {
        items.shown.iter().for_each(|item| show(self, item));
        if items.hidden > 0 {
            self.line(&[(DIM, &format!("  … and {} more, in the JSON report", items.hidden))]);
        }
    }

    fn list<T>(&mut self, title: &str, items: &Capped<T>, show: impl Fn(&mut Self, &T)) {
        if !items.shown.is_empty() {
            self.heading(&[(BOLD, title)]);
            self.items(items, show);
        }
    }

    fn rows(&mut self, title: &str, rows: &Capped<Row>) {
        let width = rows.shown.iter().map(|row| row.place.label().chars().count()).max().unwrap_or(0).min(48);
        self.list(title, rows, |page, row| {
            page.line(&[(CYAN, &format!("  {:width$}  ", row.place.label())), (PLAIN, &row.text)]);
        });
    }

    fn coverage(&mut self, table: &CoverageTable) {
        self.heading(&[(BOLD, &table.title), (DIM, &format!("  from {}", joined(&table.reports, String::clone)))]);
        self.items(&table.files, |page, file| {
            let lines = |what: &str, ranges: &Capped<Place>| match ranges.shown.is_empty() {
                true => String::new(),
                false => format!("  {what} {}", joined(ranges, Place::lines)),
            };
            let meter = format!("  {} {:>7}  ", file.meter.bar, file.meter.ratio);
            let (missed, partial) = (lines("missed", &file.missed), lines("partial", &file.partial));
            page.line(&[(PLAIN, &meter), (CYAN, &file.path), (RED, &missed), (YELLOW, &partial)]);
        });
        self.items(&table.unmeasured, |page, path| page.line(&[(YELLOW, "  not measured        "), (CYAN, path)]));
    }

    fn finding(&mut self, finding: &Detail) {
        let colour = match finding.level {
            Level::Error => RED,
            Level::Warning => YELLOW,
            Level::Note | Level::Off => CYAN,
        };
        let kind = format!("{}[{}]", name_of(finding.level), finding.rule);
        self.heading(&[(colour.bold(), &kind), (BOLD, ": "), (BOLD, finding.title)]);
        if !finding.place.path.is_empty() {
            self.line(&[(DIM, "  --> "), (CYAN, &finding.place.label())]);
        }
        self.diff(&finding.diff);
        self.line(&[(PLAIN, "  "), (PLAIN, &finding.message)]);
        self.items(&finding.tried, |page, tried| {
            page.line(&[(BOLD, "  Tried: "), (PLAIN, &tried.description)]);
            page.diff(&tried.diff);
        });
        finding.tests.iter().for_each(|tests| self.line(&[(PLAIN, "  "), (PLAIN, tests)]));
        finding.advice.iter().for_each(|advice| self.line(&[(BOLD, "  → "), (PLAIN, advice)]));
        finding.reproduce.iter().for_each(|command| self.line(&[(DIM, "  $ "), (DIM, command)]));
    }

    fn diff(&mut self, diff: &Capped<DiffLine>) {
        self.items(diff, |page, line| {
            let number = line.line.map(|number| number.to_string()).unwrap_or_default();
            let style = match line.side {
                Side::Removed => RED,
                Side::Added => GREEN,
                Side::Context => PLAIN,
            };
            page.line(&[(DIM, &format!("{number:>6} │ ")), (style, &line.signed())]);
        });
    }

    fn answer(&mut self, outline: &Outline) {
        let (colour, sign) = match outline.conclusion {
            Conclusion::Pass => (GREEN, "✓ "),
            Conclusion::Fail => (RED, "✗ "),
            Conclusion::CannotJudge => (YELLOW, "! "),
        };
        self.heading(&[(colour.bold(), sign), (colour.bold(), &outline.headline)]);
        outline.problem.iter().for_each(|problem| self.problem(problem));
        for (what, counts) in &outline.tally {
            self.line(&[(PLAIN, &format!("  {what}: {counts}"))]);
        }
        if outline.advisory {
            self.line(&[(PLAIN, "  Advisory: `fail-on` is `never`, so the exit code is 0.")]);
        }
        self.line(&[(PLAIN, "  "), (DIM, &outline.footer.join(" · "))]);
    }

    fn problem(&mut self, problem: &Problem) {
        problem.cause.lines().for_each(|line| self.line(&[(PLAIN, "  "), (PLAIN, line)]));
        for line in problem.output.iter().flat_map(|output| output.lines()) {
            self.line(&[(DIM, "    │ "), (PLAIN, line)]);
        }
        problem.fix.iter().for_each(|fix| self.line(&[(BOLD, "  → "), (PLAIN, fix)]));
    }
}

fn joined<T>(items: &Capped<T>, show: impl Fn(&T) -> String) -> String {
    let more = (items.hidden > 0).then(|| format!("and {} more", items.hidden));
    items.shown.iter().map(show).chain(more).collect::<Vec<_>>().join(", ")
}
