//! An ExtBinary file as its sections, for comparing files that may rightly differ in their bytes.

use std::fmt;

use crate::cursor::{Cursor, Region};
use crate::harness::render::hex_lines;
use crate::limits::InflationBudget;
use crate::sample::{Section, SectionKind, SectionTable};
use crate::{Result, zlib};

pub(super) const COMPRESSED: u64 = 1;
pub(super) const HASHED: u64 = 1 << 63;

/// The sections of an ExtBinary file, inflated.
#[derive(Clone)]
pub struct Layout {
    pub(super) version: u8,
    /// In table order, each with its contents.
    pub sections: Vec<(Section, Vec<u8>)>,
    /// The header of a file that has no compressed section, and so has only one right form.
    header: Option<Vec<u8>>,
    /// Bytes that belong to no section.
    stray: Vec<u8>,
}

impl Layout {
    /// Takes `file` apart.
    pub fn read(file: &[u8]) -> Result<Self> {
        let (table, mut budget) = (SectionTable::read(file)?, InflationBudget::new());
        let mut sections = Vec::new();
        let mut is_stray = vec![true; file.len()];
        is_stray[..table.header_size].fill(false);
        for &section in &table.sections {
            let range = if section.size == 0 { 0..0 } else { section.range() };
            is_stray[range.clone()].fill(false);
            let mut cursor = Cursor::new(&file[range], Region::file(section.kind.name()));
            let contents = if section.has(COMPRESSED) && section.size != 0 {
                let (size, stream_size) = (cursor.number()?, cursor.number()?);
                budget.charge(section.size, size)?;
                let stream = cursor.take(stream_size as usize)?;
                cursor.expect_end().and_then(|()| zlib::inflate(stream, size))?
            } else {
                cursor.rest().to_vec()
            };
            sections.push((section, contents));
        }
        let is_compressed = table.sections.iter().any(|section| section.has(COMPRESSED));
        Ok(Self {
            version: table.version as u8,
            sections,
            header: (!is_compressed).then(|| file[..table.header_size].to_vec()),
            stray: file
                .iter()
                .zip(is_stray)
                .filter_map(|(&byte, is_stray)| is_stray.then_some(byte))
                .collect(),
        })
    }

    /// Sorts the top-level metadata records, which LLVM writes in the order of a hash table.
    pub fn sort_metadata(&mut self) {
        let is_cs = self
            .sections
            .iter()
            .any(|(section, _)| section.kind == SectionKind::SUMMARY && section.has(1 << 33));
        for (section, contents) in
            self.sections.iter_mut().filter(|(section, _)| section.kind == SectionKind::METADATA)
        {
            let fields = 1 + usize::from(section.has(1 << 32)) + usize::from(section.has(1 << 33));
            if let Ok(mut records) = metadata_records(contents, fields, !is_cs) {
                records.sort();
                *contents = records.concat();
            }
        }
    }

    /// Forgets the summary, and with it where the other sections start.
    pub fn ignore_summary(&mut self) {
        self.sections.retain(|(section, _)| section.kind != SectionKind::SUMMARY);
        self.header = None;
    }
}

fn metadata_records(contents: &[u8], fields: usize, has_inlinees: bool) -> Result<Vec<&[u8]>> {
    let (mut cursor, mut records) = (Cursor::new(contents, Region::file("metadata")), Vec::new());
    while !cursor.is_done() {
        let start = cursor.position();
        // Each body but the first has a location of two numbers before its fields.
        let (mut bodies, mut numbers) = (1u64, fields);
        while bodies > 0 {
            (0..numbers).try_for_each(|_| cursor.number().map(drop))?;
            bodies = (bodies - 1).saturating_add(if has_inlinees { cursor.number()? } else { 0 });
            numbers = 2 + fields;
        }
        records.push(&contents[start..cursor.position()]);
    }
    Ok(records)
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "ExtBinary {}", self.version)?;
        for (section, contents) in &self.sections {
            let before = self
                .sections
                .iter()
                .filter(|(other, _)| other.size != 0 && other.offset < section.offset)
                .count();
            writeln!(
                f,
                "{} (type {}), flags {:#x}, after {before} others in the file",
                section.kind.name(),
                section.kind.0,
                section.flags
            )?;
            // The zeros before a hash index follow from the sizes of compressed sections.
            let padding = if section.has(HASHED) && self.header.is_none() {
                4 - section.offset as usize % 4
            } else {
                0
            };
            f.write_str(&hex_lines(contents.strip_prefix(&[0; 4][..padding]).unwrap_or(contents)))?;
        }
        if let Some(header) = &self.header {
            write!(f, "header\n{}", hex_lines(header))?;
        }
        if !self.stray.is_empty() {
            write!(f, "in no section\n{}", hex_lines(&self.stray))?;
        }
        Ok(())
    }
}
