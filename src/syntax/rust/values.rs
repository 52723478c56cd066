//! Makes a Rust expression give another value, in a way that still compiles.
//!
//! Types that this file defines are taken apart by their syntax. For all others, `helper.txt` lets the compiler
//! choose: an inherent method wins over a trait's only where the type meets its bounds.

use crate::syntax::{HELPER, Node, Rewrite, Slot, Source, ancestors, descendants, named_children, words};

const MAX_DEPTH: usize = 3;
const MAX_FIELDS: usize = 12;

/// It opens a block, on one line.
pub fn helper() -> String {
    format!("{{ {}", include_str!("helper.txt").replace('\n', " "))
}

pub fn altered(source: &Source, value: Node, slot: Slot) -> Vec<Rewrite> {
    let alterer = Alterer { source, value, is_constant: super::is_constant(source, value) };
    let declared = source.function_around(value).and_then(|function| function.child_by_field_name("return_type"));
    match declared.filter(|_| slot == Slot::Returned) {
        _ if ["todo!", "unimplemented!", "unreachable!"].iter().any(|it| source.of(value).starts_with(it)) => {
            Vec::new()
        }
        Some(declared) => alterer.result(declared),
        None => alterer.of_unknown_type().into_iter().collect(),
    }
}

struct Alterer<'s> {
    source: &'s Source,
    value: Node<'s>,
    /// No trait's method can be called.
    is_constant: bool,
}

/// The value is not computed at all.
fn instead(other: &str) -> Rewrite {
    Rewrite::around(format!("if true {{ {other} }} else {{ "), " }")
}

impl<'s> Alterer<'s> {
    fn result(&self, declared: Node<'s>) -> Vec<Rewrite> {
        let (written, text) = (self.source.of(declared), self.source.of(self.value));
        let inner = arguments(declared).first().copied();
        let like = |variant: &str| {
            let own = self.constant_call(variant).unwrap_or(format!("{variant}(Default::default())"));
            vec![instead(&own)]
        };
        let changed = |change: String| self.changed(&format!(": {written}"), &change);
        match self.name_of(declared).as_str() {
            _ if written.starts_with("impl ") && written.contains("Iterator") => {
                vec![Rewrite::around("(", ").skip(1)")]
            }
            _ if written.contains("impl ") || matches!(&*written, "!" | "()") => Vec::new(),
            "Option" if text == "None" || text.starts_with("panic!") => like("Some"),
            "Option" => vec![changed(self.change("v", Some(declared), 0)), instead("None")],
            name if name.ends_with("Result") && inner.is_none_or(|it| self.source.of(it) == "()") => {
                Vec::from_iter((text != "Ok(())").then(|| instead("Ok(())")))
            }
            name if name.ends_with("Result") && ["Err(", "bail!", "panic!"].iter().any(|it| text.starts_with(it)) => {
                like("Ok")
            }
            _ if text.starts_with("panic!") => {
                vec![instead(&self.variants(&self.name_of(declared)).pop().unwrap_or("Default::default()".to_owned()))]
            }
            "bool" if declared.kind() == "primitive_type" => vec![Rewrite::around("!(", ")")],
            _ => vec![changed(self.change("v", Some(declared), 0))],
        }
    }

    /// A value that goes into a variable or a call. If its type cannot be altered, the edit does not compile.
    fn of_unknown_type(&self) -> Option<Rewrite> {
        let (value, source) = (self.value, self.source);
        let is_variant = value.kind() == "scoped_identifier" && self.variants(&self.type_named_by(value)?).len() > 1;
        match value.kind() {
            _ if is_variant || value.kind() == "struct_expression" => {
                Some(self.changed("", &self.of_own_type("v", &self.type_named_by(value)?, 0)?))
            }
            "identifier"
            | "field_expression"
            | "call_expression"
            | "binary_expression"
            | "index_expression"
            | "try_expression"
            | "type_cast_expression"
            | "unary_expression"
            | "macro_invocation"
            | "tuple_expression"
                if !self.is_constant && source.function_around(value).is_some() && source.of(value) != "None" =>
            {
                Some(self.changed("", "WouldfailAlter::alter(&mut v)"))
            }
            _ => None,
        }
    }

    /// A value that stayed the same must not pass for a break that no test noticed.
    fn changed(&self, annotation: &str, change: &str) -> Rewrite {
        let opening = if change.contains("Wouldfail") { HELPER } else { "{" };
        Rewrite {
            before: format!("{opening} let mut v{annotation} = "),
            after: format!("; if !({change}) {{ panic!(\"wouldfail cannot alter this value\") }} v }}"),
            shown_as: Some("altered"),
        }
    }

    /// An expression that changes the value in a place, and says whether it could.
    fn change(&self, place: &str, declared: Option<Node>, depth: usize) -> String {
        let by_compiler = |ways: &[&str]| match self.is_constant {
            true => "false".to_owned(),
            false => format!(
                "({})",
                ways.iter().map(|way| format!("Wouldfail(&mut {place}).{way}()")).collect::<Vec<_>>().join(" || ")
            ),
        };
        let in_any_way = by_compiler(&["altered", "filled", "emptied"]);
        let Some(declared) = declared.filter(|_| depth < MAX_DEPTH) else { return in_any_way };
        let set = |value: &str| format!("{{ {place} = {value}; true }}");
        let inside = || self.change("(*v)", arguments(declared).first().copied(), depth + 1);
        let name = self.name_of(declared);
        match (declared.kind(), name.as_str()) {
            ("primitive_type", "bool") => set(&format!("!{place}")),
            ("primitive_type", "char") => set("'~'"),
            ("primitive_type", "f32" | "f64") => set(&format!("{place} + 1.0")),
            ("primitive_type", _) => set(&format!("{place}.wrapping_add(1)")),
            ("reference_type", "str") if !self.source.of(declared).contains("mut ") => set("\"~\""),
            ("reference_type" | "array_type" | "pointer_type", _) => in_any_way,
            ("tuple_type", _) => {
                let parts = named_children(declared).into_iter().enumerate();
                each(parts.map(|(nth, part)| self.change(&format!("{place}.{nth}"), Some(part), depth + 1)))
            }
            (_, "Option") => {
                let is_passed_on = depth == 0 && !self.source.of(self.value).starts_with("Some(");
                let (some, none) = (inside(), by_compiler(&["filled"]));
                let within = format!("if let Some(v) = &mut {place} {{ {some} }} else {{ {none} || {is_passed_on} }}");
                format!("(({within}) || {place}.take().is_some())")
            }
            (_, name) if name.ends_with("Result") => {
                format!(
                    "(if let Ok(v) = &mut {place} {{ {} }} else {{ {} || true }})",
                    inside(),
                    by_compiler(&["filled"])
                )
            }
            (_, name) => self
                .of_own_type(place, name, depth)
                .map_or(in_any_way.clone(), |own| format!("({own} || {in_any_way})")),
        }
    }

    /// For a struct or an enum that this file defines, builds or names.
    fn of_own_type(&self, place: &str, name: &str, depth: usize) -> Option<String> {
        let source = self.source;
        let field = |(nth, field): (usize, Node)| match field.kind() {
            "field_declaration" => self.change(
                &format!("{place}.{}", source.field(field, "name")),
                field.child_by_field_name("type"),
                depth + 1,
            ),
            _ => self.change(&format!("{place}.{nth}"), Some(field), depth + 1),
        };
        if let Some(body) = self.definition("struct_item", name) {
            return Some(each(members(source, body).into_iter().enumerate().map(field)));
        }
        let is_built = |it: &Node| it.kind() == "struct_expression" && self.type_named_by(*it).as_deref() == Some(name);
        if let Some(literal) = descendants(source.function_around(self.value)?).find(is_built) {
            let fields = members(source, literal.child_by_field_name("body")?).into_iter();
            let names =
                fields.filter(|it| it.kind().ends_with("field_initializer") && !source.of(*it).starts_with(".."));
            let places = names.filter_map(|it| Some(format!("{place}.{}", words(&source.of(it)).next()?)));
            return Some(each(places.map(|place| self.change(&place, None, depth))));
        }
        let units = self.variants(name);
        let variants = self.definition("enum_item", name).map(|body| members(source, body)).unwrap_or_default();
        let with_payload = variants.into_iter().filter_map(|variant| {
            let first = *members(source, variant.child_by_field_name("body")?).first()?;
            let (field, declared) = match first.kind() {
                "field_declaration" => (source.field(first, "name"), first.child_by_field_name("type")),
                _ => ("0".into(), Some(first)),
            };
            let change = self.change("(*v)", declared, depth + 1);
            Some(format!(
                "(if let {name}::{} {{ {field}: v, .. }} = &mut {place} {{ {change} }} else {{ false }})",
                source.field(variant, "name")
            ))
        });
        let swaps =
            units.iter().take(2).map(|unit| format!("(!matches!({place}, {unit}) && {{ {place} = {unit}; true }})"));
        let ways: Vec<_> = swaps.chain(with_payload).collect();
        (!ways.is_empty()).then(|| format!("({})", ways.join(" || ")))
    }

    fn definition(&self, kind: &str, name: &str) -> Option<Node<'s>> {
        let is_it = |it: &Node| it.kind() == kind && self.source.field(*it, "name") == name;
        crate::syntax::descend(self.source.root(), |it| it.kind() != "block").find(is_it)?.child_by_field_name("body")
    }

    /// An enum's variants that hold nothing: as defined here, or else as this file names them.
    fn variants(&self, name: &str) -> Vec<String> {
        let source = self.source;
        let mut found: Vec<_> = match self.definition("enum_item", name) {
            Some(body) => {
                let units = members(source, body).into_iter().filter(|it| it.child_by_field_name("body").is_none());
                units.map(|it| format!("{name}::{}", source.field(it, "name"))).collect()
            }
            None if !source.mentions(&format!("{name}::")) => Vec::new(),
            None => {
                let is_unit = |it: &Node| {
                    let (last, next) =
                        (source.field(*it, "name"), source.text.bytes()[it.end_byte()..].trim_ascii_start());
                    let is_variant = last.starts_with(char::is_uppercase) && last.contains(char::is_lowercase);
                    is_variant
                        && source.field(*it, "path") == name
                        && !next.starts_with(b"(")
                        && !next.starts_with(b"::")
                };
                let paths = descendants(source.root()).filter(|it| it.kind() == "scoped_identifier");
                paths.filter(is_unit).map(|it| source.of(it).into_owned()).collect()
            }
        };
        found.sort();
        found.dedup();
        found
    }

    /// Something like `Ok(Color::Red)` in the same function: it names no variable, so it can stand anywhere.
    fn constant_call(&self, variant: &str) -> Option<String> {
        let source = self.source;
        let is_constant = |text: &str| {
            words(text).all(|word| !word.starts_with(char::is_lowercase) || matches!(word, "true" | "false"))
        };
        let is_value = |it: &Node| {
            it.parent().is_some_and(|above| matches!(above.kind(), "block" | "match_arm" | "return_expression"))
        };
        let calls = descendants(source.function_around(self.value)?).filter(|it| it.kind() == "call_expression");
        let texts = calls.filter(|it| source.field(*it, "function") == variant && is_value(it)).map(|it| source.of(it));
        texts.filter(|text| is_constant(text) && !text.contains('\n')).map(Into::into).next()
    }

    /// The last name of a type, with `Self` spelled out.
    fn name_of(&self, declared: Node) -> String {
        let text = self.source.of(declared);
        let name = words(text.split('<').next().unwrap_or_default()).next_back().unwrap_or_default();
        let own = ancestors(declared).find(|it| it.kind() == "impl_item").and_then(|it| it.child_by_field_name("type"));
        own.filter(|own| name == "Self" && *own != declared).map_or(name.to_owned(), |own| self.name_of(own))
    }

    /// `Point` for `Point { x }`, and `Size` for `Size::Small`.
    fn type_named_by(&self, expression: Node) -> Option<String> {
        let field = if expression.kind() == "struct_expression" { "name" } else { "path" };
        Some(self.name_of(expression.child_by_field_name(field)?))
    }
}

fn arguments(declared: Node) -> Vec<Node> {
    let all = declared.child_by_field_name("type_arguments").map(named_children).unwrap_or_default();
    all.into_iter().filter(|it| it.kind() != "lifetime").collect()
}

/// The fields or variants that every build has.
fn members<'s>(source: &Source, body: Node<'s>) -> Vec<Node<'s>> {
    let is_optional = |it: &Node| {
        let above = std::iter::successors(it.prev_named_sibling(), Node::prev_named_sibling);
        above
            .take_while(|it| it.kind() == "attribute_item" || it.is_extra())
            .any(|it| source.of(it).starts_with("#[cfg("))
    };
    let all =
        named_children(body).into_iter().filter(|it| !matches!(it.kind(), "attribute_item" | "visibility_modifier"));
    all.filter(|it| !is_optional(it)).take(MAX_FIELDS).collect()
}

/// Makes all of these changes, and says whether any could be made.
fn each(changes: impl Iterator<Item = String>) -> String {
    format!("(false{})", changes.map(|change| format!(" | ({change})")).collect::<String>())
}
