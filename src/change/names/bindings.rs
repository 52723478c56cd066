//! The names that a function or a class binds, worked out once for all the pieces in it.

use std::collections::HashMap;

use super::{BINDINGS, declared_by, short_name};
use crate::syntax::{Body, Statement};

#[derive(Default)]
pub struct Bindings {
    /// Where each name is first bound.
    offsets: HashMap<String, usize>,
    /// A function that may assign to a global, which is then not one of its locals.
    pub shares_globals: bool,
}

impl Bindings {
    pub fn of_function(function: &Statement) -> Self {
        let (all, text) = (function.all(), &function.source.text);
        let inner = all.iter().skip(1).filter(|it| it.is_definition()).map(|it| (short_name(it), it.span.start));
        let tokens = function.tokens().into_iter().filter(|token| BINDINGS.contains(&token.role));
        let mut offsets = HashMap::new();
        for (name, offset) in tokens.map(|token| (text.get(token.span.clone()).into(), token.span.start)).chain(inner) {
            offsets.entry(name).and_modify(|first: &mut usize| *first = offset.min(*first)).or_insert(offset);
        }
        let shares_globals = all.iter().any(|it| matches!(it.node.kind(), "global_statement" | "nonlocal_statement"));
        Self { offsets, shares_globals }
    }

    /// Order does not count among the members of a class.
    pub fn of_members(body: &Body) -> Self {
        Self { offsets: body.live().flat_map(declared_by).map(|name| (name, 0)).collect(), ..Self::default() }
    }

    pub fn has(&self, name: &str, before: usize) -> bool {
        self.offsets.get(name).is_some_and(|first| *first < before)
    }
}
