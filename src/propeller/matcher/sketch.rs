//! Small sets that are quick to compare.

/// A set of features, a bit each. Two may share a bit.
#[derive(Clone, Copy, Default)]
pub(super) struct Sketch([u64; 3]);

/// The same on every machine, since the matcher's output is.
pub(super) fn mix(state: u64, value: u64) -> u64 {
    (state.rotate_left(26) ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Sketch {
    /// `feature` comes from [`mix`].
    pub fn add(&mut self, feature: u64) {
        let bit = ((feature >> 32) * 64 * self.0.len() as u64) >> 32;
        self.0[bit as usize / 64] |= 1 << (bit % 64);
    }

    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    /// How many features both have, and how many only one has.
    pub fn compare(&self, other: &Self) -> (f64, f64) {
        let count = |combine: fn(u64, u64) -> u64| {
            self.0.iter().zip(other.0).map(|(&a, b)| combine(a, b).count_ones()).sum::<u32>()
        };
        (count(|a, b| a & b).into(), count(|a, b| a ^ b).into())
    }
}
