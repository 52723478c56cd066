//! Rust's own test harness: its arguments, and the events that it prints as JSON.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use serde::Deserialize;

use super::fault;
use crate::runner::shim::{Piece, Reach, Shim, Stream, keep_tail, print};
use crate::runner::{Event, Status};

pub const AS_JSON: [&str; 2] = ["-Zunstable-options", "--format=json"];
const WITH_VALUE: [&str; 7] = ["--skip", "--test-threads", "--format", "--color", "--logfile", "--shuffle-seed", "-Z"];
/// They would change what is printed, or where.
const DROPPED: [&str; 8] =
    ["--format", "-Z", "-Zunstable-options", "--nocapture", "--no-capture", "-q", "--quiet", "--show-output"];
const EVENT_START: &str = r#"{ "type": ""#;

/// The user's arguments for the harness.
#[derive(Default)]
pub struct Arguments {
    /// Those that do not choose tests by name.
    pub others: Vec<String>,
    /// Those that do.
    pub choosing: Vec<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Line {
    r#type: String,
    event: String,
    name: String,
    stdout: String,
    message: String,
}

impl Arguments {
    pub fn parse(words: impl IntoIterator<Item = String>) -> Self {
        let (mut arguments, mut words) = (Self::default(), words.into_iter());
        while let Some(word) = words.next() {
            let flag = word.split('=').next().unwrap_or_default();
            let value = WITH_VALUE.contains(&word.as_str()).then(|| words.next()).flatten();
            let chooses = matches!(flag, "--skip" | "--exact") || !flag.starts_with('-');
            if !DROPPED.contains(&flag) {
                if chooses { &mut arguments.choosing } else { &mut arguments.others }
                    .extend([word].into_iter().chain(value));
            }
        }
        arguments
    }
}

/// Runs a harness that was given [`AS_JSON`], and gives its exit code. Paths in its output start from `workspace`.
pub fn follow(shim: &Shim, mut command: Command, workspace: &Path, id_of: impl Fn(&str) -> String) -> Result<u8> {
    // The harness accepts unstable options if this is set at all. This value unlocks nothing in a compiler.
    command.env("RUSTC_BOOTSTRAP", std::env::var_os("RUSTC_BOOTSTRAP").unwrap_or("0".into()));
    command.env(shim.test_marker(), "1").env_remove("RUST_TEST_NOCAPTURE");
    if shim.plan.edited {
        command.env("RUST_BACKTRACE", "0").env("RUST_LIB_BACKTRACE", wants_backtraces());
    }
    shim.emit(&Event::Session {})?;
    let mut stream = Stream::of_all(shim, command)?;
    let (mut running, mut reach) = (BTreeMap::<String, Instant>::new(), Reach::default());
    let (mut open_suites, mut has_started, mut loose) = (0, false, String::new());
    while let Some(piece) = stream.next_piece() {
        let text = match piece {
            Piece::Line(text) => text,
            Piece::Probe(report) => {
                reach.take(&report, running.keys().map(String::as_str));
                continue;
            }
        };
        // A process that a test started may have written to the same line.
        let Some(line) =
            text.match_indices(EVENT_START).find_map(|(at, _)| serde_json::from_str::<Line>(&text[at..]).ok())
        else {
            print(&text);
            keep_tail(&mut loose, &text);
            continue;
        };
        let (id, name) = (id_of(&line.name), line.name);
        let status = match (&*line.r#type, &*line.event) {
            ("suite", event) => {
                has_started = true;
                open_suites += if event == "started" { 1 } else { -1 };
                continue;
            }
            ("test", "started") => {
                running.insert(name, Instant::now());
                shim.emit(&Event::Start { id })?;
                continue;
            }
            ("test", "ok") => Status::Passed,
            ("test", "ignored") => Status::Skipped,
            ("test", "failed") => Status::Failed,
            _ => continue,
        };
        let seconds = running.remove(&name).map_or(0.0, |since| since.elapsed().as_secs_f32());
        let mut faults = Vec::new();
        if status == Status::Failed {
            print(&format!("test {name} ... FAILED\n{}{}\n", line.stdout, line.message));
            faults.push(fault::of_test(shim, workspace, &name, &line.stdout, &line.message));
        }
        shim.end(id, status, seconds, faults, reach.of(&name))?;
    }
    shim.emit(&reach.outside())?;
    if has_started && open_suites == 0 || !has_started && stream.exit_code() == 0 {
        shim.emit(&Event::Done {})?;
    } else if let Some(culprit) = running.keys().find(|name| loose.contains(&format!("thread '{name}'"))) {
        // The tests that were running beside it are not to blame, and the lab runs them again.
        for bystander in running.keys().filter(|name| *name != culprit) {
            shim.end(id_of(bystander), Status::Skipped, 0.0, Vec::new(), Vec::new())?;
        }
    }
    Ok(stream.exit_code())
}

/// A panic's backtrace is slow to print, but code that captures its own must get what it would have got.
fn wants_backtraces() -> String {
    std::env::var("RUST_LIB_BACKTRACE").or_else(|_| std::env::var("RUST_BACKTRACE")).unwrap_or("0".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_filters_are_told_from_other_arguments() {
        let arguments =
            Arguments::parse(shlex::split("fee --skip slow --test-threads 1 --format terse --nocapture").unwrap());
        assert_eq!(arguments.others, ["--test-threads", "1"]);
        assert_eq!(arguments.choosing, ["fee", "--skip", "slow"]);
    }
}
