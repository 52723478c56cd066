//! What a report says, in one shape for every format.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::flaw::Flaw;

const MAX_FILES: usize = 2_000_000;

/// A line, and a column on it that counts from 0.
pub type Position = (u32, u32);

/// What one report says of one source file. A line can occur many times, in any order.
#[derive(Debug, Default)]
pub struct Records {
    /// A line, and whether it ran.
    pub lines: Vec<(u32, bool)>,
    pub branches: Vec<Branch>,
    /// Statements, which nest.
    pub statements: Vec<Region>,
    /// Runs of statements, which do not nest.
    pub blocks: Vec<Region>,
    /// Steps from one line to the next.
    pub jumps: Vec<(i64, i64)>,
    /// The MD5 of a source line, in hex or base64.
    pub checksums: Vec<(u32, String)>,
    /// How many lines the source had.
    pub length: Option<u32>,
}

impl Records {
    /// Adds the lines of one run. Where it missed a line, the branches that it missed there add nothing.
    pub fn absorb(&mut self, mut run: Self) {
        run.lines.sort_unstable_by_key(|&(line, ran)| (line, !ran));
        run.lines.dedup_by_key(|(line, _)| *line);
        run.branches.retain(|branch| run.lines.binary_search(&(branch.line, false)).is_err());
        self.lines.append(&mut run.lines);
        self.branches.append(&mut run.branches);
        self.checksums.append(&mut run.checksums);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub start: Position,
    pub end: Position,
    pub ran: bool,
}

/// One way through a line. Reports that give it the same id speak of the same way.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub line: u32,
    pub id: u64,
    pub taken: bool,
}

impl Branch {
    pub fn new(line: u32, id: impl Hash, taken: bool) -> Self {
        let mut hasher = DefaultHasher::new();
        id.hash(&mut hasher);
        Self { line, id: hasher.finish(), taken }
    }

    /// For formats that only count the ways: all of them stand as one, taken when none was missed.
    pub fn all(line: u32, taken: bool) -> Self {
        Self::new(line, (), taken)
    }
}

/// What the names in a report are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Naming {
    #[default]
    Paths,
    GoImportPaths,
    JvmPackages,
}

#[derive(Debug)]
pub struct Entry {
    /// With `/` between folders, and without `.` or inner `..`.
    pub name: String,
    /// The module of an aggregate report.
    pub group: String,
    /// Kept only where the name could mean a changed file.
    pub records: Option<Box<Records>>,
}

#[derive(Debug, Default)]
pub struct Contents {
    pub naming: Naming,
    /// Folders that names may be relative to.
    pub roots: Vec<String>,
    pub entries: Vec<Entry>,
    /// The report lists only what ran, so misses must come from the source.
    pub hits_only: bool,
    /// Lines that the header counts and the body lacks.
    pub lost_lines: u64,
}

/// Builds the [`Contents`] as a parser meets files.
pub struct Collector<'a> {
    pub contents: Contents,
    pub group: String,
    wanted: &'a dyn Fn(&str, Naming) -> bool,
    /// Hashes stand for the names, which would otherwise be held twice.
    seen: HashMap<blake3::Hash, usize>,
}

impl<'a> Collector<'a> {
    pub fn new(wanted: &'a dyn Fn(&str, Naming) -> bool) -> Self {
        Self { contents: Contents::default(), group: String::new(), wanted, seen: HashMap::new() }
    }

    /// Notes that the report names this file, and returns its number for [`Self::records`].
    pub fn open(&mut self, name: &str) -> Result<usize, Flaw> {
        let name = super::paths::normalize(name);
        let entries = &mut self.contents.entries;
        let key = blake3::Hasher::new().update(self.group.as_bytes()).update(b"\0").update(name.as_bytes()).finalize();
        let number = *self.seen.entry(key).or_insert(entries.len());
        if number == MAX_FILES {
            return Err(Flaw::PastLimit(format!("names more than {MAX_FILES} files")));
        }
        if number == entries.len() {
            let records = (self.wanted)(&name, self.contents.naming).then(Box::default);
            entries.push(Entry { name, group: self.group.clone(), records });
        }
        Ok(number)
    }

    /// Where a file's data goes, or `None` if it can be skipped.
    pub fn records(&mut self, file: usize) -> Option<&mut Records> {
        self.contents.entries[file].records.as_deref_mut()
    }
}
