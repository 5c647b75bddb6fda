//! Holds an implementation to the vectors and to generated cases.
//!
//! ```
//! use profseal::harness::conform::{self, BuiltIn, Plan};
//! use profseal::harness::{Files, vector};
//!
//! let report = conform::run(&BuiltIn, &Plan::of_vectors(vector::load(&Files::conformance())?))?;
//! assert!(report.conforms());
//! # Ok::<(), profseal::Diagnostic>(())
//! ```

mod adapter;
mod clang;
mod deviations;
mod implementation;
mod judge;
mod profdata;
mod report;
mod run;

pub use adapter::Adapter;
pub use clang::Clang;
pub use deviations::Deviations;
pub use implementation::{Answer, Attempt, BuiltIn, DEFAULT_TIMEOUT, Implementation};
pub use profdata::Profdata;
pub use report::{Evidence, Outcome, Report, Status};
pub use run::{Plan, run, run_recipe};
