//! Profile-guided optimisation fails silently: a damaged profile compiles with exit 0 and the
//! binary is just slower. profseal reads, checks, merges and writes profiles so that it cannot.
//!
//! - [`sample`] reads and writes LLVM sample profiles.
//! - [`inspect`] says whether a file is fit for a compiler.
//! - `harness` proves this crate and judges other implementations.
//!
//! The library never prints or exits. Every failure is a [`Diagnostic`] with a stable [`Code`].

#![cfg(feature = "sample")]

mod cache;
mod chains;
mod cursor;
mod diagnostic;
#[cfg(feature = "harness")]
pub mod harness;
mod input;
pub mod inspect;
mod leb128;
pub mod limits;
mod output;
mod parallel;
pub mod sample;
mod signature;
mod stream;
mod table;
mod zeroed;
mod zlib;

pub use diagnostic::{Code, Diagnostic, Finding, Place, Result, Severity};
pub use input::{Input, Source};
pub use output::Output;
