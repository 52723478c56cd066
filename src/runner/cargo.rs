//! cargo test and nextest. Hooks stand in for cargo, for rustdoc, and for the runner that starts each test binary.

mod binary;
mod command;
mod config;
mod doctests;
mod fault;
mod features;
mod invocation;
mod libtest;
mod probe;
mod target;

use std::ffi::{OsStr, OsString};

use anyhow::Result;

use super::{Bench, Environment, Runner, shim};

pub const CARGO: Runner = Runner {
    name: "cargo",
    install,
    is_assertion: fault::is_assertion,
    extensions: &["rs"],
    probe: Some(probe::edits),
    intercept: Some(|arguments| {
        shim::dispatch(arguments, &[("cargo", command::run), (LAUNCHER, binary::run), (RUSTDOC, doctests::run)])
    }),
};

const LAUNCHER: &str = "wouldfail-cargo-test";
const RUSTDOC: &str = "wouldfail-rustdoc";
/// Comes before the name of a variable that a hook has replaced, to hold the user's value.
const SAVED: &str = "WOULDFAIL_OWN_";

fn install(bench: &Bench, environment: &mut Environment, _: &mut String) -> Result<()> {
    let manifests = bench.project.files.iter().filter(|path| path.rsplit('/').next() == Some("Cargo.toml"));
    let Some(manifest) = manifests.min_by_key(|path| path.matches('/').count()) else { return Ok(()) };
    shim::install(bench, environment, "cargo")?;
    let launcher = shim::install(bench, environment, LAUNCHER)?;
    // Cargo splits a runner at spaces.
    let launcher = if launcher.to_string_lossy().contains(' ') { LAUNCHER.into() } else { launcher };
    for triple in config::host_triples() {
        replace(environment, &config::runner_variable(&triple), &launcher);
    }
    let rustdoc = shim::install(bench, environment, RUSTDOC)?;
    replace(environment, "RUSTDOC", rustdoc);
    // An undone change leaves unused code, which denied warnings would refuse. RUSTFLAGS would rebuild dependencies.
    let own_wrapper = format!("${{{SAVED}RUSTC_WORKSPACE_WRAPPER:+\"${SAVED}RUSTC_WORKSPACE_WRAPPER\"}}");
    let wrapper =
        shim::write_script(&bench.hooks.join("rustc"), &format!("exec {own_wrapper} \"$@\" --cap-lints=allow"))?;
    replace(environment, "RUSTC_WORKSPACE_WRAPPER", wrapper);
    // Workflows switch this off because they build once.
    environment.remove(OsStr::new("CARGO_INCREMENTAL"));
    // The stand-in for cargo does the same, but a command may name cargo by its path.
    let folder = bench.root.join(manifest).with_file_name("");
    let redirection = target::redirection(&bench.root, &bench.hooks, &folder, environment);
    environment.extend(redirection);
    Ok(())
}

fn replace(environment: &mut Environment, name: &str, value: impl Into<OsString>) {
    if let Some(own) = environment.insert(name.into(), value.into()) {
        environment.insert(format!("{SAVED}{name}").into(), own);
    }
}
