//! What `check` says of a sample profile.

use std::fmt;

use super::{Options, Report};
use crate::diagnostic::counted;
use crate::sample::{self, Format, Traits, Version};
use crate::{Result, Source};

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
        Ok(())
    }
}

pub(super) fn check(source: Source, options: &Options) -> Result<Report> {
    let audit = sample::audit(source, options.llvm)?;
    let description = Description {
        format: audit.format,
        version: audit.version,
        traits: audit.profile.traits(),
        functions: audit.profile.len(),
        samples: audit.summary.total_count,
        symbols: audit.profile.contents.symbols.len(),
    };
    Ok(Report { description: Some(super::Description::Sample(description)), findings: audit.findings })
}
