//! Which experiment comes next, and what the outcomes mean. Nothing here touches a file or a process.

mod baseline;
mod confirm;
mod evidence;
mod ladder;
mod mutants;
mod pooled;
mod ruling;
mod trial;

pub use evidence::{Evidence, Facts, Need, Step, together};
pub use ladder::Ladder;
pub use mutants::{Fate, Guard};
pub use ruling::{Gap, How, Ran, Ruling};
