//! The function offset table in its version 103 form: a list of keys and offsets.

use super::container::Payload;
use crate::sample::model::Key;
use crate::{Code, Diagnostic, Result, leb128};

/// Calls `visit` with each entry of a list whose keys are below `keys`.
#[inline]
pub(crate) fn read_list(index: &Payload, keys: usize, mut visit: impl FnMut(Key, u64)) -> Result<()> {
    index.parse(|cursor| {
        for _ in 0..cursor.count(2, "offsets")? {
            visit(Key(cursor.index(keys)?), cursor.number()?);
        }
        Ok(())
    })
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

/// An entry of `index` puts `function` at `offset`, where there is `found` instead.
#[cold]
pub(super) fn bad_offset(index: &Payload, function: &str, offset: u64, found: &str) -> Diagnostic {
    Diagnostic::new(
        Code::BadOffset,
        format!("the entry for {function} leads to offset {offset} of the records, {found}"),
    )
    .at(index.section.place())
    .with_help("if only the index is damaged, `profseal merge --ignore-index` rebuilds it")
}
