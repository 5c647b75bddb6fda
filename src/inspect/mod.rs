//! Says whether a file is fit to give to a compiler.
//!
//! ```
//! use profseal::{Code, inspect};
//!
//! assert!(inspect::check("main:10:1\n 1: 10\n").passed());
//!
//! let report = inspect::check("main:0:0\n 1: 0\n");
//! assert!(!report.passed());
//! assert_eq!(report.findings[0].diagnostic.code(), Code::NoSamples);
//! ```

use std::fmt;

use crate::diagnostic::counted;
use crate::sample::{self, Format, Traits, Version};
use crate::{Finding, Severity, Source};

/// What [`check`] found.
#[derive(Clone, Debug)]
pub struct Report {
    /// What the file is, if it could be read.
    pub description: Option<Description>,
    /// What is wrong with it, errors first.
    pub findings: Vec<Finding>,
}

impl Report {
    /// Whether no finding is an error.
    pub fn passed(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }
}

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

/// Reads all of a file, and reports damage and anything that the compiler would refuse or misread.
pub fn check<'a>(source: impl Into<Source<'a>>) -> Report {
    match sample::audit(source.into()) {
        Ok(audit) => Report {
            description: Some(Description {
                format: audit.format,
                version: audit.version,
                traits: audit.profile.traits(),
                functions: audit.profile.len(),
                samples: audit.summary.total_count,
                symbols: audit.profile.symbols().len(),
            }),
            findings: audit.findings,
        },
        Err(unreadable) => Report { description: None, findings: vec![unreadable.error()] },
    }
}
