//! SimpleCov's `.resultset.json` and its JSON formatter: an array of counts for each file.

use serde_json::Value;

use super::json::Json;
use crate::coverage::flaw::Flaw;
use crate::coverage::records::{Branch, Collector, Records};

pub fn read_files(json: &mut Json, out: &mut Collector) -> Result<(), Flaw> {
    json.object(|json, name| {
        if !matches!(json.next_byte()?, b'[' | b'{') {
            return json.skip();
        }
        let file = out.open(name)?;
        let Some(records) = out.records(file) else { return json.skip() };
        let file: Value = json.value()?;
        let counts = file.get("lines").unwrap_or(&file).as_array();
        let is_count = |count: &Value| count.is_number() || count.is_null() || count == "ignored";
        let counts = counts.filter(|counts| counts.iter().all(is_count));
        let counts = counts.ok_or_else(|| Flaw::malformed(format_args!("`{name}` has no list of counts")))?;
        records.length = u32::try_from(counts.len()).ok().filter(|&length| length > 0);
        records.lines.extend((1..).zip(counts).filter_map(|(line, count)| Some((line, ran(count)?))));
        read_branches(&file["branches"], records);
        Ok(())
    })
}

fn read_branches(branches: &Value, records: &mut Records) {
    // The result set has {"[:if, id, line, ...]": {"[:then, id, line, ...]": count}}.
    for (condition, ways) in branches.as_object().into_iter().flatten() {
        let Some(line) = condition.split(',').nth(2).and_then(|line| line.trim().parse().ok()) else { continue };
        for (way, count) in ways.as_object().into_iter().flatten() {
            records.branches.extend(ran(count).map(|taken| Branch::new(line, way, taken)));
        }
    }
    for (index, way) in branches.as_array().into_iter().flatten().enumerate() {
        let line = way.get("report_line").unwrap_or(&way["start_line"]).as_u64().and_then(|line| line.try_into().ok());
        records.branches.extend(line.zip(ran(&way["coverage"])).map(|(line, taken)| Branch::new(line, index, taken)));
    }
}

/// `None` for a line that is not code (`null`) or is excluded (`"ignored"`).
fn ran(count: &Value) -> Option<bool> {
    count.as_f64().map(|count| count != 0.0)
}
