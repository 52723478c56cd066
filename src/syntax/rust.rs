//! Rust.

use super::grammar::BRACES;
use super::{Grammar, Import, Inert, Node, Rewrite, Slot, Source, Strength, TestHead, named_children, platform, words};

pub const RUST: Grammar = Grammar {
    extensions: &["rs"],
    language: || tree_sitter_rust::LANGUAGE.into(),
    tail_values: true,
    empty_statement: "",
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
    imports,
    altered,
    test,
    assertion,
    ..BRACES
};

fn inert(source: &Source, node: Node) -> Option<Inert> {
    match node.kind() {
        "empty_statement" => Some(Inert::Layout),
        "line_comment" | "block_comment" => node.child_by_field_name("doc").map(|_| Inert::Docs),
        "visibility_modifier" | "lifetime" => Some(Inert::Types),
        "attribute_item" | "inner_attribute_item" => {
            let attribute = source.of(node.named_child(0)?);
            let (name, arguments) = attribute.split_once(['(', '=']).unwrap_or((&attribute, ""));
            let arguments = arguments.strip_suffix(')').unwrap_or(arguments);
            let needs_test = arguments == "test" || arguments.starts_with("all(test,") || arguments == "doctest";
            match words(name).next_back()? {
                "test" | "rstest" | "bench" => Some(Inert::TestCode),
                "cfg" if needs_test => Some(Inert::TestCode),
                "cfg" => (platform::cfg_holds(arguments) == Some(false)).then_some(Inert::Platform),
                "doc" => Some(Inert::Docs),
                "cfg_attr" if arguments.starts_with("doc") => Some(Inert::Docs),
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

fn altered(source: &Source, value: Node, slot: Slot) -> Vec<Rewrite> {
    let declared = source.function_around(value).and_then(|function| function.child_by_field_name("return_type"));
    let Some(declared) = declared.filter(|_| slot == Slot::Returned) else { return Vec::new() };
    let (full, text) = (source.of(declared), source.of(value));
    let through = |change: &str| Rewrite::around(format!("{{ let mut v: {full} = "), format!("; {change} }}"));
    let inner = declared.child_by_field_name("type_arguments").and_then(|it| it.named_child(0)).map(|it| source.of(it));
    let outer = words(full.split('<').next().unwrap_or_default()).next_back().unwrap_or_default();
    let mapped = inner.as_deref().and_then(other_value).map(|other| through(&format!("v.map(|mut v| {other})")));
    match outer {
        _ if full.contains("impl ") => Vec::new(),
        "Option" if text == "None" => vec![through("Some(Default::default())")],
        "Option" => mapped.into_iter().chain([through("None")]).collect(),
        "Result" if text.starts_with("Err") => vec![through("Ok(Default::default())")],
        "Result" if inner.as_deref().is_none_or(|it| it == "()") => {
            vec![through("Ok(())")].into_iter().filter(|_| text != "Ok(())").collect()
        }
        "Result" => vec![mapped.unwrap_or_else(|| through("v.map(|_| Default::default())"))],
        _ => vec![through(other_value(&full).unwrap_or("Default::default()"))],
    }
}

/// An expression for a value that differs from `v`.
fn other_value(declared: &str) -> Option<&'static str> {
    let name = words(declared.split('<').next()?).next_back()?;
    Some(match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "str" if declared.starts_with('&') => "\"~\"",
        _ if declared.starts_with(['&', '(', '[']) => return None,
        "bool" => "!v",
        "u" | "i" | "usize" | "isize" => "v.wrapping_add(1)",
        "f" => "v + 1.0",
        "char" => "'~'",
        "String" | "Cow" | "PathBuf" => "\"~\".into()",
        "Vec" => "{ v.pop(); v }",
        "Ordering" => "if v.is_eq() { 0.cmp(&1) } else { v.reverse() }",
        _ => return None,
    })
}

fn test(source: &Source, node: Node) -> Option<TestHead> {
    let function = Some(node).filter(|it| it.kind() == "function_item")?;
    let above = std::iter::successors(function.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(|it| it.kind() == "attribute_item" || it.is_extra());
    let attributes: Vec<_> = above.filter(|it| !it.is_extra()).map(|it| source.of(it)).collect();
    let has = |name: &str| {
        attributes.iter().any(|it| words(it.split(['(', '=']).next().unwrap_or_default()).next_back() == Some(name))
    };
    let marker = has("ignore").then(|| "ignore".to_owned());
    (has("test") || has("rstest")).then(|| TestHead {
        name: source.field(function, "name").into_owned(),
        is_group: false,
        marker,
    })
}

fn assertion(source: &Source, node: Node) -> Option<Strength> {
    if node.kind() == "function_item" {
        return node.prev_named_sibling().filter(|it| source.of(*it).contains("should_panic")).map(|_| Strength::Exact);
    }
    let callee = source.callee(Some(node).filter(|it| source.grammar.calls.contains(&it.kind()))?);
    match words(&callee).next_back()? {
        "assert" => Some(Strength::of_condition(&source.of(node))),
        "assert_ne" => Some(Strength::Partial),
        "panic" | "unwrap_err" | "expect_err" => Some(Strength::Exact),
        name => name.contains("assert").then_some(Strength::Exact),
    }
}
