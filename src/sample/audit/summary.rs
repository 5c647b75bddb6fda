//! Holds a file's summary to its counts.

use crate::sample::profile::Profile;
use crate::sample::summary::{Grouping, Summary};
use crate::{Code, Diagnostic, Finding};

const COLD_CUTOFF: u32 = 999_999;

fn problem(message: String) -> Diagnostic {
    Diagnostic::new(Code::BadSummary, message)
}

/// `usual` is the summary that LLVM would compute by default. With conflicting checksums, LLVM sums
/// whichever contexts it meets first, so only the number of functions can be verified.
pub(super) fn audit(
    profile: &Profile,
    usual: &Summary,
    has_conflicts: bool,
    is_slice: bool,
) -> Option<Finding> {
    let error = |message| Some(problem(message).with_help("`profseal merge` computes it afresh").error());
    let Some(stored) = &profile.contents.stated_summary else {
        return error("the file has no summary, which the compiler needs".into());
    };
    let cutoffs: Vec<u32> = stored.cutoffs.iter().map(|cutoff| cutoff.per_million).collect();
    if !cutoffs.is_sorted() || cutoffs.last().is_none_or(|&last| last < COLD_CUTOFF) {
        return error(format!(
            "the summary's cutoffs do not rise to {COLD_CUTOFF}, which the compiler needs"
        ));
    }
    if is_slice {
        let holds_slice = stored.num_functions.max(1) >= usual.num_functions
            && stored.max_function_count >= usual.max_function_count;
        return if holds_slice {
            None
        } else {
            error("the slice is larger than the profile that its summary is of".into())
        };
    }
    if stored == usual || (has_conflicts && stored.num_functions == usual.num_functions) {
        return None;
    }
    // llvm-profdata has options for other cutoffs, and to count each context by itself.
    let computed = profile.summary_at(&cutoffs, Grouping::ByFunction);
    if profile.traits().context_sensitive && *stored == profile.summary_at(&cutoffs, Grouping::ByContext) {
        return None;
    }
    let ((field, stated), (_, actual)) = fields(stored).zip(fields(&computed)).find(|(a, b)| a != b)?;
    let message = format!("the summary gives the {field} as {stated}, but the records make it {actual}");
    if may_skip_duplicates(stored, &computed, profile) {
        return Some(
            problem(format!(
                "{message}; that is right only if the inlinees are copies of top-level functions"
            ))
            .warning(),
        );
    }
    error(format!("{message}; the compiler trusts the summary"))
}

fn fields(summary: &Summary) -> impl Iterator<Item = (String, u64)> {
    let totals = [
        ("number of functions", summary.num_functions),
        ("total count", summary.total_count),
        ("largest count", summary.max_count),
        ("largest head count", summary.max_function_count),
        ("number of counts", summary.num_counts),
    ];
    let cutoffs = summary.cutoffs.iter().flat_map(|cutoff| {
        let at = |field: &str| format!("{field} at cutoff {}", cutoff.per_million);
        [(at("smallest count"), cutoff.min_count), (at("number of counts"), cutoff.num_counts)]
    });
    totals.into_iter().map(|(field, value)| (field.to_owned(), value)).chain(cutoffs)
}

/// A summary leaves out inlinees that are marked as duplicated into their own function, but a file
/// without attributes cannot say which those were. Such a summary has fewer counts, and all the top-level ones.
fn may_skip_duplicates(stored: &Summary, computed: &Summary, profile: &Profile) -> bool {
    let traits = profile.traits();
    let (mut counts, mut total) = (0, 0u64);
    for function in profile.functions() {
        counts += function.body().lines().len() as u64;
        total = function.body().lines().fold(total, |total, line| total.saturating_add(line.count()));
    }
    !(traits.context_sensitive || traits.pre_inlined)
        && (stored.num_functions, stored.max_function_count)
            == (computed.num_functions, computed.max_function_count)
        && (counts..computed.num_counts).contains(&stored.num_counts)
        && (total..computed.total_count).contains(&stored.total_count)
}
