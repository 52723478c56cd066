//! The ladder that a change climbs until it has a verdict.
//!
//! It is climbed on ever more tests. Only a witness ends it early: every other verdict comes from the whole suite.

use super::baseline::stale_copy_fix;
use super::evidence::{Evidence, Need, Step, together};
use super::ruling::{Gap, How, Ran, Ruling};
use super::trial::{Among, FIRST_BATCH, Failed, Trial};
use crate::change::{Change, Plan};
use crate::edit::{self, Edit};
use crate::lab::{Experiment, TestId};
use crate::mutant::{Mutant, Operator};
use crate::problem::Problem;
use crate::syntax::{self, words};

const MAX_TIE_ROUNDS: usize = 4;
const INVALID_PROGRAM: [&str; 8] = [
    "NameError",
    "UnboundLocalError",
    "ImportError",
    "ModuleNotFoundError",
    "AttributeError",
    "TypeError",
    "ReferenceError",
    "SyntaxError",
];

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
        let evidence = self.evidence;
        let guarded_by = |tests: &[TestId]| match tests.is_empty() || evidence.facts.exhaustive {
            true => Ok(None),
            false => {
                self.climb(Depth::Some(tests)).map(|ruling| matches!(ruling, Ruling::Guarded { .. }).then_some(ruling))
            }
        };
        if let Some(witness) = remembered
            && evidence.passes_unedited(Experiment::only(std::slice::from_ref(witness)), witness, 0)?
            && let Some(ruling) = guarded_by(std::slice::from_ref(witness))?
        {
            return Ok(ruling);
        }
        if let Some(scout) = evidence.scout()? {
            let mut tests = evidence.reaching(scout, &self.change.sites);
            if tests.is_empty() && (self.change.outlives || !scout.is_probed(&self.change.place.path)) {
                tests = scout.passed.keys().cloned().collect();
                tests.sort();
            }
            if let Some(ruling) = guarded_by(&tests)? {
                return Ok(ruling);
            }
        }
        let baseline = evidence.baseline()?;
        let reaching = evidence.reaching(baseline, &self.change.sites);
        let is_probed = baseline.is_probed(&self.change.place.path) && !self.change.sites.is_empty();
        let ran_outside_tests = evidence.is_reached_outside_tests(baseline, &self.change.sites);
        // Code that never runs has no result to keep.
        let never_ran = is_probed && reaching.is_empty() && !ran_outside_tests && !self.change.runs_on_load;
        let is_shared = self.change.outlives && !never_ran || ran_outside_tests;
        // Where the suite must run anyway, most of it is not worth running twice.
        let is_worth_all = !is_shared
            || reaching.iter().map(|test| baseline.passed[test]).sum::<f32>() < baseline.time.as_secs_f32() / 4.0;
        let batches = [&reaching[..reaching.len().min(FIRST_BATCH)], if is_worth_all { &reaching } else { &[] }];
        for tests in batches {
            if let Some(ruling) = guarded_by(tests)? {
                return Ok(ruling);
            }
        }
        let may_pool = is_probed && !is_shared && !evidence.facts.exhaustive;
        let mut ruling = match self.untripped(may_pool && never_ran)? {
            Some(gap) => Ruling::Gap(gap),
            None => self.climb(Depth::Whole(may_pool.then_some(&reaching)))?,
        };
        if let Ruling::Gap(gap) = &mut ruling {
            self.prove_scratch_code_is_used(gap)?;
            let took_arm = self.change.arm.as_slice();
            let arm_ran = took_arm.is_empty()
                || !evidence.reaching(baseline, took_arm).is_empty()
                || evidence.is_reached_outside_tests(baseline, took_arm);
            gap.ran = match () {
                () if !is_probed => Ran::Unknown,
                () if reaching.is_empty() && ran_outside_tests => Ran::OnLoad,
                () if reaching.is_empty() && self.change.runs_on_load => Ran::Unknown,
                () if reaching.is_empty() => Ran::Never,
                () if !arm_ran => Ran::NotTheBranch,
                () => Ran::InTests,
            };
            if gap.failed.is_none() {
                gap.tests = reaching.iter().map(ToString::to_string).collect();
            }
        }
        Ok(ruling)
    }

    /// New code that no probe saw run, and that can raise without a test noticing, needs no other break.
    fn untripped(&self, never_ran: bool) -> Step<Option<Gap>> {
        let Some(tripwire) = self.change.tripwire.as_ref().filter(|_| never_ran) else { return Ok(None) };
        let is_unnoticed = matches!(self.evidence.pooled_trial(&tripwire.edits, &[])?, Trial::Survived);
        Ok(is_unnoticed.then(|| Gap { tried: vec![tripwire.shown.clone()], ..Gap::default() }))
    }

    /// Code that runs on load gets no help from the baseline's probes, so its whole-suite run need not wait for them.
    fn likely_run(&self) -> Option<Need> {
        let is_likely = self.change.outlives && self.change.plan == Plan::Undo && !self.evidence.facts.exhaustive;
        is_likely
            .then(|| Need::Likely(Experiment { edits: self.change.undo.clone(), stops: true, ..Experiment::default() }))
    }

    fn climb(&self, depth: Depth) -> Step<Ruling> {
        let (ruling, rewrite) = (self.climb_alone(depth)?, &self.change.rewrite);
        let Ruling::Guarded { witness, .. } = &ruling else { return Ok(ruling) };
        let is_noticed = rewrite.is_empty()
            || !self.evidence.facts.exhaustive
                && !matches!(self.evidence.glance(rewrite, Among::Tests(&[witness.as_str().into()]))?, Trial::Survived)
            || !matches!(self.attempt(rewrite, depth)?, Trial::Survived);
        Ok(if is_noticed { ruling } else { Ruling::Gap(Gap { is_rewrite: true, ..Gap::default() }) })
    }

    fn climb_alone(&self, depth: Depth) -> Step<Ruling> {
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
            Trial::Failed(failed)
                if failed.tests.len() > FIRST_BATCH || failed.hung || failed.unbuilt || self.is_compiled() =>
            {
                evidence.sure_trial(edits, Among::Suite)
            }
            caught @ Trial::Caught(_) => Ok(caught),
            own => Ok(match (own, evidence.pooled_trial(edits, reaching)?) {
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

    /// Undoing it gave no assertion. Either it is no program alone, or it fixes a crash.
    fn after_failed_undo(&self, mut failed: Failed, depth: Depth) -> Step<Ruling> {
        let (evidence, change) = (self.evidence, self.change);
        failed.tests.sort_by_cached_key(|test| !evidence.is_written(test));
        let is_whole = matches!(depth, Depth::Whole(_));
        if let Some(reason) = change
            .declares
            .as_ref()
            .filter(|_| change.breaks.is_empty() || !self.named_ties(&[change], &failed).is_empty())
        {
            return Ok(Ruling::Needed(reason.clone()));
        }
        // When nothing builds, every test has failed, and so any that reaches the change may speak.
        let same_tests = match depth {
            Depth::Whole(Some(reaching)) if failed.unbuilt => reaching,
            _ => &failed.tests,
        };
        let runs_alone = !is_whole
            || same_tests.len() > FIRST_BATCH
            || same_tests.is_empty()
            || evidence.facts.exhaustive
            || evidence.on_credit(evidence.passes_unedited(Experiment::only(same_tests), &same_tests[0], 0))?;
        if !runs_alone {
            evidence.suite_is_still_green()?;
        }
        let among = if runs_alone { Among::Tests(same_tests) } else { Among::SuiteFor(same_tests) };

        let (mut members, mut last) = (vec![change], failed.clone());
        for _ in 0..MAX_TIE_ROUNDS {
            let more = self.named_ties(&members, &last);
            if more.is_empty() {
                break;
            }
            members.extend(more);
            let edits = edit::combined(members.iter().flat_map(|member| member.undo.iter().cloned()));
            match evidence.trial(&edits, among)? {
                Trial::Caught(witness) => return Ok(Ruling::guarded(&witness, How::Tied, &edits)),
                Trial::Survived => return Ok(Ruling::Gap(Gap::default())),
                Trial::Failed(again) => last = again,
            }
        }
        // Deleted text that no longer fits its function has no lines to break, and its crash says nothing of the tests.
        let lacks_name = |message: &String| INVALID_PROGRAM[..4].iter().any(|kind| message.starts_with(kind));
        if change.deleted_before.is_some()
            && (members.len() > 1
                || change.undo.len() > 1
                || !last.messages.is_empty() && last.messages.iter().all(lacks_name) && !change.rewrite.is_empty())
        {
            return Ok(Ruling::Needed("it went with other changes, and cannot be put back without them".to_owned()));
        }
        if last.unbuilt && self.is_compiled() {
            let needed = || Ok(Ruling::Needed("the code does not build without it".to_owned()));
            return if change.breaks.is_empty() { needed() } else { self.broken_in_place(depth) };
        }
        let breaks: Vec<_> = change
            .breaks
            .iter()
            .chain(change.result_breaks.iter())
            .filter(|it| it.operator != Operator::Crash)
            .collect();
        for (index, mutant) in
            breaks.iter().enumerate().filter(|(index, it)| breaks[..*index].iter().all(|other| other.edits != it.edits))
        {
            let Trial::Caught(witness) = evidence.trial(&mutant.edits, among)? else { continue };
            // A run that died before its first test has not shown that this one needs the change.
            let has_failed_without_it = is_whole && !failed.unbuilt;
            if has_failed_without_it
                || evidence.on_credit(evidence.fail_again(&change.undo, std::slice::from_ref(&witness)))?
            {
                return Ok(Ruling::guarded(&witness, How::Broken(breaks[index].shown.clone()), &mutant.edits));
            }
        }
        Ok(Ruling::Gap(Gap::failing(&failed, breaks.iter().copied())))
    }

    fn is_compiled(&self) -> bool {
        syntax::grammar_for(&self.change.place.path).is_some_and(|it| it.compiled)
    }

    /// The changes that a failure names, of those that the members are tied to.
    fn named_ties(&self, members: &[&Change], failed: &Failed) -> Vec<&Change> {
        let is_invalid =
            |message: &&String| failed.unbuilt || INVALID_PROGRAM.iter().any(|kind| message.starts_with(kind));
        let is_named = |name: &str| {
            failed.messages.iter().filter(is_invalid).any(|message| words(message).any(|word| word == name))
        };
        let mut named: Vec<_> = members
            .iter()
            .flat_map(|member| &member.ties)
            .filter(|tie| is_named(&tie.name))
            .map(|tie| tie.change)
            .collect();
        named.sort_unstable();
        named.dedup();
        let is_new =
            |other: &&Change| !other.undo.is_empty() && !members.iter().any(|member| std::ptr::eq(*member, *other));
        named.into_iter().map(|index| &self.all[index]).filter(is_new).collect()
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
        let mut failed = Failed { unbuilt: true, ..Failed::default() };
        for (mutant, trial) in &tried {
            match trial {
                Trial::Survived => return Ok(Ruling::Gap(Gap { tried: vec![mutant.shown.clone()], ..Gap::default() })),
                // A test that notices the code raising has not asserted on what the code does.
                Trial::Caught(witness) => failed.tests.push(witness.clone()),
                Trial::Failed(more) => {
                    failed = Failed { tests: [failed.tests, more.tests.clone()].concat(), ..more.clone() };
                }
            }
        }
        failed.tests.sort();
        failed.tests.dedup();
        Ok(Ruling::Gap(Gap { is_new_code: true, ..Gap::failing(&failed, tried.iter().map(|(mutant, _)| *mutant)) }))
    }

    /// No blame while the tests may be running another copy of the file, or not running at all.
    fn prove_scratch_code_is_used(&self, gap: &Gap) -> Step<()> {
        let (evidence, path) = (self.evidence, &self.change.place.path);
        let baseline = evidence.baseline()?;
        let refuse = |cause: String, fix: String| Err(vec![Need::Refusal(Problem::new(cause, fix))]);
        if gap.failed.as_ref().is_some_and(|it| it.unstarted) && path.ends_with(".py") {
            let cause = format!("With {path} edited, `{}` stopped before it ran a test.", evidence.facts.command);
            return refuse(
                cause,
                "Give a command that only runs the tests, without a linter or type checker before them.".to_owned(),
            );
        }
        let stale = |copy: &str| {
            let cause = format!(
                "The tests do not all load {path} from the scratch tree, so undoing its changes shows nothing."
            );
            refuse(cause, stale_copy_fix(path, copy))
        };
        // Even if other tests load the right file, those that load an outdated install could have been its guard.
        if let Some(copy) = baseline
            .elsewhere
            .get(path)
            .filter(|copy| copy.contains("-packages/") && baseline.loaded.contains_key(path))
        {
            return stale(copy);
        }
        let is_reached = !evidence.reaching(baseline, &self.change.sites).is_empty();
        let is_loaded = is_reached || baseline.loaded.contains_key(path) && !baseline.instrumented;
        // The hooks of the interpreted languages see for themselves which copy is loaded.
        let is_watched = syntax::grammar_for(path).is_some_and(|it| !it.compiled)
            && (path.ends_with(".py") || baseline.sessions.0 > baseline.junit_reports);
        let copy = baseline.elsewhere.get(path).or(evidence.facts.built_copies.get(path).filter(|_| !is_watched));
        let Some(copy) = copy.filter(|_| !is_loaded && gap.failed.is_none()) else { return Ok(()) };
        let wreck = [Edit::new(path, 0..0, "wouldfail wrecked this file ((( \n")];
        match evidence.trial(&wreck, Among::Suite)? {
            Trial::Survived => stale(copy),
            Trial::Caught(_) | Trial::Failed(_) => Ok(()),
        }
    }
}
