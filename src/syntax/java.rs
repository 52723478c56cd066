//! Java.

use super::grammar::BRACES;
use super::{Grammar, Import, Inert, Node, Rewrite, Slot, Source, Strength, TestHead, words};

pub const JAVA: Grammar = Grammar {
    extensions: &["java"],
    language: || tree_sitter_java::LANGUAGE.into(),
    empty_statement: ";",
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
    let Some(method) = source.function_around(value).filter(|_| slot == Slot::Returned) else { return Vec::new() };
    let declared = source.field(method, "type");
    let replaced = |other: &str| vec![Rewrite::around(format!("true ? {other} : ("), ")")];
    match declared.split('<').next().unwrap_or_default() {
        "" => Vec::new(),
        "boolean" | "Boolean" => vec![Rewrite::around("!(", ")")],
        "int" | "long" | "double" | "float" | "Integer" | "Long" | "Double" => vec![Rewrite::around("(", ") + 1")],
        "short" | "byte" | "char" => vec![Rewrite::around(format!("({declared}) (("), ") + 1)")],
        "String" => replaced("\"~\""),
        collection @ ("List" | "Set" | "Map") => replaced(&format!("java.util.Collections.empty{collection}()")),
        "Optional" => replaced("java.util.Optional.empty()"),
        _ if source.of(value) == "null" => Vec::new(),
        _ => replaced("null"),
    }
}

fn test(source: &Source, node: Node) -> Option<TestHead> {
    let is_group = node.kind() == "class_declaration";
    let modifiers = source.of(Some(node).filter(|it| is_group || it.kind() == "method_declaration")?.child(0)?);
    let marker = ["Disabled", "Ignore"].into_iter().find(|it| modifiers.contains(&format!("@{it}"))).map(str::to_owned);
    let is_test = words(&modifiers).any(|word| word.ends_with("Test"));
    (is_group || is_test).then(|| TestHead { name: source.field(node, "name").into_owned(), is_group, marker })
}

fn assertion(source: &Source, node: Node) -> Option<Strength> {
    match &*source.field(Some(node).filter(|it| it.kind() == "method_invocation")?, "name") {
        "assertTrue" => Some(Strength::of_condition(&source.field(node, "arguments"))),
        name => (name.starts_with("assert") || matches!(name, "verify" | "fail")).then(|| Strength::of_matcher(name)),
    }
}
