//! Python's statements and branches, for a `.coverage` file, which lists only what ran.

use std::collections::{HashMap, HashSet};

use regex::Regex;

use super::records::{Branch, Records};
use crate::syntax::lines::{LineKind, Lines};
use crate::syntax::words;
use crate::text::Text;

struct Statement {
    first: u32,
    last: u32,
    indent: usize,
    /// Its first line, trimmed.
    head: String,
    /// What is inside a function is compiled without its annotations.
    in_function: bool,
    excluded: bool,
}

/// The records that coverage.py would report from these raw ones.
pub fn complete(raw: &Records, text: &Text, lines: &Lines, exclusions: &[Regex]) -> Records {
    let ran: HashSet<u32> = raw.lines.iter().map(|(line, _)| lines.statement(*line)).collect();
    let mut statements = statements(text, lines);
    exclude(&mut statements, text, lines, exclusions);
    let mut jumps = HashMap::<u32, Vec<i64>>::new();
    for &(from, to) in &raw.jumps {
        jumps.entry(lines.statement(from.try_into().unwrap_or(0))).or_default().push(to);
    }

    let mut records = Records::default();
    for (at, statement) in statements.iter().enumerate().filter(|(_, statement)| !statement.excluded) {
        let did_run = ran.contains(&statement.first);
        let is_dead = statements[..at].last().is_some_and(|above| above.indent == statement.indent && above.leaves());
        if statement.compiles_to_code(text) && !is_dead {
            records.lines.push((statement.first, did_run));
        }
        if let Some(targets) = jumps.get(&statement.first).filter(|_| statement.is_fork(text)) {
            records.branches.extend(branches(statement, &statements[at + 1..], targets));
        }
    }
    records
}

fn statements(text: &Text, lines: &Lines) -> Vec<Statement> {
    let mut statements: Vec<Statement> = Vec::new();
    // The indents of the open definitions, and whether each is a function.
    let mut scopes: Vec<(usize, bool)> = Vec::new();
    for line in (1..=lines.count()).filter(|&line| lines.kind(line) == LineKind::Code) {
        if let Some(open) = statements.last_mut().filter(|_| lines.statement(line) != line) {
            open.last = line;
            continue;
        }
        let indent = text.indent_at(text.line_start(line)).len();
        while scopes.pop_if(|(opened_at, _)| *opened_at >= indent).is_some() {}
        let in_function = scopes.last().is_some_and(|(_, is_function)| *is_function);
        let head = text.line(line).trim().to_owned();
        let statement = Statement { first: line, last: line, indent, head, in_function, excluded: false };
        if matches!(statement.keyword(), "def" | "class") {
            scopes.push((indent, statement.keyword() == "def"));
        }
        statements.push(statement);
    }
    statements
}

/// A match excludes its statement, with the block under it and the decorators above it.
fn exclude(statements: &mut [Statement], text: &Text, lines: &Lines, patterns: &[Regex]) {
    let source = text.get(0..text.bytes().len());
    let source_lines = Text::new(source.as_bytes());
    let matches = patterns.iter().flat_map(|pattern| pattern.find_iter(&source));
    let matched_lines = matches.flat_map(|found| source_lines.lines_of(&found.range()));
    let matched: HashSet<u32> = matched_lines.map(|line| lines.statement(line)).collect();
    let mut at = 0;
    while at < statements.len() {
        let decorators = statements[at..].iter().take_while(|statement| statement.head.starts_with('@')).count();
        let mut end = statements.len().min(at + decorators + 1);
        if statements[at..end].iter().any(|statement| matched.contains(&statement.first)) {
            end += statements[end..].iter().take_while(|inner| inner.indent > statements[at].indent).count();
            statements[at..end].iter_mut().for_each(|statement| statement.excluded = true);
        }
        at = end;
    }
}

/// A fork leads into its block or past it. With one way excluded, it is no fork.
fn branches(fork: &Statement, following: &[Statement], targets: &[i64]) -> Vec<Branch> {
    let block = &following[..following.iter().take_while(|inner| inner.indent > fork.indent).count()];
    let Some((first, last)) = block.first().zip(block.last()) else { return Vec::new() };
    let inside = i64::from(first.first)..=i64::from(last.last);
    // A negative target leaves the code that starts on that line, which may be a generator in the fork itself.
    let leaves = |to: &&i64| !(u64::from(fork.first)..=u64::from(fork.last)).contains(&to.unsigned_abs());
    let (entered, passed): (Vec<i64>, Vec<i64>) = targets.iter().filter(leaves).partition(|to| inside.contains(to));
    let mut after =
        following[block.len()..].iter().skip_while(|next| next.keyword() == "else" && next.indent == fork.indent);
    let is_after_excluded = after.next().is_some_and(|next| next.excluded && next.indent >= fork.indent);
    if first.excluded || is_after_excluded {
        return Vec::new();
    }
    vec![Branch::new(fork.first, "into", !entered.is_empty()), Branch::new(fork.first, "past", !passed.is_empty())]
}

impl Statement {
    fn keyword(&self) -> &str {
        let head = self.head.strip_prefix("async ").unwrap_or(&self.head);
        words(head).next().filter(|word| head.starts_with(word)).unwrap_or_default()
    }

    fn code(&self) -> &str {
        self.head.split('#').next().unwrap_or_default().trim_end()
    }

    fn leaves(&self) -> bool {
        matches!(self.keyword(), "return" | "raise" | "break" | "continue")
    }

    fn compiles_to_code(&self, text: &Text) -> bool {
        match self.keyword() {
            "global" | "nonlocal" => false,
            "else" | "finally" => !self.code().ends_with(':'),
            "try" | "except" | "lambda" => true,
            name => {
                let annotation =
                    self.code()[name.len()..].strip_prefix(':').filter(|_| self.in_function && !name.is_empty());
                annotation.is_none() || text.get(text.span_of(self.first..self.last + 1)).contains(" = ")
            }
        }
    }

    fn is_fork(&self, text: &Text) -> bool {
        let is_constant =
            ["while True:", "while 1:", "if True:", "if 1:", "if False:", "if 0:", "case _:"].contains(&self.code());
        matches!(self.keyword(), "if" | "elif" | "while" | "for" | "case")
            && !is_constant
            && !text.get(text.span_of(self.first..self.last + 1)).contains("pragma: no branch")
    }
}
