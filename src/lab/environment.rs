//! The environment of the project's commands: the user's own, less secrets, and with the scratch tree for the checkout.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::copy::relocated;
use crate::runner::Environment;

const HIDDEN_PREFIXES: [&str; 4] = ["INPUT_", "ACTIONS_", "STATE_", "WOULDFAIL_"];
/// Tokens, the runner's command files, and what would point git back at the checkout.
const HIDDEN: [&str; 17] = [
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITHUB_OUTPUT",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
    "GITHUB_ARTIFACTS",
    "GITHUB_ARTIFACTS_LIST",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "OLDPWD",
    "PWD",
];

pub fn for_tree(origins: &[PathBuf], root: &Path, temporary: &Path) -> Environment {
    let is_hidden = |name: &str| HIDDEN_PREFIXES.iter().any(|it| name.starts_with(it)) || HIDDEN.contains(&name);
    let visible = std::env::vars_os().filter(|(name, _)| !is_hidden(&name.to_string_lossy()));
    let mut environment: Environment = visible.map(|(name, value)| (name, moved(value, origins, root))).collect();
    environment.insert("TMPDIR".into(), temporary.into());
    environment
}

pub fn moved(text: OsString, origins: &[PathBuf], root: &Path) -> OsString {
    OsString::from_vec(origins.iter().fold(text.into_vec(), |text, origin| relocated(&text, origin, root)))
}
