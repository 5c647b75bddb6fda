//! Everything that the stale profile knows, as graphs and counts.

use std::cmp::Reverse;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::shape::{Shape, Traits};
use crate::flow::Counts;

/// How many blocks are remembered for one hash, the hottest first.
const MOST_LOOKALIKES: usize = 6;

/// A block of the old program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node {
    pub function: usize,
    pub block: usize,
}

pub(super) struct Past {
    pub shapes: Vec<Shape>,
    pub counts: Vec<Counts>,
    /// The mean count of the blocks that ran.
    pub mean: f64,
    /// The blocks that ran, by [`keys`].
    by_hash: HashMap<(u16, u32), SmallVec<[Node; 1]>>,
}

fn keys(block: &Traits) -> impl Iterator<Item = (u16, u32)> + use<> {
    let hash = block.hash.filter(|hash| hash.opcodes != 0);
    hash.into_iter().flat_map(|hash| {
        [u32::from(hash.neighbours), 1 << 16 | u32::from(hash.operands), 2 << 16]
            .map(|rest| (hash.opcodes, rest))
    })
}

impl Past {
    pub fn new(shapes: Vec<Shape>, counts: Vec<Counts>) -> Self {
        let mut by_hash: HashMap<_, SmallVec<[Node; 1]>> = HashMap::default();
        let heat = |node: &Node| Reverse(counts[node.function].blocks[node.block]);
        for (function, shape) in shapes.iter().enumerate() {
            for (block, traits) in
                shape.blocks.iter().enumerate().filter(|(block, _)| counts[function].blocks[*block] > 0)
            {
                let node = Node { function, block };
                for key in keys(traits) {
                    let nodes = by_hash.entry(key).or_default();
                    nodes.insert(nodes.partition_point(|other| heat(other) <= heat(&node)), node);
                    nodes.truncate(MOST_LOOKALIKES);
                }
            }
        }
        let ran = || counts.iter().flat_map(|counts| &counts.blocks).filter(|&&count| count > 0);
        let mean = ran().map(|&count| count as f64).sum::<f64>() / ran().count().max(1) as f64;
        Self { shapes, counts, mean, by_hash }
    }

    pub fn count(&self, node: Node) -> u64 {
        self.counts[node.function].blocks[node.block]
    }

    /// Blocks of any function that ran, and that have hashes in common with `block`.
    pub fn lookalikes(&self, block: &Traits) -> impl Iterator<Item = Node> {
        keys(block).filter_map(|key| self.by_hash.get(&key)).flatten().copied()
    }
}
