//! Text that can be read, but that LLVM refuses or that may not mean what its writer thought.

use crate::sample::release::Feature;
use crate::{Code, Diagnostic, Finding, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quirk {
    ByteOrderMark,
    TrailingBlank,
    /// A line that LLVM does not skip: it has a tab, or is indented and comes before any function.
    UnskippedLine,
    OddSpacing,
    /// A context frame whose location is not a number, usually because the name has a colon.
    CutFrame,
    NulInComment,
    ErasedAttributes,
    RepeatedTarget,
    NoFinalLineFeed,
    FsMarker,
    Md5Marker,
    IgnoredMarker,
    /// Not every release loads it.
    Needs(Feature),
}

/// The first place that has each quirk.
#[derive(Default)]
pub(crate) struct Quirks(Vec<(Quirk, usize)>);

impl Quirks {
    #[cold]
    pub(super) fn note(&mut self, quirk: Quirk, offset: usize) {
        if self.0.iter().all(|&(seen, _)| seen != quirk) {
            self.0.push((quirk, offset));
        }
    }

    /// Adds those of a later part of the text.
    pub fn extend(&mut self, later: Self) {
        later.0.into_iter().for_each(|(quirk, offset)| self.note(quirk, offset));
    }

    /// What they mean for `llvm`, or without one, for any release.
    pub fn findings(self, text: &[u8], llvm: Option<u32>) -> Vec<Finding> {
        self.0
            .into_iter()
            .filter_map(|(quirk, offset)| quirk.finding(Place::in_text(text, offset), llvm))
            .collect()
    }
}

impl Quirk {
    fn finding(self, place: Place, llvm: Option<u32>) -> Option<Finding> {
        const REWRITE: &str = "`profseal merge --text` writes a clean copy";
        const CONVERT: &str = "give the compiler the ExtBinary file that `profseal merge` makes of this one";
        let (code, message, help) = match self {
            Self::Needs(feature) => {
                let Finding { severity, diagnostic } = feature.finding(llvm)?;
                return Some(Finding { severity, diagnostic: diagnostic.at(place) });
            }
            Self::ByteOrderMark => (
                Code::CompilerMisreads,
                "the compiler would take the byte-order mark for part of this line",
                REWRITE,
            ),
            Self::TrailingBlank => (
                Code::CompilerRefuses,
                "the compiler would refuse the blank at the end of this line",
                REWRITE,
            ),
            Self::UnskippedLine => (
                Code::CompilerRefuses,
                "the compiler would not skip this line, because of its blanks",
                REWRITE,
            ),
            Self::OddSpacing => (
                Code::CompilerMisreads,
                "the compiler expects a single space here, and would refuse or misread the line",
                REWRITE,
            ),
            Self::CutFrame => (
                Code::CompilerMisreads,
                "what follows this frame's first colon is no location, so its name is cut there and its line is 0",
                "use mangled names in contexts",
            ),
            Self::NulInComment => (
                Code::CompilerMisreads,
                "the compiler would take the NUL in this comment for the end of the file",
                REWRITE,
            ),
            Self::ErasedAttributes => (
                Code::CompilerMisreads,
                "this line resets the attributes before it",
                "put `!Attributes` last",
            ),
            Self::RepeatedTarget => (
                Code::CompilerMisreads,
                "a call target stands twice on this line, and only its last count is kept",
                "add the counts up",
            ),
            Self::NoFinalLineFeed => (
                Code::Truncated,
                "the last line does not end, so the file may be cut short",
                "compare it with its source",
            ),
            Self::FsMarker => (
                Code::CompilerMisreads,
                "the compiler would skip this line and not know that discriminators are flow-sensitive",
                CONVERT,
            ),
            Self::Md5Marker => (
                Code::CompilerMisreads,
                "the compiler would skip this line and take GUIDs for names, matching nothing",
                CONVERT,
            ),
            Self::IgnoredMarker => {
                (Code::CompilerMisreads, "the compiler would skip this line and any like it", CONVERT)
            }
        };
        let diagnostic = Diagnostic::new(code, message).at(place).with_help(help);
        let is_minor = matches!(self, Self::ErasedAttributes | Self::RepeatedTarget | Self::NoFinalLineFeed)
            || (self == Self::IgnoredMarker && llvm.is_none());
        Some(if is_minor { diagnostic.warning() } else { diagnostic.error() })
    }
}
