//! The repository's files, looked up by how their paths end.

use std::collections::{HashMap, HashSet};

/// Up to this many files of one name are all weighed against a report's name. Beyond it, only the closest are.
const CROWD: usize = 8;

pub struct Index<'a> {
    /// By file name. Each list is sorted from the paths' ends, so that those which end alike are neighbours.
    by_name: HashMap<&'a str, Vec<&'a str>>,
    files: &'a [String],
    changed: HashSet<&'a str>,
    changed_names: HashSet<&'a str>,
}

impl<'a> Index<'a> {
    /// `files` is sorted, and holds the `changed` ones.
    pub fn new(files: &'a [String], changed: impl Iterator<Item = &'a str>) -> Self {
        let mut by_name = HashMap::<_, Vec<&str>>::with_capacity(files.len());
        for path in files {
            by_name.entry(file_name(path)).or_default().push(path);
        }
        for paths in by_name.values_mut() {
            paths.sort_unstable_by(|a, b| a.bytes().rev().cmp(b.bytes().rev()));
        }
        let changed: HashSet<_> = changed.collect();
        let changed_names = changed.iter().map(|path| file_name(path)).collect();
        Self { by_name, files, changed, changed_names }
    }

    pub fn get(&self, path: &str) -> Option<&'a str> {
        self.files.binary_search_by(|file| file.as_str().cmp(path)).ok().map(|at| self.files[at].as_str())
    }

    pub fn named_like(&self, name: &str) -> &[&'a str] {
        self.by_name.get(file_name(name)).map_or(&[], Vec::as_slice)
    }

    pub fn is_changed(&self, path: &str) -> bool {
        self.changed.contains(path)
    }

    pub fn is_named_like_a_change(&self, name: &str) -> bool {
        self.changed_names.contains(file_name(name))
    }

    /// The files that `name` could mean. `homes` are folders that it may be relative to, each ending in `/`.
    pub fn candidates(&self, name: &str, homes: &[String]) -> Vec<&'a str> {
        let all = self.named_like(name);
        if all.len() <= CROWD {
            return all.to_vec();
        }
        let mut found = Vec::new();
        let mut closest: &[&str] = &[];
        for tail in tails(name) {
            found.extend(homes.iter().filter_map(|home| self.get(&format!("{home}{tail}"))));
            // A bare file name in a foreign folder says nothing about which of a crowd it is.
            if closest.is_empty() && (tail == name || tail.contains('/')) {
                closest = ending_in(all, &format!("/{tail}"));
            }
        }
        found.extend(closest);
        found.sort_unstable();
        found.dedup();
        found
    }
}

fn ending_in<'l, 'a>(paths: &'l [&'a str], tail: &str) -> &'l [&'a str] {
    let from = &paths[paths.partition_point(|path| path.bytes().rev().lt(tail.bytes().rev()))..];
    &from[..from.partition_point(|path| path.ends_with(tail))]
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The path, then what is left as each folder is taken off its front.
pub fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1))
}

/// The folders above a path, each ending in `/`, from the innermost to the empty one.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([""])
}

/// What is left of two paths without the whole names that both end in.
pub fn without_common_tail<'x, 'y>(a: &'x str, b: &'y str) -> (&'x str, &'y str) {
    let common = a.rsplit('/').zip(b.rsplit('/')).take_while(|(a, b)| a == b);
    let length = common.map(|(name, _)| name.len() + 1).sum::<usize>().saturating_sub(1);
    (&a[..a.len() - length], &b[..b.len() - length])
}

pub fn is_absolute(name: &str) -> bool {
    name.starts_with('/') || name.split('/').next().is_some_and(|first| first.ends_with(':'))
}

/// With `/` between folders, and without `file:`, `.` or inner `..`.
pub fn normalize(name: &str) -> String {
    let name = name.trim().replace('\\', "/");
    let name = name.strip_prefix("file://").unwrap_or(&name);
    let mut parts = Vec::new();
    for part in name.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    let root = if name.starts_with('/') { "/" } else { "" };
    [root, &parts.join("/")].concat()
}

/// A normalized folder that ends in `/`, or the empty one.
pub fn as_folder(name: &str) -> String {
    let name = normalize(name);
    if name.is_empty() || name.ends_with('/') { name } else { name + "/" }
}
