//! Copies a checkout so that the copy holds what tests need and leads nowhere back.

use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::git;

/// Caches that a tool rebuilds, and that could answer for code as it was.
const CACHES: [&str; 8] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".vite",
    ".vite-temp",
    ".testmondata",
    ".nyc_output",
];
/// Installed packages are copied up to here. Past it they are hard-linked, which keeps a huge folder cheap.
const COPIED_FILES: usize = 1500;
const COPIED_BYTES: u64 = 32 << 20;

pub struct Copier<'a> {
    from: &'a Path,
    to: &'a Path,
    allowance: (usize, u64),
    can_reflink: bool,
    /// The site-packages folder of each Python environment in the copy.
    pub environments: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Zone {
    Project,
    /// Files that installers write, and that may name the checkout: scripts and path files.
    Installer,
    Package,
}

impl<'a> Copier<'a> {
    pub fn copy(from: &'a Path, to: &'a Path) -> Result<Self> {
        let mut copier =
            Self { from, to, allowance: (COPIED_FILES, COPIED_BYTES), can_reflink: true, environments: Vec::new() };
        copier.folder(from, to, Zone::Project)?;
        Ok(copier)
    }

    fn folder(&mut self, from: &Path, to: &Path, zone: Zone) -> Result<()> {
        fs::create_dir_all(to).with_context(|| format!("cannot create {}", to.display()))?;
        let entries = match fs::read_dir(from) {
            Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => return Ok(()),
            entries => entries?,
        };
        let holds_packages = ["site-packages", "node_modules"].iter().any(|name| from.ends_with(name));
        if from.ends_with("site-packages") {
            self.environments.push(to.to_owned());
        }
        for entry in entries {
            ensure!(!crate::cancel::requested(), "the run was cancelled");
            let entry = entry?;
            let (name, source, kind) = (entry.file_name(), entry.path(), entry.file_type()?);
            let (target, name) = (to.join(&name), name.to_string_lossy());
            let is_cache = CACHES.contains(&&*name) && (zone != Zone::Package || name != "__pycache__")
                || name == "incremental" && from.join(".fingerprint").exists();
            let is_hidden = name.starts_with('.') && name != ".pnpm";
            let inner = match zone {
                _ if holds_packages && kind.is_dir() && !is_hidden => Zone::Package,
                _ if holds_packages || name == "bin" && from.join("pyvenv.cfg").exists() => Zone::Installer,
                zone => zone,
            };
            let copied = match () {
                () if is_cache => Ok(()),
                () if name == ".git" => git::stand_in(from, to),
                () if kind.is_dir() => self.folder(&source, &target, inner),
                () if kind.is_symlink() => self.link(&source, &target),
                () if kind.is_file() => self.file(&source, &target, inner),
                () => Ok(()),
            };
            let is_unreadable = |error: &anyhow::Error| {
                error
                    .downcast_ref::<std::io::Error>()
                    .is_some_and(|it| matches!(it.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound))
            };
            if let Some(error) = copied.err().filter(|error| !is_unreadable(error)) {
                return Err(if kind.is_dir() {
                    error
                } else {
                    error.context(format!("cannot copy {} to the scratch tree", source.display()))
                });
            }
        }
        Ok(())
    }

    fn file(&mut self, source: &Path, target: &Path, zone: Zone) -> Result<()> {
        let is_spent = self.allowance.0 == 0 && !self.can_reflink;
        if zone == Zone::Package && is_spent && fs::hard_link(source, target).is_ok() {
            return Ok(());
        }
        let metadata = fs::metadata(source)?;
        if zone == Zone::Package {
            if metadata.len() > self.allowance.1 && !self.can_reflink && fs::hard_link(source, target).is_ok() {
                return Ok(());
            }
            self.allowance = (self.allowance.0.saturating_sub(1), self.allowance.1.saturating_sub(metadata.len()));
        }
        self.can_reflink = self.can_reflink && reflink_copy::reflink(source, target).is_ok();
        if !self.can_reflink {
            fs::copy(source, target)?;
        }
        if zone == Zone::Installer && metadata.len() < 1 << 20 {
            let bytes = fs::read(target)?;
            let moved = relocated(&bytes, self.from, self.to);
            if moved != bytes && !bytes.contains(&0) {
                return Ok(fs::write(target, moved)?);
            }
        }
        keep_time(target, &metadata)
    }

    /// A link into the checkout leads into the copy, and one that leaves it keeps its target.
    fn link(&self, source: &Path, target: &Path) -> Result<()> {
        let written = fs::read_link(source)?;
        let mut resolved = PathBuf::new();
        for part in source.parent().unwrap_or(source).join(&written).components() {
            if part == Component::ParentDir { _ = resolved.pop() } else { resolved.push(part) }
        }
        let stays_inside = written.is_relative()
            && written.components().filter(|it| *it == Component::ParentDir).count()
                < source.strip_prefix(self.from)?.components().count();
        let destination = match resolved.strip_prefix(self.from) {
            Ok(_) if stays_inside => written,
            Ok(inside) => self.to.join(inside),
            Err(_) => resolved
                .canonicalize()
                .ok()
                .and_then(|real| Some(self.to.join(real.strip_prefix(self.from).ok()?)))
                .unwrap_or(resolved),
        };
        Ok(symlink(destination, target)?)
    }
}

/// Build tools go by modification times.
fn keep_time(target: &Path, original: &Metadata) -> Result<()> {
    Ok(File::open(target)?.set_modified(original.modified()?)?)
}

/// The text with each whole mention of one folder turned into the other.
pub fn relocated(text: &[u8], from: &Path, to: &Path) -> Vec<u8> {
    let continues_name =
        |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || b"-_.".contains(it) || *it > 127);
    let name = from.file_name().unwrap_or_default().as_bytes();
    // `checkout/../venv` is beside the checkout, and not beside the copy.
    let leads_out = |rest: &[u8]| {
        let beside = rest.strip_prefix(b"/../");
        beside.is_some_and(|it| it.strip_prefix(name).is_none_or(|after| continues_name(after.first())))
    };
    let (from, to) = (from.as_os_str().as_bytes(), to.as_os_str().as_bytes());
    let (mut result, mut copied) = (Vec::new(), 0);
    for start in memchr::memmem::find_iter(text, from) {
        let rest = &text[start + from.len()..];
        if !continues_name(rest.first()) && !continues_name(text[..start].last()) && !leads_out(rest) {
            result.extend([&text[copied..start], to].concat());
            copied = start + from.len();
        }
    }
    [&result, &text[copied..]].concat()
}
