//! The steps that the commands are made of. Each puts questions to the judge, and its answers into the report.

mod bounds;
mod findings;
mod foreign;
mod gauge;
mod guards;
mod mutants;
mod session;
mod survey;
mod verdicts;
mod vocabulary;

pub use foreign::report_foreign_mutants;
pub use gauge::Gauge;
pub use guards::LostGuards;
pub use mutants::{changed_mutants, judge_mutants, report_survivors, tally};
pub use session::{Question, Reply, Session, Subjects};
pub use survey::Survey;
pub use verdicts::Docket;
