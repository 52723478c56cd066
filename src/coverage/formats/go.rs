//! Go cover profiles: `import/path/file.go:line.column,line.column statements count`.

use super::input::Input;
use super::ran;
use crate::coverage::flaw::Flaw;
use crate::coverage::records::{Collector, Naming, Position, Region};

pub fn read(mut input: Input, out: &mut Collector) -> Result<(), Flaw> {
    out.contents.naming = Naming::GoImportPaths;
    let (mut last_name, mut file) = (Vec::new(), None);
    while let Some((line, ended)) = input.line()? {
        if line.is_empty() || line.starts_with(b"mode:") {
            continue;
        }
        let bad = || match ended {
            true => Flaw::malformed(format_args!("`{}` is not a block", String::from_utf8_lossy(line))),
            false => Flaw::CutOff,
        };
        let (name, fields) = line.split_at(memchr::memrchr(b':', line).ok_or_else(bad)?);
        let current = match file {
            Some(file) if name == last_name => file,
            _ => {
                last_name = name.to_vec();
                *file.insert(out.open(&String::from_utf8_lossy(name))?)
            }
        };
        let records = out.records(current);
        if records.is_some() || !ended {
            let (region, statements) = block(&String::from_utf8_lossy(&fields[1..])).ok_or_else(bad)?;
            if let Some(records) = records.filter(|_| statements > 0) {
                records.blocks.push(region);
            }
        }
    }
    Ok(())
}

fn block(text: &str) -> Option<(Region, u32)> {
    let mut fields = text.split_ascii_whitespace();
    let (start, end) = fields.next()?.split_once(',')?;
    let statements = fields.next()?.parse().ok()?;
    Some((Region { start: position(start)?, end: position(end)?, ran: ran(fields.next()?)? }, statements))
}

fn position(text: &str) -> Option<Position> {
    let (line, column) = text.split_once('.')?;
    Some((line.parse().ok()?, column.parse::<u32>().ok()?.saturating_sub(1)))
}
