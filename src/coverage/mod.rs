//! Changed-line coverage: find the reports, read them, and lay them over the diff.

mod discover;
mod exclusions;
mod findings;
mod flaw;
mod formats;
mod paths;
mod python;
mod reading;
mod records;
mod stale;
mod states;
mod subject;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
pub use findings::findings;

use self::discover::ReportFile;
use self::paths::{Declared, Index, Resolver, as_folder, folders_above};
use self::subject::{Subject, Subjects};
use crate::problem::Problem;
use crate::repo::{FileDiff, Repo};
use crate::report::Coverage;
use crate::settings::Settings;

/// A monorepo can have hundreds of reports with the same fault.
const MAX_NOTES: usize = 12;

pub struct Request<'a> {
    pub repo: &'a Repo,
    pub settings: &'a Settings,
    /// The changed production files.
    pub files: &'a [&'a FileDiff],
    /// The scratch tree in which the test command has just run. The reports that it wrote win over the checkout's.
    pub baseline_tree: Option<&'a Path>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Measured {
    /// `None` when no report is named, and none that is usable is found.
    pub coverage: Option<Coverage>,
    pub notes: Vec<String>,
}

pub fn measure(request: &Request) -> Result<Measured> {
    let edited = || request.files.iter().copied().filter(|file| file.changed_lines().next().is_some());
    let mut files = request.repo.tracked_files()?;
    files.extend(edited().map(|file| file.path.clone()));
    files.sort();
    files.dedup();
    let is_named = !request.settings.coverage.is_empty();
    let reports = if is_named { discover::named(request)? } else { discover::found(request, &files)? };
    if reports.is_empty() {
        return without_reports(request.settings, Vec::new());
    }

    let mut subjects: Subjects = edited().map(|file| (file.path.as_str(), Subject::new(file))).collect();
    let index = Index::new(&files, subjects.keys().copied());
    let (declared, known) = (Declared::new(&request.repo.root), known_folders(request));
    let (mut coverage, mut notes) = (Coverage::default(), Vec::new());
    for report in reports {
        let resolver = Resolver {
            index: &index,
            declared: &declared,
            known: &known,
            mapping: report.mapping.clone(),
            homes: homes(&report, request),
        };
        match reading::read(&report, &resolver, &mut subjects) {
            Ok(about_paths) => {
                notes.extend(about_paths);
                coverage.reports.push(report.name);
            }
            Err(flaw) if is_named => return Err(flaw.problem(&report.name).into()),
            Err(flaw) => {
                let Problem { cause, fix, .. } = flaw.problem(&report.name);
                notes.push(format!("{cause} It was set aside. {}", fix.unwrap_or_default()));
            }
        }
    }
    if notes.len() > MAX_NOTES {
        let left_off = notes.drain(MAX_NOTES - 1..).count();
        notes.push(format!("{left_off} more notes on coverage reports are left off."));
    }
    if coverage.reports.is_empty() {
        return without_reports(request.settings, notes);
    }
    if !is_named {
        subjects.values_mut().for_each(Subject::drop_superseded);
    }
    notes.extend(subjects.values().find_map(Subject::note_on_age));
    subject::intersect(subjects, &request.repo.root, &mut coverage);
    Ok(Measured { coverage: Some(coverage), notes })
}

fn without_reports(settings: &Settings, notes: Vec<String>) -> Result<Measured> {
    if settings.min_coverage.is_some() {
        let cause = format!("--min-coverage needs a coverage report, and no usable one was found. {}", notes.join(" "));
        let fix = "Write a report before wouldfail runs, and name it with --coverage.";
        return Err(Problem::new(cause.trim_end(), fix).into());
    }
    Ok(Measured { coverage: None, notes })
}

fn known_folders(request: &Request) -> Vec<String> {
    let trees = request.baseline_tree.into_iter().chain([request.repo.root.as_path()]);
    trees.map(|tree| as_folder(&tree.to_string_lossy())).collect()
}

fn homes(report: &ReportFile, request: &Request) -> Vec<String> {
    let working_folder = discover::working_folder(request);
    let inside = if report.name.starts_with('/') { "" } else { &report.name };
    let homes: BTreeSet<_> = folders_above(inside).chain(folders_above(&working_folder)).collect();
    homes.into_iter().map(String::from).collect()
}
