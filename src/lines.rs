//! Lines and words of text, and where in the file each one is.

use crate::diagnostic::quoted;
use crate::{Code, Diagnostic, Place, Result};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// `text` without the mark that some editors put first.
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

/// A line without its end.
#[derive(Clone, Copy, Default)]
pub(crate) struct Line<'a> {
    pub number: usize,
    pub text: &'a [u8],
}

/// The lines of `file`, without a byte-order mark.
pub(crate) fn lines(file: &[u8]) -> impl Iterator<Item = Line<'_>> + Clone {
    let mut start = 0;
    let unended = (!file.is_empty() && !file.ends_with(b"\n")).then_some(file.len());
    memchr::memchr_iter(b'\n', file)
        .chain(unended)
        .zip(1..)
        .map(move |(end, number)| Line::new(number, &file[std::mem::replace(&mut start, end + 1)..end]))
}

/// A warning, if the last line of `file` has no end. Editors leave that, but so does a full disk.
pub fn unended(file: &[u8]) -> Option<Diagnostic> {
    let last = (!file.ends_with(b"\n"))
        .then(|| lines(file).last())?
        .filter(|it| !it.text.trim_ascii().is_empty())?;
    let cut = Diagnostic::new(Code::Truncated, "the last line has no end, so the file may be cut short");
    Some(cut.at(last.place(last.text)))
}

pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub(crate) fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    text.iter().position(|&byte| byte == separator).map(|at| (&text[..at], &text[at + 1..]))
}

/// Digits only: no sign, and no prefix.
pub(crate) fn unsigned(digits: &[u8], radix: u32) -> Option<u64> {
    let add = |sum: u64, &digit: &u8| {
        sum.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

impl<'a> Line<'a> {
    /// Takes off a line end, and the byte-order mark of a first line.
    pub fn new(number: usize, mut text: &'a [u8]) -> Self {
        text = text.strip_suffix(b"\n").unwrap_or(text);
        text = text.strip_suffix(b"\r").unwrap_or(text);
        Self { number, text: if number == 1 { without_byte_order_mark(text) } else { text } }
    }

    /// Where `part`, a slice of this line, starts.
    pub fn place(self, part: &[u8]) -> Place {
        let offset = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr()).min(self.text.len());
        Place::Text { line: self.number, column: offset + 1 }
    }

    #[cold]
    pub fn expected(self, what: &str, found: &[u8]) -> Diagnostic {
        let shown = if found.is_empty() { "nothing".into() } else { quoted(found) };
        self.explained(
            Diagnostic::new(Code::TextSyntax, format!("expected {what}, found {shown}"))
                .at(self.place(found)),
        )
    }

    /// Adds the likely cause of `error`, if the line shows one.
    pub fn explained(self, error: Diagnostic) -> Diagnostic {
        if self.text.contains(&b'\r') {
            error.with_help("lines end in a bare CR; save the file with LF or CRLF")
        } else {
            error
        }
    }

    /// `digits`, a slice of this line, as a number that `what` describes.
    pub fn number<T: TryFrom<u64>>(self, digits: &[u8], radix: u32, what: &str) -> Result<T> {
        let number = unsigned(digits, radix).and_then(|number| number.try_into().ok());
        number.ok_or_else(|| self.expected(&format!("{what} of at most {} bits", 8 * size_of::<T>()), digits))
    }
}
