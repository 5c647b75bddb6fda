//! Spreads work over threads. Results keep their order, and small jobs start no thread.

use rayon::prelude::*;

use crate::Result;

/// The bytes of input that are worth handing to another thread.
pub(crate) const BATCH_BYTES: usize = 64 << 10;

/// How many threads a job over `bytes` can keep busy.
pub(crate) fn lanes(bytes: usize) -> usize {
    if bytes < 2 * BATCH_BYTES { 1 } else { rayon::current_num_threads().min(bytes / BATCH_BYTES) }
}

/// The size of a batch in a job over `bytes`: enough of them to balance the threads, and no more.
pub(crate) fn batch_bytes(bytes: usize) -> usize {
    (bytes / 64).clamp(BATCH_BYTES, 16 * BATCH_BYTES)
}

/// Cuts `items` into runs whose sizes add up to about `target` each.
pub(crate) fn batches<T>(items: &[T], target: usize, size: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut filled = 0;
    let is_last = |item: &T| {
        filled += size(item);
        let full = filled >= target;
        if full {
            filled = 0;
        }
        full
    };
    items.split_inclusive(is_last).collect()
}

pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    items.par_iter().with_max_len(1).map(&work).collect()
}

/// [`map`] over `0..count`, for many small pieces of work.
pub(crate) fn map_range<R: Send>(count: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
    const FEWEST_TO_SHARE: usize = 16;
    if count < FEWEST_TO_SHARE {
        return (0..count).map(work).collect();
    }
    (0..count).into_par_iter().with_max_len(FEWEST_TO_SHARE).map(&work).collect()
}

/// [`map`] for work that can fail. The error is that of the first item, whichever fails soonest.
pub(crate) fn try_map<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    map(items, work).into_iter().collect()
}

pub(crate) fn sort_by_key<T: Send, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K + Sync) {
    if lanes(size_of_val(items) / 8) == 1 {
        items.sort_unstable_by_key(key)
    } else {
        items.par_sort_unstable_by_key(key)
    }
}
