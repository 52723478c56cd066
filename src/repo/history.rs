//! The commits between the base and the head, and which of them wrote a line.

use anyhow::Result;

use super::{Comparison, Head, Oid, Repo};

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Oid,
    pub parents: Vec<Oid>,
    pub message: String,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    pub fn short_id(&self) -> String {
        self.id.to_string()[..8].to_owned()
    }
}

impl Repo {
    /// The commits that the head has and the base lacks, newest first.
    pub fn branch_commits(&self, comparison: Comparison) -> Result<Vec<Commit>> {
        let tip = match comparison.head {
            Head::Commit(id) => id,
            Head::WorkingTree => self.head_commit()?,
        };
        let mut walk = self.git.revwalk()?;
        walk.set_sorting(git2::Sort::TOPOLOGICAL)?;
        walk.push(tip)?;
        walk.hide(comparison.base)?;
        walk.map(|id| self.commit(id?)).collect()
    }

    pub fn commit(&self, id: Oid) -> Result<Commit> {
        let commit = self.git.find_commit(id)?;
        let message = String::from_utf8_lossy(commit.message_bytes()).into_owned();
        Ok(Commit { id, parents: commit.parent_ids().collect(), message })
    }
}
