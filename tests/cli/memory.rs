//! The cache, lost guards and weakened tests.

use crate::support::{PYTEST, Project, Run, SHOP};

fn runs(run: &Run) -> u64 {
    run.json["stats"]["test_runs"].as_u64().unwrap()
}

#[test]
fn docs_another_folder_and_a_renamed_test_file_cost_no_run() {
    let project = Project::new(SHOP);
    project.check(PYTEST);
    project.sh("echo more > NOTES.md; git add -A; git commit -qm docs; git clone -q . $OUT/clone; git -C $OUT/clone branch main origin/main");
    assert_eq!(runs(&project.assert_verdicts(PYTEST)), 0);
    assert_eq!(
        runs(&project.run(&format!("cd $OUT/clone; $WOULDFAIL check --base main {PYTEST} --json $OUT/report.json"))),
        0
    );
    project.sh("git mv test_shop.py test_prices.py");
    assert_eq!(runs(project.assert_verdicts(PYTEST).says("test_prices.py::Fees::test_free")), 0);
}

#[test]
fn a_report_that_the_command_wrote_is_remembered_with_the_baseline() {
    let project = Project::new(SHOP);
    let arguments = "--test-command 'pytest --cov=shop --cov-report=xml' --coverage coverage.xml";
    let (first, second) = (project.check(arguments), project.check(arguments));
    assert_eq!((runs(&second), &second.json["coverage"]), (0, &first.json["coverage"]));
    assert_eq!(first.json["coverage"]["percent"], 100.0);
}

#[test]
fn a_cache_that_git_tracks_is_ignored() {
    let project = Project::new(SHOP);
    project.run(&format!("$WOULDFAIL check --base main {PYTEST} --cache-dir kept"));
    project.sh("git add -A; git commit -qm cache");
    assert_ne!(runs(project.assert_verdicts(&format!("{PYTEST} --cache-dir kept")).says("tracked by git")), 0);
}

/// Each step toggles one thing that a verdict depends on, or that none does.
#[test]
fn cached_verdicts_equal_fresh_ones_over_a_random_history() {
    let project = Project::new(
        "\
@ m.py
 import helper
 def a():
-    return helper.scale(1)
+    return helper.scale(2)
 def b():
-    return 1
+    return 2
@ test_m.py
 import glob, os, unittest, m
 class T(unittest.TestCase):
     def test_a(self):
         self.assertGreaterEqual(m.a(), int(open('floor.txt').read()))
     def test_b(self):
         if os.path.exists('strict.flag') or os.environ.get('STRICT') or glob.glob('cases/*.in'):
             self.assertEqual(m.b(), 2)
@ helper.py
 def scale(n):
     return n
@ floor.txt
 2
",
    );
    let toggle = |path: &str, text: &str| {
        format!("if test -e {path}; then rm {path}; else mkdir -p cases; printf '{text}' > {path}; fi")
    };
    let steps = [
        "sed -i 'y/02/20/' floor.txt".to_owned(),
        "git stash -uq; git checkout -q main; sed -i 's/return n$/return 9/;t;s/return 9/return n/' helper.py; git commit -qam h; git checkout -q pr; git rebase -q main; git stash pop -q || true".to_owned(),
        toggle("strict.flag", ""),
        toggle("cases/1.in", ""),
        toggle("$OUT/strict", ""),
        toggle("test_more.py", "import unittest, m\\nclass U(unittest.TestCase):\\n    def test(self): assert m.b() == 2\\n"),
        toggle("NOTES.md", ""),
    ];
    let verdicts = |flag: &str| {
        let run = project.run(&format!("STRICT=$(ls $OUT | grep -x strict || true) $WOULDFAIL check --base main --test-command 'python -m unittest' --json $OUT/report.json {flag}"));
        [3, 5].map(|line| run.verdict_at("m.py", line))
    };
    let mut random = fastrand::Rng::with_seed(8);
    let mut order: Vec<_> = steps.iter().collect();
    random.shuffle(&mut order);
    let history =
        order.iter().flat_map(|step| [*step, *step]).chain((0..6).map(|_| &steps[random.usize(..steps.len())]));
    let mut seen = std::collections::BTreeSet::from([verdicts("")]);
    for step in history {
        project.sh(step);
        let cached = verdicts("");
        assert_eq!(cached, verdicts("--no-cache"), "after `{step}`");
        seen.insert(cached);
    }
    assert!(seen.len() >= 3, "{seen:?}");
}

const TIDIED: &str = "\
@ m.py
 def clamp(n):
     return 9 if n > 9 else n
@ test_m.py
 from m import clamp
 def test_small():
     assert clamp(1) == 1
-def test_large():
-    assert clamp(50) == 9
";

#[test]
fn a_removed_test_that_pinned_something_is_a_lost_guard_until_it_is_waived() {
    let project = Project::new(TIDIED);
    assert_eq!(project.check(PYTEST).exits(1).says("test_large").rules(), ["guard-lost", "test-removed"]);
    assert_eq!(runs(project.check(PYTEST).exits(1)), 0);
    project.sh("git commit -q --allow-empty -m why -m 'Wouldfail-Skip: test_m.py the cap goes next week'");
    project.check(PYTEST).exits(0).says("the cap goes next week");
}

#[test]
fn a_rewrite_that_loses_nothing_is_silent_and_an_added_test_is_free() {
    let project =
        Project::new(&format!("{TIDIED}+def test_table():\n+    assert [clamp(n) for n in (9, 10, 50)] == [9] * 3\n"));
    assert_eq!(project.check(PYTEST).exits(0).rules(), [""; 0]);
    let added = Project::new(&TIDIED.replace("\n-", "\n+"));
    assert_eq!(runs(added.check(PYTEST).exits(0)), 0);
}

#[test]
fn weakened_tests_are_seen_with_no_test_command() {
    let project = Project::new(
        "\
@ test_m.py
 def helper(n):
     assert n == 1
+@pytest.mark.skip
 def test_off():
     assert f(1) == 1
 def test_weaker():
-    assert f(2) == 2
+    assert f(2) is not None
-def test_gone():
-    assert f(3) == 3
-def test_old_name():
+def test_new_name():
     assert f(4) == 4
+def test_empty():
+    f(5)
+def test_helped():
+    helper(f(6))
",
    );
    assert_eq!(
        project.check("").exits(0).rules(),
        ["test-disabled", "test-removed", "assertion-weakened", "test-without-assertion"]
    );
}

#[test]
fn a_helper_that_stops_asserting_loses_its_users_guards() {
    let project = Project::new(
        "\
@ m.py
 def double(n):
     return n * 2
@ tests/helpers.py
 def same(got, want):
-    assert got == want
+    assert got
@ tests/test_m.py
 from helpers import same
 from m import double
 def test_double():
     same(double(4), 8)
",
    );
    assert_eq!(project.check(PYTEST).exits(1).says("test_double").rules(), ["guard-lost"]);
}
