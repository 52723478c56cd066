//! The ladder that a change climbs until it has a verdict.
//!
//! It is climbed on ever more tests. A pass may come from a few of them; blame comes only from the whole suite.

mod failed_undo;
mod needed;
mod proof;
mod reach;

use reach::Reach;

use super::evidence::{Evidence, Need, Step, together};
use super::ruling::{Gap, How, Ran, Ruling};
use super::trial::{Among, FIRST_BATCH, Trial};
use crate::change::{Change, Plan};
use crate::edit::Edit;
use crate::lab::{Experiment, TestId};
use crate::mutant::{Mutant, Operator};
use crate::syntax;

pub struct Ladder<'a> {
    pub evidence: &'a Evidence,
    pub change: &'a Change,
    /// What its ties index into.
    pub all: &'a [Change],
}

/// The tests of one climb.
#[derive(Clone, Copy)]
enum Depth<'t> {
    Some(&'t [TestId]),
    /// With the tests that are known to reach the change, where its edits may join a pool.
    Whole(Option<&'t [TestId]>),
}

impl Ladder<'_> {
    /// `remembered` is a test that was this change's witness in an earlier run.
    pub fn ruling(&self, remembered: Option<&TestId>) -> Step<Ruling> {
        self.on_ever_more_tests(remembered).map_err(|needs| needs.into_iter().chain(self.likely_run()).collect())
    }

    fn on_ever_more_tests(&self, remembered: Option<&TestId>) -> Step<Ruling> {
        let mut half_guarded = None;
        if let Some(ruling) = self.before_baseline(remembered, &mut half_guarded)? {
            return Ok(ruling);
        }
        let baseline = self.evidence.baseline()?;
        let reach = Reach::of(self.change, baseline, self.evidence);
        let tests = &reach.tests[..];
        // Where the suite must run anyway, most of it is not worth running twice.
        let is_worth_all = !reach.is_shared
            || tests.iter().map(|test| baseline.passed[test]).sum::<f32>() < baseline.time.as_secs_f32() / 4.0;
        for batch in [&tests[..tests.len().min(FIRST_BATCH)], if is_worth_all { tests } else { &[] }] {
            if let Some(ruling) = self.guarded_by(batch, &mut half_guarded)? {
                return Ok(ruling);
            }
        }
        self.needed_by_reaching_tests(&reach)?.map_or_else(|| self.on_whole_suite(&reach, half_guarded), Ok)
    }

    /// The change's last witness, and then the pull request's own tests.
    fn before_baseline(&self, remembered: Option<&TestId>, half_guarded: &mut Option<Ruling>) -> Step<Option<Ruling>> {
        let evidence = self.evidence;
        if let Some(witness) = remembered
            && evidence.passes_unedited(Experiment::only(std::slice::from_ref(witness)), witness, 0)?
            && let Some(ruling) = self.guarded_by(std::slice::from_ref(witness), half_guarded)?
        {
            return Ok(Some(ruling));
        }
        let Some(scout) = evidence.scout()? else { return Ok(None) };
        let mut tests = evidence.reaching(scout, &self.change.sites);
        if tests.is_empty() && (self.change.outlives || !scout.is_probed(&self.change.place.path)) {
            tests = scout.passed.keys().cloned().collect();
            tests.sort();
        }
        self.guarded_by(&tests, half_guarded)
    }

    /// `half_guarded` keeps a witness of the change alone, while more tests are asked about its rewrite.
    fn guarded_by(&self, tests: &[TestId], half_guarded: &mut Option<Ruling>) -> Step<Option<Ruling>> {
        if tests.is_empty() || self.evidence.facts.exhaustive {
            return Ok(None);
        }
        let depth = Depth::Some(tests);
        let alone = half_guarded.take().map_or_else(|| self.climb(depth), Ok)?;
        let Ruling::Guarded { witness, .. } = &alone else { return Ok(None) };
        if self.is_rewrite_noticed(witness, depth)? {
            return Ok(Some(alone));
        }
        *half_guarded = Some(alone);
        Ok(None)
    }

    fn on_whole_suite(&self, reach: &Reach, half_guarded: Option<Ruling>) -> Step<Ruling> {
        let depth = Depth::Whole(reach.may_pool.then_some(&reach.tests));
        let mut ruling = match half_guarded {
            Some(ruling) => ruling,
            None => self.untripped(reach)?.map_or_else(|| self.climb(depth), |gap| Ok(Ruling::Gap(gap)))?,
        };
        if let Ruling::Guarded { witness, .. } = &ruling
            && !self.is_rewrite_noticed(witness, depth)?
        {
            ruling = Ruling::Gap(Gap { is_rewrite: true, ..Gap::default() });
        }
        if let Ruling::Gap(gap) = &mut ruling {
            self.prove_scratch_code_is_used(gap)?;
            gap.ran = reach.ran;
            if gap.failed.is_none() {
                gap.tests = reach.tests.iter().map(ToString::to_string).collect();
            }
        }
        Ok(ruling)
    }

    /// New code that no probe saw run, and that can raise without a test noticing, needs no other break.
    fn untripped(&self, reach: &Reach) -> Step<Option<Gap>> {
        let Some(tripwire) = self.change.tripwire.as_ref().filter(|_| reach.ran == Ran::Never) else { return Ok(None) };
        let trial = self.attempt(&tripwire.edits, Depth::Whole(reach.may_pool.then_some(&[])))?;
        let is_unnoticed = matches!(trial, Trial::Survived);
        Ok(is_unnoticed.then(|| Gap::surviving(tripwire)))
    }

    /// Code that runs on load gets no help from the baseline's probes, so its whole-suite run need not wait for them.
    fn likely_run(&self) -> Option<Need> {
        let is_likely = self.change.outlives && self.change.plan == Plan::Undo && !self.evidence.facts.exhaustive;
        is_likely
            .then(|| Need::Likely(Experiment { edits: self.change.undo.clone(), stops: true, ..Experiment::default() }))
    }

    /// Whether tests notice the whole rewrite undone, if the change is part of one. Its witness is asked first.
    fn is_rewrite_noticed(&self, witness: &str, depth: Depth) -> Step<bool> {
        let (evidence, rewrite) = (self.evidence, &self.change.rewrite[..]);
        let is_real = |trial: Trial| match trial {
            Trial::Caught(_) => Ok(true),
            Trial::Survived => Ok(false),
            Trial::Failed(failed) if failed.unbuilt && !failed.unstarted => Ok(true),
            Trial::Failed(failed) => evidence.is_down_to(rewrite, &failed),
        };
        if rewrite.is_empty()
            || !evidence.facts.exhaustive && is_real(evidence.glance(rewrite, Among::Tests(&[witness.into()]))?)?
        {
            return Ok(true);
        }
        match depth {
            Depth::Some(_) => is_real(self.attempt(rewrite, depth)?),
            Depth::Whole(_) => Ok(!matches!(self.sure_attempt(rewrite, depth)?, Trial::Survived)),
        }
    }

    fn climb(&self, depth: Depth) -> Step<Ruling> {
        let change = self.change;
        if change.plan == Plan::Break || change.undo.is_empty() {
            return self.broken_in_place(depth);
        }
        let ruling = match self.sure_attempt(&change.undo, depth)? {
            Trial::Caught(witness) => Ruling::guarded(&witness, How::Undone, &change.undo),
            Trial::Survived => Ruling::Gap(Gap::default()),
            Trial::Failed(failed) => self.after_failed_undo(failed, depth)?,
        };
        match (&change.plan, &ruling) {
            (Plan::UndoAndBreak, Ruling::Guarded { .. }) => self.broken_in_place(depth),
            (Plan::UndoOrBreak, Ruling::Gap(_)) if !change.breaks.is_empty() => Ok(Some(self.broken_in_place(depth)?)
                .filter(|it| matches!(it, Ruling::Guarded { .. }))
                .unwrap_or(ruling)),
            _ => Ok(ruling),
        }
    }

    /// A crash in a few reaching tests is left for [`Self::sure_attempt`] to confirm.
    fn attempt(&self, edits: &[Edit], depth: Depth) -> Step<Trial> {
        let evidence = self.evidence;
        let reaching = match depth {
            Depth::Some(tests) => return evidence.trial(edits, Among::Tests(tests)),
            Depth::Whole(None) => return evidence.sure_trial(edits, Among::Suite),
            Depth::Whole(Some(reaching)) => reaching,
        };
        match evidence.trial(edits, Among::Tests(reaching))? {
            // No other test could run a file that does not compile.
            Trial::Failed(failed) if self.is_compiled() && failed.is_refused_in(&self.change.place.path) => {
                Ok(Trial::Failed(failed))
            }
            Trial::Failed(failed)
                if failed.tests.len() > FIRST_BATCH || failed.hung || failed.unbuilt || self.is_compiled() =>
            {
                evidence.sure_trial(edits, Among::Suite)
            }
            caught @ Trial::Caught(_) => Ok(caught),
            own => Ok(match (own, evidence.pooled_trial(edits, reaching)?) {
                (Trial::Failed(own), Trial::Survived) if !evidence.is_borne_out(edits, &own)? => {
                    evidence.sure_trial(edits, Among::Suite)?
                }
                (own, Trial::Survived) => own,
                (Trial::Failed(own), Trial::Failed(rest)) => Trial::Failed(own.joined(rest)),
                (_, rest) => rest,
            }),
        }
    }

    /// An attempt whose failure a verdict can rest on.
    fn sure_attempt(&self, edits: &[Edit], depth: Depth) -> Step<Trial> {
        let trial = self.attempt(edits, depth)?;
        let (Trial::Failed(failed), Depth::Whole(Some(_))) = (&trial, depth) else { return Ok(trial) };
        let is_real = failed.hung
            || failed.unbuilt
            || failed.tests.len() > FIRST_BATCH
            || self.evidence.is_down_to(edits, failed)?;
        if is_real { Ok(trial) } else { self.evidence.sure_trial(edits, Among::Suite) }
    }

    /// New code is guarded if any test asserts on any break of it.
    fn broken_in_place(&self, depth: Depth) -> Step<Ruling> {
        let (real, crash): (Vec<&Mutant>, Vec<&Mutant>) =
            self.change.breaks.iter().partition(|it| it.operator != Operator::Crash);
        let mut trials = Vec::new();
        if let Depth::Whole(Some(_)) = depth {
            trials = together(real.iter().map(|mutant| self.attempt(&mutant.edits, depth)))?;
        }
        for (index, mutant) in real.iter().enumerate() {
            if trials.len() == index {
                trials.push(self.attempt(&mutant.edits, depth)?);
            }
            if let Trial::Caught(witness) = &trials[index] {
                return Ok(Ruling::guarded(witness, How::Broken(mutant.shown.clone()), &mutant.edits));
            }
        }
        let builds =
            |trial: &Trial| !matches!(trial, Trial::Failed(failed) if failed.is_no_program(&self.change.place.path));
        let mut tried: Vec<_> = real.into_iter().zip(trials).filter(|(_, trial)| builds(trial)).collect();
        if let (Some(mutant), true, Depth::Whole(_)) = (crash.first(), tried.is_empty(), depth) {
            let trial = self.attempt(&mutant.edits, depth)?;
            if self.is_compiled() && !matches!(trial, Trial::Survived) && builds(&trial) {
                return Ok(Ruling::Needed("tests run it, and no break of it compiles".to_owned()));
            }
            tried.push((mutant, trial));
        }
        if let ([(mutant, first), rest @ ..], Depth::Whole(_)) = (&mut tried[..], depth)
            && !rest.iter().any(|(_, trial)| matches!(trial, Trial::Survived))
        {
            *first = self.sure_attempt(&mutant.edits, depth)?;
        }
        Ok(Ruling::Gap(Gap::of_breaks(&tried)))
    }

    fn is_compiled(&self) -> bool {
        syntax::grammar_for(&self.change.place.path).is_some_and(|it| it.compiled)
    }
}
