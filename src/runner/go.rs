//! go test. One hook stands in for `go` and narrows the build; another starts each test binary and reads its output.

mod binary;
mod command;
mod fault;
mod selection;
mod transcript;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::shim::{self, MARK, PIPE_VARIABLE};
use super::{Bench, Environment, Probes, Runner};
use crate::edit::Edit;
use crate::syntax::{hash_of, named_children};

pub const GO: Runner = Runner {
    name: "go",
    install,
    is_assertion: fault::is_assertion,
    extensions: &["go"],
    probe: Some(probe),
    intercept: Some(|arguments| shim::dispatch(arguments, &[("go", command::run), (LAUNCHER, binary::run)])),
};

const LAUNCHER: &str = "wouldfail-go-test";
/// A probe in a hot loop falls silent after this many reports.
const MAX_REPORTS: usize = 2000;

fn install(bench: &Bench, environment: &mut Environment, _: &mut String) -> Result<()> {
    if !bench.project.files.iter().any(|path| path.ends_with(".go")) {
        return Ok(());
    }
    shim::install(bench, environment, "go")?;
    shim::install(bench, environment, LAUNCHER)?;
    // This reaches a go command that is not found through PATH.
    let flags = format!("{} {}", own_flags(environment), added_flags(&bench.hooks));
    environment.insert("GOFLAGS".into(), flags.trim_start().into());
    Ok(())
}

/// A cached result would not pass through the launcher, and what vet finds is no test's verdict.
fn added_flags(hooks: &Path) -> String {
    let launcher = hooks.join("bin").join(LAUNCHER).display().to_string();
    format!("-count=1 -vet=off -exec={}", if launcher.contains(' ') { LAUNCHER } else { &launcher })
}

/// The variable hides what `go env -w` has stored.
fn own_flags(environment: &Environment) -> String {
    let variable = |name: &str| environment.get(&OsString::from(name)).filter(|it| !it.is_empty());
    let stored = || {
        let in_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
        let folder = variable("XDG_CONFIG_HOME").map(PathBuf::from);
        let folder = folder.or_else(|| Some(Path::new(variable("HOME")?).join(in_home)));
        let file = variable("GOENV").map(PathBuf::from).or_else(|| Some(folder?.join("go/env")))?;
        std::fs::read_to_string(file).ok()?.lines().find_map(|line| Some(line.strip_prefix("GOFLAGS=")?.to_owned()))
    };
    variable("GOFLAGS").map(|it| it.to_string_lossy().into_owned()).or_else(stored).unwrap_or_default()
}

/// Lines keep their numbers. A probe allocates nothing, and hides from the race detector.
fn probe(_: &Bench, probes: &Probes) -> Vec<Edit> {
    let (path, length) = (probes.path, probes.source.text.bytes().len());
    let Some(package) = named_children(probes.source.root()).into_iter().find(|it| it.kind() == "package_clause")
    else {
        return Vec::new();
    };
    let (name, count) = (format!("wouldfail{:x}", hash_of(path)), probes.sites.len());
    let definitions = format!(
        r#"
var {name}Pipe, {name}IsOpen = {name}Open()
var {name}Counts [{count}]int

func {name}Open() (int, bool) {{
	path, _ := {name}System.Getenv("{PIPE_VARIABLE}")
	pipe, err := {name}System.Open(path, {name}System.O_WRONLY|{name}System.O_CLOEXEC, 0)
	return pipe, err == nil
}}

//go:norace
func {name}(nth int, site string) {{
	if {name}IsOpen && {name}Counts[nth] < {MAX_REPORTS} {{
		{name}Counts[nth]++
		end := "\n"
		if {name}Counts[nth] >= {MAX_REPORTS} {{
			end = "+\n"
		}}
		var line [32]byte
		{name}System.Write({name}Pipe, append(append(append(line[:0], "{MARK}"...), site...), end...))
	}}
}}
"#
    );
    let insert = |at: usize, text: String| Edit::new(path, at..at, text);
    let calls =
        probes.sites.iter().enumerate().map(|(nth, (site, at))| insert(*at, format!("{name}({nth}, \"{site}\"); ")));
    let import = insert(package.end_byte(), format!("; import {name}System \"syscall\""));
    calls.chain([import, insert(length, definitions)]).collect()
}
