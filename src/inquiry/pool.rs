//! Lets survivors share whole-suite runs, and halves a pool that fails.

use std::collections::HashMap;

use crate::edit::{self, Edit};
use crate::lab::Experiment;

/// The edits of each member.
pub type Pool = Vec<Vec<Edit>>;

/// As few pools as overlapping edits allow.
pub fn pack(members: Vec<Vec<Edit>>) -> Vec<Pool> {
    // Each with its edits by file, since only those of one file can clash.
    let mut pools: Vec<(Pool, HashMap<String, Vec<Edit>>)> = Vec::new();
    for member in members {
        // Members may share an edit, such as a restored import. If one held all of another's, it would hide it.
        let clash = |a: &Edit, b: &Edit| a != b && (a.conflicts_with(b) || is_same_place(a, b));
        let has_room = |(_, taken): &(Pool, HashMap<String, Vec<Edit>>)| {
            !member.iter().any(|b| taken.get(&b.path).into_iter().flatten().any(|a| clash(a, b)))
        };
        let index = pools.iter().position(has_room).unwrap_or(pools.len());
        pools.resize_with(pools.len().max(index + 1), Default::default);
        let (pool, taken) = &mut pools[index];
        member.iter().for_each(|edit| taken.entry(edit.path.clone()).or_default().push(edit.clone()));
        pool.push(member);
    }
    pools.into_iter().map(|(pool, _)| pool).collect()
}

fn is_same_place(a: &Edit, b: &Edit) -> bool {
    (&a.path, a.start, a.end, a.rank) == (&b.path, b.start, b.end, b.rank) && a.rank != 0 && a.start != a.end
}

pub fn experiment(pool: &Pool) -> Experiment {
    Experiment { edits: edit::combined(pool.concat()), ..Experiment::default() }
}
