//! Shortcuts save tests, counted and not timed, and never change a verdict.

use crate::support::{PYTEST, Project, SHOP};

fn with_many_tests() -> Project {
    let project = Project::new(SHOP);
    project.sh("git checkout -q main");
    project.write(
        "test_many.py",
        "import pytest\n@pytest.mark.parametrize('n', range(200))\ndef test_n(n):\n    assert n >= 0\n",
    );
    project.sh("git add -A; git commit -qm many; git checkout -q pr; git rebase -q main");
    project
}

#[test]
fn a_guarded_change_costs_a_few_tests_and_a_survivor_one_more_suite() {
    let project = with_many_tests();
    let executed = |arguments: &str| {
        project.check(&format!("{PYTEST} --no-cache {arguments}")).json["stats"]["tests_executed"].as_u64().unwrap()
    };
    assert!(executed("--only shop.py:2 --baseline skip") < 10);
    assert!((200..220).contains(&executed("--only shop.py:2")));
    assert!((400..430).contains(&executed("")));
}

#[test]
fn reverts_that_cancel_out_are_not_pooled() {
    let project = Project::new(
        "\
@ m.py
 import functools

 def up():
-    return 2
+    return 1  #=> guarded

 def down():
-    return 1
+    return 2  #=> guarded

 @functools.cache
 def total():
     return up() + down()
@ test_m.py
 import m
 def test_a_warms():
     assert m.total()
 def test_b_asserts():
     assert m.total() == 3
",
    );
    project.assert_verdicts(PYTEST);
    project.assert_verdicts(&format!("{PYTEST} --exhaustive"));
}

#[test]
fn a_pool_that_fails_is_halved_until_the_witness_is_found() {
    Project::new(
        "\
@ m.py
 def a():
-    return 1
+    return 2  #=> unnoticed

 def b():
-    return 1
+    return 3  #=> guarded

 def c():
-    return 1
+    return 4  #=> unnoticed
@ test_m.py
 import m
 def test_reads_the_source():
     assert 'return 3' in open(m.__file__).read()
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn selection_stays_inside_the_users_own() {
    let run = Project::new(SHOP).check("--test-command 'pytest -k tax'");
    assert_eq!(run.verdict_at("shop.py", 2), "unnoticed");
}

#[test]
fn a_suite_that_cannot_run_beside_itself_gets_one_worker() {
    let project = Project::new(SHOP);
    project.write(
        "conftest.py",
        "import fcntl, os, time, pytest\n@pytest.fixture(autouse=True)\ndef port():\n    with open(os.environ['OUT'] + '/lock', 'w') as lock:\n        \
         try:\n            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)\n            free = True\n        except OSError:\n            free = False\n        \
         assert free\n        time.sleep(0.4)\n        yield\n",
    );
    assert_eq!(project.assert_verdicts(&format!("{PYTEST} --jobs 3")).rules(), ["unnoticed"]);
}

#[test]
fn a_flaky_test_is_named_and_is_no_witness() {
    let project = Project::new(SHOP);
    project.write(
        "test_luck.py",
        "import os, shop\ndef test_luck():\n    mark = os.environ['OUT'] + '/unlucky'\n    if shop.tax(10) == 1 and not os.path.exists(mark):\n        \
         open(mark, 'w')\n        assert False\n",
    );
    assert_eq!(
        project.assert_verdicts(&format!("{PYTEST} --jobs 1")).says("test_luck").rules(),
        ["unnoticed", "flaky-test"]
    );
}

#[test]
fn shards_add_up_to_the_whole() {
    let run = Project::new(SHOP).run(&format!(
        "for k in 1 2 3; do $WOULDFAIL check --base main {PYTEST} --shard $k/3 --json $OUT/shard$k.json || true; done
         $WOULDFAIL merge $OUT/shard?.json --json $OUT/report.json"
    ));
    assert_eq!([2, 7].map(|line| run.exits(1).verdict_at("shop.py", line)), ["guarded", "unnoticed"]);
    assert_eq!(run.json["changes"].as_array().unwrap().len(), 2);
}

/// How many whole-suite runs a check makes, beside the baseline.
fn suite_runs(project: &Project) -> usize {
    project.write("conftest.py", "import os\ndef pytest_sessionfinish(session):\n    print(session.testscollected, file=open(os.environ['OUT'] + '/runs', 'a'))\n");
    project.write(
        "test_many.py",
        "import pytest\n@pytest.mark.parametrize('n', range(40))\ndef test_n(n):\n    assert n >= 0\n",
    );
    project.assert_verdicts(&format!("{PYTEST} --jobs 1"));
    project.sh("cat $OUT/runs").lines().filter(|count| count.parse::<usize>().unwrap() >= 40).count() - 1
}

#[test]
fn new_code_that_never_runs_shares_one_suite_whatever_its_breaks() {
    let project = Project::new(
        "\
@ m.py
+import functools
+
+def total(a, b):
+    return max(a + 1, b * 2)  #=> unnoticed
+
+@functools.cache
+def rate(a):
+    if a:
+        return min(a - 1, 3)  #=> unnoticed
+    return 1  #=> guarded
@ test_m.py
+import m
+def test_rate():
+    assert m.rate(0) == 1
",
    );
    assert_eq!(suite_runs(&project), 1);
}

#[test]
fn a_local_variable_called_cache_keeps_nothing_out_of_the_pool() {
    let project = Project::new(
        "\
@ m.py
 from collections import deque

 def last(items):
     cache = deque(items)
-    return cache[0]
+    return cache[-1]  #=> unnoticed

 def first(items):
     cache = list(items)
-    return cache[-1]
+    return cache[0]  #=> unnoticed
@ test_m.py
 import m
 def test_one():
     assert m.last([1]) == m.first([1]) == 1
",
    );
    assert_eq!(suite_runs(&project), 1);
}

#[test]
fn reverts_that_cancel_out_behind_another_files_cache_are_not_pooled() {
    Project::new(
        "\
@ parts.py
 def up():
-    return 2
+    return 1  #=> guarded

 def down():
-    return 1
+    return 2  #=> guarded
@ m.py
 import parts
 _cache = {}

 def add():
     return parts.up() + parts.down()

 def total():
     if 'total' not in _cache:
         _cache['total'] = add()
     return _cache['total']
@ test_m.py
 import m
 def test_a_warms():
     assert m.total()
 def test_b_asserts():
     assert m.total() == 3
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn new_code_that_runs_where_no_probe_sees_it_is_still_broken_in_every_way() {
    Project::new(
        "\
@ m.py
+def double(n):
+    return n * 2  #=> guarded
@ test_m.py
+import subprocess, sys
+def test_isolated():
+    code = 'import sys; sys.path.insert(0, \".\"); import m; print(m.double(4))'
+    assert subprocess.run([sys.executable, '-I', '-c', code], capture_output=True).stdout == b'8\\n'
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn a_test_that_is_left_to_pay_for_a_slow_fixture_has_not_hung() {
    Project::new(
        "\
@ m.py
 def rate():
-    return 1
+    return 2  #=> guarded
@ test_m.py
 import time, pytest, m
 @pytest.fixture(scope='session')
 def server():
     time.sleep(4.5)
 def test_a_starts_it(server):
     assert not server
 def test_b_uses_it(server):
     assert m.rate() == 2
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn the_halves_of_an_unnoticed_rewrite_share_one_run_of_the_suite() {
    let project = Project::new(
        "\
@ m.py
 import functools

 @functools.cache
 def price(n):
-    total = n + 2
+    total = n  #=> unnoticed
     size = 2
+    total += 2  #=> unnoticed
     return total * size
@ test_m.py
 import m
 def test_price():
     assert m.price(3) == 10
",
    );
    assert_eq!(suite_runs(&project), 1);
}

#[test]
fn an_edited_test_that_loses_nothing_needs_no_baseline() {
    let project = Project::new(
        "\
@ m.py
 def price(n):
     total = n * 3
-    return total + 1
+    return total + 2  #=> guarded
@ test_m.py
 import m
 def test_price():
-    assert m.price(5) == 16
+    assert m.price(5) == 17
@ test_red.py
 def test_that_a_baseline_would_meet():
     assert False
",
    );
    project.assert_verdicts(&format!("{PYTEST} --baseline skip")).exits(0);
}

#[test]
fn code_that_is_only_needed_costs_no_run_of_the_suite() {
    let project = Project::new(
        "\
@ m.py
 class Keeper:
     def __iter__(self):
         return iter(self._cache)

+class Sevens:
+    def __iter__(self):
+        return self  #=> needed
+
+    def __next__(self):
+        return 7  #=> guarded
+
-def price(n):
+def price(n, fee):  #=> needed
-    return n
+    return n + fee  #=> guarded
@ test_m.py
 import m
+def test_sevens():
+    assert next(iter(m.Sevens())) == 7
+def test_price():
+    assert m.price(1, 2) == 3
",
    );
    assert_eq!(suite_runs(&project), 0);
    project.assert_verdicts(&format!("{PYTEST} --exhaustive"));
}
