//! How good the orders of blocks and functions are, which their laws leave open.

use std::fmt::Write;

use fastrand::Rng;
use profseal::flow::{Call, Code, Counts, Graph, Routine, Score, order_functions};
use profseal::harness::propeller::Program;

use super::digest;

struct Function {
    graph: Graph,
    counts: Counts,
    sizes: Vec<u32>,
    is_indirect: Vec<bool>,
}

impl Function {
    fn new(sizes: &[u32], edges: &[(usize, usize, u64)]) -> Self {
        let graph = Graph::new(sizes.len(), edges.iter().map(|edge| (edge.0, edge.1)).collect());
        let arriving = |block| graph.incoming(block).iter().map(|&edge| edges[edge].2).sum();
        let counts = Counts {
            blocks: (0..sizes.len()).map(arriving).collect(),
            edges: edges.iter().map(|edge| edge.2).collect(),
        };
        let is_indirect = (0..sizes.len()).map(|block| graph.outgoing(block).len() > 2).collect();
        Self { graph, counts, sizes: sizes.into(), is_indirect }
    }

    fn drawn(seed: u64, most_blocks: usize) -> Self {
        let (blocks, mut rng) =
            (Program::generate(seed, 1, most_blocks).functions.remove(0).blocks, Rng::with_seed(seed));
        let ends =
            blocks.iter().enumerate().flat_map(|(from, it)| it.successors.iter().map(move |to| (from, to.0)));
        let edges: Vec<_> = ends.map(|(from, to)| (from, to, rng.u64(..100).saturating_sub(10))).collect();
        Self::new(&blocks.iter().map(|_| rng.u32(..15).pow(2)).collect::<Vec<_>>(), &edges)
    }

    fn code(&self) -> Code<'_> {
        Code { graph: &self.graph, counts: &self.counts, sizes: &self.sizes, is_indirect: &self.is_indirect }
    }

    /// The best score of any order that keeps the first `fixed` blocks.
    fn best(&self, order: &mut [usize], fixed: usize) -> Score {
        let mut best = self.code().score(order);
        for other in fixed..order.len() {
            order.swap(fixed, other);
            let score = self.best(order, fixed + 1);
            best = Score { ext_tsp: best.ext_tsp.max(score.ext_tsp), taken: best.taken.min(score.taken) };
            order.swap(fixed, other);
        }
        best
    }
}

#[test]
fn scores_are_those_of_ext_tsp() {
    for (sizes, edges, expected) in [
        (&[8, 8, 8][..], &[(0, 1, 100)][..], (105.0, 0)),
        (&[8, 8, 8], &[(0, 1, 100), (0, 2, 0)], (100.0, 0)),
        (&[8, 256, 8], &[(0, 2, 100)], (7.5, 100)),
        (&[8, 2000, 8], &[(0, 2, 100)], (0.0, 100)),
        (&[8, 60, 100], &[(2, 1, 100)], (7.5, 100)),
        (&[8, 0, 8], &[(0, 2, 10_240)], (1023.0, 10_240)),
        (&[8, 8, 8], &[(0, 1, 100), (0, 2, 0), (0, 0, 0)], (10.0, 100)),
    ] {
        let Score { ext_tsp, taken } = Function::new(sizes, edges).code().score(&[0, 1, 2]);
        assert!((ext_tsp - expected.0).abs() < 1e-9 && taken == expected.1, "{edges:?}: {ext_tsp} {taken}");
    }
}

#[test]
fn small_functions_get_about_the_best_order() {
    let (mut ours, mut best) = (Score::default(), Score::default());
    for function in (0..400).map(|seed| Function::drawn(seed, 8)) {
        let mut order = function.code().lay_out();
        for (sum, score) in
            [(&mut ours, function.code().score(&order)), (&mut best, function.best(&mut order, 1))]
        {
            *sum = Score { ext_tsp: sum.ext_tsp + score.ext_tsp, taken: sum.taken + score.taken };
        }
    }
    assert!(
        ours.ext_tsp > 0.998 * best.ext_tsp && 1000 * ours.taken < 1002 * best.taken,
        "{ours:?} {best:?}"
    );
}

#[test]
fn any_change_in_the_orders_of_larger_functions_shows() {
    let mut table = String::from("blocks  ext-TSP   taken  orders\n");
    for (most_blocks, functions) in [(30, 300), (300, 30), (3000, 3)] {
        let (mut ext_tsp, mut taken, mut orders) = (0.0, 0, String::new());
        for function in (0..functions).map(|seed| Function::drawn(seed, most_blocks)) {
            let order = function.code().lay_out();
            let score = function.code().score(&order);
            (ext_tsp, taken, orders) =
                (ext_tsp + score.ext_tsp, taken + score.taken, format!("{orders}{order:?}"));
        }
        _ = writeln!(table, "{most_blocks:6}{ext_tsp:9.0}{taken:8}  {}", digest(orders));
    }
    insta::assert_snapshot!("layout", table);
}

#[test]
fn the_largest_counts_are_laid_out_as_small_ones_are() {
    let lay_out = |unit: u64| {
        Function::new(&[8; 4], &[(0, 1, unit), (0, 2, 2 * unit), (1, 3, unit), (2, 3, 2 * unit)])
            .code()
            .lay_out()
    };
    assert_eq!([lay_out(1), lay_out(u64::MAX / 3)], [[0, 2, 3, 1]; 2]);
}

#[test]
fn a_function_follows_its_main_caller_unless_that_is_too_large_or_too_cold() {
    const MIB: u64 = 1 << 20;
    let order = |routines: &[(u64, u64)], calls: &[(usize, usize, u64)]| {
        let routines: Vec<_> = routines.iter().map(|&(size, weight)| Routine { size, weight }).collect();
        let calls: Vec<_> =
            calls.iter().map(|&(caller, callee, count)| Call { caller, callee, count }).collect();
        order_functions(&routines, &calls)
    };
    let three = [(10, 10), (10, 20), (10, 40)];
    assert_eq!(order(&three, &[(0, 2, 0)]), [2, 1, 0]);
    assert_eq!(order(&three, &[(0, 2, 2), (1, 2, 1), (2, 2, 9)]), [0, 2, 1]);
    assert_eq!(order(&three, &[(0, 2, 1), (1, 2, 2)]), [1, 2, 0]);
    assert_eq!(order(&three, &[(0, 2, 1), (2, 1, 1), (1, 0, 1)]), [0, 2, 1]);
    assert_eq!(order(&[(10, 10), (10, 30), (10, 40)], &[(0, 2, 1)]), [1, 0, 2]);
    assert_eq!([MIB, MIB + 1].map(|size| order(&[(size, 1), (MIB, 2)], &[(0, 1, 1)])), [[0, 1], [1, 0]]);
    assert_eq!([56, 57].map(|size| order(&[(size, 0), (8, 64)], &[(0, 1, 1)])), [[0, 1], [1, 0]]);
}

#[test]
fn a_long_loop_is_not_closed_into_a_ring() {
    for blocks in [1000, 1100] {
        let mut edges: Vec<_> = (1..blocks).map(|block| (block - 1, block, 10)).collect();
        edges.push((blocks - 1, 1, 10));
        assert!(Function::new(&vec![8; blocks], &edges).code().lay_out().into_iter().eq(0..blocks));
    }
}
