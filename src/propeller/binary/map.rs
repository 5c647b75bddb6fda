//! The `.llvm_bb_addr_map` section: where each block of each function lies.

use std::ops::Range;

use smallvec::SmallVec;

use crate::cursor::{Cursor, Region};
use crate::{Code, Result};

const ENTRY_COUNT: u16 = 0x01;
const FREQUENCIES: u16 = 0x02;
pub(crate) const SUCCESSORS: u16 = 0x04;
const SEVERAL_PARTS: u16 = 0x08;
const NO_BLOCKS: u16 = 0x10;
const CALL_ENDS: u16 = 0x20;
pub(crate) const HASHES: u16 = 0x40;
const PROFILE_COUNTS: u16 = 0x80;

/// One function of an address map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// From 2 to 5.
    pub version: u8,
    /// Which optional fields it has, as bits.
    pub features: u16,
    /// Its contiguous parts. The first holds the entry.
    pub parts: SmallVec<[Part; 1]>,
    /// The blocks of all parts, in order. A clone has the id of its original.
    pub blocks: Vec<Block>,
    /// The compiler's count of calls to it.
    pub entry_count: Option<u64>,
}

/// A run of blocks in one section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Where it starts. In a relocatable object, the upper 32 bits are the number of the section.
    pub address: u64,
    /// Its share of [`Record::blocks`].
    pub blocks: Range<usize>,
}

/// A basic block of machine code. A field that the record's features leave out is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// The compiler's number for it.
    pub id: u32,
    /// Where it starts. An empty block shares its address with the next.
    pub address: u64,
    /// Its bytes.
    pub size: u32,
    /// How it is entered and left: [`RETURNS`](Self::RETURNS) and the other bits.
    pub flags: u8,
    /// The offset of the end of each call.
    pub call_ends: SmallVec<[u32; 4]>,
    /// A digest of its instructions and its neighbours'.
    pub hash: u64,
    /// The compiler's estimate of how often it runs, relative to the others.
    pub frequency: u64,
    /// Its count in the cluster profile that the compiler was given.
    pub profile_count: u64,
    /// Where it may go.
    pub successors: SmallVec<[Successor; 2]>,
}

/// An edge of an address map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Successor {
    /// The id of the target.
    pub id: u32,
    /// The compiler's estimate, out of 2^31.
    pub probability: u32,
    /// Its count in the cluster profile that the compiler was given.
    pub profile_count: u64,
}

impl Block {
    /// It ends in a return or a tail call.
    pub const RETURNS: u8 = 1;
    /// It ends in a tail call.
    pub const TAIL_CALLS: u8 = 2;
    /// Exceptions land here.
    pub const LANDING_PAD: u8 = 4;
    /// It can run on into the next block.
    pub const FALLS_THROUGH: u8 = 8;
    /// It ends in an indirect jump.
    pub const INDIRECT: u8 = 16;

    /// Whether it has any of the bits of `flags`.
    pub fn is(&self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        self.address + u64::from(self.size)
    }
}

impl Record {
    /// Whether the blocks have ids, addresses and sizes.
    pub fn has_blocks(&self) -> bool {
        self.features & NO_BLOCKS == 0 && !self.blocks.is_empty()
    }

    /// Whether the blocks have hashes.
    pub fn has_hashes(&self) -> bool {
        self.features & HASHES != 0
    }

    /// Whether the blocks have successors.
    pub fn has_successors(&self) -> bool {
        self.features & SUCCESSORS != 0
    }
}

/// What the ELF file around a section decides.
pub(crate) struct Encoding<'a> {
    pub is_64_bit: bool,
    pub is_big_endian: bool,
    /// Makes an address of the value that stands at an offset in the section.
    pub relocate: &'a dyn Fn(usize, u64) -> Option<u64>,
}

/// Reads a section on its own, as `objcopy --dump-section` takes it from a linked 64-bit little-endian file.
pub fn read_section(section: &[u8]) -> Result<Vec<Record>> {
    let encoding = Encoding { is_64_bit: true, is_big_endian: false, relocate: &|_, address| Some(address) };
    read(Cursor::new(section, Region::file("address map")), &encoding)
}

/// Records have no lengths, so one fault makes the rest of the section unreadable.
pub(crate) fn read(mut cursor: Cursor, encoding: &Encoding) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    while !cursor.is_done() {
        records.push(encoding.record(&mut cursor)?);
    }
    Ok(records)
}

impl Encoding<'_> {
    fn fixed(&self, cursor: &mut Cursor, width: usize) -> Result<u64> {
        let (bytes, add) = (cursor.take(width)?.iter(), |sum, &byte| sum << 8 | u64::from(byte));
        Ok(if self.is_big_endian { bytes.fold(0, add) } else { bytes.rfold(0, add) })
    }

    fn version_and_features(&self, cursor: &mut Cursor) -> Result<(u8, u16)> {
        let (start, version) = (cursor.position(), self.fixed(cursor, 1)? as u8);
        let unsupported =
            |cursor: &Cursor, message| Err(cursor.error_at(start, Code::UnsupportedVersion, message));
        let known = match version {
            2 => CALL_ENDS - 1,
            3 => HASHES - 1,
            4 => PROFILE_COUNTS - 1,
            5 => 2 * PROFILE_COUNTS - 1,
            _ => {
                return unsupported(
                    cursor,
                    format!("found version {version}; versions 2 to 5 are supported"),
                );
            }
        };
        let features = self.fixed(cursor, if version < 5 { 1 } else { 2 })? as u16;
        match features & !known {
            0 => Ok((version, features)),
            unknown => unsupported(
                cursor,
                format!("found the feature bits {unknown:#x}, unknown in version {version}"),
            ),
        }
    }

    fn record(&self, cursor: &mut Cursor) -> Result<Record> {
        let (version, features) = self.version_and_features(cursor)?;
        let has = |feature: u16| features & feature != 0;
        let mut record =
            Record { version, features, parts: SmallVec::new(), blocks: Vec::new(), entry_count: None };
        let part_count = if has(SEVERAL_PARTS) { cursor.count(5, "address ranges")? } else { 1 };
        if part_count == 0 {
            return Err(cursor.error(Code::BadRecord, "found a function with no address range"));
        }
        for _ in 0..part_count {
            let at = cursor.position();
            let address = (self.relocate)(at, self.fixed(cursor, if self.is_64_bit { 8 } else { 4 })?)
                .ok_or_else(|| cursor.error_at(at, Code::BadRecord, "found an address with no relocation"))?;
            let first = record.blocks.len();
            if !has(NO_BLOCKS) {
                let (count, mut end) = (cursor.count(4, "blocks")?, address);
                record.blocks.reserve(count);
                for _ in 0..count {
                    let block = self.block(cursor, features, end)?;
                    end = block.end();
                    record.blocks.push(block);
                }
            } else if let count = cursor.small()? as usize
                && has(FREQUENCIES | SUCCESSORS)
            {
                if first + count > cursor.rest().len() {
                    return Err(cursor.truncated(&format!("estimates for {} blocks", first + count)));
                }
                record.blocks.resize(first + count, Block::default());
            }
            record.parts.push(Part { address, blocks: first..record.blocks.len() });
        }
        record.entry_count = has(ENTRY_COUNT).then(|| cursor.number()).transpose()?;
        let profile_count = |cursor: &mut Cursor| if has(PROFILE_COUNTS) { cursor.number() } else { Ok(0) };
        for block in &mut record.blocks {
            if has(FREQUENCIES) {
                (block.frequency, block.profile_count) = (cursor.number()?, profile_count(cursor)?);
            }
            for _ in 0..if has(SUCCESSORS) { cursor.count(2, "successors")? } else { 0 } {
                let (id, probability) = (cursor.small()?, cursor.small()?);
                block.successors.push(Successor { id, probability, profile_count: profile_count(cursor)? });
            }
        }
        Ok(record)
    }

    fn block(&self, cursor: &mut Cursor, features: u16, previous_end: u64) -> Result<Block> {
        let start = cursor.position();
        let too_far =
            |cursor: &Cursor| cursor.error_at(start, Code::BadNumber, "found a block past the last address");
        let (id, gap) = (cursor.small()?, cursor.small()?);
        let (mut call_ends, mut size) = (SmallVec::new(), 0u32);
        for _ in 0..if features & CALL_ENDS != 0 { cursor.count(1, "calls")? } else { 0 } {
            size = size.checked_add(cursor.small()?).ok_or_else(|| too_far(cursor))?;
            call_ends.push(size);
        }
        size = size.checked_add(cursor.small()?).ok_or_else(|| too_far(cursor))?;
        let end =
            previous_end.checked_add(u64::from(gap) + u64::from(size)).ok_or_else(|| too_far(cursor))?;
        let flags = match cursor.small()? {
            flags @ ..32 => flags as u8,
            flags => {
                return Err(cursor.error_at(
                    start,
                    Code::BadRecord,
                    format!("found the block flags {flags:#x}"),
                ));
            }
        };
        let hash = if features & HASHES != 0 { self.fixed(cursor, 8)? } else { 0 };
        Ok(Block { id, address: end - u64::from(size), size, flags, call_ends, hash, ..Block::default() })
    }
}
