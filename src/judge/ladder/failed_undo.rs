//! The rungs after an undo that gave no assertion. Either the change is no program alone, or it fixes a crash.

use super::{Depth, Ladder};
use crate::change::Change;
use crate::edit;
use crate::judge::trial::{Among, FIRST_BATCH, Failed, Trial};
use crate::judge::{Gap, How, Ruling, Step};
use crate::lab::{Experiment, TestId};
use crate::mutant::{Mutant, Operator};
use crate::syntax::words;

const MAX_TIE_ROUNDS: usize = 4;
const MISSING_NAME: [&str; 4] = ["NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError"];
const OTHER_MISFIT: [&str; 4] = ["AttributeError", "TypeError", "ReferenceError", "SyntaxError"];

impl Ladder<'_> {
    pub(super) fn after_failed_undo(&self, mut failed: Failed, depth: Depth) -> Step<Ruling> {
        let (evidence, change) = (self.evidence, self.change);
        failed.tests.sort_by_cached_key(|test| !evidence.is_written(test));
        if let Some(reason) = &change.declares
            && (change.breaks.is_empty() || !self.named_ties(&[change], &failed).is_empty())
        {
            return Ok(Ruling::Needed(reason.clone()));
        }
        let among = self.same_tests(&failed, depth)?;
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
        if self.no_longer_fits(&members, &last) {
            return Ok(Ruling::Needed("it went with other changes, and cannot be put back without them".to_owned()));
        }
        match last.unbuilt && self.is_compiled() {
            true if change.breaks.is_empty() => Ok(Ruling::Needed("the code does not build without it".to_owned())),
            true => self.broken_in_place(depth),
            false => self.as_crash_fix(&failed, among, depth),
        }
    }

    /// The tests that may still speak for the change. When nothing builds, that is any that reaches it.
    fn same_tests<'t>(&self, failed: &'t Failed, depth: Depth<'t>) -> Step<Among<'t>> {
        let evidence = self.evidence;
        let tests: &[TestId] = match depth {
            Depth::Whole(Some(reaching)) if failed.unbuilt => reaching,
            Depth::Whole(_) => &failed.tests,
            Depth::Some(_) => return Ok(Among::Tests(&failed.tests)),
        };
        let run_by_themselves = tests.len() > FIRST_BATCH
            || tests.is_empty()
            || evidence.facts.exhaustive
            || evidence.on_credit(evidence.passes_unedited(Experiment::only(tests), &tests[0], 0))?;
        if run_by_themselves {
            return Ok(Among::Tests(tests));
        }
        evidence.suite_is_still_green()?;
        Ok(Among::SuiteFor(tests))
    }

    /// Deleted text that no longer fits its function has no lines to break, and its crash says nothing of the tests.
    fn no_longer_fits(&self, members: &[&Change], last: &Failed) -> bool {
        let change = self.change;
        let lacks_name = !last.messages.is_empty() && last.messages.iter().all(|it| is_one_of(&MISSING_NAME, it));
        change.deleted_before.is_some()
            && (members.len() > 1 || change.undo.len() > 1 || lacks_name && !change.rewrite.is_empty())
    }

    /// A test that crashes without the change must assert on a break of it.
    fn as_crash_fix(&self, failed: &Failed, among: Among, depth: Depth) -> Step<Ruling> {
        let (evidence, change) = (self.evidence, self.change);
        let breaks = change.breaks.iter().chain(change.result_breaks.iter());
        let breaks: Vec<&Mutant> = breaks.filter(|it| it.operator != Operator::Crash).collect();
        // A run that died before its first test has not shown that any one of them needs the change.
        let have_failed_without_it = matches!(depth, Depth::Whole(_)) && !failed.unbuilt;
        for mutant in &breaks {
            let Trial::Caught(witness) = evidence.trial(&mutant.edits, among)? else { continue };
            let needs_change = || evidence.on_credit(evidence.fail_again(&change.undo, std::slice::from_ref(&witness)));
            if have_failed_without_it || needs_change()? {
                return Ok(Ruling::guarded(&witness, How::Broken(mutant.shown.clone()), &mutant.edits));
            }
        }
        Ok(Ruling::Gap(Gap::failing(failed, breaks.into_iter())))
    }

    /// The changes that a failure names, of those that the members are tied to.
    fn named_ties(&self, members: &[&Change], failed: &Failed) -> Vec<&Change> {
        let is_invalid = |message: &&String| {
            failed.unbuilt || is_one_of(&MISSING_NAME, message) || is_one_of(&OTHER_MISFIT, message)
        };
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
}

fn is_one_of(kinds: &[&str], message: &str) -> bool {
    kinds.iter().any(|kind| message.starts_with(kind))
}
