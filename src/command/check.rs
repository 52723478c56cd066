//! `wouldfail check`: judge the head against its base.

use anyhow::Result;

use crate::progress::Progress;
use crate::repo::{Comparison, Repo};
use crate::report::Report;
use crate::settings::Settings;

/// Fills in `report`. On an error, the report keeps what was learned until then.
pub fn run(repo: &Repo, comparison: Comparison, _: &Settings, _: &dyn Progress, report: &mut Report) -> Result<()> {
    report.base = Some(comparison.base.to_string());
    report.head = Some(repo.head_commit()?.to_string());
    anyhow::bail!("the check is not built yet")
}
