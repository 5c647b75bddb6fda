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

#[cfg(feature = "harness")]
mod page;
#[cfg(feature = "plan")]
pub mod plan;
#[cfg(feature = "propeller")]
pub mod propeller;
pub mod sample;

use std::fmt;

#[cfg(feature = "harness")]
pub use self::page::page;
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

/// What a file is. It displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Description {
    /// A sample profile.
    Sample(sample::Description),
    /// A cluster profile.
    #[cfg(feature = "propeller")]
    Propeller(propeller::Description),
    /// A target plan, or its weighted profile.
    #[cfg(feature = "plan")]
    Plan(plan::Description),
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sample(description) => description.fmt(f),
            #[cfg(feature = "propeller")]
            Self::Propeller(description) => description.fmt(f),
            #[cfg(feature = "plan")]
            Self::Plan(description) => description.fmt(f),
        }
    }
}

/// What else a file is held to.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// The ELF file that a profile is meant for.
    pub binary: Option<&'a [u8]>,
    /// The ELF file that a cluster profile was made from, which helps to match it for a page.
    pub old_binary: Option<&'a [u8]>,
    /// The percentage of a profile's weight that must apply to `binary`.
    pub min_match: Option<f64>,
    /// The major version of the LLVM that is to read the file.
    pub llvm: Option<u32>,
}

/// The subsystem that a file belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Sample,
    #[cfg(feature = "propeller")]
    Propeller,
    #[cfg(feature = "plan")]
    Plan,
}

impl Kind {
    /// A text sample profile has no mark of its own, so it is whatever the others are not. Its first function's
    /// name may look like their marks, and a plan on one line may end in a comment such as `# 12:30:45`.
    pub fn of(file: &[u8]) -> Self {
        match file {
            #[cfg(feature = "propeller")]
            _ if propeller::recognizes(file) && !sample::reads(file) => Self::Propeller,
            #[cfg(feature = "plan")]
            _ if plan::recognizes(file) && (!sample::reads(file) || plan::reads(file)) => Self::Plan,
            _ => Self::Sample,
        }
    }
}

/// Fails if `binary` is no ELF file, which [`check_with`] would report as if of each profile.
#[cfg(feature = "elf")]
pub fn check_binary(binary: &[u8]) -> crate::Result<()> {
    crate::elf::open(binary).map(drop)
}

/// Reads all of a file, and reports damage and anything that the compiler would refuse or misread.
pub fn check<'a>(source: impl Into<Source<'a>>) -> Report {
    check_with(source, &Options::default())
}

/// [`check`], for a given binary or compiler.
pub fn check_with<'a>(source: impl Into<Source<'a>>, options: &Options) -> Report {
    let source = source.into();
    let report = match Kind::of(source.bytes) {
        Kind::Sample => sample::check(source, options),
        #[cfg(feature = "propeller")]
        Kind::Propeller => propeller::check(source.bytes, options),
        #[cfg(feature = "plan")]
        Kind::Plan => plan::check(source.bytes, options),
    };
    report.unwrap_or_else(|unreadable| Report { description: None, findings: vec![unreadable.error()] })
}
