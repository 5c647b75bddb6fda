//! A tree's form at rest: its four arrays, each as rows in which a field is just wide enough for
//! the largest value that the array has in it.
//!
//! That is nearly as small as LEB128, and several times faster, since no branch depends on the data.

use super::model::{Attributes, Location, NameId};
use super::tree::{Call, Line, Node, Span, Tree, Vtable};
use crate::leb128;

/// A row is read and written through a window of this many bytes, so that many must follow the last.
pub(super) const PADDING: usize = 128 + 8;

/// Appends the function in `tree`, which is tidy.
pub(super) fn pack(out: &mut Vec<u8>, tree: &Tree) {
    leb128::write(out, tree.root.head);
    write_rows(out, tree.inlinees.iter().chain([&tree.root]), |node| {
        let [lines, inlinees, vtables] = [node.lines, node.inlinees, node.vtables].map(span_fields);
        [
            node.total,
            lines[1],
            lines[0],
            inlinees[1],
            inlinees[0],
            node.name.0.into(),
            node.location.line.into(),
            node.location.discriminator.into(),
            node.checksum.is_some().into(),
            node.checksum.unwrap_or(0),
            node.attributes.map_or(0, |attributes| u64::from(attributes.0) + 1),
            vtables[1],
            vtables[0],
        ]
    });
    write_rows(out, tree.lines.iter(), |line| {
        let [first_call, calls] = span_fields(line.calls);
        [line.location.line.into(), line.location.discriminator.into(), line.count, calls, first_call]
    });
    write_rows(out, tree.calls.iter(), |call| [call.name.0.into(), call.count]);
    write_rows(out, tree.vtables.iter(), |vtable| {
        [
            vtable.location.line.into(),
            vtable.location.discriminator.into(),
            vtable.name.0.into(),
            vtable.count,
        ]
    });
}

/// Pushes the function at the start of `bytes` on `tree`, as a version from `input`.
pub(super) fn unpack(mut bytes: &[u8], tree: &mut Tree, input: u32) {
    let [first_inlinee, first_line, first_call, first_vtable] =
        [tree.inlinees.len(), tree.lines.len(), tree.calls.len(), tree.vtables.len()]
            .map(|length| length as u32);
    let location = |line: u64, discriminator: u64| Location::new(line as u32, discriminator as u32);
    let span = |base: u32, start: u64, length: u64| Span {
        start: base + start as u32,
        end: base + (start + length) as u32,
    };

    let head = read_number(&mut bytes);
    read_rows(&mut bytes, &mut tree.inlinees, |row: [u64; 13]| {
        let [
            total,
            lines,
            line,
            inlinees,
            inlinee,
            name,
            at,
            discriminator,
            has_checksum,
            checksum,
            attributes,
            vtables,
            vtable,
        ] = row;
        Node {
            location: location(at, discriminator),
            name: NameId(name as u32),
            input,
            total,
            head: 0,
            checksum: (has_checksum != 0).then_some(checksum),
            attributes: attributes.checked_sub(1).map(|bits| Attributes(bits as u32)),
            lines: span(first_line, line, lines),
            inlinees: span(first_inlinee, inlinee, inlinees),
            vtables: span(first_vtable, vtable, vtables),
        }
    });
    tree.pending.extend(tree.inlinees.pop().map(|root| Node { head, ..root }));
    read_rows(&mut bytes, &mut tree.lines, |[line, discriminator, count, calls, call]| Line {
        location: location(line, discriminator),
        count,
        calls: span(first_call, call, calls),
    });
    read_rows(&mut bytes, &mut tree.calls, |[name, count]| Call { name: NameId(name as u32), count });
    read_rows(&mut bytes, &mut tree.vtables, |[line, discriminator, name, count]| Vtable {
        location: location(line, discriminator),
        name: NameId(name as u32),
        count,
    });
}

#[inline(always)]
fn span_fields(span: Span) -> [u64; 2] {
    [span.start.into(), span.len().into()]
}

/// Where each field starts in a row, given their widths in bytes; and the length of a row.
#[inline(always)]
fn layout<const N: usize>(widths: [usize; N]) -> ([usize; N], usize) {
    let (mut offsets, mut length) = ([0; N], 0);
    for field in 0..N {
        offsets[field] = length % 128; // A row is shorter. Saying so removes the bounds checks.
        length += widths[field];
    }
    (offsets, length)
}

/// Writes the number of rows, their fields' widths as four bits each, and the rows.
#[inline(always)]
fn write_rows<T, const N: usize>(
    out: &mut Vec<u8>,
    items: impl Iterator<Item = T> + Clone,
    fields: impl Fn(T) -> [u64; N],
) {
    let (mut bits, mut rows) = ([0u64; N], 0);
    items.clone().map(&fields).for_each(|row| {
        (0..N).for_each(|field| bits[field] |= row[field]);
        rows += 1;
    });
    leb128::write(out, rows as u64);
    if rows == 0 {
        return;
    }
    let widths = bits.map(|bits| 8 - bits.leading_zeros() as usize / 8);
    leb128::write(out, widths.iter().rfold(0, |nibbles, &width| nibbles << 4 | width as u64));
    let (offsets, length) = layout(widths);
    let mut position = out.len();
    out.resize(position + rows * length + PADDING, 0);
    let buffer = out.as_mut_slice();
    items.map(fields).for_each(|row| {
        let window = &mut buffer[position..][..PADDING];
        // Each store runs over into the fields after it, which are written later.
        (0..N).for_each(|field| window[offsets[field]..][..8].copy_from_slice(&row[field].to_le_bytes()));
        position += length;
    });
    out.truncate(position);
}

#[inline(always)]
fn read_rows<T, const N: usize>(bytes: &mut &[u8], items: &mut Vec<T>, item: impl Fn([u64; N]) -> T) {
    let rows = read_number(bytes) as usize;
    if rows == 0 {
        return;
    }
    let nibbles = read_number(bytes);
    let widths: [usize; N] = std::array::from_fn(|field| (nibbles >> (4 * field)) as usize & 0xf);
    let masks = widths.map(|width| !u64::MAX.unbounded_shl(8 * width as u32));
    let ((offsets, length), packed) = (layout(widths), *bytes);
    items.extend((0..rows).map(|row| {
        let window = &packed[row * length..][..PADDING];
        item(std::array::from_fn(|field| {
            u64::from_le_bytes(window[offsets[field] % 128..].as_chunks().0[0]) & masks[field]
        }))
    }));
    *bytes = &packed[rows * length..];
}

#[inline(always)]
fn read_number(bytes: &mut &[u8]) -> u64 {
    let (number, length) = leb128::read(bytes).expect("we wrote it");
    *bytes = &bytes[length..];
    number
}
