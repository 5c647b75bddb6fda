//! Counts which copy of a branch took each arm.

use crate::Result;
use crate::plan::counts::{bump, sum};
use crate::plan::dense::Dense;
use crate::plan::encode::{BlockCopy, CopyId, Linkage, Unfolding};
use crate::plan::eval::{Event, Observer};
use crate::plan::model::{EdgeId, FunctionId, Label, Plan, Site};

/// For the chains that end in a test.
pub(super) struct ChainArms {
    /// For each edge, whether it is an arm of such a test, and whether it starts such a chain.
    roles: Dense<EdgeId, (bool, bool)>,
    /// The latest edge that did.
    start: EdgeId,
    pub counts: Dense<EdgeId, [u64; 2]>,
}

impl ChainArms {
    pub fn new(plan: &Plan, tests: &Dense<EdgeId, Option<Label>>) -> Self {
        let mut roles = tests.map(|test| (false, test.is_some()));
        tests
            .values()
            .flatten()
            .flat_map(|&test| plan[test].edges.iter())
            .for_each(|arm| roles[arm].0 = true);
        Self { roles, start: EdgeId::default(), counts: tests.with([0; 2]) }
    }

    fn note(&mut self, edge: EdgeId, arm: u8) -> Result<()> {
        let (is_arm, starts) = self.roles[edge];
        if is_arm {
            bump(self.counts[self.start].get_mut(usize::from(arm)))?;
        }
        if starts {
            self.start = edge;
        }
        Ok(())
    }
}

impl Observer for ChainArms {
    #[inline(always)]
    fn observe(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Edge { edge, arm, .. } if self.roles[edge] != (false, false) => self.note(edge, arm),
            _ => Ok(()),
        }
    }
}

/// What one copy of a block did.
#[derive(Clone)]
pub(super) struct CopyCounts {
    pub entries: u64,
    pub arms: Vec<u64>,
    /// How often each of its calls entered its function.
    pub calls: Vec<(Site, u64)>,
    /// The instruction of each frame that a trap left in it.
    pub left: Vec<Site>,
}

/// Follows a run through the copies that policy 2.0 made.
pub(super) struct Follower<'a> {
    unfolding: &'a Unfolding,
    /// For each copy, a slot for each arm, and at least one.
    slots: Vec<Slot>,
    first_slots: Dense<CopyId, usize>,
    /// The first slot of the copy that is running.
    current: usize,
    /// The latest instruction, once there has been one.
    latest: Option<Site>,
    callers: Vec<(CopyId, Site)>,
    counts: Dense<CopyId, CopyCounts>,
}

#[derive(Clone, Copy)]
struct Slot {
    copy: CopyId,
    taken: u64,
    next: usize,
}

impl<'a> Follower<'a> {
    pub fn new(unfolding: &'a Unfolding) -> Self {
        let mut slots = Vec::new();
        let add_slots = |(copy, block): (CopyId, &BlockCopy)| {
            let first = slots.len();
            slots.resize(first + block.arms.len().max(1), Slot { copy, taken: 0, next: 0 });
            first
        };
        let first_slots: Dense<CopyId, usize> = unfolding.copies.iter().map(add_slots).collect();
        for (copy, block) in unfolding.copies.iter() {
            slots[first_slots[copy]..]
                .iter_mut()
                .zip(&block.arms)
                .for_each(|(slot, &arm)| slot.next = first_slots[arm]);
        }
        let counts = unfolding.copies.map(|copy| {
            let calls = copy.calls.iter().map(|&(site, _)| (site, 0)).collect();
            CopyCounts { entries: 0, arms: Vec::new(), calls, left: Vec::new() }
        });
        Self { unfolding, slots, first_slots, current: 0, latest: None, callers: Vec::new(), counts }
    }

    pub fn finish(mut self) -> Result<Dense<CopyId, CopyCounts>> {
        for (copy, block) in self.unfolding.copies.iter() {
            for (slot, &target) in self.slots[self.first_slots[copy]..].iter().zip(&block.arms) {
                self.counts[copy].arms.push(slot.taken);
                self.counts[target].entries = sum([self.counts[target].entries, slot.taken])?;
            }
        }
        Ok(self.counts)
    }

    fn enter(&mut self, function: FunctionId) -> Result<()> {
        let (copy, mut linkage) = (self.slots[self.current].copy, Linkage::Called);
        if let Some(site) = self.latest {
            let call = self.counts[copy].calls.partition_point(|&(earlier, _)| earlier < site);
            bump(self.counts[copy].calls.get_mut(call).map(|(_, count)| count))?;
            self.callers.push((copy, site));
            linkage = self.unfolding.copies[copy].calls[call].1;
        }
        let entry = self.unfolding.entry(copy, function, linkage);
        self.current = self.first_slots[entry];
        bump(Some(&mut self.counts[entry].entries))
    }
}

impl Observer for Follower<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Edge { arm, .. } => {
                let slot = &mut self.slots[self.current + usize::from(arm)];
                self.current = slot.next;
                bump(Some(&mut slot.taken))?;
            }
            Event::Inst { site, .. } => self.latest = Some(site),
            Event::Enter { function, .. } => self.enter(function)?,
            Event::Ret { .. } => {
                self.current = self.callers.pop().map_or(0, |(copy, _)| self.first_slots[copy])
            }
            Event::Trap(trap) => {
                self.callers.push((self.slots[self.current].copy, trap.site));
                self.callers.drain(..).for_each(|(copy, site)| self.counts[copy].left.push(site));
            }
        }
        Ok(())
    }
}
