//! Reads a syntax tree into an `Outline`.

use std::cell::OnceCell;

use super::{Body, Clause, Kind, Outline, Role, Statement, Token, hash_of};
use crate::syntax::{
    BodyForm, Grammar, Inert, Node, Source, ancestors, descendants, logging, named_children, platform, words,
};
use crate::text::Span;

/// Below this depth a subtree is compared as text, which bounds the recursion.
const MAX_DEPTH: usize = 200;

impl<'s> Outline<'s> {
    pub fn of(source: &'s Source) -> Self {
        let mut builder = Builder { source, inert: Vec::new() };
        let root = source.root();
        let statements = root.named_children(&mut root.walk()).collect();
        let body = builder.body(statements, 0..source.text.bytes().len(), None, 0);
        Self { source, body, inert: builder.inert, functions: OnceCell::new() }
    }
}

struct Builder<'s> {
    source: &'s Source,
    inert: Vec<(Span, Inert)>,
}

/// The clauses of the statement being read, and the head that is still open.
#[derive(Default)]
struct Clauses<'s> {
    done: Vec<Clause<'s>>,
    tokens: Vec<Token>,
    head: Option<Span>,
}

impl<'s> Clauses<'s> {
    fn cover(&mut self, span: Span) {
        self.head = Some(self.head.as_ref().map_or(span.start, |head| head.start)..span.end);
    }

    fn push(&mut self, value: u64, span: Span, role: Role) {
        self.cover(span.clone());
        self.tokens.push(Token { value, span, role });
    }

    fn close(&mut self, body: Option<Body<'s>>, is_decorator: bool) {
        let (tokens, head) = (fitted(std::mem::take(&mut self.tokens)), self.head.take());
        if let Some(head) = head.filter(|_| !tokens.is_empty()).or(body.as_ref().map(|it| it.span.start..it.span.start))
        {
            let head_hash = hash_of(tokens.iter().map(|token| token.value).collect::<Vec<_>>());
            self.done.push(Clause { head, tokens, head_hash, body, is_decorator });
        }
    }
}

impl<'s> Builder<'s> {
    fn body(&mut self, nodes: Vec<Node<'s>>, span: Span, mut dead: Option<Inert>, depth: usize) -> Body<'s> {
        let mut statements = Vec::new();
        let mut pending = Vec::new();
        for node in nodes.into_iter().flat_map(spread) {
            let is_remark = node.is_extra() && !(self.source.grammar.is_directive)(self.source, node);
            if is_remark && !pending.is_empty() {
                self.inert.push((node.byte_range(), Inert::Comment));
                continue;
            }
            pending.push(node);
            if !self.source.grammar.decorators.contains(&node.kind()) {
                statements.push(self.statement(&std::mem::take(&mut pending), dead, depth));
                dead = dead.or(platform::always_leaves(self.source, node).then_some(Inert::Platform));
            }
        }
        let live = statements.iter().filter(|statement| statement.inert.is_none());
        let hash = hash_of(live.map(|statement| statement.hash).collect::<Vec<_>>());
        Body { span, statements: fitted(statements), bare: false, form: None, function: None, hash }
    }

    /// `nodes` is the statement's node, after any decorators that are its siblings.
    fn statement(&mut self, nodes: &[Node<'s>], dead: Option<Inert>, depth: usize) -> Statement<'s> {
        let (source, grammar) = (self.source, self.source.grammar);
        let outer = nodes[nodes.len() - 1];
        let (node, span) = (grammar.unwrapped(outer), nodes[0].start_byte()..outer.end_byte());
        let mut inert = dead
            .or_else(|| self.inert_node(outer))
            .or_else(|| (grammar.inert)(source, node))
            .or_else(|| nodes.iter().find_map(|it| (grammar.inert)(source, *it).filter(|why| *why <= Inert::Platform)))
            .or_else(|| logging::is_log_call(source, node).then_some(Inert::Logging))
            .or_else(|| is_version(source, node).then_some(Inert::Version));
        let mut clauses = Clauses::default();
        if inert.is_none() {
            for part in nodes {
                self.read(*part, Role::Variable, &mut clauses, depth);
            }
            clauses.close(None, false);
            let only_logs = |body: &Body| {
                body.live().next().is_none() && body.statements.iter().any(|it| it.inert == Some(Inert::Logging))
            };
            let is_idle_else = |it: &mut Clause| {
                it.body.as_ref().is_some_and(only_logs)
                    && source.text.get(it.head.clone()).trim_matches([':', ' ']) == "else"
            };
            self.inert.extend(clauses.done.pop_if(is_idle_else).map(|clause| (clause.span(), Inert::Logging)));
            inert = self.does_nothing(node, &clauses.done);
        }
        self.inert.extend(inert.map(|why| (span.clone(), why)));
        let (kind, name) = self.kind_and_name(node, outer);
        let hash = hash_of(clauses.done.iter().map(Clause::hash).collect::<Vec<_>>());
        Statement { source, node, span, kind, name, clauses: fitted(clauses.done), hash, inert }
    }

    fn inert_node(&self, node: Node) -> Option<Inert> {
        let grammar = self.source.grammar;
        (grammar.inert)(self.source, node).or_else(|| match node.kind() {
            _ if !node.is_extra() || node.is_error() || (grammar.is_directive)(self.source, node) => None,
            kind if kind.contains("comment") => Some(Inert::Comment),
            _ => Some(Inert::Layout),
        })
    }

    /// An `if` or a `for` whose arms hold nothing live, and whose conditions only look, does nothing itself.
    fn does_nothing(&self, node: Node, clauses: &[Clause]) -> Option<Inert> {
        if clauses.is_empty() {
            return Some(Inert::Layout);
        }
        let bodies: Vec<_> = clauses.iter().filter_map(|clause| clause.body.as_ref()).collect();
        let only_chooses = self.source.grammar.conditionals.contains(&node.kind())
            || matches!(node.kind(), "for_statement" | "for_in_statement");
        if !only_chooses || bodies.iter().any(|body| body.live().count() > 0) {
            return None;
        }
        let outside_bodies = |inner: Node| !bodies.iter().any(|body| body.span.contains(&inner.start_byte()));
        let why = bodies.iter().flat_map(|body| &body.statements).filter_map(|statement| statement.inert).min()?;
        (why < Inert::Docs && logging::only_looks(self.source, node, &outside_bodies)).then_some(why)
    }

    fn kind_and_name(&self, node: Node, outer: Node) -> (Kind, Option<String>) {
        let (source, grammar) = (self.source, self.source.grammar);
        if let Some(imports) = (grammar.imports)(source, outer) {
            return (Kind::Import(imports), None);
        }
        let is_function = |node: Node| grammar.functions.contains(&node.kind());
        if is_function(node) {
            return (Kind::Function, definition_name(source, node));
        }
        if grammar.containers.contains(&node.kind()) {
            return (Kind::Container, definition_name(source, node));
        }
        match grammar.assignment_in(node) {
            Some((target, value)) if is_function(value) && !grammar.indented => {
                (Kind::Function, Some(source.of(target).into_owned()))
            }
            Some((target, value))
                if grammar.containers.contains(&value.kind()) || (grammar.body_form)(source, node, value).is_some() =>
            {
                (Kind::Container, Some(source.of(target).into_owned()))
            }
            Some((target, _)) if grammar.declarations.contains(&node.kind()) => {
                (Kind::Declaration, Some(source.of(target).into_owned()))
            }
            _ if grammar.declarations.contains(&node.kind()) => (Kind::Declaration, None),
            _ => (Kind::Other, None),
        }
    }

    /// Adds a node's tokens to the open head, and closes a clause at each block inside it.
    fn read(&mut self, node: Node<'s>, role: Role, into: &mut Clauses<'s>, depth: usize) {
        let (source, grammar) = (self.source, self.source.grammar);
        let (kind, span) = (node.kind(), node.byte_range());
        if let Some(why) = self.inert_node(node) {
            if !node.is_extra() && into.head.is_some() {
                into.cover(span.clone());
            }
            return self.inert.push((span, why));
        }
        if let Some(essence) = (grammar.essence)(source, node) {
            self.inert.push((span.clone(), if grammar.strings.contains(&kind) { Inert::Layout } else { Inert::Types }));
            into.cover(span.clone());
            self.read(essence, role, into, depth + 1);
            return into.cover(span);
        }
        if grammar.strings.contains(&kind) {
            if let Some((template, variables)) = (grammar.interpolation)(source, node) {
                into.push(hash_of(("string", template.replace("\r\n", "\n"))), span.clone(), Role::Other);
                for variable in variables {
                    into.push(hash_of(&*source.text.get(variable.clone())), variable, Role::Variable);
                }
                return into.cover(span);
            }
            let value = (grammar.string_value)(source, node).unwrap_or_else(|| source.of(node).into_owned());
            let has_code = descendants(node).any(|inner| inner.kind() == "identifier");
            if !has_code {
                return into.push(hash_of(("string", value.replace("\r\n", "\n"))), span, Role::Other);
            }
        }
        if node.child_count() == 0 || depth > MAX_DEPTH || kind.ends_with("_content") || node.is_extra() {
            let role = match kind {
                "identifier" | "type_identifier" | "package_identifier" => role,
                _ if kind.starts_with("shorthand_") => role,
                _ if kind.ends_with("identifier") => Role::Member,
                _ => Role::Other,
            };
            let text = source.of(node);
            let text =
                if matches!(kind, "string_start" | "string_end") { text.replace('\'', "\"").into() } else { text };
            let text = if grammar.numbers.contains(&kind) { text.to_lowercase().replace('_', "").into() } else { text };
            return into.push(hash_of(text.replace("\r\n", "\n")), span, role);
        }
        self.read_children(node, role, into, depth);
        if grammar.decorators.contains(&kind) {
            into.close(None, true);
        }
    }

    fn read_children(&mut self, node: Node<'s>, role: Role, into: &mut Clauses<'s>, depth: usize) {
        let (grammar, kind) = (self.source.grammar, node.kind());
        let mut cursor = node.walk();
        let mut children = Vec::new();
        while if children.is_empty() { cursor.goto_first_child() } else { cursor.goto_next_sibling() } {
            children.push((cursor.node(), cursor.field_name().unwrap_or_default()));
        }
        let (clauses_before, tokens_before) = (into.done.len(), into.tokens.len());
        let mut parts = 0;
        // A grammar may keep text in no child, as with the `.2f` of a format string.
        let edges = children.iter().flat_map(|(child, _)| [child.start_byte(), child.end_byte()]);
        let edges: Vec<_> = [node.start_byte()].into_iter().chain(edges).chain([node.end_byte()]).collect();
        for gap in edges.chunks(2).filter(|gap| gap[0] < gap[1]).map(|gap| &self.source.text.bytes()[gap[0]..gap[1]]) {
            if !matches!(gap.trim_ascii(), b"" | b"\\")
                || kind.starts_with("format_")
                || kind == "interpolation" && self.source.of(node).contains('=')
            {
                into.tokens.push(Token {
                    value: hash_of(gap),
                    span: node.start_byte()..node.start_byte(),
                    role: Role::Shape,
                });
            }
        }
        for (index, &(child, field)) in children.iter().enumerate() {
            if grammar.cases.contains(&kind) && matches!(child.kind(), ":" | "(") {
                into.cover(child.byte_range());
                let nodes = children[index + 1..].iter().map(|(it, _)| *it).filter(Node::is_named).collect();
                let body = self.body(
                    nodes,
                    child.end_byte()..node.end_byte() - usize::from(child.kind() == "("),
                    None,
                    depth + 2,
                );
                return into.close(Some(body), false);
            }
            if let Some(body) = self.body_at(node, child, field, depth) {
                into.close(Some(body), false);
            } else if !child.is_named() && self.is_punctuation(node, &children, index) {
                if into.head.is_some() || child.kind() == "(" {
                    into.cover(child.byte_range());
                }
            } else {
                let before = into.tokens.len();
                self.read(child, child_role(grammar, role, kind, child, field), into, depth + 1);
                parts += usize::from(into.tokens.len() != before);
            }
        }
        if parts > 1 && into.done.len() == clauses_before {
            let end = node.end_byte();
            into.tokens.push(Token {
                value: hash_of(into.tokens.len() - tokens_before),
                span: end..end,
                role: Role::Shape,
            });
        }
    }

    fn body_at(&mut self, parent: Node<'s>, node: Node<'s>, field: &str, depth: usize) -> Option<Body<'s>> {
        let grammar = self.source.grammar;
        let form = (grammar.body_form)(self.source, parent, node);
        let is_block = grammar.blocks.contains(&node.kind()) || form == Some(BodyForm::Members);
        let may_be_bare =
            form.is_some() || grammar.bare_bodies.iter().any(|&(kind, name)| kind == parent.kind() && name == field);
        let continues_chain = field != "consequence" && grammar.conditionals.contains(&node.kind());
        if !is_block
            && (!may_be_bare || !node.is_named() || node.is_extra() || continues_chain || node.kind() == "switch_label")
        {
            return None;
        }
        let nodes = if is_block { node.named_children(&mut node.walk()).collect() } else { vec![node] };
        let body = self.body(nodes, node.byte_range(), platform::dead_branch(self.source, parent, field), depth + 2);
        Some(Body {
            bare: !is_block || grammar.indented && !self.source.text.opens_line(node.start_byte()),
            function: grammar.functions.contains(&parent.kind()).then_some(parent),
            form,
            ..body
        })
    }

    /// Whether a sign is only there for the reader, or for a type that is erased.
    fn is_punctuation(&self, parent: Node, children: &[(Node, &str)], index: usize) -> bool {
        let grammar = self.source.grammar;
        let next = || children[index + 1..].iter().map(|(node, _)| *node).find(|node| !node.is_extra());
        match children[index].0.kind() {
            "(" | ")" => grammar.groupings.contains(&parent.kind()) && !named_children(parent).is_empty(),
            ";" => !grammar.tail_values && !parent.kind().starts_with("for_"),
            "\n" => true,
            "," if next().is_none_or(|node| matches!(node.kind(), ")" | "]" | "}")) => {
                !grammar.tuples.contains(&parent.kind()) || children[..index].iter().any(|(node, _)| node.kind() == ",")
            }
            ":" | "->" | "?" | "!" => {
                next().is_some_and(|node| (grammar.inert)(self.source, node) == Some(Inert::Types))
            }
            _ => false,
        }
    }
}

/// Most of an outline's lists hold one or two items, so their spare room would outweigh them.
fn fitted<T>(items: Vec<T>) -> Vec<T> {
    items.into_boxed_slice().into_vec()
}

/// Go wraps a block's statements in one more node.
fn spread(node: Node) -> Vec<Node> {
    if node.kind() == "statement_list" { node.named_children(&mut node.walk()).collect() } else { vec![node] }
}

fn child_role(grammar: &Grammar, role: Role, parent: &str, child: Node, field: &str) -> Role {
    let is_in = |fields: &[(&str, &str)]| fields.iter().any(|&(kind, name)| kind == parent && name == field);
    let is_access = ["attribute", "subscript", "member_", "selector_", "index_", "field_expression", "field_access"]
        .iter()
        .any(|access| child.kind().starts_with(access));
    if is_in(grammar.members) {
        Role::Member
    } else if is_access || matches!(field, "type" | "right") || field == "value" && parent != "pair_pattern" {
        Role::Variable
    } else if grammar.parameter_lists.contains(&child.kind()) {
        Role::Parameter
    } else if is_in(grammar.bindings) && role != Role::Parameter {
        Role::Binding
    } else {
        role
    }
}

/// A Go method is named with its receiver, and a Rust impl by its trait and type.
fn definition_name(source: &Source, node: Node) -> Option<String> {
    let receiver = source.field(node, "receiver");
    let owner = words(receiver.split('[').next().unwrap_or_default()).next_back();
    let name = match node.child_by_field_name("name").or_else(|| node.named_child(0)?.child_by_field_name("name")) {
        _ if node.kind() == "impl_item" => {
            format!("impl {} {}", source.field(node, "trait"), source.field(node, "type"))
        }
        Some(name) if node.kind() == "type_declaration" || node.child_by_field_name("name").is_some() => {
            source.of(name).into()
        }
        _ => return None,
    };
    Some(owner.map_or(name.clone(), |owner| format!("{owner}.{name}")))
}

/// A literal release number, or package metadata, assigned outside any function.
fn is_version(source: &Source, node: Node) -> bool {
    let Some((target, value)) = source.grammar.assignment_in(node) else { return false };
    let (target, text) = (source.of(target), source.of(value));
    let name = words(&target).next_back().unwrap_or_default().trim_matches('_').to_lowercase();
    let is_literal = || !descendants(value).any(|inner| inner.kind().ends_with("identifier"));
    let is_release = match name.as_str() {
        "version" | "version_info" | "version_tuple" | "release" => {
            text.contains(['.', ',']) || target.starts_with("__")
        }
        "author" | "copyright" | "license" | "email" | "version_time" => target.starts_with("__"),
        _ => false,
    };
    let is_nested = || match source.grammar.compiled {
        true => source.function_around(node).is_some(),
        false => ancestors(node).any(|above| source.grammar.blocks.contains(&above.kind())),
    };
    is_release && is_literal() && !is_nested()
}
