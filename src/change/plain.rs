//! Changes for a file with no usable grammar: plain hunks.

use super::{Change, Mentions, Plan, line_beside, place, shown, unused};
use crate::edit::Edit;
use crate::repo::FileDiff;
use crate::report::Side;
use crate::syntax::{self, Inert};
use crate::text::{Hunk, Text};

pub fn changes(file: &FileDiff, mentions: Mentions) -> Vec<Change> {
    if unused::is_unnamed_and_gone(file, mentions) {
        return file
            .hunks
            .iter()
            .map(|hunk| Change { plan: Plan::Exempt(unused::GONE.to_owned()), ..of_hunk(file, hunk) })
            .collect();
    }
    let is_foreign = syntax::is_foreign_file(&file.path, &file.new.all());
    let change = |hunk: &Hunk| {
        let inert = if is_foreign { Some(Inert::Platform) } else { inert(file, hunk) };
        let mut old_text = lines_with_ending(&file.old, hunk, file.new.line_ending());
        let span = file.new.span_of(hunk.new.clone());
        if span.is_empty() && span.start > 0 && !file.new.bytes()[..span.start].ends_with(b"\n") {
            old_text.splice(0..0, file.new.line_ending().iter().copied());
        }
        Change {
            plan: inert.map_or(Plan::Undo, |why| Plan::Exempt(why.reason().to_owned())),
            undo: vec![Edit::new(&file.path, span, old_text)],
            outlives: true,
            ..of_hunk(file, hunk)
        }
    };
    file.hunks.iter().map(change).collect()
}

/// A change that only says where a hunk is and what it looks like.
pub fn of_hunk(file: &FileDiff, hunk: &Hunk) -> Change {
    let lines = if hunk.new.is_empty() { line_beside(file, hunk.new.start) } else { hunk.new.clone() };
    Change {
        place: place(&file.path, lines),
        deleted_before: hunk.new.is_empty().then_some(hunk.new.start),
        diff: [shown(&file.old, hunk.old.clone(), Side::Removed), shown(&file.new, hunk.new.clone(), Side::Added)]
            .concat(),
        ..Change::default()
    }
}

fn lines_with_ending(old: &Text, hunk: &Hunk, ending: &[u8]) -> Vec<u8> {
    let lines = hunk.old.clone().map(|line| old.line_bytes(line));
    lines.flat_map(|line| [line, ending].concat()).collect()
}

/// Without a grammar, only blank lines and whole-line comments are safe to pass over.
fn inert(file: &FileDiff, hunk: &Hunk) -> Option<Inert> {
    let opening = syntax::line_comment(&file.path)?;
    let lines =
        hunk.old.clone().map(|line| file.old.line(line)).chain(hunk.new.clone().map(|line| file.new.line(line)));
    let mut why = Inert::Layout;
    for line in lines.filter(|line| !line.trim().is_empty()) {
        let line = line.trim();
        let is_directive = line.starts_with("#!") || line.contains("frozen_string_literal") || line.contains("coding:");
        let in_block = opening == "//"
            && (matches!(line, "/*" | "/**" | "*" | "*/") || line.starts_with("* ") && !line.ends_with([';', ')']));
        if is_directive || !(line.starts_with(opening) || in_block) {
            return None;
        }
        why = Inert::Comment;
    }
    Some(why)
}
