//! Other tools' results: mutation-testing-report JSON, cargo-mutants' outcomes.json and PIT's mutations.xml.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use quick_xml::events::Event;
use serde_json::Value;

use crate::text::Text;

const MAX_BYTES: u64 = 512 << 20;

/// One mutant of another tool, under the file name that the tool gave it.
#[derive(Debug, Default, PartialEq)]
pub struct Foreign {
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    pub status: Status,
    pub description: String,
    /// The first line as the tool saw it, and with the mutant in it, where the report tells.
    pub original: Option<String>,
    pub mutated: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Status {
    Caught,
    Survived,
    Crashed,
    Unbuilt,
    #[default]
    NotRun,
}

pub fn read_foreign(path: &Path) -> Result<Vec<Foreign>> {
    ensure!(path.metadata()?.len() <= MAX_BYTES, "it is larger than {} MB", MAX_BYTES >> 20);
    let text = std::fs::read_to_string(path)?;
    parse(text.trim_start_matches('\u{feff}').trim_start())
}

fn parse(text: &str) -> Result<Vec<Foreign>> {
    if text.starts_with('<') {
        return pit(text);
    }
    let report: Value = serde_json::from_str(text).context("it is cut off, or not JSON")?;
    match (report["files"].as_object(), report["outcomes"].as_array()) {
        (Some(files), _) if !report["schemaVersion"].is_null() => {
            Ok(files.iter().flat_map(|(name, file)| stryker(name, file)).collect())
        }
        (_, Some(outcomes)) => Ok(outcomes.iter().filter_map(cargo_mutants).collect()),
        _ => bail!("it is not a mutation-testing-report, an outcomes.json or a mutations.xml"),
    }
}

fn status(name: &str) -> Status {
    match name.to_lowercase().replace('_', "").as_str() {
        "killed" | "caughtmutant" => Status::Caught,
        "survived" | "missedmutant" | "nocoverage" => Status::Survived,
        "timeout" | "timedout" | "runtimeerror" | "runerror" | "memoryerror" => Status::Crashed,
        "compileerror" | "unviable" | "nonviable" => Status::Unbuilt,
        _ => Status::NotRun,
    }
}

fn position(point: &Value) -> (u32, usize) {
    let number = |name| point[name].as_u64().unwrap_or(1).clamp(1, 1 << 30);
    (number("line") as u32, number("column") as usize - 1)
}

fn stryker(name: &str, file: &Value) -> Vec<Foreign> {
    let source = Text::new(file["source"].as_str().unwrap_or_default());
    let mutant = |mutant: &Value| {
        let ((line, start), (end_line, end)) =
            (position(&mutant["location"]["start"]), position(&mutant["location"]["end"]));
        let (before, after): (String, String) =
            (source.line(line).chars().take(start).collect(), source.line(end_line).chars().skip(end).collect());
        Foreign {
            file: name.to_owned(),
            status: status(mutant["status"].as_str().unwrap_or_default()),
            description: mutant["description"]
                .as_str()
                .or(mutant["mutatorName"].as_str())
                .unwrap_or("a mutant")
                .to_owned(),
            original: (line <= source.line_count()).then(|| source.line(line).into()),
            mutated: mutant["replacement"].as_str().map(|replacement| format!("{before}{replacement}{after}")),
            line,
            end_line,
        }
    };
    file["mutants"].as_array().into_iter().flatten().filter(|it| it["status"] != "Ignored").map(mutant).collect()
}

fn cargo_mutants(outcome: &Value) -> Option<Foreign> {
    let mutant = &outcome["scenario"]["Mutant"];
    let named = mutant["name"].as_str().and_then(|name| Some(name.split_once(": ")?.1.to_owned()));
    Some(Foreign {
        file: mutant["file"].as_str()?.to_owned(),
        line: position(&mutant["span"]["start"]).0,
        end_line: position(&mutant["span"]["end"]).0,
        status: status(outcome["summary"].as_str()?),
        description: named
            .unwrap_or_else(|| format!("replaced with `{}`", mutant["replacement"].as_str().unwrap_or_default())),
        ..Foreign::default()
    })
}

fn pit(text: &str) -> Result<Vec<Foreign>> {
    let mut reader = quick_xml::Reader::from_str(text);
    let (mut mutants, mut is_whole) = (Vec::<Foreign>::new(), false);
    loop {
        match (reader.read_event()?, mutants.last_mut()) {
            (Event::Start(tag), _) if tag.name().as_ref() == "mutation" => {
                let name = tag.try_get_attribute("status")?.map(|it| it.value.to_string()).unwrap_or_default();
                mutants.push(Foreign { status: status(&name), ..Foreign::default() });
            }
            (Event::Start(tag), Some(mutant))
                if ["sourceFile", "mutatedClass", "lineNumber", "description"].contains(&tag.name().as_ref()) =>
            {
                let value = quick_xml::escape::unescape(&reader.read_text(tag.name())?)?.trim().to_owned();
                match tag.name().as_ref() {
                    "sourceFile" => mutant.file += &value,
                    "mutatedClass" => {
                        mutant.file.insert_str(0, &value[..value.rfind('.').map_or(0, |dot| dot + 1)].replace('.', "/"))
                    }
                    "lineNumber" => (mutant.line, mutant.end_line) = (value.parse()?, value.parse()?),
                    _ => mutant.description = value,
                }
            }
            (Event::End(tag), _) => is_whole = tag.name().as_ref() == "mutations",
            (Event::Empty(tag), _) => is_whole = tag.name().as_ref() == "mutations",
            (Event::Eof, _) if is_whole => return Ok(mutants),
            (Event::Eof, _) => bail!("it is cut off, or is not PIT's mutations.xml"),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIT: &str = "<?xml version='1.0'?><mutations><mutation detected='false' status='SURVIVED'><sourceFile>A.java</sourceFile>\
        <mutatedClass>com.acme.A$B</mutatedClass><lineNumber>7</lineNumber><description>a &lt; b</description></mutation></mutations>";
    const OUTCOMES: &str = r#"{"outcomes": [{"scenario": "Baseline", "summary": "Success"}, {"summary": "MissedMutant", "scenario":
        {"Mutant": {"file": "src/a.rs", "replacement": "0", "span": {"start": {"line": 2, "column": 5}, "end": {"line": 3, "column": 9}}}}}]}"#;

    #[test]
    fn pit_names_a_file_by_its_package() {
        let [mutant] = &parse(PIT).unwrap()[..] else { panic!() };
        assert_eq!(
            (&*mutant.file, mutant.line, mutant.status, &*mutant.description),
            ("com/acme/A.java", 7, Status::Survived, "a < b")
        );
    }

    #[test]
    fn cargo_mutants_baseline_is_no_mutant() {
        let [mutant] = &parse(OUTCOMES).unwrap()[..] else { panic!() };
        assert_eq!((&*mutant.file, mutant.line, mutant.end_line, mutant.status), ("src/a.rs", 2, 3, Status::Survived));
    }

    #[test]
    fn a_report_that_is_cut_off_anywhere_is_refused() {
        for report in [PIT, OUTCOMES] {
            assert!((0..report.len()).all(|end| parse(&report[..end]).is_err()));
        }
    }
}
