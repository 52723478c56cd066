//! Takes changes to their verdicts, and those into the report.

use std::collections::BTreeMap;

use anyhow::Result;

use super::session::{Question, Reply, Session, Subjects};
use super::{bounds, findings};
use crate::change::{Change, Plan};
use crate::edit::Edit;
use crate::judge::{Gap, How, Ladder, Ruling};
use crate::lab::TestId;
use crate::memory::{self, id_of};
use crate::report::{self, Coverage, Report, Side, Verdict};
use crate::settings::Settings;

/// The changes of a run, and how far each has got.
pub struct Docket {
    pub changes: Vec<Change>,
    /// For `audit`: the commit of each change.
    pub commits: Vec<String>,
    /// The changes that this run reports, in source order.
    listed: Vec<usize>,
    /// Those of them that get experiments.
    tried: Vec<usize>,
    /// The position of each in `tried`, and so in `replies`.
    turns: BTreeMap<usize, usize>,
    replies: Vec<Reply<Ruling>>,
}

impl Docket {
    pub fn new(changes: Vec<Change>, settings: &Settings) -> Result<Self> {
        let mut listed = bounds::listed(&changes, settings)?;
        let tried = bounds::tried(&mut listed, &changes, settings);
        Ok(Self {
            changes,
            commits: Vec::new(),
            turns: tried.iter().copied().zip(0..).collect(),
            listed,
            tried,
            replies: Vec::new(),
        })
    }

    pub fn needs_tests(&self) -> bool {
        !self.tried.is_empty()
    }

    pub fn add_subjects(&self, subjects: &mut Subjects) {
        subjects.sites.extend(
            self.changes
                .iter()
                .flat_map(|change| change.sites.iter().chain(&change.arm).chain(&change.version_guard))
                .cloned(),
        );
    }

    pub fn judge(&mut self, session: &mut Session) -> Result<()> {
        let questions: Vec<_> = self.tried_changes().map(|change| question(session, change, &self.changes)).collect();
        let result = self.climb_ladders(session, &questions);
        if result.is_err() || session.lacks_baseline() {
            self.withdraw();
        }
        if let Some(memory) = &session.memory {
            self.guarded().iter().for_each(|(change, witness, _)| memory.keep_hint(&hint_id(change), witness));
        }
        result?;
        self.reconsider_gaps(session, &questions)
    }

    fn climb_ladders(&mut self, session: &mut Session, questions: &[Question]) -> Result<()> {
        let hint = |change| session.memory.as_ref()?.hint(&hint_id(change)).map(TestId::from);
        let hints: Vec<_> = self.tried_changes().map(hint).collect();
        let (all, tried) = (&self.changes, &self.tried);
        session.answer(
            questions,
            |turn, evidence| Ladder { evidence, change: &all[tried[turn]], all }.ruling(hints[turn].as_ref()),
            |_, answer| answer.reads(!matches!(answer.value, Ruling::Guarded { .. })),
            &mut self.replies,
        )?;
        // Where every run is the whole suite, the baseline is the control, so one more must show that it still holds.
        let is_fresh_witness = |reply: &Reply<Ruling>| matches!(reply, Some((Ruling::Guarded { .. }, Some(_))));
        if self.replies.iter().any(is_fresh_witness) { session.check_again(questions) } else { Ok(()) }
    }

    /// Asks again about the gaps that the rulings on other changes may close.
    fn reconsider_gaps(&mut self, session: &mut Session, questions: &[Question]) -> Result<()> {
        let may_close =
            |change: &Change, gap: &Gap| gap.is_new_code || change.version_guard.is_some() || change.declares.is_some();
        let gaps = self.rulings().filter_map(|(turn, change, ruling)| match ruling {
            Ruling::Gap(gap) if may_close(change, gap) => Some((turn, (change, gap))),
            _ => None,
        });
        let (turns, gaps): (Vec<_>, Vec<_>) = gaps.unzip();
        let guarded = self.guarded();
        let others = session.question(&"guarded", guarded.iter().flat_map(|(.., edits)| *edits)).id;
        let again: Vec<_> = turns.iter().map(|&turn| session.question(&(&questions[turn].id, &others), [])).collect();
        let mut replies = Vec::new();
        let result = session.answer(
            &again,
            |at, evidence| {
                Ladder { evidence, change: gaps[at].0, all: &self.changes }.reconsidered(gaps[at].1, &guarded)
            },
            |_, answer| answer.reads(true),
            &mut replies,
        );
        for (turn, reply) in turns.into_iter().zip(replies) {
            match reply {
                Some((Some(ruling), why)) => self.replies[turn] = Some((ruling, why)),
                Some((None, _)) => {}
                None => self.replies[turn] = None,
            }
        }
        result
    }

    fn tried_changes(&self) -> impl Iterator<Item = &Change> {
        self.tried.iter().map(|&index| &self.changes[index])
    }

    /// The changes that have a ruling, each with its turn.
    fn rulings(&self) -> impl Iterator<Item = (usize, &Change, &Ruling)> {
        let replies = self.tried_changes().zip(&self.replies).enumerate();
        replies.filter_map(|(turn, (change, reply))| Some((turn, change, &reply.as_ref()?.0)))
    }

    /// The changes that have a witness, each with the edits that it caught.
    fn guarded(&self) -> Vec<(&Change, &str, &[Edit])> {
        let witnessed = self.rulings().filter_map(|(_, change, ruling)| match ruling {
            Ruling::Guarded { witness, edits, .. } => Some((change, witness.as_str(), &edits[..])),
            Ruling::Needed(_) | Ruling::Exempt(_) | Ruling::Gap(_) => None,
        });
        witnessed.collect()
    }

    /// What was found beside a baseline that then failed is not certified. A cancelled run keeps what it has.
    pub fn withdraw(&mut self) {
        if !crate::cancel::requested() {
            self.replies.clear();
        }
    }

    fn reply(&self, index: usize) -> Option<&(Ruling, Option<String>)> {
        let reply = self.replies.get(*self.turns.get(&index)?)?.as_ref();
        reply.filter(|(ruling, _)| !matches!(ruling, Ruling::Gap(Gap { is_provisional: true, .. })))
    }

    pub fn verdict(&self, index: usize) -> Verdict {
        match &self.changes[index].plan {
            Plan::Exempt(_) => Verdict::Exempt,
            Plan::Waived(_) => Verdict::Waived,
            Plan::Needed(_) => Verdict::Needed,
            Plan::Undo | Plan::UndoAndBreak | Plan::UndoOrBreak | Plan::Break => {
                self.reply(index).map_or(Verdict::NotChecked, |(ruling, _)| ruling.verdict())
            }
        }
    }

    /// The changes that this run reports, with their verdicts.
    pub fn listed(&self) -> impl Iterator<Item = (&Change, Verdict)> {
        self.listed.iter().map(|&index| (&self.changes[index], self.verdict(index)))
    }

    /// Unless `is_complete`, a change with no verdict gets no finding: the run's problem is the one cause.
    pub fn report(&self, settings: &Settings, coverage: Option<&Coverage>, is_complete: bool, report: &mut Report) {
        let (mut gaps, mut unchecked) = (Vec::new(), Vec::new());
        for &index in &self.listed {
            let (change, reply) = (&self.changes[index], self.reply(index));
            let (witness, reason, tried) = match (&change.plan, reply.map(|(ruling, _)| ruling)) {
                (Plan::Exempt(why) | Plan::Waived(why) | Plan::Needed(why), _)
                | (_, Some(Ruling::Needed(why) | Ruling::Exempt(why))) => (None, Some(why.as_str()), None),
                (_, Some(Ruling::Guarded { witness, how, .. })) => match how {
                    How::Undone => (Some(witness), Some("undone"), None),
                    How::Tied => (Some(witness), Some("undone with the changes that it is tied to"), None),
                    How::Broken(tried) => (Some(witness), Some(tried.description.as_str()), Some(tried.clone())),
                },
                (_, Some(Ruling::Gap(gap))) => {
                    gaps.push((change, gap));
                    (None, None, None)
                }
                (_, None) => {
                    unchecked.extend(is_complete.then_some((change, self.turns.contains_key(&index))));
                    (None, None, None)
                }
            };
            report.changes.push(report::Change {
                place: change.place.clone(),
                verdict: self.verdict(index),
                witness: witness.cloned(),
                reason: reason.map(str::to_owned),
                tried,
                reused: reply.is_some_and(|(_, why)| why.is_none()),
                commit: self.commits.get(index).cloned(),
            });
        }
        let command = findings::command(settings, report);
        report.findings.extend(findings::of_gaps(&gaps, coverage, &command));
        report.findings.extend(
            unchecked.into_iter().map(|(change, was_tried)| findings::not_checked(change, was_tried, &command)),
        );
        report.notes.extend(self.reuse_note());
    }

    /// Why verdicts were not reused, where the cache had something to say about them.
    fn reuse_note(&self) -> Option<String> {
        let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
        self.replies
            .iter()
            .flatten()
            .filter_map(|(_, why)| why.as_deref())
            .for_each(|why| *reasons.entry(why).or_default() += 1);
        let is_first_run = self
            .replies
            .iter()
            .flatten()
            .all(|(_, why)| why.as_ref().is_some_and(|why| [memory::NEW, memory::OFF].contains(&why.as_str())));
        let listed: Vec<_> = reasons.iter().take(4).map(|(why, count)| format!("{count} because {why}")).collect();
        (!listed.is_empty() && !is_first_run).then(|| format!("Judged afresh: {}.", listed.join("; ")))
    }
}

fn question(session: &Session, change: &Change, all: &[Change]) -> Question {
    let breaks = change.breaks.iter().chain(change.result_breaks.iter()).flat_map(|mutant| &mutant.edits);
    let tied = change.ties.iter().flat_map(|tie| &all[tie.change].undo);
    session.question(
        &(format!("{:?}", change.plan), &change.declares, change.undo.len()),
        change.undo.iter().chain(change.rewrite.iter()).chain(tied).chain(breaks),
    )
}

/// Stays the same while the change does, whatever happens to the rest of its file.
fn hint_id(change: &Change) -> String {
    let lines: Vec<_> = change.diff.iter().map(|line| (line.side == Side::Added, line.text.trim())).collect();
    id_of(&("witness", &change.place.path, lines))
}
