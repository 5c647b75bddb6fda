//! The instructions of the policies that keep values in their homes. Their bytes are frozen.
//!
//! RBP points into the frame. RAX, RCX, RDX, XMM0 and XMM1 are scratch, and R8 and XMM2 are the two banks.

use iced_x86::Register::{DL, EAX, R8, RAX, RBP, RCX, RDX, XMM0, XMM1, XMM2};
use iced_x86::{ConditionCode as Cc, MemoryOperand, Register};

use super::assembler::{Arg, Assembler, emit};
use super::x86::{condition, displaced, float_code, immediate, indexed, ordered_for};
use crate::plan::joins::{Bank, Source};
use crate::plan::model::{Inst, Site, Word};
use crate::plan::moves::Move;
use crate::plan::op::{CANONICAL_NAN, Op, TrapKind, Type};

/// How far RBP is into the frame, so that a one-byte displacement reaches 32 words.
pub(super) const FRAME_BIAS: usize = 128;

pub(super) fn home(word: impl Into<usize>) -> MemoryOperand {
    displaced(RBP, 8 * word.into() as i64 - FRAME_BIAS as i64)
}

fn register_of(bank: Bank) -> Register {
    match bank {
        Bank::Integer => R8,
        Bank::Float => XMM2,
    }
}

fn place_of(source: Source) -> Arg {
    match source {
        Source::Word(Word::Home(word)) => home(word).into(),
        Source::Word(Word::Literal(bits)) => bits.cast_signed().into(),
        Source::Generation(bank, _) => register_of(bank).into(),
    }
}

impl Assembler {
    /// A literal reaches a float register by way of RAX.
    pub fn load(&mut self, to: Register, source: Source) {
        let from = match place_of(source) {
            Arg::Immediate(_) if to.is_xmm() => self.readable(source, RAX),
            place => place,
        };
        self.copy(to, from);
    }

    /// Where `source` is, which for a literal is `scratch`.
    fn readable(&mut self, source: Source, scratch: Register) -> Arg {
        if let Arg::Immediate(_) = place_of(source) {
            self.load(scratch, source);
            return scratch.into();
        }
        place_of(source)
    }

    fn readable_or_immediate(&mut self, source: Source, scratch: Register) -> Arg {
        match source {
            Source::Word(Word::Literal(bits)) if immediate(bits).is_some() => place_of(source),
            _ => self.readable(source, scratch),
        }
    }

    pub fn store(&mut self, to: MemoryOperand, source: Source) {
        let from = match self.readable_or_immediate(source, RAX) {
            memory @ Arg::Memory(_) => {
                self.copy(RAX, memory);
                RAX.into()
            }
            other => other,
        };
        self.copy(to, from);
    }

    pub fn moves(&mut self, moves: &[Move<Source>]) {
        for &step in moves {
            match step {
                Move::Copy { to, from } => self.store(home(to), from),
                Move::Save(from) => self.copy(RCX, home(from)),
                Move::Restore(to) => self.copy(home(to), RCX),
            }
        }
    }

    /// Sets the flags, and returns the condition under which the compare holds.
    pub fn flags(&mut self, op: Op, operands: [Source; 2]) -> Cc {
        let [a, b] = ordered_for(op, operands);
        if op.takes_floats() {
            self.load(XMM0, a);
            let b = self.readable(b, XMM1);
            self.compare_floats(op, XMM0, b, RAX);
        } else {
            let (mut a, b) = (self.readable(a, RAX), self.readable_or_immediate(b, RCX));
            if let (Arg::Memory(_), Arg::Memory(_)) = (a, b) {
                self.copy(RAX, a);
                a = RAX.into();
            }
            self.compare(a, b);
        }
        condition(op)
    }

    pub fn is_true(&mut self, truth: Source) -> Cc {
        self.flags(Op::Ne, [truth, Source::Word(Word::Literal(0))])
    }

    /// An instruction, other than a call, whose result goes to its home.
    pub fn homed(&mut self, site: Site, inst: &Inst, operands: &[Source]) {
        let Some(result) = &inst.result else {
            let element = self.element(site, inst, operands);
            self.load(RDX, operands[3]);
            return match inst.args[0].ty {
                Type::U8Array => emit!(self, Mov_rm8_r8, element, DL),
                _ => self.copy(element, RDX),
            };
        };
        for (word, to) in result.homes().enumerate() {
            let operands = match (result.ty.is_array(), inst.op) {
                (false, _) => operands,
                (true, Op::Copy) => &operands[word..=word],
                (true, _) => &[operands[0], operands[1 + word], operands[3 + word]],
            };
            let from = self.compute(site, inst, operands, [RAX, XMM0]);
            self.copy(home(to), from);
        }
    }

    /// An instruction whose result stays in the register of its bank.
    pub fn resident(&mut self, site: Site, inst: &Inst, operands: &[Source]) {
        let bank = inst.result.as_ref().map_or(Bank::Integer, |result| Bank::of(result.ty));
        let mut work = [RAX, XMM0];
        if !operands[1..].iter().any(|&later| place_of(later) == register_of(bank).into()) {
            work[bank as usize] = register_of(bank);
        }
        let from = self.compute(site, inst, operands, work);
        self.copy(register_of(bank), from);
    }

    /// Checks the index, and returns the element, addressed through RAX and RCX.
    fn element(&mut self, site: Site, inst: &Inst, operands: &[Source]) -> MemoryOperand {
        self.load(RCX, operands[2]);
        self.compare(RCX, place_of(operands[1]));
        self.trap_if(Cc::ae, TrapKind::Bounds, site);
        self.load(RAX, operands[0]);
        indexed(RAX, RCX, if inst.args[0].ty == Type::U8Array { 1 } else { 8 }, 0)
    }

    /// Returns the register that has the result. Only the first operand may be in one of the two to work in.
    fn compute(
        &mut self,
        site: Site,
        inst: &Inst,
        operands: &[Source],
        [integer, float]: [Register; 2],
    ) -> Register {
        use Op::*;
        let (op, a, b) = (inst.op, operands[0], operands[operands.len() - 1]);
        match op {
            Copy | Zext | FromBits | Len => self.load(integer, b),
            Add | Sub | Mul | And | Or | Xor => {
                self.load(integer, a);
                let b = self.readable_or_immediate(b, RCX);
                self.arithmetic(op, integer, b);
            }
            Neg | Not | NotBool | FNeg | FAbs => {
                self.load(integer, a);
                match op {
                    Neg => emit!(self, Neg_rm64, integer),
                    Not => emit!(self, Not_rm64, integer),
                    FNeg => emit!(self, Btc_rm64_imm8, integer, 63),
                    FAbs => emit!(self, Btr_rm64_imm8, integer, 63),
                    _ => self.arithmetic(Xor, integer, 1),
                }
            }
            Shl | Shr | Sar | Rotl | Rotr => {
                self.load(integer, a);
                if let Source::Word(Word::Literal(count)) = b {
                    self.shift(op, integer, Some(count));
                } else {
                    self.load(RCX, b);
                    self.shift(op, integer, None);
                }
            }
            Div | Rem | UDiv | URem => {
                self.load(RAX, a);
                self.load(RCX, b);
                self.guard_zero(RCX, site);
                self.guard_minus_one(op, RCX, site);
                return self.divide(op, RCX);
            }
            Select => {
                let holds = self.is_true(a);
                self.load(integer, b);
                self.load(RCX, operands[1]);
                self.copy_if(holds, integer, RCX.into());
            }
            FAdd | FSub | FMul | FDiv | FSqrt => {
                self.load(float, a);
                let b = if op == FSqrt { float.into() } else { self.readable(b, XMM1) };
                self.instruction(float_code(op), &[float.into(), b]);
                return float;
            }
            IToF => {
                let from = self.readable(a, RAX);
                self.integer_to_float(float, from);
                return float;
            }
            FToI => {
                self.load(XMM0, a);
                self.float_to_integer(integer, XMM0, RCX, site);
            }
            ToBits => {
                self.load(XMM0, a);
                self.copy(integer, XMM0);
                self.load_literal(RCX, CANONICAL_NAN);
                emit!(self, Ucomisd_xmm_xmmm64, XMM0, XMM0);
                self.copy_if(Cc::p, integer, RCX.into());
            }
            Get => {
                let element = self.element(site, inst, operands);
                match inst.args[0].ty {
                    Type::U8Array => emit!(self, Movzx_r32_rm8, EAX, element),
                    _ => self.copy(RAX, element),
                }
                return RAX;
            }
            _ => {
                let holds = self.flags(op, [a, b]);
                self.set_if(holds, integer);
            }
        }
        integer
    }
}
