//! What `check` says of a sample profile, and how one fits a binary.

#[cfg(feature = "elf")]
mod calls;
#[cfg(feature = "elf")]
mod cause;
#[cfg(feature = "elf")]
mod dwarf;
#[cfg(feature = "elf")]
mod identity;
#[cfg(feature = "elf")]
mod matching;
#[cfg(feature = "elf")]
mod program;
#[cfg(feature = "elf")]
mod rename;
#[cfg(feature = "elf")]
mod twins;

use std::fmt;

use super::{Options, Report};
use crate::diagnostic::counted;
use crate::sample::{self, Audit, Format, Traits, Version};
use crate::{Result, Source};

#[cfg(feature = "elf")]
pub use self::{
    cause::Cause,
    matching::{Match, Orphan},
    rename::{Renamed, rename_for},
};

/// What a sample profile is. It displays as one line.
#[derive(Clone, Debug)]
pub struct Description {
    /// The encoding.
    pub format: Format,
    /// The version, for ExtBinary.
    pub version: Option<Version>,
    /// What holds for the whole profile.
    pub traits: Traits,
    /// The number of top-level functions, or of contexts.
    pub functions: usize,
    /// The sum of the line counts, as the summary has it.
    pub samples: u64,
    /// The length of the symbol list.
    pub symbols: usize,
    /// How much of it applies to the binary, if one was given.
    #[cfg(feature = "elf")]
    pub matched: Option<Match>,
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.format)?;
        if let Some(version) = self.version {
            write!(f, " {version}")?;
        }
        self.traits.names().try_for_each(|name| write!(f, ", {name}"))?;
        let unit = if self.traits.context_sensitive { "context" } else { "function" };
        write!(f, "; {}, {}", counted(self.functions, unit), counted(self.samples, "sample"))?;
        if self.symbols != 0 {
            write!(f, ", {}", counted(self.symbols, "symbol"))?;
        }
        #[cfg(feature = "elf")]
        if let Some(matched) = &self.matched {
            write!(f, "; {}% match the binary", matched.percent())?;
        }
        Ok(())
    }
}

pub(super) fn reads(file: &[u8]) -> bool {
    sample::Profile::read(file).is_ok()
}

pub(super) fn check(source: Source, options: &Options) -> Result<Report> {
    examine(source, options).map(|(_, report)| report)
}

/// The report, and the profile that it is about.
pub(super) fn examine(source: Source, options: &Options) -> Result<(Audit, Report)> {
    let mut audit = sample::audit(source, options.llvm)?;
    let mut findings = std::mem::take(&mut audit.findings);
    #[cfg(not(feature = "elf"))]
    if options.binary.is_some() {
        return Err(crate::Diagnostic::new(
            crate::Code::Usage,
            "reading a binary takes profseal's `elf` feature",
        ));
    }
    #[cfg(feature = "elf")]
    let matched = options
        .binary
        .map(|binary| Match::new(&audit.profile, binary, audit.keeps_unique_suffixes))
        .transpose()?;
    #[cfg(feature = "elf")]
    findings.extend(matched.iter().flat_map(|matched| matched.findings(options.min_match)));
    findings.sort_by_key(|finding| finding.severity);
    let description = Description {
        format: audit.format,
        version: audit.version,
        traits: audit.profile.traits(),
        functions: audit.profile.len(),
        samples: audit.summary.total_count,
        symbols: audit.profile.contents.symbols.len(),
        #[cfg(feature = "elf")]
        matched,
    };
    Ok((audit, Report { description: Some(super::Description::Sample(description)), findings }))
}
