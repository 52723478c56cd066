//! The order in which the runs that questions wait for are started.

use std::time::{Duration, Instant};

use crate::edit::Edit;
use crate::judge::Need;
use crate::lab::{Experiment, Selection};

const MAX_CREDIT: Duration = Duration::from_secs(120);

/// The needs of all questions, by kind.
#[derive(Default)]
pub struct Agenda<'n> {
    runs: Vec<&'n Experiment>,
    owed: Vec<&'n Experiment>,
    /// These start only on a worker that the baseline leaves idle, and then go on while they are likely.
    pub likely: Vec<&'n Experiment>,
    /// The edits that wait for a pool.
    pub survivors: Vec<&'n Vec<Edit>>,
}

/// A verdict is kept only once nothing is owed on it, so a check settles up now and then, and before its budget ends.
pub struct Credit {
    ends: Instant,
    deadline: Instant,
}

impl<'n> Agenda<'n> {
    pub fn of(needs: &[&'n Need]) -> Self {
        let mut agenda = Self::default();
        for need in needs {
            match need {
                Need::Run(experiment) => agenda.runs.push(experiment),
                Need::Owed(experiment) => agenda.owed.push(experiment),
                Need::Likely(experiment) => agenda.likely.push(experiment),
                Need::Pooled(edits) => agenda.survivors.push(edits),
                Need::Halve(_) | Need::SetAside(_) | Need::OneWorker | Need::Refusal(_) => {}
            }
        }
        agenda
    }

    pub fn has_short_run(&self) -> bool {
        self.runs.iter().any(is_short)
    }

    /// Short runs go first, since they decide what the long ones are. Those that idle every other worker go last.
    /// A run may come more than once.
    pub fn in_order(
        &self,
        pools: &'n [Experiment],
        awaits_baseline: bool,
        is_overdue: bool,
    ) -> impl Iterator<Item = &'n Experiment> {
        let (runs, owed) = (|| self.runs.iter().copied(), || self.owed.iter().copied());
        owed()
            .filter(move |_| is_overdue)
            .chain(runs().filter(is_short))
            .chain(pools)
            .chain(runs().chain(owed()).filter(|it| !it.alone))
            .chain(self.likely.iter().copied().filter(move |_| awaits_baseline))
            .chain(runs())
            .chain(owed())
    }
}

impl Credit {
    pub fn within(deadline: Instant) -> Self {
        let now = Instant::now();
        Self { ends: now + MAX_CREDIT.min(deadline.saturating_duration_since(now) / 2), deadline }
    }

    /// Credit starts anew whenever nothing is owed.
    pub fn is_overdue(&mut self, agenda: &Agenda) -> bool {
        if agenda.owed.is_empty() {
            *self = Self::within(self.deadline);
        }
        Instant::now() > self.ends
    }
}

fn is_short(run: &&Experiment) -> bool {
    !run.alone && (run.tests != Selection::All || run.edits.is_empty())
}
