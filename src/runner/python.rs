//! pytest and unittest, through a hook that Python loads at start-up.

mod fault;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Bench, Environment, Runner, prepend};
use crate::change::{FileRole, Roles};

pub const PYTHON: Runner = Runner {
    name: "python",
    install,
    is_assertion: fault::is_assertion,
    extensions: &["py"],
    probe: None,
    intercept: None,
};

const HOOKS: [(&str, &str); 7] = [
    ("sitecustomize.py", include_str!("python/sitecustomize.py")),
    ("wouldfail_hook.py", include_str!("python/wouldfail_hook.py")),
    ("wouldfail_pytest.py", include_str!("python/wouldfail_pytest.py")),
    ("wouldfail_unittest.py", include_str!("python/wouldfail_unittest.py")),
    ("wouldfail_django.py", include_str!("python/wouldfail_django.py")),
    ("wouldfail_warm.py", include_str!("python/wouldfail_warm.py")),
    ("wouldfail_reads.py", include_str!("python/wouldfail_reads.py")),
];

fn install(bench: &Bench, environment: &mut Environment, command: &mut String) -> Result<()> {
    for (name, code) in HOOKS {
        fs::write(bench.hooks.join(name), code)?;
    }
    prepend(environment, "PYTHONPATH", &bench.hooks, ":");
    *command =
        command.replace("PYTHONPATH=", &format!("PYTHONPATH={}:", shlex::try_quote(&bench.hooks.to_string_lossy())?));
    let passed_on =
        ["testenv", "env_run_base", "tool.tox.env_run_base"].map(|section| format!("{section}.pass_env+=PYTHONPATH"));
    prepend(environment, "TOX_OVERRIDE", passed_on.join(";"), ";");
    // Bytecode stays in the scratch tree, and saves most of a short run. The hook keeps it out of the checkout.
    for name in ["PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTEST_CURRENT_TEST"] {
        environment.remove(std::ffi::OsStr::new(name));
    }
    // Poetry finds a project's environment by the project's path, which the scratch tree does not share.
    if command.contains("poetry run") && !environment.contains_key(std::ffi::OsStr::new("VIRTUAL_ENV")) {
        let asked = std::process::Command::new("poetry")
            .args(["env", "info", "--path"])
            .current_dir(&bench.project.checkout)
            .output();
        let path = asked.map(|it| PathBuf::from(String::from_utf8_lossy(&it.stdout).trim())).unwrap_or_default();
        environment.extend(
            (path.is_dir() && !path.starts_with(&bench.project.checkout)).then(|| ("VIRTUAL_ENV".into(), path.into())),
        );
    }
    Ok(())
}

/// For a command that replaces PYTHONPATH or drops it: puts the hook where Python will look all the same.
/// Returns the files that it wrote.
pub fn plant_python_hook(bench: &Bench, folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let hooks = serde_json::json!(bench.hooks);
    let start = format!("import sys; sys.path.insert(0, {hooks}); import wouldfail_hook; wouldfail_hook.install()");
    let quiet = "# pragma: no cover  # noqa  # fmt: skip";
    let files = &bench.project.files;
    let roots: BTreeSet<_> = files.iter().filter(|it| it.ends_with(".py")).map(|it| import_root(it, files)).collect();
    let above = roots.iter().flat_map(|root| Path::new(root).ancestors()).map(|root| bench.root.join(root));
    let mut planted = Vec::new();
    for folder in above.chain(folders.iter().cloned()).collect::<BTreeSet<_>>() {
        let is_environment = folder.ends_with("site-packages");
        let file = folder.join(if is_environment { "zz_wouldfail.pth" } else { "sitecustomize.py" });
        if folder.is_dir() && !file.exists() && !folder.join("__init__.py").exists() {
            fs::write(
                &file,
                if is_environment { format!("{start}\n") } else { format!("# type: ignore\n{start}  {quiet}\n") },
            )?;
            planted.push(file);
        }
    }
    Ok(planted)
}

/// Whether the command is one start of a Python runner, with no step before it that an experiment must repeat.
pub fn can_stay_warm(command: &str) -> bool {
    let words = shlex::split(command)
        .filter(|_| !command.trim().contains([';', '&', '|', '<', '>', '`', '(', '\n']))
        .unwrap_or_default();
    let names: Vec<_> = words
        .iter()
        .skip_while(|word| word.contains('='))
        .map(|word| word.rsplit('/').next().unwrap_or(word))
        .collect();
    match names[..] {
        ["pytest" | "py.test", ..] => true,
        [python, "-m", "pytest" | "unittest", ..] => python.starts_with("python"),
        ["uv" | "poetry" | "pdm", "run", ref rest @ ..] => rest.contains(&"pytest") && !rest.contains(&"coverage"),
        _ => false,
    }
}

/// The top-level packages and modules of the project's production code.
pub fn packages(files: &BTreeSet<String>, roles: &Roles) -> BTreeSet<String> {
    let sources = files.iter().filter(|path| path.ends_with(".py") && roles.of_path(path) == FileRole::Production);
    let names = sources.flat_map(|path| {
        let below_src = path.rsplit_once("src/").map(|(_, rest)| rest);
        [path[import_root(path, files).len()..].trim_start_matches('/')].into_iter().chain(below_src)
    });
    names.filter_map(|path| path.split(['/', '.']).next()).map(str::to_owned).collect()
}

/// The nearest folder above a module that is not a package.
fn import_root<'p>(path: &'p str, files: &BTreeSet<String>) -> &'p str {
    let mut folders = Path::new(path).ancestors().skip(1).filter_map(Path::to_str);
    folders.find(|folder| !files.contains(&format!("{folder}/__init__.py"))).unwrap_or_default()
}
