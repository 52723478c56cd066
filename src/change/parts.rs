//! Cuts new code into parts, function by function and branch by branch, so that each is pinned on its own.

use std::ops::Range;

use crate::mutant::Head;
use crate::syntax::{Body, Kind};
use crate::text::Text;

/// Statements that run together, after the heads that lead to them.
#[derive(Default)]
pub struct Part<'a> {
    pub heads: Vec<Head<'a>>,
}

impl<'a> Part<'a> {
    pub fn actions(&self) -> impl Iterator<Item = &Head<'a>> {
        self.heads.iter().filter(|head| head.is_simple())
    }

    /// The head of the innermost branch or loop that it is the start of.
    pub fn branch(&self) -> Option<&Head<'a>> {
        let opens_branch = |head: &&Head| head.clause.body.is_some() && !head.statement.is_definition();
        self.heads.iter().rfind(opens_branch)
    }

    pub fn lines(&self, text: &Text) -> Range<u32> {
        // A definition's header is no part of a branch that happens to come first.
        let first = self
            .heads
            .iter()
            .find(|head| self.branch().is_none() || !head.statement.is_definition())
            .unwrap_or(&self.heads[0]);
        let last = self.heads[self.heads.len() - 1].clause;
        let is_empty_arm = last.body.as_ref().is_some_and(|body| body.live().next().is_none());
        text.lines_of(&(first.clause.head.start..if is_empty_arm { last.span().end } else { last.head.end }))
    }

    fn is_complete(&self) -> bool {
        self.heads.last().is_some_and(|last| last.is_simple() || last.clause.body.as_ref().is_some_and(is_empty))
    }
}

fn is_empty(body: &Body) -> bool {
    body.live().next().is_none()
}

pub fn parts<'a>(heads: &[Head<'a>]) -> Vec<Part<'a>> {
    let mut parts: Vec<Part> = Vec::new();
    // The ends of the blocks that are open.
    let mut open: Vec<usize> = Vec::new();
    for head in heads {
        let depth = open.len();
        open.retain(|end| head.clause.head.start < *end);
        let is_closing_text = head.clause.body.is_none() && !head.is_simple() && !head.clause.is_decorator;
        let is_lone = |head: &Head| {
            head.is_simple()
                && (head.statement.is_definition() || head.function.is_none() && head.statement.kind == Kind::Other)
        };
        if is_closing_text {
            open.push(0);
            continue;
        }
        match parts.last_mut() {
            Some(part) if !part.is_complete() => part.heads.push(*head),
            Some(part)
                if head.is_simple()
                    && open.len() == depth
                    && !is_lone(head)
                    && !part.heads.last().is_some_and(is_lone) =>
            {
                part.heads.push(*head)
            }
            _ => parts.push(Part { heads: vec![*head] }),
        }
        open.extend(head.clause.body.as_ref().map(|body| body.span.end));
    }
    parts
}
