//! Which of the project's files have which words.

use std::collections::HashMap;

use crate::syntax::{hash_of, words};

#[derive(Default)]
pub struct Vocabulary {
    paths: Vec<String>,
    /// By the hash of a word, positions in `paths`, in order.
    files: HashMap<u64, Vec<u32>>,
}

impl Vocabulary {
    pub fn add(&mut self, path: String, text: &str) {
        let position = self.paths.len() as u32;
        self.paths.push(path);
        for word in words(text) {
            let files = self.files.entry(hash_of(word)).or_default();
            files.extend((files.last() != Some(&position)).then_some(position));
        }
    }

    /// The files that have all of these words.
    pub fn files_with(&self, names: &[&str]) -> impl Iterator<Item = &String> + use<'_> {
        let lists: Vec<_> =
            names.iter().map(|name| self.files.get(&hash_of(name)).map_or(&[][..], Vec::as_slice)).collect();
        let rarest = lists.iter().min_by_key(|list| list.len());
        let candidates = rarest.map_or_else(|| (0..self.paths.len() as u32).collect(), |list| list.to_vec());
        let has_all = move |position: &u32| lists.iter().all(|list| list.binary_search(position).is_ok());
        candidates.into_iter().filter(has_all).map(|position| &self.paths[position as usize])
    }
}
