//! Tells a Rust test's own assertion from any other panic, by its message and the source at its location.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::CARGO;
use crate::runner::shim::{self, BUILD_ERROR, Shim, UNALTERED};
use crate::runner::{Bench, Fault, Frame};
use crate::syntax::{Inert, Node, Outline, Source, ancestors, descendants, words};

const PANIC: &str = "panic";
const DOCTEST_PANIC: &str = "panic in a doctest";
/// The harness expected a panic or a compile error, and it did not come as described.
const UNMET: &str = "unmet expectation";
const UNMET_SIGNS: [&str; 3] =
    ["did not panic as expected", "but it's marked `should_panic`", "but it's marked `compile_fail`"];
/// How the standard library's own panics start.
const RUNTIME_PANICS: &str = "called `Option::|called `Result::unwrap()|index out of bounds|attempt to |range |slice index|\
    byte index|begin <= end|no entry found|already borrowed|already mutably|RefCell already|capacity overflow|\
    internal error: entered|not implemented|not yet implemented|key not found";
/// What a test says when it passes on a panic of another thread, or of one case of many.
const FORWARDED: [&str; 5] =
    ["Any { .. }", "a scoped thread panicked", "JoinError::Panic", "Test failed: ", "[quickcheck] TEST FAILED"];
/// Libraries that panic in their own source: insta, expect-test, mockall, assert_cmd, snapbox and proptest.
const LIBRARY_ASSERTIONS: &str = "snapshot assertion|expect test failed|Expectation(|No matching expectation|\
    Unexpected stdout|Unexpected stderr|Unexpected success|Unexpected return code|---- expected:|Test failed: assertion failed";

/// `output` is what the test printed, and `verdict` what the harness added.
pub fn of_test(shim: &Shim, workspace: &Path, name: &str, output: &str, verdict: &str) -> Fault {
    static PANICKED: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"thread '.*' (?:\([0-9]+\) )?panicked at (.+):([0-9]+):([0-9]+):\n").ok());
    let found: Vec<_> = PANICKED.iter().flat_map(|pattern| pattern.captures_iter(output)).collect();
    let panic = |nth: usize| {
        let (place, end) = (found.get(nth)?, found.get(nth + 1).map_or(output.len(), |next| next.get_match().start()));
        let lines = output[place.get_match().end()..end].lines();
        let message: Vec<_> =
            lines.take_while(|it| !it.starts_with("note: run with") && *it != "stack backtrace:").collect();
        let frame = Frame {
            file: shim.relative(&workspace.join(&place[1])),
            line: place[2].parse().ok()?,
            column: place[3].parse().ok()?,
            ..Frame::default()
        };
        Some((frame, message.join("\n").trim().to_owned()))
    };
    let last = found.len().checked_sub(1).and_then(panic);
    let is_forwarded = |message: &str| {
        FORWARDED.iter().any(|it| message.contains(it))
            || message.starts_with("assertion failed") && message.ends_with(".is_ok()")
    };
    let cause = if last.as_ref().is_some_and(|(_, message)| is_forwarded(message)) { panic(0) } else { last };
    let fault = |kind, message: &str| shim::fault(CARGO.name, kind, message);
    match cause {
        // The code under test may have caught this panic, and the test then fails on what it makes of it.
        _ if output.contains(UNALTERED) => fault(PANIC, UNALTERED),
        _ if UNMET_SIGNS.iter().any(|it| verdict.contains(it) || output.ends_with(&format!("{it}."))) => {
            fault(UNMET, if verdict.is_empty() { output } else { verdict })
        }
        _ if output.ends_with("Couldn't compile the test.") => fault(BUILD_ERROR, output),
        Some((_, message)) if verdict.starts_with("panic did not contain") && !is_from_runtime(&message) => {
            fault(UNMET, verdict)
        }
        Some((frame, message)) => Fault {
            frames: vec![frame],
            ..fault(if name.contains("(line ") { DOCTEST_PANIC } else { PANIC }, &message)
        },
        None if output.contains("expect test failed") => fault(UNMET, output),
        None => fault("error", &format!("{output}{verdict}")),
    }
}

fn is_from_runtime(message: &str) -> bool {
    RUNTIME_PANICS.split('|').any(|it| message.starts_with(it))
}

pub fn is_assertion(fault: &Fault, bench: &Bench) -> bool {
    let (Some(frame), message) = (fault.frames.first(), fault.message.as_str()) else { return fault.is(UNMET) };
    if LIBRARY_ASSERTIONS.split('|').any(|it| message.contains(it)) && !is_from_runtime(message) {
        return true;
    }
    let source = bench.own_file(&frame.file).and_then(|path| shim::parse(bench, path));
    let call = source.as_ref().and_then(|source| call_at(source, frame));
    let (Some(source), Some(call)) = (&source, call) else {
        // A doctest's own panic has a location that is made up. What `expect` says ends in the error that it got.
        let is_in_example = source.is_some() || frame.file.contains("doctest") || frame.file.ends_with(".md");
        let is_plain = !is_from_runtime(message) && !message.contains(": ") || message.starts_with("assertion");
        return fault.is(DOCTEST_PANIC) && is_in_example && (is_plain || message.contains("unwrap_err()"));
    };
    if !is_test_code(bench, &frame.file, source, call) {
        return false;
    }
    let callee = if call.child_count() == 0 { source.of(call) } else { source.callee(call) };
    let callee = callee.rsplit_once("::<").map_or(&*callee, |(name, _)| name);
    match words(callee).next_back().unwrap_or_default() {
        "unwrap" | "expect" | "todo" | "unimplemented" => false,
        "unwrap_err" | "expect_err" => true,
        "panic" | "unreachable" => !only_unwraps(source, call),
        name if name.contains("assert") && call.kind() != "call_expression" => true,
        // The panic is inside a macro, or a function that blames its caller.
        name => !is_from_runtime(message) && (name.starts_with("assert") || is_defined_by_tests(bench, name)),
    }
}

/// The call or macro that a panic's line and column point at. For a method, they point at its name.
fn call_at<'s>(source: &'s Source, frame: &Frame) -> Option<Node<'s>> {
    let column = frame.column.checked_sub(1)?;
    let line = Some(frame.line).filter(|it| *it <= source.text.line_count())?;
    let at = source.text.line_start(line) + source.text.line(line).char_indices().nth(column)?.0;
    let name = source.root().descendant_for_byte_range(at, at + 1).filter(|it| it.start_byte() == at)?;
    let call =
        ancestors(name).take(4).find(|it| source.grammar.calls.contains(&it.kind()) || it.kind() == "token_tree")?;
    // Inside a macro's arguments there are only tokens.
    Some(if call.kind() == "token_tree" { name } else { call }).filter(|_| name.kind().ends_with("identifier"))
}

fn is_test_code(bench: &Bench, path: &str, source: &Source, node: Node) -> bool {
    let is_inline = || {
        let outline = Outline::of(source);
        outline.inert.iter().any(|(span, why)| *why == Inert::TestCode && span.contains(&node.start_byte()))
    };
    bench.is_test_code(path) == Some(true) || is_inline() || is_test_module(bench, path)
}

/// Whether the file is declared as `#[cfg(test)] mod name;`.
fn is_test_module(bench: &Bench, path: &str) -> bool {
    let module = Path::new(path.trim_end_matches("/mod.rs")).with_extension("");
    let (name, folder) = (module.file_name().unwrap_or_default().display(), module.with_file_name(""));
    let Ok(declared) = Regex::new(&format!(r"#\[cfg\(test\)\]\s*(#\[.*\]\s*)*(pub\S* )?mod {name};")) else {
        return false;
    };
    let parents = ["lib.rs", "main.rs", "mod.rs"].map(|it| folder.join(it));
    let mut parents = parents.into_iter().chain([folder.with_extension("rs")]);
    parents.any(|parent| std::fs::read_to_string(bench.root.join(parent)).is_ok_and(|text| declared.is_match(&text)))
}

fn is_defined_by_tests(bench: &Bench, name: &str) -> bool {
    let defines = |path: &String| {
        let source = std::fs::read_to_string(bench.root.join(path)).is_ok_and(|text| {
            [format!("fn {name}"), format!("macro_rules! {name}")].iter().any(|it| text.contains(it))
        });
        let Some(source) = source.then(|| shim::parse(bench, path)).flatten() else { return false };
        let is_it =
            |it: &Node| matches!(it.kind(), "function_item" | "macro_definition") && source.field(*it, "name") == name;
        descendants(source.root()).filter(is_it).any(|it| {
            let text = source.of(it);
            (text.contains("assert") || text.contains("panic!") && !text.contains("Err("))
                && is_test_code(bench, path, &source, it)
        })
    };
    bench.project.files.iter().filter(|path| path.ends_with(".rs")).any(defines)
}

/// Whether a `panic!` is `unwrap` written out: all that it answers to is that a value is `Err` or `None`.
fn only_unwraps(source: &Source, panic: Node) -> bool {
    let deciding = ["match_arm", "closure_expression", "let_declaration", "if_expression", "function_item"];
    let Some(above) = ancestors(panic).find(|it| deciding.contains(&it.kind())) else { return false };
    let is_any = |pattern: &str, variants: [&str; 2]| {
        variants
            .iter()
            .filter_map(|it| pattern.strip_prefix(it))
            .any(|inside| !inside.contains(char::is_uppercase) && !inside.contains(" if "))
    };
    match above.kind() {
        "match_arm" => {
            // Beside an arm that passes one particular value, this is a comparison.
            let arms = above.parent().map_or(0, |block| crate::syntax::named_children(block).len());
            is_any(&source.field(above, "pattern"), ["Err(", "None"]) && arms == 2
        }
        "closure_expression" => {
            ancestors(above).nth(1).is_some_and(|call| source.callee(call).ends_with("unwrap_or_else"))
        }
        "let_declaration" => is_any(&source.field(above, "pattern"), ["Ok(", "Some("]),
        "if_expression" => source
            .field(above, "condition")
            .strip_prefix("let ")
            .is_some_and(|it| is_any(it.split(" = ").next().unwrap_or(it), ["Err(", "None"])),
        _ => false,
    }
}
