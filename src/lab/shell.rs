//! Starts one of the project's commands in a scratch tree, with its output in a bounded file.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::Result;

use super::Lab;
use crate::runner::Environment;

const MAX_LOG_BYTES: u64 = 4 << 20;
const SHOWN_BYTES: u64 = 6000;
const SHOWN_LINES: usize = 40;

pub struct Shell {
    pub command: String,
    pub environment: Environment,
    pub folder: PathBuf,
    pub log: PathBuf,
}

impl Shell {
    /// With bash where there is one, as in a workflow step.
    pub fn start(&self, lab: &Lab, input: Stdio) -> Result<Child> {
        let log = File::options().create(true).append(true).open(&self.log)?;
        let mut shell = Command::new(if Path::new("/bin/bash").exists() { "/bin/bash" } else { "sh" });
        shell.args(["-e", "-c", &self.command]).current_dir(&self.folder).env_clear().envs(&self.environment);
        lab.processes.spawn(shell.stdin(input).stdout(log.try_clone()?).stderr(log))
    }

    /// Writers append, so emptying the file is safe while they run.
    pub fn bound_log(&self) {
        if fs::metadata(&self.log).is_ok_and(|it| it.len() > MAX_LOG_BYTES) {
            fs::write(&self.log, self.output()).ok();
        }
    }

    pub fn output(&self) -> String {
        let tail = || -> std::io::Result<Vec<u8>> {
            let (mut file, mut bytes) = (File::open(&self.log)?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(SHOWN_BYTES)))?;
            file.take(SHOWN_BYTES).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&tail().unwrap_or_default())).to_string();
        let lines: Vec<_> = text.lines().collect();
        lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
    }
}
