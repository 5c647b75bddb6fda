//! What `llvm-profdata show` prints.

pub(super) mod columns;
mod dump;
mod json;
mod statistics;
