//! Unsigned LEB128. Like LLVM, we write the shortest form and read any amount of zero padding.
//!
//! The length of a sample count is unpredictable, so up to eight bytes are handled without branches.

const CONTINUE: u64 = 0x8080_8080_8080_8080;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Invalid {
    Truncated,
    TooLarge,
}

/// Returns the number at the start of `bytes`, and its length.
#[inline(always)]
pub(crate) fn read(bytes: &[u8]) -> Result<(u64, usize), Invalid> {
    if let Some(word) = bytes.first_chunk() {
        let word = u64::from_le_bytes(*word);
        let stops = !word & CONTINUE;
        if stops != 0 {
            let groups = word & (stops ^ (stops - 1)) & !CONTINUE;
            return Ok((squeeze(groups), stops.trailing_zeros() as usize / 8 + 1));
        }
    }
    read_bytewise(bytes)
}

#[cold]
fn read_bytewise(bytes: &[u8]) -> Result<(u64, usize), Invalid> {
    let mut value = 0u128;
    for (index, byte) in bytes.iter().enumerate() {
        value |= u128::from(byte & 0x7f) << (7 * index.min(10));
        let fitted = u64::try_from(value).map_err(|_| Invalid::TooLarge)?;
        if byte & 0x80 == 0 {
            return Ok((fitted, index + 1));
        }
    }
    Err(Invalid::Truncated)
}

/// Appends `value`.
#[inline(always)]
pub(crate) fn write(out: &mut Vec<u8>, value: u64) {
    if value >> 56 != 0 {
        return write_long(out, value);
    }
    let continued = (value | 1).ilog2() / 7;
    let word = spread(value) | (CONTINUE & ((1 << (8 * continued)) - 1));
    let end = out.len() + continued as usize + 1;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

#[cold]
fn write_long(out: &mut Vec<u8>, value: u64) {
    out.extend_from_slice(&(spread(value) | CONTINUE).to_le_bytes());
    write(out, value >> 56);
}

/// [`write`], for a field that is nearly always below 128.
#[inline(always)]
pub(crate) fn write_small(out: &mut Vec<u8>, value: u32) {
    if value < 0x80 { out.push(value as u8) } else { write(out, value.into()) }
}

/// Joins the low seven bits of each byte.
#[inline(always)]
fn squeeze(x: u64) -> u64 {
    let x = (x & 0x007f_007f_007f_007f) | ((x & 0x7f00_7f00_7f00_7f00) >> 1);
    let x = (x & 0x0000_3fff_0000_3fff) | ((x & 0x3fff_0000_3fff_0000) >> 2);
    (x & 0x0fff_ffff) | ((x & 0x0fff_ffff_0000_0000) >> 4)
}

/// The inverse of [`squeeze`], on the low 56 bits.
#[inline(always)]
fn spread(x: u64) -> u64 {
    let x = (x & 0x0fff_ffff) | ((x << 4) & 0x0fff_ffff_0000_0000);
    let x = (x & 0x0000_3fff_0000_3fff) | ((x << 2) & 0x3fff_0000_3fff_0000);
    (x & 0x007f_007f_007f_007f) | ((x << 1) & 0x7f00_7f00_7f00_7f00)
}
