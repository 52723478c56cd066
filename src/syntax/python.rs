//! Python.

use super::grammar::{BRACES, HELPER};
use super::{
    Grammar, Import, Inert, Node, Rewrite, Slot, Source, Strength, TestHead, ancestors, named_children, words,
};

pub const PYTHON: Grammar = Grammar {
    extensions: &["py", "pyw"],
    language: || tree_sitter_python::LANGUAGE.into(),
    indented: true,
    compiled: false,
    empty_statement: "pass",
    crash_statement: "raise RuntimeError(\"broken\")",
    bare_return: "return",
    negation: ("(not (", "))"),
    blocks: &["block"],
    wrappers: &["expression_statement", "decorated_definition"],
    decorators: &["decorator"],
    groupings: &["parenthesized_expression", "tuple", "tuple_pattern", "import_from_statement", "with_clause"],
    tuples: &["tuple", "tuple_pattern", "subscript", "expression_list", "pattern_list", "expression_statement"],
    functions: &["function_definition", "lambda"],
    containers: &["class_definition"],
    declarations: &["assignment", "global_statement", "nonlocal_statement"],
    raises: &["raise_statement"],
    calls: &["call"],
    assignments: &[("assignment", "left", "right"), ("augmented_assignment", "left", "right")],
    effects: &["await", "yield", "named_expression"],
    strings: &["string", "concatenated_string"],
    numbers: &["integer", "float"],
    bindings: &[
        ("assignment", "left"),
        ("for_statement", "left"),
        ("for_in_clause", "left"),
        ("named_expression", "name"),
        ("as_pattern", "alias"),
    ],
    parameter_lists: &["parameters", "lambda_parameters"],
    members: &[("attribute", "attribute"), ("keyword_argument", "name")],
    inert,
    essence,
    is_directive,
    is_plain_decorator,
    string_value,
    imports,
    altered,
    helper: Some(helper),
    test,
    assertion,
    ..BRACES
};

/// Decorators that neither read annotations nor depend on the order of definitions.
const PLAIN_DECORATORS: &str = "property staticmethod classmethod abstractmethod setter getter deleter cached_property cache \
    lru_cache wraps contextmanager asynccontextmanager final override total_ordering deprecated runtime_checkable dataclass";
/// Libraries and calls that read annotations at run time.
pub const ANNOTATION_READERS: [&str; 9] = [
    "pydantic",
    "msgspec",
    "sqlmodel",
    "sqlalchemy",
    "strawberry",
    "get_type_hints",
    "__annotations__",
    "get_annotations",
    "ninja",
];
const TYPE_FORMS: &str = "Union Optional Callable Literal Dict List Tuple Set Type Sequence Mapping Iterable Iterator";

fn inert(source: &Source, node: Node) -> Option<Inert> {
    match node.kind() {
        "pass_statement" => Some(Inert::Layout),
        "return_statement" if matches!(&*source.of(node), "return" | "return None") => {
            let body = node.parent()?;
            let is_last = named_children(body).last() == Some(&node) && body.parent()?.kind() == "function_definition";
            // Beside other returns, it is a branch with a result of its own.
            let is_alone = || {
                super::descendants(body)
                    .filter(|it| it.kind() == "return_statement")
                    .all(|it| it == node || it.named_child_count() == 0)
            };
            (is_last && is_alone()).then_some(Inert::Layout)
        }
        "argument_list" => {
            (node.named_child_count() == 0 && node.parent()?.kind() == "class_definition").then_some(Inert::Layout)
        }
        "type_alias_statement" => Some(Inert::Types),
        "type_parameter" => node.parent()?.kind().ends_with("_definition").then_some(Inert::Types),
        "type" => annotation_is_erased(source, node).then_some(Inert::Types),
        "future_import_statement" => {
            (source.field(node, "name") == "annotations" && !reads_annotations(source)).then_some(Inert::Types)
        }
        "decorator" => matches!(decorator_name(&source.of(node)), "final" | "override").then_some(Inert::Types),
        "decorated_definition" => {
            decorators(source, node).iter().any(|name| name == "overload").then_some(Inert::Types)
        }
        "class_definition" => {
            let bases = source.field(node, "superclasses");
            let is_private = source.field(node, "name").starts_with('_');
            let is_shape = words(&bases).any(|base| base == "Protocol" || base == "TypedDict" && is_private);
            let has_code = || super::descendants(node).any(|it| matches!(it.kind(), "return_statement" | "call"));
            (is_shape && node.parent()?.kind() != "decorated_definition" && !has_code()).then_some(Inert::Types)
        }
        "expression_statement" if node.named_child_count() == 1 => inert_expression(source, node.named_child(0)?),
        _ => None,
    }
}

fn inert_expression(source: &Source, node: Node) -> Option<Inert> {
    match node.kind() {
        "ellipsis" => Some(Inert::Layout),
        "string" | "concatenated_string" => {
            let runs_code = super::descendants(node).any(|inner| inner.kind() == "interpolation");
            (!runs_code && !docstring_is_read(source, node)).then_some(Inert::Docs)
        }
        "assignment" => {
            let Some(value) = node.child_by_field_name("right") else {
                let is_field =
                    class_around(node).is_some_and(|class| !has_plain_bases(source, class) || is_decorated(class));
                return (!is_field && !reads_annotations(source)).then_some(Inert::Types);
            };
            let head = value.child_by_field_name("function").or_else(|| value.child_by_field_name("value"));
            let head = head.map(|head| source.of(head)).unwrap_or_default();
            let name = words(&head).next_back().unwrap_or_default();
            let is_type = match value.kind() {
                "call" => matches!(name, "TypeVar" | "ParamSpec" | "TypeVarTuple"),
                "subscript" => {
                    TYPE_FORMS.split(' ').any(|form| form == name) && source.mentions("typing")
                        || matches!(&*head, "dict" | "list" | "tuple" | "set")
                }
                _ => false,
            };
            let is_alias = source.field(node, "type").ends_with("TypeAlias");
            ((is_type || is_alias) && !is_read_at_run_time(source, &source.field(node, "left"))).then_some(Inert::Types)
        }
        _ => None,
    }
}

/// Whether a type alias is handed to a call, or may be read by a framework.
fn is_read_at_run_time(source: &Source, alias: &str) -> bool {
    reads_annotations(source)
        || source.mentions(&format!("get_args({alias}"))
        || source.mentions(&format!(", {alias})"))
}

fn reads_annotations(source: &Source) -> bool {
    ANNOTATION_READERS.iter().any(|reader| source.mentions(reader))
}

/// docopt and parser generators take their input from docstrings.
fn docstring_is_read(source: &Source, string: Node) -> bool {
    match ancestors(string).find(|above| above.kind().ends_with("_definition")) {
        None => source.mentions("docopt(__doc__"),
        Some(owner) => {
            let name = source.field(owner, "name");
            (name.starts_with("p_") || name.starts_with("t_"))
                && (source.mentions("import ply") || source.mentions("from ply"))
        }
    }
}

fn annotation_is_erased(source: &Source, annotation: Node) -> bool {
    let Some(parent) = annotation.parent() else {
        return false;
    };
    if !matches!(parent.kind(), "assignment" | "function_definition" | "typed_parameter" | "typed_default_parameter") {
        return false;
    }
    let text = source.of(annotation);
    if parent.kind() == "assignment" {
        let Some(class) = class_around(parent) else { return true };
        let is_marked = words(&text).any(|word| matches!(word, "Annotated" | "InitVar" | "Mapped" | "KW_ONLY"));
        let bases = source.field(class, "superclasses");
        let is_model =
            words(&bases).any(|base| ["Model", "Schema", "Settings", "Struct"].iter().any(|it| base.ends_with(it)));
        let decorators = class.parent().map(|outer| decorators(source, outer)).unwrap_or_default();
        let is_known = |name: &String| is_plain_decorator(name) || matches!(name.as_str(), "define" | "frozen");
        let may_be_read = (!bases.is_empty() || is_decorated(class))
            && (source.is_inspected || reads_annotations(source) || source.mentions("fields("));
        let is_kind_of_field = is_decorated(class) && text.contains("ClassVar");
        return !(is_marked || is_model || may_be_read || is_kind_of_field || !decorators.iter().all(is_known));
    }
    let Some(function) = ancestors(annotation).find(|above| above.kind() == "function_definition") else {
        return false;
    };
    let name = source.field(function, "name");
    let is_inspected = [
        format!("hints({name}"),
        format!("signature({name}"),
        format!("{name}.__annotations__"),
        format!("Depends({name}"),
    ];
    let decorators = function.parent().map(|outer| decorators(source, outer)).unwrap_or_default();
    decorators.iter().all(|it| is_plain_decorator(it))
        && !text.contains("Annotated")
        && !is_inspected.iter().any(|it| source.mentions(it))
}

/// The class whose own body holds this node.
fn class_around(node: Node) -> Option<Node> {
    ancestors(node).find(|above| above.kind().ends_with("_definition")).filter(|it| it.kind() == "class_definition")
}

fn is_decorated(class: Node) -> bool {
    class.parent().is_some_and(|outer| outer.kind() == "decorated_definition")
}

/// Whether the class gets no fields from its annotations.
fn has_plain_bases(source: &Source, class: Node) -> bool {
    let bases = source.field(class, "superclasses");
    let makes_fields = |base: &str| {
        ["NamedTuple", "Model", "Schema", "Settings", "Struct", "metaclass"].iter().any(|it| base.ends_with(it))
    };
    !words(&bases).any(makes_fields) && (bases.is_empty() || !reads_annotations(source) && !source.is_inspected)
}

fn decorators(source: &Source, definition: Node) -> Vec<String> {
    named_children(definition)
        .into_iter()
        .filter(|it| it.kind() == "decorator")
        .map(|it| decorator_name(&source.of(it)).to_owned())
        .collect()
}

fn decorator_name(text: &str) -> &str {
    words(text.split(['(', '#']).next().unwrap_or_default()).next_back().unwrap_or_default()
}

fn is_plain_decorator(text: &str) -> bool {
    PLAIN_DECORATORS.split_whitespace().any(|plain| plain == decorator_name(text))
}

fn essence<'s>(source: &Source, node: Node<'s>) -> Option<Node<'s>> {
    match node.kind() {
        "call" if matches!(&*source.callee(node), "cast" | "t.cast" | "typing.cast") && source.mentions("typing") => {
            let arguments = named_children(node.child_by_field_name("arguments")?);
            (arguments.len() == 2 && !source.mentions("sqlalchemy") && !source.mentions("ctypes")).then(|| arguments[1])
        }
        // The name of a caught exception that only log calls use.
        "as_pattern" => {
            let (clause, name) =
                (node.parent().filter(|it| it.kind() == "except_clause")?, source.field(node, "alias"));
            let mut code = super::descend(named_children(clause).pop()?, |it| !super::logging::is_log_call(source, it));
            (!code.any(|it| it.kind() == "identifier" && source.of(it) == name)).then(|| node.named_child(0))?
        }
        // The type arguments of a base class.
        "subscript" => {
            let list = node.parent().filter(|it| it.kind() == "argument_list")?;
            let base = source.field(node, "value");
            let is_class = words(&base)
                .next_back()
                .is_some_and(|it| it.starts_with(char::is_uppercase) && it != it.to_uppercase());
            (is_class && list.parent()?.kind() == "class_definition" && !reads_annotations(source))
                .then(|| node.child_by_field_name("value"))?
        }
        _ => None,
    }
}

fn is_directive(source: &Source, comment: Node) -> bool {
    let text = source.of(comment);
    let names_encoding = comment.start_position().row < 2 && (text.contains("coding:") || text.contains("coding="));
    // An encoding line matters only to a file with bytes outside ASCII.
    names_encoding && !source.text.bytes().is_ascii()
}

fn string_value(source: &Source, node: Node) -> Option<String> {
    let pieces = if node.kind() == "string" { vec![node] } else { named_children(node) };
    let mut value = String::new();
    for piece in pieces {
        let (open, close) = (piece.child(0)?, piece.child(piece.child_count() - 1)?);
        let prefix = source.of(open).to_lowercase();
        let content = source.text.get(open.end_byte()..close.start_byte());
        if value.is_empty() {
            value.push(if prefix.contains('b') { 'b' } else { 's' });
        }
        value += &match content {
            _ if prefix.contains('f') && content.contains(['{', '}']) => return None,
            _ if prefix.contains('r') => content.replace('\\', "\\x5c"),
            _ => unescaped(&content),
        };
    }
    Some(value)
}

/// Spells a backslash that stands for itself in one way, and an escaped quote as a plain one.
fn unescaped(content: &str) -> String {
    let (mut value, mut characters) = (String::new(), content.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            None => value.push(character),
            Some('\\') => value += "\\x5c",
            Some(quote @ ('\'' | '"')) => value.push(quote),
            Some(escape) if "\r\nabfnrtvxNuU01234567".contains(escape) => value.extend(['\\', escape]),
            Some(plain) => value += &format!("\\x5c{plain}"),
        }
    }
    value
}

fn imports(source: &Source, node: Node) -> Option<Vec<Import>> {
    let opening = match node.kind() {
        "import_statement" => "import".to_owned(),
        "import_from_statement" => format!("from {} import", source.field(node, "module_name")),
        "expression_statement" => return exports(source, node.named_child(0)?),
        _ => return None,
    };
    let items: Vec<_> = node.children_by_field_name("name", &mut node.walk()).collect();
    let import = |item: &Node| {
        let text = source.of(*item);
        let name = if item.kind() == "aliased_import" { words(&text).next_back() } else { words(&text).next() };
        Import { name: name.unwrap_or_default().to_owned(), statement: format!("{opening} {text}") }
    };
    let wildcard = Import { name: "*".to_owned(), statement: format!("{opening} *") };
    Some(if items.is_empty() { vec![wildcard] } else { items.iter().map(import).collect() })
}

/// `__all__`, when it is a plain list of names.
fn exports(source: &Source, node: Node) -> Option<Vec<Import>> {
    let (target, value) = source.grammar.assignment(node)?;
    if source.of(target) != "__all__" || !matches!(value.kind(), "list" | "tuple") {
        return None;
    }
    let export = |item: Node| {
        let name = words(&source.of(item)).next_back()?.to_owned();
        (item.kind() == "string").then_some(Import { name, statement: String::new() })
    };
    named_children(value).into_iter().map(export).collect()
}

fn altered(_: &Source, _: Node, _: Slot) -> Vec<Rewrite> {
    [("False", "altered"), ("True", "nudged")]
        .map(|(gently, name)| Rewrite {
            before: format!("{HELPER}(("),
            after: format!("), {gently})"),
            shown_as: Some(name),
        })
        .into()
}

/// The helper travels inside the edit, so that it also works in a child process that has no hook.
fn helper() -> String {
    let code = serde_json::json!(include_str!("altered.py"));
    format!(
        "(lambda b: b.__dict__.get('wouldfail_altered') or b.exec({code}, {{}}) or b.wouldfail_altered)(__import__('builtins'))"
    )
}

fn test(source: &Source, node: Node) -> Option<TestHead> {
    let is_group = node.kind() == "class_definition";
    let name =
        source.field(Some(node).filter(|it| is_group || it.kind() == "function_definition")?, "name").into_owned();
    let decorators = node.parent().map(|outer| decorators(source, outer)).unwrap_or_default();
    let first = named_children(node.child_by_field_name("body")?).into_iter().map(|it| source.of(it));
    let skips_itself = first
        .take(2)
        .any(|it| ["pytest.skip(", "self.skipTest(", "pytest.xfail("].iter().any(|call| it.starts_with(call)));
    let marker = decorators
        .iter()
        .find(|it| matches!(it.as_str(), "skip" | "skipif" | "skipIf" | "skipUnless" | "xfail" | "expectedFailure"));
    let skips_all = |it: &Node| {
        ["pytestmark", "pytest.skip("].iter().any(|start| source.of(*it).starts_with(start))
            && source.of(*it).contains("skip")
    };
    let has_module_mark = (source.mentions("pytestmark") || source.mentions("allow_module_level"))
        && named_children(source.root()).iter().any(skips_all);
    let marker =
        marker.cloned().or(has_module_mark.then(|| "skipif".to_owned())).or(skips_itself.then(|| "skip".to_owned()));
    (is_group || name.starts_with("test") && !decorators.iter().any(|it| it == "fixture")).then_some(TestHead {
        name,
        is_group,
        marker,
    })
}

fn assertion(source: &Source, node: Node) -> Option<Strength> {
    match node.kind() {
        "assert_statement" => Some(Strength::of_condition(&source.of(node.named_child(0)?))),
        "call" => match words(&source.callee(node)).next_back()? {
            "assertTrue" | "assert_" => Some(Strength::of_condition(&source.field(node, "arguments"))),
            "raises" | "warns" | "fail" | "deprecated_call" => Some(Strength::Exact),
            name => name.starts_with("assert").then(|| Strength::of_matcher(name)),
        },
        _ => None,
    }
}
