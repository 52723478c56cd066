//! File contents as bytes with line numbers, and the line hunks between two versions.

use std::borrow::Cow;
use std::ops::Range;

/// A byte range in a [`Text`].
pub type Span = Range<usize>;

#[derive(Clone, Debug, Default)]
pub struct Text {
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

/// Lines that differ, 1-based and half open. An empty side starts at the line after the gap.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

impl Text {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let after_newlines = memchr::memchr_iter(b'\n', &bytes).map(|at| at + 1);
        let line_starts = [0].into_iter().chain(after_newlines).filter(|&at| at < bytes.len()).collect();
        Self { bytes, line_starts }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn get(&self, span: Span) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes[span])
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// The 1-based line that holds this byte.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset).max(1) as u32
    }

    /// Where a line starts; the end of the text for a line past the last.
    pub fn line_start(&self, line: u32) -> usize {
        self.line_starts.get(line.saturating_sub(1) as usize).copied().unwrap_or(self.bytes.len())
    }

    /// A line without its ending.
    pub fn line(&self, line: u32) -> Cow<'_, str> {
        String::from_utf8_lossy(self.line_bytes(line))
    }

    pub fn line_bytes(&self, line: u32) -> &[u8] {
        without_ending(&self.bytes[self.span_of(line..line + 1)])
    }

    pub fn all(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    pub fn span_of(&self, lines: Range<u32>) -> Span {
        self.line_start(lines.start)..self.line_start(lines.end)
    }

    /// The lines that a span touches, half open.
    pub fn lines_of(&self, span: &Span) -> Range<u32> {
        self.line_at(span.start)..self.line_at(span.end.saturating_sub(1).max(span.start)) + 1
    }

    /// The white space that opens the line holding this byte.
    pub fn indent_at(&self, offset: usize) -> &[u8] {
        let line = &self.bytes[self.line_start(self.line_at(offset))..];
        &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
    }

    /// Whether only white space comes before this byte on its line.
    pub fn opens_line(&self, offset: usize) -> bool {
        let before = self.get(self.line_start(self.line_at(offset))..offset);
        before.trim_start_matches('\u{feff}').trim().is_empty()
    }

    pub fn line_ending(&self) -> &'static [u8] {
        if self.bytes[self.span_of(1..2)].ends_with(b"\r\n") { b"\r\n" } else { b"\n" }
    }

    /// Zero-context hunks from `self` to `new`. Line endings do not count.
    pub fn hunks_to(&self, new: &Text) -> Vec<Hunk> {
        let (old, new) = (self.bare_lines(), new.bare_lines());
        let lines = |range: Range<usize>| range.start as u32 + 1..range.end as u32 + 1;
        differing(&old, &new).into_iter().map(|(old, new)| Hunk { old: lines(old), new: lines(new) }).collect()
    }

    fn bare_lines(&self) -> Vec<&[u8]> {
        let bytes = self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes);
        bytes.split_inclusive(|&byte| byte == b'\n').map(without_ending).collect()
    }
}

/// The stretches in which two sequences differ, as index ranges into each.
pub fn differing<T: Eq + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<(Range<usize>, Range<usize>)> {
    let mut gaps: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    let operations = similar::capture_diff_slices(similar::Algorithm::Patience, old, new);
    let common = operations.iter().filter(|op| op.tag() == similar::DiffTag::Equal);
    let end = (old.len()..old.len(), new.len()..new.len());
    for (same_old, same_new) in common.map(|op| (op.old_range(), op.new_range())).chain([end]) {
        if old_at < same_old.start || new_at < same_new.start {
            gaps.push((old_at..same_old.start, new_at..same_new.start));
        }
        (old_at, new_at) = (same_old.end, same_new.end);
    }
    gaps
}

/// Where an old line stands in the new version, or `None` if a hunk rewrote it.
pub fn follow_line(hunks: &[Hunk], line: u32) -> Option<u32> {
    match hunks.iter().rev().find(|hunk| hunk.old.start <= line) {
        None => Some(line),
        Some(hunk) if hunk.old.contains(&line) => None,
        Some(hunk) => Some(line - hunk.old.end + hunk.new.end),
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_text(random: &mut fastrand::Rng) -> Text {
        Text::new((0..random.usize(0..20)).map(|_| format!("{}\n", random.u8(0..6))).collect::<String>())
    }

    #[test]
    fn undoing_every_hunk_gives_the_old_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (old, new) = (random_text(&mut random), random_text(&mut random));
            let hunks = old.hunks_to(&new);
            let mut bytes = new.bytes().to_vec();
            for hunk in hunks.iter().rev() {
                bytes.splice(new.span_of(hunk.new.clone()), old.bytes()[old.span_of(hunk.old.clone())].to_vec());
            }
            assert_eq!(bytes, old.bytes());
            for line in 1..=old.line_count() {
                assert!(follow_line(&hunks, line).is_none_or(|moved| new.line(moved) == old.line(line)));
            }
        }
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_are_no_change() {
        assert_eq!(Text::new("a\nb\n").hunks_to(&Text::new("\u{feff}a\r\nb")), []);
    }
}
