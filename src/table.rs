//! Many short sequences in one array, numbered from 0: names, and calling contexts.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::parallel;

#[derive(Clone)]
pub(crate) struct Table<T> {
    items: Vec<T>,
    /// Sequence `n` is `items[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<usize>,
    /// Covers the first `indexed` sequences. A table that is never interned into never hashes.
    index: HashTable<Slot>,
    indexed: u32,
    hasher: RandomState,
}

/// Keeps the hash, so that growing the index does not read every sequence again.
#[derive(Clone, Copy)]
struct Slot {
    id: u32,
    hash: u32,
}

impl Slot {
    fn wide_hash(&self) -> u64 {
        u64::from(self.hash) << 32 | u64::from(self.hash)
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

impl<T> Table<T> {
    pub fn with_capacity(sequences: usize, items: usize) -> Self {
        let mut bounds = Vec::with_capacity(sequences + 1);
        bounds.push(0);
        Self {
            items: Vec::with_capacity(items),
            bounds,
            index: HashTable::new(),
            indexed: 0,
            hasher: RandomState::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, id: u32) -> &[T] {
        &self.items[self.bounds[id as usize]..self.bounds[id as usize + 1]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        self.bounds.array_windows().map(|&[start, end]| &self.items[start..end])
    }

    /// The items of all sequences, end to end.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        self.drop_index();
        &mut self.items
    }

    fn drop_index(&mut self) {
        (self.index, self.indexed) = (HashTable::new(), 0);
    }
}

impl<T: Copy + Ord + Hash + Sync> Table<T> {
    /// Appends `sequence`, even if the table has it.
    pub fn push(&mut self, sequence: &[T]) -> u32 {
        let id = u32::try_from(self.len()).expect("memory runs out before 2^32 names do");
        self.items.extend_from_slice(sequence);
        self.bounds.push(self.items.len());
        id
    }

    /// The number of `sequence`, which is appended if it is new.
    #[inline]
    pub fn intern(&mut self, sequence: &[T]) -> u32 {
        while (self.indexed as usize) < self.len() {
            let earlier = self.get(self.indexed).to_vec();
            self.find_or_index(&earlier);
            self.indexed += 1;
        }
        let id = self.find_or_index(sequence);
        if id == self.indexed {
            self.push(sequence);
            self.indexed += 1;
        }
        id
    }

    /// Finds `sequence` in the index, or enters it there under the next number.
    #[inline]
    fn find_or_index(&mut self, sequence: &[T]) -> u32 {
        let new = Slot { id: self.indexed, hash: self.hasher.hash_one(sequence) as u32 };
        let is_match = |slot: &Slot| {
            let id = slot.id as usize;
            slot.hash == new.hash && self.items[self.bounds[id]..self.bounds[id + 1]] == *sequence
        };
        match self.index.entry(new.wide_hash(), is_match, Slot::wide_hash) {
            Entry::Occupied(entry) => entry.get().id,
            Entry::Vacant(entry) => entry.insert(new).get().id,
        }
    }

    /// Sorts the table and drops repeats. Returns each sequence's new number, unless none moved.
    pub fn sort(&mut self) -> Option<Vec<u32>> {
        self.drop_index();
        if self.iter().is_sorted_by(|a, b| a < b) {
            return None;
        }
        let mut order: Vec<(&[T], u32)> = self.iter().zip(0..).collect();
        parallel::sort_by_key(&mut order, |&(sequence, _)| sequence);
        let mut sorted = Self::with_capacity(self.len(), self.items.len());
        let mut ranks = vec![0; self.len()];
        for equal in order.chunk_by(|a, b| a.0 == b.0) {
            let rank = sorted.push(equal[0].0);
            equal.iter().for_each(|&(_, id)| ranks[id as usize] = rank);
        }
        *self = sorted;
        Some(ranks)
    }

    /// The number of `sequence` in a sorted table.
    pub fn search(&self, sequence: &[T]) -> Option<u32> {
        let (mut low, mut high) = (0, self.len() as u32);
        while low < high {
            let middle = low.midpoint(high);
            match self.get(middle).cmp(sequence) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Some(middle),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }
}
