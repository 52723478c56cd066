//! Which functions of a file may have a result that is kept for later calls, and so for later tests.

use std::collections::{HashMap, HashSet};

use super::names::short_name;
use super::piece::{Names, names_in};
use crate::syntax::{Kind, Outline, Role, Statement, words};

const SIGNS: [&str; 7] = ["cache", "memo", "lazy", "singleton", "registry", "oncelock", "once_cell"];
/// Imported names that only make something new.
const CONTAINERS: [&str; 5] = ["deque", "defaultdict", "OrderedDict", "Counter", "WeakValueDictionary"];

#[derive(Default)]
pub struct Memoised {
    /// Where each function that keeps results starts.
    keepers: HashSet<usize>,
    /// What those functions call.
    called: Names,
}

#[derive(PartialEq, PartialOrd)]
enum Keeping {
    Nothing,
    /// In a field, whose object may not outlive a test.
    Perhaps,
    ForTheProcess,
}

impl Memoised {
    pub fn of(outline: &Outline) -> Self {
        let declared = outline.body.live().filter(|it| it.kind == Kind::Declaration);
        let globals: HashSet<_> = declared.filter_map(|it| it.name.as_deref()).collect();
        let imports = outline.body.all().into_iter().filter(|it| matches!(it.kind, Kind::Import(_)));
        let imports = imports.flat_map(|it| words(&it.text()).map(str::to_owned).collect::<Vec<_>>());
        let imports = imports.filter(|name| !CONTAINERS.contains(&name.as_str()));
        let definitions = outline.body.live().filter(|it| it.is_definition()).map(short_name);
        let outer: Names = imports.chain(definitions).chain(globals.iter().map(|&it| it.to_owned())).collect();
        let mut functions: HashMap<String, Vec<&Statement>> = HashMap::new();
        let (mut memoised, mut unexplored) = (Self::default(), Vec::new());
        for function in outline.body.all().into_iter().filter(|it| it.kind == Kind::Function) {
            functions.entry(short_name(function)).or_default().push(function);
            match keeping(function, &globals, &outer) {
                Keeping::Nothing => continue,
                Keeping::Perhaps => memoised.called.extend(used_by(function)),
                Keeping::ForTheProcess => unexplored.push(function),
            }
            memoised.keepers.insert(function.span.start);
        }
        // As in `quick = lru_cache(slow)`.
        let is_wrapping = |it: &&Statement| !it.is_definition() && !matches!(it.kind, Kind::Import(_));
        unexplored
            .extend(outline.body.live().filter(is_wrapping).filter(|it| used_by(it).iter().any(|name| is_sign(name))));
        while let Some(statement) = unexplored.pop() {
            for name in used_by(statement) {
                unexplored.extend(functions.remove(&name).unwrap_or_default());
                memoised.called.insert(name);
            }
        }
        memoised
    }

    /// `name` is what its callers write.
    pub fn holds(&self, function: &Statement, name: &str) -> bool {
        self.keepers.contains(&function.span.start) || self.calls(name)
    }

    pub fn calls(&self, name: &str) -> bool {
        self.called.contains(name)
    }
}

fn is_sign(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "once" || SIGNS.iter().any(|sign| name.contains(sign))
}

fn used_by(statement: &Statement) -> Names {
    names_in(statement.source, statement.tokens(), &[Role::Variable, Role::Member])
}

/// `outer` is every name at the top of the file, of which `globals` are the variables.
fn keeping(function: &Statement, globals: &HashSet<&str>, outer: &Names) -> Keeping {
    let source = function.source;
    let inside = function.all();
    let stores_globally = |it: &&Statement| {
        let target = source.grammar.assignment_in(it.node).map(|(target, _)| source.of(target));
        target.is_some_and(|target| words(&target).next().is_some_and(|name| globals.contains(name)))
            || ["global ", "static "].iter().any(|word| it.text().starts_with(word))
    };
    let is_decorated = function.decorators().any(|it| words(&source.text.get(it.head.clone())).any(is_sign));
    if is_decorated || inside[1..].iter().any(stores_globally) {
        return Keeping::ForTheProcess;
    }
    // A local variable called `cache` ends with the call, unless it may stand for something from outside.
    let is_own =
        |it: &&&Statement| used_by(it).is_disjoint(outer) && names_in(source, it.tokens(), &[Role::Member]).is_empty();
    let bindings = inside[1..].iter().filter(|it| it.bodies().next().is_none()).filter(is_own);
    let locals = names_in(source, bindings.flat_map(|it| it.tokens()), &[Role::Binding]);
    let names = |roles| names_in(source, function.tokens(), roles).into_iter().filter(|name| is_sign(name));
    let variables: Vec<_> = names(&[Role::Variable]).filter(|name| !locals.contains(name)).collect();
    match () {
        () if variables.iter().any(|name| globals.contains(name.as_str())) => Keeping::ForTheProcess,
        () if !variables.is_empty() || names(&[Role::Member]).next().is_some() => Keeping::Perhaps,
        () => Keeping::Nothing,
    }
}
