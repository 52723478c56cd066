//! Any other runner, through the JUnit XML that it writes.

mod fault;

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
pub use fault::is_assertion;
use quick_xml::events::{BytesStart, Event as Xml};
use regex::Regex;

use super::{Event, Fault, Status};

/// The results in one report.
pub fn read_junit(path: &Path) -> Result<Vec<Event>> {
    parse(&String::from_utf8_lossy(&std::fs::read(path)?))
}

#[derive(Default)]
struct Report {
    events: Vec<Event>,
    /// The names of the open elements.
    open: Vec<String>,
    case: Option<Case>,
    fault: Option<Fault>,
}

struct Case {
    id: String,
    seconds: f32,
    is_skipped: bool,
    faults: Vec<Fault>,
}

fn parse(text: &str) -> Result<Vec<Event>> {
    ensure!(!text.contains("<\0"), "it is UTF-16, and only UTF-8 is read");
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut report, mut has_root) = (Report::default(), false);
    loop {
        match reader.read_event().context("it is not well-formed XML")? {
            Xml::Start(tag) => {
                let name = tag.local_name().as_ref().to_owned();
                ensure!(has_root || name.starts_with("testsuite"), "it is not JUnit XML: it starts with <{name}>");
                has_root = true;
                report.enter(&name, &tag);
                report.open.push(name);
            }
            Xml::End(_) => report.leave(),
            Xml::Text(text) => report.add_text(&text),
            Xml::CData(text) => report.add_text(&text),
            Xml::GeneralRef(name) => {
                report.add_text(&quick_xml::escape::unescape(&format!("&{};", &*name)).unwrap_or_default());
            }
            Xml::Eof => break,
            _ => {}
        }
    }
    ensure!(has_root && report.open.is_empty(), "it is cut off");
    Ok(report.events)
}

impl Report {
    fn enter(&mut self, name: &str, tag: &BytesStart) {
        match (name, &mut self.case) {
            ("testcase", _) => {
                let (class, name) = (attribute(tag, "classname"), attribute(tag, "name"));
                self.case = Some(Case {
                    id: steady(if class.is_empty() { name } else { format!("{class}.{name}") }),
                    seconds: attribute(tag, "time").parse().ok().filter(|it| (0.0..1e6).contains(it)).unwrap_or(0.0),
                    is_skipped: matches!(&*attribute(tag, "status"), "notrun" | "disabled" | "skipped"),
                    faults: Vec::new(),
                });
            }
            ("skipped", Some(case)) => case.is_skipped = true,
            ("failure" | "error", _) => {
                let kind =
                    Some(attribute(tag, "type")).filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("failure"));
                self.fault = Some(Fault {
                    runner: "junit".to_owned(),
                    types: Vec::from_iter(kind),
                    message: attribute(tag, "message") + "\n",
                    context: if name == "error" { name } else { "" }.to_owned(),
                    ..Fault::default()
                });
            }
            _ => {}
        }
    }

    fn add_text(&mut self, text: &str) {
        self.fault.iter_mut().for_each(|fault| fault.message += text);
    }

    fn leave(&mut self) {
        match (self.open.pop().unwrap_or_default().as_str(), &mut self.case) {
            ("failure" | "error", Some(case)) => case.faults.extend(self.fault.take().filter(|it| !is_only_risky(it))),
            ("failure" | "error", None) => {
                self.events.push(Event::Broken { faults: Vec::from_iter(self.fault.take()) })
            }
            ("testcase", case) => self.events.extend(case.take().map(Case::into_event)),
            _ => {}
        }
    }
}

impl Case {
    fn into_event(self) -> Event {
        let status = match () {
            () if !self.faults.is_empty() => Status::Failed,
            () if self.is_skipped => Status::Skipped,
            () => Status::Passed,
        };
        Event::End { id: self.id, status, seconds: self.seconds, faults: self.faults, reach: Vec::new(), receipt: None }
    }
}

/// PHPUnit 9 writes `<error>` for a test that passes but is "risky": one with no assertion, say. A timeout is risky too.
fn is_only_risky(fault: &Fault) -> bool {
    const KINDS: &str = "RiskyTestError CoveredCodeNotExecutedException UnintentionallyCoveredCodeError \
        MissingCoversAnnotationException";
    let kind = fault.types.first().and_then(|it| it.strip_prefix(r"PHPUnit\Framework\"));
    KINDS.split_whitespace().any(|it| Some(it) == kind) && !fault.message.contains("Execution aborted")
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let value = tag.try_get_attribute(name).ok().flatten();
    value
        .and_then(|it| it.normalized_value(quick_xml::XmlVersion::Implicit1_0).ok().map(Into::into))
        .unwrap_or_default()
}

/// Without what differs from run to run: the scratch tree's path, and the addresses of objects.
fn steady(id: String) -> String {
    static VARYING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"[^ (\[]*wouldfail-[0-9A-Za-z]{6}[/.][0-9]+[/.]tree[/.][^/.]+[/.]|[:/]0x[0-9a-f]{8,16}|@[0-9a-f]{5,8}(?-u:\b)").ok()
    });
    VARYING.as_ref().map_or(id.clone(), |pattern| pattern.replace_all(&id, "").into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = r#"<?xml version="1.0"?><testsuites><testsuite>
        <testcase classname="a" name="passes [Cart@1b2c3d4]"><flakyFailure message="once"/></testcase>
        <testcase name="/tmp/wouldfail-a1B2c3/0/tree/shop/t/b.t"><skipped/></testcase>
        <testcase classname="a" name="fails"><failure type="E" message="m">1 &lt; <![CDATA[2]]></failure></testcase>
        <error message="no database"/></testsuite></testsuites>"#;

    fn summary(text: &str) -> Vec<String> {
        let describe = |event| match event {
            Event::End { id, status, faults, .. } => {
                format!("{id} {status:?} {}", faults.first().map_or("", |it| &it.message))
            }
            other => format!("{other:?}").chars().take(6).collect(),
        };
        parse(text).unwrap().into_iter().map(describe).collect()
    }

    #[test]
    fn a_report_reads_the_same_with_a_byte_order_mark() {
        let expected = ["a.passes [Cart] Passed ", "t/b.t Skipped ", "a.fails Failed m\n1 < 2", "Broken"];
        assert_eq!(summary(REPORT), expected);
        assert_eq!(summary(&format!("\u{feff}{REPORT}")), expected);
    }

    #[test]
    fn no_cut_off_report_and_no_other_format_is_read() {
        assert!((0..REPORT.len()).all(|end| parse(&REPORT[..end]).is_err()));
        assert!(parse("<TestRun/>").unwrap_err().to_string().contains("<TestRun>"));
    }
}
