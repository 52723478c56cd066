//! `wouldfail merge`: join the JSON reports of shards into the report of the whole run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::problem::Problem;
use crate::report::{Conclusion, Coverage, FORMAT_VERSION, FileCoverage, FileScore, MutantCounts, Report, Shard};

const RERUN: &str = "Run every shard on the same commit with the same settings, and pass each one's JSON report once.";

struct Part {
    file: PathBuf,
    shard: Shard,
    report: Report,
}

/// Fills in `report`. When the shards do not make a whole, it keeps what those of the first one's run found.
pub fn run(paths: &[PathBuf], report: &mut Report) -> Result<()> {
    let mut parts: BTreeMap<u32, Part> = BTreeMap::new();
    let mut problems = Vec::new();
    for file in paths.iter().flat_map(|path| report_files(path)) {
        match read(file).and_then(|part| admit(part, &parts)) {
            Ok(part) => drop(parts.insert(part.shard.index, part)),
            Err(problem) => problems.push(problem),
        }
    }
    problems.extend(parts.values().filter_map(|part| failure(&part.file, &part.report)));
    problems.extend(missing(&parts));
    parts.into_values().for_each(|part| absorb(report, part.report));
    tidy(report);
    problems.into_iter().next().map_or(Ok(()), |problem| Err(problem.into()))
}

/// A file itself, or the JSON files under a folder, as actions/download-artifact leaves them.
fn report_files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let files = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().flatten().map(|entry| entry.into_path());
    files.filter(|file| file.is_file() && file.extension().is_some_and(|ending| ending == "json")).collect()
}

fn read(file: PathBuf) -> Result<Part, Problem> {
    let refuse = |why: String| Problem::new(format!("`{}` {why}.", file.display()), RERUN);
    let text = std::fs::read_to_string(&file).map_err(|error| refuse(format!("cannot be read: {error}")))?;
    let report: Report = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| refuse(format!("is not a JSON report of wouldfail: {error}")))?;
    if report.version != FORMAT_VERSION {
        return Err(refuse(format!("is not a JSON report of wouldfail in format version {FORMAT_VERSION}")));
    }
    match report.shard.clone().filter(|shard| (1..=shard.count).contains(&shard.index)) {
        Some(shard) => Ok(Part { file, shard, report }),
        None => Err(failure(&file, &report).unwrap_or_else(|| refuse("is not from a run with `--shard`".to_owned()))),
    }
}

fn admit(part: Part, parts: &BTreeMap<u32, Part>) -> Result<Part, Problem> {
    let refuse = |other: &Part, why: &str| {
        Err(Problem::new(format!("`{}` and `{}` {why}.", other.file.display(), part.file.display()), RERUN))
    };
    match (parts.values().next(), parts.get(&part.shard.index)) {
        (Some(first), _) if (&first.report.base, &first.report.head) != (&part.report.base, &part.report.head) => {
            refuse(first, "judge different commits")
        }
        (Some(first), _) if (&first.shard.run, first.shard.count) != (&part.shard.run, part.shard.count) => {
            refuse(first, "come from different runs: the code, the settings or the number of shards differ")
        }
        (_, Some(twin)) => refuse(twin, &format!("are both shard {}/{}", part.shard.index, part.shard.count)),
        _ => Ok(part),
    }
}

/// Why a shard could not be judged, in its own words.
fn failure(file: &Path, report: &Report) -> Option<Problem> {
    (report.conclusion == Conclusion::CannotJudge).then(|| {
        let problem = report.problem.clone().unwrap_or_else(|| Problem::new("It gives no cause.", RERUN));
        Problem { cause: format!("The shard in `{}` was not judged. {}", file.display(), problem.cause), ..problem }
    })
}

fn missing(parts: &BTreeMap<u32, Part>) -> Option<Problem> {
    let Some(count) = parts.values().next().map(|part| part.shard.count) else {
        return Some(Problem::new("No shard's report was found.", RERUN));
    };
    let first = (1..=count).find(|index| !parts.contains_key(index))?;
    let cause = match count as usize - parts.len() {
        1 => format!("Shard {first}/{count} is missing."),
        absent => format!("{absent} of {count} shards are missing, starting with {first}/{count}."),
    };
    Some(Problem::new(cause, RERUN))
}

/// Shards judge disjoint changes, mutants and files. Everything else, any of them may repeat.
fn absorb(whole: &mut Report, part: Report) {
    (whole.job, whole.base, whole.head) = (part.job, part.base, part.head);
    whole.changes.extend(part.changes);
    whole.scores.extend(part.scores);
    whole.findings.extend(part.findings);
    extend_unique(&mut whole.notes, part.notes, Clone::clone);
    extend_unique(&mut whole.left_out, part.left_out, |group| group.reason.clone());
    extend_unique(&mut whole.commits, part.commits, |commit| commit.id.clone());
    if let Some(coverage) = part.coverage {
        absorb_coverage(whole.coverage.get_or_insert_default(), coverage);
    }
    whole.mutants = [whole.mutants, part.mutants].into_iter().flatten().reduce(MutantCounts::plus);
    // Shards run side by side, so the slowest sets the time.
    whole.stats.seconds = whole.stats.seconds.max(part.stats.seconds);
    whole.stats.test_runs += part.stats.test_runs;
    whole.stats.tests_executed += part.stats.tests_executed;
}

fn absorb_coverage(whole: &mut Coverage, part: Coverage) {
    extend_unique(&mut whole.files, part.files, |file| file.path.clone());
    extend_unique(&mut whole.unmeasured, part.unmeasured, Clone::clone);
    extend_unique(&mut whole.reports, part.reports, Clone::clone);
    whole.percent = whole.percent.or(part.percent);
    whole.files.sort_by(|a: &FileCoverage, b| a.path.cmp(&b.path));
}

fn tidy(whole: &mut Report) {
    let findings = std::mem::take(&mut whole.findings);
    extend_unique(&mut whole.findings, findings, |finding| {
        (finding.rule, finding.place.clone(), finding.message.clone())
    });
    whole.changes.sort_by(|a, b| a.place.cmp(&b.place));
    whole.scores.sort_by(FileScore::worst_first);
}

fn extend_unique<T, K: Ord>(items: &mut Vec<T>, more: Vec<T>, key: impl Fn(&T) -> K) {
    let mut seen: BTreeSet<K> = items.iter().map(&key).collect();
    items.extend(more.into_iter().filter(|item| seen.insert(key(item))));
}
