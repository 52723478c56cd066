use std::collections::BTreeMap;

use super::*;
use crate::coverage::records::Records;

/// Each says that in `é&.x` line 1 ran, line 2 ran in part and line 3 did not, after a file that is skipped.
const SAMPLES: [&str; 13] = [
    r#"<?xml version="1.0"?>
<!DOCTYPE coverage SYSTEM "http://example.invalid/coverage.dtd">
<coverage line-rate="NaN"><sources/><packages><package><classes>
<class filename="skipped"><lines><line number="1" hits="1"/></lines></class><class filename="skipped"/>
<class filename="&#233;&amp;.x"><methods><method><lines><line number="9" hits="0"/></lines></method></methods>
<lines><line number="2" hits="1e3" branch="True" condition-coverage="50% (1/2)"><conditions/></line>
<line number="undefined" hits="0"/><line number="1" hits="0"></line><line hits='1' number='1' branch='true'/></lines></class>
<class filename="é&amp;.x"><methods><method><lines><line number="3" hits="0"/></lines></method></methods></class>
</classes></package></packages></coverage>"#,
    r#"<coverage><project><file name="skipped"><line num="1" type="stmt" count="1"/></file>
<package><file name="wrong" path="é&amp;.x"><class name="A"><metrics/></class>
<line num="1" type="cond" count="1" truecount="2" falsecount="0"/>
<line num="2" type="cond" count="1" truecount="1" falsecount="1"/>
<line num="3" type="stmt" count="0"/></file></package></project></coverage>"#,
    r#"<coverage clover="4"><project><file name="skipped"/><file name="é&amp;.x">
<line num="1" type="cond" truecount="1" falsecount="1"/><line num="2" type="cond" truecount="1" falsecount="1"/>
<line num="2" type="cond" truecount="1" falsecount="0"/><line num="3" type="cond" truecount="0" falsecount="0"/>
</file></project></coverage>"#,
    r#"<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"[]><report><group name="g"><package name="">
<class name="A"><method line="9"/></class><sourcefile name="skipped"><line nr="1" mi="1" ci="0"/></sourcefile>
<sourcefile name="é&amp;.x"><line nr="1" mi="0" ci="2" mb="0" cb="2"/><line nr="2" mi="0" ci="2" mb="1" cb="1"/>
<line nr="3" mi="2" ci="0"/></sourcefile></package></group></report>"#,
    "# A comment\nTN:\nSF:skipped\nDA:1,1\nend_of_record\nSF:skipped\nFN:1,read_end_of_record\nDA:3,1\nend_of_record \n\
     SF:é&.x\nVER:1\nFN:1,3,f(a, b)\nBRDA:2,None,jump to a, b,1\nBRDA:2,e0,1,-\nBRDA:1,U0,0,0\nDA:2,18446744073709551615\n\
     DA:1,0,SF:checksum\nend_of_recordSF:./é&.x\nDA:3,0\nDA:1,-4\nend_of_record",
    "mode: set\nskipped:1.1,2.2 1 1\né&.x:3.1,3.9 1 0\né&.x:1.1,2.4 2 1\nmode: set\né&.x:2.5,2.9 1 0\né&.x:4.1,4.2 0 0\né&.x:1.1,1.9 1 1",
    r#"{"skipped": {"path": "}\"\\", "s": {}}, "\u00e9&.x": {"s": {"1": 1, "2": 1, "3": 0}, "b": {"1": [1, 0]},
"statementMap": {"1": {"start": {"line": 1, "column": 0}, "end": {"line": 1, "column": null}},
"2": {"start": {"line": 2, "column": 0}, "end": {"line": 2}}, "3": {"start": {"line": 3}, "end": {}}},
"branchMap": {"1": {"loc": {"start": {"line": 2, "column": 0}}, "locations": [{}, {"start": {}, "end": {}}]}}}}"#,
    r#"{"success": true, "snapshot": {"total": 0}, "testResults": [{}], "coverageMap": {"skipped": {"data": {"s": {}}},
"é&.x": {"data": {"statementMap": {"0": {"start": {"line": 1}}, "1": {"start": {"line": 2}}, "2": {"start": {"line": 3}},
"3": {"start": {"line": 4}, "skip": true}}, "s": {"0": 1, "1": 1, "2": 0, "3": 0}, "branchMap": {"0": {"line": 2}},
"b": {"0": [0, 1]}}}}}"#,
    r#"{"RSpec": {"coverage": {"skipped": [1], "é&.x": [1, 0, 0, null]}, "timestamp": 1.5}, "Minitest": {"coverage":
{"é&.x": {"lines": [0, 1, 0, null], "branches": {"[:if, 0, 2, 4, 7, 7]": {"[:then, 1, 3, 6, 3, 9]": 0}}}}}}"#,
    r#"{"meta": {"simplecov_version": "1"}, "coverage": {"skipped": {"lines": []}, "é&.x": {"lines": [1, 1, 0, "ignored"],
"branches": [{"start_line": 2, "coverage": 0}, {"start_line": 1, "coverage": "ignored"}]}}, "groups": {}}"#,
    r#"{"meta": {"format": 3}, "files": {"skipped": {}, "é&.x": {"executed_lines": [1, 2, 4], "missing_lines": [3],
"excluded_lines": [4], "executed_branches": [[2, -1]], "missing_branches": [[2, 3]], "functions": {}}}, "totals": {}}"#,
    "SF:skipped\nend_of_record\nSF:.\\é&.x\nDA:1,1\nDA:2,1\nBRDA:2,0,0,0\nDA:3,0\nend_of_record\n\u{feff}TN:\n",
    r#"<coverage><sources><source> a </source><source>b</source></sources><packages><class filename="skipped"/>
<class filename="é&amp;.x"><lines><line number="1" hits="1" condition-coverage="100% (2/2)"/>
<line number="2" hits="1" condition-coverage="0% (0/2)"/><line number="3" hits="0"/></lines></class></packages></coverage>"#,
];

/// Hands out a few bytes at a time, so that everything falls on a boundary.
struct Trickle<'a>(&'a [u8], fastrand::Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let most = into.len().min(self.1.usize(1..8));
        self.0.read(&mut into[..most])
    }
}

fn parse(source: &mut dyn Read) -> Result<String, Flaw> {
    let mut out = Collector::new(&|name, _| name != "skipped");
    read_text(Input::new(source), &mut out)?;
    let describe = |entry: &crate::coverage::records::Entry| match &entry.records {
        Some(records) => format!("{}{}", entry.name, states(records)),
        None => entry.name.clone(),
    };
    Ok(Vec::from_iter(out.contents.entries.iter().map(describe)).join(", "))
}

fn states(records: &Records) -> String {
    let regions = || records.statements.iter().chain(&records.blocks);
    let corners = regions().flat_map(|region| [(region.start.0, region.ran), (region.end.0, region.ran)]);
    let mut ran = BTreeMap::<u32, bool>::new();
    records.lines.iter().copied().chain(corners).for_each(|(line, did_run)| *ran.entry(line).or_default() |= did_run);
    let is_partial = |line| {
        records.branches.iter().any(|branch| branch.line == line && !branch.taken)
            || regions().any(|region| region.start.0 == line && !region.ran)
    };
    let state = |line, ran: bool| {
        if !ran {
            "missed"
        } else if is_partial(line) {
            "partial"
        } else {
            "ran"
        }
    };
    ran.into_iter().map(|(line, ran)| format!(" {line}:{}", state(line, ran))).collect()
}

const EXPECTED: &str = "skipped, é&.x 1:ran 2:partial 3:missed";

fn flaw(report: impl AsRef<[u8]>) -> Flaw {
    parse(&mut report.as_ref()).unwrap_err()
}

#[test]
fn every_dialect_reads_the_same_however_it_is_saved() {
    for sample in SAMPLES {
        for saved in [sample.to_owned(), format!("\u{feff}{sample}"), format!("\n  {sample}\n\n").replace('\n', "\r\n")]
        {
            assert_eq!(parse(&mut saved.as_bytes()).as_deref(), Ok(EXPECTED), "{saved}");
            assert_eq!(parse(&mut Trickle(saved.as_bytes(), fastrand::Rng::with_seed(1))).as_deref(), Ok(EXPECTED));
        }
    }
}

#[test]
fn a_report_that_is_cut_anywhere_is_refused() {
    for sample in SAMPLES {
        for length in 0..sample.len() {
            // The line formats have no end of their own, so a cut between records cannot be seen.
            let kept = String::from_utf8_lossy(&sample.as_bytes()[..length]);
            let last = kept.trim_end().lines().last().unwrap_or_default();
            let is_whole = match sample.starts_with("mode") {
                true => last.starts_with("mode") || last.split(' ').count() == 3 || kept.ends_with('\n'),
                false => last.ends_with("end_of_record") || last.ends_with("TN:") || last == "\u{feff}",
            };
            assert!(is_whole || parse(&mut &sample.as_bytes()[..length]).is_err(), "{kept}");
        }
    }
}

#[test]
fn damage_never_panics_and_never_depends_on_how_the_bytes_arrive() {
    let mut random = fastrand::Rng::with_seed(6);
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let mut bytes = SAMPLES[round % SAMPLES.len()].as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let donor = SAMPLES[random.usize(..SAMPLES.len())].as_bytes();
            let (at, from) = (random.usize(..bytes.len()), random.usize(..donor.len()));
            let gap = at..bytes.len().min(at + random.usize(..12));
            match random.u8(..3) {
                0 => bytes[at] = random.u8(..),
                1 => drop(bytes.splice(gap, *b"99999999999")),
                _ => drop(bytes.splice(gap, donor[from..].iter().copied().take(random.usize(..40)))),
            }
        }
        let trickled = parse(&mut Trickle(&bytes, random.fork())).ok();
        assert_eq!(parse(&mut &bytes[..]).ok(), trickled, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn reports_without_line_data_are_refused_by_name() {
    for (report, name) in [
        ("SF:a\nLF:7\nLH:4\nend_of_record", "LCOV summary"),
        (
            r#"<report><package name="p"><sourcefile name="skipped"><line nr="1"/></sourcefile></package></report>"#,
            "gcovr",
        ),
        (r#"<report><package name="p"><class name="A"/></package></report>"#, "without line numbers"),
        (r#"{"total": {"lines": {"pct": 1}}, "a.js": {"lines": {"pct": 1}}}"#, "Istanbul summary"),
        ("!coverage.py: This is a private format", "coverage.py 4"),
    ] {
        assert!(flaw(report).problem("r").cause.contains(name), "{report}");
    }
}

#[test]
fn other_files_are_not_taken_for_reports() {
    for report in
        ["<html></html>", "<coverage><modules/></coverage>", r#"{"name": "a"}"#, "# Title\nText\n", "Name Stmts"]
    {
        assert_eq!(flaw(report), Flaw::UnknownFormat, "{report}");
    }
    assert!(matches!(flaw(r#"{"coverage": {"a.rb": ["1/2"]}}"#), Flaw::Malformed(_)));
    assert_eq!(flaw(" \n"), Flaw::Empty);
    assert_eq!(flaw(b"\xff\xfeS\0F\0"), Flaw::Encoded("in UTF-16"));
    assert_eq!(flaw(b"\x1f\x8b\x08"), Flaw::Encoded("compressed"));
}

#[test]
fn a_declared_entity_is_never_expanded() {
    for body in [r#"<packages><class filename="&name;"/></packages>"#, "<sources><source>&name;</source></sources>"] {
        let report = format!(r#"<!DOCTYPE coverage [<!ENTITY name "a.py">]><coverage>{body}</coverage>"#);
        let flaw = flaw(report);
        assert!(matches!(&flaw, Flaw::Malformed(detail) if detail.contains("name")), "{flaw:?}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_eq!(flaw("<report>".repeat(300)), too_deep());
    assert_eq!(flaw(format!(r#"{{"a": {}"#, "[".repeat(300))), too_deep());
    for opening in ["SF:", "<coverage a='"] {
        assert_eq!(parse(&mut opening.as_bytes().chain(std::io::repeat(b'a'))), Err(input::piece_too_long()));
    }
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len((MAX_GIGABYTES << 30) + 1).unwrap();
    assert!(matches!(read(huge.path(), &|_, _| true), Err(Flaw::PastLimit(_))));
}
