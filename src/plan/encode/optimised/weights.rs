//! How often each edge is expected to run: by the guide's chances or, without them, by the shape of the code.

use super::cfg::{BlockId, Cfg, Loops};
use super::ir::{Exit, Function};
use crate::plan::dense::Dense;
use crate::plan::op::Op;

const TRIPS: f64 = 8.0;

impl Function {
    fn chances(&self, id: BlockId, loops: &Loops) -> Vec<f64> {
        let block = &self.blocks[id];
        if let Some(guided) = block
            .edges
            .iter()
            .map(|edge| edge.chance)
            .collect::<Option<_>>()
            .filter(|_| block.exit != Exit::Jump)
        {
            return guided;
        }
        let compare = if let Exit::Branch(condition) = block.exit { self.operation(condition) } else { None };
        let odds = |(arm, target): (usize, BlockId)| {
            // The arm's own block and a preheader may stand between it and the loop.
            let onward = |&block: &BlockId| {
                self.blocks[block]
                    .edges
                    .first()
                    .filter(|_| self.blocks[block].exit == Exit::Jump)
                    .map(|edge| edge.target)
            };
            let mut ahead = std::iter::successors(Some(target), onward).take(3);
            let enters_loop = ahead.any(|next| loops.depth[next] > loops.depth[id]);
            let is_equal = matches!(
                (compare, arm),
                (Some((Op::Eq | Op::FEq, ..)), 0) | (Some((Op::Ne | Op::FNe, ..)), 1)
            );
            match () {
                _ if loops.is_exit(id, target) => 1.0 / (TRIPS - 1.0),
                _ if enters_loop => TRIPS,
                _ if is_equal => 0.6,
                _ => 1.0,
            }
        };
        let odds: Vec<f64> = block.edges.iter().map(|edge| edge.target).enumerate().map(odds).collect();
        let total: f64 = odds.iter().sum();
        odds.into_iter().map(|odds| odds / total).collect()
    }

    /// For each block and for each of its edges. Only what the guide never ran gets 0.
    pub fn weights(&self, cfg: &Cfg, loops: &Loops) -> Dense<BlockId, (f64, Vec<f64>)> {
        let mut weights = self.blocks.with((0.0, Vec::<f64>::new()));
        for &id in &cfg.order {
            let arriving = cfg.sources(id).iter().filter_map(|&(from, arm)| weights[from].1.get(arm));
            let mut weight = if cfg.sources(id).is_empty() { 1.0 } else { arriving.sum() };
            // The edges back from a block that ran are not counted yet, and may be all that did reach this one.
            let is_reached_later = cfg.sources(id).iter().any(|source| cfg.rank[source.0] >= cfg.rank[id]);
            if is_reached_later {
                weight *= TRIPS;
            }
            if weight > 0.0 || (is_reached_later && !loops.is_header(id)) {
                weight = f64::clamp(weight, 1e-100, 1e100);
            }
            weights[id] =
                (weight, self.chances(id, loops).into_iter().map(|chance| weight * chance).collect());
        }
        weights
    }
}
