//! Not built yet.

use super::Runner;

pub const CARGO: Runner = Runner {
    name: "cargo",
    install: |_, _, _| Ok(()),
    is_assertion: |_, _| false,
    extensions: &[],
    probe: None,
    intercept: None,
};
