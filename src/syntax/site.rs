//! Where a probe can go that shows which tests reach a piece of code.

use std::collections::BTreeSet;

use super::{Body, BodyForm, Kind, Outline, Statement};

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
            let inside = outline.functions_in(&statement.span).filter_map(first_statement).take(MAX_USERS);
            let users = name.into_iter().flat_map(|name| outline.functions_with(name)).filter_map(first_statement);
            let starts: BTreeSet<_> = inside.chain(users.take(MAX_USERS)).map(|it| it.span.start).collect();
            offsets.retain(|_| statement.kind != Kind::Function || starts.is_empty());
            offsets.extend(starts.into_iter().take(MAX_USERS));
        }
        let site = |offset| Self { path: path.to_owned(), line: outline.source.text.line_at(offset), offset };
        offsets.into_iter().map(site).collect()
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
        && !statement.source.text.bytes()[statement.span.clone()].starts_with(b"super(")
}
