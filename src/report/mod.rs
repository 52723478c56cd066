//! One `Report`, and renderers that decide nothing.

mod model;

pub use model::*;
