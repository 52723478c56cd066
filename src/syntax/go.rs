//! Go.

use super::grammar::BRACES;
use super::{Grammar, Import, Node, Rewrite, Slot, Source, Strength, TestHead, descendants, named_children, words};

pub const GO: Grammar = Grammar {
    extensions: &["go"],
    language: || tree_sitter_go::LANGUAGE.into(),
    empty_statement: "",
    crash_statement: "if true { panic(\"broken\") }",
    bare_return: "if true { return }",
    blocks: &["block"],
    cases: &["expression_case", "default_case", "type_case", "communication_case"],
    functions: &["function_declaration", "method_declaration", "func_literal"],
    containers: &["type_declaration"],
    declarations: &["short_var_declaration", "var_declaration", "const_declaration"],
    raises: &[],
    assignments: &[
        ("short_var_declaration", "left", "right"),
        ("assignment_statement", "left", "right"),
        ("var_spec", "name", "value"),
        ("const_spec", "name", "value"),
    ],
    effects: &["receive_statement"],
    strings: &["interpreted_string_literal", "raw_string_literal"],
    numbers: &["int_literal", "float_literal"],
    bindings: &[
        ("short_var_declaration", "left"),
        ("range_clause", "left"),
        ("var_spec", "name"),
        ("const_spec", "name"),
    ],
    parameter_lists: &["parameter_list"],
    is_directive: |source, comment| {
        let text = source.of(comment);
        text.starts_with("//go:") && !text.starts_with("//go:generate")
            || text.starts_with("//export ")
            || text.contains("#include")
    },
    imports,
    altered,
    test,
    assertion,
    mend: Some(mend),
    ..BRACES
};

fn imports(source: &Source, node: Node) -> Option<Vec<Import>> {
    let import =
        |spec: Node| Import { name: package_name(source, spec), statement: format!("import {}", source.of(spec)) };
    (node.kind() == "import_declaration")
        .then(|| descendants(node).filter(|it| it.kind() == "import_spec").map(import).collect())
}

/// By convention, the last part of the path that is not a version.
fn package_name(source: &Source, spec: Node) -> String {
    let is_version = |word: &str| word.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    match &*source.field(spec, "name") {
        "_" | "." => "*".to_owned(),
        "" => words(&source.field(spec, "path"))
            .rfind(|word| !is_version(word) && *word != "go")
            .unwrap_or("*")
            .to_owned(),
        alias => alias.to_owned(),
    }
}

fn altered(source: &Source, value: Node, slot: Slot) -> Vec<Rewrite> {
    let Some(declared) = result_type(source, value).filter(|_| slot == Slot::Returned) else { return Vec::new() };
    let text = source.of(value);
    let replaced =
        |other: &str| vec![Rewrite::around(format!("func(_ {declared}) {declared} {{ return {other} }}("), ")")];
    match declared.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "bool" => vec![Rewrite::around("!(", ")")],
        "string" => vec![replaced("\"~\"").remove(0), Rewrite::around("(", ") + \"~\"")],
        "int" | "uint" | "float" | "byte" | "rune" | "time.Duration" => vec![Rewrite::around("(", ") + 1")],
        "error" if text == "nil" => Vec::new(),
        _ if text == "nil" || text.ends_with("{}") => Vec::new(),
        _ => replaced(&format!("*new({declared})")),
    }
}

/// The declared type of one value of a return statement.
fn result_type(source: &Source, value: Node) -> Option<String> {
    let result = source.function_around(value)?.child_by_field_name("result")?;
    let mut types = Vec::new();
    for declaration in named_children(result).into_iter().filter(|_| result.kind() == "parameter_list") {
        let names = declaration.children_by_field_name("name", &mut declaration.walk()).count();
        types.extend(std::iter::repeat_n(source.field(declaration, "type"), names.max(1)));
    }
    if types.is_empty() {
        types.push(source.of(result));
    }
    let values = named_children(value.parent()?);
    (values.len() == types.len()).then(|| Some(types[values.iter().position(|it| *it == value)?].to_string()))?
}

/// The compiler refuses an unused import or variable, which undoing a change easily leaves behind.
fn mend(source: &Source) -> Vec<(usize, String)> {
    let nodes: Vec<_> = descendants(source.root()).collect();
    let qualifiers: Vec<_> = nodes
        .iter()
        .filter_map(|it| it.child_by_field_name(if it.kind() == "qualified_type" { "package" } else { "operand" }))
        .map(|it| source.of(it))
        .collect();
    let mut insertions = Vec::new();
    for &node in &nodes {
        match node.kind() {
            "import_spec" => {
                let name = package_name(source, node);
                // A package need not be named after its path, so only a standard or renamed one is known to be unused.
                let is_certain =
                    node.child_by_field_name("name").is_some() || !source.field(node, "path").contains('-');
                if name != "*" && name != "C" && is_certain && !qualifiers.iter().any(|it| *it == name) {
                    insertions.push((
                        node.start_byte(),
                        if node.child_by_field_name("name").is_some() { "_ /*" } else { "_ " }.to_owned(),
                    ));
                    insertions
                        .extend(node.child_by_field_name("name").map(|alias| (alias.end_byte(), "*/".to_owned())));
                }
            }
            "short_var_declaration" | "var_spec" | "range_clause" => insertions.extend(use_variables(source, node)),
            _ => {}
        }
    }
    insertions
}

/// `; _ = x` for each variable of a declaration that its function names nowhere else.
fn use_variables(source: &Source, node: Node) -> Option<(usize, String)> {
    let function = source.function_around(node)?;
    let names = source.field(node, if node.kind() == "var_spec" { "name" } else { "left" });
    let scope =
        super::ancestors(node).find(|it| !matches!(it.kind(), "var_declaration" | "for_clause")).unwrap_or(function);
    let is_read = |name: &str| {
        let is_target = |it: &Node| {
            it.parent()
                .and_then(|list| list.parent()?.child_by_field_name("left").filter(|left| *left == list))
                .is_some()
        };
        descendants(scope).any(|it| {
            it.start_byte() >= node.end_byte() && it.kind() == "identifier" && source.of(it) == name && !is_target(&it)
        })
    };
    let uses: String =
        words(&names).filter(|name| *name != "_" && !is_read(name)).map(|name| format!("; _ = {name};")).collect();
    let at = match scope.kind() {
        "statement_list" => node.end_byte(),
        _ => scope.child_by_field_name("consequence").or_else(|| scope.child_by_field_name("body"))?.start_byte() + 1,
    };
    (!uses.is_empty()).then_some((at, uses))
}

fn test(source: &Source, node: Node) -> Option<TestHead> {
    let name = source.field(
        Some(node).filter(|it| it.kind().ends_with("_declaration") && it.child_by_field_name("body").is_some())?,
        "name",
    );
    let statements = node.child_by_field_name("body").map(named_children)?.into_iter().flat_map(named_children);
    let skips = statements
        .map(|it| source.of(it))
        .any(|it| words(&it).nth(1).is_some_and(|call| call.starts_with("Skip")) && !it.starts_with("if"));
    let is_test = name.starts_with("Test") && name != "TestMain"
        || name.starts_with("Example") && source.of(node).contains("utput:");
    is_test.then(|| TestHead { name: name.into_owned(), is_group: false, marker: skips.then(|| "Skip".to_owned()) })
}

fn assertion(source: &Source, node: Node) -> Option<Strength> {
    if node.kind() == "comment" {
        return source.of(node).contains("utput:").then_some(Strength::Exact);
    }
    let callee = source.callee(Some(node).filter(|it| it.kind() == "call_expression")?);
    match words(&callee).collect::<Vec<_>>()[..] {
        ["assert" | "require" | "is" | "suite" | "s" | "qt", .., matcher] => Some(Strength::of_matcher(matcher)),
        [receiver, "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail" | "FailNow"] if receiver.len() <= 2 => {
            // The condition says when the test fails, so `!=` is the exact one.
            let guard = super::ancestors(node)
                .find(|it| it.kind() == "if_statement")
                .map(|it| source.field(it, "condition"))
                .unwrap_or_default();
            Some(if guard.contains("==") && !guard.contains("!=") && !guard.contains("err") {
                Strength::Presence
            } else {
                Strength::Exact
            })
        }
        _ => None,
    }
}
