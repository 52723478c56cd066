//! Cargo's runner: starts a test binary on the chosen tests. nextest is only shown those, and then starts each alone.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

use super::libtest::{self, AS_JSON, Arguments};
use super::{config, fault};
use crate::runner::shim::{Piece, Reach, Shim, Stream, hand_over, keep_tail, print};
use crate::runner::{Event, Status};

/// Only a binary with Rust's own harness holds this.
const HARNESS_SIGN: &[u8] = b"RUST_TEST_SHUFFLE_SEED";
/// The name of the one test that a binary with another harness counts as.
const WHOLE: &str = "main";

struct Binary<'a> {
    shim: &'a Shim,
    path: &'a Path,
    /// The folder that the compiler ran in.
    workspace: PathBuf,
    /// Relative to the scratch tree, with the crate's root first.
    sources: Vec<String>,
}

pub fn run(shim: &Shim) -> Result<u8> {
    let (path, arguments) = shim.arguments.split_first().context("no program was named")?;
    let mut as_given = launch(Path::new(path))?;
    as_given.args(arguments);
    let words = &shim.words()[1..];
    let has = |flag: &str| words.iter().any(|it| it == flag);
    let binary = Binary::read(shim, Path::new(path)).filter(|_| !shim.is_started_by_a_test() && !has("--bench"));
    let Some(binary) = binary else { return hand_over(as_given) };
    let under_nextest = std::env::var_os("NEXTEST").is_some();
    let code = match () {
        () if shim.is_stopped() => 1,
        () if has("--list") && shim.is_narrowed() => {
            binary.chosen(as_given)?.iter().for_each(|name| print(&format!("{name}: test\n")));
            0
        }
        () if has("--list") => return hand_over(as_given),
        () if has_own_harness(binary.path)? => {
            binary.with_own_harness(Arguments::parse(words.to_vec()), under_nextest)?
        }
        () => {
            let named = words.iter().skip_while(|it| *it != "--exact").nth(1).filter(|_| under_nextest);
            binary.as_one_test(as_given, named.map_or(WHOLE, String::as_str))?
        }
    };
    Ok(shim.exit_code(code))
}

/// Through the user's own runner, if there is one.
fn launch(path: &Path) -> Result<Command> {
    let runner = config::own_runner(&std::env::current_dir()?, &std::env::vars_os().collect());
    let Some((program, arguments)) = runner.split_first() else { return Ok(Command::new(path)) };
    let mut command = Command::new(program);
    command.args(arguments).arg(path);
    Ok(command)
}

fn has_own_harness(path: &Path) -> Result<bool> {
    let (mut file, mut window) = (File::open(path)?, Vec::new());
    while file.by_ref().take(1 << 18).read_to_end(&mut window)? > 0 {
        if memchr::memmem::find(&window, HARNESS_SIGN).is_some() {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(HARNESS_SIGN.len()));
    }
    Ok(false)
}

impl<'a> Binary<'a> {
    /// `None` for what is not a test binary: those have a hash in their name, and a list of their sources beside them.
    fn read(shim: &'a Shim, path: &'a Path) -> Option<Self> {
        let (_, hash) = path.file_name()?.to_str()?.rsplit_once('-')?;
        let rules = fs::read_to_string(path.with_extension("d")).ok().filter(|_| hash.len() == 16)?;
        let listed = rules.lines().next()?.split_once(": ")?.1.replace("\\ ", "\0");
        let listed: Vec<_> = listed.split(' ').map(|it| it.replace('\0', " ")).collect();
        let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR")?);
        let holds_root =
            |above: &&Path| Some(above.join(&listed[0])).is_some_and(|it| it.starts_with(&package) && it.exists());
        let workspace = package.ancestors().find(holds_root).unwrap_or(&package).to_owned();
        let sources = listed.iter().map(|it| shim.relative(&workspace.join(it))).collect();
        Some(Self { shim, path, workspace, sources })
    }

    fn id(&self, name: &str) -> String {
        format!("{}::{name}", self.sources[0])
    }

    fn is_chosen(&self, name: &str) -> bool {
        let is_written = |written: &Vec<crate::runner::Written>| {
            // A test with cases is a module of them.
            let mut own = written.iter().filter(|it| self.sources.contains(&it.path));
            own.any(|it| it.names.is_empty() || name.split("::").any(|part| it.names.iter().any(|name| name == part)))
        };
        self.shim.wants(&self.id(name)) && self.shim.plan.written.as_ref().is_none_or(is_written)
    }

    /// Of the tests that this command lists, those that the plan asks for.
    fn chosen(&self, mut list: Command) -> Result<Vec<String>> {
        let listed = list.stderr(Stdio::inherit()).output()?.stdout;
        let listed = String::from_utf8_lossy(&listed);
        let names = listed.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")));
        Ok(names.filter(|name| self.is_chosen(name)).map(str::to_owned).collect())
    }

    fn with_own_harness(&self, arguments: Arguments, is_chosen_already: bool) -> Result<u8> {
        let mut command = launch(self.path)?;
        command
            .args(AS_JSON)
            .args(arguments.others.iter().filter(|it| !self.shim.is_experiment() || *it != "--fail-fast"));
        if self.shim.is_narrowed() && !is_chosen_already {
            let mut list = launch(self.path)?;
            list.arg("--list").args(&arguments.choosing);
            let names = self.chosen(list)?;
            if names.is_empty() {
                return Ok(0);
            }
            command.arg("--exact").args(names);
        } else {
            command.args(&arguments.choosing);
        }
        libtest::follow(self.shim, command, &self.workspace, |name| self.id(name))
    }

    fn as_one_test(&self, mut command: Command, name: &str) -> Result<u8> {
        let shim = self.shim;
        if !self.is_chosen(name) {
            return Ok(0);
        }
        shim.emit(&Event::Session {})?;
        shim.emit(&Event::Start { id: self.id(name) })?;
        command.env(shim.test_marker(), "1");
        let (started, mut stream) = (Instant::now(), Stream::of_all(shim, command)?);
        let (mut output, mut reach) = (String::new(), Reach::default());
        while let Some(piece) = stream.next_piece() {
            match piece {
                Piece::Probe(report) => reach.take(&report, [name]),
                Piece::Line(line) => {
                    print(&line);
                    keep_tail(&mut output, &line);
                }
            }
        }
        let (status, faults) = match stream.exit_code() {
            0 => (Status::Passed, Vec::new()),
            _ => (Status::Failed, vec![fault::of_test(shim, &self.workspace, name, &output, "")]),
        };
        shim.end(self.id(name), status, started.elapsed().as_secs_f32(), faults, reach.of(name))?;
        shim.emit(&Event::Done {})?;
        Ok(stream.exit_code())
    }
}
