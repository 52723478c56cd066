//! What Go modules, JVM packages, installers and CI runners say about a name.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::Path;

use super::index::{Index, file_name, is_absolute, tails};
use crate::glob::DEPENDENCY_FOLDERS;
use crate::syntax::extension;

/// What the checkout's own files declare. Each is read once, when it is first needed.
pub struct Declared<'a> {
    pub root: &'a Path,
    /// Import paths and folders, both ending in `/`.
    go_modules: OnceCell<Vec<(String, String)>>,
    jvm_names: RefCell<HashMap<String, Option<String>>>,
}

impl<'a> Declared<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, go_modules: OnceCell::new(), jvm_names: RefCell::default() }
    }

    /// The files that an import path names, by the `go.mod` files. `None` when they cannot tell.
    pub fn go_files<'i>(&self, name: &str, index: &Index<'i>) -> Option<Vec<&'i str>> {
        let modules = self.go_modules.get_or_init(|| {
            let module = |path: &&str| {
                let module = self.clauses(path, "module").pop()?;
                Some((module + "/", path.strip_suffix("go.mod")?.to_owned()))
            };
            index.named_like("go.mod").iter().filter_map(module).collect()
        });
        if modules.is_empty() || is_absolute(name) || name.starts_with("_/") {
            return None;
        }
        let in_module =
            |(module, folder): &(String, String)| index.get(&format!("{folder}{}", name.strip_prefix(module)?));
        let files: Vec<_> = modules.iter().filter_map(in_module).collect();
        (!files.is_empty() || index.get(name).is_none()).then_some(files)
    }

    /// The name that JaCoCo gives a source file, by the package that it declares.
    pub fn jvm_name(&self, path: &str) -> Option<String> {
        let read = || {
            // Scala can spread one package over several clauses.
            let packages = self.clauses(path, "package").into_iter().filter(|name| name != "object");
            let folder: String = packages.map(|package| package.replace('.', "/") + "/").collect();
            (!folder.is_empty()).then(|| folder + file_name(path))
        };
        self.jvm_names.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    /// The word after `keyword`, on each line that starts with it.
    fn clauses(&self, path: &str, keyword: &str) -> Vec<String> {
        let file = Some(self.root.join(path)).filter(|file| file.is_file());
        let bytes = file.and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
        let clause = |line: &str| {
            let rest = line.trim_start_matches('\u{feff}').strip_prefix(keyword)?.strip_prefix([' ', '\t'])?;
            Some(rest.trim().split([';', ' ', '\t', '{']).next()?.replace(['"', '`'], ""))
        };
        String::from_utf8_lossy(&bytes).lines().filter_map(clause).collect()
    }
}

pub fn is_jvm_source(name: &str) -> bool {
    matches!(extension(name), "java" | "kt" | "scala" | "groovy")
}

/// The import path of a file in a Python environment.
pub fn installed_name(name: &str) -> Option<&str> {
    ["site-packages/", "dist-packages/"].iter().find_map(|folder| Some(name.rsplit_once(folder)?.1))
}

pub fn holds_dependencies(folder: &str) -> bool {
    ["/usr/include/", "/usr/lib/", "/usr/local/include/", "/usr/local/lib/", "/rustc/"]
        .iter()
        .any(|it| folder.starts_with(it))
        || folder.contains("/pkg/mod/")
        || folder.split('/').any(|name| DEPENDENCY_FOLDERS.contains(&name))
}

/// A path under the workspace of a GitHub runner, which ends in the repository's name twice.
pub fn in_runner_workspace(name: &str) -> Option<&str> {
    tails(name).find_map(|tail| {
        let (work, rest) = tail.split_once('/')?;
        let (repository, rest) = rest.split_once('/')?;
        let rest = rest.strip_prefix(repository)?.strip_prefix('/')?;
        matches!(work, "work" | "_work" | "__w" | "a").then_some(rest)
    })
}
