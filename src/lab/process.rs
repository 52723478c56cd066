//! Starts process groups, and makes sure that none of them, nor the scratch folder, outlives the run.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::table;

/// Reads the live groups line by line. When its input closes, as it does even on SIGKILL, it cleans up.
/// A daemon that left its group is known by the TMPDIR that only this run's commands were given.
const JANITOR: &str = r#"trap '' INT TERM HUP; while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
for round in 1 2 3 4 5; do
  strays=$(grep -lsF "TMPDIR=$0/" /proc/[0-9]*/environ | cut -d/ -f3)
  test -n "$strays" || break
  kill -s KILL $strays
done
rm -rf "$0" || { sleep 1; chmod -R u+rwx "$0"; rm -rf "$0"; }"#;
const GRACE: Duration = Duration::from_millis(300);

pub struct Processes {
    state: Mutex<State>,
}

struct State {
    janitor: Child,
    groups: BTreeSet<i32>,
}

impl Processes {
    pub fn new(scratch: &Path) -> Result<Self> {
        // Orphans then come to this process, where they can be found.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        let mut janitor = Command::new("sh");
        janitor.args(["-c", JANITOR]).arg(scratch).current_dir("/").process_group(0);
        let janitor = janitor
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start sh")?;
        Ok(Self { state: Mutex::new(State { janitor, groups: BTreeSet::new() }) })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn spawn(&self, command: &mut Command) -> Result<Child> {
        let mut state = self.state();
        let child = command.process_group(0).spawn().context("cannot start the shell")?;
        state.update(child.id() as i32, true);
        Ok(child)
    }

    /// Takes charge of a group that a warm runner started.
    pub fn adopt(&self, group: i32) {
        self.state().update(group, true);
    }

    /// Asks a group to end, and ends it once `is_over` or the grace period says so.
    pub fn end(&self, group: i32, mut is_over: impl FnMut() -> bool) {
        let deadline = Instant::now() + GRACE;
        if !is_over() && killpg(Pid::from_raw(group), Signal::SIGTERM).is_ok() {
            while !is_over() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(2));
            }
        }
        killpg(Pid::from_raw(group), Signal::SIGKILL).ok();
        while !is_over() && Instant::now() < deadline + GRACE {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.state().update(group, false);
    }

    /// Collects orphans that have ended. With a folder, first kills those that belong to it.
    pub fn reap(&self, folder: Option<&Path>) {
        for _ in 0..100 {
            let state = self.state();
            let mut killed = false;
            for orphan in state.orphans() {
                let pid = Pid::from_raw(orphan);
                let doomed =
                    folder.is_some_and(|folder| belongs_to(orphan, folder)) && kill(pid, Signal::SIGKILL).is_ok();
                waitpid(pid, (!doomed).then_some(WaitPidFlag::WNOHANG)).ok();
                killed |= doomed;
            }
            if !killed {
                return;
            }
        }
    }

    /// Whether the runs hold too much memory together, and this one, led by `leader` in `folder`, is the one to end.
    pub fn is_greediest(leader: i32, folder: &Path) -> bool {
        table::greediest_family().is_some_and(|family| {
            family.iter().any(|it| it.pid == leader || it.group == leader) || belongs_to(family[0].pid, folder)
        })
    }
}

impl State {
    fn update(&mut self, group: i32, is_live: bool) {
        if is_live {
            self.groups.insert(group)
        } else {
            self.groups.remove(&group)
        };
        let line: Vec<_> = self.groups.iter().map(i32::to_string).collect();
        if let Some(input) = &mut self.janitor.stdin {
            input.write_all(format!("{}\n", line.join(" ")).as_bytes()).ok();
        }
    }

    fn orphans(&self) -> Vec<i32> {
        let is_known = |pid: i32| self.groups.contains(&pid) || pid == self.janitor.id() as i32;
        let own_group = nix::unistd::getpgrp().as_raw();
        let children = table::entries()
            .into_iter()
            .filter(|entry| entry.parent == std::process::id() as i32 && entry.group != own_group);
        children.map(|entry| entry.pid).filter(|pid| !is_known(*pid)).collect()
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        for group in std::mem::take(&mut self.state().groups) {
            killpg(Pid::from_raw(group), Signal::SIGKILL).ok();
        }
        self.reap(Some(Path::new("/")));
        let mut state = self.state();
        state.update(0, false);
        state.janitor.wait().ok();
    }
}

fn belongs_to(pid: i32, folder: &Path) -> bool {
    let mentions = || {
        fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|it| memchr::memmem::find(&it, folder.join("").as_os_str().as_encoded_bytes()).is_some())
    };
    fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.starts_with(folder)) || mentions()
}
