//! A hash table of the numbers below some bound, as one linked list for each bucket.
//!
//! Inserting compares nothing and never branches, so a large table fills at the speed of memory.

use std::iter;

use crate::zeroed::Zeroed;

/// Links are stored plus one, so that an empty table is all zeros and costs nothing until it is used.
pub(crate) struct Chains {
    heads: Zeroed<u32>,
    next: Zeroed<u32>,
}

impl Chains {
    /// `buckets` is a power of two.
    pub fn new(buckets: usize, entries: usize) -> Self {
        Self { heads: Zeroed::new(buckets), next: Zeroed::new(entries) }
    }

    pub fn buckets(&self) -> usize {
        self.heads.len()
    }

    #[inline]
    pub fn push_front(&mut self, hash: u64, entry: u32) {
        let bucket = hash as usize & (self.heads.len() - 1);
        self.next[entry as usize] = std::mem::replace(&mut self.heads[bucket], entry + 1);
    }

    /// The entries in the bucket of `hash`, the latest first.
    #[inline]
    pub fn chain(&self, hash: u64) -> impl Iterator<Item = u32> {
        let head = self.heads[hash as usize & (self.heads.len() - 1)];
        iter::successors(head.checked_sub(1), |&entry| self.next[entry as usize].checked_sub(1))
    }
}
