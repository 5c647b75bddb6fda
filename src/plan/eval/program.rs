//! A plan in the form that the evaluator runs.
//!
//! Steps compute and say nothing. The events between two transfers of control are known in advance, as a
//! [`Passage`], and are charged and told at the second. Nobody can see that the work was done first: an observer gets
//! only numbers, and a run that stops short gives no arrays back.

use std::ops::Range;

use super::observer::{Event, Observer};
use crate::Result;
use crate::plan::dense::{Dense, Ids, ids};
use crate::plan::model::FunctionId;
use crate::plan::op::Op;

ids! {
    pub(super) struct StepId;
    pub(super) struct PassageId;
    pub(super) struct MoveId;
}

/// A word of the register file: the running frame, a scratch word, the plan's literals, and a ring for those that do
/// not fit. No slot is out of range, so none is checked.
pub(super) type Slot = u16;
pub(super) type Registers = [u64; 1 << Slot::BITS];
pub(super) const SCRATCH: Slot = 256;
/// The ring is larger than the most literals that one terminator can have.
pub(super) const RING: Slot = 1 << 15;

#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub to: Slot,
    pub a: Slot,
    pub b: Slot,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub value: Slot,
    pub array: Slot,
    pub index: Slot,
    /// What has happened if it traps.
    pub passage: PassageId,
}

/// The target of an exit that leads to the step after its own. The CPU can run on without loading that.
pub(super) const NEXT: StepId = StepId(u32::MAX);

/// A transfer of control.
#[derive(Clone, Copy, Default)]
pub(super) struct Exit {
    pub to: StepId,
    pub moves: Ids<MoveId>,
    pub passage: PassageId,
    /// The steps of the passage.
    pub cost: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Fork {
    pub a: Slot,
    pub b: Slot,
    /// For true, and for false.
    pub exits: [Exit; 2],
}

/// The common operations have variants of their own, which spares them a second dispatch. Its size is a power of
/// two, since every jump waits for the address of its target.
#[derive(Clone, Copy)]
#[repr(u16, align(64))]
pub(super) enum Step {
    Literal(Slot, u64),
    Add(Operands),
    /// It runs the `ForkLt` after it as well, which is how most loops end.
    AddBeforeForkLt(Operands),
    Sub(Operands),
    Mul(Operands),
    And(Operands),
    Or(Operands),
    Xor(Operands),
    Shl(Operands),
    Shr(Operands),
    Sar(Operands),
    Rotl(Operands),
    Eq(Operands),
    Ne(Operands),
    Lt(Operands),
    FAdd(Operands),
    FSub(Operands),
    FMul(Operands),
    FDiv(Operands),
    Div(Operands, PassageId),
    Rem(Operands, PassageId),
    Compute(Op, Operands, PassageId),
    Select(Slot, Operands),
    GetI64(Access),
    GetF64(Access),
    GetU8(Access),
    SetI64(Access),
    SetF64(Access),
    SetU8(Access),
    Jump(Exit),
    ForkEq(Fork),
    ForkLt(Fork),
    ForkUlt(Fork),
    ForkFEq(Fork),
    ForkFLt(Fork),
    ForkFLe(Fork),
    /// A `Jump` for each arm follows it.
    Switch {
        on: Slot,
        last: u32,
    },
    /// It keeps the first `saved` slots for the caller.
    Call {
        to: Slot,
        saved: u16,
        exit: Exit,
        too_deep: PassageId,
    },
    Ret {
        value: Slot,
        passage: PassageId,
        cost: u32,
    },
}

/// Events in a row, and then perhaps an enter, an edge or a return.
#[derive(Clone)]
pub(super) struct Passage {
    pub events: Range<usize>,
    pub transfer: Option<Event>,
}

#[derive(Default)]
pub(super) struct Program {
    pub steps: Dense<StepId, Step>,
    /// Each is a destination and a source.
    pub moves: Dense<MoveId, (Slot, Slot)>,
    pub passages: Dense<PassageId, Passage>,
    pub events: Vec<Event>,
    pub starts: Dense<FunctionId, Exit>,
    /// The slots after the scratch word.
    pub literals: Vec<u64>,
    /// The most slots that a call saves, if there are calls.
    pub most_saved: Option<u16>,
}

impl Program {
    /// Nothing here can panic, so for an observer that does nothing it compiles to nothing.
    #[inline(always)]
    pub fn tell(&self, passage: PassageId, observer: &mut impl Observer) -> Result<()> {
        let Some(passage) = self.passages.get(passage) else { return Ok(()) };
        for &event in self.events.get(passage.events.clone()).unwrap_or_default() {
            observer.observe(event)?;
        }
        passage.transfer.map_or(Ok(()), |event| observer.observe(event))
    }
}
