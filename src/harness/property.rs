//! The laws that the library obeys, whatever the input.
//!
//! A property is a function of bytes, from which it draws an [`Arbitrary`] case. proptest, quickcheck,
//! libFuzzer and the corpus all call [`Property::check`], and differ only in where the bytes come from.
//!
//! ```
//! use profseal::harness::property::{Property, Reach};
//!
//! let property = Property::named("sample_text").expect("it is one of them");
//! assert_eq!((property.check)(b"main:70:1\n 1: 70\n"), Ok(Reach::Assertion));
//! assert_eq!((property.check)(b"no profile"), Ok(Reach::Early));
//! ```

use std::fmt::Debug;

use arbitrary::{Arbitrary, Unstructured};

use super::area::Area;

/// How far a case got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It was turned away before the code that the property is about, though still checked that far.
    Early,
    /// It reached the property's main assertion.
    Assertion,
}

/// How far a case got, or how it broke the law.
pub type Checked = Result<Reach, String>;

/// One law.
#[derive(Clone, Copy)]
pub struct Property {
    /// Also the name of its fuzz target.
    pub name: &'static str,
    /// The percentage of [`example`](Self::example)s that must reach the assertion, so that the
    /// property cannot pass by testing nothing.
    pub floor: u32,
    /// Checks the case that some bytes stand for.
    pub check: fn(&[u8]) -> Checked,
    /// Turns random bytes into bytes worth checking. A parser's property needs this, since random
    /// bytes are never a profile; a fuzzer starts from a few of these and finds its own way.
    pub example: fn(&[u8]) -> Vec<u8>,
}

impl Property {
    /// Every property.
    pub fn all() -> impl Iterator<Item = Self> {
        Area::ALL.iter().flat_map(|area| area.properties).copied()
    }

    /// The property called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|property| property.name == name)
    }

    /// [`check`](Self::check), with a panic counted as a broken law.
    pub fn check_catching(&self, bytes: &[u8]) -> Checked {
        catching(self.check, bytes)
    }
}

pub(super) fn catching(check: fn(&[u8]) -> Checked, bytes: &[u8]) -> Checked {
    std::panic::catch_unwind(|| check(bytes)).unwrap_or_else(|_| Err("panicked".into()))
}

/// The same `length` bytes for the same seed, on every machine.
pub fn seeded_bytes(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Checks `law` on the case that `bytes` stand for. A failure shows the case.
pub(super) fn over<'a, T: Arbitrary<'a> + Debug>(
    bytes: &'a [u8],
    law: impl FnOnce(&T) -> Checked,
) -> Checked {
    let Ok(case) = T::arbitrary_take_rest(Unstructured::new(bytes)) else { return Ok(Reach::Early) };
    law(&case).map_err(|broken| format!("{broken}\ncase:\n{case:?}"))
}

/// Fails a property unless two values are equal.
pub(super) fn same<T: PartialEq + Debug>(what: &str, expected: &T, actual: &T) -> Result<(), String> {
    if expected == actual {
        return Ok(());
    }
    Err(format!(
        "{what} differs:\n{}",
        super::difference(&format!("{expected:#?}\n"), &format!("{actual:#?}\n"))
    ))
}
