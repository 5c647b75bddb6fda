//! What `merge` can do to a profile between reading and writing it.
//!
//! Each step that adds functions up returns warnings, if that left samples out or saturated counts.

mod cold;
mod flatten;
mod nest;
mod rename;
mod select;

pub use cold::ColdContexts;
pub use rename::Renames;

use super::profile::Profile;
use super::store::Record;
use super::tidy::Losses;
use crate::diagnostic::counted;
use crate::{Code, Diagnostic};

impl Profile {
    /// Ends a change that folded the functions, and says what that `lost`.
    fn finish_change(&mut self, lost: &[(Record, Losses)]) -> Vec<Diagnostic> {
        self.contents.stated_summary = None;
        self.contents.sort_records();
        let describe = |record: &Record| self.contents.describe(record.key);
        let conflicts =
            lost.iter().flat_map(|(record, losses)| losses.conflicts.iter().map(move |one| (record, one)));
        let left_out = conflicts.clone().max_by_key(|(_, conflict)| conflict.samples).map(|(worst, _)| {
            let samples = conflicts.fold(0, |sum, (_, conflict)| conflict.samples.saturating_add(sum));
            let message = format!(
                "left out {} of functions that came together with different checksums; most are in {}",
                counted(samples, "sample"),
                describe(worst)
            );
            Diagnostic::new(Code::ChecksumConflict, message)
        });
        let saturated =
            lost.iter().find(|(_, losses)| losses.saturated).map(|(record, _)| saturated(&describe(record)));
        left_out.into_iter().chain(saturated).collect()
    }
}

pub(super) fn saturated(function: &str) -> Diagnostic {
    Diagnostic::new(Code::CounterOverflow, format!("counts saturated at 2^64 - 1, for example in {function}"))
}
