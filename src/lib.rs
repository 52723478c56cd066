//! Would a test fail if this change were undone?

mod cancel;
mod change;
pub mod cli;
mod command;
mod coverage;
mod edit;
mod examine;
pub mod github;
mod glob;
mod inquiry;
mod judge;
mod lab;
mod memory;
mod mutant;
mod problem;
mod progress;
mod repo;
pub mod report;
pub mod rule;
mod runner;
pub mod settings;
mod suite;
mod syntax;
mod text;

pub use runner::intercept;
