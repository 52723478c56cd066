//! Follows a running command until it ends, hangs, outgrows the machine or is called off.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::process::Processes;
use super::record::Recording;
use super::shell::Shell;
use super::{Ending, Experiment, Lab, disk};

const HOUSEKEEPING: Duration = Duration::from_millis(200);
/// How long a runner that was told to stop may take over its teardown.
const STOP_GRACE: Duration = Duration::from_secs(5);

pub struct Watch<'a> {
    pub lab: &'a Lab,
    /// The worker's own folder.
    pub home: &'a Path,
    pub shell: &'a Shell,
    pub experiment: &'a Experiment,
    pub called_off: &'a AtomicBool,
}

pub fn exit_code(child: &mut Child) -> Option<i32> {
    let status = child.try_wait().ok()??;
    status.code().or(status.signal().map(|signal| 128 + signal))
}

impl Watch<'_> {
    /// With `is_warm`, the child is a runner that stays, and the run is the process that it forks.
    pub fn until_over(&self, child: &mut Child, is_warm: bool, recording: &mut Recording) -> Result<Ending> {
        let (started, leader) = (Instant::now(), child.id() as i32);
        let mut next_housekeeping = started + HOUSEKEEPING;
        let mut is_adopted = false;
        let ending = loop {
            let code = exit_code(child);
            recording.catch_up()?;
            if let Some(group) = recording.forked.filter(|_| !std::mem::replace(&mut is_adopted, true)) {
                self.lab.processes.adopt(group);
            }
            if let Some(code) = recording.exited.or(code) {
                break if recording.stopped_at.is_some() { Ending::Stopped } else { Ending::Exited(code) };
            }
            let now = Instant::now();
            if self.called_off.load(Ordering::Relaxed) || crate::cancel::requested() || now > self.lab.brief.deadline {
                break Ending::Abandoned;
            }
            self.shell.bound_log();
            if now > next_housekeeping {
                next_housekeeping = now + HOUSEKEEPING;
                disk::require_room(self.home)?;
                if let Some(ending) = self.housekeeping(started, recording.forked.unwrap_or(leader), recording) {
                    break ending;
                }
            }
            // Short runs are the many, so look often at first.
            std::thread::sleep(Duration::from_millis(if now - started < Duration::from_secs(2) { 1 } else { 5 }));
        };
        match recording.forked {
            Some(group) => {
                self.lab.processes.end(group, || recording.catch_up().is_err() || recording.exited.is_some())
            }
            None if is_warm && matches!(ending, Ending::Exited(_)) => {}
            None => self.lab.processes.end(leader, || exit_code(child).is_some()),
        }
        Ok(ending)
    }

    fn housekeeping(&self, started: Instant, group: i32, recording: &Recording) -> Option<Ending> {
        self.lab.processes.reap(None);
        let limits = self.lab.limits();
        let is_past = |since: &Instant, limit: Option<Duration>| limit.is_some_and(|limit| since.elapsed() > limit);
        let is_stuck =
            recording.running.iter().any(|(test, since)| is_past(since, limits.of_test(self.experiment, test)));
        match recording.stopped_at {
            Some(since) => is_past(&since, Some(STOP_GRACE)).then_some(Ending::Stopped),
            None if is_stuck || is_past(&started, limits.of_run(self.experiment)) => Some(Ending::TimedOut),
            None => Processes::is_greediest(group, self.home).then_some(Ending::OutOfMemory),
        }
    }
}
