//! Tells a test's own assertion from the failures that JavaScript's matchers dress up as one.

use std::path::Path;

use crate::change::FileRole;
use crate::runner::{Bench, Fault, Frame};
use crate::syntax::{Node, Source, ancestors, descendants, named_children, words};
use crate::text::Text;

const ASSERTION_TYPES: [&str; 6] = [
    "AssertionError",
    "JestAssertionError",
    "AssertError",
    "ExpectationError",
    "ERR_ASSERTION",
    "TestingLibraryElementError",
];
/// How the messages begin of matchers that throw a plain `Error`.
const PLAIN_MATCHERS: [&str; 7] = [
    "expect(",
    "expect.assertions(",
    "expect.hasAssertions(",
    "Snapshot ",
    "expected number of assertions",
    "expected any number of assertion",
    "plan expected ",
];
/// What a matcher says when all it has seen is that the code threw.
const RELAYS: [&str; 9] = [
    ").not.toThrow",
    "promise rejected instead of resolved",
    "instead of resolving",
    "to not throw",
    "got unwanted exception",
    "got unwanted rejection",
    "to be fulfilled but it was rejected",
    "not to be rejected but it was",
    "not to throw",
];
/// The engine's own errors, which no test was waiting for.
const ENGINE_ERRORS: [&str; 12] = [
    " is not a function",
    " is not defined",
    " is not a constructor",
    " is not iterable",
    "Cannot read propert",
    "Cannot set propert",
    "Cannot destructure ",
    "Cannot convert undefined",
    "Cannot use 'in' operator",
    " before initialization",
    "\" argument must be of type ",
    "Maximum call stack size",
];

pub fn is_assertion(fault: &Fault, bench: &Bench) -> bool {
    let is_typed = ASSERTION_TYPES.iter().any(|kind| fault.is(kind));
    let Some((test_file, stack)) = fault.frames.split_first() else { return false };
    let is_plain = PLAIN_MATCHERS.iter().any(|start| fault.message.starts_with(start)) || is_from_supertest(stack);
    if !(is_typed || is_plain) || relays_an_exception(fault) {
        return false;
    }
    let is_installed = |file: &str| Path::new(file).is_absolute() || file.contains("node_modules/");
    match stack.iter().rev().find(|frame| !is_installed(&frame.file)) {
        Some(frame) if frame.file == test_file.file || is_test_code(&frame.file, bench) => {
            !is_hollow(fault, frame, bench).unwrap_or(false)
        }
        Some(_) => false,
        // A matcher that waited has lost its caller. A bare `assert` with no caller is a dependency's own.
        None => !fault.is("ERR_ASSERTION") || fault.message.starts_with("Missing expected rejection"),
    }
}

fn is_from_supertest(stack: &[Frame]) -> bool {
    stack.iter().any(|frame| frame.file.contains("node_modules/supertest/") && frame.function.contains("._assert"))
}

/// Compiled tests are known by their path inside the build folder.
fn is_test_code(path: &str, bench: &Bench) -> bool {
    let inside_build = path.split_once("dist/").map_or(path, |(_, rest)| rest);
    [path, inside_build].iter().any(|path| bench.project.roles.of_path(path) == FileRole::Test)
}

fn relays_an_exception(fault: &Fault) -> bool {
    let opening = fault.message.lines().take(3).collect::<String>().to_lowercase();
    let side = |starts: &[&str]| -> String {
        let lines = fault.message.lines().map(str::trim_start);
        lines.filter(|line| starts.iter().any(|start| line.starts_with(start))).collect()
    };
    let (expected, received) = (side(&["Expected", "- "]), side(&["Received", "Error message", "+ "]));
    let is_surprise = |text: &str| received.contains(text) && !expected.contains(text);
    RELAYS.iter().any(|phrase| opening.contains(&phrase.to_lowercase()))
        || opening.contains("matcher error: received value must be a function")
        || ENGINE_ERRORS.into_iter().any(is_surprise)
        || is_surprise("ReferenceError")
        || received.contains("constructor: TypeError") && !expected.contains("TypeError")
}

/// Whether the assertion only gives up in a `catch`, or only finds that an import is undefined.
fn is_hollow(fault: &Fault, frame: &Frame, bench: &Bench) -> Option<bool> {
    let source = Source::parse(&frame.file, Text::new(std::fs::read(bench.root.join(&frame.file)).ok()?))?;
    let is_here = |node: &Node| source.text.lines_of(&node.byte_range()).contains(&frame.line);
    let chains: Vec<_> = descendants(source.root())
        .filter(|it| is_here(it) && (source.grammar.assertion)(&source, *it).is_some())
        .collect();
    let gives_up = |chain: &Node| {
        let text = source.of(*chain);
        let always_fails = [".fail(", ".unreachable(", "(false)", "(false,", "(true).toBe"];
        let is_caught = || ancestors(*chain).any(|above| above.kind() == "catch_clause");
        always_fails.iter().any(|it| text.contains(it) && (it.starts_with('.') || has_only_literals(*chain)))
            && is_caught()
    };
    let saw_undefined = ["Received: undefined", "Expected: undefined", "Received: \"undefined\"", "value: undefined"]
        .iter()
        .any(|it| fault.message.contains(it));
    let reads_missing_export = |chain: &Node| {
        let mut operands = descendants(*chain)
            .filter(|it| {
                it.kind() == "arguments"
                    && !ancestors(*it).take_while(|up| up != chain).any(|up| up.kind() == "arguments")
            })
            .flat_map(named_children);
        saw_undefined && operands.any(|operand| is_missing_export(&source, operand, frame, bench))
    };
    Some(!chains.is_empty() && chains.iter().all(|chain| gives_up(chain) || reads_missing_export(chain)))
}

fn has_only_literals(chain: Node) -> bool {
    let operands = descendants(chain).filter(|it| it.kind() == "arguments").filter_map(|it| it.named_child(0));
    operands.into_iter().all(|it| matches!(it.kind(), "true" | "false"))
}

/// An imported name, or a member of an imported module, that the module it comes from does not export.
fn is_missing_export(source: &Source, operand: Node, frame: &Frame, bench: &Bench) -> bool {
    let text = source.of(operand);
    let path: Vec<_> = text.trim_start_matches("typeof ").split('.').collect();
    let (binding, name) = (path[0], path[path.len() - 1]);
    if path.len() > 2 || !path.iter().all(|part| words(part).next() == Some(part)) {
        return false;
    }
    let origin = |node: Node| {
        let (pattern, from) = match node.kind() {
            "import_statement" => (node.named_child(0)?, node.child_by_field_name("source")?),
            "variable_declarator" => {
                let (pattern, value) = source.grammar.assignment(node)?;
                let loads = ["require(", "await import("].iter().any(|it| source.of(value).starts_with(it));
                (pattern, descendants(value).find(|it| loads && it.kind() == "string")?)
            }
            _ => return None,
        };
        let pattern = source.of(pattern);
        let is_whole_module = !pattern.contains('{');
        let binds = words(&pattern).any(|word| word == binding) && is_whole_module == (path.len() == 2);
        binds.then(|| (source.grammar.string_value)(source, from))?
    };
    descendants(source.root()).find_map(origin).is_some_and(|from| !may_export(&from, name, frame, bench))
}

/// A module that cannot be found from here is taken not to.
fn may_export(specifier: &str, name: &str, importer: &Frame, bench: &Bench) -> bool {
    let base = bench.root.join(&importer.file).with_file_name(specifier.trim_end_matches(".js"));
    let endings = ["", ".js", ".ts", ".jsx", ".tsx", "/index.js", "/index.ts"];
    let text = endings.iter().find_map(|ending| std::fs::read(format!("{}{ending}", base.display())).ok());
    let Some(module) = text.and_then(|bytes| Source::parse("module.tsx", Text::new(bytes))) else { return false };
    let exports =
        |statement: &Node| ["export", "module.exports"].iter().any(|it| module.of(*statement).starts_with(it));
    let statements = named_children(module.root());
    statements.into_iter().filter(exports).any(|statement| {
        let heads = crate::syntax::descend(statement, |it| it.kind() != "statement_block");
        heads.into_iter().any(|it| it.child_count() == 0 && module.of(it) == name)
    })
}
