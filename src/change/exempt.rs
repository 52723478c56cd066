//! Reports the changed lines that belong to no piece, each stretch with the reason why no test could notice it.

use std::collections::HashMap;
use std::ops::Range;

use super::piece::{File, Piece};
use super::{Change, Plan, plain};
use crate::syntax::{Inert, Outline};
use crate::text::{Hunk, Span, Text};

const MOVED: &str = "moved, not changed";
const RENAMED: &str = "a renamed local";

/// What accounts for the lines of one file already.
#[derive(Default)]
struct Claims<'c> {
    old: Vec<&'c Span>,
    new: Vec<&'c Span>,
    moved: Vec<&'c Span>,
    reported: Vec<Range<u32>>,
}

pub fn rest_of(files: &[File], pieces: &[Piece], changes: &[Change], moves: &[(&str, Span)]) -> Vec<Change> {
    let mut claims: HashMap<&str, Claims> = HashMap::new();
    for piece in pieces {
        claims.entry(piece.new.scope.path()).or_default().new.push(&piece.new.span);
        for old in piece.absorbed.iter().chain([&piece.old]) {
            claims.entry(old.scope.path()).or_default().old.push(&old.span);
        }
    }
    changes.iter().for_each(|change| claims.entry(&change.place.path).or_default().reported.push(change.lines()));
    moves.iter().for_each(|(path, span)| claims.entry(path).or_default().moved.push(span));
    files.iter().flat_map(|file| of_file(file, claims.remove(&*file.diff.path).unwrap_or_default())).collect()
}

/// For each line, whether it is among these.
fn marked(text: &Text, stretches: impl IntoIterator<Item = Range<u32>>) -> Vec<bool> {
    let mut marks = vec![false; text.line_count() as usize + 2];
    stretches.into_iter().flatten().for_each(|line| marks[line as usize] = true);
    marks
}

fn of_file(file: &File, claims: Claims) -> Vec<Change> {
    let (diff, old_text, new_text) = (file.diff, &file.old.source.text, &file.new.source.text);
    let [old_taken, taken, moved] = [(old_text, claims.old), (new_text, claims.new), (new_text, claims.moved)]
        .map(|(text, spans)| marked(text, spans.into_iter().filter(|it| !it.is_empty()).map(|it| text.lines_of(it))));
    let reported = marked(new_text, claims.reported);
    let (old_inert, new_inert) = (inert_by_line(&file.old), inert_by_line(&file.new));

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
            _ if moved[line as usize] => Some(MOVED),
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
