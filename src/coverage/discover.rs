//! Which reports to read: those that the user names, or those in the usual places.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::Request;
use super::paths::{Override, as_folder, file_name, folders_above};
use crate::glob::{self, DEPENDENCY_FOLDERS};
use crate::problem::Problem;
use crate::syntax::extension;

/// A folder with one of these is a package, which may have reports of its own.
const MANIFESTS: [&str; 14] = [
    "package.json",
    "pyproject.toml",
    "setup.py",
    "go.mod",
    "Cargo.toml",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "build.sbt",
    "composer.json",
    "Gemfile",
    "CMakeLists.txt",
    "pubspec.yaml",
    "mix.exs",
];
const SAMPLE_FOLDERS: [&str; 5] = ["fixtures", "__fixtures__", "testdata", "test-data", "third_party"];
/// They hold much else, so the search does not enter just any folder under them.
const BUILD_FOLDERS: [&str; 11] =
    ["target", "build", "out", "site", "reports", "logs", "artifacts", "cov", "cover", "test-results", "test-reports"];
/// Anything under a folder whose name starts like one of these is searched.
const REPORT_FOLDERS: [&str; 9] =
    ["coverage", ".coverage", "jacoco", "kover", "cobertura", "clover", "llvm-cov", "tarpaulin", "TestResults"];
/// Large, and never home to a report.
const BULKY_FOLDERS: [&str; 7] = ["lcov-report", "html", "tmp", ".tmp", "assets", "In", "llvm-cov-target"];
const MAX_DEPTH: usize = 6;

pub struct ReportFile {
    pub path: PathBuf,
    /// Relative to the repository, where it lies inside it.
    pub name: String,
    pub mapping: Option<Override>,
}

/// Each setting is `GLOB` or `GLOB::FROM=TO`.
pub fn named(request: &Request) -> Result<Vec<ReportFile>> {
    let folder = working_folder(request);
    let mut reports = Vec::new();
    for setting in &request.settings.coverage {
        let (pattern, mapping) = split_mapping(setting)?;
        let found = newest(request, |tree| glob::expand(&tree.join(&folder), &[pattern.to_owned()]))?;
        if found.is_empty() {
            let fix = "Write the report before wouldfail runs, or have the test command write it, and check the path.";
            return Err(Problem::new(format!("No coverage report is at `{pattern}`."), fix).into());
        }
        reports.extend(found.into_iter().map(|report| ReportFile { mapping: mapping.clone(), ..report }));
    }
    reports.sort_by(|a, b| (&a.name, &b.mapping).cmp(&(&b.name, &a.mapping)));
    reports.dedup_by(|a, b| a.name == b.name);
    Ok(reports)
}

fn split_mapping(setting: &str) -> Result<(&str, Option<Override>), Problem> {
    let Some((pattern, mapping)) = setting.split_once("::") else { return Ok((setting, None)) };
    let (from, to) = mapping.split_once('=').ok_or_else(|| {
        let fix = "Write `GLOB::FROM=TO`, as in `lcov.info::/app=backend`.";
        Problem::new(format!("The mapping in `{setting}` has no `=`."), fix)
    })?;
    Ok((pattern, Some((as_folder(from), as_folder(to)))))
}

/// Looks in each package, and in each folder above a change.
pub fn found(request: &Request, tracked: &[String]) -> Result<Vec<ReportFile>> {
    let working_folder = working_folder(request);
    let is_manifest = |path: &&String| MANIFESTS.contains(&file_name(path)) || extension(path).ends_with("sproj");
    let is_foreign = |name: &str| DEPENDENCY_FOLDERS.contains(&name) || SAMPLE_FOLDERS.contains(&name);
    let packages = tracked.iter().filter(is_manifest).filter_map(|path| folders_above(path).next());
    let packages = packages.filter(|folder| folder.starts_with(&working_folder) && !folder.split('/').any(is_foreign));
    let paths = request.files.iter().map(|file| &file.path).chain([&working_folder]);
    let homes: BTreeSet<&str> = paths.flat_map(|path| folders_above(path)).chain(packages).collect();
    let in_tree = |tree: &Path| Ok(homes.iter().flat_map(|home| reports_at(&tree.join(home))).collect());
    newest(request, in_tree)
}

pub fn working_folder(request: &Request) -> String {
    request.settings.working_directory.as_deref().map(|folder| as_folder(&folder.to_string_lossy())).unwrap_or_default()
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// The checkout's reports, but for those that the baseline run wrote or rewrote.
fn newest(request: &Request, in_tree: impl Fn(&Path) -> Result<Vec<PathBuf>>) -> Result<Vec<ReportFile>> {
    let mut reports = BTreeMap::<String, PathBuf>::new();
    for tree in [request.repo.root.as_path()].into_iter().chain(request.baseline_tree) {
        for path in in_tree(tree)? {
            let name = path.strip_prefix(tree).unwrap_or(&path).to_string_lossy().into_owned();
            if reports.get(&name).is_none_or(|earlier| modified(earlier) != modified(&path)) {
                reports.insert(name, path);
            }
        }
    }
    Ok(reports.into_iter().map(|(name, path)| ReportFile { path, name, mapping: None }).collect())
}

fn reports_at(home: &Path) -> Vec<PathBuf> {
    let may_hold_reports = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let mut way = entry.path().iter().rev().take(entry.depth()).map(|name| name.to_string_lossy());
        let is_for_reports = |name: &str| REPORT_FOLDERS.iter().any(|start| name.starts_with(start));
        let is_closed = BULKY_FOLDERS.contains(&&*name) || DEPENDENCY_FOLDERS.contains(&&*name);
        !is_closed
            && (BUILD_FOLDERS.contains(&&*name) || name.starts_with("scala-") || way.any(|it| is_for_reports(&it)))
    };
    let entries = WalkDir::new(home).min_depth(1).max_depth(MAX_DEPTH).into_iter();
    let entries = entries.filter_entry(|entry| !entry.file_type().is_dir() || may_hold_reports(entry)).flatten();
    entries.filter(|entry| is_report(entry.path()) && entry.path().is_file()).map(DirEntry::into_path).collect()
}

fn is_report(path: &Path) -> bool {
    let lowercase = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = lowercase(path);
    let Some((stem, ending)) = name.rsplit_once('.') else { return false };
    let mentions = |words: &[&str]| words.iter().any(|word| stem.contains(word));
    match ending {
        _ if name == ".coverage" => true,
        // Parallel runs leave `.coverage.HOST.PID.RANDOM`.
        _ if name.starts_with(".coverage.") => {
            !["lock", "tmp", "toml", "yml", "yaml", "ini"].contains(&ending) && !ending.contains('-')
        }
        "lcov" | "coverprofile" => true,
        "info" => mentions(&["cov"]),
        "xml" if stem == "report" => {
            path.ancestors().take(4).any(|above| ["jacoco", "kover", "coverage"].contains(&&*lowercase(above)))
        }
        "xml" => {
            stem == "cov"
                || mentions(&["coverage", "cobertura", "jacoco", "clover"]) && !mentions(&["opencover", "scoverage"])
        }
        "json" => ["coverage", "coverage-final", ".resultset"].contains(&stem),
        "out" => mentions(&["cover"]) || ["c", "cov", "profile"].contains(&stem),
        "txt" | "cov" | "dat" => ["coverage.txt", "coverage.cov", "coverage.dat", "profile.cov"].contains(&&*name),
        _ => false,
    }
}
