//! A function's control-flow graph, with its clones folded into their originals.

use foldhash::HashMap;

use super::map::{Block, Record};
use super::{Binary, successors};
use crate::flow::Graph;

/// Without the compiler's estimates, its own layout is the best hint: it let the likelier edge fall through.
const FALL_THROUGH_ODDS: f64 = 1.7;

/// Nodes are in the order of the address map, so node 0 is the entry.
pub(crate) struct Cfg<'a> {
    pub record: &'a Record,
    pub graph: Graph,
    /// By node, the first block with its id.
    pub blocks: Vec<&'a Block>,
    /// By position in the record, the node.
    pub nodes: Vec<usize>,
    /// By edge, the compiler's estimate. Those of a block add up to 1.
    pub probabilities: Vec<f64>,
}

impl Binary<'_> {
    /// `recorded` has jumps that were seen, as a position in the record and a target address.
    pub(crate) fn cfg(&self, function: usize, recorded: &[(usize, u64)]) -> Cfg<'_> {
        let record = &self.functions[function].record;
        Cfg::new(record, || successors::derive(&self.image, record, recorded))
    }
}

impl<'a> Cfg<'a> {
    /// If `record` has no successors, `derive` gives the edges between its positions.
    pub fn new(record: &'a Record, derive: impl FnOnce() -> Vec<(usize, usize)>) -> Self {
        let mut node_of_id = HashMap::with_capacity_and_hasher(record.blocks.len(), Default::default());
        let mut blocks = Vec::with_capacity(record.blocks.len());
        let node = |block: &'a Block| {
            *node_of_id.entry(block.id).or_insert_with(|| {
                blocks.push(block);
                blocks.len() - 1
            })
        };
        let nodes: Vec<usize> = record.blocks.iter().map(node).collect();

        let mut edges: Vec<(usize, usize, f64)> = Vec::new();
        if record.has_successors() {
            for (block, &source) in record.blocks.iter().zip(&nodes) {
                let known =
                    block.successors.iter().filter_map(|edge| Some((*node_of_id.get(&edge.id)?, edge)));
                edges
                    .extend(known.map(|(target, edge)| (source, target, f64::from(edge.probability.max(1)))));
            }
        } else {
            let odds = |source: usize, target| if target == source + 1 { FALL_THROUGH_ODDS } else { 1.0 };
            edges.extend(
                derive()
                    .into_iter()
                    .map(|(source, target)| (nodes[source], nodes[target], odds(source, target))),
            );
        }
        edges.sort_by_key(|edge| edge.0);
        let mut last_source = vec![usize::MAX; blocks.len()];
        edges.retain(|&(source, target, _)| std::mem::replace(&mut last_source[target], source) != source);

        let shares = |edges: &[(usize, usize, f64)]| {
            let sum: f64 = edges.iter().map(|edge| edge.2).sum();
            edges.iter().map(|edge| edge.2 / sum).collect::<smallvec::SmallVec<[f64; 4]>>()
        };
        let probabilities = edges.chunk_by(|a, b| a.0 == b.0).flat_map(shares).collect();
        let graph = Graph::new(blocks.len(), edges.iter().map(|edge| (edge.0, edge.1)).collect());
        Self { record, graph, blocks, nodes, probabilities }
    }

    /// A conditional tail call leaves the function from a block that has a successor too.
    pub fn is_exit(&self, node: usize) -> bool {
        self.blocks[node].is(Block::RETURNS | Block::TAIL_CALLS) || self.graph.outgoing(node).is_empty()
    }
}
