//! Runs a plan under the observer, and gathers what a profile is made from.

use super::tracker::{ChainArms, CopyCounts, Follower};
use crate::plan::counts::{Counts, Guide, bad_counts, sum};
use crate::plan::dense::Dense;
use crate::plan::encode::{Atom, Copies, CopyId, Counter, Encoding, Policy};
use crate::plan::eval::{Evaluator, Observer};
use crate::plan::joins::Join;
use crate::plan::model::{EdgeId, FunctionId, Plan};
use crate::plan::op::{TrapKind, Type};
use crate::plan::value::{Call, Outcome, Value};
use crate::{Code, Diagnostic, Result};

/// One observed run, and the code that it describes.
pub struct Measurement<'a> {
    pub(super) encoding: Encoding<'a>,
    pub(super) function: FunctionId,
    /// Each argument's type, and its value or digest before the run.
    pub(super) arguments: Vec<(Type, String)>,
    pub(super) outcome: Outcome,
    pub(super) counts: Counts,
    pub(super) guide: Guide,
    pub(super) chain_arms: Dense<EdgeId, [u64; 2]>,
    pub(super) copies: Dense<CopyId, CopyCounts>,
    /// There are none past the limits of the planner.
    pub(super) joins: Option<Vec<Join>>,
}

fn watch<O: Observer>(
    evaluator: &Evaluator,
    call: Call,
    budget: Option<u64>,
    mut observer: O,
) -> Result<(Outcome, O)> {
    Ok((evaluator.observe(call, budget, &mut observer)?, observer))
}

impl<'a> Measurement<'a> {
    /// Evaluates `call`: twice if `policy` takes a guide, which the first run then is. `budget` may lower the ceiling.
    pub fn new(plan: &'a Plan, call: Call, policy: Policy, budget: Option<u64>) -> Result<Self> {
        let identity = |value: &Value| {
            (value.ty(), if value.ty().is_array() { value.digest() } else { value.to_string() })
        };
        let (function, arguments) = (call.function, call.arguments.iter().map(identity).collect());
        let first = policy.is_guided().then(|| Guide::measure(plan, call.clone(), budget)).transpose()?;
        let encoding = Encoding::new(plan, policy, first.as_ref())?;

        let (evaluator, counts) = (Evaluator::new(plan), Counts::new(plan));
        let (mut chain_arms, mut copies) = (Dense::default(), Dense::default());
        let (outcome, counts) = match &encoding.copies {
            Copies::None => watch(&evaluator, call, budget, (counts, ()))
                .map(|(outcome, (counts, ()))| (outcome, counts))?,
            Copies::Tests(tests) => {
                let (outcome, (counts, tracker)) =
                    watch(&evaluator, call, budget, (counts, ChainArms::new(plan, tests)))?;
                chain_arms = tracker.counts;
                (outcome, counts)
            }
            Copies::Blocks(unfolding) => {
                let (outcome, (counts, tracker)) =
                    watch(&evaluator, call, budget, (counts, Follower::new(unfolding)))?;
                copies = tracker.finish()?;
                (outcome, counts)
            }
        };
        let guide = Guide::from_counts(plan, &counts)?;
        if first.is_some_and(|first| first != guide) {
            return Err(bad_counts("two runs of the plan gave different counts"));
        }
        let joins = match plan.joins(Some(&guide)) {
            Err(error) if error.code() == Code::Limit => None,
            other => Some(other?),
        };
        Ok(Self { encoding, function, arguments, outcome, counts, guide, chain_arms, copies, joins })
    }

    /// The code.
    pub fn encoding(&self) -> &Encoding<'a> {
        &self.encoding
    }

    /// How the run ended.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The run's block and edge counts.
    pub fn guide(&self) -> &Guide {
        &self.guide
    }

    /// How often native code reaches the first byte of `atom` in the same run.
    pub fn count(&self, atom: &Atom) -> Result<u64> {
        self.value(&atom.counter)
    }

    fn value(&self, counter: &Counter) -> Result<u64> {
        let (plan, counts) = (self.encoding.plan, &self.counts);
        Ok(match *counter {
            Counter::Never => 0,
            Counter::Start(function) => (function == self.function).into(),
            Counter::Finish(function) => (function == self.function && self.outcome.result.is_ok()).into(),
            Counter::Enter(function) => counts.enters[function],
            Counter::Inst(site) => counts.insts[site],
            Counter::Edge(edge) => counts.edges[edge],
            Counter::Edges(label) => sum(counts.edges[plan[label].edges].iter().copied())?,
            Counter::Ret(label) => counts.rets[label],
            Counter::Trap(trap) => counts.traps.contains(&trap).into(),
            Counter::ChainArm(edge, arm) => self.chain_arms[edge][usize::from(arm)],
            Counter::Trapped => self.outcome.result.is_err().into(),
            Counter::Copy(copy, index) => {
                let CopyCounts { entries, left, .. } = &self.copies[copy];
                entries - left.iter().filter(|&&site| plan.index_of(site) < index as usize).count() as u64
            }
            Counter::CopyArm(copy, arm) => self.copies[copy].arms[usize::from(arm)],
            Counter::CopyCall(copy, index) => {
                let calls = &self.copies[copy].calls;
                calls[calls.partition_point(|&(site, _)| plan.index_of(site) < index as usize)].1
            }
            Counter::Sum(ref terms) => {
                terms.iter().try_fold(0, |total, term| sum([total, self.value(term)?]))?
            }
        })
    }

    /// The checks that need the plan. The others are made on the profile's own lines.
    pub(super) fn check(&self) -> Result<()> {
        let (plan, counts) = (self.encoding.plan, &self.counts);
        if counts.traps != self.outcome.result.as_ref().err().into_iter().copied().collect::<Vec<_>>() {
            return Err(bad_counts("the run does not have exactly one outcome"));
        }
        let mut left = plan.insts.with(0);
        counts.frames.iter().for_each(|&site| left[site] += 1);
        let mut calls = plan.functions.with(0);
        calls[self.function] = 1;
        for (label, block) in plan.blocks.iter() {
            let mut reaching = Some(self.guide.blocks[label]);
            for site in block.sites.iter() {
                if reaching != Some(counts.insts[site]) {
                    return Err(bad_counts(format!(
                        "{} has an instruction with another count",
                        plan.full_name(label)
                    )));
                }
                reaching = counts.insts[site].checked_sub(left[site]);
                if let Some(callee) = plan[site].callee {
                    let refused =
                        counts.traps.iter().any(|trap| (trap.kind, trap.site) == (TrapKind::Depth, site));
                    calls[callee] = sum([calls[callee], counts.insts[site].saturating_sub(refused.into())])?;
                }
            }
        }
        if calls != counts.enters {
            return Err(bad_counts("the enters are not one start and the calls"));
        }
        self.encoding.blob.check()?;
        let again = Encoding::new(plan, self.encoding.asked(), Some(&self.guide))?;
        if again.blob != self.encoding.blob {
            let message = "a second encoding has other labels, fixups, bytes or atoms";
            return Err(Diagnostic::new(Code::BadEncoding, message));
        }
        Ok(())
    }
}
