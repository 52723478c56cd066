//! Flags, wouldfail.toml, and the files that must name the same settings.

use std::path::Path;

use clap::CommandFactory;
use wouldfail::cli::Cli;
use wouldfail::github::inputs::descriptions;
use wouldfail::github::outputs::OUTPUTS;
use wouldfail::report::name_of;
use wouldfail::rule::Rule;
use wouldfail::settings::{KEYS, Settings, rule_names};

use crate::support::Project;

/// Compares the lines between a file's `begin NAME` and `end NAME`, or rewrites them if UPDATE_FILES is set.
fn assert_part(file: &str, name: &str, lines: impl IntoIterator<Item = String>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    let text = std::fs::read_to_string(&path).unwrap();
    let begin = text.find(&format!(" begin {name}")).unwrap();
    let start = begin + text[begin..].find('\n').unwrap() + 1;
    let end = text[..text.find(&format!(" end {name}")).unwrap()].rfind('\n').unwrap() + 1;
    let expected: String = lines.into_iter().map(|line| line + "\n").collect();
    if std::env::var_os("UPDATE_FILES").is_some() {
        std::fs::write(path, [&text[..start], &expected, &text[end..]].concat()).unwrap();
    } else {
        assert_eq!(text[start..end], expected, "{file} is out of step: run `UPDATE_FILES=1 cargo test in_step`");
    }
}

fn table(heading: &str, rows: impl IntoIterator<Item = String>) -> Vec<String> {
    let rule = "|:--".repeat(heading.matches('|').count() - 1) + "|";
    [String::new(), heading.to_owned(), rule].into_iter().chain(rows).chain([String::new()]).collect()
}

#[test]
fn the_actions_and_the_docs_are_in_step_with_the_flags() {
    let inputs = descriptions(&Cli::command());
    let entry = |name: &str, about: &str| format!("  {name}:\n    description: {about:?}");
    for file in ["action.yml", "host/action.yml"] {
        assert_part(file, "inputs", inputs.iter().map(|(name, about)| entry(name, about)));
    }
    let passed = |name: &String| format!("        INPUT_{}: ${{{{ inputs.{name} }}}}", name.to_uppercase());
    assert_part("host/action.yml", "env", inputs.iter().map(|(name, _)| passed(name)));

    assert_part("action.yml", "outputs", OUTPUTS.map(|(name, about, _)| entry(name, about)));
    let relayed = |name, about| format!("{}\n    value: ${{{{ steps.wouldfail.outputs.{name} }}}}", entry(name, about));
    assert_part("host/action.yml", "outputs", OUTPUTS.map(|(name, about, _)| relayed(name, about)));
    let outputs = OUTPUTS.map(|(name, about, _)| format!("| `{name}` | {about} |"));
    assert_part("docs/action.md", "outputs", table("| Output | Value |", outputs));

    let key = |name: &str| if KEYS.contains(&name) { "yes" } else { "" };
    let settings = inputs.iter().map(|(name, about)| format!("| `{name}` | {about} | {} |", key(name)));
    assert_part("docs/settings.md", "settings", table("| Name | Meaning | In the file |", settings));
    let rules = rule_names().iter().map(|name| {
        let rule: Rule = serde_json::from_value((*name).into()).unwrap();
        format!("| `{name}` | {} | {} |", name_of(rule.level(&Default::default())), rule.title())
    });
    assert_part("docs/settings.md", "rules", table("| Rule | Default | Meaning |", rules));
}

#[test]
fn every_key_is_a_setting() {
    let definitions = Settings::definitions();
    for key in KEYS {
        assert!(definitions.iter().any(|flag| flag.get_long() == Some(key)), "{key}");
    }
}

/// One of two changed lines ran, so there is an `uncovered-lines` warning, and coverage is 50%.
fn half_covered(settings: &str) -> Project {
    let settings: String = settings.lines().map(|line| format!(" {line}\n")).collect();
    let code =
        "@ app/tax.py\n def tax(n):\n-    n += 1\n+    n += 2\n     if n:\n-        return 1\n+        return 2\n";
    let project = Project::new(&format!("{code}@ wouldfail.toml\n # settings\n{settings}"));
    project.sh("printf 'SF:app/tax.py\\nDA:1,1\\nDA:2,1\\nDA:3,1\\nDA:4,0\\nend_of_record\\n' > $OUT/lcov.info");
    project
}

const COVERAGE: &str = "--coverage $OUT/lcov.info";

#[test]
fn a_flag_beats_the_file() {
    let project = half_covered("min-coverage = 90");
    assert!(project.check(COVERAGE).exits(1).rules().contains(&"low-coverage"));
    project.check(&format!("{COVERAGE} --min-coverage 50")).exits(0);
}

#[test]
fn a_list_from_flags_replaces_the_files() {
    let project = half_covered("exclude = ['app/**']");
    assert!(project.check(COVERAGE).exits(0).rules().is_empty());
    assert_eq!(project.check(&format!("{COVERAGE} --exclude=other")).rules(), ["uncovered-lines"]);
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let project = half_covered("");
    project.write("wouldfail.toml", "\u{feff}min-coverage = 90.5\r\nbudget = 60\r\nmutate = false\r\n");
    assert!(project.check(COVERAGE).exits(1).rules().contains(&"low-coverage"));
}

#[test]
fn levels_decide_what_blocks() {
    half_covered("[rules]\nuncovered-lines = 'error'").check(COVERAGE).exits(1).says("error[uncovered-lines]");
    assert!(half_covered("[rules]\nuncovered-lines = 'off'").check(COVERAGE).exits(0).rules().is_empty());
    half_covered("").check(&format!("{COVERAGE} --fail-on warning")).exits(1);
}

#[test]
fn never_failing_still_tells_the_truth() {
    let run = half_covered("min-coverage = 90").check(&format!("{COVERAGE} --fail-on never"));
    run.exits(0).says("✗ Too few of the changed lines ran").says("Advisory");
    assert_eq!(run.json["conclusion"], "fail");
}

#[test]
fn a_bad_file_is_refused_with_the_cause() {
    let project = half_covered("");
    for (text, message) in [
        ("min_coverage = 1", "Did you mean `min-coverage`?"),
        ("[rule]", "Did you mean `rules`?"),
        ("[rules]\nunoticed = 'off'", "Did you mean `unnoticed`?"),
        ("[rules]\nmutate = true", "Move this setting above `[rules]`"),
        ("[rules]\nunnoticed = 'fatal'", "bad level for `unnoticed`"),
        ("rules = 1", "not a table"),
        ("min-coverage = 101", "a number from 0 to 100"),
        ("budget = ['1m']", "expected a single value"),
        ("mutate = 'yes'", "bad value for `mutate`"),
        ("exclude = [", "not valid TOML"),
    ] {
        project.write("wouldfail.toml", text);
        let run = project.check("--fail-on never");
        assert_eq!(run.exits(2).says(message).json["conclusion"], "cannot-judge");
    }
}

#[test]
fn the_file_cannot_set_what_a_pull_request_must_not() {
    let project = half_covered("");
    let keys =
        "test-command setup-command json sarif markdown base cache-dir junit only shard working-directory fail-on";
    for key in keys.split(' ') {
        project.write("wouldfail.toml", format!("{key} = 'x'"));
        project.check("").exits(2).says(&format!("may not set `{key}`"));
    }
}

#[test]
fn a_bad_flag_still_writes_every_report() {
    let project = half_covered("");
    for (flag, message) in [("--budget soon", "expected a time"), ("--min-coverag 1", "`--min-coverage`")] {
        let run = project.check(&format!("{flag} --sarif=$OUT/new/r.sarif --markdown $OUT/new/deeper/r.md"));
        assert_eq!(run.exits(2).says(message).json["conclusion"], "cannot-judge");
        project
            .sh("grep -q 'Bad setting' $OUT/new/r.sarif; grep -q 'Cannot judge' $OUT/new/deeper/r.md; rm -r $OUT/new");
    }
}

#[test]
fn the_working_directory_is_inside_the_repository() {
    let project = half_covered("");
    project.check("--working-directory ..").exits(2).says("is outside the repository");
    project.check("--working-directory nowhere").exits(2).says("is not a folder");
    project.run("cd $OUT; $WOULDFAIL check").exits(2).says("No git repository");
}

#[test]
fn the_working_directory_defaults_to_the_current_one() {
    let project = half_covered("");
    project.write("web/wouldfail.toml", "");
    let from = |folder: &str| project.run(&format!("cd {folder}; $WOULDFAIL check {COVERAGE} --json $OUT/report.json"));
    assert!(from("app").rules().contains(&"uncovered-lines"));
    assert!(!from("web").says("`web/wouldfail.toml` was not read").rules().contains(&"uncovered-lines"));
}
