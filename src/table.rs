//! Many short sequences in one array, numbered from 0: names, and calling contexts.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{cache, parallel};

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

/// The index takes its tags from the top bits of a hash, and its positions from the bottom ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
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

    /// Appends `sequence`, unless that would repeat the last one.
    pub fn push_unless_last(&mut self, sequence: &[T]) -> u32 {
        let last = (self.len() as u32).checked_sub(1);
        last.filter(|&last| self.get(last) == sequence).unwrap_or_else(|| self.push(sequence))
    }

    /// The number of `sequence`, which is appended if it is new.
    pub fn intern(&mut self, sequence: &[T]) -> u32 {
        self.index_all();
        self.intern_hashed(sequence, self.hash(sequence))
    }

    /// Appends to `ids` what [`intern`](Self::intern) gives for each of `sequences`. It is quicker,
    /// because it fetches their likely matches from memory together.
    pub fn intern_all<'a>(&mut self, mut sequences: impl Iterator<Item = &'a [T]>, ids: &mut Vec<u32>)
    where
        T: 'a,
    {
        const GROUP: usize = 32;
        self.index_all();
        loop {
            let (mut group, mut length) = ([(&[][..], 0); GROUP], 0);
            for sequence in sequences.by_ref().take(GROUP) {
                group[length] = (sequence, self.hash(sequence));
                length += 1;
            }
            let mut likely = [None; GROUP];
            for (likely, &(_, hash)) in likely.iter_mut().zip(&group[..length]) {
                *likely = self.index.find(widen(hash), |slot| slot.hash == hash).map(|slot| slot.id);
            }
            cache::warm(likely[..length].iter().flatten().map(|&id| self.get(id)));
            ids.extend(group[..length].iter().map(|&(sequence, hash)| self.intern_hashed(sequence, hash)));
            if length < GROUP {
                return;
            }
        }
    }

    #[inline]
    fn hash(&self, sequence: &[T]) -> u32 {
        self.hasher.hash_one(sequence) as u32
    }

    fn index_all(&mut self) {
        self.index.reserve(self.len() - self.indexed as usize, |slot| widen(slot.hash));
        while (self.indexed as usize) < self.len() {
            let new = Slot { id: self.indexed, hash: self.hash(self.get(self.indexed)) };
            if self.find(self.get(new.id), new.hash).is_none() {
                self.index.insert_unique(widen(new.hash), new, |slot| widen(slot.hash));
            }
            self.indexed += 1;
        }
    }

    #[inline]
    fn find(&self, sequence: &[T], hash: u32) -> Option<u32> {
        self.index
            .find(widen(hash), |slot| slot.hash == hash && self.get(slot.id) == sequence)
            .map(|slot| slot.id)
    }

    #[inline]
    fn intern_hashed(&mut self, sequence: &[T], hash: u32) -> u32 {
        self.find(sequence, hash).unwrap_or_else(|| {
            let id = self.push(sequence);
            self.index.insert_unique(widen(hash), Slot { id, hash }, |slot| widen(slot.hash));
            self.indexed += 1;
            id
        })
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
        for group in order.chunks(256) {
            cache::warm(group.iter().map(|&(sequence, _)| sequence));
            for &(sequence, id) in group {
                ranks[id as usize] = sorted.push_unless_last(sequence);
            }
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
