//! Ways to break code in place. Breaks that decide a verdict and `--mutate` share these operators.

mod expression;
mod others;
mod results;
mod statement;
mod survey;

use std::ops::Range;

pub use others::{Foreign, Status, read_foreign};
use serde::{Deserialize, Serialize};
pub use survey::{Placed, survey};

use crate::edit::{self, Edit};
use crate::report::{Break, DiffLine, Side};
use crate::syntax::{Clause, Node, Rewrite, Source, Statement};
use crate::text::{Span, Text};

/// More breaks of one change seldom tell more, and each costs a test run.
const MAX_BREAKS: usize = 6;

/// In the order in which breaks are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operator {
    ReturnAltered,
    RaiseRemoved,
    StatementRemoved,
    ValueAltered,
    BranchSkipped,
    Arithmetic,
    Literal,
    ArgumentAltered,
    Negation,
    OperandDropped,
    Boundary,
    ReturnNudged,
    /// It shows only that tests reach the code.
    Crash,
}

#[derive(Clone, Debug)]
pub struct Mutant {
    pub operator: Operator,
    pub lines: Range<u32>,
    pub edits: Vec<Edit>,
    pub shown: Break,
    /// A phrase for the input that would tell it from the real code, where that is plain.
    pub telling_input: Option<String>,
    /// It serves as a break, but as a survivor it would seldom point at a missing test.
    is_idle: bool,
}

/// One head of a statement: all of a simple statement, or the line that opens a block.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub statement: &'a Statement<'a>,
    pub clause: &'a Clause<'a>,
    /// The named or anonymous function that it is in.
    pub function: Option<Node<'a>>,
}

impl<'a> Head<'a> {
    /// Every live head of a clause, at any depth, in source order.
    pub fn in_clause(statement: &'a Statement<'a>, clause: &'a Clause<'a>, function: Option<Node<'a>>) -> Vec<Self> {
        let inside = clause
            .body
            .iter()
            .flat_map(|body| body.live().flat_map(move |it| Self::in_statement(it, body.function.or(function))));
        [Self { statement, clause, function }].into_iter().chain(inside).collect()
    }

    pub fn in_statement(statement: &'a Statement<'a>, function: Option<Node<'a>>) -> Vec<Self> {
        statement.clauses.iter().flat_map(|clause| Self::in_clause(statement, clause, function)).collect()
    }

    /// Whether it is a whole statement.
    pub fn is_simple(&self) -> bool {
        self.statement.bodies().next().is_none() && !self.clause.is_decorator
    }
}

/// A file in which to make mutants.
#[derive(Clone, Copy)]
pub struct Mutator<'a> {
    pub path: &'a str,
    pub source: &'a Source,
}

impl<'a> Mutator<'a> {
    /// Every mutant of one head.
    pub fn mutants(self, head: Head<'a>) -> Vec<Mutant> {
        [self.of_statement(head), self.of_expressions(head)].concat()
    }

    /// The most telling breaks of these heads. A condition whose arm is among them is only ever made false:
    /// negating it would let a test that never takes the arm vouch for it.
    pub fn breaks(self, heads: &[Head<'a>]) -> Vec<Mutant> {
        let has_body = |head: &Head| {
            let holds = |body: &Span| heads.iter().any(|other| body.contains(&other.clause.head.start));
            head.clause.body.as_ref().is_some_and(|body| holds(&body.span) || body.live().next().is_none())
        };
        let mut ranked = Vec::new();
        for (place, head) in heads.iter().rev().enumerate() {
            let mut mutants = self.mutants(*head);
            mutants.retain(|mutant| {
                !has_body(head) || matches!(mutant.operator, Operator::BranchSkipped | Operator::Crash)
            });
            mutants.sort_by_key(|mutant| mutant.operator);
            // Each statement gets its best break before any gets a third.
            ranked.extend(mutants.into_iter().enumerate().map(|(nth, it)| ((nth / 2, it.operator, place), it)));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let (crashes, mut breaks): (Vec<_>, Vec<_>) =
            ranked.into_iter().map(|(_, mutant)| mutant).partition(|mutant| mutant.operator == Operator::Crash);
        breaks.truncate(MAX_BREAKS);
        breaks.extend(crashes.into_iter().take(1));
        breaks.shrink_to_fit();
        breaks
    }

    fn replacing(self, operator: Operator, span: Span, text: &str, description: &str) -> Mutant {
        let edits = vec![Edit::new(self.path, span.clone(), text)];
        self.mutant(operator, span, edits.clone(), &edits, description)
    }

    fn wrapping(self, operator: Operator, node: Node, rewrite: &Rewrite, description: &str) -> Mutant {
        let span = node.byte_range();
        let edits = Edit::around(self.path, span.clone(), &rewrite.before, &rewrite.after);
        let shown = rewrite.shown_as.map(|name| Edit::around(self.path, span.clone(), &format!("{name}("), ")"));
        self.mutant(operator, span, edits.clone(), &shown.unwrap_or(edits), description)
    }

    fn mutant(self, operator: Operator, span: Span, edits: Vec<Edit>, shown: &[Edit], description: &str) -> Mutant {
        let text = &self.source.text;
        let lines = text.lines_of(&span);
        let window = text.span_of(lines.clone());
        let shifted =
            shown.iter().map(|it| Edit { start: it.start - window.start, end: it.end - window.start, ..it.clone() });
        let after = Text::new(edit::apply(self.path, &text.bytes()[window.clone()], &edit::combined(shifted)));
        let removed = lines.clone().take(4).map(|line| DiffLine {
            side: Side::Removed,
            line: Some(line),
            text: text.line(line).into(),
        });
        let added = (1..=after.line_count().min(4)).map(|line| DiffLine {
            side: Side::Added,
            line: None,
            text: after.line(line).into(),
        });
        let diff = removed.chain(added.filter(|line| !line.text.trim().is_empty())).collect();
        let shown = Break { description: description.to_owned(), diff };
        Mutant { operator, lines, edits: edit::combined(edits), shown, telling_input: None, is_idle: false }
    }
}
