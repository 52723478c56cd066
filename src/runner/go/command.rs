//! Stands in for `go`: builds only the packages of the chosen tests, and reports what does not compile.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{GO, added_flags};
use crate::runner::shim::Shim;

/// Holds the user's own `-exec`, for the launcher to start.
pub const EXEC_VARIABLE: &str = "WOULDFAIL_GO_EXEC";
/// The flags of `go test` that take no value. Every other flag that it knows takes one.
const SWITCHES: &str = "a n x v c i race msan asan cover work trimpath linkshared modcacherw buildvcs json short \
    failfast fullpath benchmem artifacts";
const WITH_VALUE: &str = "C p o asmflags buildmode compiler gccgoflags gcflags installsuffix ldflags mod modfile \
    overlay pgo pkgdir tags toolexec exec vet covermode coverpkg coverprofile bench benchtime blockprofile \
    blockprofilerate count cpu cpuprofile fuzz fuzztime fuzzminimizetime list memprofile memprofilerate mutexprofile \
    mutexprofilefraction outputdir parallel run shuffle skip timeout trace";
/// They decide which packages a pattern stands for.
const FOR_LISTING: [&str; 4] = ["C", "tags", "mod", "modfile"];

/// The arguments of `go test`.
#[derive(Debug, Default, PartialEq)]
struct Invocation {
    /// Each name, with the words that give it.
    flags: Vec<(String, Vec<String>)>,
    packages: Vec<String>,
    /// From the first word on that only the test binary knows.
    rest: Vec<String>,
}

pub fn run(shim: &Shim) -> Result<u8> {
    let words = shim.words();
    let folder_words = if words.first().is_some_and(|it| it == "-C") { 2 } else { 0 };
    let verb_at = folder_words + usize::from(words.first().is_some_and(|it| it.starts_with("-C=")));
    let verbs: Vec<_> = words.iter().skip(verb_at).map(String::as_str).collect();
    match verbs[..] {
        _ if shim.is_started_by_a_test() => shim.pass_to("go"),
        ["test", ..] => test(shim, Invocation::parse(&[&words[..verb_at], &words[verb_at + 1..]].concat())),
        ["vet", ..] | ["tool", "cover", ..] if shim.is_experiment() => Ok(0),
        ["build" | "install", ..] if shim.plan.edited => {
            let mut command = shim.real("go")?;
            command.args(&shim.arguments);
            shim.supervise(GO.name, command, compile_errors)
        }
        _ => shim.pass_to("go"),
    }
}

fn test(shim: &Shim, mut invocation: Invocation) -> Result<u8> {
    if invocation.flags.iter().any(|(name, _)| matches!(name.as_str(), "c" | "list" | "n")) {
        return shim.pass_to("go");
    }
    let mut command = shim.real("go")?;
    if let Some((_, words)) = invocation.flags.iter().find(|(name, _)| name == "exec") {
        command.env(EXEC_VARIABLE, words.get(1).map_or(words[0].split_once('=').unwrap_or_default().1, String::as_str));
    }
    let is_needless = |name: &str| name.starts_with("cover") || matches!(name, "failfast" | "bench");
    invocation
        .flags
        .retain(|(name, _)| name != "exec" && name != "vet" && !(shim.is_experiment() && is_needless(name)));
    if let Some(packages) = narrowed(shim, &invocation) {
        if packages.is_empty() {
            return shim.report_no_tests();
        }
        invocation.packages = packages;
    }
    // A Makefile may have replaced the variable.
    let added = added_flags(&shim.hooks);
    let flags = std::env::var("GOFLAGS").unwrap_or_default().replace(&added, "");
    command.env("GOFLAGS", format!("{flags} {added}").trim_start());
    // With -json the compiler's errors would go to standard output, and be missed.
    if invocation.flags.iter().any(|(name, _)| name == "json") || flags.contains("-json") {
        command.env("GODEBUG", std::env::var("GODEBUG").unwrap_or_default() + ",gotestjsonbuildtext=1");
    }
    command.arg("test").args(invocation.flags.iter().flat_map(|(_, words)| words));
    command.args(&invocation.packages).args(&invocation.rest);
    if shim.is_experiment() {
        // It is emptied before the next run, and a go command that is stopped leaves its work behind.
        command.env("GOTMPDIR", &shim.plan.scratch);
    }
    Ok(shim.exit_code(shim.supervise(GO.name, command, compile_errors)?))
}

/// Of the user's packages, those that hold a chosen test. `None` leaves them as they are.
fn narrowed(shim: &Shim, invocation: &Invocation) -> Option<Vec<String>> {
    let by_id = shim.plan.tests.iter().flatten().filter_map(|id| Some(id.split_once("::")?.0));
    let files = by_id.chain(shim.plan.written.iter().flatten().map(|it| it.path.as_str()));
    let folders: BTreeSet<_> = files.filter_map(|file| Some(shim.plan.root.join(file).parent()?.to_owned())).collect();
    let packages = &invocation.packages;
    if !shim.is_narrowed() || packages.is_empty() || packages.iter().any(|it| it.ends_with(".go")) {
        return None;
    }
    let flags = invocation.flags.iter().filter(|(name, _)| FOR_LISTING.contains(&name.as_str()));
    let flags: Vec<_> = flags.flat_map(|(_, words)| words).collect();
    let key = crate::syntax::hash_of((std::env::current_dir().ok()?, &flags, packages, &folders));
    let stored = shim.hooks.join(format!("go-packages-{key:x}"));
    let listing = fs::read_to_string(&stored).ok().or_else(|| {
        let mut list = shim.real("go").ok()?;
        list.arg("list").args(flags).args(["-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}"]).args(packages);
        let listed = list.output().ok().filter(|it| it.status.success())?.stdout;
        fs::write(&stored, &listed).ok()?;
        String::from_utf8(listed).ok()
    })?;
    let chosen = listing.lines().filter_map(|line| line.split_once(' ')).filter(|it| folders.contains(Path::new(it.1)));
    Some(chosen.map(|(package, _)| package.to_owned()).collect())
}

fn compile_errors(output: &str) -> Option<String> {
    let is_error = |line: &&str| line.contains(".go:") || line.starts_with('\t') || line.contains("import cycle");
    let errors: Vec<_> = output.lines().skip_while(|line| !line.starts_with("# ")).filter(is_error).collect();
    (!errors.is_empty()).then(|| errors.join("\n"))
}

impl Invocation {
    fn parse(words: &[String]) -> Self {
        let (mut invocation, mut words) = (Self::default(), words.iter().cloned());
        let is_in = |list: &str, name: &str| list.split_whitespace().any(|it| it == name);
        while let Some(word) = words.next() {
            let flag = word.trim_start_matches('-').trim_start_matches("test.");
            let name = flag.split('=').next().unwrap_or(flag).to_owned();
            if !word.starts_with('-') {
                invocation.packages.push(word);
            } else if is_in(WITH_VALUE, &name) && !word.contains('=') {
                invocation.flags.push((name, [word].into_iter().chain(words.next()).collect()));
            } else if is_in(WITH_VALUE, &name) || is_in(SWITCHES, &name) {
                invocation.flags.push((name, vec![word]));
            } else {
                invocation.rest.extend([word].into_iter().chain(words.by_ref()));
            }
        }
        invocation
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_are_told_from_the_values_of_flags() {
        let words = shlex::split("-race -run TestA -tags=x ./a/... . -count 2 -update golden").unwrap();
        let invocation = Invocation::parse(&words);
        assert_eq!(invocation.packages, ["./a/...", "."]);
        assert_eq!(invocation.rest, ["-update", "golden"]);
        assert_eq!(invocation.flags.iter().map(|it| &it.0).collect::<Vec<_>>(), ["race", "run", "tags", "count"]);
    }
}
