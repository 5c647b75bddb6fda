//! The ways to encode a plan.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::quoted;
use crate::{Code, Diagnostic};

/// How a plan becomes machine code. Each falls back to the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// Every block as it is written.
    Ordinary,
    /// Threads forwarders, orders moves, fuses compares, and absorbs blocks that one edge reaches.
    V1_4,
    /// Also absorbs proven joins, and lays code out by weight.
    V1_5,
    /// Inlines, optimises and allocates registers. Its bytes may change between releases.
    #[default]
    V2_0,
}

impl Policy {
    /// Every policy, lowest first.
    pub const ALL: &[Self] = &[Self::Ordinary, Self::V1_4, Self::V1_5, Self::V2_0];

    /// Whether its code depends on a guide.
    pub fn is_guided(self) -> bool {
        self >= Self::V1_5
    }

    /// Its name in a profile, where 2.0 has a patch number that rises whenever its bytes change.
    pub fn version(self) -> String {
        if self == Self::V2_0 { format!("{self}.{}", super::optimised::PATCH) } else { self.to_string() }
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ordinary => "ordinary",
            Self::V1_4 => "1.4",
            Self::V1_5 => "1.5",
            Self::V2_0 => "2.0",
        })
    }
}

impl FromStr for Policy {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<Self, Diagnostic> {
        Self::ALL.iter().copied().find(|policy| policy.to_string() == name).ok_or_else(|| {
            let (known, found) = (crate::plan::format::listed(Self::ALL), quoted(name.as_bytes()));
            Diagnostic::new(Code::Usage, format!("expected one of the policies {known}, found {found}"))
        })
    }
}
