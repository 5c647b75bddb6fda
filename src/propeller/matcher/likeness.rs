//! How much an old and a new block look alike, before anything else is matched.

use super::shape::{Shape, Traits};
use super::weights::{code, place};

/// A block with more neighbours on one side is compared by only so many.
pub(super) const MOST_NEIGHBOURS: usize = 6;
/// A longer block is no surer a match.
const LONGEST: f64 = 16.0;

fn ratio(a: usize, b: usize) -> f64 {
    a.min(b) as f64 / a.max(b) as f64
}

fn rarity(a: &Traits, b: &Traits) -> f64 {
    1.0 / (a.twins.max(b.twins) as f64).sqrt()
}

pub(super) fn likeness(old: &Shape, from: usize, new: &Shape, to: usize) -> f64 {
    let (a, b) = (&old.blocks[from], &new.blocks[to]);
    by_hashes(a, b)
        + by_sketches(a, b)
        + by_surroundings(a, b)
        + by_degrees(old, from, new, to)
        + place::SUCCESSOR_OPCODES * shared(old, old.graph.successors(from), new, new.graph.successors(to))
        + place::PREDECESSOR_OPCODES
            * shared(old, old.graph.predecessors(from), new, new.graph.predecessors(to))
}

/// Equal operands are evidence, but unequal ones are none: they differ between compiles of one source.
fn by_hashes(a: &Traits, b: &Traits) -> f64 {
    let (Some(x), Some(y)) = (a.hash, b.hash) else { return 0.0 };
    let lengths = a.length.zip(b.length).map(|(a, b)| (usize::from(a), usize::from(b)));
    if x.opcodes != y.opcodes {
        let closeness = lengths.map_or(0.5, |(a, b)| ratio(a + 1, b + 1));
        return code::OTHER_OPCODES + code::CLOSE_LENGTH * (closeness - code::EVEN_RATIO);
    }
    let length = lengths.map_or(2.0, |(a, b)| (a.min(b) as f64).clamp(1.0, LONGEST));
    code::SAME_OPCODES
        + code::RARE * rarity(a, b)
        + code::LONG * (length.sqrt() - 1.0)
        + code::SAME_OPERANDS * f64::from(x.opcodes != 0 && x.operands == y.operands)
        + code::SAME_NEIGHBOURS * f64::from(x.neighbours == y.neighbours)
}

fn by_sketches(a: &Traits, b: &Traits) -> f64 {
    let (Some(a), Some(b)) = (&a.sketch, &b.sketch) else { return 0.0 };
    let (both, one) = a.compare(b);
    code::SKETCH_BASE
        + code::SKETCH * both / (both + one + code::SKETCH_PRIOR)
        + code::SKETCH_MISS * one.sqrt()
}

fn by_surroundings(a: &Traits, b: &Traits) -> f64 {
    let on_side = |side: usize| {
        let (both, one) = a.surroundings[side].compare(&b.surroundings[side]);
        let loop_end = match (a.loop_ends[side], b.loop_ends[side]) {
            (true, true) => place::SAME_LOOP_END,
            (false, false) => 0.0,
            _ => place::OTHER_LOOP_END,
        };
        place::SURROUNDINGS[side] * both / (both + one + place::SURROUNDINGS_PRIOR) + loop_end
    };
    on_side(0) + on_side(1)
}

fn by_degrees(old: &Shape, from: usize, new: &Shape, to: usize) -> f64 {
    let leaving = match [old.graph.outgoing(from).len(), new.graph.outgoing(to).len()] {
        [a, b] if a.min(b) > 2 => place::WIDE * ratio(a, b),
        [0, 0] if old.has_every_edge => place::BOTH_EXITS,
        [a, b] if a == b || (a < b && !old.has_every_edge) => 0.0,
        _ => place::OTHER_DEGREE,
    };
    let [a, b] = [old.graph.incoming(from).len(), new.graph.incoming(to).len()];
    leaving + place::IN_DEGREE * (1.0 - ratio(a + 1, b + 1)) * f64::from(old.has_every_edge || a > b)
}

/// The opcodes that two sets of neighbours have in common.
fn shared(
    old: &Shape,
    olds: impl Iterator<Item = usize>,
    new: &Shape,
    news: impl ExactSizeIterator<Item = usize> + Clone,
) -> f64 {
    let news = news.take(MOST_NEIGHBOURS).map(|block| &new.blocks[block]);
    let evidence = |block: usize| {
        let a = &old.blocks[block];
        let twin = news.clone().find(|b| a.hash.is_some() && a.opcodes() == b.opcodes())?;
        Some(1.0 + place::RARE_NEIGHBOUR * rarity(a, twin))
    };
    olds.take(MOST_NEIGHBOURS).filter_map(evidence).sum::<f64>() / (news.len().max(2) as f64 / 2.0)
}
