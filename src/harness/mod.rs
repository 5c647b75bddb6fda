//! What proves this crate, and judges other implementations by the same standard.
//!
//! | Module | Job |
//! |---|---|
//! | [`vector`] | Test cases as data, with expectations that come from outside this crate |
//! | [`conform`] | Runs vectors and generated cases against any implementation |
//! | [`property`] | Laws, each written once and driven by proptest, quickcheck, libFuzzer and the corpus |
//! | [`corpus`] | Inputs that once broke something or were built to |
//! | [`shrink`] | Reduces a failing case by its structure |
//! | [`gate`] | The release gate and its seals |
//! | [`sample`], [`propeller`], [`plan`] | Everything that the above need to know about each subsystem |

mod area;
pub mod conform;
pub mod corpus;
pub mod gate;
pub mod plan;
mod process;
pub mod propeller;
pub mod property;
mod render;
pub mod sample;
pub mod shrink;
mod tree;
pub mod vector;

pub use process::kill_programs;
pub use render::{difference, render};
pub use tree::Files;
