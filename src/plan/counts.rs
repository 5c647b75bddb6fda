//! Counts the events of a run, in memory that follows the plan and not the trace.

use super::dense::Dense;
use super::eval::{Evaluator, Event, Observer};
use super::model::{EdgeId, FunctionId, Label, Plan, Site};
use super::value::{Call, Trap};
use crate::{Code, Diagnostic, Result};

#[cold]
pub(crate) fn overflow() -> Diagnostic {
    Diagnostic::new(Code::CounterOverflow, "a count or a weight is above 64 bits")
}

#[cold]
pub(crate) fn bad_counts(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::BadCounts, message)
}

pub(crate) fn sum(counts: impl IntoIterator<Item = u64>) -> Result<u64> {
    counts.into_iter().try_fold(0, u64::checked_add).ok_or_else(overflow)
}

pub(crate) fn product(a: u64, b: u64) -> Result<u64> {
    a.checked_mul(b).ok_or_else(overflow)
}

/// Adds one to the counter that an event names.
#[inline(always)]
pub(crate) fn bump(counter: Option<&mut u64>) -> Result<()> {
    let counter = counter.ok_or_else(|| bad_counts("an event names something that the plan lacks"))?;
    *counter = counter.checked_add(1).ok_or_else(overflow)?;
    Ok(())
}

/// A counter for each event that a plan can have.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Counts {
    pub enters: Dense<FunctionId, u64>,
    pub insts: Dense<Site, u64>,
    pub edges: Dense<EdgeId, u64>,
    pub rets: Dense<Label, u64>,
    pub traps: Vec<Trap>,
    /// The call that each live frame is waiting on. After a trap, the last is the instruction that trapped.
    pub frames: Vec<Site>,
    latest: Option<Site>,
}

impl Counts {
    pub fn new(plan: &Plan) -> Self {
        Self {
            enters: plan.functions.with(0),
            insts: plan.insts.with(0),
            edges: plan.edges.with(0),
            rets: plan.blocks.with(0),
            traps: Vec::new(),
            frames: Vec::new(),
            latest: None,
        }
    }
}

impl Observer for Counts {
    #[inline(always)]
    fn observe(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Edge { edge, .. } => bump(self.edges.get_mut(edge)),
            Event::Inst { site, .. } => {
                self.latest = Some(site);
                bump(self.insts.get_mut(site))
            }
            Event::Enter { function, .. } => {
                self.frames.extend(self.latest);
                bump(self.enters.get_mut(function))
            }
            Event::Ret { label } => {
                self.frames.pop();
                bump(self.rets.get_mut(label))
            }
            Event::Trap(trap) => {
                self.frames.push(trap.site);
                self.traps.push(trap);
                Ok(())
            }
        }
    }
}

/// How often each block and edge of a plan is expected to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guide {
    pub(crate) blocks: Dense<Label, u64>,
    pub(crate) edges: Dense<EdgeId, u64>,
}

impl Guide {
    /// The counts of one run. `budget` may lower the ceiling for profiles.
    pub fn measure(plan: &Plan, call: Call, budget: Option<u64>) -> Result<Self> {
        let mut counts = Counts::new(plan);
        Evaluator::new(plan).tally(call, budget, |event, times| {
            let count = match event {
                Event::Enter { function, .. } => &mut counts.enters[function],
                Event::Edge { edge, .. } => &mut counts.edges[edge],
                _ => return Ok(()),
            };
            sum([*count, times]).map(|total| *count = total)
        })?;
        Self::from_counts(plan, &counts)
    }

    pub(crate) fn from_counts(plan: &Plan, counts: &Counts) -> Result<Self> {
        let mut blocks = plan.blocks.with(0);
        for (id, function) in plan.functions.iter() {
            blocks[function.entry()] = counts.enters[id];
        }
        for (id, edge) in plan.edges.iter() {
            blocks[edge.target] = sum([blocks[edge.target], counts.edges[id]])?;
        }
        Ok(Self { blocks, edges: counts.edges.clone() })
    }

    /// From 0 to 1, how much of their weight two guides for one plan put on the same blocks and edges.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shares = |guide: &Self| {
            let counts: Vec<f64> =
                guide.blocks.values().chain(guide.edges.values()).map(|&count| count as f64).collect();
            let total = counts.iter().sum::<f64>().max(1.0);
            counts.into_iter().map(move |count| count / total)
        };
        shares(self).zip(shares(other)).map(|(ours, theirs)| ours.min(theirs)).sum()
    }

    /// Refuses a guide that was made for a plan of another shape.
    pub(crate) fn check(&self, plan: &Plan) -> Result<()> {
        if (self.blocks.len(), self.edges.len()) == (plan.blocks.len(), plan.edges.len()) {
            return Ok(());
        }
        Err(Diagnostic::new(Code::Usage, "the guide was made for another plan"))
    }

    /// Whether each function is entered more often than the plan's own calls explain.
    pub(crate) fn starts(&self, plan: &Plan) -> Dense<FunctionId, bool> {
        let mut left = plan.functions.map(|function| self.blocks[function.entry()]);
        for (callee, label) in plan.insts.values().filter_map(|inst| Some((inst.callee?, inst.label))) {
            left[callee] = left[callee].saturating_sub(self.blocks[label]);
        }
        left.map(|&left| left > 0)
    }

    /// The part of `count` that takes `edge` when it reaches that edge's block, rounded down.
    pub(crate) fn share(&self, plan: &Plan, count: u64, edge: EdgeId) -> u64 {
        let total: u128 = self.edges[plan[plan[edge].label].edges].iter().copied().map(u128::from).sum();
        (u128::from(count) * u128::from(self.edges[edge])).checked_div(total).unwrap_or(0) as u64
    }
}
