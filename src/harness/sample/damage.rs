//! Damages a sound ExtBinary file by its structure, so that most of the result still parses and the
//! fault is met deep inside a reader.

use arbitrary::Arbitrary;

use super::layout::{COMPRESSED, Layout};
use crate::sample::{Section, SectionKind};
use crate::{leb128, zlib};

/// A number that is likely to be at some boundary.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub(super) enum Wrong {
    Nudged(i8),
    Small(u8),
    PowerOfTwo(u8),
    BelowPowerOfTwo(u8),
}

impl Wrong {
    fn instead_of(self, right: u64) -> u64 {
        match self {
            Self::Nudged(by) => right.wrapping_add_signed((by % 9).into()),
            Self::Small(value) => value.into(),
            Self::PowerOfTwo(power) => 1 << (power % 64),
            Self::BelowPowerOfTwo(power) => u64::MAX >> (power % 64),
        }
    }
}

/// Damage to the tables. `section` and `at` wrap around whatever they count.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub(super) enum TableDamage {
    /// A LEB128 number of any section: a count, a name's index, an offset.
    Number {
        section: u8,
        at: u16,
        wrong: Wrong,
    },
    /// A number of the offset table, or a 32-bit field of one that is searched in place.
    IndexField {
        at: u16,
        wrong: Wrong,
    },
    /// A chain position or a count, from the end of the hash index.
    Directory {
        from_end: u8,
        wrong: Wrong,
    },
    NameByte {
        at: u16,
        byte: u8,
    },
    Cut {
        section: u8,
        bytes: u8,
    },
    /// A section's type, flags, offset or size.
    Header {
        section: u8,
        field: u8,
        wrong: Wrong,
    },
    /// Two entries of the section table.
    Swap {
        section: u8,
        other: u8,
    },
}

/// Damage to one compressed section.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub(super) enum ZlibDamage {
    InflatedSize(Wrong),
    StreamSize(Wrong),
    CutStream(u8),
    StreamByte {
        at: u16,
        byte: u8,
    },
    /// Zeros after the contents, which the stated size may or may not admit to.
    Bomb {
        kibibytes: u8,
        is_admitted: bool,
    },
    /// The section is compressed if it was not, even if it is a hash index; otherwise only its flag goes.
    Toggle,
}

/// Writes `layout` out again, damaged.
pub(super) fn damage(mut layout: Layout, tables: &[TableDamage], streams: &[(u8, ZlibDamage)]) -> Vec<u8> {
    tables.iter().for_each(|&damage| damage_contents(&mut layout, damage));
    let count = layout.sections.len();
    let header_size = 18 + 32 * count;
    let (mut entries, mut payloads) = (Vec::new(), Vec::new());
    for (number, (mut section, mut contents)) in layout.sections.into_iter().enumerate() {
        let stream_damage = streams
            .iter()
            .find(|(chosen, _)| usize::from(*chosen) % count == number)
            .map(|&(_, damage)| damage);
        contents = store(&mut section, contents, stream_damage);
        entries.push([
            section.kind.0.into(),
            section.flags,
            (header_size + payloads.len()) as u64,
            contents.len() as u64,
        ]);
        payloads.extend(contents);
    }
    for &damage in tables {
        match damage {
            TableDamage::Header { section, field, wrong } => {
                let field = &mut entries[usize::from(section) % count][usize::from(field % 4)];
                *field = wrong.instead_of(*field);
            }
            TableDamage::Swap { section, other } => {
                entries.swap(usize::from(section) % count, usize::from(other) % count)
            }
            _ => {}
        }
    }
    let table = [count as u64].into_iter().chain(entries.into_iter().flatten()).flat_map(u64::to_le_bytes);
    b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53"
        .iter()
        .copied()
        .chain([layout.version])
        .chain(table)
        .chain(payloads)
        .collect()
}

fn damage_contents(layout: &mut Layout, damage: TableDamage) {
    let of_kind =
        |kind| layout.sections.iter().position(|(section, _)| section.kind.role() == kind).unwrap_or(0);
    let chosen = match damage {
        TableDamage::Number { section, .. } | TableDamage::Cut { section, .. } => {
            usize::from(section) % layout.sections.len()
        }
        TableDamage::IndexField { .. } | TableDamage::Directory { .. } => of_kind(SectionKind::OFFSETS),
        TableDamage::NameByte { .. } => of_kind(SectionKind::NAMES),
        TableDamage::Header { .. } | TableDamage::Swap { .. } => return,
    };
    let (section, contents) = &mut layout.sections[chosen];
    let length = contents.len();
    match damage {
        _ if length < 4 => {}
        TableDamage::IndexField { at, wrong } if section.finds_by_guid() => {
            replace_word(contents, length - 4 - 2 * usize::from(at) % (length - 3), wrong)
        }
        TableDamage::Directory { from_end, wrong } if section.finds_by_guid() => {
            replace_word(contents, length - 4 - 4 * usize::from(from_end % 16) % (length - 3), wrong);
        }
        TableDamage::Directory { from_end, wrong } => {
            replace_number(contents, length - 1 - usize::from(from_end) % length, wrong)
        }
        TableDamage::Number { at, wrong, .. } | TableDamage::IndexField { at, wrong } => {
            replace_number(contents, usize::from(at) % length, wrong)
        }
        TableDamage::NameByte { at, byte } => contents[usize::from(at) % length] = byte,
        TableDamage::Cut { bytes, .. } => contents.truncate(length - 1 - usize::from(bytes) % length),
        TableDamage::Header { .. } | TableDamage::Swap { .. } => {}
    }
}

fn replace_word(contents: &mut [u8], position: usize, wrong: Wrong) {
    if let Some(word) = contents[position..].first_chunk_mut() {
        *word = (wrong.instead_of(u32::from_le_bytes(*word).into()) as u32).to_le_bytes();
    }
}

fn replace_number(contents: &mut Vec<u8>, position: usize, wrong: Wrong) {
    if let Ok((right, length)) = leb128::read(&contents[position..]) {
        let mut number = Vec::new();
        leb128::write(&mut number, wrong.instead_of(right));
        contents.splice(position..position + length, number);
    }
}

/// The stored form of a section.
fn store(section: &mut Section, mut contents: Vec<u8>, damage: Option<ZlibDamage>) -> Vec<u8> {
    let is_toggled = matches!(damage, Some(ZlibDamage::Toggle));
    let is_compressed = section.has(COMPRESSED) || is_toggled;
    section.flags ^= if is_toggled { COMPRESSED } else { 0 };
    let mut size = contents.len() as u64;
    if !is_compressed || contents.is_empty() {
        return contents;
    }
    if let Some(ZlibDamage::Bomb { kibibytes, is_admitted }) = damage {
        contents.resize(contents.len() + (usize::from(kibibytes) << 10), 0);
        size = if is_admitted { contents.len() as u64 } else { size };
    }
    let mut stream = zlib::deflate(&contents).concat();
    let length = stream.len();
    match damage {
        Some(ZlibDamage::CutStream(bytes)) => stream.truncate(length - 1 - usize::from(bytes) % length),
        Some(ZlibDamage::StreamByte { at, byte }) => stream[usize::from(at) % length] = byte,
        Some(ZlibDamage::InflatedSize(wrong)) => size = wrong.instead_of(size),
        _ => {}
    }
    let stream_size = match damage {
        Some(ZlibDamage::StreamSize(wrong)) => wrong.instead_of(stream.len() as u64),
        _ => stream.len() as u64,
    };
    let mut stored = Vec::new();
    leb128::write(&mut stored, size);
    leb128::write(&mut stored, stream_size);
    [stored, stream].concat()
}
