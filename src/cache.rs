//! Hides the latency of memory.

/// Reads the ends and the middle of each slice. The loads do not depend on each other, so the
/// processor overlaps their cache misses, where the code that then uses the slices would wait for each.
#[inline]
pub(crate) fn warm<'a, T: Copy + 'a>(slices: impl Iterator<Item = &'a [T]>) {
    slices.filter(|slice| !slice.is_empty()).for_each(|slice| {
        std::hint::black_box([slice[0], slice[slice.len() / 2], slice[slice.len() - 1]]);
    });
}
