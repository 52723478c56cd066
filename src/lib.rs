//! Would a test fail if this change were undone?

pub mod cancel;
pub mod cli;
pub mod command;
pub mod coverage;
pub mod github;
pub mod glob;
pub mod problem;
pub mod progress;
pub mod repo;
pub mod report;
pub mod rule;
pub mod settings;
pub mod syntax;
pub mod text;
