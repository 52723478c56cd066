//! Large changes, greedy tests, full disks, signals and incomplete clones, each at a small scale.

use crate::support::{Project, Run, SHOP};

const UNITTEST: &str = "--test-command 'python -m unittest'";
const CHECK: &str = "$WOULDFAIL check --test-command 'python -m unittest' --json $OUT/report.json";
const FILES: &str = "find . ! -type d -printf '%p %s %T@\\n' | sort";
/// Waits until no scratch tree is left, and no process that names one.
const ALL_GONE: &str = "for _ in $(seq 200); do
    ls -d $TMPDIR/wouldfail-* || grep -lsF \"TMPDIR=$TMPDIR/wouldfail-\" /proc/[0-9]*/environ | grep . || exit 0; sleep 0.05
done; exit 1";

#[track_caller]
fn assert_shop(run: &Run) {
    assert_eq!([2, 7].map(|line| run.exits(1).verdict_at("shop.py", line)), ["guarded", "unnoticed"], "{}", run.output);
}

fn verdicts(run: &Run, verdict: &str) -> usize {
    run.json["changes"].as_array().unwrap().iter().filter(|change| change["verdict"] == verdict).count()
}

/// The command that the fix of a run that cannot be judged gives.
#[track_caller]
fn advised_command(run: &Run) -> &str {
    run.exits(2).json["problem"]["fix"].as_str().unwrap().split('`').nth(1).unwrap()
}

/// A test that does this, in Python, whenever the change to `tax` is undone.
fn with_tax_undone(statement: &str) -> Project {
    let project = Project::new(SHOP);
    let test =
        "import os, subprocess, sys, unittest, shop\nclass T(unittest.TestCase):\n    def test_it(self):\n        ";
    project.write("test_it.py", format!("{test}if shop.tax(10) == 1: {statement}\n"));
    project
}

#[test]
fn every_change_of_hundreds_of_files_gets_a_verdict() {
    let files: String =
        (0..320).map(|n| format!("@ pkg/m{n}.py\n def f{n}():\n-    return 0\n+    return {n} + 1\n")).collect();
    let run = Project::new(&format!("{SHOP}{files}")).check(UNITTEST);
    assert_eq!((verdicts(run.exits(1), "guarded"), verdicts(&run, "unnoticed")), (1, 321));
    assert!(run.json["stats"]["test_runs"].as_u64().unwrap() < 20, "files that no test loads share their runs");
}

#[test]
fn namesakes_that_move_together_are_each_paired_with_their_own() {
    let module = |n: u32, side: char| {
        let header: String =
            (0..20).map(|line| format!("{side}# {} {n} {line}\n", side.to_string().repeat(60))).collect();
        format!("{header}{side}def main():\n{side}    return {n}\n")
    };
    let files: String =
        (0..40).map(|n| format!("@ old/m{n}.py\n{}@ new/m{n}.py\n{}", module(n, '-'), module(n, '+'))).collect();
    let run = Project::new(&files).check("--test-command false");
    assert_eq!(run.exits(0).verdict_at("new/m7.py", 22), "exempt");
}

#[test]
fn hundreds_of_changes_in_one_file_stay_apart() {
    let line = |n: u32, text: &str| match n % 10 {
        0 => format!("-{text} 0\n+{text} 1\n").replace('\n', ",\n"),
        _ => format!(" {text} 0,\n"),
    };
    let lines = |form: fn(u32) -> String| (0..1000).map(|n| line(n, &form(n))).collect::<String>();
    let (constants, entries) = (lines(|n| format!("K{n} =")), lines(|n| format!("    {n}:")));
    let (members, locals) = (lines(|n| format!("    m{n} =")), lines(|n| format!("    v{n} =")));
    let source = format!("@ big.py\n{constants} TABLE = {{\n{entries} }}\n class A:\n{members} def f():\n{locals}");
    let run = Project::new(&format!("{SHOP}{source}")).check(&format!("{UNITTEST} --max-changes 1"));
    let changes = run.json["changes"].as_array().unwrap().iter().filter(|change| change["path"] == "big.py");
    assert_eq!(changes.filter(|change| change["start_line"] == change["end_line"]).count(), 400);
}

#[test]
fn reformatted_files_of_a_large_change_are_exempt() {
    let file = |name| format!("@ {name}.py\n # {}\n-n=1\n+n = 1  #=> exempt\n", "x".repeat(600_000));
    Project::new(&format!("{SHOP}{}{}", file("a"), file("b"))).assert_verdicts(UNITTEST).exits(1);
}

#[test]
fn a_file_too_large_to_parse_is_judged_by_its_hunks() {
    let project = Project::new(&SHOP.replace("@ shop.py\n", &format!("@ shop.py\n # {}\n", "x".repeat(9 << 20))));
    project.assert_verdicts(UNITTEST).exits(1);
}

#[test]
fn a_child_that_outgrows_the_memory_is_ended_though_it_left_its_group() {
    let hog = "\"import time; held = b'x' * (300 << 20); time.sleep(600)\"";
    let project = with_tax_undone(&format!("subprocess.call([sys.executable, '-c', {hog}], start_new_session=True)"));
    // With the limits on time out of the way, only the one on memory can end it.
    let run = project.run(&format!("ulimit -m 200000; {CHECK} --base main --timeout 10m --budget 1m"));
    assert_eq!([2, 7].map(|line| run.verdict_at("shop.py", line)), ["guarded", "timed-out"], "{}", run.output);
    project.sh(ALL_GONE);
}

#[test]
fn a_scratch_tree_that_does_not_fit_cannot_be_judged() {
    let project = Project::new(SHOP);
    project.write("large.bin", vec![1; 200_000]);
    let run = project.run(&format!("trap '' XFSZ; ulimit -f 100; {CHECK} --base main"));
    run.exits(2).says("ran out of room").says("large.bin").says("set TMPDIR");
    project.sh(ALL_GONE);
}

#[test]
fn a_report_that_does_not_fit_is_not_left_half_written() {
    let project = Project::new(SHOP);
    project.check(UNITTEST);
    let run =
        project.run(&format!("trap '' XFSZ; ulimit -f 1; $WOULDFAIL check --base main {UNITTEST} --json $OUT/cut"));
    run.exits(2).says("cut` cannot be written");
    assert_eq!(project.sh("cat $OUT/cut"), "");
}

#[test]
fn a_cache_that_cannot_be_written_costs_no_verdict() {
    let project = Project::new(SHOP);
    project
        .assert_verdicts(&format!("{UNITTEST} --cache-dir $OUT/message/cache"))
        .exits(1)
        .says("cache cannot be written");
}

#[test]
fn a_signal_at_any_stage_leaves_the_checkout_as_it_was_and_nothing_else() {
    let stall = "setsid sleep 600 & touch $OUT/stalled; sleep 600";
    let project = with_tax_undone(&format!("os.system('{stall}')"));
    let before = project.sh(FILES);
    for stage in [format!("--setup-command '{stall}'"), String::new()] {
        for (signal, code) in [("INT", 2), ("TERM", 2), ("KILL", 137)] {
            let run = project.run(&format!(
                "set -m; rm -f $OUT/stalled; {CHECK} --base main --no-cache --timeout 10m {stage} &
                 until test -e $OUT/stalled; do kill -0 $!; sleep 0.02; done; kill -{signal} $!; wait $!"
            ));
            assert_eq!(run.exits(code).output.contains("The run was cancelled"), code == 2, "{}", run.output);
            project.sh(ALL_GONE);
            assert_eq!(project.sh(FILES), before);
        }
    }
}

#[test]
fn two_runs_share_a_checkout_and_a_cache() {
    let project = Project::new(SHOP);
    let other = format!("$WOULDFAIL check --base main {UNITTEST} --json $OUT/other.json");
    assert_shop(&project.run(&format!("{other} & {CHECK} --base main || code=$?; wait; exit $code")));
    assert_shop(&project.run("mv $OUT/other.json $OUT/report.json; exit 1"));
    assert_eq!(project.assert_verdicts(UNITTEST).json["stats"]["test_runs"], 0);
}

/// With a clone of the branch at `$OUT/clone`.
fn cloned(project: Project, options: &str) -> Project {
    project.sh(&format!("git config uploadpack.allowFilter true; git clone -q {options} file://$PWD $OUT/clone"));
    project
}

fn check_clone(project: &Project, before: &str, arguments: &str) -> Run {
    project.run(&format!("cd $OUT/clone\n{before}\n{CHECK} --base origin/main {arguments}"))
}

#[test]
fn a_partial_clone_is_told_how_to_fetch_what_it_lacks() {
    for filter in ["blob:none", "tree:0"] {
        let project = cloned(Project::new(SHOP), &format!("--filter={filter}"));
        assert_shop(&check_clone(&project, advised_command(&check_clone(&project, "", "")), ""));
    }
}

#[test]
fn a_version_that_a_partial_clone_lacks_does_not_decide_a_waiver() {
    let project = Project::new(SHOP);
    project.sh("sed -i 's/return 5/return 2 + 3/' shop.py; git commit -qam 'refactor: spell it out'");
    let project = cloned(project, "--filter=blob:none");
    let refused = check_clone(&project, "git diff origin/main", "");
    let run = check_clone(&project, advised_command(&refused), "");
    assert_shop(&run);
    assert_eq!(run.verdict_at("shop.py", 4), "waived");
}

#[test]
fn a_file_outside_a_sparse_checkout_is_neither_deleted_nor_passed_over() {
    let files = format!("{SHOP}@ far/same.py\n A = 1\n@ far/edited.py\n-B = 1\n+B = 2\n");
    let project = cloned(Project::new(&files), "--sparse");
    check_clone(&project, "", "").exits(2).says("`far/edited.py` has changed").says("git sparse-checkout add");
    let run = check_clone(&project, "", "--exclude edited.py");
    assert_shop(&run);
    assert_eq!(run.verdict_at("far/same.py", 1), "none");
}

#[test]
fn an_index_that_cannot_be_read_is_told_how_to_become_one_that_can() {
    for how in [
        "git sparse-checkout reapply --sparse-index",
        "git config core.splitIndex true; git update-index --split-index",
    ] {
        let project = cloned(Project::new(&format!("{SHOP}@ far/same.py\n A = 1\n")), "--sparse");
        assert_shop(&check_clone(&project, advised_command(&check_clone(&project, how, "")), ""));
    }
}

#[test]
fn a_linked_worktree_keeps_its_own_head_in_a_scratch_tree() {
    let setup = "--setup-command 'git log -1 --format=%s | grep fix'";
    assert_shop(&Project::new(SHOP).run(&format!(
        "GIT_DEFAULT_REF_FORMAT=reftable git clone -q --branch main . $OUT/clone
         git -C $OUT/clone worktree add -q $OUT/linked pr; cd $OUT/linked; {CHECK} --base main {setup}"
    )));
}

#[test]
fn a_repository_of_an_unknown_format_says_so() {
    let project = Project::new(SHOP);
    project.sh("git config core.repositoryformatversion 1; git config extensions.unheard true");
    project.check(UNITTEST).exits(2).says("extensions.unheard").says("fresh clone");
}
