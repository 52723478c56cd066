//! Turns pieces into `Change`s: what undoes each, what breaks it, and which of the two to try.

mod lines;
mod shared;
mod sites;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use lines::{changed_lines, deletion_line};
use shared::Shared;
use sites::{site, sites, version_guard};

use super::names::short_name;
use super::parts::{self, Part};
use super::piece::{Piece, Scope, names_in};
use super::{Change, Plan, Tie, line_beside, place, shown};
use crate::edit::{self, Edit};
use crate::mutant::{Head, Mutant, Mutator, Operator};
use crate::report::Side;
use crate::syntax::{Kind, Role, Statement, Token, words};

pub fn changes(pieces: &[Piece]) -> Vec<Change> {
    let shared = Shared::default();
    let mut per_piece: Vec<Vec<Change>> = (0..pieces.len()).map(|index| of_piece(pieces, index, &shared)).collect();
    for (members, undo) in rewrites(pieces) {
        for member in members {
            per_piece[member].iter_mut().for_each(|change| change.rewrite = Rc::clone(&undo));
        }
    }
    let first_change: Vec<usize> =
        per_piece.iter().scan(0, |next, changes| Some(std::mem::replace(next, *next + changes.len()))).collect();
    let mut all: Vec<Change> = per_piece.into_iter().flatten().collect();
    for (index, &first) in first_change.iter().enumerate() {
        let ties = with_companions(pieces, index).into_iter().flat_map(|member| &pieces[member].ties);
        all[first].ties = ties.map(|(name, other)| Tie { name: name.clone(), change: first_change[*other] }).collect();
    }
    all
}

/// The pieces of each function whose statements were both taken out and put in, and what undoes them all.
/// Undoing one of them alone gives a function that neither version had, which tests may notice though
/// they cannot tell the two versions apart.
fn rewrites(pieces: &[Piece]) -> Vec<(Vec<usize>, Rc<[Edit]>)> {
    let mut by_function: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, piece) in pieces.iter().enumerate().filter(|(_, it)| it.signature_of.is_none() && !it.is_imports()) {
        piece
            .function()
            .into_iter()
            .for_each(|it| by_function.entry((piece.new.scope.path(), it.span.start)).or_default().push(index));
    }
    let is_rewrite = |members: &Vec<usize>| {
        let any = |test: fn(&Piece) -> bool| members.iter().any(|&index| test(&pieces[index]));
        let is_reshaped = any(|it| it.old.heads.len() != it.new.heads.len());
        members.len() > 1 && is_reshaped && any(|it| !it.old.is_absent()) && any(|it| !it.new.is_absent())
    };
    let with_undo = |members: Vec<usize>| {
        let undo = edit::combined(members.iter().flat_map(|&index| closed_undo(pieces, index)));
        (members, undo.into())
    };
    by_function.into_values().filter(is_rewrite).map(with_undo).collect()
}

/// Never empty.
fn of_piece(pieces: &[Piece], index: usize, shared: &Shared) -> Vec<Change> {
    let piece = &pieces[index];
    let whole = whole_change(piece, closed_undo(pieces, index), shared);
    if piece.settled.is_some() || piece.new.is_absent() {
        return vec![whole];
    }
    let is_definition = piece.is_new_definition() && piece.absorbed.is_empty();
    let is_constant =
        piece.old.is_absent() && piece.absorbed.is_empty() && is_new_constant(piece) && !whole.breaks.is_empty();
    if is_constant {
        return vec![Change { plan: Plan::Break, ..whole }];
    }
    let old_regions = piece.absorbed.iter().chain([&piece.old]);
    let known: HashSet<u64> = old_regions.flat_map(|old| &old.heads).map(|head| head.clause.head_hash).collect();
    let is_new = |part: &Part| match part.actions().count() {
        0 => part.heads.iter().any(|head| !known.contains(&head.clause.head_hash)),
        _ => part.actions().any(|head| !known.contains(&head.clause.head_hash)),
    };
    let parts: Vec<_> = parts::parts(&piece.new.heads).into_iter().filter(is_new).collect();
    if parts.is_empty() || !is_definition && parts.iter().filter(|part| !only_declares(piece, part)).count() < 2 {
        return vec![whole];
    }
    let mut changes: Vec<_> = parts.iter().map(|part| of_part(pieces, piece, part, shared)).collect();
    let in_class = piece.new.scope.around.last().is_some_and(|it| it.kind == Kind::Container);
    if let Some(method) = piece.new.only_statement().filter(|it| is_definition && in_class && it.kind == Kind::Function)
    {
        let removed = [Mutator { path: piece.new.scope.path(), source: method.source }.removed_method(method)];
        changes
            .iter_mut()
            .for_each(|change| change.result_breaks = [&removed, &change.result_breaks[..]].concat().into());
    }
    let carrier = parts.iter().position(|part| !only_declares(piece, part)).filter(|_| !is_definition);
    if let Some(index) = carrier {
        let part = changes.remove(index);
        let plan =
            if parts[index].branch().is_some() && part.plan == Plan::Break { Plan::UndoAndBreak } else { Plan::Undo };
        let removed = whole.diff.iter().filter(|line| line.side == Side::Removed).cloned();
        let diff = removed.chain(part.diff).collect();
        changes.insert(
            0,
            Change {
                plan,
                place: part.place,
                diff,
                breaks: part.breaks,
                arm: parts[index].branch().and(part.sites.first().cloned()),
                ..whole
            },
        );
    } else if is_definition && changes.iter().all(|change| !change.plan.needs_tests()) && overrides(piece) {
        return vec![whole];
    }
    changes
}

fn with_companions(pieces: &[Piece], index: usize) -> Vec<usize> {
    let mut members = vec![index];
    let mut next = 0;
    while let Some(&member) = members.get(next) {
        members.extend(pieces[member].companions.iter().filter(|it| !members.contains(it)).collect::<BTreeSet<_>>());
        next += 1;
    }
    members
}

/// Its own undo, with those of its companions and the names that they all need back.
fn closed_undo(pieces: &[Piece], index: usize) -> Vec<Edit> {
    let members = with_companions(pieces, index).into_iter().map(|member| &pieces[member]);
    edit::combined(members.flat_map(|member| member.undo.iter().chain(&member.restorations).cloned()))
}

fn whole_change(piece: &Piece, undo: Vec<Edit>, shared: &Shared) -> Change {
    let scope = &piece.new.scope;
    let (file, text) = (scope.file.diff, &scope.source.text);
    let deleted_before = piece.new.is_absent().then(|| deletion_line(piece));
    let lines = deleted_before.map_or_else(|| changed_lines(&piece.new, false), |before| line_beside(file, before));
    let old_regions = piece.absorbed.iter().chain([&piece.old]).filter(|old| !old.is_absent());
    let mut diff: Vec<_> =
        old_regions.flat_map(|old| shown(&old.scope.file.diff.old, changed_lines(old, true), Side::Removed)).collect();
    diff.extend(shown(text, lines.clone(), Side::Added).into_iter().filter(|_| deleted_before.is_none()));
    let change = Change { place: place(&file.path, lines.clone()), deleted_before, diff, undo, ..Change::default() };
    if let Some(plan) = piece.settled.clone() {
        return Change { plan, ..change };
    }
    let first = piece.new.heads.first();
    let in_signature = first.filter(|head| {
        head.statement.kind == Kind::Function && piece.new.statements.is_empty() && piece.new.heads.len() == 1
    });
    let function = in_signature.map(|head| head.statement).or(piece.signature_of).or(scope.inner_function());
    let mut breaks = shared.breaks(&piece.new);
    breaks
        .retain(|mutant| piece.new.heads.len() > 1 || mutant.lines.start < lines.end && lines.start < mutant.lines.end);
    let arm = first.filter(|_| piece.new.heads.len() > 1).and_then(|head| head.clause.body.as_ref()?.live().next());
    let is_import_or_signature =
        piece.is_imports() || scope.function.is_none() && piece.defines && !piece.ties.is_empty();
    let lists_fields = piece.new.only_statement().is_some_and(|it| it.name.as_deref() == Some("__slots__"));
    breaks.retain(|_| !lists_fields);
    Change {
        breaks,
        result_breaks: function.map(|function| shared.result_breaks(scope, function)).unwrap_or_default(),
        sites: sites(piece),
        arm: arm.and_then(|statement| site(scope, statement).pop()),
        function: scope.outer_function().map(|it| called_as(scope, it)),
        runs_on_load: scope.function.is_none(),
        outlives: scope.function.is_none() && piece.signature_of.is_none()
            || scope.outer_function().is_some_and(|it| shared.is_memoised(scope, it)),
        declares: (is_import_or_signature || lists_fields)
            .then(|| "the code that uses it cannot run without it".to_owned()),
        version_guard: version_guard(scope, &piece.new.heads, piece.new.span.start),
        ..change
    }
}

fn of_part<'a>(pieces: &[Piece], piece: &Piece<'a>, part: &Part<'a>, shared: &Shared) -> Change {
    let scope = &piece.new.scope;
    let (path, text) = (scope.path(), &scope.source.text);
    let lines = part.lines(text);
    let mutator = Mutator { path, source: scope.source };
    let mut breaks = mutator.breaks(&part.heads);
    // Skipping an outer branch skips other parts too, and their tests would vouch for this one.
    let is_skip = |mutant: &Mutant| mutant.operator == Operator::BranchSkipped;
    let innermost = breaks.iter().filter(|it| is_skip(it)).map(|it| it.lines.start).max();
    breaks.retain(|it| !is_skip(it) || Some(it.lines.start) == innermost);
    let last = part.heads[part.heads.len() - 1];
    let on_load = last.function.is_none() && last.statement.kind != Kind::Function;
    let declares = only_declares(piece, part) && binds_used_name(pieces, piece, part, on_load);
    let is_abstract = part.branch().is_none()
        && part.actions().all(|head| text.get(head.clause.head.clone()).starts_with("raise NotImplementedError"));
    let plan = match () {
        () if breaks.is_empty() || is_abstract && piece.is_new_definition() => {
            Plan::Needed("a declaration, with nothing in it to break".to_owned())
        }
        () if on_load && declares => Plan::Needed("other new code uses it".to_owned()),
        () => Plan::Break,
    };
    let starts = part
        .actions()
        .map(|head| head.statement)
        .chain(last.clause.body.iter().flat_map(|body| body.statements.iter().find(|it| !it.node.is_extra())));
    let functions = piece
        .new
        .heads
        .iter()
        .map(|head| head.statement)
        .filter(|it| it.kind == Kind::Function && it.span.contains(&last.clause.head.start));
    let mut functions: Vec<_> = functions.collect();
    functions.dedup_by_key(|function| function.span.start);
    Change {
        place: place(path, lines.clone()),
        diff: shown(text, lines.clone(), Side::Added),
        tripwire: mutator.tripwire(&part.heads).filter(|_| breaks.len() > 1),
        plan,
        breaks,
        sites: starts.take(1).flat_map(|statement| site(scope, statement)).collect(),
        function: scope.outer_function().or(functions.first().copied()).map(|it| called_as(scope, it)),
        runs_on_load: on_load,
        outlives: on_load || scope.outer_function().iter().chain(&functions).any(|it| shared.is_memoised(scope, it)),
        declares: declares.then(|| "the code after it uses it".to_owned()),
        result_breaks: functions
            .last()
            .copied()
            .or(scope.inner_function())
            .map(|it| shared.result_breaks(scope, it))
            .unwrap_or_default(),
        version_guard: version_guard(scope, &part.heads, last.clause.head.start),
        definition: functions.first().and_then(|function| function.name.clone()),
        ..Change::default()
    }
}

/// Whether other new code uses a name that the part binds. Other pieces can use only what is bound on load.
fn binds_used_name(pieces: &[Piece], piece: &Piece, part: &Part, on_load: bool) -> bool {
    let source = piece.new.scope.source;
    let bound = names_in(source, part.actions().flat_map(|head| &head.clause.tokens), &[Role::Binding]);
    let mentions = |tokens: &mut dyn Iterator<Item = &Token>, name: &str| {
        tokens.filter(|it| source.text.get(it.span.clone()) == name).count()
    };
    let is_used = |name: &String| {
        let own = mentions(&mut part.heads.iter().flat_map(|head| &head.clause.tokens), name);
        let elsewhere = || {
            pieces.iter().any(|other| {
                !std::ptr::eq(other, piece)
                    && other.new.scope.source.mentions(name)
                    && other.new.all_names().contains(name)
            })
        };
        name.starts_with("__") || mentions(&mut piece.new.tokens(), name) > own || on_load && elsewhere()
    };
    bound.iter().any(is_used)
}

/// Whether a part only gives first values to plain variables, outside any branch.
fn only_declares(piece: &Piece, part: &Part) -> bool {
    let is_first_binding = |head: &Head| {
        let source = piece.new.scope.source;
        let bound = names_in(source, &head.clause.tokens, &[Role::Binding]);
        let earlier = piece
            .new
            .heads
            .iter()
            .filter(|it| it.function == head.function && it.clause.head.start < head.clause.head.start);
        !bound.is_empty()
            && bound.is_disjoint(&names_in(source, earlier.flat_map(|it| &it.clause.tokens), &[Role::Binding]))
    };
    let declares = |head: &Head| {
        matches!(head.statement.kind, Kind::Import(_))
            || head.statement.kind == Kind::Declaration && is_first_binding(head)
    };
    part.branch().is_none() && part.actions().all(declares)
}

fn is_new_constant(piece: &Piece) -> bool {
    let name = piece.new.only_statement().filter(|it| it.kind == Kind::Declaration).and_then(|it| it.name.as_ref());
    let was_bound = |name: &String| piece.old.scope.body.all().iter().any(|it| it.name.as_ref() == Some(name));
    piece.new.scope.around.is_empty() && name.is_some_and(|name| words(name).eq([name.as_str()]) && !was_bound(name))
}

/// An empty method in an old class can still switch off the one it inherits.
fn overrides(piece: &Piece) -> bool {
    let is_empty = piece.new.heads.iter().all(|head| !head.is_simple() && !head.clause.is_decorator);
    let class = piece.new.scope.around.last().filter(|it| it.kind == Kind::Container);
    is_empty
        && class.is_some_and(|class| {
            class.clauses.last().is_some_and(|it| {
                it.tokens.iter().any(|token| token.role == Role::Variable && token.span.start > it.tokens[1].span.end)
            })
        })
}

/// What callers write. Constructors and operators are called through their class.
fn called_as(scope: &Scope, function: &Statement) -> String {
    let name = short_name(function);
    let is_owner = |it: &&Statement| it.kind == Kind::Container && it.span.contains(&function.span.start);
    // A new class is in no scope of its own methods.
    let class = scope.around.iter().copied().rfind(is_owner).or_else(|| scope.body.live().find(is_owner));
    class.filter(|_| name.ends_with("__") || name == "constructor").map_or(name, short_name)
}
