//! Input files, mapped so that only the pages in use are read.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::Path;

use memmap2::Mmap;

use crate::{Diagnostic, Result};

/// Below this size, one `read` is quicker than a mapping.
const SMALLEST_MAPPING: u64 = 64 << 10;

/// The bytes of a file, a pipe or a device.
///
/// A large regular file is mapped, so it must not be truncated or rewritten in place while this is
/// alive. Replacing it by renaming, as [`Output`](crate::Output) does, is safe.
pub struct Input(Bytes);

enum Bytes {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl Input {
    /// Opens `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let open = || {
            let file = File::open(&path)?;
            let metadata = file.metadata()?;
            if !metadata.is_file() || metadata.len() < SMALLEST_MAPPING {
                return Self::from_reader(file);
            }
            // SAFETY: the mapping is read-only, and the type's contract is that the file stays as it is.
            Ok(Self(Bytes::Mapped(unsafe { Mmap::map(&file) }?)))
        };
        open().map_err(|error: Diagnostic| error.in_file(&path))
    }

    /// Reads `reader` to its end.
    pub fn from_reader(mut reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        Ok(Self(Bytes::Read(bytes)))
    }
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Bytes::Mapped(mapping) => mapping,
            Bytes::Read(bytes) => bytes,
        }
    }
}

/// Bytes to parse: any slice, or an [`Input`], whose pages a parser gives back once it is past them.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub(crate) bytes: &'a [u8],
    mapping: Option<&'a Mmap>,
}

impl Source<'_> {
    /// Takes `range` out of the process's resident memory. Reading it again brings it back.
    pub(crate) fn release(&self, range: Range<usize>) {
        /// A smaller file would spend more on the calls than it saves.
        const SMALLEST_FILE: usize = 8 << 20;
        if let Some(_mapping) = self.mapping.filter(|mapping| mapping.len() >= SMALLEST_FILE) {
            #[cfg(unix)]
            // SAFETY: a shared file mapping reads the same after its pages are dropped.
            let _advice_may_fail = unsafe {
                _mapping.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len())
            };
        }
    }
}

impl<'a> From<&'a Input> for Source<'a> {
    fn from(input: &'a Input) -> Self {
        let mapping = match &input.0 {
            Bytes::Mapped(mapping) => Some(mapping),
            Bytes::Read(_) => None,
        };
        Self { bytes: input, mapping }
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Source<'a> {
    fn from(bytes: &'a T) -> Self {
        Self { bytes: bytes.as_ref(), mapping: None }
    }
}
