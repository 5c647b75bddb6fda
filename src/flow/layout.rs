//! Orders blocks for the ext-TSP score: a point for each fall-through, and a little for each short jump.
//!
//! Fall-throughs are most of the score, so they are chosen first, and almost exactly. The paths that
//! they form are then put near each other.

use super::graph::{Counts, Graph};
use super::{chains, cover};

const JUMP_WEIGHT: f64 = 0.1;
/// The bytes at which a jump stops scoring.
pub(super) const FORWARD_REACH: i64 = 1024;
const BACKWARD_REACH: i64 = 640;
/// In twentieths: a block with one successor saves a whole instruction by falling through.
const CONDITIONAL: u64 = 20;
const UNCONDITIONAL: u64 = 21;

/// A function to lay out.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// Its blocks and edges.
    pub graph: &'a Graph,
    /// How often they ran.
    pub counts: &'a Counts,
    /// By block, its bytes.
    pub sizes: &'a [u32],
    /// By block, whether it ends in an indirect jump, which never falls through.
    pub is_indirect: &'a [bool],
}

/// How good an order is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Score {
    /// Higher is better.
    pub ext_tsp: f64,
    /// How often an edge does not fall through.
    pub taken: u128,
}

/// The score of one jump over `distance` bytes, from the end of its source to its target.
pub(super) fn jump_score(distance: i64) -> f64 {
    let reach = if distance < 0 { BACKWARD_REACH } else { FORWARD_REACH };
    JUMP_WEIGHT * (1.0 - distance.abs() as f64 / reach as f64).max(0.0)
}

impl Code<'_> {
    /// Every block once, the entry first. Paths that never ran come last, in the order of their numbers.
    pub fn lay_out(&self) -> Vec<usize> {
        const WEIGHT_BITS: u32 = 54;
        let hottest = self.counts.edges.iter().max().unwrap_or(&0);
        let shift = (u64::BITS - hottest.leading_zeros()).saturating_sub(WEIGHT_BITS);
        let weight = |(&(source, target), count): (&(usize, usize), &u64)| {
            let can_fall = source != target && target != 0 && !self.is_indirect[source];
            if can_fall { ((count >> shift) * self.fall_through_weight(source)) as i64 } else { 0 }
        };
        let weights: Vec<i64> = self.graph.edges().iter().zip(&self.counts.edges).map(weight).collect();
        chains::arrange(self, &cover::heaviest_paths(self.graph, &weights))
    }

    /// Scores `order`, which has every block once.
    pub fn score(&self, order: &[usize]) -> Score {
        let (mut starts, mut end) = (vec![0; order.len()], 0);
        for &block in order {
            (starts[block], end) = (end, end + self.size(block));
        }
        let mut score = Score::default();
        for (&(source, target), &count) in self.graph.edges().iter().zip(&self.counts.edges) {
            let distance = starts[target] - starts[source] - self.size(source);
            if distance == 0 && !self.is_indirect[source] {
                score.ext_tsp += count as f64 * self.fall_through_weight(source) as f64 / CONDITIONAL as f64;
            } else {
                score.ext_tsp += count as f64 * jump_score(distance);
                score.taken += u128::from(count);
            }
        }
        score
    }

    /// An empty block counts as a byte, so that no two blocks have one address.
    pub(super) fn size(&self, block: usize) -> i64 {
        self.sizes[block].max(1).into()
    }

    fn fall_through_weight(&self, source: usize) -> u64 {
        if self.graph.outgoing(source).len() == 1 { UNCONDITIONAL } else { CONDITIONAL }
    }
}
