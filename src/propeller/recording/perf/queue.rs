//! Puts records back in the order of time.
//!
//! perf empties each processor's buffer in turn, so a sample can precede the mapping that it lies in.
//! Whatever is older than the newest record of the round before last is complete.

use std::ops::Range;

use super::event::{BRANCH_BYTES, Sample};
use crate::propeller::recording::stacks::{Mapping, Stacks};

/// Not every writer marks rounds. Past this many waiting branches, the older half goes ahead.
const MOST_WAITING: usize = 1 << 20;
/// What a waiting record takes, in branches.
const RECORD_COST: usize = 4;

pub(super) enum Change {
    Map(Box<Mapping>),
    Fork { parent: i32, child: i32 },
    Exec(i32),
    Sample(Option<i32>, Range<usize>),
}

pub(super) struct Queue {
    pub stacks: Stacks,
    waiting: Vec<(u64, Change)>,
    branches: Vec<[u64; 2]>,
    newest: u64,
    newest_of_last_round: u64,
}

impl Queue {
    pub fn new() -> Self {
        Self {
            stacks: Stacks::new(false),
            waiting: Vec::new(),
            branches: Vec::new(),
            newest: 0,
            newest_of_last_round: 0,
        }
    }

    pub fn push(&mut self, time: u64, change: Change) {
        self.newest = self.newest.max(time);
        self.waiting.push((time, change));
        if self.branches.len() + RECORD_COST * self.waiting.len() > MOST_WAITING {
            self.waiting.sort_by_key(|record| record.0);
            self.release(self.waiting[self.waiting.len() / 2].0);
        }
    }

    pub fn push_sample(&mut self, sample: Sample) {
        let start = self.branches.len();
        let entries = sample.branches.as_chunks::<BRANCH_BYTES>().0.iter().map(|entry| entry.as_chunks().0);
        self.branches
            .extend(entries.map(|words| [u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1])]));
        self.push(sample.time, Change::Sample(sample.process, start..self.branches.len()));
    }

    pub fn end_round(&mut self) {
        let complete = std::mem::replace(&mut self.newest_of_last_round, self.newest);
        self.release(complete);
    }

    /// Applies every record up to `time`.
    pub fn release(&mut self, time: u64) {
        self.waiting.sort_by_key(|record| record.0);
        let ready = self.waiting.partition_point(|record| record.0 <= time);
        for (_, change) in self.waiting.drain(..ready) {
            match change {
                Change::Map(mapping) => self.stacks.map(*mapping),
                Change::Fork { parent, child } => self.stacks.fork(parent, child),
                Change::Exec(process) => self.stacks.exec(process),
                Change::Sample(process, stack) => self.stacks.sample(process, &self.branches[stack]),
            }
        }
        let mut kept: Vec<&mut Range<usize>> = (self.waiting.iter_mut())
            .filter_map(|(_, change)| if let Change::Sample(_, stack) = change { Some(stack) } else { None })
            .collect();
        kept.sort_by_key(|stack| stack.start);
        let mut end = 0;
        for stack in kept {
            self.branches.copy_within(stack.clone(), end);
            *stack = end..end + stack.len();
            end = stack.end;
        }
        self.branches.truncate(end);
    }
}
