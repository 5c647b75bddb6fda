//! Which releases of LLVM load what.

use super::binary::{Container, SectionKind, flag};
use super::profile::Profile;
use super::read::Format;
use super::write::{Version, WriteOptions};
use crate::{Code, Diagnostic, Finding, Result};

/// The oldest release of LLVM that this crate can answer for.
pub const OLDEST_LLVM: u32 = 15;

/// Something in a file that not every release loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    FlatMarkers,
    Vtables,
    Version104,
    HashIndex,
    EytzingerTables,
    Md5Symbols,
    Version105,
}

pub(crate) fn check_release(llvm: Option<u32>) -> Result<()> {
    match llvm {
        Some(old @ ..OLDEST_LLVM) => Err(Diagnostic::new(
            Code::Usage,
            format!(
                "found LLVM {old}, but the sample profiles that it loads are known only from LLVM {OLDEST_LLVM} on"
            ),
        )),
        _ => Ok(()),
    }
}

impl Feature {
    /// What it is, the first release that is known to load it, and the option that writes it.
    fn facts(self) -> (&'static str, Option<u32>, Option<&'static str>) {
        const VERSION: Option<&str> = Some("--sample-profile-format-version");
        match self {
            Self::FlatMarkers => ("`!Flat` lines", Some(20), Some("--split-layout")),
            Self::Vtables => ("vtable counts", Some(22), Some("--extbinary-write-vtable-type-prof")),
            Self::Version104 => ("version 104", Some(23), VERSION),
            Self::HashIndex => ("version 104 with a hash index", None, VERSION),
            Self::EytzingerTables => ("Eytzinger tables", None, Some("--md5-indexed-tables")),
            Self::Md5Symbols => ("an MD5 symbol list", None, Some("--md5-prof-sym-list")),
            Self::Version105 => ("version 105", None, None),
        }
    }

    pub fn loads_in(self, llvm: u32) -> bool {
        self.facts().1.is_some_and(|first| first <= llvm)
    }

    /// That `llvm` cannot load it or, without one, who can.
    pub fn diagnostic(self, llvm: Option<u32>) -> Diagnostic {
        let (what, first, _) = self.facts();
        let message = match (llvm, first) {
            (Some(llvm), Some(first)) => format!("LLVM {llvm} cannot load {what}; {first} and later can"),
            (None, Some(first)) => format!("only LLVM {first} and later load {what}"),
            (_, None) => format!("no release of LLVM is known to load {what}"),
        };
        Diagnostic::new(Code::CompilerRefuses, message)
    }

    /// What `check` says of a file that has it.
    pub fn finding(self, llvm: Option<u32>) -> Option<Finding> {
        let diagnostic =
            self.diagnostic(llvm).with_help("`profseal merge --for llvm-N` writes a file that LLVM N loads");
        match llvm {
            Some(llvm) => (!self.loads_in(llvm)).then(|| diagnostic.error()),
            None => (self != Self::FlatMarkers).then(|| diagnostic.warning()),
        }
    }

    /// What `merge` says of an option that asks for it.
    pub fn objection(self, llvm: Option<u32>) -> Diagnostic {
        self.diagnostic(llvm)
            .with_help(format!("for the compiler, leave out {}", self.facts().2.unwrap_or("it")))
    }

    pub fn of_file(container: &Container) -> impl Iterator<Item = Self> {
        let version = container.table.as_ref().map(|table| table.version);
        let has = |kind, flag| {
            let mut sections = container.table.iter().flat_map(|table| table.filled());
            sections.any(|section| section.kind.role() == kind && section.has(flag))
        };
        let is_hashed = has(SectionKind::OFFSETS, flag::OFFSETS_HASHED);
        present([
            (is_hashed, Self::HashIndex),
            (version == Some(Version::V104) && !is_hashed, Self::Version104),
            (version == Some(Version::V105), Self::Version105),
            (has(SectionKind::NAMES, flag::NAMES_EYTZINGER), Self::EytzingerTables),
            (has(SectionKind::SYMBOLS, flag::SYMBOLS_MD5), Self::Md5Symbols),
            (container.has_vtables(), Self::Vtables),
        ])
    }

    /// Those that `options` ask for, in a file of `profile`.
    pub fn of_options(options: &WriteOptions, profile: &Profile) -> impl Iterator<Item = Self> + use<> {
        let has_flat = || profile.find_function(|function| function.tree.inlinees.is_empty()).is_some();
        let is_ext = options.format == Format::ExtBinary;
        present([
            (
                options.version == Version::V104,
                if profile.traits().context_sensitive { Self::Version104 } else { Self::HashIndex },
            ),
            (is_ext && options.eytzinger_tables, Self::EytzingerTables),
            (is_ext && options.md5_symbols, Self::Md5Symbols),
            (is_ext && options.always_write_vtables, Self::Vtables),
            (options.format == Format::Text && options.split_layout && has_flat(), Self::FlatMarkers),
        ])
    }
}

fn present<const N: usize>(candidates: [(bool, Feature); N]) -> impl Iterator<Item = Feature> {
    candidates.into_iter().filter_map(|(is_present, feature)| is_present.then_some(feature))
}
