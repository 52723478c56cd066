//! One scratch tree with its hooks, running one experiment at a time.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, Result};

use super::record::Recording;
use super::shell::Shell;
use super::tree::Tree;
use super::watch::{Watch, exit_code};
use super::{
    Ending, Experiment, FailureKind, Lab, Outcome, Selection, TestId, disk, environment, neighbours::link_neighbours,
};
use crate::edit::{self, Edit};
use crate::problem::Problem;
use crate::runner::{self, Bench, Event, Plan, Probes, RUNNERS, Watched};
use crate::syntax::{self, Source};
use crate::text::Text;

pub struct Worker<'a> {
    lab: &'a Lab,
    home: PathBuf,
    tree: Tree<'a>,
    bench: Bench<'a>,
    shell: Shell,
    /// Changed files that the template holds in another version than the judged one.
    overrides: BTreeMap<String, Option<Vec<u8>>>,
    warm_runner: Option<Child>,
    can_stay_warm: bool,
    is_planted: bool,
}

/// Runs the setup command in a tree of its own, and returns that tree's root.
pub fn set_up(lab: &Lab, command: &str) -> Result<PathBuf> {
    let mut worker = Worker::without_hooks(lab, "setup", command)?;
    worker.tree.prepare(worker.overrides.clone())?;
    let outcome = worker.execute(&Experiment::default(), false, &AtomicBool::new(false))?;
    let cause = match outcome.ending {
        Ending::Exited(0) => return Ok(worker.tree.root.clone()),
        Ending::Exited(code) => format!("The setup command `{command}` failed with exit code {code}."),
        _ => format!("The setup command `{command}` did not finish."),
    };
    let problem = Problem::new(cause, "Mend setup-command. It runs in a copy of the checkout, before the first test.");
    Err(problem.with_output(&outcome.output).with_missing_tool().into())
}

impl<'a> Worker<'a> {
    pub fn new(lab: &'a Lab, index: usize) -> Result<Self> {
        Self::with_hooks(lab, index).map_err(disk::explained)
    }

    fn with_hooks(lab: &'a Lab, index: usize) -> Result<Self> {
        let mut worker = Self::without_hooks(lab, &index.to_string(), &lab.brief.command)?;
        for runner in RUNNERS {
            (runner.install)(&worker.bench, &mut worker.shell.environment, &mut worker.shell.command)?;
        }
        worker.can_stay_warm = lab.brief.stays_warm && runner::can_stay_warm(&lab.brief.command);
        worker.tree.keeps_times = worker.can_stay_warm && !lab.brief.command.contains(" run ");
        Ok(worker)
    }

    fn without_hooks(lab: &'a Lab, name: &str, command: &str) -> Result<Self> {
        let (brief, home) = (&lab.brief, lab.home.join(name));
        // The tree keeps the checkout's name, which some tests and tools rely on.
        let root = home.join("tree").join(brief.project.checkout.file_name().unwrap_or("root".as_ref()));
        for folder in ["hooks", "tmp"] {
            fs::create_dir_all(home.join(folder))?;
        }
        let tree = Tree::new(lab.template(), root.clone(), &brief.project.files)?;
        link_neighbours(&brief.project, command, &root)?;
        let differs = |(path, judged): &(&String, &Option<Vec<u8>>)| fs::read(root.join(path)).ok() != **judged;
        let overrides =
            brief.sources.iter().filter(differs).map(|(path, judged)| (path.clone(), judged.clone())).collect();
        let shell = Shell {
            command: environment::moved(command.into(), &lab.origins, &root).to_string_lossy().into_owned(),
            environment: environment::for_tree(&lab.origins, &root, &home.join("tmp")),
            folder: root.join(&brief.working_directory),
            log: home.join("output"),
        };
        let bench = Bench { root, hooks: home.join("hooks"), project: &brief.project };
        Ok(Self {
            lab,
            home,
            tree,
            bench,
            shell,
            overrides,
            warm_runner: None,
            can_stay_warm: false,
            is_planted: false,
        })
    }

    pub fn root(&self) -> &Path {
        &self.tree.root
    }

    pub fn run(&mut self, experiment: &Experiment, called_off: &AtomicBool) -> Result<Outcome> {
        self.run_with_fair_limits(experiment, called_off).map_err(disk::explained)
    }

    /// A test that overruns is timed by itself with no edit, and gets the run again if that shows it to need more.
    fn run_with_fair_limits(&mut self, experiment: &Experiment, called_off: &AtomicBool) -> Result<Outcome> {
        loop {
            let outcome = self.edit_and_execute(experiment, called_off)?;
            let overran = outcome.failures.iter().rfind(|it| it.kind == FailureKind::Hang).map(|it| &it.test);
            let is_doubtful =
                |test: &&TestId| outcome.ending == Ending::TimedOut && self.lab.limits().may_be_tight(test);
            let Some(test) = overran.filter(is_doubtful) else { return Ok(outcome) };
            let had = self.lab.limits().of_test(experiment, test).map(|limit| limit.mul_f32(1.5));
            let alone = Experiment { old_tests: experiment.old_tests, ..Experiment::only(std::slice::from_ref(test)) };
            if self.edit_and_execute(&alone, called_off)?.ending == Ending::Abandoned {
                return Ok(Outcome::default());
            }
            if self.lab.limits().of_test(experiment, test) <= had {
                return Ok(outcome);
            }
        }
    }

    fn edit_and_execute(&mut self, experiment: &Experiment, called_off: &AtomicBool) -> Result<Outcome> {
        let probes = if experiment.probes { self.probe_edits() } else { Vec::new() };
        let old_tests = self.lab.brief.old_tests.iter().filter(|_| experiment.old_tests);
        let edits = edit::combined(experiment.edits.iter().chain(&probes).chain(old_tests).cloned());
        let mut files = self.overrides.clone();
        for own in edits.chunk_by(|a, b| a.path == b.path) {
            let path = &own[0].path;
            let judged =
                self.lab.brief.sources.get(path).with_context(|| format!("{path} is not among the judged files"))?;
            files.insert(path.clone(), Some(edit::apply_and_mend(path, judged.as_deref().unwrap_or_default(), own)));
        }
        self.tree.prepare(files)?;
        if self.lab.needs_planting.load(Ordering::Relaxed) && !self.is_planted {
            self.plant()?;
        }
        let is_warm =
            self.can_stay_warm && experiment.tests != Selection::All && edits.iter().all(|it| it.path.ends_with(".py"));
        let mut outcome = self.execute(experiment, is_warm, called_off)?;
        // Silence from a command that had no reason to fail means that it hid the hook.
        let is_silent = outcome.sessions.0 == 0
            && (outcome.ending == Ending::Exited(0) || edits.is_empty() && outcome.ending == Ending::Exited(1));
        if is_silent && self.plant()? {
            self.lab.needs_planting.store(true, Ordering::Relaxed);
            outcome = self.execute(experiment, false, called_off)?;
        }
        if experiment.edits.is_empty() && outcome.ending != Ending::Abandoned {
            self.lab.limits().learn(experiment, &outcome);
        }
        outcome.is_survey = experiment.edits.is_empty() && !matches!(experiment.tests, Selection::Only(_));
        outcome.instrumented = !probes.is_empty();
        outcome.loaded.extend(
            probes
                .into_iter()
                .filter(|_| outcome.reach.len() + outcome.reached_outside_tests.len() > 0)
                .map(|it| (it.path, true))
                .collect::<Vec<_>>(),
        );
        outcome.output = outcome.output.replace(&format!("{}/", self.tree.root.display()), "");
        Ok(outcome)
    }

    /// Whether there was anywhere new to put the hook.
    fn plant(&mut self) -> Result<bool> {
        self.is_planted = true;
        let pattern =
            |folder: &str| format!("{}/{folder}/lib/*/site-packages/*.dist-info/RECORD", self.shell.folder.display());
        let records = crate::glob::expand(&self.tree.root, &[".tox/*", ".nox/*", ".venv"].map(pattern))?;
        let made_since = records.iter().filter_map(|record| record.ancestors().nth(2)).map(Path::to_owned);
        let folders: Vec<_> = self.tree.environments.iter().cloned().chain(made_since).collect();
        Ok(!runner::plant_python_hook(&self.bench, &folders)?.is_empty())
    }

    /// Probes as source text, for the languages whose hooks cannot add them.
    fn probe_edits(&self) -> Vec<Edit> {
        let sites: Vec<_> = self.lab.brief.sites.iter().enumerate().collect();
        let of_file = |sites: &[(usize, &crate::syntax::Site)]| {
            let path = sites[0].1.path.as_str();
            let write = RUNNERS.iter().find(|runner| runner.extensions.contains(&syntax::extension(path)))?.probe?;
            let source = Source::parse(path, Text::new(self.lab.brief.sources.get(path)?.clone()?))?;
            let sites = sites.iter().map(|(index, site)| (*index, site.offset)).collect();
            Some(write(&self.bench, &Probes { path, source: &source, sites }))
        };
        sites.chunk_by(|a, b| a.1.path == b.1.path).filter_map(of_file).flatten().collect()
    }

    fn execute(&mut self, experiment: &Experiment, is_warm: bool, called_off: &AtomicBool) -> Result<Outcome> {
        let plan = self.plan(experiment, is_warm);
        fs::remove_dir_all(&plan.scratch).ok();
        fs::create_dir(&plan.scratch)?;
        fs::write(self.bench.hooks.join("plan.json"), serde_json::to_vec(&plan)?)?;
        fs::write(&self.shell.log, "")?;
        for stale in self.junit_reports()? {
            fs::remove_file(stale)?;
        }
        let started = Instant::now();
        let mut recording = Recording::new(self.lab, &self.bench, experiment, &plan.events, plan.scratch.join("stop"))?;
        let mut child = match self.warm_runner.take_if(|_| is_warm) {
            Some(runner) => runner,
            None => self.shell.start(self.lab, if is_warm { Stdio::piped() } else { Stdio::null() })?,
        };
        child.stdin.as_mut().map(|requests| requests.write_all(b"\n"));
        let watch = Watch { lab: self.lab, home: &self.home, shell: &self.shell, experiment, called_off };
        let ending = watch.until_over(&mut child, is_warm, &mut recording)?;
        self.read_junit(&mut recording)?;
        let was_forked = recording.forked.is_some();
        let outcome = recording.finish(if ending == Ending::TimedOut { FailureKind::Hang } else { FailureKind::Crash });
        if is_warm && was_forked && exit_code(&mut child).is_none() {
            self.warm_runner = Some(child);
        } else if is_warm {
            self.lab.processes.end(child.id() as i32, || exit_code(&mut child).is_some());
            self.can_stay_warm = false;
            if ending != Ending::Abandoned {
                return self.execute(experiment, false, called_off);
            }
        }
        self.lab.processes.reap(Some(&self.home));
        let outcome = Outcome { ending, time: started.elapsed(), output: self.shell.output(), ..outcome };
        disk::require_it_had_room(&self.home, &outcome)?;
        Ok(outcome)
    }

    fn junit_reports(&self) -> Result<Vec<PathBuf>> {
        let moved = |glob: &String| {
            environment::moved(glob.into(), &self.lab.origins, &self.tree.root).to_string_lossy().into_owned()
        };
        crate::glob::expand(&self.shell.folder, &self.lab.brief.junit.iter().map(moved).collect::<Vec<_>>())
    }

    fn read_junit(&self, recording: &mut Recording) -> Result<()> {
        for report in self.junit_reports()? {
            let events = runner::read_junit(&report).unwrap_or_else(|error| {
                let name = report.strip_prefix(&self.tree.root).unwrap_or(&report).display();
                vec![Event::Broken {
                    faults: vec![runner::Fault {
                        message: format!("{name} cannot be read: {error}"),
                        ..Default::default()
                    }],
                }]
            });
            recording.outcome.junit_reports += 1;
            [Event::Session {}]
                .into_iter()
                .chain(events)
                .chain([Event::Done {}])
                .try_for_each(|event| recording.take(event))?;
        }
        Ok(())
    }

    fn plan(&self, experiment: &Experiment, is_warm: bool) -> Plan {
        let brief = &self.lab.brief;
        // A run with probes surveys every source. Any other only has to use its own edits.
        let is_watched = |path: &&String| experiment.probes || self.tree.differs(path);
        let watch = |path: &String| {
            let first = brief.sites.partition_point(|site| site.path < *path);
            let probes = brief.sites[first..].iter().take_while(|site| experiment.probes && site.path == *path);
            Watched { path: path.clone(), probes: (first..).zip(probes.map(|site| site.line)).collect() }
        };
        let watched: Vec<_> = brief.sources.keys().filter(is_watched).map(watch).collect();
        let names: HashSet<_> = watched.iter().map(|file| Path::new(&file.path).file_name()).collect();
        let namesakes =
            brief.project.files.iter().filter(|path| names.contains(&Path::new(path).file_name())).cloned().collect();
        let (tests, written) = match &experiment.tests {
            Selection::All => (None, None),
            Selection::Only(tests) => (Some(tests.iter().map(|test| test.to_string()).collect()), None),
            Selection::Written(files) => (None, Some(files.clone())),
        };
        Plan {
            root: self.tree.root.clone(),
            origins: self.lab.origins.clone(),
            events: self.home.join("events"),
            scratch: self.home.join("run"),
            tests,
            written,
            edited: !experiment.edits.is_empty(),
            stops: experiment.stops,
            records: experiment.edits.is_empty(),
            probes: if experiment.probes { brief.sites.len() } else { 0 },
            watched,
            packages: brief.project.packages.clone(),
            namesakes,
            serves: is_warm,
            tracks_reads: brief.tracks_reads,
        }
    }
}
