//! GitHub Actions: inputs and the event on the way in; annotations, outputs and file ownership on the way out.

pub mod annotations;
pub mod event;
pub mod inputs;
pub mod outputs;
pub mod ownership;

use crate::problem::Problem;
use crate::settings::Settings;

/// A variable of the runner. Empty is unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// `pull_request_target` holds secrets and a write token, on behalf of whoever opened the pull request.
pub fn refuse_untrusted_code(settings: &Settings) -> Result<(), Problem> {
    let runs_code = settings.test_command.is_some() || settings.setup_command.is_some();
    if runs_code && variable("GITHUB_EVENT_NAME").as_deref() == Some("pull_request_target") {
        return Err(Problem::new(
            "No project code is run under `pull_request_target`, which holds the repository's secrets.",
            "Trigger the workflow with `on: pull_request`. wouldfail needs no write token, so that works on forks.",
        ));
    }
    Ok(())
}
