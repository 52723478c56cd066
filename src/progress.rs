//! How a long run tells whoever is watching where it stands.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::report::plain::{for_log, one_line};

pub trait Progress: Sync {
    /// What is going on now, such as "running the baseline".
    fn stage(&self, name: &str);
    fn advance(&self, done: usize, total: usize);
}

/// A bar on a terminal, and a few plain lines anywhere else.
pub fn for_stderr() -> Box<dyn Progress> {
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    if bar.is_hidden() { Box::new(Lines::default()) } else { Box::new(Bar(bar)) }
}

struct Bar(ProgressBar);

impl Bar {
    fn show(&self, template: &str) {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        self.0.set_style(style.progress_chars("━╸─"));
    }
}

impl Progress for Bar {
    fn stage(&self, name: &str) {
        self.show("{spinner:.cyan} {elapsed:>3.dim} {wide_msg}");
        self.0.set_message(one_line(name));
        self.0.enable_steady_tick(Duration::from_millis(100));
    }

    fn advance(&self, done: usize, total: usize) {
        self.show("{spinner:.cyan} {elapsed:>3.dim} {bar:24.cyan/dim} {pos}/{len} {wide_msg}");
        self.0.set_length(total as u64);
        self.0.set_position(done as u64);
    }
}

/// Each stage once, and a count at most once in [`QUIET`].
#[derive(Default)]
struct Lines(Mutex<Option<(String, Instant)>>);

const QUIET: Duration = Duration::from_secs(15);

impl Progress for Lines {
    fn stage(&self, name: &str) {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if last.as_ref().is_none_or(|(stage, _)| stage != name) {
            say(name);
            *last = Some((name.to_owned(), Instant::now()));
        }
    }

    fn advance(&self, done: usize, total: usize) {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((stage, said)) = last.as_mut().filter(|(_, said)| said.elapsed() >= QUIET) {
            say(&format!("{stage}: {done} of {total}"));
            *said = Instant::now();
        }
    }
}

fn say(text: &str) {
    writeln!(std::io::stderr(), "wouldfail: {}", for_log(text)).ok();
}
