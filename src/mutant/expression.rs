//! Operators inside an expression: boundaries, negation, operands, arithmetic, literals and arguments.

use super::{Head, Mutant, Mutator, Operator};
use crate::syntax::{Kind, Node, Rewrite, Role, Slot, ancestors, descend, named_children, words};

const BOUNDARIES: [(&str, &str); 4] = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")];
const OPPOSITES: [(&str, &str); 8] = [
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("is", "is not"),
    ("is not", "is"),
    ("in", "not in"),
    ("not in", "in"),
];
const ARITHMETIC: [(&str, &str); 9] =
    [("+", "-"), ("-", "+"), ("*", "+"), ("/", "*"), ("//", "*"), ("%", "*"), ("+=", "-="), ("-=", "+="), ("*=", "+=")];
const EMPTY_VALUES: [&str; 8] = ["()", "[]", "{}", "''", "\"\"", "None", "null", "undefined"];
const TRUTHS: [(&str, &str); 4] = [("True", "False"), ("False", "True"), ("true", "false"), ("false", "true")];

impl<'a> Mutator<'a> {
    pub(super) fn of_expressions(self, head: Head<'a>) -> Vec<Mutant> {
        if matches!(head.statement.kind, Kind::Import(_)) {
            return Vec::new();
        }
        let (grammar, span) = (self.source.grammar, &head.clause.head);
        let overlaps = |node: Node| node.start_byte() < span.end && span.start < node.end_byte();
        // An erased annotation or a comment leaves no token.
        let is_live = |node: &Node| {
            let tokens = &head.clause.tokens;
            let next = tokens[tokens.partition_point(|token| token.span.start < node.start_byte())..]
                .iter()
                .find(|it| it.role != Role::Shape);
            span.start <= node.start_byte()
                && node.end_byte() <= span.end
                && next.is_some_and(|it| it.span.start < node.end_byte())
        };
        let nodes = descend(head.statement.node, |node| overlaps(node) && !grammar.strings.contains(&node.kind()));
        let mut mutants: Vec<_> = nodes.filter(is_live).flat_map(|node| self.of_node(node)).collect();
        if let Some(condition) = self.condition(head) {
            let rewrite = Rewrite::around(grammar.negation.0, grammar.negation.1);
            let already = |it: &Mutant| it.operator == Operator::Negation && condition.named_child_count() == 2;
            if !mutants.iter().any(already) {
                mutants.push(self.wrapping(Operator::Negation, condition, &rewrite, "the condition negated"));
            }
        }
        mutants
    }

    fn of_node(self, node: Node<'a>) -> Vec<Mutant> {
        let (grammar, kind) = (self.source.grammar, node.kind());
        if grammar.numbers.contains(&kind) || grammar.strings.contains(&kind) || node.child_count() == 0 {
            return self.other_literal(node).into_iter().collect();
        }
        if grammar.calls.contains(&kind) {
            let arguments = node.child_by_field_name("arguments").filter(|it| it.kind().starts_with("argument"));
            let values = arguments.map(named_children).unwrap_or_default().into_iter().take(3);
            let values = values.map(|it| {
                if it.kind() == "keyword_argument" { it.child_by_field_name("value").unwrap_or(it) } else { it }
            });
            let relabel = |mut mutant: Mutant| {
                mutant.shown.description = "another argument passed".to_owned();
                Mutant { operator: Operator::ArgumentAltered, ..mutant }
            };
            return values
                .filter(|it| !self.is_wording(*it))
                .flat_map(|it| self.altered(it, Slot::Other))
                .map(relabel)
                .collect();
        }
        let is_binary = ["binary", "boolean_operator", "comparison", "augmented", "compound_assignment", "assignment_"];
        match named_children(node)[..] {
            [left, right] if is_binary.iter().any(|prefix| kind.starts_with(prefix)) => {
                self.of_binary(node, left, right)
            }
            _ => Vec::new(),
        }
    }

    fn of_binary(self, node: Node, left: Node, right: Node) -> Vec<Mutant> {
        let between = left.end_byte()..right.start_byte();
        let written = self.source.text.get(between.clone());
        let sign = written.trim();
        let swap = |table: &[(&str, &str)], operator| {
            let (_, other) = table.iter().find(|(from, _)| *from == sign)?;
            Some(self.replacing(
                operator,
                between.clone(),
                &written.replacen(sign, other, 1),
                &format!("`{sign}` made `{other}`"),
            ))
        };
        let (left_text, right_text) = (self.source.of(left), self.source.of(right));
        if let Some(mutant) = swap(&BOUNDARIES, Operator::Boundary) {
            let telling_input =
                Some(format!("`{left_text} == {right_text}`")).filter(|it| it.len() < 60 && !it.contains('\n'));
            return vec![Mutant { telling_input, ..mutant }];
        }
        if matches!(sign, "and" | "or" | "&&" | "||") {
            let keep = |kept: &str, dropped: &str| {
                let short = dropped.len() < 50 && !dropped.contains('\n');
                let description = if short { format!("`{dropped}` dropped") } else { "one operand dropped".to_owned() };
                let telling_input = short.then(|| {
                    format!("only `{dropped}` {}", if matches!(sign, "or" | "||") { "true" } else { "false" })
                });
                Mutant {
                    telling_input,
                    is_idle: EMPTY_VALUES.contains(&dropped),
                    ..self.replacing(Operator::OperandDropped, node.byte_range(), kept, &description)
                }
            };
            return vec![keep(&left_text, &right_text), keep(&right_text, &left_text)];
        }
        let is_text = [left, right].iter().any(|it| self.source.grammar.strings.contains(&it.kind()));
        let arithmetic = swap(&ARITHMETIC, Operator::Arithmetic).filter(|_| !is_text && !self.is_wording(node));
        swap(&OPPOSITES, Operator::Negation).or(arithmetic).into_iter().collect()
    }

    fn other_literal(self, node: Node) -> Option<Mutant> {
        let (grammar, text) = (self.source.grammar, self.source.of(node));
        let other = if grammar.numbers.contains(&node.kind()) {
            let plain = text.replace('_', "");
            let whole = plain.parse::<u64>().ok().and_then(|it| it.checked_add(1)).map(|it| it.to_string());
            whole.or_else(|| Some(format!("{:?}", plain.parse::<f64>().ok()? * 2.0 + 1.0)))?
        } else if grammar.strings.contains(&node.kind()) {
            let quote = text.find(['"', '\'', '`'])?;
            let opening = if text[quote..].starts_with(&text[quote..=quote].repeat(3)) && text.len() >= quote + 6 {
                3
            } else {
                1
            };
            format!("{}~{}", &text[..quote + opening], &text[quote + opening..])
        } else {
            TRUTHS.iter().find(|(from, _)| *from == text)?.1.to_owned()
        };
        let is_short = text.len() < 30 && !text.contains('\n');
        let description = if is_short { format!("`{text}` made `{other}`") } else { "the text changed".to_owned() };
        let mutant = || self.replacing(Operator::Literal, node.byte_range(), &other, &description);
        (!self.is_wording(node)).then(|| Mutant { is_idle: self.is_incidental(node), ..mutant() })
    }

    /// An argument that is an origin, a count of one or a fallback, or that only repeats a name beside it.
    fn is_incidental(self, literal: Node) -> bool {
        let (source, text) = (self.source, self.source.of(literal));
        let Some(list) = ancestors(literal).take(2).find(|it| it.kind().starts_with("argument")) else { return false };
        let is_clamp =
            list.parent().is_some_and(|call| ["min", "max"].iter().any(|it| source.callee(call).ends_with(it)));
        let line = source.text.line(source.text.line_at(literal.start_byte()));
        let is_echo = words(&line).filter(|word| *word == text.trim_matches(['"', '\''])).count() > 1;
        if source.grammar.numbers.contains(&literal.kind()) {
            matches!(&*text, "0" | "1")
                && literal.parent().is_some_and(|it| it == list && !is_clamp || it.kind() == "keyword_argument")
        } else {
            is_echo
        }
    }

    /// Messages and capacity hints, where a survivor teaches nothing.
    fn is_wording(self, node: Node) -> bool {
        let grammar = self.source.grammar;
        let is_prose = grammar.strings.contains(&node.kind()) && self.source.of(node).matches(' ').count() >= 3;
        let around = ancestors(node).take_while(|above| !grammar.blocks.contains(&above.kind()));
        let mut calls = around
            .filter(|above| grammar.calls.contains(&above.kind()))
            .map(|call| self.source.callee(call).to_lowercase());
        let is_message = |callee: &str| {
            ["error", "exception", "warn", "panic", "expect", "capacity", "reserve", "grow"]
                .iter()
                .any(|it| callee.contains(it))
        };
        let in_raise = ancestors(node).any(|above| grammar.raises.contains(&above.kind()));
        is_prose && grammar.indented || in_raise || calls.any(|callee| is_message(&callee) || callee == "make")
    }
}
