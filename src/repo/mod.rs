//! The git repository, read through git2: its base, blobs, diff and history.

mod diff;
mod fetch;
mod history;
mod index;
mod partial;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use diff::{FileDiff, FileKind};
pub use git2::Oid;
pub use history::Commit;

use crate::problem::Problem;

pub struct Repo {
    pub git: git2::Repository,
    pub root: PathBuf,
}

/// The version of the project that is judged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Head {
    /// The files on disk, with uncommitted and untracked work.
    WorkingTree,
    Commit(Oid),
}

#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub base: Oid,
    pub head: Head,
}

impl Repo {
    pub fn discover(start: &Path) -> Result<Self> {
        let fix = "Run wouldfail inside a git checkout. In a workflow, put actions/checkout before it.";
        let git = git2::Repository::discover(start).map_err(|error| {
            let is_too_new = error.message().starts_with("unsupported extension");
            let fix = if is_too_new { "Run wouldfail in a fresh clone that does not use this extension." } else { fix };
            Problem::new(format!("No git repository can be opened at {}: {}", start.display(), error.message()), fix)
        })?;
        let root = git.workdir().ok_or_else(|| Problem::new("The repository is bare.", fix))?.canonicalize()?;
        Ok(Self { git, root })
    }

    pub fn head_commit(&self) -> Result<Oid> {
        let no_commit = || Problem::new("The repository has no commit yet.", "Commit the base version first.");
        Ok(self.commit_named("HEAD").ok_or_else(no_commit)?)
    }

    pub fn commit_named(&self, name: &str) -> Option<Oid> {
        Some(self.git.revparse_single(name).ok()?.peel_to_commit().ok()?.id())
    }

    /// The merge base of HEAD with `base`, or with the main branch.
    pub fn merge_base(&self, base: Option<&str>) -> Result<Oid> {
        let head = self.head_commit()?;
        let names: Vec<String> = match base {
            Some(name) => vec![name.to_owned(), format!("origin/{name}")],
            None => ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk"].map(String::from).into(),
        };
        let (name, tip) = names.iter().find_map(|name| Some((name, self.commit_named(name)?))).ok_or_else(|| {
            let cause = match base {
                Some(name) => format!("The base `{name}` is not a branch, tag or commit of this repository."),
                None => "No main branch was found to compare with.".to_owned(),
            };
            Problem::new(
                cause,
                "Name the branch that this work will merge into with --base, and fetch it if it is missing.",
            )
        })?;
        self.git.merge_base(head, tip).map_err(|_| {
            let fix = if self.git.is_shallow() {
                "The clone is shallow. Run `git fetch --unshallow`."
            } else {
                "Name the branch that this work started from with --base."
            };
            Problem::new(format!("HEAD and `{name}` have no commit in common."), fix).into()
        })
    }

    /// A file's contents at a version, or `None` where it does not exist.
    pub fn read(&self, version: Head, path: &str) -> Option<Vec<u8>> {
        match version {
            Head::WorkingTree => std::fs::read(self.root.join(path)).ok(),
            Head::Commit(id) => {
                let entry = self.git.find_commit(id).ok()?.tree().ok()?.get_path(Path::new(path)).ok()?;
                Some(self.git.find_blob(entry.id()).ok()?.content().to_vec())
            }
        }
    }

    pub fn is_ignored(&self, path: &str) -> bool {
        self.git.is_path_ignored(path).unwrap_or(false)
    }

    /// Whether .gitattributes marks the file as generated or vendored.
    pub fn is_marked_foreign(&self, path: &str) -> bool {
        ["linguist-generated", "linguist-vendored"].iter().any(|name| {
            let value = self.git.get_attr(Path::new(path), name, git2::AttrCheckFlags::default()).ok().flatten();
            matches!(git2::AttrValue::from_string(value), git2::AttrValue::True | git2::AttrValue::String("true"))
        })
    }
}
