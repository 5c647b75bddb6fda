//! Counts for an edited plan from a profile of an older version, by the matcher and inference of `propeller match`.

use std::fmt;

use foldhash::{HashMap, HashSet};

use super::counted_functions;
use crate::diagnostic::counted;
use crate::flow::Graph;
use crate::plan::dense::Dense;
use crate::plan::{FunctionId, Guide, Label, Plan, Profile};
use crate::propeller::cluster::Function;
use crate::propeller::map::{Block, Successor};
use crate::propeller::matcher::bare::{Stale, Transferred};
use crate::{Code, Diagnostic, Result};

/// A guide for a plan that may have changed since it was profiled. It displays as how much matched.
#[derive(Clone, Debug)]
pub struct Carried {
    /// The counts.
    pub guide: Guide,
    /// Whether the profile is of another version of the plan, so that they are estimates.
    pub is_stale: bool,
    /// How many of the profile's blocks were found again, and how many it has.
    pub blocks: [usize; 2],
    /// The same for their counts.
    pub weight: [u128; 2],
}

impl Carried {
    /// Fails if the profile has no function of the plan, by name or by content.
    pub fn new(plan: &Plan, profile: &Profile) -> Result<Self> {
        let (blocks, weight) =
            (profile.blocks.len(), profile.blocks.values().map(|block| u128::from(block.count)).sum());
        if profile.check_plan(plan).is_ok() {
            return Ok(Self {
                guide: profile.guide(plan)?,
                is_stale: false,
                blocks: [blocks; 2],
                weight: [weight; 2],
            });
        }
        let (entries, old): (Vec<u64>, Vec<Function>) = counted_functions(profile).into_iter().unzip();
        let (hashes, stale) = (plan.block_hashes(), Stale::new(&old));
        let homes = pair(plan, &hashes, &old);
        let mut pending: Vec<FunctionId> =
            plan.functions().filter(|&function| homes[function].is_some()).collect();
        if pending.is_empty() {
            return Err(Diagnostic::new(
                Code::ReplayDiffers,
                "the profile has no function of this plan, by name or by content",
            ));
        }
        let guide = Guide { blocks: plan.blocks.with(0), edges: plan.edges.with(0) };
        let mut carried = Self { guide, is_stale: true, blocks: [0, blocks], weight: [0, weight] };
        // A function that is new gets its turn after those that are not, and as many calls as they make by then.
        let (mut calls, mut done) = (plan.functions.with(0u64), 0);
        while let Some(&function) = pending.get(done) {
            let transferred =
                stale.transfer(homes[function], mapped_blocks(plan, &hashes, function), calls[function]);
            carried.take(plan, function, &transferred);
            for id in transferred.matched {
                let block =
                    homes[function].and_then(|home| profile.blocks.get(&(entries[home] + u64::from(id))));
                carried.blocks[0] += 1;
                carried.weight[0] += block.map_or(0, |block| u128::from(block.count));
            }
            for label in plan[function].blocks.iter().filter(|&label| carried.guide.blocks[label] > 0) {
                for callee in plan.insts[plan[label].sites].iter().filter_map(|inst| inst.callee) {
                    pending.extend((homes[callee].is_none() && calls[callee] == 0).then_some(callee));
                    calls[callee] = calls[callee].saturating_add(carried.guide.blocks[label]);
                }
            }
            done += 1;
        }
        Ok(carried)
    }

    /// Arms that lead to one block share its edge evenly.
    fn take(&mut self, plan: &Plan, function: FunctionId, Transferred { graph, counts, .. }: &Transferred) {
        let labels = plan[function].blocks;
        for (node, label) in labels.iter().enumerate() {
            self.guide.blocks[label] = counts.blocks[node];
            for edge in plan[label].edges.iter() {
                let target = plan[edge].target;
                let twins =
                    plan.edges[plan[label].edges].iter().filter(|other| other.target == target).count();
                let count = graph.edge(node, labels.offset_of(target)).map_or(0, |edge| counts.edges[edge]);
                self.guide.edges[edge] = count.div_ceil(twins as u64);
            }
        }
    }
}

impl fmt::Display for Carried {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = 100.0 * self.weight[0] as f64 / self.weight[1] as f64;
        write!(
            f,
            "{} of its {} matched, with {share:.1}% of its counts",
            self.blocks[0],
            counted(self.blocks[1], "block")
        )
    }
}

/// The old function of each new one: by name or else, among the rest, the one with the text of most of its
/// blocks, if that is a quarter of the old one's.
fn pair(plan: &Plan, hashes: &Dense<Label, u64>, old: &[Function]) -> Dense<FunctionId, Option<usize>> {
    let by_name: HashMap<&[u8], usize> = old.iter().map(|function| &*function.names[0]).zip(0..).collect();
    let mut homes = plan.functions.map(|function| by_name.get(function.name.as_bytes()).copied());
    let mut taken: HashSet<usize> = homes.values().flatten().copied().collect();
    let text = |hash: u64| (hash >> 16) as u32;
    let left = old.iter().enumerate().filter(|(home, _)| !taken.contains(home));
    let owners: HashMap<u32, usize> =
        left.flat_map(|(home, it)| it.hashes.iter().map(move |hash| (text(hash.1), home))).collect();
    for (id, function) in plan.functions.iter() {
        let blocks = plan.blocks[function.blocks].iter().zip(&hashes[function.blocks]);
        let mut votes: Vec<(usize, bool)> = blocks
            .filter_map(|(block, &hash)| Some((*owners.get(&text(hash))?, !block.sites.is_empty())))
            .collect();
        votes.sort_unstable();
        // Any function has a bare `tail` or `ret`, so those alone say nothing.
        let is_enough = |votes: &&[(usize, bool)]| {
            4 * votes.len() >= old[votes[0].0].hashes.len() && votes.iter().any(|&(_, has_code)| has_code)
        };
        let groups = votes.chunk_by(|a, b| a.0 == b.0);
        let winner = groups.filter(is_enough).max_by_key(|votes| votes.len()).map(|votes| votes[0].0);
        homes[id] = homes[id].or_else(|| winner.filter(|&home| taken.insert(home)));
    }
    homes
}

/// A function as an address map would have it.
fn mapped_blocks(plan: &Plan, hashes: &Dense<Label, u64>, function: FunctionId) -> Vec<Block> {
    let labels = plan[function].blocks;
    // As a compiler guesses: code from which nothing returns is not meant to run, and a return is the rarer way.
    let may_return = reaches_return(plan, function);
    let is_plausible = |target: &Label| may_return[labels.offset_of(*target)] || !may_return[0];
    let odds = |target: Label| if plan[target].edges.is_empty() { 1 } else { 16 };
    let block = |label: Label| {
        let edges = &plan.edges[plan[label].edges];
        let successor = |target| Successor {
            id: labels.offset_of(target) as u32,
            probability: odds(target),
            profile_count: 0,
        };
        Block {
            id: labels.offset_of(label) as u32,
            size: plan[label].sites.len() as u32 + 1,
            flags: if edges.is_empty() { Block::RETURNS } else { 0 },
            hash: hashes[label],
            successors: edges.iter().map(|edge| edge.target).filter(is_plausible).map(successor).collect(),
            ..Block::default()
        }
    };
    labels.iter().map(block).collect()
}

/// By a block's place in its function.
fn reaches_return(plan: &Plan, function: FunctionId) -> Vec<bool> {
    // Backwards, from one more node that stands before every return.
    let (labels, mut edges) = (plan[function].blocks, Vec::new());
    for (label, node) in labels.iter().zip(1..) {
        edges.extend(
            plan.edges[plan[label].edges].iter().map(|edge| (1 + labels.offset_of(edge.target), node)),
        );
        edges.extend(plan[label].edges.is_empty().then_some((0, node)));
    }
    let mut reaches = vec![false; labels.len()];
    Graph::new(1 + labels.len(), edges).reverse_postorder()[1..]
        .iter()
        .for_each(|node| reaches[node - 1] = true);
    reaches
}
