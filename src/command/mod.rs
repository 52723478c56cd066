//! One short pipeline per subcommand, and the driver that they share.

pub mod action;
pub mod audit;
pub mod check;
pub mod demo;
mod driver;
pub mod merge;
pub mod scan;

pub use driver::{Exit, Host, Run, Terminal};
