//! Tells the formats apart, and reads a whole file.

use std::fmt;

use super::binary::{self, Container, EXT_MAGIC, RAW_MAGIC};
use super::contents::Contents;
use super::model::Traits;
use super::profile::Profile;
use super::text::Quirks;
use super::tidy::Rule;
use super::{gcc, text};
use crate::cursor::{Cursor, Region};
use crate::{Code, Diagnostic, Finding, Result, Source};

/// How a profile is encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// Lines of text.
    Text,
    /// The older binary format, without sections, flags or an index.
    RawBinary,
    /// The extensible binary format, which compilers load lazily.
    #[default]
    ExtBinary,
    /// GCC's AutoFDO format. It can only be read.
    Gcc,
}

impl Format {
    /// The format of `file`, by its first bytes. Whatever has no magic number is taken for text.
    pub fn detect(file: &[u8]) -> Result<Self> {
        let magics = [(EXT_MAGIC, Self::ExtBinary), (RAW_MAGIC, Self::RawBinary), (gcc::MAGIC, Self::Gcc)];
        if let Some((_, format)) = magics.iter().find(|(magic, _)| file.starts_with(magic)) {
            return Ok(*format);
        }
        if !file.is_empty() && (EXT_MAGIC.starts_with(file) || RAW_MAGIC.starts_with(file)) {
            return Err(Cursor::new(file, Region::file("header")).truncated("a magic number"));
        }
        if file.starts_with(b"adcg") && file.iter().take(12).any(|&byte| byte == 0) {
            return Err(Diagnostic::new(
                Code::UnrecognizedFormat,
                "this is a gcov file of a version that LLVM does not read",
            )
            .with_help("make the profile with create_llvm_prof or llvm-profgen"));
        }
        Ok(Self::Text)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::RawBinary => "raw binary",
            Self::ExtBinary => "ExtBinary",
            Self::Gcc => "GCC AutoFDO",
        })
    }
}

/// A point in the compiler's pipeline. Each sees more bits of a flow-sensitive discriminator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum), value(rename_all = "verbatim"))]
pub enum DiscriminatorPass {
    /// 8 bits.
    Base = 8,
    /// 14 bits.
    Pass1 = 14,
    /// 20 bits.
    Pass2 = 20,
    /// 26 bits.
    Pass3 = 26,
    /// All 32 bits.
    #[default]
    PassLast = 32,
}

/// How to read a profile. The default reads it as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Take discriminators to be flow-sensitive even if the file does not say so.
    pub assume_fs: bool,
    /// With flow-sensitive discriminators, keep this pass's bits and add up what then coincides.
    pub discriminator_pass: DiscriminatorPass,
    /// Do not use or verify the function offset table, so that a damaged one can be rebuilt.
    pub ignore_index: bool,
}

impl ReadOptions {
    pub(crate) fn adjust(&self, traits: Traits) -> Traits {
        Traits { fs_discriminators: traits.fs_discriminators || self.assume_fs, ..traits }
    }

    pub(crate) fn discriminator_mask(&self, traits: Traits) -> u32 {
        if traits.fs_discriminators { u32::MAX >> (32 - self.discriminator_pass as u32) } else { u32::MAX }
    }
}

impl Profile {
    /// Reads a whole profile in any format, from bytes or an [`Input`](crate::Input).
    pub fn read<'a>(source: impl Into<Source<'a>>) -> Result<Self> {
        Self::read_with(source, &ReadOptions::default())
    }

    /// [`read`](Self::read), with options.
    pub fn read_with<'a>(source: impl Into<Source<'a>>, options: &ReadOptions) -> Result<Self> {
        let Parsed { mut contents, remarks } = Parsed::read(source.into(), options)?;
        if let Remarks::Binary(..) = remarks {
            contents.settle(Rule::BinaryRepeat);
        }
        Ok(Self { contents })
    }
}

/// A file that has been read.
pub(super) struct Parsed<'a> {
    /// Settled, except that a binary file's are still in its own order.
    pub contents: Contents,
    pub remarks: Remarks<'a>,
}

/// What only `check` wants to know of a file.
pub(super) enum Remarks<'a> {
    Text(Quirks),
    Gcc,
    Binary(Box<Container<'a>>, Vec<Finding>),
}

impl<'a> Parsed<'a> {
    pub fn read(source: Source<'a>, options: &ReadOptions) -> Result<Self> {
        let (contents, remarks) = match Format::detect(source.bytes)? {
            Format::Text => {
                text::read(source, options).map(|(contents, quirks)| (contents, Remarks::Text(quirks)))?
            }
            Format::Gcc => (gcc::read(source.bytes, options.adjust(Traits::default()))?, Remarks::Gcc),
            Format::RawBinary | Format::ExtBinary => {
                let container = Container::open(source.bytes, options)?;
                let (contents, findings) = binary::read(&container, source, options)?;
                (contents, Remarks::Binary(Box::new(container), findings))
            }
        };
        Ok(Self { contents, remarks })
    }
}
