//! Any other runner, through the JUnit XML that it writes.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use quick_xml::events::{BytesStart, Event as Xml};
use regex::Regex;

use super::{Bench, Event, Fault, Frame, Status};

const ASSERTION_TYPES: [&str; 9] = [
    "assert",
    "expectation",
    "comparisonfailure",
    "multiplefailures",
    "wantedbutnotinvoked",
    "argumentsaredifferent",
    "verification",
    "xunit.sdk.",
    "conditionnotsatisfied",
];
/// What a matcher says when it only passes on an exception.
const RELAYS: [&str; 8] = [
    "Caused by:",
    "Unexpected exception",
    "unexpected exception",
    "expected no Exception, got",
    "Failed asserting that exception of type",
    "timed out",
    "exceeded timeout",
    "Exception type was not an exact match",
];

/// The results in one report.
pub fn read_junit(path: &Path) -> Result<Vec<Event>> {
    let mut reader = quick_xml::Reader::from_file(path)?;
    reader.config_mut().expand_empty_elements = true;
    let (mut events, mut buffer, mut depth) = (Vec::new(), Vec::new(), 0);
    let mut in_fault = false;
    loop {
        let event = reader.read_event_into(&mut buffer).context("it is not well-formed XML")?;
        let open_test = match events.last_mut() {
            Some(Event::End { status, faults, .. }) => Some((status, faults)),
            _ => None,
        };
        depth += i32::from(matches!(event, Xml::Start(_))) - i32::from(matches!(event, Xml::End(_)));
        match (event, open_test) {
            (Xml::Start(tag), _) if tag.local_name().as_ref() == "testcase" => {
                let (class, name) = (attribute(&tag, "classname"), attribute(&tag, "name"));
                let id = if class.is_empty() { name } else { format!("{class}.{name}") };
                let seconds = attribute(&tag, "time").parse().unwrap_or(0.0);
                events.push(Event::End {
                    id,
                    status: Status::Passed,
                    seconds,
                    faults: Vec::new(),
                    reach: Vec::new(),
                    receipt: None,
                });
            }
            (Xml::Start(tag), Some((status, _))) if tag.local_name().as_ref() == "skipped" => *status = Status::Skipped,
            (Xml::Start(tag), Some((status, faults))) if matches!(tag.local_name().as_ref(), "failure" | "error") => {
                (*status, in_fault) = (Status::Failed, true);
                let types = [attribute(&tag, "type")].into_iter().filter(|it| !it.is_empty()).collect();
                let context = if tag.local_name().as_ref() == "error" { "error" } else { "" }.to_owned();
                faults.push(Fault {
                    runner: "junit".to_owned(),
                    types,
                    message: attribute(&tag, "message") + "\n",
                    context,
                    ..Fault::default()
                });
            }
            (Xml::Text(text), Some((_, faults))) if in_fault => {
                faults.iter_mut().last().into_iter().for_each(|it| it.message += &text)
            }
            (Xml::CData(text), Some((_, faults))) if in_fault => {
                faults.iter_mut().last().into_iter().for_each(|it| it.message += &text)
            }
            (Xml::End(_), _) => in_fault = false,
            (Xml::Eof, _) => break,
            _ => {}
        }
        buffer.clear();
    }
    ensure!(depth == 0, "it is cut off");
    Ok(events)
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let value = tag.try_get_attribute(name).ok().flatten();
    value
        .and_then(|it| it.normalized_value(quick_xml::XmlVersion::Implicit1_0).ok().map(Into::into))
        .unwrap_or_default()
}

/// `<failure>` alone says little. Where the type does not show an assertion, the failure is not one.
pub fn is_assertion(fault: &Fault, bench: &Bench) -> bool {
    let first_line = fault.message.trim_start().lines().next().unwrap_or_default();
    let named = fault
        .types
        .first()
        .filter(|it| !it.eq_ignore_ascii_case("failure"))
        .map_or(first_line.split([':', ' ']).next().unwrap_or_default(), String::as_str);
    let is_matcher = ASSERTION_TYPES.iter().any(|it| named.to_lowercase().contains(it))
        || fault.types.is_empty() && first_line.starts_with("Expected");
    let got_exception = named.starts_with("RSpec") && fault.message.contains(" with backtrace:");
    let is_relay =
        got_exception || RELAYS.iter().any(|it| fault.message.contains(it) && !fault.message.contains("is thrown."));
    let innermost = frames(&fault.message).find_map(|frame| {
        let is_it = |path: &&String| Path::new(path).ends_with(&frame.file) || Path::new(&frame.file).ends_with(path);
        let candidates: Vec<_> =
            bench.project.files.iter().filter(is_it).filter_map(|path| bench.is_test_code(path)).collect();
        (!candidates.is_empty()).then(|| candidates.contains(&true))
    });
    fault.context.is_empty() && is_matcher && !is_relay && innermost != Some(false)
}

/// The files in a stack trace, innermost first. A JVM frame names only the file, so its package is added.
fn frames(trace: &str) -> impl Iterator<Item = Frame> {
    static FRAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r"(?:at (?:\S+/)?([a-z0-9_.]+\.)?[A-Z][A-Za-z0-9_$.<>]*\()?([A-Za-z0-9_./\\-]+\.[a-z]+):(?:line )?[0-9]+",
        )
        .ok()
    });
    FRAME.iter().flat_map(|pattern| pattern.captures_iter(trace)).map(|found| {
        let package = found.get(1).map_or(String::new(), |it| it.as_str().replace('.', "/"));
        Frame { file: package + found[2].replace('\\', "/").trim_start_matches("./"), ..Frame::default() }
    })
}
