//! Compares one function's samples in two profiles.

use std::cmp::Ordering;
use std::iter;

use super::totals::Venn;
use crate::sample::model::Key;
use crate::sample::show::columns::share;
use crate::sample::tree::{Line, Node, Tree};

/// Something of the base profile, and the same of the test profile.
pub(super) type Sides<T> = [T; 2];

pub(super) fn shares(parts: Sides<u64>, wholes: Sides<u64>) -> Sides<f64> {
    [share(parts[0], wholes[0]), share(parts[1], wholes[1])]
}

/// What some lines add up to.
#[derive(Clone, Copy, Default)]
pub(super) struct Weight {
    pub samples: u64,
    pub max: u64,
    hot_lines: u64,
}

impl Weight {
    fn add_lines(&mut self, lines: &[Line], hot: u64) {
        for line in lines {
            self.samples = self.samples.wrapping_add(line.count);
            self.max = self.max.max(line.count);
            self.hot_lines += u64::from(line.count >= hot);
        }
    }

    fn add_subtree(&mut self, tree: &Tree, node: &Node, hot: u64) {
        self.add_lines(tree.lines_of(node), hot);
        tree.inlinees_of(node).iter().for_each(|inlinee| self.add_subtree(tree, inlinee, hot));
    }
}

/// A function of either profile.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub key: Key,
    pub weights: Sides<Option<Weight>>,
    /// Of how its samples are spread, whatever their number.
    pub similarity: f64,
    /// The sums of the lesser and of the greater count at each place.
    pub common: u64,
    pub union: u64,
    /// The samples at places that the other profile lacks.
    pub unique: Sides<u64>,
    pub hot_lines: Venn,
}

impl Pair {
    pub fn new(key: Key, trees: &Sides<Tree>, is_present: Sides<bool>, hot: Sides<u64>) -> Self {
        let weights = [0, 1].map(|side| {
            let mut weight = is_present[side].then(Weight::default)?;
            weight.add_lines(&trees[side].lines, hot[side]);
            Some(weight)
        });
        let pair = Self {
            key,
            weights,
            similarity: 0.0,
            common: 0,
            union: 0,
            unique: [0; 2],
            hot_lines: Venn::default(),
        };
        let mut walk = Walk { trees, hot, samples: pair.samples(), pair };
        match weights {
            [Some(_), Some(_)] => walk.pair.similarity = walk.similarity(&trees[0].root, &trees[1].root),
            _ => _ = walk.unmatched(weights),
        }
        walk.pair
    }

    pub fn samples(&self) -> Sides<u64> {
        self.weights.map(|weight| weight.unwrap_or_default().samples)
    }
}

/// Floating-point steps are taken in LLVM's order, so that the last digit is the same.
struct Walk<'a> {
    trees: &'a Sides<Tree>,
    hot: Sides<u64>,
    samples: Sides<u64>,
    pair: Pair,
}

impl Walk<'_> {
    fn similarity(&mut self, base: &Node, test: &Node) -> f64 {
        let ([base_tree, test_tree], mut distance) = (self.trees, 0.0);
        for lines in
            side_by_side([base_tree.lines_of(base), test_tree.lines_of(test)], |line| line.location.rank())
        {
            distance += self.place(lines.map(|line| line.map(|line| line.count)), 1);
        }
        for inlinees in side_by_side([base_tree.inlinees_of(base), test_tree.inlinees_of(test)], Node::site) {
            distance += match inlinees {
                [Some(base), Some(test)] => 2.0 - 2.0 * self.similarity(base, test),
                _ => self.unmatched([0, 1].map(|side| Some(self.weigh(side, inlinees[side]?)))),
            };
        }
        (2.0 - distance) / 2.0
    }

    fn weigh(&self, side: usize, inlinee: &Node) -> Weight {
        let mut weight = Weight::default();
        weight.add_subtree(&self.trees[side], inlinee, self.hot[side]);
        weight
    }

    /// A function or an inlinee that only one side has counts as one place.
    fn unmatched(&mut self, weights: Sides<Option<Weight>>) -> f64 {
        let hot_lines = weights.iter().flatten().map(|weight| weight.hot_lines).sum();
        self.place(weights.map(|weight| weight.map(|weight| weight.samples)), hot_lines)
    }

    /// Counts one place, and returns how much its shares of the function differ.
    #[inline]
    fn place(&mut self, counts: Sides<Option<u64>>, lines: u64) -> f64 {
        let (pair, [base, test]) = (&mut self.pair, counts.map(Option::unwrap_or_default));
        for side in [0, 1].into_iter().filter(|&side| counts[1 - side].is_none()) {
            pair.unique[side] = pair.unique[side].wrapping_add(base.max(test));
        }
        pair.common = pair.common.wrapping_add(base.min(test));
        pair.union = pair.union.wrapping_add(base.max(test));
        pair.hot_lines.add([base >= self.hot[0], test >= self.hot[1]], lines);
        let [base, test] = shares([base, test], self.samples);
        1.0 - (1.0 - (base - test).abs())
    }
}

/// The items of two lists whose keys rise, those with one key together.
#[inline]
fn side_by_side<T, K: Ord>(
    [mut base, mut test]: Sides<&[T]>,
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = Sides<Option<&T>>> {
    iter::from_fn(move || {
        let order = match (base, test) {
            ([], []) => return None,
            ([base, ..], [test, ..]) => key(base).cmp(&key(test)),
            _ => Ordering::Equal,
        };
        Some([
            if order.is_le() { base.split_off_first() } else { None },
            if order.is_ge() { test.split_off_first() } else { None },
        ])
    })
}
