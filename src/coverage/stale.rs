//! Signs that a report was written for another version of a file.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::records::Records;
use crate::repo::FileDiff;
use crate::syntax::extension;
use crate::syntax::lines::{LineKind, Lines};
use crate::text::Text;

/// Languages whose coverage tools never list a blank line or a comment.
const EXACT: [&str; 5] = ["py", "rb", "java", "kt", "scala"];

/// A phrase that says why the records cannot be of `file.new`. `edited_later` compares modification times, which
/// a fresh checkout resets, so it never decides alone.
pub fn sign(records: &Records, file: &FileDiff, lines: &Lines, edited_later: bool) -> Option<String> {
    let (count, last) = (file.new.line_count(), last_line(records));
    // These compilers number inlined code past the end of the file.
    if last > count + 1 && !matches!(extension(&file.path), "kt" | "scala") {
        return Some(format!("it has line {last}, and the file ends at line {count}"));
    }
    if let Some(length) = records.length.filter(|length| length.abs_diff(count) > 1) {
        return Some(format!("it was written for {length} lines, and the file has {count}"));
    }
    if let Some((line, _)) = records.checksums.iter().find(|(line, sum)| differs(&file.new, *line, sum)) {
        return Some(format!("line {line} no longer has the checksum that it records"));
    }
    let line = misplaced(records, &file.new, lines)?;
    let fits_base =
        || last <= file.old.line_count() && misplaced(records, &file.old, &Lines::of(&file.path, &file.old)).is_none();
    let is_stale = match (EXACT.contains(&extension(&file.path)), edited_later) {
        _ if lists_every_line(records, count) => false,
        (true, true) => true,
        (false, false) => false,
        _ => fits_base(),
    };
    is_stale.then(|| format!("it has code on line {line}, where the file has none"))
}

fn starts(records: &Records) -> impl Iterator<Item = u32> {
    records.lines.iter().map(|(line, _)| *line).chain(records.statements.iter().map(|region| region.start.0))
}

fn last_line(records: &Records) -> u32 {
    starts(records).chain(records.blocks.iter().map(|block| block.end.0)).max().unwrap_or(0)
}

/// As c8 does, comments included.
fn lists_every_line(records: &Records, count: u32) -> bool {
    let listed: HashSet<u32> = starts(records).collect();
    (1..=count).all(|line| listed.contains(&line))
}

/// A line on which the report has code and the text does not. Tools put a file with no code on line 1.
fn misplaced(records: &Records, text: &Text, lines: &Lines) -> Option<u32> {
    let is_empty = |line: &u32| (2..=text.line_count()).contains(line) && lines.kind(*line) == LineKind::Empty;
    let corners = records.blocks.iter().flat_map(|block| [block.start, block.end]);
    let past_line_end = corners.filter(|&(line, column)| column as usize > text.span_of(line..line + 1).len());
    starts(records).filter(is_empty).chain(past_line_end.map(|(line, _)| line)).min()
}

/// A checksum of unknown form is no evidence. Tools differ in whether the line's ending is hashed.
fn differs(text: &Text, line: u32, checksum: &str) -> bool {
    let recorded = match checksum.len() {
        32 => u128::from_str_radix(checksum, 16).ok().map(|sum| sum.to_be_bytes().to_vec()),
        22 | 24 => STANDARD_NO_PAD.decode(checksum.trim_end_matches('=')).ok(),
        _ => None,
    };
    let Some(recorded) = recorded.filter(|_| (1..=text.line_count()).contains(&line)) else { return false };
    let content = text.line(line);
    // The tool may have decoded other bytes in its own way.
    content.is_ascii() && ["", "\r", "\n"].iter().all(|end| md5::compute(format!("{content}{end}")).0 != recorded[..])
}
