//! The mutants of a whole file, or of some of its lines, that are worth running.

use super::{Head, Mutant, Mutator, Operator};
use crate::syntax::{Kind, Outline, Site, Source};

/// A mutant, and where tests can be seen to reach it.
#[derive(Clone)]
pub struct Placed {
    pub path: String,
    pub mutant: Mutant,
    pub sites: Vec<Site>,
    pub in_function: bool,
    /// Where its statement, or the head of its block, starts.
    pub head: usize,
}

impl Operator {
    /// What a score is broken down by. `None` for operators that only serve as breaks.
    pub fn kind(self) -> Option<&'static str> {
        match self {
            Self::Boundary => Some("boundary"),
            Self::Negation | Self::OperandDropped => Some("condition"),
            Self::RaiseRemoved => Some("error path"),
            Self::ReturnAltered => Some("return value"),
            Self::StatementRemoved | Self::Arithmetic | Self::Literal => Some("statement"),
            Self::ValueAltered | Self::BranchSkipped | Self::ArgumentAltered | Self::ReturnNudged | Self::Crash => None,
        }
    }

    /// Lower for a survivor that more often points at a missing test.
    pub fn interest(self) -> usize {
        use Operator::{
            Arithmetic, Boundary, Literal, Negation, OperandDropped, RaiseRemoved, ReturnAltered, StatementRemoved,
        };
        let order =
            [ReturnAltered, Negation, RaiseRemoved, OperandDropped, Boundary, StatementRemoved, Arithmetic, Literal];
        order.iter().position(|it| *it == self).unwrap_or(order.len())
    }
}

/// In source order, for the lines that `wanted` accepts.
pub fn survey(path: &str, source: &Source, wanted: impl Fn(u32) -> bool) -> Vec<Placed> {
    let (outline, mutator) = (Outline::of(source), Mutator { path, source });
    let mut placed = Vec::new();
    for head in outline.body.live().flat_map(|statement| Head::in_statement(statement, None)) {
        let text = head.statement.text();
        let is_check_of_invariant = ["assert ", "debug_assert", "unreachable!", "raise NotImplementedError"]
            .iter()
            .any(|it| text.starts_with(it));
        let is_metadata = head.function.is_none() && head.statement.kind == Kind::Declaration && text.starts_with("__");
        if is_check_of_invariant || is_metadata || !source.text.lines_of(&head.clause.head).any(&wanted) {
            continue;
        }
        let mut mutants = mutator.mutants(head);
        // Removing a definition's line outside any function only stops the file from being a program.
        mutants.retain(|it| {
            it.operator.kind().is_some()
                && !it.is_idle
                && it.lines.clone().any(&wanted)
                && (head.function.is_some() || it.operator != Operator::StatementRemoved)
        });
        let sites =
            if mutants.is_empty() { Vec::new() } else { Site::reaching(path, &outline, head.statement.span.start) };
        placed.extend(mutants.into_iter().map(|mutant| Placed {
            path: path.to_owned(),
            mutant,
            sites: sites.clone(),
            head: head.clause.head.start,
            in_function: head.function.is_some() || head.statement.kind == Kind::Function,
        }));
    }
    placed
}
