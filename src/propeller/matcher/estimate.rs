//! From matched blocks to counts for every block and edge.
//!
//! Counts spread from the matched blocks along the odds of the edges. Min-cost flow then makes them
//! consistent, changing most what is least sure.

use super::curves::soft_step;
use super::matching::{Matching, Partner};
use super::odds::{odds, trust};
use super::past::Past;
use super::weights::count;
use crate::flow::{Counts, Estimate, Graph, Problem};
use crate::propeller::binary::Cfg;
use crate::propeller::map::Block;

/// Each takes the counts once more round the loops that have no matched block.
const SWEEPS: usize = 12;
/// What a hot block costs beyond its own bytes.
const JUMP_BYTES: f64 = 4.0;
/// A unit of count outweighs this many of guess.
const COUNT_WEIGHT: u64 = 64;

pub(super) struct Estimated {
    pub counts: Counts,
    /// Also the blocks with no count that may well run.
    pub is_hot: Vec<bool>,
    /// What to lay out by: the counts, with a trace of the guesses to order the blocks that have none.
    pub weights: Counts,
}

/// A block's old count, and how far to believe that it still holds.
#[derive(Clone, Copy, Default)]
struct Anchor {
    count: f64,
    trust: f64,
}

impl Anchor {
    fn of(past: &Past, partner: Option<Partner>) -> Self {
        let own = |partner: Partner| Self {
            count: past.count(partner.old) as f64,
            trust: soft_step((partner.score - count::EVEN_ANCHOR) / count::ANCHOR_WIDTH),
        };
        partner.filter(|partner| !partner.is_borrowed).map(own).unwrap_or_default()
    }
}

/// By block, a count: its anchor's as far as that is trusted, and otherwise what flows in.
fn spread(graph: &Graph, odds: &[f64], anchors: &[Anchor], calls: f64) -> Vec<f64> {
    let mut counts: Vec<f64> = anchors.iter().map(|anchor| anchor.count * anchor.trust).collect();
    for &block in graph.reverse_postorder().repeat(SWEEPS).iter() {
        let arriving: f64 =
            graph.incoming(block).iter().map(|&edge| counts[graph.edges()[edge].0] * odds[edge]).sum();
        let Anchor { count, trust } = anchors[block];
        counts[block] = trust * count + (1.0 - trust) * (arriving + calls * f64::from(block == 0));
    }
    counts
}

fn estimate_with(count: f64, trust: f64, [raise, lower]: [[f64; 2]; 2]) -> Estimate {
    let cost = |[least, more]: [f64; 2]| (least + trust * more) as u16;
    Estimate { count: count.round() as u64, raise: cost(raise), lower: cost(lower) }
}

/// `calls` stands in for the count of an entry without a partner.
pub(super) fn estimate(matching: &Matching, cfg: &Cfg, calls: u64) -> Estimated {
    let (past, graph, nodes) = (matching.past, &cfg.graph, || 0..cfg.blocks.len());
    let odds = odds(matching, cfg);
    // Which copy of a dispatch is which cannot be told, so its count comes from its predecessors.
    let anchors: Vec<Anchor> = nodes()
        .map(|node| {
            Anchor::of(past, matching.partners[node].filter(|_| !matching.new.is_shared_dispatch(node)))
        })
        .collect();
    let guesses = spread(graph, &odds, &anchors, calls as f64);

    // The solver does better to hold a count or to reject it than to be given a blend.
    let targets: Vec<f64> = anchors
        .iter()
        .zip(&guesses)
        .map(|(anchor, &guess)| if anchor.trust > count::EXACT_ABOVE { anchor.count } else { guess })
        .collect();
    let scale = (Problem::LARGEST_TOTAL as f64
        / (4 * COUNT_WEIGHT) as f64
        / targets.iter().chain(&guesses).sum::<f64>())
    .min(1.0);
    let block = |node: usize| estimate_with(targets[node] * scale, anchors[node].trust, count::BLOCK_COSTS);
    let edge = |(&(source, _), odds): (&(usize, usize), &f64)| {
        estimate_with(
            targets[source] * scale * odds,
            matching.partners[source].map_or(0.0, trust),
            count::EDGE_COSTS,
        )
    };
    // A derived graph has no edges for exceptions. If any were caught, they leave at calls and come back here.
    let catches = |node: usize| {
        cfg.blocks[node].is(Block::LANDING_PAD)
            && graph.incoming(node).is_empty()
            && anchors[node].count > 0.0
    };
    let throws = nodes().any(catches);
    let is_exit = |node: usize| cfg.is_exit(node) || (throws && !cfg.blocks[node].call_ends.is_empty());
    let problem = Problem {
        graph,
        blocks: nodes().map(block).collect(),
        edges: graph.edges().iter().zip(&odds).map(edge).collect(),
        is_entry: nodes().map(|node| node == 0 || catches(node)).collect(),
        is_exit: nodes().map(is_exit).collect(),
    };
    let counts = problem.solve().counts;

    // A doubtful block is hot if the runs to expect of it are worth its bytes.
    let is_hot = |node: usize| {
        let price = if matching.is_idle(node) { count::IDLE_BYTE } else { count::DOUBTFUL_BYTE };
        let worth = past.mean * price * (f64::from(cfg.blocks[node].size) + JUMP_BYTES);
        anchors[node].count > 0.0 || guesses[node].max(counts.blocks[node] as f64) > worth
    };
    let is_hot: Vec<bool> = nodes().map(is_hot).collect();
    let weight = |count: u64, guess: f64| COUNT_WEIGHT * count + (guess * scale).ceil() as u64;
    let edge_weight = |(edge, &(source, target)): (usize, &(usize, usize))| {
        weight(counts.edges[edge], guesses[source] * odds[edge]) * u64::from(is_hot[source] && is_hot[target])
    };
    let weights = Counts {
        blocks: nodes().map(|node| weight(counts.blocks[node], guesses[node])).collect(),
        edges: graph.edges().iter().enumerate().map(edge_weight).collect(),
    };
    Estimated { counts, is_hot, weights }
}
