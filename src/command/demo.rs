//! `wouldfail demo`: the real check on a built-in pull request, before and after its missing test.

use std::path::Path;

use anyhow::Result;

use super::{Exit, Run, Terminal, check};
use crate::progress;
use crate::repo::{Comparison, Head, Oid, Repo};
use crate::report::print;
use crate::settings::{Output, Settings};

const OLD_CODE: &str = include_str!("../../templates/demo/prices_before.py");
const NEW_CODE: &str = include_str!("../../templates/demo/prices_after.py");
const OLD_TESTS: &str = include_str!("../../templates/demo/test_before.py");
const CAP_TEST: &str = "
    def test_the_cap_is_half(self):
        self.assertEqual(discounted(1000, 80), 500)
";
const ROUNDING_TEST: &str = "
    def test_rounds_to_the_nearest_cent(self):
        self.assertEqual(discounted(1001, 25), 751)
";

/// Passes if the first check blocks and the second passes.
pub fn run() -> Exit {
    print(
        "A pull request makes two changes to prices.py: it caps discounts at 50%, and it rounds to the nearest cent.\n\
         Its tests pass, and they run every line. Would they fail if either change were undone?\n\n",
    );
    if judge(&[OLD_TESTS, CAP_TEST]) != Exit::Blocked {
        return Exit::CannotJudge;
    }
    print(&format!("\nThe author adds the missing test:\n{ROUNDING_TEST}\n"));
    judge(&[OLD_TESTS, CAP_TEST, ROUNDING_TEST])
}

fn judge(tests: &[&str]) -> Exit {
    Run::drive(&Terminal, Output::default(), |run| {
        let folder = tempfile::tempdir()?;
        let git = git2::Repository::init(folder.path())?;
        let base = commit(&git, folder.path(), "Add discounts", [OLD_CODE, OLD_TESTS])?;
        let head = commit(&git, folder.path(), "Cap discounts, and round prices", [NEW_CODE, &tests.concat()])?;
        let settings = Settings::from_flags(&["--test-command=python3 -m unittest", "--no-cache"])?;
        let (repo, comparison) = (Repo::discover(folder.path())?, Comparison { base, head: Head::Commit(head) });
        check::run(&repo, comparison, &settings, progress::for_stderr().as_ref(), &mut run.report)?;
        // The project is gone before anyone could run these.
        run.report.findings.iter_mut().for_each(|finding| finding.reproduce = None);
        Ok(())
    })
}

fn commit(git: &git2::Repository, root: &Path, message: &str, contents: [&str; 2]) -> Result<Oid> {
    let mut index = git.index()?;
    for (name, text) in ["prices.py", "test_prices.py"].into_iter().zip(contents) {
        std::fs::write(root.join(name), text)?;
        index.add_path(Path::new(name))?;
    }
    index.write()?;
    let author = git2::Signature::now("wouldfail", "demo@example.com")?;
    let parent = git.head().and_then(|head| head.peel_to_commit()).ok();
    let tree = git.find_tree(index.write_tree()?)?;
    Ok(git.commit(Some("HEAD"), &author, &author, message, &tree, &Vec::from_iter(&parent))?)
}
