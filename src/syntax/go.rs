//! Go.

mod mend;
mod values;

use super::grammar::BRACES;
use super::{
    Grammar, Import, Inert, Node, Source, Strength, TestHead, ancestors, descendants, named_children, platform, words,
};

pub const GO: Grammar = Grammar {
    extensions: &["go"],
    language: || tree_sitter_go::LANGUAGE.into(),
    empty_statement: "",
    crash_statement: "if true { panic(\"broken\") }",
    bare_return: "if true { return }",
    blocks: &["block", "var_spec_list"],
    cases: &["expression_case", "default_case", "type_case", "communication_case", "const_declaration"],
    functions: &["function_declaration", "method_declaration", "func_literal"],
    containers: &["type_declaration"],
    declarations: &["short_var_declaration", "var_declaration", "const_declaration", "var_spec", "const_spec"],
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
    inert,
    is_same_here,
    takes_probe: |_, statement| !statement.kind().ends_with("_spec"),
    altered: values::altered,
    test,
    assertion,
    mend: Some(mend::mend),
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

fn inert(source: &Source, node: Node) -> Option<Inert> {
    let is_elsewhere = || {
        let systems = named_children(node.child_by_field_name("value")?);
        let is_other = |it: &Node| platform::cfg_holds(&format!("target_os = {}", source.of(*it))) == Some(false);
        Some(
            matches!(&*source.field(node.parent()?, "value"), "runtime.GOOS" | "runtime.GOARCH")
                && systems.iter().all(is_other),
        )
    };
    match node.kind() {
        // Two spellings of one type.
        "type_identifier" if source.of(node) == "any" => Some(Inert::Types),
        "interface_type" if node.named_child_count() == 0 => Some(Inert::Types),
        // `var _ Reader = (*File)(nil)` only asks the compiler for a check.
        "var_declaration" | "var_spec" => {
            let spec = node.named_child(0).filter(|it| it.kind() == "var_spec").unwrap_or(node);
            let is_check = source.field(spec, "name") == "_" && spec.child_by_field_name("type").is_some();
            let value = source.field(spec, "value");
            (is_check && (value.ends_with("(nil)") || value.ends_with("{}") || value.starts_with("new(")))
                .then_some(Inert::Types)
        }
        "expression_case" => is_elsewhere()?.then_some(Inert::Platform),
        _ => None,
    }
}

/// `return err` is `return nil` once `if err != nil` has returned.
fn is_same_here(source: &Source, statement: Node, other: &str) -> bool {
    let text = source.of(statement);
    let (Some((start, last)), Some((other_start, other_last))) = (text.rsplit_once(' '), other.rsplit_once(' ')) else {
        return false;
    };
    let name = if last == "nil" { other_last } else { last };
    let mut earlier = std::iter::successors(statement.prev_named_sibling(), Node::prev_named_sibling);
    let leaves_on_error = |check: Node| {
        let arm =
            check.child_by_field_name("consequence").and_then(|it| named_children(*named_children(it).first()?).pop());
        let is_plain = ["initializer", "alternative"].iter().all(|it| check.child_by_field_name(it).is_none());
        is_plain
            && source.field(check, "condition") == format!("{name} != nil")
            && arm.is_some_and(|it| it.kind() == "return_statement")
    };
    statement.kind() == "return_statement"
        && start == other_start
        && [last, other_last].contains(&"nil")
        && earlier
            .find(|it| !it.is_extra() && words(&source.of(*it)).any(|word| word == name))
            .is_some_and(leaves_on_error)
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
        || name.starts_with("Fuzz")
        || name.starts_with("Example") && source.of(node).contains("utput:");
    is_test.then(|| TestHead { name: name.into_owned(), is_group: false, marker: skips.then(|| "Skip".to_owned()) })
}

fn assertion(source: &Source, node: Node) -> Option<Strength> {
    if node.kind() == "comment" {
        return source.of(node).contains("utput:").then_some(Strength::Exact);
    }
    let callee = source.callee(Some(node).filter(|it| it.kind() == "call_expression")?);
    let has_arguments = source.field(node, "arguments") != "()";
    match words(&callee).collect::<Vec<_>>()[..] {
        [.., "New" | "T" | "Run" | "Log" | "Logf" | "Skip" | "Require" | "Assert"] => None,
        ["assert" | "require" | "is" | "qt", .., matcher] => Some(Strength::of_matcher(matcher)),
        [receiver, .., matcher] if matcher.starts_with(char::is_uppercase) && is_suite(source, node, receiver) => {
            Some(Strength::of_matcher(matcher))
        }
        // Errors have a method of this name too, and so have loggers.
        [_, "Error"] if !has_arguments => None,
        ["fmt" | "log" | "slog" | "errors" | "http" | "status", _] => None,
        [.., _, "Error" | "Errorf" | "Fatal" | "Fatalf" | "Fail" | "FailNow"] => {
            let guard = ancestors(node).find(|it| it.kind() == "if_statement");
            Some(guard.map_or(Strength::Exact, |it| strength_of_guard(&source.field(it, "condition"))))
        }
        _ => None,
    }
}

/// Whether a name is the receiver of the test method around a node, as in a testify suite.
fn is_suite(source: &Source, node: Node, name: &str) -> bool {
    let method = ancestors(node).find(|it| it.kind() == "method_declaration");
    method.is_some_and(|it| {
        source.field(it, "name").starts_with("Test") && words(&source.field(it, "receiver")).next() == Some(name)
    })
}

/// The condition says when the test fails, so `!=` is the exact one.
fn strength_of_guard(condition: &str) -> Strength {
    let of_term = |term: &str| match () {
        () if term.contains("!=") => Strength::Exact,
        () if ["== nil", "== \"\"", "== 0"].iter().any(|it| term.contains(it)) && !term.contains("err") => {
            Strength::Presence
        }
        () if ["<", ">", "Contains(", "HasPrefix(", "HasSuffix("].iter().any(|it| term.contains(it)) => {
            Strength::Partial
        }
        () => Strength::Exact,
    };
    condition.split("||").map(of_term).max().unwrap_or(Strength::Exact)
}
