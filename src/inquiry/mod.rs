//! Runs the experiments that the judge asks for, on every worker, until each question has its answer.

mod crew;
mod pool;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use crew::{Crew, Finished};
use pool::Pool;

use crate::judge::{Evidence, Need, Step};
use crate::lab::{Ending, Experiment, Lab, Outcome, Selection};
use crate::problem::Problem;
use crate::progress::Progress;
use crate::report::Stats;

const MAX_CREDIT: Duration = Duration::from_secs(120);

pub type Visitor<'a> = Box<dyn FnMut(&Path) + 'a>;

pub struct Inquiry<'a> {
    pub evidence: Evidence,
    pub stats: Stats,
    /// Whether the baseline must be green even if no question asks for it.
    pub needs_baseline: bool,
    /// For progress: how many questions came before these, and how many there are in all.
    pub batch: Option<(usize, usize)>,
    crew: Crew,
    jobs: usize,
    deadline: Instant,
    /// From then on, owed runs go first.
    credit_ends: Instant,
    pools: Vec<Pool>,
    progress: &'a dyn Progress,
    /// Given the scratch tree as a green baseline left it.
    on_baseline: Visitor<'a>,
}

/// An answer, and the outcomes that it rests on.
pub struct Answer<T> {
    pub value: T,
    pub outcomes: Vec<Arc<Outcome>>,
    /// Some test has turned out to be flaky.
    pub is_shaky: bool,
}

impl<T> Answer<T> {
    /// What its runs read, or `None` if a runner could not show that. Leave out the runs that only surveyed
    /// the suite for an answer that holds whatever the other tests do.
    pub fn reads(&self, with_surveys: bool) -> Option<BTreeSet<String>> {
        let all: Option<Vec<_>> =
            self.outcomes.iter().filter(|it| with_surveys || !it.is_survey).map(|it| it.reads.as_ref()).collect();
        Some(all?.into_iter().flatten().cloned().collect())
    }
}

impl<'a> Inquiry<'a> {
    pub fn new(
        lab: Lab,
        evidence: Evidence,
        jobs: usize,
        progress: &'a dyn Progress,
        on_baseline: Visitor<'a>,
    ) -> Self {
        let deadline = lab.brief.deadline;
        Self {
            evidence,
            stats: Stats::default(),
            needs_baseline: true,
            batch: None,
            crew: Crew::new(lab),
            jobs,
            deadline,
            credit_ends: credit_ends(deadline),
            pools: Vec::new(),
            progress,
            on_baseline,
        }
    }

    /// Asks each question until it is answered or the budget is spent. `settle` gets every answer as it comes,
    /// and again if a test that turns out to be flaky makes it change.
    pub fn ask<T>(
        &mut self,
        count: usize,
        question: impl Fn(usize, &Evidence) -> Step<T>,
        mut settle: impl FnMut(usize, Answer<T>),
    ) -> Result<()> {
        if self.batch.is_some() {
            self.evidence.forget_edited_runs();
        }
        // `None` once answered. Empty when the question must be asked again.
        let mut waiting: Vec<Option<Vec<Need>>> = vec![Some(Vec::new()); count];
        loop {
            let mut index = 0;
            while let Some(needs) = waiting.get(index) {
                if needs.as_ref().is_some_and(|needs| needs.is_empty() || needs.iter().any(|need| self.is_met(need))) {
                    let is_shaky = !self.evidence.flaky.is_empty();
                    let answer = self.evidence.ask(|| question(index, &self.evidence));
                    waiting[index] =
                        answer.map(|(value, outcomes)| settle(index, Answer { value, outcomes, is_shaky })).err();
                }
                index += 1;
                if self.obey(waiting[index - 1].as_deref().unwrap_or_default())? {
                    (waiting, index) = (vec![Some(Vec::new()); count], 0);
                }
            }
            let mut for_baseline =
                self.needs_baseline.then(|| self.evidence.baseline().err()).flatten().unwrap_or_default();
            if self.obey(&for_baseline)? {
                for_baseline.clear();
            }
            let (before, total) = self.batch.unwrap_or((0, count));
            self.progress.advance(before + waiting.iter().filter(|needs| needs.is_none()).count(), total);
            let needs: Vec<_> = for_baseline.iter().chain(waiting.iter().flatten().flatten()).collect();
            if needs.is_empty() {
                self.crew.call_off(|_| false);
                return Ok(());
            }
            if crate::cancel::requested() {
                return Err(Problem::new(
                    "The run was cancelled before it had judged every change.",
                    "Run it again. Verdicts that were finished are remembered.",
                )
                .into());
            }
            if Instant::now() > self.deadline {
                return Ok(());
            }
            let decided = self.evidence.pooled.len();
            self.dispatch(&needs)?;
            if self.evidence.pooled.len() == decided {
                let finished = self.crew.next_finished()?;
                self.record(finished);
            }
        }
    }

    fn is_met(&self, need: &Need) -> bool {
        match need {
            Need::Run(experiment) | Need::Owed(experiment) => self.evidence.outcomes.contains_key(experiment),
            Need::Pooled(edits) => self.evidence.pooled.contains_key(edits),
            Need::Likely(_) => false,
            Need::Halve(_) | Need::SetAside(_) | Need::OneWorker | Need::Refusal(_) => true,
        }
    }

    /// Acts on a need that is not an experiment, and says whether all questions must be asked anew.
    fn obey(&mut self, needs: &[Need]) -> Result<bool> {
        for need in needs {
            match need {
                Need::SetAside(flake) => drop(self.evidence.flaky.insert(flake.test.clone(), flake.clone())),
                Need::Halve(experiment) => self.halve(experiment),
                Need::OneWorker => self.evidence.one_worker = true,
                Need::Refusal(problem) => return Err(problem.clone().into()),
                Need::Run(_) | Need::Pooled(_) | Need::Likely(_) | Need::Owed(_) => continue,
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Fills the free workers. Short runs go first, since they decide what the long ones are.
    fn dispatch(&mut self, needs: &[&Need]) -> Result<()> {
        let runs =
            || needs.iter().filter_map(|need| if let Need::Run(experiment) = need { Some(experiment) } else { None });
        let likely = || {
            needs.iter().filter_map(|need| if let Need::Likely(experiment) = need { Some(experiment) } else { None })
        };
        let owed =
            || needs.iter().filter_map(|need| if let Need::Owed(experiment) = need { Some(experiment) } else { None });
        let is_short = |it: &&Experiment| !it.alone && (it.tests != Selection::All || it.edits.is_empty());
        if runs().find(is_short).is_none() {
            let pooled: HashSet<_> = self.pools.iter().flatten().collect();
            let members =
                needs.iter().filter_map(|need| if let Need::Pooled(edits) = need { Some(edits) } else { None });
            let mut members: Vec<_> = members.filter(|edits| !pooled.contains(edits)).cloned().collect();
            members.sort();
            members.dedup();
            self.pools.extend(pool::pack(members));
            self.resolve_pools();
        }
        // A likely run starts only on a worker that the baseline leaves idle, and then goes on while it is likely.
        let is_early = self.needs_baseline && self.evidence.baseline().is_err();
        let pools: Vec<_> = self.pools.iter().map(pool::experiment).collect();
        if owed().next().is_none() {
            self.credit_ends = credit_ends(self.deadline);
        }
        let is_overdue = !is_early && Instant::now() > self.credit_ends;
        let in_order = owed()
            .filter(|_| is_overdue)
            .chain(runs().filter(is_short))
            .chain(&pools)
            .chain(runs().filter(|it| !it.alone))
            .chain(owed().filter(|it| !it.alone))
            .chain(likely().filter(|_| is_early))
            .chain(runs())
            .chain(owed());
        let wanted: Vec<_> = in_order.filter(|it| !self.evidence.outcomes.contains_key(it)).collect();
        self.crew.call_off(|running| wanted.contains(&running) || likely().any(|it| it == running));
        let jobs = if self.evidence.one_worker { 1 } else { self.jobs };
        for experiment in wanted {
            let busy = self.crew.running().count();
            if busy >= jobs || self.crew.running().any(|it| it.alone) || experiment.alone && busy > 0 {
                break;
            }
            if !self.crew.running().any(|it| it == experiment) {
                self.crew.start(experiment.clone())?;
            }
        }
        let runs_baseline = self.crew.running().any(|it| it.edits.is_empty() && it.tests == Selection::All);
        self.progress.stage(if runs_baseline { "running the suite" } else { "running experiments" });
        Ok(())
    }

    fn record(&mut self, Finished { experiment, outcome, root }: Finished) {
        self.stats.test_runs += 1;
        self.stats.tests_executed += outcome.executed;
        trace(&experiment, &outcome);
        if outcome.ending == Ending::Abandoned {
            return;
        }
        if experiment.edits.is_empty() && experiment.tests == Selection::All && outcome.is_green() {
            (self.on_baseline)(&root);
        }
        self.evidence.record(experiment, Outcome { sequence: self.stats.test_runs, ..outcome });
        self.resolve_pools();
    }

    /// Tells the members of each pool that has run where to look.
    fn resolve_pools(&mut self) {
        for members in self.pools.extract_if(.., |pool| self.evidence.outcomes.contains_key(&pool::experiment(pool))) {
            let experiment = Arc::new(pool::experiment(&members));
            self.evidence.pooled.extend(members.into_iter().map(|edits| (edits, Arc::clone(&experiment))));
        }
    }

    fn halve(&mut self, experiment: &Arc<Experiment>) {
        let mut members: Pool = self
            .evidence
            .pooled
            .extract_if(|_, shared| Arc::ptr_eq(shared, experiment))
            .map(|(edits, _)| edits)
            .collect();
        members.sort();
        let half = members.split_off(members.len() / 2);
        self.pools.extend([members, half].into_iter().filter(|pool| !pool.is_empty()));
        self.resolve_pools();
    }
}

/// A verdict is kept only once nothing is owed on it, so a long check settles up now and then, and before its budget ends.
fn credit_ends(deadline: Instant) -> Instant {
    let now = Instant::now();
    now + MAX_CREDIT.min(deadline.saturating_duration_since(now) / 2)
}

/// With WOULDFAIL_TRACE set, one line per run, to see where the time goes.
#[expect(clippy::print_stderr)]
fn trace(experiment: &Experiment, outcome: &Outcome) {
    let Some(level) = std::env::var_os("WOULDFAIL_TRACE") else { return };
    let edits = experiment
        .edits
        .first()
        .map_or("no edit".to_owned(), |it| format!("{}@{} ({} edits)", it.path, it.start, experiment.edits.len()));
    let tests = match &experiment.tests {
        Selection::All => "suite".to_owned(),
        Selection::Only(tests) => format!("{} tests", tests.len()),
        Selection::Written(_) => "written tests".to_owned(),
    };
    let failure = outcome
        .failures
        .first()
        .map(|it| format!("{:?} {} {:.100}", it.kind, it.test, it.message))
        .or(outcome.broken.first().cloned());
    let alone = if experiment.alone { ", alone" } else { "" };
    let (seconds, passed, ending) = (outcome.time.as_secs_f32(), outcome.passed.len(), outcome.ending);
    eprintln!(
        "{seconds:6.2}s {edits:?}, {tests}{alone}: {ending:?}, {passed} passed {:?}",
        failure.unwrap_or_default()
    );
    if level == "output" {
        eprintln!("{}", outcome.output);
    }
}
