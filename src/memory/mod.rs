//! Answers stored under content: what was asked, what its runs read, and the checklist.

mod checklist;
mod drift;
mod reading;
mod store;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub use checklist::{checklist, is_configuration};
use drift::Drift;
use reading::{Present, Reading, Renames};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use store::Store;
pub use store::{id_of, id_of_bytes};

use crate::runner::Project;
use crate::settings::Settings;

/// Reasons for a miss that say nothing of the project.
pub const NEW: &str = "the code is new or changed";
pub const OFF: &str = "the cache is off";
const DAMAGED: &str = "its entry is damaged";

/// Branches and matrix jobs that share a cache each keep their own answer to a question.
const MAX_VERSIONS: usize = 4;

pub struct Memory<'a> {
    store: Store,
    checklist: String,
    present: Present<'a>,
    inventory: (&'a BTreeSet<String>, String),
    /// Whether each stored reading still holds.
    checked: RefCell<HashMap<(String, bool), Result<Renames, String>>>,
    /// By the id of an earlier inventory. `None` if that is lost.
    drifts: RefCell<HashMap<String, Option<Drift>>>,
    /// The id of each reading that this run has stored, by the id of its paths.
    stored: RefCell<HashMap<String, String>>,
}

#[derive(Serialize, Deserialize)]
struct Version {
    checklist: String,
    reading: String,
    answer: serde_json::Value,
}

/// Where the cache is, if it is on.
pub fn folder(settings: &Settings) -> Option<PathBuf> {
    let home = || Some(PathBuf::from(std::env::var_os("HOME")?).join(".cache"));
    let default = || Some(std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(home)?.join("wouldfail"));
    std::path::absolute(settings.cache_dir.clone().or_else(default)?)
        .ok()
        .filter(|_| !settings.no_cache && !settings.exhaustive)
}

/// Whether git tracks anything where entries are kept, or a link on the way there.
pub fn is_tracked(folder: &Path, checkout: &Path) -> bool {
    let forms = [folder.to_owned(), folder.canonicalize().unwrap_or_default()];
    let inside: Vec<_> =
        forms.iter().filter_map(|it| Some(it.strip_prefix(checkout).ok()?.join(store::FORMAT_FOLDER))).collect();
    let index = || git2::Repository::open(checkout).and_then(|repo| repo.index());
    let meets =
        |tracked: &Path| inside.iter().any(|entries| tracked.starts_with(entries) || entries.starts_with(tracked));
    !inside.is_empty()
        && index().is_ok_and(|index| index.iter().any(|entry| meets(Path::new(&*String::from_utf8_lossy(&entry.path)))))
}

/// The environment, with paths blanked, since they differ from machine to machine.
fn variables() -> impl Iterator<Item = (String, String)> {
    let lossy = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
    lossy.map(|(name, value)| (name, if value.starts_with('/') { String::new() } else { value }))
}

impl<'a> Memory<'a> {
    pub fn new(folder: &Path, checklist: String, project: &'a Project, command: &'a str) -> Self {
        let (store, present, inventory) =
            (Store::new(folder.to_owned()), Present::new(project, command), (&project.files, id_of(&project.files)));
        let (checked, drifts, stored) = Default::default();
        Self { store, checklist, present, inventory, checked, drifts, stored }
    }

    /// Fails with a phrase that says why there is no answer to reuse.
    pub fn recall<T: DeserializeOwned>(&self, question: &str, new_tests_count: bool) -> Result<T, String> {
        let mut why = NEW.to_owned();
        let versions: Vec<Version> = self.store.get(question).unwrap_or_default();
        if !versions.is_empty() {
            why = "the settings, the dependencies or the toolchain changed".to_owned();
        }
        for version in versions.into_iter().filter(|version| version.checklist == self.checklist) {
            match self.check(&version.reading, new_tests_count) {
                Ok(renames) => {
                    return serde_json::from_value(renamed(version.answer, &renames)).map_err(|_| DAMAGED.to_owned());
                }
                Err(change) => why = change,
            }
        }
        Err(why)
    }

    fn check(&self, id: &str, new_tests_count: bool) -> Result<Renames, String> {
        let check = || {
            let reading: Reading = self.store.get(id).ok_or(DAMAGED)?;
            let since = |id: &String| Some(Drift::between(&self.store.get(id)?, self.inventory.0));
            let mut drifts = self.drifts.borrow_mut();
            let drift = drifts.entry(reading.inventory.clone()).or_insert_with_key(since).as_ref().ok_or(DAMAGED)?;
            self.present.still_holds(&reading, drift, new_tests_count)
        };
        self.checked.borrow_mut().entry((id.to_owned(), new_tests_count)).or_insert_with(check).clone()
    }

    /// With no `reads`, every file counts.
    pub fn keep(&self, question: &str, answer: &impl Serialize, reads: Option<BTreeSet<String>>) {
        let mut stored = self.stored.borrow_mut();
        if stored.is_empty() {
            self.store.put(&self.inventory.1, self.inventory.0);
        }
        let reading = stored.entry(id_of(&reads)).or_insert_with(|| {
            let reading = self.present.reading(reads.as_ref(), self.inventory.1.clone());
            let id = id_of(&reading);
            self.store.put(&id, &reading);
            id
        });
        let mut versions: Vec<Version> = self.store.get(question).unwrap_or_default();
        versions.retain(|old| old.checklist != self.checklist || old.reading != *reading);
        versions.drain(..versions.len().saturating_sub(MAX_VERSIONS - 1));
        versions.push(Version {
            checklist: self.checklist.clone(),
            reading: reading.clone(),
            answer: serde_json::json!(answer),
        });
        self.store.put(question, &versions);
    }

    /// Says so if an answer could not be stored.
    pub fn note(&self) -> Option<String> {
        let fault = self.store.fault.get()?;
        Some(format!(
            "The cache cannot be written ({fault}), so the next run will repeat this work. Set `--cache-dir`."
        ))
    }

    pub fn forget(&self, question: &str) {
        self.store.remove(question);
    }

    /// A hint that is never trusted, only tried first.
    pub fn hint(&self, question: &str) -> Option<String> {
        self.store.get(question)
    }

    pub fn keep_hint(&self, question: &str, hint: &str) {
        self.store.put(question, &hint);
    }
}

/// Test ids name their files, by path or as a module.
fn renamed(answer: serde_json::Value, renames: &Renames) -> serde_json::Value {
    let stem = |path: &String| Path::new(path).file_prefix().unwrap_or_default().to_string_lossy().into_owned() + ".";
    let text = renames.iter().fold(answer.to_string(), |text, (old, new)| text.replace(&stem(old), &stem(new)));
    serde_json::from_str(&text).unwrap_or(answer)
}
