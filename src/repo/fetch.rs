//! Fetches what a shallow or partial clone lacks, with the git command. It writes no ref, and shortens no history.

use std::collections::HashSet;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::{Oid, Repo};
use crate::cancel;
use crate::problem::Problem;

const DEEPENINGS: [&str; 4] = ["--deepen=32", "--deepen=256", "--deepen=2048", "--unshallow"];

impl Repo {
    /// The parents that a commit records, even where a shallow clone hides them.
    pub fn recorded_parents(&self, id: Oid) -> Result<Vec<String>> {
        let commit = self.git.find_commit(id)?;
        let header = String::from_utf8_lossy(commit.raw_header_bytes());
        Ok(header.lines().filter_map(|line| line.strip_prefix("parent ")).map(str::to_owned).collect())
    }

    /// The commit with this full id, fetched if need be.
    pub fn fetch_commit(&mut self, id: &str) -> Result<Oid> {
        if self.commit_named(id).is_none() {
            self.fetch(self.git.is_shallow().then_some("--depth=1"), &[id.to_owned()])?;
        }
        self.commit_named(id).ok_or_else(|| unknown(id))
    }

    /// The commit that a branch, tag, id or expression such as `HEAD~2` names, fetched if need be.
    pub fn fetch_named(&mut self, name: &str) -> Result<Oid> {
        if matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return self.fetch_commit(name);
        }
        let is_relative = name.split(['~', '^']).next() == Some("HEAD");
        let local = |repo: &Self| {
            let tracked = (!is_relative).then(|| repo.commit_named(&format!("origin/{name}")));
            tracked.flatten().or_else(|| repo.commit_named(name))
        };
        // A shallow clone's own branches may be left from an earlier job.
        if let Some(id) = local(self).filter(|_| is_relative || !self.git.is_shallow()) {
            return Ok(id);
        }
        if let Some(id) = self.remote_tip(name)? {
            return self.fetch_commit(&id);
        }
        self.deepen_until(&[self.head_commit()?], |repo| Ok(local(repo).is_some()))?;
        local(self).ok_or_else(|| unknown(name))
    }

    /// The merge base of HEAD and `tip`, with enough history that the commits since it are exactly HEAD's own.
    pub fn fetch_merge_base(&mut self, tip: Oid) -> Result<Oid> {
        let head = self.head_commit()?;
        self.deepen_until(&[head, tip], |repo| repo.knows_own_commits(head, tip))?;
        self.merge_base(Some(&tip.to_string()))
    }

    /// In a partial clone, fetches the files that differ between two commits, and those of the commits in between.
    pub fn fetch_blobs(&self, base: Oid, head: Oid) -> Result<()> {
        if self.is_partial() {
            let reading = ["--numstat", "--no-ext-diff", "--no-textconv"];
            self.run_git(&[&["diff", &base.to_string(), &head.to_string()], &reading[..]].concat())?;
            self.run_git(&[&["log", "--format=", &format!("{base}..{head}")], &reading[..]].concat())?;
        }
        Ok(())
    }

    /// In a partial clone, fetches one file of a commit, if the commit has it.
    pub fn fetch_file(&self, commit: Oid, path: &str) -> Result<()> {
        if self.is_partial() {
            self.run_git(&["ls-tree", "--long", &commit.to_string(), "--", path])?;
        }
        Ok(())
    }

    fn is_partial(&self) -> bool {
        self.git.config().and_then(|config| config.get_bool("remote.origin.promisor")).unwrap_or(false)
    }

    fn remote_tip(&self, name: &str) -> Result<Option<String>> {
        let short = name.strip_prefix("origin/").unwrap_or(name);
        let wanted = [format!("refs/heads/{short}"), format!("refs/tags/{name}"), name.to_owned()];
        let wanted: Vec<&str> = wanted.iter().map(String::as_str).filter(|name| name.starts_with("refs/")).collect();
        let listing = self.run_git(&[&["ls-remote", "--", "origin"], &wanted[..]].concat())?;
        let tips = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(tips.filter(|(_, name)| wanted.contains(name)).map(|(id, _)| id.to_owned()).next())
    }

    fn deepen_until(&mut self, tips: &[Oid], enough: impl Fn(&Self) -> Result<bool>) -> Result<()> {
        let tips: Vec<String> = tips.iter().map(Oid::to_string).collect();
        for deepening in DEEPENINGS {
            if !self.git.is_shallow() || enough(self)? {
                break;
            }
            self.fetch(Some(deepening), &tips)?;
        }
        Ok(())
    }

    /// Whether more history could not change which commits `head` has and `tip` lacks.
    fn knows_own_commits(&self, head: Oid, tip: Oid) -> Result<bool> {
        let Some(own) = self.uncut_between(tip, head)? else { return Ok(false) };
        // Behind a cut on the other side, one of these could still turn out to be an ancestor of `tip`.
        for &id in &own {
            let oldest = !self.git.find_commit(id)?.parent_ids().any(|parent| own.contains(&parent));
            if oldest && self.uncut_between(id, tip)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The commits that `to` has and `from` lacks, or `None` if the clone hides the parents of one.
    fn uncut_between(&self, from: Oid, to: Oid) -> Result<Option<HashSet<Oid>>> {
        let mut walk = self.git.revwalk()?;
        walk.push(to)?;
        walk.hide(from)?;
        let commits = walk.collect::<Result<HashSet<_>, _>>()?;
        for &id in &commits {
            if self.git.find_commit(id)?.parent_count() < self.recorded_parents(id)?.len() {
                return Ok(None);
            }
        }
        Ok(Some(commits))
    }

    fn fetch(&mut self, depth: Option<&str>, ids: &[String]) -> Result<()> {
        let quietly =
            ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"];
        let arguments = quietly.into_iter().chain(depth).chain(["--", "origin"]).chain(ids.iter().map(String::as_str));
        self.run_git(&arguments.collect::<Vec<_>>())?;
        // libgit2 remembers where history ended when it opened the repository.
        *self = Self::discover(&self.root)?;
        Ok(())
    }

    /// Runs git until it ends or the run is cancelled, and returns its standard output.
    fn run_git(&self, arguments: &[&str]) -> Result<String> {
        let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut git = Command::new("git");
        git.arg("-c").arg(format!("safe.directory={}", self.root.display()));
        git.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120"]).args(arguments);
        git.current_dir(&self.root).env("GIT_TERMINAL_PROMPT", "0").process_group(0);
        git.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let mut child = git.spawn().map_err(|error| unfetched(&format!("git: {error}")))?;
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if cancel::requested() => drop(killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM)),
                None => {}
            }
            std::thread::sleep(Duration::from_millis(5));
        };
        let file = if status.success() { &mut output } else { &mut errors };
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        anyhow::ensure!(!cancel::requested(), "The run was cancelled while it fetched history.");
        if status.success() { Ok(text) } else { Err(unfetched(&text).into()) }
    }
}

fn unfetched(output: &str) -> Problem {
    Problem::new(
        "The checkout lacks history that the comparison needs, and it could not be fetched from `origin`.",
        "Give actions/checkout `fetch-depth: 0` and no `filter`, or leave its `persist-credentials` on.",
    )
    .with_output(output)
}

fn unknown(name: &str) -> anyhow::Error {
    let cause = format!("The base `{name}` is not a branch, tag or commit of this repository.");
    Problem::new(cause, "Set `base` to the branch that this work will merge into.").into()
}
