//! The events of a recording, whose attributes decide which fields its records have.

use foldhash::HashMap;

use crate::Result;
use crate::cursor::Cursor;

const IP: u64 = 1 << 0;
const TID: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const ADDR: u64 = 1 << 3;
const READ: u64 = 1 << 4;
const CALLCHAIN: u64 = 1 << 5;
const ID: u64 = 1 << 6;
const CPU: u64 = 1 << 7;
const PERIOD: u64 = 1 << 8;
const STREAM_ID: u64 = 1 << 9;
const RAW: u64 = 1 << 10;
const BRANCH_STACK: u64 = 1 << 11;
const IDENTIFIER: u64 = 1 << 16;

const READ_TIMES: u64 = 0b11;
const READ_ID_AND_LOST: u64 = 0b1_0100;
const READ_GROUP: u64 = 1 << 3;
const SAMPLE_ID_ALL: u64 = 1 << 18;
const ANY_BRANCH: u64 = 1 << 3;
const HARDWARE_INDEX: u64 = 1 << 17;

/// From, to, and flags.
pub(super) const BRANCH_BYTES: usize = 24;

#[derive(Clone, Copy, Default)]
pub(super) struct Event {
    fields: u64,
    read_format: u64,
    flags: u64,
    branch_filter: u64,
}

#[derive(Default)]
pub(super) struct Events {
    all: Vec<Event>,
    by_id: HashMap<u64, Event>,
}

pub(super) struct Sample<'a> {
    pub process: Option<i32>,
    pub time: u64,
    pub branches: &'a [u8],
}

fn word(bytes: &[u8], index: usize) -> Option<u64> {
    bytes.as_chunks().0.get(index).copied().map(u64::from_le_bytes)
}

fn word_from_end(bytes: &[u8], index: usize) -> Option<u64> {
    bytes.as_rchunks().1.iter().nth_back(index).copied().map(u64::from_le_bytes)
}

impl Events {
    /// Older kernels have shorter attributes, and what they lack is 0.
    pub fn add(&mut self, attributes: &[u8], ids: &[u8]) {
        let [fields, read_format, flags, branch_filter] =
            [3, 4, 5, 9].map(|index| word(attributes, index).unwrap_or(0));
        let event = Event { fields, read_format, flags, branch_filter };
        self.all.push(event);
        self.by_id.extend(ids.as_chunks().0.iter().map(|&id| (u64::from_le_bytes(id), event)));
    }

    /// Whether there are stacks, but with only some kinds of branch, so that runs cannot be told.
    pub fn are_filtered(&self) -> bool {
        self.all.iter().any(|event| event.has(BRANCH_STACK))
            && !self.all.iter().any(|event| event.has_whole_stacks())
    }

    /// perf makes sure that every event has its id where the first has.
    fn of(&self, id: impl FnOnce(Event) -> Option<u64>) -> Event {
        match self.all[..] {
            [] => Event::default(),
            [only] => only,
            [first, ..] => id(first).and_then(|id| self.by_id.get(&id).copied()).unwrap_or(first),
        }
    }

    /// `None` if the sample has no usable stack.
    pub fn sample<'a>(&self, body: &mut Cursor<'a>) -> Result<Option<Sample<'a>>> {
        let id = |first: Event| match (first.has(IDENTIFIER), first.has(ID)) {
            (true, _) => word(body.rest(), 0),
            (_, has_id) => word(body.rest(), first.words(IP | TID | TIME | ADDR)).filter(|_| has_id),
        };
        let event = self.of(id);
        event.has_whole_stacks().then(|| event.sample(body)).transpose()
    }

    /// The time of a record that is no sample, or 0.
    pub fn time(&self, body: &[u8]) -> u64 {
        let id = |first: Event| match (first.has(IDENTIFIER), first.has(ID)) {
            (true, _) => word_from_end(body, 0),
            (_, has_id) => word_from_end(body, first.words(STREAM_ID | CPU)).filter(|_| has_id),
        };
        let event = self.of(id);
        let time = word_from_end(body, event.words(ID | STREAM_ID | CPU | IDENTIFIER));
        time.filter(|_| event.has(TIME) && event.flags & SAMPLE_ID_ALL != 0).unwrap_or(0)
    }
}

impl Event {
    fn has(self, field: u64) -> bool {
        self.fields & field != 0
    }

    fn has_whole_stacks(self) -> bool {
        self.has(BRANCH_STACK) && self.branch_filter & ANY_BRANCH != 0
    }

    /// How many of these one-word fields it has.
    fn words(self, fields: u64) -> usize {
        (self.fields & fields).count_ones() as usize
    }

    fn sample<'a>(self, body: &mut Cursor<'a>) -> Result<Sample<'a>> {
        let skip =
            |body: &mut Cursor<'a>, count: u64, size: usize| body.take((count as usize).saturating_mul(size));
        body.take(8 * self.words(IDENTIFIER | IP))?;
        let process = self.has(TID).then(|| body.u64()).transpose()?.map(|both| both as i32);
        let time = if self.has(TIME) { body.u64()? } else { 0 };
        body.take(8 * self.words(ADDR | ID | STREAM_ID | CPU | PERIOD))?;
        if self.has(READ) {
            let values = if self.read_format & READ_GROUP != 0 { body.u64()? } else { 1 };
            skip(body, (self.read_format & READ_TIMES).count_ones().into(), 8)?;
            skip(body, values, 8 + 8 * (self.read_format & READ_ID_AND_LOST).count_ones() as usize)?;
        }
        if self.has(CALLCHAIN) {
            let frames = body.u64()?;
            skip(body, frames, 8)?;
        }
        if self.has(RAW) {
            let bytes = body.u32()?;
            skip(body, bytes.into(), 1)?;
        }
        let branches = body.u64()?;
        skip(body, (self.branch_filter & HARDWARE_INDEX != 0).into(), 8)?;
        Ok(Sample { process, time, branches: skip(body, branches, BRANCH_BYTES)? })
    }
}
