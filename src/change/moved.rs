//! Pairs code that was removed in one place and added in another, so that a move owes only its edits.

use std::collections::{HashMap, HashSet};

use super::align;
use super::piece::{Piece, Region};
use super::split::Sides;
use crate::syntax::{Kind, Statement};
use crate::text::Span;

/// Thousands of files can each have a `main`, and comparing every pair of them would take minutes.
const MAX_CANDIDATES: usize = 16;

/// What a definition may have kept as it moved, besides its name.
#[derive(PartialEq, Eq, Hash)]
enum Kept<'a> {
    Path(&'a str),
    Code(u64),
    FileName(&'a str),
    Nothing,
}

/// Replaces each moved definition by the edits inside it, and returns where they now stand.
pub fn pair<'a>(pieces: &mut Vec<Piece<'a>>) -> Vec<(&'a str, Span)> {
    let mut departures: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.new.is_absent()) {
        keys(&piece.old).into_iter().flatten().for_each(|key| departures.entry(key).or_default().push(index));
    }
    let (mut moves, mut edits, mut gone) = (Vec::new(), Vec::new(), HashSet::new());
    for (index, arrival) in pieces.iter().enumerate().filter(|(_, piece)| piece.old.is_absent()) {
        let origin = |key| {
            let candidates = departures.get_mut(&key)?;
            while candidates.pop_if(|from| gone.contains(from)).is_some() {}
            let fits = |from: &usize| !gone.contains(from) && is_move(&pieces[*from], arrival);
            candidates.iter().copied().rev().take(MAX_CANDIDATES).find(fits)
        };
        let Some(from) = keys(&arrival.new).into_iter().flatten().find_map(origin) else { continue };
        let sides = Sides { old: pieces[from].old.scope.clone(), new: arrival.new.scope.clone() };
        edits.extend(sides.statements((pieces[from].old.statements[0], arrival.new.statements[0])));
        moves.push((arrival.new.scope.path(), arrival.new.span.clone()));
        gone.extend([from, index]);
    }
    remove(pieces, &gone);
    pieces.extend(edits);
    join_moved_statements(pieces);
    moves
}

/// What to look for the other half of a move under, the likeliest first.
fn keys<'a>(region: &Region<'a>) -> Option<[(Vec<&'a str>, Kept<'a>); 4]> {
    let (name, path) = (identity(region)?, region.scope.path());
    let (code, file_name) = (region.statements[0].hash, path.rsplit('/').next()?);
    Some([Kept::Path(path), Kept::Code(code), Kept::FileName(file_name), Kept::Nothing].map(|it| (name.clone(), it)))
}

/// The qualified name of a definition or a top-level constant.
fn identity<'a>(region: &Region<'a>) -> Option<Vec<&'a str>> {
    let statement = region.only_statement()?;
    let scope = &region.scope;
    let is_constant = statement.kind == Kind::Declaration && scope.around.is_empty();
    let is_unconditional = scope.around.iter().all(|it| it.is_definition());
    let name = statement.name.as_deref().filter(|_| is_unconditional && (statement.is_definition() || is_constant))?;
    Some(scope.qualifier().into_iter().chain([name]).collect())
}

fn is_move(departure: &Piece, arrival: &Piece) -> bool {
    let (old, new) = (departure.old.statements[0], arrival.new.statements[0]);
    if !departure.shares_file_with(arrival) {
        // In its new file, a name that it uses may mean something else.
        let uses = arrival.new.all_names();
        let constants = departure.old.scope.file.old.body.live().filter(|it| {
            it.kind == Kind::Declaration
                && it.name.as_ref().is_some_and(|name| uses.contains(name) && it.name != new.name)
        });
        let differs = |there: &Statement| {
            arrival.new.scope.file.old.body.live().any(|here| here.name == there.name && here.hash != there.hash)
        };
        return old.kind == new.kind
            && align::likeness(&old.tokens(), &new.tokens()) >= 0.6
            && !constants.into_iter().any(differs);
    }
    // Order matters to a decorator that registers what it decorates, and to a name that is assigned twice.
    let registers = new.source.grammar.indented && new.is_registered();
    let namesakes = || arrival.new.scope.body.live().filter(|it| it.name == new.name).count();
    old.kind == new.kind
        && !(registers && new.kind == Kind::Function && old.hash == new.hash)
        && (new.is_definition() || namesakes() == 1)
}

/// A statement that moved within its function or file is one change: undoing half would run it twice or never.
fn join_moved_statements(pieces: &mut Vec<Piece>) {
    let mut neighbours: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| !piece.is_imports()) {
        neighbours.entry((piece.new.scope.path(), piece.function().map(|it| it.span.start))).or_default().push(index);
    }
    let mut gone = HashSet::new();
    for group in neighbours.values() {
        let leaving: Vec<_> = group
            .iter()
            .map(|&it| (it, only_in(&pieces[it].old, &pieces[it].new)))
            .filter(|it| !it.1.is_empty())
            .collect();
        let arriving: Vec<_> = group
            .iter()
            .map(|&it| (it, only_in(&pieces[it].new, &pieces[it].old)))
            .filter(|it| !it.1.is_empty())
            .collect();
        for (from, left) in &leaving {
            let is_removal = pieces[*from].new.is_absent();
            let is_other_half = |(to, came): &&(usize, Vec<&Statement>)| {
                let (departure, arrival) = (&pieces[*from], &pieces[*to]);
                let is_same = || left.iter().any(|old| came.iter().any(|new| old.hash == new.hash));
                let is_nearby = || {
                    departure.function().is_some() || departure.old.scope.qualifier() == arrival.new.scope.qualifier()
                };
                let is_extraction = arrival.is_new_definition() && !left[0].is_definition();
                to != from
                    && !is_extraction
                    && (is_removal || arrival.old.is_absent())
                    && (is_same() || is_edited_move(departure, arrival))
                    && is_nearby()
            };
            let Some(&(to, _)) = arriving.iter().find(is_other_half) else { continue };
            let (undo, old) = (pieces[*from].undo.clone(), pieces[*from].old.clone());
            if is_removal {
                pieces[to].absorbed.push(old);
                gone.insert(*from);
            } else {
                let other_half = pieces[to].undo.clone();
                pieces[*from].undo.extend(other_half);
            }
            pieces[to].undo.extend(undo);
        }
    }
    remove(pieces, &gone);
}

/// The statements of one side, at any depth, that the other side lacks. A bare `return` says too little to count.
fn only_in<'a>(side: &Region<'a>, other: &Region<'a>) -> Vec<&'a Statement<'a>> {
    let whole = |region: &Region<'a>| {
        let inside = |it: &&Statement| region.span.start <= it.span.start && it.span.end <= region.span.end;
        region.heads.iter().map(|head| head.statement).filter(inside).collect::<Vec<_>>()
    };
    let kept: HashSet<u64> = whole(other).iter().map(|it| it.hash).collect();
    let is_trivial =
        |it: &Statement| it.tokens().len() <= 2 && side.only_statement().is_none_or(|only| only.hash != it.hash);
    whole(side).into_iter().filter(|it| !kept.contains(&it.hash) && !is_trivial(it)).collect()
}

fn is_edited_move(departure: &Piece, arrival: &Piece) -> bool {
    let Some((old, new)) = departure.old.only_statement().zip(arrival.new.only_statement()) else { return false };
    let is_close = |score: f32| score >= 1.5 || (0.8..1.0).contains(&score);
    departure.new.is_absent()
        && arrival.old.is_absent()
        && departure.function().is_some()
        && is_close(align::statement_score(old, new))
}

fn remove(pieces: &mut Vec<Piece>, gone: &HashSet<usize>) {
    let mut index = 0..;
    pieces.retain(|_| index.next().is_some_and(|index| !gone.contains(&index)));
}
