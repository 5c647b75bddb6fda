//! Shrinks a context-sensitive profile by giving up the detail of its cold contexts.

use std::num::NonZeroUsize;

use crate::Diagnostic;
use crate::sample::model::Key;
use crate::sample::profile::Profile;
use crate::sample::store::Record;
use crate::sample::tidy::Rule;

/// What to do with cold contexts.
#[derive(Clone, Copy, Debug, Default)]
pub struct ColdContexts {
    /// A context is cold if its total is below this. See [`Thresholds::cold`](crate::sample::Thresholds::cold).
    pub threshold: u64,
    /// Keep only this many of a cold context's last frames, and add up the contexts that then coincide.
    pub merge_depth: Option<NonZeroUsize>,
    /// Drop the contexts that are cold, or still cold once they are merged.
    pub trim: bool,
}

impl Profile {
    /// Merges or drops cold contexts. In a profile without contexts, each function counts as one.
    pub fn reduce_cold_contexts(&mut self, options: &ColdContexts) -> Vec<Diagnostic> {
        let ColdContexts { threshold, merge_depth, trim } = *options;
        let first_cold = self.records().partition_point(|record| record.total >= threshold);
        let Some(depth) = merge_depth.filter(|_| self.traits().context_sensitive) else {
            self.truncate(if trim { first_cold } else { self.len() });
            return Vec::new();
        };
        let (contents, mut last_frames) = (&mut self.contents, Vec::new());
        for record in &mut contents.store.records[first_cold..] {
            let frames = contents.contexts.get(record.key.0);
            frames[frames.len().saturating_sub(depth.get())..].clone_into(&mut last_frames);
            record.key = Key(contents.contexts.intern(&last_frames));
        }
        if trim {
            drop_below(threshold, &mut contents.store.records, contents.contexts.len());
        }
        contents.sort_keys();
        // A decision to inline one context says nothing of the others, so a new context has no attributes.
        let lost = contents.store.fold_with(Rule::Merge, |first, tree| {
            tree.root.attributes.take_if(|_| first.total < threshold);
        });
        self.finish_change(&lost)
    }
}

/// Drops the records of each key whose totals add up to less than `threshold`.
fn drop_below(threshold: u64, records: &mut Vec<Record>, keys: usize) {
    let mut totals = vec![0u64; keys];
    for record in &*records {
        totals[record.key.index()] = totals[record.key.index()].saturating_add(record.total);
    }
    records.retain(|record| totals[record.key.index()] >= threshold);
}
