//! A git directory for a scratch tree: the same history to read, and no credentials or way to write back.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::copy::Copier;

/// What describes the repository itself. Everything else in its configuration may hold a secret or a command.
const KEPT_SETTINGS: &str = r"^(core\.(repositoryformatversion|filemode|autocrlf|eol|symlinks|ignorecase)|extensions\.(objectformat|refstorage)|user\.(name|email)|remote\..*\.(url|fetch)|submodule\..*\.active)$";

/// Gives the folder `to` a repository that reads the objects of the one at `from`.
pub fn stand_in(from: &Path, to: &Path) -> Result<()> {
    let Ok(original) = git2::Repository::open(from) else { return Ok(()) };
    let (own, common, target) = (original.path(), original.commondir(), to.join(".git"));
    for folder in ["objects/info", "refs", "info"] {
        fs::create_dir_all(target.join(folder))?;
    }
    fs::write(
        target.join("objects/info/alternates"),
        [common.join("objects").as_os_str().as_encoded_bytes(), b"\n"].concat(),
    )?;
    for (folder, name) in
        [(own, "HEAD"), (own, "index"), (common, "packed-refs"), (common, "shallow"), (common, "info/exclude")]
    {
        if folder.join(name).is_file() {
            fs::copy(folder.join(name), target.join(name))?;
        }
    }
    for name in ["refs", "reftable"].into_iter().filter(|name| common.join(name).is_dir()) {
        Copier::copy(&common.join(name), &target.join(name))?;
    }
    let mut config = git2::Config::open(&target.join("config"))?;
    let settings = git2::Config::open(&common.join("config"))?;
    let mut entries = settings.entries(Some(KEPT_SETTINGS))?;
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let (name, value) =
            (entry.name()?, String::from_utf8_lossy(if entry.has_value() { entry.value_bytes() } else { b"true" }));
        let without_login =
            value.split_once("://").and_then(|(scheme, rest)| Some(format!("{scheme}://{}", rest.rsplit_once('@')?.1)));
        config.set_str(name, without_login.as_deref().unwrap_or(&value))?;
        if let Some(remote) = name.strip_suffix(".url") {
            config.set_str(&format!("{remote}.pushurl"), "/dev/null")?;
        }
    }
    // The tables that were copied hold the main worktree's HEAD.
    if original.is_worktree() && own.join("reftable").is_dir() {
        let (copy, head) = (git2::Repository::open(to)?, original.head()?);
        copy.set_head_detached(head.peel_to_commit()?.id())?;
    }
    Ok(())
}
