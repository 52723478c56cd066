//! JavaScript, TypeScript and JSX.

use super::grammar::BRACES;
use super::{
    Grammar, Import, Inert, Node, Rewrite, Slot, Source, Strength, TestHead, descendants, named_children, words,
};

pub const JAVASCRIPT: Grammar = Grammar {
    extensions: &["js", "jsx", "mjs", "cjs"],
    language: || tree_sitter_javascript::LANGUAGE.into(),
    compiled: false,
    empty_statement: ";",
    crash_statement: "throw new Error(\"broken\");",
    blocks: &["statement_block", "class_body", "switch_body"],
    cases: &["switch_case", "switch_default"],
    bare_bodies: &[
        ("if_statement", "consequence"),
        ("else_clause", ""),
        ("for_statement", "body"),
        ("for_in_statement", "body"),
        ("while_statement", "body"),
    ],
    wrappers: &["expression_statement", "export_statement"],
    decorators: &["decorator"],
    groupings: &["parenthesized_expression", "formal_parameters"],
    functions: &[
        "function_declaration",
        "generator_function_declaration",
        "function_expression",
        "generator_function",
        "arrow_function",
        "method_definition",
    ],
    containers: &["class_declaration", "abstract_class_declaration", "enum_declaration", "internal_module"],
    declarations: &["lexical_declaration", "variable_declaration", "field_definition", "public_field_definition"],
    calls: &["call_expression", "new_expression"],
    assignments: &[
        ("variable_declarator", "name", "value"),
        ("assignment_expression", "left", "right"),
        ("augmented_assignment_expression", "left", "right"),
        ("field_definition", "property", "value"),
        ("public_field_definition", "name", "value"),
    ],
    effects: &["await_expression", "yield_expression", "update_expression"],
    strings: &["string", "template_string"],
    numbers: &["number"],
    bindings: &[("variable_declarator", "name"), ("for_in_statement", "left"), ("catch_clause", "parameter")],
    parameter_lists: &["formal_parameters"],
    inert,
    essence,
    is_directive: |source, comment| source.of(comment).contains("@jsx"),
    string_value,
    imports,
    altered,
    test,
    assertion,
    ..BRACES
};

pub const TYPESCRIPT: Grammar = Grammar {
    extensions: &["ts", "mts", "cts"],
    language: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    ..JAVASCRIPT
};

pub const TSX: Grammar =
    Grammar { extensions: &["tsx"], language: || tree_sitter_typescript::LANGUAGE_TSX.into(), ..JAVASCRIPT };

fn inert(source: &Source, node: Node) -> Option<Inert> {
    let is_type = match node.kind() {
        "empty_statement" => return Some(Inert::Layout),
        // Decorators can read the types of what they decorate.
        "type_annotation" => !source.mentions("reflect-metadata") && !is_decorated(node),
        "type_parameters"
        | "type_arguments"
        | "type_predicate_annotation"
        | "asserts_annotation"
        | "implements_clause" => true,
        "interface_declaration" | "type_alias_declaration" | "ambient_declaration" | "override_modifier" => true,
        "function_signature" | "method_signature" | "abstract_method_signature" | "index_signature" => true,
        // On a constructor's parameter, these declare a field.
        "accessibility_modifier" | "readonly" => !node.parent()?.kind().ends_with("_parameter"),
        "import_statement" | "export_statement" => node.child(1)?.kind() == "type",
        "import_specifier" | "export_specifier" => node.child(0)?.kind() == "type",
        _ => false,
    };
    is_type.then_some(Inert::Types)
}

fn is_decorated(annotation: Node) -> bool {
    super::ancestors(annotation)
        .take(3)
        .take_while(|it| it.kind() != "class_body")
        .any(|owner| owner.child(0).into_iter().chain(owner.prev_named_sibling()).any(|it| it.kind() == "decorator"))
}

fn essence<'s>(_: &Source, node: Node<'s>) -> Option<Node<'s>> {
    matches!(node.kind(), "as_expression" | "satisfies_expression" | "non_null_expression")
        .then(|| node.named_child(0))?
}

fn string_value(source: &Source, node: Node) -> Option<String> {
    let content = source.text.get(node.start_byte() + 1..(node.end_byte() - 1).max(node.start_byte() + 1));
    (node.kind() == "string" || !content.contains("${"))
        .then(|| content.replace("\\\\", "\\x5c").replace("\\'", "'").replace("\\\"", "\""))
}

fn imports(source: &Source, node: Node) -> Option<Vec<Import>> {
    let last_word = |node: Node| words(&source.of(node)).next_back().unwrap_or_default().to_owned();
    let from = node.child_by_field_name("source").and_then(|it| string_value(source, it)).unwrap_or_default();
    match node.kind() {
        "import_statement" => {
            let import = |item: Node| {
                let clause = match item.kind() {
                    "import_specifier" => format!("{{ {} }}", source.of(item)),
                    "namespace_import" => source.of(item).into_owned(),
                    "identifier" if item.parent()?.kind() == "import_clause" => source.of(item).into_owned(),
                    _ => return None,
                };
                Some(Import { name: last_word(item), statement: format!("import {clause} from {from:?};") })
            };
            let items: Vec<_> = descendants(node).filter_map(import).collect();
            let bare = Import { name: "*".to_owned(), statement: format!("import {from:?};") };
            Some(if items.is_empty() { vec![bare] } else { items })
        }
        "export_statement" => {
            let clause = named_children(node).into_iter().find(|it| it.kind() == "export_clause")?;
            let is_plain = |item: &Node| item.child_by_field_name("alias").is_none();
            let export = |item: Node| Import { name: last_word(item), statement: String::new() };
            let items = named_children(clause);
            let reexport = |item: Node| Import {
                statement: format!("export {{ {} }} from {from:?};", source.of(item)),
                ..export(item)
            };
            match from.is_empty() {
                true => items.iter().all(is_plain).then(|| items.iter().copied().map(export).collect()),
                false => Some(items.into_iter().map(reexport).collect()),
            }
        }
        "expression_statement" => {
            let (target, value) = source.grammar.assignment(node.named_child(0)?)?;
            let export = |item: Node| {
                (item.kind() == "shorthand_property_identifier")
                    .then(|| Import { name: last_word(item), statement: String::new() })
            };
            (source.of(target) == "module.exports" && value.kind() == "object")
                .then(|| named_children(value).into_iter().map(export).collect())?
        }
        _ => None,
    }
}

/// Evaluated text has the type `any`, so the edit passes a type checker, and needs no hook.
fn altered(_: &Source, _: Node, _: Slot) -> Vec<Rewrite> {
    let code =
        serde_json::json!(format!("((module) => {{ {}\nreturn module.exports; }})({{}})", include_str!("altered.cjs")));
    [("false", "altered"), ("true", "nudged")]
        .map(|(gently, name)| Rewrite {
            before: format!("(0, eval)({code})(("),
            after: format!("), {gently})"),
            shown_as: Some(name),
        })
        .into()
}

fn test(source: &Source, node: Node) -> Option<TestHead> {
    let arguments =
        named_children(Some(node).filter(|it| it.kind() == "call_expression")?.child_by_field_name("arguments")?);
    let title = arguments.first().filter(|it| source.grammar.strings.contains(&it.kind()) && arguments.len() > 1)?;
    let callee = source.callee(node);
    let callee = callee.strip_prefix("require(\"node:").unwrap_or(&callee);
    let names: Vec<_> = words(callee.split(['(', '`']).next()?).collect();
    let opener = names.first()?.trim_start_matches(['x', 'f']);
    let is_group = matches!(opener, "describe" | "suite" | "context") || names.contains(&"describe");
    let in_options = arguments[1..]
        .iter()
        .filter(|it| it.kind() == "object")
        .flat_map(|it| named_children(*it))
        .map(|it| source.field(it, "key"));
    let mut markers = names.iter().map(|it| (*it).to_owned()).chain(in_options.map(Into::into));
    let marker = markers.find(|it| {
        matches!(it.as_str(), "skip" | "only" | "todo" | "skipIf" | "xit" | "xtest" | "xdescribe" | "fit" | "fdescribe")
    });
    let name = string_value(source, *title).unwrap_or_else(|| source.of(*title).into());
    (is_group || matches!(opener, "it" | "test" | "specify")).then_some(TestHead { name, is_group, marker })
}

/// A whole chain, such as `expect(a).not.toBe(b)`, counts once.
fn assertion(source: &Source, node: Node) -> Option<Strength> {
    let chain = Some(node).filter(|it| matches!(it.kind(), "call_expression" | "member_expression"))?;
    if chain.parent().is_some_and(|above| {
        matches!(above.kind(), "call_expression" | "member_expression") && above.child(0) == Some(chain)
    }) {
        return None;
    }
    let callee = if chain.kind() == "call_expression" { source.callee(chain) } else { source.of(chain) };
    let opening: Vec<_> = words(callee.split('(').next()?).collect();
    let asserts = opening
        .iter()
        .any(|it| matches!(*it, "expect" | "should" | "expectTypeOf") || it.starts_with("assert"))
        || matches!(opening[..], ["t", matcher] if !matches!(matcher, "test" | "log" | "end" | "mock" | "diagnostic"))
        || callee.contains(".should.")
        || callee.contains(".expect")
        || callee.starts_with("require(\"node:assert");
    let matcher = words(&callee).next_back()?;
    asserts.then(|| match matcher {
        "assert" | "ok" => Strength::of_condition(&source.field(chain, "arguments")),
        _ if callee.contains(".not.") => Strength::of_matcher(matcher).min(Strength::Partial),
        _ => Strength::of_matcher(matcher),
    })
}
