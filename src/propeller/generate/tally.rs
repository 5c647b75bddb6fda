//! Lays what was recorded on a binary's blocks.

use std::collections::BTreeMap;

use super::{Dropped, add};
use crate::flow::Call;
use crate::propeller::binary::{Binary, Locator, Spot};
use crate::propeller::map::Block;
use crate::propeller::recording::Object;

/// What was recorded of one function.
pub(super) struct Seen {
    /// By position, how often a block's first instruction ran.
    pub arrivals: Vec<u64>,
    /// How often a run started inside a block, as after a call. That shows that it ran, even if no sample saw it start.
    pub resumptions: Vec<u64>,
    pub jumps: Vec<Jump>,
}

/// To the start of a block of the same function.
pub(super) struct Jump {
    pub source: usize,
    pub target: u64,
    pub count: u64,
}

pub(super) struct Tally<'a> {
    binary: &'a Binary<'a>,
    locator: Locator<'a>,
    pub functions: Vec<Option<Seen>>,
    calls: BTreeMap<(usize, usize), u64>,
    pub used: u64,
    /// The runs and jumps that were held to the code and fit it.
    pub fitting: u64,
    pub dropped: Dropped,
    /// The function of the last jump that landed inside a block.
    pub misfit: Option<usize>,
}

impl<'a> Tally<'a> {
    pub fn new(binary: &'a Binary<'a>) -> Self {
        Self {
            binary,
            locator: Locator::new(binary),
            functions: binary.functions().iter().map(|_| None).collect(),
            calls: BTreeMap::new(),
            used: 0,
            fitting: 0,
            misfit: None,
            dropped: Dropped::default(),
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = Call> {
        self.calls.iter().map(|(&(caller, callee), &count)| Call { caller, callee, count })
    }

    pub fn add(&mut self, object: &Object, translate: impl Fn(u64) -> Option<u64>) {
        add(&mut self.dropped.interrupted, object.broken_runs);
        let locate = |tally: &Self, place| {
            translate(place).and_then(|address| Some((address, tally.locator.find(address)?)))
        };
        for &(place, count) in &object.executions {
            match locate(self, place) {
                Some((address, spot)) => self.execution(address, spot, count),
                None if object.path.is_empty() => add(&mut self.dropped.unknown_memory, count),
                None => add(&mut self.dropped.unmapped_code, count),
            }
        }
        for &(first, last, count) in &object.runs {
            match (locate(self, first), locate(self, last)) {
                (Some(first), Some(last)) if can_run(first, last) => self.run(first, last.1, count),
                (None, None) => add(&mut self.dropped.unmapped_code, count),
                _ => add(&mut self.dropped.impossible, count),
            }
        }
        for &(from, to, count) in &object.branches {
            if let (Some((_, source)), Some((address, target))) = (locate(self, from), locate(self, to)) {
                self.branch(source, address, target, count);
            }
        }
    }

    fn seen(&mut self, function: usize) -> &mut Seen {
        let blocks = self.binary.functions()[function].record.blocks.len();
        let nothing = || Seen { arrivals: vec![0; blocks], resumptions: vec![0; blocks], jumps: Vec::new() };
        self.functions[function].get_or_insert_with(nothing)
    }

    fn execution(&mut self, address: u64, spot: Spot, count: u64) {
        add(&mut self.used, count);
        if spot.block().address == address {
            add(&mut self.seen(spot.function).arrivals[spot.position], count);
        }
    }

    fn run(&mut self, (address, first): (u64, Spot), last: Spot, count: u64) {
        add(&mut self.fitting, count);
        self.execution(address, first, count);
        let seen = self.seen(first.function);
        if first.block().address != address {
            seen.resumptions[first.position] = count.max(seen.resumptions[first.position]);
        }
        seen.arrivals[first.position + 1..=last.position]
            .iter_mut()
            .for_each(|arrivals| add(arrivals, count));
    }

    fn branch(&mut self, source: Spot, address: u64, target: Spot, count: u64) {
        let (from, to) = (source.block(), target.block());
        if address == target.blocks[0].address && !self.is_jump_to_entry(source, target) {
            return add(self.calls.entry((source.function, target.function)).or_default(), count);
        }
        // A return lands anywhere, and inline assembly may branch within its block.
        let is_inner = source.position == target.position && to.address != address;
        if source.function != target.function
            || is_inner
            || (from.is(Block::RETURNS) && to.address != address)
        {
            return;
        }
        if to.address == address {
            add(&mut self.fitting, count);
            self.seen(source.function).jumps.push(Jump { source: source.position, target: address, count });
        } else if count > 0 {
            add(&mut self.dropped.impossible, count);
            self.misfit = Some(source.function);
        }
    }

    /// A loop may start at the address of an empty entry block.
    fn is_jump_to_entry(&self, source: Spot, target: Spot) -> bool {
        source.function == target.function && target.position > 0
    }
}

/// Whether control can get from the one address to the other without a taken branch.
fn can_run((start, first): (u64, Spot), (end, last): (u64, Spot)) -> bool {
    first.function == last.function
        && start <= end
        && first.blocks.len() == last.blocks.len()
        && first.blocks[first.position..last.position].iter().all(|block| block.is(Block::FALLS_THROUGH))
}
