//! The real binary, on real repositories, with real test runners.
#![allow(clippy::unwrap_used)]

mod support;

mod action;
mod coverage;
mod reports;
mod settings;
