//! What each line of a source file is: code or not, and which line it continues.
//!
//! Brackets and operators decide, so it holds for languages with no grammar, and needs no parse.

mod abridge;
mod lexer;
mod loading;
mod reader;
#[cfg(test)]
mod tests;

pub use self::abridge::abridged;
use self::lexer::is_javascript;
use super::{Inert, Outline, Source, extension};
use crate::repo::FileDiff;
use crate::text::Text;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LineKind {
    /// Blank, or a comment.
    #[default]
    Empty,
    /// Nothing to test, though tools may count it: a block's braces, a docstring, or inline test code.
    Inert,
    Code,
}

#[derive(Clone, Copy, Default)]
struct Line {
    kind: LineKind,
    /// The line whose bracket, operator or string this one continues; 0 for none.
    continued: u32,
    statement: u32,
    /// It starts a statement that no bracket or block is around.
    is_outermost: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Python,
    Ruby,
    JavaScript,
    Rust,
    Other,
}

pub struct Lines {
    /// From line 0, which is empty.
    lines: Vec<Line>,
    family: Family,
}

impl Lines {
    pub fn of(path: &str, text: &Text) -> Self {
        let family = match extension(path) {
            "py" | "pyw" | "pyx" => Family::Python,
            "rb" => Family::Ruby,
            "rs" => Family::Rust,
            ending if is_javascript(ending) => Family::JavaScript,
            _ => Family::Other,
        };
        Self { lines: reader::read(path, text, family), family }
    }

    /// Marks inline Rust tests as inert. That takes a parse, so it is skipped where no change can be in one.
    pub fn without_tests(mut self, file: &FileDiff) -> Self {
        let up_to_last_change = file.new.get(file.new.span_of(1..file.hunks.last().map_or(1, |hunk| hunk.new.end)));
        let marks_test =
            |line: &str| line.trim_start().starts_with('#') && (line.contains("test") || line.contains("bench"));
        if self.family == Family::Rust
            && up_to_last_change.lines().any(marks_test)
            && let Some(source) = Source::parse(&file.path, file.new.clone())
        {
            let outline = Outline::of(&source);
            let tests = outline.inert.iter().filter(|(_, why)| *why == Inert::TestCode);
            for line in tests.flat_map(|(span, _)| file.new.lines_of(span)) {
                self.lines[line as usize].kind = LineKind::Inert;
            }
        }
        self
    }

    pub fn count(&self) -> u32 {
        self.lines.len() as u32 - 1
    }

    pub fn kind(&self, line: u32) -> LineKind {
        self.lines.get(line as usize).map_or(LineKind::Empty, |line| line.kind)
    }

    /// The earlier line that this one continues.
    pub fn continued(&self, line: u32) -> Option<u32> {
        self.lines.get(line as usize).map(|line| line.continued).filter(|&above| above > 0)
    }

    /// The first line of the innermost statement.
    pub fn statement(&self, line: u32) -> u32 {
        self.lines.get(line as usize).map_or(line, |line| line.statement)
    }

    /// Whether the line is an import, an export or the header of a definition, which run when the file is loaded.
    pub fn only_loads(&self, line: u32, text: &Text) -> bool {
        let first = text.line(self.statement(line));
        let head = first.trim_start_matches('\u{feff}').trim_end();
        match self.family {
            Family::Python => loading::in_python(head.trim_start()),
            Family::Ruby => loading::in_ruby(head.trim_start()),
            Family::JavaScript => loading::in_javascript(head),
            Family::Rust | Family::Other => false,
        }
    }
}
