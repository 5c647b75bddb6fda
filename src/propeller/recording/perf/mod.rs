//! `perf.data`, in file or pipe form and with or without compression, read in one pass.
//!
//! The linux-perf-data crate is no help here: it drops branch stacks, takes a cut pipe for a whole
//! one, and allocates whatever sizes a header claims.

mod event;
mod queue;
mod records;

use std::io::{self, Read};

use records::Records;

use super::Recording;
use crate::cursor::{Cursor, Region};
use crate::limits::propeller::PERF_HEADER;
use crate::{Code, Diagnostic, Result};

const MAGIC: &[u8] = b"PERFILE2";
const BIG_ENDIAN_MAGIC: &[u8] = b"2ELIFREP";
const PIPE_HEADER: u64 = 16;
const FILE_HEADER: u64 = 104;
const BUILD_ID_FEATURE: u32 = 2;

pub(super) fn recognizes(opening: &[u8]) -> bool {
    opening.starts_with(MAGIC) || opening.starts_with(BIG_ENDIAN_MAGIC)
}

struct Stream<R> {
    inner: R,
    position: u64,
}

impl<R: Read> Stream<R> {
    fn error(&self, section: &'static str, code: Code, message: String) -> Diagnostic {
        Diagnostic::new(code, message).at(Region::file(section).place(self.position as usize))
    }

    /// Copies the next `length` bytes, or fails.
    fn copy(&mut self, length: u64, section: &'static str, out: &mut impl io::Write) -> Result<()> {
        let copied = io::copy(&mut self.inner.by_ref().take(length), out)?;
        if copied < length {
            let message = format!("expected {length} bytes, found the end after {copied}");
            return Err(self.error(section, Code::Truncated, message).with_help(CUT_SHORT));
        }
        self.position += length;
        Ok(())
    }

    fn header_bytes(&mut self, length: u64, section: &'static str, out: &mut Vec<u8>) -> Result<()> {
        if let claimed = length.saturating_add(out.len() as u64)
            && claimed > PERF_HEADER
        {
            let message = format!("it claims {claimed} bytes, past the limit of {} MiB", PERF_HEADER >> 20);
            return Err(self.error(section, Code::Limit, message));
        }
        self.copy(length, section, out)
    }

    fn distance_to(&self, offset: u64, section: &'static str) -> Result<u64> {
        let message = || format!("it starts at offset {offset}, inside an earlier section");
        offset.checked_sub(self.position).ok_or_else(|| self.error(section, Code::BadSectionTable, message()))
    }

    /// Reads records up to the offset `end`, or in a pipe to the end.
    fn records(&mut self, end: Option<u64>, records: &mut Records) -> Result<()> {
        const BLOCK: u64 = 256 << 10;
        let mut pending = Vec::new();
        loop {
            let wanted = end.map_or(BLOCK, |end| BLOCK.min(end - self.position));
            let count = self.inner.by_ref().take(wanted).read_to_end(&mut pending)?;
            self.position += count as u64;
            let region =
                Region { section: "perf records", start: Some(self.position as usize - pending.len()) };
            if count == 0 {
                if pending.is_empty()
                    && records.is_between_records()
                    && end.is_none_or(|end| end == self.position)
                {
                    return Ok(());
                }
                let cursor = Cursor::new(&pending, region);
                return Err(cursor.truncated("a whole record").with_help(CUT_SHORT));
            }
            let used = records.consume(&pending, region)?;
            pending.drain(..used);
        }
    }
}

const CUT_SHORT: &str = "the recording is cut short; let `perf record` finish, and copy all of it";

/// The offset and the size of a section.
fn extent(cursor: &mut Cursor) -> Result<(u64, u64)> {
    let (at, offset, size) = (cursor.position(), cursor.u64()?, cursor.u64()?);
    let fits = offset.checked_add(size).map(|_| (offset, size));
    fits.ok_or_else(|| cursor.error_at(at, Code::BadNumber, "found a section that ends past the last offset"))
}

pub(super) fn read(inner: impl Read) -> Result<Recording> {
    const HEADER: &str = "perf header";
    let (mut stream, mut head, mut records) = (Stream { inner, position: 0 }, Vec::new(), Records::new());
    stream.copy(PIPE_HEADER, HEADER, &mut head)?;
    let mut cursor = Cursor::new(&head, Region::file(HEADER));
    if cursor.take(MAGIC.len())? != MAGIC {
        return Err(cursor
            .error_at(0, Code::UnsupportedVersion, "the recording is big-endian")
            .with_help(AS_TEXT));
    }
    if cursor.u64()? == PIPE_HEADER {
        stream.records(None, &mut records)?;
        return records.finish();
    }

    stream.copy(FILE_HEADER - PIPE_HEADER, HEADER, &mut head)?;
    let fields = head.clone();
    let mut cursor = Cursor::new(&fields, Region::file(HEADER));
    cursor.take(PIPE_HEADER as usize)?;
    let (attribute_size, attributes, data) = (cursor.u64()?, extent(&mut cursor)?, extent(&mut cursor)?);
    let (_event_types, features) =
        (cursor.take(16)?, [cursor.u64()?, cursor.u64()?, cursor.u64()?, cursor.u64()?]);
    if data.1 == 0 {
        return Err(cursor
            .error_at(48, Code::Truncated, "the header says that there are no records")
            .with_help(CUT_SHORT));
    }
    stream.header_bytes(stream.distance_to(data.0, "perf records")?, HEADER, &mut head)?;
    read_attributes(&head, attributes, attribute_size, &mut records)?;
    stream.records(Some(data.0 + data.1), &mut records)?;

    const FEATURES: &str = "perf features";
    let (mut table, start) = (Vec::new(), Some(stream.position as usize));
    let count: u32 = features.iter().map(|bits| bits.count_ones()).sum();
    stream.copy(16 * u64::from(count), FEATURES, &mut table)?;
    let mut cursor = Cursor::new(&table, Region { section: FEATURES, start });
    let sections = (0..count).map(|_| extent(&mut cursor)).collect::<Result<Vec<_>>>()?;
    if features[0] >> BUILD_ID_FEATURE & 1 != 0 {
        const BUILD_IDS: &str = "perf build ids";
        let (offset, size) = sections[(features[0] & ((1 << BUILD_ID_FEATURE) - 1)).count_ones() as usize];
        let mut ids = Vec::new();
        stream.copy(stream.distance_to(offset, BUILD_IDS)?, FEATURES, &mut io::sink())?;
        stream.header_bytes(size, BUILD_IDS, &mut ids)?;
        records
            .build_id_table(Cursor::new(&ids, Region { section: BUILD_IDS, start: Some(offset as usize) }))?;
    }
    let end = sections.iter().map(|(offset, size)| offset + size).max().unwrap_or(0);
    stream.copy(end.saturating_sub(stream.position), FEATURES, &mut io::sink())?;
    records.finish()
}

const AS_TEXT: &str = "pass the output of `perf script -F pid,brstack --show-mmap-events` instead";

/// Each entry is an event's attributes, then the extent of its ids. `head` is all before the records.
fn read_attributes(head: &[u8], table: (u64, u64), entry_size: u64, records: &mut Records) -> Result<()> {
    let section = |(offset, size): (u64, u64)| {
        let bytes = head.get(offset as usize..(offset + size) as usize).ok_or_else(|| {
            Diagnostic::new(
                Code::BadSectionTable,
                format!("the events at offset {offset} do not precede the records"),
            )
            .at(Region::file("perf header").place(24))
            .with_help(AS_TEXT)
        })?;
        Ok::<_, Diagnostic>(Cursor::new(
            bytes,
            Region { section: "perf events", start: Some(offset as usize) },
        ))
    };
    let (mut entries, mut id_bytes) = (section(table)?, 0);
    while !entries.is_done() {
        let attributes = entries.take(entry_size.saturating_sub(16) as usize)?;
        let ids = section(extent(&mut entries)?)?;
        id_bytes += ids.rest().len();
        if id_bytes > head.len() {
            return Err(entries.error(Code::BadSectionTable, "the events' lists of ids overlap"));
        }
        records.events.add(attributes, ids.rest());
    }
    Ok(())
}
