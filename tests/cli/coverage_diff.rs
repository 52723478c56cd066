//! The changed lines that coverage is laid over, whatever the history, the names and git's settings are.

use crate::coverage::lcov;
use crate::support::Project;

#[test]
fn a_merge_commit_is_measured_in_its_own_lines() {
    let project = Project::new("@ a.py\n a()\n b()\n c()\n-d(1)\n+d(2)");
    project.sh("git checkout -q main; sed -i '1i x()\\ny()' a.py; git commit -qam moved
                git checkout -q --detach; git merge -q --no-edit pr");
    project.check_with(&[&lcov("a.py", "111110")], "").measures("a.py", "| 6 |");
}

#[test]
fn a_shallow_clone_with_no_merge_base_is_not_an_empty_diff() {
    let project = Project::new("@ a.py\n+run()");
    project.write("../lcov.info", lcov("a.py", "0"));
    let run = project.run(
        "git clone -q --depth 1 --no-single-branch file://$PWD $OUT/clone; cd $OUT/clone
         $WOULDFAIL check --base main --coverage $OUT/lcov.info --json $OUT/report.json",
    );
    run.exits(2).explains("shallow");
}

#[test]
fn names_with_accents_and_spaces_are_measured() {
    let project = Project::new("@ café.py\n+run(1)\n@ my file.py\n+run(2)");
    let run = project.check_with(&[&(lcov("café.py", "0") + &lcov("my file.py", "0"))], "");
    run.measures("café.py", "| 1 |").measures("my file.py", "| 1 |");
}

#[test]
fn contents_and_git_settings_do_not_move_the_changed_lines() {
    let project = Project::new("@ a.c\n one();\n--- a/x\n+++ b/y\n two();");
    for setting in ["true", "git config diff.mnemonicPrefix true", "echo '*.c binary' > .gitattributes"] {
        project.sh(setting);
        project.check_with(&[&lcov("a.c", "101")], "").measures("a.c", "| 2 |");
    }
}

#[test]
fn a_rename_owes_only_its_edits() {
    let project = Project::new("");
    project.sh(
        "seq -f 'one(%g)' 100 > a.py; seq -f 'two(%g)' 100 > b.py; git add -A; git commit -qm files; git branch -f main
                git config diff.renames false; git mv a.py edited.py; git mv b.py moved.py
                sed -i 50s/one/other/ edited.py; git commit -qam 'fix: move'",
    );
    let report = lcov("edited.py", &"0".repeat(100)) + &lcov("moved.py", &"0".repeat(100));
    project.check_with(&[&report], "").measures("edited.py", "| 50 |").measures("moved.py", "| |");
}

#[test]
fn changes_with_no_text_lines_are_passed_over() {
    let project = Project::new("@ a.py\n run()\n@ gone.py\n-run(1)\n@ lost.py\n-run(2)");
    project.write("image.c", b"\0\x01");
    project.write("latin.py", b"say('caf\xe9')\n");
    let report = lcov("a.py", "1") + &lcov("latin.py", "1");
    let run = project.check_with(&[&report], "");
    run.exits(0).finds(&[]).measures("latin.py", "1 | |");
    assert_eq!(run.json["left_out"], serde_json::json!([{"reason": "binaries", "files": 1}]));
    project.sh("git clean -qf; git reset -q --hard main");
    project.check_with(&[&report], "--min-coverage 100").exits(0).finds(&[]);
}

#[test]
fn excludes_are_relative_to_the_root_and_counted() {
    let project = Project::new("@ gen/a/b.py\n+run(1)\n@ src/gen/c.py\n+run(2)");
    let run = project.check_with(&[&(lcov("gen/a/b.py", "0") + &lcov("src/gen/c.py", "1"))], "--exclude 'gen/**'");
    run.exits(0).measures("gen/a/b.py", "| |").measures("src/gen/c.py", "1 | |");
    assert_eq!(run.json["left_out"], serde_json::json!([{"reason": "excluded", "files": 1}]));
}
