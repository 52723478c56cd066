//! Follows brackets and operators through a file's tokens, to find which line continues which.

use super::lexer::{Lexer, Token};
use super::{Family, Line, LineKind};
use crate::text::{Span, Text};

/// An operator that leaves its line unfinished. The space tells it from `i++`, `Type?` and `import a.*`.
const TRAILING: [&str; 23] = [
    " =", " +", " -", " *", " /", " %", " ?", " :", " &", " |", " <", " >", "&&", "||", "??", "==", "!=", "<=", ">=",
    "+=", "-=", "<<", ".",
];
/// An operator that takes up the line before.
const LEADING: [&str; 16] =
    [".", "?", ": ", "&&", "||", "&.", "+ ", "- ", "* ", "/ ", "| ", "|> ", "->", "<< ", "= ", "=="];
/// A brace after one of these words opens a list of names or values.
const BEFORE_LITERALS: [&[u8]; 8] = [b"return", b"yield", b"import", b"export", b"default", b"const", b"let", b"var"];

pub fn read(path: &str, text: &Text, family: Family) -> Vec<Line> {
    let lines = (0..=text.line_count()).map(|statement| Line { statement, ..Line::default() }).collect();
    let mut reader = Reader { text, family, lines, brackets: Vec::new(), chain: 0, last: Vec::new() };
    let (mut row, mut tokens) = (0, Vec::new());
    for (token, span) in Lexer::new(path, text.bytes()) {
        // Lines that a string joins are read as one row.
        let starts_row =
            tokens.last().is_none_or(|(_, last): &(Token, Span)| text.bytes()[last.end..span.start].contains(&b'\n'));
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
    reader.lines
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
        self.lines[line as usize] = Line {
            kind: LineKind::Code,
            continued,
            statement,
            is_outermost: continued == 0 && self.brackets.is_empty(),
        };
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
        let ends_open = matches!(last_token, Token::Mark(_))
            && TRAILING.iter().any(|operator| behind.ends_with(operator.as_bytes()));
        let ends_list = *last_token == Token::Mark(b',') && in_block && self.family != Family::Rust;
        let ends_item = matches!(last_token, Token::Mark(b',' | b';' | b'{' | b'(' | b'['));
        ends_open || ends_list || !ends_item && LEADING.iter().any(|operator| ahead.starts_with(operator.as_bytes()))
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
            _ if BEFORE_LITERALS.contains(&word) => false,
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
