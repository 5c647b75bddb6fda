//! Profile-guided optimisation fails silently: a damaged profile compiles with exit 0 and the
//! binary is just slower. profseal reads, checks, merges and writes profiles so that it cannot.
//!
//! | Module | Feature | Job |
//! |---|---|---|
//! | [`sample`] | `sample` | Reads, merges and writes LLVM sample profiles |
//! | [`inspect`] | `sample` | Says whether a file is fit for a compiler; with `elf`, whether it applies to a binary |
//! | [`propeller`] | `propeller` | Generates Propeller profiles, and matches stale ones to a new build |
//! | [`flow`] | `propeller` | Infers counts on a graph, and lays out its blocks |
//! | [`plan`] | `plan` | Runs, encodes and profiles target plans |
//! | [`bridge`] | all three | Turns a plan's counts into the other kinds of profile |
//! | [`harness`] | `harness` | Proves this crate, and judges other implementations |
//!
//! The default feature, `cli`, has them all. With `default-features = false`, each builds alone.
//!
//! ```
//! use profseal::{Code, inspect};
//!
//! assert!(inspect::check("main:70:1\n 1: 70\n").passed());
//!
//! let cut = inspect::check("main:70:1\n 1:");
//! assert_eq!(cut.findings[0].diagnostic.code(), Code::TextSyntax);
//! ```
//!
//! The library never prints or exits. Every failure is a [`Diagnostic`] with a stable [`Code`].

// No subsystem uses all of each small module. The full build still finds what none uses.
#![cfg_attr(not(feature = "harness"), allow(dead_code, unused_imports, rustdoc::broken_intra_doc_links))]

#[cfg(all(feature = "plan", feature = "propeller", feature = "sample"))]
pub mod bridge;
mod cache;
#[cfg(feature = "sample")]
mod chains;
mod cursor;
mod diagnostic;
#[cfg(feature = "elf")]
mod elf;
#[cfg(feature = "propeller")]
pub mod flow;
#[cfg(feature = "harness")]
pub mod harness;
mod input;
#[cfg(feature = "sample")]
pub mod inspect;
mod leb128;
pub mod limits;
mod lines;
mod output;
#[cfg(feature = "elf")]
mod pairing;
mod parallel;
#[cfg(feature = "plan")]
pub mod plan;
#[cfg(feature = "propeller")]
pub mod propeller;
#[cfg(feature = "sample")]
pub mod sample;
mod signature;
#[cfg(feature = "sample")]
mod stream;
#[cfg(feature = "sample")]
mod table;
#[cfg(feature = "sample")]
mod zeroed;
#[cfg(feature = "sample")]
mod zlib;

pub use diagnostic::{Code, Diagnostic, Finding, Place, Result, Severity};
pub use input::{Input, Source};
pub use lines::{unended, without_byte_order_mark};
pub use output::Output;
