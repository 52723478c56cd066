//! `<failure>` alone says little. Where its type or wording does not show an assertion, it is not one.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::runner::{Bench, Fault, Frame};

/// Parts of the names of types, in lower case.
const ASSERTION_TYPES: &str = "assert expectation comparisonfailure wantedbut argumentsaredifferent actualinvocations \
    nointeractionswanted verificationinorder xunit.sdk. conditionnotsatisfied spockcomparison testfailedexception";
/// From runners that give no type: NUnit, FluentAssertions, GoogleTest and jest.
const ASSERTION_WORDING: [&str; 4] = ["Expected", "Assert.", "Value of:", "Error: expect("];
/// What a matcher says when it only passes on an exception, or on a lack of time.
const RELAYS: &str = "Caused by:|Unexpected exception|unexpected exception|expected no Exception, got|\
    Failed asserting that exception of type|execution timed out|exceeded timeout of|Exception type was not an exact match|\
    Expecting code not to raise a throwable|does not implement|C++ exception|Expected: No Exception|Did not expect any exception";
/// PHP's own errors, which no test was waiting for.
const PHP_ERRORS: [&str; 5] =
    [" must be of type ", "Call to undefined ", "Call to a member function ", "Too few arguments ", "Undefined "];

pub fn is_assertion(fault: &Fault, bench: &Bench) -> bool {
    let own = |frame: Frame| {
        let is_it = |path: &&String| Path::new(path).ends_with(&frame.file) || Path::new(&frame.file).ends_with(path);
        let paths = bench.project.files.iter().filter(is_it);
        let path = paths.max_by_key(|path| {
            (Path::new(&frame.file).ends_with(path).then_some(path.len()), bench.is_test_code(path))
        })?;
        Some(Frame { file: path.clone(), ..frame })
    };
    // RSpec quotes the trace of an exception that it expected, with `#` before each line.
    let trace = fault.message.lines().filter(|line| !line.contains("  # ")).collect::<Vec<_>>().join("\n");
    let is_tests_own = |frame: Frame| {
        let code = std::fs::read(bench.root.join(&frame.file)).unwrap_or_default();
        bench.is_test_code(&frame.file) == Some(true)
            && !gives_up_in_a_catch(&String::from_utf8_lossy(&code), frame.line as usize)
    };
    fault.context.is_empty() && is_from_a_matcher(fault) && frames(&trace).find_map(own).is_none_or(is_tests_own)
}

fn is_from_a_matcher(fault: &Fault) -> bool {
    let text = fault.message.trim_start();
    let is_assertion_type = |text: &str| {
        let name = text.split_whitespace().next().unwrap_or_default().to_lowercase();
        ASSERTION_TYPES.split_whitespace().any(|it| name.contains(it)) || matches!(&*name, "require" | "check")
    };
    match fault.types.first() {
        // `assertAll` lists what it caught, exceptions too.
        Some(kind) if kind.contains("MultipleFailures") => {
            text.split(['\t', '\n']).any(|part| part.contains("Error: ") && is_assertion_type(part))
                || text.contains("-- failure 1 --")
        }
        Some(kind) => is_assertion_type(kind) && !is_relay(text),
        None => {
            let is_worded =
                text.lines().take(2).any(|line| ASSERTION_WORDING.iter().any(|it| line.trim_start().starts_with(it)));
            let names_exception = text.split([':', ' ']).next().is_some_and(|it| it.ends_with("Exception"));
            (is_assertion_type(text) || is_worded && !names_exception) && !is_relay(text)
        }
    }
}

fn is_relay(text: &str) -> bool {
    // RSpec's `raise_error` got the right class with other words, or got another class.
    let raised = text.split_once(", got #<").filter(|_| text.contains(" with backtrace:"));
    let is_other_class = raised.is_some_and(|(expected, got)| {
        !expected.contains(&format!("expected {} ", got.split([' ', '>']).next().unwrap_or(got).trim_end_matches(':')))
    });
    // PHPUnit's `expectExceptionMessage` names no class.
    let received = text.split_once("that exception message '").and_then(|(_, rest)| rest.split("' ").next());
    let is_php_error = received.is_some_and(|message| PHP_ERRORS.iter().any(|it| message.contains(it)));
    // PHPUnit says that an exception "is thrown" when none was.
    is_other_class || is_php_error || RELAYS.split('|').any(|it| text.contains(it)) && !text.contains("\" is thrown.")
}

/// As in `catch (Exception e) { fail(e.getMessage()); }`. It goes by the text, since PHP and C# have no grammar here.
fn gives_up_in_a_catch(code: &str, line: usize) -> bool {
    static PATTERNS: LazyLock<Option<(Regex, Regex)>> = LazyLock::new(|| {
        Regex::new(r"(?-u:\b)[Ff]ail *\(").ok().zip(Regex::new(r"(?-u:\b)catch\s*(\([^{;]*)?\{").ok())
    });
    let Some((fail, catch)) = &*PATTERNS else { return false };
    let start: usize = code.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let Some(call) = code[start..].lines().next().and_then(|text| fail.find(text)) else { return false };
    let before = &code[..start + call.start()];
    let step = |depth: usize, brace: &str| if brace == "{" { Some(depth + 1) } else { depth.checked_sub(1) };
    let is_still_open = |block: &str| block.matches(['{', '}']).try_fold(0, step).is_some();
    catch.find_iter(before).any(|opening| is_still_open(&before[opening.end()..]))
}

/// The files in a stack trace, innermost first. A JVM frame names only the file, so its package is added.
fn frames(trace: &str) -> impl Iterator<Item = Frame> {
    static FRAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let jvm = r"at (?:[^ (]*/)?([a-z0-9_.]+\.)?[A-Z][^(\n]*\(";
        Regex::new(&format!(r"(?:{jvm})?([A-Za-z0-9_./\\-]+\.[a-z]+):(?:line )?([0-9]+)")).ok()
    });
    FRAME.iter().flat_map(|pattern| pattern.captures_iter(trace)).map(|found| {
        let package = found.get(1).map_or(String::new(), |it| it.as_str().replace('.', "/"));
        let file = package + found[2].replace('\\', "/").trim_start_matches("./");
        Frame { file, line: found[3].parse().unwrap_or(0), ..Frame::default() }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matchers_are_told_from_exceptions_and_from_matchers_that_relay_one() {
        let phpunit = r"PHPUnit\Framework\ExpectationFailedException";
        let cases = [
            (true, phpunit, "Failed asserting that exception of type \"E\" is thrown."),
            (false, phpunit, "Failed asserting that exception of type \"TypeError\" matches expected exception \"E\"."),
            (true, "", "Assert.Equal() Failure: Values differ"),
            (true, "", "  Expected: 5\n  But was:  4"),
            (false, "", "System.FormatException : Expected a digit\nExpected a digit"),
            (true, "org.mockito.exceptions.verification.TooFewActualInvocations", "Wanted 2 times"),
            (false, "java.lang.NullPointerException", "assert"),
            (false, "", "exit status 1"),
        ];
        for (expected, kind, message) in cases {
            let types = Vec::from_iter((!kind.is_empty()).then(|| kind.to_owned()));
            assert_eq!(
                is_from_a_matcher(&Fault { types, message: message.to_owned(), ..Fault::default() }),
                expected,
                "{message}"
            );
        }
    }

    #[test]
    fn only_a_fail_inside_a_catch_gives_up() {
        let code = "try {\n Run();\n Assert.Fail();\n}\ncatch\n{\n if (a) { b(); }\n Assert.Fail();\n Assert.True(c);\n}\nfail();";
        assert_eq!(Vec::from_iter((0..20).filter(|&line| gives_up_in_a_catch(code, line))), [8]);
    }
}
