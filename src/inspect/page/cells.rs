//! Numbers and names as a page shows them.

use std::fmt;

use crate::pairing::{demangled, shortened};

/// In characters. Templates can make a name many thousands long.
const LONGEST_NAME: usize = 240;

/// Displays with its digits in groups.
#[derive(Clone, Copy)]
pub(super) struct Count(pub u128);

impl Count {
    pub fn of(count: usize) -> Self {
        Self(count as u128)
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..1000 => write!(f, "{}", self.0),
            count => write!(f, "{},{:03}", Self(count / 1000), count % 1000),
        }
    }
}

/// Displays as a percentage.
#[derive(Clone, Copy)]
pub(super) struct Share(f64);

impl Share {
    pub fn of(part: impl Into<u128>, whole: impl Into<u128>) -> Self {
        Self(100.0 * part.into() as f64 / whole.into().max(1) as f64)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}%", self.0)
    }
}

/// A function's name as the source has it, and its symbol.
pub(super) struct Label {
    pub text: String,
    pub symbol: String,
}

impl Label {
    pub fn new(symbol: &[u8]) -> Self {
        // The 39 digits after that say nothing to a reader.
        let text = demangled(symbol);
        let text = text.split_once(".__uniq.").map_or(text.as_str(), |(name, _)| name);
        Self {
            text: shortened(text, LONGEST_NAME),
            symbol: shortened(&String::from_utf8_lossy(symbol), LONGEST_NAME),
        }
    }
}
