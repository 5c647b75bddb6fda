//! Finds the parts of a binary file, reading none of them that it does not have to.

use std::sync::OnceLock;

use super::decoder::RecordDecoder;
use super::finder::Finders;
use super::index::Index;
use super::metadata::{Metadata, Shape};
use super::names::{NameEncoding, NameTable, context_count, read_contexts, read_symbols};
use super::record::Dialect;
use super::sections::{Section, SectionKind, SectionTable, flag, read_version};
use super::{RAW_MAGIC, summary};
use crate::cursor::{Cursor, Region};
use crate::limits::InflationBudget;
use crate::sample::model::{Frame, Traits};
use crate::sample::read::ReadOptions;
use crate::sample::summary::Summary;
use crate::sample::symbols::Symbols;
use crate::sample::write::Version;
use crate::table::Table;
use crate::{Code, Diagnostic, Result, zlib};

/// A value computed on first use, whose error is kept too.
pub(super) struct Lazy<T>(OnceLock<Result<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Lazy<T> {
    /// `compute` must start no parallel work, or a thread could steal a job that waits for this value.
    pub fn get(&self, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.0.get_or_init(compute).as_ref().map_err(Diagnostic::clone)
    }
}

/// The contents of one section, inflated on first use if they are compressed.
pub(crate) struct Payload<'a> {
    pub section: Section,
    /// The contents, or their zlib stream.
    stored: &'a [u8],
    inflated_size: Option<u64>,
    inflated: Lazy<Vec<u8>>,
}

impl<'a> Payload<'a> {
    fn plain(file: &'a [u8], section: Section) -> Self {
        Self { section, stored: &file[section.range()], inflated_size: None, inflated: Lazy::default() }
    }

    fn open(file: &'a [u8], section: Section, budget: &mut InflationBudget) -> Result<Self> {
        let plain = Self::plain(file, section);
        if !section.has(flag::COMPRESSED) {
            return Ok(plain);
        }
        let mut cursor = Cursor::new(plain.stored, plain.region());
        let (inflated_size, stream_size) = (cursor.number()?, cursor.number()?);
        let stream = cursor.rest();
        if stream_size != stream.len() as u64 {
            let message = format!(
                "the zlib stream is said to be {stream_size} bytes long, but {} follow",
                stream.len()
            );
            return Err(cursor.error(Code::BadCompression, message));
        }
        budget.charge(section.size, inflated_size).map_err(|error| error.at(section.place()))?;
        Ok(Self { stored: stream, inflated_size: Some(inflated_size), ..plain })
    }

    pub fn region(&self) -> Region {
        Region {
            section: self.section.kind.name(),
            start: self.inflated_size.is_none().then_some(self.section.offset as usize),
        }
    }

    #[inline]
    pub fn bytes(&self) -> Result<&[u8]> {
        let Some(size) = self.inflated_size else { return Ok(self.stored) };
        Ok(self
            .inflated
            .get(|| zlib::inflate(self.stored, size).map_err(|error| error.at(self.section.place())))?)
    }

    pub fn cursor(&self) -> Result<Cursor<'_>> {
        Ok(Cursor::new(self.bytes()?, self.region()))
    }

    /// Reads the whole section with `read`.
    pub fn parse<T>(&self, read: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        let mut cursor = self.cursor()?;
        let value = read(&mut cursor)?;
        cursor.expect_end().map(|()| value)
    }
}

/// A section of records and its index. The split layout has two.
pub(crate) struct Part<'a> {
    pub records: Payload<'a>,
    pub index: Option<Index<'a>>,
}

/// A raw binary or ExtBinary file.
#[derive(Default)]
pub(crate) struct Container<'a> {
    /// `None` for raw binary.
    pub table: Option<SectionTable>,
    pub traits: Traits,
    /// Whether the compiler keeps `.__uniq.` suffixes when it looks names up.
    pub keeps_unique_suffixes: bool,
    pub parts: Vec<Part<'a>>,
    /// Indexes that no records follow.
    pub spare_indexes: Vec<Index<'a>>,
    symbols: Vec<Payload<'a>>,
    summary: Option<Payload<'a>>,
    names: Option<Payload<'a>>,
    contexts: Option<Payload<'a>>,
    metadata: Option<Payload<'a>>,
    name_table: Lazy<NameTable>,
    metadata_table: Lazy<Metadata>,
    pub(super) finders: Finders,
}

impl<'a> Container<'a> {
    pub fn open(file: &'a [u8], options: &ReadOptions) -> Result<Self> {
        if file.starts_with(RAW_MAGIC) { Self::open_raw(file) } else { Self::open_ext(file, options) }
    }

    /// Raw binary is a summary, a name table and records, with nothing to say where each ends.
    fn open_raw(file: &'a [u8]) -> Result<Self> {
        let mut header = Cursor::new(file, Region::file("header"));
        header.take(RAW_MAGIC.len())?;
        read_version(&mut header, &[Version::V103])?;
        let mut start = header.position();
        let mut next = |kind: SectionKind, skip: &mut dyn FnMut(&mut Cursor) -> Result<()>| {
            let mut cursor = Cursor::new(&file[start..], Region { section: kind.name(), start: Some(start) });
            skip(&mut cursor)?;
            let section = Section { kind, flags: 0, offset: start as u64, size: cursor.position() as u64 };
            start += cursor.position();
            Ok::<_, Diagnostic>(Payload::plain(file, section))
        };
        let summary = next(SectionKind::SUMMARY, &mut |cursor| summary::read(cursor).map(drop))?;
        let name_table = Lazy::default();
        let names = next(SectionKind::NAMES, &mut |cursor| {
            name_table.get(|| NameTable::read(cursor, NameEncoding::Strings)).map(drop)
        })?;
        let records = next(SectionKind::RECORDS, &mut |cursor| cursor.take(cursor.rest().len()).map(drop))?;
        Ok(Self {
            keeps_unique_suffixes: true,
            summary: Some(summary),
            names: Some(names),
            name_table,
            parts: vec![Part { records, index: None }],
            ..Self::default()
        })
    }

    fn open_ext(file: &'a [u8], options: &ReadOptions) -> Result<Self> {
        let table = SectionTable::read(file)?;
        // LLVM ignores what follows, so a second profile there would be lost. Padding is harmless.
        if file[table.end()..].iter().any(|&byte| byte != 0) {
            return Err(table
                .trailing_bytes()
                .with_help("profiles cannot be concatenated; combine the originals with `profseal merge`"));
        }
        let mut container = Self::default();
        let mut budget = InflationBudget::new();
        let mut index = None;
        let is_ignored =
            |section: &Section| section.kind.role() == SectionKind::OFFSETS && options.ignore_index;
        let sections: Vec<Section> =
            table.filled().filter(|section| section.kind.is_known() && !is_ignored(section)).collect();
        for &section in &sections {
            section
                .check_flags(table.version)
                .and_then(|()| container.check_order(section))
                .map_err(|error| error.at(section.place()))?;
            let payload = Payload::open(file, section, &mut budget)?;
            match section.kind.role() {
                SectionKind::SUMMARY => container.summary = Some(payload),
                SectionKind::NAMES => container.names = Some(payload),
                SectionKind::CONTEXTS => container.contexts = Some(payload),
                SectionKind::METADATA => container.metadata = Some(payload),
                SectionKind::SYMBOLS => container.symbols.push(payload),
                SectionKind::OFFSETS => container.spare_indexes.extend(index.replace(Index::new(payload))),
                _ => container.parts.push(Part { records: payload, index: index.take() }),
            }
        }
        container.spare_indexes.extend(index);
        container.keeps_unique_suffixes = has(&container.names, flag::NAMES_UNIQUE);
        container.traits = container.read_traits();
        if container.traits.context_sensitive
            && let Some(by_guid) = sections.iter().find(|section| section.finds_by_guid())
        {
            let table = if by_guid.has(flag::OFFSETS_HASHED) { "a hash" } else { "an Eytzinger" };
            let message = format!("found {table} table in a context-sensitive profile");
            return Err(Diagnostic::new(Code::BadIndex, message).at(by_guid.place()));
        }
        container.table = Some(table);
        Ok(container)
    }

    /// LLVM handles sections in table order, so each must follow those that it depends on.
    fn check_order(&self, section: Section) -> Result<()> {
        let has_records = !self.parts.is_empty();
        let is_cs = has(&self.summary, flag::SUMMARY_CONTEXTS);
        let problem = match section.kind.role() {
            SectionKind::SUMMARY if self.summary.is_some() => "is the second of its kind",
            SectionKind::CONTEXTS if self.contexts.is_some() => "is the second of its kind",
            SectionKind::METADATA if self.metadata.is_some() => "is the second of its kind",
            SectionKind::NAMES if has_records => "comes after the function records",
            SectionKind::SUMMARY
                if has_records && section.has(flag::SUMMARY_CONTEXTS | flag::SUMMARY_VTABLES) =>
            {
                "comes after the function records, which its flags describe"
            }
            SectionKind::RECORDS | SectionKind::METADATA if self.names.is_none() => {
                "comes before any name table"
            }
            SectionKind::RECORDS | SectionKind::METADATA if is_cs && self.contexts.is_none() => {
                "comes before any context table"
            }
            SectionKind::RECORDS if self.metadata.is_some() => "comes after the function metadata",
            _ => return Ok(()),
        };
        Err(Diagnostic::new(Code::BadSectionTable, format!("in the section table, this section {problem}")))
    }

    fn read_traits(&self) -> Traits {
        let md5 = has(&self.names, flag::NAMES_MD5 | flag::NAMES_FIXED_LENGTH);
        Traits {
            context_sensitive: has(&self.summary, flag::SUMMARY_CONTEXTS),
            probe_based: has(&self.metadata, flag::METADATA_CHECKSUMS),
            pre_inlined: has(&self.summary, flag::SUMMARY_PRE_INLINED),
            fs_discriminators: has(&self.summary, flag::SUMMARY_FS),
            partial: has(&self.summary, flag::SUMMARY_PARTIAL),
            md5,
            unique_suffixes: md5 && self.keeps_unique_suffixes,
        }
    }

    pub fn has_vtables(&self) -> bool {
        has(&self.summary, flag::SUMMARY_VTABLES)
    }

    /// The summary as the file states it.
    pub fn summary(&self) -> Result<Option<Summary>> {
        self.summary.as_ref().map(|payload| payload.parse(summary::read)).transpose()
    }

    /// Whether that is the summary of a larger profile, which this one was cut from.
    pub fn is_slice(&self) -> bool {
        has(&self.summary, flag::SUMMARY_SLICE)
    }

    pub fn read_symbols(&self) -> Result<Symbols> {
        let mut symbols = Symbols::default();
        for list in &self.symbols {
            list.parse(|cursor| read_symbols(cursor, list.section.has(flag::SYMBOLS_MD5), &mut symbols))?;
        }
        Ok(symbols)
    }

    /// Fails if the name table is to be searched in place, and is not in the order for that.
    pub(super) fn check_name_order(&self) -> Result<()> {
        let (table, bytes) = self.names()?;
        self.names.iter().try_for_each(|payload| table.check_order(bytes, payload.region()))
    }

    pub fn names_section(&self) -> Option<Section> {
        self.names.as_ref().map(|payload| payload.section)
    }

    /// The name table, and the bytes that it points into.
    pub(super) fn names(&self) -> Result<(&NameTable, &[u8])> {
        let Some(payload) = &self.names else {
            return Ok((self.name_table.get(|| Ok(NameTable::EMPTY))?, &[]));
        };
        let encoding = NameEncoding::of(payload.section);
        Ok((
            self.name_table.get(|| payload.parse(|cursor| NameTable::read(cursor, encoding)))?,
            payload.bytes()?,
        ))
    }

    pub(super) fn read_contexts(&self) -> Result<Table<Frame>> {
        let read = |payload: &Payload| payload.parse(|cursor| read_contexts(cursor, self.names()?.0.len()));
        self.contexts.as_ref().map_or(Ok(Table::default()), read)
    }

    /// How many keys records may use.
    pub(super) fn key_count(&self) -> Result<usize> {
        match &self.contexts {
            _ if !self.traits.context_sensitive => Ok(self.names()?.0.len()),
            Some(payload) => context_count(&mut payload.cursor()?),
            None => Ok(0),
        }
    }

    /// Reads the tables that decoding a record needs.
    pub(super) fn decoder(&self) -> Result<RecordDecoder<'_>> {
        let (names, keys) = (self.names()?.0.len(), self.key_count()?);
        let metadata = self.metadata_table.get(|| {
            let Some(payload) = &self.metadata else { return Ok(Metadata::default()) };
            let shape = Shape {
                checksums: self.traits.probe_based,
                attributes: payload.section.has(flag::METADATA_ATTRIBUTES),
                inlinees: !self.traits.context_sensitive,
            };
            Metadata::scan(payload.cursor()?, shape, keys, names)
        })?;
        let metadata_bytes = self.metadata.as_ref().map_or(Ok(&[][..]), Payload::bytes)?;
        let dialect = Dialect { vtables: self.has_vtables(), names };
        Ok(RecordDecoder { keys, dialect, metadata, metadata_bytes, skipped_blocks: OnceLock::new() })
    }
}

fn has(payload: &Option<Payload>, flags: u64) -> bool {
    payload.as_ref().is_some_and(|payload| payload.section.has(flags))
}
