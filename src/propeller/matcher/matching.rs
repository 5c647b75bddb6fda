//! Which old block each new one is, and what one more pair would score in that light.

use super::likeness::{MOST_NEIGHBOURS, likeness};
use super::past::{Node, Past};
use super::shape::Shape;
use super::side::Side;
use super::weights::{place, vote};
use crate::flow::Graph;

#[derive(Clone, Copy)]
pub(super) struct Partner {
    pub old: Node,
    pub score: f64,
    /// The old block may stand for other new ones too, so only its odds carry over, and not its count.
    pub is_borrowed: bool,
}

/// The old function whose blocks a new one's are matched with, one to one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Home {
    /// It is that function.
    Own(usize),
    /// It has some of that function's hot code.
    Donor(usize),
    None,
}

impl Home {
    pub fn function(self) -> Option<usize> {
        match self {
            Self::Own(function) | Self::Donor(function) => Some(function),
            Self::None => None,
        }
    }
}

pub(super) struct Matching<'a> {
    pub past: &'a Past,
    pub new: &'a Shape,
    pub home: Home,
    /// By new block.
    pub partners: Vec<Option<Partner>>,
    /// By block of the home function, its new block. It is empty once blocks may be shared.
    pub taken: Vec<Option<usize>>,
    /// By rank in the home function, the new rank to expect. It is empty until a first round has shown that.
    pub expected: Vec<f64>,
}

impl Matching<'_> {
    /// Whether `to` is, or is a copy of, a block of the home function that never ran.
    pub fn is_idle(&self, to: usize) -> bool {
        self.partners[to]
            .is_some_and(|it| Some(it.old.function) == self.home.function() && self.past.count(it.old) == 0)
    }

    /// The old block that `to` has to itself.
    pub fn own_partner(&self, to: usize) -> Option<usize> {
        Some(self.partners[to].filter(|partner| !partner.is_borrowed)?.old.block)
    }

    /// How likely it is that `to` is what `node` has become.
    pub fn score(&self, node: Node, to: usize) -> f64 {
        let old = &self.past.shapes[node.function];
        likeness(old, node.block, self.new, to) + self.by_position(node, to) + self.by_neighbours(node, to)
    }

    /// How many blocks `to` stands from where the home function's `from` is expected.
    pub fn distance_from_expected(&self, old: &Shape, from: usize, to: usize) -> Option<f64> {
        Some((self.expected.get(old.blocks[from].ranks[0])? - self.new.blocks[to].ranks[0] as f64).abs())
    }

    fn by_position(&self, node: Node, to: usize) -> f64 {
        let (old, from) = (&self.past.shapes[node.function], node.block);
        let ran = place::RAN * f64::from(self.past.count(node) > 0);
        if Some(node.function) != self.home.function() {
            return ran + place::FOREIGN;
        }
        let nearness =
            |distance: f64| place::ALIGN_WIDTH / (distance + place::ALIGN_WIDTH) - place::ALIGN_BASE;
        let aligned = place::ALIGNED * self.distance_from_expected(old, from, to).map_or(0.0, nearness);
        let progress =
            |shape: &Shape, block: usize| shape.blocks[block].ranks[0] as f64 / shape.blocks.len() as f64;
        let as_a_whole = place::DISTANCE * (progress(old, from) - progress(self.new, to)).abs()
            + place::BOTH_ENTRIES * f64::from(from == 0 && to == 0);
        ran + aligned + as_a_whole * f64::from(self.home == Home::Own(node.function))
    }

    fn by_neighbours(&self, node: Node, to: usize) -> f64 {
        let (old, from, new) = (&self.past.shapes[node.function], node.block, self.new);
        let voter = |block: usize| {
            let partner = self.partners[block]
                .filter(|partner| partner.old.function == node.function && block != to)?;
            Some((partner.old.block, (partner.score / vote::FULL_TRUST).clamp(vote::LEAST_TRUST, 1.0)))
        };
        let on_side = |side: Side| {
            if side == Side::Successors && new.is_shared_dispatch(to) {
                return 0.0;
            }
            let neighbours = side.of(&new.graph, to);
            let crowd = (neighbours.len().clamp(2, MOST_NEIGHBOURS) as f64 / 2.0).sqrt();
            let votes = neighbours.take(MOST_NEIGHBOURS).filter_map(|neighbour| {
                voter(neighbour)
                    .map(|(partner, trust)| trust * self.vote(side, old, [from, partner], [to, neighbour]))
            });
            let moved = side
                .of(&old.graph, from)
                .take(MOST_NEIGHBOURS)
                .filter_map(|neighbour| *self.taken.get(neighbour)?);
            let moved_away = moved.filter(|&far| far != to && side.edge(&new.graph, to, far).is_none());
            let doubt = |far| {
                if side.is_two_steps(&new.graph, to, far) { vote::OLD_TWO_STEPS } else { vote::OLD_CONFLICT }
            };
            votes.chain(moved_away.map(doubt)).sum::<f64>() / crowd
        };
        let next_vote = |(order, old_next, new_next): (usize, usize, usize)| {
            voter(new_next)
                .filter(|&(partner, _)| partner == old_next)
                .map(|(_, trust)| trust * vote::NEXT[order])
        };
        Side::BOTH.map(on_side).into_iter().chain(adjacent(old, from, new, to).filter_map(next_vote)).sum()
    }

    /// What a matched neighbour says. Each array has the block and then its neighbour.
    fn vote(&self, side: Side, old: &Shape, olds: [usize; 2], news: [usize; 2]) -> f64 {
        let new = self.new;
        let Some((old_edge, new_edge)) =
            side.edge(&old.graph, olds[0], olds[1]).zip(side.edge(&new.graph, news[0], news[1]))
        else {
            let is_near = side.is_two_steps(&old.graph, olds[0], olds[1]);
            return if is_near { vote::TWO_STEPS } else { vote::CONFLICT * f64::from(old.has_every_edge) };
        };
        let arm = |graph: &Graph, edge: usize| {
            let arms = graph.outgoing(graph.edges()[edge].0);
            (arms.partition_point(|&other| other < edge), arms.len())
        };
        let (old_arm, new_arm) = (arm(&old.graph, old_edge), arm(&new.graph, new_edge));
        let gap = |shape: &Shape, [block, neighbour]: [usize; 2]| {
            i64::from(shape.blocks[block].id) - i64::from(shape.blocks[neighbour].id)
        };
        let (old_gap, new_gap) = (gap(old, olds), gap(new, news));
        // A neighbour of many blocks says little about each.
        let rivals = side.pick(new.graph.incoming(news[1]), new.graph.outgoing(news[1])).len() as f64;
        side.pick(vote::SUCCESSOR, vote::PREDECESSOR) / (1.0 + vote::RIVALS * (rivals.sqrt() - 1.0))
            + f64::from(old_arm == new_arm) * if new_arm.1 > 2 { vote::SAME_CASE } else { vote::SAME_ARM }
            + vote::SAME_GAP * f64::from(old_gap == new_gap)
            + vote::OTHER_DIRECTION * f64::from((old_gap < 0) != (new_gap < 0))
    }
}

/// The old and new blocks before and after a pair, by id and by offset, each after the number of that order.
pub(super) fn adjacent(
    old: &Shape,
    from: usize,
    new: &Shape,
    to: usize,
) -> impl Iterator<Item = (usize, usize, usize)> {
    [(0, -1), (0, 1), (1, -1), (1, 1)].into_iter().filter_map(move |(order, step)| {
        let next = |shape: &Shape, block: usize| {
            [&shape.by_id, &shape.by_offset][order]
                .get(shape.blocks[block].ranks[order].checked_add_signed(step)?)
                .copied()
        };
        Some((order, next(old, from)?, next(new, to)?))
    })
}
