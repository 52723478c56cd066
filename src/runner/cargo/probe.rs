//! Probes as Rust source. Lines keep their numbers, and a `no_std` crate builds too.

use crate::edit::Edit;
use crate::runner::shim::{MARK, PIPE_VARIABLE};
use crate::runner::{Bench, Probes};
use crate::syntax::{ancestors, hash_of};

/// A test's thread bears its name, and reports once. One with no name may be a pool's, and serve many tests.
const MAX_UNNAMED_REPORTS: u8 = 200;

pub fn edits(_: &Bench, probes: &Probes) -> Vec<Edit> {
    let (path, source) = (probes.path, probes.source);
    let (name, count) = (format!("wouldfail_{:x}", hash_of(path)), probes.sites.len());
    let definition = format!(
        r#"
fn {name}(nth: usize, site: usize) {{
    extern crate std;
    use std::{{cell::Cell, io::Write, option::Option::Some, result::Result::Ok}};
    const NONE: Cell<u8> = Cell::new(0);
    std::thread_local!(static COUNTS: [Cell<u8>; {count}] = const {{ [NONE; {count}] }});
    let count = COUNTS.with(|counts| counts[nth].replace({MAX_UNNAMED_REPORTS}));
    if count == {MAX_UNNAMED_REPORTS} {{ return; }}
    let thread = std::thread::current();
    let end = if count + 1 == {MAX_UNNAMED_REPORTS} {{ "+" }} else {{ "" }};
    let line = std::format!("{MARK}{{}}{{}} {{}}\n", site, end, thread.name().unwrap_or(""));
    if let Some(path) = std::env::var_os("{PIPE_VARIABLE}") {{
        if let Ok(mut pipe) = std::fs::OpenOptions::new().read(true).write(true).open(path) {{
            let _ = pipe.write_all(line.as_bytes());
        }}
    }}
    if thread.name().is_none() {{ COUNTS.with(|counts| counts[nth].set(count + 1)); }}
}}
"#
    );
    let call = |(nth, &(site, at)): (usize, &(usize, usize))| {
        let above: Vec<_> =
            source.root().descendant_for_byte_range(at, at + 1).into_iter().flat_map(ancestors).collect();
        let depth = above.iter().filter(|it| it.kind() == "mod_item" && it.start_byte() < at).count();
        let module = if depth == 0 { "self::".to_owned() } else { "super::".repeat(depth) };
        let call = format!("{module}{name}({nth}, {site}); ");
        let arm = above.iter().find(|it| it.kind() == "match_arm").and_then(|it| it.child_by_field_name("value"));
        match arm.filter(|value| value.start_byte() == at) {
            Some(value) => Edit::around(path, value.byte_range(), &format!("{{ {call}"), " }"),
            None => vec![Edit::new(path, at..at, call)],
        }
    };
    let length = source.text.bytes().len();
    probes.sites.iter().enumerate().flat_map(call).chain([Edit::new(path, length..length, definition)]).collect()
}
