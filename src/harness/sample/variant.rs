//! The many ExtBinary files that stand for one profile.

use std::collections::BTreeMap;

use arbitrary::Arbitrary;

use super::damage::damage;
use super::layout::Layout;
use super::model::{Model, Text};
use crate::cursor::{Cursor, Region};
use crate::sample::{Guid, Name, SectionKind, Version, WriteOptions};
use crate::{Result, leb128};

#[derive(Clone, Copy, Debug, PartialEq, Arbitrary)]
pub(super) enum IndexKind {
    List,
    Hashed,
    Eytzinger,
}

/// Choices that suit any profile: one that a profile rules out is not taken.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub(super) struct Variant {
    index: IndexKind,
    md5: bool,
    compress: bool,
    pub split: bool,
    md5_symbols: bool,
    composite: bool,
}

impl Variant {
    pub fn indexed_by(self, index: IndexKind) -> Self {
        Self { index, ..self }
    }

    pub fn compressed(self, compress: bool) -> Self {
        Self { compress, ..self }
    }

    fn options(self, model: &Model) -> WriteOptions {
        let eytzinger_tables = self.index == IndexKind::Eytzinger && !model.has("context");
        WriteOptions {
            version: if self.index == IndexKind::Hashed { Version::V104 } else { Version::V103 },
            use_md5: self.md5 || eytzinger_tables,
            compress: self.compress,
            split_layout: self.split && !model.has("context"),
            eytzinger_tables,
            md5_symbols: self.md5_symbols,
            ..WriteOptions::default()
        }
    }

    pub fn write(self, model: &Model) -> Result<Vec<u8>> {
        let file = model.to_profile()?.to_bytes(&self.options(model))?;
        if self.composite && self.index != IndexKind::Hashed {
            to_version_105(Layout::read(&file)?)
        } else {
            Ok(file)
        }
    }

    /// What reading the file of `model`, which is tidy, must give.
    pub fn expected(self, model: &Model) -> Model {
        let mut expected = if self.options(model).use_md5 { model.hashed() } else { model.clone() };
        if self.md5_symbols {
            let hash = |symbol: Text| Text::from(Name::Guid(Guid::of(symbol.0)));
            expected.symbol_guids.extend(std::mem::take(&mut expected.symbols).into_iter().map(hash));
        }
        expected
    }
}

/// Respells the records as composite ones, number by number, since the library does not write them.
fn to_version_105(mut layout: Layout) -> Result<Vec<u8>> {
    let has_vtables = layout.sections[0].0.has(1 << 37);
    // Backwards, since an index comes before its records.
    let mut moved = BTreeMap::new();
    for (section, contents) in layout.sections.iter_mut().rev() {
        let old = std::mem::take(contents);
        let from = &mut Cursor::new(&old, Region::file("memory"));
        match section.kind {
            SectionKind::RECORDS => {
                section.kind = SectionKind::COMPOSITE_RECORDS;
                while !from.is_done() {
                    moved.insert(from.position() as u64, contents.len() as u64);
                    let head = from.number()?;
                    copy(from, contents, 1)?;
                    respell_body(from, contents, Some(head), has_vtables)?;
                }
            }
            SectionKind::OFFSETS if section.has(1 << 33) => {
                section.kind = SectionKind::COMPOSITE_OFFSETS;
                while !from.is_done() {
                    contents.extend((moved[&from.u32()?.into()] as u32).to_le_bytes());
                }
            }
            SectionKind::OFFSETS => {
                section.kind = SectionKind::COMPOSITE_OFFSETS;
                for _ in 0..copy(from, contents, 1)? {
                    copy(from, contents, 1)?;
                    leb128::write(contents, moved[&from.number()?]);
                }
            }
            _ => *contents = old,
        }
    }
    layout.version = Version::V105 as u8;
    Ok(damage(layout, &[], &[]))
}

fn respell_body(from: &mut Cursor, out: &mut Vec<u8>, head: Option<u64>, has_vtables: bool) -> Result<()> {
    let mut block = Vec::new();
    head.into_iter().for_each(|head| leb128::write(&mut block, head));
    for _ in 0..copy(from, &mut block, 2)? {
        let calls = copy(from, &mut block, 4)?;
        copy(from, &mut block, 2 * calls)?;
    }
    if block.iter().all(|&byte| byte == 0) {
        out.push(0);
    } else {
        out.extend([1, 0]);
        leb128::write(out, block.len() as u64);
        out.extend(block);
    }
    for _ in 0..copy(from, out, 1)? {
        copy(from, out, 3)?;
        respell_body(from, out, None, has_vtables)?;
    }
    for _ in 0..copy(from, out, has_vtables.into())? {
        let types = copy(from, out, 3)?;
        copy(from, out, 2 * types)?;
    }
    Ok(())
}

/// Copies `count` numbers, and returns the last.
fn copy(from: &mut Cursor, out: &mut Vec<u8>, count: u64) -> Result<u64> {
    (0..count).try_fold(0, |_, _| from.number().inspect(|&number| leb128::write(out, number)))
}
