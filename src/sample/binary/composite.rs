//! Version 105's function record, whose samples come in blocks that state their type and size.
//!
//! ```text
//! record  = key, body
//! body    = nBlocks, (type, size, block)*, nInlinees, (location, name, body)*, [vtables]
//! block 0 = [head, unless it is an inlinee], total, nLines, line*
//! ```

use super::record::{Dialect, check_depth, read_lines, read_site, read_vtables};
use crate::cursor::Cursor;
use crate::diagnostic::counted;
use crate::sample::tree::{Node, Tree};
use crate::{Code, Result};

const SAMPLES: u64 = 0;

/// Reads a body, and pushes it on `tree` as a version. Returns whether it has blocks of unknown type.
pub(super) fn read(cursor: &mut Cursor, tree: &mut Tree, dialect: Dialect) -> Result<bool> {
    let mut reader = Reader { tree, dialect, types: Vec::new(), has_unknown: false };
    reader.body(cursor, Node::default(), 0).map(|()| reader.has_unknown)
}

struct Reader<'a> {
    tree: &'a mut Tree,
    dialect: Dialect,
    /// Of one body's blocks, each with its position.
    types: Vec<(u64, usize)>,
    has_unknown: bool,
}

impl Reader<'_> {
    fn body(&mut self, cursor: &mut Cursor, mut node: Node, depth: usize) -> Result<()> {
        check_depth(cursor, depth)?;
        let first = self.tree.pending.len();
        for _ in 0..self.blocks(cursor, &mut node, depth == 0)? {
            let (location, name) = read_site(cursor, self.dialect.names)?;
            self.body(cursor, Node { location, name, ..Node::default() }, depth + 1)?;
        }
        node.inlinees = self.tree.adopt_pending(first);
        if self.dialect.vtables {
            node.vtables = read_vtables(cursor, &mut self.tree.vtables, self.dialect.names)?;
        }
        self.tree.pending.push(node);
        Ok(())
    }

    /// Returns the number of inlinees that follow.
    fn blocks(&mut self, cursor: &mut Cursor, node: &mut Node, has_head: bool) -> Result<u32> {
        self.types.clear();
        for _ in 0..cursor.small()? {
            self.block(cursor, node, has_head)?;
        }
        self.types.sort_unstable();
        if let Some([_, (kind, position)]) = self.types.array_windows().find(|[a, b]| a.0 == b.0) {
            return Err(cursor.error_at(
                *position,
                Code::BadRecord,
                format!("found a second block of type {kind}"),
            ));
        }
        cursor.small()
    }

    fn block(&mut self, cursor: &mut Cursor, node: &mut Node, has_head: bool) -> Result<()> {
        let (position, kind, size) = (cursor.position(), cursor.number()?, cursor.number()?);
        self.types.push((kind, position));
        let mut inside = cursor.clone();
        cursor.take(usize::try_from(size).unwrap_or(usize::MAX))?;
        if kind != SAMPLES {
            self.has_unknown = true;
            return Ok(());
        }
        let start = inside.position();
        node.head = if has_head { inside.number()? } else { 0 };
        node.total = inside.number()?;
        node.lines = read_lines(&mut inside, self.tree, self.dialect.names)?;
        if inside.position() != cursor.position() {
            let taken = counted(inside.position() - start, "byte");
            let message = format!("the block's size is given as {size}, but its samples take {taken}");
            return Err(cursor.error_at(position, Code::BadRecord, message));
        }
        Ok(())
    }
}
