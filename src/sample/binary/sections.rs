//! ExtBinary's header: the version and the table of sections.

use std::fmt;
use std::ops::Range;

use super::EXT_MAGIC;
use crate::cursor::{Cursor, Region};
use crate::diagnostic::counted;
use crate::sample::write::Version;
use crate::{Code, Diagnostic, Place, Result, leb128, limits};

/// Section flags. Bits from 32 up mean something different in each kind of section.
pub(crate) mod flag {
    pub const COMPRESSED: u64 = 1 << 0;
    pub const FLAT: u64 = 1 << 1;

    pub const SUMMARY_PARTIAL: u64 = 1 << 32;
    pub const SUMMARY_CONTEXTS: u64 = 1 << 33;
    pub const SUMMARY_FS: u64 = 1 << 34;
    pub const SUMMARY_PRE_INLINED: u64 = 1 << 36;
    pub const SUMMARY_VTABLES: u64 = 1 << 37;
    /// Ours. LLVM allocates upwards from bit 32.
    pub const SUMMARY_SLICE: u64 = 1 << 63;

    pub const NAMES_MD5: u64 = 1 << 32;
    pub const NAMES_FIXED_LENGTH: u64 = 1 << 33;
    pub const NAMES_UNIQUE: u64 = 1 << 34;
    pub const NAMES_EYTZINGER: u64 = 1 << 35;

    pub const SYMBOLS_MD5: u64 = 1 << 32;

    pub const OFFSETS_ORDERED: u64 = 1 << 32;
    pub const OFFSETS_EYTZINGER: u64 = 1 << 33;
    /// Ours.
    pub const OFFSETS_HASHED: u64 = 1 << 63;

    pub const METADATA_CHECKSUMS: u64 = 1 << 32;
    pub const METADATA_ATTRIBUTES: u64 = 1 << 33;
}

/// The type of a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionKind(pub u32);

impl SectionKind {
    /// The summary, whose flags describe the whole profile.
    pub const SUMMARY: Self = Self(1);
    /// The table of names.
    pub const NAMES: Self = Self(2);
    /// The functions of the profiled binary.
    pub const SYMBOLS: Self = Self(3);
    /// The index of the records that follow it in the table.
    pub const OFFSETS: Self = Self(4);
    /// Checksums and attributes.
    pub const METADATA: Self = Self(5);
    /// The table of calling contexts.
    pub const CONTEXTS: Self = Self(6);
    /// The samples.
    pub const RECORDS: Self = Self(32);
    /// Version 105: the index of composite records.
    pub const COMPOSITE_OFFSETS: Self = Self(7);
    /// Version 105: the samples, in blocks that state their type and size.
    pub const COMPOSITE_RECORDS: Self = Self(33);

    /// The kind that does the same job in version 103.
    pub(crate) fn role(self) -> Self {
        match self {
            Self::COMPOSITE_OFFSETS => Self::OFFSETS,
            Self::COMPOSITE_RECORDS => Self::RECORDS,
            other => other,
        }
    }

    /// Our name for it and LLVM's, if it is known.
    fn names(self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            Self::SUMMARY => ("summary", "ProfileSummarySection"),
            Self::NAMES => ("name table", "NameTableSection"),
            Self::SYMBOLS => ("symbol list", "ProfileSymbolListSection"),
            Self::OFFSETS => ("function offset table", "FuncOffsetTableSection"),
            Self::METADATA => ("function metadata", "FunctionMetadata"),
            Self::CONTEXTS => ("context table", "CSNameTableSection"),
            Self::RECORDS => ("function records", "LBRProfileSection"),
            Self::COMPOSITE_OFFSETS => ("composite offset table", "CompositeFuncOffsetTableSection"),
            Self::COMPOSITE_RECORDS => ("composite records", "CompositeProfileSection"),
            _ => return None,
        })
    }

    pub(crate) fn is_known(self) -> bool {
        self.names().is_some()
    }

    pub(crate) fn name(self) -> &'static str {
        self.names().map_or("unknown section", |(ours, _)| ours)
    }
}

/// One entry of the section table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// What it holds.
    pub kind: SectionKind,
    /// Bit 0 is compressed and bit 1 is flat; bits from 32 up depend on the kind.
    pub flags: u64,
    /// Bytes from the start of the file.
    pub offset: u64,
    /// The stored size.
    pub size: u64,
}

impl Section {
    pub(crate) fn has(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    /// The bytes of a section that is not empty, once its table is checked.
    pub(crate) fn range(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.size) as usize
    }

    pub(crate) fn place(&self) -> Place {
        Place::Binary { section: self.kind.name(), offset: self.offset, inflated: false }
    }

    /// Whether this is an index that is searched in place.
    pub(crate) fn finds_by_guid(&self) -> bool {
        self.kind.role() == SectionKind::OFFSETS && self.has(flag::OFFSETS_HASHED | flag::OFFSETS_EYTZINGER)
    }

    /// Fails if the flags contradict each other or `version`.
    pub(super) fn check_flags(&self, version: Version) -> Result<()> {
        if self.kind != self.kind.role() && version != Version::V105 {
            let message = format!("this section needs version 105, in a file of version {version}");
            return Err(Diagnostic::new(Code::UnsupportedVersion, message));
        }
        let found = match self.kind.role() {
            SectionKind::OFFSETS if self.has(flag::OFFSETS_HASHED) => match version {
                _ if self.has(flag::COMPRESSED) => {
                    "a hash table that is compressed, so it cannot be queried in place"
                }
                _ if self.has(flag::OFFSETS_ORDERED | flag::OFFSETS_EYTZINGER) => {
                    "a hash table that is also flagged as another kind of index"
                }
                Version::V104 => return Ok(()),
                _ => &format!("a hash table that needs version 104, in a file of version {version}"),
            },
            SectionKind::NAMES
                if self.has(flag::NAMES_EYTZINGER)
                    && !(self.has(flag::NAMES_MD5) && self.has(flag::NAMES_FIXED_LENGTH)) =>
            {
                "an Eytzinger name table that is not flagged as holding GUIDs of fixed length"
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(Code::BadIndex, format!("found {found}")))
    }

    /// The flags as llvm-profdata spells them.
    fn flag_names(&self) -> Vec<&'static str> {
        let own: &[_] = match self.kind.role() {
            SectionKind::SUMMARY => &[
                (flag::SUMMARY_PARTIAL, "partial"),
                (flag::SUMMARY_CONTEXTS, "context"),
                (flag::SUMMARY_PRE_INLINED, "preInlined"),
                (flag::SUMMARY_FS, "fs-discriminator"),
            ],
            SectionKind::NAMES if self.has(flag::NAMES_FIXED_LENGTH) => &[
                (flag::NAMES_EYTZINGER, "eytzinger"),
                (flag::NAMES_FIXED_LENGTH, "fixlenmd5"),
                (flag::NAMES_UNIQUE, "uniq"),
            ],
            SectionKind::NAMES => &[(flag::NAMES_MD5, "md5"), (flag::NAMES_UNIQUE, "uniq")],
            SectionKind::OFFSETS => &[
                (flag::OFFSETS_ORDERED, "ordered"),
                (flag::OFFSETS_EYTZINGER, "eytzinger"),
                (flag::OFFSETS_HASHED, "hash-table"),
            ],
            SectionKind::SYMBOLS => &[(flag::SYMBOLS_MD5, "md5")],
            SectionKind::METADATA => {
                &[(flag::METADATA_CHECKSUMS, "probe"), (flag::METADATA_ATTRIBUTES, "attr")]
            }
            _ => &[],
        };
        let all = [(flag::COMPRESSED, "compressed"), (flag::FLAT, "flat")].iter().chain(own);
        all.filter(|(bit, _)| self.has(*bit)).map(|(_, name)| *name).collect()
    }
}

/// The header of an ExtBinary file. It displays as `show --show-sec-info-only` prints it.
#[derive(Clone, Debug)]
pub struct SectionTable {
    /// The format's version.
    pub version: Version,
    /// The sections in table order. Those that are not empty lie inside the file and do not overlap.
    pub sections: Vec<Section>,
    pub(crate) header_size: usize,
    pub(crate) file_size: usize,
}

impl SectionTable {
    const ENTRY_SIZE: usize = 32;

    /// Reads the header of `file`.
    pub fn read(file: &[u8]) -> Result<Self> {
        let mut cursor = Cursor::new(file, Region::file("header"));
        if cursor.take(EXT_MAGIC.len())? != EXT_MAGIC {
            return Err(Diagnostic::new(Code::UnrecognizedFormat, "only ExtBinary files have sections"));
        }
        let version = read_version(&mut cursor, &[Version::V103, Version::V104, Version::V105])?;
        let count_position = cursor.position();
        let count = cursor.u64()?;
        if count > (cursor.rest().len() / Self::ENTRY_SIZE) as u64 {
            return Err(cursor.truncated(&format!("a table of {count} sections")));
        }
        if count > limits::SECTIONS as u64 {
            let message = format!("found {count} sections, past the limit of {}", limits::SECTIONS);
            return Err(cursor.error_at(count_position, Code::Limit, message));
        }
        let sections = (0..count).map(|_| {
            Ok(Section {
                kind: SectionKind(cursor.u64()? as u32),
                flags: cursor.u64()?,
                offset: cursor.u64()?,
                size: cursor.u64()?,
            })
        });
        let sections = sections.collect::<Result<_>>()?;
        let table = Self { version, sections, header_size: cursor.position(), file_size: file.len() };
        table.check_extents()?;
        Ok(table)
    }

    /// The sections that count, in table order. LLVM ignores an empty one, flags and all.
    pub(crate) fn filled(&self) -> impl Iterator<Item = Section> {
        self.sections.iter().copied().filter(|section| section.size != 0)
    }

    /// Where the last section ends.
    pub(crate) fn end(&self) -> usize {
        self.filled().map(|section| section.range().end).max().unwrap_or(self.header_size)
    }

    pub(crate) fn trailing_bytes(&self) -> Diagnostic {
        let message =
            format!("found {} that no section accounts for", counted(self.file_size - self.end(), "byte"));
        Diagnostic::new(Code::TrailingBytes, message)
            .at(Region::file("after the last section").place(self.end()))
    }

    fn check_extents(&self) -> Result<()> {
        let mut sections: Vec<Section> = self.filled().collect();
        sections.sort_by_key(|section| section.offset);
        if let Some(cut) = sections
            .iter()
            .find(|section| section.offset.saturating_add(section.size) > self.file_size as u64)
        {
            let message = format!(
                "the section is {} bytes long, but the file ends at offset {}",
                cut.size, self.file_size
            );
            let help = "the file is cut short or its header is damaged; copy or generate it again";
            return Err(Diagnostic::new(Code::Truncated, message).at(cut.place()).with_help(help));
        }
        let (mut previous, mut end) = ("header", self.header_size);
        for section in sections {
            if section.range().start < end {
                let message = format!("the section overlaps the {previous}, which ends at offset {end}");
                return Err(Diagnostic::new(Code::BadSectionTable, message).at(section.place()));
            }
            (previous, end) = (section.kind.name(), section.range().end);
        }
        Ok(())
    }

    pub(super) fn header_size(sections: usize) -> usize {
        EXT_MAGIC.len() + 1 + size_of::<u64>() + sections * Self::ENTRY_SIZE
    }

    pub(super) fn header(version: Version, sections: &[Section]) -> Vec<u8> {
        let mut out = EXT_MAGIC.to_vec();
        leb128::write(&mut out, version as u64);
        let entries = sections
            .iter()
            .flat_map(|section| [section.kind.0.into(), section.flags, section.offset, section.size]);
        out.extend([sections.len() as u64].into_iter().chain(entries).flat_map(u64::to_le_bytes));
        out
    }
}

pub(super) fn read_version(cursor: &mut Cursor, supported: &[Version]) -> Result<Version> {
    let position = cursor.position();
    let number = cursor.number()?;
    supported.iter().copied().find(|&version| version as u64 == number).ok_or_else(|| {
        let supported: Vec<String> = supported.iter().map(Version::to_string).collect();
        cursor.error_at(
            position,
            Code::UnsupportedVersion,
            format!("found version {number}, expected {}", supported.join(" or ")),
        )
    })
}

impl fmt::Display for SectionTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for section @ Section { kind, offset, size, .. } in &self.sections {
            let name = kind.names().map_or("UnknownSection", |(_, llvm)| llvm);
            writeln!(
                f,
                "{name} - Offset: {offset}, Size: {size}, Flags: {{{}}}",
                section.flag_names().join(",")
            )?;
        }
        // LLVM takes the first section in the table to be the first in the file.
        writeln!(
            f,
            "Header Size: {}",
            self.sections.first().map_or(self.header_size as u64, |first| first.offset)
        )?;
        writeln!(f, "Total Sections Size: {}", self.filled().map(|section| section.size).sum::<u64>())?;
        writeln!(f, "File Size: {}", self.file_size)
    }
}
