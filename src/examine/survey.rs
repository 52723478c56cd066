//! Sorts the files of a diff into production code, tests and what is left out.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::vocabulary::Vocabulary;
use crate::change::{self, Change, FileRole, Memoised, Roles};
use crate::memory::{id_of, id_of_bytes};
use crate::repo::{Comparison, FileDiff, FileKind, Head, Repo};
use crate::report::{LeftOut, Report, Shard};
use crate::runner::Project;
use crate::settings::{FILE_NAME, Settings, Unit};
use crate::suite::TestFile;
use crate::syntax::{self, Outline, Source};
use crate::text::Text;

const MEMOISERS: [&str; 8] =
    ["cache", "_cache", "lru_cache", "cached_property", "memoize", "Once", "OnceLock", "LazyLock"];
/// A larger file among the tests is a recording, not something written.
const MAX_TEST_FILE_BYTES: u64 = 2 << 20;

pub struct Survey<'a> {
    repo: &'a Repo,
    pub roles: Roles,
    pub files: Vec<(FileDiff, FileRole)>,
    /// Read only if a name has to be looked up.
    sources: OnceCell<Vocabulary>,
}

impl<'a> Survey<'a> {
    pub fn new(repo: &'a Repo, comparison: Comparison, settings: &Settings) -> Result<Self> {
        let roles = Roles::new(repo, settings)?;
        let is_read = |path: &str| match roles.of_path(path) {
            FileRole::Production => true,
            FileRole::Test => repo.root.join(path).metadata().map_or(true, |it| it.len() < MAX_TEST_FILE_BYTES),
            FileRole::LeftOut(_) => path == FILE_NAME,
        };
        let files = repo.changed_files(comparison, &is_read)?.into_iter().map(|file| {
            let role = roles.of_file(repo, &file);
            (file, role)
        });
        Ok(Self { repo, files: files.collect(), roles, sources: OnceCell::new() })
    }

    /// Today's tree, for a job that has no base and is nothing without tests.
    pub fn of_today(repo: &'a Repo, head: Head, settings: &Settings, report: &mut Report) -> Result<Self> {
        let tip = repo.head_commit()?;
        report.head = Some(tip.to_string());
        settings.require_test_command()?;
        Self::new(repo, Comparison { base: tip, head }, settings)
    }

    pub fn production(&self) -> Vec<&FileDiff> {
        self.files.iter().filter(|(_, role)| *role == FileRole::Production).map(|(file, _)| file).collect()
    }

    pub fn tests(&self) -> Vec<TestFile<'_>> {
        let has_inline_tests = |file: &FileDiff| {
            file.path.ends_with(".rs") && [&file.old, &file.new].iter().any(|it| it.all().contains("test]"))
        };
        let tests = self.files.iter().filter(|(file, role)| {
            file.kind == FileKind::Text
                && (*role == FileRole::Test || *role == FileRole::Production && has_inline_tests(file))
        });
        tests.map(|(file, role)| TestFile::new(file, *role == FileRole::Production)).collect()
    }

    pub fn left_out(&self) -> Vec<LeftOut> {
        let mut counts = BTreeMap::new();
        for (_, role) in &self.files {
            match role {
                FileRole::Production => {}
                FileRole::Test => *counts.entry("tests").or_default() += 1,
                FileRole::LeftOut(reason) => *counts.entry(*reason).or_default() += 1,
            }
        }
        counts.into_iter().map(|(reason, files)| LeftOut { reason: reason.to_owned(), files }).collect()
    }

    /// Names a sharded run by what it judges and how, so that `merge` can refuse shards that do not belong together.
    pub fn shard(&self, settings: &Settings, scope: &impl serde::Serialize) -> Option<Shard> {
        let shard = settings.shard?;
        let files: Vec<_> = self
            .files
            .iter()
            .filter(|(_, role)| !matches!(role, FileRole::LeftOut(_)))
            .map(|(file, _)| (&file.path, id_of_bytes(file.new.bytes())))
            .collect();
        let how = (
            settings.unit == Unit::File,
            settings.max_changes,
            &settings.only,
            &settings.include,
            &settings.exclude,
            settings.mutate,
        );
        let how = (
            how,
            &settings.coverage,
            settings.min_coverage,
            &settings.test_paths,
            &settings.working_directory,
            &settings.levels,
        );
        Some(Shard { index: shard.index, count: shard.count, run: id_of(&(scope, files, how, &settings.test_command)) })
    }

    pub fn changes(&self, files: &[&FileDiff]) -> Vec<Change> {
        change::find(files, &|own, names| self.mentioning(own, names).next().is_some())
    }

    /// The files other than `own` that have all of these words.
    fn mentioning(&self, own: &str, names: &[&str]) -> impl Iterator<Item = &String> {
        let read = || {
            let paths = self
                .paths()
                .unwrap_or_default()
                .into_iter()
                .filter(|path| syntax::line_comment(path).is_some() || crate::memory::is_configuration(path));
            let mut vocabulary = Vocabulary::default();
            for path in paths {
                let Ok(text) = std::fs::read_to_string(self.repo.root.join(&path)) else { continue };
                vocabulary.add(path, &text);
            }
            vocabulary
        };
        self.sources.get_or_init(read).files_with(names).filter(move |path| *path != own)
    }

    /// Marks the changes whose function another file may call from behind a cache.
    pub fn mark_memoised(&self, changes: &mut [Change]) {
        let read = |path: &str| {
            let source = Source::parse(path, Text::new(self.repo.read(Head::WorkingTree, path)?))?;
            Some(Memoised::of(&Outline::of(&source)))
        };
        let mut files = HashMap::new();
        for change in changes.iter_mut().filter(|change| !change.outlives && change.plan.needs_tests()) {
            let Some(function) = &change.function else { continue };
            change.outlives = MEMOISERS.iter().any(|sign| {
                self.mentioning(&change.place.path, &[sign, function]).any(|path| {
                    let memoised = files.entry(path.clone()).or_insert_with(|| read(path));
                    memoised.as_ref().is_some_and(|it| it.calls(function))
                })
            });
        }
    }

    /// Tracked files and new ones.
    fn paths(&self) -> Result<BTreeSet<String>> {
        let mut paths: BTreeSet<_> = self.repo.tracked_files()?.into_iter().collect();
        for (file, _) in &self.files {
            paths.remove(file.old_path.as_ref().unwrap_or(&file.path));
            paths.extend((!file.deleted).then(|| file.path.clone()));
        }
        Ok(paths)
    }

    pub fn project(&self, settings: &Settings) -> Result<Project> {
        let mut paths = self.paths()?;
        // The check's own output, left by an earlier run, is not part of the project.
        let output = &settings.output;
        let own = [&output.json, &output.sarif, &output.markdown]
            .into_iter()
            .flatten()
            .cloned()
            .chain(crate::memory::folder(settings));
        for own in
            own.filter_map(|it| Some(std::path::absolute(it).ok()?.strip_prefix(&self.repo.root).ok()?.to_owned()))
        {
            paths.retain(|path| own.as_os_str().is_empty() || !std::path::Path::new(path).starts_with(&own));
        }
        Ok(Project::new(self.repo.root.clone(), self.roles.clone(), paths))
    }
}
