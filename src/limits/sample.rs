//! The bounds on sample profiles.

use crate::{Code, Diagnostic};

/// How deeply inlinees may nest, a direct inlinee being 1. Real profiles reach 44.
pub const INLINE_DEPTH: usize = 1024;

/// How many sections a file may have. LLVM writes 7 or 8.
pub const SECTIONS: usize = 256;

/// How many cutoffs a summary may have. LLVM writes 16.
pub const CUTOFFS: usize = 1024;

/// How many bytes a context may spell out to, when it is matched against a pattern.
pub const CONTEXT_TEXT: usize = 16 << 20;

/// How many times larger than its stored size a compressed section may be. Real sections stay
/// below 20; a zlib bomb reaches 1,000.
pub const INFLATION_RATIO: u64 = 256;

/// How many bytes a file's sections may inflate to, together, beyond [`INFLATION_RATIO`].
pub const INFLATION_ALLOWANCE: u64 = 4 << 20;

#[cold]
pub(crate) fn too_deep() -> Diagnostic {
    Diagnostic::new(Code::Limit, format!("inlinees nest deeper than the limit of {INLINE_DEPTH}"))
}

/// What is left of one file's [`INFLATION_ALLOWANCE`].
pub(crate) struct InflationBudget(u64);

impl InflationBudget {
    pub fn new() -> Self {
        Self(INFLATION_ALLOWANCE)
    }

    pub fn charge(&mut self, stored: u64, inflated: u64) -> Result<(), Diagnostic> {
        let excess = inflated.saturating_sub(stored.saturating_mul(INFLATION_RATIO));
        self.0 = self.0.checked_sub(excess).ok_or_else(|| {
            let limit = format!(
                "{INFLATION_RATIO} times the stored size plus {} MiB a file",
                INFLATION_ALLOWANCE >> 20
            );
            Diagnostic::new(
                Code::Limit,
                format!("{stored} bytes inflate to {inflated}, past the limit of {limit}"),
            )
        })?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_share_one_allowance_beyond_the_ratio() {
        let mut budget = InflationBudget::new();
        assert!(budget.charge(10, 2560 + (3 << 20)).is_ok() && budget.charge(10, 2560 + (1 << 20)).is_ok());
        assert!(budget.charge(10, 2560).is_ok());
        assert_eq!(budget.charge(10, 2561).unwrap_err().code(), Code::Limit);
    }
}
