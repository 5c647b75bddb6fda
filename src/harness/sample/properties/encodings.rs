//! The tables and numbers that the binary formats are made of.

use std::collections::BTreeMap;

use super::failed;
use crate::cursor::Region;
use crate::harness::property::{Checked, Reach, same};
use crate::leb128;
use crate::sample::Guid;
use crate::sample::eytzinger::{Eytzinger, arrange};
use crate::sample::hash_index::{self, HashIndex};

/// The hash index and an Eytzinger table hold exactly what was put in them, even when most GUIDs share
/// a bucket or a hash.
pub(super) fn tables_are_maps(bytes: &[u8]) -> Checked {
    let (entries, file_offset): (&[[u8; 4]], _) = (bytes.as_chunks().0, bytes.len() as u64);
    let guid = |&[bucket, hash, high, _]: &[u8; 4]| {
        Guid(u64::from(high) << 56 | u64::from(hash & 3) << 30 | u64::from(bucket))
    };
    let (absent, present) = entries.split_at(entries.len() / 4);
    let map: BTreeMap<Guid, u32> =
        present.iter().map(|entry| (guid(entry), u32::from_le_bytes(*entry))).collect();
    let inserted: Vec<(Guid, u64)> = map.iter().map(|(&guid, &offset)| (guid, offset.into())).collect();
    let payload = hash_index::write(&inserted, file_offset).map_err(failed)?;
    let index = HashIndex::open(&payload, Region::file("index")).map_err(failed)?;
    same("the entries", &map, &index.entries().map_err(failed)?.into_iter().collect())?;
    let slots = arrange(&map.iter().collect::<Vec<_>>());
    let stored: Vec<[u8; 8]> = slots.iter().map(|(guid, _)| guid.0.to_le_bytes()).collect();
    Eytzinger(&stored).check(Region::file("table"), 0).map_err(failed)?;
    for guid in absent.iter().chain(present).map(guid) {
        same("a search", &map.get(&guid), &Eytzinger(&stored).find(guid).map(|slot| slots[slot].1))?;
        same("a look-up", &map.get(&guid).copied(), &index.get(guid).map_err(failed)?)?;
    }
    Ok(if map.is_empty() { Reach::Early } else { Reach::Assertion })
}

/// Reading and writing agree with arithmetic in base 128, at every position of `bytes`.
pub(super) fn leb128_is_base_128(bytes: &[u8]) -> Checked {
    let mut reach = Reach::Early;
    for rest in (0..bytes.len().min(64)).map(|start| &bytes[start..]) {
        let digits = rest.iter().position(|&byte| byte < 128).map(|last| &rest[..=last]);
        let value = digits.and_then(|digits| {
            digits
                .iter()
                .try_rfold(0u64, |value, &digit| value.checked_mul(128)?.checked_add(u64::from(digit % 128)))
        });
        same("the number read", &value.zip(digits.map(<[u8]>::len)), &leb128::read(rest).ok())?;
        let Some(value) = value else { continue };
        let mut shortest: Vec<u8> = (0..10)
            .map(|digit| value >> (7 * digit))
            .take_while(|&rest| rest > 0)
            .map(|rest| rest as u8 | 128)
            .collect();
        let last = shortest.pop().unwrap_or(0) % 128;
        let mut written = Vec::new();
        leb128::write(&mut written, value);
        same("the number written", &[shortest, vec![last]].concat(), &written)?;
        reach = Reach::Assertion;
    }
    Ok(reach)
}
