//! Source files as syntax trees, with one file of facts per language.

mod functions;
mod go;
mod grammar;
mod java;
mod javascript;
pub mod lines;
mod logging;
mod outline;
mod platform;
mod python;
mod rust;
mod site;

use std::borrow::Cow;

pub use grammar::{BodyForm, Grammar, HELPER, Import, Inert, Rewrite, Slot, Strength, TestHead};
pub use logging::only_looks;
pub use outline::{Body, Clause, Kind, Outline, Role, Statement, Token, hash_of};
pub use platform::is_foreign_file;
pub use python::ANNOTATION_READERS;
pub use site::Site;
pub use tree_sitter::Node;

use crate::text::Text;

const GRAMMARS: [&Grammar; 7] = [
    &python::PYTHON,
    &javascript::JAVASCRIPT,
    &javascript::TYPESCRIPT,
    &javascript::TSX,
    &go::GO,
    &rust::RUST,
    &java::JAVA,
];

/// Past this, the trees of a file's two versions would take over a gigabyte.
const MAX_PARSED_BYTES: usize = 8 << 20;

/// Source files by their endings, under what starts a line comment in them.
const SOURCE_ENDINGS: [(&str, &str); 6] = [
    ("#", "py pyw pyx rb sh bash zsh pl pm r jl ex exs cr nim ps1 psm1 tcl coffee gd"),
    ("//", "js jsx mjs cjs ts tsx mts cts vue svelte go rs java kt scala groovy cs fs swift dart php zig sol"),
    ("//", "c h cc cpp cxx hpp hh hxx m mm cu d"),
    ("--", "lua hs elm adb"),
    (";", "clj cljs cljc el lisp scm rkt"),
    ("%", "erl hrl"),
];

pub fn extension(path: &str) -> &str {
    path.rsplit('/').next().and_then(|name| name.rsplit_once('.')).map_or("", |(_, ending)| ending)
}

/// What starts a line comment in this file, or `None` if it is not source code.
pub fn line_comment(path: &str) -> Option<&'static str> {
    let listed = |endings: &str| endings.split(' ').any(|ending| ending.eq_ignore_ascii_case(extension(path)));
    SOURCE_ENDINGS.iter().find(|(_, endings)| listed(endings)).map(|(comment, _)| *comment)
}

pub fn grammar_for(path: &str) -> Option<&'static Grammar> {
    GRAMMARS.into_iter().find(|grammar| grammar.extensions.contains(&extension(path)))
}

pub struct Source {
    pub grammar: &'static Grammar,
    pub text: Text,
    /// Some other file of the project reads annotations at run time.
    pub is_inspected: bool,
    tree: tree_sitter::Tree,
}

impl Source {
    /// `None` for a language with no grammar, and for a file that is too large.
    pub fn parse(path: &str, text: Text) -> Option<Self> {
        Self::parse_as(grammar_for(path)?, text)
    }

    pub fn parse_as(grammar: &'static Grammar, text: Text) -> Option<Self> {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&(grammar.language)()).ok()?;
        let tree = parser.parse(Some(text.bytes()).filter(|it| it.len() <= MAX_PARSED_BYTES)?, None)?;
        Some(Self { grammar, text, is_inspected: false, tree })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn of(&self, node: Node) -> Cow<'_, str> {
        self.text.get(node.byte_range())
    }

    /// The text of a node's field, or nothing.
    pub fn field(&self, node: Node, name: &str) -> Cow<'_, str> {
        node.child_by_field_name(name).map_or(Cow::Borrowed(""), |child| self.of(child))
    }

    /// What a call calls, as written: `self.log.info`.
    pub fn callee(&self, call: Node) -> Cow<'_, str> {
        let arguments = call.child_by_field_name("arguments").or_else(|| named_children(call).pop());
        self.text.get(call.start_byte()..arguments.map_or(call.end_byte(), |node| node.start_byte()))
    }

    pub fn function_around<'s>(&self, node: Node<'s>) -> Option<Node<'s>> {
        ancestors(node).find(|above| self.grammar.functions.contains(&above.kind()))
    }

    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(self.text.bytes(), text.as_bytes()).is_some()
    }
}

pub fn ancestors(node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.parent(), Node::parent)
}

/// Without comments.
pub fn named_children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// The node and all below it, in source order. `enter` says whether to look inside a node.
pub fn descend<'s>(node: Node<'s>, enter: impl Fn(Node<'s>) -> bool) -> impl Iterator<Item = Node<'s>> {
    let mut cursor = Some(node.walk());
    std::iter::from_fn(move || {
        let walk = cursor.as_mut()?;
        let current = walk.node();
        if !(enter(current) && walk.goto_first_child()) {
            while !walk.goto_next_sibling() {
                if !walk.goto_parent() {
                    cursor = None;
                    break;
                }
            }
        }
        Some(current)
    })
}

pub fn descendants(node: Node) -> impl Iterator<Item = Node> {
    descend(node, |_| true)
}

/// The runs of identifier characters in a text.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '$')).filter(|word| !word.is_empty())
}
