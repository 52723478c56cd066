//! This binary as a hook: it stands in for a tool, starts the real one, and reports what it sees.

mod reach;
mod stream;

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
pub use reach::{MARK, Reach};
pub use stream::{PIPE_VARIABLE, Piece, Stream};

use crate::runner::{Bench, Environment, Event, Fault, Plan, Status, prepend};
use crate::syntax::Source;
use crate::text::Text;

const FLAG: &str = "--stand-in-for";
/// Set while another ecosystem's test is running.
const FOREIGN_TESTS: [&str; 4] = ["PYTEST_CURRENT_TEST", "JEST_WORKER_ID", "VITEST_WORKER_ID", "NODE_TEST_CONTEXT"];
/// What a break says when it finds, as it runs, that it has nothing to change.
pub const UNALTERED: &str = "wouldfail cannot alter this value";
const MAX_KEPT_BYTES: usize = 1 << 16;
pub const BUILD_ERROR: &str = "BuildError";

/// It gives the exit code.
type Job = fn(&Shim) -> Result<u8>;

pub struct Shim {
    pub hooks: PathBuf,
    pub plan: Plan,
    pub arguments: Vec<OsString>,
    wanted: Option<HashSet<String>>,
}

/// Writes a program of this name that starts this binary as a hook, and gives its path. It is first on PATH.
pub fn install(bench: &Bench, environment: &mut Environment, name: &str) -> Result<PathBuf> {
    let folder = bench.hooks.join("bin");
    if fs::create_dir(&folder).is_ok() {
        prepend(environment, "PATH", &folder, ":");
        FOREIGN_TESTS.iter().for_each(|name| drop(environment.remove(OsStr::new(name))));
    }
    let binary = std::env::current_exe()?;
    let start = shlex::try_join([&*binary.to_string_lossy(), FLAG, name, &bench.hooks.to_string_lossy()])?;
    write_script(&folder.join(name), &format!("exec {start} \"$@\""))
}

pub fn write_script(path: &Path, line: &str) -> Result<PathBuf> {
    fs::write(path, format!("#!/bin/sh\n{line}\n"))?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
    Ok(path.to_owned())
}

/// Does the job of the program that this process stands in for, if that is one of these.
pub fn dispatch(arguments: &[OsString], jobs: &[(&str, Job)]) -> Option<u8> {
    let [_, flag, name, hooks, rest @ ..] = arguments else { return None };
    let (_, job) = jobs.iter().find(|(known, _)| flag == FLAG && name == known)?;
    Some(Shim::open(hooks.into(), rest).and_then(|shim| job(&shim)).unwrap_or_else(|error| {
        writeln!(std::io::stderr(), "{error:#}").ok();
        127
    }))
}

/// Becomes the command. It returns only if that cannot start.
pub fn hand_over(mut command: Command) -> Result<u8> {
    Err(command.exec()).with_context(|| format!("cannot start {}", command.get_program().display()))
}

pub fn print(text: &str) {
    std::io::stdout().write_all(text.as_bytes()).ok();
}

/// Adds a line, and forgets the oldest ones once there are too many.
pub fn keep_tail(text: &mut String, line: &str) {
    if text.len() > 2 * MAX_KEPT_BYTES {
        text.drain(..text.ceil_char_boundary(text.len() - MAX_KEPT_BYTES));
    }
    text.push_str(line);
}

pub fn fault(runner: &str, kind: &str, message: &str) -> Fault {
    Fault { runner: runner.to_owned(), types: vec![kind.to_owned()], message: message.to_owned(), ..Fault::default() }
}

/// One of the project's files, as the run saw it.
pub fn parse(bench: &Bench, path: &str) -> Option<Source> {
    Source::parse(path, Text::new(fs::read(bench.root.join(path)).ok()?))
}

impl Shim {
    fn open(hooks: PathBuf, arguments: &[OsString]) -> Result<Self> {
        let plan: Plan = serde_json::from_slice(&fs::read(hooks.join("plan.json"))?)?;
        let wanted = plan.tests.as_ref().map(|tests| tests.iter().cloned().collect());
        Ok(Self { hooks, plan, arguments: arguments.to_vec(), wanted })
    }

    pub fn words(&self) -> Vec<String> {
        self.arguments.iter().map(|it| it.to_string_lossy().into_owned()).collect()
    }

    /// The program of this name that PATH would have given without the hook.
    pub fn real(&self, name: &str) -> Result<Command> {
        let (own, path) = (self.hooks.join("bin"), std::env::var_os("PATH").unwrap_or_default());
        let folders: Vec<_> = std::env::split_paths(&path).collect();
        let after = folders.iter().rposition(|folder| *folder == own).map_or(0, |at| at + 1);
        let found = folders[after..].iter().map(|folder| folder.join(name)).find(|it| it.is_file());
        found.map(Command::new).ok_or_else(|| anyhow!("{name}: command not found"))
    }

    pub fn pass_to(&self, name: &str) -> Result<u8> {
        let mut command = self.real(name)?;
        command.args(&self.arguments);
        hand_over(command)
    }

    /// The variable that marks a test's processes. It is this tree's own, as a test may be running wouldfail.
    pub fn test_marker(&self) -> String {
        format!("UNDER_WOULDFAIL_{:X}", crate::syntax::hash_of(&self.hooks))
    }

    pub fn is_started_by_a_test(&self) -> bool {
        FOREIGN_TESTS.into_iter().chain([&*self.test_marker()]).any(|name| std::env::var_os(name).is_some())
    }

    pub fn is_narrowed(&self) -> bool {
        self.plan.tests.is_some() || self.plan.written.is_some()
    }

    /// Whether only the results matter, and not the user's linters, coverage and exit code.
    pub fn is_experiment(&self) -> bool {
        self.plan.edited || self.is_narrowed()
    }

    pub fn wants(&self, id: &str) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.contains(id))
    }

    pub fn is_stopped(&self) -> bool {
        self.plan.scratch.join("stop").exists()
    }

    /// An experiment lets a compound command go on.
    pub fn exit_code(&self, real: u8) -> u8 {
        if self.is_experiment() { u8::from(self.is_stopped()) } else { real }
    }

    /// As ids and frames name it. The root is empty.
    pub fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.plan.root).unwrap_or(path).to_string_lossy().into_owned()
    }

    pub fn emit(&self, event: &Event) -> Result<()> {
        let line = serde_json::to_string(event)? + "\n";
        Ok(File::options().append(true).open(&self.plan.events)?.write_all(line.as_bytes())?)
    }

    /// Reports a test's result, and then waits to learn whether it stops the run.
    pub fn end(&self, id: String, status: Status, seconds: f32, faults: Vec<Fault>, reach: Vec<usize>) -> Result<()> {
        // The lab must know that such an edit is no program, although other tests ran.
        if let Some(refusal) = faults.iter().find(|it| it.is(BUILD_ERROR) || it.message.starts_with(UNALTERED)) {
            self.report_build_error(&refusal.runner, &refusal.message)?;
        }
        let receipt = (status == Status::Failed && self.plan.stops)
            .then(|| self.plan.scratch.join(format!("receipt-{:x}", fastrand::u64(..))));
        self.emit(&Event::End { id, status, seconds, faults, reach, receipt: receipt.clone() })?;
        while receipt.as_ref().is_some_and(|it| !it.exists()) {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// None of the chosen tests is this command's.
    pub fn report_no_tests(&self) -> Result<u8> {
        self.emit(&Event::Session {})?;
        self.emit(&Event::Done {}).map(|()| 0)
    }

    fn report_build_error(&self, runner: &str, message: &str) -> Result<()> {
        self.emit(&Event::Broken { faults: vec![fault(runner, BUILD_ERROR, message)] })
    }

    /// Runs a build tool as one session. `errors` finds the compiler's complaints in what it wrote.
    pub fn supervise(&self, runner: &str, command: Command, errors: fn(&str) -> Option<String>) -> Result<u8> {
        self.emit(&Event::Session {})?;
        let (mut stream, mut output, mut reach) = (Stream::of_errors(self, command)?, String::new(), Reach::default());
        while let Some(piece) = stream.next_piece() {
            match piece {
                Piece::Probe(hit) => reach.take(&hit, []),
                Piece::Line(line) => {
                    std::io::stderr().write_all(line.as_bytes()).ok();
                    keep_tail(&mut output, &anstream::adapter::strip_str(&line).to_string());
                }
            }
        }
        let code = stream.exit_code();
        errors(&output).filter(|_| code != 0).map(|message| self.report_build_error(runner, &message)).transpose()?;
        self.emit(&reach.outside())?;
        self.emit(&Event::Done {})?;
        Ok(code)
    }
}
