//! Which file of the repository each name in a report means.
//!
//! A name and a file that end alike suggest a [`Mapping`] from one front part to the other. All names of a report
//! vote, so that its layout decides where one name alone could not.

mod ecosystems;
mod index;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

pub use ecosystems::Declared;
pub use index::{Index, as_folder, file_name, folders_above, normalize};
use index::{is_absolute, without_common_tail};

use super::records::{Contents, Entry, Naming};

/// A folder as a report writes it, and the folder that the user says it is. Nothing is inferred under it.
pub type Override = (String, String);

#[derive(Debug, PartialEq)]
pub enum Resolution<'a> {
    File(&'a str),
    Tie(Vec<&'a str>),
    Unknown,
}

pub struct Resolved<'a> {
    /// One for each entry.
    pub entries: Vec<Resolution<'a>>,
    /// The front parts that were replaced to reach changed files, and what replaced them.
    pub inferred: BTreeSet<(String, &'a str)>,
    /// A changed file that was measured in an installed copy.
    pub installed: Option<&'a str>,
}

/// Where one report lies, and what is known about its paths beforehand.
pub struct Resolver<'a> {
    pub index: &'a Index<'a>,
    pub declared: &'a Declared<'a>,
    /// Folders that are known to be the repository's root.
    pub known: &'a [String],
    pub mapping: Option<Override>,
    /// The folders above the report and the working directory, each ending in `/`.
    pub homes: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Mapping<'a> {
    from: String,
    to: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum Basis {
    /// A known folder or a Go module leads to the file.
    Certain,
    /// The name is a package path, which any source folder may hold.
    Package,
    Installed,
    /// The name ends in the same folders as the file.
    Folders,
    /// The two share only the file's name, and the name has other folders.
    FileName,
}

struct Candidate<'a> {
    file: &'a str,
    mapping: Mapping<'a>,
    basis: Basis,
}

/// The greater, the likelier.
type Rank = (usize, Reverse<usize>, usize, bool);

#[derive(Default)]
struct Votes<'v, 'a> {
    mappings: HashMap<&'v Mapping<'a>, usize>,
    /// How many names some mapping from a folder explains.
    voters: HashMap<&'v str, usize>,
    /// The best rank of a mapping from a folder to one of the report's homes.
    best_home: HashMap<&'v str, Rank>,
    /// Some name has more in common with a file than its last part.
    has_firm_match: bool,
}

impl<'a> Resolver<'a> {
    /// Whether a name could turn out to mean a changed file, once the whole report is read.
    pub fn wants(&self, name: &str, naming: Naming) -> bool {
        if !self.index.is_named_like_a_change(name) {
            return false;
        }
        let files = match naming {
            _ if self.mapping.is_some() || name.starts_with("../") => return true,
            Naming::JvmPackages => return true,
            Naming::GoImportPaths if let Some(files) = self.declared.go_files(name, self.index) => files,
            Naming::GoImportPaths | Naming::Paths => self.index.candidates(name, &self.homes),
        };
        files.iter().any(|file| self.index.is_changed(file))
    }

    pub fn resolve(&self, contents: &Contents) -> Resolved<'a> {
        let candidates: Vec<_> = contents.entries.iter().map(|entry| self.candidates(entry, contents)).collect();
        let votes = self.count(&candidates);
        let mut resolved = Resolved { entries: Vec::new(), inferred: BTreeSet::new(), installed: None };
        for candidates in &candidates {
            let chosen = self.choose(candidates, &votes);
            let files = BTreeSet::from_iter(chosen.iter().map(|candidate| candidate.file));
            resolved.entries.push(match chosen[..] {
                [] => Resolution::Unknown,
                [only, ..] if files.len() == 1 => {
                    match only.basis {
                        _ if !self.index.is_changed(only.file) => {}
                        Basis::Installed => resolved.installed = Some(only.file),
                        Basis::Folders | Basis::FileName if !only.mapping.from.is_empty() => {
                            resolved.inferred.insert((only.mapping.from.clone(), only.mapping.to));
                        }
                        _ => {}
                    }
                    Resolution::File(only.file)
                }
                _ => Resolution::Tie(files.into_iter().collect()),
            });
        }
        resolved
    }

    fn candidates(&self, entry: &Entry, contents: &Contents) -> Vec<Candidate<'a>> {
        let name = entry.name.as_str();
        let mut found = match contents.naming {
            _ if let Some(found) = self.as_mapped(name) => found,
            Naming::JvmPackages if ecosystems::is_jvm_source(name) => self.by_package(name),
            Naming::GoImportPaths if let Some(files) = self.declared.go_files(name, self.index) => {
                files.into_iter().map(|file| Candidate::new(name, file, Basis::Certain)).collect()
            }
            _ if contents.roots.is_empty() || is_absolute(name) => self.by_path(name),
            _ => self.under_roots(name, &contents.roots),
        };
        let in_group = |candidate: &Candidate| candidate.file.split('/').any(|folder| folder == entry.group);
        if found.iter().any(in_group) {
            found.retain(in_group);
        }
        if found.iter().any(|candidate| candidate.basis == Basis::Certain) {
            found.retain(|candidate| candidate.basis == Basis::Certain);
        }
        found
    }

    fn under_roots(&self, name: &str, roots: &[String]) -> Vec<Candidate<'a>> {
        let joined = |root: &String| normalize(&(as_folder(root) + name));
        let mut found: Vec<_> = roots.iter().flat_map(|root| self.by_path(&joined(root))).collect();
        // The name itself matched in full, so only the root is foreign.
        for candidate in found.iter_mut().filter(|it| it.basis == Basis::FileName && !name.contains('/')) {
            candidate.basis = Basis::Folders;
        }
        found
    }

    /// `None` where the user's mapping does not apply.
    fn as_mapped(&self, name: &str) -> Option<Vec<Candidate<'a>>> {
        let (from, to) = self.mapping.as_ref().filter(|(from, _)| !from.is_empty() || !is_absolute(name))?;
        let file = self.index.get(&normalize(&format!("{to}{}", name.strip_prefix(from)?)));
        Some(file.map(|file| Candidate::new(name, file, Basis::Certain)).into_iter().collect())
    }

    fn by_path(&self, name: &str) -> Vec<Candidate<'a>> {
        if let Some(found) = self.as_mapped(name) {
            return found;
        }
        let known = self.known.iter().find_map(|root| name.strip_prefix(root));
        let inside = known.or_else(|| ecosystems::in_runner_workspace(name).filter(|_| is_absolute(name)));
        if let Some(file) = inside.and_then(|path| self.index.get(path)) {
            return vec![Candidate::new(name, file, Basis::Certain)];
        }
        if let Some(name) = ecosystems::installed_name(name).filter(|_| self.index.get(name).is_none()) {
            let files = self.index.candidates(name, &[String::new()]).into_iter();
            let candidates = files.map(|file| Candidate::new(name, file, Basis::Installed));
            return candidates.filter(|candidate| candidate.mapping.from.is_empty()).collect();
        }
        if inside.is_some_and(|path| self.declared.root.join(path).exists()) {
            // It is in the checkout, and git does not track it.
            return Vec::new();
        }
        let candidates = self.index.candidates(name, &self.homes).into_iter().map(|file| {
            let candidate = Candidate::new(name, file, Basis::Folders);
            let from = &candidate.mapping.from;
            let by_name_alone = !from.trim_start_matches("../").is_empty() && !name[from.len()..].contains('/');
            Candidate { basis: if by_name_alone { Basis::FileName } else { Basis::Folders }, ..candidate }
        });
        candidates.filter(|candidate| !ecosystems::holds_dependencies(&candidate.mapping.from)).collect()
    }

    /// Sources are read for their package only where that can matter.
    fn by_package(&self, name: &str) -> Vec<Candidate<'a>> {
        let ends_in_name = |file: &str| without_common_tail(name, file).0.is_empty();
        let files = self.index.named_like(name);
        let trust_folders = !self.index.is_named_like_a_change(name) && files.iter().any(|file| ends_in_name(file));
        let fits = |file: &&'a str| match trust_folders {
            true => ends_in_name(file),
            false => self.declared.jvm_name(file).map_or_else(|| ends_in_name(file), |declared| declared == name),
        };
        let candidate = |file| {
            let mapping = Mapping { from: String::new(), to: without_common_tail(name, file).1 };
            Candidate { file, mapping, basis: Basis::Package }
        };
        files.iter().copied().filter(fits).map(candidate).collect()
    }

    fn count<'v>(&self, entries: &'v [Vec<Candidate<'a>>]) -> Votes<'v, 'a> {
        let has_firm_match = entries.iter().flatten().any(|candidate| candidate.basis != Basis::FileName);
        let mut votes = Votes { has_firm_match, ..Votes::default() };
        for candidates in entries {
            for candidate in candidates {
                *votes.mappings.entry(&candidate.mapping).or_default() += 1;
            }
            for from in BTreeSet::from_iter(candidates.iter().map(|candidate| candidate.mapping.from.as_str())) {
                *votes.voters.entry(from).or_default() += 1;
            }
        }
        for &mapping in votes.mappings.keys().filter(|mapping| self.is_home(mapping.to)) {
            let rank = self.rank(mapping, &votes);
            votes.best_home.entry(&mapping.from).and_modify(|best| *best = rank.max(*best)).or_insert(rank);
        }
        votes
    }

    /// By votes, then by the length of the match, then by nearness to the report.
    fn rank(&self, mapping: &Mapping, votes: &Votes) -> Rank {
        let nearness = self.nearness(mapping.to);
        let weight = if nearness > 0 && mapping.from.is_empty() { 2 } else { 1 };
        (votes.mappings[mapping] * weight, Reverse(mapping.from.len()), nearness, self.is_home(mapping.to))
    }

    fn nearness(&self, folder: &str) -> usize {
        self.homes.iter().filter(|home| folder.starts_with(*home)).map(String::len).max().unwrap_or(0)
    }

    fn is_home(&self, folder: &str) -> bool {
        self.homes.iter().any(|home| home == folder)
    }

    /// The candidates that nothing tells apart.
    fn choose<'c>(&self, candidates: &'c [Candidate<'a>], votes: &Votes) -> Vec<&'c Candidate<'a>> {
        let ranked = candidates.iter().map(|candidate| (self.rank(&candidate.mapping, votes), candidate));
        let ranked: Vec<_> = ranked.filter(|(rank, candidate)| self.is_credible(candidate, *rank, votes)).collect();
        let Some(&(best, Candidate { mapping, .. })) = ranked.iter().max_by_key(|(rank, _)| *rank) else {
            return Vec::new();
        };
        // In a report that was joined from several packages, the largest must not win the names that they share.
        let is_decisive = self.is_home(mapping.to)
            || self.nearness(mapping.to) > 0
            || votes.mappings[mapping] == votes.voters[mapping.from.as_str()];
        let is_rival =
            |rank: Rank, other: &Candidate| rank == best || !is_decisive && other.mapping.from == mapping.from;
        ranked.iter().filter(|(rank, other)| is_rival(*rank, other)).map(|(_, other)| *other).collect()
    }

    fn is_credible(&self, Candidate { mapping, basis, .. }: &Candidate, rank: Rank, votes: &Votes) -> bool {
        // A better mapping covers this name too, so it means a file that git does not track.
        let is_rooted = is_absolute(&mapping.from) || mapping.from.starts_with("../");
        let mut covering = folders_above(&mapping.from).filter(|from| !(from.is_empty() && is_rooted));
        let mut is_overruled = || covering.any(|from| votes.best_home.get(from).is_some_and(|best| *best > rank));
        match basis {
            Basis::Certain | Basis::Package | Basis::Installed => true,
            Basis::Folders => !is_overruled(),
            Basis::FileName if votes.mappings[mapping] > 1 => !is_overruled(),
            Basis::FileName => self.is_home(mapping.to) && !votes.has_firm_match && !is_overruled(),
        }
    }
}

impl<'a> Candidate<'a> {
    fn new(name: &str, file: &'a str, basis: Basis) -> Self {
        let (from, to) = without_common_tail(name, file);
        Self { file, mapping: Mapping { from: from.to_owned(), to }, basis }
    }
}
