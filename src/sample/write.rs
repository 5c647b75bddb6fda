//! Chooses a writer.

use std::fmt;
use std::io::Write;

use super::profile::Profile;
use super::read::Format;
use super::{binary, text};
use crate::{Code, Diagnostic, Result};

/// A version of ExtBinary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Version {
    /// Indexed by a list, which a reader must parse whole. Every LLVM release loads it.
    #[default]
    #[cfg_attr(feature = "cli", value(name = "103"))]
    V103 = 103,
    /// Indexed by a hash table that is queried in place. No LLVM release loads it.
    #[cfg_attr(feature = "cli", value(name = "104"))]
    V104 = 104,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as u8).fmt(f)
    }
}

/// How to write a profile. The default is what llvm-profdata writes by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WriteOptions {
    /// The format.
    pub format: Format,
    /// ExtBinary: the version.
    pub version: Version,
    /// ExtBinary: store GUIDs in place of names. A profile that has only GUIDs always does.
    pub use_md5: bool,
    /// ExtBinary: compress every section but a hash index.
    pub compress: bool,
    /// ExtBinary: put functions without inlinees in a section of their own. Text: mark them `!Flat`.
    pub split_layout: bool,
    /// ExtBinary: write the fields for vtable counts even if there are none.
    pub always_write_vtables: bool,
    /// Write the file even if the format cannot hold all of the profile.
    pub allow_loss: bool,
}

impl WriteOptions {
    /// The defaults for `format`.
    pub fn new(format: Format) -> Self {
        Self { format, ..Self::default() }
    }

    /// Fails if the options contradict each other, whatever the profile. Otherwise returns warnings.
    pub fn check(&self) -> Result<Vec<Diagnostic>> {
        let (format, is_ext) = (self.format, self.format == Format::ExtBinary);
        if format == Format::Gcc {
            return Err(Diagnostic::new(Code::Unwritable, "GCC's format can only be read"));
        }
        if self.version != Version::V103 && !is_ext {
            return Err(Diagnostic::new(
                Code::Unwritable,
                format!("only ExtBinary has a version {}, and {format} was asked for", self.version),
            ));
        }
        let ignored = [
            (self.use_md5 && !is_ext, "--use-md5"),
            (self.compress && !is_ext, "--compress-all-sections"),
            (self.split_layout && format == Format::RawBinary, "--split-layout"),
        ];
        let ignored = ignored.into_iter().filter(|(ignored, _)| *ignored);
        Ok(ignored
            .map(|(_, option)| {
                Diagnostic::new(Code::IgnoredOption, format!("{option} does nothing to {format}"))
            })
            .collect())
    }

    pub(crate) fn permit_loss(&self, describe: impl FnOnce() -> String) -> Result<()> {
        if self.allow_loss {
            return Ok(());
        }
        Err(Diagnostic::new(Code::WouldLoseData, describe())
            .with_help("use --extbinary, or --allow-loss to write it anyway"))
    }
}

impl Profile {
    /// Writes the profile, and returns what its user should be warned of. If the format cannot hold
    /// the profile, this fails before it writes anything.
    pub fn write(&self, out: &mut (dyn Write + Send), options: &WriteOptions) -> Result<Vec<Diagnostic>> {
        let mut warnings = options.check()?;
        warnings.extend(if options.format == Format::Text {
            text::write(self, out, options)
        } else {
            binary::write(self, out, options)
        }?);
        if options.version == Version::V104 {
            let message = "no LLVM release loads this version 104 file: up to 22 they refuse the version, and later ones the hash index";
            warnings.push(
                Diagnostic::new(Code::CompilerRefuses, message)
                    .with_help("keep version 103 for the compiler"),
            );
        }
        Ok(warnings)
    }

    /// [`write`](Self::write) into memory, without the warnings.
    pub fn to_bytes(&self, options: &WriteOptions) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(&mut bytes, options).map(|_| bytes)
    }
}
