//! Stands in for `cargo`: builds only the targets of the chosen tests, and reports what does not compile.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::features::{Features, fewest_packages};
use super::invocation::{EVERY_PACKAGE, Invocation};
use super::{CARGO, doctests, target};
use crate::runner::Environment;
use crate::runner::shim::{Shim, hand_over};

/// With any of these, the user has chosen targets or packages in a way that is best left alone.
const OWN_CHOICE: &str =
    "--lib --bin --bins --test --example --examples --bench --benches --doc --no-run --archive-file";
const EVERY_TARGET: [&str; 2] = ["--all-targets", "--tests"];

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
    doctest: bool,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

pub fn run(shim: &Shim) -> Result<u8> {
    let mut own = shim.words();
    let rest = own.split_off(own.iter().position(|it| it == "--").unwrap_or(own.len()));
    let mut invocation = Invocation { own, rest };
    let (here, mut environment): (_, Environment) = (std::env::current_dir()?, std::env::vars_os().collect());
    environment.extend(invocation.take("--target-dir").map(|it| ("CARGO_TARGET_DIR".into(), it.into())));
    let folder =
        invocation.values(&["--manifest-path"]).pop().map_or(here.clone(), |it| here.join(it).with_file_name(""));
    environment.extend(target::redirection(&shim.plan.root, &shim.hooks, &here, &environment));
    target::seed(&shim.hooks, &folder, &environment)?;
    let cargo = |own: &[String]| {
        let mut command = shim.real("cargo")?;
        command.envs(&environment).args(own).args(&invocation.rest);
        anyhow::Ok(command)
    };
    let supervise = |own: &[String]| shim.supervise(CARGO.name, cargo(own)?, compile_errors);
    match invocation.verbs()[..] {
        _ if shim.is_started_by_a_test() => hand_over(cargo(&invocation.own)?),
        ["test" | "t", ..] | ["nextest", "run" | "r", ..] => {
            let runs = narrowed(shim, &invocation, &environment).unwrap_or_else(|| vec![invocation.own.clone()]);
            if runs.is_empty() {
                return shim.report_no_tests();
            }
            let mut code = 0;
            for own in runs.iter().take_while(|_| !shim.is_stopped()) {
                code = code.max(supervise(own)?);
            }
            Ok(shim.exit_code(code))
        }
        ["clippy" | "fmt" | "doc", ..] if shim.is_experiment() || shim.plan.probes > 0 => Ok(0),
        ["build" | "b" | "check" | "c" | "llvm-cov", ..] if shim.plan.edited => supervise(&invocation.own),
        _ => hand_over(cargo(&invocation.own)?),
    }
}

/// Cargo's arguments for each run that the chosen tests need: doctests cannot share one. `None` leaves the command be.
fn narrowed(shim: &Shim, invocation: &Invocation, environment: &Environment) -> Option<Vec<Vec<String>>> {
    if !shim.is_narrowed() || OWN_CHOICE.split(' ').any(|flag| invocation.has(flag)) {
        return None;
    }
    let ids = || shim.plan.tests.iter().flatten();
    let roots: BTreeSet<_> = ids().filter_map(|id| Some(shim.plan.root.join(id.split_once("::")?.0))).collect();
    let written: Vec<_> = shim.plan.written.iter().flatten().map(|it| shim.plan.root.join(&it.path)).collect();
    let workspace = Workspace::read(shim, invocation, crate::syntax::hash_of((&roots, &written)))?;
    let packages = workspace.selected(invocation)?;
    let all = || packages.iter().flat_map(|package| &package.targets);
    // A module belongs to some target whose root is in a folder above it.
    let may_hold = |target: &Target, file: &PathBuf| match all().any(|it| it.src_path == *file) {
        true => target.src_path == *file,
        false => file.starts_with(target.src_path.with_file_name("")) && target.kind != ["custom-build"],
    };
    let is_wanted = |it: &Target| roots.contains(&it.src_path) || written.iter().any(|file| may_hold(it, file));
    let mut flags = BTreeSet::new();
    for target in all().filter(|it| is_wanted(it)) {
        // Cargo refuses a named target whose features are off, where it would pass over an unnamed one.
        target.required_features.is_empty().then_some(())?;
        flags.insert(match target.kind.first()?.as_str() {
            kind @ ("bin" | "test" | "example" | "bench") => format!("--{kind}={}", target.name),
            _ => "--lib".to_owned(),
        });
    }
    let runs_doctests = invocation.verbs()[0] != "nextest" && !EVERY_TARGET.iter().any(|flag| invocation.has(flag));
    let has_wanted_doctests = |package: &Package| {
        let holds = |file: &str| shim.plan.root.join(file).starts_with(package.manifest_path.with_file_name(""));
        runs_doctests
            && package.targets.iter().any(|it| it.doctest)
            && ids().filter_map(|id| doctests::parts_of(id)).any(|(file, _)| holds(file))
    };
    let is_needed = |package: &Package| package.targets.iter().any(is_wanted) || has_wanted_doctests(package);
    let mut own = with_fewer_packages(shim, invocation, environment, &packages, is_needed)
        .unwrap_or_else(|| invocation.own.clone());
    own.retain(|it| !EVERY_TARGET.contains(&it.as_str()));
    let doctests = packages.iter().any(|it| has_wanted_doctests(it)).then(|| "--doc".to_owned());
    let runs = [Vec::from_iter(flags), Vec::from_iter(doctests)];
    Some(runs.into_iter().filter(|it| !it.is_empty()).map(|targets| [own.clone(), targets].concat()).collect())
}

/// `--lib` builds the tests of every selected package, so the fewer the better. The answer is stored.
fn with_fewer_packages(
    shim: &Shim,
    invocation: &Invocation,
    environment: &Environment,
    packages: &[&Package],
    is_needed: impl Fn(&Package) -> bool,
) -> Option<Vec<String>> {
    let ids = |needed| packages.iter().filter(|it| is_needed(it) == needed).map(|it| &*it.id).collect::<Vec<_>>();
    let (needed, others) = (ids(true), ids(false));
    if needed.is_empty() || others.is_empty() {
        return None;
    }
    let named = |ids: &[&str]| ids.iter().map(|id| format!("--package={id}")).collect::<Vec<_>>();
    let ask = |ids: &[&str]| {
        let mut command = shim.real("cargo").ok()?;
        command.args(invocation.toolchain()).args(Features::QUESTION).args(invocation.feature_flags()).args(named(ids));
        let answer = command.envs(environment).output().ok().filter(|it| it.status.success())?.stdout;
        Some(Features::parse(&String::from_utf8_lossy(&answer)))
    };
    let key = crate::syntax::hash_of((&invocation.own, &needed, &others));
    let stored = shim.hooks.join(format!("cargo-packages-{key:x}"));
    let kept = fs::read_to_string(&stored).ok().or_else(|| {
        let kept = fewest_packages(&needed, &others, ask).unwrap_or_default().join("\n");
        fs::write(&stored, &kept).ok().map(|()| kept)
    })?;
    let kept: Vec<_> = kept.lines().collect();
    (!kept.is_empty()).then(|| [invocation.without_packages(), named(&kept)].concat())
}

fn compile_errors(output: &str) -> Option<String> {
    let has_failed =
        output.contains("error: could not compile") || output.contains("error: failed to run custom build");
    let errors = output.lines().skip_while(|line| !line.starts_with("error")).take(200);
    has_failed.then(|| errors.collect::<Vec<_>>().join("\n"))
}

impl Workspace {
    /// It is stored for each choice of tests, since the base's tests may be in a target that is gone.
    fn read(shim: &Shim, invocation: &Invocation, choice: u64) -> Option<Self> {
        let manifest = invocation.values(&["--manifest-path"]).pop().map(|it| format!("--manifest-path={it}"));
        let key = crate::syntax::hash_of((std::env::current_dir().ok()?, &manifest, choice));
        let stored = shim.hooks.join(format!("cargo-metadata-{key:x}"));
        let text = fs::read(&stored).ok().or_else(|| {
            let mut command = shim.real("cargo").ok()?;
            command.args(invocation.toolchain());
            command.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).args(manifest);
            let text = command.output().ok()?.stdout;
            fs::write(&stored, &text).ok().map(|()| text)
        })?;
        let workspace: Self = serde_json::from_slice(&text).ok()?;
        let exists = |target: &Target| Path::exists(&target.src_path);
        workspace.packages.iter().flat_map(|it| &it.targets).all(exists).then_some(workspace)
    }

    /// `None` for a pattern or a package from elsewhere.
    fn selected(&self, invocation: &Invocation) -> Option<Vec<&Package>> {
        let (named, excluded) = (invocation.values(&["-p", "--package"]), invocation.values(&["--exclude"]));
        named.iter().chain(&excluded).all(|name| self.packages.iter().any(|it| it.name == *name)).then_some(())?;
        let is_selected = |package: &&Package| match () {
            () if EVERY_PACKAGE.iter().any(|flag| invocation.has(flag)) => !excluded.contains(&package.name),
            () if named.is_empty() => self.workspace_default_members.contains(&package.id),
            () => named.contains(&package.name),
        };
        Some(self.packages.iter().filter(is_selected).collect())
    }
}
