//! What every command does around its pipeline: conclude, write the reports, and pick the exit code.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;

use crate::cancel;
use crate::problem::Problem;
use crate::repo::{Head, Oid, Repo};
use crate::report::{self, Conclusion, FORMAT_VERSION, Finding, Links, Report};
use crate::rule::{Level, Levels, Rule};
use crate::settings::{FailOn, Output, Settings};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Pass = 0,
    Blocked = 1,
    CannotJudge = 2,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// What differs between a run from a shell and a run as the Action. The defaults are the shell's.
pub trait Host {
    /// The version that is judged.
    fn head(&self, _: &Repo) -> Result<Head> {
        Ok(Head::WorkingTree)
    }

    fn base(&self, repo: &mut Repo, settings: &Settings) -> Result<Oid> {
        repo.merge_base(settings.base.as_deref())
    }

    /// Fills in the defaults that depend on the host.
    fn complete(&self, _: &mut Settings) {}

    /// Adds what only this host knows of how to fix a problem.
    fn advise(&self, _: &mut Problem) {}

    fn links(&self, _: &Report) -> Option<Links> {
        None
    }

    /// Hands over the finished report, once its files are written.
    fn publish(&self, _: &Run) -> Result<()> {
        Ok(())
    }
}

pub struct Terminal;

impl Host for Terminal {}

/// A report in the making, and what is known so far of how to finish it.
pub struct Run {
    pub report: Report,
    pub output: Output,
    pub levels: Levels,
}

impl Run {
    /// Runs `pipeline`, and reports whatever became of it.
    pub fn drive(host: &dyn Host, output: Output, pipeline: impl FnOnce(&mut Run) -> Result<()>) -> Exit {
        let started = Instant::now();
        let mut run = Self { report: Report::default(), output, levels: Levels::new() };
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            cancel::listen()?;
            pipeline(&mut run)
        }));
        match outcome {
            // The signal may have ended a step in a way that reads like a fault of the project.
            Ok(_) if cancel::requested() => run.fail(Problem::new(
                "The run was cancelled.",
                "Run it again. Verdicts that were finished are remembered.",
            )),
            Ok(Ok(())) => {}
            Ok(Err(error)) => run.fail(error.into()),
            Err(_) => run.fail(Problem::new("wouldfail crashed.", "Please report this, with the log.")),
        }
        run.report.stats.seconds += started.elapsed().as_secs_f64();
        run.conclude();
        run.report.problem.iter_mut().for_each(|problem| host.advise(problem));
        if let Err(problem) = run.write_files(host) {
            // The files that can be written must not keep a conclusion that the exit code contradicts.
            run.fail(problem);
            run.write_files(host).ok();
        }
        if let Err(error) = host.publish(&run) {
            run.fail(error.into());
            run.write_files(host).ok();
        }
        report::print(&report::terminal(&run.report, run.output.fail_on));
        run.exit()
    }

    /// Records why the run cannot be judged. The first cause stands.
    fn fail(&mut self, problem: Problem) {
        match &self.report.problem {
            Some(_) => self.report.notes.push(problem.cause),
            None => self.report.problem = Some(problem),
        }
        self.report.conclusion = Conclusion::CannotJudge;
    }

    fn conclude(&mut self) {
        let report = &mut self.report;
        for finding in &mut report.findings {
            finding.level = self.levels.get(&finding.rule).copied().unwrap_or(finding.level);
        }
        report.findings.retain(|finding| finding.level != Level::Off);
        // Survivors come with the most telling first, and stay so.
        let place = |finding: &Finding| (finding.rule != Rule::SurvivedMutant).then(|| finding.place.clone());
        report.findings.sort_by_cached_key(|finding| (Reverse(finding.level), finding.rule, place(finding)));
        report.version = FORMAT_VERSION;
        let blocked = report.findings.iter().any(|finding| self.output.fail_on.counts(finding.level));
        report.conclusion = match (&report.problem, blocked) {
            (Some(_), _) => Conclusion::CannotJudge,
            (None, true) => Conclusion::Fail,
            (None, false) => Conclusion::Pass,
        };
    }

    /// Tries every file, and returns the first failure.
    fn write_files(&self, host: &dyn Host) -> Result<(), Problem> {
        let (report, output) = (&self.report, &self.output);
        [
            write(output.json.as_deref(), || Ok(serde_json::to_string_pretty(report)? + "\n")),
            write(output.sarif.as_deref(), || report::sarif(report)),
            write(output.markdown.as_deref(), || report::markdown(report, output.fail_on, host.links(report))),
        ]
        .into_iter()
        .collect()
    }

    fn exit(&self) -> Exit {
        match self.report.conclusion {
            Conclusion::CannotJudge => Exit::CannotJudge,
            Conclusion::Fail if self.output.fail_on != FailOn::Never => Exit::Blocked,
            Conclusion::Fail | Conclusion::Pass => Exit::Pass,
        }
    }
}

fn write(path: Option<&Path>, render: impl FnOnce() -> Result<String>) -> Result<(), Problem> {
    let Some(path) = path else { return Ok(()) };
    let text = render()?;
    let create = || path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create(path));
    // Half a report must not be read as a whole one.
    let fill = |mut file: File| file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(0)));
    create().and_then(fill).map_err(|error| {
        Problem::new(
            format!("The report `{}` cannot be written: {error}.", path.display()),
            "Name a file in a folder that can be written to, on a disk with room for it.",
        )
    })
}
