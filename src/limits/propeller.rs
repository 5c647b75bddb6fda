//! The bounds on what Propeller profiles are made from.

/// How many bytes a line of `perf script` or callgrind text may have. A stack of 32 branches takes 2 kB.
pub const RECORDING_LINE: usize = 16 << 20;

/// How many bytes a `perf.data` may have before its records, or in its table of build ids.
pub const PERF_HEADER: u64 = 64 << 20;
