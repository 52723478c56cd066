//! Mutants on changed lines: our own, and another tool's.

use crate::support::{PYTEST, Project, Run};

const RULES: &str = "\
@ m.py
 def fee(total, member):
+    if total >= 50 or member:
+        return 0
+    if total < 0:
+        raise ValueError('a total must not be negative')
     return 5 if total > 3 else 1
@ test_m.py
+import m
+def test_fee():
+    assert (m.fee(90, False), m.fee(10, False)) == (0, 5)
";

fn survivors(run: &Run) -> Vec<u64> {
    let findings = run.json["findings"].as_array().unwrap().iter();
    findings.filter(|it| it["rule"] == "survived-mutant").map(|it| it["start_line"].as_u64().unwrap()).collect()
}

#[test]
fn one_survivor_is_shown_for_a_line_and_none_for_a_blocked_or_old_one() {
    let run = Project::new(RULES).check(&format!("{PYTEST} --mutate"));
    assert_eq!(survivors(run.says("`member` dropped")), [2]);
    assert_eq!(run.json["mutants"]["survived"], 3);
}

#[test]
fn a_waived_refactor_is_mutated_too() {
    let run = Project::with_message(RULES, "refactor: fees").check(&format!("{PYTEST} --mutate"));
    assert_eq!(survivors(run.exits(0)), [2, 4]);
}

#[test]
fn another_tools_report_counts_on_changed_lines_unless_it_is_stale() {
    let project = Project::new("@ web/a.js\n a + b;\n+c + d;\n");
    let report = |source: &str| {
        let mutant = |line: u32| serde_json::json!({"status": "Survived", "replacement": "-", "location": {"start": {"line": line, "column": 3}, "end": {"line": line, "column": 4}}});
        let report = serde_json::json!({"schemaVersion": "2", "files": {"a.js": {"source": source, "mutants": [mutant(1), mutant(2)]}}});
        project.write("web/reports/m.json", format!("\u{feff}{report}"));
        project.check("--mutation-report 'web/reports/*.json'")
    };
    assert_eq!(survivors(report("a + b;\r\nc + d;\r\n").exits(0).says("c - d;").says("Tests catch 0% of")), [2]);
    report("a + b;\nc * d;\n").exits(2).says("stale");
    project.check("--mutation-report none.json").exits(2).says("none.json");
}

#[test]
fn fallbacks_and_origins_are_not_mutated_and_a_clamp_is() {
    let project = Project::new(
        "\
@ m.py
+def tail(text, marks):
+    marks = marks or []
+    at = text.rfind('-', 0)
+    return max(at + len(marks), 0)
@ test_m.py
+import m
+def test_tail():
+    assert m.tail('ab-c', ['x']) == 3
",
    );
    assert_eq!(survivors(project.check(&format!("{PYTEST} --mutate")).says("`0` made `1`")), [4]);
}

#[test]
fn a_table_shows_one_survivor_and_metadata_none() {
    let project = Project::new(
        "\
@ m.py
+__lazy_modules__ = ['json']
+RATES = {
+    'a': 2,
+    'b': 3,
+    'c': 4,
+}
+def rate(kind):
+    return RATES[kind]
@ test_m.py
+import m
+def test_rate():
+    assert m.rate('a') == 2
",
    );
    assert_eq!(survivors(&project.check(&format!("{PYTEST} --mutate"))), [4]);
}
