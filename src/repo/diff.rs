//! The files that differ between the base and the head.

use anyhow::{Context, Result};
use git2::{Delta, DiffFindOptions, DiffOptions, FileMode};

use super::{Comparison, Head, Repo, partial};
use crate::problem::Problem;
use crate::text::{Hunk, Text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Text,
    /// Its contents were not asked for.
    Unread,
    Binary,
    Symlink,
    Submodule,
}

#[derive(Clone, Debug)]
pub struct FileDiff {
    /// The path at the head; for a deleted file, the path it had.
    pub path: String,
    /// The path at the base; `None` for a new file.
    pub old_path: Option<String>,
    pub deleted: bool,
    pub kind: FileKind,
    pub old: Text,
    pub new: Text,
    pub hunks: Vec<Hunk>,
}

impl FileDiff {
    pub fn between(path: &str, old: Option<Text>, new: Option<Text>) -> Self {
        let (old_path, deleted) = (old.is_some().then(|| path.to_owned()), new.is_none());
        let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
        Self { path: path.to_owned(), old_path, deleted, kind: FileKind::Text, hunks: old.hunks_to(&new), old, new }
    }

    /// Added and edited lines, in the head's numbering.
    pub fn changed_lines(&self) -> impl Iterator<Item = u32> + '_ {
        self.hunks.iter().flat_map(|hunk| hunk.new.clone())
    }
}

impl Repo {
    /// Every changed file, with renames paired. Only the paths that `wanted` accepts are read.
    pub fn changed_files(&self, comparison: Comparison, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<FileDiff>> {
        self.compare(comparison, wanted).map_err(|error| partial::explained(error, comparison))
    }

    fn compare(&self, comparison: Comparison, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<FileDiff>> {
        let mut diff = self.tree_diff(comparison).context("cannot compare the head with the base")?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true).for_untracked(true).rename_limit(2000)))?;
        let mut files = Vec::new();
        for delta in diff.deltas() {
            let (old, new) = (delta.old_file(), delta.new_file());
            let path_of =
                |file: &git2::DiffFile| String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned();
            let path = path_of(&new);
            let existed = !matches!(delta.status(), Delta::Added | Delta::Untracked);
            let deleted = delta.status() == Delta::Deleted;
            let unread = |kind| FileDiff { kind, deleted, ..FileDiff::between(&path, None, None) };
            let file = match if deleted { old.mode() } else { new.mode() } {
                FileMode::Link => unread(FileKind::Symlink),
                FileMode::Commit | FileMode::Tree => unread(FileKind::Submodule),
                _ if !wanted(&path) => unread(FileKind::Unread),
                _ => {
                    let was_file = existed && !matches!(old.mode(), FileMode::Link | FileMode::Commit);
                    let before = was_file.then(|| self.blob(old.id())).transpose()?;
                    let after = (!deleted).then(|| self.head_bytes(comparison.head, &new, &path)).transpose()?;
                    if after.iter().chain(&before).take(1).any(|bytes| bytes.iter().take(8000).any(|&byte| byte == 0)) {
                        unread(FileKind::Binary)
                    } else {
                        FileDiff::between(&path, before.map(Text::new), after.map(Text::new))
                    }
                }
            };
            files.push(FileDiff { old_path: existed.then(|| path_of(&old)), ..file });
        }
        Ok(files)
    }

    fn tree_diff(&self, comparison: Comparison) -> Result<git2::Diff<'_>> {
        let base = self.git.find_commit(comparison.base)?.tree()?;
        let mut options = DiffOptions::new();
        options.include_typechange(true).update_index(false).skip_binary_check(true);
        match comparison.head {
            Head::Commit(id) => {
                let head = self.git.find_commit(id)?.tree()?;
                Ok(self.git.diff_tree_to_tree(Some(&base), Some(&head), Some(&mut options))?)
            }
            Head::WorkingTree => self.diff_to_disk(&base, options.include_untracked(true).recurse_untracked_dirs(true)),
        }
    }

    fn head_bytes(&self, head: Head, file: &git2::DiffFile, path: &str) -> Result<Vec<u8>> {
        if file.path_bytes().is_some_and(|bytes| str::from_utf8(bytes).is_err()) {
            return Err(Problem::new(
                format!("The name of {path} is not UTF-8."),
                "Rename the file, or leave it out with --exclude.",
            )
            .into());
        }
        if head == Head::WorkingTree && !self.is_outside_sparse_checkout(path) {
            return std::fs::read(self.root.join(path)).with_context(|| format!("cannot read {path}"));
        }
        self.blob(file.id())
    }

    fn blob(&self, id: git2::Oid) -> Result<Vec<u8>> {
        Ok(self.git.find_blob(id)?.content().to_vec())
    }
}
