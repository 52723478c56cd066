//! The event that started the workflow, and the base that it implies.

use anyhow::Result;
use serde_json::Value;

use super::variable;
use crate::problem::Problem;
use crate::repo::{Comparison, Head, Oid, Repo};

pub struct Event {
    name: String,
    payload: Value,
}

impl Event {
    pub fn from_environment() -> Result<Self, Problem> {
        let fix = "Run `wouldfail action` as a step of a workflow. Anywhere else, run `wouldfail check`.";
        let (Some(name), Some(path)) = (variable("GITHUB_EVENT_NAME"), variable("GITHUB_EVENT_PATH")) else {
            return Err(Problem::new("GITHUB_EVENT_NAME and GITHUB_EVENT_PATH are not both set.", fix));
        };
        let payload = std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        let payload =
            payload.map_err(|error| Problem::new(format!("The event in `{path}` cannot be read: {error}."), fix))?;
        Ok(Self { name, payload })
    }

    /// The commit to compare HEAD with. It fetches the history that this takes.
    pub fn base(&self, repo: &mut Repo) -> Result<Oid> {
        match self.name.as_str() {
            _ if self.payload["pull_request"].is_object() => self.pull_request_base(repo),
            "merge_group" => {
                let parent = repo.fetch_commit(self.required("/merge_group/base_sha")?)?;
                repo.fetch_merge_base(parent)
            }
            "push" if self.payload["deleted"] == true => repo.head_commit(),
            "push" => self.push_base(repo),
            _ => self.fork_point(repo),
        }
    }

    /// The pull request's own last commit, when HEAD is GitHub's test merge of it.
    pub fn merged_head(&self, repo: &mut Repo) -> Result<Option<Oid>> {
        self.test_merge(repo)?.map(|(_, head)| repo.fetch_commit(&head)).transpose()
    }

    /// The two parents of HEAD, when it is the test merge. The event's own `base.sha` can lag behind the first.
    fn test_merge(&self, repo: &Repo) -> Result<Option<(String, String)>> {
        let parents = <[String; 2]>::try_from(repo.recorded_parents(repo.head_commit()?)?).ok();
        Ok(parents
            .map(Into::into)
            .filter(|(_, merged): &(_, String)| self.text("/pull_request/head/sha") == Some(merged)))
    }

    fn pull_request_base(&self, repo: &mut Repo) -> Result<Oid> {
        let tip = match self.test_merge(repo)? {
            Some((base, _)) => repo.fetch_commit(&base)?,
            None => repo.fetch_named(self.required("/pull_request/base/ref")?)?,
        };
        let base = repo.fetch_merge_base(tip)?;
        let head = repo.head_commit()?;
        let own = self.required("/pull_request/head/sha")?;
        let commits = repo.branch_commits(Comparison { base, head: Head::Commit(head) })?;
        if commits.iter().all(|commit| commit.id.to_string() != own) {
            return Err(Problem::new(
                "The checkout does not hold the pull request's last commit, or the base branch already has it.",
                "Use `on: pull_request`, and actions/checkout with no `ref`. To compare anyway, set `base`.",
            )
            .into());
        }
        Ok(base)
    }

    /// The commit before the push, unless the push brought in other people's work from the default branch.
    fn push_base(&self, repo: &mut Repo) -> Result<Oid> {
        let Some(before) = self.text("/before").filter(|id| id.bytes().any(|digit| digit != b'0')) else {
            return self.fork_point(repo);
        };
        let branch = self.text("/ref").and_then(|name| name.strip_prefix("refs/heads/"));
        let on_default = branch == self.text("/repository/default_branch");
        if self.payload["forced"] == true && !on_default {
            return self.fork_point(repo);
        }
        let before = repo.fetch_commit(before)?;
        let base = repo.fetch_merge_base(before)?;
        let pushed = repo.branch_commits(Comparison { base, head: Head::Commit(repo.head_commit()?) })?;
        if on_default || pushed.iter().all(|commit| commit.parents.len() < 2) {
            return Ok(base);
        }
        let fork = self.fork_point(repo)?;
        Ok(if pushed.iter().any(|commit| commit.id == fork) { fork } else { base })
    }

    /// Where HEAD left the default branch.
    fn fork_point(&self, repo: &mut Repo) -> Result<Oid> {
        let tip = repo.fetch_named(self.required("/repository/default_branch")?)?;
        repo.fetch_merge_base(tip)
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.payload.pointer(pointer)?.as_str()
    }

    fn required(&self, pointer: &str) -> Result<&str, Problem> {
        self.text(pointer).ok_or_else(|| {
            let field = pointer[1..].replace('/', ".");
            Problem::new(format!("The `{}` event has no `{field}`.", self.name), "Set the `base` input.")
        })
    }
}
