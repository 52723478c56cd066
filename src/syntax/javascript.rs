//! JavaScript, TypeScript and JSX.

use super::grammar::BRACES;
use super::{
    BodyForm, Grammar, Import, Inert, Node, Rewrite, Slot, Source, Strength, TestHead, descendants, named_children,
    words,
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
    body_form,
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
    containers: &["class", "class_declaration", "abstract_class_declaration", "enum_declaration", "internal_module"],
    declarations: &[
        "lexical_declaration",
        "variable_declaration",
        "field_definition",
        "public_field_definition",
        "pair",
    ],
    calls: &["call_expression", "new_expression"],
    assignments: &[
        ("variable_declarator", "name", "value"),
        ("assignment_expression", "left", "right"),
        ("augmented_assignment_expression", "left", "right"),
        ("pair", "key", "value"),
        ("field_definition", "property", "value"),
        ("public_field_definition", "name", "value"),
    ],
    effects: &["await_expression", "yield_expression", "update_expression", "delete"],
    strings: &["string", "template_string", "jsx_text"],
    numbers: &["number"],
    bindings: &[
        ("variable_declarator", "name"),
        ("for_in_statement", "left"),
        ("catch_clause", "parameter"),
        ("arrow_function", "parameter"),
    ],
    parameter_lists: &["formal_parameters"],
    inert,
    essence,
    is_directive: |source, comment| source.of(comment).contains("@jsx"),
    string_value,
    imports,
    altered,
    test,
    assertion,
    mend: Some(mend),
    ..BRACES
};

pub const TYPESCRIPT: Grammar = Grammar {
    extensions: &["ts", "mts", "cts"],
    language: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    ..JAVASCRIPT
};

pub const TSX: Grammar =
    Grammar { extensions: &["tsx"], language: || tree_sitter_typescript::LANGUAGE_TSX.into(), ..JAVASCRIPT };

/// An object that holds functions is read like a class, and a named arrow's expression like a `return`.
fn body_form(source: &Source, parent: Node, node: Node) -> Option<BodyForm> {
    if node.kind() == "object" {
        return (is_exports(source, node) || holds_function(source, node)).then_some(BodyForm::Members);
    }
    (node.kind() != "statement_block" && is_named_arrow(source, parent) && parent.child_by_field_name("body")? == node)
        .then_some(BodyForm::Expression)
}

fn is_named_arrow(source: &Source, node: Node) -> bool {
    let names_it = |holder: Node| holder.kind() == "export_statement" || source.grammar.assignment(holder).is_some();
    node.kind() == "arrow_function" && node.parent().is_some_and(names_it) && source.function_around(node).is_none()
}

fn holds_function(source: &Source, object: Node) -> bool {
    named_children(object).into_iter().any(|member| {
        let value = member.child_by_field_name("value").unwrap_or(member);
        let has_block = value.child_by_field_name("body").is_some_and(|it| it.kind() == "statement_block");
        has_block || is_named_arrow(source, value) || value.kind() == "object" && holds_function(source, value)
    })
}

fn is_exports(source: &Source, object: Node) -> bool {
    object
        .parent()
        .is_some_and(|it| it.kind() == "assignment_expression" && source.field(it, "left") == "module.exports")
}

fn inert(source: &Source, node: Node) -> Option<Inert> {
    let is_type = match node.kind() {
        "empty_statement" => return Some(Inert::Layout),
        // In a program that works, the two differ in nothing. `mend` keeps an edited one working.
        "let" | "const" => {
            let declaration = node.parent().filter(|it| it.kind() == "lexical_declaration")?;
            return (node.kind() == "let" || !is_assigned_to(source, declaration)).then_some(Inert::Layout);
        }
        "jsx_text" => return jsx_text(&source.of(node)).is_empty().then_some(Inert::Layout),
        "jsx_expression" => return named_children(node).is_empty().then_some(Inert::Comment),
        "public_field_definition" => node.child_by_field_name("value").is_none() && is_only_typed(source, node),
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

fn is_only_typed(source: &Source, field: Node) -> bool {
    let annotation = field.child_by_field_name("type");
    annotation.is_some_and(|it| inert(source, it).is_some()) && !source.field(field, "name").starts_with('#')
}

fn is_decorated(annotation: Node) -> bool {
    super::ancestors(annotation)
        .take(3)
        .take_while(|it| it.kind() != "class_body")
        .any(|owner| owner.child(0).into_iter().chain(owner.prev_named_sibling()).any(|it| it.kind() == "decorator"))
}

fn essence<'s>(_: &Source, node: Node<'s>) -> Option<Node<'s>> {
    if node.kind() == "string" {
        // A key means the same with quotes and without.
        let is_key = node.next_sibling()?.kind() == ":" && node.parent()?.kind() == "pair";
        return node.named_child(0).filter(|_| is_key && node.named_child_count() == 1);
    }
    matches!(node.kind(), "as_expression" | "satisfies_expression" | "non_null_expression")
        .then(|| node.named_child(0))?
}

fn string_value(source: &Source, node: Node) -> Option<String> {
    if node.kind() == "jsx_text" {
        return Some(jsx_text(&source.of(node)));
    }
    let content = source.text.get(node.start_byte() + 1..(node.end_byte() - 1).max(node.start_byte() + 1));
    (node.kind() == "string" || !content.contains("${"))
        .then(|| content.replace("\\\\", "\\x5c").replace("\\'", "'").replace("\\\"", "\""))
}

/// JSX drops the white space around each line break.
fn jsx_text(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').collect();
    let trimmed = lines.iter().enumerate().map(|(index, line)| {
        let line = if index > 0 { line.trim_start() } else { line };
        if index + 1 < lines.len() { line.trim_end() } else { line }
    });
    trimmed.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Whether a name that the declaration binds is assigned to in its scope.
fn is_assigned_to(source: &Source, declaration: Node) -> bool {
    let Some(scope) = declaration.parent() else { return false };
    let assigns = |name: &str, at: usize| {
        let (start, bytes) = (scope.start_byte() + at, source.text.bytes());
        let is_before_operator =
            bytes[start + name.len()..].trim_ascii_start().first().is_some_and(|it| b"=+-*/|&?".contains(it));
        let is_update = is_before_operator || bytes[..start].ends_with(b"++") || bytes[..start].ends_with(b"--");
        let node = is_update.then(|| scope.descendant_for_byte_range(start, start + name.len())).flatten();
        let is_target = |node: &Node| {
            node.parent().is_some_and(|it| {
                it.kind().ends_with("assignment_expression") && it.child(0) == Some(*node)
                    || it.kind() == "update_expression"
            })
        };
        node.is_some_and(|node| source.of(node) == name && is_target(&node))
    };
    let patterns: Vec<_> = named_children(declaration).into_iter().map(|it| source.field(it, "name")).collect();
    let mut names = patterns.iter().flat_map(|pattern| words(pattern));
    names.any(|name| {
        memchr::memmem::find_iter(&source.text.bytes()[scope.byte_range()], name).any(|at| assigns(name, at))
    })
}

/// An undone edit may bring back an assignment to what has since become a constant.
fn mend(source: &Source) -> Vec<(usize, String)> {
    let as_variable = |declaration: Node| {
        let keyword = declaration.child(0).filter(|it| it.kind() == "const" && is_assigned_to(source, declaration))?;
        Some([(keyword.start_byte(), "/*".to_owned()), (keyword.end_byte(), "*/let".to_owned())])
    };
    descendants(source.root())
        .filter(|it| it.kind() == "lexical_declaration")
        .filter_map(as_variable)
        .flatten()
        .collect()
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
        "expression_statement" | "pair" => {
            let (target, value) = source.grammar.assignment(source.grammar.unwrapped(node))?;
            let (target, name) = (source.of(target), source.of(value));
            let exported = match node.kind() {
                "pair" => is_exports(source, node.parent()?).then_some(&*target),
                _ => target.trim_start_matches("module.").strip_prefix("exports."),
            };
            (exported? == name).then(|| vec![Import { name: name.into(), statement: String::new() }])
        }
        "shorthand_property_identifier" => {
            is_exports(source, node.parent()?).then(|| vec![Import { name: last_word(node), statement: String::new() }])
        }
        "lexical_declaration" | "variable_declaration" => {
            let each: Option<Vec<_>> = named_children(node).into_iter().map(|it| required(source, it)).collect();
            each.map(|all| all.concat()).filter(|all| !all.is_empty())
        }
        _ => None,
    }
}

/// The names that `a = require("a")`, `a = require("b").a` or `{ a, b: c } = require("a")` binds.
fn required(source: &Source, declarator: Node) -> Option<Vec<Import>> {
    let (pattern, value) = source.grammar.assignment(declarator)?;
    let call = value.child_by_field_name("object").unwrap_or(value);
    let argument = call.child_by_field_name("arguments")?.named_child(0).filter(|it| it.kind() == "string")?;
    if source.callee(call) != "require" {
        return None;
    }
    let member = source.text.get(call.end_byte()..value.end_byte());
    let module = format!("require({:?}){member}", string_value(source, argument)?);
    let import = |name: Node, binding: String| Import {
        name: source.of(name).into(),
        statement: format!("const {binding} = {module};"),
    };
    let item = |item: Node| {
        let name = item.child_by_field_name("value").unwrap_or(item);
        name.kind().contains("identifier").then(|| import(name, format!("{{ {} }}", source.of(item))))
    };
    match pattern.kind() {
        "identifier" => Some(vec![import(pattern, source.of(pattern).into())]),
        "object_pattern" => named_children(pattern).into_iter().map(item).collect(),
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
    let is_literal = |title: &Node| source.grammar.strings.contains(&title.kind());
    let has_body = arguments.iter().skip(1).any(|it| source.grammar.functions.contains(&it.kind()));
    let title = arguments.first().filter(|it| has_body || is_literal(it) && arguments.len() > 1)?;
    let callee = source.callee(node);
    let callee = callee.strip_prefix("require(\"node:").unwrap_or(&callee);
    let names: Vec<_> = words(callee.split(['(', '`']).next()?).collect();
    let opener = names.first()?.trim_start_matches(['x', 'f']);
    let is_group = matches!(opener, "describe" | "suite" | "context") || names.contains(&"describe");
    let is_on = |option: &Node| source.field(*option, "value") != "false";
    let in_options = arguments[1..]
        .iter()
        .filter(|it| it.kind() == "object")
        .flat_map(|it| named_children(*it))
        .filter(is_on)
        .map(|it| source.field(it, "key"));
    let body = arguments.last()?.child_by_field_name("body").filter(|it| it.kind() == "statement_block");
    let first = body.and_then(|it| named_children(it).first().map(|statement| source.of(*statement)));
    let opening = first.as_deref().and_then(|text| text.trim_start_matches("return ").split_once(".skip("));
    let skips_itself = opening.filter(|(owner, _)| words(owner).eq([*owner])).map(|_| "skip".to_owned());
    let mut markers = names.iter().map(|it| (*it).to_owned()).chain(in_options.map(Into::into)).chain(skips_itself);
    let marker = markers.find(|it| {
        matches!(it.as_str(), "skip" | "only" | "todo" | "skipIf" | "xit" | "xtest" | "xdescribe" | "fit" | "fdescribe")
    });
    // A computed title is named as a template would write it.
    let name = match is_literal(title) {
        true => string_value(source, *title).unwrap_or_else(|| source.of(*title).trim_matches('`').into()),
        false => format!("${{{}}}", source.of(*title)),
    };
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
        || callee.starts_with("require(") && callee.contains("assert")
        || chain.kind() == "call_expression" && is_imported_assertion(source, &callee)
        || chain.kind() == "call_expression" && opening.first().is_some_and(|name| is_assert_module(source, name));
    let matcher = words(&callee).next_back()?;
    asserts.then(|| match matcher {
        "assert" | "ok" => Strength::of_condition(&source.field(chain, "arguments")),
        "toBeFalsy" | "toBeTypeOf" | "a" | "an" => Strength::Presence,
        "toThrow" | "toThrowError" | "throw" if source.field(chain, "arguments") == "()" => Strength::Presence,
        _ if callee.contains(".not.") => Strength::of_matcher(matcher).min(Strength::Partial),
        _ if matcher.ends_with("Snapshot") || matcher.to_lowercase().ends_with("undefined") => Strength::Exact,
        _ => Strength::of_matcher(matcher),
    })
}

/// As `equal` is after `import { equal } from "node:assert"`.
fn is_imported_assertion(source: &Source, name: &str) -> bool {
    let sounds_like_one = name.to_lowercase().ends_with("equal")
        || name.starts_with("doesNot")
        || matches!(name, "ok" | "throws" | "rejects" | "match" | "fail" | "ifError");
    sounds_like_one && !name.contains('.') && source.mentions("assert")
}

/// As `a` is after `const a = require("node:assert")`, among the statements that open the file.
fn is_assert_module(source: &Source, name: &str) -> bool {
    let opening = std::iter::successors(source.root().named_child(0), Node::next_named_sibling);
    opening.take(30).filter(|it| it.byte_range().len() < 200).any(|it| {
        let text = source.of(it);
        let Some((binding, module)) = text.split_once(" from ").or_else(|| text.split_once("require(")) else {
            return false;
        };
        words(module).any(|word| word == "assert") && words(binding).any(|word| word == name)
    })
}
