//! Checks an inference without trusting the solver.
//!
//! Counts are feasible if what enters each block is its count, and so is what leaves it, with the rest
//! made up at the entries and the exits. They are optimal if the prices rise along each block, edge,
//! entry and exit by no more than a further unit costs there, and by no less than its last unit cost:
//! any other conserved flow differs by cycles, around which the prices cancel.

use crate::flow::{Counts, Estimate, Inference, Problem};

/// What `counts` cost.
pub fn cost(problem: &Problem, counts: &Counts) -> u128 {
    let one = |(estimate, &count): (&Estimate, &u64)| {
        let rate = if count > estimate.count { estimate.raise } else { estimate.lower };
        u128::from(count.abs_diff(estimate.count)) * u128::from(rate)
    };
    problem.blocks.iter().zip(&counts.blocks).chain(problem.edges.iter().zip(&counts.edges)).map(one).sum()
}

/// By block, what enters it from outside the function and what leaves for there; or where flow is not conserved.
pub fn boundary_flows(
    edges: &[(usize, usize)],
    [is_entry, is_exit]: [&[bool]; 2],
    counts: &Counts,
) -> Result<Vec<[u64; 2]>, String> {
    let mut rest: Vec<[i128; 2]> = counts.blocks.iter().map(|&count| [count.into(); 2]).collect();
    for (&(source, target), &count) in edges.iter().zip(&counts.edges) {
        rest[target][0] -= i128::from(count);
        rest[source][1] -= i128::from(count);
    }
    let check = |(block, &[entering, leaving]): (usize, &[i128; 2])| {
        let is_sound = |rest: i128, is_open: bool| rest == 0 || (rest > 0 && is_open);
        if is_sound(entering, is_entry[block]) && is_sound(leaving, is_exit[block]) {
            return Ok([entering as u64, leaving as u64]);
        }
        Err(format!(
            "the count of block {block} is {entering} above its incoming edges and {leaving} above its outgoing"
        ))
    };
    rest.iter().enumerate().map(check).collect()
}

/// Says why `inference` is not proven to be the cheapest solution of `problem`, if it is not.
pub fn check(problem: &Problem, inference: &Inference) -> Result<(), String> {
    let Inference { counts, prices } = inference;
    let edges = problem.graph.edges();
    if [counts.blocks.len(), prices.len(), counts.edges.len()]
        != [problem.blocks.len(), problem.blocks.len(), edges.len()]
    {
        return Err("it is for another graph".into());
    }
    let priced = |what: String, estimate: &Estimate, count: u64, rise: i64| {
        let rate =
            |is_above: bool| if is_above { i64::from(estimate.raise) } else { -i64::from(estimate.lower) };
        let (next, last) = (rate(count >= estimate.count), rate(count > estimate.count));
        if rise > next || (count > 0 && rise < last) {
            return Err(format!("{what} has {count} for {estimate:?}, but the price rises by {rise}"));
        }
        Ok(())
    };
    let free = Estimate::default();
    for (block, [entering, leaving]) in
        boundary_flows(edges, [&problem.is_entry, &problem.is_exit], counts)?.into_iter().enumerate()
    {
        let [start, end] = prices[block];
        priced(format!("block {block}"), &problem.blocks[block], counts.blocks[block], end - start)?;
        problem.is_entry[block]
            .then(|| priced(format!("the entry at {block}"), &free, entering, start))
            .transpose()?;
        problem.is_exit[block]
            .then(|| priced(format!("the exit at {block}"), &free, leaving, -end))
            .transpose()?;
    }
    edges.iter().enumerate().try_for_each(|(edge, &(source, target))| {
        priced(
            format!("edge {edge}"),
            &problem.edges[edge],
            counts.edges[edge],
            prices[target][0] - prices[source][1],
        )
    })
}
