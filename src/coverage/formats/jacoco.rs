//! JaCoCo XML: instruction counts by line, for files known only by package and name.

use memchr::memmem::Finder;

use super::xml::{Tag, Xml};
use crate::coverage::flaw::Flaw;
use crate::coverage::records::{Branch, Collector, Naming, Records};

const NO_COUNTS: Flaw = Flaw::NoLineData {
    what: "JaCoCo XML whose lines have no instruction counts, as gcovr writes it",
    fix: "Write Cobertura instead, with `gcovr --cobertura`.",
};
const NO_LINES: Flaw = Flaw::NoLineData {
    what: "JaCoCo XML of classes that were compiled without line numbers",
    fix: "Compile with debug information (`javac -g`).",
};

pub fn read(mut xml: Xml, out: &mut Collector) -> Result<(), Flaw> {
    out.contents.naming = Naming::JvmPackages;
    let (class_end, file_end) = (Finder::new("</class"), Finder::new("</sourcefile"));
    let (mut package, mut has_lines, mut has_classes) = (String::new(), false, false);
    while let Some(tag) = xml.next()? {
        match tag.name() {
            "group" => out.group = tag.required("name")?.into_owned(),
            "package" => package = tag.required("name")?.into_owned(),
            "class" => {
                has_classes = true;
                xml.skip_to(&class_end)?;
            }
            "sourcefile" => {
                let folder = if package.is_empty() { "." } else { &package };
                let file = out.open(&format!("{folder}/{}", tag.required("name")?))?;
                match out.records(file) {
                    None if has_lines => xml.skip_to(&file_end)?,
                    records => has_lines |= read_file(&mut xml, &tag, records.unwrap_or(&mut Records::default()))?,
                }
            }
            _ => {}
        }
    }
    if has_classes && !has_lines { Err(NO_LINES) } else { Ok(()) }
}

/// Returns whether the file has lines.
fn read_file(xml: &mut Xml, file: &Tag, records: &mut Records) -> Result<bool, Flaw> {
    while let Some(tag) = xml.next_under(file)? {
        if tag.name() == "line" {
            let line = tag.number("nr").ok_or_else(|| tag.lacks("nr"))?;
            let (covered, missed) = (tag.ran("ci"), tag.ran("mi"));
            covered.or(missed).ok_or(NO_COUNTS)?;
            records.lines.push((line, covered == Some(true)));
            records.branches.push(Branch::all(line, missed != Some(true) && tag.ran("mb") != Some(true)));
        }
    }
    Ok(!records.lines.is_empty())
}
