//! What some runs read, and whether all of it is still the same.

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::checklist::is_configuration;
use super::drift::{Drift, name_of};
use super::store::{id_of, id_of_bytes, id_of_file};
use crate::change::FileRole;
use crate::runner::Project;
use crate::syntax::{line_comment, words};

#[derive(Serialize, Deserialize)]
pub struct Reading {
    /// A path that ends in `/` was listed. A file that was absent has no hash.
    files: BTreeMap<String, Option<String>>,
    /// The runner could not show what was read, so every file counts.
    is_everything: bool,
    /// The values of the environment variables that those files name.
    variables: String,
    /// The id of the list of all files.
    pub inventory: String,
}

/// Test files that were renamed, from the old path to the new.
pub type Renames = BTreeMap<String, String>;

/// The project as it is now.
pub struct Present<'a> {
    project: &'a Project,
    command: &'a str,
    variables: BTreeMap<String, String>,
    known: RefCell<HashMap<String, Rc<Facts>>>,
}

#[derive(Default)]
struct Facts {
    hash: Option<String>,
    /// The environment variables that the file names.
    variables: BTreeSet<String>,
}

impl<'a> Present<'a> {
    pub fn new(project: &'a Project, command: &'a str) -> Self {
        Self { project, command, variables: super::variables().collect(), known: RefCell::default() }
    }

    fn facts(&self, path: &str) -> Rc<Facts> {
        let read = || match path.strip_suffix('/') {
            Some(folder) => {
                let prefix = if folder.is_empty() { "" } else { path };
                let from_there = self.project.files.range(prefix.to_owned()..);
                let inside: Vec<_> = from_there.take_while(|file| file.starts_with(prefix)).collect();
                Facts { hash: Some(id_of(&inside)), ..Facts::default() }
            }
            None if line_comment(path).is_none() => {
                Facts { hash: id_of_file(&self.project.checkout.join(path)), ..Facts::default() }
            }
            None => fs::read(self.project.checkout.join(path)).map_or(Facts::default(), |bytes| {
                let text = String::from_utf8_lossy(&bytes);
                let named = words(&text).filter(|word| word.len() > 1 && self.variables.contains_key(*word));
                Facts { hash: Some(id_of_bytes(&bytes)), variables: named.map(str::to_owned).collect() }
            }),
        };
        Rc::clone(self.known.borrow_mut().entry(path.to_owned()).or_insert_with(|| Rc::new(read())))
    }

    fn variables_in<'p>(&self, paths: impl Iterator<Item = &'p String>) -> String {
        let names: BTreeSet<_> = paths.flat_map(|path| self.facts(path).variables.clone()).collect();
        id_of(&names.iter().map(|name| (name, &self.variables[name])).collect::<Vec<_>>())
    }

    pub fn reading(&self, reads: Option<&BTreeSet<String>>, inventory: String) -> Reading {
        let paths = reads.unwrap_or(&self.project.files);
        let files = paths.iter().map(|path| (path.clone(), self.facts(path).hash.clone())).collect();
        Reading { files, is_everything: reads.is_none(), variables: self.variables_in(paths.iter()), inventory }
    }

    /// Fails with what changed. `new_tests_count` is off for a key that already names its tests.
    pub fn still_holds(&self, reading: &Reading, drift: &Drift, new_tests_count: bool) -> Result<Renames, String> {
        // A file that is named in what was read may have been looked for, or may hide another.
        let named = LazyCell::new(|| {
            let texts = reading.files.keys().filter_map(|file| fs::read(self.project.checkout.join(file)).ok());
            drift.named_in(texts.chain([self.command.into()]))
        });
        let is_named = |path: &str| named.contains(name_of(path));
        let renames = self.renames(reading, drift, is_named);
        let now = |path: &'_ String| renames.get(path).unwrap_or(path).clone();
        if let Some((path, _)) = reading.files.iter().find(|(path, hash)| self.facts(&now(path)).hash != **hash) {
            return Err(format!("`{path}` changed"));
        }
        let renamed: HashSet<_> = renames.keys().chain(renames.values()).collect();
        for path in drift.added.union(&drift.removed).filter(|it| !renamed.contains(it)) {
            let name = path.rsplit('/').next().unwrap_or(path);
            let is_loaded_unasked = is_configuration(path)
                || ["conftest.py", "__init__.py", "sitecustomize.py"].contains(&name)
                || path.contains("__mocks__");
            let is_test = new_tests_count && self.project.roles.of_path(path) == FileRole::Test;
            if reading.is_everything || is_loaded_unasked || is_test || is_named(path) {
                return Err(format!("`{path}` was {}", if drift.removed.contains(path) { "removed" } else { "added" }));
            }
        }
        let paths: Vec<_> = reading.files.keys().map(now).collect();
        if self.variables_in(paths.iter()) == reading.variables {
            Ok(renames)
        } else {
            Err("an environment variable changed".to_owned())
        }
    }

    /// A test file whose new name any runner finds just as it found the old one, and that nothing names.
    fn renames(&self, reading: &Reading, drift: &Drift, is_named: impl Fn(&str) -> bool) -> Renames {
        let shape = |path: &str| {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let (stem, endings) = name.split_once('.')?;
            (stem.starts_with("test_") && endings == "py"
                || endings.starts_with("test.")
                || endings.starts_with("spec."))
            .then(|| format!("{folder} {endings}"))
        };
        let arrivals: LazyCell<HashMap<_, _>, _> = LazyCell::new(|| {
            drift
                .added
                .iter()
                .rev()
                .filter_map(|new| Some(((shape(new)?, self.facts(new).hash.clone()), new)))
                .collect()
        });
        let renamed = |old: &String| {
            let likeness = (shape(old)?, reading.files.get(old)?.clone());
            let new = *arrivals.get(&likeness)?;
            (!is_named(old) && !is_named(new)).then(|| (old.clone(), new.clone()))
        };
        drift.removed.iter().filter_map(renamed).collect()
    }
}
