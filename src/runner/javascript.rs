//! Not built yet.

use super::Runner;

pub const JAVASCRIPT: Runner = Runner {
    name: "javascript",
    install: |_, _, _| Ok(()),
    is_assertion: |_, _| false,
    extensions: &[],
    probe: None,
    intercept: None,
};
