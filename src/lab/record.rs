//! Folds the events of a run, as they arrive, into its outcome.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use super::{Experiment, Failure, FailureKind, Lab, Outcome, TestId};
use crate::runner::{Bench, Event, Fault, Status};

/// Messages past this many tell nothing new, and a revert can fail every test of a large suite.
const MAX_MESSAGES: usize = 200;

pub struct Recording<'a> {
    lab: &'a Lab,
    bench: &'a Bench<'a>,
    experiment: &'a Experiment,
    stop_file: PathBuf,
    events: BufReader<File>,
    line: Vec<u8>,
    reads: Option<BTreeSet<String>>,
    tracking: usize,
    pub outcome: Outcome,
    /// Tests that have started and not ended.
    pub running: HashMap<TestId, Instant>,
    pub stopped_at: Option<Instant>,
    /// From a warm runner: the group of the run, and its exit code.
    pub forked: Option<i32>,
    pub exited: Option<i32>,
}

impl<'a> Recording<'a> {
    pub fn new(
        lab: &'a Lab,
        bench: &'a Bench<'a>,
        experiment: &'a Experiment,
        events: &Path,
        stop_file: PathBuf,
    ) -> Result<Self> {
        fs::write(events, "")?;
        let (events, reads) = (BufReader::new(File::open(events)?), Some(BTreeSet::new()));
        let (line, tracking, outcome, running, stopped_at, forked, exited) = Default::default();
        Ok(Self {
            lab,
            bench,
            experiment,
            stop_file,
            events,
            line,
            reads,
            tracking,
            outcome,
            running,
            stopped_at,
            forked,
            exited,
        })
    }

    /// Reads what has been written so far.
    pub fn catch_up(&mut self) -> Result<()> {
        while self.events.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            match serde_json::from_slice(&self.line) {
                Ok(event) => self.take(event)?,
                Err(error) => self.outcome.broken.push(format!("a result could not be read: {error}")),
            }
            self.line.clear();
        }
        Ok(())
    }

    pub fn take(&mut self, event: Event) -> Result<()> {
        let outcome = &mut self.outcome;
        match event {
            Event::Session {} => outcome.sessions.0 += 1,
            Event::Done {} => outcome.sessions.1 += 1,
            Event::Start { id } => drop(self.running.insert(self.lab.test_id(&id), Instant::now())),
            Event::End { id, status, seconds, faults, reach, receipt } => {
                self.end_test(self.lab.test_id(&id), status, seconds, &faults, reach)?;
                receipt.filter(|it| it.parent() == self.stop_file.parent()).map(File::create).transpose()?;
            }
            Event::Broken { faults } if outcome.broken.len() < MAX_MESSAGES => outcome.broken.push(summary(&faults)),
            Event::Broken { .. } => {}
            Event::Outside { reach } => outcome.reached_outside_tests.extend(reach),
            Event::Loaded { path, probed } => *outcome.loaded.entry(path).or_default() |= probed,
            Event::Elsewhere { path, copy } => drop(outcome.elsewhere.insert(path, copy)),
            Event::Tracking {} => self.tracking += 1,
            Event::Read { path: Some(path) } => self.reads.iter_mut().for_each(|reads| _ = reads.insert(path.clone())),
            Event::Read { path: None } => self.reads = None,
            Event::Forked { pid } => self.forked = Some(pid),
            Event::Exited { code } => self.exited = Some(code),
        }
        Ok(())
    }

    fn end_test(
        &mut self,
        test: TestId,
        status: Status,
        seconds: f32,
        faults: &[Fault],
        mut reach: Vec<usize>,
    ) -> Result<()> {
        self.running.remove(&test);
        self.outcome.executed += usize::from(status != Status::Skipped);
        reach.sort_unstable();
        reach.dedup();
        for site in reach {
            self.outcome.reach.entry(site).or_default().push(test.clone());
        }
        match status {
            Status::Passed => drop(self.outcome.passed.insert(test, seconds)),
            Status::Skipped => {}
            Status::Failed => {
                let asserts = faults.iter().any(|fault| self.bench.is_assertion(fault));
                if asserts
                    && self.experiment.stops
                    && !self.experiment.ignored.contains(&test)
                    && self.stopped_at.is_none()
                {
                    File::create(&self.stop_file)?;
                    self.stopped_at = Some(Instant::now());
                }
                let message = if self.outcome.failures.len() < MAX_MESSAGES { summary(faults) } else { String::new() };
                let kind = match () {
                    () if asserts => FailureKind::Assertion,
                    () if faults.iter().any(Fault::is_timeout) => FailureKind::Hang,
                    () => FailureKind::Crash,
                };
                self.outcome.failures.push(Failure { test, kind, message });
            }
        }
        Ok(())
    }

    /// Tests that never ended either hung or took their process down.
    pub fn finish(mut self, unfinished: FailureKind) -> Outcome {
        let message = if unfinished == FailureKind::Hang { "it did not finish in time" } else { "its process ended" };
        let mut running: Vec<_> = self.running.into_iter().filter(|_| self.stopped_at.is_none()).collect();
        running.sort_by_key(|(_, started)| *started);
        self.outcome.failures.extend(running.into_iter().map(|(test, _)| Failure {
            test,
            kind: unfinished,
            message: message.to_owned(),
        }));
        // One id may run twice, as under tox. It has passed only if it never failed.
        for failure in &self.outcome.failures {
            self.outcome.passed.remove(&failure.test);
        }
        let every_runner_tracked = self.tracking >= self.outcome.sessions.0.max(1);
        Outcome { reads: self.reads.filter(|_| every_runner_tracked), ..self.outcome }
    }
}

fn summary(faults: &[Fault]) -> String {
    faults.iter().map(Fault::summary).collect::<Vec<_>>().join("\n").chars().take(4000).collect()
}
