//! The compiler refuses an unused import, variable or label, which undoing a change easily leaves behind.

use std::collections::HashSet;

use super::{package_name, values};
use crate::syntax::{Node, Source, ancestors, descendants, words};

pub fn mend(source: &Source) -> Vec<(usize, String)> {
    let nodes: Vec<_> = descendants(source.root()).collect();
    let qualifier = |node: &Node| {
        let name = node.child_by_field_name(if node.kind() == "qualified_type" { "package" } else { "operand" })?;
        Some(source.of(name).into_owned())
    };
    let qualifiers: HashSet<_> = nodes.iter().filter_map(qualifier).collect();
    let imports: Vec<_> =
        nodes.iter().filter(|it| it.kind() == "import_spec").map(|it| package_name(source, *it)).collect();
    let mut insertions = values::define_helper(source);
    for &node in &nodes {
        match node.kind() {
            "import_spec" if is_unused(source, node, &qualifiers, &imports) => {
                insertions.extend(match node.child_by_field_name("name") {
                    Some(alias) => vec![(alias.start_byte(), "_ /*".to_owned()), (alias.end_byte(), "*/".to_owned())],
                    None => vec![(node.start_byte(), "_ ".to_owned())],
                });
            }
            "short_var_declaration" | "var_spec" | "range_clause" => insertions.extend(use_variables(source, node)),
            "type_case" | "default_case" => insertions.extend(use_switched(source, node)),
            "labeled_statement" => insertions.extend(use_label(source, node)),
            _ => {}
        }
    }
    insertions
}

fn is_unused(source: &Source, spec: Node, qualifiers: &HashSet<String>, imports: &[String]) -> bool {
    let (name, path) = (package_name(source, spec), source.field(spec, "path"));
    // A package need not be named after its path. It may be behind any name that is used and never declared.
    let is_unexplained = |used: &&String| {
        let mut mentions =
            descendants(source.root()).filter(|it| it.kind() == "identifier" && source.of(*it) == **used);
        let is_operand = |it: Node| it.parent().is_some_and(|above| above.child_by_field_name("operand") == Some(it));
        !imports.contains(used) && words(used).eq([used.as_str()]) && mentions.all(is_operand)
    };
    let is_known = spec.child_by_field_name("name").is_some() || !path.contains(['.', '-']);
    let may_be_it = |used: &String| path.to_lowercase().replace(['-', '_', '.'], "").contains(&used.to_lowercase());
    let is_used = qualifiers.contains(&name)
        || !is_known && qualifiers.iter().filter(|it| may_be_it(it)).any(|it| is_unexplained(&it));
    name != "*" && name != "C" && !is_used
}

/// `; _ = x` for each variable of a declaration inside a function. It does no harm to one that is used.
fn use_variables(source: &Source, node: Node) -> Option<(usize, String)> {
    source.function_around(node)?;
    let names = match node.kind() {
        "var_spec" => node.children_by_field_name("name", &mut node.walk()).map(|it| source.of(it) + " ").collect(),
        "range_clause" if !source.of(node).contains(":=") => return None,
        _ => source.field(node, "left").into_owned(),
    };
    let statement =
        ancestors(node).find(|it| it.kind() == "var_declaration").filter(|_| node.kind() == "var_spec").unwrap_or(node);
    let scope = ancestors(statement).find(|it| it.kind() != "for_clause")?;
    let uses: String = words(&names).filter(|name| *name != "_").map(|name| format!("; _ = {name}")).collect();
    match scope.kind() {
        _ if uses.is_empty() => None,
        "statement_list" => Some((statement.end_byte(), uses)),
        _ => {
            let body = scope.child_by_field_name("consequence").or_else(|| scope.child_by_field_name("body"))?;
            Some((body.start_byte() + 1, uses + ";"))
        }
    }
}

/// The `v` of `switch v := x.(type)`.
fn use_switched(source: &Source, case: Node) -> Option<(usize, String)> {
    let name = source.of(case.parent()?.child_by_field_name("alias")?);
    let colon = case.children(&mut case.walk()).find(|it| it.kind() == ":")?;
    Some((colon.end_byte(), format!(" _ = {name};")))
}

fn use_label(source: &Source, statement: Node) -> Option<(usize, String)> {
    let label = source.field(statement, "label");
    let mentions = words(&source.of(source.function_around(statement)?)).filter(|word| *word == label).count();
    (mentions == 1).then(|| (statement.start_byte(), format!("if false {{ goto {label} }}; ")))
}
