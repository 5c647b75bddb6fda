//! The function record, after its head count and key.
//!
//! ```text
//! body    = total, nLines, line*, nInlinees, inlinee*, [vtables]
//! line    = location, count, nCalls, (name, count)*
//! inlinee = location, name, body
//! vtables = nSites, (location, nTypes, (name, count)*)*
//! ```

use crate::cursor::Cursor;
use crate::leb128::{write as put, write_small as put_small};
use crate::sample::model::{Attributes, Location, NameId};
use crate::sample::tree::{Call, Line, Node, Span, Tree, Vtable};
use crate::{Code, Diagnostic, Result, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// No body has `vtables`.
    Plain,
    /// Every body has `vtables`.
    Vtables,
    /// Only in memory. After the total, a number says which optional fields this body has, and its
    /// checksum and attributes follow. Lines have no upper bound.
    Packed,
}

const HAS_CHECKSUM: u32 = 1;
const HAS_ATTRIBUTES: u32 = 2;
const HAS_VTABLES: u32 = 4;

/// Reads a body whose names are indices below `names`, and pushes it on `tree` as a version.
pub(crate) fn read(
    cursor: &mut Cursor,
    tree: &mut Tree,
    head: u64,
    dialect: Dialect,
    names: usize,
) -> Result<()> {
    let mut decoder = Decoder { cursor: cursor.clone(), tree, dialect, names };
    decoder.body(Node { head, ..Node::default() }, 0)?;
    *cursor = decoder.cursor;
    Ok(())
}

#[inline(always)]
pub(super) fn read_location(cursor: &mut Cursor) -> Result<Location> {
    Ok(Location::new(cursor.small()?, cursor.small()?))
}

/// A location whose line LLVM holds to 16 bits.
#[inline(always)]
pub(super) fn read_short_location(cursor: &mut Cursor) -> Result<Location> {
    let start = cursor.position();
    let line = match cursor.small() {
        Ok(line @ ..=Location::MAX_LINE) => line,
        Err(error) if error.code() == Code::Truncated => return Err(error),
        _ => return Err(bad_line(cursor, start)),
    };
    Ok(Location::new(line, cursor.small()?))
}

#[cold]
fn bad_line(cursor: &Cursor, position: usize) -> Diagnostic {
    cursor.error_at(
        position,
        Code::BadLineOffset,
        format!("found a line offset above {}", Location::MAX_LINE),
    )
}

struct Decoder<'a, 't> {
    cursor: Cursor<'a>,
    tree: &'t mut Tree,
    dialect: Dialect,
    names: usize,
}

impl Decoder<'_, '_> {
    #[inline(always)]
    fn body(&mut self, mut node: Node, depth: usize) -> Result<()> {
        node.total = self.cursor.number()?;
        let fields = match self.dialect {
            Dialect::Plain => 0,
            Dialect::Vtables => HAS_VTABLES,
            Dialect::Packed => self.cursor.small()?,
        };
        if fields & HAS_CHECKSUM != 0 {
            node.checksum = Some(self.cursor.number()?);
        }
        if fields & HAS_ATTRIBUTES != 0 {
            node.attributes = Some(Attributes(self.cursor.small()?));
        }
        node.lines = self.lines()?;
        let inlinees = self.cursor.small()?;
        if inlinees != 0 {
            node.inlinees = self.inlinees(inlinees, depth + 1)?;
        }
        if fields & HAS_VTABLES != 0 {
            node.vtables = self.vtables()?;
        }
        self.tree.pending.push(node);
        Ok(())
    }

    #[inline(always)]
    fn lines(&mut self) -> Result<Span> {
        let start = self.tree.lines.len();
        for _ in 0..self.cursor.small()? {
            let (location, count) = (self.line_location()?, self.cursor.number()?);
            let first_call = self.tree.calls.len();
            for _ in 0..self.cursor.small()? {
                let call = Call { name: self.name()?, count: self.cursor.number()? };
                self.tree.calls.push(call);
            }
            self.tree.lines.push(Line { location, count, calls: Span::since(first_call, &self.tree.calls) });
        }
        Ok(Span::since(start, &self.tree.lines))
    }

    fn inlinees(&mut self, count: u32, depth: usize) -> Result<Span> {
        if depth > limits::INLINE_DEPTH {
            return Err(limits::too_deep().at(self.cursor.region.place(self.cursor.position())));
        }
        let start = self.tree.pending.len();
        for _ in 0..count {
            let (location, name) = (read_location(&mut self.cursor)?, self.name()?);
            self.body(Node { location, name, ..Node::default() }, depth)?;
        }
        Ok(self.tree.adopt_pending(start))
    }

    fn vtables(&mut self) -> Result<Span> {
        let start = self.tree.vtables.len();
        for _ in 0..self.cursor.small()? {
            let location = self.line_location()?;
            for _ in 0..self.cursor.small()? {
                let vtable = Vtable { location, name: self.name()?, count: self.cursor.number()? };
                self.tree.vtables.push(vtable);
            }
        }
        Ok(Span::since(start, &self.tree.vtables))
    }

    #[inline(always)]
    fn line_location(&mut self) -> Result<Location> {
        match self.dialect {
            Dialect::Packed => read_location(&mut self.cursor),
            _ => read_short_location(&mut self.cursor),
        }
    }

    #[inline(always)]
    fn name(&mut self) -> Result<NameId> {
        self.cursor.index(self.names).map(NameId)
    }
}

#[inline(always)]
pub(super) fn write_location(out: &mut Vec<u8>, location: Location) {
    put_small(out, location.line);
    put_small(out, location.discriminator);
}

/// Appends the body of `node`, which is tidy.
pub(crate) fn write(out: &mut Vec<u8>, tree: &Tree, node: &Node, dialect: Dialect) {
    put(out, node.total);
    let has_vtables = match dialect {
        Dialect::Plain => false,
        Dialect::Vtables => true,
        Dialect::Packed => {
            write_optional_fields(out, node);
            !node.vtables.is_empty()
        }
    };
    put_small(out, node.lines.len());
    for line in &tree.lines[node.lines.range()] {
        write_location(out, line.location);
        put(out, line.count);
        put_small(out, line.calls.len());
        for call in &tree.calls[line.calls.range()] {
            put(out, call.name.0.into());
            put(out, call.count);
        }
    }
    put_small(out, node.inlinees.len());
    for inlinee in &tree.inlinees[node.inlinees.range()] {
        write_location(out, inlinee.location);
        put(out, inlinee.name.0.into());
        write(out, tree, inlinee, dialect);
    }
    if has_vtables {
        write_vtables(out, &tree.vtables[node.vtables.range()]);
    }
}

#[inline(always)]
fn write_optional_fields(out: &mut Vec<u8>, node: &Node) {
    let bit = |present: bool, bit: u32| if present { bit } else { 0 };
    let fields = bit(node.checksum.is_some(), HAS_CHECKSUM)
        | bit(node.attributes.is_some(), HAS_ATTRIBUTES)
        | bit(!node.vtables.is_empty(), HAS_VTABLES);
    put_small(out, fields);
    if let Some(checksum) = node.checksum {
        put(out, checksum);
    }
    if let Some(attributes) = node.attributes {
        put_small(out, attributes.0);
    }
}

fn write_vtables(out: &mut Vec<u8>, vtables: &[Vtable]) {
    let sites = vtables.chunk_by(|a, b| a.location == b.location);
    put(out, sites.clone().count() as u64);
    for site in sites {
        write_location(out, site[0].location);
        put(out, site.len() as u64);
        for vtable in site {
            put(out, vtable.name.0.into());
            put(out, vtable.count);
        }
    }
}
