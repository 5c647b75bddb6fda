//! Turns estimates of block and edge counts into the nearest counts that a run could have had.

use super::circulation::{self, Arc};
use super::graph::{Counts, Graph};

/// A count, and how much it hurts to depart from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    /// The best guess.
    pub count: u64,
    /// The cost of each unit above it.
    pub raise: u16,
    /// The cost of each unit below it.
    pub lower: u16,
}

/// Counts to repair. Any flow may enter at an entry, and leave at an exit, for nothing.
///
/// ```
/// use profseal::flow::{Estimate, Graph, Problem};
///
/// // Three blocks in a row must have one count.
/// let problem = Problem {
///     graph: &Graph::new(3, vec![(0, 1), (1, 2)]),
///     blocks: [10, 70, 12].map(|count| Estimate { count, raise: 1, lower: 1 }).into(),
///     edges: vec![Estimate::default(); 2],
///     is_entry: vec![true, false, false],
///     is_exit: vec![false, false, true],
/// };
/// assert_eq!(problem.solve().counts.blocks, [12, 12, 12]);
/// ```
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    /// The function.
    pub graph: &'a Graph,
    /// By block.
    pub blocks: Vec<Estimate>,
    /// By edge.
    pub edges: Vec<Estimate>,
    /// By block, whether control can enter the function there.
    pub is_entry: Vec<bool>,
    /// By block, whether control can leave the function there.
    pub is_exit: Vec<bool>,
}

/// The cheapest conserved counts, with the proof that they are.
#[derive(Clone, Debug)]
pub struct Inference {
    /// What enters each block is its count, and so is what leaves it.
    pub counts: Counts,
    /// By block, a price at its start and at its end; outside the function it is 0. One more unit on
    /// a block, an edge, an entry or an exit costs at least the rise in price along it, and one unit
    /// less saves at most that. So no change that keeps the flow conserved is cheaper.
    pub prices: Vec<[i64; 2]>,
}

impl Problem<'_> {
    /// The estimates may add up to this.
    pub const LARGEST_TOTAL: u64 = 1 << 60;

    /// Solves it by minimum-cost flow. Panics past [`LARGEST_TOTAL`](Self::LARGEST_TOTAL).
    pub fn solve(&self) -> Inference {
        let total: u128 =
            self.blocks.iter().chain(&self.edges).map(|estimate| u128::from(estimate.count)).sum();
        assert!(total <= Self::LARGEST_TOTAL.into(), "scale the estimates down first");
        let (blocks, edges) = (self.blocks.len(), self.edges.len());
        let (start, end, outside) = (|block| 2 * block, |block| 2 * block + 1, 2 * blocks);
        let arc = |ends, estimate: &Estimate| Arc {
            ends,
            target: estimate.count as i64,
            raise: estimate.raise.into(),
            lower: estimate.lower.into(),
        };
        // Any target would do for a free arc; what the block's edges leave over saves the most work.
        let free = |ends, block: usize, edges: &[usize]| {
            let by_edges = edges.iter().map(|&edge| self.edges[edge].count).sum();
            arc(
                ends,
                &Estimate { count: self.blocks[block].count.saturating_sub(by_edges), raise: 0, lower: 0 },
            )
        };
        let mut arcs = Vec::with_capacity(2 * blocks + edges + 1);
        arcs.extend((0..blocks).map(|block| arc([start(block), end(block)], &self.blocks[block])));
        arcs.extend(
            self.graph
                .edges()
                .iter()
                .zip(&self.edges)
                .map(|(&(from, to), edge)| arc([end(from), start(to)], edge)),
        );
        let entries = (0..blocks).filter(|&block| self.is_entry[block]);
        arcs.extend(entries.map(|block| free([outside, start(block)], block, self.graph.incoming(block))));
        let exits = (0..blocks).filter(|&block| self.is_exit[block]);
        arcs.extend(exits.map(|block| free([end(block), outside], block, self.graph.outgoing(block))));

        let solved = circulation::solve(outside + 1, &arcs);
        let counts = |flows: &[i64]| flows.iter().map(|&flow| flow as u64).collect();
        let price = |node: usize| solved.potentials[node] - solved.potentials[outside];
        Inference {
            counts: Counts {
                blocks: counts(&solved.flows[..blocks]),
                edges: counts(&solved.flows[blocks..][..edges]),
            },
            prices: (0..blocks).map(|block| [price(start(block)), price(end(block))]).collect(),
        }
    }
}
