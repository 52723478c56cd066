//! XML as a stream of opening tags. No DTD is fetched, and no declared entity is expanded.

use std::borrow::Cow;
use std::io::{Read, Take};
use std::str::FromStr;

use memchr::memmem::Finder;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::input::{Input, MAX_PIECE, piece_too_long};
use super::{MAX_NESTING, too_deep};
use crate::coverage::flaw::Flaw;

pub struct Xml<'a> {
    reader: Reader<Take<Input<'a>>>,
    buffer: Vec<u8>,
    depth: usize,
    /// The last tag has a closing tag still to come.
    is_open: bool,
}

pub struct Tag {
    start: BytesStart<'static>,
    /// How many elements are around it.
    pub depth: usize,
}

impl<'a> Xml<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self { reader: Reader::from_reader(input.take(0)), buffer: Vec::new(), depth: 0, is_open: false }
    }

    pub fn next(&mut self) -> Result<Option<Tag>, Flaw> {
        self.next_inside(None)
    }

    /// The next tag anywhere under `parent`, or `None` once that has closed.
    pub fn next_under(&mut self, parent: &Tag) -> Result<Option<Tag>, Flaw> {
        self.next_inside(Some(parent.depth))
    }

    fn next_inside(&mut self, parent_depth: Option<usize>) -> Result<Option<Tag>, Flaw> {
        while parent_depth.is_none_or(|parent| self.depth > parent) {
            let depth = self.depth;
            let (start, is_open) = match self.event()? {
                Event::Start(start) => (start.into_owned(), true),
                Event::Empty(start) => (start.into_owned(), false),
                Event::Eof => break,
                _ => continue,
            };
            self.is_open = is_open;
            return Ok(Some(Tag { start, depth }));
        }
        Ok(None)
    }

    /// Leaps over the contents of the element that has just opened.
    pub fn skip_to(&mut self, closing_tag: &Finder) -> Result<(), Flaw> {
        self.skip_counting(closing_tag, None).map(drop)
    }

    pub fn skip_counting(&mut self, closing_tag: &Finder, counted: Option<&Finder>) -> Result<u64, Flaw> {
        if self.is_open { self.reader.get_mut().get_mut().skip_to(closing_tag, counted) } else { Ok(0) }
    }

    /// The text of the element that has just opened, trimmed.
    pub fn text(&mut self, tag: &Tag) -> Result<String, Flaw> {
        let mut text = String::new();
        while self.depth > tag.depth {
            match self.event()? {
                Event::Text(part) => text += &part.xml10_content(),
                Event::CData(part) => text += &part.xml10_content(),
                Event::GeneralRef(name) => {
                    let reference = format!("&{};", name.xml10_content());
                    text += &quick_xml::escape::unescape(&reference).map_err(malformed)?;
                }
                _ => {}
            }
            if text.len() > MAX_PIECE {
                return Err(piece_too_long());
            }
        }
        Ok(text.trim().to_owned())
    }

    fn event(&mut self) -> Result<Event<'_>, Flaw> {
        self.buffer.clear();
        self.reader.get_mut().set_limit(MAX_PIECE as u64);
        let event = self.reader.read_event_into(&mut self.buffer);
        match event {
            _ if self.reader.get_ref().limit() == 0 => return Err(piece_too_long()),
            Ok(Event::Start(_)) if self.depth == MAX_NESTING => return Err(too_deep()),
            Ok(Event::Start(_)) => self.depth += 1,
            Ok(Event::End(_)) => self.depth -= 1,
            Ok(Event::Eof) if self.depth > 0 => return Err(Flaw::CutOff),
            Err(_) if self.reader.get_mut().get_mut().peek(1)?.is_empty() => return Err(Flaw::CutOff),
            _ => {}
        }
        event.map_err(malformed)
    }
}

impl Tag {
    pub fn name(&self) -> &str {
        self.start.local_name().into_inner()
    }

    /// An attribute as it is written.
    pub fn raw(&self, name: &str) -> Option<Cow<'_, str>> {
        Some(self.start.try_get_attribute(name).ok()??.value)
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.raw(name)?.trim().parse().ok()
    }

    /// Whether the count in an attribute is above zero.
    pub fn ran(&self, name: &str) -> Option<bool> {
        super::ran(&self.raw(name)?)
    }

    pub fn required(&self, name: &str) -> Result<Cow<'_, str>, Flaw> {
        let attribute = self.start.try_get_attribute(name).map_err(malformed)?;
        attribute.ok_or_else(|| self.lacks(name))?.normalized_value(XmlVersion::Implicit1_0).map_err(malformed)
    }

    pub fn lacks(&self, name: &str) -> Flaw {
        Flaw::malformed(format_args!("a `{}` element has no valid `{name}`", self.name()))
    }
}

/// The detail is in the error's source.
fn malformed(error: impl Into<anyhow::Error>) -> Flaw {
    Flaw::malformed(error.into().root_cause())
}
