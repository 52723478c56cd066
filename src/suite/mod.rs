//! The tests in the changed files, from syntax alone: which were written, and which were changed or taken away.

mod weakened;

use std::collections::HashSet;
use std::ops::Range;

use crate::change::is_test_file_name;
use crate::edit::Edit;
use crate::repo::FileDiff;
use crate::runner::Written;
use crate::syntax::{Inert, Kind, Node, Outline, Source, Statement, Strength, ancestors, descendants, hash_of};
use crate::text::{Span, Text};

/// A changed file that holds tests.
pub struct TestFile<'a> {
    pub diff: &'a FileDiff,
    /// The tests are inside a production file.
    is_inline: bool,
    old: Version,
    new: Version,
}

#[derive(Default)]
struct Version {
    cases: Vec<Case>,
    /// The tokens outside tests: helpers, fixtures and tables.
    rest: Vec<u64>,
    items: Vec<Item>,
    /// The top-level items that are test code, in a production file.
    inline: Vec<Span>,
}

/// A top-level statement of test code, other than an import.
struct Item {
    /// `None` for what applies to tests without being named by them.
    name: Option<String>,
    lines: Range<u32>,
    hash: u64,
}

struct Case {
    name: String,
    /// The classes or groups around it, outermost first.
    groups: Vec<String>,
    lines: Range<u32>,
    marker: Option<String>,
    tokens: Vec<u64>,
    /// With a hash of each one's tokens.
    assertions: Vec<(Strength, u64)>,
    /// It calls something that asserts, or that may.
    delegates: bool,
}

impl<'a> TestFile<'a> {
    pub fn new(diff: &'a FileDiff, is_inline: bool) -> Self {
        let version = |text: &Text| {
            Source::parse(&diff.path, text.clone()).map(|source| Version::of(&source, is_inline)).unwrap_or_default()
        };
        Self { diff, is_inline, old: version(&diff.old), new: version(&diff.new) }
    }

    /// The tests that the pull request added or edited.
    pub fn written(&self) -> Option<Written> {
        let known: HashSet<_> = self.old.cases.iter().map(|case| &case.tokens).collect();
        let cases: Vec<_> = self.new.cases.iter().filter(|case| !known.contains(&case.tokens)).collect();
        let has_new_table = !self.is_inline && self.old.rest != self.new.rest && !self.new.cases.is_empty();
        (!cases.is_empty() || has_new_table).then(|| selection(&self.diff.path, &cases))
    }

    /// The base's tests that no file of the head holds whole and switched on. Adding to a test loses nothing.
    pub fn changed(&self, all: &[TestFile]) -> Option<Written> {
        let old_path = self.diff.old_path.as_ref()?;
        // A runner finds a file by its name, and Python keeps only the last of two tests of one name.
        let is_found = |file: &&TestFile| is_test_file_name(&file.diff.path) || !is_test_file_name(old_path);
        let is_last =
            |file: &TestFile, case: &Case| {
                !file.diff.path.ends_with(".py")
                    || !file.new.cases.iter().any(|it| {
                        (&it.name, &it.groups) == (&case.name, &case.groups) && it.lines.start > case.lines.start
                    })
            };
        let is_kept = |old: &Case| {
            let now = all.iter().filter(is_found).flat_map(|file| file.new.cases.iter().map(move |new| (file, new)));
            let is_same = |new: &Case| new.tokens == old.tokens || new.name == old.name && new.only_adds_to(old);
            now.into_iter().any(|(file, new)| {
                (new.marker.is_none() || new.marker == old.marker) && is_same(new) && is_last(file, new)
            })
        };
        let is_hidden = self
            .new
            .cases
            .iter()
            .any(|it| it.marker.as_deref().is_some_and(|marker| marker == "only" || marker.starts_with('f')));
        let cut = self.cut_helpers(all);
        let uses = |old: &Case, helper: &Item| match &helper.name {
            Some(name) => old.groups.contains(name) || old.tokens.contains(&hash_of(name.as_str())),
            None => true,
        };
        let is_suspect = |old: &&Case| is_hidden || !is_kept(old) || cut.iter().any(|helper| uses(old, helper));
        let cases: Vec<_> = self.old.cases.iter().filter(is_suspect).collect();
        (!cases.is_empty()).then(|| selection(self.place_of_old(), &cases))
    }

    /// Where the old version is put back: a name that a runner finds.
    pub fn place_of_old(&self) -> &String {
        self.diff
            .old_path
            .as_ref()
            .filter(|_| !self.is_inline && !is_test_file_name(&self.diff.path))
            .unwrap_or(&self.diff.path)
    }

    /// The base's helpers, fixtures and tables that lost some of their text, and that did not just move.
    fn cut_helpers(&self, all: &[TestFile]) -> Vec<&Item> {
        let is_outside_tests = |line: &u32| !self.old.cases.iter().any(|case| case.lines.contains(line));
        let is_cut = |item: &&Item| {
            let mut removed = self.diff.hunks.iter().flat_map(|hunk| hunk.old.clone()).filter(is_outside_tests);
            removed.any(|line| item.lines.contains(&line) && !self.diff.old.line(line).trim().is_empty())
                && !all.iter().flat_map(|file| &file.new.items).any(|new| new.hash == item.hash)
        };
        if is_subsequence(&self.old.rest, &self.new.rest) {
            Vec::new()
        } else {
            self.old.items.iter().filter(is_cut).collect()
        }
    }

    /// For a file with no tests of its own, the names of those helpers. For a data file, its own.
    pub fn cut_names(&self, all: &[TestFile]) -> Vec<String> {
        if crate::syntax::grammar_for(&self.diff.path).is_none() {
            let stem = crate::syntax::words(self.diff.path.rsplit('/').next().unwrap_or_default()).next();
            return stem
                .filter(|_| self.diff.hunks.iter().any(|hunk| !hunk.old.is_empty()))
                .map(str::to_owned)
                .into_iter()
                .collect();
        }
        let cut = if self.old.cases.is_empty() && !self.diff.deleted { self.cut_helpers(all) } else { Vec::new() };
        cut.into_iter().filter_map(|item| item.name.clone()).collect()
    }

    /// Turns the file's tests back into the base's.
    pub fn undo(&self) -> Vec<Edit> {
        let (path, old, new) = (&self.diff.path, self.diff.old.bytes(), self.diff.new.bytes());
        if !self.is_inline {
            let replaced = if self.place_of_old() == path { new.len() } else { 0 };
            return self.diff.old_path.iter().map(|_| Edit::new(self.place_of_old(), 0..replaced, old)).collect();
        }
        let restored: Vec<u8> = self.old.inline.iter().flat_map(|span| [b"\n", &old[span.clone()]].concat()).collect();
        let removed = self.new.inline.iter().map(|span| Edit::new(path, span.clone(), ""));
        removed.chain([Edit::new(path, new.len()..new.len(), restored)]).collect()
    }
}

fn selection(path: &str, cases: &[&Case]) -> Written {
    let mut names: Vec<_> = cases.iter().flat_map(|case| case.groups.iter().chain([&case.name])).cloned().collect();
    names.sort();
    names.dedup();
    Written { path: path.to_owned(), names }
}

fn is_subsequence(part: &[u64], whole: &[u64]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|token| rest.any(|other| other == token))
}

impl Case {
    /// Every old assertion stands as it was, in a text that only grew.
    fn only_adds_to(&self, old: &Case) -> bool {
        let leaves_early = |case: &Case| {
            case.tokens
                .iter()
                .filter(|token| ["return", "if", "try", "@"].iter().any(|word| hash_of(word) == **token))
                .count()
        };
        is_subsequence(&old.tokens, &self.tokens)
            && old.assertions.iter().all(|it| self.assertions.contains(it))
            && leaves_early(self) == leaves_early(old)
    }
}

impl Version {
    fn of(source: &Source, is_inline: bool) -> Self {
        let grammar = source.grammar;
        let is_case = |node: Node| (grammar.test)(source, node).is_some_and(|head| !head.is_group);
        let nodes: Vec<_> = crate::syntax::descend(source.root(), |node| !is_case(node)).collect();
        let asserting: Vec<_> = nodes
            .iter()
            .filter(|it| grammar.functions.contains(&it.kind()) && !is_case(**it))
            .filter_map(|function| {
                let named =
                    function.child_by_field_name("name").or_else(|| Some(grammar.assignment(function.parent()?)?.0))?;
                descendants(*function).any(|it| (grammar.assertion)(source, it).is_some()).then(|| source.of(named))
            })
            .collect();
        let cases: Vec<_> = nodes.iter().filter_map(|node| Case::of(source, *node, &asserting)).collect();
        let outline = Outline::of(source);
        let is_own = |it: &&Statement| {
            if is_inline {
                it.inert == Some(Inert::TestCode)
            } else {
                it.inert.is_none() && !matches!(it.kind, Kind::Import(_))
            }
        };
        let own: Vec<_> = outline.body.statements.iter().filter(is_own).collect();
        let inline: Vec<Span> = own.iter().filter(|_| is_inline).map(|it| it.span.clone()).collect();
        let item = |it: &&Statement| {
            let name = it.name.as_deref().and_then(|name| crate::syntax::words(name).next_back());
            let is_implicit = is_inline
                || it.text().contains("autouse")
                || name.is_some_and(|name| name.to_lowercase().starts_with("setup"));
            Item {
                name: name.filter(|_| !is_implicit).map(str::to_owned),
                lines: source.text.lines_of(&it.span),
                hash: hash_of(it.text()),
            }
        };
        let items = own.iter().map(item).collect();
        let is_import = |node: &Node| {
            ancestors(*node).take(5).any(|above| above.kind().contains("import") || above.kind() == "use_declaration")
        };
        let in_case =
            |node: &Node| cases.iter().any(|case| case.lines.contains(&source.text.line_at(node.start_byte())));
        let is_test_code = |node: &Node| !is_inline || inline.iter().any(|span| span.contains(&node.start_byte()));
        let rest =
            nodes.iter().filter(|it| it.child_count() == 0 && is_test_code(it) && !in_case(it) && !is_import(it));
        Self { rest: rest.filter_map(|node| token(source, *node)).collect(), cases, items, inline }
    }
}

/// Layout, comments and docstrings leave no token.
fn token(source: &Source, leaf: Node) -> Option<u64> {
    let is_docstring = || {
        leaf.kind().starts_with("string_")
            && ancestors(leaf).nth(1).is_some_and(|it| it.kind() == "expression_statement")
    };
    let is_noise = matches!(leaf.kind(), "," | ";" | "(" | ")" | "\"" | "'" | "string_start" | "string_end")
        || leaf.kind().contains("comment");
    (leaf.child_count() == 0 && !is_noise && !is_docstring()).then(|| hash_of(&*source.of(leaf)))
}

impl Case {
    fn of(source: &Source, node: Node, asserting: &[std::borrow::Cow<str>]) -> Option<Self> {
        let grammar = source.grammar;
        let head = (grammar.test)(source, node).filter(|head| !head.is_group)?;
        let mut groups: Vec<_> = ancestors(node).filter_map(|above| (grammar.test)(source, above)).collect();
        groups.reverse();
        let whole = node.parent().filter(|outer| outer.kind() == "decorated_definition").unwrap_or(node);
        // A test that is only renamed is the same test.
        let is_title =
            |leaf: &Node| source.of(*leaf) == head.name && leaf.start_position().row <= node.start_position().row + 1;
        let tokens_of = |node: Node| {
            descendants(node)
                .filter(|it| it.child_count() == 0 && !is_title(it))
                .filter_map(|it| token(source, it))
                .collect::<Vec<_>>()
        };
        let assertions = descendants(node)
            .filter_map(|it| Some(((grammar.assertion)(source, it)?, hash_of(tokens_of(it)))))
            .collect();
        let delegates = descendants(node).filter(|it| grammar.calls.contains(&it.kind()) && *it != node).any(|call| {
            let (callee, arguments) = (source.callee(call), source.field(call, "arguments"));
            let name = crate::syntax::words(&callee).next_back().unwrap_or_default();
            let sounds_like_it = ["assert", "check", "verify", "expect", "validate", "test", "compare", "match"]
                .iter()
                .any(|it| name.to_lowercase().contains(it));
            sounds_like_it
                || asserting.iter().any(|it| it == name)
                || arguments.starts_with("(t,")
                || arguments == "(t)"
                || callee.starts_with("self._")
        });
        Some(Self {
            tokens: tokens_of(whole),
            lines: source.text.lines_of(&whole.byte_range()),
            marker: head.marker.clone().or_else(|| groups.iter().find_map(|group| group.marker.clone())),
            groups: groups.into_iter().map(|group| group.name).collect(),
            name: head.name,
            assertions,
            delegates,
        })
    }
}
