//! Folders beside the checkout that the project names, such as `../venv` or a path dependency.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::runner::Project;

const MANIFESTS: [&str; 6] = ["Makefile", "Cargo.toml", "go.mod", "go.work", "package.json", "pyproject.toml"];

/// Links each of them in beside the scratch tree.
pub fn link_neighbours(project: &Project, command: &str, root: &Path) -> Result<()> {
    let manifests = project.files.iter().filter(|path| MANIFESTS.iter().any(|name| Path::new(path).ends_with(name)));
    let texts =
        manifests.filter_map(|path| fs::read_to_string(project.checkout.join(path)).ok()).chain([command.to_owned()]);
    for text in texts {
        for rest in text.split("../").skip(1) {
            let name = rest.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).next().unwrap_or_default();
            let (real, link) = (project.checkout.with_file_name(name), root.with_file_name(name));
            if !matches!(name, "" | "." | "..") && real.exists() && !link.exists() {
                std::os::unix::fs::symlink(real, link)?;
            }
        }
    }
    Ok(())
}
