//! Changed-line coverage: how a report and a diff meet, and the ways in which they fail to.

use crate::support::{Project, Run};

impl Run {
    /// The covered, uncovered and partial lines of a file, as in "1 2 | 3 |".
    #[track_caller]
    pub fn measures(&self, path: &str, expected: &str) -> &Self {
        let mut files = self.json["coverage"]["files"].as_array().into_iter().flatten();
        let file = files.find(|file| file["path"] == path).cloned().unwrap_or_default();
        let lines = |list: &str| file[list].as_array().into_iter().flatten().map(|line| format!("{line} ")).collect();
        let lists: [String; 3] = ["covered", "uncovered", "partial"].map(lines);
        assert_eq!(lists.join("| ").trim(), expected, "{path}\n{}", self.output);
        self
    }

    #[track_caller]
    pub fn finds(&self, rules: &[&str]) -> &Self {
        assert_eq!(self.rules(), rules, "{}", self.output);
        self
    }

    /// In a note or in the problem, where the terminal's wrapping cannot split it.
    #[track_caller]
    pub fn explains(&self, text: &str) -> &Self {
        let said = format!("{} {}", self.json["notes"], self.json["problem"]);
        assert!(said.contains(text), "no {text:?} in {said}");
        self
    }
}

/// One LCOV record, with a count for each line from the first on. A dot stands for a line with no count.
pub fn lcov(path: &str, counts: &str) -> String {
    let counted = counts.chars().zip(1..).filter(|(count, _)| *count != '.');
    format!(
        "SF:{path}\n{}end_of_record\n",
        String::from_iter(counted.map(|(count, line)| format!("DA:{line},{count}\n")))
    )
}

impl Project {
    /// Checks with these reports, named in this order.
    pub fn check_with(&self, reports: &[&str], arguments: &str) -> Run {
        let mut arguments = arguments.to_owned();
        for (number, report) in reports.iter().enumerate() {
            std::fs::write(self.out().join(format!("{number}.report")), report).unwrap();
            arguments += &format!(" --coverage $OUT/{number}.report");
        }
        self.check(&arguments)
    }
}

#[test]
fn a_file_that_the_reports_lack_is_named() {
    let project = Project::new("@ a.rb\n+run(1)\n@ new.rb\n+# A comment.\n+run(2)\n@ prose.rb\n+# Only a comment.");
    let run = project.check_with(&[&lcov("a.rb", "1")], "");
    run.exits(0).finds(&["unmeasured-file"]).says("new.rb");
    assert_eq!(run.json["coverage"]["unmeasured"], serde_json::json!(["new.rb"]));
    assert_eq!(run.json["findings"][0]["start_line"], 2);
}

#[test]
fn phpunit_clover_is_not_read_as_empty_cobertura() {
    let project = Project::new("@ src/a.php\n <?php\n+one();\n+two();");
    let file = r#"<file name="/app/src/a.php"><line num="2" type="stmt" count="1"/><line num="3" type="stmt" count="0"/></file>"#;
    project
        .check_with(&[&format!("<coverage><project>{file}</project></coverage>")], "")
        .measures("src/a.php", "2 | 3 |");
    project.check_with(&["<coverage><project/></coverage>"], "").exits(2).explains("names no source file");
}

#[test]
fn absence_from_one_report_is_not_a_hit() {
    let project = Project::new("@ a.py\n+one()\n+two()\n@ src/a.rs\n fn a() {\n+    one();\n+    two();\n }");
    let run = project.check_with(&[&lcov("a.py", "10"), &lcov("src/a.rs", "110")], "");
    run.measures("a.py", "1 | 2 |").measures("src/a.rs", "2 | 3 |");
}

#[test]
fn reports_merge_in_any_order() {
    let project = Project::new("@ a.c\n+one();\n+two();\n+if (a) b();\n+if (c) d();\n+if (e) f();");
    let first = "SF:a.c\nDA:1,1\nDA:2,0\nDA:3,1\nBRDA:3,0,0,1\nBRDA:3,0,1,0\nDA:4,1\nBRDA:4,0,0,0\nDA:5,0\nBRDA:5,9,9,-\nend_of_record\n";
    let second = "SF:a.c\nDA:1,0\nDA:3,1\nBRDA:3,0,0,0\nBRDA:3,0,1,1\nDA:4,1\nDA:5,1\nend_of_record\n";
    for reports in [[first, second], [second, first]] {
        project.check_with(&reports, "").measures("a.c", "1 3 5 | 2 | 4");
        project.check_with(&[&reports.concat()], "").measures("a.c", "1 3 5 | 2 | 4");
    }
}

#[test]
fn go_blocks_that_repeat_or_share_a_line() {
    let project = Project::new(
        "@ go.mod\n module shop\n@ a.go\n package shop\n+func F(n int) int {\n+\tif n > 9 {\n+\t\treturn 1\n+\t}\n\
         +\tif n < 0 { return 2 }\n+\treturn 3\n+}",
    );
    let blocks = ["2.19,3.11 1 0", "3.11,5.3 1 0", "6.2,6.11 1 1", "6.11,6.23 1 0", "7.2,7.10 1 1", "2.19,3.11 1 1"];
    let profile = format!("mode: set\n{}", blocks.map(|block| format!("shop/a.go:{block}\n")).concat());
    project.check_with(&[&profile], "").measures("a.go", "2 3 7 | 4 | 6");
}

#[test]
fn a_continuation_line_takes_its_statements_state() {
    let project = Project::new(
        "@ a.py\n def unused():\n     send(\n         1,\n-        2,\n+        3,\n     )\n+    # After it.\n\
         @ A.java\n class A {\n   void a() {\n+    int total =\n+        sum(\n+            1);\n   }\n }",
    );
    let run = project.check_with(&[&(lcov("a.py", "10") + &lcov("A.java", "...1"))], "");
    run.exits(1).measures("a.py", "| 4 |").measures("A.java", "3 4 5 | |");
}

#[test]
fn a_half_taken_branch_is_a_note_and_counts_as_run() {
    let project = Project::new("@ a.py\n+if late:\n     charge()");
    let report = "SF:a.py\nDA:1,1\nBRDA:1,0,0,1\nBRDA:1,0,1,0\nDA:2,1\nend_of_record\n";
    project.check_with(&[report], "--min-coverage 100").exits(0).measures("a.py", "| | 1").finds(&["partial-branch"]);
    project.write("wouldfail.toml", "[rules]\npartial-branch = 'error'");
    project.check_with(&[report], "").exits(1);
}

#[test]
fn comments_and_braces_take_no_state() {
    let project =
        Project::new("@ a.js\n function unused() {\n+  // One.\n+\n+  /* Two\n+     lines. */\n   return 1;\n-};\n+}");
    project.check_with(&[&lcov("a.js", "0000000")], "").exits(0).measures("a.js", "| |").finds(&[]);
}

#[test]
fn inline_rust_tests_do_not_count() {
    let project =
        Project::new("@ src/lib.rs\n pub fn a() {\n+    b();\n }\n+#[test]\n+fn test() {\n+    assert!(c());\n+}");
    project
        .check_with(&[&lcov("src/lib.rs", "000.111")], "")
        .measures("src/lib.rs", "| 2 |")
        .finds(&["unexecuted-file"]);
}

#[test]
fn ruby_between_nocov_comments_stays_out() {
    let project = Project::new("@ a.rb\n+one\n+# :nocov:\n+two\n+# :nocov:\n+three");
    project
        .check_with(&[r#"{"RSpec": {"coverage": {"/ci/a.rb": [1, null, 0, null, 0]}}}"#], "")
        .measures("a.rb", "1 | 5 |");
}

#[test]
fn lines_that_run_on_load_do_not_hide_an_unexecuted_file() {
    let project =
        Project::new("@ a.py\n+import os\n+@cached\n+def unused(a,\n+           b):\n+    one()\n+\n+    two()");
    let run = project.check_with(&[&lcov("a.py", "111.0.0")], "");
    run.exits(1).finds(&["unexecuted-file"]);
    assert_eq!([&run.json["findings"][0]["start_line"], &run.json["findings"][0]["end_line"]], [5, 7]);
    project.write("wouldfail.toml", "[rules]\nunexecuted-file = 'off'");
    project.check_with(&[&lcov("a.py", "111.0.0")], "").exits(0).finds(&["settings-changed", "uncovered-lines"]);
}

#[test]
fn missed_lines_are_grouped_and_gated() {
    let project = Project::new("@ a.py\n+a()\n+b()\n+# Between.\n+c()\n d()\n+e()\n+f()\n+g()");
    let report = lcov("a.py", "10.00011");
    project.check_with(&[&report], "--min-coverage 50").exits(0).finds(&["uncovered-lines"; 2]);
    let run = project.check_with(&[&report], "--min-coverage 50.1");
    run.exits(1).finds(&["low-coverage", "uncovered-lines", "uncovered-lines"]).says("3 of 6");
    project.check("--min-coverage 1").exits(2).explains("needs a coverage report");
}

#[test]
fn a_report_of_an_older_version_is_stale() {
    let project = Project::new("@ a.rb\n+# One.\n+# Two.\n+# Three.\n start\n stop\n@ b.c\n-old();\n+new();");
    for (report, sign) in [
        (lcov("b.c", "111"), "it has line 3"),
        (r#"{"RSpec": {"coverage": {"a.rb": [1, 1]}}}"#.to_owned(), "written for 2 lines"),
        (format!("SF:b.c\nDA:1,1,{:x}\nend_of_record\n", md5::compute("old();")), "checksum"),
        (lcov("a.rb", "11"), "code on line 2"),
    ] {
        project.check_with(&[&report], "").exits(2).explains("is stale").explains(sign);
    }
    project.check_with(&[&lcov("b.c", "11")], "").exits(0);
    project.check_with(&[&format!("SF:b.c\nDA:1,1,{:x}\nend_of_record\n", md5::compute("new();"))], "").exits(0);
}

#[test]
fn a_report_older_than_the_file_gives_a_note_and_yields_to_a_newer_one() {
    let project = Project::new("@ a.py\n+run()");
    project.write("lcov.info", lcov("a.py", "1"));
    project.sh("touch -d yesterday lcov.info");
    project.check("").exits(0).measures("a.py", "1 | |").explains("was saved after");
    project.write("coverage/lcov.info", lcov("a.py", "0"));
    project.check("").exits(1).measures("a.py", "| 1 |");
}

#[test]
fn optional_lcov_fields_are_not_misread() {
    let project = Project::new("@ a.c\n+one();\n+two();");
    let report = "TN:\nSF:a.c\nVER:2\nFN:1,2,f\nDA:1,1,SFabc\nBRDA:1,None,0,1\nDA:2,0\nend_of_record\n";
    project.check_with(&[report], "").measures("a.c", "1 | 2 |");
}

#[test]
fn a_bad_report_stops_the_run_only_when_it_is_named() {
    let project = Project::new("@ a.py\n+run()");
    project.write("lcov.info", lcov("a.py", "1"));
    project.write("coverage.xml", "<coverage><packages>");
    project.check("").exits(0).explains("`coverage.xml` is cut off. It was set aside.");
    project.check("--coverage lcov.info --coverage coverage.xml").exits(2).explains("is cut off");
    project.check("--coverage lcov.info --coverage 'missing/*.xml'").exits(2).explains("missing/*.xml");
}

#[test]
fn reports_are_found_where_tools_write_them_and_nowhere_else() {
    let project = Project::new(
        "@ .gitignore\n *\n !*.py\n !*.csproj\n !*/\n@ a.py\n+run()\n@ Shop.Tests/Shop.csproj\n <Project/>",
    );
    let usual = [
        "Shop.Tests/TestResults/0a1b/coverage.cobertura.xml",
        "build/logs/clover.xml",
        "build/reports/jacoco/test/jacocoTestReport.xml",
        "build/reports/kover/report.xml",
        "cover.out",
        "coverage/.resultset.json",
        "coverage/unit/lcov.info",
        "target/site/jacoco-aggregate/jacoco.xml",
    ];
    let others =
        ["build/report.xml", "coverage/coverage-summary.json", "node_modules/p/lcov.info", "target/debug/lcov.info"];
    usual.iter().chain(&others).for_each(|path| project.write(path, lcov("a.py", "1")));
    assert_eq!(project.check("").json["coverage"]["reports"], serde_json::json!(usual));
}
