//! From a diff to `Change`s: split, tie, exempt, waive.

mod align;
mod build;
mod exempt;
mod locals;
mod memoised;
mod moved;
mod names;
mod parts;
mod piece;
mod plain;
mod role;
mod split;
#[cfg(test)]
mod tests;
mod tie;
mod unused;
mod waive;

use std::ops::Range;
use std::rc::Rc;

pub use memoised::Memoised;
pub use role::{FileRole, Roles, is_test_file_name};
pub use waive::Waivers;

use crate::edit::{self, Edit};
use crate::mutant::Mutant;
use crate::repo::FileDiff;
use crate::report::{DiffLine, Place, Side};
use crate::syntax::{self, Outline, Site, Source};
use crate::text::Text;

/// The most lines of one side that a small diff shows.
const MAX_SHOWN_LINES: usize = 12;
/// The syntax trees of more source than this take over 100 MB.
const LARGE_BYTES: usize = 1 << 20;

/// The smallest edit of production code that means something alone.
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub place: Place,
    /// For a change that only deletes, the line before which the text stood.
    pub deleted_before: Option<u32>,
    pub diff: Vec<DiffLine>,
    pub plan: Plan,
    /// Undoes it, along with what it cannot be undone without.
    pub undo: Vec<Edit>,
    /// Changes to undo as well, should undoing it fail on their name.
    pub ties: Vec<Tie>,
    /// Undoes every change of its function, where those may be the halves of one rewrite.
    pub rewrite: Rc<[Edit]>,
    /// Breaks of its own lines.
    pub breaks: Vec<Mutant>,
    /// For new code whose breaks can only show once it runs: a break that shows whether it does.
    pub tripwire: Option<Mutant>,
    /// Breaks of the result of the function around it.
    pub result_breaks: Rc<[Mutant]>,
    /// A test that passes one of these reaches the change.
    pub sites: Vec<Site>,
    /// The start of the branch that the change adds, if it adds one.
    pub arm: Option<Site>,
    /// It lies outside any function.
    pub runs_on_load: bool,
    /// Its result can outlive one test: it runs on load, or is memoised.
    pub outlives: bool,
    /// Set for an import, declaration or signature: what to say when it turns out to be needed.
    pub declares: Option<String>,
    /// The start of the arm that it lies in, of a guard on the version of the language.
    pub version_guard: Option<Site>,
    /// The name by which the function that it is in is called.
    pub function: Option<String>,
    /// The new definition that it is a part of.
    pub definition: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Plan {
    Exempt(String),
    Waived(String),
    Needed(String),
    #[default]
    Undo,
    /// It holds several branches, so this one must be pinned by a break as well.
    UndoAndBreak,
    /// A whole file: any break of its new code counts as well.
    UndoOrBreak,
    Break,
}

#[derive(Clone, Debug)]
pub struct Tie {
    pub name: String,
    /// An index into the list of all changes.
    pub change: usize,
}

impl Plan {
    pub fn needs_tests(&self) -> bool {
        !matches!(self, Self::Exempt(_) | Self::Waived(_) | Self::Needed(_))
    }
}

impl Change {
    pub fn lines(&self) -> Range<u32> {
        self.place.start_line..self.place.end_line + 1
    }
}

/// Whether any file of the project, other than the one given, mentions all of these words.
pub type Mentions<'a> = &'a dyn Fn(&str, &[&str]) -> bool;

/// All changes of these production files. Ties index into the result, so its order must be kept.
pub fn find(files: &[&FileDiff], mentions: Mentions) -> Vec<Change> {
    let (mut finished, mut parsed) = (Vec::new(), Vec::new());
    let is_large = files.iter().map(|file| file.new.bytes().len()).sum::<usize>() > LARGE_BYTES && files.len() > 1;
    for &file in files {
        let Some(sources) = parse(file, mentions) else {
            finished.extend(plain::changes(file, mentions));
            continue;
        };
        // A file that was only reformatted is tied to no other, so its trees need not be held.
        let outlined = is_large.then(|| outline(file, &sources)).filter(|it| it.old.body.hash == it.new.body.hash);
        match outlined.map(|it| exempt::rest_of(&[it], &[], &[], &[])) {
            Some(exempt) => finished.extend(exempt),
            None => parsed.push((file, sources)),
        }
    }
    let outlined: Vec<_> = parsed.iter().map(|(file, sources)| outline(file, sources)).collect();
    let mut pieces: Vec<_> = outlined.iter().flat_map(split::pieces).collect();
    let moves = moved::pair(&mut pieces);
    tie::link(&mut pieces, &outlined, mentions);
    let mut changes = build::changes(&pieces);
    let exempt = exempt::rest_of(&outlined, &pieces, &changes, &moves);
    changes.extend(exempt.into_iter().chain(finished));
    changes
}

fn outline<'a>(diff: &'a FileDiff, (old, new): &'a (Source, Source)) -> piece::File<'a> {
    piece::File { diff, old: Outline::of(old), new: Outline::of(new) }
}

/// Both versions, with the base's locals renamed as the head has them. `None` leaves the file to plain hunks.
fn parse(file: &FileDiff, mentions: Mentions) -> Option<(Source, Source)> {
    let parse = |text: &Text| Source::parse(&file.path, text.clone()).filter(|source| !source.root().has_error());
    if syntax::is_foreign_file(&file.path, &file.new.all()) {
        return None;
    }
    let (old, new) = (parse(&file.old)?, parse(&file.new)?);
    let mut sources = [locals::renamed_as_in(&old, &new).unwrap_or(old), new];
    let is_field = |line: &str| {
        line.trim_start()
            .split_once(':')
            .is_some_and(|(name, rest)| syntax::words(name).eq([name]) && !rest.trim().is_empty())
    };
    let may_edit_field = sources[1].grammar.indented
        && sources[1].mentions("class ")
        && file.changed_lines().any(|line| is_field(&file.new.line(line)));
    let is_read = |names: &[&str]| mentions(&file.path, names);
    let is_inspected = may_edit_field
        && (syntax::ANNOTATION_READERS.iter().any(|it| is_read(&[it])) || is_read(&["dataclasses", "fields"]));
    sources.iter_mut().for_each(|source| source.is_inspected = is_inspected);
    Some(sources.into())
}

/// For `--unit file`: one change in place of all those of a file that need tests.
pub fn join_by_file(changes: Vec<Change>) -> Vec<Change> {
    let mut joined: Vec<Change> = Vec::new();
    let (live, settled): (Vec<_>, Vec<_>) = changes.into_iter().partition(|change| change.plan.needs_tests());
    for change in live {
        let (new_code, own) = if change.plan == Plan::Break {
            (change.breaks.clone(), Vec::new())
        } else {
            (Vec::new(), change.breaks.clone())
        };
        let Some(whole) = joined.iter_mut().find(|whole| whole.place.path == change.place.path) else {
            let result_breaks = [&own[..], &change.result_breaks].concat().into();
            let whole = Change {
                place: change.place,
                diff: change.diff,
                undo: change.undo,
                sites: change.sites,
                ..Change::default()
            };
            joined.push(Change {
                plan: Plan::UndoOrBreak,
                breaks: new_code,
                result_breaks,
                outlives: change.outlives,
                ..whole
            });
            continue;
        };
        whole.place.start_line = whole.place.start_line.min(change.place.start_line);
        whole.place.end_line = whole.place.end_line.max(change.place.end_line);
        whole.diff.extend(change.diff.into_iter().filter(|_| whole.breaks.len() + whole.undo.len() < MAX_SHOWN_LINES));
        whole.undo = edit::combined(whole.undo.drain(..).chain(change.undo));
        whole.breaks.extend(new_code);
        whole.result_breaks = [&whole.result_breaks, &own[..], &change.result_breaks].concat().into();
        whole.sites.extend(change.sites);
        whole.outlives |= change.outlives;
    }
    let inside = |change: &Change| {
        joined.iter().any(|it| it.place.path == change.place.path && it.lines().contains(&change.place.start_line))
    };
    let settled: Vec<_> =
        settled.into_iter().filter(|change| matches!(change.plan, Plan::Waived(_)) || !inside(change)).collect();
    joined.into_iter().chain(settled.into_iter().map(|change| Change { ties: Vec::new(), ..change })).collect()
}

pub fn place(path: &str, lines: Range<u32>) -> Place {
    Place { path: path.to_owned(), start_line: lines.start, end_line: lines.end.saturating_sub(1).max(lines.start) }
}

/// The first lines of one side of a small diff.
pub fn shown(text: &Text, lines: Range<u32>, side: Side) -> Vec<DiffLine> {
    let number = |line| (side != Side::Removed).then_some(line);
    lines
        .take(MAX_SHOWN_LINES)
        .map(|line| DiffLine { side, line: number(line), text: text.line(line).into() })
        .collect()
}

/// A deletion sits on a line beside it, by choice on one that did not change.
pub fn line_beside(file: &FileDiff, before: u32) -> Range<u32> {
    let is_changed = |line: &u32| file.hunks.iter().any(|hunk| hunk.new.contains(line));
    let beside = [before, before - 1].into_iter().filter(|line| (1..=file.new.line_count()).contains(line));
    let line = beside.min_by_key(|line| (is_changed(line), file.new.line(*line).trim().is_empty())).unwrap_or(1);
    line..line + 1
}
