//! What is decided from syntax alone, before any test runs.

use super::*;

/// Lines start with `-`, `+` or a space. Gives each change's first line and plan.
fn plans_in(path: &str, diff: &str) -> String {
    let side = |other: char| {
        let lines = diff.lines().skip(1).filter(|line| !line.starts_with(other));
        Some(Text::new(lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect::<String>()))
    };
    let mut changes = find(&[&FileDiff::between(path, side('+'), side('-'))], &|_, _| false);
    changes.sort_by_key(|change| change.place.start_line);
    let plan = |change: &Change| match &change.plan {
        Plan::Exempt(why) => format!("exempt ({})", why.split(' ').take(3).collect::<Vec<_>>().join(" ")),
        Plan::Needed(_) => "needed".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    };
    changes.iter().map(|change| format!("{} {}", change.place.start_line, plan(change))).collect::<Vec<_>>().join(", ")
}

macro_rules! python {
    ($($name:ident: $expected:literal $diff:literal)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(plans_in("m.py", $diff), $expected);
        }
    )*};
}

python! {
quotes_parentheses_and_trailing_commas_are_layout: "1 exempt (layout)" r#"
-x = ('a' 'b', f(1))
+x = "ab", (f(1,))"#

parentheses_that_regroup_are_code: "1 undo" "
-x = a + b * c
+x = (a + b) * c"

the_comma_of_a_one_tuple_is_code: "1 undo, 2 undo" "
-x = (a)
-y = b[1]
+x = (a,)
+y = b[1,]"

raw_and_bytes_prefixes_are_code: "1 undo, 2 undo" r#"
-x = "\n"
-y = "a"
+x = r"\n"
+y = b"a""#

white_space_in_a_string_is_code: "2 undo" r#"
 x = """
-a
+  a
 """"#

a_cast_and_a_type_checking_block_are_types: "1 exempt (an import that), 3 exempt (types that are), 6 exempt (types that are)" "
+from typing import TYPE_CHECKING, cast
 import os
+if TYPE_CHECKING:
+    from a import B
 def f(x):
-    return x
+    return cast(B, x)"

an_annotation_that_a_framework_reads_is_code: "2 undo, 4 undo" "
 class A(BaseModel):
-    x: int
+    x: str
 @app.get('/')
-def f(y: int):
+def f(y: str):
     return y"

a_log_call_with_a_side_effect_is_code: "2 undo, 3 exempt (a log call)" "
 def f(q):
+    log.info('%s', q.pop())
+    log.info('%s', len(q))
     return q"

what_only_feeds_a_log_call_is_exempt: "1 exempt (an import that), 2 exempt (a log call), 4 exempt (a log call), 6 exempt (a log call)" "
+import logging
+log = logging.getLogger(__name__)
 def f(q):
+    size = len(q)
     q.sort()
+    log.info('%s', size)"

a_name_that_only_sounds_like_a_logger_is_code: "2 undo" "
 def f(q):
+    catalog.info(q)
     return q"

the_branch_for_this_platform_is_code: "2 exempt (code for another), 4 undo" "
 if sys.platform == 'win32':
-    x = 1
+    x = 2
 else:
-    x = 3
+    x = 4"

a_new_default_is_judged_apart_from_a_new_parameter: "1 undo, 1 needed, 2 undo" "
-def f(a=1):
-    return a
+def f(a=2, b=0):
+    return a + b"

a_renamed_parameter_is_no_renamed_local: "1 needed, 2 undo" "
-def f(a):
-    return a
+def f(b):
+    return b"

swapped_locals_are_not_renamed: "4 undo" "
 def f():
     a = 1
     b = 2
-    return a - b
+    return b - a"

swapped_statements_are_one_change: "2 undo" "
 def f(x):
-    x.open()
     x.check()
+    x.open()"

reordered_fields_are_code: "3 undo" "
 @dataclass
 class A:
-    x: int
     y: int
+    x: int"

reordered_imports_are_exempt: "1 exempt (imports moved or)" "
-from a import c, b
+from a import b, c
 b(c)"

an_import_for_its_effect_is_code: "1 undo" "
-import app.signals
 x = 1"

an_unused_function_may_go_but_not_a_registered_one: "2 exempt (a definition that), 2 undo" "
 x = 1
-def old():
-    return 1
 y = 2
-@app.route('/')
-def page():
-    return 2"

each_hunk_of_a_table_is_a_change: "2 undo, 4 undo" "
 T = {
-    'a': 1,
+    'a': 2,
     'b': 1,
+    'c': 1,
     'd': 1,
 }"

each_arm_of_a_new_statement_owes_its_own_test: "2 undoandbreak, 4 break" "
 def f(x):
+    if x > 1:
+        x = 1
+    elif x < 0:
+        x = 0
     return x"

a_new_first_arm_is_one_change: "2 undo" "
 def f(x):
-    if x > 1:
+    if x > 9:
+        return 9
+    elif x > 1:
         return 1"

wrapped_code_owes_only_the_wrapper: "2 undo" "
 def f(x):
-    return int(x)
+    try:
+        return int(x)
+    except ValueError:
+        return 0"

a_new_class_is_judged_method_by_method: "1 break, 4 break" "
+class A:
+    def __init__(self, x):
+        self.x = x
+    def get(self):
+        return self.x"

an_extracted_variable_is_one_change_with_its_use: "2 undo" "
 def f(x):
-    return g(x.size) + 1
+    size = g(x.size)
+    return size + 1"

a_loop_that_became_an_expression_is_undone_as_one: "1 needed, 2 undo" "
 def f(xs):
-    out = []
-    for x in xs:
-        out.append(x)
-    return out
+    return [x for x in xs]"
}

#[test]
fn a_language_with_no_grammar_gets_plain_hunks() {
    assert_eq!(
        plans_in("m.rb", "\n-# old\n+# new\n x = 1\n-y = 1\n-z = 1\n+y = 2\n+z = 2"),
        "1 exempt (a comment), 3 undo"
    );
}

/// A block of Python that `shape` decides, with `rate` in 100 of its parts changed by `edits`.
fn block(shape: &mut fastrand::Rng, edits: &mut fastrand::Rng, rate: u8, indent: usize, out: &mut String) {
    let pad = " ".repeat(indent);
    *out += &format!("{pad}start({})\n", shape.u16(..));
    for _ in 0..shape.usize(1..4) {
        let (kind, mut number, mut inner) = (shape.u8(0..if indent > 8 { 3 } else { 7 }), shape.u16(..), shape.fork());
        let mut is_edited = || edits.u8(0..100) < rate;
        let (is_dropped, has_arm) = (is_edited(), is_edited());
        number ^= u16::from(is_edited());
        let heads = match kind {
            _ if is_dropped => continue,
            0 => vec![format!("v{} = {number}  # é", number / 2)],
            1 => vec![format!("call(\n{pad}    {number},\n{pad}    '''a\n  b''',\n{pad})")],
            2 => vec![format!("return {number}")],
            3 => vec![format!("for i in range({number}):")],
            4 => vec!["try:".to_owned(), format!("except E{number}:")],
            5 => vec![format!("if a > {number}:"), "else:".to_owned()],
            _ => vec![format!("if b > {number}:"), format!("elif c{number}:"), "else:".to_owned()],
        };
        for head in &heads[..heads.len() - usize::from(has_arm && kind >= 5)] {
            *out += &format!("{pad}{head}\n");
            if head.ends_with(':') {
                block(&mut inner, edits, rate, indent + 4, out);
            }
        }
    }
}

#[test]
fn each_undo_and_break_is_a_program_and_all_undos_together_give_the_base() {
    let meaning = |bytes: &[u8]| {
        let source = Source::parse("m.py", Text::new(bytes)).unwrap();
        assert!(!source.root().has_error(), "not a program:\n{}", source.text.all());
        Outline::of(&source).body.hash
    };
    for seed in 0..60 {
        let mut edits = fastrand::Rng::with_seed(seed + 1000);
        let [old, new] = [8, 8].map(|rate| {
            let mut text = "def f(a, b):\n".to_owned();
            block(&mut fastrand::Rng::with_seed(seed), &mut edits, rate, 4, &mut text);
            text
        });
        let new = if seed % 2 == 0 { new.replace('\n', "\r\n") } else { new.trim_end().to_owned() };
        let changes =
            find(&[&FileDiff::between("m.py", Some(Text::new(old.clone())), Some(Text::new(new.clone())))], &|_, _| {
                false
            });
        for change in changes.iter().filter(|change| !change.undo.is_empty()) {
            assert_ne!(meaning(&edit::apply("m.py", new.as_bytes(), &change.undo)), meaning(new.as_bytes()));
            for mutant in change.breaks.iter().take(2) {
                assert_ne!(
                    meaning(&edit::apply_and_mend("m.py", new.as_bytes(), &mutant.edits)),
                    meaning(new.as_bytes())
                );
            }
        }
        let undone =
            edit::apply("m.py", new.as_bytes(), &edit::combined(changes.into_iter().flat_map(|change| change.undo)));
        assert_eq!(
            meaning(&undone),
            meaning(old.as_bytes()),
            "seed {seed}\n{old}\n{}",
            String::from_utf8_lossy(&undone)
        );
    }
}
