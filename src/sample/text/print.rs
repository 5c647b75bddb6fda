//! The pieces that the text format and the dump print alike.

use super::FRAME_SEPARATOR;
use crate::sample::function::{Body, Function};
use crate::sample::model::Location;
use crate::sample::name::Name;

#[inline]
pub(crate) fn print_indent(out: &mut Vec<u8>, spaces: usize) {
    // A copy of fixed length is a single store, where one of any length is a call.
    const USUAL: [u8; 32] = [b' '; 32];
    let end = out.len() + spaces;
    out.extend_from_slice(&USUAL);
    out.resize(end, b' ');
}

/// The length of a count is unpredictable, so up to eight digits are made without a branch.
#[inline]
pub(crate) fn print_number(out: &mut Vec<u8>, number: u64) {
    if number >= 100_000_000 {
        return out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    }
    // Split into two lanes of four digits, four of two, and eight of one. The products divide.
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((twos * 103) >> 10) & 0xf_000f_000f_000f;
    let digits = tens | ((twos - 10 * tens) << 8);
    let leading_zeros = (digits | (1 << 56)).trailing_zeros() / 8;
    let end = out.len() + 8 - leading_zeros as usize;
    out.extend_from_slice(&((digits | u64::from_le_bytes([b'0'; 8])) >> (8 * leading_zeros)).to_le_bytes());
    out.truncate(end);
}

#[inline]
pub(crate) fn print_location(out: &mut Vec<u8>, location: Location) {
    print_number(out, location.line.into());
    if location.discriminator != 0 {
        out.push(b'.');
        print_number(out, location.discriminator.into());
    }
}

/// The function's name, after its callers if it has a context.
pub(crate) fn print_key(out: &mut Vec<u8>, function: &Function) {
    for (caller, location) in function.context().take(function.context().len().saturating_sub(1)) {
        caller.print(out);
        out.push(b':');
        print_location(out, location);
        out.extend_from_slice(FRAME_SEPARATOR);
    }
    function.name().print(out);
}

#[inline]
pub(crate) fn print_named_count(out: &mut Vec<u8>, name: Name, count: u64) {
    name.print(out);
    out.push(b':');
    print_number(out, count);
}

/// The rest of a vtables line, which ends with a space as it does in LLVM.
pub(crate) fn print_vtables(out: &mut Vec<u8>, body: Body, location: Location) {
    for (vtable, count) in body.vtables_at(location) {
        print_named_count(out, vtable, count);
        out.push(b' ');
    }
    out.push(b'\n');
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_print_as_the_standard_library_prints_them() {
        let around_powers = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        // Every value of each four-digit lane.
        let lanes = (0..10_000).flat_map(|lane| [lane, lane * 10_000, lane * 10_001]);
        for number in around_powers.chain(lanes).chain([u64::MAX]) {
            let mut printed = b"x".to_vec();
            super::print_number(&mut printed, number);
            assert_eq!(printed, format!("x{number}").as_bytes());
        }
    }
}
