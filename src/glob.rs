//! The existing files that report globs name.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use globset::GlobBuilder;
use walkdir::WalkDir;

use crate::problem::Problem;

/// Folders of other people's code. No wildcard enters one unless the pattern spells its name.
pub const DEPENDENCY_FOLDERS: [&str; 8] =
    [".git", "node_modules", "site-packages", "dist-packages", "vendor", ".venv", ".cargo", "bower_components"];

/// Sorted, without repeats. Patterns are absolute, or relative to `root`. One that names nothing adds nothing.
pub fn expand(root: &Path, patterns: &[String]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for pattern in patterns {
        let literal = root.join(pattern);
        if literal.exists() && !literal.is_dir() {
            files.push(literal.components().collect());
        } else {
            files.extend(matches(root, &pattern.replace('\\', "/"))?);
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn matches(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let is_plain = |part: &Component| !part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{']);
    let parts = Path::new(pattern).components();
    let start: PathBuf = root.components().chain(parts.clone().take_while(is_plain)).collect();
    let wild: PathBuf = parts.skip_while(is_plain).collect();
    let glob = GlobBuilder::new(&wild.to_string_lossy()).literal_separator(true).build().map_err(|error| {
        let fix = "Write a path in which * stands for part of a name, and ** for any folders.";
        Problem::new(format!("`{pattern}` is not a glob: {}.", error.kind()), fix)
    })?;
    let matcher = glob.compile_matcher();
    let depth = if pattern.contains("**") { usize::MAX } else { wild.components().count() };
    let is_dependency =
        |name: &std::ffi::OsStr| DEPENDENCY_FOLDERS.iter().any(|folder| name == *folder && !pattern.contains(folder));
    let entries = WalkDir::new(&start).max_depth(depth).into_iter();
    let paths =
        entries.filter_entry(|entry| !is_dependency(entry.file_name())).flatten().map(|entry| entry.into_path());
    Ok(paths
        .filter(|path| path.strip_prefix(&start).is_ok_and(|rest| matcher.is_match(rest)) && path.is_file())
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_name_existing_files_outside_dependency_folders() {
        let root = tempfile::Builder::new().prefix("[odd]").tempdir().unwrap();
        for path in
            ["a.xml", "[x].xml", "out/b.xml", "out/deep/c.xml", "node_modules/p/d.xml"].map(|p| root.path().join(p))
        {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        let named = |pattern: &str| {
            let files = expand(root.path(), &[pattern.to_owned(), pattern.to_owned()]).unwrap();
            Vec::from_iter(files.iter().map(|file| file.strip_prefix(&root).unwrap().to_str().unwrap())).join(" ")
        };
        assert_eq!(named("**/*.xml"), "[x].xml a.xml out/b.xml out/deep/c.xml");
        assert_eq!(named("./out/*.xml"), "out/b.xml");
        assert_eq!(named("out\\{b,z}.xml"), "out/b.xml");
        assert_eq!(named("out\\b.xml"), "out/b.xml");
        assert_eq!(named("[x].xml"), "[x].xml");
        assert_eq!(named("node_modules/*/*.xml"), "node_modules/p/d.xml");
        assert_eq!(named("out"), "");
        assert_eq!(named("missing/*.xml"), "");
        assert!(expand(root.path(), &["a[".to_owned()]).is_err());
    }
}
