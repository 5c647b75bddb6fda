//! Matching and inference for code that is in no binary: only its graphs and hashes are known.

use super::estimate::estimate;
use super::matching::Home;
use super::past::Past;
use super::search::match_blocks;
use super::shape::Shape;
use crate::flow::{Counts, Graph};
use crate::propeller::binary::Cfg;
use crate::propeller::cluster::Function;
use crate::propeller::map::{self, Block, Record};

/// The functions of a stale profile.
pub(crate) struct Stale(Past);

/// The counts of one new function.
pub(crate) struct Transferred {
    /// Its nodes are in the order of the blocks.
    pub graph: Graph,
    pub counts: Counts,
    /// The ids of the blocks of its old function that found a partner.
    pub matched: Vec<u32>,
}

impl Stale {
    /// Their lines are taken to list every edge.
    pub fn new(functions: &[Function]) -> Self {
        let shapes: Vec<Shape> = functions.iter().map(|lines| Shape::of_lines(lines, true)).collect();
        let counts = shapes.iter().zip(functions).map(|(shape, lines)| shape.counts(lines)).collect();
        Self(Past::new(shapes, counts))
    }

    /// `home` is the function that `blocks` were. Without one, it is taken to be called `calls` times.
    pub fn transfer(&self, home: Option<usize>, blocks: Vec<Block>, calls: u64) -> Transferred {
        let record = Record {
            version: 4,
            features: map::SUCCESSORS | map::HASHES,
            parts: Default::default(),
            blocks,
            entry_count: None,
        };
        let (past, cfg) = (&self.0, Cfg::new(&record, Vec::new));
        let shape = Shape::of_cfg(&cfg);
        let matching = match_blocks(past, home.map_or(Home::None, Home::Own), &shape);
        let counts = estimate(&matching, &cfg, home.map_or(calls, |home| past.counts[home].blocks[0])).counts;
        let old_id = |node| Some(past.shapes[home?].blocks[matching.own_partner(node)?].id);
        let matched = (0..cfg.blocks.len()).filter_map(old_id).collect();
        Transferred { graph: cfg.graph, counts, matched }
    }
}
