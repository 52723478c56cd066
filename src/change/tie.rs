//! Links pieces by the names that they define and use, and settles those that only serve others.

use std::collections::HashMap;

use super::names::{Inventory, Traffic};
use super::piece::{File, Names, Piece, imports_of};
use super::{Mentions, Plan, unused};
use crate::edit::Edit;
use crate::syntax::Role;

/// A name that very many changes share, such as `get`, ties nothing in particular.
const MAX_TIES: usize = 60;

/// A name, and a piece that uses it.
type Use = (String, usize);
type Index<'t> = HashMap<&'t str, Vec<usize>>;

pub fn link<'a>(pieces: &mut [Piece<'a>], files: &'a [File<'a>], mentions: Mentions) {
    let by_path: HashMap<&str, _> =
        files.iter().map(|it| (it.diff.path.as_str(), (Inventory::of(&it.old), Inventory::of(&it.new)))).collect();
    let inventories = |piece: &Piece| (&by_path[piece.old.scope.path()].0, &by_path[piece.new.scope.path()].1);
    let traffic: Vec<_> = pieces.iter().map(|piece| Traffic::of(piece, inventories(piece))).collect();
    let (new_users, old_users) = (index(&traffic, |it| &it.new_uses), index(&traffic, |it| &it.old_uses));
    let (definers, removers) = (index(&traffic, |it| &it.introduced), index(&traffic, |it| &it.dropped));

    for (at, own) in traffic.iter().enumerate() {
        let piece = &pieces[at];
        let sees = |name: &String, user: &Piece| match own.locals.contains(name) {
            true => piece.shares_function_with(user),
            false if own.fields.contains(name) => {
                [&user.old, &user.new].iter().any(|it| it.names(&[Role::Member]).contains(name))
            }
            false => !piece.is_imports() || piece.shares_file_with(user),
        };
        let among = |index: &Index, names: &Names| -> Vec<Use> {
            let of_name = |name: &String| {
                let users = index
                    .get(name.as_str())
                    .into_iter()
                    .flatten()
                    .filter(|&&user| user != at && sees(name, &pieces[user]));
                users.take(MAX_TIES).map(|user| (name.clone(), *user)).collect::<Vec<_>>()
            };
            names.iter().flat_map(of_name).collect()
        };
        let (needing_new, needing_old) = (among(&new_users, &own.introduced), among(&old_users, &own.dropped));
        let callers = [among(&new_users, &own.interface), among(&old_users, &own.interface)].concat();
        let is_code_in = |index: &Index, name: &String| {
            index.get(name.as_str()).is_some_and(|all| all.iter().any(|&it| !pieces[it].is_imports()))
        };
        let passes_on = own
            .introduced
            .iter()
            .find(|it| is_code_in(&definers, it))
            .or(own.dropped.iter().find(|it| is_code_in(&removers, it)));
        let needed_for = needing_new
            .iter()
            .chain(&needing_old)
            .map(|(name, _)| name)
            .next()
            .or(passes_on.filter(|_| piece.is_imports()));
        let needed_for = needed_for.filter(|_| own.only_declares && !piece.is_new_definition());
        let exempt = unused::reason(piece, own, inventories(piece), mentions).map(|why| Plan::Exempt(why.to_owned()));
        let settled = exempt.or(needed_for.map(|name| Plan::Needed(format!("`{name}` serves another change"))));
        let stays_whole = piece.is_new_definition() || piece.is_imports();

        pieces[at].settled = settled.or(pieces[at].settled.take());
        pieces[at].companions.extend(needing_new.iter().filter(|_| !stays_whole).map(|(_, user)| *user));
        for (name, user) in &needing_old {
            // Two fields side by side would each hold half of the state, so a field comes back with all of its users.
            if own.fields.contains(name) && !pieces[at].new.is_absent() {
                pieces[*user].companions.extend(needing_old.iter().map(|(_, other)| *other).chain([at]));
                continue;
            }
            restore(pieces, at, (name, *user), own.locals.contains(name).then_some(&needing_old));
        }
        pieces[at].defines = !callers.is_empty();
        for (name, caller) in callers {
            pieces[at].ties.push((name.clone(), caller));
            pieces[caller].ties.push((name, at));
        }
    }
    // New definitions are never undone.
    let is_new_code: Vec<_> = pieces.iter().map(Piece::is_new_definition).collect();
    for (piece, own) in pieces.iter_mut().zip(&traffic) {
        piece.companions.retain(|other| !is_new_code[*other]);
        piece.ties.retain(|(_, other)| !is_new_code[*other]);
        piece.ties.sort();
        piece.ties.dedup();
        if piece.is_imports() && !own.only_declares {
            undo_rebinding_by_addition(piece);
        }
    }
}

/// Gives a piece back the name that its old text needs, and takes as little else from the head as it can.
/// For a local name, `fellow_users` is every use of the locals that `owner` dropped.
fn restore(pieces: &mut [Piece], owner: usize, (name, user): (&String, usize), fellow_users: Option<&Vec<Use>>) {
    let piece = &pieces[owner];
    let renamed = piece.signature_of.map(|_| piece.old.scope.statements(&[piece.old.heads[0].statement]));
    let at = piece.signature_of.map_or(piece.new.span.start, |definition| definition.span.start);
    let whole =
        renamed.as_ref().or(Some(&piece.old).filter(|old| !piece.new.is_absent() && !old.statements.is_empty()));
    let text = if piece.is_imports() {
        piece
            .old
            .imports()
            .iter()
            .find(|import| import.name == *name)
            .map(|import| import.statement.clone().into_bytes())
    } else {
        whole.filter(|_| fellow_users.is_none()).map(|old| old.text_for(piece.new.scope.source, at))
    };
    if let Some(text) = text {
        let restoration = piece.new.scope.insertion(at, text);
        return pieces[user].restorations.push(restoration);
    }
    let fellows = || {
        fellow_users
            .into_iter()
            .flatten()
            .filter(|(used, other)| used == name && *other != user)
            .map(|(_, other)| *other)
    };
    // What filled a variable belongs to the same rewrite as what read it.
    let fills_it = |other: &Piece| {
        other.new.is_absent()
            || other.old.tokens().next().is_some_and(|it| other.old.scope.source.text.get(it.span.clone()) == *name)
    };
    let companions: Vec<_> = fellows().filter(|other| fills_it(&pieces[*other])).chain([owner]).collect();
    let has_heir = fellows().any(|other| !pieces[other].new.is_absent());
    if has_heir && pieces[user].new.is_absent() && pieces[owner].signature_of.is_none() {
        pieces[user]
            .settled
            .get_or_insert(Plan::Needed(format!("it went with `{name}`, in a rewrite that is judged as one")));
    }
    pieces[user].companions.extend(companions);
}

/// Where a name may be imported twice, its old origin comes back without taking the statement's new names away.
fn undo_rebinding_by_addition(piece: &mut Piece) {
    let (scope, now) = (&piece.new.scope, piece.new.imports());
    let earlier = piece.old.scope.body.live().flat_map(imports_of);
    let rebound =
        earlier.filter(|old| !now.contains(old) && !old.is_export() && now.iter().any(|new| new.name == old.name));
    let text: String = rebound.map(|import| format!("; {}", import.statement)).collect();
    if scope.source.grammar.indented && !text.is_empty() {
        piece.undo = vec![Edit::new(scope.path(), piece.new.span.end..piece.new.span.end, text)];
    }
}

fn index<'t>(traffic: &'t [Traffic], names: impl Fn(&'t Traffic) -> &'t Names) -> Index<'t> {
    let mut index = Index::new();
    for (at, one) in traffic.iter().enumerate() {
        for name in names(one) {
            index.entry(name).or_default().push(at);
        }
    }
    index
}
