//! Makes the new lines of one function.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::carry;
use super::estimate::estimate;
use super::evidence::Evidence;
use super::matching::Home;
use super::newcomers::Newcomer;
use super::past::Past;
use super::report::{Outcome, Report};
use super::search::match_blocks;
use super::shape::Shape;
use crate::flow::Call;
use crate::propeller::add;
use crate::propeller::binary::{Binary, Cfg, Locator};
use crate::propeller::cluster::{Function, PrefetchHint, Profile};
use crate::propeller::describe::Described;

pub(super) struct Refresher<'a> {
    pub binary: &'a Binary<'a>,
    pub locator: Locator<'a>,
    pub evidence: &'a Evidence<'a>,
    pub stale: &'a Profile,
}

pub(super) struct Refreshed {
    pub described: Described,
    pub outcome: Outcome,
    /// The old function that its blocks were matched with.
    pub home: Option<usize>,
    /// Each matched block of that, and the id of its partner.
    pub pairs: Vec<(usize, u32)>,
    /// The weight of its blocks without a partner.
    pub inferred: u128,
    pub calls: Vec<Call>,
}

impl Refresher<'_> {
    /// `is_exact` if the compiler would find `new` by the old lines.
    pub fn paired(&self, old: usize, new: usize, is_exact: bool) -> Refreshed {
        let (cfg, lines) = (self.binary.cfg(new, &[]), &self.stale.functions[old]);
        let (was, shape) = (&self.evidence.past.shapes[old], self.evidence.shape(&cfg));
        // Derived edges are too rough to prove a change.
        let is_same =
            was.is_same_code(&shape) && (!cfg.record.has_successors() || was.has_same_edges(&shape));
        let mut refreshed = match is_same {
            true => self.unchanged(old, new, &cfg, &shape),
            false => {
                self.changed(Home::Own(old), self.evidence.past.counts[old].blocks[0], new, &cfg, &shape)
            }
        };
        let function = &mut refreshed.described.function;
        function.module = lines.module.clone().filter(|_| is_exact);
        function.guid = lines.guid.filter(|_| is_exact);
        refreshed
    }

    pub fn unpaired(&self, new: usize, newcomer: Newcomer) -> Refreshed {
        let cfg = self.binary.cfg(new, &[]);
        self.changed(
            newcomer.donor.map_or(Home::None, Home::Donor),
            newcomer.calls.max(1),
            new,
            &cfg,
            &self.evidence.shape(&cfg),
        )
    }

    fn unchanged(&self, old: usize, new: usize, cfg: &Cfg, shape: &Shape) -> Refreshed {
        let mut lines = self.stale.functions[old].clone();
        let counts = shape.counts(&lines);
        if lines.clusters.is_empty() && lines.weight() > 0 {
            lines.clusters = vec![cfg.hot_cluster(&counts, |node| counts.blocks[node] > 0)];
        }
        Refreshed {
            described: Described::new(self.binary, new, cfg, lines),
            outcome: Outcome::Unchanged,
            home: Some(old),
            pairs: self.evidence.past.shapes[old].blocks.iter().map(|block| block.id).enumerate().collect(),
            inferred: 0,
            calls: self.calls(new, cfg, &counts.blocks),
        }
    }

    /// `calls` stands in for the count of an entry that finds no partner.
    fn changed(&self, home: Home, calls: u64, new: usize, cfg: &Cfg, shape: &Shape) -> Refreshed {
        let matching = match_blocks(&self.evidence.past, home, shape);
        let estimated = estimate(&matching, cfg, calls);
        let unmatched = (0..cfg.blocks.len()).filter(|&node| matching.own_partner(node).is_none());
        let old_lines = if let Home::Own(old) = home {
            Some((&self.stale.functions[old], &self.evidence.past.shapes[old]))
        } else {
            None
        };
        let (lines, inferred) = match old_lines.filter(|(lines, _)| lines.counts.is_empty()) {
            Some((lines, _)) if lines.clusters.is_empty() => (Function::default(), 0),
            Some((lines, was)) => {
                let clusters = carry::clusters(lines, was, cfg, &matching, &estimated.is_hot);
                (
                    Function { clusters, ..Function::default() },
                    unmatched.filter(|&node| estimated.is_hot[node]).count() as u128,
                )
            }
            None => {
                let clusters = vec![cfg.hot_cluster(&estimated.weights, |node| estimated.is_hot[node])];
                let lines =
                    Function { clusters, counts: cfg.count_words(&estimated.counts), ..Function::default() };
                (lines, unmatched.map(|node| u128::from(estimated.counts.blocks[node])).sum())
            }
        };
        Refreshed {
            described: Described::new(self.binary, new, cfg, lines),
            outcome: if old_lines.is_some() { Outcome::Changed } else { Outcome::New },
            home: home.function(),
            pairs: (0..cfg.blocks.len())
                .filter_map(|node| Some((matching.own_partner(node)?, cfg.blocks[node].id)))
                .collect(),
            inferred,
            calls: self.calls(new, cfg, &estimated.counts.blocks),
        }
    }

    /// The direct calls of the blocks that ran.
    fn calls(&self, caller: usize, cfg: &Cfg, counts: &[u64]) -> Vec<Call> {
        let mut calls: BTreeMap<usize, u64> = BTreeMap::new();
        for (block, &count) in cfg.blocks.iter().zip(counts).filter(|(_, count)| **count > 0) {
            for callee in
                self.binary.image.direct_targets(block).filter_map(|target| self.locator.entered_at(target))
            {
                add(calls.entry(callee).or_default(), count);
            }
        }
        calls.into_iter().map(|(callee, count)| Call { caller, callee, count }).collect()
    }
}

/// A prefetch names a place in another function, which only an unchanged one still has.
pub(super) fn drop_broken_hints(described: &mut [Described], report: &Report) {
    let moved =
        report.functions.iter().filter(|it| it.outcome != Outcome::Unchanged || it.old_name != it.new_name);
    let moved: HashSet<&[u8]> = moved.filter_map(|function| function.old_name.as_deref()).collect();
    let is_sound = |hint: &PrefetchHint| !moved.contains(&*hint.function);
    described.iter_mut().for_each(|one| one.function.prefetch_hints.retain(is_sound));
}

/// By old function and block, whether it has a partner anywhere.
pub(super) fn matched_blocks(past: &Past, refreshed: &[Refreshed]) -> Vec<Vec<bool>> {
    let mut is_matched: Vec<Vec<bool>> =
        past.shapes.iter().map(|shape| vec![false; shape.blocks.len()]).collect();
    for (home, pairs) in refreshed.iter().filter_map(|one| Some((one.home?, &one.pairs))) {
        pairs.iter().for_each(|&(block, _)| is_matched[home][block] = true);
    }
    is_matched
}
