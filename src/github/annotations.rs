//! Findings as workflow commands, on the lines that the pull request's own diff shows.

use crate::repo::FileDiff;
use crate::report::plain::{clip, for_log};
use crate::report::{Finding, Place, Report, in_full};
use crate::rule::Level;
use crate::text::follow_line;

/// GitHub shows no more than this many annotations of a level for one step.
const PER_LEVEL: usize = 10;
/// GitHub cuts a message at 4096 UTF-16 units, and a character may take two.
const MESSAGE: usize = 2000;

/// The findings that get an annotation. A shard leaves them to `merge`, so that none shows twice.
pub fn chosen(report: &Report) -> Vec<&Finding> {
    if report.shard.is_some() {
        return Vec::new();
    }
    // One place is kept for the problem, and one for the count of what is left out.
    let room =
        |level| PER_LEVEL - usize::from(level == Level::Note || (level == Level::Error && report.problem.is_some()));
    let of = |level| report.findings.iter().filter(move |finding| finding.level == level).take(room(level));
    [Level::Error, Level::Warning, Level::Note].into_iter().flat_map(of).collect()
}

/// `drift` goes from the pull request's last commit to the checkout.
pub fn render(report: &Report, drift: &[FileDiff]) -> String {
    let mut log = String::new();
    if let Some(problem) = &report.problem {
        let message = format!("{}\n{}", problem.cause, problem.fix.as_deref().unwrap_or_default());
        log += &command("error", &[("title", "wouldfail cannot judge".to_owned())], &message);
    }
    let findings = chosen(report);
    for finding in &findings {
        let place = in_pull_request(&finding.place, drift);
        let mut properties = Vec::from_iter((!place.path.is_empty()).then(|| ("file", place.path.clone())));
        if place.start_line > 0 {
            properties.extend([("line", place.start_line.to_string()), ("endLine", place.end_line.to_string())]);
        }
        properties.push(("title", finding.rule.title().to_owned()));
        let kind = match finding.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note | Level::Off => "notice",
        };
        log += &command(kind, &properties, &in_full(finding));
    }
    let left_out = report.findings.len() - findings.len();
    if left_out > 0 && report.shard.is_none() {
        let message = format!("Findings with no annotation: {left_out}. See the job summary.");
        log += &command("notice", &[("title", "wouldfail".to_owned())], &message);
    }
    log
}

/// A line that only the base branch has falls on the nearest line before it.
fn in_pull_request(place: &Place, drift: &[FileDiff]) -> Place {
    let Some(file) = drift.iter().find(|file| file.path == place.path) else { return place.clone() };
    let back = file.new.hunks_to(&file.old);
    let follow = |line: u32| (1..=line).rev().find_map(|line| follow_line(&back, line)).unwrap_or(line.min(1));
    Place {
        path: file.old_path.clone().unwrap_or_else(|| place.path.clone()),
        start_line: follow(place.start_line),
        end_line: follow(place.end_line.max(place.start_line)),
    }
}

fn command(kind: &str, properties: &[(&str, String)], message: &str) -> String {
    let escape =
        |text: &str| text.lines().map(|line| for_log(line).replace('%', "%25")).collect::<Vec<_>>().join("%0A");
    let property =
        |(name, value): &(&str, String)| format!("{name}={}", escape(value).replace(':', "%3A").replace(',', "%2C"));
    let properties: Vec<String> = properties.iter().map(property).collect();
    format!("::{kind} {}::{}\n", properties.join(","), escape(&clip(message, MESSAGE)))
}
