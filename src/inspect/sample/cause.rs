//! Why a profile's functions are not in a binary.

use std::collections::BTreeMap;
use std::fmt;

use super::program::Program;
use super::rename::{Fate, fates};
use crate::pairing::{Change, is_rust};
use crate::sample::{Name, Profile};

pub(super) const BUILD_WITH_NAMES: &str =
    "build it with -g or, under clang, with -gline-tables-only -fdebug-info-for-profiling";

/// The likely reason why a binary lacks functions of a profile. It displays with what to do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// The binary has no symbol table.
    Stripped,
    /// The hashes in Rust symbols have changed.
    RustHashes,
    /// Names differ in a suffix such as `.llvm.N` or `.__uniq.N`.
    Suffixes,
    /// Parameters or linkage have changed.
    Signatures,
    /// Names have changed, and several functions would fit each.
    Ambiguous,
    /// The profile has names as the source spells them, since the profiled build had only line tables.
    SourceNames,
    /// The binary has next to nothing of the profile.
    Unrelated,
    /// The binary has only `main` and the standard library of the profile, and does not say what is inlined there.
    OnlyMain,
    /// The binary has no debug information, so functions that are inlined everywhere do not show.
    NoDebugInfo,
    /// The source has moved on.
    SourceChanged,
}

impl Cause {
    /// `lost_by_name` has the samples lost with each of the profile's names, of `samples` in all.
    pub(super) fn guess(profile: &Profile, program: &Program, lost_by_name: &[u128], samples: u128) -> Self {
        let has_debug_info = program.functions.iter().any(|function| function.is_described);
        if !program.has_symbols && !has_debug_info {
            return Self::Stripped;
        }
        let (fates, mut weights) = (fates(profile, program), BTreeMap::<Self, u128>::new());
        let names: Vec<Name> = profile.contents.all_names().collect();
        let is_source_name = |name: &[u8]| {
            let is_mangled = name.starts_with(b"?") || name.starts_with(b"_");
            program.bare_names.contains(name)
                || (!is_mangled && name.iter().any(|byte| b"<[(~".contains(byte)))
        };
        for (name, &lost) in lost_by_name.iter().enumerate().filter(|(_, lost)| **lost != 0) {
            let cause = match fates.get(name) {
                _ if names[name].text().is_some_and(is_source_name) => Self::SourceNames,
                // For Rust's generics, renaming looks further than names.
                Some(Fate::Ambiguous(_)) if !program.calls.is_empty() => Self::Ambiguous,
                Some(Fate::Ambiguous(Change::Nothing | Change::Suffix | Change::Signature)) => {
                    Self::Ambiguous
                }
                Some(Fate::Renamed(_, change) | Fate::Ambiguous(change)) => match change {
                    Change::Nothing | Change::Suffix => Self::Suffixes,
                    Change::RustHash | Change::RustCrate => Self::RustHashes,
                    Change::Signature if names[name].text().is_some_and(is_rust) => Self::RustHashes,
                    Change::Signature => Self::Signatures,
                },
                _ => Self::SourceChanged,
            };
            *weights.entry(cause).or_default() += lost;
        }
        match weights.into_iter().max_by_key(|&(_, lost)| lost) {
            Some((Self::SourceChanged, lost)) if 4 * lost > 3 * samples => Self::Unrelated,
            Some((Self::SourceChanged, _)) if !has_debug_info => Self::NoDebugInfo,
            heaviest => heaviest.map_or(Self::SourceChanged, |(cause, _)| cause),
        }
    }

    /// The stable name, such as `rust-hashes`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stripped => "stripped",
            Self::RustHashes => "rust-hashes",
            Self::Suffixes => "suffixes",
            Self::Signatures => "signatures",
            Self::Ambiguous => "ambiguous",
            Self::SourceNames => "source-names",
            Self::Unrelated => "unrelated",
            Self::OnlyMain => "only-main",
            Self::NoDebugInfo => "no-debug-info",
            Self::SourceChanged => "source-changed",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const RENAME: &str = "`profseal merge --rename-for BINARY` moves the samples to the new names";
        let (cause, remedy) = match self {
            Self::Stripped => {
                ("the binary is stripped", "pass it as it was before stripping, or its debug file")
            }
            Self::RustHashes => (
                "the hashes in Rust symbols differ, as they do with another toolchain or -C metadata",
                RENAME,
            ),
            Self::Suffixes => ("names differ only in suffixes such as `.llvm.N` or `.__uniq.N`", RENAME),
            Self::Signatures => ("the functions have other parameters or linkage now", RENAME),
            Self::Unrelated => {
                ("the binary seems unrelated", "check that the profile was recorded from this program")
            }
            Self::Ambiguous => (
                "names have changed, and several functions would fit each",
                "record again; for Rust, -C symbol-mangling-version=v0 keeps this from recurring",
            ),
            Self::SourceNames => (
                "the profile has names as the source spells them, which the compiler never looks up, since the profiled build had only line tables",
                BUILD_WITH_NAMES,
            ),
            Self::OnlyMain => (
                "the binary shares at most `main` and the standard library with the profile and does not say what is inlined there, so it may be any program",
                BUILD_WITH_NAMES,
            ),
            Self::NoDebugInfo => (
                "the binary has no debug information that names inlined functions, so these may only have been inlined",
                BUILD_WITH_NAMES,
            ),
            Self::SourceChanged => (
                "the source has changed since the recording, or they are in another library",
                "record again when the share gets low",
            ),
        };
        write!(f, "{cause}; {remedy}")
    }
}
