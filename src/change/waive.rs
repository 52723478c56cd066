//! The author's declarations that a change owes no test: by commit type, trailer or comment.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::{Change, Plan};
use crate::repo::{Commit, Comparison, FileDiff, Head, Repo};
use crate::report::Place;
use crate::syntax::{self, Outline, Source};
use crate::text::{Hunk, Text};

const TRAILER: &str = "wouldfail-skip:";
const COMMENT: &str = "wouldfail: skip";
const WAIVING_TYPES: [&str; 3] = ["refactor", "perf", "style"];

/// Line `n` is `2n`, and the gap before it is `2n - 1`, so that a deletion has a place too.
type Stretch = RangeInclusive<u32>;

pub struct Waivers {
    commits: Vec<Commit>,
    comparison: Comparison,
    trailers: Vec<Trailer>,
}

struct Trailer {
    path: String,
    line: Option<u32>,
    commit: crate::repo::Oid,
    reason: String,
}

/// The waivers that apply to one file.
pub struct FileWaivers {
    text: Text,
    comments: Vec<(Stretch, String)>,
    declared: Vec<(Stretch, String)>,
    /// What each commit wrote, with its reason if it is of a waiving type.
    written: Vec<(Stretch, Option<String>)>,
}

impl Waivers {
    pub fn read(repo: &Repo, comparison: Comparison) -> Result<Self> {
        let commits = repo.branch_commits(comparison)?;
        let trailers: Vec<_> =
            commits.iter().flat_map(|commit| commit.message.lines().filter_map(|line| trailer(commit, line))).collect();
        if trailers.iter().any(|it| it.line.is_some()) || commits.iter().any(|it| waiving_type(it).is_some()) {
            repo.require_versions(&commits, comparison)?;
        }
        Ok(Self { commits, comparison, trailers })
    }

    pub fn apply(&self, repo: &Repo, files: &[&FileDiff], changes: &mut [Change]) {
        let files: HashMap<_, _> = files.iter().map(|file| (file.path.as_str(), *file)).collect();
        let mut known = HashMap::new();
        for change in changes.iter_mut().filter(|change| change.plan.needs_tests()) {
            let Some(file) = files.get(change.place.path.as_str()) else { continue };
            let waivers = known.entry(&file.path).or_insert_with(|| self.of_file(repo, file));
            if let Some(reason) = waivers.reason(&change.place, change.deleted_before) {
                change.plan = Plan::Waived(reason);
            }
        }
    }

    /// Whether a trailer names the file, or a comment in it may waive something.
    pub fn are_declared_in(&self, file: &FileDiff) -> bool {
        self.trailers.iter().any(|it| names_file(&it.path, &file.path))
            || memchr::memmem::find(file.new.bytes(), COMMENT.as_bytes()).is_some()
    }

    pub fn of_file(&self, repo: &Repo, file: &FileDiff) -> FileWaivers {
        let at = |version| {
            repo.read(version, &file.path)
                .or_else(|| repo.read(version, file.old_path.as_ref()?))
                .map(Text::new)
                .unwrap_or_default()
        };
        let mut declared = Vec::new();
        for trailer in self.trailers.iter().filter(|it| names_file(&it.path, &file.path)) {
            // The line is as the trailer's own commit had it; the checkout may be a merge with newer work.
            let lines = trailer
                .line
                .map(|line| carried(&at(Head::Commit(trailer.commit)).hunks_to(&file.new), 2 * line..=2 * line));
            declared.push((lines.unwrap_or(0..=u32::MAX), trailer.reason.clone()));
        }
        let mut written = Vec::new();
        if self.commits.iter().any(|commit| waiving_type(commit).is_some()) {
            let mut add = |before: Text, after: &Text, reason: Option<String>| {
                let own = before.hunks_to(after);
                let later = if own.is_empty() { Vec::new() } else { after.hunks_to(&file.new) };
                written.extend(own.iter().map(|hunk| (carried(&later, stretch(&hunk.new)), reason.clone())));
            };
            for commit in self.commits.iter().filter(|commit| commit.parents.len() == 1) {
                let reason =
                    waiving_type(commit).map(|_| format!("commit {}: {}", commit.short_id(), commit.subject()));
                add(at(Head::Commit(commit.parents[0])), &at(Head::Commit(commit.id)), reason);
            }
            if let (Head::WorkingTree, Some(tip)) = (self.comparison.head, self.commits.first()) {
                add(at(Head::Commit(tip.id)), &file.new, None);
            }
        }
        FileWaivers { text: file.new.clone(), comments: comments(file), declared, written }
    }
}

impl FileWaivers {
    /// By a trailer or a comment.
    pub fn declared(&self, place: &Place, deleted_before: Option<u32>) -> Option<String> {
        let trailer = self.declared.iter().find(|(lines, _)| meets(lines, place, deleted_before));
        // A comment speaks for its own statement, and not for the others of a change.
        let is_covered = |point: u32| self.comments.iter().any(|(lines, _)| lines.contains(&point));
        let holds_statement = |line: &u32| {
            let text = self.text.line(*line);
            has_words(&text)
                && !text.trim_end().ends_with([':', '{'])
                && !text.trim_start().starts_with(['#', '/', '@'])
        };
        let is_whole = match deleted_before {
            Some(line) => is_covered(2 * line - 1),
            None => (place.start_line..=place.end_line).filter(holds_statement).all(|line| is_covered(2 * line)),
        };
        let comment = self.comments.iter().find(|(lines, _)| is_whole && meets(lines, place, deleted_before));
        trailer.or(comment).map(|(_, reason)| reason.clone())
    }

    /// Also by commit type. A fix stays owed when a refactor rewrites its line afterwards.
    fn reason(&self, place: &Place, deleted_before: Option<u32>) -> Option<String> {
        let authors = self.written.iter().filter(|(lines, _)| meets(lines, place, deleted_before));
        let reasons: Option<Vec<_>> = authors.map(|(_, reason)| reason.clone()).collect();
        self.declared(place, deleted_before).or_else(|| reasons?.into_iter().next())
    }
}

/// A deletion meets the lines on both sides of it.
fn meets(stretch: &Stretch, place: &Place, deleted_before: Option<u32>) -> bool {
    let own = deleted_before.map_or(2 * place.start_line..=2 * place.end_line, |line| 2 * line - 2..=2 * line);
    stretch.start() <= own.end() && own.start() <= stretch.end()
}

fn stretch(lines: &std::ops::Range<u32>) -> Stretch {
    if lines.is_empty() { 2 * lines.start - 1..=2 * lines.start - 1 } else { 2 * lines.start..=2 * (lines.end - 1) }
}

/// Where a stretch stands after later hunks. One that a hunk rewrote stands wherever that hunk's text does.
fn carried(hunks: &[Hunk], old: Stretch) -> Stretch {
    let carry = |point: u32| match hunks.iter().rfind(|hunk| *stretch(&hunk.old).start() <= point) {
        None => point..=point,
        Some(hunk) if stretch(&hunk.old).contains(&point) && hunk.old.len() != hunk.new.len() => stretch(&hunk.new),
        Some(hunk) => {
            let moved = point + 2 * hunk.new.end - 2 * hunk.old.end;
            moved..=moved
        }
    };
    *carry(*old.start()).start()..=*carry(*old.end()).end()
}

/// A breaking change, marked with `!`, is no refactor.
fn waiving_type(commit: &Commit) -> Option<&str> {
    let (label, _) = commit.subject().split_once(':')?;
    let name = label.split('(').next()?;
    WAIVING_TYPES
        .into_iter()
        .find(|it| it.eq_ignore_ascii_case(name) && !label.ends_with('!') && (label == name || label.ends_with(')')))
}

fn trailer(commit: &Commit, line: &str) -> Option<Trailer> {
    let rest = line
        .get(..TRAILER.len())
        .filter(|key| key.eq_ignore_ascii_case(TRAILER))
        .map(|_| line[TRAILER.len()..].trim())?;
    let (target, reason) = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => rest.split_once(char::is_whitespace)?,
    };
    let numbered = target
        .rsplit_once(':')
        .and_then(|(path, line)| Some((path, line.parse().ok().filter(|it| (1..1 << 30).contains(it))?)));
    let (path, line) = numbered.map_or((target, None), |(path, line)| (path, Some(line)));
    let reason = has_words(reason).then(|| format!("trailer on {}: {}", commit.short_id(), reason.trim()))?;
    Some(Trailer { path: path.trim_start_matches("./").replace('\\', "/"), line, commit: commit.id, reason })
}

fn names_file(named: &str, path: &str) -> bool {
    !named.is_empty() && std::path::Path::new(path).starts_with(named)
}

fn has_words(reason: &str) -> bool {
    reason.chars().any(char::is_alphanumeric)
}

/// A comment waives the statement that it ends, or the one below it, with all that is inside.
fn comments(file: &FileDiff) -> Vec<(Stretch, String)> {
    let text = &file.new;
    let offsets: Vec<_> = memchr::memmem::find_iter(text.bytes(), COMMENT).collect();
    let source = (!offsets.is_empty()).then(|| Source::parse(&file.path, text.clone())).flatten();
    let outline = source.as_ref().map(Outline::of);
    let statements = outline.as_ref().map(|outline| outline.body.all()).unwrap_or_default();
    let waiver = |&at: &usize| {
        let line = text.line_at(at);
        let rest = text.get(at + COMMENT.len()..text.line_start(line + 1));
        let reason = rest.trim_start_matches([' ', ':', '-', '\t']).trim().trim_end_matches("*/").trim();
        let before = text.get(text.line_start(line)..at);
        let is_comment = match &source {
            Some(source) => source.root().descendant_for_byte_range(at, at + 1)?.kind().contains("comment"),
            None => before.contains(syntax::line_comment(&file.path).unwrap_or("")),
        };
        let on_own_line = !has_words(&before) && !before.contains([')', ']', '}']);
        let is_remark =
            |line: &u32| text.line(*line).trim_start().starts_with(syntax::line_comment(&file.path).unwrap_or("#"));
        let target = if on_own_line { (line + 1..).find(|line| !is_remark(line))? } else { line };
        let mut clauses = statements.iter().flat_map(|statement| {
            statement.clauses.iter().enumerate().map(move |(nth, clause)| (statement, nth, clause))
        });
        let covered = clauses.rfind(|(.., clause)| text.lines_of(&clause.head).contains(&target)).map(
            |(statement, nth, clause)| {
                text.lines_of(&if nth == 0 || statement.is_definition() {
                    statement.span.clone()
                } else {
                    clause.span()
                })
            },
        );
        let lines = covered.unwrap_or(target..target + 1);
        let is_valid = is_comment && has_words(reason) && !rest.starts_with(char::is_alphanumeric);
        let own = stretch(&(lines.start.min(line)..lines.end));
        // On a line of its own, it also speaks for what was deleted just there, or from the end of its definition.
        let reach = u32::from(on_own_line);
        is_valid.then(|| {
            (
                own.start() - reach..=own.end() + u32::from(on_own_line && lines.len() > 1),
                format!("comment on line {line}: {reason}"),
            )
        })
    };
    offsets.iter().filter_map(waiver).collect()
}
