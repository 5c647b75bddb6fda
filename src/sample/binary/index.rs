//! The function offset table, whichever of its three forms it has.

use std::cell::LazyCell;

use super::container::{Container, Lazy, Payload};
use super::eytzinger::Eytzinger;
use super::hash_index::HashIndex;
use super::sections::flag;
use crate::diagnostic::counted;
use crate::sample::model::Key;
use crate::sample::name::{Guid, Name};
use crate::zeroed::Zeroed;
use crate::{Code, Diagnostic, Result, leb128};

/// Says where each function's record is.
pub(crate) struct Index<'a> {
    pub payload: Payload<'a>,
    /// A list's offsets by key, plus one so that 0 can mean none.
    by_key: Lazy<Zeroed<u64>>,
}

enum Form<'a> {
    /// Keys and offsets, which must be parsed whole.
    List,
    Hashed(HashIndex<'a>),
    /// An offset for each slot of one part of the name table.
    Eytzinger {
        guids: Eytzinger<'a>,
        first_key: usize,
        offsets: &'a [[u8; 4]],
    },
}

/// How an index names a function.
#[derive(Clone, Copy)]
pub(crate) enum Label {
    Key(Key),
    Guid(Guid),
}

impl<'a> Index<'a> {
    pub fn new(payload: Payload<'a>) -> Self {
        Self { payload, by_key: Lazy::default() }
    }

    fn form<'s>(&'s self, container: &'s Container) -> Result<Form<'s>> {
        let Payload { section, .. } = self.payload;
        if section.has(flag::OFFSETS_HASHED) {
            return HashIndex::open(self.payload.bytes()?, self.payload.region()).map(Form::Hashed);
        }
        if !section.has(flag::OFFSETS_EYTZINGER) {
            return Ok(Form::List);
        }
        let malformed = |message: String| Diagnostic::new(Code::BadIndex, message).at(section.place());
        let (names, bytes) = container.names()?;
        let (first_key, guids) =
            names.eytzinger_parts(bytes).nth(section.has(flag::FLAT).into()).ok_or_else(|| {
                malformed("found an Eytzinger offset table without an Eytzinger name table".into())
            })?;
        match self.payload.bytes()?.as_chunks() {
            (offsets, []) if offsets.len() == guids.0.len() => {
                Ok(Form::Eytzinger { guids, first_key, offsets })
            }
            _ => Err(malformed(format!(
                "found {}, expected 4 for each of the name table's {}",
                counted(self.payload.bytes()?.len(), "byte"),
                counted(guids.0.len(), "function")
            ))),
        }
    }

    /// Checks as much as takes constant time, if nothing has to be inflated.
    pub fn check_frame(&self, container: &Container) -> Result<()> {
        if self.payload.section.has(flag::COMPRESSED) { Ok(()) } else { self.form(container).map(drop) }
    }

    /// Where the record of `name` is, whose GUID is computed only if this index needs it.
    pub fn find(
        &self,
        container: &Container,
        name: Name,
        guid: &LazyCell<Guid, impl FnOnce() -> Guid>,
    ) -> Result<Option<u64>> {
        Ok(match self.form(container)? {
            Form::Hashed(table) => table.get(**guid)?.map(u64::from),
            Form::Eytzinger { guids, offsets, .. } => guids.find(**guid).map(|slot| widen(offsets[slot])),
            Form::List => {
                let offsets = self.by_key.get(|| {
                    let mut offsets = Zeroed::new(container.key_count()?);
                    let slots = &mut *offsets;
                    self.read_list(slots.len(), |key, offset| slots[key.index()] = offset.saturating_add(1))?;
                    Ok(offsets)
                })?;
                container.find_name(name)?.iter().find_map(|id| offsets[id.index()].checked_sub(1))
            }
        })
    }

    /// Every offset, and the function that it is for.
    pub fn entries(&self, container: &Container) -> Result<Vec<(u64, Label)>> {
        let mut entries = Vec::new();
        match self.form(container)? {
            Form::List => {
                self.read_list(container.key_count()?, |key, offset| entries.push((offset, Label::Key(key))))?
            }
            Form::Hashed(table) => {
                entries.extend(
                    table.entries()?.into_iter().map(|(guid, offset)| (offset.into(), Label::Guid(guid))),
                );
            }
            Form::Eytzinger { first_key, offsets, .. } => {
                let keys = (first_key as u32..).map(|key| Label::Key(Key(key)));
                entries.extend(offsets.iter().copied().map(widen).zip(keys));
            }
        }
        Ok(entries)
    }

    /// Calls `visit` with each entry of a list, which is the only form that can index contexts.
    #[inline]
    pub fn read_list(&self, keys: usize, mut visit: impl FnMut(Key, u64)) -> Result<()> {
        self.payload.parse(|cursor| {
            for _ in 0..cursor.count(2, "offsets")? {
                visit(Key(cursor.index(keys)?), cursor.number()?);
            }
            Ok(())
        })
    }

    /// An entry puts `function` at `offset`, where there is `found` instead.
    #[cold]
    pub fn bad_offset(&self, function: &str, offset: u64, found: &str) -> Diagnostic {
        Diagnostic::new(
            Code::BadOffset,
            format!("the entry for {function} leads to offset {offset} of the records, {found}"),
        )
        .at(self.payload.section.place())
        .with_help("if only the index is damaged, `profseal merge --ignore-index` rebuilds it")
    }
}

fn widen(offset: [u8; 4]) -> u64 {
    u32::from_le_bytes(offset).into()
}

pub(super) fn write_list(entries: &[(Key, u64)]) -> Vec<u8> {
    let mut out = Vec::new();
    leb128::write(&mut out, entries.len() as u64);
    for &(key, offset) in entries {
        leb128::write(&mut out, key.0.into());
        leb128::write(&mut out, offset);
    }
    out
}

/// The offsets alone, of `entries` whose keys are one part of an Eytzinger name table.
pub(super) fn write_slots(entries: &[(Key, u64)]) -> Result<Vec<u8>> {
    let first_key = entries.iter().map(|(key, _)| key.index()).min().unwrap_or(0);
    let mut slots = vec![[0; 4]; entries.len()];
    for &(key, offset) in entries {
        let narrow = u32::try_from(offset).ok().filter(|&offset| offset != u32::MAX).ok_or_else(|| {
            Diagnostic::new(Code::Unwritable, format!("an Eytzinger table cannot hold the offset {offset}"))
                .with_help("leave out --md5-indexed-tables")
        })?;
        slots[key.index() - first_key] = narrow.to_le_bytes();
    }
    Ok(slots.into_flattened())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_eytzinger_offset_stays_below_the_largest_of_32_bits() {
        assert_eq!(write_slots(&[(Key(3), 0xffff_fffe)]).unwrap(), [0xfe, 0xff, 0xff, 0xff]);
        assert_eq!(write_slots(&[(Key(3), 0xffff_ffff)]).unwrap_err().code(), Code::Unwritable);
    }
}
