//! Turns a profile's functions into records and metadata, on all threads.

use super::metadata::{self, Shape};
use super::record;
use super::usage::Usage;
use crate::sample::model::Key;
use crate::sample::profile::Profile;
use crate::sample::store::Record;
use crate::sample::tree::Mark;
use crate::{leb128, parallel};

/// Bytes to be written one after another, which saves joining them.
pub(super) type Pieces = Vec<Vec<u8>>;

/// A section of records, and where each starts.
#[derive(Default)]
pub(super) struct Records {
    pub pieces: Pieces,
    pub offsets: Vec<(Key, u64)>,
    size: u64,
}

/// One thread's part of a section of records.
#[derive(Default)]
struct Run {
    bytes: Vec<u8>,
    offsets: Vec<(Key, u64)>,
}

impl Records {
    fn append(&mut self, run: Run) {
        self.offsets.extend(run.offsets.into_iter().map(|(key, offset)| (key, self.size + offset)));
        self.size += run.bytes.len() as u64;
        self.pieces.push(run.bytes);
    }
}

pub(super) struct Encoder<'a> {
    pub profile: &'a Profile,
    pub usage: &'a Usage<'a>,
    pub with_vtables: bool,
    pub metadata: Option<Shape>,
    pub split: bool,
}

impl Encoder<'_> {
    /// The main section of records, the split layout's flat one, and the metadata.
    pub fn encode(&self) -> ([Records; 2], Pieces) {
        let (mut sections, mut all_metadata) = (<[Records; 2]>::default(), Vec::new());
        for (runs, metadata) in parallel::map(&self.profile.batches(), |records| self.batch(records)) {
            sections.iter_mut().zip(runs).for_each(|(section, run)| section.append(run));
            all_metadata.push(metadata);
        }
        (sections, all_metadata)
    }

    fn batch(&self, records: &[Record]) -> ([Run; 2], Vec<u8>) {
        let (mut runs, mut metadata) = (<[Run; 2]>::default(), Vec::new());
        runs[0].bytes.reserve(records.iter().map(Record::size).sum());
        self.profile.visit(records, |record, function| {
            let (tree, key) = (&mut function.tree, self.usage.key_index(record.key));
            if self.usage.renumbers_names() {
                tree.rename(Mark::default(), &self.usage.name_indices);
            }
            let Run { bytes, offsets } = &mut runs[usize::from(self.split && tree.root.inlinees.is_empty())];
            offsets.push((key, bytes.len() as u64));
            leb128::write(bytes, tree.root.head);
            leb128::write(bytes, key.0.into());
            record::write(bytes, tree, &tree.root, self.with_vtables);
            if let Some(shape) = self.metadata {
                metadata::write(&mut metadata, tree, key.0, &tree.root, shape);
            }
        });
        runs.iter_mut().for_each(|run| run.bytes.shrink_to_fit());
        (runs, metadata)
    }
}
