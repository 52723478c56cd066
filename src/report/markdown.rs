//! The summary, from templates/summary.md.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

use super::outline::{Capped, Limits, Outline};
use super::plain::url_path;
use super::{DiffLine, Place, Report, markup};
use crate::settings::FailOn;

/// GitHub drops a step's whole summary when it is over 1 MiB.
const MAX_BYTES: usize = 1_000_000;

/// Where the judged code can be read on the web.
#[derive(Clone, Debug, Default)]
pub struct Links {
    /// Such as `https://github.com/owner/name`.
    pub repository: String,
    pub head: String,
    pub base: String,
    /// Files that only the base has.
    pub deleted: BTreeSet<String>,
}

impl Links {
    fn to(&self, place: &Place) -> String {
        let (commit, anchor) = match (place.start_line, place.end_line) {
            _ if self.deleted.contains(&place.path) => (&self.base, String::new()),
            (0, _) => (&self.head, String::new()),
            (start, end) if end > start => (&self.head, format!("#L{start}-L{end}")),
            (line, _) => (&self.head, format!("#L{line}")),
        };
        format!("{}/blob/{}/{}{anchor}", self.repository, url_path(commit), url_path(&place.path))
    }
}

pub fn markdown(report: &Report, fail_on: FailOn, links: Option<Links>) -> Result<String> {
    let templates = environment(links)?;
    let mut limits = Limits { detailed: 12, rows: 200, waivers: 5000 };
    loop {
        let page = templates.get_template("summary")?.render(Serde(Outline::new(report, fail_on, limits)))?;
        if page.len() <= MAX_BYTES || limits.waivers <= 1 {
            return Ok(page.trim().to_owned() + "\n");
        }
        limits = Limits {
            detailed: limits.detailed.div_ceil(2),
            rows: limits.rows.div_ceil(2),
            waivers: limits.waivers.div_ceil(2),
        };
    }
}

fn environment(links: Option<Links>) -> Result<Environment<'static>> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    templates.set_auto_escape_callback(|_| AutoEscape::Custom("markdown".into()));
    templates.set_formatter(|out, _, value| Ok(out.write_str(&escaped(value))?));

    let links = Arc::new(links);
    let shared = Arc::clone(&links);
    let link = move |label: String, place: &Place| match shared.as_ref() {
        Some(links) if !place.path.is_empty() => safe(format!("[{label}]({})", links.to(place))),
        _ => safe(label),
    };
    let (lines, file) = (link.clone(), link.clone());
    let whole = |path: &str| Place { path: path.to_owned(), ..Place::default() };
    templates.add_filter("link", move |place: Serde<Place>| link(markup::code(&place.label()), &place));
    templates.add_filter("lines", move |place: Serde<Place>| lines(place.lines(), &place));
    templates.add_filter("file", move |path: &str| file(markup::code(path), &whole(path)));
    templates.add_filter("commit", move |id: &str| match links.as_ref() {
        Some(links) => safe(format!("[{}]({}/commit/{})", markup::code(id), links.repository, url_path(id))),
        None => safe(markup::code(id)),
    });
    templates.add_filter("code", |text: &str| safe(markup::code(text)));
    templates.add_filter("block", |text: &str, language: &str| safe(markup::block(text, language)));
    templates.add_filter("cell", |value: &Value| safe(markup::cell(&escaped(value))));
    templates.add_filter("diff", |diff: Serde<Capped<DiffLine>>| safe(diff_block(&diff)));
    templates.add_template("summary", include_str!("../../templates/summary.md"))?;
    Ok(templates)
}

fn safe(markdown: String) -> Value {
    Value::from_safe_string(markdown)
}

fn escaped(value: &Value) -> String {
    if value.is_safe() { value.to_string() } else { markup::prose(&value.to_string()) }
}

fn diff_block(diff: &Capped<DiffLine>) -> String {
    let more = (diff.hidden > 0).then(|| format!("  … and {} more", diff.hidden));
    markup::block(&diff.shown.iter().map(DiffLine::signed).chain(more).collect::<Vec<_>>().join("\n"), "diff")
}
