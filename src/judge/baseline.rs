//! The run with no edit, and why it may not do as one.

use super::evidence::{Evidence, Need, Step};
use crate::lab::{Ending, Experiment, Outcome};
use crate::problem::Problem;

const MAX_NAMED_TESTS: usize = 5;

impl Evidence {
    /// A green run of the whole suite. One that other runs or its own probes may have upset is repeated without them.
    pub fn baseline(&self) -> Step<&Outcome> {
        let mut experiment = Experiment { probes: true, ..Experiment::default() };
        let mut outcome = self.of(experiment.clone())?;
        if !outcome.is_green() && outcome.crowded && outcome.sessions.0 > 0 {
            experiment.alone = true;
            outcome = self.of(experiment.clone())?;
            if outcome.is_green() && !self.one_worker {
                return Err(vec![Need::OneWorker]);
            }
        }
        if !outcome.is_green() && outcome.instrumented {
            outcome = self.of(Experiment { probes: false, alone: true, ..experiment })?;
        }
        match self.fault_of(outcome) {
            Some(problem) => Err(vec![Need::Refusal(problem.with_output(&outcome.output).with_missing_tool())]),
            None => Ok(outcome),
        }
    }

    /// Tests that fail with no edit may depend on those before them, or the suite may have turned red since.
    pub fn suite_is_still_green(&self) -> Step<()> {
        let again = self.of(Experiment { alone: true, attempt: 1, ..Experiment::default() })?;
        let cause = |problem: Problem| {
            format!("The suite passed at first, and stopped passing during the run. {}", problem.cause)
        };
        let fix = "Check the services and files that the tests rely on, and run it again.";
        self.fault_of(again).map_or(Ok(()), |problem| {
            Err(vec![Need::Refusal(Problem::new(cause(problem), fix).with_output(&again.output))])
        })
    }

    fn fault_of(&self, outcome: &Outcome) -> Option<Problem> {
        let command = &self.facts.command;
        let mend = match outcome.elsewhere.iter().next() {
            Some((path, copy)) => stale_copy_fix(path, copy),
            None => "Make the suite pass on this branch. If it passes in your checkout, it needs something that a copy of the checkout lacks: add that with --setup-command.".to_owned(),
        };
        let problem = |cause: String, fix: &str| Some(Problem::new(cause, fix));
        match outcome.ending {
            Ending::TimedOut => problem(
                "The suite did not finish within --timeout, with no change undone.".to_owned(),
                "Raise --timeout, or leave it unset.",
            ),
            Ending::OutOfMemory => problem(
                "The suite used most of this machine's memory, with no change undone.".to_owned(),
                "Run fewer tests at once, or use a larger machine.",
            ),
            _ if !outcome.failures.is_empty() => {
                let names: Vec<_> = outcome
                    .failures
                    .iter()
                    .take(MAX_NAMED_TESTS)
                    .map(|failure| format!("`{}`", failure.test))
                    .collect();
                let more = outcome.failures.len() - names.len();
                let more = if more > 0 { format!(" and {more} more") } else { String::new() };
                problem(format!("The suite fails with no change undone: {}{more}.", names.join(", ")), &mend)
            }
            _ if !outcome.broken.is_empty() => {
                let first = outcome.broken[0].lines().next().unwrap_or_default();
                problem(format!("The tests do not load or build with no change undone: {first}"), &mend)
            }
            Ending::Exited(code) if outcome.sessions.0 == 0 && code != 0 => problem(
                format!("The test command `{command}` failed with exit code {code} before it ran a test."),
                "Check --test-command, and install what it needs first, or with --setup-command.",
            ),
            _ if outcome.sessions.0 == 0 => problem(
                format!("The test command `{command}` reported no test results."),
                "Give a command that runs pytest, unittest, jest, vitest, mocha, node --test, go test or cargo test on this machine. For any other runner, have it write JUnit XML, and name the files with --junit.",
            ),
            _ if outcome.passed.is_empty() => {
                problem(format!("The test command `{command}` ran no test."), "Check its paths and filters.")
            }
            Ending::Exited(0) if outcome.is_green() => None,
            Ending::Exited(0) => {
                problem("A test runner ended before it had reported all of its tests.".to_owned(), &mend)
            }
            _ => problem(
                format!("Every test passes, and yet `{command}` fails with no change undone."),
                "Mend the step that fails, or give a command that only runs the tests.",
            ),
        }
    }
}

pub fn stale_copy_fix(path: &str, copy: &str) -> String {
    let how = match path.ends_with(".py") {
        true => "Install the project as editable, as in `pip install -e .`, or put the install in the test command.",
        false => "Put the build in the test command, as in `npm run build && npm test`.",
    };
    format!("The tests load `{copy}`, not `{path}`. {how}")
}
