//! Orders functions by call-chain clustering: each goes behind its most frequent caller.

use std::cmp::Reverse;
use std::iter::successors;

/// A cluster grows up to a huge page.
const LARGEST_CLUSTER: u64 = 2 << 20;
/// A cluster does not join one that would make it this many times less dense.
const WORST_DILUTION: f64 = 8.0;

/// The hot part of a function.
#[derive(Clone, Copy, Debug)]
pub struct Routine {
    /// Its bytes.
    pub size: u64,
    /// How many of its blocks ran.
    pub weight: u64,
}

/// All the calls from one function to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// The function that calls.
    pub caller: usize,
    /// The function that is called.
    pub callee: usize,
    /// How often.
    pub count: u64,
}

#[derive(Clone, Copy)]
struct Cluster {
    last: usize,
    size: u64,
    weight: f64,
}

impl Cluster {
    fn density(self) -> f64 {
        self.weight / self.size.max(1) as f64
    }
}

/// Every function once: callers near their callees, and the densest clusters first.
pub fn order_functions(routines: &[Routine], calls: &[Call]) -> Vec<usize> {
    let mut main_caller = vec![None; routines.len()];
    for call in calls.iter().filter(|call| call.count > 0 && call.caller != call.callee) {
        main_caller[call.callee] = main_caller[call.callee].max(Some((call.count, Reverse(call.caller))));
    }
    // A cluster has the number of its first function.
    let mut clusters: Vec<Cluster> = (routines.iter().enumerate())
        .map(|(last, routine)| Cluster { last, size: routine.size, weight: routine.weight as f64 })
        .collect();
    let (mut leaders, mut next): (Vec<usize>, _) =
        ((0..routines.len()).collect(), vec![None; routines.len()]);
    let by_density = |clusters: &[Cluster], mut chosen: Vec<usize>| {
        chosen.sort_by_key(|&cluster| Reverse(clusters[cluster].density().to_bits()));
        chosen
    };
    for callee in by_density(&clusters, leaders.clone()) {
        let Some((_, Reverse(mut host))) = main_caller[callee] else { continue };
        while leaders[host] != host {
            leaders[host] = leaders[leaders[host]];
            host = leaders[host];
        }
        let (front, back) = (clusters[host], clusters[callee]);
        let joined = Cluster {
            size: front.size.saturating_add(back.size),
            weight: front.weight + back.weight,
            ..back
        };
        let is_diluted = joined.density() * WORST_DILUTION < front.density().max(back.density());
        if host != callee && joined.size <= LARGEST_CLUSTER && !is_diluted {
            (clusters[host], leaders[callee], next[front.last]) = (joined, host, Some(callee));
        }
    }
    let firsts = by_density(
        &clusters,
        (0..routines.len()).filter(|&function| leaders[function] == function).collect(),
    );
    firsts.into_iter().flat_map(|first| successors(Some(first), |&function| next[function])).collect()
}
