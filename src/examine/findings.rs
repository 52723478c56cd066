//! The words for a change that blocks: what was seen, and what to do about it.

use crate::change::{Change, Plan};
use crate::judge::{Gap, Ran};
use crate::report::{Coverage, Finding, Job, Place, Report};
use crate::rule::Rule;
use crate::settings::{Settings, Unit};
use crate::syntax;

pub const MAX_TESTS_SHOWN: usize = 3;
const MAX_DIFF_LINES: usize = 24;

/// The command that repeats this run, up to its `--only`. Empty for a job that has no such flag.
pub fn command(settings: &Settings, report: &Report) -> Vec<String> {
    let base = report.base.as_deref().filter(|_| report.job == Job::Check).map(|id| id[..id.len().min(12)].to_owned());
    let Some(base) = base else { return Vec::new() };
    let folder = settings.working_directory.as_ref().map(|it| it.to_string_lossy().into_owned());
    let single = [
        ("--base", Some(base)),
        ("--working-directory", folder),
        ("--setup-command", settings.setup_command.clone()),
        ("--test-command", settings.test_command.clone()),
    ];
    let single = single
        .into_iter()
        .filter_map(|(flag, value)| Some((flag, value?)))
        .chain((settings.unit == Unit::File).then(|| ("--unit", "file".to_owned())));
    let lists =
        [("--junit", &settings.junit), ("--include", &settings.include), ("--test-paths", &settings.test_paths)];
    let flags = single
        .chain(lists.into_iter().flat_map(|(flag, values)| values.iter().map(move |value| (flag, value.clone()))));
    ["wouldfail", "check"]
        .map(String::from)
        .into_iter()
        .chain(flags.flat_map(|(flag, value)| [flag.to_owned(), value]))
        .collect()
}

fn about(rule: Rule, change: &Change, message: String, command: &[String]) -> Finding {
    let only = format!("{}:{}", change.place.path, change.place.start_line);
    let words = command.iter().map(String::as_str).chain(["--only", &only]);
    let reproduce = shlex::try_join(words).ok().filter(|_| !command.is_empty());
    Finding { diff: change.diff.clone(), reproduce, ..Finding::new(rule, change.place.clone(), message) }
}

pub fn not_checked(change: &Change, was_tried: bool, command: &[String]) -> Finding {
    let (message, advice) = match was_tried {
        true => (
            "The budget ran out before this change was judged.",
            "Raise `--budget`, or share the work out with `--shard`.",
        ),
        false => ("`--max-changes` left this change out.", "Raise `--max-changes`, or leave it unset."),
    };
    Finding { advice: vec![advice.to_owned()], ..about(Rule::NotChecked, change, message.to_owned(), command) }
}

/// The pieces of one rewrite, and neighbouring parts of a new function that never ran, give one finding.
pub fn of_gaps(gaps: &[(&Change, &Gap)], coverage: Option<&Coverage>, command: &[String]) -> Vec<Finding> {
    let is_rewritten =
        |change: &Change| gaps.iter().any(|(other, gap)| gap.is_rewrite && other.rewrite == change.rewrite);
    let same_cause = |(a, first): &(&Change, &Gap), (b, second): &(&Change, &Gap)| {
        let is_next = a.place.path == b.place.path && b.place.start_line <= a.place.end_line + 3;
        let never_ran = [first, second].iter().all(|gap| gap.ran == Ran::Never && gap.failed.is_none());
        is_next && a.definition.is_some() && a.definition == b.definition && never_ran
            || a.rewrite == b.rewrite && is_rewritten(a)
    };
    let of_run = |run: &[(&Change, &Gap)]| {
        let (change, gap) = run.iter().find(|(_, gap)| gap.is_rewrite).unwrap_or(&run[0]);
        let mut finding = of_gap(change, gap, run.len() > 1, coverage, command);
        (finding.place.start_line, finding.place.end_line) =
            (run[0].0.place.start_line, run[run.len() - 1].0.place.end_line);
        finding.diff = run.iter().flat_map(|(change, _)| change.diff.clone()).take(MAX_DIFF_LINES).collect();
        finding
    };
    gaps.chunk_by(same_cause).map(of_run).collect()
}

fn of_gap(change: &Change, gap: &Gap, is_joined: bool, coverage: Option<&Coverage>, command: &[String]) -> Finding {
    let measured = coverage.and_then(|it| it.files.iter().find(|file| file.path == change.place.path));
    let is_uncovered = measured.is_some_and(|file| {
        let touches = |lines: &[u32]| lines.iter().any(|line| change.lines().contains(line));
        touches(&file.uncovered) && !touches(&file.covered) && !touches(&file.partial)
    });
    let ran = if is_uncovered && gap.ran == Ran::Unknown { Ran::Never } else { gap.ran };
    let is_new = !gap.is_rewrite && (change.plan == Plan::Break || !gap.tried.is_empty() && gap.failed.is_none());
    let (rule, message) = match &gap.failed {
        None if gap.is_rewrite => (
            Rule::Unnoticed,
            "The changes to this function are one rewrite, and the suite passes with all of it undone.".to_owned(),
        ),
        None => (Rule::Unnoticed, unnoticed(ran, gap.tests.len(), if is_new { "broken" } else { "undone" })),
        Some(mishap) if mishap.hung => {
            (Rule::TimedOut, "Without this code, tests hang. None of them asserts on what it does.".to_owned())
        }
        Some(mishap) if mishap.unbuilt && gap.is_new_code => {
            (Rule::Errored, "No break of this code builds, so no test could be shown to assert on it.".to_owned())
        }
        Some(mishap) => {
            let how = if mishap.message.is_empty() {
                "do not pass".to_owned()
            } else {
                format!("only crash (`{}`)", mishap.message.replace('`', "'"))
            };
            (Rule::Errored, format!("Without this code, tests {how}. None of them asserts on what it does."))
        }
    };
    let subject = change.definition.as_ref().map_or("this code".to_owned(), |name| format!("this part of `{name}`"));
    let write = match (rule, ran) {
        (Rule::Unnoticed, Ran::Never) => format!("Add a test that runs {subject}, and asserts on the result."),
        (Rule::Unnoticed, Ran::NotTheBranch) => {
            "Add a test whose input takes this branch, and assert on the result.".to_owned()
        }
        (Rule::Unnoticed, _) if is_new => format!("Assert on the exact result of {subject}."),
        (Rule::Unnoticed, _) => {
            "Add a test with an input on which the old and the new code differ, and assert the new result.".to_owned()
        }
        _ => "Make one of these tests assert on the result, not only that it finishes.".to_owned(),
    };
    let Place { path, start_line, .. } = &change.place;
    let waiver = match syntax::line_comment(path).filter(|_| is_joined) {
        Some(comment) => format!("above the function: `{comment} wouldfail: skip <reason>`"),
        None if path.contains(' ') => {
            format!("in any commit message: `Wouldfail-Skip: \"{path}:{start_line}\" <reason>`")
        }
        None => format!("in any commit message: `Wouldfail-Skip: {path}:{start_line} <reason>`"),
    };
    let when = if is_new || rule != Rule::Unnoticed {
        "If it owes no test"
    } else {
        "If it is a refactor that keeps behaviour"
    };
    Finding {
        tried: gap.tried.clone(),
        tests: gap.tests.iter().take(MAX_TESTS_SHOWN).cloned().collect(),
        test_count: gap.tests.len(),
        advice: vec![write, format!("{when}, say so {waiver}")],
        ..about(rule, change, message, command)
    }
}

fn unnoticed(ran: Ran, tests: usize, how: &str) -> String {
    let run = if tests == 1 { "One test runs".to_owned() } else { format!("{tests} tests run") };
    match ran {
        Ran::Never => format!("No test runs this code, and the suite passes with it {how}."),
        Ran::NotTheBranch => format!("No test takes this branch, and the suite passes with it {how}."),
        Ran::OnLoad => format!("This code runs on load, but no test asserts on it: the suite passes with it {how}."),
        Ran::InTests => format!("{run} this code, but the suite passes with it {how}."),
        Ran::Unknown => format!("The suite passes with this change {how}."),
    }
}
