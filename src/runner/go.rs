//! Not built yet.

use super::Runner;

pub const GO: Runner = Runner {
    name: "go",
    install: |_, _, _| Ok(()),
    is_assertion: |_, _| false,
    extensions: &[],
    probe: None,
    intercept: None,
};
