//! The metadata section, which holds checksums and attributes apart from the records.
//!
//! ```text
//! meta = key, [checksum], [attributes], [nInlinees, (location, meta)*]
//! ```

use super::record::{check_depth, read_site, write_location};
use crate::cursor::{Cursor, Region};
use crate::sample::model::{Attributes, Key};
use crate::sample::tree::{Node, Tree, site};
use crate::{Result, leb128};

/// Which of the optional fields a file's metadata has.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    pub checksums: bool,
    pub attributes: bool,
    /// False in a context-sensitive profile.
    pub inlinees: bool,
}

/// Where in the section each function's metadata is.
#[derive(Default)]
pub(super) struct Metadata {
    shape: Shape,
    names: usize,
    /// By key, the position after the key, or 0 for none.
    positions: Vec<usize>,
}

impl Metadata {
    /// Checks the whole section. If a key repeats, its last record stands.
    pub fn scan(mut cursor: Cursor, shape: Shape, keys: usize, names: usize) -> Result<Self> {
        let mut metadata = Self { shape, names, positions: vec![0; keys] };
        while !cursor.is_done() {
            let key = cursor.index(keys)?;
            metadata.positions[key as usize] = cursor.position();
            metadata.read(&mut cursor, &mut Node::default(), &mut [], 0)?;
        }
        Ok(metadata)
    }

    /// Sets the checksums and attributes of the function in `tree`, which is tidy.
    pub fn apply(&self, section: &[u8], key: Key, tree: &mut Tree) {
        if let Some(&position @ 1..) = self.positions.get(key.index()) {
            let mut cursor = Cursor::new(&section[position..], Region::file("memory"));
            self.read(&mut cursor, &mut tree.root, &mut tree.inlinees, 0).expect("the section was scanned");
        }
    }

    /// Reads into `node`, whose inlinees are in `all`. Metadata of an inlinee that it lacks is skipped.
    fn read(&self, cursor: &mut Cursor, node: &mut Node, all: &mut [Node], depth: usize) -> Result<()> {
        check_depth(cursor, depth)?;
        for _ in 0..self.read_fields(cursor, node)? {
            let site = read_site(cursor, self.names).map(|(location, name)| site(location, name))?;
            let found = all[node.inlinees.range()].binary_search_by_key(&site, Node::site).ok();
            let index = found.map(|position| node.inlinees.start as usize + position);
            let mut inlinee = index.map_or_else(Node::default, |index| all[index]);
            self.read(cursor, &mut inlinee, all, depth + 1)?;
            if let Some(index) = index {
                all[index] = inlinee;
            }
        }
        Ok(())
    }

    /// Returns the number of inlinees that follow.
    #[inline]
    fn read_fields(&self, cursor: &mut Cursor, node: &mut Node) -> Result<u32> {
        if self.shape.checksums {
            node.checksum = Some(cursor.number()?);
        }
        if self.shape.attributes {
            node.attributes = Some(Attributes(cursor.small()?));
        }
        if self.shape.inlinees { cursor.small() } else { Ok(0) }
    }
}

/// Appends the metadata of `node` under `key`.
pub(super) fn write(out: &mut Vec<u8>, tree: &Tree, key: u32, node: &Node, shape: Shape) {
    leb128::write(out, key.into());
    if shape.checksums {
        leb128::write(out, node.checksum.unwrap_or_default());
    }
    if shape.attributes {
        leb128::write_small(out, node.attributes.unwrap_or_default().0);
    }
    if shape.inlinees {
        leb128::write_small(out, node.inlinees.len());
        for inlinee in tree.inlinees_of(node) {
            write_location(out, inlinee.location);
            write(out, tree, inlinee.name.0, inlinee, shape);
        }
    }
}
