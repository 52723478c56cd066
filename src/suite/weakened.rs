//! Tests that a pull request switches off, removes, weakens or adds without an assertion.

use super::{Case, TestFile};
use crate::change::{line_beside, place, shown};
use crate::report::{Finding, Side};
use crate::rule::Rule;
use crate::syntax::Strength;

pub struct Weakening {
    pub finding: Finding,
    pub test: String,
    /// For a removed test, the line before which it stood.
    pub deleted_before: Option<u32>,
}

impl TestFile<'_> {
    pub fn weakenings(&self, all: &[TestFile]) -> Vec<Weakening> {
        let is_same = |a: &Case, b: &Case| a.name == b.name && a.groups == b.groups;
        let mut found = Vec::new();
        for new in &self.new.cases {
            let name = &new.name;
            let anywhere = || all.iter().flat_map(|file| &file.old.cases);
            let old = self.old.cases.iter().filter(|old| is_same(old, new)).max_by_key(|old| old.tokens == new.tokens);
            let old = old.or_else(|| anywhere().find(|old| old.tokens == new.tokens));
            let mut add = |rule, message: String, advice: &str| {
                let mut finding = Finding::new(rule, place(&self.diff.path, new.lines.clone()), message);
                let before = old.filter(|old| self.old.cases.iter().any(|it| std::ptr::eq(it, *old)));
                finding.diff =
                    before.map(|old| shown(&self.diff.old, old.lines.clone(), Side::Removed)).unwrap_or_default();
                finding.diff.extend(shown(&self.diff.new, new.lines.clone(), Side::Added));
                finding.advice.push(advice.to_owned());
                found.push(Weakening { finding, test: name.clone(), deleted_before: None });
            };
            // A new test may well be for one platform only, but `only` switches off all the others.
            let is_switched = |marker: &&String| {
                old.map_or(!marker.to_lowercase().contains("if") && *marker != "skipUnless", |old| old.marker.is_none())
            };
            if let Some(marker) = new.marker.as_ref().filter(is_switched) {
                add(
                    Rule::TestDisabled,
                    format!("`{name}` is now marked `{marker}`."),
                    "Take the marker off, or say in the pull request why the test cannot run.",
                );
            } else if old.is_none() && new.assertions.is_empty() && !new.delegates {
                add(
                    Rule::TestWithoutAssertion,
                    format!("`{name}` runs code and asserts nothing."),
                    "Assert on what the code returns or does.",
                );
            } else if old.is_some_and(|old| new.is_weaker_than(old)) {
                add(
                    Rule::AssertionWeakened,
                    format!("`{name}` asserts less than it did."),
                    "Assert the exact value again, or say why it can no longer be known.",
                );
            }
        }
        let is_new = |new: &&Case| !all.iter().flat_map(|file| &file.old.cases).any(|old| is_same(old, new));
        let survives = |old: &&Case| {
            let elsewhere = all.iter().flat_map(|file| &file.new.cases);
            self.new.cases.iter().any(|new| is_same(old, new))
                || elsewhere.clone().any(|new| {
                    new.tokens == old.tokens
                        || new.name == old.name && !self.old.cases.iter().any(|it| is_same(it, new))
                })
                || elsewhere.filter(is_new).any(|new| {
                    !old.assertions.is_empty() && old.assertions.iter().all(|it| new.assertions.contains(it))
                })
        };
        for old in self.old.cases.iter().filter(|old| !survives(old)) {
            let hunk =
                self.diff.hunks.iter().find(|hunk| hunk.old.start < old.lines.end && old.lines.start < hunk.old.end);
            let before = hunk.map_or(1, |hunk| hunk.new.start);
            let mut finding = Finding::new(
                Rule::TestRemoved,
                place(&self.diff.path, line_beside(self.diff, before)),
                format!("`{}` was removed.", old.name),
            );
            finding.diff = shown(&self.diff.old, old.lines.clone(), Side::Removed);
            finding
                .advice
                .push("Keep it, unless the behaviour that it pinned is gone or another test pins it.".to_owned());
            found.push(Weakening { finding, test: old.name.clone(), deleted_before: Some(before) });
        }
        found
    }
}

impl Case {
    /// Fewer exact assertions, with weaker ones or none in their place.
    fn is_weaker_than(&self, old: &Case) -> bool {
        let at_least = |case: &Case, strength| case.assertions.iter().filter(|(it, _)| *it >= strength).count();
        let is_tabled = self.tokens.len() > old.tokens.len() && self.assertions.len() < old.assertions.len();
        let has_fewer = [Strength::Exact, Strength::Partial, Strength::Presence]
            .into_iter()
            .any(|it| at_least(self, it) < at_least(old, it));
        has_fewer && !is_tabled && (old.delegates || !self.delegates)
    }
}
