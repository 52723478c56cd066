//! Where a probe shows that tests reach a piece.

use crate::change::piece::{Piece, Scope};
use crate::mutant::Head;
use crate::syntax::{Site, Statement, words};

pub fn site(scope: &Scope, statement: &Statement) -> Vec<Site> {
    Site::reaching(scope.path(), &scope.file.new, statement.span.start)
}

/// For a deletion, the statement after it, or else the one before it.
pub fn sites(piece: &Piece) -> Vec<Site> {
    let (scope, at) = (&piece.new.scope, piece.new.span.start);
    let own =
        scope.body.live().find(|it| at < it.span.end).or(scope.body.statements.iter().rfind(|it| !it.node.is_extra()));
    own.or(scope.around.last().copied()).map(|statement| site(scope, statement)).unwrap_or_default()
}

/// The start of the arm that holds the code at `at`, or else the first, of a guard on the language's version.
pub fn version_guard(scope: &Scope, heads: &[Head], at: usize) -> Option<Site> {
    let is_flag = |word: &str| {
        word.strip_prefix("PY").is_some_and(|rest| rest == "PY" || rest.trim_start_matches('_').starts_with(['2', '3']))
    };
    let tests_version = |head: &str| {
        head.contains("sys.version_info") || head.contains("sys.implementation") || words(head).any(is_flag)
    };
    let is_guard = |it: &&Statement| {
        scope.source.grammar.conditionals.contains(&it.node.kind())
            && it.clauses.iter().any(|clause| tests_version(&scope.source.text.get(clause.head.clone())))
    };
    let added = heads.iter().filter(|_| heads.len() > 1).map(|head| head.statement);
    let guard = scope.around.iter().copied().chain(added).rfind(is_guard)?;
    let arm = guard.bodies().find(|body| at <= body.span.end)?;
    site(scope, arm.live().next()?).into_iter().next()
}
