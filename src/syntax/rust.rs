//! Rust.

mod format;
mod values;

use super::grammar::BRACES;
use super::{
    Grammar, Import, Inert, Node, Source, Strength, TestHead, ancestors, descendants, named_children, platform, words,
};

const TEST_ATTRIBUTES: [&str; 6] = ["test", "rstest", "test_case", "quickcheck", "proptest", "wasm_bindgen_test"];

pub const RUST: Grammar = Grammar {
    extensions: &["rs"],
    language: || tree_sitter_rust::LANGUAGE.into(),
    tail_values: true,
    empty_statement: "{}",
    crash_statement: "if true { panic!(\"broken\") }",
    bare_return: "if true { return; }",
    blocks: &["block", "declaration_list", "match_block"],
    bare_bodies: &[("match_arm", "value")],
    decorators: &["attribute_item"],
    tuples: &["tuple_expression", "tuple_pattern", "tuple_type"],
    functions: &["function_item", "closure_expression"],
    containers: &[
        "impl_item",
        "trait_item",
        "mod_item",
        "struct_item",
        "enum_item",
        "union_item",
        "type_item",
        "macro_definition",
    ],
    declarations: &["let_declaration", "const_item", "static_item", "function_signature_item", "associated_type"],
    conditionals: &["if_expression"],
    returns: &["return_expression"],
    raises: &[],
    jumps: &["break_expression", "continue_expression"],
    calls: &["call_expression", "macro_invocation"],
    assignments: &[
        ("let_declaration", "pattern", "value"),
        ("const_item", "name", "value"),
        ("static_item", "name", "value"),
        ("assignment_expression", "left", "right"),
        ("compound_assignment_expr", "left", "right"),
    ],
    effects: &["await_expression", "try_expression"],
    strings: &["string_literal", "raw_string_literal"],
    numbers: &["integer_literal", "float_literal"],
    bindings: &[
        ("let_declaration", "pattern"),
        ("let_condition", "pattern"),
        ("for_expression", "pattern"),
        ("const_item", "name"),
        ("static_item", "name"),
    ],
    parameter_lists: &["parameters", "closure_parameters"],
    members: &[("scoped_identifier", "name"), ("scoped_type_identifier", "name")],
    inert,
    is_plain_decorator: |text| text.starts_with("#[derive") || text.starts_with("#[cfg"),
    interpolation: format::interpolation,
    imports,
    essence,
    takes_probe: |source, statement| !is_constant(source, statement),
    altered: values::altered,
    helper: Some(values::helper),
    test,
    assertion,
    ..BRACES
};

fn inert(source: &Source, node: Node) -> Option<Inert> {
    match node.kind() {
        "empty_statement" => Some(Inert::Layout),
        "," | "identifier" => format::is_absorbed(source, node).then_some(Inert::Layout),
        ";" => is_optional_semicolon(node)?.then_some(Inert::Layout),
        "mutable_specifier" => {
            matches!(node.parent()?.kind(), "let_declaration" | "parameter" | "mut_pattern").then_some(Inert::Types)
        }
        "line_comment" | "block_comment" => node.child_by_field_name("doc").map(|_| Inert::Docs),
        "const_item" if source.field(node, "name") == "_" && source.field(node, "value").starts_with("assert") => {
            Some(Inert::Types)
        }
        "visibility_modifier" | "lifetime" => Some(Inert::Types),
        "attribute_item" | "inner_attribute_item" => {
            let attribute = source.of(node.named_child(0)?);
            let (name, arguments) = attribute.split_once(['(', '=']).unwrap_or((&attribute, ""));
            let arguments = arguments.strip_suffix(')').unwrap_or(arguments);
            let needs_test = arguments == "test"
                || arguments.starts_with("all(test,")
                || arguments.starts_with("all(") && arguments.ends_with(", test)")
                || arguments == "doctest";
            match words(name).next_back()? {
                name if TEST_ATTRIBUTES.contains(&name) || name == "bench" => Some(Inert::TestCode),
                "cfg" if needs_test => Some(Inert::TestCode),
                "cfg" => (platform::cfg_holds(arguments) == Some(false)).then_some(Inert::Platform),
                "doc" => Some(Inert::Docs),
                "cfg_attr" if arguments.starts_with("test,") => Some(Inert::Types),
                "cfg_attr"
                    if [" allow(", " deny(", " warn(", " expect(", " inline"]
                        .iter()
                        .any(|it| arguments.contains(it)) =>
                {
                    Some(Inert::Types)
                }
                "cfg_attr" if arguments.starts_with("doc") || arguments.contains(", doc") => Some(Inert::Docs),
                "allow" | "warn" | "deny" | "forbid" | "expect" | "must_use" | "inline" | "cold" | "deprecated"
                | "skip" | "non_exhaustive" => Some(Inert::Types),
                _ => None,
            }
        }
        _ => None,
    }
}

fn imports(source: &Source, node: Node) -> Option<Vec<Import>> {
    match node.kind() {
        "use_declaration" => Some(use_tree(source, "", node.child_by_field_name("argument")?)),
        "mod_item" if node.child_by_field_name("body").is_none() => {
            let name = source.field(node, "name").into_owned();
            Some(vec![Import { statement: format!("mod {name};"), name }])
        }
        _ => None,
    }
}

fn use_tree(source: &Source, prefix: &str, node: Node) -> Vec<Import> {
    match (node.kind(), node.child_by_field_name("list")) {
        (_, Some(list)) => use_tree(source, &format!("{prefix}{}::", source.field(node, "path")), list),
        ("use_list", _) => named_children(node).into_iter().flat_map(|item| use_tree(source, prefix, item)).collect(),
        (kind, _) => {
            let path = format!("{prefix}{}", source.of(node)).replace("::self", "");
            let name = if kind == "use_wildcard" { "*" } else { words(&path).next_back().unwrap_or("*") };
            vec![Import { name: name.to_owned(), statement: format!("use {path};") }]
        }
    }
}

/// After a jump, or at the end of a function that gives nothing back.
fn is_optional_semicolon(semicolon: Node) -> Option<bool> {
    let statement = semicolon.parent().filter(|it| it.kind() == "expression_statement")?;
    let kind = statement.named_child(0)?.kind();
    let block = statement.parent()?;
    let is_procedure = block
        .parent()
        .is_some_and(|it| it.kind() == "function_item" && it.child_by_field_name("return_type").is_none());
    Some(
        RUST.returns.contains(&kind)
            || RUST.jumps.contains(&kind)
            || is_procedure && named_children(block).last() == Some(&statement),
    )
}

/// Whether the compiler may have to run this code.
fn is_constant(source: &Source, node: Node) -> bool {
    let holders = ["function_item", "closure_expression", "const_block", "const_item", "static_item"];
    ancestors(node).find(|it| it.start_byte() < node.start_byte() && holders.contains(&it.kind())).is_some_and(
        |holder| {
            let modifiers = named_children(holder).into_iter().find(|it| it.kind() == "function_modifiers");
            holders[2..].contains(&holder.kind()) || modifiers.is_some_and(|it| source.of(it).contains("const"))
        },
    )
}

/// `return x;` at the end of a function is `x`.
fn essence<'s>(_: &Source, node: Node<'s>) -> Option<Node<'s>> {
    let returns = Some(node).filter(|it| it.kind() == "expression_statement")?.named_child(0)?;
    let block = Some(returns).filter(|it| it.kind() == "return_expression").and(node.parent())?;
    let is_last = block.parent()?.kind() == "function_item" && named_children(block).last() == Some(&node);
    returns
        .named_child(0)
        .filter(|value| is_last && !descendants(*value).any(|it| it.kind() == "block" || it.kind() == "match_block"))
}

/// The last names of the attributes above an item.
fn attributes(source: &Source, item: Node) -> Vec<String> {
    let above = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    let name = |it: Node| Some(words(source.of(it).split(['(', '=']).next()?).next_back()?.to_owned());
    above
        .take_while(|it| it.kind() == "attribute_item" || it.is_extra())
        .filter(|it| !it.is_extra())
        .filter_map(name)
        .collect()
}

fn test(source: &Source, node: Node) -> Option<TestHead> {
    let attributes = attributes(source, Some(node).filter(|it| it.kind() == "function_item")?);
    attributes.iter().any(|it| TEST_ATTRIBUTES.contains(&it.as_str())).then(|| TestHead {
        name: source.field(node, "name").into_owned(),
        is_group: false,
        marker: attributes.into_iter().find(|it| it == "ignore"),
    })
}

fn assertion(source: &Source, node: Node) -> Option<Strength> {
    if node.kind() == "function_item" {
        return attributes(source, node).iter().any(|it| it == "should_panic").then_some(Strength::Exact);
    }
    let callee = source.callee(Some(node).filter(|it| source.grammar.calls.contains(&it.kind()))?);
    match words(&callee).next_back()? {
        "assert" if source.of(node).contains("matches!") => Some(Strength::Exact),
        "assert" => Some(Strength::of_condition(&source.of(node))),
        "assert_ne" => Some(Strength::Partial),
        "panic" | "unwrap_err" | "expect_err" => Some(Strength::Exact),
        name => name.contains("assert").then_some(Strength::Exact),
    }
}
