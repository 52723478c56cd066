//! Starts a test binary on the chosen tests, and again on the rest of them each time a panic ends it.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::added_flags;
use super::command::EXEC_VARIABLE;
use super::selection::{Package, pattern};
use super::transcript::Transcript;
use crate::runner::Event;
use crate::runner::shim::{Shim, Stream, hand_over};

/// After this the lab takes over, so that a slow `TestMain` does not look like a hang.
const TIME_FOR_RESUMING: Duration = Duration::from_secs(2);

pub fn run(shim: &Shim) -> Result<u8> {
    let words = shim.words();
    let (binary, arguments) = words.split_first().context("no program was named")?;
    let value = |name: &str| arguments.iter().rev().find_map(|it| it.strip_prefix(&format!("-test.{name}=")));
    if shim.is_started_by_a_test() || !binary.ends_with(".test") || value("list").is_some() {
        let mut command = launch(shim, binary);
        command.args(arguments);
        return hand_over(command);
    }
    let package = Package::read(shim)?;
    let chosen = package.chosen(shim).and_then(|names| pattern(&names, value("run").unwrap_or_default()));
    if shim.is_stopped() || chosen.as_deref() == Some("") {
        return Ok(shim.exit_code(0));
    }
    let replaced: &[_] =
        if shim.is_experiment() { &["v", "run", "skip", "failfast", "bench"] } else { &["v", "run", "skip"] };
    let is_kept = |word: &&String| !replaced.iter().any(|name| word.starts_with(&format!("-test.{name}=")));
    let mut transcript = Transcript::new(shim, &package, value("v"));
    let (mut skipped, mut first_end) = (value("skip").map(str::to_owned), None);
    shim.emit(&Event::Session {})?;
    let code = loop {
        let mut command = launch(shim, binary);
        command.env(shim.test_marker(), "1").arg("-test.v=test2json");
        command.args(chosen.as_deref().or(value("run")).map(|it| format!("-test.run={it}")));
        command.args(skipped.map(|it| format!("-test.skip={it}"))).args(arguments.iter().filter(is_kept));
        let code = transcript.read(Stream::of_all(shim, command)?)?;
        let is_late = first_end.get_or_insert_with(Instant::now).elapsed() > TIME_FOR_RESUMING;
        let may_resume = shim.plan.edited && !is_late && !shim.is_stopped();
        match transcript.behind_a_crash().filter(|_| may_resume).and_then(|names| pattern(&names, "")) {
            Some(over) => skipped = Some(value("skip").map_or(over.clone(), |own| format!("{own}|{over}"))),
            None => break code,
        }
    };
    transcript.close()?;
    Ok(shim.exit_code(code))
}

/// As it would have been started without the hook.
fn launch(shim: &Shim, binary: &str) -> Command {
    let through = std::env::var(EXEC_VARIABLE).ok().and_then(|it| shlex::split(&it)).unwrap_or_default();
    let mut command = Command::new(through.first().map_or(binary, String::as_str));
    command.args(through.iter().map(String::as_str).chain([binary]).skip(1));
    if binary.ends_with(".test") {
        command
            .env("GOFLAGS", std::env::var("GOFLAGS").unwrap_or_default().replace(&added_flags(&shim.hooks), "").trim());
    }
    command
}
