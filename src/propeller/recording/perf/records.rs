//! The records of a `perf.data`.

use foldhash::HashMap;
use zstd_safe::{DCtx, InBuffer, OutBuffer};

use super::event::Events;
use super::queue::{Change, Queue};
use crate::cursor::{Cursor, Region};
use crate::propeller::add;
use crate::propeller::cluster::Name;
use crate::propeller::recording::Recording;
use crate::propeller::recording::stacks::{Mapping, no_stacks};
use crate::{Code, Result};

const MMAP: u32 = 1;
const LOST: u32 = 2;
const COMM: u32 = 3;
const FORK: u32 = 7;
const SAMPLE: u32 = 9;
const MMAP2: u32 = 10;
const ATTRIBUTES: u32 = 64;
const TRACING_DATA: u32 = 66;
const BUILD_ID: u32 = 67;
const FINISHED_ROUND: u32 = 68;
const AUXTRACE: u32 = 71;
const COMPRESSED: u32 = 81;
const COMPRESSED2: u32 = 83;

/// Bits of a record's `misc` field, by the kind of record.
const MMAP_IS_DATA: u16 = 1 << 13;
const COMM_IS_EXEC: u16 = 1 << 13;
const MMAP_HAS_BUILD_ID: u16 = 1 << 14;
const BUILD_ID_HAS_SIZE: u16 = 1 << 15;

const HEADER_BYTES: usize = 8;
const EXECUTABLE: u32 = 4;

pub(super) struct Records {
    pub events: Events,
    queue: Queue,
    build_ids: HashMap<Name, Vec<u8>>,
    /// The bytes of a payload that follows its record and is of no use here.
    to_skip: u64,
    /// One stream runs through all compressed records, and a record may straddle two of them.
    decompressor: Option<DCtx<'static>>,
    inflated: Vec<u8>,
}

struct Record<'a> {
    kind: u32,
    misc: u16,
    body: Cursor<'a>,
}

/// `None` if only a part of the record is there.
fn next_record<'a>(cursor: &mut Cursor<'a>) -> Result<Option<Record<'a>>> {
    let Some(&[a, b, c, d, e, f, g, h]) = cursor.rest().first_chunk() else { return Ok(None) };
    let (kind, misc, size) =
        (u32::from_le_bytes([a, b, c, d]), u16::from_le_bytes([e, f]), u16::from_le_bytes([g, h]));
    if usize::from(size) < HEADER_BYTES {
        return Err(
            cursor.error(Code::BadRecord, format!("found a record of {size} bytes, less than its header"))
        );
    }
    if cursor.rest().len() < size.into() {
        return Ok(None);
    }
    let start = cursor.region.start.map(|start| start + cursor.position() + HEADER_BYTES);
    let body = Cursor::new(&cursor.take(size.into())?[HEADER_BYTES..], Region { start, ..cursor.region });
    Ok(Some(Record { kind, misc, body }))
}

impl Records {
    pub fn new() -> Self {
        Self {
            events: Events::default(),
            queue: Queue::new(),
            build_ids: HashMap::default(),
            to_skip: 0,
            decompressor: None,
            inflated: Vec::new(),
        }
    }

    pub fn is_between_records(&self) -> bool {
        self.to_skip == 0 && self.inflated.is_empty()
    }

    /// Takes the whole records at the start of `bytes`, and returns their length.
    pub fn consume(&mut self, bytes: &[u8], region: Region) -> Result<usize> {
        let mut cursor = Cursor::new(bytes, region);
        loop {
            self.to_skip -= cursor.take(self.to_skip.min(cursor.rest().len() as u64) as usize)?.len() as u64;
            let Some(mut record) = next_record(&mut cursor)? else { return Ok(cursor.position()) };
            match (record.kind, region.start) {
                (COMPRESSED | COMPRESSED2, None) => {
                    return Err(record
                        .body
                        .error(Code::BadCompression, "found a compressed record inside another"));
                }
                (COMPRESSED, _) => self.inflate(record.body.rest(), &record.body)?,
                (COMPRESSED2, _) => {
                    let length = record.body.u64()? as usize;
                    self.inflate(record.body.clone().take(length)?, &record.body)?;
                }
                _ => self.record(record)?,
            }
        }
    }

    fn inflate(&mut self, stored: &[u8], place: &Cursor) -> Result<()> {
        const BLOCK: usize = 256 << 10;
        let (mut input, mut inflated) = (InBuffer::around(stored), std::mem::take(&mut self.inflated));
        loop {
            inflated.reserve(BLOCK);
            let (length, room) = (inflated.len(), inflated.capacity());
            let decompressor = self.decompressor.get_or_insert_with(DCtx::create);
            decompressor
                .decompress_stream(&mut OutBuffer::around_pos(&mut inflated, length), &mut input)
                .map_err(|code| {
                    place.error(
                        Code::BadCompression,
                        format!("the record is damaged: {}", zstd_safe::get_error_name(code)),
                    )
                })?;
            let is_done = input.pos() == stored.len() && inflated.len() < room;
            let used = self
                .consume(&inflated, Region { section: "compressed perf records", start: None })
                .map_err(|error| error.at(place.region.place(0)))?;
            inflated.drain(..used);
            if is_done {
                self.inflated = inflated;
                return Ok(());
            }
        }
    }

    fn record(&mut self, Record { kind, misc, mut body }: Record) -> Result<()> {
        let whole = body.rest();
        let change = match kind {
            SAMPLE => {
                self.events.sample(&mut body)?.into_iter().for_each(|sample| self.queue.push_sample(sample));
                None
            }
            MMAP | MMAP2 => mapping(kind, misc, &mut body)?.map(|mapping| Change::Map(Box::new(mapping))),
            COMM if misc & COMM_IS_EXEC != 0 => Some(Change::Exec(body.u32()? as i32)),
            FORK => Some(Change::Fork { child: body.u32()? as i32, parent: body.u32()? as i32 }),
            _ => return self.note(kind, misc, body),
        };
        change.into_iter().for_each(|change| self.queue.push(self.events.time(whole), change));
        Ok(())
    }

    /// The records that take effect at once.
    fn note(&mut self, kind: u32, misc: u16, mut body: Cursor) -> Result<()> {
        match kind {
            FINISHED_ROUND => self.queue.end_round(),
            BUILD_ID => self.build_id(misc, body)?,
            TRACING_DATA => self.to_skip = body.u32()?.into(),
            AUXTRACE => self.to_skip = body.u64()?,
            LOST => {
                let (_event, lost) = (body.u64()?, body.u64()?);
                add(&mut self.queue.stacks.lost_samples, lost);
            }
            ATTRIBUTES => {
                let size = body.clone().u64()? >> 32;
                self.events.add(body.take(size as usize)?, body.rest());
            }
            _ => {}
        }
        Ok(())
    }

    pub fn build_id_table(&mut self, mut table: Cursor) -> Result<()> {
        while !table.is_done() {
            let entry = next_record(&mut table)?.ok_or_else(|| table.truncated("a build id"))?;
            self.build_id(entry.misc, entry.body)?;
        }
        Ok(())
    }

    fn build_id(&mut self, misc: u16, mut body: Cursor) -> Result<()> {
        let (_process, id) = (body.u32()?, body.take(24)?);
        let size = if misc & BUILD_ID_HAS_SIZE != 0 { id[20].min(20) } else { 20 };
        self.build_ids.insert(body.string()?.into(), id[..size.into()].into());
        Ok(())
    }

    pub fn finish(mut self) -> Result<Recording> {
        let events = Region::file("perf header").place(0);
        if self.events.are_filtered() {
            return Err(
                no_stacks("the branch stacks have only some kinds of branch, and all are needed").at(events)
            );
        }
        self.queue.release(u64::MAX);
        self.queue.stacks.finish(&self.build_ids).map_err(|error| error.at(events))
    }
}

/// `None` if the memory holds no code.
fn mapping(kind: u32, misc: u16, body: &mut Cursor) -> Result<Option<Mapping>> {
    let (process, _thread) = (body.u32()? as i32, body.u32()?);
    let (start, length, offset) = (body.u64()?, body.u64()?, body.u64()?);
    let (mut build_id, mut is_code) = (Vec::new(), misc & MMAP_IS_DATA == 0);
    if kind == MMAP2 {
        let (file, protection, _flags) = (body.take(24)?, body.u32()?, body.u32()?);
        // perf leaves the protection of the kernel's own mappings at 0.
        is_code &= protection & EXECUTABLE != 0 || process == -1;
        if misc & MMAP_HAS_BUILD_ID != 0 {
            build_id.extend(&file[4..][..file[0].min(20).into()]);
        }
    }
    let path = body.string()?.into();
    Ok(is_code.then_some(Mapping { process, start, length, offset, path, build_id }))
}
