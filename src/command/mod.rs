//! One short pipeline per subcommand.

pub mod check;
