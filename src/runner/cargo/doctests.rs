//! Stands in for rustdoc. All the examples of one item count as one test, since an edit moves their lines.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::libtest::{self, AS_JSON, Arguments};
use super::{LAUNCHER, SAVED, config};
use crate::runner::shim::{Shim, hand_over};

const KIND: &str = " (doctest)";

/// The file and the item in a doctest's id. The item is empty for a crate's own documentation.
pub fn parts_of(id: &str) -> Option<(&str, &str)> {
    let name = id.strip_suffix(KIND)?;
    Some(name.split_once(" - ").unwrap_or((name, "")))
}

pub fn run(shim: &Shim) -> Result<u8> {
    let mut command = match std::env::var_os(format!("{SAVED}RUSTDOC")) {
        Some(own) => Command::new(own),
        None => beside_cargo().map_or_else(|| shim.real("rustdoc"), |path| Ok(Command::new(path)))?,
    };
    if shim.is_started_by_a_test() || !shim.arguments.iter().any(|it| it == "--test") {
        command.args(&shim.arguments);
        return hand_over(command);
    }
    let workspace = std::env::current_dir()?;
    let has_own_runner = !config::own_runner(&workspace, &std::env::vars_os().collect()).is_empty()
        || !shim.words().iter().any(|it| it.ends_with(LAUNCHER));
    let (mut words, mut for_harness) = (shim.words().into_iter(), Vec::new());
    while let Some(word) = words.next() {
        match word.as_str() {
            "--test-args" => for_harness.extend(words.next()),
            // With a runner, merged examples share one process.
            "--test-runtool" if !has_own_runner => drop(words.next()),
            _ => _ = command.arg(word),
        }
    }
    let arguments = Arguments::parse(for_harness);
    let filters = if shim.is_narrowed() { filters(shim, &workspace) } else { Vec::new() };
    if shim.is_stopped() || shim.is_narrowed() && filters.is_empty() {
        return Ok(shim.exit_code(0));
    }
    // Two sets of filters would add up. The user's are rare, and then they stand.
    let choosing = if arguments.choosing.is_empty() { filters } else { arguments.choosing };
    let for_harness = AS_JSON.map(str::to_owned).into_iter().chain(arguments.others).chain(choosing);
    command.args(for_harness.flat_map(|it| ["--test-args".to_owned(), it]));
    let id_of = |name: &str| {
        let (file, item) = name.split_once(" - ").unwrap_or((name, ""));
        let item = item.rsplit_once("(line ").map_or(item, |(item, _)| item.trim());
        format!("{}{}{item}{KIND}", shim.relative(&workspace.join(file)), if item.is_empty() { "" } else { " - " })
    };
    Ok(shim.exit_code(libtest::follow(shim, command, &workspace, id_of)?))
}

/// The one of the same toolchain.
fn beside_cargo() -> Option<PathBuf> {
    Some(PathBuf::from(std::env::var_os("CARGO")?).with_file_name("rustdoc")).filter(|it| it.exists())
}

/// Parts of the chosen names in this package. rustdoc splits its filters at spaces, so they may match a few more.
fn filters(shim: &Shim, workspace: &Path) -> Vec<String> {
    let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let filter = |(file, item): (&str, &str)| {
        let path = Some(shim.plan.root.join(file)).filter(|it| it.starts_with(&package))?;
        let file = path.strip_prefix(workspace).ok()?.to_str()?;
        Some(item.split(' ').next().filter(|it| !it.is_empty()).unwrap_or(file).to_owned())
    };
    let parts = shim.plan.tests.iter().flatten().filter_map(|id| parts_of(id));
    parts.filter_map(filter).collect::<BTreeSet<_>>().into_iter().collect()
}
