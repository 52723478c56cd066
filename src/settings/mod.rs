//! Every setting, defined once: as a flag, an Action input and a key of wouldfail.toml.

mod file;
mod location;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, Args, FromArgMatches, ValueEnum};

pub use self::file::{KEYS, SettingsFile, rule_names};
pub use self::location::locate;
use crate::rule::{Level, Levels};

pub const FILE_NAME: &str = "wouldfail.toml";

#[derive(Args, Clone, Debug, Default)]
pub struct Settings {
    /// The branch or commit to compare with [default: the main branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The shell command that runs the tests. Without it, no project code runs
    #[arg(long, value_name = "CMD")]
    pub test_command: Option<String>,
    /// A shell command to run once, in a scratch tree, before the first test
    #[arg(long, value_name = "CMD")]
    pub setup_command: Option<String>,
    /// The folder in which the commands run. Only changes under it are judged
    #[arg(long, value_name = "DIR")]
    pub working_directory: Option<PathBuf>,
    /// JUnit XML files that the test command writes, for a runner with no built-in support
    #[arg(long, value_name = "GLOB")]
    pub junit: Vec<String>,

    /// Coverage reports. GLOB::FROM=TO also maps a folder in them [default: those found in the usual places]
    #[arg(long, value_name = "GLOB")]
    pub coverage: Vec<String>,
    /// Fail when less than this percentage of the changed lines ran
    #[arg(long, value_name = "PCT", value_parser = percentage)]
    pub min_coverage: Option<f64>,

    /// More files to treat as production code
    #[arg(long, value_name = "GLOB")]
    pub include: Vec<String>,
    /// Files to leave out
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// More files to treat as tests
    #[arg(long, value_name = "GLOB")]
    pub test_paths: Vec<String>,
    /// What is undone at a time
    #[arg(long, value_enum, default_value_t)]
    pub unit: Unit,
    /// Judge only the change at this line, or the changes in this file
    #[arg(long, value_name = "PATH[:LINE]")]
    pub only: Vec<String>,

    /// Judge at most this many changes. The rest are not-checked, and block
    #[arg(long, value_name = "N")]
    pub max_changes: Option<usize>,
    /// Stop after this long, such as 90s or 10m. What is left is not-checked, and blocks
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "30m")]
    pub budget: Duration,
    /// The limit on one test run [default: derived from the baseline]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// How many test runs at once [default: one per core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<std::num::NonZeroUsize>,
    /// With `skip`, trust that the suite is green, and run all of it only if a change needs that
    #[arg(long, value_enum, default_value_t)]
    pub baseline: Baseline,
    /// Run the whole suite for every experiment, one at a time, with no cache
    #[arg(long, switch = false)]
    pub exhaustive: bool,
    /// Do part K of N of the work. `wouldfail merge` joins the parts' JSON reports
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<Shard>,

    /// Also run mutants on the changed lines
    #[arg(long, switch = false)]
    pub mutate: bool,
    /// Results of another mutation tool, to report on the changed lines
    #[arg(long, value_name = "GLOB")]
    pub mutation_report: Vec<String>,

    /// Where verdicts are remembered [default: wouldfail in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "WOULDFAIL_CACHE_DIR")]
    pub cache_dir: Option<PathBuf>,
    /// Neither read nor write remembered verdicts
    #[arg(long, switch = false)]
    pub no_cache: bool,

    #[command(flatten)]
    pub output: Output,
    /// From the `[rules]` table of wouldfail.toml.
    #[arg(skip)]
    pub levels: Levels,
}

#[derive(Args, Clone, Debug, Default)]
pub struct Output {
    /// The lowest level of finding that makes the exit code 1
    #[arg(long, value_name = "LEVEL", value_enum, default_value_t)]
    pub fail_on: FailOn,
    /// Write the JSON report here
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write a SARIF 2.1.0 report here
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// Write the summary as Markdown here
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}

/// A flag that also takes `=false`, so that it can turn off what wouldfail.toml turns on.
trait Switch {
    fn switch(self, default: bool) -> Self;
}

impl Switch for Arg {
    fn switch(self, default: bool) -> Self {
        let optional = self.action(ArgAction::Set).num_args(0..=1).require_equals(true).default_missing_value("true");
        let boolean = optional.value_name("BOOL").required(false).default_value(default.to_string());
        boolean.hide_default_value(true).hide_possible_values(true)
    }
}

impl Settings {
    pub fn from_flags(flags: &[impl AsRef<str>]) -> Result<Self, clap::Error> {
        let parser = Self::augment_args(clap::Command::new("").no_binary_name(true));
        Self::from_arg_matches(&parser.try_get_matches_from(flags.iter().map(AsRef::as_ref))?)
    }

    /// The definition of every setting.
    pub fn definitions() -> Vec<Arg> {
        Self::augment_args(clap::Command::new("")).get_arguments().cloned().collect()
    }
}

impl Output {
    /// The report files that arguments name, even where the rest of them cannot be parsed.
    pub fn named_in(arguments: &[OsString]) -> Self {
        let path = |flag: &str| {
            let after = arguments.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].as_os_str());
            let joined = arguments.iter().filter_map(|word| word.to_str()?.strip_prefix(flag)?.strip_prefix('='));
            let mut values = after.chain(joined.map(AsRef::as_ref));
            values.find(|value| !value.is_empty() && !value.as_encoded_bytes().starts_with(b"-")).map(PathBuf::from)
        };
        Self { json: path("--json"), sarif: path("--sarif"), markdown: path("--markdown"), ..Self::default() }
    }
}

/// What clap found wrong and its tips, as one line of prose, without the usage text.
pub fn cause_of(error: &clap::Error) -> String {
    let text = error.to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let tips = text.lines().filter_map(|line| line.trim().strip_prefix("tip: "));
    let sentence = [cause].into_iter().chain(tips).collect::<Vec<_>>().join("; ");
    sentence.split_whitespace().collect::<Vec<_>>().join(" ").replace('\'', "`")
}

/// The known name that is closest to a mistaken one.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> &'a str {
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase().replace('_', "-"), other);
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq)]
pub enum Unit {
    #[default]
    Change,
    File,
}

#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq)]
pub enum Baseline {
    #[default]
    Run,
    Skip,
}

#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq)]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

impl FailOn {
    /// Whether a finding of this level makes the conclusion "fail". `Never` changes only the exit code.
    pub fn counts(self, level: Level) -> bool {
        level >= if self == Self::Warning { Level::Warning } else { Level::Error }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// From 1 to `count`.
    pub index: u32,
    pub count: u32,
}

impl Settings {
    pub fn require_test_command(&self) -> Result<(), crate::problem::Problem> {
        let missing = || crate::problem::Problem::new("There is no test command to run.", "Give --test-command.");
        self.test_command.as_ref().map(drop).ok_or_else(missing)
    }

    /// Work that is not shared out falls to the first shard.
    pub fn is_first_shard(&self) -> bool {
        self.shard.is_none_or(|shard| shard.owns(0))
    }
}

impl Shard {
    /// Whether the item with this number, counted from 0, is this shard's work.
    pub fn owns(self, number: usize) -> bool {
        number % self.count as usize + 1 == self.index as usize
    }
}

fn percentage(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100".to_owned())
}

fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().map(Duration::from_secs);
    let time = seconds.or_else(|_| humantime::parse_duration(text)).ok();
    let sane = Duration::from_millis(1)..Duration::from_secs(365 * 24 * 3600);
    time.filter(|time| sane.contains(time)).ok_or("expected a time such as 90s, 10m or 1h".to_owned())
}

fn shard(text: &str) -> Result<Shard, String> {
    let parts = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    match parts {
        Some((index, count)) if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => Err("expected K/N with K from 1 to N, such as 2/4".to_owned()),
    }
}
