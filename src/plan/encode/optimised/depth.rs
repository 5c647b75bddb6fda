//! Which calls could be too deep, and so which functions must count their frames.

use crate::limits::plan::CALL_DEPTH;
use crate::plan::dense::Dense;
use crate::plan::model::{FunctionId, Plan};

pub(super) struct Depths {
    /// Whether the function's calls need a check.
    pub checks: Dense<FunctionId, bool>,
    /// Whether it, or anything that it calls, has a check. It then takes the number of calls that may still nest.
    pub counts: Dense<FunctionId, bool>,
    /// How many calls name it.
    pub callers: Dense<FunctionId, usize>,
}

impl Depths {
    pub fn new(plan: &Plan) -> Self {
        let (mut callees, mut callers) = (plan.functions.with(Vec::new()), plan.functions.with(Vec::new()));
        for (caller, callee) in
            plan.insts.values().filter_map(|inst| Some((plan[inst.label].function, inst.callee?)))
        {
            callees[caller].push(callee);
            callers[callee].push(caller);
        }
        // Any function can be the first. One in or below a cycle is never ready, and has no most frames.
        let (mut waiting, mut most_frames) = (callers.map(Vec::len), plan.functions.with(1));
        let mut ready: Vec<FunctionId> =
            plan.functions().filter(|&function| waiting[function] == 0).collect();
        while let Some(caller) = ready.pop() {
            for &callee in &callees[caller] {
                most_frames[callee] = most_frames[callee].max(most_frames[caller] + 1);
                waiting[callee] -= 1;
                ready.extend((waiting[callee] == 0).then_some(callee));
            }
        }
        let needs_check =
            |it: FunctionId| !callees[it].is_empty() && (waiting[it] > 0 || most_frames[it] >= CALL_DEPTH);
        let checks: Dense<FunctionId, bool> = plan.functions().map(needs_check).collect();
        let mut counts = checks.clone();
        let mut pending: Vec<FunctionId> = plan.functions().filter(|&function| checks[function]).collect();
        while let Some(callee) = pending.pop() {
            pending.extend(
                callers[callee].iter().filter(|&&caller| !std::mem::replace(&mut counts[caller], true)),
            );
        }
        Self { checks, counts, callers: callers.map(Vec::len) }
    }
}
