//! How alike two profiles are, by the measures of `llvm-profdata overlap`.

mod compare;
mod print;
mod totals;

use std::slice;

use self::compare::{Pair, Sides};
use super::profile::Profile;
use super::store::Record;
use super::summary::Thresholds;
use super::tidy::Rule;
use super::tree::Tree;
use crate::{Code, Diagnostic, Result, parallel};

pub use print::Details;
pub use totals::{Totals, Venn};

/// Rounding errors below this are not shown.
const EPSILON: f64 = 0.000_005;

/// A comparison of a *base* profile with a *test* profile.
///
/// ```
/// use profseal::sample::{Overlap, Profile, Thresholds};
///
/// let base = Profile::read("main:10:1\n 1: 5\n 2: 5\n")?;
/// let test = Profile::read("main:40:1\n 1: 30\n 2: 10\n")?;
/// assert_eq!(Overlap::new(base, test, &Thresholds::default())?.similarity(), 0.75);
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
pub struct Overlap {
    /// Has the names of both.
    joined: Profile,
    /// Every function of either, by key.
    pairs: Vec<Pair>,
    samples: Sides<u64>,
    hot: Sides<u64>,
}

impl Overlap {
    /// Compares the profiles. If only one has MD5 names, functions are paired by GUID.
    pub fn new(base: Profile, test: Profile, thresholds: &Thresholds) -> Result<Self> {
        check_flavours(&base, &test)?;
        let hot = [thresholds.hot(&base)?, thresholds.hot(&test)?];
        let (mut contents, mut test) = (base.contents, test.contents);
        contents.store.set_input(0);
        test.store.set_input(1);
        contents.absorb(test);
        contents.sort_keys();
        parallel::sort_by_key(&mut contents.store.records, |record| record.key);

        let store = &contents.store;
        let functions: Vec<&[Record]> = store.records.chunk_by(|a, b| a.key == b.key).collect();
        let size = |versions: &&[Record]| versions.iter().map(Record::size).sum();
        let pairs = parallel::map(&parallel::batches(&functions, parallel::BATCH_BYTES, size), |batch| {
            let mut trees = <Sides<Tree>>::default();
            store.warm(batch.iter().copied().flatten());
            let compare = |versions: &&[Record]| {
                let mut is_present = [false; 2];
                for version in *versions {
                    let side = version.input as usize;
                    store.unpack(slice::from_ref(version), Rule::Repeat, &mut trees[side]);
                    is_present[side] = true;
                }
                Pair::new(versions[0].key, &trees, is_present, hot)
            };
            batch.iter().map(compare).collect::<Vec<_>>()
        });
        let pairs = pairs.concat();
        let samples = [0, 1].map(|side| sum(pairs.iter().map(|pair| pair.samples()[side])));
        Ok(Self { joined: Profile { contents }, pairs, samples, hot })
    }

    /// From 0, if no samples are in the same place, to 1, if all are and in the same proportions.
    pub fn similarity(&self) -> f64 {
        let weighted = self.pairs.iter().map(|pair| {
            let [base, test] = self.weights(pair);
            self.similarity_of(pair) * (base / 2.0 + test / 2.0)
        });
        let similarity = weighted.fold(0.0, |sum, term| sum + term);
        if (similarity - 1.0).abs() < EPSILON { 1.0 } else { similarity }
    }

    /// A function's share of each profile.
    fn weights(&self, pair: &Pair) -> Sides<f64> {
        compare::shares(pair.samples(), self.samples)
    }

    fn similarity_of(&self, pair: &Pair) -> f64 {
        let [base, test] = self.weights(pair);
        let inner = if pair.similarity.abs() < EPSILON { 0.0 } else { pair.similarity };
        inner * (1.0 - (base - test).abs())
    }
}

/// Sums wrap, as they do in the summary.
fn sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::wrapping_add)
}

fn check_flavours(base: &Profile, test: &Profile) -> Result<()> {
    let (base, test) = (base.traits(), test.traits());
    let flavours = [
        (base.context_sensitive, test.context_sensitive, "context-sensitive"),
        (base.probe_based, test.probe_based, "probe-based"),
    ];
    let Some((base_is, _, flavour)) = flavours.into_iter().find(|(base, test, _)| base != test) else {
        return Ok(());
    };
    let (is, is_not) = if base_is { ("base", "test") } else { ("test", "base") };
    Err(Diagnostic::new(
        Code::IncompatibleInputs,
        format!("the {is} profile is {flavour}, and the {is_not} profile is not"),
    ))
}
