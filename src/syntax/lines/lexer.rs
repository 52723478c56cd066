//! Tells code from comments and strings, in any language, at a small fraction of the cost of a parse.

use memchr::memmem;

use crate::syntax::{extension, line_comment};
use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Word,
    /// A string, a character, a regular expression or the body of a here-document.
    Literal,
    Mark(u8),
}

pub struct Lexer<'t> {
    bytes: &'t [u8],
    at: usize,
    ending: &'t str,
    line_comment: &'static [u8],
    block_comment: Option<(&'static [u8], &'static [u8])>,
    is_javascript: bool,
    /// A `/` here would divide, and not open a regular expression.
    after_value: bool,
    /// The word that ends the here-document which starts on the next line.
    here_document: Option<&'t [u8]>,
    /// How many more bytes may be searched for closers. It keeps the time linear when many are missing.
    patience: usize,
}

pub fn is_javascript(ending: &str) -> bool {
    matches!(ending, "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte")
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

impl<'t> Lexer<'t> {
    pub fn new(path: &'t str, bytes: &'t [u8]) -> Self {
        let (ending, line_comment) = (extension(path), line_comment(path).unwrap_or_default());
        let block_comment = match ending {
            "rb" => Some(("=begin", "\n=end")),
            "lua" => Some(("--[[", "]]")),
            "hs" | "elm" => Some(("{-", "-}")),
            "ps1" | "psm1" => Some(("<#", "#>")),
            "jl" => Some(("#=", "=#")),
            "fs" => Some(("(* ", "*)")),
            _ => (line_comment == "//").then_some(("/*", "*/")),
        };
        Self {
            bytes,
            at: if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 },
            ending,
            line_comment: line_comment.as_bytes(),
            block_comment: block_comment.map(|(open, close)| (open.as_bytes(), close.as_bytes())),
            is_javascript: is_javascript(ending),
            after_value: false,
            here_document: None,
            patience: 64 * bytes.len(),
        }
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.bytes[from..]).map_or(self.bytes.len(), |at| from + at)
    }

    fn before(&self) -> u8 {
        match &self.bytes[..self.at] {
            [] | [0xef, 0xbb, 0xbf] => b'\n',
            [.., byte] => *byte,
        }
    }

    /// The end of the first `closer` after `from`.
    fn end_of(&mut self, closer: &[u8], from: usize) -> Option<usize> {
        let within = &self.bytes[from..self.bytes.len().min(from + self.patience)];
        let length = memmem::find(within, closer).map(|at| at + closer.len());
        self.patience -= length.unwrap_or(within.len());
        Some(from + length?)
    }

    fn comment_end(&mut self) -> Option<usize> {
        let (rest, before) = (&self.bytes[self.at..], self.before());
        if let Some((open, close)) = self.block_comment.filter(|(open, _)| rest[0] == open[0] && rest.starts_with(open))
        {
            let end = self.end_of(close, self.at + open.len());
            // Text such as `src/*` in markup must not hide the code below it.
            let is_glued = is_word(before) || b"./*".contains(&before) || self.ending == "rb" && before != b'\n';
            return end.filter(|&end| !is_glued || !self.bytes[self.at..end].contains(&b'\n'));
        }
        let opens = match rest[0] {
            b'#' if self.at == 0 && rest.starts_with(b"#!/") => true,
            b'#' if self.ending == "rb" && rest.starts_with(b"#{") => false,
            b'#' if self.ending == "php" => !rest.starts_with(b"#["),
            b'#' if matches!(before, b'$' | b'{') && !self.ending.starts_with("py") => false,
            b'/' if before == b':' && self.is_javascript => false,
            first => self.line_comment.first() == Some(&first) && rest.starts_with(self.line_comment),
        };
        opens.then(|| self.line_end(self.at))
    }

    fn literal_end(&mut self) -> Option<usize> {
        let (at, rest) = (self.at, &self.bytes[self.at..]);
        let spans_lines = matches!(self.ending, "rs" | "php" | "rb" | "sh" | "bash" | "ex" | "exs" | "clj");
        match rest {
            [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] if !self.is_javascript => self.quoted(&rest[..3], true),
            [b'"', ..] if self.ending == "cs" && self.before() == b'@' => self.end_of(b"\"", at + 1),
            [b'`', ..] if self.ending == "go" => self.end_of(b"`", at + 1),
            [b'`', ..] if self.is_javascript => self.quoted(b"`", true),
            // A lifetime.
            [b'\'', first, second, ..]
                if self.ending == "rs" && first.is_ascii() && *first != b'\\' && *second != b'\'' =>
            {
                None
            }
            [b'"' | b'\'', ..] if self.ending == "rb" && self.before() == b'$' => None,
            [b'"', ..] => self.quoted(b"\"", spans_lines),
            [b'\'', ..] => self.quoted(b"'", self.ending == "php"),
            [b'/', next, ..] if (self.is_javascript || self.ending == "rb") && !self.after_value && *next != b'>' => {
                (self.before() != b'<').then(|| self.regex_end()).flatten()
            }
            [b'r', b'#' | b'"', ..] | [b'b', b'r', b'#' | b'"', ..] if self.ending == "rs" => {
                let hashes_at = if rest[0] == b'b' { 2 } else { 1 };
                let quote_at = hashes_at + rest[hashes_at..].iter().take_while(|byte| **byte == b'#').count();
                rest.get(quote_at).filter(|byte| **byte == b'"')?;
                self.end_of(&[b"\"", &rest[hashes_at..quote_at]].concat(), at + quote_at + 1)
            }
            [b'R', b'"', tail @ ..] if matches!(self.ending, "cc" | "cpp" | "cxx" | "hpp" | "h") => {
                let name = &tail[..tail.iter().take(17).position(|byte| *byte == b'(')?];
                self.end_of(&[b")", name, b"\""].concat(), at + 2)
            }
            _ => None,
        }
    }

    /// A quote that is not closed where it must be is no quote, as in the text of markup.
    fn quoted(&mut self, quote: &[u8], spans_lines: bool) -> Option<usize> {
        let interpolation: &[u8] = match quote {
            b"`" => b"${",
            b"\"" if self.ending == "rb" => b"#{",
            _ => b"",
        };
        // For each open interpolation, its open braces; 0 for a string inside one.
        let mut nesting = Vec::<u32>::new();
        let mut at = self.at + quote.len();
        while let Some(rest @ [byte, ..]) = self.bytes.get(at..) {
            self.patience = self.patience.checked_sub(1)?;
            let in_code = nesting.last().is_some_and(|braces| *braces > 0);
            match (*byte, nesting.last_mut()) {
                (b'\\', _) => at += if rest.starts_with(b"\\\r\n") { 2 } else { 1 },
                (b'\n', _) if !spans_lines => return None,
                (b'}', Some(1)) => drop(nesting.pop()),
                (b'}', Some(braces)) if in_code => *braces -= 1,
                (b'{', Some(braces)) if in_code => *braces += 1,
                _ if *byte == quote[0] && in_code => nesting.push(0),
                (_, Some(_)) if *byte == quote[0] => drop(nesting.pop()),
                _ if *byte == quote[0] && rest.starts_with(quote) => return Some(at + quote.len()),
                _ if !in_code && interpolation.first() == Some(byte) && rest.starts_with(interpolation) => {
                    nesting.push(1);
                    at += 1;
                }
                _ => {}
            }
            at += 1;
        }
        None
    }

    fn regex_end(&mut self) -> Option<usize> {
        let (mut in_class, mut escaped) = (false, false);
        for (at, byte) in self.bytes.iter().enumerate().skip(self.at + 1) {
            self.patience = self.patience.checked_sub(1)?;
            match byte {
                b'\n' => break,
                _ if escaped => escaped = false,
                b'\\' => escaped = true,
                b'[' | b']' => in_class = *byte == b'[',
                b'/' if !in_class => return Some(at + 1),
                _ => {}
            }
        }
        None
    }

    /// The word after `<<`, `<<~` or `<<<`, if it is in capitals, as such words are by custom.
    fn here_document_word(&self) -> Option<&'t [u8]> {
        let rest = self.bytes[self.at..]
            .strip_prefix(b"<<")
            .filter(|_| matches!(self.ending, "rb" | "php" | "sh" | "bash" | "pl"))?;
        let word = &rest[rest.iter().take(2).take_while(|byte| b"<~-'\"".contains(byte)).count()..];
        word.first().filter(|byte| byte.is_ascii_uppercase())?;
        Some(&word[..word.iter().take_while(|byte| is_word(**byte)).count()])
    }

    fn here_document_end(&mut self, word: &[u8]) -> Option<usize> {
        let mut from = self.at;
        loop {
            from = self.end_of(word, from)?;
            let opens_line =
                self.bytes[..from - word.len()].iter().rfind(|byte| !b" \t".contains(byte)) == Some(&b'\n');
            if opens_line && !self.bytes.get(from).is_some_and(|byte| is_word(*byte)) {
                return Some(from);
            }
        }
    }
}

impl Iterator for Lexer<'_> {
    type Item = (Token, Span);

    fn next(&mut self) -> Option<(Token, Span)> {
        loop {
            let (start, byte) = (self.at, *self.bytes.get(self.at)?);
            let (token, end) = if byte == b'\n'
                && let Some(word) = self.here_document.take()
            {
                let Some(end) = self.here_document_end(word) else { continue };
                (Token::Literal, end)
            } else if byte.is_ascii_whitespace() {
                self.at += 1;
                continue;
            } else if let Some(end) = self.comment_end() {
                self.at = end;
                continue;
            } else if let Some(end) = self.literal_end() {
                (Token::Literal, end)
            } else if is_word(byte) {
                (Token::Word, start + self.bytes[start..].iter().take_while(|byte| is_word(**byte)).count())
            } else {
                self.here_document = self.here_document.or_else(|| self.here_document_word());
                (Token::Mark(byte), start + 1)
            };
            self.after_value = match token {
                Token::Word => !matches!(&self.bytes[start..end], b"return" | b"case" | b"when" | b"if"),
                Token::Literal => true,
                Token::Mark(mark) => b")]}".contains(&mark),
            };
            self.at = end;
            return Some((token, start..end));
        }
    }
}
