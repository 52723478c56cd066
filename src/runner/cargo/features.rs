//! Which of the user's packages a run can leave out. Cargo joins the features of all that are selected, so leaving one
//! out may build the others, or their dependencies, in another way.

use std::collections::{BTreeMap, BTreeSet};

/// Asking cargo takes about as long as a small build.
const MAX_QUESTIONS: usize = 16;

/// For each package that is built, its features: one list for each way that it is built.
pub struct Features(BTreeMap<String, BTreeSet<String>>);

impl Features {
    /// What makes `cargo` print them.
    pub const QUESTION: [&str; 5] = ["tree", "--offline", "--color=never", "--prefix=none", "--format={p}|{f}"];

    pub fn parse(answer: &str) -> Self {
        let mut features: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (package, list) in answer.lines().filter_map(|line| line.trim_end_matches(" (*)").rsplit_once('|')) {
            features.entry(package.to_owned()).or_default().insert(list.to_owned());
        }
        Self(features)
    }

    fn agree_with(&self, whole: &Self) -> bool {
        self.0.iter().all(|(package, lists)| whole.0.get(package) == Some(lists))
    }
}

/// The needed packages, and as few of the others as were found to keep every feature as it is with all of them.
pub fn fewest_packages<'p>(
    needed: &[&'p str],
    others: &[&'p str],
    ask: impl Fn(&[&str]) -> Option<Features>,
) -> Option<Vec<&'p str>> {
    let mut kept = [needed, others].concat();
    let whole = ask(&kept)?;
    let mut groups = std::collections::VecDeque::from([others]);
    for _ in 0..MAX_QUESTIONS {
        let Some(group) = groups.pop_front() else { break };
        let without: Vec<_> = kept.iter().copied().filter(|it| !group.contains(it)).collect();
        if ask(&without).is_some_and(|features| features.agree_with(&whole)) {
            kept = without;
        } else if group.len() > 1 {
            groups.extend(<[_; 2]>::from(group.split_at(group.len() / 2)));
        }
    }
    Some(kept)
}
