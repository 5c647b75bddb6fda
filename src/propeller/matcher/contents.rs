//! Finds functions that have blocks in common.

use foldhash::HashMap;

use super::shape::Traits;
use crate::propeller::hash::BlockHash;

/// Only the first so many old functions with a hash are found by it.
const MOST_SHARERS: usize = 16;

/// The distinct hashes of some blocks of one function, each with a weight for its length.
pub(super) struct Contents {
    pub function: usize,
    keys: Vec<(u32, u16)>,
    /// The sum of the weights.
    pub mass: f64,
}

impl Contents {
    pub fn new<'a>(function: usize, blocks: impl Iterator<Item = &'a Traits>) -> Self {
        let hashed = blocks.filter_map(|block| Some((block.hash?, block.length.unwrap_or(4).clamp(1, 12))));
        let keys = |(hash, weight): (BlockHash, u16)| {
            let opcodes = u32::from(hash.opcodes);
            [(opcodes, weight), (opcodes << 16 | u32::from(hash.operands), weight.div_ceil(3))]
        };
        let mut keys: Vec<(u32, u16)> = hashed.filter(|(hash, _)| hash.opcodes != 0).flat_map(keys).collect();
        keys.sort_unstable();
        keys.dedup_by_key(|key| key.0);
        Self { function, mass: keys.iter().map(|key| f64::from(key.1)).sum(), keys }
    }
}

/// Each old and new that overlap, with the mass that they have in common, in no particular order.
pub(super) fn overlaps<'a>(
    old: &'a [Contents],
    new: impl Iterator<Item = &'a Contents>,
) -> impl Iterator<Item = (&'a Contents, &'a Contents, f64)> {
    let mut sharers: HashMap<u32, Vec<usize>> = HashMap::default();
    for (place, contents) in old.iter().enumerate() {
        contents.keys.iter().for_each(|&(key, _)| sharers.entry(key).or_default().push(place));
    }
    sharers.values_mut().for_each(|places| places.truncate(MOST_SHARERS));
    new.flat_map(move |contents| {
        let mut common: HashMap<usize, f64> = HashMap::default();
        for (key, weight) in &contents.keys {
            sharers
                .get(key)
                .into_iter()
                .flatten()
                .for_each(|&place| *common.entry(place).or_default() += f64::from(*weight));
        }
        common.into_iter().map(move |(place, mass)| (&old[place], contents, mass))
    })
}
