//! Scratch trees and processes: an `Experiment` in, an `Outcome` out.

mod copy;
mod disk;
mod environment;
mod experiment;
mod git;
mod limits;
mod neighbours;
mod process;
mod record;
mod shell;
mod table;
mod tree;
mod watch;
mod worker;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
pub use experiment::{Ending, Experiment, Failure, FailureKind, Outcome, Selection, TestId};
pub use worker::Worker;

use crate::change::FileRole;
use crate::edit::Edit;
use crate::problem::Problem;
use crate::repo::Repo;
use crate::runner::Project;
use crate::syntax::{self, Site};

const BUILD_FOLDERS: [&str; 6] = ["dist", "build", "lib", "out", "bin", "target/classes"];

/// What a lab is asked to run, and on what.
pub struct Brief {
    pub project: Project,
    pub command: String,
    pub setup_command: Option<String>,
    pub working_directory: PathBuf,
    pub junit: Vec<String>,
    /// The judged version of every file that an edit may name. `None` is a deleted file.
    pub sources: BTreeMap<String, Option<Vec<u8>>>,
    /// Turns the tests back into the base's.
    pub old_tests: Vec<Edit>,
    /// Sorted. A probe is known by its index here.
    pub sites: Vec<Site>,
    pub timeout: Option<Duration>,
    pub deadline: Instant,
    /// Whether runs may share a runner that has loaded its libraries.
    pub stays_warm: bool,
    pub tracks_reads: bool,
}

pub struct Lab {
    pub brief: Brief,
    home: PathBuf,
    /// The checkout, and then the tree that the setup command ran in. Scratch trees are copies of the last.
    origins: Vec<PathBuf>,
    processes: process::Processes,
    limits: Mutex<limits::Limits>,
    test_ids: Mutex<HashSet<TestId>>,
    /// The command hides the Python hook, so it has to be put in the tree.
    needs_planting: AtomicBool,
}

impl Lab {
    /// Runs the setup command, if there is one.
    pub fn open(brief: Brief) -> Result<Self> {
        require_sources(&brief)?;
        let checkout = brief.project.checkout.clone();
        let unusable = |error: std::io::Error| {
            let cause = format!("The temp folder, {}, cannot be used: {error}.", std::env::temp_dir().display());
            Problem::new(cause, "Set TMPDIR to a folder that can be written to, and has room for the checkout.")
        };
        let temporary = std::env::temp_dir().canonicalize().map_err(unusable)?;
        if temporary.starts_with(&checkout) {
            let cause = format!("The temp folder, {}, is inside the checkout.", temporary.display());
            return Err(Problem::new(cause, "Set TMPDIR to a folder outside it.").into());
        }
        let home = tempfile::Builder::new().prefix("wouldfail-").tempdir_in(temporary).map_err(unusable)?;
        let mut lab = Self {
            processes: process::Processes::new(home.path())?,
            limits: Mutex::new(limits::Limits::new(brief.timeout)),
            needs_planting: AtomicBool::new(sets_python_path(&brief)),
            test_ids: Mutex::default(),
            origins: vec![checkout],
            home: home.keep(),
            brief,
        };
        if let Some(command) = lab.brief.setup_command.clone() {
            let prepared = worker::set_up(&lab, &command).map_err(disk::explained)?;
            lab.origins.push(prepared);
        }
        Ok(lab)
    }

    fn template(&self) -> &Path {
        &self.origins[self.origins.len() - 1]
    }

    fn limits(&self) -> MutexGuard<'_, limits::Limits> {
        self.limits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One copy of each id serves every outcome.
    fn test_id(&self, id: &str) -> TestId {
        let mut known = self.test_ids.lock().unwrap_or_else(PoisonError::into_inner);
        known.get(id).cloned().unwrap_or_else(|| {
            let id = TestId::from(id);
            known.insert(id.clone());
            id
        })
    }

    /// For each source, ignored build output that bears its name, and that tests may load in its place.
    pub fn built_copies(&self) -> BTreeMap<String, String> {
        let sources = || self.brief.sources.keys().filter(|path| !path.ends_with(".py"));
        let above: HashSet<_> = sources().flat_map(|path| Path::new(path).ancestors().skip(1)).collect();
        let folders =
            above.into_iter().flat_map(|folder| BUILD_FOLDERS.map(|name| self.template().join(folder).join(name)));
        let entries = folders.flat_map(|folder| {
            walkdir::WalkDir::new(folder).into_iter().filter_entry(|it| it.file_name() != "node_modules")
        });
        let paths = entries
            .flatten()
            .filter_map(|entry| Some(entry.path().strip_prefix(self.template()).ok()?.to_str()?.to_owned()));
        let is_code = |path: &String| {
            syntax::line_comment(path).is_some() || ["class", "o", "so", "dll"].contains(&syntax::extension(path))
        };
        let stem = |path: &String| Path::new(path).file_prefix().map(ToOwned::to_owned);
        let built: BTreeMap<_, _> = paths
            .filter(|path| is_code(path) && !self.brief.project.files.contains(path))
            .map(|path| (stem(&path), path))
            .collect();
        sources().filter_map(|path| Some((path.clone(), built.get(&stem(path))?.clone()))).collect()
    }
}

/// Code outside a sparse checkout would be run without its neighbours and its tests, and be blamed for that.
fn require_sources(brief: &Brief) -> Result<()> {
    let Project { checkout, roles, .. } = &brief.project;
    let is_absent = |path: &&String| !checkout.join(path).exists() && roles.of_path(path) == FileRole::Production;
    let repo = Repo::discover(checkout)?;
    match brief.sources.keys().filter(is_absent).find(|path| repo.is_outside_sparse_checkout(path)) {
        Some(path) => Err(Problem::new(
            format!("`{path}` has changed, and lies outside the sparse checkout."),
            "Add its folder and its tests with `git sparse-checkout add`, or leave it out with --exclude.",
        )
        .into()),
        None => Ok(()),
    }
}

/// Whether a script or Makefile that the command runs replaces PYTHONPATH. Knowing it early saves a baseline.
fn sets_python_path(brief: &Brief) -> bool {
    let folder = brief.project.checkout.join(&brief.working_directory);
    let names = brief.command.split_whitespace().map(|word| if word == "make" { "Makefile" } else { word });
    let scripts = names
        .map(|name| folder.join(name))
        .filter(|path| fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() < 1 << 20));
    let is_script = |path: &PathBuf| path.extension().is_none_or(|it| it != "py");
    scripts.filter(is_script).any(|path| fs::read_to_string(path).is_ok_and(|text| text.contains("PYTHONPATH")))
}
