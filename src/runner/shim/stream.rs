//! A program's output and its probes' reports, through one named pipe, which keeps them in order.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, mkfifo};

use super::{MARK, Shim};

/// Tells probes where the pipe is, also in a process whose output a test has captured.
pub const PIPE_VARIABLE: &str = "WOULDFAIL_PIPE";
/// Follows the mark once the program has ended. Its children may hold the pipe open for longer.
const EXIT: &str = "exit ";
const MAX_LINE_BYTES: u64 = 64 << 20;

pub enum Piece {
    /// With its line ending.
    Line(String),
    Probe(String),
}

pub struct Stream {
    reader: BufReader<File>,
    /// The start of a line that a probe interrupted.
    partial: String,
    code: Option<u8>,
}

impl Stream {
    /// Standard output and standard error together.
    pub fn of_all(shim: &Shim, command: Command) -> Result<Self> {
        Self::start(shim, command, true)
    }

    pub fn of_errors(shim: &Shim, command: Command) -> Result<Self> {
        Self::start(shim, command, false)
    }

    /// The program is killed when the run is told to stop.
    fn start(shim: &Shim, mut command: Command, with_output: bool) -> Result<Self> {
        let path = shim.plan.scratch.join(format!("pipe-{}", std::process::id()));
        fs::remove_file(&path).ok();
        mkfifo(&path, Mode::S_IRWXU)?;
        let reader = BufReader::new(File::options().read(true).write(true).open(&path)?);
        let writer = || File::options().write(true).open(&path);
        if with_output {
            command.stdout(writer()?);
        }
        let started = command.stderr(writer()?).env(PIPE_VARIABLE, &path).spawn();
        let mut child = started.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let (pid, stop, mut pipe) = (Pid::from_raw(child.id() as i32), shim.plan.scratch.join("stop"), writer()?);
        let (alive, ended) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            let status = child.wait().ok();
            drop(alive);
            let code = status.and_then(|it| it.code().or(it.signal().map(|signal| 128 + signal))).unwrap_or(1);
            pipe.write_all(format!("{MARK}{EXIT}{code}\n").as_bytes()).ok();
        });
        std::thread::spawn(move || {
            while ended.recv_timeout(Duration::from_millis(3)) == Err(mpsc::RecvTimeoutError::Timeout) {
                if stop.exists() {
                    kill(pid, Signal::SIGKILL).ok();
                    break;
                }
            }
        });
        Ok(Self { reader, partial: String::new(), code: None })
    }

    /// `None` once the program has ended.
    pub fn next_piece(&mut self) -> Option<Piece> {
        if self.code.is_some() {
            return (!self.partial.is_empty()).then(|| Piece::Line(std::mem::take(&mut self.partial) + "\n"));
        }
        let mut bytes = Vec::new();
        self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).ok()?;
        let line = String::from_utf8_lossy(&bytes);
        let Some((before, report)) = line.rsplit_once(MARK) else {
            return Some(Piece::Line(std::mem::take(&mut self.partial) + &line));
        };
        self.partial += before;
        self.code = report.trim_end().strip_prefix(EXIT).and_then(|code| code.parse().ok());
        if self.code.is_some() { self.next_piece() } else { Some(Piece::Probe(report.trim_end().to_owned())) }
    }

    pub fn exit_code(&self) -> u8 {
        self.code.unwrap_or(1)
    }
}
