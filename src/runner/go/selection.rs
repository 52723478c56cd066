//! The tests of one package: their ids, and the `-run` pattern that chooses some of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use regex::Regex;

use crate::runner::shim::Shim;

/// A longer argument could not be passed to a program.
const MAX_PATTERN_BYTES: usize = 60_000;

pub struct Package {
    /// Relative to the root.
    pub folder: String,
    /// For each top-level test, the file that defines it.
    files: BTreeMap<String, String>,
}

impl Package {
    /// The one in the current folder.
    pub fn read(shim: &Shim) -> Result<Self> {
        let here = std::env::current_dir()?;
        let paths: BTreeSet<_> = fs::read_dir(&here)?.flatten().map(|entry| entry.path()).collect();
        let mut files = BTreeMap::new();
        for path in paths.iter().filter(|path| path.to_string_lossy().ends_with("_test.go")) {
            let text = String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
            let names = text.lines().filter_map(|line| Some(line.strip_prefix("func ")?.split_once('(')?.0.trim()));
            for name in names.filter(|name| ["Test", "Example", "Fuzz"].iter().any(|it| name.starts_with(it))) {
                files.entry(name.to_owned()).or_insert_with(|| shim.relative(path));
            }
        }
        Ok(Self { folder: shim.relative(&here), files })
    }

    pub fn path_of(&self, file: &str) -> String {
        Path::new(&self.folder).join(file).to_string_lossy().into_owned()
    }

    pub fn id(&self, name: &str) -> String {
        let file = self.files.get(name.split('/').next().unwrap_or(name));
        format!("{}::{name}", file.cloned().unwrap_or_else(|| self.path_of("*_test.go")))
    }

    /// The names that the plan asks for. `None` is all of them.
    pub fn chosen<'a>(&'a self, shim: &'a Shim) -> Option<BTreeSet<&'a str>> {
        let is_here = |file: &str| Path::new(file).parent() == Some(Path::new(&self.folder));
        if let Some(ids) = &shim.plan.tests {
            return Some(
                ids.iter().filter_map(|id| id.split_once("::")).filter(|it| is_here(it.0)).map(|it| it.1).collect(),
            );
        }
        let mut names = BTreeSet::new();
        for written in shim.plan.written.as_ref()?.iter().filter(|it| is_here(&it.path)) {
            // The methods of a suite run under a test of another name.
            if written.names.is_empty() || written.names.iter().any(|name| !self.files.contains_key(name)) {
                let in_file: Vec<_> = self.files.iter().filter(|it| *it.1 == written.path).map(|it| &**it.0).collect();
                names.extend(Some(in_file).filter(|it| !it.is_empty())?);
            } else {
                names.extend(written.names.iter().map(String::as_str));
            }
        }
        Some(names)
    }
}

/// A pattern for those of these tests, with their subtests, that the user's own pattern lets run.
/// It is empty if there are none, and `None` if it cannot be written.
pub fn pattern(names: &BTreeSet<&str>, within: &str) -> Option<String> {
    let is_covered = |name: &str| name.match_indices('/').any(|(at, _)| names.contains(&name[..at]));
    let mut alternatives = Vec::new();
    for allowed in split(within, '|') {
        let levels = split(allowed, '/').into_iter().map(|it| Regex::new(&it.replace(' ', "_")).ok());
        let levels: Vec<_> = levels.collect::<Option<_>>()?;
        for parts in names.iter().filter(|name| !is_covered(name)).map(|name| name.split('/').collect::<Vec<_>>()) {
            if parts.iter().zip(&levels).all(|(part, level)| level.is_match(part)) {
                let deeper = levels.iter().skip(parts.len()).map(Regex::to_string);
                let exact = parts.iter().map(|part| format!("^{}$", regex::escape(part)));
                alternatives.push(exact.chain(deeper).collect::<Vec<_>>().join("/"));
            }
        }
    }
    Some(alternatives.join("|")).filter(|it| it.len() < MAX_PATTERN_BYTES)
}

/// As the testing package does it: not inside brackets or parentheses.
fn split(pattern: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut is_escaped) = (0, false);
    let separates = |sign: char| {
        let counts = !std::mem::replace(&mut is_escaped, false);
        is_escaped = counts && sign == '\\';
        depth += i32::from(counts && "([".contains(sign)) - i32::from(counts && ")]".contains(sign));
        counts && depth == 0 && sign == separator
    };
    pattern.split(separates).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_stays_inside_the_users_own() {
        let names = BTreeSet::from(["TestA", "TestA/x", "TestB/a+b", "TestC"]);
        assert_eq!(pattern(&names, "").unwrap(), r"^TestA$|^TestB$/^a\+b$|^TestC$");
        assert_eq!(pattern(&names, "(A|B)/x|C").unwrap(), "^TestA$/x|^TestC$");
        assert_eq!(pattern(&names, "TestZ").unwrap(), "");
    }

    #[test]
    fn every_chosen_name_matches_its_pattern_level_by_level() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let name: String = (0..8).filter_map(|_| random.choice(*b"ab/|()[]\\+*$^#.").map(char::from)).collect();
            let written = pattern(&BTreeSet::from([name.as_str()]), "").unwrap();
            assert_eq!(split(&written, '|').len(), 1, "{name}");
            let levels = split(&written, '/');
            assert_eq!(levels.len(), name.split('/').count(), "{name}");
            assert!(levels.iter().zip(name.split('/')).all(|(level, part)| Regex::new(level).unwrap().is_match(part)));
        }
    }
}
