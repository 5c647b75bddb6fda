//! The report of `llvm-profdata overlap`.

use std::cmp::Reverse;
use std::io::Write;

use memchr::memmem;

use super::compare::{Pair, Sides, shares};
use super::{Overlap, Totals, Venn};
use crate::sample::show::columns::{Cell, Columns, Percent, share};
use crate::{Result, parallel};

const DETAILS: Columns = Columns(&[
    ("Base weight", 0),
    ("Test weight", 15),
    ("Similarity", 30),
    ("Overlap", 43),
    ("Base unique", 53),
    ("Test unique", 67),
    ("Base samples", 81),
    ("Test samples", 96),
    ("Function name", 111),
]);

/// Which functions of the test profile get a row of their own. Meeting one condition is enough.
#[derive(Clone, Copy, Debug)]
pub struct Details<'a> {
    /// Those in both profiles whose name or context contains this, unless it is empty.
    pub name_contains: &'a [u8],
    /// Those with a line that has this many samples.
    pub min_count: u64,
    /// Those in both profiles that are less similar than this.
    pub similarity_below: f64,
}

impl Default for Details<'_> {
    fn default() -> Self {
        Self { name_contains: b"", min_count: u64::MAX, similarity_below: 0.0 }
    }
}

impl Overlap {
    /// Writes what `llvm-profdata overlap --sample` does, calling the base and the test profile `labels`.
    pub fn write(&self, out: &mut (dyn Write + Send), labels: [&str; 2], details: &Details) -> Result<()> {
        if self.samples.contains(&0) {
            for (label, _) in labels.iter().zip(self.samples).filter(|&(_, samples)| samples == 0) {
                writeln!(out, "Sum of sample counts for profile {label} is 0.")?;
            }
            return Ok(());
        }
        let mut rows = self.select(details)?;
        out.write_all(self.heading(labels).as_bytes())?;
        if rows.is_empty() {
            return Ok(());
        }
        rows.sort_by_key(|pair| Reverse(pair.samples()));
        out.write_all(b"Function-level details:\n")?;
        DETAILS.write(out, &self.joined, &rows, |pair| {
            let [base, test] = self.weights(pair).map(Cell::Share);
            let [similarity, overlap] =
                [self.similarity_of(pair), share(pair.common, pair.union)].map(Cell::Share);
            let [base_unique, test_unique] = shares(pair.unique, pair.samples()).map(Cell::Share);
            let [base_samples, test_samples] = pair.samples().map(Cell::Count);
            (
                [base, test, similarity, overlap, base_unique, test_unique, base_samples, test_samples],
                pair.key,
            )
        })
    }

    fn select(&self, details: &Details) -> Result<Vec<&Pair>> {
        let finder = memmem::Finder::new(details.name_contains);
        let is_wanted = |pair: &Pair| match pair.weights {
            [_, Some(test)] if test.max >= details.min_count => Ok(true),
            [Some(_), Some(_)] if self.similarity_of(pair) < details.similarity_below => Ok(true),
            [Some(_), Some(_)] if !finder.needle().is_empty() => {
                self.joined.spell(pair.key).map(|name| finder.find(&name).is_some())
            }
            _ => Ok(false),
        };
        let batches: Vec<&[Pair]> = self.pairs.chunks(4096).collect();
        let verdicts =
            parallel::try_map(&batches, |batch| batch.iter().map(is_wanted).collect::<Result<Vec<_>>>())?;
        Ok(self
            .pairs
            .iter()
            .zip(verdicts.concat())
            .filter_map(|(pair, wanted)| wanted.then_some(pair))
            .collect())
    }

    fn heading(&self, [base, test]: Sides<&str>) -> String {
        let totals @ Totals { functions, hot_functions, hot_lines, .. } = self.totals();
        let (similarity, [base_samples, test_samples]) = (Percent(self.similarity()), totals.samples);
        let overlap = Percent::of(totals.common_samples, totals.union_samples);
        let [base_unique, test_unique] =
            [0, 1].map(|side| Percent::of(totals.unique_samples[side], totals.samples[side]));
        let mut text = format!(
            "Profile overlap information for base_profile: {base} and test_profile: {test}
Program level:
  Whole program profile similarity: {similarity:.3}
  Whole program sample overlap: {overlap:.3}
    percentage of samples unique in base profile: {base_unique:.3}
    percentage of samples unique in test profile: {test_unique:.3}
    total samples in base profile: {base_samples}
    total samples in test profile: {test_samples}
"
        );
        for (title, things, venn @ Venn { both, only: [base, test] }) in [
            ("Function", "functions", functions),
            ("Hot-function", "hot functions", hot_functions),
            ("Hot-block", "hot blocks", hot_lines),
        ] {
            let overlap = Percent::of(both, venn.either());
            text += &format!(
                "  {title} overlap: {overlap:.3}
    overlap {things}: {both}
    {things} unique in base profile: {base}
    {things} unique in test profile: {test}
"
            );
        }
        text
    }
}
