//! Orders fragments so that the hottest jumps become fall-throughs.

use std::cmp::Reverse;

use super::assembler::{Alignment, Assembler, Mark};

/// Goes through the jumps by falling count, and joins the ends of each if both are free and no ring forms. What is
/// expected never to run goes last.
pub(super) fn weighted(assembler: &Assembler) -> Vec<usize> {
    let fragments = &assembler.fragments;
    let mut fragment_at = assembler.marks.with(usize::MAX);
    fragments.iter().enumerate().for_each(|(number, fragment)| fragment_at[fragment.mark] = number);
    let mut jumps = Vec::new();
    for (from, fragment) in fragments.iter().enumerate() {
        jumps.extend(fragment.exit.leaps().iter().map(|leap| (leap.count, from, fragment_at[leap.to])));
    }
    jumps.sort_by_key(|&(count, ..)| Reverse(count));

    let (mut next, mut has_previous) = (vec![None; fragments.len()], vec![false; fragments.len()]);
    // For the first and the last fragment of each run, the other one.
    let mut other_end: Vec<usize> = (0..fragments.len()).collect();
    for (_, from, to) in jumps {
        let are_free = next[from].is_none() && !has_previous[to];
        if are_free && other_end[from] != to && fragments[from].is_cold == fragments[to].is_cold {
            (next[from], has_previous[to]) = (Some(to), true);
            let (first, last) = (other_end[from], other_end[to]);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    let mut firsts: Vec<usize> = (0..fragments.len()).filter(|&number| !has_previous[number]).collect();
    firsts.sort_by_key(|&first| fragments[first].is_cold);
    firsts.into_iter().flat_map(|first| std::iter::successors(Some(first), |&number| next[number])).collect()
}

/// Marks the starts of functions, and of each run of fragments that ends with a jump back and has no hotter one in it.
pub(super) fn align(assembler: &mut Assembler, order: &[usize], functions: impl Iterator<Item = Mark>) {
    const LONGEST_LOOP: usize = 32;
    let (mut positions, mut alignments) = (assembler.marks.with(usize::MAX), assembler.marks.with(None));
    functions.for_each(|mark| alignments[mark] = Some(Alignment::Function));
    let mut loops = Vec::new();
    for (last, fragment) in order.iter().map(|&number| &assembler.fragments[number]).enumerate() {
        positions[fragment.mark] = last;
        let back =
            fragment.exit.leaps().iter().filter(|leap| positions[leap.to] <= last && !fragment.is_cold);
        loops.extend(
            back.filter(|leap| last - positions[leap.to] < LONGEST_LOOP)
                .map(|leap| (leap.count, leap.to, last)),
        );
    }
    loops.sort_by_key(|&(count, _, last)| Reverse((count, last)));
    let mut is_taken = vec![false; order.len()];
    for (_, first, last) in loops {
        if let span = &mut is_taken[positions[first]..=last]
            && !span.contains(&true)
        {
            span.fill(true);
            alignments[first] = Some(Alignment::Loop(last));
        }
    }
    assembler.fragments.iter_mut().filter(|it| !it.is_cold).for_each(|it| it.alignment = alignments[it.mark]);
}
