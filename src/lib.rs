//! Would a test fail if this change were undone?

pub mod cancel;
pub mod change;
pub mod cli;
pub mod command;
pub mod coverage;
pub mod edit;
pub mod examine;
pub mod github;
pub mod glob;
pub mod inquiry;
pub mod judge;
pub mod lab;
pub mod memory;
pub mod mutant;
pub mod problem;
pub mod progress;
pub mod repo;
pub mod report;
pub mod rule;
pub mod runner;
pub mod settings;
pub mod suite;
pub mod syntax;
pub mod text;
