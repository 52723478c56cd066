//! Java.

use super::grammar::BRACES;
use super::{Grammar, Import, Inert, Node, Rewrite, Slot, Source, Strength, TestHead, descendants, words};

pub const JAVA: Grammar = Grammar {
    extensions: &["java"],
    language: || tree_sitter_java::LANGUAGE.into(),
    empty_statement: "{}",
    crash_statement: "if (true) throw new IllegalStateException(\"broken\");",
    bare_return: "if (true) return;",
    blocks: &["block", "class_body", "interface_body", "constructor_body", "switch_block", "enum_body_declarations"],
    cases: &["switch_block_statement_group"],
    bare_bodies: &[
        ("if_statement", "consequence"),
        ("if_statement", "alternative"),
        ("for_statement", "body"),
        ("enhanced_for_statement", "body"),
        ("while_statement", "body"),
        ("switch_rule", ""),
    ],
    functions: &[
        "method_declaration",
        "constructor_declaration",
        "compact_constructor_declaration",
        "lambda_expression",
    ],
    containers: &["class_declaration", "interface_declaration", "enum_declaration", "record_declaration"],
    declarations: &["local_variable_declaration", "field_declaration", "constant_declaration", "package_declaration"],
    calls: &["method_invocation", "object_creation_expression"],
    assignments: &[("variable_declarator", "name", "value"), ("assignment_expression", "left", "right")],
    effects: &["update_expression"],
    strings: &["string_literal"],
    numbers: &["decimal_integer_literal", "decimal_floating_point_literal"],
    bindings: &[
        ("variable_declarator", "name"),
        ("enhanced_for_statement", "name"),
        ("catch_formal_parameter", "name"),
    ],
    parameter_lists: &["formal_parameters"],
    members: &[("field_access", "field"), ("method_invocation", "name")],
    inert,
    imports,
    altered,
    test,
    assertion,
    ..BRACES
};

fn inert(source: &Source, node: Node) -> Option<Inert> {
    let is_erased = match node.kind() {
        "marker_annotation" | "annotation" => {
            matches!(
                &*source.field(node, "name"),
                "Override" | "SuppressWarnings" | "Deprecated" | "FunctionalInterface" | "SafeVarargs"
            )
        }
        "final" | "throws" | "type_arguments" | "type_parameters" => true,
        _ => false,
    };
    is_erased.then_some(Inert::Types)
}

fn imports(source: &Source, node: Node) -> Option<Vec<Import>> {
    let statement = (node.kind() == "import_declaration").then(|| source.of(node).into_owned())?;
    let name = if statement.contains('*') { "*" } else { words(&statement).next_back()? };
    Some(vec![Import { name: name.to_owned(), statement }])
}

fn altered(source: &Source, value: Node, slot: Slot) -> Vec<Rewrite> {
    let Some(declared) = declared_type(source, value, slot) else { return Vec::new() };
    let (text, name) = (source.of(value), declared.split('<').next().unwrap_or_default());
    let instead = |other: &str| Rewrite::around(format!("true ? {other} : ("), ")");
    let is_empty = ["empty", ".of()", "<>()"].iter().any(|it| text.contains(it));
    let other = match name {
        "boolean" | "Boolean" => return vec![Rewrite::around("!(", ")")],
        "Integer" | "Long" | "Double" if text == "null" => instead(&format!("{name}.valueOf(1)")),
        "int" | "long" | "double" | "float" | "Integer" | "Long" | "Double" => Rewrite::around("(", ") + 1"),
        "short" | "byte" | "char" => Rewrite::around(format!("({name}) (("), ") + 1)"),
        "BigDecimal" | "BigInteger" => Rewrite::around("(", format!(").add({name}.ONE)")),
        "String" | "CharSequence" | "Object" => instead("\"~\""),
        "List" | "Collection" | "Iterable" if is_empty => instead("java.util.Collections.singletonList(null)"),
        "List" | "Collection" | "Iterable" => instead("new java.util.ArrayList<>()"),
        "Set" if is_empty => instead("java.util.Collections.singleton(null)"),
        "Map" if is_empty => instead("java.util.Collections.singletonMap(null, null)"),
        "Set" | "Map" => instead(&format!("new java.util.Hash{name}<>()")),
        "Optional" if is_empty => instead(&format!("({declared}) (Optional<?>) Optional.of(\"~\")")),
        "Optional" => instead("Optional.empty()"),
        "Stream" => Rewrite::around("(", ").skip(1)"),
        _ if text == "null" => instead(&format!("new {declared}()")),
        _ => instead("null"),
    };
    // Handing `null` on only makes a crash somewhere else.
    Vec::from_iter((slot == Slot::Returned || !other.before.contains("? null")).then_some(other))
}

/// The method's type for a result, and otherwise that of the variable that is named or initialised.
fn declared_type(source: &Source, value: Node, slot: Slot) -> Option<String> {
    let type_of = |declaration: Node| {
        let typed = if declaration.kind() == "variable_declarator" { declaration.parent()? } else { declaration };
        Some(source.field(typed, "type").into_owned()).filter(|it| !it.is_empty() && it != "var")
    };
    match (slot, value.parent()?) {
        (Slot::Returned, _) => type_of(source.function_around(value)?),
        (_, declarator) if declarator.kind() == "variable_declarator" => type_of(declarator),
        _ => {
            let declares = |it: &Node| {
                matches!(it.kind(), "variable_declarator" | "formal_parameter")
                    && source.field(*it, "name") == source.of(value)
            };
            type_of(
                descendants(source.function_around(value).filter(|_| value.kind() == "identifier")?).find(declares)?,
            )
        }
    }
}

fn test(source: &Source, node: Node) -> Option<TestHead> {
    let is_group = node.kind() == "class_declaration";
    let modifiers = source.of(Some(node).filter(|it| is_group || it.kind() == "method_declaration")?.child(0)?);
    let marker = ["Disabled", "Ignore"].into_iter().find(|it| modifiers.contains(&format!("@{it}"))).map(str::to_owned);
    let is_test = words(&modifiers).any(|word| word.ends_with("Test") || word == "TestFactory");
    (is_group || is_test).then(|| TestHead { name: source.field(node, "name").into_owned(), is_group, marker })
}

fn assertion(source: &Source, node: Node) -> Option<Strength> {
    if node.kind() == "annotation" {
        return source.of(node).contains("expected").then_some(Strength::Exact);
    }
    match &*source.field(Some(node).filter(|it| it.kind() == "method_invocation")?, "name") {
        // AssertJ's matcher comes after.
        "assertThat" if node.parent()?.kind() == "method_invocation" => {
            Some(Strength::of_matcher(&source.field(node.parent()?, "name")))
        }
        "assertTrue" => Some(Strength::of_condition(&source.field(node, "arguments"))),
        name => (name.starts_with("assert") || matches!(name, "verify" | "fail")).then(|| Strength::of_matcher(name)),
    }
}
