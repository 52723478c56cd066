//! The machine's processes, and the memory that the project's hold. Where there is no /proc, it is empty.

use std::collections::HashMap;
use std::fs;
use std::sync::LazyLock;

use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::{SysconfVar, sysconf};

const MAX_MEMORY_SHARE: f64 = 0.6;

/// The bytes that all runs may hold together. Linux does not enforce `ulimit -m`, so that is done here.
static MAX_MEMORY: LazyLock<u64> = LazyLock::new(|| {
    let number_in = |path| fs::read_to_string(path).ok()?.split_whitespace().find_map(|word| word.parse::<u64>().ok());
    let of_container = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"].map(number_in);
    let totals = of_container.into_iter().chain([number_in("/proc/meminfo").map(|kib| kib << 10)]).flatten();
    let of_user = getrlimit(Resource::RLIMIT_RSS).ok().map(|(soft, _)| soft);
    totals.map(|total| (total as f64 * MAX_MEMORY_SHARE) as u64).chain(of_user).min().unwrap_or(u64::MAX)
});

pub struct Entry {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    resident_pages: u64,
}

pub fn entries() -> Vec<Entry> {
    let entry = |folder: fs::DirEntry| {
        let pid = folder.file_name().to_str()?.parse().ok()?;
        let status = fs::read(folder.path().join("stat")).ok()?;
        // The name in brackets can be any bytes.
        let after_name = str::from_utf8(status.rsplit(|byte| *byte == b')').next()?).ok()?;
        let fields: Vec<_> = after_name.split_whitespace().collect();
        Some(Entry {
            pid,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            resident_pages: fields.get(21)?.parse().ok()?,
        })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(entry).collect()
}

/// If this process's descendants hold too much memory together, the line of descent that holds the most: each of
/// its processes, from a child of this one down. They may be in any group, as under nextest, `timeout` or `setsid`.
pub fn greediest_family() -> Option<Vec<Entry>> {
    let mut children: HashMap<i32, Vec<Entry>> = HashMap::new();
    for entry in entries() {
        children.entry(entry.parent).or_default().push(entry);
    }
    let heads = children.remove(&std::process::id().cast_signed())?;
    let family = |head: Entry| {
        let (mut members, mut next) = (vec![head], 0);
        while let Some(parent) = members.get(next).map(|it| it.pid) {
            members.extend(children.remove(&parent).unwrap_or_default());
            next += 1;
        }
        members
    };
    let families: Vec<_> = heads.into_iter().map(family).collect();
    let page_size = sysconf(SysconfVar::PAGE_SIZE).ok()??.unsigned_abs();
    let bytes = |family: &Vec<Entry>| family.iter().map(|it| it.resident_pages * page_size).sum::<u64>();
    let is_too_much = families.iter().map(bytes).sum::<u64>() > *MAX_MEMORY;
    families.into_iter().max_by_key(bytes).filter(|_| is_too_much)
}
