//! Keeps builds inside the scratch tree. A target folder elsewhere only lends its built dependencies.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::config::build_folder;
use crate::runner::Environment;

const TARGET_VARIABLES: [&str; 2] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"];
const BUILD_VARIABLE: &str = "CARGO_BUILD_BUILD_DIR";
/// Names the folder that the private one replaces.
const LENDER: &str = "WOULDFAIL_CARGO_LENDER";

fn private(hooks: &Path) -> PathBuf {
    hooks.with_file_name("target")
}

/// Variables that give cargo a private folder, where in `folder` it would write outside the tree.
pub fn redirection(root: &Path, hooks: &Path, folder: &Path, environment: &Environment) -> Vec<(OsString, OsString)> {
    let is_outside = |path: &PathBuf| {
        let exists = path.ancestors().find_map(|above| Some((above, above.canonicalize().ok()?)));
        let stays = |(above, real): (&Path, PathBuf)| {
            real.starts_with(root) && !path.strip_prefix(above).is_ok_and(|rest| rest.iter().any(|it| it == ".."))
        };
        !path.starts_with(private(hooks)) && (!exists.is_some_and(stays) || path.to_string_lossy().contains("{cargo-"))
    };
    let by_default =
        || folder.ancestors().take_while(|it| it.starts_with(root)).map(|it| it.join("target")).find(is_outside);
    let target =
        build_folder("target-dir", &TARGET_VARIABLES, folder, environment).or_else(by_default).filter(is_outside);
    let build = build_folder("build-dir", &[BUILD_VARIABLE], folder, environment).filter(is_outside);
    let mut variables = Vec::new();
    for (name, lender) in [(TARGET_VARIABLES[0], target), (BUILD_VARIABLE, build)] {
        variables.extend(
            lender.into_iter().flat_map(|it| [(name.into(), private(hooks).into()), (LENDER.into(), it.into())]),
        );
    }
    variables
}

/// Copies the built dependencies from the folder that was replaced, once.
pub fn seed(hooks: &Path, folder: &Path, environment: &Environment) -> Result<()> {
    let private = private(hooks);
    let Some(lender) = environment.get(OsStr::new(LENDER)).filter(|_| fs::create_dir(&private).is_ok()) else {
        return Ok(());
    };
    let foreign = foreign_packages(folder);
    let folders = WalkDir::new(lender).max_depth(2).into_iter().flatten().map(walkdir::DirEntry::into_path);
    for profile in folders.filter(|it| it.join(".fingerprint").is_dir()) {
        let entries = |name| fs::read_dir(profile.join(name)).into_iter().flatten().flatten().map(|it| it.path());
        // Everything that cargo builds for a package is called `NAME-HASH`, though not always by the same name.
        let parts = |path: &Path| {
            let (name, hash) = path.file_name()?.to_str()?.rsplit_once('-')?;
            Some((name.to_owned(), hash.split('.').next()?.to_owned()))
        };
        let units = entries(".fingerprint").filter_map(|it| parts(&it));
        let hashes: HashSet<_> = units.filter(|(name, _)| foreign.contains(name)).map(|(_, hash)| hash).collect();
        let lent = [".fingerprint", "build", "deps"].into_iter().flat_map(entries);
        let lent = lent.filter(|path| parts(path).is_some_and(|(_, hash)| hashes.contains(&hash)));
        for file in lent.flat_map(WalkDir::new).flatten().filter(|it| it.file_type().is_file()) {
            let copy = private.join(file.path().strip_prefix(lender)?);
            fs::create_dir_all(copy.with_file_name(""))?;
            reflink_copy::reflink_or_copy(file.path(), &copy)?;
            File::open(&copy)?.set_modified(file.metadata()?.modified()?)?;
        }
    }
    Ok(())
}

/// The names of the locked packages that come from a registry or from git.
fn foreign_packages(folder: &Path) -> HashSet<String> {
    let lock = folder.ancestors().find_map(|above| fs::read_to_string(above.join("Cargo.lock")).ok());
    let lock: toml::Table = lock.and_then(|text| text.parse().ok()).unwrap_or_default();
    let packages = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    packages
        .filter(|it| it.get("source").is_some())
        .filter_map(|it| Some(it.get("name")?.as_str()?.to_owned()))
        .collect()
}
