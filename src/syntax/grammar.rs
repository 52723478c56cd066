//! What the shared logic needs to know about a language.

use super::{Node, Source};
use crate::text::Span;

/// In an edit, this stands for a language's long helper expression until the edit is applied.
pub const HELPER: &str = "«wouldfail helper»";

/// A string's text without its variables, and where they stand.
pub type Template = (String, Vec<Span>);
/// Kinds of tree-sitter node.
pub type Kinds = &'static [&'static str];
/// Fields, each with the kind of node that has it.
pub type Fields = &'static [(&'static str, &'static str)];

/// Text, each with the offset at which it goes.
pub type Insertions = Vec<(usize, String)>;

pub struct Grammar {
    pub extensions: &'static [&'static str],
    pub language: fn() -> tree_sitter::Language,
    /// Indentation is syntax, and an assignment is all it takes to define a name.
    pub indented: bool,
    /// A fault in names or types stops the build, before any test runs.
    pub compiled: bool,
    /// The last expression of a block is its value.
    pub tail_values: bool,
    /// Stands in for a removed statement.
    pub empty_statement: &'static str,
    /// A statement that fails whenever it is reached.
    pub crash_statement: &'static str,
    /// Leaves a function without a value.
    pub bare_return: &'static str,
    /// What goes before and after a condition to negate it.
    pub negation: (&'static str, &'static str),

    /// Their children are statements.
    pub blocks: Kinds,
    /// Their children after the colon, or the opening parenthesis, are statements.
    pub cases: Kinds,
    /// Fields that may hold one statement or expression in place of a block.
    pub bare_bodies: Fields,
    /// Given a parent and its child: a body that is known by where it stands, and not by its kind.
    pub body_form: fn(&Source, Node, Node) -> Option<BodyForm>,
    /// They only wrap the statement or definition that is their last child.
    pub wrappers: Kinds,
    /// Decorators and attributes. As siblings, they belong to the statement after them.
    pub decorators: Kinds,
    /// Their parentheses only group.
    pub groupings: Kinds,
    /// A lone trailing comma changes their meaning.
    pub tuples: Kinds,

    pub functions: Kinds,
    /// Classes, types and other holders of definitions.
    pub containers: Kinds,
    pub declarations: Kinds,
    pub conditionals: Kinds,
    pub returns: Kinds,
    pub raises: Kinds,
    /// break and continue.
    pub jumps: Kinds,
    pub calls: Kinds,
    /// Kind, target field and value field.
    pub assignments: &'static [(&'static str, &'static str, &'static str)],
    /// Evaluating one does something besides giving a value. Calls and assignments are implied.
    pub effects: Kinds,
    pub strings: Kinds,
    pub numbers: Kinds,

    /// Fields that hold a pattern of new variables.
    pub bindings: Fields,
    pub parameter_lists: Kinds,
    /// Fields whose identifier names a member or a keyword, not a variable.
    pub members: Fields,

    /// Why a node does nothing at run time. Asked of every node, so it must be quick to say no.
    pub inert: fn(&Source, Node) -> Option<Inert>,
    /// The child that stands for the whole node at run time, as in a cast.
    pub essence: for<'s> fn(&Source, Node<'s>) -> Option<Node<'s>>,
    /// Whether a comment is read by the compiler or interpreter.
    pub is_directive: fn(&Source, Node) -> bool,
    /// Whether a decorator, given its text, only wraps its definition.
    pub is_plain_decorator: fn(&str) -> bool,
    /// The value of a string literal, however it is quoted. `None` compares its text.
    pub string_value: fn(&Source, Node) -> Option<String>,
    /// For a string that hides variables from the parser.
    pub interpolation: fn(&Source, Node) -> Option<Template>,
    /// The names that a statement imports or lists for export.
    pub imports: fn(&Source, Node) -> Option<Vec<Import>>,
    /// Ways to make an expression give another value of its type, the most telling first.
    pub altered: fn(&Source, Node, Slot) -> Vec<Rewrite>,
    /// The expression that [`HELPER`] stands for.
    pub helper: Option<fn() -> String>,
    /// Whether a call can be put before a statement, as it cannot in code that the compiler runs.
    pub takes_probe: fn(&Source, Node) -> bool,
    /// Whether the code before a statement shows that this other text would do just the same.
    pub is_same_here: fn(&Source, Node, &str) -> bool,
    /// The test that a node defines, or the group of tests.
    pub test: fn(&Source, Node) -> Option<TestHead>,
    /// How much a node asserts, if it is an assertion.
    pub assertion: fn(&Source, Node) -> Option<Strength>,
    /// Repairs what an edit left unused, where the compiler would refuse it.
    pub mend: Option<fn(&Source) -> Insertions>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BodyForm {
    /// The members of an object, between commas.
    Members,
    /// The one expression that a function returns.
    Expression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Inert {
    TestCode,
    Platform,
    Logging,
    Version,
    Types,
    Docs,
    Comment,
    Layout,
}

impl Inert {
    pub fn reason(self) -> &'static str {
        match self {
            Self::TestCode => "test code",
            Self::Platform => "code for another platform",
            Self::Logging => "a log call",
            Self::Version => "a version string",
            Self::Types => "types that are erased at run time",
            Self::Docs => "documentation",
            Self::Comment => "a comment",
            Self::Layout => "layout",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Import {
    /// The name that it binds or exports; `*` for a wildcard or a bare side effect.
    pub name: String,
    /// A statement that imports this one name. Empty for an export.
    pub statement: String,
}

impl Import {
    pub fn is_export(&self) -> bool {
        self.statement.is_empty()
    }
}

pub struct TestHead {
    pub name: String,
    pub is_group: bool,
    /// The `skip` or `only` marker that it carries.
    pub marker: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// That a value is there, true or of some type.
    Presence,
    /// A bound, or a part of the value.
    Partial,
    Exact,
}

impl Strength {
    /// By a matcher's name, in the words that most libraries share.
    pub fn of_matcher(name: &str) -> Self {
        let name = name.to_lowercase().replace('_', "");
        let has = |parts: &str| parts.split(' ').any(|part| name.contains(part));
        match () {
            () if has("truthy defined notnone notnull notnil notempty instance exist notthrow noerror") => {
                Self::Presence
            }
            () if has("greater less contain include match above below notequal length") || name.ends_with("tin") => {
                Self::Partial
            }
            () if name.ends_with("called") || name.ends_with("ok") => Self::Presence,
            () => Self::Exact,
        }
    }

    /// By the text of a condition that is asserted to hold.
    pub fn of_condition(text: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
        match () {
            () if has(&[
                "is not None",
                "!= None",
                "!= null",
                "!== null",
                "!== undefined",
                "is_some()",
                "is_ok()",
                "isinstance(",
            ]) =>
            {
                Self::Presence
            }
            () if has(&["==", " is "]) && !text.contains("!==") => Self::Exact,
            () if has(&["<", ">", "!=", " in ", "contains", "with(", "includes("]) => Self::Partial,
            () => Self::Presence,
        }
    }
}

/// Where a value goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Returned,
    Other,
}

/// Text to put around an expression.
pub struct Rewrite {
    pub before: String,
    pub after: String,
    /// How to show it, where the real text is machinery.
    pub shown_as: Option<&'static str>,
}

impl Rewrite {
    pub fn around(before: impl Into<String>, after: impl Into<String>) -> Self {
        Self { before: before.into(), after: after.into(), shown_as: None }
    }
}

/// What most languages with braces share.
pub const BRACES: Grammar = Grammar {
    extensions: &[],
    language: || tree_sitter_javascript::LANGUAGE.into(),
    indented: false,
    compiled: true,
    tail_values: false,
    empty_statement: "{}",
    crash_statement: "",
    bare_return: "return;",
    negation: ("(!(", "))"),
    blocks: &[],
    cases: &[],
    bare_bodies: &[],
    body_form: |_, _, _| None,
    wrappers: &["expression_statement"],
    decorators: &[],
    groupings: &["parenthesized_expression"],
    tuples: &[],
    functions: &[],
    containers: &[],
    declarations: &[],
    conditionals: &["if_statement"],
    returns: &["return_statement"],
    raises: &["throw_statement"],
    jumps: &["break_statement", "continue_statement"],
    calls: &["call_expression"],
    assignments: &[],
    effects: &[],
    strings: &[],
    numbers: &[],
    bindings: &[],
    parameter_lists: &[],
    members: &[],
    inert: |_, _| None,
    essence: |_, _| None,
    is_directive: |_, _| false,
    is_plain_decorator: |_| false,
    string_value: |_, _| None,
    interpolation: |_, _| None,
    imports: |_, _| None,
    altered: |_, _, _| Vec::new(),
    takes_probe: |_, _| true,
    is_same_here: |_, _, _| false,
    test: |_, _| None,
    assertion: |_, _| None,
    helper: None,
    mend: None,
};

impl Grammar {
    /// The target and the value of an assignment or an initialised declaration.
    pub fn assignment<'s>(&self, node: Node<'s>) -> Option<(Node<'s>, Node<'s>)> {
        let (_, target, value) = self.assignments.iter().find(|(kind, ..)| *kind == node.kind())?;
        Some((node.child_by_field_name(target)?, node.child_by_field_name(value)?))
    }

    /// The same for a statement, looking inside a declaration of one name.
    pub fn assignment_in<'s>(&self, node: Node<'s>) -> Option<(Node<'s>, Node<'s>)> {
        self.assignment(node).or_else(|| {
            let inside =
                if self.declarations.contains(&node.kind()) { super::named_children(node) } else { Vec::new() };
            let found: Vec<_> = inside.into_iter().filter_map(|child| self.assignment(child)).collect();
            (found.len() == 1).then(|| found[0])
        })
    }

    /// The statement or definition inside its wrappers.
    pub fn unwrapped<'s>(&self, mut node: Node<'s>) -> Node<'s> {
        while self.wrappers.contains(&node.kind()) {
            let inside = super::named_children(node);
            match inside.iter().filter(|child| !self.decorators.contains(&child.kind())).collect::<Vec<_>>()[..] {
                [only] => node = *only,
                _ => break,
            }
        }
        node
    }
}
