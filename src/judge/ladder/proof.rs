//! The proof, owed before any blame, that the tests run the scratch tree's code.

use super::Ladder;
use crate::edit::Edit;
use crate::judge::baseline::stale_copy_fix;
use crate::judge::trial::{Among, Trial};
use crate::judge::{Gap, Need, Step};
use crate::problem::Problem;
use crate::syntax;

impl Ladder<'_> {
    /// No blame while the tests may be running another copy of the file, or not running at all.
    pub(super) fn prove_scratch_code_is_used(&self, gap: &Gap) -> Step<()> {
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
