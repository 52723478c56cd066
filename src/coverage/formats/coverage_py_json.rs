//! The output of `coverage json`: lists of statements' first lines.

use std::collections::HashSet;

use serde::Deserialize;

use super::json::Json;
use crate::coverage::flaw::Flaw;
use crate::coverage::records::{Branch, Collector};

#[derive(Deserialize)]
struct File {
    executed_lines: Vec<u32>,
    missing_lines: Vec<u32>,
    #[serde(default)]
    excluded_lines: HashSet<u32>,
    #[serde(default)]
    executed_branches: Vec<(u32, i64)>,
    #[serde(default)]
    missing_branches: Vec<(u32, i64)>,
}

pub fn read_files(json: &mut Json, out: &mut Collector) -> Result<(), Flaw> {
    json.object(|json, name| {
        let file = out.open(name)?;
        let Some(records) = out.records(file) else { return json.skip() };
        let file: File = json.value()?;
        for (lines, ran) in [(file.executed_lines, true), (file.missing_lines, false)] {
            let counted = lines.into_iter().filter(|line| !file.excluded_lines.contains(line));
            records.lines.extend(counted.map(|line| (line, ran)));
        }
        for (branches, taken) in [(file.executed_branches, true), (file.missing_branches, false)] {
            records.branches.extend(branches.into_iter().map(|(line, to)| Branch::new(line, to, taken)));
        }
        Ok(())
    })
}
