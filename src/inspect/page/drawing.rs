//! A control-flow graph, laid out for SVG.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use graphlay::{Direction, GraphBuilder, LayoutOptions, Size};

use super::cells::Count;
use crate::propeller::cluster::{BlockCount, BlockId};

/// Layout takes more than linear time, and a larger drawing says nothing.
const MOST_BLOCKS: usize = 40;
const MOST_EDGES: usize = 100;
/// In pixels.
const CHARACTER_WIDTH: f64 = 6.7;
const BLOCK_HEIGHT: f64 = 30.0;
const MARGIN: f64 = 6.0;

pub(super) struct Drawing {
    /// Left, top, width and height.
    pub frame: [f64; 4],
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
    /// How many blocks ran, drawn or not.
    pub all_blocks: usize,
}

pub(super) struct Block {
    pub id: BlockId,
    pub count: Count,
    pub frame: [f64; 4],
}

pub(super) struct Edge {
    pub count: Count,
    pub points: String,
    pub width: f64,
}

impl Drawing {
    /// Of the hottest blocks that ran, if any did.
    pub fn new(counts: &[BlockCount]) -> Option<Self> {
        let mut hot: Vec<&BlockCount> = counts.iter().filter(|block| block.count != 0).collect();
        hot.sort_by_key(|block| Reverse(block.count));
        let (all_blocks, hottest) = (hot.len(), hot.first()?.count);
        hot.truncate(MOST_BLOCKS);
        hot.sort_by_key(|block| block.id);

        let mut graph = GraphBuilder::new();
        let mut add = |block: &BlockCount| {
            let characters = Count(block.count.into()).to_string().len().max(block.id.to_string().len() + 1);
            graph.add_box(Size::new(CHARACTER_WIDTH * (characters + 2) as f64, BLOCK_HEIGHT))
        };
        let nodes: BTreeMap<BlockId, _> = hot.iter().map(|block| (block.id, add(block))).collect();
        let edges =
            hot.iter().flat_map(|block| block.edges.iter().map(|&(target, count)| (block.id, target, count)));
        let mut edges: Vec<_> =
            edges.filter(|(_, target, count)| *count != 0 && nodes.contains_key(target)).collect();
        edges.sort_by_key(|&(.., count)| Reverse(count));
        edges.truncate(MOST_EDGES);
        edges.sort_unstable();
        edges.iter().for_each(|(source, target, _)| _ = graph.connect(nodes[source], nodes[target]));

        let mut options = LayoutOptions::layered_default();
        options.direction = Direction::TopBottom;
        (options.spacing.layer_gap, options.spacing.node_gap) = (22.0, 16.0);
        let layout = graphlay::layout(&graph.build(), &options).ok()?;
        let blocks = hot.iter().zip(&layout.nodes).map(|(block, node)| {
            let (center, size) = (node.center, node.size);
            let frame = [center.x - size.width / 2.0, center.y - size.height / 2.0, size.width, size.height];
            Block { id: block.id, count: Count(block.count.into()), frame: frame.map(f64::round) }
        });
        let edges = edges.iter().zip(&layout.edges).map(|(&(.., count), route)| Edge {
            count: Count(count.into()),
            points: route.points.iter().map(|point| format!("{:.0},{:.0} ", point.x, point.y)).collect(),
            width: (1.0 + 3.0 * count as f64 / hottest as f64).min(4.0).round(),
        });
        let bounds = layout.bounds;
        let frame = [
            bounds.min.x - MARGIN,
            bounds.min.y - MARGIN,
            bounds.width() + 2.0 * MARGIN,
            bounds.height() + 2.0 * MARGIN,
        ];
        Some(Self {
            frame: frame.map(f64::round),
            blocks: blocks.collect(),
            edges: edges.collect(),
            all_blocks,
        })
    }
}
