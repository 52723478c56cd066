//! How a long run tells whoever is watching where it stands.

pub trait Progress: Sync {
    /// What is going on now, such as "running the baseline".
    fn stage(&self, name: &str);
    fn advance(&self, done: usize, total: usize);
}
