//! Operators on a whole statement: its value, its effect, and whether its branch is taken.

use super::{Head, Mutant, Mutator, Operator};
use crate::syntax::{Kind, Node, Rewrite, Slot, Statement, ancestors, descend, named_children};

/// It gets past `except Exception`, and ends a child process with a code that no test expects.
const PYTHON_TRIPWIRE: &str = "raise SystemExit(113)";

impl<'a> Mutator<'a> {
    pub(super) fn of_statement(self, head: Head<'a>) -> Vec<Mutant> {
        if !head.is_simple() {
            return self.skipped_branch(head).into_iter().chain(self.crash_in_empty_arm(head)).collect();
        }
        let (grammar, statement) = (self.source.grammar, head.statement);
        let node = statement.node;
        if matches!(statement.kind, Kind::Import(_) | Kind::Container) {
            return Vec::new();
        }
        let returned = self.returned(head);
        let mut mutants: Vec<_> = returned.iter().flat_map(|value| self.altered(*value, Slot::Returned)).collect();
        mutants.extend(self.filled_return(head).filter(|_| returned.is_empty()));
        let assigned = grammar.assignment_in(node);
        if let Some((_, value)) = assigned.filter(|_| returned.is_empty()) {
            mutants.extend(self.altered(value, Slot::Other));
        }
        if returned.is_empty() && grammar.tail_values && self.feeds_an_expression(node) {
            mutants.extend(self.altered(node, Slot::Other));
        }
        let in_function = head.function.is_some();
        if grammar.raises.contains(&node.kind()) && in_function {
            let instead = if grammar.compiled { grammar.empty_statement } else { grammar.bare_return };
            mutants.push(self.replacing(
                Operator::RaiseRemoved,
                statement.span.clone(),
                instead,
                "the error not raised",
            ));
        } else if returned.is_empty() && statement.kind != Kind::Function && self.can_be_removed(statement, assigned) {
            let removed = grammar.empty_statement;
            mutants.push(self.replacing(
                Operator::StatementRemoved,
                statement.span.clone(),
                removed,
                "the statement removed",
            ));
        }
        if in_function && (mutants.is_empty() || grammar.compiled) {
            mutants.push(self.crash_before(node, grammar.crash_statement));
        }
        mutants
    }

    /// A bare `return` made to give something, where no type forbids it.
    fn filled_return(self, head: Head) -> Option<Mutant> {
        let (grammar, node, function) = (self.source.grammar, head.statement.node, head.function?);
        if grammar.compiled || !grammar.returns.contains(&node.kind()) {
            return None;
        }
        let mut own = descend(function, |it| it == function || !grammar.functions.contains(&it.kind()));
        let text = match (own.any(|it| it.kind().starts_with("yield")), grammar.indented) {
            (true, true) => "yield 1; return",
            (true, false) => "{ yield 1; return; }",
            (false, true) => "return 1",
            (false, false) => "return 1;",
        };
        let mutant = self.replacing(Operator::ReturnAltered, node.byte_range(), text, "another value returned");
        Some(Mutant { is_idle: true, ..mutant })
    }

    fn crash_before(self, node: Node, statement: &str) -> Mutant {
        let grammar = self.source.grammar;
        let crash = format!("{statement}{}", if grammar.tail_values { " " } else { "; " });
        let is_bare = node.parent().is_some_and(|parent| parent.kind() == "match_arm");
        let rewrite = if is_bare { Rewrite::around(format!("{{ {crash}"), " }") } else { Rewrite::around(crash, "") };
        self.wrapping(Operator::Crash, node, &rewrite, "made to raise")
    }

    /// Makes the first statement of these heads raise, where no break of them can act before that statement runs.
    pub fn tripwire(self, heads: &[Head<'a>]) -> Option<Mutant> {
        let first = heads.iter().find(|head| head.is_simple())?;
        let (grammar, node) = (self.source.grammar, first.statement.node);
        let stands_in_block = node.parent().is_some_and(|parent| grammar.blocks.contains(&parent.kind()));
        let is_plain =
            stands_in_block && first.function.is_some() && !heads.iter().any(|head| head.clause.is_decorator);
        let branches = heads.iter().filter(|head| !head.is_simple() && !head.statement.is_definition()).count();
        let statement = if grammar.indented { PYTHON_TRIPWIRE } else { grammar.crash_statement };
        (is_plain && branches < 2).then(|| self.crash_before(node, statement))
    }

    /// A declaration stays, because the code after it would only stop being a program.
    fn can_be_removed(self, statement: &Statement, assigned: Option<(Node, Node)>) -> bool {
        let sets_field =
            assigned.is_some_and(|(target, _)| target.kind() != "identifier" && !target.kind().contains("pattern"));
        let is_member = statement.node.parent().is_some_and(|it| it.kind() == "object");
        statement.kind != Kind::Declaration && !is_member || sets_field && self.source.grammar.indented
    }

    /// The values that a statement returns or yields, or that a one-expression function gives.
    fn returned(self, head: Head<'a>) -> Vec<Node<'a>> {
        let (grammar, node) = (self.source.grammar, head.statement.node);
        let value = if grammar.returns.contains(&node.kind()) || node.kind().starts_with("yield") {
            named_children(node).pop()
        } else if head.function.and_then(|it| it.child_by_field_name("body")) == Some(node) {
            Some(node)
        } else if ancestors(node).nth(1).is_some_and(|it| it.kind() == "switch_rule") {
            ancestors(node).nth(4).filter(|it| grammar.returns.contains(&it.kind())).map(|_| node)
        } else if head.statement.kind == Kind::Function {
            grammar.assignment_in(node).and_then(|(_, function)| function.child_by_field_name("body"))
        } else {
            head.function.filter(|function| grammar.tail_values && self.is_tail(node, *function)).map(|_| node)
        };
        match value {
            Some(list) if list.kind() == "expression_list" && grammar.compiled => named_children(list),
            Some(list)
                if list.kind() == "expression_list"
                    && named_children(list).iter().any(|it| it.kind() == "list_splat") =>
            {
                Vec::new()
            }
            value => value.into_iter().collect(),
        }
    }

    /// Whether an expression's value becomes the function's.
    fn is_tail(self, node: Node, function: Node) -> bool {
        let is_typed = function.child_by_field_name("return_type").is_some();
        is_typed && self.receiver(node) == Some(function) && !self.source.of(node).starts_with("unreachable!")
    }

    /// Whether it is the value of a closure, or of a block or an arm that stands inside an expression.
    fn feeds_an_expression(self, node: Node) -> bool {
        let kinds = [
            "closure_expression",
            "let_declaration",
            "assignment_expression",
            "arguments",
            "field_initializer",
            "return_expression",
        ];
        self.receiver(node).is_some_and(|it| kinds.contains(&it.kind()))
    }

    /// The first node above an expression that does not just pass its value on.
    fn receiver(self, node: Node) -> Option<Node> {
        let mut below = node;
        for above in ancestors(node) {
            let passes_on = match above.kind() {
                "block" => named_children(above).last() == Some(&below),
                "expression_statement" => !self.source.of(above).ends_with(';'),
                "if_expression" | "else_clause" | "match_expression" | "match_block" | "match_arm" | "unsafe_block" => {
                    true
                }
                _ => false,
            };
            if !passes_on {
                return Some(above);
            }
            below = above;
        }
        None
    }

    pub(super) fn altered(self, value: Node, slot: Slot) -> Vec<Mutant> {
        let rewrites = (self.source.grammar.altered)(self.source, value, slot);
        let labels: &[_] = match slot {
            Slot::Returned => &[
                (Operator::ReturnAltered, "another value returned"),
                (Operator::ReturnNudged, "a slightly different value returned"),
            ],
            Slot::Other => &[(Operator::ValueAltered, "another value assigned")],
        };
        let can_wrap = !matches!(value.kind(), "assignment" | "list_splat" | "dictionary_splat" | "spread_element");
        let labelled = rewrites.iter().zip(labels).filter(|_| can_wrap);
        labelled
            .map(|(rewrite, (operator, description))| self.wrapping(*operator, value, rewrite, description))
            .collect()
    }

    /// The condition that a head tests, if it opens a branch or a loop.
    pub(super) fn condition(self, head: Head<'a>) -> Option<Node<'a>> {
        let body = &head.clause.body.as_ref()?.span;
        let holds_body = |node: Node| node.start_byte() <= body.start && body.end <= node.end_byte();
        let owners = descend(head.statement.node, holds_body).filter(|node| holds_body(*node));
        let condition = owners
            .filter_map(|node| node.child_by_field_name("condition"))
            .find(|it| head.clause.head.contains(&it.start_byte()))?;
        let binds = crate::syntax::descendants(condition).any(|node| node.kind() == "let_condition");
        let is_wrapped = condition.kind() == "parenthesized_expression" && !self.source.grammar.indented;
        if is_wrapped { named_children(condition).pop() } else { Some(condition).filter(|_| !binds) }
    }

    fn skipped_branch(self, head: Head<'a>) -> Option<Mutant> {
        let never = if self.source.grammar.indented { ") and False" } else { ") && false" };
        let condition = self.condition(head)?;
        Some(self.wrapping(Operator::BranchSkipped, condition, &Rewrite::around("(", never), "the branch never taken"))
    }

    /// `except KeyError: pass` has no statement to break.
    fn crash_in_empty_arm(self, head: Head<'a>) -> Option<Mutant> {
        let body = head.clause.body.as_ref().filter(|body| body.live().next().is_none() && body.function.is_none())?;
        head.function?;
        let grammar = self.source.grammar;
        let (span, text) = match body.statements.iter().find(|statement| !statement.node.is_extra()) {
            Some(statement) => (statement.span.clone(), grammar.crash_statement.to_owned()),
            None if self.source.text.bytes().get(body.span.start) == Some(&b'{') => {
                (body.span.clone(), format!("{{ {} }}", grammar.crash_statement))
            }
            None => return None,
        };
        Some(self.replacing(Operator::Crash, span, &text, "made to raise"))
    }

    /// A function that returns at once, where that is a program.
    pub(super) fn skipped_body(self, function: &Statement) -> Option<Mutant> {
        let grammar = self.source.grammar;
        let body = function.bodies().find(|body| body.function.is_some() && !body.bare)?;
        let first = body.live().next()?;
        let gives_value = Head::in_statement(function, None)
            .into_iter()
            .any(|head| head.is_simple() && !self.returned(head).is_empty());
        let indent = String::from_utf8_lossy(self.source.text.indent_at(first.span.start));
        let early = format!("{}\n{indent}", grammar.bare_return);
        let at = first.span.start;
        (!gives_value)
            .then(|| self.replacing(Operator::StatementRemoved, at..at, &early, "the function's body skipped"))
    }
}
