//! The small values that every format shares.

use std::fmt;

/// A place in a function. Locations order by line, then by discriminator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The offset from the function's first line or, in a probe-based profile, the probe's id.
    pub line: u32,
    /// Tells apart the blocks that share a line.
    pub discriminator: u32,
}

impl Location {
    /// The largest line that LLVM reads, except as the location of an inlinee.
    pub const MAX_LINE: u32 = 0xffff;

    /// A location with a discriminator. A bare line number converts with `into`.
    pub const fn new(line: u32, discriminator: u32) -> Self {
        Self { line, discriminator }
    }

    /// One number with the same order, which compares without a branch.
    #[inline]
    pub(crate) fn rank(self) -> u64 {
        u64::from(self.line) << 32 | u64::from(self.discriminator)
    }
}

impl From<u32> for Location {
    fn from(line: u32) -> Self {
        Self::new(line, 0)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.discriminator {
            0 => write!(f, "{}", self.line),
            discriminator => write!(f, "{}.{discriminator}", self.line),
        }
    }
}

/// What the profile's generator decided about inlining a function, as a set of bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes(pub u32);

impl Attributes {
    /// It was inlined in the profiled binary.
    pub const WAS_INLINED: Self = Self(1);
    /// The pre-inliner wants it inlined.
    pub const SHOULD_BE_INLINED: Self = Self(2);
    /// Its samples also count in its top-level function, so the summary skips them here.
    pub const DUPLICATED_INTO_BASE: Self = Self(4);

    /// Whether every bit of `other` is set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// What holds for a whole profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// Functions are keyed by calling context, not by name.
    pub context_sensitive: bool,
    /// Locations are pseudo-probes, and functions have a checksum of their control flow.
    pub probe_based: bool,
    /// Attributes carry the pre-inliner's decisions.
    pub pre_inlined: bool,
    /// Discriminators are flow-sensitive (FS-AutoFDO).
    pub fs_discriminators: bool,
    /// A function without samples is unknown, not cold.
    pub partial: bool,
    /// Names are known only by their GUIDs.
    pub md5: bool,
    /// Some name had a `.__uniq.` suffix, which the names no longer show because they were hashed or left out.
    pub unique_suffixes: bool,
}

impl Traits {
    /// The names of the traits that hold, in alphabetical order.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        [
            (self.context_sensitive, "context"),
            (self.fs_discriminators, "fs"),
            (self.md5, "md5"),
            (self.partial, "partial"),
            (self.pre_inlined, "pre-inlined"),
            (self.probe_based, "probe"),
            (self.unique_suffixes, "uniq"),
        ]
        .into_iter()
        .filter_map(|(holds, name)| holds.then_some(name))
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            context_sensitive: self.context_sensitive | other.context_sensitive,
            probe_based: self.probe_based | other.probe_based,
            pre_inlined: self.pre_inlined | other.pre_inlined,
            fs_discriminators: self.fs_discriminators | other.fs_discriminators,
            partial: self.partial | other.partial,
            md5: self.md5 | other.md5,
            unique_suffixes: self.unique_suffixes | other.unique_suffixes,
        }
    }
}

/// A position in a table of names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NameId(pub u32);

impl NameId {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn rename(&mut self, new_ids: &[u32]) {
        self.0 = new_ids[self.index()];
    }
}

/// What a top-level function is filed under: a position in the table of contexts if the profile is
/// context-sensitive, otherwise in the table of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(pub u32);

impl Key {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One step of a calling context: a function, and where it makes the next call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Frame {
    pub name: NameId,
    pub location: Location,
}
