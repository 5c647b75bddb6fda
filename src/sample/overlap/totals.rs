//! What a comparison adds up to.

use super::compare::{Pair, Sides};
use super::{Overlap, sum};

/// How many things are in both profiles, and how many in only one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Venn {
    /// In both.
    pub both: u64,
    /// Only in the base profile, and only in the test profile.
    pub only: [u64; 2],
}

impl Venn {
    #[inline]
    pub(super) fn add(&mut self, [in_base, in_test]: Sides<bool>, count: u64) {
        self.both += count * u64::from(in_base & in_test);
        self.only[0] += count * u64::from(in_base & !in_test);
        self.only[1] += count * u64::from(!in_base & in_test);
    }

    fn join(self, other: Self) -> Self {
        Self { both: self.both + other.both, only: [0, 1].map(|side| self.only[side] + other.only[side]) }
    }

    pub(super) fn either(self) -> u64 {
        self.both + self.only[0] + self.only[1]
    }
}

/// The counts of a whole [`Overlap`]. A pair is of the base and of the test profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The samples on lines.
    pub samples: [u64; 2],
    /// Those at places that the other profile lacks.
    pub unique_samples: [u64; 2],
    /// The sum of the lesser count at each place.
    pub common_samples: u64,
    /// The sum of the greater.
    pub union_samples: u64,
    /// Top-level functions, or contexts.
    pub functions: Venn,
    /// Those that have a hot line.
    pub hot_functions: Venn,
    /// Hot lines.
    pub hot_lines: Venn,
}

impl Overlap {
    /// The counts that [`write`](Self::write) starts with.
    pub fn totals(&self) -> Totals {
        let (mut functions, mut hot_functions, mut hot_lines) = <(Venn, Venn, Venn)>::default();
        for pair in &self.pairs {
            functions.add(pair.weights.map(|weight| weight.is_some()), 1);
            hot_functions
                .add([0, 1].map(|side| pair.weights[side].is_some_and(|own| own.max >= self.hot[side])), 1);
            hot_lines = hot_lines.join(pair.hot_lines);
        }
        let total = |field: &dyn Fn(&Pair) -> u64| sum(self.pairs.iter().map(field));
        Totals {
            samples: self.samples,
            unique_samples: [0, 1].map(|side| total(&|pair| pair.unique[side])),
            common_samples: total(&|pair| pair.common),
            union_samples: total(&|pair| pair.union),
            functions,
            hot_functions,
            hot_lines,
        }
    }
}
