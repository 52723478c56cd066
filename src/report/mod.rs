//! One `Report`, and renderers that decide nothing.

mod model;
mod outline;
pub mod plain;
mod sarif;
mod terminal;
mod wording;

pub use model::*;
pub use sarif::sarif;
pub use terminal::{print, terminal};
pub use wording::{headline, in_full};
