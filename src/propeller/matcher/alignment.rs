//! Where in the new function an old block is to be expected.
//!
//! Ids follow the source, which edits seldom reorder. That alone tells the copies of a template or an
//! unrolled loop apart.

/// By old rank, the new rank to expect. `pairs` has the two ranks of matched blocks, by rising old rank.
pub(super) fn expected_ranks(pairs: &[[usize; 2]], [old_blocks, new_blocks]: [usize; 2]) -> Vec<f64> {
    let anchors = longest_rising(pairs).into_iter().map(|pair| pair.map(|rank| rank + 1));
    let anchors: Vec<[usize; 2]> =
        [[0, 0]].into_iter().chain(anchors).chain([[old_blocks + 1, new_blocks + 1]]).collect();
    let between = |ends: &[[usize; 2]]| {
        let ([old_start, new_start], [old_end, new_end]) = (ends[0], ends[1]);
        let slope = (new_end - new_start) as f64 / (old_end - old_start) as f64;
        (0..old_end - old_start).map(move |step| new_start as f64 - 1.0 + slope * step as f64)
    };
    anchors.windows(2).flat_map(between).skip(1).collect()
}

/// The most pairs whose new ranks rise too.
fn longest_rising(pairs: &[[usize; 2]]) -> Vec<[usize; 2]> {
    // By length, the pair that ends the run with the lowest end.
    let (mut ends, mut before): (Vec<usize>, Vec<Option<usize>>) = Default::default();
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end][1] < pair[1]);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        ends.resize(ends.len().max(length + 1), 0);
        ends[length] = index;
    }
    let mut run: Vec<_> = std::iter::successors(ends.last().copied(), |&index| before[index])
        .map(|index| pairs[index])
        .collect();
    run.reverse();
    run
}
