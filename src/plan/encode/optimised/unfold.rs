//! Decides every copy of a block that the code will have: for inlining, for recursion that becomes a loop, and for
//! the rotation of loops.
//!
//! No later pass copies anything. An observer can follow a run through these copies, event by event, and so each
//! atom's count is exact however the code is rearranged afterwards.

use super::cfg::{BlockId, Cfg, Dominators, Loops};
use super::depth::Depths;
use crate::plan::counts::Guide;
use crate::plan::dense::{Dense, Id, Ids, ids};
use crate::plan::model::{FunctionId, Inst, Label, Plan, Site, Terminator, Word};
use crate::plan::op::Op;

/// The most instructions in a loop's test for it to be copied in front of the loop.
const MOST_ROTATED: usize = 8;
/// The size of a function that is inlined wherever there is room, and of one that only one call names.
const SMALL: usize = 64;
const SMALL_IF_CALLED_ONCE: usize = 200;
/// How much may be inlined into one function.
const ROOM: usize = 240;
/// How much of that a recursive function may spend on itself.
const ROOM_FOR_RECURSION: usize = 64;

ids! {
    /// A copy of a block.
    pub(crate) struct CopyId;
    /// A copy of a function: its own code, or an inlined call of it.
    pub(crate) struct InstanceId;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Called,
    Inlined(InstanceId),
    /// It goes back to the start of its own instance.
    Looped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BlockCopy {
    pub label: Label,
    pub arms: Vec<CopyId>,
    /// By rising site.
    pub calls: Vec<(Site, Linkage)>,
    pub instance: InstanceId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Instance {
    pub function: FunctionId,
    /// The entry is the first.
    pub copies: Ids<CopyId>,
    /// If it has calls that are loops, the operation that gathers what each would have done with its result.
    pub loops_with: Option<Op>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Unfolding {
    pub copies: Dense<CopyId, BlockCopy>,
    pub instances: Dense<InstanceId, Instance>,
    /// For each function, its own instance and then those inlined into it.
    pub functions: Dense<FunctionId, Ids<InstanceId>>,
}

/// The copies of one instance of a function, with arms that count from its first.
struct Shape {
    copies: Vec<(Label, Vec<usize>)>,
    size: usize,
    loops_with: Option<Op>,
}

impl Unfolding {
    pub(super) fn new(plan: &Plan, depths: &Depths, guide: Option<&Guide>) -> Self {
        let shapes: Dense<FunctionId, Shape> =
            plan.functions().map(|function| Shape::new(plan, function)).collect();
        let mut unfolding = Self::default();
        for function in plan.functions() {
            let (start, mut copy, mut spent) = (unfolding.instances.next_id(), unfolding.copies.next_id(), 0);
            unfolding.instantiate(function, &shapes[function]);
            while let Some(&BlockCopy { label, instance, .. }) = unfolding.copies.get(copy) {
                for (site, callee) in
                    plan[label].sites.iter().filter_map(|site| Some((site, plan[site].callee?)))
                {
                    let size = shapes[callee].size;
                    let is_small =
                        size <= if depths.callers[callee] == 1 { SMALL_IF_CALLED_ONCE } else { SMALL };
                    let fits = spent + size <= if depths.checks[callee] { ROOM_FOR_RECURSION } else { ROOM };
                    let loops_with = unfolding.instances[instance].loops_with;
                    let linkage = if gathered_by(plan, site)
                        .is_some_and(|(op, _)| op == Op::Copy || Some(op) == loops_with)
                    {
                        Linkage::Looped
                    } else if is_small && fits && guide.is_none_or(|guide| guide.blocks[label] > 0) {
                        spent += size;
                        Linkage::Inlined(unfolding.instantiate(callee, &shapes[callee]))
                    } else {
                        Linkage::Called
                    };
                    unfolding.copies[copy].calls.push((site, linkage));
                }
                copy.0 += 1;
            }
            unfolding.functions.push(Ids { start, end: unfolding.instances.next_id() });
        }
        unfolding
    }

    fn instantiate(&mut self, function: FunctionId, shape: &Shape) -> InstanceId {
        let (start, instance) = (self.copies.next_id(), self.instances.next_id());
        for (label, arms) in &shape.copies {
            let arms = arms.iter().map(|arm| CopyId::new(start.index() + arm)).collect();
            self.copies.push(BlockCopy { label: *label, arms, calls: Vec::new(), instance });
        }
        let copies = Ids { start, end: self.copies.next_id() };
        self.instances.push(Instance { function, copies, loops_with: shape.loops_with })
    }

    /// Where a call of `function` from `copy` goes.
    pub fn entry(&self, copy: CopyId, function: FunctionId, linkage: Linkage) -> CopyId {
        let instance = match linkage {
            Linkage::Called => self.functions[function].start,
            Linkage::Inlined(instance) => instance,
            Linkage::Looped => self.copies[copy].instance,
        };
        self.instances[instance].copies.start
    }
}

/// If a function's call of itself is the last thing that it does, but for one operation whose order does not matter:
/// that operation and its other operand. `copy` stands for none.
pub(super) fn gathered_by(plan: &Plan, site: Site) -> Option<(Op, Word)> {
    let (call, block) = (&plan[site], &plan[plan[site].label]);
    let result = |inst: &Inst| inst.result.as_ref().map(|result| Word::Home(result.home));
    let returned = match (block.terminator, &plan.edges[block.edges]) {
        (Terminator::Ret(value), _) => value.word,
        (Terminator::Tail, [edge]) if plan[edge.target].sites.is_empty() => {
            let Terminator::Ret(value) = plan[edge.target].terminator else { return None };
            edge.args
                [plan[edge.target].params.iter().position(|param| Word::Home(param.home) == value.word)?]
            .word
        }
        _ => return None,
    };
    let own = result(call).filter(|_| call.callee == Some(block.function))?;
    match &plan.insts[block.sites][plan.index_of(site) + 1..] {
        [] if returned == own => Some((Op::Copy, own)),
        [last]
            if result(last) == Some(returned) && matches!(last.op, Op::Add | Op::Mul | Op::Or | Op::Xor) =>
        {
            let (a, b) = (last.args[0].word, last.args[1].word);
            ((a == own) != (b == own)).then_some((last.op, if a == own { b } else { a }))
        }
        _ => None,
    }
}

impl Shape {
    fn new(plan: &Plan, function: FunctionId) -> Self {
        let labels = plan[function].blocks;
        let block = |id: BlockId| &plan[labels.at(id.index())];
        let successors =
            |id| plan.edges[block(id).edges].iter().map(|edge| BlockId::new(labels.offset_of(edge.target)));
        let cfg = Cfg::new(labels.len(), successors);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let is_rotated = |&id: &BlockId| {
            let insts = &plan.insts[block(id).sites];
            loops.is_header(id)
                && matches!(block(id).terminator, Terminator::Br(_))
                && insts.len() <= MOST_ROTATED
                && insts.iter().all(|inst| inst.callee.is_none())
                && successors(id).all(|next| next != id)
                && successors(id).any(|next| loops.is_exit(id, next))
        };
        // The edges that enter a rotated loop go to a second copy of its test.
        let blocks: Vec<BlockId> =
            cfg.order.iter().copied().chain(cfg.order.iter().copied().filter(is_rotated)).collect();
        let mut from_outside = cfg.rank.with(0);
        blocks.iter().enumerate().for_each(|(copy, &id)| from_outside[id] = copy);
        let copy = |&id: &BlockId| {
            let arm = |next| {
                if dominators.dominates(next, id) { cfg.rank[next] as usize } else { from_outside[next] }
            };
            (labels.at(id.index()), successors(id).map(arm).collect())
        };
        let gathering = cfg
            .order
            .iter()
            .flat_map(|&id| block(id).sites.iter())
            .filter_map(|site| gathered_by(plan, site));
        let mut copies: Vec<(Label, Vec<usize>)> = blocks.iter().map(copy).collect();
        // The code of a loop returns once, but the run does for each frame, and those returns must be counted apart.
        for caller in 0..copies.len() {
            if let (label, &[returning]) = (copies[caller].0, &copies[caller].1[..])
                && plan[label].sites.iter().any(|site| gathered_by(plan, site).is_some())
            {
                copies[caller].1[0] = copies.len();
                copies.push(copies[returning].clone());
            }
        }
        Self {
            copies,
            size: cfg.order.iter().map(|&id| block(id).sites.len() + block(id).edges.len().max(1)).sum(),
            loops_with: gathering.map(|(op, _)| op).min_by_key(|&op| op == Op::Copy),
        }
    }
}
