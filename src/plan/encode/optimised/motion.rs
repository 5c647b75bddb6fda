//! Moves pure nodes out of loops, and into the one arm that needs them.

use super::cfg::{BlockId, Cfg, Dominators, Loops};
use super::ir::{Edge, Function, Value};
use crate::plan::encode::atom::Counter;
use crate::plan::op::Op;

/// How many values may be kept across one loop to spare it their work, and how many loops one may leave.
const MOST_HOISTED: usize = 12;
const MOST_LEVELS: usize = 4;

impl Function {
    /// Gives each loop a block that all entering edges go through, which is then its header's immediate dominator.
    pub fn add_preheaders(&mut self, cfg: &Cfg) {
        let dominators = Dominators::new(cfg);
        for &header in &cfg.order {
            let is_entering = |source: &&(BlockId, usize)| !dominators.dominates(header, source.0);
            let entering = || cfg.sources(header).iter().filter(is_entering);
            if entering().count() == cfg.sources(header).len() {
                continue;
            }
            let edges: Vec<Edge> =
                entering().map(|&(from, arm)| self.blocks[from].edges[arm].clone()).collect();
            let count = Counter::sum(edges.iter().map(|edge| edge.count.clone()));
            let (params, args) = match &edges[..] {
                [only] => (Vec::new(), only.args.clone()),
                _ => {
                    let twin = |param: Value| self.nodes.push(self.nodes[param].clone());
                    let params: Vec<Value> = self.blocks[header].params.iter().copied().map(twin).collect();
                    (params.clone(), params)
                }
            };
            let (width, preheader) =
                (params.len(), self.block(self.blocks[header].label, params, count.clone()));
            self.blocks[preheader].jump(Edge { args, count, ..edges[0].clone() });
            for &(from, arm) in entering() {
                let edge = &mut self.blocks[from].edges[arm];
                edge.target = preheader;
                edge.args.truncate(width);
            }
        }
    }

    /// A compare stays, since it costs nothing beside its branch.
    fn is_movable(&self, node: Value) -> bool {
        self.nodes[node].kind.is_pure() && !self.operation(node).is_some_and(|(op, ..)| op.is_compare())
    }

    pub fn hoist(&mut self, cfg: &Cfg) {
        let dominators = Dominators::new(cfg);
        let (loops, mut homes, mut hoisted) =
            (Loops::new(cfg, &dominators), self.homes(cfg), self.blocks.with(0));
        for &id in cfg.order.iter().filter(|&&id| loops.innermost[id].is_some()) {
            for node in std::mem::take(&mut self.blocks[id].nodes) {
                let is_ready = |header: &BlockId| {
                    let is_outside =
                        |&arg: &Value| dominators.dominates(homes[arg], dominators.parent[*header]);
                    hoisted[*header] < MOST_HOISTED
                        && self.is_movable(node)
                        && self.nodes[node].args.iter().all(is_outside)
                };
                let around = std::iter::successors(loops.innermost[id], |&header| loops.outer[header]);
                let left: Vec<BlockId> = around.take(MOST_LEVELS).take_while(is_ready).collect();
                left.iter().for_each(|&header| hoisted[header] += 1);
                homes[node] = left.last().map_or(id, |&header| dominators.parent[header]);
                self.blocks[homes[node]].nodes.push(node);
            }
        }
    }

    /// Also puts the step of a counter after the last use of its old value, so that both can have one register.
    pub fn sink(&mut self, cfg: &Cfg) {
        let dominators = Dominators::new(cfg);
        let loops = Loops::new(cfg, &dominators);
        // The lowest and highest dominator numbers of the blocks that use each value.
        let (mut used_in, mut is_read_here) = (self.nodes.with((u32::MAX, 0)), self.nodes.with(None));
        let mut sunk = self.blocks.with(Vec::new());
        for &id in cfg.order.iter().rev() {
            let note = |(lowest, highest): &mut (u32, u32), block| {
                (*lowest, *highest) =
                    ((*lowest).min(dominators.number[block]), (*highest).max(dominators.number[block]));
            };
            self.blocks[id].outputs().for_each(|value| note(&mut used_in[value], id));
            let (mut kept, mut steps) = (Vec::new(), Vec::new());
            for node in std::mem::take(&mut self.blocks[id].nodes).into_iter().rev() {
                let has_all_uses = |&arm: &BlockId| {
                    let (span, (lowest, highest)) = (dominators.span(arm), used_in[node]);
                    let is_own = cfg.sources(arm).len() == 1 && loops.innermost[arm] == loops.innermost[id];
                    is_own && span.contains(&lowest) && span.contains(&highest)
                };
                let arms = self.blocks[id].edges.iter().map(|edge| edge.target).take(2);
                let arm = arms.filter(|_| self.is_movable(node)).find(has_all_uses);
                let is_step = self.with_literal(node, Op::Add).is_some() && is_read_here[node] != Some(id);
                match arm {
                    Some(arm) => sunk[arm].push(node),
                    None if is_step => steps.push(node),
                    None => kept.push(node),
                }
                // A compare is made again by its branch, so it does not hold its operands in place.
                let is_fused = self.blocks[id].exit.operand() == Some(node)
                    && is_read_here[node] != Some(id)
                    && !self.is_movable(node);
                if is_fused && self.nodes[node].kind.is_pure() {
                    steps.extend(kept.pop());
                }
                for &arg in &self.nodes[node].args {
                    note(&mut used_in[arg], arm.unwrap_or(id));
                    if arm.is_none() && steps.last() != Some(&node) {
                        is_read_here[arg] = Some(id);
                    }
                }
            }
            self.blocks[id].nodes = steps.into_iter().chain(kept).rev().collect();
        }
        for &id in &cfg.order {
            self.blocks[id].nodes.splice(..0, sunk[id].iter().rev().copied());
        }
    }
}
