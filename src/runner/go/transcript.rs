//! Turns what a test binary prints under `-test.v=test2json` into events.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::GO;
use super::fault::{FAILURE, MIXED, frames};
use super::selection::Package;
use crate::runner::shim::{Piece, Reach, Shim, Stream, UNALTERED, fault, print};
use crate::runner::{Event, Fault, Status};

/// Starts each line that the testing package itself prints.
const FRAMING: char = '\x16';
/// From Go 1.27 on, these stand around what `t.Error` and `t.Fatal` print.
const ERROR_MARKS: [char; 2] = ['\x0f', '\x0e'];
const MAX_OUTPUT_BYTES: usize = 32 << 10;

pub struct Transcript<'a> {
    shim: &'a Shim,
    package: &'a Package,
    /// The user's own `-test.v`.
    verbosity: Option<&'a str>,
    open: BTreeMap<String, Test>,
    /// The test that output belongs to.
    speaker: String,
    /// Output since the last framing line.
    latest: String,
    /// A panic prints its tests' failures first, so these wait for what comes next. Innermost first.
    undecided: Vec<(String, Test)>,
    /// Tests that need not run again after a crash.
    over: BTreeSet<String>,
    failed: Vec<String>,
    /// Failures that were not reported.
    withheld: Vec<String>,
    reach: Reach,
    /// How many times the binary has been started before.
    resumes: usize,
    has_crashed: bool,
    /// Some test has no result.
    is_incomplete: bool,
}

#[derive(Default)]
struct Test {
    output: String,
    seconds: f32,
    is_paused: bool,
    /// While it ran, a break found nothing to change, and panicked.
    is_spoiled: bool,
    /// The probes that its parents had passed when it started.
    inherited: Vec<usize>,
}

fn is_below(name: &str, parent: &str) -> bool {
    name.strip_prefix(parent).is_some_and(|rest| rest.starts_with('/'))
}

/// On one line, and without the paths that testify puts first.
fn in_short(output: &str) -> String {
    let lines = output.lines().filter(|line| !line.contains("Error Trace:"));
    lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

impl<'a> Transcript<'a> {
    pub fn new(shim: &'a Shim, package: &'a Package, verbosity: Option<&'a str>) -> Self {
        let (open, speaker, latest, undecided, over, reach) = Default::default();
        let (failed, withheld, resumes, has_crashed, is_incomplete) = Default::default();
        let verbosity = verbosity.filter(|it| *it != "false");
        Self {
            shim,
            package,
            verbosity,
            open,
            speaker,
            latest,
            undecided,
            over,
            failed,
            withheld,
            reach,
            resumes,
            has_crashed,
            is_incomplete,
        }
    }

    /// Follows one run of the binary, and gives its exit code.
    pub fn read(&mut self, mut stream: Stream) -> Result<u8> {
        (self.has_crashed, self.is_incomplete) = (false, true);
        while let Some(piece) = stream.next_piece() {
            match piece {
                Piece::Probe(report) => self.take_probe(&report),
                Piece::Line(line) => self.take_line(&line)?,
            }
        }
        let code = stream.exit_code();
        if self.is_incomplete && !self.shim.is_stopped() {
            self.take_crash(code)?;
        }
        self.resumes += 1;
        Ok(code)
    }

    /// If a test took the process down, the tests to leave out of the next run.
    pub fn behind_a_crash(&self) -> Option<BTreeSet<&str>> {
        self.has_crashed.then(|| self.over.iter().map(String::as_str).collect())
    }

    /// Without `Done`, the lab runs the tests that are still owed.
    pub fn close(self) -> Result<()> {
        self.shim.emit(&self.reach.outside())?;
        if self.is_incomplete || !self.withheld.is_empty() { Ok(()) } else { self.shim.emit(&Event::Done {}) }
    }

    fn running(&self) -> impl Iterator<Item = &str> {
        self.open.iter().filter(|(_, test)| !test.is_paused).map(|(name, _)| name.as_str())
    }

    /// The running tests that are not just waiting for a subtest.
    fn innermost(&self) -> Vec<String> {
        self.running().filter(|name| !self.running().any(|other| is_below(other, name))).map(str::to_owned).collect()
    }

    fn take_probe(&mut self, report: &str) {
        let tests = self.innermost();
        self.reach.take(report, tests.iter().map(String::as_str));
    }

    fn take_line(&mut self, line: &str) -> Result<()> {
        let unmarked = line.replace(ERROR_MARKS, "");
        let (output, framing) = unmarked.split_once(FRAMING).unwrap_or((&unmarked, ""));
        match self.verbosity {
            Some("test2json") => print(line),
            Some(_) => print(&unmarked.replace(FRAMING, "")),
            None if self.open.is_empty() && self.undecided.is_empty() => print(output),
            None => {}
        }
        for text in self.open.get_mut(&self.speaker).map(|test| &mut test.output).into_iter().chain([&mut self.latest])
        {
            if text.len() < MAX_OUTPUT_BYTES {
                text.push_str(output);
            }
        }
        if output.contains(UNALTERED) {
            self.open.values_mut().for_each(|test| test.is_spoiled |= !test.is_paused);
        }
        if framing.is_empty() { Ok(()) } else { self.take_framing(framing) }
    }

    fn take_framing(&mut self, line: &str) -> Result<()> {
        let mut words = line.split_whitespace();
        let (sign, verb, name) = (words.next().unwrap_or_default(), words.next().unwrap_or_default(), words.next());
        let name = name.unwrap_or_default().to_owned();
        let seconds = words.next().and_then(|it| it.trim_matches(['(', ')', 's']).parse().ok()).unwrap_or(0.0);
        let may_unwind = verb == "FAIL:" && self.undecided.last().is_none_or(|(last, _)| is_below(last, &name));
        if verb != "NAME" && !may_unwind {
            self.decide_failures()?;
        }
        self.latest.clear();
        self.speaker.clone_from(&name);
        match (sign, verb) {
            ("===", "RUN") => {
                let parents = self.open.keys().filter(|parent| is_below(&name, parent));
                let inherited = parents.flat_map(|parent| self.reach.of(parent)).collect();
                self.open.insert(name.clone(), Test { inherited, ..Test::default() });
                self.start(&name)
            }
            ("===", "CONT") => {
                self.open.entry(name.clone()).or_default().is_paused = false;
                self.start(&name)
            }
            ("===", "PAUSE") => {
                self.open.entry(name.clone()).or_default().is_paused = true;
                // The time that it and its parents spend waiting must not count towards a timeout.
                let waiting = self.open.keys().filter(|it| **it == name || is_below(&name, it));
                waiting.into_iter().try_for_each(|it| self.withdraw(it))
            }
            ("---", "PASS:" | "SKIP:" | "FAIL:") => {
                let test = Test { seconds, ..self.open.remove(&name).unwrap_or_default() };
                match verb {
                    "PASS:" => self.end(&name, &test, Status::Passed, Vec::new()),
                    "SKIP:" => self.end(&name, &test, Status::Skipped, Vec::new()),
                    _ => {
                        self.undecided.push((name, test));
                        Ok(())
                    }
                }
            }
            ("PASS" | "FAIL", "") => {
                self.is_incomplete = false;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn start(&self, name: &str) -> Result<()> {
        self.shim.emit(&Event::Start { id: self.package.id(name) })
    }

    /// Takes a start back, and gives no result.
    fn withdraw(&self, name: &str) -> Result<()> {
        self.shim.end(self.package.id(name), Status::Skipped, 0.0, Vec::new(), Vec::new())
    }

    fn end(&mut self, name: &str, test: &Test, status: Status, faults: Vec<Fault>) -> Result<()> {
        self.over.insert(name.to_owned());
        let reach = [self.reach.of(name), test.inherited.clone()].concat();
        self.shim.end(self.package.id(name), status, test.seconds, faults, reach)
    }

    /// No panic followed, so these tests failed of their own accord.
    fn decide_failures(&mut self) -> Result<()> {
        for (name, test) in std::mem::take(&mut self.undecided) {
            if self.verbosity.is_none() {
                print(&format!("--- FAIL: {name}\n{}", test.output));
            }
            let is_parent = self.failed.iter().any(|child| is_below(child, &name));
            self.failed.push(name.clone());
            // It may only miss what the tests before the crash set up. The lab runs it again, beside a control.
            if self.resumes > 0 && (!is_parent || self.withheld.iter().any(|child| is_below(child, &name))) {
                self.withdraw(&name)?;
                self.over.insert(name.clone());
                self.withheld.push(name);
                continue;
            }
            let kind = match () {
                () if self.resumes > 0 || !self.shim.wants(&self.package.id(&name)) => "aside",
                () if is_parent => MIXED,
                () => FAILURE,
            };
            self.end(&name, &test, Status::Failed, vec![self.logged(kind, &test)])?;
        }
        Ok(())
    }

    fn logged(&self, kind: &str, test: &Test) -> Fault {
        if test.is_spoiled {
            return fault(GO.name, "panic", UNALTERED);
        }
        let own = test.output.split("\npanic: ").next().unwrap_or_default();
        Fault { frames: frames(own, self.package), ..fault(GO.name, kind, &in_short(own)) }
    }

    /// The process ended before its last line: by a panic, a timeout or `os.Exit`.
    fn take_crash(&mut self, code: u8) -> Result<()> {
        let said = std::mem::take(&mut self.latest);
        let start = said.find("panic: ").or(said.find("fatal error: "));
        let message = start.map_or(format!("its process exited with code {code}\n{said}"), |at| said[at..].to_owned());
        // The testing package says so when it has printed the failures of the tests that the panic unwound.
        let is_unwound = message.contains("[recovered") && !self.undecided.is_empty();
        if !is_unwound {
            self.decide_failures()?;
        }
        let mut culprits: Vec<_> = std::mem::take(&mut self.undecided).into_iter().collect();
        let running = if is_unwound { Vec::new() } else { self.running().map(str::to_owned).collect() };
        culprits.extend(running.iter().rev().filter_map(|name| self.open.remove_entry(name)));
        std::mem::take(&mut self.open).keys().try_for_each(|bystander| self.withdraw(bystander))?;
        if self.verbosity.is_none() && !culprits.is_empty() {
            print(&format!("--- FAIL: {}\n{said}", culprits[0].0));
        }
        let crash = fault(GO.name, "panic", message.trim_start_matches("panic: "));
        for (name, test) in &culprits {
            // `t.Error` lets a test go on, often into a nil pointer.
            let before = Some(self.logged(MIXED, test)).filter(|it| self.resumes == 0 && !it.frames.is_empty());
            self.end(name, test, Status::Failed, [crash.clone()].into_iter().chain(before).collect())?;
            // A parent runs again for the sake of its other subtests.
            if culprits.iter().any(|(other, _)| is_below(other, name)) {
                self.over.remove(name);
            }
        }
        self.has_crashed = !culprits.is_empty();
        match code {
            _ if self.has_crashed || self.resumes > 0 => Ok(()),
            // TestMain chose to run nothing.
            0 => {
                self.is_incomplete = false;
                Ok(())
            }
            _ => self.shim.emit(&Event::Broken { faults: vec![crash] }),
        }
    }
}
