//! coverage.py's `.coverage` file: an SQLite database of what ran, and of nothing else.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::coverage::flaw::Flaw;
use crate::coverage::records::Collector;

pub const TOO_OLD: Flaw =
    Flaw::NoLineData { what: "a data file of coverage.py 4 or older", fix: "Run `coverage xml`, and name its report." };

pub fn read(path: &Path, out: &mut Collector) -> Result<(), Flaw> {
    out.contents.hits_only = true;
    // As immutable, so that SQLite writes no journal beside it.
    let escaped: String = path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let database = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)?;
    // A view of one of these names could compute without end.
    let tables = "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name IN ('file', 'line_bits', 'arc')";
    if database.query_row(tables, [], |row| row.get::<_, u32>(0))? != 3 {
        return Err(Flaw::UnknownFormat);
    }

    let mut wanted = HashMap::<i64, usize>::new();
    for row in database.prepare("SELECT id, path FROM file")?.query_map([], |row| <(i64, String)>::try_from(row))? {
        let (id, name) = row?;
        let file = out.open(&name)?;
        wanted.extend(out.records(file).map(|_| (id, file)));
    }
    let mut bitmaps = database.prepare("SELECT numbits FROM line_bits WHERE file_id = ?")?;
    let mut arcs = database.prepare("SELECT DISTINCT fromno, tono FROM arc WHERE file_id = ?")?;
    for (id, file) in wanted {
        let Some(records) = out.records(file) else { continue };
        for bitmap in bitmaps.query_map([id], |row| row.get::<_, Vec<u8>>(0))? {
            let bits = bitmap?.into_iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
            records.lines.extend((0..=u32::MAX).zip(bits).filter(|&(_, ran)| ran));
        }
        for arc in arcs.query_map([id], |row| <(i64, i64)>::try_from(row))? {
            let (from, to) = arc?;
            records.jumps.push((from, to));
            records.lines.extend([from, to].into_iter().filter_map(|line| Some((line.try_into().ok()?, true))));
        }
    }
    Ok(())
}

impl From<rusqlite::Error> for Flaw {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt) => Self::CutOff,
            _ => Self::malformed(error),
        }
    }
}
