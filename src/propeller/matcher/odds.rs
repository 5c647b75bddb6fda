//! The chance of each edge: its old one as far as the match is trusted, and otherwise the compiler's.

use std::mem::replace;

use super::curves::{growth, soft_step};
use super::likeness::MOST_NEIGHBOURS;
use super::matching::{Matching, Partner};
use super::past::Node;
use super::weights::branch;
use crate::flow::Graph;
use crate::propeller::binary::Cfg;

const BALANCING_ROUNDS: usize = 3;

/// How far to believe that a block branches as its partner did.
pub(super) fn trust(partner: Partner) -> f64 {
    soft_step((partner.score - branch::EVEN_TRUST) / branch::TRUST_WIDTH)
}

struct Transfer<'a> {
    matching: &'a Matching<'a>,
    graph: &'a Graph,
}

/// By edge, the chance of taking it from its source.
pub(super) fn odds(matching: &Matching, cfg: &Cfg) -> Vec<f64> {
    let graph = &cfg.graph;
    // Where nothing is known, the compiler's own layout should stand.
    let leaning = |(&(source, target), chance): (&(usize, usize), &f64)| {
        chance * (1.0 + branch::FALLS * f64::from(target == source + 1))
    };
    let mut odds: Vec<f64> = graph.edges().iter().zip(&cfg.probabilities).map(leaning).collect();
    for edges in (0..graph.block_count()).map(|block| graph.outgoing(block)) {
        let sum: f64 = edges.iter().map(|&edge| odds[edge]).sum();
        edges.iter().for_each(|&edge| odds[edge] /= sum);
    }
    let transfer = Transfer { matching, graph };
    for block in (0..graph.block_count()).filter(|&block| graph.outgoing(block).len() > 1) {
        if let Some((trust, shares)) = transfer.shares(block) {
            let blend =
                |(&edge, share): (&usize, f64)| odds[edge] = (1.0 - trust) * odds[edge] + trust * share;
            graph.outgoing(block).iter().zip(shares).for_each(blend);
        }
    }
    shun_endless_loops(matching, cfg, &mut odds);
    odds
}

/// Control never comes back from a loop without an exit, so one that is not known to have run is taken not to.
fn shun_endless_loops(matching: &Matching, cfg: &Cfg, odds: &mut [f64]) {
    let graph = &cfg.graph;
    let ran = |partner: Partner| !partner.is_borrowed && matching.past.count(partner.old) > 0;
    let mut is_open: Vec<bool> = (0..graph.block_count())
        .map(|block| cfg.is_exit(block) || matching.partners[block].is_some_and(ran))
        .collect();
    let mut pending: Vec<usize> = (0..is_open.len()).filter(|&block| is_open[block]).collect();
    while let Some(block) = pending.pop() {
        pending.extend(graph.predecessors(block).filter(|&before| !replace(&mut is_open[before], true)));
    }
    for block in (0..is_open.len()).filter(|&block| graph.successors(block).any(|next| !is_open[next])) {
        let edges = graph.outgoing(block);
        let open = edges.iter().map(|&edge| odds[edge] * f64::from(is_open[graph.edges()[edge].1]));
        let shares = normalized(open.collect()).unwrap_or_default();
        edges.iter().zip(shares).for_each(|(&edge, share)| odds[edge] = share);
    }
}

/// Scales `values` to add up to 1, unless they are all 0.
fn normalized(mut values: Vec<f64>) -> Option<Vec<f64>> {
    let sum: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= sum);
    (sum > 0.0).then_some(values)
}

impl Transfer<'_> {
    /// How its partner's runs divide among the edges of `block`, and how far to trust that.
    fn shares(&self, block: usize) -> Option<(f64, Vec<f64>)> {
        let partner = self.matching.partners[block]?;
        let (old, counts) = (
            &self.matching.past.shapes[partner.old.function],
            &self.matching.past.counts[partner.old.function],
        );
        let edges = old.graph.outgoing(partner.old.block);
        let old_shares = normalized(edges.iter().map(|&edge| counts.edges[edge] as f64).collect())?;
        let shares = if edges.len().max(self.graph.outgoing(block).len()) > MOST_NEIGHBOURS {
            self.of_switch(block, partner.old, &old_shares)
        } else {
            self.of_branch(block, partner.old, &old_shares)
        };
        let is_new_branch = edges.len() == 1 && old.has_every_edge;
        Some((trust(partner) * if is_new_branch { branch::NEW_BRANCH } else { 1.0 }, normalized(shares)?))
    }

    /// A matched case keeps its share, and the doubtful ones split the rest.
    fn of_switch(&self, block: usize, old: Node, old_shares: &[f64]) -> Vec<f64> {
        let graph = &self.matching.past.shapes[old.function].graph;
        let case = |to: usize| {
            let partner =
                self.matching.partners[to].filter(|partner| partner.old.function == old.function)?;
            let slot =
                graph.outgoing(old.block).binary_search(&graph.edge(old.block, partner.old.block)?).ok()?;
            Some((trust(partner) * old_shares[slot], partner.score < branch::CASE_SURE))
        };
        let cases: Vec<(f64, bool)> =
            self.graph.successors(block).map(|to| case(to).unwrap_or((0.0, true))).collect();
        let rest = (1.0 - cases.iter().map(|case| case.0).sum::<f64>()).max(0.0);
        let each = rest / cases.iter().filter(|case| case.1).count().max(1) as f64;
        cases.iter().map(|&(share, is_doubtful)| share + each * f64::from(is_doubtful)).collect()
    }

    /// Which old edge is which new one is a table of chances, scaled until each edge is used about once.
    fn of_branch(&self, block: usize, old: Node, old_shares: &[f64]) -> Vec<f64> {
        let (graph, width) =
            (&self.matching.past.shapes[old.function].graph, self.graph.outgoing(block).len());
        let chance = |old_slot: usize, next: Node, slot: usize, to: usize| {
            let roles = role(graph, old.block, next.block) * role(self.graph, block, to);
            let score = self.matching.score(next, to)
                + branch::PARTNERS * f64::from(self.matching.partners[to].is_some_and(|it| it.old == next))
                + branch::SAME_ROLE * f64::from(roles)
                + branch::SAME_ARM * f64::from((old_slot, old_shares.len()) == (slot, width));
            growth(score / branch::EDGE_WIDTH)
        };
        let row = |(old_slot, next): (usize, usize)| {
            let chances = self
                .graph
                .successors(block)
                .enumerate()
                .map(|(slot, to)| chance(old_slot, Node { block: next, ..old }, slot, to));
            normalized(chances.collect())
        };
        let mut table: Vec<Vec<f64>> = graph.successors(old.block).enumerate().filter_map(row).collect();
        // With fewer old edges than new, some new edge should be left unused.
        for _ in (0..BALANCING_ROUNDS).filter(|_| old_shares.len() >= width) {
            let uses: Vec<f64> = (0..width).map(|slot| table.iter().map(|row| row[slot]).sum()).collect();
            table = table
                .iter()
                .filter_map(|row| normalized(row.iter().zip(&uses).map(|(cell, uses)| cell / uses).collect()))
                .collect();
        }
        (0..width)
            .map(|slot| table.iter().zip(old_shares).map(|(row, share)| row[slot] * share).sum())
            .collect()
    }
}

/// 1 if `next` is the body of an `if` that `block` tests, -1 if it is what follows that, and otherwise 0.
fn role(graph: &Graph, block: usize, next: usize) -> i8 {
    let any = |leads: &dyn Fn(usize) -> bool| {
        i8::from(graph.successors(block).any(|other| other != next && leads(other)))
    };
    let is_arm = |arm: usize, join: usize| graph.outgoing(arm).len() <= 2 && graph.edge(arm, join).is_some();
    any(&|other| is_arm(next, other)) - any(&|other| is_arm(other, next))
}
