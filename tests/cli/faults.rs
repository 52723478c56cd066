//! Ways in which a revert check can give a wrong answer without a word.

use crate::support::{PYTEST, Project, Run, SHOP};

const UNITTEST: &str = "--test-command 'python -m unittest'";

fn ran_tests(run: &Run) -> bool {
    run.json["stats"]["test_runs"] != 0
}

#[test]
fn bytecode_does_not_answer_for_an_edit_of_the_same_size() {
    // The child has no hook, so it goes by the size and the second that its bytecode records.
    let project = Project::new(
        "\
@ .gitignore
 __pycache__/
@ m.py
 def same(a, b):
-    return a != b
+    return a == b  #=> guarded

 def less(a, b):
-    return a > b
+    return a < b  #=> guarded

 def more(a, b):
-    return a < b
+    return a > b  #=> unnoticed
@ test_m.py
 import subprocess, sys, unittest
 class T(unittest.TestCase):
     def test_both(self):
         child = [sys.executable, '-E', '-c', 'import m; print(m.same(1, 1), m.less(1, 2))']
         self.assertEqual(subprocess.check_output(child), b'True True\\n')
",
    );
    project.sh("python -m compileall -q .");
    project.assert_verdicts(&format!("{UNITTEST} --jobs 1"));
}

#[test]
fn tests_can_read_files_that_are_ignored() {
    let project = Project::new(SHOP);
    project.sh("printf 'deps.lock\\nforced\\n' > .gitignore; echo snapshot > .ignore; touch deps.lock forced snapshot; git add -f forced");
    project.write(
        "test_reads.py",
        "for name in 'deps.lock', 'forced', 'snapshot', '.git/HEAD':\n    open(name).close()\n",
    );
    project.assert_verdicts(UNITTEST).exits(1);
}

#[test]
fn a_red_suite_catches_nothing_now_or_from_the_cache() {
    let project = Project::new(SHOP);
    project.write(
        "test_service.py",
        "import os, unittest, shop\nclass T(unittest.TestCase):\n    def test_up(self):\n        shop.tax(1)\n        \
         self.assertTrue(os.path.exists(os.environ['OUT'] + '/up'))\n",
    );
    assert_eq!(project.check(UNITTEST).exits(2).verdict_at("shop.py", 7), "not-checked");
    project.sh("touch $OUT/up");
    project.assert_verdicts(UNITTEST).exits(1);
}

#[test]
fn a_filter_that_selects_nothing_gives_no_verdict_though_the_runner_succeeds() {
    let project = Project::new(
        "\
@ go.mod
 module shop
@ a.go
 package shop
-const N = 1
+const N = 2  #=> not-checked
@ a_test.go
 package shop
 import \"testing\"
 func TestN(t *testing.T) {}
@ Cargo.toml
 [package]
 name = 'shop'
 edition = '2021'
 [lib]
 doctest = false
@ src/lib.rs
-pub const N: u8 = 1;
+pub const N: u8 = 2;  #=> not-checked
 #[test] fn n() {}
",
    );
    for command in ["go test -run Nothing ./...", "cargo test nothing"] {
        project.assert_verdicts(&format!("--test-command '{command}'")).exits(2).says("ran no test");
    }
}

#[test]
fn a_coverage_threshold_that_a_revert_misses_is_no_catch() {
    Project::new(
        "\
@ m.py
 def fee(total):
-    if total > 50:
+    if total >= 50:  #=> unnoticed
         return 0
     return 5
@ test_m.py
 import m
 def test_runs_both_arms():
     assert m.fee(50) >= 0 and m.fee(1) >= 0
",
    )
    .assert_verdicts("--test-command 'pytest --cov=m --cov-fail-under=100'");
}

#[test]
fn a_tested_part_of_a_hunk_does_not_vouch_for_the_rest() {
    Project::new(
        "\
@ m.py
 def sign(n):
-    if n > 0: return 'up'
-    else: return 'down'
+    if n > 0: return 'plus'  #=> guarded
+    else: return 'minus'  #=> unnoticed
+def one():
+    return 1  #=> guarded
+def two():
+    return 2  #=> unnoticed
@ test_m.py
 import unittest, m
 class T(unittest.TestCase):
     def test_some(self):
         self.assertEqual((m.sign(1), m.one()), ('plus', 1))
",
    )
    .assert_verdicts(UNITTEST);
}

#[test]
fn what_no_test_here_could_observe_is_not_blamed() {
    let project = Project::new(
        "\
@ logo.png
-unused
@ m.py
 import logging
-def dead():
-    return 1
 def live():
+    logging.info('called')  #=> exempt
     return 2
@ src/lib.rs
 #[cfg(target_arch = \"s390x\")]
 fn lanes() -> u8 {
-    2
+    4  #=> exempt
 }
@ lanes_s390x.go
 package shop
-const Lanes = 2
+const Lanes = 4  #=> exempt
",
    );
    project.assert_verdicts("--test-command false").exits(0).says("another platform").says("docs and data (1 file)");
}

#[test]
fn nothing_is_remembered_of_a_flaky_test() {
    let project = Project::new(SHOP);
    project.write(
        "test_luck.py",
        "import os, unittest, shop\nclass T(unittest.TestCase):\n    def test_luck(self):\n        mark = os.environ['OUT'] + '/unlucky'\n        \
         if shop.tax(10) == 1 and not os.path.exists(mark):\n            open(mark, 'w').close()\n            self.fail()\n",
    );
    let arguments = format!("{UNITTEST} --jobs 1");
    assert!(project.check(&arguments).rules().contains(&"flaky-test"));
    assert_eq!(project.assert_verdicts(&arguments).json["changes"][1]["reused"], false);
}

#[test]
fn a_timeout_that_does_not_come_again_is_not_believed() {
    let project = Project::new(
        "\
@ m.py
 def size():
-    return 4
+    return 8  #=> unnoticed
@ test_m.py
 import os, time, unittest, m
 class T(unittest.TestCase):
     def test_slow_once(self):
         mark = os.environ['OUT'] + '/stalled'
         if m.size() == 4 and not os.path.exists(mark):
             open(mark, 'w').close()
             time.sleep(600)
",
    );
    project.assert_verdicts(UNITTEST);
    assert!(project.out().join("stalled").exists());
}

#[test]
fn a_revert_that_keeps_the_tests_from_loading_is_not_unnoticed() {
    Project::new(
        "\
@ m.py
 SIZES = {'small': 1}
-DEFAULT = SIZES['tiny']
+DEFAULT = SIZES['small']  #=> errored
@ test_m.py
 import m
 def test_loads():
     pass
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn a_revert_lands_in_a_crlf_checkout_with_no_final_newline() {
    let project = Project::new(SHOP);
    project.sh("git config core.autocrlf true; rm shop.py; git checkout -q shop.py; truncate -s -2 shop.py");
    project.write(
        "test_endings.py",
        "source = open('shop.py', 'rb').read()\nassert source.count(b'\\n') == source.count(b'\\r\\n') == 6\n",
    );
    assert_eq!(project.assert_verdicts(UNITTEST).json["changes"].as_array().unwrap().len(), 2);
}

#[test]
fn a_survivor_is_judged_again_once_its_test_is_stronger() {
    let project = Project::new(SHOP);
    project.assert_verdicts(UNITTEST).exits(1);
    project.sh("sed -i 's/tax(10), 0)/tax(10), 1)/' test_shop.py");
    assert_eq!(project.check(UNITTEST).exits(0).verdict_at("shop.py", 7), "guarded");
}

#[test]
fn another_lock_file_or_command_is_not_answered_from_the_cache() {
    let project = Project::new(SHOP);
    let is_reused = |run: Run| run.json["changes"][0]["reused"] == true;
    project.write("poetry.lock", "one");
    project.check(UNITTEST);
    assert!(!ran_tests(&project.check(UNITTEST)));
    assert!(!is_reused(project.check("--test-command 'python -m unittest -b'")));
    project.write("poetry.lock", "two");
    assert!(!is_reused(project.check(UNITTEST)));
}

#[test]
fn a_witness_is_found_for_a_class_constant_and_behind_the_first_test_to_run_a_helper() {
    Project::new(
        "\
@ m.py
 class Pool:
-    SIZE = 4
+    SIZE = 8  #=> guarded

 def helper():
-    return 1
+    return 2  #=> guarded
@ test_m.py
 import unittest, m
 class T(unittest.TestCase):
     def test_a_only_calls(self):
         m.helper()
     def test_b_asserts(self):
         self.assertEqual(m.helper(), 2)
     def test_size(self):
         self.assertEqual(m.Pool.SIZE, 8)
",
    )
    .assert_verdicts(UNITTEST);
}

#[test]
fn an_advisory_run_makes_its_report_folder_and_still_fails_when_it_cannot_judge() {
    let project = Project::new(SHOP);
    project.check("--test-command no-such-runner --fail-on never --sarif $OUT/not/yet/r.sarif").exits(2);
    assert!(project.sh("cat $OUT/not/yet/r.sarif").contains("no-such-runner"));
}
