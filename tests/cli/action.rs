//! `wouldfail action`, started as the runner starts it, on clones made as actions/checkout makes them.

use serde_json::{Value, json};

use crate::support::{Project, Run};

const POOL: &str = "
@ pool.py
 def name():
     return 'pool'
 
 def size():
     base = 1
     extra = base
-    return 4 + extra
+    return 8 + extra
@ test_pool.py
 import unittest
 from pool import size
 
 class Pool(unittest.TestCase):
     def test_positive(self):
         self.assertGreater(size(), 0)
";

const TESTS: &str = "'INPUT_TEST-COMMAND=python -m unittest'";
const MAIN_MOVES: &str = "git checkout -q main; sed -i '1i # one\\n# two' pool.py; git commit -qam 'main moves'";
const TEST_MERGE: &str = "git checkout -q --detach main; git merge -q --no-ff -m merge pr";

/// The project's own repository is `origin`, and its HEAD is what the job checks out.
struct Job {
    project: Project,
}

impl Job {
    /// `history` runs in `origin`. In it, `commits N` adds N empty commits to the branch that is checked out.
    fn new(history: &str) -> Self {
        Self::fetching(history, "--depth=1")
    }

    fn fetching(history: &str, options: &str) -> Self {
        let project = Project::new(POOL);
        project.sh(&format!(
            "commits() {{ for n in $(seq $1); do git commit -q --allow-empty -m \"$(git branch --show-current) $n\"; done; }}
             {history}
             git config uploadpack.allowFilter true
             sha=$(git rev-parse HEAD) origin=$PWD
             git init -q $OUT/workspace; cd $OUT/workspace
             git remote add origin file://$origin
             git fetch -q --no-tags {options} origin +$sha:refs/remotes/pull/1/merge
             git sparse-checkout disable; git config --unset-all extensions.worktreeConfig
             git checkout -q refs/remotes/pull/1/merge"
        ));
        Self { project }
    }

    fn id(&self, revision: &str) -> String {
        self.project.sh(&format!("git rev-parse {revision}")).trim().to_owned()
    }

    fn script(&self, event: &str, mut payload: Value, variables: &str) -> String {
        payload["repository"] = json!({ "default_branch": "main" });
        std::fs::write(self.project.out().join("event.json"), payload.to_string()).unwrap();
        format!(
            "cd $OUT/workspace; rm -f $OUT/summary.md $OUT/outputs
             exec env -u WOULDFAIL_CACHE_DIR GITHUB_EVENT_NAME={event} GITHUB_EVENT_PATH=$OUT/event.json \
             GITHUB_WORKSPACE=$PWD GITHUB_SERVER_URL=https://github.com GITHUB_REPOSITORY=acme/shop \
             GITHUB_STEP_SUMMARY=$OUT/summary.md GITHUB_OUTPUT=$OUT/outputs RUNNER_TEMP=$OUT/temp \
             INPUT_BASE= INPUT_MUTATE= INPUT_JSON=$OUT/report.json {variables} $WOULDFAIL action"
        )
    }

    fn on(&self, event: &str, payload: Value, variables: &str) -> Run {
        self.project.run(&self.script(event, payload, variables))
    }

    /// Its `base.sha` lags behind, as GitHub's can.
    fn pull_request_event(&self) -> Value {
        let base = json!({ "ref": "main", "sha": self.id("$(git rev-list --max-parents=0 main)") });
        json!({ "pull_request": { "base": base, "head": { "sha": self.id("pr") } } })
    }

    fn pull_request(&self, variables: &str) -> Run {
        self.on("pull_request", self.pull_request_event(), variables)
    }

    fn push(&self, branch: &str, before: &str, forced: bool) -> Run {
        self.on("push", json!({ "ref": format!("refs/heads/{branch}"), "before": before, "forced": forced }), "")
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.project.out().join(name)).unwrap()
    }

    /// Requires this base, and that the clone and `origin` agree on the commits since it.
    #[track_caller]
    fn assert_base(&self, run: &Run, revision: &str) {
        let base = self.id(revision);
        assert_eq!(run.json["base"], base, "{}", run.output);
        let commits = |clone: &str| self.project.sh(&format!("git -C {clone} rev-list {base}..HEAD | sort"));
        assert_eq!(commits("$OUT/workspace"), commits("."));
    }

    fn is_shallow(&self) -> bool {
        self.project.sh("git -C $OUT/workspace rev-parse --is-shallow-repository").trim() == "true"
    }
}

#[test]
fn annotations_use_the_pull_requests_lines_and_the_rest_the_checkouts() {
    let job = Job::new(&format!("{MAIN_MOVES}; {TEST_MERGE}"));
    let run = job.pull_request(&format!("{TESTS} INPUT_SARIF=$OUT/workspace/out/r.sarif"));
    run.exits(1).says("::error file=pool.py,line=7,endLine=7,");
    job.assert_base(&run, "main");
    assert_eq!(run.verdict_at("pool.py", 9), "unnoticed");
    assert!(job.read("summary.md").contains(&format!("acme/shop/blob/{}/pool.py#L9)", job.id("HEAD"))));
    for output in ["conclusion=fail", "changes=1", "unguarded=1", "errors=1", "sarif=out/r.sarif", "markdown="] {
        assert!(job.read("outputs").lines().any(|line| line == output), "{output}");
    }
    assert_eq!(
        job.project.sh("git -C $OUT/workspace for-each-ref --format='%(refname)'"),
        "refs/remotes/pull/1/merge\n"
    );
}

#[test]
fn an_annotation_follows_a_rename_on_the_base_branch() {
    let job = Job::new(&format!("{MAIN_MOVES}; git mv pool.py lake.py; git commit -qm rename; {TEST_MERGE}"));
    job.project.sh("printf 'SF:lake.py\\nDA:9,0\\nend_of_record\\n' > $OUT/lcov.info");
    job.pull_request("INPUT_COVERAGE=$OUT/lcov.info").exits(1).says("::error file=pool.py,line=7,").says("lake.py:9");
}

#[test]
fn waivers_come_from_the_pull_requests_own_commits_alone() {
    let skip = "git commit -q --allow-empty -m note -m 'Wouldfail-Skip: pool.py tuned by hand'";
    let on_main = Job::new(&format!("git checkout -q main; {skip}; commits 3; git rebase -q main pr; {TEST_MERGE}"));
    on_main.pull_request(TESTS).exits(1);
    let deep_in_the_branch = Job::new(&format!("{skip}; commits 40; {TEST_MERGE}"));
    deep_in_the_branch.pull_request(TESTS).exits(0).says("tuned by hand");
}

#[test]
fn a_clone_is_deepened_no_further_than_it_takes() {
    let history = "git checkout -q main; commits 60; git rebase -q main pr; commits 2; git checkout -q main; commits 3";
    let job = Job::new(&format!("{history}; {TEST_MERGE}"));
    job.assert_base(&job.pull_request(""), "main");
    assert!(job.is_shallow());
}

#[test]
fn a_branch_stacked_on_one_that_was_merged_does_not_inherit_its_commits() {
    let job = Job::new(&format!(
        "git checkout -qb lower main; commits 1; git rebase -q lower pr; git checkout -q lower; commits 50
         git checkout -q main; git merge -q --no-ff -m 'merge lower' lower; {TEST_MERGE}"
    ));
    job.assert_base(&job.pull_request(""), "main");
}

#[test]
fn a_deepened_clone_agrees_with_the_whole_history_on_any_graph() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let branches = ["main", "main", "side", "pr"];
        // git fast-import keeps each branch's tip, and mark N is the Nth commit.
        let mut stream = String::new();
        for branch in ["main", "side", "pr"] {
            stream += &format!("reset refs/heads/new-{branch}\nfrom refs/heads/main\n");
        }
        for number in 1..400 {
            let branch = branches[random.usize(..if number < 300 { 3 } else { 4 })];
            let time = 4_000_000_000_u64 + number;
            stream +=
                &format!("commit refs/heads/new-{branch}\nmark :{number}\ncommitter T <t@t> {time} +0000\ndata 0\n");
            if number > 1 && random.u8(..12) == 0 {
                stream += &format!("merge :{}\n", random.u64(1..number));
            }
        }
        let job = Job::new(&format!(
            "git fast-import --quiet <<'END'\n{stream}END
             git branch -f main new-main; git reset -q --hard new-pr; git checkout -q --detach main
             git reset -q --hard $(git commit-tree -m merge -p main -p pr main^{{tree}})"
        ));
        job.assert_base(&job.pull_request(""), "main");
    }
}

#[test]
fn the_branch_itself_is_compared_with_its_merge_base() {
    let job = Job::new(&format!(
        "{MAIN_MOVES}; git checkout -q pr; git merge -q -m update main; git checkout -q main
                                 commits 40; git checkout -q pr"
    ));
    job.assert_base(&job.pull_request(""), "pr^2");
}

#[test]
fn a_full_clone_stays_full() {
    let job = Job::fetching("git checkout -q main; commits 2; git checkout -q pr", "");
    job.assert_base(&job.pull_request(""), "pr^");
    assert!(!job.is_shallow());
}

#[test]
fn a_partial_clone_gets_the_files_that_it_lacks() {
    for filter in ["blob:none", "tree:0"] {
        let job = Job::fetching(&format!("{MAIN_MOVES}; {TEST_MERGE}"), &format!("--depth=1 --filter={filter}"));
        job.pull_request(TESTS).exits(1).says("::error file=pool.py,line=7,");
    }
}

#[test]
fn a_checkout_without_the_pull_request_is_not_a_pass() {
    Job::new("git checkout -q main").pull_request(TESTS).exits(2).says("does not hold the pull request's last commit");
}

#[test]
fn history_that_cannot_be_fetched_says_how_to_check_out() {
    let job = Job::new(TEST_MERGE);
    job.project.sh("git -C $OUT/workspace remote set-url origin $OUT/gone");
    job.pull_request(TESTS).exits(2).says("fetch-depth: 0").says("::error title=wouldfail cannot judge::");
    assert!(job.read("outputs").starts_with("conclusion=cannot-judge\n"));
}

#[test]
fn a_push_is_compared_with_what_was_there_before() {
    let job = Job::new("commits 2");
    job.assert_base(&job.push("pr", &job.id("pr~1"), false), "pr~1");
    job.assert_base(&job.push("pr", &"0".repeat(40), false), "main");
    job.assert_base(&job.push("pr", &"1".repeat(40), true), "main");
    job.push("main", &"1".repeat(40), true).exits(2);
}

#[test]
fn a_push_that_merges_the_default_branch_does_not_answer_for_it() {
    let job = Job::new(&format!("{MAIN_MOVES}; git checkout -q pr; git merge -q -m update main"));
    job.assert_base(&job.push("pr", &job.id("pr^"), false), "main");
}

#[test]
fn a_merge_group_is_compared_with_its_parent() {
    let job = Job::new("commits 2");
    job.assert_base(&job.on("merge_group", json!({ "merge_group": { "base_sha": job.id("pr~2") } }), ""), "pr~2");
}

#[test]
fn any_other_event_is_compared_with_the_default_branch() {
    let job = Job::new("");
    job.assert_base(&job.on("workflow_dispatch", json!({}), ""), "main");
    Job::new("git checkout -q main").on("schedule", json!({}), TESTS).exits(0).says("nothing was compared");
}

#[test]
fn the_base_input_beats_the_event() {
    for name in ["main", "origin/main", "v1", "HEAD~3", "$(git -C $OUT/repo rev-parse main)"] {
        let job = Job::new("git tag -am release v1 main; commits 2");
        job.assert_base(&job.pull_request(&format!("INPUT_BASE={name}")), "main");
    }
    Job::new("").pull_request("INPUT_BASE=--nowhere").exits(2).says("The base `--nowhere` is not a branch");
}

#[test]
fn a_base_relative_to_head_needs_no_credentials_if_the_clone_has_it() {
    let job = Job::fetching("commits 2", "--depth=2");
    job.project.sh("git -C $OUT/workspace remote set-url origin $OUT/gone");
    job.assert_base(&job.pull_request("INPUT_BASE=HEAD~1"), "HEAD~1");
}

#[test]
fn the_commit_is_judged_and_not_what_earlier_steps_left() {
    let job = Job::new(TEST_MERGE);
    job.project.sh("cd $OUT/workspace; echo 'X = 1' > extra.py; echo 'exclude = \"*\"' > wouldfail.toml");
    assert_eq!(job.pull_request(TESTS).exits(1).json["changes"].as_array().unwrap().len(), 1);
}

#[test]
fn no_project_code_runs_under_pull_request_target() {
    let job = Job::new("");
    for input in ["TEST", "SETUP"] {
        let command = format!("\"INPUT_{input}-COMMAND=touch $OUT/ran\"");
        job.on("pull_request_target", job.pull_request_event(), &command).exits(2).says("`on: pull_request`");
    }
    job.project
        .run("GITHUB_EVENT_NAME=pull_request_target $WOULDFAIL check --test-command \"touch $OUT/ran\"")
        .exits(2);
    assert!(!job.project.out().join("ran").exists());
}

#[test]
fn inputs_are_read_as_their_flags() {
    let job = Job::new(TEST_MERGE);
    job.pull_request(&format!("{TESTS} INPUT_EXCLUDE=$'other.py\\r\\n\\n  pool.py\\n' INPUT_EXHAUSTIVE=false"))
        .exits(0);
    job.pull_request(&format!("{TESTS} INPUT_FAIL-ON=never")).exits(0).says("::error ");
    job.pull_request("INPUT_TEST_COMMAND=x").says("no input `test_command`. Did you mean `test-command`?");
    for (inputs, message) in [
        ("INPUT_BUDGET=soon", "expected a time"),
        ("INPUT_COMMAND=marge", "Did you mean `merge`?"),
        ("INPUT_COMMAND=action", "no command `action`"),
        ("INPUT_ARGUMENTS=x", "`arguments` does not apply to `check`"),
        ("INPUT_COMMAND=merge INPUT_ARGUMENTS=x INPUT_JOBS=2", "`jobs` does not apply to `merge`"),
    ] {
        assert_eq!(job.pull_request(inputs).exits(2).says(message).json["conclusion"], "cannot-judge");
    }
}

#[test]
fn the_container_names_the_line_to_change_for_a_missing_tool() {
    let job = Job::new(TEST_MERGE);
    let command =
        "'INPUT_TEST-COMMAND=no-such-runner test' GITHUB_ACTION_REPOSITORY=acme/wouldfail GITHUB_ACTION_REF=v1";
    job.pull_request(&format!("{command} WOULDFAIL_CONTAINER=1")).exits(2).says("`uses: acme/wouldfail/host@v1`");
    assert!(!job.pull_request(command).exits(2).output.contains("uses:"));
}

#[test]
fn verdicts_are_kept_where_the_job_can_save_them() {
    let job = Job::new(TEST_MERGE);
    let reused = || job.pull_request(TESTS).exits(1).json["changes"][0]["reused"] == true;
    assert_eq!([reused(), reused()], [false, true]);
    job.project.sh("rm -r $OUT/temp/wouldfail/cache");
    assert!(!reused());
}

#[test]
fn shards_leave_annotations_to_merge() {
    let job = Job::new(&format!("{MAIN_MOVES}; {TEST_MERGE}"));
    for index in [1, 2] {
        let run = job.pull_request(&format!("{TESTS} INPUT_SHARD={index}/2 INPUT_JSON=$OUT/shards/{index}.json"));
        assert!(!run.output.contains("::error"), "{}", run.output);
    }
    job.pull_request("INPUT_COMMAND=merge INPUT_ARGUMENTS=$OUT/shards").exits(1).says("::error file=pool.py,line=7,");
}

#[test]
fn a_cancelled_step_still_reports() {
    let job = Job::new(TEST_MERGE);
    let step =
        job.script("pull_request", job.pull_request_event(), "\"INPUT_TEST-COMMAND=echo > $OUT/started; sleep 600\"");
    let run = job
        .project
        .run(&format!("({step}) & while [ ! -e $OUT/started ] && kill -0 $!; do sleep 0.05; done; kill $!; wait $!"));
    assert_eq!(run.exits(2).json["conclusion"], "cannot-judge");
    assert!(job.read("summary.md").contains("cancel"));
}
