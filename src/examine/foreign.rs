//! Lays another mutation tool's results over the changed lines.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;

use crate::change::{place, shown};
use crate::mutant::{Foreign, Status, read_foreign};
use crate::problem::Problem;
use crate::repo::{FileDiff, Repo};
use crate::report::{Break, DiffLine, Finding, Report, Side};
use crate::rule::Rule;
use crate::settings::Settings;

const RERUN: &str = "Run the mutation tool on this commit first, and name its report with --mutation-report.";

pub fn report_foreign_mutants(
    repo: &Repo,
    settings: &Settings,
    files: &[&FileDiff],
    report: &mut Report,
) -> Result<()> {
    let folder = repo.root.join(settings.working_directory.clone().unwrap_or_default());
    let paths = crate::glob::expand(&folder, &settings.mutation_report)?;
    if paths.is_empty() {
        return Err(Problem::new(format!("No file matches `{}`.", settings.mutation_report.join("`, `")), RERUN).into());
    }
    let tracked: BTreeSet<_> =
        repo.tracked_files()?.into_iter().chain(files.iter().map(|file| file.path.clone())).collect();
    let mut reported: BTreeSet<_> =
        report.findings.iter().filter(|it| it.rule == Rule::SurvivedMutant).map(|it| it.place.clone()).collect();
    for path in paths {
        let refuse = |why: String| {
            Problem::new(format!("The mutation report `{}` cannot be used: {why}.", path.display()), RERUN)
        };
        let mutants = read_foreign(&path).map_err(|error| refuse(error.to_string()))?;
        let home =
            path.strip_prefix(&repo.root).unwrap_or(settings.working_directory.as_deref().unwrap_or(Path::new("")));
        let mut resolved = HashMap::new();
        for mutant in &mutants {
            let own = *resolved.entry(&mutant.file).or_insert_with(|| resolve(&mutant.file, home, &tracked));
            let Some(file) = files.iter().find(|file| Some(&file.path) == own) else { continue };
            if mutant.line > file.new.line_count()
                || mutant.original.as_ref().is_some_and(|it| it.trim() != file.new.line(mutant.line).trim())
            {
                return Err(refuse(format!("it is stale, since it shows another version of {}", file.path)).into());
            }
            let Some(line) = file.changed_lines().find(|line| (mutant.line..=mutant.end_line).contains(line)) else {
                continue;
            };
            let counts = report.mutants.get_or_insert_default();
            *match mutant.status {
                Status::Caught => &mut counts.caught,
                Status::Survived => &mut counts.survived,
                Status::Crashed => &mut counts.crashed,
                Status::Unbuilt => &mut counts.unbuilt,
                Status::NotRun => &mut counts.not_run,
            } += 1;
            if mutant.status == Status::Survived && reported.insert(place(&file.path, line..line + 1)) {
                report.findings.push(finding(mutant, file, line));
            }
        }
        if let Some(name) = resolved.keys().next().filter(|_| resolved.values().all(Option::is_none)) {
            return Err(refuse(format!("none of its files, such as {name}, is in this repository")).into());
        }
    }
    report.mutants.get_or_insert_default();
    Ok(())
}

/// A name counts from a folder above the report, or else by the longest ending that one file alone has.
fn resolve<'t>(name: &str, report: &Path, tracked: &'t BTreeSet<String>) -> Option<&'t String> {
    let name = name.replace('\\', "/");
    let name = Path::new(name.trim_start_matches("./"));
    let beside = report.ancestors().find_map(|folder| tracked.get(folder.join(name).to_str()?));
    let inside = || tracked.iter().filter(|path| name.ends_with(path)).max_by_key(|path| path.len());
    let around = || {
        let all: Vec<_> = tracked.iter().filter(|path| Path::new(path).ends_with(name)).collect();
        let nearest = report
            .ancestors()
            .map(|folder| all.iter().filter(|it| Path::new(it).starts_with(folder)).collect::<Vec<_>>())
            .find(|it| !it.is_empty())?;
        (nearest.len() == 1).then(|| *nearest[0])
    };
    beside.or_else(inside).or_else(around)
}

fn finding(mutant: &Foreign, file: &FileDiff, line: u32) -> Finding {
    let mut finding = Finding::new(
        Rule::SurvivedMutant,
        place(&file.path, line..line + 1),
        format!("The tests pass with this mutant: {}.", mutant.description),
    );
    match &mutant.mutated {
        Some(mutated) => {
            let removed = shown(&file.new, mutant.line..mutant.end_line.min(file.new.line_count()) + 1, Side::Removed);
            let added =
                mutated.lines().take(4).map(|text| DiffLine { side: Side::Added, line: None, text: text.to_owned() });
            finding.tried.push(Break {
                description: mutant.description.clone(),
                diff: removed.into_iter().chain(added).collect(),
            });
        }
        None => finding.diff = shown(&file.new, line..line + 1, Side::Context),
    }
    finding.advice.push("Add an assertion that tells the two apart.".to_owned());
    finding
}
