//! Every tuned number of the matcher.
//!
//! Scores add up like logarithms of odds. The values were fitted by a random search on 15 pairs of
//! builds of Lua, zstd and SQLite, for the fewest taken jumps, stranded runs and hot bytes.
//! `docs/performance.md` has the results on other pairs.

/// What two blocks score by their own code.
pub(super) mod code {
    pub const SAME_OPCODES: f64 = 0.83;
    /// More, if few other blocks have those opcodes.
    pub const RARE: f64 = 2.6;
    /// And more, by the root of their length.
    pub const LONG: f64 = 0.51;
    pub const SAME_OPERANDS: f64 = 1.2;
    pub const SAME_NEIGHBOURS: f64 = 0.27;
    pub const OTHER_OPCODES: f64 = -0.49;
    /// With other opcodes, for the ratio of their lengths above or below `EVEN_RATIO`.
    pub const CLOSE_LENGTH: f64 = 2.7;
    pub const EVEN_RATIO: f64 = 0.75;
    /// For the share of their sketches that is common, as if `SKETCH_PRIOR` more features were not.
    pub const SKETCH: f64 = 5.9;
    pub const SKETCH_PRIOR: f64 = 2.9;
    /// By the root of the number of features that only one has.
    pub const SKETCH_MISS: f64 = -0.52;
    pub const SKETCH_BASE: f64 = -0.6;
}

/// What they score by their place in the graph.
pub(super) mod place {
    /// For two switches, by the ratio of their widths.
    pub const WIDE: f64 = 3.3;
    pub const BOTH_EXITS: f64 = 2.8;
    pub const OTHER_DEGREE: f64 = -1.1;
    /// For how far their numbers of predecessors differ.
    pub const IN_DEGREE: f64 = -1.6;
    /// For each successor or predecessor with the same opcodes, and more if those are rare.
    pub const SUCCESSOR_OPCODES: f64 = 0.35;
    pub const PREDECESSOR_OPCODES: f64 = 0.43;
    pub const RARE_NEIGHBOUR: f64 = 1.7;
    /// For the share of their surroundings that is common, ahead and behind.
    pub const SURROUNDINGS: [f64; 2] = [2.8, 0.72];
    pub const SURROUNDINGS_PRIOR: f64 = 1.9;
    pub const SAME_LOOP_END: f64 = 1.2;
    pub const OTHER_LOOP_END: f64 = -0.17;
    pub const BOTH_ENTRIES: f64 = 5.9;
    /// For the difference in how far through their functions they stand.
    pub const DISTANCE: f64 = -3.1;
    /// For standing where the alignment expects. It halves at `ALIGN_WIDTH` blocks, and is even at `ALIGN_BASE`.
    pub const ALIGNED: f64 = 2.9;
    pub const ALIGN_WIDTH: f64 = 4.9;
    pub const ALIGN_BASE: f64 = 0.64;
    /// For a block of another function.
    pub const FOREIGN: f64 = -1.5;
    /// For an old block that ran, since missing one costs more than a wrong match.
    pub const RAN: f64 = 0.48;
}

/// What matched neighbours add.
pub(super) mod vote {
    /// A neighbour's vote counts in full from this score on, and never for less than `LEAST_TRUST`.
    pub const FULL_TRUST: f64 = 4.6;
    pub const LEAST_TRUST: f64 = 0.35;
    /// For one whose partner is a neighbour too. It shrinks by `RIVALS` with the root of its other edges.
    pub const SUCCESSOR: f64 = 1.6;
    pub const PREDECESSOR: f64 = 1.4;
    pub const RIVALS: f64 = 0.35;
    /// More, if the edge is the same arm of a branch, or the same case of a switch.
    pub const SAME_ARM: f64 = 0.8;
    pub const SAME_CASE: f64 = 4.1;
    /// For the difference of the ids along the edge, and for its sign.
    pub const SAME_GAP: f64 = 1.1;
    pub const OTHER_DIRECTION: f64 = -0.62;
    /// For a neighbour of the new block whose partner is two steps from the old block, or farther.
    pub const TWO_STEPS: f64 = 1.6;
    pub const CONFLICT: f64 = -0.4;
    /// The same for a neighbour of the old block.
    pub const OLD_TWO_STEPS: f64 = 0.63;
    pub const OLD_CONFLICT: f64 = -1.5;
    /// For partners next to them by id, and in the layout.
    pub const NEXT: [f64; 2] = [1.7, 1.1];
}

/// When a pair is taken.
pub(super) mod threshold {
    pub const MATCH: f64 = 0.6;
    /// After the first round, a pair is matched anew below this, or over `STRAY` blocks from the alignment.
    pub const REDO: f64 = 0.4;
    pub const STRAY: f64 = 3.7;
    pub const BORROW: f64 = 1.3;
}

/// How a block's odds are carried over.
pub(super) mod branch {
    /// The score at which a partner's odds count for half, and how quickly that rises.
    pub const EVEN_TRUST: f64 = 3.5;
    pub const TRUST_WIDTH: f64 = 1.1;
    /// What is left of that trust if the partner did not branch.
    pub const NEW_BRANCH: f64 = 0.47;
    /// How much likelier than it says the compiler takes the edge that it lets fall through.
    pub const FALLS: f64 = 0.23;
    /// Below this score, a case of a switch is doubtful.
    pub const CASE_SURE: f64 = 9.9;
    /// What two edges score beyond their targets: if those are partners, have one role, or are the same arm.
    pub const PARTNERS: f64 = 1.8;
    pub const SAME_ROLE: f64 = 3.2;
    pub const SAME_ARM: f64 = 1.3;
    /// The score that makes one pairing of edges `e` times as likely as another.
    pub const EDGE_WIDTH: f64 = 1.2;
}

/// How counts are inferred.
pub(super) mod count {
    /// The score at which a partner's count is trusted by half, and how quickly that rises.
    pub const EVEN_ANCHOR: f64 = 8.5;
    pub const ANCHOR_WIDTH: f64 = 2.9;
    /// Above this trust, the flow aims for the partner's very count.
    pub const EXACT_ABOVE: f64 = 0.093;
    /// The costs of raising and of lowering a count: with no trust, and what full trust adds.
    pub const BLOCK_COSTS: [[f64; 2]; 2] = [[5.9, 34.0], [2.3, 31.0]];
    pub const EDGE_COSTS: [[f64; 2]; 2] = [[2.9, 5.0], [3.6, 3.1]];
    /// The share of the profile's mean count that a byte of doubtful code must earn to stay hot.
    pub const DOUBTFUL_BYTE: f64 = 5.2e-5;
    /// The same if its partner never ran.
    pub const IDLE_BYTE: f64 = 2.1e-4;
    /// The share of the mean count that calls must reach for their callee to join the profile.
    pub const NEW_CALLS: f64 = 0.006;
}

/// When functions are alike by content. Each has the least share in common, and a mass that is added
/// to their own, so that small functions need more.
pub(super) mod content {
    pub const RENAMED: (f64, f64) = (0.63, 9.8);
    /// A new function and the lost blocks of an old one, if hot code calls it and if not.
    pub const CALLED_HEIR: (f64, f64) = (0.15, 14.0);
    pub const HEIR: (f64, f64) = (0.16, 59.0);
    /// Added to the share if that old function is its main caller.
    pub const CALLER: f64 = 0.21;
}
