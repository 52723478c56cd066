//! Changed-line coverage: find the reports, read them, and lay them over the diff.

mod discover;
mod exclusions;
mod findings;
mod flaw;
mod formats;
mod paths;
mod python;
mod records;
mod stale;
mod states;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
pub use findings::findings;

use self::discover::{ReportFile, modified};
use self::flaw::Flaw;
use self::paths::{Declared, Index, Resolution, Resolved, Resolver, as_folder, folders_above};
use self::records::{Contents, Records};
use self::states::Evidence;
use crate::problem::Problem;
use crate::repo::{FileDiff, Repo};
use crate::report::Coverage;
use crate::settings::Settings;
use crate::syntax::extension;
use crate::syntax::lines::{LineKind, Lines};

/// How many notes of one kind a report can give.
const MAX_NOTES: usize = 5;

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

/// A changed file, and what the reports say of it.
struct Subject<'a> {
    file: &'a FileDiff,
    lines: Lines,
    records: Vec<Records>,
    /// From reports that list only what ran.
    hits: Vec<Records>,
}

/// What one sound report says of the changed files.
struct Reading<'a> {
    records: Vec<(&'a str, Records)>,
    hits_only: bool,
    notes: Vec<String>,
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

    let subject = |file: &'_ &FileDiff| Lines::of(&file.path, &file.new).without_tests(file);
    let subjects = edited().map(|file| {
        (file.path.as_str(), Subject { file, lines: subject(&file), records: Vec::new(), hits: Vec::new() })
    });
    let mut subjects: BTreeMap<&str, Subject> = subjects.collect();
    let index = Index::new(&files, edited().map(|file| file.path.as_str()));
    let (declared, known) = (Declared::new(&request.repo.root), known_folders(request));
    let (mut used, mut notes) = (Vec::new(), Vec::new());
    for report in reports {
        let resolver = Resolver { index: &index, declared: &declared, known: &known, homes: homes(&report, request) };
        match read(&report, &resolver, &subjects) {
            Ok(reading) => {
                for (path, records) in reading.records {
                    if let Some(subject) = subjects.get_mut(path) {
                        if reading.hits_only { &mut subject.hits } else { &mut subject.records }.push(records);
                    }
                }
                notes.extend(reading.notes);
                used.push(report.name);
            }
            Err(flaw) if is_named => return Err(flaw.problem(&report.name).into()),
            Err(flaw) => {
                let Problem { cause, fix, .. } = flaw.problem(&report.name);
                notes.push(format!("{cause} It was set aside. {}", fix.unwrap_or_default()));
            }
        }
    }
    if used.is_empty() {
        return without_reports(request.settings, notes);
    }
    Ok(Measured { coverage: Some(intersect(subjects.into_values(), used, &request.repo.root)), notes })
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
    let mut homes: Vec<_> = folders_above(inside).chain(folders_above(&working_folder)).map(String::from).collect();
    homes.sort();
    homes.dedup();
    homes
}

fn read<'a>(
    report: &ReportFile,
    resolver: &Resolver<'a>,
    subjects: &BTreeMap<&str, Subject>,
) -> Result<Reading<'a>, Flaw> {
    let contents = formats::read(&report.path, &|name, naming| resolver.wants(name, naming))?;
    let resolved = resolver.resolve(&contents);
    let mut notes = path_notes(&report.name, &contents, &resolved, resolver.index)?;
    let written = modified(&report.path);
    let (mut kept, mut edited_since) = (Vec::new(), None);
    for (entry, resolution) in contents.entries.into_iter().zip(resolved.entries) {
        let (Resolution::File(path), Some(records)) = (resolution, entry.records) else { continue };
        let Some(Subject { file, lines, .. }) = subjects.get(path) else { continue };
        let edited_later = modified(&resolver.declared.root.join(path)) > written;
        if let Some(sign) = stale::sign(&records, file, lines, edited_later) {
            return Err(Flaw::Stale { path: path.to_owned(), sign });
        }
        edited_since = edited_since.or(edited_later.then_some(path));
        kept.push((path, *records));
    }
    let name = &report.name;
    notes.extend(
        edited_since.map(|path| format!("`{path}` was saved after `{name}` was written, so its lines may have moved.")),
    );
    Ok(Reading { records: kept, hits_only: contents.hits_only, notes })
}

/// What the reader should know about how names were matched. Fails if none was.
fn path_notes(report: &str, contents: &Contents, resolved: &Resolved, index: &Index) -> Result<Vec<String>, Flaw> {
    let ties = || {
        contents.entries.iter().zip(&resolved.entries).filter_map(|(entry, resolution)| match resolution {
            Resolution::Tie(files) => Some((&entry.name, files)),
            Resolution::File(_) | Resolution::Unknown => None,
        })
    };
    let describe = |(name, files): (&String, &Vec<&str>)| {
        let more = if files.len() > 3 { format!(" or {} more", files.len() - 3) } else { String::new() };
        format!("`{name}` could be `{}`{more}", files[..files.len().min(3)].join("` or `"))
    };
    if !resolved.entries.iter().any(|resolution| matches!(resolution, Resolution::File(_))) {
        let unknown = || Flaw::MatchesNothing { example: contents.entries[0].name.clone() };
        return Err(ties().next().map_or_else(unknown, |tie| Flaw::OnlyTies { example: describe(tie) }));
    }
    let ties = ties().filter(|(_, files)| files.iter().any(|file| index.is_changed(file))).take(MAX_NOTES);
    let mut notes: Vec<_> = ties
        .map(|tie| format!("In `{report}`, {}. It is ambiguous, and counts for none of them.", describe(tie)))
        .collect();
    notes.extend(resolved.inferred.iter().take(MAX_NOTES).map(|(from, to)| {
        let to = if to.is_empty() { "the repository's root".to_owned() } else { format!("`{to}`") };
        format!("In `{report}`, `{from}` was taken to be {to}.")
    }));
    notes.extend(resolved.installed.map(|path| {
        format!("`{report}` measures an installed copy of `{path}`. Tests that load that copy do not see the checkout's edits.")
    }));
    if contents.lost_lines > 0 {
        notes.push(format!(
            "`{report}` counts {} more lines than it lists. Files of one name under different source roots may be missing from it.",
            contents.lost_lines
        ));
    }
    Ok(notes)
}

fn intersect<'a>(subjects: impl Iterator<Item = Subject<'a>>, reports: Vec<String>, root: &Path) -> Coverage {
    let mut coverage = Coverage { reports, ..Coverage::default() };
    let mut python_exclusions = HashMap::new();
    for Subject { file, lines, mut records, hits } in subjects {
        if records.is_empty() && hits.is_empty() {
            let has_code = file.changed_lines().any(|line| lines.kind(line) == LineKind::Code);
            coverage.unmeasured.extend(has_code.then(|| file.path.clone()));
            continue;
        }
        let is_reported = !records.is_empty();
        for raw in hits {
            let patterns = exclusions::python_patterns(root, &file.path);
            let compiled =
                python_exclusions.entry(patterns).or_insert_with_key(|patterns| exclusions::compile(patterns));
            let mut completed = python::complete(&raw, &file.new, &lines, compiled);
            // A finished report knows better which lines are statements.
            if is_reported {
                completed.lines.retain(|(_, ran)| *ran);
                completed.branches.clear();
            }
            records.push(completed);
        }
        let nocov = if extension(&file.path) == "rb" { exclusions::nocov_lines(&file.new) } else { Default::default() };
        let mut evidence = Evidence::default();
        for mut records in records {
            records.lines.retain(|(line, _)| !nocov.contains(line));
            evidence.add(&records, &file.new, &lines);
        }
        let measured = evidence.of_changed_lines(file, &lines);
        if [&measured.covered, &measured.uncovered, &measured.partial].iter().any(|list| !list.is_empty()) {
            coverage.files.push(measured);
        }
    }
    let (ran, total) = findings::totals(&coverage);
    coverage.percent = (total > 0).then(|| (100 * ran) as f64 / total as f64);
    coverage
}
