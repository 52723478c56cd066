//! One short pipeline per subcommand, and the driver that they share.

pub mod action;
pub mod check;
pub mod demo;
mod driver;
pub mod merge;

pub use driver::{Exit, Host, Run, Terminal};
