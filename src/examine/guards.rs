//! Lost guards: code that the old versions of changed tests pinned, and that today's suite does not.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::session::{Session, Subjects};
use crate::change::{FileRole, Waivers, place};
use crate::judge::{Evidence, Guard, Step};
use crate::mutant::{self, Placed};
use crate::repo::{FileDiff, Repo};
use crate::report::{self, Finding, Place, Report, Verdict};
use crate::rule::Rule;
use crate::runner::{Project, Written};
use crate::suite::TestFile;
use crate::syntax::{self, Source, words};
use crate::text::Text;

/// Probes go into at most this many files, those that the old tests name first.
const MAX_FILES: usize = 400;
const MAX_BREAKS: usize = 60;
/// Code that more of the other tests reach is common to the suite.
const MAX_OTHER_TESTS: usize = 30;

pub struct LostGuards {
    changed: Vec<Written>,
    /// Every break of the code that the pull request did not touch.
    breaks: Vec<Placed>,
    /// Those that the old tests name, and may reach without passing a probe: constants and scripts.
    unprobed: BTreeSet<usize>,
    files: BTreeMap<String, FileDiff>,
    is_whole: bool,
    /// The old tests that ran and were compared with today's, to the end.
    cleared: BTreeSet<String>,
}

/// What the old tests reach, by index into the breaks, the likeliest loss first.
#[derive(Default, Serialize, Deserialize)]
struct Reach {
    breaks: Vec<usize>,
    /// In code that runs while they load, or that many other tests run too.
    common: Vec<usize>,
    ran: BTreeSet<String>,
    loads: bool,
}

impl LostGuards {
    /// `None` when tests were only added.
    pub fn new(
        project: &Project,
        production: &[&FileDiff],
        tests: &[TestFile],
        subjects: &mut Subjects,
    ) -> Option<Self> {
        let mut changed: Vec<_> = tests.iter().filter_map(|file| file.changed(tests)).collect();
        let mut texts: Vec<_> = tests
            .iter()
            .filter(|file| changed.iter().any(|it| it.path == *file.place_of_old()))
            .map(|file| file.diff.old.all())
            .collect();
        for (path, text) in users_of_cut_helpers(project, tests) {
            changed.retain(|it| it.path != path);
            changed.push(Written { path, names: Vec::new() });
            texts.push(text.into());
        }
        let named: BTreeSet<_> = texts.iter().flat_map(|text| words(text)).collect();
        let family = |path: &str| syntax::grammar_for(path).map(|grammar| grammar.crash_statement);
        let is_candidate = |path: &&String| {
            changed.iter().any(|it| family(&it.path) == family(path))
                && project.roles.of_path(path) == FileRole::Production
        };
        let mut paths: Vec<_> = project.files.iter().filter(is_candidate).collect();
        paths.sort_by_key(|path| words(path).filter(|word| !named.contains(word)).count());
        let is_whole = paths.len() <= MAX_FILES;

        let (mut breaks, mut unprobed, mut files) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
        for path in paths.into_iter().take(MAX_FILES) {
            let unchanged = || {
                std::fs::read(project.checkout.join(path))
                    .ok()
                    .map(Text::new)
                    .map(|text| FileDiff::between(path, Some(text.clone()), Some(text)))
            };
            let Some(file) =
                production.iter().find(|file| file.path == *path).map(|file| (*file).clone()).or_else(unchanged)
            else {
                continue;
            };
            let source = Source::parse(path, file.new.clone());
            let is_old = |line: u32| !file.hunks.iter().any(|hunk| hunk.new.contains(&line));
            let is_run_by_name = texts.iter().any(|text| text.contains(path.rsplit('/').next().unwrap_or(path)));
            for placed in source.iter().flat_map(|source| mutant::survey(path, source, is_old)) {
                let line = file.new.line(placed.mutant.lines.start);
                let is_named_constant = !placed.in_function
                    && words(line.split('=').next().unwrap_or_default())
                        .next_back()
                        .is_some_and(|it| named.contains(it));
                unprobed.extend((is_run_by_name || is_named_constant).then_some(breaks.len()));
                breaks.push(placed);
            }
            subjects.add_file(&file);
            files.insert(path.clone(), file);
        }
        if breaks.is_empty() {
            return None;
        }
        subjects.sites.extend(breaks.iter().flat_map(|placed| placed.sites.clone()));
        for file in tests {
            subjects.add_file(file.diff);
            subjects.sources.entry(file.place_of_old().clone()).or_default();
            subjects.old_tests.extend(file.undo());
        }
        Some(Self { changed, breaks, unprobed, files, is_whole, cleared: BTreeSet::new() })
    }

    pub fn judge(
        &mut self,
        session: &mut Session,
        repo: &Repo,
        waivers: &Waivers,
        tests: &[TestFile],
        report: &mut Report,
    ) -> Result<()> {
        let old_tests: Vec<_> =
            tests.iter().map(|file| (&file.diff.path, crate::memory::id_of_bytes(file.diff.old.bytes()))).collect();
        let all = session
            .question(&(&self.changed, old_tests), self.breaks.iter().flat_map(|placed| &placed.mutant.edits))
            .id;
        let Some(Reach { breaks, common, ran, loads }) = session.answer_one(&all, |evidence| self.reach(evidence))?
        else {
            report.notes.push("The budget ran out before the old tests were compared with the new ones.".to_owned());
            return Ok(());
        };
        report.notes.extend((!loads).then(|| {
            "Some of the old tests no longer load or build, so they could not be compared with the new ones.".to_owned()
        }));
        // A small sample of the code that all tests share would cost much and seldom hit.
        let total = breaks.len() + common.len();
        let reached: Vec<_> =
            breaks.into_iter().chain(common.into_iter().filter(|_| total <= 2 * MAX_BREAKS)).collect();
        let chosen: Vec<_> = reached.iter().take(MAX_BREAKS).map(|&index| &self.breaks[index]).collect();
        let questions: Vec<_> = chosen.iter().map(|placed| session.question(&all, &placed.mutant.edits)).collect();
        let mut replies = Vec::new();
        session.answer(
            &questions,
            |at, evidence| {
                evidence.guard(
                    chosen[at],
                    &evidence.old_tests_of(chosen[at], &self.changed, self.unprobed.contains(&reached[at]))?,
                )
            },
            |_, answer| answer.reads(true),
            &mut replies,
        )?;

        let left = total - replies.iter().flatten().count();
        if left > 0 || !self.is_whole {
            report.notes.push(format!("The changed tests reach more code than was broken to compare them with the old ones: {left} breaks were not run."));
        } else {
            self.cleared = ran;
        }
        let lost = chosen.iter().zip(&replies).filter_map(|(placed, reply)| match reply {
            Some((Guard::Lost(test), _)) => Some((*placed, test)),
            Some((Guard::Kept, _)) | None => None,
        });
        let mut lost: Vec<_> = lost.collect();
        lost.sort_by_key(|(placed, test)| (*test, placed.mutant.operator.interest()));
        for same_test in lost.chunk_by(|a, b| a.1 == b.1) {
            let (placed, test) = same_test[0];
            self.cleared.remove(test);
            let own = place(&placed.path, placed.mutant.lines.start..placed.mutant.lines.start + 1);
            let mut files = tests
                .iter()
                .filter(|file| self.changed.iter().any(|it| it.path == *file.place_of_old() && is_among(test, it)));
            let in_tests = files.find_map(|file| waiver_in(file.diff, repo, waivers));
            match in_tests.or_else(|| waivers.of_file(repo, &self.files[&placed.path]).declared(&own, None)) {
                Some(reason) => report.changes.push(waived(own, &reason)),
                None => report.findings.push(finding(own, test, same_test.iter().map(|(placed, _)| *placed))),
            }
        }
        Ok(())
    }

    fn reach(&self, evidence: &Evidence) -> Step<Reach> {
        let old_run = evidence.old_tests(&self.changed)?;
        let mut reach = Reach { loads: old_run.broken.is_empty(), ..Reach::default() };
        let mut reached = Vec::new();
        for (index, placed) in self.breaks.iter().enumerate() {
            let tests = evidence.old_tests_of(placed, &self.changed, self.unprobed.contains(&index))?;
            reach.ran.extend(tests.iter().map(ToString::to_string));
            reached.extend((!tests.is_empty()).then_some((index, placed, tests)));
        }
        // So few are all run, and no baseline has to rank them.
        if reached.len() <= MAX_BREAKS {
            return Ok(Reach { breaks: reached.into_iter().map(|(index, ..)| index).collect(), ..reach });
        }
        let mut ranked = Vec::new();
        for (index, placed, tests) in reached {
            let today = evidence.tests_of(placed)?;
            let is_common = today.iter().filter(|test| !tests.contains(test)).nth(MAX_OTHER_TESTS).is_some();
            let is_own =
                self.unprobed.contains(&index) || !is_common && !evidence.reaching(old_run, &placed.sites).is_empty();
            ranked.push((today.len(), placed.mutant.operator.interest(), index, is_own));
        }
        // Code that few of today's tests reach is where a guard is most likely to have gone.
        ranked.sort_unstable();
        for (.., index, is_own) in ranked {
            if is_own { &mut reach.breaks } else { &mut reach.common }.push(index);
        }
        Ok(reach)
    }

    /// Whether the old test of this name was shown to have lost nothing.
    pub fn has_cleared(&self, name: &str) -> bool {
        self.cleared.iter().any(|test| names_test(test, name))
    }
}

/// A waiver on any edited line of a test file.
fn waiver_in(file: &FileDiff, repo: &Repo, waivers: &Waivers) -> Option<String> {
    let waivers = waivers.of_file(repo, file);
    let mut lines = file.hunks.iter().map(|hunk| &hunk.new);
    lines.find_map(|lines| waivers.declared(&place(&file.path, lines.clone()), lines.is_empty().then_some(lines.start)))
}

fn waived(place: Place, reason: &str) -> report::Change {
    let reason = Some(format!("a lost guard, {reason}"));
    report::Change { place, verdict: Verdict::Waived, witness: None, reason, tried: None, reused: false, commit: None }
}

fn finding<'p>(place: Place, test: &str, breaks: impl Iterator<Item = &'p Placed>) -> Finding {
    let tried: Vec<_> = breaks.take(2).map(|placed| placed.mutant.shown.clone()).collect();
    let message = format!("`{test}`, as it was, fails with {}. Today's suite passes.", tried[0].description);
    let trailer = format!("Wouldfail-Skip: {}:{} <reason>", place.path, place.start_line);
    let advice = vec![
        "Bring the old assertion back, or pin the same behaviour in another test.".to_owned(),
        format!("If it need no longer be pinned, say so in any commit message: `{trailer}`"),
    ];
    Finding { tried, advice, ..Finding::new(Rule::GuardLost, place, message) }
}

/// The test files that name a helper which lost some of its text, with their contents.
fn users_of_cut_helpers(project: &Project, tests: &[TestFile]) -> Vec<(String, String)> {
    let names: BTreeSet<_> = tests.iter().flat_map(|file| file.cut_names(tests)).collect();
    let is_new = |path: &String| {
        tests
            .iter()
            .any(|file| file.diff.path == *path && (file.diff.old_path.is_none() || !file.cut_names(tests).is_empty()))
    };
    let paths = project.files.iter().filter(|path| {
        !names.is_empty()
            && syntax::grammar_for(path).is_some()
            && project.roles.of_path(path) == FileRole::Test
            && !is_new(path)
    });
    let texts =
        paths.filter_map(|path| Some((path.clone(), std::fs::read_to_string(project.checkout.join(path)).ok()?)));
    texts.filter(|(_, text)| words(text).any(|word| names.contains(word))).collect()
}

fn is_among(test: &str, written: &Written) -> bool {
    written.names.is_empty() || written.names.iter().any(|name| names_test(test, name))
}

fn names_test(id: &str, name: &str) -> bool {
    id.match_indices(name).any(|(at, _)| !id[at + name.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}
