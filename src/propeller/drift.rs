//! Whether a profile's lines still describe a function.

use foldhash::HashMap;

use super::cluster::Function;
use super::hash::BlockHash;
use super::map::Record;

/// The first sign that a function is not what its lines describe, with the id of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Drift {
    UnknownBlock(u32),
    ChangedBlock(u32),
}

pub(crate) fn drift(lines: &Function, record: &Record) -> Option<Drift> {
    // A clone follows its original, and has other neighbours.
    let hashes: HashMap<u32, u64> = record.blocks.iter().rev().map(|block| (block.id, block.hash)).collect();
    let has_changed = |&&(id, hash): &&(u32, u64)| !BlockHash::from(hash).is_same_code(hashes[&id].into());
    let unknown = lines.mentioned_blocks().find(|id| !hashes.contains_key(id)).map(Drift::UnknownBlock);
    unknown.or_else(|| {
        Some(Drift::ChangedBlock(lines.hashes.iter().filter(|_| record.has_hashes()).find(has_changed)?.0))
    })
}
