//! The detailed summary, and the list of hot functions.

use std::fmt;
use std::io::Write;
use std::num::NonZeroUsize;

use super::columns::{Cell, Columns, Percent, share};
use crate::Result;
use crate::sample::profile::Profile;
use crate::sample::summary::{Cutoff, Summary, Thresholds};

const HOT_FUNCTIONS: Columns =
    Columns(&[("Total sample (%)", 1), ("Max sample", 24), ("Entry sample", 42), ("Function name", 58)]);

/// The form of `show --detailed-summary`.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Total functions: {}", self.num_functions)?;
        writeln!(f, "Maximum function count: {}", self.max_function_count)?;
        writeln!(f, "Maximum internal block count: 0")?;
        writeln!(f, "Total number of blocks: {}", self.num_counts)?;
        writeln!(f, "Total count: {}", self.total_count)?;
        writeln!(f, "Detailed summary:")?;
        for &Cutoff { per_million, min_count, num_counts } in &self.cutoffs {
            // LLVM works in single precision here, which shows in the last digit.
            let blocks =
                if self.num_counts == 0 { 0.0 } else { 100.0 * num_counts as f32 / self.num_counts as f32 };
            let counts = f64::from(per_million) / 1e4;
            writeln!(
                f,
                "{num_counts} blocks ({blocks:.2}%) with count >= {min_count} account for {counts}% of the total counts."
            )?;
        }
        Ok(())
    }
}

impl Profile {
    /// Writes what `show --hot-func-list` adds: the functions that have a line which is hot by
    /// `summary`, or the first `most` of them.
    pub fn dump_hot_functions(
        &self,
        out: &mut (dyn Write + Send),
        summary: &Summary,
        most: Option<NonZeroUsize>,
    ) -> Result<()> {
        let hot_cutoff = summary.cutoffs.iter().find(|at| at.per_million == Thresholds::default().hot_cutoff);
        let threshold = hot_cutoff.map_or(0, |cutoff| cutoff.min_count);
        let counts = self.map_functions(|function| {
            (function.tree.lines.iter().map(|line| line.count).max().unwrap_or(0), function.entry_count())
        });
        let mut hot: Vec<_> =
            self.records().iter().zip(counts).filter(|(_, (max, _))| *max >= threshold).collect();
        let all_samples = self.records().iter().fold(0, |sum, record| record.total.wrapping_add(sum));
        let hot_samples = hot.iter().fold(0, |sum, (record, _)| record.total.wrapping_add(sum));
        let (functions, hot_functions) = (self.len() as u64, hot.len() as u64);
        let heading = format!(
            "{hot_functions} out of {functions} functions with profile ({:.2}) are considered hot functions \
             (max sample >= {threshold}).\n\
             {hot_samples} out of {all_samples} profile counts ({:.2}) are from hot functions.\n",
            Percent::of(hot_functions, functions),
            Percent(share(hot_samples, all_samples)),
        );
        out.write_all(heading.as_bytes())?;
        hot.truncate(most.map_or(usize::MAX, usize::from));
        HOT_FUNCTIONS.write(out, self, &hot, |&(record, (max, entry))| {
            let percent =
                if all_samples == 0 { 0.0 } else { record.total as f64 * 100.0 / all_samples as f64 };
            ([Cell::CountAndPercent(record.total, percent), Cell::Count(max), Cell::Count(entry)], record.key)
        })
    }
}
