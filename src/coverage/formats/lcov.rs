//! LCOV tracefiles: `SF:` opens a file's records, and `end_of_record` closes them.

use memchr::memmem::Finder;

use super::input::{BOM, Input};
use super::ran;
use crate::coverage::flaw::Flaw;
use crate::coverage::records::{Branch, Collector, Records};

pub const OPENINGS: [&[u8]; 3] = [b"TN:", b"SF:", b"#"];
const END: &[u8] = b"end_of_record";
const SUMMARY: Flaw = Flaw::NoLineData {
    what: "an LCOV summary with no `DA` records",
    fix: "Write the full report, without `--summary-only`.",
};

pub fn read(mut input: Input, out: &mut Collector) -> Result<(), Flaw> {
    let end = Finder::new(END);
    let (mut last_file, mut is_open, mut has_lines, mut is_lcov) = (None, false, false, false);
    let mut record = Records::default();
    while let Some((mut line, ended)) = input.line()? {
        // Files that lack a final newline run together when they are concatenated.
        if let Some(rest) = line.strip_prefix(END) {
            if let Some(records) = last_file.and_then(|file| out.records(file)) {
                records.absorb(std::mem::take(&mut record));
            }
            (is_open, line) = (false, rest.strip_prefix(BOM).unwrap_or(rest));
        }
        if !ended && !line.is_empty() && !line.starts_with(b"#") && is_lcov {
            return Err(Flaw::CutOff);
        }
        let line = String::from_utf8_lossy(line);
        let (kind, fields) = line.split_once(':').unwrap_or_default();
        is_lcov |= matches!(kind, "TN" | "SF");
        has_lines |= kind == "DA";
        match kind {
            "SF" if is_open => return Err(Flaw::CutOff),
            "SF" => {
                let file = out.open(fields)?;
                (last_file, is_open) = (Some(file), true);
                // The leap can stop early, inside a function's name. The next data line then opens the record again.
                if has_lines && out.records(file).is_none() {
                    input.skip_to(&end, None)?;
                }
            }
            "DA" | "BRDA" if let Some(file) = last_file => {
                is_open = true;
                let read = if kind == "DA" { read_line } else { read_branch };
                if out.records(file).is_some() && read(fields, &mut record).is_none() {
                    return Err(Flaw::malformed(format_args!("`{line}` is not a record")));
                }
            }
            _ => {}
        }
    }
    match last_file {
        _ if !is_lcov => Err(Flaw::UnknownFormat),
        _ if is_open => Err(Flaw::CutOff),
        Some(_) if !has_lines => Err(SUMMARY),
        _ => Ok(()),
    }
}

/// `line,count[,checksum]`
fn read_line(fields: &str, records: &mut Records) -> Option<()> {
    let mut fields = fields.split(',').map(str::trim);
    let (line, ran) = (line_number(fields.next()?)?, ran(fields.next()?)?);
    records.lines.push((line, ran));
    records.checksums.extend(fields.next().map(|checksum| (line, checksum.to_owned())));
    Some(())
}

/// `line,block,branch,count`, where the branch is free text, and the block can be marked unreachable.
fn read_branch(fields: &str, records: &mut Records) -> Option<()> {
    let (line, rest) = fields.split_once(',')?;
    let (id, count) = rest.rsplit_once(',')?;
    let taken = count.trim() != "-" && ran(count)?;
    if !id.trim_start_matches(['e', 'f']).starts_with('U') {
        records.branches.push(Branch::new(line_number(line)?, id, taken));
    }
    Some(())
}

/// Generated code gets negative numbers, which become line 0: no line.
fn line_number(text: &str) -> Option<u32> {
    text.trim().parse::<i64>().ok()?.max(0).try_into().ok()
}
