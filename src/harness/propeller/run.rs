//! Runs a [`Program`], an instruction at a time, with a random choice at each branch.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::program::Program;
use crate::propeller::Profile;

/// Counts by function name, block and successor. A block's own count has no successor, and zeros are left out.
pub type Truth = BTreeMap<(String, u32, Option<u32>), u64>;

/// What happened in a run.
#[derive(Default)]
pub struct Run {
    /// Every taken jump, call and return, in order. The first enters `main` and the last leaves it.
    pub branches: Vec<[u64; 2]>,
    /// How often each jump within a function was taken.
    pub jumps: BTreeMap<[u64; 2], u64>,
    /// How often each instruction ran.
    pub executions: BTreeMap<u64, u64>,
    /// What a profile of it must say.
    pub truth: Truth,
}

/// The code that calls `main`.
const OUTSIDE: u64 = 0x7000_0000;

impl Program {
    /// Calls `main` until about `blocks` blocks have run. After that, branches only go forward.
    pub fn run(&self, seed: u64, blocks: usize) -> Run {
        let mut machine = Machine {
            program: self,
            addresses: self.addresses(),
            rng: Rng::with_seed(seed),
            fuel: blocks,
            run: Run::default(),
        };
        loop {
            machine.call(OUTSIDE, 0);
            if machine.fuel == 0 {
                return machine.run;
            }
        }
    }
}

struct Machine<'a> {
    program: &'a Program,
    addresses: Vec<Vec<u64>>,
    rng: Rng,
    fuel: usize,
    run: Run,
}

impl Machine<'_> {
    fn call(&mut self, from: u64, index: usize) {
        let (function, starts) = (&self.program.functions[index], self.addresses[index].clone());
        self.run.branches.push([from, starts[0]]);
        let mut place = 0;
        loop {
            let block = &function.blocks[place];
            self.fuel = self.fuel.saturating_sub(1);
            let call = block.call_address(starts[place]);
            (starts[place]..call)
                .step_by(5)
                .chain(block.callee.map(|_| call))
                .for_each(|address| self.execute(address));
            block.callee.into_iter().for_each(|callee| self.call(call, callee));

            let next = self.choose(place, &block.successors);
            for next in [None].into_iter().chain(next.map(Some)) {
                *self
                    .run
                    .truth
                    .entry((function.name.clone(), place as u32, next.map(|next| next as u32)))
                    .or_default() += 1;
            }
            for exit in block.exits(place, starts[place]).0 {
                self.execute(exit.address);
                if !exit.is_conditional || exit.target == next {
                    self.run.branches.push([exit.address, next.map_or(from + 5, |next| starts[next])]);
                    next.into_iter().for_each(|next| {
                        *self.run.jumps.entry([exit.address, starts[next]]).or_default() += 1
                    });
                    break;
                }
            }
            let Some(next) = next else { return };
            place = next;
        }
    }

    fn execute(&mut self, address: u64) {
        *self.run.executions.entry(address).or_default() += 1;
    }

    fn choose(&mut self, place: usize, successors: &[(usize, u32)]) -> Option<usize> {
        if self.fuel == 0 {
            return successors.iter().map(|edge| edge.0).filter(|&target| target > place).max();
        }
        let mut draw = self.rng.u32(..successors.iter().map(|edge| edge.1).sum::<u32>().max(1));
        successors
            .iter()
            .find(|edge| draw.checked_sub(edge.1).map(|left| draw = left).is_none())
            .map(|edge| edge.0)
    }
}

/// What `profile` says, in the terms of [`Run::truth`].
pub fn counts_of(profile: &Profile) -> Truth {
    let mut counts = Truth::new();
    for function in &profile.functions {
        let name = String::from_utf8_lossy(function.name());
        for block in &function.counts {
            let edges = block.edges.iter().map(|&(target, count)| (Some(target.base), count));
            let all = [(None, block.count)].into_iter().chain(edges).filter(|&(_, count)| count > 0);
            counts.extend(all.map(|(target, count)| ((name.to_string(), block.id.base, target), count)));
        }
    }
    counts
}
