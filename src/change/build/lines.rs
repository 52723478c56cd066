//! The lines on which a piece is reported.

use std::ops::Range;

use crate::change::piece::{Piece, Region};

/// The lines of a region that the line diff shows as changed, or else all of them.
pub fn changed_lines(region: &Region, in_base: bool) -> Range<u32> {
    let lines = region.scope.source.text.lines_of(&region.span);
    let hunks = region.scope.file.diff.hunks.iter().map(|hunk| if in_base { &hunk.old } else { &hunk.new });
    let inside: Vec<_> = hunks.map(|hunk| hunk.start.max(lines.start)..hunk.end.min(lines.end)).collect();
    let (touched, emptied): (Vec<_>, Vec<_>) =
        inside.iter().filter(|it| it.start <= it.end).partition(|it| !it.is_empty());
    match (
        touched.first().zip(touched.last()),
        emptied.iter().find(|it| lines.start < it.start && it.start < lines.end),
    ) {
        (Some((first, last)), _) => first.start..last.end,
        (None, Some(gap)) => gap.start..gap.start + 1,
        (None, None) => lines,
    }
}

/// The head's line before which the removed text stood.
pub fn deletion_line(piece: &Piece) -> u32 {
    let (old, new) = (&piece.old, &piece.new);
    let line = old.scope.source.text.line_at(old.span.start);
    let hunk = old
        .scope
        .file
        .diff
        .hunks
        .iter()
        .find(|hunk| hunk.old.contains(&line) && std::ptr::eq(old.scope.file, new.scope.file));
    let text = &new.scope.source.text;
    let restored_at = text.line_at(new.span.start) + u32::from(!text.opens_line(new.span.start));
    hunk.map_or(restored_at, |hunk| restored_at.clamp(hunk.new.start, hunk.new.end))
}
