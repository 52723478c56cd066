//! Code that cannot run on this machine, because a guard keeps it for another platform.

use super::{Inert, Node, Source, named_children, words};

const SYSTEMS: &str = "linux darwin macos windows win32 win nt cygwin msys freebsd openbsd netbsd dragonfly solaris sunos \
    aix android ios plan9 js wasm wasi wasip1 emscripten java posix unix";
const ARCHITECTURES: &str = "amd64 x86_64 arm64 aarch64 386 x86 arm wasm32 riscv64 s390x ppc64 ppc64le mips";
const PROBES: [&str; 6] =
    ["sys.platform", "os.name", "platform.system()", "process.platform", "os.platform()", "runtime.GOOS"];

/// Whether a platform's name means this machine. `None` if it names no platform.
fn is_here(name: &str) -> Option<bool> {
    let name = name.to_lowercase();
    let here = [std::env::consts::OS, std::env::consts::ARCH, "posix", "unix"];
    let alias = match name.as_str() {
        "darwin" => "macos",
        "amd64" => "x86_64",
        "arm64" => "aarch64",
        other => other,
    };
    SYSTEMS.split_whitespace().chain(ARCHITECTURES.split(' ')).any(|known| known == name).then(|| here.contains(&alias))
}

/// Why the block in this field of `parent` never runs here, if that is so.
pub fn dead_branch(source: &Source, parent: Node, field: &str) -> Option<Inert> {
    let condition = |node: Node<'_>| node.child_by_field_name("condition").and_then(|it| holds(source, it));
    if field == "consequence" && source.field(parent, "condition").ends_with("TYPE_CHECKING") {
        let is_bare = words(&source.field(parent, "condition")).all(|word| !matches!(word, "not" | "or"));
        return is_bare.then_some(Inert::Types);
    }
    let taken_earlier = match parent.kind() {
        "else_clause" | "elif_clause" => parent.parent().filter(|it| it.kind().starts_with("if_")).and_then(condition),
        _ if field == "alternative" => condition(parent),
        _ => None,
    };
    (taken_earlier == Some(true) || field == "consequence" && condition(parent) == Some(false))
        .then_some(Inert::Platform)
}

/// Whether a statement is a guard that always leaves its block on this machine, so that nothing after it runs.
pub fn always_leaves(source: &Source, statement: Node) -> bool {
    if !source.grammar.conditionals.contains(&statement.kind()) {
        return false;
    }
    let (grammar, arm) = (source.grammar, statement.child_by_field_name("consequence"));
    let leaves = |last: Node| grammar.returns.contains(&last.kind()) || grammar.raises.contains(&last.kind());
    let last = std::iter::successors(arm, |node| {
        (!leaves(*node) && node.kind() != "if_statement").then(|| named_children(*node).pop()).flatten()
    });
    statement.child_by_field_name("condition").and_then(|it| holds(source, it)) == Some(true)
        && last.take(3).any(leaves)
}

/// The value of a condition on this machine, where the platform alone decides it.
fn holds(source: &Source, node: Node) -> Option<bool> {
    let text = source.of(node);
    if text.len() > 300 {
        return None;
    }
    let operands = named_children(node);
    let operator = source.field(node, "operator");
    match (&*operator, &operands[..]) {
        ("and" | "&&", [left, right]) => all([holds(source, *left), holds(source, *right)]),
        ("or" | "||", [left, right]) => any([holds(source, *left), holds(source, *right)]),
        (_, [inner]) if text.starts_with('!') || node.kind() == "not_operator" => holds(source, *inner).map(|it| !it),
        (_, [inner]) if node.kind() == "parenthesized_expression" => holds(source, *inner),
        _ if text.starts_with("cfg!(") => cfg_holds(&text[5..text.len() - 1]),
        _ if PROBES.iter().any(|probe| text.starts_with(probe) || text.ends_with(probe))
            && !text.contains(" if ")
            && !text.contains('?') =>
        {
            let named: Vec<_> = text.split(['"', '\'']).skip(1).step_by(2).map(is_here).collect();
            let matches = if named.is_empty() { None } else { any(named) };
            matches.map(|it| it != (text.contains("!=") || text.contains(" not in ")))
        }
        _ if node.kind() == "identifier" => {
            let name = text.trim_matches('_').to_lowercase();
            let system = name.trim_start_matches("is").trim_start_matches("on").trim_start_matches('_');
            let is_constant = *text == text.to_uppercase() || system != name;
            (is_constant && matches!(system, "win" | "windows" | "win32") && is_set_from_platform(source, &text))
                .then_some(false)
        }
        _ => None,
    }
}

/// A flag such as `WIN` counts when it is imported, or set from a probe, and is not a parameter or a local.
fn is_set_from_platform(source: &Source, name: &str) -> bool {
    named_children(source.root()).into_iter().any(|node| {
        let imported = (source.grammar.imports)(source, node).is_some_and(|all| all.iter().any(|it| it.name == name));
        let assigned = source.grammar.assignment_in(source.grammar.unwrapped(node));
        imported
            || assigned.is_some_and(|(target, value)| {
                source.of(target) == name && PROBES.iter().any(|probe| source.of(value).contains(probe))
            })
    })
}

/// The value of a Rust `cfg` predicate, where the platform alone decides it.
pub fn cfg_holds(predicate: &str) -> Option<bool> {
    let predicate = predicate.trim();
    let Some((operator, rest)) = predicate.split_once('(') else {
        return match words(predicate).collect::<Vec<_>>()[..] {
            ["target_os" | "target_family" | "target_arch", name] | [name @ ("windows" | "unix")] => is_here(name),
            _ => None,
        };
    };
    let mut depth = 0;
    let at_top_comma = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    let operands: Vec<_> =
        rest.strip_suffix(')')?.split(at_top_comma).filter(|it| !it.trim().is_empty()).map(cfg_holds).collect();
    match operator.trim() {
        "all" => all(operands),
        "any" => any(operands),
        "not" => any(operands).map(|it| !it),
        _ => None,
    }
}

/// A Go file that its name or its build line keeps for another platform.
pub fn is_foreign_file(path: &str, text: &str) -> bool {
    let Some(stem) = path.strip_suffix(".go") else { return false };
    let name = stem.rsplit('/').next().unwrap_or(stem);
    let suffixes: Vec<_> = name.split('_').skip(1).collect();
    let named_elsewhere =
        suffixes.iter().rev().take(2).map_while(|it| is_here(it).map(|here| (*it, here))).any(|(name, here)| {
            !here && !matches!(name, "win" | "win32" | "nt" | "java" | "macos" | "x86" | "x86_64" | "aarch64")
        });
    let build_line =
        text.lines().take_while(|line| !line.starts_with("package ")).find_map(|line| line.strip_prefix("//go:build "));
    let tag = |tag: &str| tag.trim().strip_prefix('!').map_or(is_here(tag.trim()), |name| is_here(name).map(|it| !it));
    let built = build_line
        .filter(|line| !line.contains('('))
        .and_then(|line| any(line.split("||").map(|term| all(term.split("&&").map(tag)))));
    named_elsewhere || built == Some(false)
}

fn any(values: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let values: Vec<_> = values.into_iter().collect();
    if values.contains(&Some(true)) { Some(true) } else { values.iter().all(Option::is_some).then_some(false) }
}

fn all(values: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    any(values.into_iter().map(|value| value.map(|it| !it))).map(|it| !it)
}
