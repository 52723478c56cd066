//! One scratch tree, reused from run to run: it takes edits, and goes back to how it was.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::copy::Copier;

/// What a run may leave behind for the next: dependencies and build output, which their tools keep fresh.
const KEPT: [&str; 16] = [
    "__pycache__",
    "node_modules",
    "target",
    ".tox",
    ".nox",
    ".venv",
    "venv",
    "build",
    "dist",
    ".gradle",
    "obj",
    "bin",
    ".git",
    "sitecustomize.py",
    "uv.lock",
    "Cargo.lock",
];

type Stamp = Option<(u64, SystemTime)>;

pub struct Tree<'a> {
    pub root: PathBuf,
    pub environments: Vec<PathBuf>,
    /// No build step goes by modification times, so a restored file can have its own back, and with it its bytecode.
    pub keeps_times: bool,
    template: PathBuf,
    /// The project's own files, as last written. Every worker has this list, so it borrows the names.
    files: BTreeMap<Cow<'a, str>, Stamp>,
    /// Their folders, with what else each held at the start.
    folders: HashMap<PathBuf, (Stamp, BTreeSet<PathBuf>)>,
    /// Files that differ from the template, and what they hold. `None` is an absent file.
    written: BTreeMap<String, Option<Vec<u8>>>,
    last_written: HashMap<PathBuf, SystemTime>,
}

fn stamp(path: &Path) -> Stamp {
    let metadata = fs::symlink_metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// What a folder holds besides the project's own files. All paths are relative to the root.
fn others_in(root: &Path, folder: &Path, files: &BTreeMap<Cow<str>, Stamp>) -> BTreeSet<PathBuf> {
    let paths = fs::read_dir(root.join(folder)).into_iter().flatten().flatten().map(|it| folder.join(it.file_name()));
    paths.filter(|path| !files.contains_key(&*path.to_string_lossy())).collect()
}

impl<'a> Tree<'a> {
    pub fn new(template: &Path, root: PathBuf, paths: &'a BTreeSet<String>) -> Result<Self> {
        let environments = Copier::copy(template, &root)?.environments;
        let mut files = BTreeMap::new();
        for name in paths {
            let path = root.join(name);
            if fs::symlink_metadata(&path).is_ok_and(|it| it.is_file()) {
                // Cargo builds the path of the tree into tests, and only a newer file makes it build them again.
                if name.ends_with(".rs") {
                    File::open(&path)?.set_modified(SystemTime::now())?;
                }
                files.insert(Cow::from(name), stamp(&path));
            }
        }
        let folders: HashSet<_> = files.keys().flat_map(|name| Path::new(&**name).ancestors().skip(1)).collect();
        let as_it_is = |folder: &Path| (stamp(&root.join(folder)), others_in(&root, folder, &files));
        Ok(Self {
            folders: folders.into_iter().map(|folder| (folder.to_owned(), as_it_is(folder))).collect(),
            files,
            template: template.to_owned(),
            keeps_times: false,
            written: BTreeMap::new(),
            last_written: HashMap::new(),
            environments,
            root,
        })
    }

    /// Undoes what the last run did to the project's files, then makes exactly these differ from the template.
    pub fn prepare(&mut self, wanted: BTreeMap<String, Option<Vec<u8>>>) -> Result<()> {
        self.remove_strays();
        let touched = self.files.iter().filter(|(path, known)| stamp(&self.root.join(&***path)) != **known);
        let touched = touched.map(|(path, _)| path.to_string());
        let outdated =
            self.written.keys().chain(wanted.keys()).filter(|path| self.written.get(*path) != wanted.get(*path));
        let mut paths: Vec<_> = touched.chain(outdated.cloned()).collect();
        // What is restored goes first, so that an edited source is newer than anything built from it.
        paths.sort_by_cached_key(|path| (wanted.contains_key(path), path.clone()));
        paths.dedup();
        for path in paths {
            let contents = wanted.get(&path).cloned().unwrap_or_else(|| fs::read(self.template.join(&path)).ok());
            self.write(&path, contents, !wanted.contains_key(&path))
                .with_context(|| format!("cannot write {path} in the scratch tree"))?;
        }
        self.written = wanted;
        Ok(())
    }

    pub fn differs(&self, path: &str) -> bool {
        self.written.contains_key(path)
    }

    fn remove_strays(&mut self) {
        let (root, files) = (&self.root, &self.files);
        let holds_own_files = |stray: &Path| {
            let prefix = format!("{}/", stray.display());
            files.range(Cow::from(prefix.clone())..).next().is_some_and(|(file, _)| file.starts_with(&prefix))
        };
        for (folder, (known, others)) in &mut self.folders {
            if stamp(&root.join(folder)) == *known {
                continue;
            }
            for stray in others_in(root, folder, files).difference(others) {
                let name = stray.file_name().unwrap_or_default().to_string_lossy();
                if !KEPT.contains(&&*name) && !name.ends_with(".egg-info") && !holds_own_files(stray) {
                    fs::remove_file(root.join(stray)).or_else(|_| fs::remove_dir_all(root.join(stray))).ok();
                }
            }
            *known = stamp(&root.join(folder));
        }
    }

    fn write(&mut self, relative: &str, contents: Option<Vec<u8>>, is_restored: bool) -> Result<()> {
        let path = self.root.join(relative);
        let previous = stamp(&path).map(|(_, time)| time).max(self.last_written.get(&path).copied());
        // A new file, in case the old one is a link to the checkout's.
        fs::remove_file(&path).ok();
        if let Some(contents) = contents {
            fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
            fs::write(&path, contents)?;
            if let Ok(original) = fs::metadata(self.template.join(relative)) {
                fs::set_permissions(&path, original.permissions())?;
            }
            // Bytecode is trusted while the source's size and whole second stay the same.
            let step = if relative.ends_with(".py") { Duration::from_secs(1) } else { Duration::ZERO };
            let time = previous.map_or(SystemTime::now(), |previous| SystemTime::now().max(previous + step));
            let own_time = stamp(&self.template.join(relative))
                .filter(|_| is_restored && self.keeps_times && relative.ends_with(".py"));
            File::open(&path)?.set_modified(own_time.map_or(time, |(_, own)| own))?;
            self.last_written.insert(path.clone(), time);
        }
        self.files.insert(relative.to_owned().into(), stamp(&path));
        Ok(())
    }
}
