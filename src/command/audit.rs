//! `wouldfail audit`: undo past commits' changes on today's tree.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;

use crate::change::{Tie, Waivers};
use crate::edit::{self, Edit};
use crate::examine::{Docket, Session, Subjects, Survey};
use crate::problem::Problem;
use crate::progress::Progress;
use crate::repo::{Commit, Comparison, FileDiff, Head, Repo};
use crate::report::{AuditedCommit, Job, Report};
use crate::settings::Settings;
use crate::suite::TestFile;
use crate::text::{Hunk, Text, follow_line};

/// Which commits to look at.
pub struct Past<'a> {
    pub revisions: &'a [String],
    pub grep: Option<&'a str>,
}

pub fn run(
    repo: &Repo,
    head: Head,
    past: Past,
    settings: &Settings,
    progress: &dyn Progress,
    report: &mut Report,
) -> Result<()> {
    report.job = Job::Audit;
    let today = Survey::of_today(repo, head, settings, report)?;
    let (project, commits) = (today.project(settings)?, chosen(repo, &past)?);
    report.shard = today.shard(settings, &commits.iter().map(|it| it.id.to_string()).collect::<Vec<_>>());

    let (mut changes, mut owners, mut subjects) = (Vec::new(), Vec::new(), Subjects::default());
    for commit in &commits {
        let comparison = Comparison { base: commit.parents[0], head: Head::Commit(commit.id) };
        let then = Survey::new(repo, comparison, settings)?;
        subjects.written.extend(then.tests().iter().filter_map(TestFile::written));
        let (mut files, mut rewritten) = (Vec::new(), 0);
        let is_gone = |file: &&FileDiff| !file.deleted && !project.files.contains(&file.path);
        let since = Comparison { base: commit.id, head };
        let moves =
            if then.production().iter().any(is_gone) { repo.changed_files(since, &|_| false)? } else { Vec::new() };
        for file in then.production() {
            let moved = moves.iter().find(|it| is_gone(&file) && it.old_path.as_ref() == Some(&file.path));
            let path = &moved.unwrap_or(file).path;
            let (file, lost) = on_todays_tree(file, path, repo.read(head, path));
            rewritten += lost;
            files.extend(file);
        }
        let files: Vec<_> = files.iter().collect();
        files.iter().for_each(|file| subjects.add_file(file));
        let mut own = today.changes(&files);
        Waivers::read(repo, comparison)?.apply(repo, &files, &mut own);
        for change in &mut own {
            change.ties = change.ties.drain(..).map(|tie| Tie { change: tie.change + changes.len(), ..tie }).collect();
        }
        owners.extend(own.iter().map(|_| commit.id.to_string()));
        changes.extend(own);
        report.commits.push(AuditedCommit {
            id: commit.id.to_string(),
            subject: commit.subject().to_owned(),
            rewritten,
        });
    }

    today.mark_memoised(&mut changes);
    let mut docket = Docket::new(changes, settings)?;
    docket.commits = owners;
    docket.add_subjects(&mut subjects);
    let mut session = Session::new(settings, &project, progress, subjects);
    let result = docket.judge(&mut session);
    session.close(report);
    docket.report(settings, None, result.is_ok(), report);
    result
}

fn chosen(repo: &Repo, past: &Past) -> Result<Vec<Commit>> {
    let pattern = past.grep.map(|it| regex::RegexBuilder::new(it).multi_line(true).build()).transpose();
    let pattern =
        pattern.map_err(|error| Problem::new(format!("--grep is not a regular expression: {error}"), "Correct it."))?;
    let (mut commits, mut seen) = (Vec::new(), HashSet::new());
    for revision in past.revisions {
        let named = |name: &str| {
            let fix =
                "Name commits, or ranges such as v1.0..HEAD. A shallow clone needs `git fetch --unshallow` first.";
            repo.commit_named(if name.is_empty() { "HEAD" } else { name })
                .ok_or_else(|| Problem::new(format!("`{name}` is not a commit of this repository."), fix))
        };
        let found = match revision.split_once("..") {
            Some((from, to)) => {
                let all = repo.branch_commits(Comparison { base: named(from)?, head: Head::Commit(named(to)?) })?;
                all.into_iter().filter(|commit| commit.parents.len() == 1).collect()
            }
            None => vec![repo.commit(named(revision)?)?],
        };
        for commit in
            found.into_iter().filter(|it| pattern.as_ref().is_none_or(|pattern| pattern.is_match(&it.message)))
        {
            if commit.parents.is_empty() {
                let cause = format!("Commit {} has no parent here to compare it with.", commit.short_id());
                return Err(Problem::new(
                    cause,
                    "Leave the first commit out. A shallow clone needs `git fetch --unshallow` first.",
                )
                .into());
            }
            commits.extend(seen.insert(commit.id).then_some(commit));
        }
    }
    if commits.is_empty() {
        return Err(Problem::new("No commit matches.", "Widen the range, or change --grep.").into());
    }
    Ok(commits)
}

/// Today's file beside itself without what is left of the commit, and how many of the commit's hunks are gone.
fn on_todays_tree(then: &FileDiff, path: &str, now: Option<Vec<u8>>) -> (Option<FileDiff>, usize) {
    let now = match (now, then.deleted) {
        (None, true) => return (Some(then.clone()), 0),
        (Some(bytes), false) => Text::new(bytes),
        (None, false) | (Some(_), true) => return (None, then.hunks.len()),
    };
    let later = bare(path, &then.new).hunks_to(&bare(path, &now));
    let undo = |hunk: &Hunk| {
        let lines = standing(hunk, &later, &then.new)?;
        // The code may have been indented since, so the old text is indented as its neighbour was.
        let mut near = hunk.new.clone().chain((1..hunk.new.start).rev()).chain(hunk.new.end..=then.new.line_count());
        let (was, is) = match near.find(|line| !then.new.line(*line).trim().is_empty()) {
            Some(line) => (
                then.new.indent_at(then.new.line_start(line)),
                now.indent_at(now.line_start(follow_line(&later, line)?)),
            ),
            None => Default::default(),
        };
        let moved = |line: &[u8]| line.strip_prefix(was).map_or(line.to_vec(), |rest| [is, rest].concat());
        let old_text: Vec<u8> =
            hunk.old.clone().flat_map(|line| [&moved(then.old.line_bytes(line)), now.line_ending()].concat()).collect();
        Some(Edit::new(path, now.span_of(lines), old_text))
    };
    let edits = edit::combined(then.hunks.iter().filter_map(undo));
    let without = Text::new(edit::apply(path, now.bytes(), &edits));
    ((!edits.is_empty()).then(|| FileDiff::between(path, Some(without), Some(now))), then.hunks.len() - edits.len())
}

/// The lines without their indentation and closing comments, neither of which rewrites a fix.
fn bare(path: &str, text: &Text) -> Text {
    let comment = format!(" {} ", crate::syntax::line_comment(path).unwrap_or("#"));
    let line = |number| format!("{}\n", text.line(number).trim().split(&comment).next().unwrap_or_default().trim_end());
    Text::new((1..=text.line_count()).map(line).collect::<String>())
}

/// Where a hunk's lines stand today. Code that it added may have been edited inside; code that it changed may not.
fn standing(hunk: &Hunk, later: &[Hunk], text: &Text) -> Option<Range<u32>> {
    let follow = |line| follow_line(later, line);
    if hunk.new.is_empty() {
        let (before, after) =
            (if hunk.new.start == 1 { 0 } else { follow(hunk.new.start - 1)? }, follow(hunk.new.start)?);
        return (before + 1 == after || hunk.new.start == 1 || hunk.new.start > text.line_count())
            .then_some(before + 1..before + 1);
    }
    let lines = follow(hunk.new.start)?..follow(hunk.new.end - 1)? + 1;
    let kept = hunk.new.clone().filter_map(follow).count();
    let is_intact = kept == hunk.new.len() && lines.len() == kept;
    (is_intact || hunk.old.is_empty() && 2 * kept > lines.len().max(hunk.new.len())).then_some(lines)
}
