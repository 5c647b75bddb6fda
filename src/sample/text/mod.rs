//! The text format. See `docs/formats.md`.

mod fitness;
mod line;
mod parser;
pub(crate) mod print;
mod quirk;
mod read;
mod write;

pub(crate) use quirk::Quirks;
pub(crate) use read::read;
pub(crate) use write::write;

/// Starts a comment that holds what LLVM's text format cannot.
const MARKER: &[u8] = b"# profseal:";
const VTABLES: &[u8] = b"vtables";
const FRAME_SEPARATOR: &[u8] = b" @ ";

#[inline]
fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}
