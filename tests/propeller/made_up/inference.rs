//! Inference on graphs too large for brute force, and the checker that judges it.

use fastrand::Rng;
use profseal::flow::{Estimate, Graph, Problem};
use profseal::harness::propeller::certificate;

#[test]
fn long_deep_and_wide_graphs_get_the_cheapest_flow() {
    type Shape = fn(usize, usize) -> [(usize, usize); 3];
    let shapes: [Shape; 4] = [
        |step, _| [(2 * step, 2 * step + 1), (2 * step, 2 * step + 2), (2 * step + 1, 2 * step + 2)],
        |step, _| [(2 * step, 2 * step + 1), (2 * step + 1, 2 * step), (2 * step + 1, 2 * step + 2)],
        |step, last| [(step, step + 1), (step, last - step), (last - step - 1, last - step)],
        |step, last| [(0, 2 * step + 1), (2 * step + 1, last), (2 * step + 1, 2 * step + 2)],
    ];
    let mut rng = Rng::with_seed(1);
    for (shape, steps) in shapes.into_iter().flat_map(|shape| [(shape, 100), (shape, 1100)]) {
        let last = 2 * steps;
        let graph = Graph::new(last + 1, (0..steps).flat_map(|step| shape(step, last)).collect());
        let mut estimate = |_| Estimate { count: rng.u64(..500), raise: rng.u16(..30), lower: rng.u16(..30) };
        let problem = Problem {
            graph: &graph,
            blocks: (0..=last).map(&mut estimate).collect(),
            edges: (0..3 * steps).map(&mut estimate).collect(),
            is_entry: (0..=last).map(|block| block == 0).collect(),
            is_exit: (0..=last).map(|block| graph.outgoing(block).is_empty()).collect(),
        };
        assert_eq!(certificate::check(&problem, &problem.solve()), Ok(()));
    }
}

#[test]
fn estimates_may_add_up_to_their_limit() {
    let graph = Graph::new(1, Vec::new());
    let solve = |count| {
        let (blocks, edges) = (vec![Estimate { count, raise: 1, lower: 1 }], Vec::new());
        let problem = Problem { graph: &graph, blocks, edges, is_entry: vec![true], is_exit: vec![true] };
        std::panic::catch_unwind(|| problem.solve().counts.blocks[0]).ok()
    };
    assert_eq!([solve(1 << 60), solve((1 << 60) + 1)], [Some(Problem::LARGEST_TOTAL), None]);
}

#[test]
fn the_checker_refuses_a_flow_that_leaks_or_is_not_the_cheapest() {
    let graph = Graph::new(3, vec![(0, 1), (0, 2), (1, 2)]);
    let estimates = |counts: [u64; 3]| counts.map(|count| Estimate { count, raise: 2, lower: 3 }).to_vec();
    let problem = Problem {
        graph: &graph,
        blocks: estimates([10, 9, 10]),
        edges: estimates([4, 6, 4]),
        is_entry: vec![true, false, false],
        is_exit: vec![false, false, true],
    };
    let inference = problem.solve();
    assert_eq!(
        (certificate::check(&problem, &inference), &inference.counts.blocks[..]),
        (Ok(()), &[10, 4, 10][..])
    );

    let mut wrong = inference.clone();
    wrong.counts.blocks[1] += 1;
    assert!(certificate::check(&problem, &wrong).unwrap_err().contains("block 1 is 1 above"));
    wrong.counts.edges = vec![5, 5, 5];
    assert!(certificate::check(&problem, &wrong).unwrap_err().contains("the price rises"));
}
