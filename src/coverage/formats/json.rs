//! JSON as a stream: walk its objects, leap over what is not needed, and give the rest to serde.

use std::io::BufRead;

use serde::de::DeserializeOwned;

use super::input::{Input, MAX_PIECE, piece_too_long};
use super::{MAX_NESTING, too_deep};
use crate::coverage::flaw::Flaw;

pub struct Json<'a> {
    input: Input<'a>,
}

impl<'a> Json<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self { input }
    }

    /// Calls `field` with each key, to consume its value. Any value but an object is skipped.
    pub fn object(&mut self, mut field: impl FnMut(&mut Self, &str) -> Result<(), Flaw>) -> Result<(), Flaw> {
        if !self.eat(b'{')? {
            return self.skip();
        }
        let mut is_first = true;
        while !self.eat(b'}')? {
            if !std::mem::take(&mut is_first) {
                self.expect(b',')?;
            }
            let key: String = self.value()?;
            self.expect(b':')?;
            field(self, &key)?;
        }
        Ok(())
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T, Flaw> {
        self.next_byte()?;
        let (mut extent, mut length) = (Extent::default(), 0);
        loop {
            let unseen = &self.input.peek(length + 1)?[length..];
            match extent.end_in(unseen)? {
                Some(end) => {
                    return serde_json::from_slice(self.input.take_bytes(length + end)).map_err(malformed);
                }
                None if length > MAX_PIECE => return Err(piece_too_long()),
                None => length += unseen.len(),
            }
        }
    }

    pub fn skip(&mut self) -> Result<(), Flaw> {
        self.next_byte()?;
        let mut extent = Extent::default();
        loop {
            let ahead = self.input.peek(1)?;
            let (end, all) = (extent.end_in(ahead)?, ahead.len());
            self.input.consume(end.unwrap_or(all));
            if end.is_some() {
                return Ok(());
            }
        }
    }

    pub fn finish(mut self) -> Result<(), Flaw> {
        self.input.skip_space()?.map_or(Ok(()), |_| Err(Flaw::malformed("more text follows its JSON")))
    }

    pub fn next_byte(&mut self) -> Result<u8, Flaw> {
        self.input.skip_space()?.ok_or(Flaw::CutOff)
    }

    fn eat(&mut self, byte: u8) -> Result<bool, Flaw> {
        let found = self.next_byte()? == byte;
        self.input.consume(found.into());
        Ok(found)
    }

    fn expect(&mut self, byte: u8) -> Result<(), Flaw> {
        if self.eat(byte)? { Ok(()) } else { Err(Flaw::malformed(format_args!("a `{}` is missing", byte as char))) }
    }
}

/// serde's position counts from the start of the value, so it would mislead.
fn malformed(error: serde_json::Error) -> Flaw {
    let text = error.to_string();
    Flaw::malformed(if error.is_data() {
        text.split(" at line ").next().unwrap_or(&text)
    } else {
        "it is not valid JSON"
    })
}

/// Finds where a value ends, a chunk at a time.
#[derive(Default)]
struct Extent {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Extent {
    fn end_in(&mut self, chunk: &[u8]) -> Result<Option<usize>, Flaw> {
        for (at, &byte) in chunk.iter().enumerate() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = true,
                b'"' if self.in_string && self.depth == 0 => return Ok(Some(at + 1)),
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' if self.depth == MAX_NESTING => return Err(too_deep()),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' | b',' if self.depth == 0 => return Ok(Some(at)),
                b'}' | b']' if self.depth == 1 => return Ok(Some(at + 1)),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        if chunk.is_empty() { Err(Flaw::CutOff) } else { Ok(None) }
    }
}
