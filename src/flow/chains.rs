//! Joins paths of blocks end to end, the pair whose jumps gain the most first.
//!
//! Only blocks within a jump's reach of a joint can gain from it, so a step costs the same however
//! long the chains are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::successors;

use super::layout::{Code, FORWARD_REACH, jump_score};

const BACK: usize = 0;
const FRONT: usize = 1;

#[derive(Clone, Copy, Default)]
struct Chain {
    /// The last and the first block.
    ends: [usize; 2],
    /// The offsets of its blocks run from `start` to `start + size`.
    start: i64,
    size: i64,
    length: usize,
    count: f64,
    /// Rises whenever the chain changes.
    version: usize,
}

/// The best neighbour for one side of a chain, as it was at these versions.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    /// The bits of a positive float, which sort as it does.
    gain: u64,
    chain: Reverse<usize>,
    side: usize,
    other: usize,
    versions: [usize; 2],
}

struct Chains<'a> {
    code: &'a Code<'a>,
    /// A chain has the number of one of its blocks.
    chains: Vec<Chain>,
    chain_of: Vec<usize>,
    offsets: Vec<i64>,
    /// By block, the one before it and the one after.
    neighbours: Vec<[Option<usize>; 2]>,
    /// By chain, and zero between uses.
    gains: Vec<f64>,
    candidates: Vec<usize>,
    offers: BinaryHeap<Offer>,
}

/// `next` has the paths. Returns every block, the entry first.
pub(super) fn arrange(code: &Code, next: &[Option<usize>]) -> Vec<usize> {
    let blocks = next.len();
    let mut all = Chains {
        code,
        chains: (0..blocks)
            .map(|block| Chain {
                ends: [block; 2],
                size: code.size(block),
                length: 1,
                count: code.counts.blocks[block] as f64,
                ..Chain::default()
            })
            .collect(),
        chain_of: (0..blocks).collect(),
        offsets: vec![0; blocks],
        neighbours: vec![[None; 2]; blocks],
        gains: vec![0.0; blocks],
        candidates: Vec::new(),
        offers: BinaryHeap::new(),
    };
    for (block, next) in next.iter().enumerate() {
        if let &Some(next) = next {
            all.join(all.chain_of[block], all.chain_of[next]);
        }
    }
    all.live().into_iter().for_each(|chain| all.offer(chain, BACK));
    while let Some(Offer { chain: Reverse(chain), side, other, versions, .. }) = all.offers.pop() {
        match [all.chains[chain].version == versions[0], all.chains[other].version == versions[1]] {
            [false, _] => {}
            [true, false] => all.offer(chain, side),
            [true, true] => {
                let joined = if side == BACK { all.join(chain, other) } else { all.join(other, chain) };
                all.offer(joined, BACK);
                all.offer(joined, FRONT);
            }
        }
    }
    let mut live: Vec<Chain> = all.live().into_iter().map(|chain| all.chains[chain]).collect();
    live.sort_by_key(|chain| {
        (chain.ends[FRONT] != 0, Reverse((chain.count / chain.size as f64).to_bits()), chain.ends[FRONT])
    });
    live.iter()
        .flat_map(|chain| successors(Some(chain.ends[FRONT]), |&block| all.neighbours[block][FRONT]))
        .collect()
}

impl Chains<'_> {
    fn live(&self) -> Vec<usize> {
        (0..self.chains.len()).filter(|&chain| self.chain_of[chain] == chain).collect()
    }

    /// The bytes between `block` and one end of its chain.
    fn depth(&self, block: usize, side: usize) -> i64 {
        let chain = &self.chains[self.chain_of[block]];
        let before = self.offsets[block] - chain.start;
        if side == FRONT { before } else { chain.size - before - self.code.size(block) }
    }

    fn offer(&mut self, chain: usize, side: usize) {
        let (graph, entry_chain) = (self.code.graph, self.chain_of[0]);
        let mut inward =
            Some(self.chains[chain].ends[side]).filter(|_| (chain, side) != (entry_chain, FRONT));
        while let Some(block) = inward
            && let depth @ ..FORWARD_REACH = self.depth(block, side)
        {
            for &edge in graph.outgoing(block).iter().chain(graph.incoming(block)) {
                let ((source, target), count) = (graph.edges()[edge], self.code.counts.edges[edge]);
                let far = if source == block { target } else { source };
                let other = self.chain_of[far];
                if count == 0 || other == chain || (other, side) == (entry_chain, BACK) {
                    continue;
                }
                let between = depth + self.depth(far, side ^ 1);
                let is_forward = (source == block) == (side == BACK);
                let distance =
                    if is_forward { between } else { -between - self.code.size(block) - self.code.size(far) };
                if self.gains[other] == 0.0 {
                    self.candidates.push(other);
                }
                self.gains[other] += count as f64 * jump_score(distance);
            }
            inward = self.neighbours[block][side];
        }
        let gains = self
            .candidates
            .drain(..)
            .map(|other| (std::mem::take(&mut self.gains[other]).to_bits(), Reverse(other)));
        if let Some((gain @ 1.., Reverse(other))) = gains.max() {
            let versions = [self.chains[chain].version, self.chains[other].version];
            self.offers.push(Offer { gain, chain: Reverse(chain), side, other, versions });
        }
    }

    /// Renumbers only the shorter chain. Returns the number of the result.
    fn join(&mut self, first: usize, second: usize) -> usize {
        let (a, b) = (self.chains[first], self.chains[second]);
        let (kept, moved, start, shift) = if a.length >= b.length {
            (first, b, a.start, a.start + a.size - b.start)
        } else {
            (second, a, b.start - a.size, b.start - a.size - a.start)
        };
        for block in successors(Some(moved.ends[FRONT]), |&block| self.neighbours[block][FRONT]) {
            self.chain_of[block] = kept;
            self.offsets[block] += shift;
        }
        self.neighbours[a.ends[BACK]][FRONT] = Some(b.ends[FRONT]);
        self.neighbours[b.ends[FRONT]][BACK] = Some(a.ends[BACK]);
        let version = a.version.max(b.version) + 1;
        (self.chains[first].version, self.chains[second].version) = (version, version);
        self.chains[kept] = Chain {
            ends: [b.ends[BACK], a.ends[FRONT]],
            start,
            size: a.size + b.size,
            length: a.length + b.length,
            count: a.count + b.count,
            version,
        };
        kept
    }
}
