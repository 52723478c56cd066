//! Changed-line coverage for one check: from the checkout's reports, or from those that the baseline wrote.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::session::Session;
use crate::change::Change;
use crate::coverage::{self, Measured, Request};
use crate::judge::{Evidence, Need};
use crate::problem::Problem;
use crate::repo::{FileDiff, Repo};
use crate::report::{Coverage, Finding};
use crate::settings::Settings;

pub struct Gauge<'a> {
    repo: &'a Repo,
    settings: &'a Settings,
    files: &'a [&'a FileDiff],
    /// What the test command's own reports say.
    written: RefCell<Option<Result<Measured, Problem>>>,
}

impl<'a> Gauge<'a> {
    pub fn new(repo: &'a Repo, settings: &'a Settings, files: &'a [&'a FileDiff]) -> Self {
        Self { repo, settings, files, written: RefCell::default() }
    }

    fn measure_in(&self, baseline_tree: Option<&Path>) -> Result<Measured> {
        coverage::measure(&Request { repo: self.repo, settings: self.settings, files: self.files, baseline_tree })
    }

    pub fn measure(&self) -> Result<Measured> {
        self.written.borrow().clone().map_or_else(|| self.measure_in(None), |written| Ok(written?))
    }

    /// Whether coverage is asked for, and only the test command can supply it.
    pub fn needs_baseline(&self) -> bool {
        let is_asked_for = !self.settings.coverage.is_empty() || self.settings.min_coverage.is_some();
        is_asked_for && !self.files.is_empty() && self.measure_in(None).is_err()
    }

    /// Reads the scratch tree as the baseline left it.
    pub fn visit(&self, tree: &Path) {
        let modified = |root: &Path, name: &String| root.join(name).metadata().and_then(|it| it.modified()).ok();
        let is_written = |measured: &Measured| {
            measured
                .coverage
                .iter()
                .flat_map(|it| &it.reports)
                .any(|name| modified(tree, name) != modified(&self.repo.root, name))
        };
        let measured = (!self.files.is_empty()).then(|| self.measure_in(Some(tree)).map_err(Problem::from));
        *self.written.borrow_mut() = measured.filter(|it| it.as_ref().map_or(true, is_written));
    }

    /// Requires a green baseline. That is remembered like a verdict, along with the coverage that it wrote.
    pub fn require_baseline(&self, session: &mut Session) -> Result<()> {
        let lines: Vec<_> =
            self.files.iter().map(|file| (&file.path, file.changed_lines().collect::<Vec<_>>())).collect();
        let ask = |evidence: &Evidence| {
            // Probes in the source would be measured with it.
            if evidence.baseline()?.instrumented && self.written.borrow().is_some() {
                evidence.of(crate::lab::Experiment::default())?;
            }
            self.written.borrow().clone().transpose().map_err(|problem| vec![Need::Refusal(problem)])
        };
        let written = session.answer_one(&("baseline", lines, &self.settings.coverage), ask)?;
        if let Some(written) = written.flatten() {
            *self.written.borrow_mut() = Some(Ok(written));
        }
        Ok(())
    }

    /// Lines of `explained` changes give no finding of their own.
    pub fn findings(&self, coverage: &Coverage, explained: &[Change]) -> Vec<Finding> {
        let mut by_path: HashMap<&str, Vec<&Change>> = HashMap::new();
        explained.iter().for_each(|change| by_path.entry(&change.place.path).or_default().push(change));
        let is_explained = |path: &str, line: u32| {
            by_path.get(path).is_some_and(|all| all.iter().any(|it| it.lines().contains(&line)))
        };
        coverage::findings(coverage, self.files, self.settings, &is_explained)
    }
}
