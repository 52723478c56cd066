//! Byte splices at known positions: the one way in which code is undone or broken.

use serde::{Deserialize, Serialize};

use crate::syntax::{self, Grammar, Source};
use crate::text::{Span, Text};

/// Sorts in the order of application.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    pub start: usize,
    pub end: usize,
    /// Orders insertions at one position.
    pub rank: usize,
    pub text: Vec<u8>,
}

impl Edit {
    pub fn new(path: &str, span: Span, text: impl Into<Vec<u8>>) -> Self {
        Self { path: path.to_owned(), start: span.start, end: span.end, rank: 0, text: text.into() }
    }

    pub fn ranked(self, rank: usize) -> Self {
        Self { rank, ..self }
    }

    /// Two insertions around a span. They nest with any other edit of the same or a smaller span.
    pub fn around(path: &str, span: Span, before: &str, after: &str) -> Vec<Self> {
        let size = span.len() * 1024 + (before.len() + after.len()) % 1024;
        vec![
            Self::new(path, span.start..span.start, before).ranked(usize::MAX - size),
            Self::new(path, span.end..span.end, after).ranked(size),
        ]
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.path == other.path && self.start < other.end && other.start < self.end
    }
}

/// One canonical form for a set of edits. Of two that conflict, the one that starts first stays.
pub fn combined(edits: impl IntoIterator<Item = Edit>) -> Vec<Edit> {
    let mut edits: Vec<Edit> = edits.into_iter().collect();
    edits.sort();
    edits.dedup_by(|later, kept| later == kept || later.conflicts_with(kept));
    edits
}

/// A file's contents after those of the [`combined`] edits that are its own.
pub fn apply(path: &str, bytes: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut result = Vec::with_capacity(bytes.len());
    let mut copied = 0;
    for edit in edits.iter().filter(|edit| edit.path == path) {
        result.extend_from_slice(&bytes[copied..edit.start]);
        result.extend_from_slice(&edit.text);
        copied = edit.end;
    }
    result.extend_from_slice(&bytes[copied..]);
    result
}

/// The same as a program: helpers written out, and any import or variable that is left unused made acceptable.
pub fn apply_and_mend(path: &str, bytes: &[u8], edits: &[Edit]) -> Vec<u8> {
    let grammar = syntax::grammar_for(path);
    let expanded =
        |edit: &Edit| match grammar.and_then(|it| it.helper).zip(edit.text.strip_prefix(syntax::HELPER.as_bytes())) {
            Some((helper, rest)) => Edit { text: [helper().as_bytes(), rest].concat(), ..edit.clone() },
            None => edit.clone(),
        };
    let edited = apply(path, bytes, &edits.iter().map(expanded).collect::<Vec<_>>());
    // An edit that puts a constant back is there to show the fault that it had.
    let restores_constant =
        |grammar: &&Grammar| !grammar.compiled && edits.iter().any(|edit| edit.text.starts_with(b"const "));
    let Some(mend) = grammar.filter(|it| !restores_constant(it)).and_then(|grammar| grammar.mend) else {
        return edited;
    };
    let insertions = Source::parse(path, Text::new(edited.clone())).map(|source| mend(&source)).unwrap_or_default();
    apply(path, &edited, &combined(insertions.into_iter().map(|(at, text)| Edit::new(path, at..at, text))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrappers_nest_around_each_other_and_a_replacement() {
        let edits =
            [Edit::around("f", 0..1, "[", "]"), Edit::around("f", 0..3, "(", ")"), vec![Edit::new("f", 0..1, "x")]];
        assert_eq!(apply("f", b"a+b", &combined(edits.concat())), b"([x]+b)");
    }

    #[test]
    fn any_set_of_edits_applies_the_same_in_any_order() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let mut edit = |text: u8| {
                let start = random.usize(0..=10);
                Edit::new("f", start..random.usize(start..=10), [text])
            };
            let mut edits: Vec<_> = b"ABCD".iter().map(|text| edit(*text)).collect();
            let result = apply("f", b"0123456789", &combined(edits.clone()));
            random.shuffle(&mut edits);
            assert_eq!(apply("f", b"0123456789", &combined(edits)), result);
            assert!(result.iter().filter(|byte| byte.is_ascii_digit()).is_sorted());
        }
    }
}
