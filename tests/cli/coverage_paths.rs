//! Coverage reports whose paths are not the repository's.

use crate::coverage::lcov;
use crate::support::Project;

fn jacoco(package: &str, file: &str, line: u32) -> String {
    let file = format!(r#"<sourcefile name="{file}"><line nr="{line}" mi="2" ci="0"/></sourcefile>"#);
    format!(r#"<report><package name="{package}">{file}</package></report>"#)
}

fn cobertura(sources: &[&str], file: &str) -> String {
    let sources = String::from_iter(sources.iter().map(|source| format!("<source>{source}</source>")));
    let class = |name| format!(r#"<class filename="{name}"><lines><line number="1" hits="1"/></lines></class>"#);
    let classes = [file, "only.py"].map(class).concat();
    format!(r#"<coverage lines-valid="3"><sources>{sources}</sources><packages>{classes}</packages></coverage>"#)
}

#[test]
fn a_jvm_package_is_found_in_its_module_or_the_run_stops() {
    let project = Project::new(
        "@ m1/src/main/java/p/A.java\n package p;\n class A {\n+  int a() { return 1; }\n }\n\
         @ m2/src/main/java/other/p/A.java\n package other.p;\n class A {\n\n }",
    );
    project.check_with(&[&jacoco("p", "A.java", 3)], "").exits(1).measures("m1/src/main/java/p/A.java", "| 3 |");
    project.check_with(&[&jacoco("q", "A.java", 3)], "").exits(2).explains("matches no file").explains("q/A.java");
}

#[test]
fn a_kotlin_file_is_found_by_the_package_that_it_declares() {
    let project = Project::new(
        "@ src/main/kotlin/A.kt\n package x.y\n+fun a() = 1\n@ src/main/kotlin/z/A.kt\n package z\n+fun a() = 1",
    );
    let run = project.check_with(&[&jacoco("x/y", "A.kt", 2)], "");
    run.measures("src/main/kotlin/A.kt", "| 2 |").measures("src/main/kotlin/z/A.kt", "| |");
}

#[test]
fn an_unchanged_namesake_keeps_its_own_coverage() {
    let project = Project::new("@ src/a.py\n+run(1)\n@ web/src/a.py\n run(2)");
    project.check_with(&[&lcov("/ci/web/src/a.py", "1")], "").measures("src/a.py", "| |").finds(&["unmeasured-file"]);
}

#[test]
fn each_package_of_a_monorepo_has_its_own_report() {
    let project = Project::new("@ a/src/index.js\n+start(1);\n@ b/src/index.js\n+start(2);");
    project.write("a/coverage/lcov.info", lcov("src/index.js", "1"));
    project.write("b/coverage/lcov.info", lcov("src/index.js", "0"));
    for arguments in ["", "--coverage '**/lcov.info'"] {
        project.check(arguments).measures("a/src/index.js", "1 | |").measures("b/src/index.js", "| 1 |");
    }
    project.check("--working-directory b --coverage coverage/lcov.info").measures("b/src/index.js", "| 1 |");
    project.check_with(&[&lcov("src/index.js", "1")], "").exits(2).explains("ambiguous");
    project.check_with(&[&lcov("src/index.js", "1")], "--working-directory b").measures("b/src/index.js", "1 | |");
}

#[test]
fn an_inferred_prefix_and_an_installed_copy_are_pointed_out() {
    let project = Project::new("@ src/p/a.py\n+run()");
    let run = project.check_with(&[&lcov("/app/p/a.py", "1")], "");
    run.measures("src/p/a.py", "1 | |").explains("`/app/` was taken to be `src/`");
    let run = project.check_with(&[&lcov(".tox/py/lib/python3.12/site-packages/p/a.py", "1")], "");
    run.measures("src/p/a.py", "1 | |").explains("installed copy");
}

#[test]
fn a_mapping_overrides_what_would_be_inferred() {
    let project = Project::new("@ a.py\n+run(1)\n@ backend/a.py\n+run(2)");
    for (name, mapping) in
        [("/app/a.py", "/app=backend"), ("a.py", "=./backend/"), ("C:\\app\\a.py", "C:\\app=backend")]
    {
        project.write("lcov.info", lcov(name, "1"));
        project.check("--coverage lcov.info").measures("a.py", "1 | |");
        let run = project.check(&format!("--coverage '*.info' --coverage 'lcov.info::{mapping}'"));
        run.measures("backend/a.py", "1 | |").measures("a.py", "| |");
    }
    project.check("--coverage lcov.info::C:/app=typo").exits(2).explains("matches no file");
    project.check("--coverage lcov.info::backend").exits(2).explains("FROM=TO");
}

#[test]
fn a_name_under_two_source_roots_credits_neither() {
    let project = Project::new("@ a/util.py\n+run(1)\n@ b/util.py\n+run(2)\n@ a/only.py\n run(3)");
    let run = project.check_with(&[&cobertura(&["/ci/a", "/ci/b"], "util.py")], "");
    run.finds(&["unmeasured-file"; 2])
        .explains("could be `a/util.py` or `b/util.py`")
        .explains("more lines than it lists");
}

#[test]
fn white_space_around_a_source_root_does_not_count() {
    let project = Project::new("@ a&b/util.py\n+run(1)\n@ c/util.py\n run(2)");
    project.check_with(&[&cobertura(&["\n    /ci/a&amp;b\n  "], "util.py")], "").measures("a&b/util.py", "1 | |");
}

#[test]
fn go_import_paths_follow_each_go_mod() {
    let project = Project::new(
        "@ go.mod\n module example.com/shop // the root\n@ a.go\n package a\n+func A() { a() }\n\
         @ api/go.mod\n module example.com/api/v2\n@ api/a.go\n package a\n+func A() { a() }",
    );
    let profile = "mode: set\nexample.com/api/v2/a.go:2.10,2.17 1 0\nexample.com/other/a.go:2.10,2.17 1 1\n";
    project.check_with(&[profile], "").measures("api/a.go", "| 2 |").measures("a.go", "| |");
}
