//! Version 104's function offset table: a chained hash table from GUID to offset, queried in place.
//!
//! ```text
//!            1 to 4 zero bytes, which align the base and make a list reader fail
//! base       "FOHT", u32 directoryPosition
//! chains     u16 nItems, (u32 hash, u64 guid, u32 offset)*      one for each bucket in use
//!            zero bytes up to a multiple of 4
//! directory  u32 nBuckets, u32 nEntries, u32 chainPosition*     0 for an empty bucket
//! ```
//!
//! After the first eight bytes, this is what LLVM's `OnDiskChainedHashTableGenerator` emits.

use std::iter;

use crate::chains::Chains;
use crate::cursor::{Cursor, Region};
use crate::sample::name::Guid;
use crate::{Code, Diagnostic, Result};

const MAGIC: &[u8] = b"FOHT";
const FIRST_CHAIN: usize = 8;
const ITEM_SIZE: usize = 16;
const INITIAL_BUCKETS: usize = 64;

/// A table whose frame has been checked. Each chain is checked when it is read.
pub(crate) struct HashIndex<'a> {
    /// From the base to the directory.
    chains: &'a [u8],
    buckets: &'a [[u8; 4]],
    entries: u32,
    /// Starts at the base.
    region: Region,
}

struct Item {
    hash: u32,
    guid: Guid,
    offset: u32,
}

impl Item {
    fn read(bytes: &[u8; ITEM_SIZE]) -> Self {
        let bits = u128::from_le_bytes(*bytes);
        Self { hash: bits as u32, guid: Guid((bits >> 32) as u64), offset: (bits >> 96) as u32 }
    }
}

fn hash(guid: Guid) -> u32 {
    guid.0 as u32
}

fn bucket_of(guid: Guid, buckets: usize) -> usize {
    hash(guid) as usize & (buckets - 1)
}

impl<'a> HashIndex<'a> {
    pub fn open(payload: &'a [u8], region: Region) -> Result<Self> {
        let zeros = payload.iter().take(5).take_while(|&&byte| byte == 0).count();
        let table = &payload[zeros..];
        if !(1..=4).contains(&zeros) || !table.starts_with(MAGIC) || table.len() < FIRST_CHAIN {
            return Err(malformed(
                region,
                0,
                "expected 1 to 4 zero bytes, `FOHT` and the directory's position".into(),
            ));
        }
        let region = Region { start: region.start.map(|start| start + zeros), ..region };
        let position = Cursor::new(&table[MAGIC.len()..], region).u32()? as usize;
        let split = table
            .split_at_checked(position)
            .filter(|_| position >= FIRST_CHAIN && position.is_multiple_of(4));
        let Some((chains, ([bucket_count, entries, buckets @ ..], excess))) =
            split.map(|(chains, rest)| (chains, rest.as_chunks()))
        else {
            let message = format!(
                "found the directory at {position}, expected a multiple of 4 from 8 on, inside the table's {} bytes",
                table.len()
            );
            return Err(malformed(region, MAGIC.len(), message));
        };
        let bucket_count = u32::from_le_bytes(*bucket_count);
        if !bucket_count.is_power_of_two() {
            return Err(malformed(
                region,
                position,
                format!("found {bucket_count} buckets, expected a power of two"),
            ));
        }
        if buckets.len() != bucket_count as usize || !excess.is_empty() {
            return Err(malformed(
                region,
                position,
                format!("a directory of {bucket_count} buckets does not end where the section does"),
            ));
        }
        Ok(Self { chains, buckets, entries: u32::from_le_bytes(*entries), region })
    }

    /// The offset stored for `guid`.
    pub fn get(&self, guid: Guid) -> Result<Option<u32>> {
        let mut chain = self.chain(bucket_of(guid, self.buckets.len()))?.iter().map(Item::read);
        Ok(chain.find(|item| item.hash == hash(guid) && item.guid == guid).map(|item| item.offset))
    }

    fn chain_position(&self, bucket: usize) -> usize {
        u32::from_le_bytes(self.buckets[bucket]) as usize
    }

    fn chain(&self, bucket: usize) -> Result<&'a [[u8; ITEM_SIZE]]> {
        let position = self.chain_position(bucket);
        if position == 0 {
            return Ok(&[]);
        }
        let items = self.chains.get(position..).filter(|_| position >= FIRST_CHAIN).and_then(|chain| {
            let (length, items) = chain.split_first_chunk()?;
            items.as_chunks().0.get(..usize::from(u16::from_le_bytes(*length)))
        });
        items.ok_or_else(|| {
            let message = format!(
                "the chain of bucket {bucket}, at {position}, does not lie between 8 and the directory at {}",
                self.chains.len()
            );
            malformed(self.region, self.chains.len() + 8 + 4 * bucket, message)
        })
    }

    /// Every entry, once it is clear that walking the chains and probing the buckets find the same ones.
    pub fn entries(&self) -> Result<Vec<(Guid, u32)>> {
        let (mut entries, mut next_chain) = (Vec::new(), FIRST_CHAIN);
        for bucket in (0..self.buckets.len()).filter(|&bucket| self.chain_position(bucket) != 0) {
            let (chain, position) = (self.chain(bucket)?, self.chain_position(bucket));
            if position != next_chain {
                return Err(malformed(
                    self.region,
                    position,
                    format!("found the chain of bucket {bucket} at {position}, expected it at {next_chain}"),
                ));
            }
            for item in chain.iter().map(Item::read) {
                if item.hash != hash(item.guid) || bucket_of(item.guid, self.buckets.len()) != bucket {
                    let message = format!(
                        "GUID {} has the wrong hash or bucket, so a look-up would miss it",
                        item.guid
                    );
                    return Err(malformed(self.region, position, message));
                }
                entries.push((item.guid, item.offset));
            }
            next_chain += 2 + size_of_val(chain);
        }
        if entries.len() != self.entries as usize {
            let message = format!(
                "the directory counts {} entries, but the chains hold {}",
                self.entries,
                entries.len()
            );
            return Err(malformed(self.region, self.chains.len() + 4, message));
        }
        Ok(entries)
    }
}

#[cold]
fn malformed(region: Region, position: usize, message: String) -> Diagnostic {
    Diagnostic::new(Code::BadIndex, message).at(region.place(position))
}

/// The chains that LLVM ends up with. Their order depends on every resize, so we replay those.
fn replay(entries: &[(Guid, u64)]) -> Chains {
    let hash_of = |entry: u32| u64::from(hash(entries[entry as usize].0));
    let resized = |old: &Chains, buckets: usize| {
        let mut new = Chains::new(buckets, entries.len());
        let in_order = (0..old.buckets() as u64).flat_map(|bucket| old.chain(bucket));
        in_order.for_each(|entry| new.push_front(hash_of(entry), entry));
        new
    };
    let mut chains = Chains::new(INITIAL_BUCKETS, entries.len());
    for entry in 0..entries.len() as u32 {
        if 4 * (entry as usize + 1) >= 3 * chains.buckets() {
            chains = resized(&chains, 2 * chains.buckets());
        }
        chains.push_front(hash_of(entry), entry);
    }
    let buckets = if entries.len() <= 2 { 1 } else { (entries.len() * 4 / 3 + 1).next_power_of_two() };
    if buckets == chains.buckets() { chains } else { resized(&chains, buckets) }
}

/// The payload of a table of `entries`, inserted in order, for a section at `file_offset`.
pub(crate) fn write(entries: &[(Guid, u64)], file_offset: u64) -> Result<Vec<u8>> {
    let unwritable = |found: String| {
        Diagnostic::new(Code::Unwritable, format!("the hash index cannot hold {found}"))
            .with_help("write version 103")
    };
    let narrow = |number: u64| {
        u32::try_from(number).map_err(|_| unwritable(format!("the offset {number}, past 32 bits")))
    };

    let chains = replay(entries);
    let base = 4 - (file_offset % 4) as usize;
    let mut out = Vec::with_capacity(32 + (2 + ITEM_SIZE) * entries.len() + 4 * chains.buckets());
    out.extend(iter::repeat_n(0, base).chain(MAGIC.iter().copied()).chain([0; 4]));
    let mut directory = vec![chains.buckets() as u32, entries.len() as u32];
    let mut chain = Vec::new();
    for bucket in 0..chains.buckets() as u64 {
        chain.clear();
        chain.extend(chains.chain(bucket).map(|entry| entries[entry as usize]));
        if chain.is_empty() {
            directory.push(0);
            continue;
        }
        directory.push(narrow((out.len() - base) as u64)?);
        let length = u16::try_from(chain.len())
            .map_err(|_| unwritable(format!("{} functions in one bucket", chain.len())))?;
        out.extend(length.to_le_bytes());
        for &(guid, offset) in &chain {
            out.extend(hash(guid).to_le_bytes());
            out.extend(guid.0.to_le_bytes());
            out.extend(narrow(offset)?.to_le_bytes());
        }
        chain.sort_unstable();
        if let Some([(guid, _), _]) = chain.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(unwritable(format!("two functions with the GUID {guid}")));
        }
    }
    let position = (out.len() - base).next_multiple_of(4);
    out.resize(base + position, 0);
    out[base + MAGIC.len()..][..4].copy_from_slice(&narrow(position as u64)?.to_le_bytes());
    out.extend(directory.into_iter().flat_map(u32::to_le_bytes));
    Ok(out)
}

#[cfg(all(test, feature = "harness"))]
mod tests {
    use super::*;

    #[test]
    fn tables_equal_those_of_llvms_generator() {
        let golden: serde_json::Value =
            serde_json::from_str(include_str!("../../../conformance/hash-table-vectors.json")).unwrap();
        let vectors = golden["vectors"].as_array().unwrap();
        assert_eq!(vectors.len(), 3);
        for vector in vectors {
            let entry = |entry: &serde_json::Value| {
                (Guid::of(entry["function"].as_str().unwrap()), entry["offset"].as_u64().unwrap())
            };
            let entries: Vec<_> = vector["entries"].as_array().unwrap().iter().map(entry).collect();
            for (file_offset, zeros) in [(0, 4), (1, 3), (6, 2), (7, 1)] {
                let expected = "00".repeat(zeros) + vector["hex"].as_str().unwrap();
                assert_eq!(hex::encode(write(&entries, file_offset).unwrap()), expected);
            }
        }
    }

    #[test]
    fn an_offset_past_32_bits_is_refused() {
        assert!(write(&[(Guid(1), u32::MAX.into())], 0).is_ok());
        assert_eq!(write(&[(Guid(1), 1 << 32)], 0).unwrap_err().code(), Code::Unwritable);
    }
}
