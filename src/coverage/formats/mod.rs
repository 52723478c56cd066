//! Report formats, told apart by content.

mod clover;
mod cobertura;
mod coverage_py_data;
mod coverage_py_json;
mod go;
mod input;
mod istanbul;
mod jacoco;
mod json;
mod lcov;
mod simplecov;
#[cfg(test)]
mod tests;
mod xml;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use self::input::Input;
use self::json::Json;
use self::xml::Xml;
use super::flaw::Flaw;
use super::records::{Collector, Contents, Naming};

const MAX_GIGABYTES: u64 = 8;
const MAX_NESTING: usize = 256;

/// Line data is kept only for the names that `wanted` accepts.
pub fn read(path: &Path, wanted: &dyn Fn(&str, Naming) -> bool) -> Result<Contents, Flaw> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_GIGABYTES << 30 {
        return Err(Flaw::PastLimit(format!("is larger than {MAX_GIGABYTES} GiB")));
    }
    let mut out = Collector::new(wanted);
    let mut source = file.take(MAX_GIGABYTES << 30);
    let mut input = Input::new(&mut source);
    if input.peek(16)?.starts_with(b"SQLite format 3\0") {
        coverage_py_data::read(path, &mut out)?;
    } else {
        read_text(input, &mut out)?;
    }
    if out.contents.entries.is_empty() { Err(Flaw::NamesNoFile) } else { Ok(out.contents) }
}

fn read_text(mut input: Input, out: &mut Collector) -> Result<(), Flaw> {
    input.skip_bom()?;
    input.skip_space()?;
    match input.peek(16)? {
        [] => Err(Flaw::Empty),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err(Flaw::Encoded("in UTF-16")),
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] => Err(Flaw::Encoded("compressed")),
        [b'<', ..] => read_xml(Xml::new(input), out),
        [b'{', ..] => read_json(Json::new(input), out),
        start if start.starts_with(b"mode:") => go::read(input, out),
        start if start.starts_with(b"!coverage.py") => Err(coverage_py_data::TOO_OLD),
        start if lcov::OPENINGS.iter().any(|opening| start.starts_with(opening)) => lcov::read(input, out),
        _ => Err(Flaw::UnknownFormat),
    }
}

/// Cobertura and Clover share their root, so its first child decides.
fn read_xml(mut xml: Xml, out: &mut Collector) -> Result<(), Flaw> {
    let root = xml.next()?.ok_or(Flaw::CutOff)?;
    let lines_in_header = root.number("lines-valid");
    match root.name() {
        "report" => return jacoco::read(xml, out),
        "coverage" => {}
        _ => return Err(Flaw::UnknownFormat),
    }
    match xml.next()?.ok_or(Flaw::NamesNoFile)?.name() {
        "project" | "testproject" => clover::read(xml, out),
        "sources" | "packages" => cobertura::read(xml, lines_in_header, out),
        _ => Err(Flaw::UnknownFormat),
    }
}

/// The JSON formats differ by their keys, which can come in any order.
fn read_json(mut json: Json, out: &mut Collector) -> Result<(), Flaw> {
    let (mut keys, mut has_total) = (0, false);
    json.object(|json, key| {
        keys += 1;
        has_total |= key == "total";
        match key {
            "files" => coverage_py_json::read_files(json, out),
            "coverage" => simplecov::read_files(json, out),
            "coverageMap" => json.object(|json, name| read_file_or_suite(json, name, out)),
            name => read_file_or_suite(json, name, out),
        }
    })?;
    json.finish()?;
    match out.contents.entries.len() {
        0 if has_total => Err(istanbul::SUMMARY),
        0 if keys > 0 => Err(Flaw::UnknownFormat),
        _ => Ok(()),
    }
}

/// Under a name of its own, Istanbul keeps a file and SimpleCov a suite.
fn read_file_or_suite(json: &mut Json, name: &str, out: &mut Collector) -> Result<(), Flaw> {
    let mut file = istanbul::File::new(name);
    json.object(|json, key| match key {
        "coverage" => simplecov::read_files(json, out),
        key => file.read_field(json, key, out),
    })?;
    file.finish(out)
}

/// Whether a count is above zero. Producers write counts past 64 bits, in scientific notation, and negative
/// where a counter overflowed.
fn ran(count: &str) -> Option<bool> {
    count.trim().parse::<f64>().ok().filter(|count| !count.is_nan()).map(|count| count != 0.0)
}

fn too_deep() -> Flaw {
    Flaw::PastLimit(format!("nests more than {MAX_NESTING} levels deep"))
}
