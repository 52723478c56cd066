//! SARIF 2.1.0, within what GitHub code scanning accepts. Lines are the checkout's.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde_json::{Value, json};

use super::plain::{clip, url_path};
use super::wording::{grounds, in_full};
use super::{Finding, Place, Report, Verdict};
use crate::rule::{Levels, Rule};

/// GitHub keeps no more than this many results of a run.
const RESULTS: usize = 5000;
const MESSAGE: usize = 2000;

pub fn sarif(report: &Report) -> Result<String> {
    // Code scanning refuses a result with no file, so such a finding becomes a notification.
    let (placed, unplaced): (Vec<_>, Vec<_>) = report.findings.iter().partition(|found| !found.place.path.is_empty());
    let (kept, cut) = placed.split_at(placed.len().min(RESULTS));
    let rules: BTreeSet<Rule> = kept.iter().map(|finding| finding.rule).collect();
    let mut seen = HashMap::new();
    let results: Vec<Value> = kept.iter().map(|finding| result(finding, &mut seen)).collect();

    let mut notifications = Vec::new();
    let mut notify = |level: Value, text: &str| notifications.push(json!({ "level": level, "message": message(text) }));
    if let Some(problem) = &report.problem {
        notify(json!("error"), format!("{} {}", problem.cause, problem.fix.as_deref().unwrap_or_default()).trim_end());
    }
    unplaced.iter().for_each(|finding| notify(json!(finding.level), &in_full(finding)));
    if !cut.is_empty() {
        notify(json!("warning"), &format!("{} more findings were left out. The JSON report has them all.", cut.len()));
    }
    for change in report.changes.iter().filter(|change| change.verdict == Verdict::Waived) {
        notify(json!("note"), &format!("Waived at {}: {}", change.place.label(), grounds(change)));
    }
    report.notes.iter().for_each(|note| notify(json!("note"), note));

    let log = json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "wouldfail",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_iter().map(rule).collect::<Vec<_>>(),
            } },
            "invocations": [{
                "executionSuccessful": report.problem.is_none(),
                "toolExecutionNotifications": notifications,
            }],
            "results": results,
        }],
    });
    Ok(serde_json::to_string_pretty(&log)? + "\n")
}

fn rule(rule: Rule) -> Value {
    let help = format!("{}. Each result says what to do next.", rule.title());
    json!({
        "id": rule.name(),
        "shortDescription": { "text": rule.title() },
        "fullDescription": { "text": format!("{}.", rule.title()) },
        "help": { "text": help },
        "defaultConfiguration": { "level": rule.level(&Levels::new()) },
    })
}

/// The fingerprint leaves out line numbers, so that an alert survives edits above it. `seen` tells twins apart.
fn result(finding: &Finding, seen: &mut HashMap<blake3::Hash, usize>) -> Value {
    let code: Vec<&str> = finding.diff.iter().map(|line| line.text.trim()).collect();
    let hash = blake3::hash(json!([finding.rule, finding.place.path, code]).to_string().as_bytes());
    let occurrence = *seen.entry(hash).and_modify(|count| *count += 1).or_insert(1);
    json!({
        "ruleId": finding.rule,
        "level": finding.level,
        "message": message(&in_full(finding)),
        "locations": [location(&finding.place)],
        "partialFingerprints": { "wouldfail/v1": format!("{}:{occurrence}", &hash.to_hex()[..16]) },
    })
}

fn location(place: &Place) -> Value {
    let start = place.start_line.max(1);
    json!({ "physicalLocation": {
        "artifactLocation": { "uri": url_path(&place.path), "uriBaseId": "%SRCROOT%" },
        "region": { "startLine": start, "endLine": place.end_line.max(start) },
    } })
}

/// In a SARIF message, `{0}` is a placeholder unless its braces are doubled, and `[text](target)` is a link unless its
/// brackets are escaped.
fn message(text: &str) -> Value {
    let text = clip(text, MESSAGE).replace('{', "{{").replace('}', "}}");
    let linked = text.contains("](");
    json!({ "text": if linked { text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") } else { text } })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_in_a_message_is_neither_a_placeholder_nor_a_link() {
        assert_eq!(message("`f'{0}'` became `{}`")["text"], "`f'{{0}}'` became `{{}}`");
        assert_eq!(message("`calls[0](1)`")["text"], r"`calls\[0\](1)`");
    }
}
