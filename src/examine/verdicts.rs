//! Takes changes to their verdicts, within the bounds that the user set.

use std::collections::BTreeMap;

use anyhow::Result;

use super::findings;
use super::session::{Question, Reply, Session, Subjects};
use crate::change::{Change, Plan};
use crate::judge::{How, Ladder, Ruling, reconsidered};
use crate::lab::TestId;
use crate::memory::{self, id_of};
use crate::problem::Problem;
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
        let mut listed: Vec<_> = (0..changes.len()).collect();
        listed.sort_by_key(|&index| &changes[index].place);
        // Several removals can sit on one line for one reason.
        listed.dedup_by(|a, b| {
            !changes[*a].plan.needs_tests()
                && (&changes[*a].place, &changes[*a].plan) == (&changes[*b].place, &changes[*b].plan)
        });
        let names = |only: &String, change: &Change| {
            let (path, line) = only
                .rsplit_once(':')
                .and_then(|(path, line)| Some((path, Some(line.parse().ok()?))))
                .unwrap_or((only, None));
            let path = std::path::Path::new(path.trim_start_matches("./"));
            let is_file = [path.to_owned(), settings.working_directory.clone().unwrap_or_default().join(path)]
                .iter()
                .any(|it| std::path::Path::new(&change.place.path).starts_with(it));
            is_file && line.is_none_or(|line| change.lines().contains(&line))
        };
        if let Some(only) = settings.only.iter().find(|only| !changes.iter().any(|change| names(only, change))) {
            return Err(Problem::new(
                format!("No change is at `{only}`."),
                "Give --only a path and a line as a report shows them.",
            )
            .into());
        }
        listed
            .retain(|&index| settings.only.is_empty() || settings.only.iter().any(|only| names(only, &changes[index])));
        let mut tried: Vec<_> = listed.iter().copied().filter(|&index| changes[index].plan.needs_tests()).collect();
        tried.truncate(settings.max_changes.unwrap_or(usize::MAX));
        if let Some(shard) = settings.shard {
            // Whether a part of new code is needed can depend on the others, so a file's new code stays together.
            let group =
                |index: usize| (&changes[index].place.path, Some(index).filter(|_| changes[index].plan != Plan::Break));
            let mut groups: Vec<_> = tried.iter().map(|&index| group(index)).collect();
            groups.sort_unstable();
            groups.dedup();
            let is_ours = |index: &usize| shard.owns(groups.binary_search(&group(*index)).unwrap_or(0));
            listed.retain(is_ours);
            tried.retain(is_ours);
        }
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
        let (changes, tried) = (&self.changes, &self.tried);
        let questions: Vec<_> = tried.iter().map(|&index| question(session, &changes[index], changes)).collect();
        let hints: Vec<_> = tried
            .iter()
            .map(|&index| session.memory.as_ref()?.hint(&hint_id(&changes[index])).map(TestId::from))
            .collect();
        let ask = |nth: usize, evidence: &_| {
            Ladder { evidence, change: &changes[tried[nth]], all: changes }.ruling(hints[nth].as_ref())
        };
        let result = session.answer(
            &questions,
            ask,
            |_, it| it.reads(!matches!(it.value, Ruling::Guarded { .. })),
            &mut self.replies,
        );

        // Where every run is the whole suite, the baseline is the control, so one more must show that it still holds.
        let is_fresh_witness = |reply: &Reply<Ruling>| matches!(reply, Some((Ruling::Guarded { .. }, Some(_))));
        let result = result.and_then(|()| {
            if self.replies.iter().any(is_fresh_witness) { session.check_again(&questions) } else { Ok(()) }
        });
        if result.is_err() || session.lacks_baseline() {
            self.withdraw();
        }
        let (changes, tried) = (&self.changes, &self.tried);
        let rulings = || {
            tried
                .iter()
                .zip(&self.replies)
                .enumerate()
                .filter_map(|(nth, (&index, reply))| Some((nth, &changes[index], &reply.as_ref()?.0)))
        };
        let guarded: Vec<_> = rulings()
            .filter_map(|(_, change, ruling)| {
                if let Ruling::Guarded { witness, edits, .. } = ruling {
                    Some((change, witness.as_str(), &edits[..]))
                } else {
                    None
                }
            })
            .collect();
        for (change, witness, _) in &guarded {
            session.memory.iter().for_each(|memory| memory.keep_hint(&hint_id(change), witness));
        }
        result?;
        let gaps: Vec<_> = rulings()
            .filter_map(
                |(nth, change, ruling)| if let Ruling::Gap(gap) = ruling { Some((nth, change, gap)) } else { None },
            )
            .collect();
        let gaps: Vec<_> = gaps
            .into_iter()
            .filter(|(_, change, gap)| gap.is_new_code || change.version_guard.is_some() || change.declares.is_some())
            .collect();
        let others = session.question(&"guarded", guarded.iter().flat_map(|(.., edits)| *edits)).id;
        let again: Vec<_> =
            gaps.iter().map(|(nth, ..)| session.question(&(&questions[*nth].id, &others), [])).collect();
        let mut second = Vec::new();
        let ask =
            |at: usize, evidence: &crate::judge::Evidence| reconsidered(evidence, gaps[at].1, gaps[at].2, &guarded);
        let result = session.answer(&again, ask, |_, answer| answer.reads(true), &mut second);
        let positions: Vec<_> = gaps.iter().map(|(nth, ..)| *nth).collect();
        for (nth, reply) in positions.into_iter().zip(second) {
            match reply {
                Some((Some(ruling), why)) => self.replies[nth] = Some((ruling, why)),
                Some((None, _)) => {}
                None => self.replies[nth] = None,
            }
        }
        result
    }

    /// What was found beside a baseline that then failed is not certified. A cancelled run keeps what it has.
    pub fn withdraw(&mut self) {
        if !crate::cancel::requested() {
            self.replies.clear();
        }
    }

    fn reply(&self, index: usize) -> Option<&(Ruling, Option<String>)> {
        self.replies.get(*self.turns.get(&index)?)?.as_ref()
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
