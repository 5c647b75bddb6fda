//! The pieces that the text format and the dump print alike.

use super::FRAME_SEPARATOR;
use crate::sample::function::{Body, Function};
use crate::sample::model::Location;
use crate::sample::name::Name;
use crate::stream::Sink;

/// A copy of fixed length is a store or two, where one of any length is a call.
#[inline(always)]
fn print_start_of<const N: usize>(out: &mut Sink, bytes: &[u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

#[inline(always)]
pub(crate) fn print_indent(out: &mut Sink, spaces: usize) {
    const USUAL: [u8; 64] = [b' '; 64];
    if spaces <= USUAL.len() { print_start_of(out, &USUAL, spaces) } else { print_deep_indent(out, spaces) }
}

#[inline(never)]
fn print_deep_indent(out: &mut Sink, spaces: usize) {
    out.spill();
    let end = out.len() + spaces;
    out.resize(end, b' ');
}

/// The four digits of each number below 10,000, the first in the lowest byte.
static DIGITS: [u32; 10_000] = {
    let (mut table, mut number) = ([0; 10_000], 0);
    while number < 10_000 {
        table[number as usize] =
            (number / 1000) | (number / 100 % 10) << 8 | (number / 10 % 10) << 16 | (number % 10) << 24;
        number += 1;
    }
    table
};

/// A count's length cannot be predicted, so up to eight digits take no branch on it.
#[inline(always)]
pub(crate) fn print_number(out: &mut Sink, number: u64) {
    let Some(&high) = DIGITS.get(usize::try_from(number / 10_000).unwrap_or(usize::MAX)) else {
        return print_long_number(out, number);
    };
    let digits = u64::from(high) | u64::from(DIGITS[(number % 10_000) as usize]) << 32;
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros);
    print_start_of(out, &text.to_le_bytes(), 8 - zeros);
}

#[inline(never)]
fn print_long_number(out: &mut Sink, number: u64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[inline(always)]
pub(crate) fn print_location(out: &mut Sink, location: Location) {
    out.spill();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_print_as_std_has_them() {
        let edges =
            (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power), u64::MAX / 10u64.pow(power)]);
        for number in edges.chain(0..=10_000) {
            let mut text = Vec::new();
            Sink::collect(&mut text, |out| print_number(out, number));
            assert_eq!(text, number.to_string().as_bytes());
        }
    }
}
