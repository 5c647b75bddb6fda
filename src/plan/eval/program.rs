//! A plan in the form that the evaluator runs.
//!
//! Steps compute and say nothing. The events between two transfers of control are known in advance, as a
//! [`Passage`], and are charged and told at the second. Nobody can see that the work was done first: an observer gets
//! only numbers, and a run that stops short gives no arrays back.

use super::observer::{Event, Observer};
use crate::Result;
use crate::plan::dense::{Dense, Id, Ids, ids};
use crate::plan::model::{FunctionId, Site};
use crate::plan::op::Op;

ids! {
    pub(super) struct StepId;
    pub(super) struct PassageId;
    pub(super) struct TransferId;
    pub(super) struct MoveId;
}

/// A word of the register file: the running frame, then one scratch word, then the plan's literals.
pub(super) type Slot = u32;
pub(super) const SCRATCH: Slot = 256;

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

/// The common operations have variants of their own, which spares them a second dispatch.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(super) enum Step {
    Add(Operands),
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
    Lt(Operands),
    FAdd(Operands),
    FSub(Operands),
    FMul(Operands),
    FDiv(Operands),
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
        saved: u32,
        exit: Exit,
        too_deep: PassageId,
    },
    Ret {
        value: Slot,
        passage: PassageId,
        cost: u32,
    },
}

/// Some instructions of one block, and then a number of transfers in a row.
#[derive(Clone, Copy, Default)]
pub(super) struct Passage {
    pub sites: Ids<Site>,
    pub first: TransferId,
    pub transfers: u32,
}

/// An enter, an edge or a return.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub event: Event,
    /// The first edge of the block that it reaches.
    pub next: TransferId,
}

#[derive(Default)]
pub(super) struct Program {
    pub steps: Dense<StepId, Step>,
    /// Each is a destination and a source.
    pub moves: Dense<MoveId, (Slot, Slot)>,
    pub passages: Dense<PassageId, Passage>,
    pub insts: Dense<Site, Event>,
    pub transfers: Dense<TransferId, Transfer>,
    pub starts: Dense<FunctionId, Exit>,
    /// The register file before a run. Its length is a power of two.
    pub registers: Vec<u64>,
}

impl Program {
    /// Nothing here can panic or loop for ever, so for an observer that does nothing it compiles to nothing.
    #[inline(always)]
    pub fn tell(&self, passage: PassageId, observer: &mut impl Observer) -> Result<()> {
        let Some(passage) = self.passages.get(passage) else { return Ok(()) };
        let sites = passage.sites.start.index()..passage.sites.end.index();
        for &event in self.insts.values().as_slice().get(sites).unwrap_or_default() {
            observer.observe(event)?;
        }
        let mut next = passage.first;
        for _ in 0..passage.transfers {
            if let Some(transfer) = self.transfers.get(next) {
                observer.observe(transfer.event)?;
                next = transfer.next;
            }
        }
        Ok(())
    }
}
