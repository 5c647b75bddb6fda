//! The laws of inference and layout, against brute force.

use arbitrary::{Arbitrary, Unstructured};

use super::certificate;
use crate::flow::{Call, Code, Counts, Estimate, Graph, Problem, Routine, order_functions};
use crate::harness::property::{Checked, Reach, over, same};

/// Any graph at all: with rings, repeated edges, edges to the entry and blocks that nothing reaches.
#[derive(Debug)]
struct Case {
    graph: Graph,
    blocks: Vec<Estimate>,
    edges: Vec<Estimate>,
    /// By block: whether it is an exit, or for layout, whether it is indirect.
    marks: Vec<bool>,
    sizes: Vec<u32>,
    /// Small enough to try everything.
    is_small: bool,
}

const SMALL_COUNT: u64 = 2;

impl<'a> Arbitrary<'a> for Case {
    fn arbitrary(u: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let is_small = u.arbitrary()?;
        let (blocks, most_edges, largest) = if is_small {
            (u.int_in_range(1..=5)?, 5, SMALL_COUNT)
        } else {
            (u.int_in_range(1..=40)?, 90, 1 << u.int_in_range(2..=52)?)
        };
        let ends = (0..u.int_in_range(0..=most_edges)?)
            .map(|_| Ok((u.choose_index(blocks)?, u.choose_index(blocks)?)));
        let graph = Graph::new(blocks, ends.collect::<arbitrary::Result<_>>()?);
        let mut estimates = |count: usize| -> arbitrary::Result<Vec<Estimate>> {
            (0..count)
                .map(|_| {
                    Ok(Estimate {
                        count: u.int_in_range(0..=largest)?,
                        raise: u.int_in_range(0..=9)?,
                        lower: u.int_in_range(0..=9)?,
                    })
                })
                .collect()
        };
        let (blocks, edges) = (estimates(blocks)?, estimates(graph.edges().len())?);
        let marks = blocks.iter().map(|_| u.ratio(1, 3)).collect::<arbitrary::Result<_>>()?;
        let sizes = blocks.iter().map(|_| u.int_in_range(0..=300)).collect::<arbitrary::Result<_>>()?;
        Ok(Self { graph, blocks, edges, marks, sizes, is_small })
    }
}

pub(super) fn inference(bytes: &[u8]) -> Checked {
    over(bytes, |case: &Case| {
        let problem = Problem {
            graph: &case.graph,
            blocks: case.blocks.clone(),
            edges: case.edges.clone(),
            is_entry: (0..case.sizes.len())
                .map(|block| block == 0 || (!case.is_small && case.sizes[block] > 270))
                .collect(),
            is_exit: case.marks.clone(),
        };
        let inference = problem.solve();
        certificate::check(&problem, &inference)?;
        let largest = inference
            .counts
            .blocks
            .iter()
            .chain(&inference.counts.edges)
            .fold(SMALL_COUNT + 1, |most, &count| count.max(most));
        if case.is_small {
            same(
                "the least cost",
                &cheapest(&problem, largest),
                &Some(certificate::cost(&problem, &inference.counts)),
            )?;
        }
        Ok(if case.edges.is_empty() { Reach::Early } else { Reach::Assertion })
    })
}

/// Tries every count up to `largest` on every edge and on the entry. Those decide the blocks.
fn cheapest(problem: &Problem, largest: u64) -> Option<u128> {
    let edges = problem.graph.edges();
    let cost = |mut choice: u64| {
        let mut digit = || (choice % (largest + 1), choice /= largest + 1).0;
        let mut counts =
            Counts { blocks: vec![0; problem.blocks.len()], edges: edges.iter().map(|_| digit()).collect() };
        counts.blocks[0] = digit();
        edges.iter().zip(&counts.edges).for_each(|(&(_, target), count)| counts.blocks[target] += count);
        certificate::boundary_flows(edges, [&problem.is_entry, &problem.is_exit], &counts)
            .ok()
            .map(|_| certificate::cost(problem, &counts))
    };
    (0..(largest + 1).pow(edges.len() as u32 + 1)).filter_map(cost).min()
}

fn is_permutation(what: &str, order: &[usize], length: usize) -> Result<(), String> {
    let mut sorted = order.to_vec();
    sorted.sort_unstable();
    same(what, &(0..length).collect(), &sorted)
}

pub(super) fn layout(bytes: &[u8]) -> Checked {
    over(bytes, |case: &Case| {
        let plain = |estimates: &[Estimate]| estimates.iter().map(|estimate| estimate.count).collect();
        let (counts, edges) =
            (Counts { blocks: plain(&case.blocks), edges: plain(&case.edges) }, case.graph.edges());
        let code = Code { graph: &case.graph, counts: &counts, sizes: &case.sizes, is_indirect: &case.marks };
        let order = code.lay_out();
        is_permutation("the blocks of the layout", &order, case.blocks.len())?;
        same("the first block", &0, &order[0])?;

        let falling = |order: &[usize]| -> u128 {
            let falls = |&(&(source, target), _): &(&(usize, usize), &u64)| {
                !case.marks[source] && order.windows(2).any(|pair| pair == [source, target])
            };
            edges.iter().zip(&counts.edges).filter(falls).map(|(_, &count)| u128::from(count)).sum()
        };
        let total: u128 = counts.edges.iter().map(|&count| u128::from(count)).sum();
        same("the taken jumps", &(total - falling(&order)), &code.score(&order).taken)?;
        // Taking edges greedily is sure of a third, and a repeated edge is counted only once.
        let has_repeats = (0..edges.len()).any(|edge| edges[..edge].contains(&edges[edge]));
        if case.is_small
            && !has_repeats
            && 3 * 21 * falling(&order) < 20 * best(&mut order.clone(), 1, &falling)
        {
            return Err(format!("{order:?} is far from the best layout"));
        }

        let routines: Vec<Routine> = counts
            .blocks
            .iter()
            .zip(&case.sizes)
            .map(|(&weight, &size)| Routine { size: u64::from(size) << 12, weight })
            .collect();
        let calls: Vec<Call> = edges
            .iter()
            .zip(&counts.edges)
            .map(|(&(caller, callee), &count)| Call { caller, callee, count })
            .collect();
        is_permutation("the functions of the order", &order_functions(&routines, &calls), routines.len())?;
        Ok(if total == 0 { Reach::Early } else { Reach::Assertion })
    })
}

/// The highest `value` of any order that keeps the first `fixed` blocks.
fn best(order: &mut [usize], fixed: usize, value: &dyn Fn(&[usize]) -> u128) -> u128 {
    let mut highest = value(order);
    for other in fixed..order.len() {
        order.swap(fixed, other);
        highest = highest.max(best(order, fixed + 1, value));
        order.swap(fixed, other);
    }
    highest
}
