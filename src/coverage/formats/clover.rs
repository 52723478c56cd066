//! Clover XML, from OpenClover, PHPUnit, Istanbul and gcovr.

use memchr::memmem::Finder;

use super::xml::{Tag, Xml};
use crate::coverage::flaw::Flaw;
use crate::coverage::records::{Branch, Collector, Records};

pub fn read(mut xml: Xml, out: &mut Collector) -> Result<(), Flaw> {
    let file_end = Finder::new("</file");
    while let Some(tag) = xml.next()? {
        if tag.name() != "file" {
            continue;
        }
        let file = out.open(&tag.required(if tag.raw("path").is_some() { "path" } else { "name" })?)?;
        let Some(records) = out.records(file) else {
            xml.skip_to(&file_end)?;
            continue;
        };
        while let Some(inner) = xml.next_under(&tag)? {
            if inner.name() == "line" {
                read_line(&inner, records)?;
            }
        }
    }
    Ok(())
}

fn read_line(tag: &Tag, records: &mut Records) -> Result<(), Flaw> {
    let line = tag.number("num").ok_or_else(|| tag.lacks("num"))?;
    match (tag.ran("count"), tag.ran("truecount").zip(tag.ran("falsecount"))) {
        // Beside a count, as Istanbul writes it, `falsecount` is the number of branches missed.
        (Some(ran), sides) => {
            records.lines.push((line, ran));
            records.branches.extend(sides.map(|(_, missed)| Branch::all(line, !missed)));
        }
        // OpenClover counts how often the condition was true and false. A line can hold several conditions.
        (None, Some((was_true, was_false))) => {
            let earlier = records.branches.iter().rev().take(64).take_while(|branch| branch.line == line).count();
            records.lines.push((line, was_true || was_false));
            let sides = [Branch::new(line, earlier, was_true), Branch::new(line, earlier + 1, was_false)];
            records.branches.extend(sides);
        }
        (None, None) => return Err(tag.lacks("count")),
    }
    Ok(())
}
