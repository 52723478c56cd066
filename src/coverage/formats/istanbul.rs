//! Istanbul JSON, from nyc, Jest, Vitest and c8: maps of places, and counts under the same keys.

use std::collections::HashMap;

use serde::Deserialize;

use super::json::Json;
use crate::coverage::flaw::Flaw;
use crate::coverage::records::{Branch, Collector, Position, Region};

pub const SUMMARY: Flaw =
    Flaw::NoLineData { what: "an Istanbul summary", fix: "Use the `json` or `lcov` reporter, not `json-summary`." };

/// One file's fields, which come in any order.
#[derive(Default)]
pub struct File<'a> {
    name: &'a str,
    number: Option<usize>,
    statements: HashMap<String, Location>,
    statement_counts: HashMap<String, Option<f64>>,
    branches: HashMap<String, Fork>,
    branch_counts: HashMap<String, Vec<Option<f64>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Location {
    start: Point,
    end: Point,
    /// Set by an `istanbul ignore` comment, in old versions.
    skip: bool,
}

#[derive(Default, Deserialize)]
struct Point {
    line: Option<i64>,
    column: Option<i64>,
}

#[derive(Deserialize)]
struct Fork {
    loc: Option<Location>,
    line: Option<u32>,
}

impl<'a> File<'a> {
    pub fn new(name: &'a str) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn read_field(&mut self, json: &mut Json, key: &str, out: &mut Collector) -> Result<(), Flaw> {
        match key {
            "data" => json.object(|json, key| self.read_table(json, key, out)),
            key => self.read_table(json, key, out),
        }
    }

    fn read_table(&mut self, json: &mut Json, key: &str, out: &mut Collector) -> Result<(), Flaw> {
        if !matches!(key, "statementMap" | "s" | "branchMap" | "b") || json.next_byte()? != b'{' {
            return json.skip();
        }
        let number = self.number.map_or_else(|| out.open(self.name), Ok)?;
        self.number = Some(number);
        match key {
            _ if out.records(number).is_none() => json.skip()?,
            "statementMap" => self.statements = json.value()?,
            "s" => self.statement_counts = json.value()?,
            "branchMap" => self.branches = json.value()?,
            _ => self.branch_counts = json.value()?,
        }
        Ok(())
    }

    pub fn finish(self, out: &mut Collector) -> Result<(), Flaw> {
        let Some(records) = self.number.and_then(|number| out.records(number)) else { return Ok(()) };
        let ran = |count: &Option<f64>| count.is_some_and(|count| count != 0.0);
        for (key, place) in self.statements.iter().filter(|(_, place)| !place.skip) {
            let count = self.statement_counts.get(key);
            let count = count.ok_or_else(|| Flaw::malformed(format_args!("`{}` lacks statement counts", self.name)))?;
            if let Some(start) = place.start.position(0) {
                let end = place.end.position(u32::MAX).unwrap_or(start).max(start);
                records.statements.push(Region { start, end, ran: ran(count) });
            }
        }
        for (key, fork) in &self.branches {
            let start = fork.loc.as_ref().and_then(|place| place.start.position(0));
            let Some((line, column)) = start.or(fork.line.map(|line| (line, 0))) else { continue };
            for (way, count) in self.branch_counts.get(key).into_iter().flatten().enumerate() {
                records.branches.push(Branch::new(line, (key, column, way), ran(count)));
            }
        }
        Ok(())
    }
}

impl Point {
    fn position(&self, missing_column: u32) -> Option<Position> {
        let column = self.column.and_then(|column| column.try_into().ok());
        Some((self.line?.try_into().ok()?, column.unwrap_or(missing_column)))
    }
}
