//! Tidies the control flow, and turns small diamonds into conditional moves.

use super::cfg::{BlockId, Cfg};
use super::ir::{Edge, Exit, Function, Kind, Value};
use crate::plan::encode::atom::{Counter, EventSite};
use crate::plan::op::Op;

/// How much work one arm may have for it to run whether or not it is taken.
const MOST_SPECULATED: usize = 4;
const MOST_SELECTS: usize = 3;
/// A branch whose rarer arm has less than this share is predicted well enough to keep.
const PREDICTABLE: f64 = 0.02;

impl Function {
    /// Sends edges past blocks that only jump.
    pub fn thread_jumps(&mut self, cfg: &Cfg) {
        // A block with sources that `cfg` lacks would keep those alone, and its counter would then be too high.
        let (mut uses, mut has_new_sources) = (self.uses(cfg), self.blocks.with(false));
        for &id in cfg.order[1..].iter().rev() {
            let block = &self.blocks[id];
            let (Exit::Jump, [], [onward]) = (block.exit, &block.nodes[..], &block.edges[..]) else {
                continue;
            };
            let is_only_passed_on = |param: &Value| {
                onward.args.iter().filter(|&arg| arg == param).count() == uses[*param] as usize
            };
            if onward.target == id || has_new_sources[id] || !block.params.iter().all(is_only_passed_on) {
                continue;
            }
            let (params, onward) = (block.params.clone(), onward.clone());
            has_new_sources[onward.target] = true;
            for &(from, arm) in cfg.sources(id) {
                let edge = &mut self.blocks[from].edges[arm];
                let substitute = |arg: &Value| {
                    params.iter().position(|param| param == arg).map_or(*arg, |at| edge.args[at])
                };
                let args: Vec<Value> = onward.args.iter().map(substitute).collect();
                edge.args.iter().for_each(|&arg| uses[arg] -= 1);
                args.iter().for_each(|&arg| uses[arg] += 1);
                (edge.target, edge.args) = (onward.target, args);
            }
        }
    }

    /// Joins each block to the one that it jumps to, if nothing else does and that has no parameters.
    pub fn merge_blocks(&mut self, cfg: &Cfg) {
        for &id in &cfg.order {
            while let (Exit::Jump, [Edge { target, .. }]) = (self.blocks[id].exit, &self.blocks[id].edges[..])
                && let (next, [_], []) = (*target, cfg.sources(*target), &self.blocks[*target].params[..])
            {
                // The entry's counter has a term for each caller, which every atom would repeat.
                if let (Counter::Sum(_), []) = (&self.blocks[id].count, &self.blocks[id].nodes[..]) {
                    self.blocks[id].count = self.blocks[next].count.clone();
                }
                let next = &mut self.blocks[next];
                let (nodes, exit, edges, label) =
                    (std::mem::take(&mut next.nodes), next.exit, std::mem::take(&mut next.edges), next.label);
                let block = &mut self.blocks[id];
                block.nodes.extend(nodes);
                (block.exit, block.edges, block.label) = (exit, edges, label);
            }
        }
    }

    /// Returns whether it found any.
    pub fn convert_diamonds(&mut self, cfg: &Cfg) -> bool {
        cfg.order.iter().rev().filter(|&&block| self.convert(cfg, block).is_some()).count() > 0
    }

    fn cost(&self, node: Value) -> usize {
        match self.nodes[node].kind {
            Kind::Pure(Op::FDiv | Op::FSqrt) => MOST_SPECULATED + 1,
            Kind::Pure(Op::Mul) | Kind::MulHigh { .. } => 2,
            kind if kind.is_pure() => 1,
            _ => MOST_SPECULATED + 1,
        }
    }

    /// The ways to see an arm: as it is, or with a cheap block of its own that jumps on.
    fn readings<'a>(
        &'a self,
        cfg: &Cfg,
        edge: &'a Edge,
    ) -> impl Iterator<Item = (Option<BlockId>, &'a Edge)> + Clone {
        let block = &self.blocks[edge.target];
        let is_cheap = cfg.sources(edge.target).len() == 1
            && block.exit == Exit::Jump
            && block.params.is_empty()
            && block.nodes.len() <= MOST_SPECULATED
            && block.nodes.iter().map(|&node| self.cost(node)).sum::<usize>() <= MOST_SPECULATED;
        [(None, edge)]
            .into_iter()
            .chain(block.edges.first().filter(|_| is_cheap).map(|onward| (Some(edge.target), onward)))
    }

    /// Whether a branch tests a parameter that has taken a constant step, and sets it back by or to a constant. That has
    /// a period, which the CPU learns, and a conditional move would slow every step.
    fn wraps_a_counter(&self, condition: Value, (yes, no): (Value, Value)) -> bool {
        let Some((_, stepped, _)) =
            self.operation(condition).filter(|&(_, tested, _)| tested == yes || tested == no)
        else {
            return false;
        };
        let (base, reset) = (
            |value| self.with_literal(value, Op::Add).map(|sum| sum.0),
            if stepped == yes { no } else { yes },
        );
        base(stepped).is_some_and(|counter| {
            matches!(self.nodes[counter].kind, Kind::Parameter { .. })
                && (self.literal(reset).is_some() || base(reset) == Some(counter))
        })
    }

    fn convert(&mut self, cfg: &Cfg, id: BlockId) -> Option<()> {
        let (Exit::Branch(condition), [first, second]) = (self.blocks[id].exit, &self.blocks[id].edges[..])
        else {
            return None;
        };
        let mut pairs =
            self.readings(cfg, first).flat_map(|yes| self.readings(cfg, second).map(move |no| (yes, no)));
        let ((yes_block, yes), (no_block, no)) = pairs.find(|(yes, no)| yes.1.target == no.1.target)?;
        drop(pairs);
        let choices: Vec<(Value, Value)> = yes.args.iter().copied().zip(no.args.iter().copied()).collect();
        let selects = choices.iter().filter(|(yes, no)| yes != no);
        let is_predictable =
            [first, second].iter().any(|edge| edge.chance.is_some_and(|chance| chance < PREDICTABLE))
                || choices.iter().any(|&choice| self.wraps_a_counter(condition, choice));
        if selects.clone().count() > if is_predictable { 0 } else { MOST_SELECTS }
            || selects
                .clone()
                .any(|&(yes, no)| self.nodes[yes].is_float && self.extreme(condition, yes, no).is_none())
        {
            return None;
        }
        let mut edge =
            Edge { count: Counter::sum([first.count.clone(), second.count.clone()]), ..yes.clone() };
        for arm in yes_block.into_iter().chain(no_block) {
            let nodes = std::mem::take(&mut self.blocks[arm].nodes);
            self.blocks[id].nodes.extend(nodes);
        }
        for (arg, (yes, no)) in edge.args.iter_mut().zip(choices).filter(|(_, (yes, no))| yes != no) {
            *arg = self.node(
                Kind::Select,
                vec![condition, yes, no],
                self.nodes[yes].is_float,
                EventSite::Branch(self.blocks[id].label),
            );
            self.blocks[id].nodes.push(*arg);
        }
        self.blocks[id].jump(edge);
        Some(())
    }

    /// Gives each arm of a branch a block of its own, unless it has one already, so that moves have somewhere to go.
    pub fn split_edges(&mut self, cfg: &Cfg) {
        for &id in &cfg.order {
            if self.blocks[id].exit == Exit::Jump {
                continue;
            }
            for arm in 0..self.blocks[id].edges.len() {
                let edge = &mut self.blocks[id].edges[arm];
                if cfg.sources(edge.target).len() > 1 || !edge.args.is_empty() {
                    let onward = Edge { args: std::mem::take(&mut edge.args), ..edge.clone() };
                    let between = self.block(self.blocks[id].label, Vec::new(), onward.count.clone());
                    self.blocks[between].jump(onward);
                    self.blocks[id].edges[arm].target = between;
                }
            }
        }
    }
}
