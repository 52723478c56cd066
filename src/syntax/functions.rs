//! Finds a file's functions by where they are or by a word in them, without a pass over the file for each question.

use std::collections::HashMap;

use super::{Kind, Outline, Statement, hash_of, words};
use crate::text::Span;

/// Where functions start, in order.
pub(super) struct FunctionIndex {
    all: Vec<usize>,
    by_word: HashMap<u64, Vec<usize>>,
}

impl FunctionIndex {
    fn of(outline: &Outline) -> Self {
        let (mut all, mut by_word) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for function in outline.body.all().into_iter().filter(|it| it.kind == Kind::Function) {
            let start = function.span.start;
            all.push(start);
            for word in words(&function.text()) {
                let starts = by_word.entry(hash_of(word)).or_default();
                starts.extend((starts.last() != Some(&start)).then_some(start));
            }
        }
        Self { all, by_word }
    }
}

impl<'s> Outline<'s> {
    /// The statements that hold this byte, outermost first.
    pub fn statements_at(&self, offset: usize) -> impl Iterator<Item = &Statement<'s>> {
        std::iter::successors(self.body.statement_at(offset), move |outer| {
            outer.bodies().find_map(|body| body.statement_at(offset))
        })
    }

    /// The live functions that start inside the span, in order.
    pub fn functions_in(&self, span: &Span) -> impl Iterator<Item = &Statement<'s>> + use<'_, 's> {
        let all = &self.function_index().all;
        let [first, end] = [span.start, span.end].map(|at| all.partition_point(|start| *start < at));
        self.functions_at(&all[first..end])
    }

    /// The live functions whose text has this word, in order.
    pub fn functions_with(&self, word: &str) -> impl Iterator<Item = &Statement<'s>> + use<'_, 's> {
        self.functions_at(self.function_index().by_word.get(&hash_of(word)).map_or(&[], Vec::as_slice))
    }

    fn functions_at<'o>(&'o self, starts: &'o [usize]) -> impl Iterator<Item = &'o Statement<'s>> {
        starts
            .iter()
            .filter_map(|&at| self.statements_at(at).find(|it| it.kind == Kind::Function && it.span.start == at))
    }

    fn function_index(&self) -> &FunctionIndex {
        self.functions.get_or_init(|| FunctionIndex::of(self))
    }
}
