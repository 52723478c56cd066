//! Tells a Go test's own assertion from a failure that only passes on a crash.

use super::selection::Package;
use crate::runner::{Bench, Fault, Frame};
use crate::syntax::{Node, Source, ancestors, descendants, words};

/// The test was marked as failed, and no panic ended it.
pub const FAILURE: &str = "failure";
/// A subtest or a panic would have failed it anyway, so only the lines that it logged from can show an assertion.
pub const MIXED: &str = "output";
/// From the runtime, the race detector, net/http and testify.
const RELAYS: [&str; 8] = [
    "runtime error:",
    "interface conversion:",
    "assignment to entry in nil map",
    "race detected during execution",
    "http: panic serving",
    "http2: panic serving",
    "test panicked:",
    "should not panic",
];

/// Where each of a test's messages was logged.
pub fn frames(output: &str, package: &Package) -> Vec<Frame> {
    let frame = |line: &str| {
        let (file, rest) = line.trim_start().split_once(".go:")?;
        let line = rest.split_once(':')?.0.parse().ok().filter(|_| !file.contains([' ', '\t']))?;
        Some(Frame { file: package.path_of(&format!("{file}.go")), line, ..Frame::default() })
    };
    output.lines().filter_map(frame).take(20).collect()
}

pub fn is_assertion(fault: &Fault, bench: &Bench) -> bool {
    if !fault.is(FAILURE) && !fault.is(MIXED) || RELAYS.iter().any(|it| fault.message.contains(it)) {
        return false;
    }
    let (mut asserts, mut relays) = (false, false);
    for frame in &fault.frames {
        let Some(source) = bench.own_file(&frame.file).and_then(|path| crate::runner::shim::parse(bench, path)) else {
            continue;
        };
        let on_line = descendants(source.root()).filter(|it| it.start_position().row + 1 == frame.line as usize);
        for call in on_line.filter(|it| it.kind() == "call_expression") {
            let is_relay = passes_on_a_panic(&source, call);
            relays |= is_relay;
            asserts |= !is_relay && (source.grammar.assertion)(&source, call).is_some();
        }
    }
    asserts || fault.is(FAILURE) && !relays
}

/// Whether a call stands under `if r := recover(); r != nil`, or is in a helper that does nothing but that.
fn passes_on_a_panic(source: &Source, call: Node) -> bool {
    let is_under_recover = |call: Node| {
        let recovers = |function: Node| source.of(function).contains("recover()");
        let guard = ancestors(call).find(|it| it.kind() == "if_statement");
        source.function_around(call).is_some_and(recovers)
            && guard.is_some_and(|guard| {
                let (condition, text) = (source.field(guard, "condition"), source.of(guard));
                let Some(tested) = condition.split(" && ").find_map(|it| it.strip_suffix(" != nil")) else {
                    return false;
                };
                let scope = source.function_around(call).map_or(text, |function| source.of(function));
                tested == "recover()"
                    || [":=", "="].iter().any(|it| scope.contains(&format!("{tested} {it} recover()")))
            })
    };
    let callee = source.callee(call);
    let helper = descendants(source.root())
        .find(|it| it.kind() == "function_declaration" && source.field(*it, "name") == callee);
    let is_failing = |it: &Node| it.kind() == "call_expression" && (source.grammar.assertion)(source, *it).is_some();
    let failures: Vec<_> = helper.into_iter().flat_map(descendants).filter(is_failing).collect();
    let only_logs = words(&callee).next_back().is_some_and(|name| name.starts_with("Log"));
    !only_logs && is_under_recover(call) || !failures.is_empty() && failures.into_iter().all(is_under_recover)
}
