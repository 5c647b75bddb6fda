//! Propeller profiles: made from a recording, and kept alive as the source changes.
//!
//! | Type | Job |
//! |---|---|
//! | [`Profile`] | A cluster profile, read in any dialect and written for clang |
//! | [`SymbolOrder`] | The linker's half: the order of functions |
//! | [`Binary`] | A program with an address map |
//! | [`Recording`] | A `perf.data`, `perf script` text or callgrind output |
//! | [`Generator`] | Recordings and their binary to a profile |
//! | [`Matcher`] | A stale profile to one for a new binary |
//!
//! ```
//! use profseal::propeller::{Compiler, Profile};
//!
//! let profile = Profile::read("V1\nf main\nc0 2\nw 0:9,2:9 2:9\nh 0:255\n")?;
//! assert_eq!(profile.to_bytes(Compiler::Clang22), b"v1\nf main\nc 0 2\ng 0:9,2:9 2:9\nh 0:ff\n");
//! # Ok::<(), profseal::Diagnostic>(())
//! ```

mod audit;
mod binary;
pub mod cluster;
mod describe;
mod drift;
mod generate;
mod hash;
pub mod matcher;
pub mod recording;
mod resolve;
mod symbols;

pub use audit::Description;
pub(crate) use audit::{audit, recognizes};
pub use binary::{Binary, MappedFunction, map};
pub use cluster::{Compiler, Profile};
pub use generate::{Dropped, Generated, Generator};
pub use matcher::{Matched, Matcher};
pub use recording::Recording;
pub use symbols::SymbolOrder;

/// Counts saturate.
fn add(counter: &mut u64, count: u64) {
    *counter = counter.saturating_add(count);
}
