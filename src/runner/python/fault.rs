//! Whether a Python test failed as an assertion.

use crate::runner::{Bench, Fault};

/// Lines that fail whenever they run. In a handler, they only pass on the exception.
const ALWAYS_FAILING: [&str; 7] = [
    "assert False",
    "assert 0",
    "raise ",
    "self.assertTrue(False",
    "self.assertIsNone(e",
    "assert e is None",
    "assert not e",
];

pub fn is_assertion(fault: &Fault, bench: &Bench) -> bool {
    if fault.is("DocTestFailure")
        || fault.is("MultipleDoctestFailures") && !fault.message.contains("UnexpectedException")
    {
        return true;
    }
    let is_doctest = fault.message.starts_with("Failed doctest test");
    let is_matcher = fault.is("AssertionError") || fault.is("Failed") && !fault.message.starts_with("Timeout");
    if !is_matcher
        || is_doctest
        || matches!(fault.context.as_str(), "NameError" | "UnboundLocalError" | "ImportError" | "ModuleNotFoundError")
    {
        return is_doctest && fault.message.contains("\nExpected");
    }
    let Some(depth) = failing_test_frame(fault, bench) else { return false };
    let (line, below) = (bench.line_of(&fault.frames[depth]), &fault.frames[depth + 1..]);
    let gives_up = matches!(below, [only] if only.function == "fail") || line.contains(".fail(");
    let always_fails =
        gives_up || ALWAYS_FAILING.iter().any(|it| line.starts_with(it) || line.contains(&format!(": {it}")));
    (fault.context.is_empty() || !always_fails) && !relays_swallowed(fault, &line)
}

/// The depth of the project's innermost frame, if that is test code.
fn failing_test_frame(fault: &Fault, bench: &Bench) -> Option<usize> {
    let is_installed_copy = |file: &str| {
        let module = file.rsplit_once("-packages/").map(|(_, rest)| rest).filter(|rest| !rest.contains("/test"));
        module.and_then(|rest| rest.split(['/', '.']).next()).is_some_and(|name| bench.project.packages.contains(name))
    };
    let own = fault.frames.iter().enumerate().rev().find_map(|(depth, frame)| {
        let is_test = if is_installed_copy(&frame.file) { Some(false) } else { bench.is_test_code(&frame.file) };
        // A project may ship assertion helpers, or keep a test where no convention expects one.
        let is_helper = frame.function.starts_with("assert_")
            && frame.file.split(['/', '.']).any(|it| matches!(it.trim_start_matches('_'), "testing" | "testutils"));
        let is_outermost_test = frame.function.starts_with("test")
            && !fault.frames[..depth].iter().any(|it| bench.own_file(&it.file).is_some());
        Some((depth, is_test? || is_helper || is_outermost_test))
    });
    own.and_then(|(depth, is_test)| is_test.then_some(depth))
}

/// Whether a line fails only because a harness caught an exception and made a result of it.
fn relays_swallowed(fault: &Fault, line: &str) -> bool {
    fault.swallowed.iter().any(|(name, kind)| {
        let expects_none =
            [format!("not {name}.exception"), format!("{name}.exception is None"), format!("{name}.exit_code == 0")];
        let is_slip = ["TypeError", "AttributeError", "NameError", "UnboundLocalError", "KeyError", "IndexError"]
            .contains(&kind.as_str());
        expects_none.iter().any(|it| line.contains(it))
            || is_slip && line.contains(&format!("{name}.")) && !line.contains(".exception")
    })
}
