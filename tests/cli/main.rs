//! The real binary, on real repositories, with real test runners.
#![allow(clippy::unwrap_used)]

mod support;

mod action;
mod coverage;
mod coverage_diff;
mod coverage_paths;
mod coverage_producers;
mod reports;
mod settings;
