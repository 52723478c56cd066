//! What is worked out once for all the changes of a function, or of a file.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::called_as;
use crate::change::memoised::Memoised;
use crate::change::piece::{Region, Scope};
use crate::mutant::{Mutant, Mutator};
use crate::syntax::Statement;

#[derive(Default)]
pub struct Shared {
    results: RefCell<HashMap<FunctionStart, Rc<[Mutant]>>>,
    /// By the start of a head.
    head_breaks: RefCell<HashMap<(String, usize), Vec<Mutant>>>,
    memoised: RefCell<HashMap<String, Memoised>>,
}

type FunctionStart = (String, usize);

impl Shared {
    pub fn is_memoised(&self, scope: &Scope, function: &Statement) -> bool {
        let mut files = self.memoised.borrow_mut();
        let memoised = files.entry(scope.path().to_owned()).or_insert_with(|| Memoised::of(&scope.file.new));
        memoised.holds(function, &called_as(scope, function))
    }

    /// The entries of a long table are many changes with one head.
    pub fn breaks(&self, region: &Region) -> Vec<Mutant> {
        let (path, source) = (region.scope.path(), region.scope.source);
        let make = || Mutator { path, source }.breaks(&region.heads);
        let ([head], []) = (&region.heads[..], &region.statements[..]) else { return make() };
        self.head_breaks.borrow_mut().entry((path.to_owned(), head.clause.head.start)).or_insert_with(make).clone()
    }

    pub fn result_breaks<'a>(&self, scope: &Scope<'a>, function: &'a Statement<'a>) -> Rc<[Mutant]> {
        let make =
            || Mutator { path: scope.path(), source: scope.source }.result_breaks(&scope.file.new, function).into();
        Rc::clone(self.results.borrow_mut().entry((scope.path().to_owned(), function.span.start)).or_insert_with(make))
    }
}
