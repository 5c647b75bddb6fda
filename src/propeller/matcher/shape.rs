//! A function as the matcher sees it: a graph, and a few traits of each block.

use foldhash::HashMap;

use super::likeness::MOST_NEIGHBOURS;
use super::sketch::{Sketch, mix};
use crate::flow::{Counts, Graph};
use crate::propeller::add;
use crate::propeller::binary::Cfg;
use crate::propeller::cluster::Function;
use crate::propeller::hash::BlockHash;
use crate::propeller::map::Block;

/// How many steps from a block its surroundings reach.
const REACH: usize = 3;

pub(super) struct Shape {
    pub graph: Graph,
    pub blocks: Vec<Traits>,
    /// Some generators list only the edges that ran.
    pub has_every_edge: bool,
    /// The blocks, by id. Ids follow the order of the source, more or less.
    pub by_id: Vec<usize>,
    /// The blocks, as the compiler laid them out.
    pub by_offset: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traits {
    pub id: u32,
    pub hash: Option<BlockHash>,
    /// Where there is code to read.
    pub sketch: Option<Sketch>,
    /// Its instructions, if known.
    pub length: Option<u16>,
    /// Its places in [`Shape::by_id`] and [`Shape::by_offset`].
    pub ranks: [usize; 2],
    /// How many blocks of the function have its opcodes, itself included.
    pub twins: usize,
    /// The hashes of the blocks a few steps after it, and a few before.
    pub surroundings: [Sketch; 2],
    /// Whether a loop starts here, and whether one goes round from here.
    pub loop_ends: [bool; 2],
}

impl Traits {
    pub fn opcodes(&self) -> Option<u16> {
        self.hash.map(|hash| hash.opcodes)
    }
}

impl Shape {
    /// `blocks` need only their ids, hashes and sketches.
    pub fn new(graph: Graph, mut blocks: Vec<Traits>, has_every_edge: bool) -> Self {
        let sorted = |blocks: &[Traits], key: fn(&Traits) -> Option<u32>| {
            let mut order: Vec<usize> = (0..blocks.len()).collect();
            order.sort_by_key(|&block| key(&blocks[block]));
            order
        };
        let by_id = sorted(&blocks, |block| Some(block.id));
        let by_offset = sorted(&blocks, |block| Some(block.hash?.offset.into()));
        for (rank, (&a, &b)) in by_id.iter().zip(&by_offset).enumerate() {
            (blocks[a].ranks[0], blocks[b].ranks[1]) = (rank, rank);
        }
        for pair in by_offset.windows(2) {
            let offsets = blocks[pair[0]].hash.zip(blocks[pair[1]].hash);
            blocks[pair[0]].length = offsets.map(|(this, next)| next.offset - this.offset);
        }
        let mut twins: HashMap<Option<u16>, usize> = HashMap::default();
        blocks.iter().for_each(|block| *twins.entry(block.opcodes()).or_default() += 1);
        blocks.iter_mut().for_each(|block| block.twins = twins[&block.opcodes()]);
        mark_surroundings(&graph, &mut blocks);
        mark_loops(&graph, &mut blocks);
        Self { graph, blocks, has_every_edge, by_id, by_offset }
    }

    /// With the compiler's hashes, if the address map has them.
    pub fn of_cfg(cfg: &Cfg) -> Self {
        let traits = |block: &&Block| Traits {
            id: block.id,
            hash: cfg.record.has_hashes().then(|| block.hash.into()),
            ..Traits::default()
        };
        Self::new(cfg.graph.clone(), cfg.blocks.iter().map(traits).collect(), true)
    }

    /// From a profile's lines alone, with clones folded into their originals.
    pub fn of_lines(function: &Function, has_every_edge: bool) -> Self {
        let mut ids: Vec<u32> = function.mentioned_blocks().chain([0]).collect();
        ids.sort_unstable();
        ids.dedup();
        let node = |id: u32| ids.partition_point(|&other| other < id);
        let mut blocks: Vec<Traits> = ids.iter().map(|&id| Traits { id, ..Traits::default() }).collect();
        function.hashes.iter().for_each(|&(id, hash)| blocks[node(id)].hash = Some(hash.into()));
        let mut edges = Vec::new();
        for block in &function.counts {
            edges.extend(block.edges.iter().map(|(target, _)| (node(block.id.base), node(target.base))));
        }
        if !function.clone_paths.is_empty() {
            let mut seen = foldhash::HashSet::default();
            edges.retain(|&edge| seen.insert(edge));
        }
        Self::new(Graph::new(blocks.len(), edges), blocks, has_every_edge)
    }

    /// Whether `block` is one of many copies of an interpreter's dispatch, whose successors cannot tell them apart.
    pub fn is_shared_dispatch(&self, block: usize) -> bool {
        let is_crowded = |next: usize| self.graph.incoming(next).len() > MOST_NEIGHBOURS;
        self.graph.outgoing(block).len() > MOST_NEIGHBOURS
            && self.graph.successors(block).take(MOST_NEIGHBOURS).all(is_crowded)
    }

    pub fn find(&self, id: u32) -> Option<usize> {
        self.by_id.binary_search_by_key(&id, |&block| self.blocks[block].id).ok().map(|rank| self.by_id[rank])
    }

    /// The counts that `function` has for these blocks. With only clusters, each placed block counts once.
    pub fn counts(&self, function: &Function) -> Counts {
        let mut counts = Counts::zero(&self.graph);
        for block in &function.counts {
            let Some(source) = self.find(block.id.base) else { continue };
            add(&mut counts.blocks[source], block.count);
            for &(target, count) in &block.edges {
                if let Some(edge) = self.find(target.base).and_then(|target| self.graph.edge(source, target))
                {
                    add(&mut counts.edges[edge], count);
                }
            }
        }
        if function.counts.is_empty() {
            function
                .clusters
                .iter()
                .flatten()
                .filter_map(|id| self.find(id.base))
                .for_each(|block| counts.blocks[block] = 1);
            let is_hot = |&(source, target): &(usize, usize)| counts.blocks[source] & counts.blocks[target];
            counts.edges = self.graph.edges().iter().map(is_hot).collect();
        }
        counts
    }

    /// Whether `new` has each of these blocks under the same id, with the same code. Where neither has
    /// hashes, the same blocks are all that can be asked.
    pub fn is_same_code(&self, new: &Self) -> bool {
        let is_kept = |old: &Traits| match (old.hash, new.find(old.id).map(|block| new.blocks[block].hash)) {
            (Some(old), Some(Some(new))) => old.is_same_code(new),
            (old, new) => old.is_none() && new.is_some(),
        };
        let has_hashes = |shape: &Self| shape.blocks.iter().any(|block| block.hash.is_some());
        let is_comparable = has_hashes(self) || (!has_hashes(new) && self.blocks.len() == new.blocks.len());
        is_comparable && self.blocks.iter().all(is_kept)
    }

    /// Whether `new` has each of these edges.
    pub fn has_same_edges(&self, new: &Self) -> bool {
        let moved = |block: usize| new.find(self.blocks[block].id);
        let edge = |&(source, target): &(usize, usize)| new.graph.edge(moved(source)?, moved(target)?);
        self.graph.edges().iter().all(|ends| edge(ends).is_some())
    }
}

/// A switch or a common exit passes nothing on, since it would make all its neighbours look alike.
fn mark_surroundings(graph: &Graph, blocks: &mut [Traits]) {
    let own = |block: &Traits| {
        let mut sketch = Sketch::default();
        for hash in block.hash.iter().filter(|hash| hash.opcodes != 0) {
            sketch.add(mix(mix(0, hash.opcodes.into()), 0));
            sketch.add(mix(mix(1, hash.operands.into()), 0));
        }
        sketch
    };
    let own: Vec<Sketch> = blocks.iter().map(own).collect();
    let is_hub =
        |block: usize| graph.outgoing(block).len().max(graph.incoming(block).len()) > MOST_NEIGHBOURS;
    for _ in 0..REACH {
        let passed_on = |(block, traits): (usize, &Traits)| {
            traits.surroundings.map(|far| if is_hub(block) { own[block] } else { far.union(own[block]) })
        };
        let passed_on: Vec<[Sketch; 2]> = blocks.iter().enumerate().map(passed_on).collect();
        for &(source, target) in graph.edges() {
            blocks[source].surroundings[0] = blocks[source].surroundings[0].union(passed_on[target][0]);
            blocks[target].surroundings[1] = blocks[target].surroundings[1].union(passed_on[source][1]);
        }
    }
}

fn mark_loops(graph: &Graph, blocks: &mut [Traits]) {
    let mut is_passed = vec![false; blocks.len()];
    for block in graph.reverse_postorder() {
        is_passed[block] = true;
        for header in graph.successors(block).filter(|&next| is_passed[next]) {
            (blocks[header].loop_ends[0], blocks[block].loop_ends[1]) = (true, true);
        }
    }
}
