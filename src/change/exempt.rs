//! Reports the changed lines that belong to no piece, each stretch with the reason why no test could notice it.

use std::ops::Range;

use super::piece::{File, Piece};
use super::{Change, Plan, plain};
use crate::syntax::{Inert, Outline};
use crate::text::{Hunk, Span};

const MOVED: &str = "moved, not changed";
const RENAMED: &str = "a renamed local";

pub fn rest_of(file: &File, pieces: &[Piece], changes: &[Change], moves: &[(&str, Span)]) -> Vec<Change> {
    let (diff, old_text, new_text) = (file.diff, &file.old.source.text, &file.new.source.text);
    let mut taken = vec![false; new_text.line_count() as usize + 2];
    let mut old_taken = vec![false; old_text.line_count() as usize + 2];
    let mark = |lines: Range<u32>, marks: &mut [bool]| lines.for_each(|line| marks[line as usize] = true);
    for piece in pieces {
        if std::ptr::eq(piece.new.scope.file, file) && !piece.new.is_absent() {
            mark(new_text.lines_of(&piece.new.span), &mut taken);
        }
        for old in piece
            .absorbed
            .iter()
            .chain([&piece.old])
            .filter(|old| std::ptr::eq(old.scope.file, file) && !old.is_absent())
        {
            mark(old_text.lines_of(&old.span), &mut old_taken);
        }
    }
    let mut reported = vec![false; taken.len()];
    changes
        .iter()
        .filter(|change| change.place.path == diff.path)
        .for_each(|change| mark(change.lines(), &mut reported));
    let (old_inert, new_inert) = (inert_by_line(&file.old), inert_by_line(&file.new));
    let moved: Vec<_> =
        moves.iter().filter(|(path, _)| *path == diff.path).map(|(_, span)| new_text.lines_of(span)).collect();

    let mut exempt = Vec::new();
    for hunk in &diff.hunks {
        let old_lines =
            || hunk.old.clone().filter(|line| !old_taken[*line as usize] && !old_text.line(*line).trim().is_empty());
        let was = old_lines().filter_map(|line| old_inert[line as usize]).min();
        let is_renaming = hunk.old.clone().any(|line| old_text.line(line) != diff.old.line(line));
        let reason = |line: u32| match new_inert[line as usize] {
            _ if reported[line as usize] || new_text.line(line).trim().is_empty() => None,
            Some(Inert::TestCode) => None,
            Some(why @ (Inert::Platform | Inert::Logging)) => Some(why.reason()),
            _ if taken[line as usize] => None,
            _ if moved.iter().any(|lines| lines.contains(&line)) => Some(MOVED),
            _ if is_renaming => Some(RENAMED),
            why => Some(why.or(was).unwrap_or(Inert::Layout).reason()),
        };
        let mut add = |hunk: Hunk, reason: &str| {
            exempt.push(Change { plan: Plan::Exempt(reason.to_owned()), ..plain::of_hunk(diff, &hunk) })
        };
        let reasons: Vec<_> = hunk.new.clone().filter_map(|line| Some((line, reason(line)?))).collect();
        let only_blanks_between =
            |a: u32, b: u32| (a + 1..b).all(|line| new_text.line(line).trim().is_empty() && !reported[line as usize]);
        for run in reasons.chunk_by(|a, b| a.1 == b.1 && only_blanks_between(a.0, b.0)) {
            let new = run[0].0..run[run.len() - 1].0 + 1;
            add(Hunk { old: if new == hunk.new { hunk.old.clone() } else { 1..1 }, new }, run[0].1);
        }
        let is_free = (hunk.new.start - 1..=hunk.new.start).all(|line| !reported[line as usize]);
        let only_inert = old_lines().all(|line| old_inert[line as usize].is_some())
            && hunk.old.clone().all(|line| !old_taken[line as usize]);
        let adds_nothing = hunk.new.clone().all(|line| new_text.line(line).trim().is_empty());
        if adds_nothing
            && is_free
            && only_inert
            && was != Some(Inert::TestCode)
            && new_inert[hunk.new.start as usize] != Some(Inert::TestCode)
        {
            add(hunk.clone(), was.unwrap_or(Inert::Layout).reason());
        }
    }
    exempt
}

/// For each line, the weightiest reason among the inert text on it.
fn inert_by_line(outline: &Outline) -> Vec<Option<Inert>> {
    let text = &outline.source.text;
    let mut by_line = vec![None; text.line_count() as usize + 2];
    for (span, why) in &outline.inert {
        for line in text.lines_of(span) {
            let known: &mut Option<Inert> = &mut by_line[line as usize];
            *known = Some(known.map_or(*why, |other| other.min(*why)));
        }
    }
    by_line
}
