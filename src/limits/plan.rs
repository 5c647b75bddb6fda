//! The bounds on target plans.

/// How many bytes of text a plan may have.
pub const TEXT_BYTES: usize = 16 << 20;

/// How many blocks a plan may have.
pub const BLOCKS: usize = 100_000;

/// How many instructions a plan may have.
pub const INSTRUCTIONS: usize = 1_000_000;

/// How many words a list of parameters may have. An array is two.
pub const PARAMETER_WORDS: usize = 64;

/// How many words a function's parameters may have together with one block's parameters and results.
pub const FRAME_WORDS: usize = 256;

/// How many edges a `switch` may have.
pub const SWITCH_EDGES: usize = 256;

/// How many elements an array on the command line may have.
pub const ARRAY_ELEMENTS: usize = 1 << 28;

/// How many frames may be live. One more call traps.
pub const CALL_DEPTH: usize = 1000;

/// How many bytes of stack machine code may use.
pub const STACK_BYTES: usize = 4 << 20;

/// How many instructions, edges and operands a function may have under policy 2.0. Past it, 1.5 is used.
pub const OPTIMISED_WORDS: usize = 1_500_000;

/// How deep loops may nest under policy 2.0. Past it, 1.5 is used.
pub const LOOP_DEPTH: u32 = 1000;

/// How many steps an ordinary evaluation may take.
pub const EVALUATION_STEPS: u64 = 100_000_000;

/// How many steps an evaluation for a profile may take.
pub const PROFILE_STEPS: u64 = 2_600_000_000;

/// How many blocks one chain may absorb.
pub const CHAIN_LENGTH: usize = 16;

/// How many chains one block may be copied into.
pub const FAN_IN: usize = 8;

/// How many copies of blocks a function may have, beyond the first of each.
pub const GROWTH: usize = 64;

/// How many blocks the proof and the composition of joins may visit. Past it, policy 1.4 is used.
pub const JOIN_VISITS: usize = 10_000_000;

/// How many words all edges may carry once they pass through forwarders. Past it, policy `ordinary` is used.
pub const THREADED_WORDS: usize = 1 << 24;

/// How many bytes policy 1.5 may take beyond twice those of 1.4. Past it, 1.4 is used.
pub const CODE_ALLOWANCE: usize = 1024;
