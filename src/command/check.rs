//! `wouldfail check`: judge the head against its base.

use std::cell::RefCell;
use std::path::Path;

use anyhow::Result;

use crate::change::{self, Change, Plan, Waivers, place, shown};
use crate::coverage::{self, Measured, Request};
use crate::examine::{self, Docket, LostGuards, Session, Subjects, Survey};
use crate::memory::{id_of, id_of_bytes};
use crate::problem::Problem;
use crate::progress::Progress;
use crate::repo::{Comparison, FileDiff, Repo};
use crate::report::{Finding, Report, Shard, Side, Verdict};
use crate::rule::{Level, Rule};
use crate::settings::{FILE_NAME, Settings, Unit};
use crate::suite::TestFile;

struct Check<'a> {
    repo: &'a Repo,
    settings: &'a Settings,
    progress: &'a dyn Progress,
    survey: &'a Survey<'a>,
    production: Vec<&'a FileDiff>,
    tests: Vec<TestFile<'a>>,
    waivers: Waivers,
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
    let survey = Survey::new(repo, comparison, settings)?;
    report.left_out = survey.left_out();
    report.shard = settings.shard.map(|shard| {
        let files: Vec<_> = survey.files.iter().map(|(file, _)| (&file.path, id_of_bytes(file.new.bytes()))).collect();
        let how = format!(
            "{:?}",
            (
                settings.unit,
                settings.max_changes,
                &settings.only,
                &settings.include,
                &settings.exclude,
                settings.mutate
            )
        );
        Shard { index: shard.index, count: shard.count, run: id_of(&(files, how, &settings.test_command)) }
    });
    report
        .findings
        .extend(survey.files.iter().find(|(file, _)| file.path == FILE_NAME).map(|(file, _)| settings_changed(file)));
    let (production, tests, waivers) = (survey.production(), survey.tests(), Waivers::read(repo, comparison)?);
    let check = Check { repo, settings, progress, survey: &survey, production, tests, waivers };
    let guards = if settings.test_command.is_some() {
        check.with_tests(report)?
    } else {
        check.without_tests(report).map(|()| None)?
    };
    check.report_weakened_tests(guards.as_ref(), report);
    if !settings.mutation_report.is_empty() && settings.shard.is_none_or(|shard| shard.owns(0)) {
        examine::report_foreign_mutants(repo, settings, &check.production, report)?;
    }
    Ok(())
}

impl Check<'_> {
    fn changes(&self, files: &[&FileDiff]) -> Vec<Change> {
        let mut changes = self.survey.changes(files);
        self.waivers.apply(self.repo, files, &mut changes);
        changes
    }

    fn measure(&self, baseline_tree: Option<&Path>) -> Result<Measured> {
        coverage::measure(&Request { repo: self.repo, settings: self.settings, files: &self.production, baseline_tree })
    }

    fn without_tests(&self, report: &mut Report) -> Result<()> {
        let Measured { coverage, notes } = self.measure(None)?;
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
        // Only a file that would block is worth parsing for exemptions.
        let blocked = coverage::findings(&coverage, &self.production, self.settings, &|_, _| false);
        let is_blocked =
            |file: &&FileDiff| blocked.iter().any(|it| it.rule == Rule::UnexecutedFile && it.place.path == file.path);
        let mut excused = self.changes(&self.production.iter().copied().filter(is_blocked).collect::<Vec<_>>());
        excused.retain(|change| matches!(change.plan, Plan::Exempt(_) | Plan::Waived(_)));
        for change in &excused {
            let Plan::Waived(reason) = &change.plan else { continue };
            report.notes.push(format!("`{}:{}` is waived: {reason}", change.place.path, change.place.start_line));
        }
        report.findings.extend(if excused.is_empty() { blocked } else { self.coverage_findings(&coverage, &excused) });
        report.coverage = Some(coverage);
        Ok(())
    }

    fn coverage_findings(&self, coverage: &crate::report::Coverage, explained: &[Change]) -> Vec<Finding> {
        let mut by_path: std::collections::HashMap<&str, Vec<&Change>> = std::collections::HashMap::new();
        explained.iter().for_each(|change| by_path.entry(&change.place.path).or_default().push(change));
        let is_explained = |path: &str, line: u32| {
            by_path.get(path).is_some_and(|all| all.iter().any(|it| it.lines().contains(&line)))
        };
        coverage::findings(coverage, &self.production, self.settings, &is_explained)
    }

    fn with_tests(&self, report: &mut Report) -> Result<Option<LostGuards>> {
        let settings = self.settings;
        let changes = self.changes(&self.production);
        let mut docket =
            Docket::new(if settings.unit == Unit::File { change::join_by_file(changes) } else { changes }, settings)?;
        let project = self.survey.project()?;
        let mut subjects =
            Subjects { written: self.tests.iter().filter_map(TestFile::written).collect(), ..Subjects::default() };
        self.production.iter().for_each(|file| subjects.add_file(file));
        docket.add_subjects(&mut subjects);
        let mut mutants =
            if settings.mutate { examine::changed_mutants(&self.production, &docket) } else { Vec::new() };
        subjects.sites.extend(mutants.iter().flat_map(|placed| placed.sites.clone()));
        let seeks_lost_guards = Rule::GuardLost.level(&settings.levels) != Level::Off
            && settings.only.is_empty()
            && settings.junit.is_empty()
            && settings.shard.is_none_or(|it| it.owns(0));
        let mut guards = seeks_lost_guards
            .then(|| LostGuards::new(&project, &self.production, &self.tests, &mut subjects))
            .flatten();

        let wants_report = !settings.coverage.is_empty() || settings.min_coverage.is_some();
        let is_unmeasured = || wants_report && !self.production.is_empty() && self.measure(None).is_err();
        let from_baseline = RefCell::new(None);
        let mut result: Result<()> = Ok(());
        if docket.needs_tests() || guards.is_some() || !mutants.is_empty() || is_unmeasured() {
            let mut session = Session::new(settings, &project, self.progress, subjects);
            session.needs_baseline |= is_unmeasured();
            session.on_baseline(|tree| {
                *from_baseline.borrow_mut() = Some(self.measure(Some(tree)).map(|it| (self.is_from(tree, &it), it)))
            });
            result = (|| {
                docket.judge(&mut session)?;
                if session.needs_baseline {
                    self.require_baseline(&mut session, &from_baseline)?;
                }
                guards
                    .iter_mut()
                    .try_for_each(|guards| guards.judge(&mut session, self.repo, &self.waivers, &self.tests, report))?;
                let is_open = |verdict| matches!(verdict, Verdict::Guarded | Verdict::Needed | Verdict::Waived);
                mutants.retain(|it| {
                    docket.listed().any(|(change, verdict)| {
                        is_open(verdict)
                            && change.place.path == it.path
                            && it.mutant.lines.clone().any(|line| change.lines().contains(&line))
                    })
                });
                let fates = examine::judge_mutants(&mut session, &mutants)?;
                report.findings.extend(examine::report_survivors(&mutants, &fates));
                report.mutants = settings.mutate.then(|| examine::tally(fates.iter().map(Option::as_ref)));
                Ok(())
            })();
            session.close(report);
        }
        let measured = match from_baseline.take() {
            Some(measured) => measured.map(|(_, measured)| Some(measured)),
            None if self.production.is_empty() || result.is_err() => Ok(None),
            None => self.measure(None).map(Some),
        };
        let coverage = measured.as_ref().ok().and_then(|it| it.as_ref()?.coverage.clone());
        docket.report(settings, coverage.as_ref(), result.is_ok(), report);
        result?;
        report.notes.extend(measured?.into_iter().flat_map(|it| it.notes));
        report.findings.extend(coverage.iter().flat_map(|coverage| self.coverage_findings(coverage, &docket.changes)));
        report.coverage = coverage;
        Ok(guards)
    }

    /// A green baseline is remembered like a verdict, along with the coverage that it wrote.
    fn require_baseline(
        &self,
        session: &mut Session,
        from_baseline: &RefCell<Option<Result<(bool, Measured)>>>,
    ) -> Result<()> {
        let lines: Vec<_> =
            self.production.iter().map(|file| (&file.path, file.changed_lines().collect::<Vec<_>>())).collect();
        let ask = |evidence: &crate::judge::Evidence| {
            evidence.baseline()?;
            match &*from_baseline.borrow() {
                Some(Ok((is_written, measured))) => Ok(is_written.then(|| measured.clone())),
                Some(Err(error)) => Err(vec![crate::judge::Need::Refusal(
                    error
                        .downcast_ref()
                        .cloned()
                        .unwrap_or_else(|| Problem::new(error.to_string(), "Check --coverage.")),
                )]),
                None => Ok(None),
            }
        };
        let written = session.answer_one(&("baseline", lines, &self.settings.coverage), ask)?;
        from_baseline
            .borrow_mut()
            .get_or_insert_with(|| written.flatten().map_or_else(|| self.measure(None), Ok).map(|it| (true, it)));
        Ok(())
    }

    /// Whether the test command wrote any of the reports, so that the checkout does not have them.
    fn is_from(&self, tree: &Path, measured: &Measured) -> bool {
        let modified = |root: &Path, name: &String| root.join(name).metadata().and_then(|it| it.modified()).ok();
        let mut reports = measured.coverage.iter().flat_map(|coverage| &coverage.reports);
        reports.any(|name| modified(tree, name) != modified(&self.repo.root, name))
    }

    fn report_weakened_tests(&self, guards: Option<&LostGuards>, report: &mut Report) {
        for file in self
            .tests
            .iter()
            .filter(|_| self.settings.only.is_empty() && self.settings.shard.is_none_or(|it| it.owns(0)))
        {
            let weakenings = file.weakenings(&self.tests);
            let waivers = (!weakenings.is_empty()).then(|| self.waivers.of_file(self.repo, file.diff));
            for weakening in weakenings {
                let is_rewrite = matches!(weakening.finding.rule, Rule::TestRemoved | Rule::AssertionWeakened);
                let place = &weakening.finding.place;
                match waivers.as_ref().and_then(|it| it.declared(place, weakening.deleted_before)) {
                    _ if is_rewrite && guards.is_some_and(|guards| guards.has_cleared(&weakening.test)) => {}
                    Some(reason) => {
                        report.notes.push(format!("`{}:{}` is waived: {reason}", place.path, place.start_line))
                    }
                    None => report.findings.push(weakening.finding),
                }
            }
        }
    }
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
