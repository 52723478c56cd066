//! Makes a Go expression give another value of its type. `helper.txt` does it by reflection, for any type.

use crate::syntax::{Node, Rewrite, Slot, Source, ancestors, hash_of, named_children, words};

const HELPER_PREFIX: &str = "wouldfailAlter";

pub fn altered(source: &Source, value: Node, slot: Slot) -> Vec<Rewrite> {
    let (Some(list), Some(function)) = (value.parent(), source.function_around(value)) else { return Vec::new() };
    let (types, values, text) = (result_types(source, function), named_children(list), source.of(value));
    // Each file of a package may get its own.
    let helper = format!("{HELPER_PREFIX}{:x}", hash_of(source.text.bytes()) as u32);
    if slot == Slot::Other {
        // Only a variable can be altered without knowing its type.
        let after = |name| Rewrite { shown_as: Some("altered"), ..Rewrite::around("", format!("; {helper}(&{name})")) };
        return Vec::from_iter(declared_variable(source, list).map(after));
    }
    let through = |types: &[String], change: String| {
        let names: Vec<_> = (0..types.len()).map(|nth| format!("wouldfail{nth}")).collect();
        let parameters: Vec<_> = names.iter().zip(types).map(|(name, declared)| format!("{name} {declared}")).collect();
        let before = format!(
            "func({}) ({}) {{ {change}; return {} }}(",
            parameters.join(", "),
            types.join(", "),
            names.join(", ")
        );
        Rewrite { before, after: ")".to_owned(), shown_as: Some("altered") }
    };
    let in_any_way = format!("{helper}(&wouldfail0)");
    if values.len() != types.len() {
        // One call gives all the results.
        let swallowed = types.last().filter(|it| *it == "error").map(|_| format!("wouldfail{} = nil", types.len() - 1));
        let results = types.iter().enumerate().filter(|(_, it)| *it != "error");
        let each: Vec<_> = results.map(|(nth, _)| format!("{helper}(&wouldfail{nth})")).collect();
        let changes = [each.join("; ")].into_iter().chain(swallowed).filter(|_| types.len() > 1);
        return changes.map(|it| through(&types, it)).collect();
    }
    let declared = &types[values.iter().position(|it| *it == value).unwrap_or(0)];
    let set = |change: &str| through(std::slice::from_ref(declared), change.to_owned());
    let is_zero = matches!(&*text, "nil" | "0" | "\"\"" | "false") || text.ends_with("{}");
    let gives_error =
        types.last().is_some_and(|it| it == "error") && values.last().is_some_and(|it| source.of(*it) != "nil");
    match declared.trim_end_matches(|c: char| c.is_ascii_digit()) {
        // A test that only sees no error has not asserted on the work before the return, or on the other results.
        "error" if text == "nil" && (values.len() > 1 || follows_work(list)) => Vec::new(),
        "error" if text == "nil" => vec![set(&format!("wouldfail0 = {helper}Error{{}}"))],
        "error" => vec![Rewrite { shown_as: Some("ignored"), ..set("wouldfail0 = nil") }],
        // Nobody reads the other results of a failure.
        _ if gives_error && (is_zero || is_in_branch(list)) => Vec::new(),
        "bool" => vec![Rewrite::around("!(", ")")],
        "string" => vec![set("wouldfail0 = \"~\""), Rewrite::around("(", ") + \"~\"")],
        "int" | "uint" | "float" | "byte" | "rune" | "time.Duration" => vec![set("wouldfail0++")],
        _ if is_zero => vec![set(&in_any_way)],
        _ => vec![
            set(&in_any_way),
            Rewrite { shown_as: Some("zeroed"), ..set(&format!("wouldfail0 = *new({declared})")) },
        ],
    }
}

/// The first variable of a `:=` that is a statement of its own.
fn declared_variable(source: &Source, statement: Node) -> Option<String> {
    let stands_alone = statement.kind() == "short_var_declaration" && statement.parent()?.kind() == "statement_list";
    let names = Some(source.field(statement, "left")).filter(|_| stands_alone)?;
    words(&names).find(|name| !matches!(*name, "_" | "err")).map(str::to_owned)
}

fn is_in_branch(values: Node) -> bool {
    ancestors(values).nth(3).is_some_and(|it| it.kind() == "if_statement")
}

/// Whether a plain statement comes just before the return of these values.
fn follows_work(values: Node) -> bool {
    let earlier =
        std::iter::successors(values.parent().and_then(|it| it.prev_named_sibling()), Node::prev_named_sibling);
    let mut kinds = earlier.filter(|it| !it.is_extra()).map(|it| it.kind());
    kinds.next().is_some_and(|kind| !["if_", "for_", "switch", "select"].iter().any(|it| kind.contains(it)))
}

fn result_types(source: &Source, function: Node) -> Vec<String> {
    let Some(result) = function.child_by_field_name("result") else { return Vec::new() };
    if result.kind() != "parameter_list" {
        return vec![source.of(result).into_owned()];
    }
    let of_declaration = |declaration: Node| {
        let names = declaration.children_by_field_name("name", &mut declaration.walk()).count();
        std::iter::repeat_n(source.field(declaration, "type").into_owned(), names.max(1))
    };
    named_children(result).into_iter().flat_map(of_declaration).collect()
}

/// The helper and its imports, for a file whose edits call it.
pub fn define_helper(source: &Source) -> Vec<(usize, String)> {
    let text = source.text.all();
    let name = words(&text).find(|word| word.starts_with(HELPER_PREFIX)).map(|it| it.trim_end_matches("Error"));
    let package = named_children(source.root()).into_iter().find(|it| it.kind() == "package_clause");
    let Some((name, package)) = name.zip(package) else { return Vec::new() };
    let imports = format!(r#"; import ({name}Reflect "reflect"; {name}Unsafe "unsafe"; {name}System "syscall")"#);
    vec![(package.end_byte(), imports), (source.text.bytes().len(), include_str!("helper.txt").replace("NAME", name))]
}
