//! Which changes a run reports and tries, under `--only`, `--max-changes` and `--shard`.

use std::path::Path;

use anyhow::Result;

use crate::change::{Change, Plan};
use crate::problem::Problem;
use crate::settings::Settings;

/// The changes to report, by index, in source order.
pub fn listed(changes: &[Change], settings: &Settings) -> Result<Vec<usize>> {
    if let Some(only) = settings.only.iter().find(|only| !changes.iter().any(|it| names(only, it, settings))) {
        let fix = "Give --only a path and a line as a report shows them.";
        return Err(Problem::new(format!("No change is at `{only}`."), fix).into());
    }
    let mut listed: Vec<_> = (0..changes.len()).collect();
    listed.sort_by_key(|&index| &changes[index].place);
    // Several removals can sit on one line for one reason.
    listed.dedup_by(|a, b| {
        let (a, b) = (&changes[*a], &changes[*b]);
        !a.plan.needs_tests() && (&a.place, &a.plan) == (&b.place, &b.plan)
    });
    let is_named = |change| settings.only.iter().any(|only| names(only, change, settings));
    listed.retain(|&index| settings.only.is_empty() || is_named(&changes[index]));
    Ok(listed)
}

/// Those of the listed changes that get experiments. The changes of other shards leave the list.
pub fn tried(listed: &mut Vec<usize>, changes: &[Change], settings: &Settings) -> Vec<usize> {
    let mut tried: Vec<_> = listed.iter().copied().filter(|&index| changes[index].plan.needs_tests()).collect();
    tried.truncate(settings.max_changes.unwrap_or(usize::MAX));
    if let Some(shard) = settings.shard {
        // Whether a part of new code is needed can depend on the others, so a file's new code stays together.
        let group =
            |index: usize| (&changes[index].place.path, Some(index).filter(|_| changes[index].plan != Plan::Break));
        let mut groups: Vec<_> = tried.iter().map(|&index| group(index)).collect();
        groups.sort_unstable();
        groups.dedup();
        let is_ours = |index: &usize| shard.owns(groups.binary_search(&group(*index)).unwrap_or(0));
        listed.retain(is_ours);
        tried.retain(is_ours);
    }
    tried
}

/// `only` is a path, with or without a line.
fn names(only: &str, change: &Change, settings: &Settings) -> bool {
    let with_line = only.rsplit_once(':').and_then(|(path, line)| Some((path, Some(line.parse().ok()?))));
    let (path, line) = with_line.unwrap_or((only, None));
    let path = Path::new(path.trim_start_matches("./"));
    let within = settings.working_directory.clone().unwrap_or_default().join(path);
    [path, &within].iter().any(|it| Path::new(&change.place.path).starts_with(it))
        && line.is_none_or(|line| change.lines().contains(&line))
}
