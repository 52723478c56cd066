//! Which repository is judged, and from which of its folders.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::problem::Problem;
use crate::repo::Repo;

/// The repository, and the working directory relative to its root: `None` at the root itself.
pub fn locate(working_directory: Option<&Path>) -> Result<(Repo, Option<PathBuf>)> {
    let here = std::env::current_dir().context("cannot read the current folder")?;
    let named = working_directory.unwrap_or(&here);
    let refuse = |why: &str| {
        let fix = "Set `working-directory` to a folder inside the repository.";
        Problem::new(format!("The working directory `{}` {why}.", named.display()), fix)
    };
    let folder = named.canonicalize().ok().filter(|path| path.is_dir()).ok_or_else(|| refuse("is not a folder"))?;
    // A workflow may check the repository out below the workspace.
    let repo = Repo::discover(&here).or_else(|error| Repo::discover(&folder).map_err(|_| error))?;
    let inside = folder.strip_prefix(&repo.root).map_err(|_| refuse("is outside the repository"))?.to_owned();
    Ok((repo, (!inside.as_os_str().is_empty()).then_some(inside)))
}
