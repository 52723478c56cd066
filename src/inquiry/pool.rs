//! Lets survivors share whole-suite runs, and halves a pool that fails.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::edit::{self, Edit};
use crate::judge::Evidence;
use crate::lab::Experiment;

/// The edits of each member.
type Pool = Vec<Vec<Edit>>;

/// Those that have yet to run.
#[derive(Default)]
pub struct Pools(Vec<Pool>);

impl Pools {
    pub fn experiments(&self) -> Vec<Experiment> {
        self.0.iter().map(experiment).collect()
    }

    /// Packs the survivors that are in no pool yet.
    pub fn admit(&mut self, survivors: &[&Vec<Edit>], evidence: &mut Evidence) {
        let pooled: HashSet<_> = self.0.iter().flatten().collect();
        let members: BTreeSet<_> = survivors.iter().copied().filter(|edits| !pooled.contains(edits)).collect();
        self.0.extend(pack(members.into_iter().cloned()));
        self.resolve(evidence);
    }

    pub fn halve(&mut self, run: &Arc<Experiment>, evidence: &mut Evidence) {
        let members = evidence.pooled.extract_if(|_, shared| Arc::ptr_eq(shared, run));
        let mut members: Pool = members.map(|(edits, _)| edits).collect();
        members.sort();
        let half = members.split_off(members.len() / 2);
        self.0.extend([members, half].into_iter().filter(|pool| !pool.is_empty()));
        self.resolve(evidence);
    }

    /// Tells the members of each pool that has run where to look.
    pub fn resolve(&mut self, evidence: &mut Evidence) {
        for members in self.0.extract_if(.., |pool| evidence.outcomes.contains_key(&experiment(pool))) {
            let run = Arc::new(experiment(&members));
            evidence.pooled.extend(members.into_iter().map(|edits| (edits, Arc::clone(&run))));
        }
    }
}

/// As few pools as overlapping edits allow.
fn pack(members: impl Iterator<Item = Vec<Edit>>) -> Vec<Pool> {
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

fn experiment(pool: &Pool) -> Experiment {
    Experiment { edits: edit::combined(pool.concat()), ..Experiment::default() }
}
