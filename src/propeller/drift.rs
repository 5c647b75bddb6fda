//! Whether a profile's lines still describe a function.

use foldhash::HashMap;

use super::cluster::Function;
use super::hash::BlockHash;
use super::map::{Block, Record};

/// The first sign that a function is not what its lines describe, with the id of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Drift {
    UnknownBlock(u32),
    ChangedBlock(u32),
    /// A clone path leaves this block by an edge that it lacks.
    BrokenPath(u32),
}

pub(crate) fn drift(lines: &Function, record: &Record) -> Option<Drift> {
    // A clone follows its original, and has other neighbours.
    let blocks: HashMap<u32, &Block> = record.blocks.iter().rev().map(|block| (block.id, block)).collect();
    if let Some(unknown) = lines.mentioned_blocks().find(|id| !blocks.contains_key(id)) {
        return Some(Drift::UnknownBlock(unknown));
    }
    let has_changed = |(id, hash): &&(u32, u64)| !BlockHash::from(*hash).is_same_code(blocks[id].hash.into());
    let changed = lines.hashes.iter().filter(|_| record.has_hashes()).find(has_changed);
    let mut steps =
        lines.clone_paths.iter().filter(|_| record.has_successors()).flat_map(|path| path.windows(2));
    let broken = steps.find(|step| blocks[&step[0]].successors.iter().all(|next| next.id != step[1]));
    changed.map(|hash| Drift::ChangedBlock(hash.0)).or(broken.map(|step| Drift::BrokenPath(step[0])))
}
