//! A container Action runs as root. What it leaves behind must belong to the user that runs the rest of the job.

use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub struct Handover {
    user: u32,
    group: u32,
    /// The files and folders that the run may write under.
    trees: Vec<PathBuf>,
}

impl Handover {
    /// `None` unless this process is root in another user's workspace.
    pub fn to_owner_of(workspace: &Path) -> Option<Self> {
        let owner = workspace.metadata().ok().filter(|owner| owner.uid() != 0 && nix::unistd::geteuid().is_root())?;
        Some(Self { user: owner.uid(), group: owner.gid(), trees: Vec::new() })
    }

    /// Call this before `path` is written, so that the folders made for it are handed over too.
    /// What is already root's, such as /tmp, stays root's.
    pub fn expect(&mut self, path: &Path) {
        let to_be_made = path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
        if !is_roots(path) {
            self.trees.push(to_be_made.last().unwrap_or(path).to_owned());
        }
    }

    /// Follows no link. A file that cannot be handed over stays root's, which changes no verdict.
    pub fn complete(&self) {
        let entries = self.trees.iter().flat_map(|tree| WalkDir::new(tree).follow_root_links(false)).flatten();
        for entry in entries.filter(|entry| is_roots(entry.path())) {
            lchown(entry.path(), Some(self.user), Some(self.group)).ok();
        }
    }
}

fn is_roots(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.uid() == 0)
}
