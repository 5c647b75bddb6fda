//! The tables that records refer to by index: names and calling contexts. Also the symbol list.

use std::io::{self, Write};

use super::eytzinger::{Eytzinger, arrange};
use super::record::{read_short_location, write_location};
use super::sections::{Section, flag};
use crate::cursor::{Cursor, Region};
use crate::sample::model::{Frame, NameId};
use crate::sample::name::{Guid, Name};
use crate::sample::symbols::Symbols;
use crate::table::Table;
use crate::{Code, Result, leb128};

#[derive(Clone, Copy)]
pub(super) enum NameEncoding {
    Strings,
    FixedGuids,
    Eytzinger,
    /// Old files only.
    Leb128Guids,
}

impl NameEncoding {
    pub fn of(section: Section) -> Self {
        match (section.has(flag::NAMES_FIXED_LENGTH), section.has(flag::NAMES_MD5)) {
            _ if section.has(flag::NAMES_EYTZINGER) => Self::Eytzinger,
            (true, _) => Self::FixedGuids,
            (false, true) => Self::Leb128Guids,
            (false, false) => Self::Strings,
        }
    }
}

/// Of an Eytzinger name table: the functions of the main section of records, those of the flat section,
/// and all other names.
pub(super) type Parts<T> = [T; 3];

/// Finds names in the bytes of a name table, which it does not copy.
pub(super) enum NameTable {
    /// Where each string starts, and then where the last one ends.
    Strings(Vec<usize>),
    FixedGuids {
        start: usize,
        count: usize,
        /// If it is in Eytzinger order, the lengths of its [`Parts`].
        parts: Option<Parts<usize>>,
    },
    Guids(Vec<Guid>),
}

impl NameTable {
    pub const EMPTY: Self = Self::Guids(Vec::new());

    pub fn read(cursor: &mut Cursor, encoding: NameEncoding) -> Result<Self> {
        Ok(match encoding {
            NameEncoding::Strings => {
                let count = cursor.count(1, "names")?;
                let mut starts = vec![cursor.position()];
                for _ in 0..count {
                    cursor.string()?;
                    starts.push(cursor.position());
                }
                Self::Strings(starts)
            }
            NameEncoding::FixedGuids => {
                let (count, start) = (cursor.count(size_of::<Guid>(), "GUIDs")?, cursor.position());
                cursor.take(count * size_of::<Guid>())?;
                Self::FixedGuids { start, count, parts: None }
            }
            NameEncoding::Eytzinger => {
                let mut length = || cursor.count(size_of::<Guid>(), "GUIDs");
                let parts = [length()?, length()?, length()?];
                let (count, start) = (parts.iter().sum(), cursor.position());
                cursor.take(count * size_of::<Guid>())?;
                Self::FixedGuids { start, count, parts: Some(parts) }
            }
            NameEncoding::Leb128Guids => Self::Guids(
                (0..cursor.count(1, "GUIDs")?).map(|_| cursor.number().map(Guid)).collect::<Result<_>>()?,
            ),
        })
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Strings(starts) => starts.len() - 1,
            Self::FixedGuids { count, .. } => *count,
            Self::Guids(guids) => guids.len(),
        }
    }

    /// Name `id` of the table that was read from `bytes`.
    #[inline(always)]
    pub fn get<'a>(&self, bytes: &'a [u8], id: NameId) -> Name<'a> {
        match self {
            Self::Strings(starts) => Name::Text(&bytes[starts[id.index()]..starts[id.index() + 1] - 1]),
            Self::FixedGuids { start, .. } => {
                Name::Guid(Guid(u64::from_le_bytes(bytes[*start..].as_chunks().0[id.index()])))
            }
            Self::Guids(guids) => Name::Guid(guids[id.index()]),
        }
    }

    /// Each of the [`Parts`] and the number of its first name, or nothing if the table is of another kind.
    pub fn eytzinger_parts<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = (usize, Eytzinger<'a>)> {
        let (start, parts) = match *self {
            Self::FixedGuids { start, parts, .. } => (start, parts),
            _ => (0, None),
        };
        parts.into_iter().flatten().scan(0, move |next, length| {
            let first = std::mem::replace(next, *next + length);
            Some((first, Eytzinger(&bytes[start..].as_chunks().0[first..*next])))
        })
    }

    pub fn check_order(&self, bytes: &[u8], region: Region) -> Result<()> {
        let position = |name: usize| bytes.len() - size_of::<Guid>() * (self.len() - name);
        self.eytzinger_parts(bytes).try_for_each(|(first, part)| part.check(region, position(first)))
    }

    pub fn iter<'a>(&self, bytes: &'a [u8]) -> impl ExactSizeIterator<Item = Name<'a>> {
        (0..self.len() as u32).map(move |id| self.get(bytes, NameId(id)))
    }
}

/// Writes a table of strings, in which a GUID becomes its decimal digits.
pub(super) fn write_strings(names: &[Name], out: &mut impl Write) -> io::Result<()> {
    let mut count = Vec::new();
    leb128::write(&mut count, names.len() as u64);
    out.write_all(&count)?;
    names.iter().try_for_each(|name| match name {
        Name::Text(text) => out.write_all(text).and_then(|()| out.write_all(&[0])),
        Name::Guid(guid) => write!(out, "{guid}\0"),
    })
}

/// Writes the `lengths` of a table's parts, and then its GUIDs.
pub(super) fn write_guids(lengths: &[usize], guids: &[Guid]) -> Vec<u8> {
    let mut out = Vec::new();
    lengths.iter().for_each(|&length| leb128::write(&mut out, length as u64));
    out.extend(guids.iter().flat_map(|guid| guid.0.to_le_bytes()));
    out
}

pub(super) fn context_count(cursor: &mut Cursor) -> Result<usize> {
    cursor.count(1, "contexts")
}

pub(super) fn read_contexts(cursor: &mut Cursor, names: usize) -> Result<Table<Frame>> {
    let (mut contexts, mut frames) = (Table::default(), Vec::new());
    for _ in 0..context_count(cursor)? {
        let start = cursor.position();
        frames.clear();
        for _ in 0..cursor.small()? {
            frames.push(Frame { name: NameId(cursor.index(names)?), location: read_short_location(cursor)? });
        }
        if frames.is_empty() {
            return Err(cursor.error_at(start, Code::BadRecord, "found a context without frames"));
        }
        contexts.push(&frames);
    }
    Ok(contexts)
}

pub(super) fn write_contexts(contexts: &[&[Frame]], index_of: impl Fn(NameId) -> u32) -> Vec<u8> {
    let mut out = Vec::new();
    leb128::write(&mut out, contexts.len() as u64);
    for frames in contexts {
        leb128::write(&mut out, frames.len() as u64);
        for frame in *frames {
            leb128::write(&mut out, index_of(frame.name).into());
            write_location(&mut out, frame.location);
        }
    }
    out
}

pub(super) fn read_symbols(cursor: &mut Cursor, is_md5: bool, symbols: &mut Symbols) -> Result<()> {
    if is_md5 {
        let guids =
            Eytzinger(cursor.take(cursor.rest().len().next_multiple_of(size_of::<Guid>()))?.as_chunks().0);
        guids.check(cursor.region, 0)?;
        symbols.guids.extend(guids.sorted());
    }
    while !cursor.is_done() {
        // A run of NULs would otherwise cost a table entry for each byte.
        symbols.names.push_unless_last(cursor.string()?);
    }
    Ok(())
}

pub(super) fn write_symbol_guids(symbols: &Symbols) -> Vec<u8> {
    write_guids(&[], &arrange(&symbols.hashed()))
}

pub(super) fn write_symbols(symbols: &Table<u8>) -> Vec<u8> {
    let mut out = Vec::with_capacity(symbols.items().len() + symbols.len());
    for symbol in symbols.iter() {
        out.extend_from_slice(symbol);
        out.push(0);
    }
    out
}
