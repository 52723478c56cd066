//! What to say when a partial clone lacks a tree or a file that a comparison needs.

use anyhow::Result;
use git2::{ErrorClass, ErrorCode, FileMode};

use super::{Commit, Comparison, Head, Oid, Repo};
use crate::problem::Problem;

impl Repo {
    /// Requires every version of a file that these commits replaced or wrote. A missing one would read as empty.
    pub fn require_versions(&self, commits: &[Commit], comparison: Comparison) -> Result<()> {
        let require = |parent: Oid, commit: Oid| -> Result<()> {
            let (before, after) = (self.git.find_commit(parent)?.tree()?, self.git.find_commit(commit)?.tree()?);
            let (diff, objects) = (self.git.diff_tree_to_tree(Some(&before), Some(&after), None)?, self.git.odb()?);
            for file in diff.deltas().flat_map(|delta| [delta.old_file(), delta.new_file()]) {
                if file.exists() && file.mode() != FileMode::Commit {
                    objects.read_header(file.id())?;
                }
            }
            Ok(())
        };
        let mut own = commits.iter().filter(|commit| commit.parents.len() == 1);
        own.try_for_each(|commit| require(commit.parents[0], commit.id)).map_err(|error| explained(error, comparison))
    }
}

/// Turns a missing object into the commands that make git fetch it.
pub(super) fn explained(error: anyhow::Error, Comparison { base, head }: Comparison) -> anyhow::Error {
    let is_missing = |it: &git2::Error| (it.class(), it.code()) == (ErrorClass::Odb, ErrorCode::NotFound);
    if !error.downcast_ref().is_some_and(is_missing) {
        return error;
    }
    let head = match head {
        Head::Commit(id) => format!("{id:.12}"),
        Head::WorkingTree => "HEAD".to_owned(),
    };
    // The working tree may differ from the base in files that HEAD does not.
    let versions = if head == "HEAD" { format!("{base:.12}") } else { format!("{base:.12} {head}") };
    Problem::new(
        "The clone lacks versions of files that the comparison needs, as a partial clone does.",
        format!(
            "Have git fetch them with `git diff --shortstat {versions} && git log --shortstat --format= \
             {base:.12}..{head}`, or clone without a filter."
        ),
    )
    .into()
}
