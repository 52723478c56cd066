//! One `Report`, and renderers that decide nothing.

mod markdown;
mod markup;
mod model;
mod outline;
pub mod plain;
mod sarif;
mod terminal;
mod wording;

pub use markdown::{Links, markdown};
pub use model::*;
pub use sarif::sarif;
pub use terminal::{print, terminal};
pub use wording::{in_full, name_of};
