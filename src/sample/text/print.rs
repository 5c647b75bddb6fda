//! The pieces that the text format and the dump print alike.

use super::FRAME_SEPARATOR;
use crate::sample::function::{Body, Function};
use crate::sample::model::Location;
use crate::sample::name::Name;
use crate::stream::Sink;

#[inline]
pub(crate) fn print_indent(out: &mut Sink, spaces: usize) {
    // A copy of fixed length is a single store, where one of any length is a call.
    const USUAL: [u8; 32] = [b' '; 32];
    out.spill();
    let end = out.len() + spaces;
    out.extend_from_slice(&USUAL);
    out.resize(end, b' ');
}

#[inline]
pub(crate) fn print_number(out: &mut Sink, number: u64) {
    match number {
        ..10 => out.push(b'0' + number as u8),
        10..100 => out.extend_from_slice(&[b'0' + number as u8 / 10, b'0' + number as u8 % 10]),
        _ => out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes()),
    }
}

#[inline]
pub(crate) fn print_location(out: &mut Sink, location: Location) {
    print_number(out, location.line.into());
    if location.discriminator != 0 {
        out.push(b'.');
        print_number(out, location.discriminator.into());
    }
}

#[inline]
pub(crate) fn print_name(out: &mut Sink, name: Name) {
    out.spill();
    name.print(out);
}

/// The function's name, after its callers if it has a context.
pub(crate) fn print_key(out: &mut Sink, function: &Function, print_location: impl Fn(&mut Sink, Location)) {
    for (caller, location) in function.context().take(function.context().len().saturating_sub(1)) {
        print_name(out, caller);
        out.push(b':');
        print_location(out, location);
        out.extend_from_slice(FRAME_SEPARATOR);
    }
    print_name(out, function.name());
}

#[inline]
pub(crate) fn print_named_count(out: &mut Sink, name: Name, count: u64) {
    print_name(out, name);
    out.push(b':');
    print_number(out, count);
}

/// The rest of a vtables line, which ends with a space as it does in LLVM.
pub(crate) fn print_vtables(out: &mut Sink, body: Body, location: Location) {
    for (vtable, count) in body.vtables_at(location) {
        print_named_count(out, vtable, count);
        out.push(b' ');
    }
    out.push(b'\n');
}
