//! Tells production code from tests and from everything else, with no configuration.

use std::path::PathBuf;

use anyhow::Result;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::problem::Problem;
use crate::repo::{FileDiff, FileKind, Repo};
use crate::settings::Settings;
use crate::syntax;
use crate::text::Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileRole {
    Production,
    Test,
    /// With a phrase that reads after a count of files.
    LeftOut(&'static str),
}

const TEST_FOLDERS: [&str; 8] =
    ["tests", "test", "__tests__", "__mocks__", "__snapshots__", "__fixtures__", "testdata", "testFixtures"];
const VENDOR_FOLDERS: [&str; 8] =
    ["vendor", "_vendor", "vendored", "third_party", "third-party", "node_modules", "site-packages", ".venv"];
/// These count only at the top of a package: deeper down, they are as likely to be parts of the product.
const TOP_FOLDERS: [(&[&str], FileRole); 4] = [
    (
        &[
            "spec",
            "specs",
            "testing",
            "e2e",
            "cypress",
            "fixtures",
            "unittests",
            "testsuite",
            "tests",
            "test-d",
            "fuzz",
        ],
        FileRole::Test,
    ),
    (&["docs", "doc", "website"], FileRole::LeftOut("docs and data")),
    (
        &[
            "examples",
            "example",
            "_examples",
            "samples",
            "demo",
            "benchmarks",
            "benchmark",
            "benches",
            "bench",
            "performance",
        ],
        FileRole::LeftOut("examples and benchmarks"),
    ),
    (&["dist"], FileRole::LeftOut("generated")),
];
const MANIFESTS: [&str; 8] =
    ["package.json", "Cargo.toml", "pyproject.toml", "setup.py", "go.mod", "pom.xml", "build.gradle", "Gemfile"];
const TOOL_FILES: [&str; 10] = [
    "setup.py",
    "noxfile.py",
    "manage.py",
    "fabfile.py",
    "hatch_build.py",
    "versioneer.py",
    "build.rs",
    "gulpfile.js",
    "Gruntfile.js",
    "mage.go",
];

#[derive(Clone)]
pub struct Roles {
    root: PathBuf,
    within: PathBuf,
    include: GlobSet,
    exclude: GlobSet,
    tests: GlobSet,
}

impl Roles {
    pub fn new(repo: &Repo, settings: &Settings) -> Result<Self> {
        Ok(Self {
            root: repo.root.clone(),
            within: settings.working_directory.clone().unwrap_or_default(),
            include: globs("include", &settings.include)?,
            exclude: globs("exclude", &settings.exclude)?,
            tests: globs("test-paths", &settings.test_paths)?,
        })
    }

    pub fn of_path(&self, path: &str) -> FileRole {
        match self.by_convention(path) {
            _ if self.tests.is_match(path) => FileRole::Test,
            FileRole::Test if !self.include.is_match(path) => FileRole::Test,
            _ if self.exclude.is_match(path) => FileRole::LeftOut("excluded"),
            _ if !std::path::Path::new(path).starts_with(&self.within) => {
                FileRole::LeftOut("outside the working directory")
            }
            _ if self.include.is_match(path) => FileRole::Production,
            role => role,
        }
    }

    pub fn of_file(&self, repo: &Repo, file: &FileDiff) -> FileRole {
        // A marker that the pull request itself adds does not take a file out of the check.
        let versions = [(&file.old, file.old_path.is_some()), (&file.new, !file.deleted)];
        let is_generated = || {
            repo.is_marked_foreign(&file.path) || versions.iter().all(|(text, exists)| !exists || says_generated(text))
        };
        match (file.kind, self.of_path(&file.path)) {
            (FileKind::Symlink, _) => FileRole::LeftOut("symlinks"),
            (FileKind::Submodule, _) => FileRole::LeftOut("submodules"),
            (FileKind::Binary, FileRole::Production) => FileRole::LeftOut("binaries"),
            (_, FileRole::Production) if file.hunks.is_empty() => {
                FileRole::LeftOut("renamed, empty or with no line changed")
            }
            (_, FileRole::Production) if !self.include.is_match(&file.path) && is_generated() => {
                FileRole::LeftOut("generated")
            }
            (_, role) => role,
        }
    }

    fn by_convention(&self, path: &str) -> FileRole {
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let is_package_top =
            |folder: &str| folder.is_empty() || MANIFESTS.iter().any(|it| self.root.join(folder).join(it).exists());
        let in_main = path.contains("src/main/");
        let mut above = 0;
        for folder in folders.split('/').filter(|folder| !folder.is_empty()) {
            let last_word = folder
                .rsplit(['-', '_'])
                .next()
                .filter(|word| ["examples", "tests", "benchmarks"].contains(word))
                .unwrap_or(folder);
            if VENDOR_FOLDERS.contains(&folder) {
                return FileRole::LeftOut("vendored");
            } else if !in_main && (TEST_FOLDERS.contains(&folder) || folder.ends_with(".Tests") || folder == "Tests") {
                return FileRole::Test;
            } else if folder.starts_with('.') {
                return FileRole::LeftOut("tool configuration");
            } else if let Some((_, role)) = TOP_FOLDERS.iter().find(|(list, _)| {
                (list.contains(&folder) || list.contains(&last_word)) && is_package_top(&path[..above])
            }) {
                return if is_test_name(name) && *role != FileRole::LeftOut("generated") {
                    FileRole::Test
                } else {
                    *role
                };
            }
            above += folder.len() + 1;
        }
        let is_tool = TOOL_FILES.contains(&name)
            || name.contains(".config.")
            || name.contains(".conf.")
            || name.contains(".setup.");
        if syntax::line_comment(path).is_none() {
            FileRole::LeftOut("docs and data")
        } else if is_test_name(name) && !in_main {
            FileRole::Test
        } else if name.starts_with('.') || is_tool && is_package_top(folders) {
            FileRole::LeftOut("tool configuration")
        } else if ["_pb2.py", "_pb2_grpc.py", ".pb.go", ".min.js", ".d.ts", ".d.mts", ".d.cts"]
            .iter()
            .any(|it| name.ends_with(it))
        {
            FileRole::LeftOut(if name.contains(".d.") { "type declarations" } else { "generated" })
        } else {
            FileRole::Production
        }
    }
}

pub fn is_test_file_name(path: &str) -> bool {
    is_test_name(path.rsplit('/').next().unwrap_or(path))
}

fn is_test_name(name: &str) -> bool {
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let ends = |suffixes: &[&str]| suffixes.iter().any(|suffix| stem.ends_with(suffix));
    match ending {
        "go" => stem.ends_with("_test"),
        "rs" => matches!(stem, "tests" | "test") || ends(&["_test", "_tests"]),
        "java" | "kt" | "scala" | "groovy" | "cs" | "php" | "swift" => ends(&["Test", "Tests", "IT"]),
        _ => {
            matches!(stem, "test" | "tests" | "conftest" | "setupTests")
                || stem.starts_with("test_")
                || ends(&["_test", "_tests", "-test", ".test", ".spec", ".test-d", ".stories", ".cy"])
                || ending == "rb" && stem.ends_with("_spec")
        }
    }
}

fn says_generated(text: &Text) -> bool {
    (1..=text.line_count().min(8)).map(|line| text.line(line).to_lowercase()).any(|line| {
        let is_comment = line.trim_start_matches('\u{feff}').trim_start().starts_with(['#', '/', '*', '-', ';']);
        let forbids_edits = line.contains("generated") && (line.contains("do not edit") || line.contains("don't edit"));
        is_comment && (forbids_edits || line.contains("@generated") || line.starts_with("# generated by django"))
    })
}

/// As in .gitignore, a pattern with no slash matches at any depth, and one that names a folder takes all of it.
fn globs(setting: &str, patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let bare = pattern.trim_start_matches("./").trim_matches('/');
        let anchored = if pattern.trim_end_matches('/').contains('/') { bare.to_owned() } else { format!("**/{bare}") };
        for form in [format!("{anchored}/**"), anchored] {
            set.add(GlobBuilder::new(&form).literal_separator(true).build().map_err(|error| {
                Problem::new(
                    format!("`{pattern}` in {setting} is not a glob: {}.", error.kind()),
                    "Write it like `src/gen/**` or `*.sql`.",
                )
            })?);
        }
    }
    Ok(set.build()?)
}
