//! A file as nested statements, each reduced to the tokens that matter at run time.
//!
//! Two statements with one hash behave alike: comments, layout, erased types and log calls leave no token.

mod builder;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::functions::FunctionIndex;
use super::{BodyForm, Import, Inert, Node, Source};
use crate::text::Span;

pub struct Outline<'s> {
    pub source: &'s Source,
    pub body: Body<'s>,
    /// What left no token, and why.
    pub inert: Vec<(Span, Inert)>,
    pub(super) functions: OnceCell<FunctionIndex>,
}

pub struct Body<'s> {
    pub span: Span,
    pub statements: Vec<Statement<'s>>,
    /// One statement with no braces or line of its own: nothing can be put beside it.
    pub bare: bool,
    pub form: Option<BodyForm>,
    /// The function that this is the body of.
    pub function: Option<Node<'s>>,
    pub hash: u64,
}

/// A head and the block that it opens: `elif x:` and its statements. A simple statement is one head.
pub struct Clause<'s> {
    pub head: Span,
    pub tokens: Vec<Token>,
    pub head_hash: u64,
    pub body: Option<Body<'s>>,
    pub is_decorator: bool,
}

pub struct Statement<'s> {
    pub source: &'s Source,
    /// Without its wrappers.
    pub node: Node<'s>,
    pub span: Span,
    pub kind: Kind,
    /// What a definition or declaration is called.
    pub name: Option<String>,
    pub clauses: Vec<Clause<'s>>,
    pub hash: u64,
    pub inert: Option<Inert>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Function,
    Container,
    Import(Vec<Import>),
    Declaration,
    Other,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub value: u64,
    pub span: Span,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Variable,
    Binding,
    Parameter,
    /// A field, method or keyword name.
    Member,
    Other,
    /// Not text: it closes a subexpression, so that grouping counts although parentheses do not.
    Shape,
}

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl<'s> Body<'s> {
    pub fn live(&self) -> impl DoubleEndedIterator<Item = &Statement<'s>> {
        self.statements.iter().filter(|statement| statement.inert.is_none())
    }

    /// The statement that holds this byte.
    pub fn statement_at(&self, offset: usize) -> Option<&Statement<'s>> {
        let first = self.statements.partition_point(|statement| statement.span.end <= offset);
        self.statements.get(first).filter(|statement| statement.span.contains(&offset))
    }

    /// Every live statement at any depth, outer ones first.
    pub fn all(&self) -> Vec<&Statement<'s>> {
        self.live().flat_map(Statement::all).collect()
    }
}

impl<'s> Clause<'s> {
    pub fn span(&self) -> Span {
        self.head.start..self.body.as_ref().map_or(self.head.end, |body| body.span.end)
    }

    pub fn hash(&self) -> u64 {
        hash_of((self.head_hash, self.body.as_ref().map(|body| body.hash)))
    }

    /// A stretch of its tokens that holds all those that meet the span. A table can have very many.
    pub fn tokens_near(&self, span: &Span) -> &[Token] {
        let [first, end] = [span.start, span.end].map(|at| self.tokens.partition_point(|it| it.span.start < at));
        // A string comes before the variables in it, and may reach past them.
        &self.tokens[self.tokens[..first].iter().rposition(|it| it.role == Role::Other).unwrap_or(0)..end]
    }

    /// The tokens of the head and of all the live statements in the body.
    pub fn all_tokens(&self) -> Vec<&Token> {
        let below = self.body.iter().flat_map(Body::live).flat_map(Statement::tokens);
        self.tokens.iter().filter(|token| token.role != Role::Shape).chain(below).collect()
    }
}

impl<'s> Statement<'s> {
    pub fn is_definition(&self) -> bool {
        matches!(self.kind, Kind::Function | Kind::Container) && self.name.is_some()
    }

    pub fn bodies(&self) -> impl DoubleEndedIterator<Item = &Body<'s>> {
        self.clauses.iter().filter_map(|clause| clause.body.as_ref())
    }

    pub fn text(&self) -> Cow<'s, str> {
        self.source.text.get(self.span.clone())
    }

    /// Whether a decorator may hand it to a registry or a framework.
    pub fn is_registered(&self) -> bool {
        let is_plain =
            |clause: &Clause| (self.source.grammar.is_plain_decorator)(&self.source.text.get(clause.head.clone()));
        !self.decorators().all(is_plain)
    }

    pub fn decorators(&self) -> impl Iterator<Item = &Clause<'s>> {
        self.clauses.iter().filter(|clause| clause.is_decorator)
    }

    /// Itself and every live statement inside it.
    pub fn all(&self) -> Vec<&Statement<'s>> {
        [self].into_iter().chain(self.bodies().flat_map(Body::all)).collect()
    }

    pub fn tokens(&self) -> Vec<&Token> {
        self.clauses.iter().flat_map(Clause::all_tokens).collect()
    }
}
