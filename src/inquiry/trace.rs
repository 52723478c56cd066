//! With `WOULDFAIL_TRACE` set, one line for each run, to see where the time goes.

use crate::lab::{Experiment, Outcome, Selection};

#[expect(clippy::print_stderr)]
pub fn trace(experiment: &Experiment, outcome: &Outcome) {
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
