//! Decides which old statement or clause became which new one.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::syntax::{Clause, Kind, Role, Statement, Token};

/// Past this many comparisons, a stretch is paired by position or not at all.
const MAX_COMPARISONS: usize = 20_000;

/// Items of the two sides that go together. `paired` is one item that became another.
#[derive(Clone, Debug)]
pub struct Group {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub paired: bool,
}

/// Splits a stretch into the best order-keeping pairs and what lies between them. A score of 0 never pairs.
pub fn pair_up(old: Range<usize>, new: Range<usize>, score: impl Fn(usize, usize) -> f32) -> Vec<Group> {
    let (rows, columns) = (old.len(), new.len());
    let mut pairs = Vec::new();
    if rows * columns > MAX_COMPARISONS {
        pairs.extend(old.clone().zip(new.clone()).filter(|&(i, j)| rows == columns && score(i, j) > 0.0));
    } else {
        let mut best = vec![vec![0.0_f32; columns + 1]; rows + 1];
        for (i, j) in (0..rows).rev().flat_map(|i| (0..columns).rev().map(move |j| (i, j))) {
            best[i][j] =
                best[i + 1][j].max(best[i][j + 1]).max(score(old.start + i, new.start + j) + best[i + 1][j + 1]);
        }
        let (mut i, mut j) = (0, 0);
        while i < rows && j < columns {
            if best[i][j] == best[i + 1][j] {
                i += 1;
            } else if best[i][j] == best[i][j + 1] {
                j += 1;
            } else {
                pairs.push((old.start + i, new.start + j));
                (i, j) = (i + 1, j + 1);
            }
        }
    }
    let mut groups = Vec::new();
    let (mut old_at, mut new_at) = (old.start, new.start);
    for (i, j) in pairs.into_iter().chain([(old.end, new.end)]) {
        if old_at < i || new_at < j {
            groups.push(Group { old: old_at..i, new: new_at..j, paired: false });
        }
        groups.extend((i < old.end).then_some(Group { old: i..i + 1, new: j..j + 1, paired: true }));
        (old_at, new_at) = (i + 1, j + 1);
    }
    groups
}

pub fn statement_score(old: &Statement, new: &Statement) -> f32 {
    if old.is_definition() || new.is_definition() {
        // Definitions of one name never get here, so this is a rename or nothing.
        let bodies = |it: &Statement| {
            it.bodies().filter(|body| body.live().count() > 0).map(|body| body.hash).collect::<Vec<_>>()
        };
        let is_renamed =
            old.kind == new.kind && old.name != new.name && !bodies(old).is_empty() && bodies(old) == bodies(new);
        return f32::from(is_renamed);
    }
    let is_import = |it: &Statement| matches!(it.kind, Kind::Import(_));
    let is_compound = |it: &Statement| it.bodies().next().is_some();
    if is_import(old) != is_import(new) || is_compound(old) != is_compound(new) {
        return 0.0;
    }
    if is_compound(old) && is_other_branch(old, new) {
        return 0.0;
    }
    let likeness = likeness(&old.tokens(), &new.tokens());
    let same_kind = old.node.kind() == new.node.kind();
    let same_subject = match subject(old) {
        _ if is_compound(old) => old.clauses[0].head_hash == new.clauses[0].head_hash,
        subject_of_old => subject_of_old.is_some() && subject_of_old == subject(new),
    };
    match () {
        () if same_kind && same_subject => 1.0 + likeness,
        () if same_kind && likeness >= 0.4 || likeness >= 0.6 && !is_compound(old) => likeness,
        () => 0.0,
    }
}

/// Another condition around other statements. Pairing the two would mix an old head with a new body.
fn is_other_branch(old: &Statement, new: &Statement) -> bool {
    let head = |it: &Statement<'_>| {
        it.clauses[0].tokens.iter().filter(|token| token.role != Role::Shape).cloned().collect::<Vec<_>>()
    };
    let (before, after) = (head(old), head(new));
    let kept: HashSet<_> = new.all().iter().map(|it| it.hash).collect();
    let is_alike = likeness(&before.iter().collect::<Vec<_>>(), &after.iter().collect::<Vec<_>>()) >= 0.7;
    !is_alike && !old.all().iter().any(|it| kept.contains(&it.hash))
}

pub fn clause_score(old: &Clause, new: &Clause) -> f32 {
    if old.is_decorator != new.is_decorator || old.body.is_some() != new.body.is_some() {
        return 0.0;
    }
    let same_body = old
        .body
        .as_ref()
        .zip(new.body.as_ref())
        .is_some_and(|(old, new)| old.hash == new.hash || new.function.is_some());
    let same_opening = old.tokens.first().map(|it| it.value) == new.tokens.first().map(|it| it.value);
    let likeness = likeness(&old.all_tokens(), &new.all_tokens());
    if same_body || same_opening || likeness >= 0.5 { 0.1 + likeness + f32::from(same_body) } else { 0.0 }
}

/// What a simple statement is about: its target, its callee, or that it leaves.
fn subject(statement: &Statement) -> Option<String> {
    let (source, grammar, node) = (statement.source, statement.source.grammar, statement.node);
    let leaves = grammar.returns.contains(&node.kind()) || grammar.raises.contains(&node.kind());
    let assigned = grammar.assignment_in(node).map(|(target, _)| source.of(target));
    let called = || grammar.calls.contains(&node.kind()).then(|| source.callee(node));
    assigned.or_else(called).map(Into::into).or_else(|| leaves.then(|| node.kind().to_owned()))
}

/// From 0 to 1: the share of tokens in common.
pub fn likeness(old: &[&Token], new: &[&Token]) -> f32 {
    let mut unmatched: HashMap<u64, usize> = HashMap::new();
    for token in old {
        *unmatched.entry(token.value).or_default() += 1;
    }
    let shared = new.iter().filter(|token| {
        unmatched.get_mut(&token.value).is_some_and(|left| std::mem::replace(left, left.saturating_sub(1)) > 0)
    });
    2.0 * shared.count() as f32 / (old.len() + new.len()).max(1) as f32
}
