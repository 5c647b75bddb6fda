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
use crate::sample::model::{Location, NameId};
use crate::sample::tree::{Call, Line, Node, Span, Tree, Vtable};
use crate::{Code, Diagnostic, Result, limits};

/// What a file's header says about its records.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// Whether every body has `vtables`, or none.
    pub vtables: bool,
    /// The length of the name table.
    pub names: usize,
}

/// Reads a body, and pushes it on `tree` as a version.
pub(super) fn read(cursor: &mut Cursor, tree: &mut Tree, head: u64, dialect: Dialect) -> Result<()> {
    read_body(cursor, tree, dialect, Node { head, ..Node::default() }, 0)
}

#[inline(always)]
fn read_location(cursor: &mut Cursor) -> Result<Location> {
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

#[inline(always)]
fn read_body(
    cursor: &mut Cursor,
    tree: &mut Tree,
    dialect: Dialect,
    mut node: Node,
    depth: usize,
) -> Result<()> {
    let inlinees = read_samples(cursor, tree, dialect.names, &mut node)?;
    if inlinees != 0 {
        node.inlinees = read_inlinees(cursor, tree, dialect, inlinees, depth + 1)?;
    }
    if dialect.vtables {
        node.vtables = read_vtables(cursor, &mut tree.vtables, dialect.names)?;
    }
    tree.pending.push(node);
    Ok(())
}

/// Reads a total and lines into `node`, and returns the number of inlinees.
// This and `read_site` are not always inlined, so that the frames that recurse are small in a debug build.
#[inline]
fn read_samples(cursor: &mut Cursor, tree: &mut Tree, names: usize, node: &mut Node) -> Result<u32> {
    node.total = cursor.number()?;
    node.lines = read_lines(cursor, tree, names)?;
    cursor.small()
}

/// Where an inlinee is, and its name.
#[inline]
pub(super) fn read_site(cursor: &mut Cursor, names: usize) -> Result<(Location, NameId)> {
    Ok((read_location(cursor)?, NameId(cursor.index(names)?)))
}

#[inline]
pub(super) fn check_depth(cursor: &Cursor, depth: usize) -> Result<()> {
    if depth > limits::INLINE_DEPTH {
        return Err(limits::too_deep().at(cursor.region.place(cursor.position())));
    }
    Ok(())
}

#[inline(always)]
pub(super) fn read_lines(cursor: &mut Cursor, tree: &mut Tree, names: usize) -> Result<Span> {
    let start = tree.lines.len();
    for _ in 0..cursor.small()? {
        let (location, count) = (read_short_location(cursor)?, cursor.number()?);
        let first_call = tree.calls.len();
        for _ in 0..cursor.small()? {
            tree.calls.push(Call { name: NameId(cursor.index(names)?), count: cursor.number()? });
        }
        tree.lines.push(Line { location, count, calls: Span::since(first_call, &tree.calls) });
    }
    Ok(Span::since(start, &tree.lines))
}

fn read_inlinees(
    cursor: &mut Cursor,
    tree: &mut Tree,
    dialect: Dialect,
    count: u32,
    depth: usize,
) -> Result<Span> {
    check_depth(cursor, depth)?;
    let start = tree.pending.len();
    for _ in 0..count {
        let (location, name) = read_site(cursor, dialect.names)?;
        read_body(cursor, tree, dialect, Node { location, name, ..Node::default() }, depth)?;
    }
    Ok(tree.adopt_pending(start))
}

pub(super) fn read_vtables(cursor: &mut Cursor, vtables: &mut Vec<Vtable>, names: usize) -> Result<Span> {
    let start = vtables.len();
    for _ in 0..cursor.small()? {
        let location = read_short_location(cursor)?;
        for _ in 0..cursor.small()? {
            vtables.push(Vtable { location, name: NameId(cursor.index(names)?), count: cursor.number()? });
        }
    }
    Ok(Span::since(start, vtables))
}

#[inline(always)]
pub(super) fn write_location(out: &mut Vec<u8>, location: Location) {
    put_small(out, location.line);
    put_small(out, location.discriminator);
}

/// Appends the body of `node`, which is tidy.
pub(super) fn write(out: &mut Vec<u8>, tree: &Tree, node: &Node, with_vtables: bool) {
    write_samples(out, tree, node);
    for inlinee in tree.inlinees_of(node) {
        write_location(out, inlinee.location);
        put(out, inlinee.name.0.into());
        write(out, tree, inlinee, with_vtables);
    }
    if with_vtables {
        write_vtables(out, &tree.vtables[node.vtables.range()]);
    }
}

/// Up to the number of inlinees.
#[inline]
fn write_samples(out: &mut Vec<u8>, tree: &Tree, node: &Node) {
    put(out, node.total);
    put_small(out, node.lines.len());
    for line in tree.lines_of(node) {
        write_location(out, line.location);
        put(out, line.count);
        put_small(out, line.calls.len());
        for call in &tree.calls[line.calls.range()] {
            put(out, call.name.0.into());
            put(out, call.count);
        }
    }
    put_small(out, node.inlinees.len());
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
