//! Matches blocks, the surest pair first. Each pair that is taken offers the blocks around it.
//!
//! The home function's blocks are matched one to one, in two rounds: the first shows how the two
//! functions line up, and the second mends what does not fit that. Blocks that are left then borrow from
//! anywhere in the profile, since inlining and duplication make copies that branch as their original did.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::alignment::expected_ranks;
use super::likeness::MOST_NEIGHBOURS;
use super::matching::{Home, Matching, Partner, adjacent};
use super::past::{Node, Past};
use super::shape::Shape;
use super::side::Side;
use super::weights::threshold;
use crate::propeller::hash::BlockHash;

/// Blocks with equal hashes are all offered to each other up to this many on a side.
const MOST_TWINS: usize = 6;
/// The cases of a switch keep their order, give or take this many.
const CASE_DRIFT: usize = 2;
/// Scores are queued as whole numbers of this fraction.
const QUEUE_STEPS: f64 = 64.0;

struct Search<'a> {
    matching: Matching<'a>,
    is_borrowing: bool,
    queue: BinaryHeap<(i64, Reverse<(usize, Node)>)>,
}

pub(super) fn match_blocks<'a>(past: &'a Past, home: Home, new: &'a Shape) -> Matching<'a> {
    let taken = vec![None; home.function().map_or(0, |home| past.shapes[home].blocks.len())];
    let matching =
        Matching { past, new, home, partners: vec![None; new.blocks.len()], taken, expected: Vec::new() };
    let mut search = Search { matching, is_borrowing: false, queue: BinaryHeap::new() };
    if let Some(home) = home.function() {
        search.seed(home);
        search.grow();
        search.align(&past.shapes[home]);
        search.seed(home);
        search.grow();
        search.keep(|_, partner, _| partner.score > threshold::MATCH);
    }
    search.is_borrowing = true;
    search.matching.taken.clear();
    search.matching.expected.clear();
    for (to, block) in new.blocks.iter().enumerate() {
        search.offer_around(to);
        if search.matching.partners[to].is_none() {
            past.lookalikes(block).for_each(|old| search.offer(old, to));
        }
    }
    search.grow();
    search.matching
}

/// Those of `olds` that stand about as far along as the `rank`-th of `count`.
fn nearby(olds: &[usize], rank: usize, count: usize, reach: usize) -> &[usize] {
    let middle = rank * olds.len() / count;
    &olds[middle.saturating_sub(reach)..olds.len().min(middle + reach + 1)]
}

impl Search<'_> {
    /// Offers the entries, and free blocks with equal hashes. Of many such, the k-th goes with the k-th.
    fn seed(&mut self, function: usize) {
        let (old, new) = (&self.matching.past.shapes[function], self.matching.new);
        self.offer(Node { function, block: 0 }, 0);
        let fields: [fn(BlockHash) -> u16; 3] = [|_| 0, |hash| hash.neighbours, |hash| hash.operands];
        for field in fields {
            let mut groups: HashMap<(u16, u16), [SmallVec<[usize; 2]>; 2]> = HashMap::default();
            let olds = old
                .by_id
                .iter()
                .filter(|&&block| self.matching.taken[block].is_none())
                .map(|&block| (0, old, block));
            let news = new
                .by_id
                .iter()
                .filter(|&&block| self.matching.partners[block].is_none())
                .map(|&block| (1, new, block));
            for (side, shape, block) in olds.chain(news) {
                if let Some(hash) = shape.blocks[block].hash {
                    groups.entry((hash.opcodes, field(hash))).or_default()[side].push(block);
                }
            }
            for [olds, news] in groups.into_values() {
                let reach = if olds.len().max(news.len()) <= MOST_TWINS { MOST_TWINS } else { 0 };
                for (rank, &to) in news.iter().enumerate() {
                    nearby(&olds, rank, news.len(), reach)
                        .iter()
                        .for_each(|&block| self.offer(Node { function, block }, to));
                }
            }
        }
    }

    /// Frees the pairs that are weak or out of line, and offers what lies around the others.
    fn align(&mut self, old: &Shape) {
        let Matching { new, taken, .. } = &self.matching;
        let ranks = |(rank, &block): (usize, &usize)| Some([rank, new.blocks[taken[block]?].ranks[0]]);
        let pairs: Vec<[usize; 2]> = old.by_id.iter().enumerate().filter_map(ranks).collect();
        self.matching.expected = expected_ranks(&pairs, [old.blocks.len(), new.blocks.len()]);
        self.keep(|matching, partner, to| {
            partner.score > threshold::REDO
                && matching.distance_from_expected(old, partner.old.block, to) <= Some(threshold::STRAY)
        });
        (0..self.matching.partners.len()).for_each(|to| self.offer_around(to));
    }

    fn keep(&mut self, is_kept: impl Fn(&Matching, Partner, usize) -> bool) {
        for to in 0..self.matching.partners.len() {
            if let Some(partner) =
                self.matching.partners[to].filter(|&partner| !is_kept(&self.matching, partner, to))
            {
                (self.matching.partners[to], self.matching.taken[partner.old.block]) = (None, None);
            }
        }
    }

    /// A new function says nothing of which old code it is the cold copy of, so it takes only blocks that ran.
    fn is_free(&self, old: Node, to: usize) -> bool {
        let Matching { past, home, partners, taken, .. } = &self.matching;
        partners[to].is_none()
            && (self.is_borrowing || taken[old.block].is_none())
            && (matches!(home, Home::Own(_)) || past.count(old) > 0)
    }

    fn offer(&mut self, old: Node, to: usize) {
        if self.is_free(old, to)
            && let score = self.matching.score(old, to)
            && score > if self.is_borrowing { threshold::BORROW } else { threshold::MATCH }
        {
            self.queue.push(((score * QUEUE_STEPS) as i64, Reverse((to, old))));
        }
    }

    /// Empties the queue, and then scores the pairs again, now that all their neighbours are known.
    fn grow(&mut self) {
        while let Some((queued, Reverse((to, old)))) = self.queue.pop() {
            if !self.is_free(old, to) {
                continue;
            }
            let score = self.matching.score(old, to);
            if ((score * QUEUE_STEPS) as i64) < queued {
                self.offer(old, to);
                continue;
            }
            self.matching.partners[to] = Some(Partner { old, score, is_borrowed: self.is_borrowing });
            if !self.is_borrowing {
                self.matching.taken[old.block] = Some(to);
            }
            self.offer_around(to);
        }
        for to in 0..self.matching.partners.len() {
            if let Some(partner) =
                self.matching.partners[to].filter(|partner| partner.is_borrowed == self.is_borrowing)
            {
                self.matching.partners[to] =
                    Some(Partner { score: self.matching.score(partner.old, to), ..partner });
            }
        }
    }

    fn offer_around(&mut self, to: usize) {
        let Some(Partner { old: Node { function, block: from }, .. }) = self.matching.partners[to] else {
            return;
        };
        let (old, new) = (&self.matching.past.shapes[function], self.matching.new);
        let mut offer = |block, to| self.offer(Node { function, block }, to);
        for side in Side::BOTH {
            let (olds, news) = (side.of(&old.graph, from), side.of(&new.graph, to));
            if olds.len().max(news.len()) > MOST_NEIGHBOURS {
                let (olds, count): (Vec<usize>, _) = (olds.collect(), news.len());
                for (rank, to) in news.enumerate() {
                    nearby(&olds, rank, count, CASE_DRIFT).iter().for_each(|&block| offer(block, to));
                }
                continue;
            }
            for (block, to) in olds.flat_map(|block| news.clone().map(move |to| (block, to))) {
                offer(block, to);
                // One side may have gained or lost a block here.
                side.of(&old.graph, block).take(2).for_each(|further| offer(further, to));
                side.of(&new.graph, to).take(2).for_each(|further| offer(block, further));
            }
        }
        adjacent(old, from, new, to).for_each(|(_, block, to)| offer(block, to));
    }
}
