//! A throwaway repository with a base on `main` and a head on `pr`, and what wouldfail says of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_wouldfail");

pub const PYTEST: &str = "--test-command 'python -m pytest'";

/// One change that a test pins, and one that a test only runs.
pub const SHOP: &str = "\
@ shop.py
 def fee(total):
-    if total > 50:
+    if total >= 50:  #=> guarded
         return 0
     return 5

 def tax(total):
-    return total * 0.1
+    return total * 0.2  #=> unnoticed
@ test_shop.py
+import unittest
+import shop
+
+class Fees(unittest.TestCase):
+    def test_free(self):
+        self.assertEqual(shop.fee(50), 0)
+
+    def test_tax(self):
+        self.assertGreater(shop.tax(10), 0)
";

/// Real runners, installed on first use.
pub static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    let installer = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/install-tools");
    assert!(Command::new(installer).arg(&tools).status().unwrap().success(), "the test tools did not install");
    tools
});

/// In its shell, `$OUT` is a folder beside the checkout, `$TOOLS` is [`TOOLS`] and `$WOULDFAIL` is the binary.
pub struct Project {
    home: tempfile::TempDir,
    /// Path, line and the verdict that a `#=> verdict` mark expects there.
    expected: Vec<(String, u64, String)>,
}

pub struct Run {
    pub code: i32,
    /// Standard output and standard error together.
    pub output: String,
    /// `$OUT/report.json`, or null.
    pub json: Value,
}

impl Project {
    /// `@ path` opens a file. Its lines start with `-` (base only), `+` (head only) or a space (both).
    /// A head line may end in `#=> verdict`, which [`Project::assert_verdicts`] checks.
    pub fn new(files: &str) -> Self {
        Self::with_message(files, "fix: the change")
    }

    pub fn with_message(files: &str, message: &str) -> Self {
        let mut project = Self { home: tempfile::tempdir().unwrap(), expected: Vec::new() };
        for folder in [project.root(), project.out().join("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        project.write_side(files, '+');
        project.sh("git init -qb main; git add -A; git commit -q --allow-empty -m base; git checkout -qb pr");
        project.expected = project.write_side(files, '-');
        fs::write(project.out().join("message"), message).unwrap();
        project.sh("git add -A; git commit -q --allow-empty -F $OUT/message");
        project
    }

    fn write_side(&self, files: &str, other_side: char) -> Vec<(String, u64, String)> {
        let mut marks = Vec::new();
        for file in format!("\n{files}").split("\n@ ").skip(1) {
            let (path, body) = file.split_once('\n').unwrap_or((file, ""));
            let mut text = String::new();
            for (line, number) in body.lines().filter(|line| !line.starts_with(other_side)).zip(1..) {
                let (code, mark) = line.split_once("#=>").map_or((line, ""), |(code, mark)| (code.trim_end(), mark));
                marks.extend((!mark.is_empty()).then(|| (path.to_owned(), number, mark.trim().to_owned())));
                text += code.get(1..).unwrap_or_default();
                text.push('\n');
            }
            if text.trim().is_empty() && !body.trim().is_empty() {
                fs::remove_file(self.root().join(path)).ok();
            } else {
                self.write(path, text);
            }
        }
        marks
    }

    pub fn out(&self) -> PathBuf {
        self.home.path().canonicalize().unwrap()
    }

    pub fn root(&self) -> PathBuf {
        self.out().join("repo")
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn shell(&self, script: &str) -> Command {
        let tools = TOOLS.display();
        let mut command = Command::new("bash");
        command.args(["-ec", &format!("exec 2>&1\n{script}")]).current_dir(self.root()).stdin(Stdio::null());
        // When wouldfail checks its own pull requests, its hooks must not reach the runs under test.
        let is_outer_hook = |value: &str| value.contains("/wouldfail-") && value.contains("/hooks");
        let path = std::env::var("PATH").unwrap();
        let path = path.split(':').filter(|folder| !is_outer_hook(folder)).collect::<Vec<_>>().join(":");
        for (name, value) in std::env::vars() {
            if is_outer_hook(&value)
                || ["GITHUB_", "GIT_", "INPUT_", "CARGO_TARGET", "NEXTEST"]
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .env("PATH", format!("{tools}/python/bin:{tools}/go/bin:{path}"))
            .envs([("OUT", self.out()), ("TMPDIR", self.out().join("tmp")), ("TOOLS", TOOLS.clone())])
            .env("WOULDFAIL_CACHE_DIR", self.out().join("cache"))
            .envs([("WOULDFAIL", BINARY), ("GOTOOLCHAIN", "local"), ("CGO_ENABLED", "0")])
            .envs(["AUTHOR", "COMMITTER"].map(|role| (format!("GIT_{role}_NAME"), "Test")))
            .envs(["AUTHOR", "COMMITTER"].map(|role| (format!("GIT_{role}_EMAIL"), "test@example.com")));
        command
    }

    pub fn run(&self, script: &str) -> Run {
        let report = self.out().join("report.json");
        fs::remove_file(&report).ok();
        let result = self.shell(script).output().unwrap();
        Run {
            code: result.status.code().unwrap_or(-1),
            output: String::from_utf8_lossy(&result.stdout).into_owned(),
            json: fs::read(report).map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap()),
        }
    }

    /// Runs a script that must succeed, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let result = self.shell(script).output().unwrap();
        let output = String::from_utf8_lossy(&result.stdout).into_owned();
        assert!(result.status.success(), "`{script}` failed:\n{output}");
        output
    }

    /// Runs `wouldfail check`, and requires an untouched checkout and no scratch tree left over.
    #[track_caller]
    pub fn check(&self, arguments: &str) -> Run {
        let listing = "find . $TMPDIR/wouldfail-* ! -type d -printf '%p %s %T@\\n' 2> /dev/null | sort";
        let before = self.sh(listing);
        let run = self.run(&format!("$WOULDFAIL check --base main --json $OUT/report.json {arguments}"));
        assert_eq!(self.sh(listing), before, "files were changed or left behind");
        run
    }

    /// Runs `wouldfail check`, and compares its verdicts with the marks.
    #[track_caller]
    pub fn assert_verdicts(&self, arguments: &str) -> Run {
        let run = self.check(arguments);
        assert!(!self.expected.is_empty(), "the project has no marks");
        let found = self.expected.iter().map(|(path, line, wanted)| (path, line, wanted, run.verdict_at(path, *line)));
        let wrong: Vec<_> = found.filter(|(.., wanted, got)| *wanted != got).collect();
        assert!(wrong.is_empty(), "path, line, wanted, got: {wrong:?}\n{}", run.output);
        run
    }
}

impl Run {
    /// The verdicts of the changes that cover a line, joined by `+`, or "none".
    pub fn verdict_at(&self, path: &str, line: u64) -> String {
        let covers = |change: &&Value| {
            change["path"] == path
                && (change["start_line"].as_u64()..=change["end_line"].as_u64()).contains(&Some(line))
        };
        let changes = self.json["changes"].as_array().into_iter().flatten().filter(covers);
        let verdicts: std::collections::BTreeSet<_> = changes.filter_map(|change| change["verdict"].as_str()).collect();
        if verdicts.is_empty() { "none".to_owned() } else { Vec::from_iter(verdicts).join("+") }
    }

    pub fn rules(&self) -> Vec<&str> {
        self.json["findings"].as_array().into_iter().flatten().filter_map(|finding| finding["rule"].as_str()).collect()
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{}", self.output);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.output.contains(text), "no {text:?} in:\n{}", self.output);
        self
    }
}
