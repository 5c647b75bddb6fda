//! The words that the lines of a cluster profile are made of.

use super::{BlockCount, BlockId, PrefetchHint, Site};
use crate::Result;
use crate::lines::{Line, split_once};

pub(super) fn base_id(line: Line, word: &[u8]) -> Result<u32> {
    line.number(word, 10, "a block id")
}

/// `7` or `7.1`.
pub(super) fn block_id(line: Line, word: &[u8]) -> Result<BlockId> {
    let (base, clone) = split_once(word, b'.').unwrap_or((word, b"0"));
    Ok(BlockId { base: base_id(line, base)?, clone: line.number(clone, 10, "a clone number")? })
}

/// `ID:COUNT`.
fn counted_id(line: Line, item: &[u8]) -> Result<(BlockId, u64)> {
    let (id, count) = split_once(item, b':').ok_or_else(|| line.expected("`ID:COUNT`", item))?;
    Ok((block_id(line, id)?, line.number(count, 10, "a count")?))
}

/// A block's `ID:COUNT`, then that of each successor.
pub(super) fn block_count<'a>(
    line: Line<'a>,
    mut items: impl Iterator<Item = &'a [u8]>,
) -> Result<BlockCount> {
    let (id, count) = counted_id(line, items.next().unwrap_or_default())?;
    Ok(BlockCount { id, count, edges: items.map(|item| counted_id(line, item)).collect::<Result<_>>()? })
}

/// `ID:HASH`.
pub(super) fn hash(line: Line, word: &[u8], radix: u32) -> Result<(u32, u64)> {
    let (id, hash) = split_once(word, b':').ok_or_else(|| line.expected("`ID:HASH`", word))?;
    let what = if radix == 10 { "the RFC dialect's decimal hash" } else { "a hexadecimal hash" };
    Ok((base_id(line, id)?, line.number(hash, radix, what)?))
}

/// Some releases of the upstream generator write `@` for the comma.
pub(super) fn is_site_separator(byte: &u8) -> bool {
    b",@".contains(byte)
}

/// `ID,CALL`.
pub(super) fn site(line: Line, word: &[u8]) -> Result<Site> {
    let at = word.iter().position(is_site_separator).ok_or_else(|| line.expected("`ID,CALL`", word))?;
    Ok(Site { block: block_id(line, &word[..at])?, call: line.number(&word[at + 1..], 10, "a call number")? })
}

/// `ID,CALL` and `NAME,ID,CALL`.
pub(super) fn prefetch_hint(line: Line, from: &[u8], to: &[u8]) -> Result<PrefetchHint> {
    let function = to.rsplitn(3, is_site_separator).nth(2).filter(|name| !name.is_empty());
    let function = function.ok_or_else(|| line.expected("`NAME,ID,CALL`", to))?;
    Ok(PrefetchHint {
        site: site(line, from)?,
        function: function.into(),
        target: site(line, &to[function.len() + 1..])?,
    })
}
