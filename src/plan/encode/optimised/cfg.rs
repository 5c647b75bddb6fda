//! Order, dominators and loops of a control-flow graph whose entry is block 0.

use crate::plan::dense::{Dense, Id, ids};

ids! {
    pub(super) struct BlockId;
}

pub(super) const ENTRY: BlockId = BlockId(0);

/// It knows only the blocks that the entry reaches.
pub(super) struct Cfg {
    /// Reverse postorder.
    pub order: Vec<BlockId>,
    pub rank: Dense<BlockId, u32>,
    /// The blocks as the search found them, each with the place here of the one that it was found from.
    found: Vec<(BlockId, usize)>,
    /// The block and the arm of each edge, by target and then in `order`.
    sources: Vec<(BlockId, usize)>,
    starts: Vec<usize>,
}

impl Cfg {
    /// Of a block's successors, the first comes first in the order.
    pub fn new<I: DoubleEndedIterator<Item = BlockId>>(
        blocks: usize,
        successors: impl Fn(BlockId) -> I,
    ) -> Self {
        let mut rank: Dense<BlockId, u32> = (0..blocks).map(|_| 0).collect();
        let (mut order, mut found, mut starts) = (Vec::new(), vec![(ENTRY, 0)], vec![0; blocks + 2]);
        let mut path = vec![(0, successors(ENTRY))];
        while let Some((place, rest)) = path.last_mut() {
            let Some(next) = rest.next_back() else {
                order.push(found[*place].0);
                path.pop();
                continue;
            };
            starts[next.index() + 2] += 1;
            if starts[next.index() + 2] == 1 {
                found.push((next, *place));
                path.push((found.len() - 1, successors(next)));
            }
        }
        order.reverse();
        (2..starts.len()).for_each(|block| starts[block] += starts[block - 1]);
        let mut sources = vec![(ENTRY, 0); starts[blocks + 1]];
        for (&block, position) in order.iter().zip(0..) {
            rank[block] = position;
            for (arm, next) in successors(block).enumerate() {
                sources[starts[next.index() + 1]] = (block, arm);
                starts[next.index() + 1] += 1;
            }
        }
        Self { order, rank, found, sources, starts }
    }

    pub fn sources(&self, block: BlockId) -> &[(BlockId, usize)] {
        &self.sources[self.starts[block.index()]..self.starts[block.index() + 1]]
    }

    /// By Lengauer and Tarjan's algorithm, on places in `found`. A block that has none is its own.
    fn immediate_dominators(&self) -> Dense<BlockId, BlockId> {
        let (count, mut places) = (self.found.len(), self.rank.with(0));
        self.found.iter().enumerate().for_each(|(place, &(block, _))| places[block] = place);
        // A shortcut up the search tree, and the least semidominator on the way with the block that has it.
        let mut links: Vec<_> =
            self.found.iter().enumerate().map(|(place, &(_, above))| (above, (place, place))).collect();
        let least_below = |links: &mut [(usize, (usize, usize))], top: usize, mut place: usize| {
            let mut least = links[place].1;
            while let above = links[place].0
                && above > top
            {
                links[place] = (links[above].0, links[place].1.min(links[above].1));
                (least, place) = (least.min(links[above].1), above);
            }
            least
        };
        let [mut semi, mut dominator, mut first_waiting, mut next_waiting] = [(); 4].map(|()| vec![0; count]);
        for place in (1..count).rev() {
            let mut waiting = first_waiting[place];
            while waiting != 0 {
                let (least, holder) = least_below(&mut links, place, waiting);
                dominator[waiting] = if least < place { holder } else { place };
                waiting = next_waiting[waiting];
            }
            let sources = self.sources(self.found[place].0).iter().map(|source| places[source.0]);
            let through = |from| if from > place { least_below(&mut links, place, from).0 } else { from };
            semi[place] = sources.map(through).fold(place, usize::min);
            links[place].1 = (semi[place], place);
            next_waiting[place] = std::mem::replace(&mut first_waiting[semi[place]], place);
        }
        let mut parents: Dense<BlockId, BlockId> = self.rank.ids().collect();
        for place in 1..count {
            if dominator[place] != semi[place] {
                dominator[place] = dominator[dominator[place]];
            }
            parents[self.found[place].0] = self.found[dominator[place]].0;
        }
        parents
    }
}

pub(super) struct Dominators {
    pub parent: Dense<BlockId, BlockId>,
    /// Each block's place in a preorder of the tree.
    pub number: Dense<BlockId, u32>,
    size: Dense<BlockId, u32>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parent = cfg.immediate_dominators();
        let (mut size, mut number, mut next) = (parent.with(1), parent.with(0), parent.with(1));
        cfg.order[1..].iter().rev().for_each(|&block| size[parent[block]] += size[block]);
        for &block in &cfg.order[1..] {
            number[block] = next[parent[block]];
            next[parent[block]] += size[block];
            next[block] = number[block] + 1;
        }
        Self { parent, number, size }
    }

    /// The numbers of the blocks that `block` dominates, itself included.
    pub fn span(&self, block: BlockId) -> std::ops::Range<u32> {
        self.number[block]..self.number[block] + self.size[block]
    }

    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.span(above).contains(&self.number[below])
    }

    pub fn preorder(&self, cfg: &Cfg) -> Vec<BlockId> {
        let mut order = cfg.order.clone();
        cfg.order.iter().for_each(|&block| order[self.number[block] as usize] = block);
        order
    }
}

/// Natural loops, each named by its header.
pub(super) struct Loops {
    pub innermost: Dense<BlockId, Option<BlockId>>,
    /// For a header, the loop around its own.
    pub outer: Dense<BlockId, Option<BlockId>>,
    pub depth: Dense<BlockId, u32>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let (mut innermost, mut outer) = (cfg.rank.with(None), cfg.rank.with(None));
        // For each block, a header further out, or itself.
        let mut merged: Dense<BlockId, BlockId> = cfg.rank.ids().collect();
        for &header in cfg.order.iter().rev() {
            let sources = |block| cfg.sources(block).iter().map(|source| source.0);
            let mut pending: Vec<BlockId> =
                sources(header).filter(|&latch| dominators.dominates(header, latch)).collect();
            innermost[header] = (!pending.is_empty()).then_some(header);
            while let Some(mut block) = pending.pop() {
                while merged[block] != block {
                    merged[block] = merged[merged[block]];
                    block = merged[block];
                }
                if block != header {
                    merged[block] = header;
                    *if innermost[block].is_some() { &mut outer[block] } else { &mut innermost[block] } =
                        Some(header);
                    pending.extend(sources(block));
                }
            }
        }
        let mut depth = cfg.rank.with(0);
        for &block in &cfg.order {
            depth[block] = match innermost[block] {
                Some(header) if header == block => 1 + outer[block].map_or(0, |outer| depth[outer]),
                header => header.map_or(0, |header| depth[header]),
            };
        }
        Self { innermost, outer, depth }
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.innermost[block] == Some(block)
    }

    /// Whether an edge leaves the innermost loop of its source.
    pub fn is_exit(&self, from: BlockId, to: BlockId) -> bool {
        let own = self.innermost[from];
        own.is_some() && self.innermost[to] != own && !(self.is_header(to) && self.outer[to] == own)
    }
}
