//! Profile-guided optimisation fails silently: a damaged profile compiles with exit 0 and the
//! binary is just slower. profseal reads, checks, merges and writes profiles so that it cannot.
//!
//! - [`sample`] reads and writes LLVM sample profiles.
//! - [`inspect`] says whether a file is fit for a compiler.
//! - `harness` proves this crate and judges other implementations.
//!
//! The library never prints or exits. Every failure is a [`Diagnostic`] with a stable [`Code`].

// The subsystems share the small modules, and none uses all of each.
#![cfg_attr(not(feature = "harness"), allow(dead_code, unused_imports))]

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
pub use lines::without_byte_order_mark;
pub use output::Output;
