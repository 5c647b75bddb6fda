//! Lays ExtBinary's sections out in a file.

use std::io::{self, Write};

use super::encode::Pieces;
use super::hash_index;
use super::index::{write_list, write_slots};
use super::names::write_strings;
use super::sections::{Section, SectionKind, SectionTable, flag};
use super::usage::Usage;
use crate::limits::InflationBudget;
use crate::sample::model::Key;
use crate::sample::name::{Guid, Name};
use crate::sample::write::{Version, WriteOptions};
use crate::stream::ByteCount;
use crate::{Result, leb128, zlib};

/// The order of the section table, in which each section follows those that it depends on. The split
/// layout has a second, flat pair of offsets and records after the first, and no contexts.
const TABLE_ORDER: [(SectionKind, bool); 9] = [
    (SectionKind::SUMMARY, false),
    (SectionKind::NAMES, false),
    (SectionKind::CONTEXTS, false),
    (SectionKind::OFFSETS, false),
    (SectionKind::RECORDS, false),
    (SectionKind::OFFSETS, true),
    (SectionKind::RECORDS, true),
    (SectionKind::SYMBOLS, false),
    (SectionKind::METADATA, false),
];

/// An ExtBinary file. Sections are added in their physical order.
pub(super) struct Assembly<'a> {
    options: &'a WriteOptions,
    names: &'a [Name<'a>],
    context_sensitive: bool,
    table: Vec<Section>,
    pieces: Pieces,
    /// The piece before which the names go, as strings. They can be half of a file, and are not copied.
    strings_at: Option<usize>,
    size: u64,
    inflation: InflationBudget,
}

impl<'a> Assembly<'a> {
    pub fn new(options: &'a WriteOptions, usage: &'a Usage, context_sensitive: bool) -> Self {
        let size = SectionTable::header_size(if options.split_layout { 8 } else { 7 }) as u64;
        Self {
            options,
            names: &usage.names,
            context_sensitive,
            table: Vec::new(),
            pieces: Vec::new(),
            strings_at: None,
            size,
            inflation: InflationBudget::new(),
        }
    }

    pub fn section(&mut self, kind: SectionKind, flags: u64, payload: Pieces) -> Result<()> {
        let (flags, stored) = if self.options.compress {
            (flags | flag::COMPRESSED, self.compress(payload)?)
        } else {
            (flags, payload)
        };
        self.place(kind, flags, stored);
        Ok(())
    }

    /// Adds the name table, as strings.
    pub fn strings(&mut self, flags: u64) -> Result<()> {
        if self.options.compress {
            let mut table = Vec::new();
            write_strings(self.names, &mut table)?;
            return self.section(SectionKind::NAMES, flags, vec![table]);
        }
        let mut size = ByteCount::default();
        write_strings(self.names, &mut size)?;
        self.strings_at = Some(self.pieces.len());
        self.declare(SectionKind::NAMES, flags, size.0);
        Ok(())
    }

    pub fn index(&mut self, flags: u64, mut offsets: Vec<(Key, u64)>) -> Result<()> {
        if self.context_sensitive {
            offsets.sort_unstable();
            return self.section(
                SectionKind::OFFSETS,
                flags | flag::OFFSETS_ORDERED,
                vec![write_list(&offsets)],
            );
        }
        if self.options.eytzinger_tables {
            return self.section(
                SectionKind::OFFSETS,
                flags | flag::OFFSETS_EYTZINGER,
                vec![write_slots(&offsets)?],
            );
        }
        if self.options.version == Version::V103 {
            return self.section(SectionKind::OFFSETS, flags, vec![write_list(&offsets)]);
        }
        let guids =
            Guid::of_each(&offsets.iter().map(|(key, _)| self.names[key.index()]).collect::<Vec<_>>());
        let entries: Vec<(Guid, u64)> =
            guids.into_iter().zip(offsets).map(|(guid, (_, offset))| (guid, offset)).collect();
        self.place(
            SectionKind::OFFSETS,
            flags | flag::OFFSETS_HASHED,
            vec![hash_index::write(&entries, self.size)?],
        );
        Ok(())
    }

    fn compress(&mut self, payload: Pieces) -> Result<Pieces> {
        let size = total_size(&payload);
        if size == 0 {
            return Ok(payload);
        }
        let joined = payload.into_iter().reduce(|mut joined, piece| {
            joined.reserve_exact(size as usize - joined.len());
            joined.extend_from_slice(&piece);
            joined
        });
        let mut stored = zlib::deflate(&joined.unwrap_or_default());
        let mut sizes = Vec::new();
        leb128::write(&mut sizes, size);
        leb128::write(&mut sizes, total_size(&stored));
        stored.insert(0, sizes);
        self.inflation
            .charge(total_size(&stored), size)
            .map_err(|error| error.with_help("leave out --compress-all-sections"))?;
        Ok(stored)
    }

    fn place(&mut self, kind: SectionKind, flags: u64, stored: Pieces) {
        self.declare(kind, flags, total_size(&stored));
        self.pieces.extend(stored);
    }

    fn declare(&mut self, kind: SectionKind, flags: u64, size: u64) {
        self.table.push(Section { kind, flags, offset: self.size, size });
        self.size += size;
    }

    pub fn write(mut self, out: &mut impl Write) -> io::Result<()> {
        self.table.sort_by_key(|section| {
            TABLE_ORDER.iter().position(|&slot| slot == (section.kind, section.has(flag::FLAT)))
        });
        out.write_all(&SectionTable::header(self.options.version, &self.table))?;
        for (number, piece) in self.pieces.into_iter().enumerate() {
            if self.strings_at == Some(number) {
                write_strings(self.names, out)?;
            }
            out.write_all(&piece)?;
        }
        Ok(())
    }
}

fn total_size(pieces: &Pieces) -> u64 {
    pieces.iter().map(|piece| piece.len() as u64).sum()
}
