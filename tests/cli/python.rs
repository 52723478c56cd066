//! What counts as an assertion under pytest and unittest, and however they are started.

use crate::support::{PYTEST, Project, SHOP};

#[test]
fn unittest_gives_the_verdicts_that_pytest_does() {
    let project = Project::new(SHOP);
    let run = project.assert_verdicts("--test-command 'python -m unittest'");
    assert_eq!(run.exits(1).json["changes"][0]["witness"], "test_shop.Fees.test_free");
    assert_eq!(project.assert_verdicts(PYTEST).json["changes"][0]["witness"], "test_shop.py::Fees::test_free");
}

#[test]
fn results_arrive_through_wrappers_that_hide_the_hook() {
    let project = Project::new(SHOP);
    project.write("Makefile", "export PYTHONPATH := .\ntest:\n\t@pytest -qq --tb=no > /dev/null\n");
    project.write("ci.sh", "env -i PYTHONPATH=\"$PWD\" \"$(command -v python)\" -m unittest\n");
    project.write("run.py", "import subprocess, sys\nsys.exit(subprocess.call([sys.executable, '-m', 'pytest'], env={'PYTHONPATH': '.'}))\n");
    for command in
        ["make test", "sh ci.sh", "python run.py", "pytest -x -n 2", "pytest -k free && pytest -k 'not free'"]
    {
        project
            .assert_verdicts(&format!("--no-cache --exclude ci.sh --exclude run.py --test-command \"{command}\""))
            .exits(1);
    }
}

#[test]
fn a_coverage_threshold_counts_neither_the_hooks_nor_a_short_run() {
    let command = "coverage run -m pytest -k tax && coverage report --fail-under 65 && pytest -k free";
    Project::new(SHOP).assert_verdicts(&format!("--test-command '{command}'")).exits(1);
}

/// A change with a test that passes without it, beside a module with this text.
fn hollow_fix(verdict: &str, other_module: &str) -> Project {
    Project::new(&format!(
        "\
@ shop.py
 def fee(total):
-    return 0 if total > 50 else 5
+    return 0 if total >= 50 else 5  #=> {verdict}
@ test_shop.py
+import shop
+
+def test_free():
+    assert shop.fee(60) == 0
@ test_other.py
 {other_module}
"
    ))
}

#[test]
fn a_module_that_skips_itself_does_not_crash_an_experiment() {
    hollow_fix("unnoticed", "import pytest; pytest.importorskip('absent')").assert_verdicts(PYTEST);
}

#[test]
fn a_run_that_dies_before_its_first_test_makes_no_test_a_witness() {
    hollow_fix("errored", "import os, shop; shop.fee(50) and os._exit(3)").assert_verdicts(PYTEST);
}

#[test]
fn tox_and_uv_install_the_scratch_tree() {
    let project = Project::new(SHOP);
    project.write("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n[tool.setuptools]\npy-modules = ['shop']\n");
    project.write(
        "tox.ini",
        "[testenv]\nchange_dir = {env_tmp_dir}\ncommands = python -m unittest discover -s {tox_root} -p 'test_*.py'\n",
    );
    project.assert_verdicts("--jobs 1 --test-command 'tox -qe py'").exits(1);
    project.assert_verdicts("--test-command 'uv run -q python -m unittest'").exits(1);
}

#[test]
fn only_a_tests_own_assertion_is_a_witness() {
    Project::new(
        "\
@ m.py
 def checked(n):
-    limit = 1
+    limit = 9  #=> errored
     assert n < limit

 def relayed(d):
-    d['k']
+    d.get('k')  #=> errored

 def refuses(n):
-    raise ValueError('old')
+    raise ValueError('too big')  #=> guarded

 def retyped(n):
-    raise KeyError(n)
+    raise ValueError(n)  #=> guarded

 def tells(sink):
-    sink(1)
+    sink(2)  #=> guarded
@ test_m.py
+import pytest, m
+from unittest import mock
+
+def test_production_assert():
+    m.checked(5)
+
+def test_relay():
+    try:
+        m.relayed({})
+    except KeyError:
+        pytest.fail('it raised')
+
+def test_message():
+    with pytest.raises(ValueError, match='too big'):
+        m.refuses(1)
+
+def test_type():
+    with pytest.raises(ValueError):
+        m.retyped(1)
+
+def test_mock():
+    sink = mock.Mock()
+    m.tells(sink)
+    sink.assert_called_once_with(2)
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn doctests_and_subtests_are_witnesses() {
    let project = Project::new(
        "\
@ m.py
 def double(n):
     '''
     >>> double(3)
     6
     '''
-    return n + 2
+    return n * 2  #=> guarded

 def half(n):
-    return n - 2
+    return n // 2  #=> guarded
@ test_m.py
+import doctest, unittest, m
+
+class Half(unittest.TestCase):
+    def test_each(self):
+        for n in (4, 8):
+            with self.subTest(n=n):
+                self.assertEqual(m.half(n) * 2, n)
+
+def load_tests(loader, tests, pattern):
+    tests.addTests(doctest.DocTestSuite(m))
+    return tests
",
    );
    project.assert_verdicts("--test-command 'python -m unittest'").exits(0);
    project.assert_verdicts("--test-command 'pytest --doctest-modules'").exits(0);
}

#[test]
fn a_test_that_kills_its_process_does_not_hide_the_witness_after_it() {
    Project::new(
        "\
@ m.py
 def size():
-    return 4
+    return 8  #=> guarded
@ test_m.py
 import os, m
 def test_a():
     if m.size() == 4:
         os._exit(0)
 def test_b():
     assert m.size() == 8
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn a_runner_that_a_test_starts_is_that_tests_business() {
    let project = Project::new(SHOP);
    project.write("tests/inner.py", "def test_fails():\n    assert False\n");
    project.write("test_outer.py", "import subprocess, sys\ndef test_it():\n    assert subprocess.call([sys.executable, '-m', 'pytest', 'tests/inner.py']) == 1\n");
    project.assert_verdicts(PYTEST).exits(1);
}

#[test]
fn what_cannot_be_judged_says_why() {
    let project = Project::new(SHOP);
    project.check("--test-command 'pytest -k nothing'").exits(2).says("ran no test");
    project.check("--test-command 'echo 3 passed'").exits(2).says("--junit");
    project.check("--test-command 'pytest && false'").exits(2).says("Every test passes");
    project.check("--test-command pytest --setup-command 'echo no disk; exit 3'").exits(2).says("no disk");
    assert_eq!(
        project.check("--test-command no-such-runner").exits(2).json["problem"]["missing_tool"],
        "no-such-runner"
    );
    project.write("test_red.py", "def test_red():\n    assert False\n");
    let run = project.check("--test-command 'pytest || true'");
    assert_eq!(run.exits(2).says("test_red").verdict_at("shop.py", 2), "not-checked");
}

#[test]
fn a_service_that_goes_down_halfway_makes_no_witness() {
    let project = Project::new(
        "\
@ m.py
 def size():
-    return 4
+    return 8
@ test_m.py
 import os, pathlib, m
 def test_service():
     down = pathlib.Path(os.environ['OUT'], 'down')
     if m.size() == 4:
         down.touch()
     assert not down.exists()
",
    );
    project.check(&format!("{PYTEST} --jobs 1")).exits(2).says("stopped passing");
}

#[test]
fn no_blame_while_some_tests_run_an_outdated_install() {
    let project = Project::new(SHOP);
    project.write("test_child.py", "import os, subprocess, sys\ndef test_child():\n    subprocess.run([sys.executable, '-c', 'import shop'], cwd=os.environ['OUT'] + '/site-packages', check=True)\n");
    project.sh("mkdir $OUT/site-packages; git show main:shop.py > $OUT/site-packages/shop.py");
    project.check(PYTEST).exits(2).says("site-packages/shop.py").says("pip install -e");
}

#[test]
fn a_failure_that_is_slow_to_word_is_no_hang() {
    Project::new(
        "\
@ m.py
 def rows():
-    return [f'row number {n} of the old table' for n in range(900)]
+    return [f'row number {n} of the new table' for n in range(900)]  #=> guarded
@ test_m.py
+import unittest, m
+class Rows(unittest.TestCase):
+    def test_all(self):
+        self.assertEqual(m.rows(), [f'row number {n} of the new table' for n in range(900)])
",
    )
    .assert_verdicts("--test-command 'python -m unittest'");
}
