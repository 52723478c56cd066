//! Runs mutants, and reports at most one survivor for each line or statement.

use std::collections::HashSet;

use anyhow::Result;

use super::findings::MAX_TESTS_SHOWN;
use super::session::{Reply, Session};
use super::verdicts::Docket;
use crate::change::{Plan, place};
use crate::judge::{Evidence, Fate};
use crate::mutant::{self, Placed};
use crate::repo::FileDiff;
use crate::report::{Finding, MutantCounts, Report, Verdict};
use crate::rule::Rule;
use crate::syntax::Source;

/// The mutants on the changed lines of this run's changes, exempt ones aside.
pub fn changed_mutants(files: &[&FileDiff], docket: &Docket) -> Vec<Placed> {
    let of_file = |file: &&FileDiff| {
        let changes: Vec<_> = docket
            .listed()
            .map(|(change, _)| change)
            .filter(|it| it.place.path == file.path && !matches!(it.plan, Plan::Exempt(_)))
            .collect();
        let is_changed = |line: u32| {
            changes.iter().any(|it| it.lines().contains(&line) && it.deleted_before.is_none())
                && file.hunks.iter().any(|it| it.new.contains(&line))
        };
        let source = Source::parse(&file.path, file.new.clone()).filter(|_| !changes.is_empty())?;
        Some(mutant::survey(&file.path, &source, is_changed))
    };
    files.iter().filter_map(of_file).flatten().collect()
}

/// Leaves out the mutants of changes that block already.
pub fn judge_mutants(session: &mut Session, mutants: &[Placed], docket: &Docket, report: &mut Report) -> Result<()> {
    let passing =
        docket.listed().filter(|(_, verdict)| matches!(verdict, Verdict::Guarded | Verdict::Needed | Verdict::Waived));
    let lines: HashSet<_> =
        passing.flat_map(|(change, _)| change.lines().map(|line| (&change.place.path, line))).collect();
    let mut mutants: Vec<_> = mutants
        .iter()
        .filter(|it| it.mutant.lines.clone().any(|line| lines.contains(&(&it.path, line))))
        .cloned()
        .collect();
    mutants.sort_by_key(|placed| placed.mutant.operator.interest());
    let questions: Vec<_> = mutants.iter().map(|placed| session.question(&"mutant", &placed.mutant.edits)).collect();
    let mut replies: Vec<Reply<Fate>> = Vec::new();
    let ask = |index: usize, evidence: &Evidence| evidence.fate(&mutants[index]);
    session.answer(&questions, ask, |_, answer| answer.reads(answer.value != Fate::Caught), &mut replies)?;
    let fates: Vec<_> = replies.into_iter().map(|reply| reply.map(|(fate, _)| fate)).collect();
    report.findings.extend(report_survivors(&mutants, &fates));
    report.mutants = Some(tally(fates.iter().map(Option::as_ref)));
    Ok(())
}

/// A mutant that no test reaches is not counted: coverage already says that of its line.
pub fn tally<'f>(fates: impl IntoIterator<Item = Option<&'f Fate>>) -> MutantCounts {
    let mut counts = MutantCounts::default();
    for fate in fates {
        match fate {
            Some(Fate::Caught) => counts.caught += 1,
            Some(Fate::Survived(_)) => counts.survived += 1,
            Some(Fate::Crashed) => counts.crashed += 1,
            Some(Fate::Unbuilt) => counts.unbuilt += 1,
            Some(Fate::Unreached) => {}
            None => counts.not_run += 1,
        }
    }
    counts
}

/// The most telling first.
pub fn report_survivors(mutants: &[Placed], fates: &[Option<Fate>]) -> Vec<Finding> {
    let mut survivors: Vec<_> = mutants
        .iter()
        .zip(fates)
        .filter_map(|(placed, fate)| if let Some(Fate::Survived(tests)) = fate { Some((placed, tests)) } else { None })
        .collect();
    survivors.sort_by_key(|(placed, _)| placed.mutant.operator.interest());
    let (mut lines, mut heads) = (HashSet::new(), HashSet::new());
    survivors.retain(|(it, _)| heads.insert((&it.path, it.head)) && lines.insert((&it.path, it.mutant.lines.start)));
    let finding = |(placed, tests): (&Placed, &Vec<String>)| {
        let mutant = &placed.mutant;
        let (message, advice) = match &mutant.telling_input {
            _ if tests.is_empty() => {
                ("No test runs this line".to_owned(), "Add a test that runs it, and asserts on the result.".to_owned())
            }
            Some(input) => (
                format!("The tests pass with {}: none pins the case with {input}", mutant.shown.description),
                format!("Add a test with {input}."),
            ),
            None => (
                format!("The tests pass with {}", mutant.shown.description),
                "Add an assertion that tells the two apart.".to_owned(),
            ),
        };
        Finding {
            tried: vec![mutant.shown.clone()],
            tests: tests.iter().take(MAX_TESTS_SHOWN).cloned().collect(),
            test_count: tests.len(),
            advice: vec![advice],
            ..Finding::new(
                Rule::SurvivedMutant,
                place(&placed.path, mutant.lines.start..mutant.lines.start + 1),
                message + ".",
            )
        }
    };
    survivors.into_iter().map(finding).collect()
}
