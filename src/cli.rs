//! The command line, and which pipeline each subcommand runs.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::command::{Exit, Host, Run, Terminal, action, audit, check, demo, merge, scan};
use crate::problem::Problem;
use crate::repo::{Comparison, Repo};
use crate::settings::{FILE_NAME, Output, Settings, SettingsFile, cause_of, locate};
use crate::{github, progress};

/// Would a test fail if this change were undone?
#[derive(Parser)]
#[command(name = "wouldfail", version, after_help = "Exit codes: 0 pass, 1 a blocking finding, 2 cannot judge.")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Judge the working tree against its merge base
    Check(Box<Settings>),
    /// Undo past commits' changes on today's tree, and see which are still guarded
    Audit {
        /// Commits, or ranges such as v1.0..HEAD
        #[arg(required = true, value_name = "REV")]
        revisions: Vec<String>,
        /// Only the commits whose message matches this regular expression
        #[arg(long, value_name = "REGEX")]
        grep: Option<String>,
        #[command(flatten)]
        settings: Box<Settings>,
    },
    /// Score each source file's tests with mutants, evaluating only what changed
    Scan {
        /// Files or folders [default: all production code]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        settings: Box<Settings>,
    },
    /// Join the JSON reports of shards
    Merge {
        /// One report for each shard, or folders that hold them
        #[arg(required = true, value_name = "REPORT")]
        reports: Vec<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Check a built-in example, before and after its missing test
    Demo,
    /// The GitHub Action's entry point: judge HEAD, with settings from the inputs and the event
    Action,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn settings(self) -> Option<Settings> {
        match self {
            Self::Check(settings) | Self::Audit { settings, .. } | Self::Scan { settings, .. } => Some(*settings),
            Self::Merge { .. } | Self::Demo | Self::Action | Self::Completions { .. } => None,
        }
    }
}

pub fn main() -> Exit {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    match parse(&arguments) {
        Ok(Command::Demo) => demo::run(),
        Ok(Command::Action) => action::run(&Cli::command(), execute),
        Ok(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wouldfail", &mut script);
            crate::report::print(&String::from_utf8_lossy(&script));
            Exit::Pass
        }
        Err(error) if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            error.exit()
        }
        _ => Run::drive(&Terminal, Output::named_in(&arguments), |run| execute(&arguments, &Terminal, run)),
    }
}

/// Runs the pipeline that `arguments` name. They start at the subcommand.
fn execute(arguments: &[OsString], host: &dyn Host, run: &mut Run) -> Result<()> {
    match parse(arguments).map_err(misuse)? {
        Command::Check(flags) => {
            let (mut repo, settings) = open(arguments, &flags, host, run)?;
            let comparison = Comparison { base: host.base(&mut repo, &settings)?, head: host.head(&repo)? };
            check::run(&repo, comparison, &settings, progress::for_stderr().as_ref(), &mut run.report)?;
            let is_empty =
                run.report.changes.is_empty() && run.report.left_out.is_empty() && run.report.coverage.is_none();
            if is_empty && comparison.base == repo.head_commit()? {
                let note = "HEAD is its own base, so nothing was compared. `--base HEAD~1` checks the last commit.";
                run.report.notes.push(note.to_owned());
            }
            Ok(())
        }
        Command::Audit { revisions, grep, settings } => {
            let (repo, settings) = open(arguments, &settings, host, run)?;
            let past = audit::Past { revisions: &revisions, grep: grep.as_deref() };
            audit::run(&repo, host.head(&repo)?, past, &settings, progress::for_stderr().as_ref(), &mut run.report)
        }
        Command::Scan { paths, settings } => {
            let (repo, settings) = open(arguments, &settings, host, run)?;
            scan::run(&repo, host.head(&repo)?, &paths, &settings, progress::for_stderr().as_ref(), &mut run.report)
        }
        Command::Merge { reports, output } => {
            run.output = output;
            merge::run(&reports, &mut run.report)
        }
        Command::Demo | Command::Action | Command::Completions { .. } => anyhow::bail!("this command makes no report"),
    }
}

/// Finds the repository, and settles the settings: flags over wouldfail.toml over the defaults.
fn open(arguments: &[OsString], flags: &Settings, host: &dyn Host, run: &mut Run) -> Result<(Repo, Settings)> {
    github::refuse_untrusted_code(flags)?;
    let (repo, working_directory) = locate(flags.working_directory.as_deref())?;
    let head = host.head(&repo)?;
    let file = SettingsFile::parse(&repo.read(head, FILE_NAME).unwrap_or_default())?;
    let settings = parse(&file.fill_in(arguments)).map_err(misuse)?.settings().unwrap_or_default();
    let mut settings = Settings { working_directory, levels: file.levels, ..settings };
    if let Some(folder) = &settings.working_directory {
        let unread = format!("{}/{FILE_NAME}", folder.display());
        if repo.read(head, &unread).is_some() {
            run.report.notes.push(format!("`{unread}` was not read. Settings belong at the repository's root."));
        }
    }
    host.complete(&mut settings);
    run.output = settings.output.clone();
    run.levels = settings.levels.clone();
    Ok((repo, settings))
}

fn parse(arguments: &[OsString]) -> Result<Command, clap::Error> {
    Cli::try_parse_from(["wouldfail".into()].iter().chain(arguments)).map(|cli| cli.command)
}

fn misuse(error: clap::Error) -> Problem {
    Problem::new(
        format!("Bad setting: {}.", cause_of(&error)),
        "Correct it. `wouldfail help COMMAND` lists the settings.",
    )
}
