//! The few settings of cargo's that the hooks replace, and so have to honour themselves.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::SAVED;
use crate::runner::Environment;

/// The targets whose tests run on this machine.
pub fn host_triples() -> Vec<String> {
    let systems: &[_] =
        if cfg!(target_os = "macos") { &["apple-darwin"] } else { &["unknown-linux-gnu", "unknown-linux-musl"] };
    systems.iter().map(|system| format!("{}-{system}", std::env::consts::ARCH)).collect()
}

pub fn runner_variable(triple: &str) -> String {
    format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace('-', "_"))
}

/// The files that apply in a folder, nearest first, each with the folder that its paths start from.
fn files(folder: &Path, environment: &Environment) -> Vec<(PathBuf, Table)> {
    let variable = |name| environment.get(OsStr::new(name)).map(PathBuf::from);
    let home = variable("CARGO_HOME").or_else(|| Some(variable("HOME")?.join(".cargo")));
    let read = |holder: PathBuf| {
        let text = ["config", "config.toml"].iter().find_map(|name| std::fs::read_to_string(holder.join(name)).ok())?;
        Some((holder.parent()?.to_owned(), text.parse().ok()?))
    };
    folder.ancestors().map(|above| above.join(".cargo")).chain(home).filter_map(read).collect()
}

/// A folder that `[build]` names under this key, unless one of these variables does.
pub fn build_folder(key: &str, variables: &[&str], folder: &Path, environment: &Environment) -> Option<PathBuf> {
    let set = variables.iter().find_map(|name| environment.get(OsStr::new(name)).filter(|it| !it.is_empty()));
    set.map(|path| folder.join(path)).or_else(|| {
        let named = |(base, table): (PathBuf, Table)| Some(base.join(table.get("build")?.get(key)?.as_str()?));
        files(folder, environment).into_iter().find_map(named)
    })
}

/// The words of the runner that the user has set for this machine.
pub fn own_runner(folder: &Path, environment: &Environment) -> Vec<String> {
    let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let triples = host_triples();
    let saved = triples.iter().find_map(|it| environment.get(OsStr::new(&format!("{SAVED}{}", runner_variable(it)))));
    let applies = |key: &str| {
        let predicate = key.strip_prefix("cfg(").and_then(|it| it.strip_suffix(')'));
        key == triples[0]
            || predicate.is_some_and(|it| {
                matches!(it, "unix" | "all()" | "true")
                    || it.replace(' ', "") == format!("target_os=\"{}\"", std::env::consts::OS)
            })
    };
    let configured = |(base, table): (PathBuf, Table)| {
        let targets = table.get("target")?.as_table()?;
        let mut runner = match targets.iter().filter(|(key, _)| applies(key)).find_map(|(_, it)| it.get("runner"))? {
            Value::Array(parts) => parts.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            other => words(other.as_str()?),
        };
        if let Some(program) = runner.first_mut().filter(|it| it.contains('/')) {
            *program = base.join(&program).to_string_lossy().into_owned();
        }
        Some(runner)
    };
    let saved = saved.map(|it| words(&it.to_string_lossy()));
    saved.or_else(|| files(folder, environment).into_iter().find_map(configured)).unwrap_or_default()
}
