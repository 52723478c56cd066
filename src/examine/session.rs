//! Answers questions from memory where it can, and opens the lab only for the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::change::place;
use crate::edit::Edit;
use crate::inquiry::{Answer, Inquiry};
use crate::judge::{Evidence, Step};
use crate::lab::{Brief, Lab};
use crate::memory::{self, Memory, id_of, id_of_bytes};
use crate::progress::Progress;
use crate::repo::FileDiff;
use crate::report::{Finding, Report};
use crate::rule::Rule;
use crate::runner::{Project, Written};
use crate::settings::{Baseline, Settings};
use crate::syntax::Site;
use crate::text::Text;

/// All that experiments may edit or probe. The lab must know it before the baseline runs.
#[derive(Default)]
pub struct Subjects {
    pub sources: BTreeMap<String, Option<Vec<u8>>>,
    pub sites: BTreeSet<Site>,
    pub written: Vec<Written>,
    pub old_tests: Vec<Edit>,
}

/// What an answer is stored under.
pub struct Question {
    pub id: String,
    /// Off where the id already names the tests that matter.
    pub new_tests_count: bool,
}

/// An answer, and why it could not be reused if it was not.
pub type Reply<T> = Option<(T, Option<String>)>;

pub struct Session<'a> {
    settings: &'a Settings,
    project: &'a Project,
    progress: &'a dyn Progress,
    subjects: Subjects,
    /// The hash of each source.
    hashes: BTreeMap<String, Option<String>>,
    deadline: Instant,
    pub memory: Option<Memory<'a>>,
    pub needs_baseline: bool,
    on_baseline: Option<Box<dyn FnMut(&Path) + 'a>>,
    inquiry: Option<Inquiry<'a>>,
    notes: Vec<String>,
}

impl Subjects {
    pub fn add_file(&mut self, file: &FileDiff) {
        self.sources.insert(file.path.clone(), (!file.deleted).then(|| file.new.bytes().to_vec()));
    }
}

impl<'a> Session<'a> {
    pub fn new(settings: &'a Settings, project: &'a Project, progress: &'a dyn Progress, subjects: Subjects) -> Self {
        let mut notes = Vec::new();
        let is_tracked = |folder: &std::path::PathBuf| {
            let real = folder.canonicalize().unwrap_or(folder.clone());
            let tracked = git2::Repository::open(&project.checkout).and_then(|repo| repo.index()).is_ok_and(|index| {
                let inside = [folder, &real].into_iter().filter_map(|it| it.strip_prefix(&project.checkout).ok());
                inside.into_iter().any(|it| {
                    index
                        .iter()
                        .any(|entry| Path::new(&*String::from_utf8_lossy(&entry.path)).starts_with(it.join("v1")))
                })
            });
            notes.extend(tracked.then(|| {
                "The cache folder is tracked by git, so a pull request could write it. It was ignored.".to_owned()
            }));
            !tracked
        };
        let command = settings.test_command.as_deref().unwrap_or_default();
        let memory = memory::folder(settings).filter(is_tracked).map(|folder| {
            Memory::new(&folder, memory::checklist(project, settings, subjects.sources.keys()), project, command)
        });
        let hashes =
            subjects.sources.iter().map(|(path, bytes)| (path.clone(), bytes.as_deref().map(id_of_bytes))).collect();
        let (deadline, needs_baseline) = (Instant::now() + settings.budget, settings.baseline == Baseline::Run);
        Self {
            settings,
            project,
            progress,
            subjects,
            hashes,
            deadline,
            memory,
            needs_baseline,
            on_baseline: None,
            inquiry: None,
            notes,
        }
    }

    /// `visit` gets the scratch tree as a green baseline left it.
    pub fn on_baseline(&mut self, visit: impl FnMut(&Path) + 'a) {
        self.on_baseline = Some(Box::new(visit));
    }

    /// A question about these edits of these versions of their files.
    pub fn question<'e>(&self, about: &impl Serialize, edits: impl IntoIterator<Item = &'e Edit>) -> Question {
        let edits: Vec<_> = edits
            .into_iter()
            .map(|it| (&it.path, self.hashes.get(&it.path), it.start, it.end, id_of_bytes(&it.text)))
            .collect();
        Question { id: id_of(&(about, edits)), new_tests_count: true }
    }

    /// `None` for a question that the budget left open. `rests_on_suite` is false for an answer that holds
    /// whatever the rest of the suite does.
    pub fn answer<T: Serialize + DeserializeOwned>(
        &mut self,
        questions: &[Question],
        ask: impl Fn(usize, &Evidence) -> Step<T>,
        rests_on_suite: impl Fn(&T) -> bool,
        replies: &mut Vec<Reply<T>>,
    ) -> Result<()> {
        let recall =
            |it: &Question| self.memory.as_ref().ok_or("the cache is off")?.recall::<T>(&it.id, it.new_tests_count);
        let mut open = Vec::new();
        *replies = questions
            .iter()
            .enumerate()
            .map(|(index, it)| recall(it).map(|value| (value, None)).map_err(|why| open.push((index, why))).ok())
            .collect();
        if open.is_empty() {
            return Ok(());
        }
        self.open_lab()?;
        let memory = self.memory.as_ref();
        let settle = |nth: usize, answer: Answer<T>| {
            let (index, why) = &open[nth];
            let counts =
                |outcome: &&std::sync::Arc<crate::lab::Outcome>| !outcome.is_survey || rests_on_suite(&answer.value);
            let reads: Option<Vec<_>> =
                answer.outcomes.iter().filter(counts).map(|outcome| outcome.reads.as_ref()).collect();
            match memory {
                Some(memory) if answer.is_shaky => memory.forget(&questions[*index].id),
                Some(memory) => memory.keep(
                    &questions[*index].id,
                    &answer.value,
                    reads.map(|all| all.into_iter().flatten().cloned().collect()),
                ),
                None => {}
            }
            replies[*index] = Some((answer.value, Some(why.clone())));
        };
        self.inquiry.as_mut().context("the lab is not open")?.ask(
            open.len(),
            |nth, evidence| ask(open[nth].0, evidence),
            settle,
        )
    }

    /// One question, whose answer rests on everything that its runs read.
    pub fn answer_one<T: Serialize + DeserializeOwned>(
        &mut self,
        about: &impl Serialize,
        ask: impl Fn(&Evidence) -> Step<T>,
    ) -> Result<Option<T>> {
        let mut replies = Vec::new();
        self.answer(&[self.question(about, [])], |_, evidence| ask(evidence), |_| true, &mut replies)?;
        Ok(replies.pop().flatten().map(|(value, _)| value))
    }

    fn open_lab(&mut self) -> Result<()> {
        if self.inquiry.is_some() {
            return Ok(());
        }
        let (settings, subjects) = (self.settings, &self.subjects);
        let cores = std::thread::available_parallelism().ok();
        let command = settings.test_command.clone().unwrap_or_default();
        // Installing the project writes to an environment that all workers share.
        let installs = command.contains("pip install")
            || command.contains("setup.py")
            || settings
                .junit
                .iter()
                .any(|glob| glob.starts_with('/') && !Path::new(glob).starts_with(&self.project.checkout));
        let jobs = if settings.exhaustive {
            1
        } else {
            settings.jobs.or(cores.filter(|_| !installs)).map_or(1, NonZeroUsize::get)
        };
        self.progress.stage(if settings.setup_command.is_some() {
            "running the setup command"
        } else {
            "copying the checkout"
        });
        let sites: Vec<_> = subjects.sites.iter().cloned().collect();
        let lab = Lab::open(Brief {
            project: self.project.clone(),
            command: command.clone(),
            setup_command: settings.setup_command.clone(),
            working_directory: settings.working_directory.clone().unwrap_or_default(),
            junit: settings.junit.clone(),
            sources: subjects.sources.clone(),
            old_tests: subjects.old_tests.clone(),
            sites: sites.clone(),
            timeout: settings.timeout,
            deadline: self.deadline,
            stays_warm: !settings.exhaustive,
            tracks_reads: self.memory.is_some(),
        })?;
        let evidence = Evidence {
            built_copies: lab.built_copies(),
            scouts: !settings.exhaustive
                && settings.junit.is_empty()
                && (jobs > 1 || settings.baseline == Baseline::Skip),
            exhaustive: settings.exhaustive || !settings.junit.is_empty(),
            written: subjects.written.clone(),
            sites,
            command,
            ..Evidence::default()
        };
        let mut inquiry =
            Inquiry::new(lab, evidence, jobs, self.progress, self.on_baseline.take().unwrap_or(Box::new(|_| ())));
        inquiry.needs_baseline = self.needs_baseline;
        self.inquiry = Some(inquiry);
        Ok(())
    }

    /// Closes the lab, and reports what was learned about the tests themselves.
    pub fn close(mut self, report: &mut Report) {
        report.notes.append(&mut self.notes);
        let Some(inquiry) = self.inquiry.take() else { return };
        (report.stats.test_runs, report.stats.tests_executed) = (inquiry.stats.test_runs, inquiry.stats.tests_executed);
        for flake in inquiry.evidence.flaky.values() {
            let line = Text::new(self.subjects.sources.get(&flake.path).cloned().flatten().unwrap_or_default())
                .line_at(flake.offset);
            let message = format!("`{}` failed and then passed on the same code, so it was set aside.", flake.test);
            let advice = vec!["Make the test deterministic. Until then it cannot guard a change.".to_owned()];
            report
                .findings
                .push(Finding { advice, ..Finding::new(Rule::FlakyTest, place(&flake.path, line..line + 1), message) });
        }
        if inquiry.evidence.one_worker {
            report.notes.push("A test failed beside another run and passed alone, so the rest ran on one worker. `--jobs 1` starts that way.".to_owned());
        }
    }
}
