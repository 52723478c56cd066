//! A changed file without the top-level statements that the change leaves alone, which makes it quick to parse.

use super::Lines;
use crate::repo::FileDiff;
use crate::syntax::words;
use crate::text::{Text, follow_line};

/// Imports stay, and every line keeps its number. What is gone can show that code is not exempt, so an exemption
/// that is found here must be confirmed on the whole file.
pub fn abridged(file: &FileDiff) -> FileDiff {
    let (text, end) = (&file.new, file.new.line_count() + 1);
    let lines = Lines::of(&file.path, text);
    let opens_with = |line: u32, list: &str| {
        words(&text.line(line)).next().is_some_and(|word| list.split(' ').any(|listed| listed == word))
    };
    let (mut starts, mut is_decorated) = (Vec::new(), false);
    for line in (1..end).filter(|&line| lines.lines[line as usize].is_outermost) {
        let first = text.bytes()[text.line_start(line)];
        if !b" \t{".contains(&first) && !opens_with(line, "else elif except catch finally where") {
            starts.extend((!is_decorated).then_some(line));
            is_decorated = b"@#".contains(&first);
        }
    }
    starts.push(end);

    let mut is_dropped = vec![false; end as usize];
    for (&start, &next) in starts.iter().zip(&starts[1..]) {
        // The base may draw the line between two statements elsewhere, so a hunk keeps its neighbours too.
        let nearest = file.hunks.get(file.hunks.partition_point(|hunk| hunk.new.end < start));
        let is_touched = nearest.is_some_and(|hunk| hunk.new.start <= next);
        let is_import = opens_with(start, "import from use package") || text.line(start).contains("require(");
        is_dropped[start as usize..next as usize].fill(!is_touched && !is_import);
    }
    let without = |text: &Text, in_new: &dyn Fn(u32) -> Option<u32>| {
        let kept = |line| match in_new(line) {
            Some(there) if is_dropped[there as usize] => b"\n",
            _ => &text.bytes()[text.span_of(line..line + 1)],
        };
        Text::new(Vec::from_iter((1..=text.line_count()).map(kept)).concat())
    };
    let old = without(&file.old, &|line| follow_line(&file.hunks, line));
    FileDiff { old, new: without(text, &Some), ..file.clone() }
}
