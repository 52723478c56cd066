//! What each line of a source file is: code or not, and which line it continues.
//!
//! Brackets and operators decide, so it holds for languages with no grammar, and needs no parse.

mod lexer;
#[cfg(test)]
mod tests;

use self::lexer::{Lexer, Token, is_javascript};
use super::{Inert, Outline, Source, extension, words};
use crate::repo::FileDiff;
use crate::text::{Span, Text};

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
        let lines = (0..=text.line_count()).map(|statement| Line { statement, ..Line::default() }).collect();
        let mut reader = Reader { text, family, lines, brackets: Vec::new(), chain: 0, last: Vec::new() };
        let (mut row, mut tokens) = (0, Vec::new());
        for (token, span) in Lexer::new(path, text.bytes()) {
            // Lines that a string joins are read as one row.
            let starts_row = tokens
                .last()
                .is_none_or(|(_, last): &(Token, Span)| text.bytes()[last.end..span.start].contains(&b'\n'));
            if starts_row {
                reader.read_row(row, &mut tokens);
                row = text.line_at(span.start);
            }
            tokens.push((token, span));
        }
        reader.read_row(row, &mut tokens);
        if family == Family::Python {
            reader.mark_docstrings();
        }
        Self { lines: reader.lines, family }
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
        let head = first.trim_start_matches('\u{feff}').trim();
        let modifiers = ["async", "export", "default", "abstract"];
        let keyword = words(head).find(|word| !modifiers.contains(word)).unwrap_or_default();
        let opens_with =
            |keywords: &str| keywords.split(' ').any(|word| word == keyword) && head.starts_with(char::is_alphabetic);
        match self.family {
            Family::Python => {
                head.starts_with('@') || opens_with("import from def class __all__") || head.starts_with("__all__")
            }
            Family::Ruby => opens_with(
                "require require_relative def class module include extend private protected attr_reader attr_accessor",
            ),
            Family::JavaScript => {
                let code = text.line(line);
                let opens_function =
                    code.trim_end().ends_with("=> {") || code.contains("function") && code.trim_end().ends_with('{');
                let is_top = !first.starts_with([' ', '\t']);
                let lists_names = ["export {", "export *", "module.exports = {", "\"use ", "'use "]
                    .iter()
                    .any(|start| head.starts_with(start));
                let names_one = ["export default ", "module.exports = "]
                    .iter()
                    .any(|start| head.strip_prefix(start).is_some_and(|rest| words(rest).count() == 1));
                opens_with("import class function")
                    || is_top
                        && (lists_names
                            || names_one
                            || head.contains("require(")
                            || opens_function && opens_with("const let var exports module"))
            }
            Family::Rust | Family::Other => false,
        }
    }
}

struct Bracket {
    mark: u8,
    line: u32,
    /// It holds statements, and not parts of one.
    is_block: bool,
    /// The line on which the statement or the list item around it began.
    chain: u32,
}

struct Reader<'t> {
    text: &'t Text,
    family: Family,
    lines: Vec<Line>,
    brackets: Vec<Bracket>,
    /// The line that an operator at the end of the last row, or at the start of this one, continues.
    chain: u32,
    last: Vec<(Token, Span)>,
}

impl Reader<'_> {
    /// Reads the tokens of one line, and of the lines that its strings run on to. Leaves `tokens` empty.
    fn read_row(&mut self, line: u32, tokens: &mut Vec<(Token, Span)>) {
        let Some(((_, first), (_, last))) = tokens.first().zip(tokens.last()) else { return };
        let (start, last_line) = (first.start, self.text.line_at(last.end - 1));
        let is_chained = self.is_chained(tokens);
        let around = self.brackets.last().filter(|bracket| !bracket.is_block).map(|bracket| bracket.line);
        let continued = if is_chained { self.chain } else { around.unwrap_or(0) };
        self.chain = if is_chained { self.chain } else { line };
        self.set(line, continued);
        (line + 1..=last_line).for_each(|below| self.set(below, line));

        let mut touches_block = false;
        for (at, (token, span)) in tokens.iter().enumerate() {
            match *token {
                Token::Mark(mark @ (b'(' | b'[' | b'{')) => {
                    let is_block = mark == b'{' && self.opens_block(span.start, at + 1 == tokens.len(), at == 0);
                    touches_block |= is_block;
                    self.brackets.push(Bracket { mark, line, is_block, chain: self.chain });
                }
                Token::Mark(mark @ (b')' | b']' | b'}')) => touches_block |= self.close(mark),
                _ => {}
            }
        }
        let is_mark = |(token, _): &(Token, Span)| matches!(token, Token::Mark(mark) if b"()[]{},;".contains(mark));
        let rest = if self.family != Family::Python && self.text.bytes()[tokens[0].1.clone()] == *b"end" {
            &tokens[1..]
        } else {
            &tokens[..]
        };
        if (touches_block || rest.len() < tokens.len() || self.text.bytes()[start] == b';') && rest.iter().all(is_mark)
        {
            self.lines[line as usize].kind = LineKind::Inert;
        }
        std::mem::swap(&mut self.last, tokens);
        tokens.clear();
    }

    fn set(&mut self, line: u32, continued: u32) {
        let statement = if continued == 0 { line } else { self.lines[continued as usize].statement };
        self.lines[line as usize] = Line { kind: LineKind::Code, continued, statement };
    }

    /// Returns whether a block closed. Only a brace closes what was left open inside it.
    fn close(&mut self, closer: u8) -> bool {
        let opener = if closer == b')' { b'(' } else { closer - 2 };
        let reach = if closer == b'}' { 8 } else { 1 };
        let Some(depth) = self.brackets.iter().rev().take(reach).position(|bracket| bracket.mark == opener) else {
            return false;
        };
        let Some(bracket) = self.brackets.drain(self.brackets.len() - 1 - depth..).next() else { return false };
        self.chain = bracket.chain;
        bracket.is_block
    }

    /// Whether an operator joins this row to the last.
    fn is_chained(&self, tokens: &[(Token, Span)]) -> bool {
        let Some((last_token, last)) = self.last.last() else { return false };
        let bytes = self.text.bytes();
        let (behind, ahead) = (&bytes[..last.end], &bytes[tokens[0].1.start..]);
        if *last_token == Token::Mark(b'\\') || self.family == Family::Python {
            return *last_token == Token::Mark(b'\\');
        }
        let in_block = self.brackets.last().is_none_or(|bracket| bracket.is_block);
        let trailing = [
            " =", " +", " -", " *", " /", " %", " ?", " &", " |", " <", " >", "&&", "||", "??", "==", "!=", "<=", ">=",
            "+=", "-=", "<<", ".",
        ];
        let leading = [".", "?", ": ", "&&", "||", "&.", "+ ", "- ", "* ", "/ ", "| ", "|> ", "->", "<< ", "= ", "=="];
        let ends_open = matches!(last_token, Token::Mark(_))
            && trailing.iter().any(|operator| behind.ends_with(operator.as_bytes()));
        let ends_list = *last_token == Token::Mark(b',') && in_block && self.family != Family::Rust;
        let ends_item = matches!(last_token, Token::Mark(b',' | b';' | b'{' | b'(' | b'['));
        ends_open || ends_list || !ends_item && leading.iter().any(|operator| ahead.starts_with(operator.as_bytes()))
    }

    /// Whether the brace at this offset holds statements, by what comes before it.
    fn opens_block(&self, offset: usize, ends_line: bool, opens_line: bool) -> bool {
        let before = match self.last.last() {
            Some((_, last)) if opens_line => &self.text.bytes()[..last.end],
            _ => self.text.bytes()[..offset].trim_ascii_end(),
        };
        let in_block = self.brackets.last().is_none_or(|bracket| bracket.is_block);
        let word = &before[before.len() - before.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count()..];
        match before {
            _ if self.family == Family::Python => false,
            [.., b')'] | [.., b'=' | b'-', b'>'] => true,
            [.., b'|'] if self.family == Family::Rust => true,
            [.., b'=' | b'(' | b'[' | b',' | b'?' | b'&' | b'|' | b'.'] => false,
            [.., b':' | b'{' | b'}'] => in_block,
            _ if matches!(
                word,
                b"return" | b"yield" | b"import" | b"export" | b"default" | b"const" | b"let" | b"var"
            ) =>
            {
                false
            }
            _ => in_block || ends_line && !opens_line,
        }
    }

    /// A Python statement that is only a string does nothing.
    fn mark_docstrings(&mut self) {
        let mut line = 1;
        while line < self.lines.len() {
            let first = line as u32;
            let length = self.lines[line..].iter().take_while(|below| below.statement == first).count().max(1);
            let code = &self.text.bytes()[self.text.span_of(first..first + length as u32)];
            let is_string =
                |(token, span): (Token, Span)| token == Token::Literal || matches!(&code[span], b"r" | b"u" | b"R");
            let opening = code.strip_prefix("\u{feff}".as_bytes()).unwrap_or(code).trim_ascii_start();
            let may_be =
                self.lines[line].statement == first && opening.iter().take(2).any(|byte| b"\"'".contains(byte));
            if may_be && self.lines[line].kind == LineKind::Code && Lexer::new(".py", code).all(is_string) {
                self.lines[line..line + length].iter_mut().for_each(|line| line.kind = LineKind::Inert);
            }
            line += length;
        }
    }
}
