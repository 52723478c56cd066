//! A folder of small files, each written whole and checked when read. Any fault in it is only a miss.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub const FORMAT_FOLDER: &str = "v1";
const MAX_BYTES: u64 = 100 << 20;
/// What a file takes on disk, however little is in it.
const BLOCK: u64 = 4096;

pub struct Store {
    folder: PathBuf,
    has_grown: std::cell::Cell<bool>,
    /// Why a write first failed.
    pub fault: std::cell::OnceCell<String>,
}

/// The id of any value: a hash of its JSON.
pub fn id_of(value: &impl Serialize) -> String {
    let mut hasher = blake3::Hasher::new();
    serde_json::to_writer(&mut hasher, value).ok();
    hasher.finalize().to_hex()[..32].to_owned()
}

pub fn id_of_bytes(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

/// The same as [`id_of_bytes`] of its contents, which may be too large to hold.
pub fn id_of_file(path: &Path) -> Option<String> {
    Some(blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize().to_hex()[..32].to_owned())
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder: folder.join(FORMAT_FOLDER), has_grown: false.into(), fault: Default::default() }
    }

    pub fn get<T: DeserializeOwned>(&self, id: &str) -> Option<T> {
        let path = self.folder.join(id);
        let bytes = fs::read(&path).ok()?;
        let (checksum, json) = bytes.split_at_checked(32)?;
        File::open(path).and_then(|file| file.set_modified(SystemTime::now())).ok();
        (checksum == id_of_bytes(&[id.as_bytes(), json].concat()).as_bytes())
            .then(|| serde_json::from_slice(json).ok())?
    }

    pub fn put(&self, id: &str, value: &impl Serialize) {
        let write = || -> anyhow::Result<()> {
            let json = serde_json::to_vec(value)?;
            fs::create_dir_all(&self.folder)?;
            let mut file =
                tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o644)).tempfile_in(&self.folder)?;
            file.write_all(&[id_of_bytes(&[id.as_bytes(), &json].concat()).as_bytes(), &json].concat())?;
            file.persist(self.folder.join(id))?;
            Ok(())
        };
        match write() {
            Ok(()) => self.has_grown.set(true),
            Err(error) => drop(self.fault.set(format!("{}: {error}", self.folder.display()))),
        }
    }

    pub fn remove(&self, id: &str) {
        fs::remove_file(self.folder.join(id)).ok();
    }

    /// Drops what has gone unused for longest. It touches only files that are named as it names them.
    fn shrink_to(&self, limit: u64) {
        let is_own =
            |name: &str| name.len() == 32 && name.bytes().all(|it| it.is_ascii_hexdigit()) || name.starts_with(".tmp");
        let entries = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|it| is_own(&it.file_name().to_string_lossy()));
        let mut files: Vec<_> = entries
            .filter_map(|it| {
                Some((it.metadata().ok()?.modified().ok()?, it.metadata().ok()?.len().max(BLOCK), it.path()))
            })
            .collect();
        files.sort_by(|a, b| b.cmp(a));
        let mut total = 0;
        for (_, size, path) in files {
            total += size;
            if total > limit {
                fs::remove_file(path).ok();
            }
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.has_grown.get() {
            self.shrink_to(MAX_BYTES);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_damage_to_an_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let (store, id) = (Store::new(folder.path().to_owned()), id_of(&1));
        store.put(&id, &"unnoticed");
        let whole = fs::read(store.folder.join(&id)).unwrap();
        assert_eq!(store.get::<String>(&id).unwrap(), "unnoticed");
        for at in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[at] ^= 1;
            fs::write(store.folder.join(&id), damaged).unwrap();
            assert_eq!(store.get::<String>(&id), None);
        }
    }

    #[test]
    fn the_least_recently_used_entry_goes_first() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path().to_owned());
        for number in 0..3 {
            store.put(&id_of(&number), &number);
            File::open(store.folder.join(id_of(&number))).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        store.get::<u8>(&id_of(&1));
        store.shrink_to(BLOCK);
        assert_eq!([0, 1, 2].map(|number| store.get::<u8>(&id_of(&number))), [None, Some(1), None]);
    }
}
