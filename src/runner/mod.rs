//! Test runners. Each gets a small hook into the runner's own process, and all report in one format.

mod cargo;
mod event;
mod go;
mod javascript;
mod junit;
mod python;
mod shim;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use event::{Event, Fault, Frame, Status};
pub use junit::read_junit;
pub use python::{can_stay_warm, plant_python_hook};
use serde::{Deserialize, Serialize};

use crate::change::{FileRole, Roles};
use crate::edit::Edit;
use crate::syntax::Source;

pub const RUNNERS: [&Runner; 4] = [&python::PYTHON, &javascript::JAVASCRIPT, &go::GO, &cargo::CARGO];

pub type Environment = BTreeMap<OsString, OsString>;

type Intercept = fn(&[OsString]) -> Option<u8>;

pub struct Runner {
    /// As its faults name it.
    pub name: &'static str,
    /// Writes its hook into the bench, and switches it on in the environment and the command.
    pub install: fn(&Bench, &mut Environment, &mut String) -> Result<()>,
    /// Whether a failure is a test's own assertion.
    pub is_assertion: fn(&Fault, &Bench) -> bool,
    /// The endings of the files that [`Runner::probe`] is for.
    pub extensions: &'static [&'static str],
    /// Edits that make a file report its probes, for a runner whose hook cannot add them itself.
    pub probe: Option<fn(&Bench, &Probes) -> Vec<Edit>>,
    /// For a runner whose hook is this binary, started under another name: does that job, and gives the exit code.
    pub intercept: Option<Intercept>,
}

pub struct Probes<'a> {
    pub path: &'a str,
    pub source: &'a Source,
    /// Each probe's index, and the offset of the statement that it goes before.
    pub sites: Vec<(usize, usize)>,
}

/// The exit code, if this process was started as a runner's hook.
pub fn intercept() -> Option<u8> {
    let arguments: Vec<_> = std::env::args_os().collect();
    RUNNERS.iter().find_map(|runner| runner.intercept?(&arguments))
}

/// One scratch tree, as a runner sees it.
pub struct Bench<'a> {
    pub root: PathBuf,
    /// Holds the hooks and the plan.
    pub hooks: PathBuf,
    pub project: &'a Project,
}

/// What is the same for every scratch tree.
#[derive(Clone)]
pub struct Project {
    pub checkout: PathBuf,
    pub roles: Roles,
    /// Tracked files and new ones, relative to the root.
    pub files: BTreeSet<String>,
    /// The top-level names under which its Python code can be imported.
    pub packages: BTreeSet<String>,
}

/// What the hooks are to do in one run.
#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    pub root: PathBuf,
    /// Trees that the project may have been installed from: the checkout first.
    pub origins: Vec<PathBuf>,
    /// The file that hooks append events to.
    pub events: PathBuf,
    /// Emptied before each run. A file `stop` in it ends the run.
    pub scratch: PathBuf,
    /// Run only these, in this order.
    pub tests: Option<Vec<String>>,
    /// Run only the tests that the pull request wrote.
    pub written: Option<Vec<Written>>,
    pub edited: bool,
    /// After a failure, wait for its receipt and then look for `stop`.
    pub stops: bool,
    /// Report which watched files are loaded.
    pub records: bool,
    /// How many probes there are; 0 when they are off.
    pub probes: usize,
    pub watched: Vec<Watched>,
    pub packages: BTreeSet<String>,
    /// The project's own files that share a name with a watched one, and so are not copies of it.
    pub namesakes: Vec<String>,
    pub serves: bool,
    pub tracks_reads: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Written {
    pub path: String,
    /// Test functions and the classes around them. None stands for the whole file.
    pub names: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Watched {
    pub path: String,
    /// Index and line.
    pub probes: Vec<(usize, u32)>,
}

impl Project {
    pub fn new(checkout: PathBuf, roles: Roles, files: BTreeSet<String>) -> Self {
        let packages = python::packages(&files, &roles);
        Self { checkout, roles, files, packages }
    }
}

impl Bench<'_> {
    pub fn is_assertion(&self, fault: &Fault) -> bool {
        match RUNNERS.iter().find(|runner| runner.name == fault.runner) {
            Some(runner) => (runner.is_assertion)(fault, self),
            None => junit::is_assertion(fault, self),
        }
    }

    /// The project's own file that a stack frame names, if it names one.
    pub fn own_file<'f>(&self, file: &'f str) -> Option<&'f str> {
        let path = Path::new(file);
        let relative =
            path.strip_prefix(&self.root).or_else(|_| path.strip_prefix(&self.project.checkout)).unwrap_or(path);
        // A test file that the pull request deleted is put back to look for lost guards.
        let is_old_test = |path: &str| {
            relative.is_relative()
                && self.project.roles.of_path(path) == FileRole::Test
                && self.root.join(path).is_file()
        };
        relative.to_str().filter(|it| self.project.files.contains(*it) || is_old_test(it))
    }

    /// Whether a file that a stack frame names is test code. `None` if it is not the project's.
    pub fn is_test_code(&self, file: &str) -> Option<bool> {
        self.own_file(file).map(|path| self.project.roles.of_path(path) == FileRole::Test)
    }

    pub fn line_of(&self, frame: &Frame) -> String {
        let text = crate::text::Text::new(std::fs::read(self.root.join(&frame.file)).unwrap_or_default());
        text.line(frame.line).trim().to_owned()
    }
}

/// Puts an entry first in a list such as PATH.
fn prepend(environment: &mut Environment, name: &str, entry: impl Into<OsString>, separator: &str) {
    let mut value = entry.into();
    if let Some(rest) = environment.get(&OsString::from(name)).filter(|rest| !rest.is_empty()) {
        value.extend([separator.into(), rest.clone()]);
    }
    environment.insert(name.into(), value);
}
