//! Selects the instructions that set the flags for a condition, and those that use them.

use iced_x86::Code as X;
use iced_x86::ConditionCode as Cc;

use super::fold::mirrored;
use super::ir::Value;
use super::machine::{Allocated, Place};
use super::operands::Selector;
use crate::plan::encode::assembler::{Arg, Assembler, emit};
use crate::plan::encode::atom::Class;
use crate::plan::encode::x86::{condition, negated, ordered_for};
use crate::plan::op::Op;

/// How to set the flags. It is part of the instruction that reads them, so no move can come between.
#[derive(Clone, Copy)]
pub(super) enum Flags {
    Compare(Op, Place, Place),
    /// `and` without a result.
    Test(Op, Place, Place),
    Floats(Op, Place, Place),
    FloatEquality {
        op: Op,
        a: Place,
        b: Place,
        mask: Place,
        scratch: Place,
    },
}

impl Flags {
    pub fn condition(self) -> Cc {
        let (Self::Compare(op, ..)
        | Self::Test(op, ..)
        | Self::Floats(op, ..)
        | Self::FloatEquality { op, .. }) = self;
        condition(op)
    }

    pub fn set(self, assembler: &mut Assembler, at: &Allocated) {
        match self {
            Self::Compare(_, a, b) => assembler.compare(at.arg(a), at.arg(b)),
            Self::Test(_, a, b) => match at.arg(b) {
                mask @ Arg::Immediate(_) => emit!(assembler, Test_rm64_imm32, at.arg(a), mask),
                other => emit!(assembler, Test_rm64_r64, at.arg(a), other),
            },
            Self::Floats(_, a, b) => emit!(assembler, Ucomisd_xmm_xmmm64, at.arg(a), at.arg(b)),
            Self::FloatEquality { op, a, b, mask, scratch } => {
                assembler.copy(at.arg(mask), at.arg(a));
                assembler.compare_floats(op, at.register(mask), at.arg(b), at.register(scratch));
            }
        }
    }
}

impl Selector<'_> {
    pub fn flags(&mut self, truth: Value) -> Flags {
        let Some((op, a, b)) = self.function.operation(truth).filter(|(op, ..)| op.is_compare()) else {
            let truth = self.register(truth);
            return Flags::Test(Op::Ne, truth, truth);
        };
        // A compare with several users is made several times, and its loads must not be.
        let epoch = self.epoch;
        self.epoch = if self.uses[truth] == 1 { epoch } else { u32::MAX };
        let flags = self.compare(op, a, b);
        self.epoch = epoch;
        flags
    }

    pub fn compare(&mut self, op: Op, a: Value, b: Value) -> Flags {
        if matches!(op, Op::FEq | Op::FNe) {
            let (a, b) = (self.register(a), self.register(b));
            return Flags::FloatEquality { op, a, b, mask: self.scratch(true), scratch: self.scratch(false) };
        }
        if op.takes_floats() {
            let [a, b] = ordered_for(op, [a, b]);
            return Flags::Floats(op, self.register(a), self.register_or_memory(b));
        }
        let is_local = self.uses[a] == 1 && self.homes[a] == self.block;
        match (self.function.operation(a), self.immediate(b)) {
            (Some((Op::And, x, mask)), Some(0)) if is_local => {
                let mask = if self.immediate(mask).is_some() { self.any(mask) } else { self.register(mask) };
                Flags::Test(op, self.register(x), mask)
            }
            (_, Some(0)) if !self.is_foldable_load(a) => {
                let a = self.register(a);
                Flags::Test(op, a, a)
            }
            (_, Some(_)) => Flags::Compare(op, self.register_or_memory(a), self.any(b)),
            _ if self.is_foldable_load(a) || self.immediate(a).is_some() => {
                Flags::Compare(mirrored(op).unwrap_or(op), self.register(b), self.any(a))
            }
            _ => Flags::Compare(op, self.register(a), self.any(b)),
        }
    }

    /// A compare whose result is wanted as 0 or 1.
    pub fn truth(&mut self, value: Value) {
        let (flags, to) = (self.flags(value), self.early_result(value));
        self.push(Class::RegisterInstruction, move |assembler, at| {
            assembler.clear(at.register(to));
            flags.set(assembler, at);
            assembler.set_low_byte_if(flags.condition(), at.register(to));
        });
    }

    pub fn select(&mut self, value: Value, truth: Value, yes: Value, no: Value) {
        if self.function.nodes[value].is_float {
            return self.select_float(value, truth, yes, no);
        }
        let is_swapped = self.rather_overwrites(yes, no);
        let (kept, moved) = if is_swapped { (yes, no) } else { (no, yes) };
        let (flags, from, to) = (self.flags(truth), self.register(moved), self.overwritten(kept, value));
        let holds = if is_swapped { negated(flags.condition()) } else { flags.condition() };
        self.push(Class::RegisterInstruction, move |assembler, at| {
            flags.set(assembler, at);
            assembler.copy_if(holds, at.register(to), at.arg(from));
        });
    }

    /// `(mask & yes) | (!mask & no)`
    fn select_float(&mut self, value: Value, truth: Value, yes: Value, no: Value) {
        let compare = self.function.operation(truth).filter(|(op, ..)| op.is_compare() && op.takes_floats());
        let (predicate, [a, b]) = match compare {
            Some((op, a, b)) => {
                let (predicate, operands) = match op {
                    Op::FEq => (0, [a, b]),
                    Op::FNe => (4, [a, b]),
                    Op::FLt => (1, [a, b]),
                    Op::FLe => (2, [a, b]),
                    Op::FGt => (1, [b, a]),
                    _ => (2, [b, a]),
                };
                (Some(predicate), operands.map(|operand| self.register(operand)))
            }
            None => (None, [self.register(truth), self.scratch(false)]),
        };
        let (yes, no, chosen, mask) =
            (self.register(yes), self.register(no), self.scratch(true), self.early_result(value));
        self.push(Class::RegisterInstruction, move |assembler, at| {
            let [a, b, yes, no, chosen, mask] = [a, b, yes, no, chosen, mask].map(|place| at.arg(place));
            if let Some(predicate) = predicate {
                assembler.copy(mask, a);
                emit!(assembler, Cmpsd_xmm_xmmm64_imm8, mask, b, Arg::Immediate(predicate));
            } else {
                assembler.copy(b, a);
                emit!(assembler, Neg_rm64, b);
                assembler.copy(mask, b);
            }
            assembler.copy(chosen, mask);
            assembler.instruction(X::Andps_xmm_xmmm128, &[chosen, yes]);
            assembler.instruction(X::Andnps_xmm_xmmm128, &[mask, no]);
            assembler.instruction(X::Orps_xmm_xmmm128, &[mask, chosen]);
        });
    }

    /// Returns the condition of the first arm. `and` and `or` of two compares leave early, within the one atom.
    pub fn branch(&mut self, truth: Value) -> Cc {
        let is_own_compare =
            |it| self.uses[it] == 1 && self.function.operation(it).is_some_and(|(op, ..)| op.is_compare());
        let (early, last) = match self.function.operation(truth) {
            Some((op @ (Op::And | Op::Or), a, b))
                if self.uses[truth] == 1 && is_own_compare(a) && is_own_compare(b) =>
            {
                (Some((op, self.flags(a))), self.flags(b))
            }
            _ => (None, self.flags(truth)),
        };
        self.push(Class::BranchCondition, move |assembler, at| {
            if let Some((op, flags)) = early {
                flags.set(assembler, at);
                match op {
                    Op::And => assembler.jump(negated(flags.condition()), at.targets[1]),
                    _ => assembler.jump(flags.condition(), at.targets[0]),
                }
            }
            last.set(assembler, at);
        });
        last.condition()
    }
}
