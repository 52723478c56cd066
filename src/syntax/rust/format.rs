//! `format!("{x}")` and `format!("{}", x)` are one thing: a template, and the variables that fill it.

use crate::syntax::{Node, Source, words};
use crate::text::Span;

const MACROS: &str = "format format_args write writeln print println eprint eprintln panic unreachable bail anyhow ensure \
    assert assert_eq assert_ne";

struct Template<'s> {
    /// With `{@}` for each hole that a plain variable fills.
    text: String,
    variables: Vec<Span>,
    /// The commas and names of the arguments that are among those variables.
    absorbed: Vec<Node<'s>>,
}

/// The text of a format string without its variables, and where they stand.
pub fn interpolation(source: &Source, string: Node) -> Option<(String, Vec<Span>)> {
    template(source, string).map(|it| (it.text, it.variables))
}

/// Whether a token is already accounted for by the format string before it.
pub fn is_absorbed(source: &Source, token: Node) -> bool {
    // Asked of every name, and finding a parent is slow.
    let is_listed = token.kind() == "," || source.text.bytes()[..token.start_byte()].trim_ascii_end().ends_with(b",");
    let is_in_macro = is_listed && token.parent().is_some_and(|it| it.kind() == "token_tree" && it.child_count() < 60);
    let mut earlier = std::iter::successors(Some(token).filter(|_| is_in_macro), Node::prev_sibling);
    let string = earlier.find(|it| it.kind() == "string_literal");
    string.and_then(|it| template(source, it)).is_some_and(|it| it.absorbed.contains(&token))
}

fn template<'s>(source: &Source, string: Node<'s>) -> Option<Template<'s>> {
    let list = string.parent().filter(|it| it.kind() == "token_tree" && string.kind() == "string_literal")?;
    let name = source.of(list.prev_sibling().filter(|it| it.kind() == "!")?.prev_sibling()?);
    let name = words(&name).next_back().filter(|name| MACROS.split_whitespace().any(|it| it == *name))?;
    let tokens: Vec<_> = list.children(&mut list.walk()).filter(|it| !it.is_extra()).collect();
    let inside = tokens.get(1..tokens.len() - 1)?;
    let place = match name {
        "assert_eq" | "assert_ne" => 2,
        "write" | "writeln" | "assert" | "ensure" => 1,
        _ => 0,
    };
    let mut arguments = inside.split(|it| it.kind() == ",").skip(place);
    (arguments.next()? == [string] && !inside.iter().any(|it| it.kind() == "=")).then_some(())?;
    let written = source.of(string);
    let mut template = Template { text: String::new(), variables: Vec::new(), absorbed: Vec::new() };
    let mut rest = &*written;
    while let Some((before, after)) = rest.split_once('{') {
        template.text.extend([before, "{"]);
        if let Some(after) = after.strip_prefix('{') {
            template.text.push('{');
            rest = after;
            continue;
        }
        let (hole, start) = (&after[..after.find([':', '}'])?], string.end_byte() - after.len());
        rest = &after[hole.len()..];
        let variable = match hole {
            _ if before.ends_with("\\u")
                || hole.starts_with(|c: char| c.is_ascii_digit())
                || rest.starts_with(":.*") =>
            {
                return None;
            }
            "" => match arguments.next()? {
                [only] if only.kind() == "identifier" => {
                    template.absorbed.extend(only.prev_sibling().into_iter().chain([*only]));
                    Some(only.byte_range())
                }
                _ => None,
            },
            _ => Some(start..start + hole.len()),
        };
        template.text.extend(variable.is_some().then_some('@'));
        template.variables.extend(variable);
    }
    template.text += rest;
    Some(template)
}
