//! `wouldfail action`: another command, with its flags from the inputs and its base from the event.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Exit, Host, Run};
use crate::github::event::Event;
use crate::github::inputs::Inputs;
use crate::github::ownership::Handover;
use crate::github::{annotations, outputs, variable};
use crate::problem::Problem;
use crate::repo::{Comparison, FileDiff, Head, Oid, Repo};
use crate::report::{self, Links, Report};
use crate::settings::{FILE_NAME, Output, Settings, locate};

pub fn run(cli: &clap::Command, execute: fn(&[OsString], &dyn Host, &mut Run) -> Result<()>) -> Exit {
    let workspace = PathBuf::from(variable("GITHUB_WORKSPACE").unwrap_or_else(|| ".".to_owned()));
    let action = Action { inputs: Inputs::from_environment(), handover: Handover::to_owner_of(&workspace).into() };
    let file = |input| action.inputs.get(input).map(|path| workspace.join(path));
    let output = Output { json: file("json"), sarif: file("sarif"), markdown: file("markdown"), ..Output::default() };
    let home = variable("HOME").map(PathBuf::from).filter(|_| in_container());
    [&output.json, &output.sarif, &output.markdown, &home]
        .into_iter()
        .flatten()
        .for_each(|path| action.will_write(path));

    let exit = Run::drive(&action, output, |run| {
        trust_the_checkout()?;
        std::env::set_current_dir(&workspace)?;
        run.report.notes.extend(action.inputs.unknown(cli));
        execute(&action.inputs.arguments(cli)?, &action, run)
    });
    action.handover.borrow().iter().for_each(Handover::complete);
    exit
}

struct Action {
    inputs: Inputs,
    handover: RefCell<Option<Handover>>,
}

impl Action {
    fn will_write(&self, path: &Path) {
        self.handover.borrow_mut().iter_mut().for_each(|handover| handover.expect(path));
    }

    /// The checkout, if it is the one that the report is about. `merge` can run without one.
    fn checkout_of(&self, report: &Report) -> Option<Repo> {
        let (repo, _) = locate(self.inputs.get("working-directory").map(Path::new)).ok()?;
        self.will_write(repo.git.commondir());
        (report.head == Some(repo.head_commit().ok()?.to_string())).then_some(repo)
    }

    /// How the annotated files differ between the pull request's last commit and the test merge.
    fn drift(&self, report: &Report) -> Option<Vec<FileDiff>> {
        let annotated = Some(annotations::chosen(report)).filter(|findings| !findings.is_empty())?;
        let mut repo = self.checkout_of(report)?;
        let own = Event::from_environment().ok()?.merged_head(&mut repo).ok()??;
        let merge = repo.head_commit().ok()?;
        repo.fetch_blobs(own, merge).ok()?;
        let wanted = |path: &str| annotated.iter().any(|finding| finding.place.path == path);
        repo.changed_files(Comparison { base: own, head: Head::Commit(merge) }, &wanted).ok()
    }
}

impl Host for Action {
    fn head(&self, repo: &Repo) -> Result<Head> {
        self.will_write(repo.git.commondir());
        let head = repo.head_commit()?;
        repo.fetch_file(head, FILE_NAME)?;
        Ok(Head::Commit(head))
    }

    fn base(&self, repo: &mut Repo, settings: &Settings) -> Result<Oid> {
        let base = match &settings.base {
            Some(name) => repo.fetch_named(name).and_then(|tip| repo.fetch_merge_base(tip))?,
            None => Event::from_environment()?.base(repo)?,
        };
        repo.fetch_blobs(base, repo.head_commit()?)?;
        Ok(base)
    }

    fn complete(&self, settings: &mut Settings) {
        let shared_with_the_job = variable("RUNNER_TEMP").map(|temp| Path::new(&temp).join("wouldfail/cache"));
        settings.cache_dir = settings.cache_dir.take().or(shared_with_the_job);
        settings.cache_dir.iter().for_each(|folder| self.will_write(folder));
    }

    fn advise(&self, problem: &mut Problem) {
        if let Some(tool) = problem.missing_tool.as_ref().filter(|_| in_container()) {
            let action = variable("GITHUB_ACTION_REPOSITORY").unwrap_or_else(|| "OWNER/wouldfail".to_owned());
            let version = variable("GITHUB_ACTION_REF").unwrap_or_else(|| "main".to_owned());
            problem.fix = Some(format!(
                "This Action's container has only git, make, Python and Node. Install `{tool}` with `setup-command`, \
                 or use the job's own tools by changing this step's line to `uses: {action}/host@{version}`."
            ));
        }
    }

    fn links(&self, report: &Report) -> Option<Links> {
        let repository = format!("{}/{}", variable("GITHUB_SERVER_URL")?, variable("GITHUB_REPOSITORY")?);
        let checkout = self.checkout_of(report);
        let tree = checkout.as_ref().and_then(|repo| repo.git.head().ok()?.peel_to_tree().ok());
        let places = report.findings.iter().map(|finding| &finding.place);
        let paths = places.chain(report.changes.iter().map(|change| &change.place)).map(|place| &place.path);
        let deleted = paths.filter(|path| tree.as_ref().is_some_and(|tree| tree.get_path(Path::new(path)).is_err()));
        let (head, base) = (report.head.clone()?, report.base.clone().unwrap_or_default());
        Some(Links { repository, head, base, deleted: deleted.cloned().collect() })
    }

    fn publish(&self, run: &Run) -> Result<()> {
        let Run { report, output, .. } = run;
        let summary = report::markdown(report, output.fail_on, self.links(report))?;
        outputs::append("GITHUB_STEP_SUMMARY", &summary)?;
        outputs::append("GITHUB_OUTPUT", &outputs::render(report, output))?;
        report::print(&annotations::render(report, &self.drift(report).unwrap_or_default()));
        Ok(())
    }
}

/// The Dockerfile sets this variable.
fn in_container() -> bool {
    variable("WOULDFAIL_CONTAINER").is_some()
}

/// In any container, the job's checkout belongs to another user, and libgit2 would refuse to open it.
#[allow(unsafe_code)]
fn trust_the_checkout() -> Result<(), git2::Error> {
    // SAFETY: the option is a global of libgit2, and no other thread has started yet.
    unsafe { git2::opts::set_verify_owner_validation(false) }
}
