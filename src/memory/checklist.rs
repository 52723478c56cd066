//! A hash of everything besides the project's code that can change a verdict.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::store::{id_of, id_of_file};
use crate::change::FileRole;
use crate::runner::{Project, can_stay_warm};
use crate::settings::Settings;
use crate::syntax::{extension, grammar_for};

/// Lock files and test configuration, by the start of their names.
const CONFIGURATION: [&str; 43] = [
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "noxfile.py",
    "pytest.ini",
    "pytest.toml",
    ".pytest.",
    "requirements",
    "Pipfile",
    "poetry.lock",
    "uv.lock",
    "pdm.lock",
    "pylock.",
    ".python-version",
    "package.json",
    "package-lock.json",
    "yarn.lock",
    "pnpm-",
    "bun.lock",
    "jest.config",
    "vite.config",
    "vitest.",
    ".mocharc",
    ".babelrc",
    "babel.config",
    "tsconfig",
    ".nvmrc",
    ".npmrc",
    "go.mod",
    "go.sum",
    "go.work",
    "Cargo.",
    "rust-toolchain",
    "nextest.toml",
    "pom.xml",
    "build.gradle",
    "Gemfile",
    "composer.",
    "Makefile",
    "makefile",
    "justfile",
    ".env",
];
/// Variables that runners read.
const VARIABLES: [&str; 9] = ["PYTEST_", "PYTHON", "TOX", "DJANGO_", "NODE_", "GOFLAGS", "RUSTFLAGS", "TZ", "LC_ALL"];
const PYTHON_PACKAGES: &str = "import os, sys; print(sys.version, sorted(n for p in sys.path if os.path.isdir(p) for n in os.listdir(p) if n.endswith('-info')))";

pub fn is_configuration(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    CONFIGURATION.iter().any(|start| name.starts_with(start))
}

/// `sources` are the files to be edited, which tell whose toolchains matter.
pub fn checklist<'p>(project: &Project, settings: &Settings, sources: impl Iterator<Item = &'p String>) -> String {
    let root = &project.checkout;
    let portable = |text: &Option<String>| text.as_ref().map(|it| it.replace(&*root.to_string_lossy(), "."));
    let hash = |path: &str| id_of_file(&root.join(path));
    let command = settings.test_command.as_deref().unwrap_or_default();
    let folder = settings.working_directory.clone().unwrap_or_default();
    let commands = format!("{command} {}", settings.setup_command.as_deref().unwrap_or_default());
    let mut configuration: BTreeSet<_> = project.files.iter().filter(|path| is_configuration(path)).collect();
    let read = |path: &&String| fs::read_to_string(root.join(path)).ok();
    let recipes: String =
        configuration.iter().filter(|path| !path.contains("lock")).filter_map(read).chain([commands.clone()]).collect();
    // No hook sees what make, a shell or the setup command reads. So their scripts and all data count.
    let is_direct = can_stay_warm(command)
        || commands
            .split_whitespace()
            .next()
            .is_some_and(|it| ["npm", "npx", "node", "pnpm", "yarn"].contains(&it) || it.contains("node_modules"));
    let words: BTreeSet<_> = recipes.split(' ').skip(1).collect();
    let is_in_recipes = |path: &str| {
        let start = path.split(' ').next().unwrap_or(path);
        words.range(start..).next().is_some_and(|word| word.starts_with(start))
    };
    let is_unseen = |path: &&String| match grammar_for(path) {
        Some(_) => is_in_recipes(path) && project.roles.of_path(path) != FileRole::Test,
        None => !["md", "rst", "adoc"].contains(&extension(path)) && !path.starts_with("docs/"),
    };
    let named: BTreeSet<_> =
        commands.split_whitespace().map(|word| folder.join(word.trim_start_matches("./"))).collect();
    let is_named = |path: &&String| named.contains(Path::new(path));
    configuration.extend(
        project
            .files
            .iter()
            .filter(|path| is_named(path) || (!is_direct || settings.setup_command.is_some()) && is_unseen(path)),
    );
    let is_expanded = |name: &str| {
        ["$", "${", "$(", "env:"].iter().any(|sign| recipes.contains(&format!("{sign}{name}"))) && name.len() > 1
    };
    let installed = [".env", "node_modules/.package-lock.json", "node_modules/.modules.yaml"]
        .map(|it| hash(&folder.join(it).to_string_lossy()));
    let variables: BTreeSet<_> = super::variables()
        .filter(|(name, _)| VARIABLES.iter().any(|it| name.starts_with(it)) || is_expanded(name))
        .collect();
    let endings: BTreeSet<_> = sources.map(|path| extension(path)).collect();
    let toolchains: BTreeSet<_> =
        endings.into_iter().filter_map(|ending| toolchain(ending, command, &root.join(&folder))).collect();
    id_of(&(
        (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH),
        (
            portable(&settings.test_command),
            portable(&settings.setup_command),
            &folder,
            &settings.junit,
            settings.timeout,
        ),
        (&settings.include, &settings.test_paths),
        configuration.iter().map(|path| (hash(path), path)).collect::<Vec<_>>(),
        (installed, variables, toolchains),
    ))
}

/// What the tool for this kind of file says of itself.
fn toolchain(ending: &str, command: &str, folder: &Path) -> Option<Vec<u8>> {
    let first = command.split_whitespace().find(|word| !word.contains('=')).unwrap_or_default();
    let python = match first.rsplit_once('/') {
        Some((bin, _)) if folder.join(bin).join("python").exists() => folder.join(bin).join("python"),
        None if first.starts_with("python") => first.into(),
        _ => Some(folder.join(".venv/bin/python"))
            .filter(|it| it.exists() && first != "pytest")
            .unwrap_or("python3".into()),
    };
    let (program, arguments): (&Path, &[&str]) = match ending {
        "py" => (&python, &["-I", "-B", "-c", PYTHON_PACKAGES]),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => ("node".as_ref(), &["--version"]),
        "go" => ("go".as_ref(), &["version"]),
        "rs" => ("rustc".as_ref(), &["--version"]),
        "java" | "kt" => ("java".as_ref(), &["--version"]),
        "rb" => ("ruby".as_ref(), &["--version"]),
        "php" => ("php".as_ref(), &["--version"]),
        _ => return None,
    };
    Command::new(program)
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .ok()
        .map(|output| output.stdout)
}
