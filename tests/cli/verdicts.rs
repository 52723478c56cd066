//! The ladder, on Python: ties, breaks in place, waivers and bounds.

use crate::support::{PYTEST, Project, SHOP};

#[test]
fn new_code_is_guarded_by_a_good_test_and_by_no_hollow_one() {
    Project::new(
        "\
@ m.py
+class Cart:
+    def __init__(self):
+        self.items = []  #=> guarded
+
+    def add(self, item):
+        self.items.append(item)  #=> guarded
+
+def exact(n):
+    return {'n': n}  #=> guarded
+
+def present(n):
+    return {'n': n}  #=> unnoticed
+
+def positive(n):
+    return n + 1  #=> unnoticed
+
+def typed(n):
+    return str(n)  #=> unnoticed
+
+def sign(n):
+    if n < 0:
+        return -1  #=> unnoticed
+    return 1  #=> guarded
@ test_m.py
+import m
+
+def test_all():
+    cart = m.Cart()
+    cart.add('tea')
+    assert cart.items == ['tea']
+    assert m.exact(1) == {'n': 1} and m.sign(5) == 1
+    assert m.present(1) is not None and m.positive(5) > 0 and isinstance(m.typed(1), str)
",
    )
    .assert_verdicts(PYTEST)
    .says("altered(n + 1)");
}

#[test]
fn a_tested_caller_does_not_vouch_for_another_through_their_signature() {
    Project::new(
        "\
@ m.py
-def tag(text):
+def tag(text, name):  #=> needed
-    return f'<b>{text}'
+    return f'<{name}>{text}'  #=> guarded

 def title(text):
-    return tag(text)
+    return tag(text, 'h1')  #=> guarded

 def note(text):
-    return tag(text)
+    return tag(text, 'i')  #=> unnoticed
@ test_m.py
+import m
+def test_title():
+    assert m.title('a') == '<h1>a'
+def test_note():
+    assert m.note('a')
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn a_crash_fix_in_a_helper_is_pinned_through_its_caller() {
    Project::new(
        "\
@ m.py
 def _check(row):
-    if row['gone']:
+    if row.get('gone'):  #=> guarded
         raise LookupError

 def name(row):
     _check(row)
     return row['name']
@ test_m.py
+import m
+def test_no_flag():
+    assert m.name({'name': 'a'}) == 'a'
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn halves_of_a_rewrite_do_not_guard_each_other() {
    let run = Project::new(
        "\
@ m.py
 def label(n):
     text = 'n'
-    if n > 1:
-        text = text + 's'
+    ending = 's' * (n > 1)
     size = len(text)
-    return text, size - (n > 1)
+    return text + ending, size  #=> unnoticed
@ test_m.py
 import m
 def test_label():
     assert [m.label(1), m.label(2)] == [('n', 1), ('ns', 1)]
",
    )
    .assert_verdicts(PYTEST);
    assert_eq!(run.says("one rewrite").rules(), ["unnoticed"]);
}

#[test]
fn a_function_moved_to_another_file_owes_only_its_edit() {
    Project::new(
        "\
@ a.py
 KEEP = 1
-def area(w, h):
-    inner = w * h
-    return inner + 1
@ b.py
 KEEP = 2
+def area(w, h):
+    inner = w * h  #=> exempt
+    return inner + 2  #=> guarded
@ test_b.py
+import b
+def test_area():
+    assert b.area(1, 1) == 3
",
    )
    .assert_verdicts(PYTEST)
    .exits(0);
}

#[test]
fn a_finding_says_whether_the_code_ran() {
    let project = Project::new(SHOP);
    project.check(PYTEST).says("One test runs this code").says("Wouldfail-Skip: shop.py:7");
    project.sh("sed -i '/test_tax/,$d' test_shop.py; git commit -qam fewer");
    project.check(PYTEST).says("No test runs this code");
}

#[test]
fn a_refactor_commit_does_not_launder_the_fix_before_it() {
    let project = Project::new(SHOP);
    project.sh("sed -i 's/total \\* 0.2/0.2 * total/' shop.py; git commit -qam 'refactor: reorder'");
    project.assert_verdicts(PYTEST);
    project.sh("git commit -q --allow-empty -m note -m 'Wouldfail-Skip: shop.py:7 set by law'");
    assert_eq!(project.check(PYTEST).exits(0).says("set by law").verdict_at("shop.py", 2), "guarded");
}

#[test]
fn a_comment_waives_the_definition_below_it_and_a_string_waives_nothing() {
    Project::new(
        "\
@ m.py
+# wouldfail: skip only for the console
+def show(n):
+    print(n)  #=> waived
+
+def hide(n):
+    print('wouldfail: skip me')  #=> unnoticed
@ test_m.py
 def test_nothing():
     assert True
",
    )
    .assert_verdicts(PYTEST)
    .says("only for the console");
}

#[test]
fn what_a_bound_leaves_out_blocks() {
    let project = Project::new(SHOP);
    assert_eq!(project.check(&format!("{PYTEST} --max-changes 1")).exits(1).rules(), ["not-checked"]);
    assert_eq!(project.check(&format!("{PYTEST} --only shop.py:2")).exits(0).verdict_at("shop.py", 7), "none");
    project.check(&format!("{PYTEST} --only shop.py:5")).exits(2).says("No change is at");
    assert_eq!(project.check(&format!("{PYTEST} --unit file")).exits(0).verdict_at("shop.py", 7), "guarded");
    project.check("--test-command 'sleep 60; pytest' --budget 1s").exits(1).says("--budget");
}

#[test]
fn files_are_told_apart_with_no_configuration() {
    let paths = [
        "docs/conf.py",
        "setup.py",
        "vendor/a.py",
        "examples/a.py",
        "a_pb2.py",
        "tests/util.py",
        "app/docs/views.py",
        "lib/testing/kit.py",
    ];
    let project = Project::new(&paths.map(|path| format!("@ {path}\n-x = 1\n+x = 2\n")).concat());
    let run = project.check("--test-command true --max-changes 0");
    assert_eq!(
        paths.iter().filter(|path| run.verdict_at(path, 1) != "none").collect::<Vec<_>>(),
        [&paths[6], &paths[7]]
    );
}

#[test]
fn a_test_of_an_outer_branch_does_not_vouch_for_an_inner_one() {
    Project::new(
        "\
@ m.py
+def fee(total, member):
+    if member:
+        if total > 50:
+            return 0  #=> unnoticed
+        return 2  #=> guarded
+    return 5  #=> guarded
@ test_m.py
+import m
+def test_fee():
+    assert (m.fee(1, True), m.fee(1, False)) == (2, 5)
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn a_crash_that_a_harness_made_a_result_of_is_no_assertion() {
    Project::new(
        "\
@ m.py
 def hollow(name):
-    return name.upper()
+    return (name or '').upper()  #=> errored

 def pinned(name):
-    return name.lower()
+    return (name or 'x').lower()  #=> guarded
@ test_m.py
 import m
 class Result:
     def __init__(self, command):
         self.exception = self.exc_info = self.output = None
         try:
             self.output = command(None)
         except Exception as error:
             self.exception = error
+def test_hollow():
+    result = Result(m.hollow)
+    assert not result.exception
+def test_pinned():
+    result = Result(m.pinned)
+    assert result.output == 'x'
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn an_early_return_that_mends_a_crash_is_pinned_by_what_it_gives() {
    Project::new(
        "\
@ m.py
 def pinned(items):
+    if not items:  #=> guarded
+        return
     yield items[0]

 def hollow(items):
+    if not items:  #=> errored
+        return
     yield items[0]
@ test_m.py
+import m
+def test_empty():
+    assert list(m.pinned([])) == []
+def test_runs():
+    list(m.hollow([]))
",
    )
    .assert_verdicts(PYTEST);
}

#[test]
fn the_slot_of_a_new_field_is_needed() {
    Project::new(
        "\
@ m.py
 class Box:
-    __slots__ = ('size',)
+    __slots__ = ('size', 'label')  #=> needed

     def __init__(self):
         self.size = 1
+        self.label = 'box'  #=> guarded
@ test_m.py
 import m
 def test_label():
     assert m.Box().label == 'box'
",
    )
    .assert_verdicts(PYTEST);
}
