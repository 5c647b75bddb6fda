//! Reads the fields of a binary format, and says where one is wrong.

use crate::diagnostic::counted;
use crate::leb128::{self, Invalid};
use crate::{Code, Diagnostic, Place, Result};

/// Where a run of bytes came from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub section: &'static str,
    /// The file offset of the first byte, or `None` if the bytes were inflated.
    pub start: Option<usize>,
}

impl Region {
    pub fn file(section: &'static str) -> Self {
        Self { section, start: Some(0) }
    }

    pub fn place(self, position: usize) -> Place {
        Place::Binary {
            section: self.section,
            offset: (self.start.unwrap_or(0) + position) as u64,
            inflated: self.start.is_none(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    rest: &'a [u8],
    length: usize,
    pub region: Region,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], region: Region) -> Self {
        Self { rest: bytes, length: bytes.len(), region }
    }

    pub fn position(&self) -> usize {
        self.length - self.rest.len()
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    #[cold]
    pub fn error(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        self.error_at(self.position(), code, message)
    }

    #[cold]
    pub fn error_at(&self, position: usize, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, message).at(self.region.place(position))
    }

    #[cold]
    pub fn truncated(&self, expected: &str) -> Diagnostic {
        let left = counted(self.rest.len(), "byte");
        self.error(Code::Truncated, format!("expected {expected}, found the end after {left}"))
            .with_help("the file is cut short or a size in it is wrong; copy or generate it again")
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.is_done() {
            return Ok(());
        }
        let left = counted(self.rest.len(), "more byte");
        Err(self.error(Code::TrailingBytes, format!("expected the end of the section, found {left}")))
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| self.truncated(&counted(length, "byte")))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (array, rest) =
            self.rest.split_first_chunk().ok_or_else(|| self.truncated(&counted(N, "byte")))?;
        self.rest = rest;
        Ok(*array)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// Bytes up to a NUL, which is consumed too.
    #[inline]
    pub fn string(&mut self) -> Result<&'a [u8]> {
        let length = memchr::memchr(0, self.rest).ok_or_else(|| self.truncated("a name that ends in NUL"))?;
        let string = &self.rest[..length];
        self.rest = &self.rest[length + 1..];
        Ok(string)
    }

    /// A LEB128 number.
    #[inline(always)]
    pub fn number(&mut self) -> Result<u64> {
        match leb128::read(self.rest) {
            Ok((value, length)) => {
                self.rest = &self.rest[length..];
                Ok(value)
            }
            Err(Invalid::Truncated) => Err(self.truncated("a number")),
            Err(Invalid::TooLarge) => Err(self.error(Code::BadNumber, "found a number of more than 64 bits")),
        }
    }

    /// A LEB128 number of 32 bits that is nearly always one byte long.
    #[inline(always)]
    pub fn small(&mut self) -> Result<u32> {
        if let [byte @ ..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok((*byte).into());
        }
        let start = self.position();
        let value = self.number()?;
        u32::try_from(value).map_err(|_| self.too_wide(start, value))
    }

    #[cold]
    fn too_wide(&self, position: usize, value: u64) -> Diagnostic {
        self.error_at(position, Code::BadNumber, format!("found {value} in a field of 32 bits"))
    }

    /// The length of a list whose items take `item_size` bytes or more. It is safe to allocate for.
    pub fn count(&mut self, item_size: usize, items: &str) -> Result<usize> {
        let count = self.small()? as usize;
        if count > self.rest.len() / item_size {
            return Err(self.truncated(&format!("{count} {items}")));
        }
        Ok(count)
    }

    /// An index into a table of `length` names or contexts.
    #[inline(always)]
    pub fn index(&mut self, length: usize) -> Result<u32> {
        let start = self.position();
        let index = self.number()?;
        if index < length as u64 { Ok(index as u32) } else { Err(self.bad_index(start, index, length)) }
    }

    #[cold]
    pub fn bad_index(&self, position: usize, index: u64, length: usize) -> Diagnostic {
        self.error_at(position, Code::BadNameIndex, format!("found index {index} into a table of {length}"))
    }
}
