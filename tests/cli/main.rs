//! The real binary, on real repositories, with real test runners.
#![allow(clippy::unwrap_used)]

mod support;

mod action;
mod agreement;
mod coverage;
mod coverage_diff;
mod coverage_paths;
mod coverage_producers;
mod django;
mod faults;
mod go;
mod go_breaks;
mod history;
mod javascript;
mod junit;
mod memory;
mod mutants;
mod python;
mod release;
mod reports;
mod rust;
mod rust_breaks;
mod scratch;
mod settings;
mod speed;
mod stress;
mod verdicts;
