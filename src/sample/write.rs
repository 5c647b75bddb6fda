//! Chooses a writer.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;

use super::profile::Profile;
use super::read::Format;
use super::release::{Feature, check_release};
use super::summary::Grouping;
use super::{binary, text};
use crate::{Code, Diagnostic, Result};

/// The release whose llvm-profdata we stand in for. What it loads needs no warning.
const PEER_LLVM: u32 = 22;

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
    /// Has composite records, which later versions can extend. It can only be read.
    #[cfg_attr(feature = "cli", value(skip))]
    V105 = 105,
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
    /// ExtBinary: put the names, which must be MD5, in Eytzinger order, with the offsets beside them.
    pub eytzinger_tables: bool,
    /// ExtBinary: store the symbol list as GUIDs in Eytzinger order.
    pub md5_symbols: bool,
    /// How contexts count in the summary.
    pub grouping: Grouping,
    /// Write only what this major version of LLVM loads whole.
    pub llvm: Option<u32>,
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
        check_release(self.llvm)?;
        let refusals = [
            (format == Format::Gcc, "GCC's format can only be read"),
            (self.version == Version::V105, "version 105 can only be read"),
            (
                self.version == Version::V104 && self.eytzinger_tables,
                "a file has a hash index or Eytzinger tables, not both",
            ),
        ];
        if let Some((_, reason)) = refusals.into_iter().find(|(applies, _)| *applies) {
            return Err(Diagnostic::new(Code::Unwritable, reason));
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
            (self.eytzinger_tables && !is_ext, "--md5-indexed-tables"),
            (self.md5_symbols && !is_ext, "--md5-prof-sym-list"),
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
        let eytzinger_tables = options.eytzinger_tables && options.format == Format::ExtBinary;
        let options = &WriteOptions { eytzinger_tables, ..*options };
        let mut features = Feature::of_options(options, self);
        let profile = match options.llvm {
            Some(llvm) => match features.find(|feature| !feature.loads_in(llvm)) {
                Some(feature) => return Err(feature.objection(options.llvm)),
                None => self.suited_to(llvm, options)?,
            },
            None => Cow::Borrowed(self),
        };
        warnings.extend(if options.format == Format::Text {
            text::write(&profile, out, options)
        } else {
            binary::write(&profile, out, options)
        }?);
        warnings.extend(
            features.filter(|feature| !feature.loads_in(PEER_LLVM)).map(|feature| feature.objection(None)),
        );
        Ok(warnings)
    }

    /// This profile without what `llvm` cannot load, if the options allow that.
    fn suited_to(&self, llvm: u32, options: &WriteOptions) -> Result<Cow<'_, Self>> {
        if self.is_empty() && options.format == Format::Text {
            return Err(Diagnostic::new(Code::Unwritable, "LLVM refuses text without functions")
                .with_help("use --extbinary"));
        }
        if Feature::Vtables.loads_in(llvm)
            || self.find_function(|function| !function.tree.vtables.is_empty()).is_none()
        {
            return Ok(Cow::Borrowed(self));
        }
        if !options.allow_loss {
            return Err(Feature::Vtables.diagnostic(Some(llvm)).with_help("--allow-loss leaves them out"));
        }
        let mut plain = self.clone();
        plain.drop_vtables();
        Ok(Cow::Owned(plain))
    }

    /// [`write`](Self::write) into memory, without the warnings.
    pub fn to_bytes(&self, options: &WriteOptions) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(&mut bytes, options).map(|_| bytes)
    }
}
