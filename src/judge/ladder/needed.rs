//! Code that no test asserts on, and that passes all the same because other code cannot run without it.

use super::{Depth, Ladder, Reach};
use crate::change::{Change, Plan};
use crate::edit::Edit;
use crate::judge::trial::{Among, Trial};
use crate::judge::{Gap, How, Ran, Ruling, Step};
use crate::lab::TestId;
use crate::mutant::Operator;

/// The changes that have a witness, each with the edits that it caught.
type Guarded<'a> = [(&'a Change, &'a str, &'a [Edit])];

impl Ladder<'_> {
    /// The rest of the suite could only turn one pass into another, so it is not asked, even by `--exhaustive`.
    pub(super) fn needed_by_reaching_tests(&self, reach: &Reach) -> Step<Option<Ruling>> {
        let (evidence, change) = (self.evidence, self.change);
        let is_new_code = change.plan == Plan::Break;
        if reach.is_shared || reach.tests.is_empty() || !is_new_code && change.declares.is_none() {
            return Ok(None);
        }
        let ruling = match (self.climb(Depth::Some(&reach.tests))?, &change.declares) {
            (Ruling::Gap(_), Some(reason)) if is_new_code => return Ok(Some(Ruling::Needed(reason.clone()))),
            (Ruling::Gap(gap), None) if gap.is_new_code && gap.failed.is_some() => {
                Ruling::Gap(Gap { is_provisional: true, ..gap })
            }
            (needed @ Ruling::Needed(_), _) => needed,
            _ => return Ok(None),
        };
        let breaks = change.breaks.iter().filter(|it| it.operator != Operator::Crash).map(|it| &it.edits);
        for edits in breaks.filter(|_| is_new_code).chain((!is_new_code).then_some(&change.undo)) {
            match evidence.trial(edits, Among::Tests(&reach.tests))? {
                Trial::Failed(failed) if failed.is_no_program(&change.place.path) && is_new_code => {}
                Trial::Failed(failed) if !failed.hung && !failed.unstarted => {
                    return Ok((failed.unbuilt || evidence.is_down_to(edits, &failed)?).then_some(ruling));
                }
                Trial::Failed(_) | Trial::Caught(_) | Trial::Survived => break,
            }
        }
        Ok(None)
    }

    /// Looks at a gap again, now that the other changes have their rulings.
    pub fn reconsidered(&self, gap: &Gap, guarded: &Guarded) -> Step<Option<Ruling>> {
        let closed = self.closed(gap, guarded)?;
        if closed.is_some() || !gap.is_provisional {
            return Ok(closed);
        }
        let ruling = self.on_whole_suite(&Reach::of(self.change, self.evidence.baseline()?, self.evidence), None)?;
        let Ruling::Gap(gap) = &ruling else { return Ok(Some(ruling)) };
        Ok(self.closed(gap, guarded)?.or(Some(ruling)))
    }

    fn closed(&self, gap: &Gap, guarded: &Guarded) -> Step<Option<Ruling>> {
        let (evidence, change) = (self.evidence, self.change);
        let (baseline, arm) = (evidence.baseline()?, change.version_guard.as_slice());
        if !arm.is_empty() && !evidence.is_reached(baseline, arm) && baseline.loaded.contains_key(&change.place.path) {
            return Ok(Some(Ruling::Exempt("code for another version of the language".to_owned())));
        }
        if let Some(reason) = change.declares.as_ref().filter(|_| change.plan == Plan::Break && gap.ran != Ran::Never) {
            return Ok(Some(Ruling::Needed(reason.clone())));
        }
        if !gap.is_new_code {
            return Ok(None);
        }
        let needed_by = |witness: &str| {
            Some(Ruling::Needed(format!("`{witness}` guards another change, and cannot run without this")))
        };
        if let Some((_, witness, _)) =
            guarded.iter().find(|(_, witness, _)| gap.tests.iter().any(|test| test == witness))
        {
            return Ok(needed_by(witness));
        }
        // Which witness was found first is chance, so ask whether any of these tests is one.
        for (other, _, edits) in guarded.iter().filter(|(_, _, edits)| !edits.is_empty()) {
            let mut tests = evidence.reaching(baseline, &other.sites);
            tests.retain(|test| gap.tests.iter().any(|crashed| **crashed == **test));
            if let Trial::Caught(witness) = evidence.trial(edits, Among::Tests(&tests))? {
                return Ok(needed_by(&witness));
            }
        }
        // Code whose breaks only crash is pinned, as a crash fix is, through the result of its function.
        let tests: Vec<TestId> = gap.tests.iter().map(|test| test.as_str().into()).collect();
        for mutant in change.result_breaks.iter().filter(|_| gap.failed.is_some()) {
            if let Trial::Caught(witness) = evidence.trial(&mutant.edits, Among::Tests(&tests))? {
                return Ok(Some(Ruling::guarded(&witness, How::Broken(mutant.shown.clone()), &mutant.edits)));
            }
        }
        Ok(None)
    }
}
