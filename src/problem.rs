//! Why a run cannot be judged: the cause, the output that shows it, and the fix.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub cause: String,
    /// Output of the project's own command. Untrusted text.
    pub output: Option<String>,
    pub fix: Option<String>,
    /// The program that the command could not find, when that is the cause.
    pub missing_tool: Option<String>,
}

impl Problem {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), output: None, fix: Some(fix.into()), missing_tool: None }
    }

    pub fn with_output(self, output: &str) -> Self {
        let output = output.trim_end();
        Self { output: (!output.is_empty()).then(|| output.to_owned()), ..self }
    }

    /// Notes the program that the output says was not found.
    pub fn with_missing_tool(self) -> Self {
        let named = |line: &str| {
            let shell = [": command not found", ": not found"].iter().find_map(|it| line.strip_suffix(it));
            let make = line.strip_prefix("make: ").and_then(|rest| rest.strip_suffix(": No such file or directory"));
            Some(shell.or(make)?.rsplit(": ").next()?.to_owned())
        };
        Self { missing_tool: self.output.iter().flat_map(|output| output.lines()).find_map(named), ..self }
    }
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self {
            cause: format!("{error:#}"),
            output: None,
            fix: None,
            missing_tool: None,
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Problem {}
