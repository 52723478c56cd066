//! jest, vitest, mocha and node:test, through a hook that Node loads at start-up.

mod assertion;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;

use super::{Bench, Environment, Probes, Runner, prepend};
use crate::change::FileRole;
use crate::edit::Edit;
use crate::syntax::{self, Node, Source, ancestors};

pub const JAVASCRIPT: Runner = Runner {
    name: "javascript",
    install,
    is_assertion: assertion::is_assertion,
    extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
    probe: Some(probe),
    intercept: None,
};

macro_rules! hooks {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("javascript/", $name)))),*] };
}

const HOOKS: &[(&str, &str)] = hooks!(
    "hook.cjs" "plan.cjs" "recorder.cjs" "selection.cjs" "fault.cjs" "reach.cjs" "reads.cjs" "copies.cjs"
    "children.cjs" "steps.cjs" "jest.cjs" "mocha.cjs" "node_test.cjs" "vitest.cjs" "vitest_reporter.mjs"
);

/// No look for updates, and no task runner that replays an earlier run in place of this one.
const SWITCHES: [(&str, &str); 4] = [
    ("npm_config_update_notifier", "false"),
    ("TURBO_FORCE", "true"),
    ("NX_SKIP_NX_CACHE", "true"),
    ("NX_DAEMON", "false"),
];

fn install(bench: &Bench, environment: &mut Environment, command: &mut String) -> Result<()> {
    for (name, code) in HOOKS {
        fs::write(bench.hooks.join(name), code)?;
    }
    let is_source = |path: &&String| {
        JAVASCRIPT.extensions.contains(&syntax::extension(path))
            && bench.project.roles.of_path(path) != FileRole::LeftOut("generated")
    };
    let sources: Vec<_> = bench.project.files.iter().filter(is_source).collect();
    let project = serde_json::json!({ "command": command, "sources": sources });
    fs::write(bench.hooks.join("project.json"), project.to_string())?;
    let preload = format!("--require {}", serde_json::json!(bench.hooks.join("hook.cjs")));
    prepend(environment, "NODE_OPTIONS", &preload, " ");
    environment.extend(SWITCHES.map(|(name, value)| (name.into(), value.into())));
    // These belong to a test runner that started wouldfail itself.
    environment.remove(OsStr::new("NODE_TEST_CONTEXT"));
    if sources.is_empty() { Ok(()) } else { shim_node(bench, environment, &preload) }
}

/// Scripts often replace NODE_OPTIONS, so the first `node` on PATH puts the hook back.
fn shim_node(bench: &Bench, environment: &mut Environment, preload: &str) -> Result<()> {
    let search_path = environment.get(OsStr::new("PATH")).cloned().unwrap_or_default();
    let mut candidates = std::env::split_paths(&search_path).map(|folder| folder.join("node"));
    let Some(node) = candidates.find(|it| it.is_absolute() && it.is_file()) else { return Ok(()) };
    let (node, preload) = (node.to_string_lossy(), shlex::try_quote(preload)?);
    let script = format!(
        "#!/bin/sh\ncase $NODE_OPTIONS in *{preload}*) ;; *) export NODE_OPTIONS={preload}\" $NODE_OPTIONS\" ;; esac\n\
         exec {} \"$@\"\n",
        shlex::try_quote(&node)?
    );
    let folder = bench.hooks.join("node-shim");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("node"), script)?;
    fs::set_permissions(folder.join("node"), fs::Permissions::from_mode(0o755))?;
    prepend(environment, "PATH", folder, ":");
    Ok(())
}

/// A probe has the type `any` and no branch, so type checkers and coverage let it be. With no hook it does nothing.
fn probe(_: &Bench, &Probes { path, source, ref sites }: &Probes) -> Vec<Edit> {
    let edits = |&(index, offset): &(usize, usize)| {
        let hit = format!("globalThis.Object(globalThis.Object(globalThis).__wouldfail__)[{index}]=1");
        let insert =
            |at: usize, lead: &str| vec![Edit::new(path, at..at, format!("{lead}/* istanbul ignore next */{hit};"))];
        let Some(statement) = statement_at(source, offset) else { return Vec::new() };
        let is_hint = |text: &str| text.contains("istanbul ignore") || text.contains("@preserve");
        match statement.prev_sibling() {
            _ if statement.parent().is_some_and(|it| it.kind() == "arrow_function") => {
                Edit::around(path, statement.byte_range(), &format!("({hit},"), ")")
            }
            // A directive has to stay first, and a coverage hint has to stay next to its statement.
            _ if source.grammar.unwrapped(statement).kind() == "string" => insert(statement.end_byte(), ";"),
            Some(comment) if comment.kind() == "comment" && is_hint(&source.of(comment)) => {
                insert(comment.start_byte(), ";")
            }
            _ => insert(offset, ""),
        }
    };
    sites.iter().flat_map(edits).collect()
}

fn statement_at(source: &Source, offset: usize) -> Option<Node<'_>> {
    let leaf = source.root().descendant_for_byte_range(offset, offset + 1)?;
    [leaf].into_iter().chain(ancestors(leaf)).take_while(|it| it.start_byte() == offset).last()
}
