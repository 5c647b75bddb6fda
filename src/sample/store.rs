//! Functions at rest. Each is packed into a few bytes an entry, about its size in a binary file,
//! and unpacked into a [`Tree`] for as long as someone looks at it.

use std::sync::Arc;

use super::model::Key;
use super::packing;
use super::tidy::{Losses, Rule};
use super::tree::Tree;
use crate::{cache, parallel};

/// Where one version of a top-level function is packed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub key: Key,
    pub total: u64,
    /// Where it starts in the text or section that it was read from.
    pub offset: usize,
    /// Its place in the order in which versions add up; in a merge, the number of its input.
    pub input: u32,
    pub has_checksum: bool,
    segment: u32,
    start: usize,
    /// In units of `SIZE_UNIT`. It is for sharing out work, so it may saturate.
    size: u16,
}

const SIZE_UNIT: usize = 16;

impl Record {
    pub fn size(&self) -> usize {
        SIZE_UNIT * usize::from(self.size)
    }

    pub fn with_key(self, key: Key) -> Self {
        Self { key, ..self }
    }
}

/// The output of one [`Packer`], and the changes that apply to it whenever it is unpacked.
#[derive(Clone)]
struct Segment {
    bytes: Vec<u8>,
    new_name_ids: Option<Arc<[u32]>>,
    weight: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Store {
    pub records: Vec<Record>,
    segments: Vec<Segment>,
}

/// Packs tidy functions on one thread.
#[derive(Default)]
pub(crate) struct Packer {
    bytes: Vec<u8>,
    records: Vec<Record>,
}

impl Packer {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), records: Vec::new() }
    }

    pub fn pack(&mut self, key: Key, offset: usize, tree: &Tree) {
        let start = self.bytes.len();
        packing::pack(&mut self.bytes, tree);
        let size = u16::try_from((self.bytes.len() - start).div_ceil(SIZE_UNIT)).unwrap_or(u16::MAX);
        let has_checksum = tree.root.checksum.is_some();
        self.records.push(Record {
            key,
            total: tree.root.total,
            offset,
            input: tree.root.input,
            has_checksum,
            segment: 0,
            start,
            size,
        });
    }
}

impl From<Packer> for Store {
    fn from(Packer { mut bytes, records }: Packer) -> Self {
        bytes.extend([0; packing::PADDING]);
        bytes.shrink_to_fit();
        Self { records, segments: vec![Segment { bytes, new_name_ids: None, weight: 1 }] }
    }
}

impl FromIterator<Packer> for Store {
    fn from_iter<I: IntoIterator<Item = Packer>>(packers: I) -> Self {
        let mut store = Self::default();
        packers.into_iter().for_each(|packer| store.append(packer.into()));
        store
    }
}

impl Store {
    /// The size of the packed functions.
    pub fn bytes(&self) -> usize {
        self.segments.iter().map(|segment| segment.bytes.len()).sum()
    }

    pub fn append(&mut self, mut other: Self) {
        if self.segments.is_empty() {
            *self = other;
            return;
        }
        let first_segment = self.segments.len() as u32;
        self.records.extend(
            other.records.iter().map(|&record| Record { segment: first_segment + record.segment, ..record }),
        );
        self.segments.append(&mut other.segments);
    }

    /// Gives the names inside every function new numbers, without touching the functions.
    pub fn rename(&mut self, new_ids: &[u32]) {
        let same_map = |a: &Segment, b: &Segment| {
            a.new_name_ids.as_ref().map(Arc::as_ptr) == b.new_name_ids.as_ref().map(Arc::as_ptr)
        };
        for segments in self.segments.chunk_by_mut(same_map) {
            let composed: Arc<[u32]> = match &segments[0].new_name_ids {
                Some(earlier) => earlier.iter().map(|&id| new_ids[id as usize]).collect(),
                None => new_ids.into(),
            };
            segments.iter_mut().for_each(|segment| segment.new_name_ids = Some(composed.clone()));
        }
    }

    pub fn rekey(&mut self, new_keys: &[u32]) {
        self.records.iter_mut().for_each(|record| record.key = Key(new_keys[record.key.index()]));
    }

    pub fn set_input(&mut self, input: u32) {
        self.records.iter_mut().for_each(|record| record.input = input);
    }

    /// Multiplies every count. The records' totals are stale until the next [`fold`](Self::fold).
    pub fn weigh(&mut self, weight: u64) {
        self.segments.iter_mut().for_each(|segment| segment.weight = weight);
    }

    /// Starts fetching `records` from memory all at once, which is much quicker than one by one.
    pub fn warm<'a>(&self, records: impl IntoIterator<Item = &'a Record>) {
        let bytes = |record: &Record| {
            &self.segments[record.segment as usize].bytes[record.start..][..record.size().min(192)]
        };
        cache::warm(records.into_iter().map(bytes));
    }

    /// Pushes `record` on `tree` as a version, without its weight.
    #[inline]
    pub fn push(&self, record: &Record, tree: &mut Tree) {
        let (segment, mark) = (&self.segments[record.segment as usize], tree.mark());
        packing::unpack(&segment.bytes[record.start..], tree, record.input);
        if let Some(new_ids) = &segment.new_name_ids {
            tree.rename(mark, new_ids);
        }
    }

    /// Unpacks `versions` of a function into `tree`, as one tidy function.
    pub fn unpack(&self, versions: &[Record], rule: Rule, tree: &mut Tree) -> Losses {
        tree.clear();
        let (mut is_tidy, mut saturated) = (versions.len() == 1, false);
        for record in versions {
            let (segment, mark) = (&self.segments[record.segment as usize], tree.mark());
            self.push(record, tree);
            is_tidy &= segment.new_name_ids.is_none();
            if segment.weight != 1 {
                saturated |= tree.scale(mark, segment.weight);
                is_tidy = false;
            }
        }
        if is_tidy {
            tree.accept();
            return Losses::default();
        }
        let losses = tree.tidy(rule);
        Losses { saturated: saturated | losses.saturated, ..losses }
    }

    /// The first record whose key, which is below `keys`, an earlier one has too.
    pub fn find_repeat(&self, keys: usize) -> Option<&Record> {
        let mut seen = vec![false; keys];
        self.records.iter().find(|record| std::mem::replace(&mut seen[record.key.index()], true))
    }

    /// Whether [`fold`](Self::fold) would change anything.
    pub fn needs_folding(&self, keys: usize) -> bool {
        self.segments.iter().any(|segment| segment.weight != 1) || self.find_repeat(keys).is_some()
    }

    /// Leaves one record for each key. Returns what was lost, by the first version of each function.
    pub fn fold(&mut self, rule: Rule) -> Vec<(Record, Losses)> {
        self.fold_with(rule, |_, _| {})
    }

    /// [`fold`](Self::fold), letting `edit` change each sum. It is given the first version too.
    pub fn fold_with(
        &mut self,
        rule: Rule,
        edit: impl Fn(&Record, &mut Tree) + Sync,
    ) -> Vec<(Record, Losses)> {
        self.records.sort_by_key(|record| record.key);
        let groups: Vec<&[Record]> = self.records.chunk_by(|a, b| a.key == b.key).collect();
        let batches = parallel::batches(&groups, 4 * parallel::BATCH_BYTES, |group| {
            group.iter().map(Record::size).sum()
        });
        let folded = parallel::map(&batches, |batch| {
            let (mut packer, mut tree, mut lost) = (Packer::default(), Tree::default(), Vec::new());
            self.warm(batch.iter().copied().flatten());
            for versions in *batch {
                let losses = self.unpack(versions, rule, &mut tree);
                edit(&versions[0], &mut tree);
                packer.pack(versions[0].key, versions[0].offset, &tree);
                if !losses.is_empty() {
                    lost.push((versions[0], losses));
                }
            }
            (packer, lost)
        });
        let (packers, lost): (Vec<_>, Vec<_>) = folded.into_iter().unzip();
        *self = packers.into_iter().collect();
        lost.into_iter().flatten().collect()
    }
}
