//! A difference between two outlines, before it is tied, exempted and turned into changes.

use std::collections::{BTreeSet, HashSet};

use super::Plan;
use crate::edit::Edit;
use crate::mutant::Head;
use crate::repo::FileDiff;
use crate::syntax::{Body, BodyForm, Import, Kind, Node, Outline, Role, Source, Statement, Token};
use crate::text::Span;

pub type Names = BTreeSet<String>;

pub struct File<'a> {
    pub diff: &'a FileDiff,
    pub old: Outline<'a>,
    pub new: Outline<'a>,
}

/// Where in one version of a file a piece lies.
#[derive(Clone)]
pub struct Scope<'a> {
    pub file: &'a File<'a>,
    pub source: &'a Source,
    pub body: &'a Body<'a>,
    /// The statements around it, outermost first.
    pub around: Vec<&'a Statement<'a>>,
    pub function: Option<Node<'a>>,
}

/// One side of a piece. An absent side has an empty span, at the place where the text would go.
#[derive(Clone)]
pub struct Region<'a> {
    pub scope: Scope<'a>,
    pub span: Span,
    /// Whole statements, if that is what it consists of.
    pub statements: Vec<&'a Statement<'a>>,
    pub heads: Vec<Head<'a>>,
}

pub struct Piece<'a> {
    pub old: Region<'a>,
    pub new: Region<'a>,
    pub undo: Vec<Edit>,
    /// The function whose parameters or name it changes.
    pub signature_of: Option<&'a Statement<'a>>,
    /// Removals elsewhere that are the other half of a move.
    pub absorbed: Vec<Region<'a>>,
    /// Pieces that are always undone with it.
    pub companions: Vec<usize>,
    /// Edits that bring back a name which its old text uses.
    pub restorations: Vec<Edit>,
    pub ties: Vec<(String, usize)>,
    /// Some of its ties are to names that it defines.
    pub defines: bool,
    /// Set once it is known to need no experiment.
    pub settled: Option<Plan>,
}

impl<'a> Scope<'a> {
    pub fn top(file: &'a File<'a>, outline: &'a Outline<'a>) -> Self {
        Self { file, source: outline.source, body: &outline.body, around: Vec::new(), function: None }
    }

    pub fn inside(&self, statement: &'a Statement<'a>, body: &'a Body<'a>) -> Self {
        let around = self.around.iter().copied().chain([statement]).collect();
        Self { body, around, function: body.function.or(self.function), ..*self }
    }

    pub fn path(&self) -> &'a str {
        &self.file.diff.path
    }

    /// The outermost statement around it that is or holds a function: the reach of its local names.
    pub fn outer_function(&self) -> Option<&'a Statement<'a>> {
        self.functions().next()
    }

    pub fn inner_function(&self) -> Option<&'a Statement<'a>> {
        self.functions().next_back()
    }

    fn functions(&self) -> impl DoubleEndedIterator<Item = &'a Statement<'a>> {
        self.around.iter().copied().filter(|statement| statement.bodies().any(|body| body.function.is_some()))
    }

    /// The names of the definitions around it.
    pub fn qualifier(&self) -> Vec<&'a str> {
        self.around.iter().filter(|it| it.is_definition()).filter_map(|it| it.name.as_deref()).collect()
    }

    fn last_statement(&self) -> Option<&'a Statement<'a>> {
        self.body.statements.iter().rfind(|statement| !statement.node.is_extra())
    }

    /// Where a statement would be appended.
    pub fn end(&self) -> usize {
        let is_braced = !self.around.is_empty() && self.source.text.bytes()[self.body.span.clone()].starts_with(b"{");
        self.last_statement().map_or(self.body.span.end - usize::from(is_braced), |last| last.span.end)
    }

    /// A position whose indentation a statement put at `offset` must share.
    pub fn indented_like(&self, offset: usize) -> usize {
        self.last_statement().filter(|_| offset == self.end()).map_or(offset, |last| last.span.start)
    }

    /// Puts a statement on a line of its own, before another or at the end.
    pub fn insertion(&self, offset: usize, mut statement: Vec<u8>) -> Edit {
        let text = &self.source.text;
        if self.body.form == Some(BodyForm::Members) && self.last_statement().is_some() && !statement.is_empty() {
            statement.insert(if offset == self.end() { 0 } else { statement.len() }, b',');
        }
        let new_line = [text.line_ending(), text.indent_at(self.indented_like(offset))].concat();
        let (before, after) = (offset == self.end(), offset != self.end() || self.last_statement().is_none());
        let pieces = [before.then_some(&new_line), Some(&statement), after.then_some(&new_line)];
        Edit::new(self.path(), offset..offset, pieces.into_iter().flatten().flatten().copied().collect::<Vec<u8>>())
    }

    pub fn statements(&self, statements: &[&'a Statement<'a>]) -> Region<'a> {
        let span =
            statements.first().zip(statements.last()).map_or(0..0, |(first, last)| first.span.start..last.span.end);
        let heads = statements.iter().flat_map(|statement| Head::in_statement(statement, self.function)).collect();
        Region { scope: self.clone(), span, statements: statements.to_vec(), heads }
    }

    pub fn heads(&self, span: Span, heads: Vec<Head<'a>>) -> Region<'a> {
        Region { scope: self.clone(), span, statements: Vec::new(), heads }
    }
}

impl<'a> Region<'a> {
    pub fn is_absent(&self) -> bool {
        self.span.is_empty()
    }

    pub fn only_statement(&self) -> Option<&'a Statement<'a>> {
        self.statements.first().copied().filter(|_| self.statements.len() == 1)
    }

    pub fn tokens(&self) -> impl Iterator<Item = &'a Token> {
        let tokens = self.heads.iter().flat_map(|head| head.clause.tokens_near(&self.span));
        tokens.filter(|token| {
            token.role != Role::Shape && token.span.start < self.span.end && self.span.start < token.span.end
        })
    }

    pub fn names(&self, roles: &[Role]) -> Names {
        names_in(self.scope.source, self.tokens(), roles)
    }

    pub fn all_names(&self) -> Names {
        self.names(&[Role::Variable, Role::Binding, Role::Parameter, Role::Member])
    }

    pub fn imports(&self) -> Vec<&'a Import> {
        self.heads.iter().flat_map(|head| imports_of(head.statement)).collect()
    }

    pub fn is_imports(&self) -> bool {
        self.statements.iter().all(|statement| matches!(statement.kind, Kind::Import(_)))
            && (self.is_absent() || !self.statements.is_empty())
    }

    /// Its text as it would stand at `offset` in another file: with that indentation and those line endings.
    pub fn text_for(&self, target: &Source, offset: usize) -> Vec<u8> {
        let text = &self.scope.source.text;
        let (from, to) = (text.indent_at(self.span.start), target.text.indent_at(offset));
        let literals: Vec<_> = self.tokens().filter(|token| text.lines_of(&token.span).len() > 1).collect();
        let mut result = Vec::new();
        let mut at = self.span.start;
        for line in text.bytes()[self.span.clone()].split_inclusive(|byte| *byte == b'\n') {
            let keeps_indent =
                at == self.span.start || literals.iter().any(|token| token.span.start < at && at < token.span.end);
            at += line.len();
            let rest = line.strip_prefix(from).filter(|_| !keeps_indent && target.grammar.indented);
            result.extend_from_slice(if rest.is_some() { to } else { b"" });
            let line = rest.unwrap_or(line);
            match line.strip_suffix(b"\n") {
                Some(bare) => {
                    result.extend([bare.strip_suffix(b"\r").unwrap_or(bare), target.text.line_ending()].concat())
                }
                None => result.extend_from_slice(line),
            }
        }
        result
    }
}

impl<'a> Piece<'a> {
    pub fn new(old: Region<'a>, new: Region<'a>, undo: Edit) -> Self {
        let undo = vec![undo.ranked(old.span.start)];
        let (absorbed, companions, restorations, ties) = Default::default();
        Self {
            old,
            new,
            undo,
            signature_of: None,
            absorbed,
            companions,
            restorations,
            ties,
            defines: false,
            settled: None,
        }
    }

    /// The new text is undone by writing the old text in its place.
    pub fn replacement(old: Region<'a>, new: Region<'a>) -> Self {
        let undo = Edit::new(new.scope.path(), new.span.clone(), old.text_for(new.scope.source, new.span.start));
        Self::new(old, new, undo)
    }

    /// Functions and classes that the base did not have.
    pub fn is_new_definition(&self) -> bool {
        self.old.is_absent() && self.new.only_statement().is_some_and(Statement::is_definition)
    }

    pub fn is_imports(&self) -> bool {
        self.old.is_imports() && self.new.is_imports()
    }

    pub fn shares_file_with(&self, other: &Piece) -> bool {
        std::ptr::eq(self.new.scope.file, other.new.scope.file)
    }

    /// The head's function that it lies in, or whose signature it is.
    pub fn function(&self) -> Option<&'a Statement<'a>> {
        self.new.scope.outer_function().or(self.signature_of)
    }

    pub fn shares_function_with(&self, other: &Piece) -> bool {
        self.function().zip(other.function()).is_some_and(|(one, other)| std::ptr::eq(one, other))
    }
}

pub fn imports_of<'a>(statement: &'a Statement) -> &'a [Import] {
    match &statement.kind {
        Kind::Import(imports) => imports,
        _ => &[],
    }
}

pub fn names_in<'t>(source: &Source, tokens: impl IntoIterator<Item = &'t Token>, roles: &[Role]) -> Names {
    let named = tokens.into_iter().filter(|token| roles.contains(&token.role));
    let distinct: HashSet<_> = named.map(|token| source.text.get(token.span.clone())).collect();
    distinct.into_iter().map(Into::into).collect()
}
