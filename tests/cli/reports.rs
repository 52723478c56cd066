//! Every format, from reports made by hand and passed through `wouldfail merge`; and the demo.

use serde_json::{Value, json};

use crate::support::{Project, Run};

const BASE: &str = "1111111111111111111111111111111111111111";
const HEAD: &str = "2222222222222222222222222222222222222222";

fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

fn shard(index: u32, count: u32, fields: Value) -> Value {
    let shard = json!({ "index": index, "count": count, "run": "r" });
    with(json!({ "version": 1, "conclusion": "pass", "base": BASE, "head": HEAD, "shard": shard }), fields)
}

fn change(path: &str, line: u32, verdict: &str, fields: Value) -> Value {
    with(json!({ "path": path, "start_line": line, "end_line": line, "verdict": verdict, "reused": false }), fields)
}

fn finding(rule: &str, level: &str, path: &str, line: u32, fields: Value) -> Value {
    let plain = json!({
        "rule": rule, "level": level, "path": path, "start_line": line, "end_line": line, "message": "A message.",
        "diff": [], "tried": [], "tests": [], "test_count": 0, "advice": [],
    });
    with(plain, fields)
}

fn edit(line: u32, old: &str, new: &str) -> Value {
    json!([{ "side": "removed", "line": null, "text": old }, { "side": "added", "line": line, "text": new }])
}

struct Rendered {
    run: Run,
    markdown: String,
    sarif: Value,
    /// With links, as the Action writes it.
    summary: String,
    /// The Action's log.
    log: String,
}

fn merge(shards: &[Value]) -> Rendered {
    let project = Project::new("");
    for (number, shard) in shards.iter().enumerate() {
        project.write(&format!("shards/{number}/report.json"), shard.to_string());
    }
    let action = project.run(
        "export GITHUB_STEP_SUMMARY=$OUT/summary.md GITHUB_SERVER_URL=https://github.com GITHUB_REPOSITORY=acme/shop
         INPUT_COMMAND=merge INPUT_ARGUMENTS=shards $WOULDFAIL action",
    );
    let run = project.run("$WOULDFAIL merge shards --json $OUT/report.json --markdown $OUT/r.md --sarif $OUT/r.sarif");
    action.exits(run.code);
    let read = |name| std::fs::read_to_string(project.out().join(name)).unwrap();
    let sarif = serde_json::from_str::<Value>(&read("r.sarif")).unwrap()["runs"][0].take();
    Rendered { run, markdown: read("r.md"), sarif, summary: read("summary.md"), log: action.output }
}

fn render(fields: Value) -> Rendered {
    merge(&[shard(1, 1, fields)])
}

#[track_caller]
fn assert_snapshots(name: &str, rendered: &Rendered) {
    let untimed = |text: &str| regex::Regex::new(r"\d+\.\d s").unwrap().replace_all(text, "0.0 s").into_owned();
    insta::assert_snapshot!(format!("{name}-log"), untimed(&rendered.log));
    insta::assert_snapshot!(format!("{name}-summary"), untimed(&rendered.summary));
}

fn guarded(line: u32) -> Value {
    change(
        "shop/prices.py",
        line,
        "guarded",
        json!({ "witness": "tests/test_prices.py::test_cap", "reason": "undone" }),
    )
}

#[test]
fn a_clean_run_is_a_few_lines() {
    let rendered = render(json!({
        "changes": [guarded(3), guarded(9)],
        "coverage": { "percent": 100.0, "reports": ["coverage.xml"],
            "files": [{ "path": "shop/prices.py", "covered": [3, 9], "uncovered": [], "partial": [] }] },
        "stats": { "test_runs": 4, "tests_executed": 31 },
    }));
    rendered.run.exits(0);
    assert_snapshots("passing", &rendered);
}

#[test]
fn a_failing_run_shows_every_part_of_the_report() {
    let rendered = render(json!({
        "changes": [
            with(guarded(3), json!({ "reused": true })),
            with(guarded(14), json!({ "reason": null, "tried": { "description": "the condition negated",
                                                               "diff": edit(14, "    if vip:", "    if not vip:") } })),
            change("shop/prices.py", 5, "unnoticed", json!({})),
            change("shop/stock.py", 12, "errored", json!({})),
            change("shop/stock.py", 1, "needed", json!({ "reason": "`restock` cannot run without it" })),
            change("shop/stock.py", 4, "exempt", json!({ "reason": "a comment" })),
            change("shop/cart.py", 8, "waived", json!({ "reason": "commit 3f2a9c1e, refactor: use max" })),
            change("shop/cart.py", 20, "waived", json!({ "reason": "commit 3f2a9c1e, refactor: use max" })),
        ],
        "findings": [
            finding("uncovered-lines", "warning", "shop/cart.py", 20, json!({
                "end_line": 21, "message": "No test ran lines 20-21.",
                "diff": [{ "side": "context", "line": 20, "text": "    if not items:" },
                         { "side": "context", "line": 21, "text": "        return None" }],
            })),
            finding("errored", "error", "shop/stock.py", 12, json!({
                "message": "With it undone, tests only crash.", "diff": edit(12, "    return s[k]", "    return s.get(k, 0)"),
                "tried": [{ "description": "the returned value altered",
                            "diff": edit(12, "    return s.get(k, 0)", "    return None") }],
                "tests": ["tests/test_stock.py::test_unknown"], "test_count": 1, "advice": ["Assert on the result."],
            })),
            finding("unnoticed", "error", "shop/prices.py", 5, json!({
                "message": "The code ran, and every test passes with it undone.",
                "diff": edit(5, "    return int(cents * share)", "    return round(cents * share)"),
                "tests": ["tests/test_prices.py::test_cap"], "test_count": 3,
                "advice": ["Add a test that fails on the old code.", "If this keeps behaviour, say so in a `refactor` commit."],
                "reproduce": "wouldfail check --test-command pytest --only shop/prices.py:5",
            })),
        ],
        "coverage": { "percent": 75.0, "reports": ["coverage.xml"], "unmeasured": ["shop/new.py"], "files": [
            { "path": "shop/prices.py", "covered": [3, 5], "uncovered": [], "partial": [] },
            { "path": "shop/cart.py", "covered": [8, 9, 10], "uncovered": [20, 21], "partial": [11] },
        ] },
        "mutants": { "caught": 5, "survived": 0, "crashed": 1, "unbuilt": 2, "not_run": 3 },
        "left_out": [{ "reason": "tests", "files": 2 }, { "reason": "docs and data", "files": 1 }],
        "notes": ["The suite cannot run beside itself, so one worker ran it."],
        "stats": { "test_runs": 9, "tests_executed": 140 },
    }));
    assert_eq!(rendered.run.exits(1).rules(), ["unnoticed", "errored", "uncovered-lines"]);
    assert_snapshots("failing", &rendered);
    insta::assert_snapshot!("failing-sarif", serde_json::to_string_pretty(&rendered.sarif["results"]).unwrap());
    assert!(rendered.sarif["invocations"].to_string().contains("Waived at shop/cart.py:20"));
}

#[test]
fn a_run_that_cannot_be_judged_gives_the_cause_the_output_and_the_fix() {
    let rendered = render(json!({ "conclusion": "cannot-judge", "problem": {
        "cause": "`test_tax.py::test_broken` fails before anything is undone.",
        "output": "    def test_broken():\n>       assert 1 == 2\n\u{1b}[31mE       assert 1 == 2\u{1b}[0m\n1 failed, 12 passed",
        "fix": "Make the suite pass first.",
    } }));
    rendered.run.exits(2);
    assert_eq!(rendered.sarif["invocations"][0]["executionSuccessful"], false);
    assert_snapshots("cannot-judge", &rendered);
}

#[test]
fn an_audit_lists_its_commits() {
    let commit = |id, subject, rewritten| json!({ "id": id, "subject": subject, "rewritten": rewritten });
    let rendered = render(json!({
        "job": "audit", "base": null,
        "commits": [commit(BASE, "fix: cap discounts", 0), commit(HEAD, "fix: at least one kilo", 2)],
        "changes": [with(guarded(3), json!({ "commit": BASE }))],
    }));
    assert_snapshots("audit", &rendered);
}

#[test]
fn a_scan_lists_its_scores_worst_first() {
    let score = |path, caught, because: Option<&str>| {
        let counts = json!({ "caught": caught, "survived": 8 - caught });
        json!({ "path": path, "total": counts, "kinds": { "boundary": counts }, "evaluated_because": because })
    };
    let part = |index, score| shard(index, 2, json!({ "job": "scan", "base": null, "scores": [score] }));
    let rendered = merge(&[part(1, score("a.py", 7, None)), part(2, score("b.py", 2, Some("its tests changed")))]);
    assert_snapshots("scan", &rendered);
}

#[test]
fn the_headline_is_the_answer() {
    for (verdicts, headline) in [
        ("", "No change needs a test"),
        ("exempt", "No change needs a test"),
        ("guarded", "The change is guarded by a test"),
        ("guarded exempt needed", "Every change that needs a test is guarded by one"),
        ("guarded waived waived", "1 of 3 changes is guarded by a test, and 2 waived"),
        ("waived", "The change is waived"),
        ("guarded not-checked", "1 of 2 changes is unchecked"),
        ("unnoticed timed-out errored", "All 3 changes are unguarded"),
    ] {
        let changes = verdicts.split_whitespace().map(|verdict| change("a.py", 1, verdict, json!({})));
        let rendered = render(json!({ "changes": changes.collect::<Vec<_>>() }));
        assert!(rendered.markdown.lines().next().unwrap().ends_with(headline), "{}", rendered.markdown);
    }
}

#[test]
fn text_from_the_pull_request_stays_text() {
    let text = "::error::x | `` </details><img src=x> [x](https://x.test) ##[error]x \u{1b}[2J\r\n::error::x\n```\n# x";
    let coverage = json!({ "path": text, "covered": [1], "uncovered": [2], "partial": [] });
    let details = json!({
        "message": text, "diff": edit(1, text, text), "tests": [text], "advice": [text], "reproduce": text,
        "tried": [{ "description": text, "diff": edit(1, text, text) }],
    });
    let rendered = render(json!({
        "conclusion": "cannot-judge", "head": text, "problem": { "cause": text, "output": text, "fix": text },
        "changes": (["guarded", "waived"].map(|verdict| change(text, 1, verdict, json!({ "witness": text, "reason": text })))),
        "findings": (1..40).map(|line| finding("unnoticed", "error", text, line, details.clone())).collect::<Vec<_>>(),
        "coverage": { "percent": 50.0, "reports": [text], "unmeasured": [text], "files": [coverage] },
        "commits": [{ "id": text, "subject": text, "rewritten": 1 }],
        "scores": [{ "path": text, "total": {}, "kinds": { text: { "caught": 1 } }, "evaluated_because": text }],
        "left_out": [{ "reason": text, "files": 1 }], "notes": [text],
    }));
    let mut html = String::new();
    for event in pulldown_cmark::Parser::new_ext(&rendered.summary, pulldown_cmark::Options::ENABLE_TABLES) {
        match event {
            pulldown_cmark::Event::Html(tag) | pulldown_cmark::Event::InlineHtml(tag) => html += &tag,
            pulldown_cmark::Event::Start(pulldown_cmark::Tag::Link { dest_url, .. }) => {
                assert!(dest_url.starts_with("https://github.com/acme/shop/"), "{dest_url}");
            }
            _ => {}
        }
    }
    assert!(!html.contains("<img") && html.matches("<details").count() == html.matches("</details>").count(), "{html}");
    for line in rendered.log.split('\n') {
        assert!(!line.contains(char::is_control) && !line.contains("##["), "{line:?}");
        assert!(!line.trim_start().starts_with("::error::"), "{line:?}");
    }
}

#[test]
fn a_huge_report_fits_and_says_what_it_left_out() {
    let path = |number: u32| format!("{}/{number}.py", "é".repeat(100));
    let rendered = render(json!({
        "findings": (0..6000).map(|n| finding("uncovered-lines", "warning", &path(n), 1, json!({}))).collect::<Vec<_>>(),
        "changes": (0..3000).map(|n| change(&path(n), 1, "waived", json!({ "reason": n.to_string() }))).collect::<Vec<_>>(),
    }));
    assert!(rendered.summary.len() < 1 << 20 && rendered.summary.contains("more, in the JSON report"));
    assert_eq!(rendered.log.matches("::warning ").count(), 10);
    assert!(rendered.log.contains("Findings with no annotation: 5990."));
    assert_eq!(rendered.sarif["results"].as_array().unwrap().len(), 5000);
    assert!(rendered.sarif["invocations"].to_string().contains("1000 more findings were left out"));
    assert_eq!(rendered.run.rules().len(), 6000);
}

#[test]
fn merging_adds_up_the_work_and_repeats_nothing() {
    let part = |index| {
        let fields = json!({
            "changes": [guarded(10 - index)], "findings": [finding("flaky-test", "warning", "t.py", 1, json!({}))],
            "coverage": { "percent": 100.0, "files": [{ "path": "a.py", "covered": [1], "uncovered": [], "partial": [] }] },
            "notes": ["A note."], "left_out": [{ "reason": "tests", "files": 2 }],
            "mutants": { "caught": 2 }, "stats": { "test_runs": 3 },
        });
        shard(index, 2, fields)
    };
    let run = merge(&[part(2), part(1)]).run;
    let count = |pointer| run.json.pointer(pointer).unwrap().as_array().unwrap().len();
    assert_eq!(["/changes", "/findings", "/coverage/files", "/notes", "/left_out"].map(count), [2, 1, 1, 1, 1]);
    assert_eq!(run.exits(0).json["changes"][0]["start_line"], 8);
    assert_eq!([&run.json["mutants"]["caught"], &run.json["stats"]["test_runs"]], [4, 6]);
    assert!(run.json["shard"].is_null());
}

#[test]
fn shards_that_make_no_whole_cannot_be_judged() {
    let second = |fields| shard(2, 2, fields);
    let failed = json!({ "conclusion": "cannot-judge", "shard": null, "problem": { "cause": "No pytest." } });
    for (others, message) in [
        (vec![], "Shard 2/2 is missing"),
        (vec![second(json!({})), second(json!({}))], "are both shard 2/2"),
        (vec![second(json!({ "head": BASE }))], "judge different commits"),
        (vec![second(json!({ "shard": { "index": 2, "count": 2, "run": "other" } }))], "come from different runs"),
        (vec![shard(2, 3, json!({}))], "come from different runs"),
        (vec![second(json!({ "conclusion": "cannot-judge" }))], "was not judged"),
        (vec![second(failed)], "No pytest."),
        (vec![second(json!({ "shard": null }))], "is not from a run with `--shard`"),
        (vec![second(json!({ "version": 2 }))], "format version 1"),
        (vec![json!("text")], "is not a JSON report"),
    ] {
        merge(&[vec![shard(1, 2, json!({}))], others].concat()).run.exits(2).says(message);
    }
    Project::new("").run("mkdir none; $WOULDFAIL merge none").exits(2).says("No shard's report was found");
}

#[test]
fn a_report_that_cannot_be_written_fails_the_run_in_every_other_report() {
    let project = Project::new("");
    project.write("shard.json", format!("\u{feff}{}", shard(1, 1, json!({}))));
    let run = project.run("$WOULDFAIL merge shard.json --json $OUT/report.json --sarif shard.json/r.sarif");
    assert_eq!(run.exits(2).says("`shard.json/r.sarif` cannot be written").json["conclusion"], "cannot-judge");
}

#[test]
fn the_demo_blocks_and_then_passes() {
    let project = Project::new("");
    let run = project.run("$WOULDFAIL demo");
    run.exits(0).says("--> prices.py:5").says("✗ 1 of 2 changes is unguarded").says("✓ Both changes are guarded");
    assert_eq!(project.sh("ls -A $TMPDIR"), "");
}
