//! Log calls whose arguments have no side effects.

use super::{Node, Source, descend, words};

const LEVELS: &str = "debug info warn warning error exception critical trace log verbose fine print println printf \
    debugf infof warnf warningf errorf tracef debugcontext infocontext";
/// Calls that are taken to only read their operands.
const READERS: &str = "len str repr type int float round id format join isinstance sprintf sprint string tostring \
    stringify to_string display isenabledfor isdebugenabled system platform startswith lower size length error cfg time now since perf_counter monotonic elapsed \
    sorted sum min max abs bool keys values items getattr upper strip dumps isoformat";

/// Also the statement that gets a module its logger.
pub fn is_log_call(source: &Source, node: Node) -> bool {
    if let Some((target, value)) = source.grammar.assignment_in(node) {
        let gets_logger = source.grammar.calls.contains(&value.kind())
            && source.callee(value).to_lowercase().replace('_', "").ends_with("getlogger");
        return gets_logger
            && source.of(target).to_lowercase().contains("log")
            && source.function_around(node).is_none();
    }
    if !source.grammar.calls.contains(&node.kind()) {
        return false;
    }
    let callee = source.callee(node).to_lowercase();
    let is_logger = |name: &str| {
        let name = name.trim_matches('_');
        matches!(name, "log" | "logging" | "slog" | "klog" | "tracing" | "getlogger") || name.ends_with("logger")
    };
    let logs = match words(&callee).collect::<Vec<_>>()[..] {
        [.., "console", level] => matches!(level, "debug" | "trace"),
        [.., receiver, level] => is_logger(receiver) && listed(LEVELS, level),
        ["debug"] if !source.grammar.compiled && !source.grammar.indented => true,
        [level] => callee.ends_with('!') && matches!(level, "debug" | "info" | "warn" | "error" | "trace"),
        [] => false,
    };
    logs && only_looks(source, node, &|_| true)
}

/// Whether evaluating the parts of `node` that `enter` accepts changes nothing.
pub fn only_looks(source: &Source, node: Node, enter: &dyn Fn(Node) -> bool) -> bool {
    let grammar = source.grammar;
    descend(node, enter).filter(|inner| *inner != node && enter(*inner)).all(|inner| {
        // A macro's arguments are bare tokens, in which a call is a name before parentheses.
        let in_macro = inner.prev_sibling().filter(|name| inner.kind() == "token_tree" && name.kind() == "identifier");
        let callee = match in_macro {
            Some(name) => source.of(name),
            None if grammar.calls.contains(&inner.kind()) => source.callee(inner),
            None if inner.kind() == "pair" => return true,
            None => return !grammar.effects.contains(&inner.kind()) && grammar.assignment(inner).is_none(),
        };
        words(&callee.to_lowercase()).next_back().is_some_and(|name| {
            listed(READERS, name) || name == "get" && source.field(inner, "arguments").contains(['"', '\''])
        })
    })
}

fn listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|entry| entry == name)
}
