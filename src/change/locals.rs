//! Finds renamed local variables, and renames them in the base so that they are no difference at all.
//!
//! The new name is one that the base's function never uses, so the renamed base behaves as the real one does.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::piece::{Names, names_in};
use crate::edit::{self, Edit};
use crate::syntax::{Body, Kind, Outline, Role, Source, Statement, hash_of, words};
use crate::text::Text;

/// `None` if no local was renamed.
pub fn renamed_as_in(old: &Source, new: &Source) -> Option<Source> {
    if old.text.bytes().is_empty() || new.text.bytes().is_empty() {
        return None;
    }
    let (before, after) = (Outline::of(old), Outline::of(new));
    let now: HashMap<_, _> = functions(&after.body, "").into_iter().collect();
    let mut edits = Vec::new();
    for (name, function) in functions(&before.body, "") {
        let Some(successor) = now.get(&name).filter(|successor| successor.hash != function.hash) else { continue };
        let mut arrivals = lone_locals(successor, function);
        let mut new_names = HashMap::new();
        for (local, binding) in lone_locals(function, successor) {
            let Some(index) = arrivals.iter().position(|(_, other)| *other == binding) else { continue };
            new_names.insert(local, arrivals.remove(index).0);
        }
        for token in function.tokens().into_iter().filter(|it| it.role != Role::Member) {
            let new_name = new_names.get(&*old.text.get(token.span.clone()));
            edits.extend(new_name.map(|name| Edit::new("", token.span.clone(), name.as_str())));
        }
    }
    let renamed = (!edits.is_empty()).then(|| edit::apply("", old.text.bytes(), &edit::combined(edits)))?;
    Source::parse_as(old.grammar, Text::new(renamed))
}

/// The outermost functions, by qualified name.
fn functions<'a>(body: &'a Body<'a>, prefix: &str) -> Vec<(String, &'a Statement<'a>)> {
    let below = |statement: &'a Statement<'a>| {
        let name = format!("{prefix}/{}", statement.name.as_deref().unwrap_or_default());
        match statement.kind {
            Kind::Function => vec![(name, statement)],
            _ => statement.bodies().flat_map(|body| functions(body, &name)).collect(),
        }
    };
    body.live().flat_map(below).collect()
}

/// The locals that only one version has, each with a hash of its first binding that ignores such names.
fn lone_locals(function: &Statement, other: &Statement) -> Vec<(String, u64)> {
    let (source, text, tokens) = (function.source, function.text(), function.tokens());
    if words(&text).any(|word| matches!(word, "locals" | "vars" | "eval" | "exec" | "global")) || text.contains("=}") {
        return Vec::new();
    }
    let elsewhere = names_in(other.source, other.tokens(), &[Role::Variable, Role::Binding, Role::Parameter]);
    // A caller in JavaScript cannot name a parameter, though one of a constructor may declare a field.
    let is_positional =
        !source.grammar.indented && !source.grammar.compiled && function.name.as_deref() != Some("constructor");
    let (own, public): (&[_], &[_]) =
        if is_positional { (&[Role::Binding, Role::Parameter], &[]) } else { (&[Role::Binding], &[Role::Parameter]) };
    let parameters = names_in(source, tokens.iter().copied(), public);
    // In `{ total }` the name is a key as well as a variable, and a format string can take a width by name.
    let shorthands = LazyCell::new(|| {
        let nodes = crate::syntax::descendants(function.node).filter(|node| node.kind().starts_with("shorthand_"));
        nodes.map(|node| source.of(node)).collect::<HashSet<_>>()
    });
    let is_pinned =
        |name: &str| shorthands.contains(name) || source.grammar.tail_values && text.contains(&format!("{name}$"));
    let bound = names_in(source, tokens, own);
    let lone: Names =
        bound.into_iter().filter(|it| !elsewhere.contains(it) && !parameters.contains(it) && !is_pinned(it)).collect();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for statement in if lone.is_empty() { Vec::new() } else { outside_classes(function) } {
        for clause in &statement.clauses {
            let name_of = |token: &crate::syntax::Token| source.text.get(token.span.clone()).into_owned();
            let blinded: Vec<_> =
                clause.tokens.iter().map(|it| if lone.contains(&name_of(it)) { 0 } else { it.value }).collect();
            for (position, token) in clause.tokens.iter().enumerate().filter(|(_, token)| own.contains(&token.role)) {
                let name = name_of(token);
                if lone.contains(&name) && seen.insert(name.clone()) {
                    found.push((name, hash_of((&blinded, position))));
                }
            }
        }
    }
    found
}

/// A name bound in the body of a local class is one of its attributes.
fn outside_classes<'a>(function: &'a Statement<'a>) -> Vec<&'a Statement<'a>> {
    let mut all = function.all();
    let class_bodies = all.iter().filter(|it| it.kind == Kind::Container).flat_map(|it| it.bodies());
    let members: HashSet<_> = class_bodies.flat_map(Body::live).map(std::ptr::from_ref).collect();
    all.retain(|it| !members.contains(&std::ptr::from_ref(*it)));
    all
}
