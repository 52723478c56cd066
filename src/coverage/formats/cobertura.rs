//! Cobertura XML: `class` elements with a `filename`, under `source` roots.

use memchr::memmem::Finder;

use super::xml::{Tag, Xml};
use crate::coverage::flaw::Flaw;
use crate::coverage::paths::normalize;
use crate::coverage::records::{Branch, Collector, Records};

pub fn read(mut xml: Xml, lines_in_header: Option<u64>, out: &mut Collector) -> Result<(), Flaw> {
    let (class_end, line_start) = (Finder::new("</class"), Finder::new("<line "));
    let mut lines_in_body = 0;
    // With several roots, a producer can drop one of two files of the same name. Only the totals show that.
    let must_count = |out: &Collector| out.contents.roots.len() > 1;
    while let Some(tag) = xml.next()? {
        match tag.name() {
            "source" => {
                let root = normalize(&xml.text(&tag)?);
                if !root.starts_with("--") && !out.contents.roots.contains(&root) {
                    out.contents.roots.push(root);
                }
            }
            "class" => {
                let file = out.open(&tag.required("filename")?)?;
                let counted = must_count(out).then_some(&line_start);
                lines_in_body += match out.records(file) {
                    Some(records) => read_class(&mut xml, &tag, records)?,
                    None => xml.skip_counting(&class_end, counted)?,
                };
            }
            _ => {}
        }
    }
    if must_count(out) {
        out.contents.lost_lines = lines_in_header.unwrap_or(0).saturating_sub(lines_in_body);
    }
    Ok(())
}

/// Methods' lines count only where the class has none of its own: Istanbul puts call counts there.
fn read_class(xml: &mut Xml, class: &Tag, records: &mut Records) -> Result<u64, Flaw> {
    let (mut own, mut of_methods) = (Records::default(), Records::default());
    while let Some(tag) = xml.next_under(class)? {
        if tag.name() == "line"
            && let Some(line) = tag.number("number")
        {
            let into = if tag.depth > class.depth + 2 { &mut of_methods } else { &mut own };
            into.lines.push((line, tag.ran("hits").ok_or_else(|| tag.lacks("hits"))?));
            let all_taken = tag.raw("condition-coverage").and_then(|text| all_taken(&text));
            into.branches.extend(all_taken.map(|taken| Branch::all(line, taken)));
        }
    }
    let class = if own.lines.is_empty() { of_methods } else { own };
    let count = class.lines.len() as u64;
    records.absorb(class);
    Ok(count)
}

/// Reads "50% (1/2)".
fn all_taken(text: &str) -> Option<bool> {
    let (taken, total) = text.split_once('(')?.1.split_once(')')?.0.split_once('/')?;
    Some(taken.trim().parse::<u64>().ok()? >= total.trim().parse().ok()?)
}
