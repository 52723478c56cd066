//! `wouldfail scan`: score each source file's tests with mutants, evaluating only what changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::change::FileRole;
use crate::examine::{self, Question, Reply, Session, Subjects, Survey};
use crate::inquiry::Answer;
use crate::judge::{Evidence, Fate, together};
use crate::memory::id_of;
use crate::mutant::{self, Placed};
use crate::problem::Problem;
use crate::progress::Progress;
use crate::repo::{FileDiff, Head, Repo};
use crate::report::{FileScore, Finding, Job, MutantCounts, Report};
use crate::runner::Project;
use crate::settings::Settings;
use crate::syntax::{self, Source};
use crate::text::Text;

/// Mutants are remembered this many at a time, so that a scan that runs out of budget resumes inside a long file.
const CHUNK: usize = 20;
const CHUNKS_AT_ONCE: usize = 8;
const SURVIVORS_PER_FILE: usize = 3;

pub fn run(
    repo: &Repo,
    head: Head,
    paths: &[PathBuf],
    settings: &Settings,
    progress: &dyn Progress,
    report: &mut Report,
) -> Result<()> {
    report.job = Job::Scan;
    let survey = Survey::of_today(repo, head, settings, report)?;
    let project = survey.project(settings)?;
    let files = sources(repo, &project, paths, settings)?;
    report.shard = survey.shard(settings, &files.iter().map(|file| &file.path).collect::<Vec<_>>());
    let files: Vec<_> = files
        .into_iter()
        .enumerate()
        .filter(|(index, _)| settings.shard.is_none_or(|it| it.owns(*index)))
        .map(|(_, file)| file)
        .collect();

    let mut subjects = Subjects::default();
    files.iter().for_each(|file| subjects.add_file(file));
    let mut session = Session::new(settings, &project, progress, subjects);
    let whole = id_of(&("scan", files.iter().map(|file| &file.path).collect::<Vec<_>>()));
    let result = match session
        .memory
        .as_ref()
        .and_then(|memory| memory.recall::<(Vec<FileScore>, Vec<Finding>)>(&whole, true).ok())
    {
        Some((scores, findings)) => {
            report.scores = scores.into_iter().map(|score| FileScore { evaluated_because: None, ..score }).collect();
            report.findings = findings;
            Ok(())
        }
        None => evaluate(&mut session, &project, &files, progress, report),
    };
    let total = report.scores.iter().map(|score| score.total).fold(MutantCounts::default(), MutantCounts::plus);
    if total.not_run > 0 {
        report.notes.push("The budget ran out. Run the scan again, and it goes on from here.".to_owned());
    } else if let (Some(memory), Ok(())) = (&session.memory, &result) {
        memory.keep(&whole, &(&report.scores, &report.findings), None);
    }
    report.mutants = Some(total);
    session.close(report);
    result
}

fn sources(repo: &Repo, project: &Project, paths: &[PathBuf], settings: &Settings) -> Result<Vec<FileDiff>> {
    let folder = repo.root.join(settings.working_directory.clone().unwrap_or_default());
    let folders: Vec<_> =
        paths.iter().map(|path| folder.join(path).canonicalize().unwrap_or(folder.join(path))).collect();
    let is_wanted = |path: &&String| {
        let is_named = folders.is_empty() || folders.iter().any(|it| repo.root.join(path).starts_with(it));
        is_named && syntax::grammar_for(path).is_some() && project.roles.of_path(path) == FileRole::Production
    };
    let read =
        |path: &String| Some(FileDiff::between(path, None, Some(Text::new(repo.read(Head::WorkingTree, path)?))));
    let is_own = |file: &FileDiff| {
        project.roles.of_file(repo, file) == FileRole::Production
            && !syntax::is_foreign_file(&file.path, &file.new.all())
    };
    let files: Vec<_> = project.files.iter().filter(is_wanted).filter_map(read).filter(is_own).collect();
    if files.is_empty() {
        return Err(Problem::new(
            "There is no source file to scan.",
            "Name files or folders that hold Python, JavaScript, TypeScript, Go, Rust or Java production code.",
        )
        .into());
    }
    Ok(files)
}

fn evaluate(
    session: &mut Session,
    project: &Project,
    files: &[FileDiff],
    progress: &dyn Progress,
    report: &mut Report,
) -> Result<()> {
    progress.stage("listing mutants");
    let survey = |file: &FileDiff| {
        Source::parse(&file.path, file.new.clone()).map(|source| mutant::survey(&file.path, &source, |_| true))
    };
    let per_file: Vec<Vec<Placed>> = files.iter().filter_map(survey).filter(|mutants| !mutants.is_empty()).collect();
    session.subjects.sites.extend(per_file.iter().flatten().flat_map(|placed| placed.sites.clone()));
    let chunks: Vec<_> = per_file.iter().flat_map(|mutants| mutants.chunks(CHUNK)).collect();
    let ids: Vec<_> =
        chunks.iter().map(|chunk| session.question(&"scan", chunk.iter().flat_map(|it| &it.mutant.edits)).id).collect();
    let reach = |evidence: &Evidence| {
        evidence.baseline()?;
        let tests_of = |chunk: &&[Placed]| {
            together(chunk.iter().map(|placed| evidence.tests_of(placed)))
                .map(|all| id_of(&all.iter().flatten().map(|it| &**it).collect::<BTreeSet<_>>()))
        };
        together(chunks.iter().map(tests_of))
    };
    let tests = session.answer_one(&ids, reach)?.unwrap_or_default();

    let mut replies: Vec<Reply<Vec<Fate>>> = Vec::new();
    let mut result = Ok(());
    for start in (0..tests.len()).step_by(CHUNKS_AT_ONCE) {
        session.count_from(start, chunks.len());
        let batch = &chunks[start..chunks.len().min(start + CHUNKS_AT_ONCE)];
        let questions: Vec<_> = (start..start + batch.len())
            .map(|at| Question { id: id_of(&(&ids[at], &tests[at])), new_tests_count: false })
            .collect();
        let ask = |at: usize, evidence: &Evidence| together(batch[at].iter().map(|placed| evidence.fate(placed)));
        let mut more = Vec::new();
        result = session.answer(&questions, ask, |_, answer| Some(own_tests(project, answer)), &mut more);
        replies.extend(more);
        if result.is_err() {
            break;
        }
    }
    let mut replies = replies.into_iter();
    for mutants in &per_file {
        let (mut fates, mut why) = (Vec::new(), None);
        for chunk in mutants.chunks(CHUNK) {
            let (own, reason) = replies
                .next()
                .flatten()
                .unwrap_or((Vec::new(), Some("the budget ran out before it was finished".to_owned())));
            why = why.or(reason);
            // In a score, code that no test runs counts against the tests.
            let survives =
                |fate: &Fate| if *fate == Fate::Unreached { Fate::Survived(Vec::new()) } else { fate.clone() };
            fates.extend((0..chunk.len()).map(|at| own.get(at).map(survives)));
        }
        report.findings.extend(examine::report_survivors(mutants, &fates).into_iter().take(SURVIVORS_PER_FILE));
        report.scores.push(score(mutants, &fates, why));
    }
    report.scores.sort_by(FileScore::worst_first);
    result
}

/// A score depends on a file's tests, and not on the rest of the code that they load.
fn own_tests(project: &Project, answer: &Answer<Vec<Fate>>) -> BTreeSet<String> {
    if let Some(reads) = answer.reads(false) {
        return reads.into_iter().filter(|it| project.roles.of_path(it) != FileRole::Production).collect();
    }
    // The runner cannot show what it read. If its tests name their files, those folders count, and otherwise all.
    let runs = answer.outcomes.iter().filter(|run| !run.is_survey);
    let ran = runs.flat_map(|run| run.passed.keys().chain(run.failures.iter().map(|it| &it.test)));
    let folder = |test: &str| Path::new(project.files.get(test.split("::").next()?)?).parent();
    let folders: Option<BTreeSet<_>> = ran.map(|test| folder(test)).collect();
    let is_near =
        |path: &&String| folders.as_ref().is_none_or(|all| Path::new(path).ancestors().any(|it| all.contains(it)));
    project.files.iter().filter(|it| project.roles.of_path(it) == FileRole::Test).filter(is_near).cloned().collect()
}

fn score(mutants: &[Placed], fates: &[Option<Fate>], evaluated_because: Option<String>) -> FileScore {
    let mut kinds: BTreeMap<&str, Vec<Option<&Fate>>> = BTreeMap::new();
    for (placed, fate) in mutants.iter().zip(fates) {
        kinds.entry(placed.mutant.operator.kind().unwrap_or_default()).or_default().push(fate.as_ref());
    }
    FileScore {
        path: mutants[0].path.clone(),
        total: examine::tally(fates.iter().map(Option::as_ref)),
        kinds: kinds.into_iter().map(|(kind, fates)| (kind.to_owned(), examine::tally(fates))).collect(),
        evaluated_because,
    }
}
