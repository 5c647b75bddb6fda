//! Removes parameters that always get the same value, and everything that nothing needs.

use foldhash::HashMap;

use super::cfg::{BlockId, Cfg, ENTRY};
use super::ir::{Function, Value};
use crate::plan::dense::Dense;

/// About the deepest nest of loops through which a value is followed.
const MOST_ROUNDS: usize = 24;

impl Function {
    /// Assumes that each parameter gets one value, and goes round until no edge says otherwise.
    pub fn forward_parameters(&mut self, cfg: &Cfg) {
        let mut same: Dense<Value, Value> = self.nodes.ids().collect();
        let root = |same: &Dense<Value, Value>, value| {
            std::iter::successors(Some(value), |&value| Some(same[value]).filter(|&next| next != value))
                .last()
                .unwrap_or(value)
        };
        for round in 0.. {
            let mut is_settled = round > 0;
            for &block in &cfg.order[1..] {
                let sources = cfg.sources(block);
                let known = sources.iter().filter(|source| round > 0 || cfg.rank[source.0] < cfg.rank[block]);
                for (position, &param) in self.blocks[block].params.iter().enumerate() {
                    let given = known
                        .clone()
                        .map(|&(from, arm)| self.resolve(self.blocks[from].edges[arm].args[position]));
                    let mut given = given.map(|value| root(&same, value)).filter(|&value| value != param);
                    let first = given.next().filter(|&first| given.all(|other| other == first));
                    let value = first.filter(|_| round < MOST_ROUNDS || sources.len() == 1).unwrap_or(param);
                    is_settled &= std::mem::replace(&mut same[param], value) == value;
                }
            }
            if is_settled {
                break;
            }
        }
        // Two parameters that get the same on every edge are one.
        for &block in cfg.order[1..].iter().filter(|&&block| cfg.sources(block).len() > 1) {
            let mut columns = HashMap::<Vec<Value>, Value>::default();
            for (position, &param) in self.blocks[block].params.iter().enumerate() {
                if same[param] == param {
                    let given = |&(from, arm): &(BlockId, usize)| {
                        root(&same, self.resolve(self.blocks[from].edges[arm].args[position]))
                    };
                    same[param] =
                        *columns.entry(cfg.sources(block).iter().map(given).collect()).or_insert(param);
                }
            }
        }
        self.remove_parameters(cfg, |param| same[param] != param);
        same.iter().filter(|&(old, &new)| old != new).for_each(|(old, &new)| self.replace(old, new));
        for &block in &cfg.order {
            (0..self.blocks[block].nodes.len())
                .for_each(|index| self.resolve_args(self.blocks[block].nodes[index]));
            self.resolve_outputs(block);
        }
    }

    fn remove_parameters(&mut self, cfg: &Cfg, is_removed: impl Fn(Value) -> bool) {
        for &block in &cfg.order[1..] {
            let mut params = std::mem::take(&mut self.blocks[block].params);
            for &(from, arm) in cfg.sources(block) {
                let mut params = params.iter();
                self.blocks[from].edges[arm]
                    .args
                    .retain(|_| params.next().is_some_and(|&param| !is_removed(param)));
            }
            params.retain(|&param| !is_removed(param));
            self.blocks[block].params = params;
        }
    }

    pub fn remove_dead(&mut self, cfg: &Cfg) {
        let (mut is_live, mut places, mut pending) =
            (self.nodes.with(false), self.nodes.with(None), Vec::new());
        for &id in &cfg.order {
            let block = &self.blocks[id];
            block
                .params
                .iter()
                .enumerate()
                .for_each(|(position, &param)| places[param] = Some((id, position)));
            pending.extend(block.nodes.iter().filter(|&&node| self.nodes[node].kind.has_effect()));
            pending.extend(block.exit.operand());
        }
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut is_live[value], true) {
                pending.extend(&self.nodes[value].args);
                let (block, position) = places[value].unwrap_or((ENTRY, 0));
                pending.extend(
                    cfg.sources(block).iter().map(|&(from, arm)| self.blocks[from].edges[arm].args[position]),
                );
            }
        }
        self.remove_parameters(cfg, |param| !is_live[param]);
        cfg.order.iter().for_each(|&block| self.blocks[block].nodes.retain(|&node| is_live[node]));
    }
}
