//! Lets survivors share whole-suite runs, and halves a pool that fails.

use crate::edit::{self, Edit};
use crate::lab::Experiment;

/// The edits of each member.
pub type Pool = Vec<Vec<Edit>>;

/// As few pools as overlapping edits allow.
pub fn pack(members: Vec<Vec<Edit>>) -> Vec<Pool> {
    let mut pools: Vec<Pool> = Vec::new();
    for member in members {
        // Members may share an edit, such as a restored import. If one held all of another's, it would hide it.
        let clashes = |other: &Vec<Edit>| {
            other.iter().any(|a| member.iter().any(|b| a != b && (a.conflicts_with(b) || is_same_place(a, b))))
        };
        match pools.iter_mut().find(|pool| !pool.iter().any(clashes)) {
            Some(pool) => pool.push(member),
            None => pools.push(vec![member]),
        }
    }
    pools
}

fn is_same_place(a: &Edit, b: &Edit) -> bool {
    (&a.path, a.start, a.end, a.rank) == (&b.path, b.start, b.end, b.rank) && a.rank != 0 && a.start != a.end
}

pub fn experiment(pool: &Pool) -> Experiment {
    Experiment { edits: edit::combined(pool.concat()), ..Experiment::default() }
}
