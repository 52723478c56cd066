//! A report as a stream that can leap ahead, and that never holds more than one piece of it.

use std::io::{self, BufRead, Read};

use memchr::memmem::Finder;

use crate::coverage::flaw::Flaw;

const CHUNK: usize = 128 << 10;
/// The limit on one line, one XML tag, or one JSON value that is kept.
pub const MAX_PIECE: usize = 64 << 20;
pub const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct Input<'a> {
    source: &'a mut dyn Read,
    buffer: Vec<u8>,
    /// The bytes that are read and not yet consumed.
    start: usize,
    end: usize,
}

impl<'a> Input<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        Self { source, buffer: Vec::new(), start: 0, end: 0 }
    }

    /// What lies ahead: at least `count` bytes, unless the report ends first.
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.end - self.start < count {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            if self.buffer.len() < count.max(CHUNK) {
                self.buffer.resize(count + CHUNK, 0);
            }
            match self.source.read(&mut self.buffer[self.end..])? {
                0 => break,
                read => self.end += read,
            }
        }
        Ok(&self.buffer[self.start..self.end])
    }

    pub fn take_bytes(&mut self, count: usize) -> &[u8] {
        self.start += count;
        &self.buffer[self.start - count..self.start]
    }

    pub fn skip_bom(&mut self) -> io::Result<()> {
        if self.peek(BOM.len())?.starts_with(BOM) {
            self.consume(BOM.len());
        }
        Ok(())
    }

    /// Skips white space, and returns the byte after it without consuming that.
    pub fn skip_space(&mut self) -> io::Result<Option<u8>> {
        while let Some(&byte) = self.peek(1)?.first() {
            if !byte.is_ascii_whitespace() {
                return Ok(Some(byte));
            }
            self.consume(1);
        }
        Ok(None)
    }

    /// Moves to the start of the next `needle`. This is what makes a large report quick.
    /// Returns how often it passed `counted`, which is no longer than the needle.
    pub fn skip_to(&mut self, needle: &Finder, counted: Option<&Finder>) -> Result<u64, Flaw> {
        let (length, mut count) = (needle.needle().len(), 0);
        loop {
            let ahead = self.peek(length)?;
            let found = needle.find(ahead);
            let passed =
                found.or((ahead.len() + 1).checked_sub(length).filter(|&passed| passed > 0)).ok_or(Flaw::CutOff)?;
            count += counted.map_or(0, |counted| counted.find_iter(ahead).take_while(|&at| at < passed).count() as u64);
            self.consume(passed);
            if found.is_some() {
                return Ok(count);
            }
        }
    }

    /// The next line, trimmed, and whether a newline ended it.
    pub fn line(&mut self) -> Result<Option<(&[u8], bool)>, Flaw> {
        let mut searched = 0;
        let (length, ended) = loop {
            let ahead = self.peek(searched + 1)?;
            match memchr::memchr(b'\n', &ahead[searched..]) {
                Some(at) => break (searched + at + 1, true),
                None if ahead.len() == searched => break (searched, false),
                None if ahead.len() > MAX_PIECE => return Err(piece_too_long()),
                None => searched = ahead.len(),
            }
        };
        let line = self.take_bytes(length);
        Ok((length > 0).then(|| (line.strip_prefix(BOM).unwrap_or(line).trim_ascii(), ended)))
    }
}

pub fn piece_too_long() -> Flaw {
    Flaw::PastLimit(format!("has a line, tag or value of more than {} MiB", MAX_PIECE >> 20))
}

impl Read for Input<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.peek(1)?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1)
    }

    fn consume(&mut self, count: usize) {
        self.start += count;
    }
}
