//! Stands in for `cargo`: builds only the targets of the chosen tests, and reports what does not compile.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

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

/// Cargo's own arguments, and those from `--` on.
struct Invocation {
    own: Vec<String>,
    rest: Vec<String>,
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
    let cargo = |targets: &[String]| {
        let mut command = shim.real("cargo")?;
        let own = invocation.own.iter().filter(|it| targets.is_empty() || !EVERY_TARGET.contains(&it.as_str()));
        command.envs(&environment).args(own).args(targets).args(&invocation.rest);
        anyhow::Ok(command)
    };
    let supervise = |targets: &[String]| shim.supervise(CARGO.name, cargo(targets)?, compile_errors);
    match invocation.verbs()[..] {
        _ if shim.is_started_by_a_test() => hand_over(cargo(&[])?),
        ["test" | "t", ..] | ["nextest", "run" | "r", ..] => {
            let runs = narrowed(shim, &invocation).unwrap_or(vec![Vec::new()]);
            if runs.is_empty() {
                return shim.report_no_tests();
            }
            let mut code = 0;
            for targets in runs.iter().take_while(|_| !shim.is_stopped()) {
                code = code.max(supervise(targets)?);
            }
            Ok(shim.exit_code(code))
        }
        ["clippy" | "fmt" | "doc", ..] if shim.is_experiment() || shim.plan.probes > 0 => Ok(0),
        ["build" | "b" | "check" | "c" | "llvm-cov", ..] if shim.plan.edited => supervise(&[]),
        _ => hand_over(cargo(&[])?),
    }
}

/// The target flags of each run that the chosen tests need: doctests cannot share one. `None` leaves the command be.
/// The user's packages all stay selected, since fewer could mean other features, and so other builds of dependencies.
fn narrowed(shim: &Shim, invocation: &Invocation) -> Option<Vec<Vec<String>>> {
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
    let mut flags = BTreeSet::new();
    for target in all().filter(|it| roots.contains(&it.src_path) || written.iter().any(|file| may_hold(it, file))) {
        // Cargo refuses a named target whose features are off, where it would pass over an unnamed one.
        target.required_features.is_empty().then_some(())?;
        flags.insert(match target.kind.first()?.as_str() {
            kind @ ("bin" | "test" | "example" | "bench") => format!("--{kind}={}", target.name),
            _ => "--lib".to_owned(),
        });
    }
    let is_documented = |file: &str| {
        let holds = |it: &&Package| shim.plan.root.join(file).starts_with(it.manifest_path.with_file_name(""));
        packages.iter().copied().filter(holds).flat_map(|it| &it.targets).any(|it| it.doctest)
    };
    let runs_doctests = invocation.verbs()[0] != "nextest" && !EVERY_TARGET.iter().any(|flag| invocation.has(flag));
    let wants_doctests =
        runs_doctests && ids().filter_map(|id| doctests::parts_of(id)).any(|(file, _)| is_documented(file));
    let runs = [Vec::from_iter(flags), Vec::from_iter(wants_doctests.then(|| "--doc".to_owned()))];
    Some(runs.into_iter().filter(|it| !it.is_empty()).collect())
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
            command.args(invocation.own.first().filter(|it| it.starts_with('+')));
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
            () if invocation.has("--workspace") || invocation.has("--all") => !excluded.contains(&package.name),
            () if named.is_empty() => self.workspace_default_members.contains(&package.id),
            () => named.contains(&package.name),
        };
        Some(self.packages.iter().filter(is_selected).collect())
    }
}

impl Invocation {
    fn verbs(&self) -> Vec<&str> {
        let is_value = |at: usize| at > 0 && matches!(&*self.own[at - 1], "--config" | "--color" | "-Z" | "-C");
        let words = self.own.iter().enumerate().filter(|(at, word)| !word.starts_with(['-', '+']) && !is_value(*at));
        words.map(|(_, word)| word.as_str()).collect()
    }

    fn has(&self, flag: &str) -> bool {
        self.own.iter().any(|word| word.split('=').next() == Some(flag))
    }

    fn values(&self, flags: &[&str]) -> Vec<String> {
        let value = |(at, word): (usize, &String)| match flags.iter().find_map(|flag| word.strip_prefix(flag))? {
            "" => self.own.get(at + 1).cloned(),
            joined if word.starts_with("--") => joined.strip_prefix('=').map(str::to_owned),
            joined => Some(joined.trim_start_matches('=').to_owned()),
        };
        self.own.iter().enumerate().filter_map(value).collect()
    }

    /// Removes a flag, and gives its value.
    fn take(&mut self, flag: &str) -> Option<String> {
        let value = self.values(&[flag]).pop()?;
        let at = self.own.iter().position(|word| word.split('=').next() == Some(flag))?;
        let words = if self.own[at] == flag { 2 } else { 1 };
        self.own.drain(at..at + words);
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_read_in_each_of_their_spellings() {
        let own = shlex::split("+beta --color never test -p a -pb --package=c --target-dir out --profile x").unwrap();
        let mut invocation = Invocation { own, rest: Vec::new() };
        assert_eq!(invocation.verbs()[0], "test");
        assert_eq!(invocation.values(&["-p", "--package"]), ["a", "b", "c"]);
        assert_eq!(invocation.take("--target-dir").unwrap(), "out");
        assert_eq!(invocation.own[7..], ["--package=c", "--profile", "x"]);
    }
}
