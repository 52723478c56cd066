//! Changes of imports, and removals of definitions, that no test could notice because nothing names them.

use super::Mentions;
use super::names::{Inventories, Traffic, import_changes, short_name};
use super::piece::Piece;
use crate::repo::FileDiff;
use crate::syntax::{Import, Inert, Kind, Source, descendants, only_looks, words};
use crate::text::Span;

pub const GONE: &str = "a deleted file that nothing names";

/// Where a folder is the unit, as in Go, a file's name means nothing, and so each definition is looked up.
pub fn is_unnamed_and_gone(file: &FileDiff, mentions: Mentions) -> bool {
    let name = file.path.trim_end_matches("/__init__.py").rsplit('/').next().unwrap_or_default();
    let stem: Vec<_> = words(name.split('.').next().unwrap_or(name)).collect();
    file.deleted && !file.path.ends_with(".go") && !mentions(&file.path, &stem)
}

/// `Number = int | float`, where only annotations name it.
fn is_type_alias(piece: &Piece) -> bool {
    let Some(alias) =
        piece.new.only_statement().filter(|it| it.source.grammar.indented && piece.new.scope.around.is_empty())
    else {
        return false;
    };
    let (Some(name), source) = (&alias.name, alias.source) else { return false };
    let is_union =
        source.grammar.assignment(alias.node).is_some_and(|(_, value)| source.field(value, "operator") == "|");
    let in_code = || {
        piece
            .new
            .scope
            .file
            .new
            .body
            .live()
            .flat_map(|it| it.tokens())
            .filter(|it| source.text.get(it.span.clone()) == *name)
            .count()
    };
    let is_camel_case = name.trim_start_matches('_').starts_with(char::is_uppercase) && *name != name.to_uppercase();
    is_union && is_camel_case && in_code() == 1 && words(&source.text.all()).filter(|it| it == name).count() > 1
}

/// A new local that is worked out with no side effect, and that only exempt statements mention.
fn only_feeds_logs(piece: &Piece, traffic: &Traffic) -> bool {
    let Some((added, function)) = piece.new.only_statement().zip(piece.new.scope.inner_function()) else {
        return false;
    };
    let Some((_, value)) = added.source.grammar.assignment_in(added.node) else { return false };
    let is_log_only = |name: &String| {
        let in_code = function.tokens().iter().filter(|it| added.source.text.get(it.span.clone()) == *name).count();
        let is_log = |(span, why): &&(Span, Inert)| *why == Inert::Logging && function.span.contains(&span.start);
        in_code == 1
            && piece
                .new
                .scope
                .file
                .new
                .inert
                .iter()
                .filter(is_log)
                .any(|(span, _)| words(&added.source.text.get(span.clone())).any(|it| it == name))
    };
    let is_new = piece.old.is_absent() && traffic.only_declares && !traffic.locals.is_empty();
    is_new
        && traffic.locals.iter().all(is_log_only)
        && only_looks(added.source, value.parent().unwrap_or(value), &|_| true)
}

/// Why the piece is exempt, if it is.
pub fn reason(piece: &Piece, traffic: &Traffic, inventories: Inventories, mentions: Mentions) -> Option<&'static str> {
    let file = piece.new.scope.file;
    if is_unnamed_and_gone(file.diff, mentions) && !inventories.0.registers {
        return Some(GONE);
    }
    if is_type_alias(piece) {
        return Some(Inert::Types.reason());
    }
    if only_feeds_logs(piece, traffic) {
        return Some(Inert::Logging.reason());
    }
    if piece.is_imports() {
        return of_imports(piece, inventories, mentions);
    }
    if let Some((old, new)) = piece.old.only_statement().zip(piece.new.only_statement())
        && (new.source.grammar.is_same_here)(new.source, new.node, &old.text())
    {
        return Some("the same value, after the check above it");
    }
    let is_removal = piece.new.is_absent() && piece.old.scope.function.is_none() && traffic.only_declares;
    (is_removal && is_dead(piece, inventories, mentions)?).then_some("a definition that nothing names")
}

fn of_imports(piece: &Piece, (was, is): Inventories, mentions: Mentions) -> Option<&'static str> {
    let (arrived, left) = import_changes(piece, (was, is));
    let (old, new) = (piece.old.scope.source, piece.new.scope.source);
    let named_again =
        |source: &Source, import: &Import| words(&source.text.all()).filter(|word| *word == import.name).count() > 1;
    let is_public = |import: &Import| {
        import.is_export()
            || import.statement.starts_with("export")
            || old.text.get(piece.old.span.clone()).starts_with("pub ")
    };
    // A module of the project that was imported and never named is there for what loading it does.
    let is_for_effect = |import: &Import| {
        let is_own = import.statement.starts_with("from . ")
            || import.statement.starts_with("import ") && import.statement.contains('.');
        import.name == "*" && !old.grammar.tail_values || is_own && old.grammar.indented && !named_again(old, import)
    };
    let path = piece.new.scope.path();
    let package = path.strip_suffix("/__init__.py").and_then(|folder| folder.rsplit('/').next());
    let is_unused = |import: &&Import| {
        if package.is_some_and(|package| {
            !is.bound.contains(&import.name)
                && !import.statement.starts_with("import ")
                && mentions(path, &[&import.name, package])
        }) {
            return false;
        }
        !is_public(import)
            && !is_for_effect(import)
            && (!is.used.contains(&import.name) || is.bound.contains(&import.name))
    };
    let is_for_types = |import: &&Import| {
        let may_export = is_public(import) || piece.new.scope.path().ends_with("__init__.py");
        let is_typing = import.statement.starts_with("from typing") || import.statement.starts_with("import typing");
        // JSX names React without saying so.
        let is_named = named_again(new, import) || import.name == "React";
        !is.used.contains(&import.name) && (is_typing || !may_export && !new.grammar.compiled && is_named)
    };
    match () {
        () if arrived.is_empty() && left.is_empty() => Some("imports moved or reordered"),
        () if !left.iter().all(is_unused) => None,
        () if arrived.is_empty() => Some("an import that nothing names"),
        () => arrived.iter().all(is_for_types).then_some("an import that only types or log calls use"),
    }
}

fn is_dead(piece: &Piece, (_, is): Inventories, mentions: Mentions) -> Option<bool> {
    let (removed, scope) = (piece.old.only_statement()?, &piece.old.scope);
    let (grammar, name) = (removed.source.grammar, short_name(removed));
    let is_hook = name.starts_with("__")
        || matches!(
            name.as_str(),
            "" | "init" | "main" | "readObject" | "writeObject" | "readResolve" | "serialVersionUID"
        )
        || removed.node.kind() == "impl_item";
    // A method may be called by a base class or a trait, without its name in this project.
    let is_standalone = |class: &&crate::syntax::Statement| {
        class.node.child_by_field_name("superclasses").is_none() && class.node.child_by_field_name("trait").is_none()
    };
    let is_private =
        name.starts_with('_') || grammar.tail_values || grammar.compiled && removed.text().starts_with("private ");
    let is_top_level = scope.around.is_empty() || is_private && scope.around.iter().all(is_standalone);
    let is_constant = name.starts_with('_') || name == name.to_uppercase() || name.contains("log");
    let calls = removed.kind == Kind::Declaration
        && !is_constant
        && descendants(removed.node).any(|it| grammar.calls.contains(&it.kind()));
    let is_import = removed.text().contains("require(");
    let path = scope.path();
    let module = words(path.trim_end_matches("/__init__.py").rsplit('/').next()?).next()?;
    let is_named_elsewhere = || match () {
        () if is_import => false,
        () if grammar.compiled || !scope.around.is_empty() => mentions(path, &[&name]),
        () => [module, path.rsplit('/').nth(1).unwrap_or(module)].iter().any(|via| mentions(path, &[&name, via])),
    };
    Some(
        is_top_level
            && !is_hook
            && !removed.is_registered()
            && (!calls || is_import)
            && !is.used.contains(&name)
            && !is_named_elsewhere(),
    )
}
