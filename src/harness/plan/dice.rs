//! Choices that follow a fuzzer's bytes for as long as there are any.

pub(super) struct Dice<'a> {
    bytes: &'a [u8],
    afterwards: fastrand::Rng,
}

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8], seed: u64) -> Self {
        Self { bytes, afterwards: fastrand::Rng::with_seed(seed) }
    }

    fn byte(&mut self) -> u8 {
        self.bytes.split_off_first().copied().unwrap_or_else(|| self.afterwards.u8(..))
    }

    /// `limit` is from 1 to 65,536.
    pub fn below(&mut self, limit: usize) -> usize {
        let high = if limit > 128 { self.byte() } else { 0 };
        usize::from(u16::from_le_bytes([self.byte(), high])) % limit
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        usize::from(self.byte()) * 100 < chance * 256
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// One of the words of `words`.
    pub fn word(&mut self, words: &'static str) -> &'static str {
        let chosen = self.below(words.split(' ').count());
        words.split(' ').nth(chosen).unwrap_or_default()
    }

    pub fn bits(&mut self) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|_| self.byte()))
    }
}
