//! From what the reports record of one file to the state of each changed line.

use std::collections::{BTreeMap, HashMap};

use super::records::{Branch, Records, Region};
use crate::repo::FileDiff;
use crate::report::FileCoverage;
use crate::syntax::lines::{LineKind, Lines};
use crate::text::Text;

/// Adding to it only ever turns `false` into `true`, so reports merge in any order.
#[derive(Default)]
pub struct Evidence {
    ran: HashMap<u32, bool>,
    /// By line and id.
    taken: BTreeMap<(u32, u64), bool>,
}

impl Evidence {
    pub fn add(&mut self, records: &Records, text: &Text, lines: &Lines) {
        let mut ran = HashMap::with_capacity(records.lines.len());
        let mut branches = records.branches.clone();
        let mut mark = |line: u32, did_run: bool| *ran.entry(line).or_default() |= did_run;
        records.lines.iter().for_each(|&(line, did_run)| mark(line, did_run));
        let pieces =
            statement_pieces(&records.statements, lines).into_iter().chain(block_pieces(&records.blocks, text));
        for (line, region) in pieces {
            mark(line, region.ran);
            branches.push(Branch::new(line, (region.start, region.end), region.ran));
        }
        // Where a line did not run, its untaken branches add nothing, and another report may know them by other ids.
        for branch in branches.iter().filter(|branch| ran.get(&branch.line) != Some(&false)) {
            *self.taken.entry((branch.line, branch.id)).or_default() |= branch.taken;
        }
        for (line, did_run) in ran {
            *self.ran.entry(line).or_default() |= did_run;
        }
    }

    pub fn of_changed_lines(&self, file: &FileDiff, lines: &Lines) -> FileCoverage {
        let mut coverage = FileCoverage { path: file.path.clone(), ..FileCoverage::default() };
        let is_partial = |line: u32| self.taken.range((line, 0)..=(line, u64::MAX)).any(|(_, taken)| !taken);
        let stand_ins = self.stand_ins(&file.new, lines);
        // A line comes after the one that it continues, so one pass finds the line that speaks for each.
        let mut speakers = vec![None; file.new.line_count() as usize + 1];
        for line in 1..=file.new.line_count() {
            let inherited =
                lines.continued(line).map_or(stand_ins.get(&line).copied(), |above| speakers[above as usize]);
            speakers[line as usize] = if self.ran.contains_key(&line) { Some(line) } else { inherited };
        }
        for line in file.changed_lines().filter(|&line| lines.kind(line) == LineKind::Code) {
            let Some(speaker) = speakers[line as usize] else { continue };
            match self.ran[&speaker] {
                false => coverage.uncovered.push(line),
                true if is_partial(line) || is_partial(speaker) => coverage.partial.push(line),
                true => coverage.covered.push(line),
            }
        }
        coverage
    }

    /// Compilers can put a statement's code on a later line of it. A line with a function is no guide, as its
    /// record is for the function's body.
    fn stand_ins(&self, text: &Text, lines: &Lines) -> HashMap<u32, u32> {
        let has_function = |line: u32| ["=>", "->", "function"].iter().any(|sign| text.line(line).contains(sign));
        let recorded =
            (1..=text.line_count()).rev().filter(|line| lines.statement(*line) != *line && self.ran.contains_key(line));
        recorded.filter(|&line| !has_function(line)).map(|line| (lines.statement(line), line)).collect()
    }
}

/// A region that ran anywhere ran.
fn merged(regions: &[Region]) -> Vec<Region> {
    let mut regions = regions.to_vec();
    regions.sort_unstable_by_key(|region| (region.start, std::cmp::Reverse((region.end, region.ran))));
    regions.dedup_by_key(|region| (region.start, region.end));
    regions
}

/// Each statement on its first line, and the innermost one on a line that only continues it.
fn statement_pieces(statements: &[Region], lines: &Lines) -> Vec<(u32, Region)> {
    let mut upcoming = merged(statements).into_iter().peekable();
    let (mut pieces, mut open) = (Vec::new(), Vec::<Region>::new());
    for line in 1..=lines.count() {
        let before = pieces.len();
        while let Some(region) = upcoming.next_if(|region| region.start.0 <= line) {
            pieces.push((region.start.0, region));
            open.push(region);
        }
        while open.pop_if(|region| region.end.0 < line).is_some() {}
        // A statement around the whole function says nothing of this line.
        let innermost = open.last().filter(|region| region.start.0 >= lines.statement(line));
        if let Some(region) = innermost.filter(|region| pieces.len() == before && !region.ran) {
            pieces.push((line, *region));
        }
    }
    pieces
}

/// Each block on the lines where it has code. An `if` line holds only the brace of its body, so that does not count
/// unless nothing else speaks for the line.
fn block_pieces(blocks: &[Region], text: &Text) -> Vec<(u32, Region)> {
    let mut by_line = BTreeMap::<u32, Vec<(u8, Region)>>::new();
    let mut reached = 0;
    for block in merged(blocks) {
        for line in block.start.0.max(reached)..=block.end.0.min(text.line_count()) {
            let bytes = &text.bytes()[text.span_of(line..line + 1)];
            let from = if line == block.start.0 { block.start.1 as usize } else { 0 };
            let to = if line == block.end.0 { bytes.len().min(block.end.1 as usize) } else { bytes.len() };
            let part = bytes.get(from..to).unwrap_or_default();
            let code = &part[..memchr::memmem::find(part, b"//").unwrap_or(part.len())];
            let has_code = code.iter().any(|byte| !byte.is_ascii_whitespace() && !b"{}".contains(byte));
            let claim = if has_code { 2 } else { u8::from(line == block.start.0) };
            by_line.entry(line).or_default().push((claim, block));
        }
        reached = reached.max(block.end.0);
    }
    let strongest = |(line, claims): (u32, Vec<(u8, Region)>)| {
        let best = claims.iter().map(|(claim, _)| *claim).max();
        claims.into_iter().filter(move |(claim, _)| Some(*claim) == best).map(move |(_, block)| (line, block))
    };
    by_line.into_iter().flat_map(strongest).collect()
}
