//! Runs the experiments that the judge asks for, on every worker, until each question has its answer.

mod agenda;
mod crew;
mod pool;
mod trace;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use agenda::{Agenda, Credit};
use anyhow::Result;
use crew::{Crew, Finished};
use pool::Pools;
use trace::trace;

use crate::judge::{Evidence, Need, Step};
use crate::lab::{Ending, Lab, Outcome, Selection};
use crate::problem::Problem;
use crate::progress::Progress;
use crate::report::Stats;

/// What a question waits for: `None` once it is answered, and nothing when it must be asked again.
type Waiting = Option<Vec<Need>>;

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
    credit: Credit,
    pools: Pools,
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
            credit: Credit::within(deadline),
            pools: Pools::default(),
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
        let mut waiting: Vec<Waiting> = vec![Some(Vec::new()); count];
        loop {
            self.ask_again(&mut waiting, &question, &mut settle)?;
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

    /// Asks each question for which something that it waited for has come.
    fn ask_again<T>(
        &mut self,
        waiting: &mut [Waiting],
        question: &impl Fn(usize, &Evidence) -> Step<T>,
        settle: &mut impl FnMut(usize, Answer<T>),
    ) -> Result<()> {
        let mut index = 0;
        while let Some(needs) = waiting.get_mut(index) {
            if needs.as_ref().is_some_and(|needs| needs.is_empty() || needs.iter().any(|need| self.is_met(need))) {
                let is_shaky = !self.evidence.flaky.is_empty();
                let answer = self.evidence.ask(|| question(index, &self.evidence));
                *needs = answer.map(|(value, outcomes)| settle(index, Answer { value, outcomes, is_shaky })).err();
            }
            index += 1;
            if self.obey(needs.as_deref().unwrap_or_default())? {
                waiting.fill(Some(Vec::new()));
                index = 0;
            }
        }
        Ok(())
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
                Need::Halve(experiment) => self.pools.halve(experiment, &mut self.evidence),
                Need::OneWorker => self.evidence.one_worker = true,
                Need::Refusal(problem) => return Err(problem.clone().into()),
                Need::Run(_) | Need::Pooled(_) | Need::Likely(_) | Need::Owed(_) => continue,
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Fills the free workers, and calls off the runs that are no longer wanted.
    fn dispatch(&mut self, needs: &[&Need]) -> Result<()> {
        let agenda = Agenda::of(needs);
        if !agenda.has_short_run() {
            self.pools.admit(&agenda.survivors, &mut self.evidence);
        }
        let awaits_baseline = self.needs_baseline && self.evidence.baseline().is_err();
        let is_overdue = self.credit.is_overdue(&agenda) && !awaits_baseline;
        let pools = self.pools.experiments();
        let in_order = agenda.in_order(&pools, awaits_baseline, is_overdue);
        let wanted: Vec<_> = in_order.filter(|it| !self.evidence.outcomes.contains_key(it)).collect();
        self.crew.call_off(|running| wanted.contains(&running) || agenda.likely.contains(&running));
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
        self.pools.resolve(&mut self.evidence);
    }
}
