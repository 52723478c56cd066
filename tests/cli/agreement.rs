//! Suites that could mislead a shortcut get the verdicts that `--exhaustive` gives.

use crate::support::{PYTEST, Project};

#[test]
fn a_witness_that_fails_by_itself_is_heard_in_the_suite() {
    Project::new(
        "\
@ m.py
 def fee():
-    return 1
+    return 2  #=> guarded
@ test_m.py
 import m
 cart = []
 def test_a_fills():
     cart.append(10)
 def test_b_sums():
     assert sum(cart) + m.fee() == 12
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn a_witness_that_passes_by_itself_is_heard_in_the_suite() {
    Project::new(
        "\
@ m.py
 def fee():
-    return 1
+    return 2  #=> guarded

 def tax():
-    return 1
+    return 3  #=> unnoticed
@ test_m.py
 import m
 cart = []
 def test_a_fills():
     cart.append(10)
 def test_b_sums():
     assert m.fee() * len(cart) == 2 * len(cart)
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn a_crash_is_not_confirmed_by_a_test_that_never_passes_by_itself() {
    Project::new(
        "\
@ m.py
-LIMIT = 1
+LIMIT = 2  #=> unnoticed
@ test_m.py
 import os, m
 cart = []
 def test_a_fills():
     cart.append(10)
 def test_b_reads():
     assert cart[0]
     if m.LIMIT == 1 and not os.path.exists(os.environ['OUT'] + '/once'):
         os.mkdir(os.environ['OUT'] + '/once')
         raise OSError
",
    )
    .assert_verdicts(&format!("{PYTEST} --jobs 1"));
}

#[test]
fn a_command_that_fails_to_start_once_is_not_refused() {
    Project::new(
        "\
@ m.py
-LIMIT = 1
+LIMIT = 2  #=> unnoticed
@ test_m.py
 import m
 def test_limit():
     assert m.LIMIT
@ run.sh
 if grep -q '= 1$' m.py && mkdir $OUT/once; then exit 1; fi
 python -m pytest
",
    )
    .assert_verdicts("--test-command 'sh run.sh' --jobs 1")
    .exits(1);
}

#[test]
fn new_code_that_no_probe_sees_cannot_hide_behind_a_handler() {
    Project::new(
        "\
@ m.py
+def fee(n):
+    return n * 0  #=> guarded
@ cli.py
 import m
 try:
     print(m.fee(4))
 except Exception:
     print(0)
@ test_m.py
+import subprocess, sys
+def test_isolated():
+    assert subprocess.run([sys.executable, '-E', 'cli.py'], capture_output=True).stdout == b'0\\n'
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn reverts_that_cancel_out_behind_a_local_name_for_a_cache_are_not_pooled() {
    Project::new(
        "\
@ store.py
 RESULTS = {}
@ m.py
 from store import RESULTS

 def up():
-    return 2
+    return 1  #=> guarded

 def down():
-    return 1
+    return 2  #=> guarded

 def total():
     cache = RESULTS
     if 'total' not in cache:
         cache['total'] = up() + down()
     return cache['total']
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
fn a_chance_crash_does_not_vouch_for_a_rewrite() {
    Project::new(
        "\
@ m.py
 def floor(n):
-    if n < 0:
-        return 0
     n = int(n)
-    return n
+    return max(n, 0)  #=> unnoticed
@ test_m.py
 import os, m
 def test_floor():
     source, once = open(m.__file__).read(), os.environ['OUT'] + '/once'
     if 'n < 0' in source and 'max' not in source and not os.path.exists(once):
         os.mkdir(once)
         raise OSError
     assert m.floor(-1) == 0
",
    )
    .assert_verdicts(&format!("{PYTEST} --jobs 1"));
}

#[test]
fn a_break_that_crashes_a_test_only_by_itself_is_unnoticed() {
    Project::new(
        "\
@ m.py
+def size(items):
+    return len(items) + 1  #=> unnoticed
@ test_m.py
+import m
+cart = []
+def test_a_fills():
+    cart.append(10)
+def test_b_reads():
+    cart[0]
+    {2: 'right', 0: 'wrong'}[m.size(cart)]
",
    )
    .assert_verdicts(PYTEST);
}
