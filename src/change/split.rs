//! Compares two outlines, and cuts what differs into the smallest pieces that can be undone.

use std::collections::HashMap;
use std::ops::Range;

use super::align::{self, Group};
use super::piece::{File, Names, Piece, Region, Scope};
use crate::edit::Edit;
use crate::mutant::Head;
use crate::syntax::{BodyForm, Clause, Kind, Role, Statement, Token, descendants, hash_of, named_children};
use crate::text::{Span, differing};

pub fn pieces<'a>(file: &'a File<'a>) -> Vec<Piece<'a>> {
    Sides { old: Scope::top(file, &file.old), new: Scope::top(file, &file.new) }.bodies()
}

/// The same place in the base and in the head.
pub struct Sides<'a> {
    pub old: Scope<'a>,
    pub new: Scope<'a>,
}

type Pair<'a, T> = (&'a T, &'a T);

impl<'a> Sides<'a> {
    fn bodies(&self) -> Vec<Piece<'a>> {
        let (old, new): (Vec<_>, Vec<_>) = (self.old.body.live().collect(), self.new.body.live().collect());
        let mut pieces = Vec::new();
        let (mut old_at, mut new_at) = (0, 0);
        let end = (old.len()..old.len(), new.len()..new.len());
        for (old_gap, new_gap) in differing(&keys(&old), &keys(&new)).into_iter().chain([end]) {
            for (before, after) in old[old_at..old_gap.start].iter().zip(&new[new_at..new_gap.start]) {
                pieces.extend(self.statements((before, after)));
            }
            (old_at, new_at) = (old_gap.end, new_gap.end);
            let score = |i: usize, j: usize| align::statement_score(old[i], new[j]);
            let groups =
                align::pair_up(old_gap, new_gap, score).into_iter().flat_map(|group| separated(group, &old, &new));
            for group in self.rewrites_joined(groups, &old, &new) {
                let (before, after) = (&old[group.old.clone()], &new[group.new.clone()]);
                match (before, after) {
                    ([before], [after]) if group.paired => pieces.extend(self.statements((before, after))),
                    ([], _) => pieces.push(self.addition(after, old.get(group.old.start).copied())),
                    (_, []) => pieces.push(self.removal(before, new.get(group.new.start).copied())),
                    _ => pieces.push(Piece::replacement(self.old.statements(before), self.new.statements(after))),
                }
            }
        }
        pieces
    }

    /// Logic that moved between neighbours is one rewrite: either half alone would be neither version.
    fn rewrites_joined(
        &self,
        groups: impl Iterator<Item = Group>,
        old: &[&'a Statement<'a>],
        new: &[&'a Statement<'a>],
    ) -> Vec<Group> {
        let traffic = |group: &Group| {
            let (before, after) = (&old[group.old.clone()], &new[group.new.clone()]);
            let can_join = !before.iter().chain(after).any(|it| stands_alone(it)) && self.new.function.is_some();
            let is_nested = group.paired && after.iter().any(|it| it.bodies().next().is_some());
            let roles = [Role::Variable, Role::Binding, Role::Member];
            let (before, after) = (self.old.statements(before).names(&roles), self.new.statements(after).names(&roles));
            let only_in = |one: &Names, other: &Names| {
                one.difference(other).filter(|it| *it != "self").cloned().collect::<Names>()
            };
            (can_join && !is_nested).then(|| (only_in(&before, &after), only_in(&after, &before)))
        };
        let is_edit = |group: &Group| !group.old.is_empty() && !group.new.is_empty();
        let mut joined: Vec<Group> = Vec::new();
        for mut group in groups {
            while let Some(previous) = joined.last().filter(|previous| is_edit(previous) != is_edit(&group)) {
                let Some(((lost, gained), (next_lost, next_gained))) = traffic(previous).zip(traffic(&group)) else {
                    break;
                };
                if lost.is_disjoint(&next_gained) && gained.is_disjoint(&next_lost) {
                    break;
                }
                group = Group {
                    old: previous.old.start..group.old.end,
                    new: previous.new.start..group.new.end,
                    paired: false,
                };
                joined.pop();
            }
            joined.push(group);
        }
        joined
    }

    fn addition(&self, added: &[&'a Statement<'a>], old_next: Option<&Statement>) -> Piece<'a> {
        let (grammar, new) = (self.new.source.grammar, self.new.statements(added));
        let needs_filler = self.new.body.bare || grammar.indented && added[0].node.kind() != "case_clause";
        let is_comment = added[0].node.is_extra();
        let filler = match () {
            () if is_comment => "",
            // A member that adds nothing, so that the commas can stay.
            () if self.new.body.form == Some(BodyForm::Members) => "...{}",
            () if self.new.body.form == Some(BodyForm::Expression) => "undefined",
            () if needs_filler => grammar.empty_statement,
            () => "",
        };
        let undo = Edit::new(self.new.path(), new.span.clone(), filler);
        let at = old_next.map_or(self.old.body.span.end, |next| next.span.start);
        Piece::new(self.old.heads(at..at, Vec::new()), new, undo)
    }

    fn removal(&self, removed: &[&'a Statement<'a>], next: Option<&Statement>) -> Piece<'a> {
        let old = self.old.statements(removed);
        let is_directive = removed[0].node.is_extra() && self.new.around.is_empty();
        let at = if is_directive { 0 } else { next.map_or(self.new.end(), |next| next.span.start) };
        let undo = self.new.insertion(at, old.text_for(self.new.source, self.new.indented_like(at)));
        Piece::new(old, self.new.heads(at..at, Vec::new()), undo)
    }

    /// The differences between a statement and what it became.
    pub fn statements(&self, (old, new): Pair<'a, Statement<'a>>) -> Vec<Piece<'a>> {
        if old.hash == new.hash {
            return Vec::new();
        }
        let whole = || Piece::replacement(self.old.statements(&[old]), self.new.statements(&[new]));
        if old.clauses.len() == 1 && new.clauses.len() == 1 && new.clauses[0].body.is_none() {
            return if stands_alone(new) && !new.is_definition() { vec![whole()] } else { self.by_hunk(whole()) };
        }
        if arms_changed_places(old, new) {
            return vec![whole()];
        }
        let hashes = |statement: &Statement| statement.clauses.iter().map(Clause::hash).collect::<Vec<_>>();
        let mut pieces = Vec::new();
        for (old_gap, new_gap) in differing(&hashes(old), &hashes(new)) {
            let score = |i: usize, j: usize| align::clause_score(&old.clauses[i], &new.clauses[j]);
            let mut head_taken = false;
            for group in align::pair_up(old_gap, new_gap, score) {
                if !group.paired {
                    let Some((piece, took_head)) = self.arms((old, new), &group) else { return vec![whole()] };
                    pieces.push(piece);
                    head_taken = took_head;
                    continue;
                }
                let clauses = (&old.clauses[group.old.start], &new.clauses[group.new.start]);
                pieces.extend(self.clauses((old, new), clauses, std::mem::take(&mut head_taken)));
            }
        }
        pieces
    }

    /// Clauses that were added, removed or replaced. A first arm takes the next head along: `if` became `elif`.
    fn arms(&self, (old, new): Pair<'a, Statement<'a>>, group: &Group) -> Option<(Piece<'a>, bool)> {
        let one_sided = group.old.is_empty() || group.new.is_empty();
        let is_first =
            |it: &Statement, range: &Range<usize>| range.start == 0 && !range.is_empty() && !it.clauses[0].is_decorator;
        let takes_head = one_sided && (is_first(old, &group.old) || is_first(new, &group.new));
        let region = |scope: &Scope<'a>, statement: &'a Statement<'a>, range: &Range<usize>| {
            let clauses = &statement.clauses[range.clone()];
            let next = statement.clauses.get(range.end);
            let start = clauses.first().or(next).map_or(statement.span.end, |clause| clause.head.start);
            let end =
                if takes_head { next?.head.end } else { clauses.last().map_or(start, |clause| clause.span().end) };
            let heads = clauses.iter().flat_map(|clause| Head::in_clause(statement, clause, scope.function)).collect();
            Some(scope.heads(start..end, heads))
        };
        let (before, after) = (region(&self.old, old, &group.old)?, region(&self.new, new, &group.new)?);
        if !after.is_absent() {
            return Some((Piece::replacement(before, after), takes_head));
        }
        let (text, at) = (&self.new.source.text, after.span.start);
        let on_own_line = self.old.source.text.opens_line(before.span.start);
        let gap =
            if on_own_line { [text.line_ending(), text.indent_at(new.span.start)].concat() } else { b" ".to_vec() };
        let restored = before.text_for(self.new.source, new.span.start);
        let restored = if at == new.span.end { [gap, restored].concat() } else { [restored, gap].concat() };
        Some((Piece::new(before, after, Edit::new(self.new.path(), at..at, restored)), false))
    }

    fn clauses(
        &self,
        statements: Pair<'a, Statement<'a>>,
        (old, new): Pair<'a, Clause<'a>>,
        head_taken: bool,
    ) -> Vec<Piece<'a>> {
        let head = |scope: &Scope<'a>, statement, clause: &'a Clause<'a>| {
            scope.heads(clause.head.clone(), vec![Head { statement, clause, function: scope.function }])
        };
        let bodies = old.body.as_ref().zip(new.body.as_ref()).filter(|(old, new)| old.hash != new.hash);
        if let Some((before, after)) =
            bodies.filter(|(before, after)| before.bare || after.bare || before.form != after.form)
            && (before.live().count() != 1
                || after.live().count() != 1
                || before.bare != after.bare
                || before.form != after.form
                || before.all().len() + after.all().len() > 2)
        {
            let whole = |scope: &Scope<'a>, statement, clause: &'a Clause<'a>| {
                scope.heads(clause.span(), Head::in_clause(statement, clause, scope.function))
            };
            return vec![Piece::replacement(whole(&self.old, statements.0, old), whole(&self.new, statements.1, new))];
        }
        let mut pieces = Vec::new();
        if old.head_hash != new.head_hash && !head_taken {
            let piece = Piece::replacement(head(&self.old, statements.0, old), head(&self.new, statements.1, new));
            let is_signature = statements.1.is_definition() && new.body.is_some();
            pieces.extend(if is_signature { self.by_parameter(piece, statements.1) } else { self.by_hunk(piece) });
        }
        if let Some((before, after)) = bodies {
            pieces.extend(
                Sides { old: self.old.inside(statements.0, before), new: self.new.inside(statements.1, after) }
                    .bodies(),
            );
        }
        pieces
    }

    /// A new default value is behaviour of its own, apart from the parameters that came or went.
    fn by_parameter(&self, whole: Piece<'a>, function: &'a Statement<'a>) -> Vec<Piece<'a>> {
        let (old, new) = (defaults(&whole.old), defaults(&whole.new));
        let values = |region: &Region| region.tokens().map(|token| token.value).collect::<Vec<_>>();
        let mut pieces: Vec<_> = (new.iter())
            .filter_map(|(name, after)| Some((&old.iter().find(|(other, _)| other == name)?.1, after)))
            .filter(|(before, after)| values(before) != values(after))
            .map(|(before, after)| Piece::replacement(before.clone(), after.clone()))
            .collect();
        let rest = |region: &Region, taken: Vec<&Span>| {
            region
                .tokens()
                .filter(|it| !taken.iter().any(|span| span.contains(&it.span.start)))
                .map(|it| it.value)
                .collect::<Vec<_>>()
        };
        let old_rest = rest(&whole.old, pieces.iter().map(|it| &it.old.span).collect());
        if pieces.is_empty() || old_rest != rest(&whole.new, pieces.iter().map(|it| &it.new.span).collect()) {
            pieces.push(Piece { signature_of: Some(function), ..whole });
        }
        pieces
    }

    /// Separate hunks in one long statement, such as a table, are separate changes if each keeps its brackets.
    fn by_hunk(&self, whole: Piece<'a>) -> Vec<Piece<'a>> {
        let (old_text, new_text) = (&self.old.source.text, &self.new.source.text);
        let (old_lines, new_lines) = (old_text.lines_of(&whole.old.span), new_text.lines_of(&whole.new.span));
        if old_lines.len() < 3 || new_lines.len() < 3 || !std::ptr::eq(self.old.file, self.new.file) {
            return vec![whole];
        }
        let lines = |text: &crate::text::Text, span: &Span| crate::text::Text::new(&text.bytes()[span.clone()]);
        let (before, after) = (lines(old_text, &whole.old.span), lines(new_text, &whole.new.span));
        let narrowed = |region: &Region<'a>, span: Span| Region {
            span: region.span.start + span.start..region.span.start + span.end,
            statements: Vec::new(),
            ..region.clone()
        };
        let mut pieces = Vec::new();
        for hunk in before.hunks_to(&after) {
            let (old, new) =
                (narrowed(&whole.old, before.span_of(hunk.old)), narrowed(&whole.new, after.span_of(hunk.new)));
            if bracket_depth(&old) != bracket_depth(&new) {
                return vec![whole];
            }
            let values = |region: &Region| {
                region.tokens().filter(|it| !is_sign(region, it, ",")).map(|it| it.value).collect::<Vec<_>>()
            };
            if values(&old) != values(&new) {
                let undo = Edit::new(self.new.path(), new.span.clone(), &old_text.bytes()[old.span.clone()]);
                pieces.push(Piece::new(old, new, undo));
            }
        }
        let is_moved_entry = |piece: &Piece| {
            piece.old.is_absent()
                && pieces.iter().any(|it| {
                    it.new.is_absent()
                        && align::likeness(
                            &it.old.tokens().collect::<Vec<_>>(),
                            &piece.new.tokens().collect::<Vec<_>>(),
                        ) > 0.95
                })
        };
        if pieces.len() > 1 && !pieces.iter().any(is_moved_entry) { pieces } else { vec![whole] }
    }
}

/// Definitions line up by name, and everything else by content.
fn keys(statements: &[&Statement]) -> Vec<u64> {
    let mut namesakes: HashMap<&Option<String>, usize> = HashMap::new();
    for statement in statements.iter().filter(|it| it.is_definition()) {
        *namesakes.entry(&statement.name).or_default() += 1;
    }
    let key = |it: &&Statement| match namesakes.get(&it.name).filter(|_| it.is_definition()) {
        None => it.hash,
        Some(1) => hash_of(&it.name),
        // Overloads, and a property's getter and setter, differ in their heads.
        Some(_) => hash_of((&it.name, it.clauses.first().map(|clause| clause.head_hash))),
    };
    statements.iter().map(key).collect()
}

fn stands_alone(statement: &Statement) -> bool {
    statement.is_definition() || matches!(statement.kind, Kind::Import(_))
}

/// Unpaired statements go one by one, unless some were written in place of others.
fn separated(group: Group, old: &[&Statement], new: &[&Statement]) -> Vec<Group> {
    let plain = |all: &[&Statement], range: &Range<usize>| {
        let start = range.clone().find(|&index| !stands_alone(all[index]))?;
        Some(start..(start..range.end).find(|&index| stands_alone(all[index])).unwrap_or(range.end))
    };
    let singly = |old: Range<usize>, new: Range<usize>| {
        let removed = old.clone().map(move |i| Group { old: i..i + 1, new: new.start..new.start, paired: false });
        removed
            .chain((new.start..new.end).map(move |j| Group { old: old.end..old.end, new: j..j + 1, paired: false }))
            .collect::<Vec<_>>()
    };
    if group.paired {
        return vec![group];
    }
    let Some((before, after)) = plain(old, &group.old).zip(plain(new, &group.new)) else {
        return singly(group.old, group.new);
    };
    let (first, last) = (
        singly(group.old.start..before.start, group.new.start..after.start),
        singly(before.end..group.old.end, after.end..group.new.end),
    );
    [first, vec![Group { old: before, new: after, paired: false }], last].concat()
}

/// An inverted condition with its arms swapped.
fn arms_changed_places(old: &Statement, new: &Statement) -> bool {
    let (before, after): (Vec<_>, Vec<_>) =
        (old.bodies().map(|it| it.hash).collect(), new.bodies().map(|it| it.hash).collect());
    before.len() == after.len()
        && before
            .iter()
            .zip(&after)
            .any(|(old, new)| old != new && after.contains(old) && !before.iter().all(|it| it == old))
}

/// Each parameter that has a default value, and that value.
fn defaults<'a>(signature: &Region<'a>) -> Vec<(String, Region<'a>)> {
    let (source, statement) = (signature.scope.source, signature.heads[0].statement);
    let list = descendants(statement.node).find(|node| source.grammar.parameter_lists.contains(&node.kind()));
    let default = |parameter: crate::syntax::Node| {
        let value = parameter.child_by_field_name("value").or_else(|| parameter.child_by_field_name("right"))?;
        Some((source.of(parameter.named_child(0)?).into(), Region { span: value.byte_range(), ..signature.clone() }))
    };
    list.filter(|list| signature.span.contains(&list.start_byte()))
        .map(named_children)
        .unwrap_or_default()
        .into_iter()
        .filter_map(default)
        .collect()
}

fn bracket_depth(region: &Region) -> isize {
    let text = region.scope.source.text.get(region.span.clone());
    text.matches(['(', '[', '{']).count() as isize - text.matches([')', ']', '}']).count() as isize
}

fn is_sign(region: &Region, token: &Token, sign: &str) -> bool {
    region.scope.source.text.get(token.span.clone()) == sign
}
