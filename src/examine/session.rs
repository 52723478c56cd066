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
use crate::inquiry::{Answer, Inquiry, Visitor};
use crate::judge::{Evidence, Facts, Step};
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
    /// May grow until the first question that needs the lab.
    pub subjects: Subjects,
    /// The hash of each source.
    hashes: BTreeMap<String, Option<String>>,
    deadline: Instant,
    pub memory: Option<Memory<'a>>,
    pub needs_baseline: bool,
    on_baseline: Option<Visitor<'a>>,
    inquiry: Option<Inquiry<'a>>,
    batch: Option<(usize, usize)>,
    notes: Vec<String>,
}

impl Subjects {
    pub fn add_file(&mut self, file: &FileDiff) {
        self.sources.insert(file.path.clone(), (!file.deleted).then(|| file.new.bytes().to_vec()));
    }
}

impl<'a> Session<'a> {
    pub fn new(settings: &'a Settings, project: &'a Project, progress: &'a dyn Progress, subjects: Subjects) -> Self {
        let (ignored, folder): (Vec<_>, Vec<_>) =
            memory::folder(settings).into_iter().partition(|it| memory::is_tracked(it, &project.checkout));
        let note = "The cache folder is tracked by git, so a pull request could write to it. It was ignored.";
        let notes = ignored.iter().map(|_| note.to_owned()).collect();
        let command = settings.test_command.as_deref().unwrap_or_default();
        let memory = folder.first().map(|folder| {
            Memory::new(folder, memory::checklist(project, settings, subjects.sources.keys()), project, command)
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
            batch: None,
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

    /// Leaves `None` for a question that the budget left open. `reads` says which files an answer rests on.
    pub fn answer<T: Serialize + DeserializeOwned>(
        &mut self,
        questions: &[Question],
        ask: impl Fn(usize, &Evidence) -> Step<T>,
        reads: impl Fn(usize, &Answer<T>) -> Option<BTreeSet<String>>,
        replies: &mut Vec<Reply<T>>,
    ) -> Result<()> {
        let recall = |it: &Question| self.memory.as_ref().ok_or(memory::OFF)?.recall::<T>(&it.id, it.new_tests_count);
        let mut open = Vec::new();
        *replies = questions
            .iter()
            .enumerate()
            .map(|(index, it)| recall(it).map(|value| (value, None)).map_err(|why| open.push((index, why))).ok())
            .collect();
        if open.is_empty() || Instant::now() > self.deadline && self.inquiry.is_some() {
            return Ok(());
        }
        self.open_lab()?;
        let memory = self.memory.as_ref();
        let settle = |nth: usize, answer: Answer<T>| {
            let (index, why) = &open[nth];
            match memory {
                Some(memory) if answer.is_shaky => memory.forget(&questions[*index].id),
                Some(memory) => memory.keep(&questions[*index].id, &answer.value, reads(*index, &answer)),
                None => {}
            }
            replies[*index] = Some((answer.value, Some(why.clone())));
        };
        let inquiry = self.inquiry.as_mut().context("the lab is not open")?;
        inquiry.batch = self.batch.take();
        inquiry.ask(open.len(), |nth, evidence| ask(open[nth].0, evidence), settle)
    }

    /// One question, whose answer rests on everything that its runs read.
    pub fn answer_one<T: Serialize + DeserializeOwned>(
        &mut self,
        about: &impl Serialize,
        ask: impl Fn(&Evidence) -> Step<T>,
    ) -> Result<Option<T>> {
        let mut replies = Vec::new();
        self.answer(
            &[self.question(about, [])],
            |_, evidence| ask(evidence),
            |_, answer| answer.reads(true),
            &mut replies,
        )?;
        Ok(replies.pop().flatten().map(|(value, _)| value))
    }

    /// In a run with no selection, requires that the suite still passes. If not, these answers are forgotten.
    pub fn check_again(&mut self, questions: &[Question]) -> Result<()> {
        let Some(inquiry) = self.inquiry.as_mut().filter(|it| it.evidence.facts.exhaustive) else { return Ok(()) };
        let forget = |_: &anyhow::Error| {
            self.memory.iter().for_each(|memory| questions.iter().for_each(|it| memory.forget(&it.id)))
        };
        inquiry.ask(1, |_, evidence| evidence.suite_is_still_green(), |_, _| ()).inspect_err(forget)
    }

    /// Whether the budget ran out before a baseline that was needed had finished.
    pub fn lacks_baseline(&self) -> bool {
        self.inquiry.as_ref().is_some_and(|inquiry| inquiry.needs_baseline && inquiry.evidence.baseline().is_err())
    }

    /// For work that is asked in batches: how much came before the next one, and how much there is in all.
    pub fn count_from(&mut self, done: usize, total: usize) {
        self.batch = Some((done, total));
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
        let evidence = Evidence::new(Facts {
            built_copies: lab.built_copies(),
            scouts: !settings.exhaustive
                && settings.junit.is_empty()
                && (jobs > 1 || settings.baseline == Baseline::Skip),
            exhaustive: settings.exhaustive || !settings.junit.is_empty(),
            written: subjects.written.clone(),
            sites,
            command,
        });
        let mut inquiry =
            Inquiry::new(lab, evidence, jobs, self.progress, self.on_baseline.take().unwrap_or(Box::new(|_| ())));
        inquiry.needs_baseline = self.needs_baseline;
        self.inquiry = Some(inquiry);
        Ok(())
    }

    /// Closes the lab, and reports what was learned about the tests themselves.
    pub fn close(mut self, report: &mut Report) {
        report.notes.append(&mut self.notes);
        report.notes.extend(self.memory.as_ref().and_then(Memory::note));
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
