//! What a piece does to names: which it brings in, drops and uses.

mod bindings;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use bindings::Bindings;

use super::piece::{Names, Piece, Region, imports_of, names_in};
use crate::syntax::{Import, Kind, Outline, Role, Statement, words};
use crate::text::Span;

const BINDINGS: [Role; 2] = [Role::Binding, Role::Parameter];

#[derive(Default)]
pub struct Traffic {
    /// Names that the base did not have in this scope, and that the piece is the first to bind.
    pub introduced: Names,
    /// Names that it bound, and that the head no longer has in this scope.
    pub dropped: Names,
    /// Those of both that only its own function can see.
    pub locals: Names,
    /// Those that are fields of an object.
    pub fields: Names,
    /// It does nothing but bind those names.
    pub only_declares: bool,
    pub new_uses: Names,
    /// Every word of the old text, since a restored annotation needs its names too.
    pub old_uses: Names,
    /// The function whose signature it changes, and the fields that it starts or stops setting.
    pub interface: Names,
}

/// What one version of a whole file binds and uses.
pub struct Inventory {
    pub imports: HashSet<Import>,
    pub bound: Names,
    /// In live code outside imports.
    pub used: Names,
    /// A decorator may hand one of its top-level definitions to a framework.
    pub registers: bool,
    /// By the span of a function, or of the body of a class.
    scopes: RefCell<HashMap<(Span, bool), Bindings>>,
}

/// The base's and the head's.
pub type Inventories<'i> = (&'i Inventory, &'i Inventory);

impl Inventory {
    pub fn of(outline: &Outline) -> Self {
        let top = || outline.body.live();
        let outside_definitions = top().flat_map(|it| if it.is_definition() { Vec::new() } else { it.all() });
        let code = outline.body.all().into_iter().filter(|it| !matches!(it.kind, Kind::Import(_)));
        let tokens = code.flat_map(|it| &it.clauses).flat_map(|it| &it.tokens);
        let mut used =
            names_in(outline.source, tokens, &[Role::Variable, Role::Binding, Role::Parameter, Role::Member]);
        used.extend(top().flat_map(imports_of).filter(|it| it.is_export()).map(|it| it.name.clone()));
        Self {
            imports: outside_definitions.flat_map(imports_of).cloned().collect(),
            bound: top().flat_map(declared_by).collect(),
            used,
            registers: top().any(Statement::is_registered),
            scopes: RefCell::default(),
        }
    }

    /// Whether the scope around one side of a piece binds the name before an offset.
    fn binds(&self, name: &str, piece: &Piece, region: &Region, before: usize) -> bool {
        let own_function = piece.signature_of.and(region.heads.first().map(|head| head.statement));
        let (mut scopes, body) = (self.scopes.borrow_mut(), region.scope.body);
        let bindings = match own_function.or(region.scope.inner_function()) {
            Some(function) => {
                scopes.entry((function.span.clone(), true)).or_insert_with(|| Bindings::of_function(function))
            }
            None if region.scope.qualifier().is_empty() => return self.bound.contains(name),
            None => scopes.entry((body.span.clone(), false)).or_insert_with(|| Bindings::of_members(body)),
        };
        bindings.has(name, before) || bindings.shares_globals && self.used.contains(name)
    }
}

impl Traffic {
    pub fn of(piece: &Piece, inventories: Inventories) -> Self {
        if piece.is_imports() { Self::of_imports(piece, inventories) } else { Self::of_code(piece, inventories) }
    }

    fn of_imports(piece: &Piece, (was, is): Inventories) -> Self {
        let (arrived, left) = import_changes(piece, (was, is));
        let is_rebound = |new: &&Import| {
            !new.is_export()
                && new.name != "*"
                && was.imports.iter().any(|old| old.name == new.name && !old.is_export())
        };
        let introduced: Names = arrived.iter().map(|it| it.name.clone()).collect();
        let dropped: Names = left.iter().map(|it| it.name.clone()).filter(|name| !is.bound.contains(name)).collect();
        let locals = if piece.new.scope.function.is_some() { &introduced | &dropped } else { Names::new() };
        Self { introduced, dropped, locals, only_declares: !arrived.iter().any(is_rebound), ..Self::default() }
    }

    fn of_code(piece: &Piece, (was, is): Inventories) -> Self {
        let (old, new) = (&piece.old, &piece.new);
        let (old_bound, new_bound) = (bound_by(piece, old), bound_by(piece, new));
        let is_fresh = |name: &&String| {
            !(was.binds(name, piece, old, usize::MAX)
                || new.scope.function.is_some() && is.binds(name, piece, new, new.span.start))
        };
        let mut introduced: Names = new_bound.iter().filter(is_fresh).cloned().collect();
        let mut dropped: Names = old_bound.iter().filter(|it| !is.binds(it, piece, new, usize::MAX)).cloned().collect();
        let is_local = new.scope.function.is_some() || piece.signature_of.is_some();
        let mut locals = if is_local { &introduced | &dropped } else { Names::new() };

        let fields = |region: &Region| region.statements.iter().filter_map(|it| field_set_by(it)).collect::<Names>();
        let (old_fields, new_fields) = (fields(old), fields(new));
        introduced.extend(&new_fields - &was.used);
        dropped.extend(&old_fields - &is.used);
        let mut interface = &old_fields ^ &new_fields;

        // An entry of a table can define a name as well.
        let quoted = new
            .tokens()
            .filter(|it| it.role == Role::Other && new.scope.function.is_none())
            .map(|it| new.scope.source.text.get(it.span.clone()));
        let is_new_name = |text: &&str| {
            words(text).eq([*text])
                && text.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && !old.scope.source.mentions(text)
        };
        interface.extend(quoted.filter_map(|text| {
            text.strip_prefix(['"', '\''])
                .map(|it| it.trim_end_matches(['"', '\'']))
                .filter(is_new_name)
                .map(str::to_owned)
        }));

        let type_in = |region: &Region<'_>| {
            region.heads.first().is_some_and(|it| it.statement.kind == Kind::Container && it.is_simple())
        };
        let edits_type = type_in(old) && type_in(new);
        if edits_type {
            introduced.extend(&new.all_names() - &was.used);
            dropped.extend(&old.all_names() - &is.used);
            interface.extend(&old.all_names() ^ &new.all_names());
        }
        if piece.signature_of.is_some() || edits_type {
            let [old_name, new_name] = [old, new].map(|region| short_name(region.heads[0].statement));
            let is_constructor = matches!(new_name.as_str(), "__init__" | "__new__" | "constructor");
            interface.extend(new.scope.qualifier().pop().filter(|_| is_constructor).map(str::to_owned));
            interface.insert(new_name.clone());
            if old_name != new_name {
                locals.retain(|name| ![&old_name, &new_name].contains(&name));
                dropped.insert(old_name);
                introduced.insert(new_name);
            }
        }

        let declares = |region: &Region, names: Names, fresh: &Names| {
            let is_declaration =
                |it: &&Statement| it.is_definition() || it.kind == Kind::Declaration || field_set_by(it).is_some();
            region.is_absent()
                || !region.statements.is_empty()
                    && region.statements.iter().all(is_declaration)
                    && !names.is_empty()
                    && names.is_subset(fresh)
        };
        let only_binds =
            declares(old, &old_bound | &old_fields, &dropped) && declares(new, &new_bound | &new_fields, &introduced);
        let old_words =
            |old: &Region| words(&old.scope.source.text.get(old.span.clone())).map(str::to_owned).collect::<Vec<_>>();
        Self {
            only_declares: piece.signature_of.is_some() || edits_type || only_binds && piece.absorbed.is_empty(),
            new_uses: new.all_names(),
            old_uses: piece.absorbed.iter().chain([old]).flat_map(old_words).collect(),
            fields: &old_fields | &new_fields,
            introduced,
            dropped,
            locals,
            interface,
        }
    }
}

/// The imports that a piece brings into its file or function, and those that it takes out.
pub fn import_changes<'a>(piece: &Piece<'a>, (was, is): Inventories) -> (Vec<&'a Import>, Vec<&'a Import>) {
    let missing_from = |imports: Vec<&'a Import>, other: &Region, whole: &Inventory| {
        let in_function = other.scope.outer_function().map(Statement::all).unwrap_or_default();
        let local: Vec<_> = in_function.into_iter().flat_map(imports_of).collect();
        imports.into_iter().filter(|import| !whole.imports.contains(import) && !local.contains(import)).collect()
    };
    (missing_from(piece.new.imports(), &piece.old, was), missing_from(piece.old.imports(), &piece.new, is))
}

/// `Parse` for `Reader.Parse` or `exports.Parse`.
pub fn short_name(statement: &Statement) -> String {
    statement.name.as_deref().and_then(|name| words(name).next_back()).unwrap_or_default().to_owned()
}

/// The names that one side of a piece binds in its own scope.
fn bound_by(piece: &Piece, region: &Region) -> Names {
    match piece.signature_of {
        Some(_) => region.names(&BINDINGS),
        None if region.statements.is_empty() => region.names(&[Role::Binding]),
        None => region.statements.iter().copied().flat_map(declared_by).collect(),
    }
}

fn declared_by(statement: &Statement) -> Names {
    if statement.is_definition() {
        return Names::from([short_name(statement)]);
    }
    let mut names =
        names_in(statement.source, statement.clauses.iter().flat_map(|clause| &clause.tokens), &[Role::Binding]);
    names.extend(imports_of(statement).iter().filter(|it| !it.is_export()).map(|it| it.name.clone()));
    names.extend(
        statement.bodies().filter(|body| body.function.is_none()).flat_map(|body| body.live().flat_map(declared_by)),
    );
    names
}

/// The `x` of `self.x = ...`.
fn field_set_by(statement: &Statement) -> Option<String> {
    let (target, _) = statement.source.grammar.assignment(statement.node)?;
    let text = statement.source.of(target);
    let field = ["self.", "this.", "cls."].iter().find_map(|owner| text.strip_prefix(owner))?;
    let is_update = statement.node.child_by_field_name("operator").is_some();
    (!is_update && words(field).eq([field])).then(|| field.to_owned())
}
