//! Notices a full temp folder, in which a test's failure says nothing of the code.

use std::io::ErrorKind;
use std::path::Path;

use nix::sys::statvfs::statvfs;

use super::Outcome;
use crate::problem::Problem;

const FULL_BYTES: u64 = 1 << 20;
const FULL_FILES: u64 = 16;
/// A test that filled the disk may have tidied up since. With more room than this, it only pretended to.
const TIGHT_BYTES: u64 = 1 << 30;

pub fn require_room(folder: &Path) -> Result<(), Problem> {
    if has_room(folder, FULL_BYTES) { Ok(()) } else { Err(full()) }
}

/// Refuses a run that may have failed for want of room.
pub fn require_it_had_room(folder: &Path, outcome: &Outcome) -> Result<(), Problem> {
    let messages = outcome.failures.iter().map(|it| &it.message).chain(&outcome.broken).chain([&outcome.output]);
    let complains = !outcome.is_green()
        && messages.into_iter().any(|message| message.to_lowercase().contains("no space left on device"));
    match has_room(folder, if complains { TIGHT_BYTES } else { FULL_BYTES }) {
        true => Ok(()),
        false => Err(full().with_output(&outcome.output)),
    }
}

/// Gives a write that failed for want of room its fix.
pub fn explained(error: anyhow::Error) -> anyhow::Error {
    let lacks_room = |it: &std::io::Error| {
        matches!(it.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
    };
    match error.downcast_ref().is_some_and(lacks_room) {
        true => full().with_output(&format!("{error:#}")).into(),
        false => error,
    }
}

/// Some file systems keep no count of blocks or of files, and give a total of 0.
#[allow(clippy::useless_conversion, reason = "the widths differ between platforms")]
fn has_room(folder: &Path, bytes: u64) -> bool {
    statvfs(folder).ok().is_none_or(|disk| {
        let free = u64::from(disk.blocks_available()).saturating_mul(disk.fragment_size().into());
        (disk.blocks() == 0 || free >= bytes) && (disk.files() == 0 || u64::from(disk.files_available()) >= FULL_FILES)
    })
}

fn full() -> Problem {
    Problem::new(
        format!("The temp folder, {}, ran out of room.", std::env::temp_dir().display()),
        "Free some space, or set TMPDIR to a larger disk. Each worker has a copy of the checkout, so a lower --jobs needs less.",
    )
}
