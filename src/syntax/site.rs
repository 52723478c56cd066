//! Where a probe can go that shows which tests reach a piece of code.

use std::collections::{BTreeSet, HashMap};

use super::{Body, BodyForm, Kind, Outline, Statement, hash_of, words};
use crate::text::Span;

/// The functions that use a constant show which tests to try first. A few are enough for that.
const MAX_USERS: usize = 20;

/// The start of a statement, before which another can be put.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub path: String,
    pub line: u32,
    pub offset: usize,
}

impl Site {
    /// For the statement at `offset`: itself, or the nearest one around it that can take a probe.
    /// Code that runs on load also gets the start of each function that it heads or that names it.
    pub fn reaching(path: &str, outline: &Outline, offset: usize) -> Vec<Self> {
        let (mut body, mut in_function, mut in_class) = (&outline.body, false, false);
        let (mut probed, mut innermost) = (None, None);
        while let Some(statement) = body.statement_at(offset) {
            innermost = Some(statement);
            let runs_on_load = outline.source.grammar.indented && !in_class;
            probed = Some(statement)
                .filter(|it| takes_probe(body, it) && (in_function || runs_on_load) && !in_class)
                .or(probed);
            let Some(inner) =
                statement.bodies().find(|inner| inner.span.contains(&offset) && offset > statement.span.start)
            else {
                break;
            };
            in_function |= inner.function.is_some();
            in_class = statement.kind == Kind::Container || inner.form == Some(BodyForm::Members);
            body = inner;
        }
        let mut offsets: Vec<_> = probed.iter().map(|it| it.span.start).collect();
        if let Some(statement) = innermost.filter(|_| !in_function) {
            let name = statement.name.as_deref().filter(|_| statement.kind == Kind::Declaration);
            let starts = outline.entrances.get_or_init(|| Entrances::of(outline)).near(&statement.span, name);
            offsets.retain(|_| statement.kind != Kind::Function || starts.is_empty());
            offsets.extend(starts);
        }
        let site = |offset| Self { path: path.to_owned(), line: outline.source.text.line_at(offset), offset };
        offsets.into_iter().map(site).collect()
    }
}

/// The first statements of a file's functions, found once for all the changes in it.
pub(super) struct Entrances {
    /// Where each function starts and where its first statement does, in order.
    functions: Vec<(usize, usize)>,
    /// By the hash of a word, the positions in `functions` of the first few that have it.
    users: HashMap<u64, Vec<usize>>,
}

impl Entrances {
    fn of(outline: &Outline) -> Self {
        let (mut functions, mut users) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for function in outline.body.all().into_iter().filter(|it| it.kind == Kind::Function) {
            let Some(first) = first_statement(function) else { continue };
            for word in words(&function.text()) {
                let known = users.entry(hash_of(word)).or_default();
                if known.len() < MAX_USERS && known.last() != Some(&functions.len()) {
                    known.push(functions.len());
                }
            }
            functions.push((function.span.start, first.span.start));
        }
        Self { functions, users }
    }

    /// Of the functions that start inside the span, or that have the name.
    fn near(&self, span: &Span, name: Option<&str>) -> Vec<usize> {
        let [first, end] = [span.start, span.end].map(|at| self.functions.partition_point(|(start, _)| *start < at));
        let users = name.and_then(|name| self.users.get(&hash_of(name))).into_iter().flatten().copied();
        let positions: BTreeSet<_> = (first..end).take(MAX_USERS).chain(users).collect();
        positions.into_iter().take(MAX_USERS).map(|position| self.functions[position].1).collect()
    }
}

fn first_statement<'a>(function: &'a Statement<'a>) -> Option<&'a Statement<'a>> {
    let body = function.bodies().find(|body| body.function.is_some())?;
    body.live().next().filter(|first| takes_probe(body, first))
}

/// Not an arm of a switch, and not a statement that stands in place of a block.
fn takes_probe(body: &Body, statement: &Statement) -> bool {
    let (grammar, kind) = (statement.source.grammar, statement.node.kind());
    let is_arm = grammar.cases.contains(&kind) || matches!(kind, "case_clause" | "match_arm" | "switch_rule");
    let has_room = !body.bare || grammar.indented || grammar.tail_values || body.form == Some(BodyForm::Expression);
    (grammar.takes_probe)(statement.source, statement.node)
        && !is_arm
        && has_room
        && !statement.node.is_extra()
        && !statement.text().starts_with("super(")
}
