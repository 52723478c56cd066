//! One report: read it, match its names to files, and check that it is of this version of them.

use super::discover::{ReportFile, modified};
use super::flaw::Flaw;
use super::paths::{Index, Resolution, Resolved, Resolver};
use super::records::Contents;
use super::subject::{Account, Subjects};
use super::{formats, stale};

/// Adds what the report says to `subjects`, unless it has a flaw. Returns notes on its paths.
pub fn read(report: &ReportFile, resolver: &Resolver, subjects: &mut Subjects) -> Result<Vec<String>, Flaw> {
    let contents = formats::read(&report.path, &|name, naming| resolver.wants(name, naming))?;
    let resolved = resolver.resolve(&contents);
    let notes = path_notes(&report.name, &contents, &resolved, resolver.index)?;
    let written = modified(&report.path);
    let mut accounts = Vec::new();
    for (entry, resolution) in contents.entries.into_iter().zip(resolved.entries) {
        let (Resolution::File(path), Some(records)) = (resolution, entry.records) else { continue };
        let Some(subject) = subjects.get(path) else { continue };
        let predates_file = modified(&resolver.declared.root.join(path)) > written;
        if let Some(sign) = stale::sign(&records, subject.file, &subject.lines, predates_file) {
            return Err(Flaw::Stale { path: path.to_owned(), sign });
        }
        let (report, hits_only) = (report.name.clone(), contents.hits_only);
        accounts.push((path, Account { report, records: *records, hits_only, predates_file }));
    }
    for (path, account) in accounts {
        if let Some(subject) = subjects.get_mut(path) {
            subject.accounts.push(account);
        }
    }
    Ok(notes)
}

/// What the reader should know about how names were matched. Fails if none was.
fn path_notes(report: &str, contents: &Contents, resolved: &Resolved, index: &Index) -> Result<Vec<String>, Flaw> {
    let ties = || {
        contents.entries.iter().zip(&resolved.entries).filter_map(|(entry, resolution)| match resolution {
            Resolution::Tie(files) => Some((&entry.name, files)),
            Resolution::File(_) | Resolution::Unknown => None,
        })
    };
    let describe = |(name, files): (&String, &Vec<&str>)| {
        let more = if files.len() > 3 { format!(" or {} more", files.len() - 3) } else { String::new() };
        format!("`{name}` could be `{}`{more}", files[..files.len().min(3)].join("` or `"))
    };
    if !resolved.entries.iter().any(|resolution| matches!(resolution, Resolution::File(_))) {
        let unknown = || Flaw::MatchesNothing { example: contents.entries[0].name.clone() };
        return Err(ties().next().map_or_else(unknown, |tie| Flaw::OnlyTies { example: describe(tie) }));
    }
    let ties = ties().filter(|(_, files)| files.iter().any(|file| index.is_changed(file)));
    let mut notes: Vec<_> = ties
        .map(|tie| format!("In `{report}`, {}. It is ambiguous, and counts for none of them.", describe(tie)))
        .collect();
    notes.extend(resolved.inferred.iter().map(|(from, to)| {
        let to = if to.is_empty() { "the repository's root".to_owned() } else { format!("`{to}`") };
        format!("In `{report}`, `{from}` was taken to be {to}.")
    }));
    notes.extend(resolved.installed.map(|path| {
        format!("`{report}` measures an installed copy of `{path}`, which edits in the checkout may not reach.")
    }));
    if contents.lost_lines > 0 {
        notes.push(format!(
            "`{report}` counts {} more lines than it lists. It may lack files that have one name under several \
             source roots.",
            contents.lost_lines
        ));
    }
    Ok(notes)
}
