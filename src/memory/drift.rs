//! The files that came and went since an answer was stored.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use aho_corasick::AhoCorasick;

use crate::syntax::line_comment;

pub struct Drift {
    pub added: BTreeSet<String>,
    pub removed: BTreeSet<String>,
    names: Vec<String>,
    /// Looks for all of `names` in one pass. `None` if there are too many.
    finder: Option<AhoCorasick>,
}

impl Drift {
    pub fn between(then: &BTreeSet<String>, now: &BTreeSet<String>) -> Self {
        let names: BTreeSet<_> = then.symmetric_difference(now).map(|path| name_of(path)).collect();
        let names: Vec<_> = names.into_iter().map(str::to_owned).collect();
        Self {
            added: now.difference(then).cloned().collect(),
            removed: then.difference(now).cloned().collect(),
            finder: AhoCorasick::new(&names).ok(),
            names,
        }
    }

    /// The [`name_of`] each of its files that occurs in any of these texts.
    pub fn named_in(&self, texts: impl Iterator<Item = Vec<u8>>) -> HashSet<&str> {
        let Some(finder) = &self.finder else { return self.names.iter().map(String::as_str).collect() };
        let mut named = HashSet::new();
        for text in texts {
            named.extend(finder.find_overlapping_iter(&text).map(|found| self.names[found.pattern()].as_str()));
        }
        named
    }
}

/// What other code would call this file: a source goes without its ending.
pub fn name_of(path: &str) -> &str {
    let file = Path::new(path);
    let name = if line_comment(path).is_some() { file.file_prefix() } else { file.file_name() };
    name.and_then(|it| it.to_str()).unwrap_or_default()
}
