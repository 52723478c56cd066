//! Git's index: the files that it tracks, and those of them that a sparse checkout leaves off the disk.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{Diff, DiffOptions, Index, IndexEntryExtendedFlag, Tree};

use super::Repo;
use crate::problem::Problem;

impl Repo {
    /// Every path in the index, sorted.
    pub fn tracked_files(&self) -> Result<Vec<String>> {
        let mut paths: Vec<String> =
            self.index()?.iter().map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect();
        paths.dedup();
        Ok(paths)
    }

    /// Whether the file is tracked, and a sparse checkout leaves it off the disk.
    pub fn is_outside_sparse_checkout(&self, path: &str) -> bool {
        let entry = self.index().ok().and_then(|index| index.get_path(Path::new(path), 0));
        entry.is_some_and(|entry| self.is_off_disk(&entry))
    }

    /// From a tree to the files on disk. Left alone, libgit2 takes each file outside a sparse checkout for deleted.
    pub(super) fn diff_to_disk(&self, base: &Tree, options: &mut DiffOptions) -> Result<Diff<'_>> {
        let mut index = self.index()?;
        let mut diff = self.git.diff_tree_to_index(Some(base), Some(&index), Some(options))?;
        let off_disk = index.iter().filter(|entry| self.is_off_disk(entry));
        let off_disk: Vec<PathBuf> = off_disk.map(|entry| OsStr::from_bytes(&entry.path).into()).collect();
        // Only the copy in memory loses them, and from the end, so that few entries have to move.
        off_disk.iter().rev().try_for_each(|path| index.remove(path, 0))?;
        let unstaged = self.git.diff_index_to_workdir(Some(&index), Some(options));
        index.read(!off_disk.is_empty())?;
        diff.merge(&unstaged?)?;
        Ok(diff)
    }

    fn is_off_disk(&self, entry: &git2::IndexEntry) -> bool {
        IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree()
            && self.root.join(OsStr::from_bytes(&entry.path)).symlink_metadata().is_err()
    }

    fn index(&self) -> Result<Index, Problem> {
        self.git.index().map_err(|error| match error.message() {
            message if message.contains("'sdir'") => Problem::new(
                "The checkout has a sparse index, which wouldfail cannot read.",
                "Run `git sparse-checkout reapply --no-sparse-index`. The checkout stays sparse.",
            ),
            message if message.contains("'link'") => Problem::new(
                "The checkout has a split index, which wouldfail cannot read.",
                "Run `git config core.splitIndex false && git update-index --no-split-index`.",
            ),
            message => Problem::new(format!("Git's index cannot be read: {message}."), "See what `git status` says."),
        })
    }
}
