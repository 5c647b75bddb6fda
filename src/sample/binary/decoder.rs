//! Decodes the records of one file, with its own numbering of names.

use std::sync::OnceLock;

use super::composite;
use super::container::Part;
use super::metadata::Metadata;
use super::record::{self, Dialect};
use super::sections::SectionKind;
use crate::Result;
use crate::cursor::Cursor;
use crate::sample::model::Key;
use crate::sample::tidy::Rule;
use crate::sample::tree::Tree;

pub(super) struct RecordDecoder<'a> {
    pub keys: usize,
    pub dialect: Dialect,
    pub metadata: &'a Metadata,
    pub metadata_bytes: &'a [u8],
    /// Set once a composite record has had a block of unknown type.
    pub skipped_blocks: OnceLock<()>,
}

impl RecordDecoder<'_> {
    /// The key of the record at `cursor`.
    pub fn key(&self, part: &Part, mut cursor: Cursor) -> Result<Key> {
        if !is_composite(part) {
            let _head = cursor.number()?;
        }
        cursor.index(self.keys).map(Key)
    }

    /// Pushes the record at `cursor` on `tree` as a version.
    pub fn push(&self, part: &Part, cursor: &mut Cursor, tree: &mut Tree) -> Result<Key> {
        if is_composite(part) {
            let key = Key(cursor.index(self.keys)?);
            if composite::read(cursor, tree, self.dialect)? {
                _ = self.skipped_blocks.set(());
            }
            return Ok(key);
        }
        let (head, key) = (cursor.number()?, Key(cursor.index(self.keys)?));
        record::read(cursor, tree, head, self.dialect)?;
        Ok(key)
    }

    /// Makes the pushed versions of `key` one function, with its metadata.
    pub fn finish(&self, key: Key, tree: &mut Tree, discriminator_mask: u32) {
        tree.tidy(Rule::BinaryRepeat);
        self.metadata.apply(self.metadata_bytes, key, tree);
        tree.mask(discriminator_mask);
    }
}

fn is_composite(part: &Part) -> bool {
    part.records.section.kind == SectionKind::COMPOSITE_RECORDS
}
