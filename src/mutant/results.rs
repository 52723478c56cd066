//! Breaks of what a function comes to, for a change whose own lines can only crash.

use std::collections::HashSet;

use super::{Head, Mutant, Mutator, Operator};
use crate::edit;
use crate::report::Break;
use crate::syntax::{Body, Kind, Outline, Role, Statement, Token, words};

const MAX_EFFECTS: usize = 5;
const MAX_OUTER_FUNCTIONS: usize = 8;
/// Of one function. Enough to leave the above once those with no result are passed over.
const MAX_CALLERS: usize = 64;

impl<'a> Mutator<'a> {
    /// What the function gives back, then what it does, then what its file makes of that.
    pub fn result_breaks(self, outline: &'a Outline<'a>, function: &'a Statement<'a>) -> Vec<Mutant> {
        let heads = own_heads(function);
        let returned = self.all_at_once(&heads, Operator::ReturnAltered, "the function's result altered");
        let raised = self.all_at_once(&heads, Operator::RaiseRemoved, "the function's errors not raised");
        let effects = heads.iter().rev().flat_map(|head| self.of_statement(*head));
        let is_effect = |it: &Mutant| {
            it.operator == Operator::StatementRemoved || returned.is_none() && it.operator == Operator::ValueAltered
        };
        let outer = observers(outline, function, returned.is_none()).filter_map(|other| {
            self.all_at_once(
                &own_heads(other),
                Operator::ReturnAltered,
                &format!("the result of `{}` altered", other.name.as_ref()?),
            )
        });
        let own = returned
            .iter()
            .cloned()
            .chain(raised)
            .chain(self.skipped_body(function))
            .chain(effects.filter(is_effect).take(MAX_EFFECTS));
        own.chain(outer.take(MAX_OUTER_FUNCTIONS)).collect()
    }

    /// Without a new method, an inherited or built-in one takes its place.
    pub fn removed_method(self, method: &Statement) -> Mutant {
        let filler = if self.source.grammar.indented { self.source.grammar.empty_statement } else { "" };
        self.replacing(Operator::StatementRemoved, method.span.clone(), filler, "the method removed")
    }

    fn all_at_once(self, heads: &[Head<'a>], operator: Operator, description: &str) -> Option<Mutant> {
        let each =
            heads.iter().filter_map(|head| self.of_statement(*head).into_iter().find(|it| it.operator == operator));
        // A type may have no default, and one break that does not compile would take the others with it.
        let is_guess =
            |it: &Mutant| it.edits.iter().any(|edit| memchr::memmem::find(&edit.text, b"Default::default()").is_some());
        let (guesses, certain): (Vec<_>, Vec<_>) = each.partition(is_guess);
        let each = if certain.is_empty() { guesses } else { certain };
        let diff = each.iter().flat_map(|mutant| mutant.shown.diff.clone()).take(8).collect();
        let edits = edit::combined(each.iter().flat_map(|mutant| mutant.edits.clone()));
        Some(Mutant { edits, shown: Break { description: description.to_owned(), diff }, ..each.into_iter().next()? })
    }
}

fn own_heads<'a>(function: &'a Statement<'a>) -> Vec<Head<'a>> {
    let own = function.bodies().find_map(|body| body.function);
    Head::in_statement(function, None).into_iter().filter(|head| head.function == own).collect()
}

/// The functions of a file through which a function's work shows: those that call it, those that call them,
/// and, where it gives nothing back, the other methods of its object.
fn observers<'a>(
    outline: &'a Outline<'a>,
    function: &'a Statement<'a>,
    is_procedure: bool,
) -> impl Iterator<Item = &'a Statement<'a>> {
    let direct = move || callers(outline, function).filter(move |it| !std::ptr::eq(*it, function));
    let callees = direct().take(MAX_OUTER_FUNCTIONS);
    let mut indirect: Vec<_> = callees.flat_map(|callee| callers(outline, callee).take(MAX_CALLERS)).collect();
    indirect.sort_by_key(|it| it.span.start);
    let class =
        outline.statements_at(function.span.start).filter(|it| is_procedure && it.kind == Kind::Container).last();
    let is_public =
        |it: &&Statement| it.name.as_ref().is_some_and(|name| !name.starts_with('_') || name.ends_with("__"));
    let siblings = class.into_iter().flat_map(|class| outline.functions_in(&class.span)).filter(is_public);
    let mut seen = HashSet::from([function.span.start]);
    direct().chain(indirect).chain(siblings).filter(move |it| seen.insert(it.span.start))
}

fn callers<'a>(outline: &'a Outline<'a>, callee: &'a Statement<'a>) -> impl Iterator<Item = &'a Statement<'a>> {
    let name = callee.name.as_deref().and_then(|name| words(name).next_back()).unwrap_or_default();
    let is_it = move |token: &Token| token.role != Role::Other && outline.source.text.get(token.span.clone()) == name;
    outline.functions_with(name).filter(move |caller| {
        caller.name.is_some() && caller.bodies().flat_map(Body::live).flat_map(Statement::tokens).any(is_it)
    })
}
