//! What hooks report, one JSON object to a line.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    /// A runner began. Each one that ends in good order also sends `Done`.
    Session {},
    Done {},
    Start {
        id: String,
    },
    End {
        id: String,
        status: Status,
        #[serde(default)]
        seconds: f32,
        #[serde(default)]
        faults: Vec<Fault>,
        /// The probes that the test passed.
        #[serde(default)]
        reach: Vec<usize>,
        /// A file to create once this is read. The hook waits for it.
        receipt: Option<PathBuf>,
    },
    /// Something failed outside any test: an import, a build or a shared set-up.
    Broken {
        faults: Vec<Fault>,
    },
    /// Probes passed outside any one test.
    Outside {
        reach: Vec<usize>,
    },
    Loaded {
        path: String,
        probed: bool,
    },
    /// A changed file was loaded from a copy that may not follow the scratch tree.
    Elsewhere {
        path: String,
        copy: String,
    },
    /// This process reports what it reads.
    Tracking {},
    /// A file of the project was read. With no path, anything may have been.
    Read {
        path: Option<String>,
    },
    /// A warm runner began a run, in a process group of its own.
    Forked {
        pid: i32,
    },
    Exited {
        code: i32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Skipped,
    Failed,
}

/// A failure as plain facts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fault {
    pub runner: String,
    /// Its type, then that type's ancestors.
    pub types: Vec<String>,
    pub message: String,
    /// Innermost last.
    pub frames: Vec<Frame>,
    /// The type of the exception that it was raised in answer to.
    pub context: String,
    /// Variables of the test that hold an exception which a harness caught, each with its type.
    pub swallowed: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub file: String,
    pub line: u32,
    pub column: usize,
    pub function: String,
}

impl Fault {
    pub fn is(&self, kind: &str) -> bool {
        self.types.iter().any(|it| it == kind)
    }

    /// Whether the runner itself gave up waiting for the test.
    pub fn is_timeout(&self) -> bool {
        let signs = ["Timeout >", "from pytest-timeout", "Exceeded timeout of", "est timed out", "ms exceeded"];
        signs.iter().any(|sign| self.message.contains(sign))
    }

    pub fn summary(&self) -> String {
        self.types.first().map_or(self.message.clone(), |kind| format!("{kind}: {}", self.message))
    }
}
