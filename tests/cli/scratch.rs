//! Scratch trees hold what tests need, lead nowhere back, and leave nothing behind.

use crate::support::{PYTEST, Project, SHOP};

const PACKAGE: &str = "\
@ .gitignore
 .venv/
 *.egg-info/
 build/
@ pyproject.toml
 [project]
 name = 'ship'
 version = '1'
@ src/ship/__init__.py
 def free(total):
-    return total > 50
+    return total >= 50  #=> guarded

 def fee():
-    return 4
+    return 5  #=> unnoticed
@ tests/test_ship.py
+import subprocess, sys, unittest, ship
+
+class Ship(unittest.TestCase):
+    def test_child_with_no_environment(self):
+        code = 'import ship; print(ship.free(50), ship.fee() > 0)'
+        self.assertEqual(subprocess.check_output([sys.executable, '-c', code], env={}), b'True True\\n')
";

/// An environment with the project installed, by the shared tools' pip and setuptools.
fn installed(folder: &str, how: &str) -> Project {
    let project = Project::new(PACKAGE);
    project.sh(&format!(
        "python -m venv --without-pip {folder}; pip install -q --no-build-isolation --no-deps --prefix {folder} {how} ."
    ));
    project
}

#[test]
fn an_editable_install_follows_the_scratch_tree() {
    installed("$OUT/env", "-e").assert_verdicts("--test-command '../env/bin/python -m unittest discover tests'");
}

#[test]
fn a_path_that_only_passes_through_the_checkout_still_leads_beside_it() {
    let project = Project::new(SHOP);
    project
        .sh("mkdir $OUT/bin; printf '#!/bin/sh\\nexec python -m unittest' > $OUT/bin/suite; chmod +x $OUT/bin/suite");
    project.run("PATH=$PWD/../bin:$PATH $WOULDFAIL check --base main --test-command suite").exits(1);
}

#[test]
fn an_environment_inside_the_checkout_is_not_written_to() {
    installed(".venv", "-e").assert_verdicts("--test-command \"$PWD/.venv/bin/python -m unittest discover tests\"");
}

#[test]
fn a_copied_install_is_followed_and_a_stale_one_is_refused() {
    let project = installed("$OUT/env", "");
    let command = "--no-cache --test-command '$OUT/env/bin/python -m unittest discover tests'";
    project.assert_verdicts(command);
    project.sh("echo '# older' >> $OUT/env/lib/*/site-packages/ship/__init__.py");
    assert_eq!(project.check(command).exits(2).says("pip install -e").rules(), [""; 0]);
}

#[test]
fn the_setup_command_runs_once_and_its_files_reach_every_tree() {
    let project = Project::new(SHOP);
    project.write("test_made.py", "def test_made():\n    assert open('made').read() == 'yes\\n'\n");
    project.assert_verdicts(&format!("{PYTEST} --setup-command 'echo yes > made; echo ran >> $OUT/setups'"));
    assert_eq!(project.sh("cat $OUT/setups"), "ran\n");
}

#[test]
fn tests_may_use_git_and_links_without_reaching_the_checkout() {
    let project = Project::new(SHOP);
    project.write("node_modules/dep/index.js", "");
    project.write(
        "test_writes.py",
        "import subprocess\ndef test_writes():\n    assert subprocess.check_output('git log -1 --format=%s main', shell=True) == b'base\\n'\n    \
         assert b'secret' not in subprocess.check_output('git config -l', shell=True)\n    \
         subprocess.check_call('git tag -f t && echo x >> link && echo x >> node_modules/dep/index.js', shell=True)\n    \
         assert open('data').read() == 'x\\n'\n",
    );
    project.sh("touch data; ln -s $PWD/data link; git config http.extraheader secret; git remote add origin https://me:secret@example.com/r");
    project.assert_verdicts(PYTEST).exits(1);
}

#[test]
fn what_one_run_writes_does_not_answer_for_the_next() {
    let project = Project::new(SHOP);
    project.write(
        "test_once.py",
        "import os\ndef test_once():\n    assert not os.path.exists('stamp')\n    open('stamp', 'w')\n",
    );
    assert_eq!(project.assert_verdicts(&format!("{PYTEST} --jobs 1")).rules(), ["unnoticed"]);
}

#[test]
fn a_linked_worktree_and_a_package_in_a_subfolder_work() {
    let project = Project::new(&SHOP.replace("@ ", "@ api/"));
    project.sh("git worktree add -q --detach $OUT/linked pr");
    let run =
        project.run("cd $OUT/linked/api; $WOULDFAIL check --base main --test-command pytest --json $OUT/report.json");
    assert_eq!([2, 7].map(|line| run.verdict_at("api/shop.py", line)), ["guarded", "unnoticed"]);
}

#[test]
fn no_signal_leaves_a_process_or_a_tree() {
    let project = Project::new(SHOP);
    project.write("test_slow.py", "import os, time\ndef test_slow():\n    open(os.environ['OUT'] + '/pid', 'w').write(str(os.getpid()))\n    time.sleep(600)\n");
    for (signal, code) in [("TERM", 2), ("KILL", 137)] {
        let run = project.run(&format!(
            "rm -f $OUT/pid; $WOULDFAIL check --base main --jobs 1 {PYTEST} --json $OUT/report.json & until test -s $OUT/pid; do sleep 0.1; done
             kill -{signal} $!; wait $!"
        ));
        run.exits(code);
        project.sh("for _ in $(seq 100); do ls -d $TMPDIR/wouldfail-* || grep -s '^State:.*[RS] ' /proc/$(cat $OUT/pid)/status || exit 0; sleep 0.1; done; exit 1");
    }
}

#[test]
fn a_daemon_and_a_flood_of_output_are_contained() {
    let project = Project::new(SHOP);
    project.write("test_leak.py", "import os\ndef test_leak():\n    os.system('setsid sleep 600 & echo $! >> $OUT/pids; yes | head -c 40000000')\n");
    project.assert_verdicts("--test-command 'pytest -s'");
    project.sh("for pid in $(cat $OUT/pids); do test ! -e /proc/$pid; done");
}
