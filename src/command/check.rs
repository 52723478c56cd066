//! `wouldfail check`: judge the head against its base.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::change::{self, Change, Plan, Waivers, place, shown};
use crate::coverage::Measured;
use crate::examine::{self, Docket, Gauge, LostGuards, Session, Subjects, Survey};
use crate::mutant::Placed;
use crate::problem::Problem;
use crate::progress::Progress;
use crate::repo::{Comparison, FileDiff, Repo};
use crate::report::{Finding, Place, Report, Side};
use crate::rule::{Level, Rule};
use crate::runner::Project;
use crate::settings::{FILE_NAME, Settings, Unit};
use crate::suite::TestFile;
use crate::syntax;

struct Check<'a> {
    repo: &'a Repo,
    settings: &'a Settings,
    survey: &'a Survey<'a>,
    production: &'a [&'a FileDiff],
    tests: Vec<TestFile<'a>>,
    waivers: Waivers,
    gauge: Gauge<'a>,
}

/// What the tests are asked, in the order in which the budget is spent.
struct Work {
    docket: Docket,
    guards: Option<LostGuards>,
    mutants: Vec<Placed>,
}

/// Fills in `report`. On an error, the report keeps what was learned until then.
pub fn run(
    repo: &Repo,
    comparison: Comparison,
    settings: &Settings,
    progress: &dyn Progress,
    report: &mut Report,
) -> Result<()> {
    report.base = Some(comparison.base.to_string());
    report.head = Some(repo.head_commit()?.to_string());
    let survey = &Survey::new(repo, comparison, settings)?;
    report.left_out = survey.left_out();
    report.shard = survey.shard(settings, &"check");
    report
        .findings
        .extend(survey.files.iter().find(|(file, _)| file.path == FILE_NAME).map(|(file, _)| settings_changed(file)));
    let (production, waivers) = (&survey.production(), Waivers::read(repo, comparison)?);
    let check = Check {
        repo,
        settings,
        survey,
        production,
        tests: survey.tests(),
        waivers,
        gauge: Gauge::new(repo, settings, production),
    };
    let guards = match settings.test_command {
        Some(_) => check.with_tests(progress, report)?,
        None => check.without_tests(report).map(|()| None)?,
    };
    if settings.is_first_shard() && settings.only.is_empty() {
        check.report_weakened_tests(guards.as_ref(), report);
    }
    if settings.is_first_shard() && !settings.mutation_report.is_empty() {
        examine::report_foreign_mutants(repo, settings, production, report)?;
    }
    Ok(())
}

impl Check<'_> {
    fn changes(&self, files: &[&FileDiff]) -> Vec<Change> {
        let mut changes = self.survey.changes(files);
        self.waivers.apply(self.repo, files, &mut changes);
        changes
    }

    fn without_tests(&self, report: &mut Report) -> Result<()> {
        let Measured { coverage, notes } = self.gauge.measure()?;
        report.notes.extend(notes);
        let Some(coverage) = coverage else {
            if self.production.is_empty() || !self.settings.mutation_report.is_empty() {
                return Ok(());
            }
            let fix = "Give --test-command to undo each change and run the tests, or --coverage to see which changed lines ran.";
            return Err(
                Problem::new("There is nothing to check with: no test command, and no coverage report.", fix).into()
            );
        };
        let findings = self.gauge.findings(&coverage, &[]);
        let mut excused = self.changes(&self.worth_parsing(&findings));
        excused.retain(|change| matches!(change.plan, Plan::Exempt(_) | Plan::Waived(_)));
        for change in &excused {
            let Plan::Waived(reason) = &change.plan else { continue };
            report.notes.push(waiver_note(&change.place, reason));
        }
        report.findings.extend(if excused.is_empty() { findings } else { self.gauge.findings(&coverage, &excused) });
        report.coverage = Some(coverage);
        Ok(())
    }

    /// Parsing costs more than coverage does, so it is kept for files with a waiver, for files that would block and
    /// may hold something exempt, and for the files that their code may have moved from.
    fn worth_parsing(&self, findings: &[Finding]) -> Vec<&FileDiff> {
        let blocked: HashSet<_> =
            findings.iter().filter(|it| it.rule == Rule::UnexecutedFile).map(|it| &it.place.path).collect();
        let removals = self
            .production
            .iter()
            .flat_map(|file| file.hunks.iter().filter(|it| it.old.len() > it.new.len() + 1).map(move |it| (file, it)));
        let removed: HashMap<_, _> = removals
            .flat_map(|(file, hunk)| hunk.old.clone().map(move |line| (file.old.line_bytes(line), &file.path)))
            .collect();
        let mut wanted = HashSet::new();
        for file in self.production.iter().filter(|file| blocked.contains(&file.path)) {
            let lines =
                file.changed_lines().map(|line| file.new.line_bytes(line)).filter(|line| line.trim_ascii().len() > 8);
            let donors: Vec<_> = lines.filter_map(|line| removed.get(line).copied()).collect();
            let mut own = self.survey.changes(&[&syntax::lines::abridged(file)]);
            self.waivers.apply(self.repo, &[file], &mut own);
            if !donors.is_empty() || own.iter().any(|it| matches!(it.plan, Plan::Exempt(_) | Plan::Waived(_))) {
                wanted.extend(donors.into_iter().chain([&file.path]));
            }
        }
        self.production
            .iter()
            .copied()
            .filter(|file| wanted.contains(&file.path) || self.waivers.are_declared_in(file))
            .collect()
    }

    fn with_tests(&self, progress: &dyn Progress, report: &mut Report) -> Result<Option<LostGuards>> {
        let (settings, project) = (self.settings, self.survey.project(self.settings)?);
        let (mut work, subjects) = self.work(&project)?;
        let needs_report = self.gauge.needs_baseline();
        let mut result = Ok(());
        if work.docket.needs_tests() || work.guards.is_some() || !work.mutants.is_empty() || needs_report {
            let mut session = Session::new(settings, &project, progress, subjects);
            session.needs_baseline |= needs_report;
            session.on_baseline(|tree| self.gauge.visit(tree));
            result = self.experiment(&mut session, &mut work, report);
            session.close(report);
        }
        let measured = result.and_then(|()| (!self.production.is_empty()).then(|| self.gauge.measure()).transpose());
        let coverage = measured.as_ref().ok().and_then(|it| it.as_ref()?.coverage.clone());
        work.docket.report(settings, coverage.as_ref(), measured.is_ok(), report);
        report.notes.extend(measured?.into_iter().flat_map(|it| it.notes));
        report
            .findings
            .extend(coverage.iter().flat_map(|coverage| self.gauge.findings(coverage, &work.docket.changes)));
        report.coverage = coverage;
        Ok(work.guards)
    }

    /// What to ask of the tests, and all that the lab may edit or probe for it.
    fn work(&self, project: &Project) -> Result<(Work, Subjects)> {
        let settings = self.settings;
        let mut changes = self.changes(self.production);
        self.survey.mark_memoised(&mut changes);
        let docket =
            Docket::new(if settings.unit == Unit::File { change::join_by_file(changes) } else { changes }, settings)?;
        let mut subjects =
            Subjects { written: self.tests.iter().filter_map(TestFile::written).collect(), ..Subjects::default() };
        self.production.iter().for_each(|file| subjects.add_file(file));
        docket.add_subjects(&mut subjects);
        let mutants = if settings.mutate { examine::changed_mutants(self.production, &docket) } else { Vec::new() };
        subjects.sites.extend(mutants.iter().flat_map(|placed| placed.sites.clone()));
        let is_whole_check = settings.only.is_empty() && settings.junit.is_empty() && settings.is_first_shard();
        let seeks_lost_guards = is_whole_check && Rule::GuardLost.level(&settings.levels) != Level::Off;
        let guards =
            seeks_lost_guards.then(|| LostGuards::new(project, self.production, &self.tests, &mut subjects)).flatten();
        Ok((Work { docket, guards, mutants }, subjects))
    }

    fn experiment(&self, session: &mut Session, work: &mut Work, report: &mut Report) -> Result<()> {
        work.docket.judge(session)?;
        if session.needs_baseline {
            self.gauge.require_baseline(session).inspect_err(|_| work.docket.withdraw())?;
        }
        if session.lacks_baseline() {
            work.docket.withdraw();
            report.notes.push("The budget ran out before the suite had finished once.".to_owned());
            return Ok(());
        }
        if let Some(guards) = &mut work.guards {
            guards.judge(session, self.repo, &self.waivers, &self.tests, report)?;
        }
        if self.settings.mutate {
            examine::judge_mutants(session, &work.mutants, &work.docket, report)?;
        }
        Ok(())
    }

    fn report_weakened_tests(&self, guards: Option<&LostGuards>, report: &mut Report) {
        for file in &self.tests {
            let weakenings = file.weakenings(&self.tests);
            let waivers = (!weakenings.is_empty()).then(|| self.waivers.of_file(self.repo, file.diff));
            for weakening in weakenings {
                let is_rewrite = matches!(weakening.finding.rule, Rule::TestRemoved | Rule::AssertionWeakened);
                let place = &weakening.finding.place;
                match waivers.as_ref().and_then(|it| it.declared(place, weakening.deleted_before)) {
                    _ if is_rewrite && guards.is_some_and(|guards| guards.has_cleared(&weakening.test)) => {}
                    Some(reason) => report.notes.push(waiver_note(place, &reason)),
                    None => report.findings.push(weakening.finding),
                }
            }
        }
    }
}

fn waiver_note(place: &Place, reason: &str) -> String {
    format!("`{}:{}` is waived: {reason}", place.path, place.start_line)
}

fn settings_changed(file: &FileDiff) -> Finding {
    let lines = file.hunks.first().map_or(1..2, |hunk| hunk.new.start.min(file.new.line_count().max(1))..hunk.new.end);
    let diff = file.hunks.iter().flat_map(|it| {
        [shown(&file.old, it.old.clone(), Side::Removed), shown(&file.new, it.new.clone(), Side::Added)].concat()
    });
    Finding {
        diff: diff.take(24).collect(),
        advice: vec!["Review it as you would a change to the workflow: it decides what is checked.".to_owned()],
        ..Finding::new(
            Rule::SettingsChanged,
            place(&file.path, lines),
            format!("This pull request changes `{FILE_NAME}`, and was judged by the new settings."),
        )
    }
}
