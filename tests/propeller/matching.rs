//! The matcher and the checker of flows, on made-up programs whose true counts are known.

use profseal::flow::{Estimate, Graph, Problem};
use profseal::harness::propeller::{Features, Program, Truth, certificate, counts_of};
use profseal::propeller::matcher::Outcome;
use profseal::propeller::{Binary, Generator, Matcher, Profile, Recording, SymbolOrder};

fn profile(program: &Program, binary: &Binary, blocks: usize) -> Profile {
    let mut generator = Generator::new(binary).unwrap();
    generator
        .add(&Recording::read(program.run(1, blocks).to_callgrind().as_bytes()).unwrap(), b"app")
        .unwrap();
    generator.finish().unwrap().profile
}

/// The sum over blocks of the smaller share.
fn overlap(a: &Truth, b: &Truth) -> f64 {
    let shares = |counts: &Truth| {
        let blocks = || counts.iter().filter(|(key, _)| key.2.is_none());
        let total: u64 = blocks().map(|(_, count)| count).sum();
        blocks()
            .map(|(key, &count)| (key.clone(), count as f64 / total as f64))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    let b = shares(b);
    shares(a).iter().map(|(key, share)| share.min(b.get(key).copied().unwrap_or(0.0))).sum()
}

#[test]
fn matched_counts_are_near_the_true_ones_where_stale_counts_are_not() {
    const SEEDS: u64 = 12;
    let mut sums = [0.0; 3];
    for seed in 0..SEEDS {
        let program = Program::generate(seed, 4, 60);
        let edited = program.edited(seed, 30);
        let (old_file, new_file) = (program.to_elf(Features::ALL), edited.to_elf(Features::ALL));
        let (old, new) = (Binary::open(&old_file).unwrap(), Binary::open(&new_file).unwrap());
        let (stale, truth) = (profile(&program, &old, 20_000), edited.run(2, 20_000).truth);
        let mut matcher = Matcher::new(&new);
        let by_hashes = matcher.run(&stale).unwrap().profile;
        matcher.old_binary = Some(&old);
        let by_code = matcher.run(&stale).unwrap().profile;
        sums.iter_mut()
            .zip([stale, by_hashes, by_code])
            .for_each(|(sum, profile)| *sum += overlap(&counts_of(&profile), &truth));
    }
    let [stale, by_hashes, by_code] = sums.map(|sum| sum / SEEDS as f64);
    assert!(stale < 0.6 && by_hashes > 0.85 && by_code > 0.85, "{stale} {by_hashes} {by_code}");
}

#[test]
fn orders_carry_over_without_counts_or_hashes() {
    let features = Features { hashes: false, successors: false };
    let program = Program::generate(3, 3, 40);
    let mut edited = program.clone();
    edited.functions[1].name = "_Z2f1i".into();
    // A new first block moves every id up by one.
    let main = &mut edited.functions[0].blocks;
    main.iter_mut().flat_map(|block| &mut block.successors).for_each(|edge| edge.0 += 1);
    main.insert(
        0,
        profseal::harness::propeller::Block { body: vec![7; 9], callee: None, successors: vec![(1, 1)] },
    );
    let (old_file, new_file) = (program.to_elf(features), edited.to_elf(features));
    let (old, new) = (Binary::open(&old_file).unwrap(), Binary::open(&new_file).unwrap());
    let mut stale = profile(&program, &old, 3000);
    stale.functions.iter_mut().for_each(|function| function.counts.clear());
    // No layout would choose this order, so it can only have been carried.
    stale.functions[0].clusters[0][1..].reverse();
    let order = SymbolOrder::read("f2\ngone\nf1\nmain\nmain.cold\n").unwrap();

    let mut matcher = Matcher::new(&new);
    (matcher.old_binary, matcher.old_order) = (Some(&old), Some(&order));
    let matched = matcher.run(&stale).unwrap();
    let moved = |cluster: &[profseal::propeller::cluster::BlockId], by: u32| {
        cluster.iter().map(|id| id.base + by).filter(|&id| id > 1).collect::<Vec<_>>()
    };
    assert_eq!(
        moved(&matched.profile.functions[0].clusters[0], 0),
        moved(&stale.functions[0].clusters[0], 1)
    );
    assert_eq!(
        matched.report.functions.iter().map(|it| it.outcome).collect::<Vec<_>>(),
        [Outcome::Changed, Outcome::Unchanged, Outcome::Unchanged]
    );
    assert!(matched.order.to_bytes().starts_with(b"f2\n_Z2f1i\nmain\n"));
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
