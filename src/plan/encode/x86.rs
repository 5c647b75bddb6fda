//! The x86-64 idioms that every policy uses.

use iced_x86::Register::{AL, CL, RAX, RDX};
use iced_x86::{Code as X, ConditionCode as Cc, MemoryOperand, Register};

use super::assembler::{Arg, Assembler, Mark, emit};
use crate::plan::model::Site;
use crate::plan::op::{Op, TrapKind};

pub(super) fn at(base: Register, offset: usize) -> MemoryOperand {
    displaced(base, offset as i64)
}

pub(super) fn displaced(base: Register, displacement: i64) -> MemoryOperand {
    indexed(base, Register::None, 1, displacement)
}

pub(super) fn indexed(base: Register, index: Register, scale: u32, displacement: i64) -> MemoryOperand {
    // A size of 1 lets the encoder choose between one byte and four, which it cannot without a base.
    let size = if base == Register::None { 8 } else { (displacement != 0).into() };
    MemoryOperand::new(base, index, scale, displacement, size, false, Register::None)
}

/// `bits` as an operand that the CPU extends by its sign, if it fits.
pub(super) fn immediate(bits: u64) -> Option<i64> {
    i32::try_from(bits.cast_signed()).ok().map(i64::from)
}

/// The low byte of a 64-bit register.
pub(super) fn low_byte(register: Register) -> Register {
    let number = register.number() as u32;
    if number < 4 { AL + number } else { Register::SPL + (number - 4) }
}

/// The condition that holds after `cmp a, b` or [`Assembler::compare_floats`] exactly if `op a, b` does.
pub(super) fn condition(op: Op) -> Cc {
    match op {
        Op::Eq | Op::FNe => Cc::e,
        Op::Ne | Op::FEq => Cc::ne,
        Op::Lt => Cc::l,
        Op::Le => Cc::le,
        Op::Gt => Cc::g,
        Op::Ge => Cc::ge,
        Op::Ult => Cc::b,
        Op::Ule => Cc::be,
        Op::Ugt | Op::FGt | Op::FLt => Cc::a,
        Op::Uge | Op::FGe | Op::FLe => Cc::ae,
        _ => unreachable!("`{}` is no compare", op.name()),
    }
}

/// Puts the operands of a float compare in the order in which a NaN makes its [`condition`] false.
pub(super) fn ordered_for<T>(op: Op, [a, b]: [T; 2]) -> [T; 2] {
    if matches!(op, Op::FLt | Op::FLe) { [b, a] } else { [a, b] }
}

pub(super) fn negated(condition: Cc) -> Cc {
    jump_code(condition).negate_condition_code().condition_code()
}

/// The `Code` for `condition`, in a family that has `stride` of them for each condition in turn.
fn conditional(first: X, stride: usize, condition: Cc) -> X {
    X::try_from(first as usize + stride * (condition as usize - Cc::o as usize)).unwrap_or(X::INVALID)
}

pub(super) fn jump_code(condition: Cc) -> X {
    if condition == Cc::None { X::Jmp_rel32_64 } else { conditional(X::Jo_rel32_64, 3, condition) }
}

pub(super) fn float_code(op: Op) -> X {
    match op {
        Op::FAdd => X::Addsd_xmm_xmmm64,
        Op::FSub => X::Subsd_xmm_xmmm64,
        Op::FMul => X::Mulsd_xmm_xmmm64,
        Op::FDiv => X::Divsd_xmm_xmmm64,
        _ => X::Sqrtsd_xmm_xmmm64,
    }
}

impl Assembler {
    /// It leaves the flags alone.
    pub fn load_literal(&mut self, to: Register, bits: u64) {
        match (u32::try_from(bits), immediate(bits)) {
            (Ok(small), _) => emit!(self, Mov_r32_imm32, to.full_register32(), i64::from(small)),
            (_, Some(negative)) => emit!(self, Mov_rm64_imm32, to, negative),
            _ => emit!(self, Mov_r64_imm64, to, bits.cast_signed()),
        }
    }

    /// Copies a word between registers of either kind, or to or from memory. It leaves the flags alone.
    pub fn copy(&mut self, to: impl Into<Arg>, from: impl Into<Arg>) {
        let (to, from) = (to.into(), from.into());
        let is_float = |arg| matches!(arg, Arg::Register(register) if register.is_xmm());
        let code = match (to, from) {
            _ if to == from => return,
            (Arg::Register(to), Arg::Immediate(bits)) => return self.load_literal(to, bits.cast_unsigned()),
            (_, Arg::Immediate(_)) => X::Mov_rm64_imm32,
            (Arg::Memory(_), _) if is_float(from) => X::Movsd_xmmm64_xmm,
            (Arg::Memory(_), _) => X::Mov_rm64_r64,
            (_, Arg::Memory(_) | Arg::Data(_)) if is_float(to) => X::Movsd_xmm_xmmm64,
            _ => match (is_float(to), is_float(from)) {
                (true, true) => X::Movaps_xmm_xmmm128,
                (true, false) => X::Movq_xmm_rm64,
                (false, true) => X::Movq_rm64_xmm,
                (false, false) => X::Mov_r64_rm64,
            },
        };
        self.instruction(code, &[to, from]);
    }

    /// `a = a op b`, for `add sub mul and or xor`. Any compare stands for `cmp`.
    pub fn arithmetic(&mut self, op: Op, a: impl Into<Arg>, b: impl Into<Arg>) {
        let [from_memory, to_memory, short, long] = match op {
            Op::Add => [X::Add_r64_rm64, X::Add_rm64_r64, X::Add_rm64_imm8, X::Add_rm64_imm32],
            Op::Sub => [X::Sub_r64_rm64, X::Sub_rm64_r64, X::Sub_rm64_imm8, X::Sub_rm64_imm32],
            Op::And => [X::And_r64_rm64, X::And_rm64_r64, X::And_rm64_imm8, X::And_rm64_imm32],
            Op::Or => [X::Or_r64_rm64, X::Or_rm64_r64, X::Or_rm64_imm8, X::Or_rm64_imm32],
            Op::Xor => [X::Xor_r64_rm64, X::Xor_rm64_r64, X::Xor_rm64_imm8, X::Xor_rm64_imm32],
            Op::Mul => [X::Imul_r64_rm64, X::INVALID, X::Imul_r64_rm64_imm8, X::Imul_r64_rm64_imm32],
            _ => [X::Cmp_r64_rm64, X::Cmp_rm64_r64, X::Cmp_rm64_imm8, X::Cmp_rm64_imm32],
        };
        match (a.into(), b.into()) {
            (a, b @ Arg::Immediate(value)) => {
                let code = if i8::try_from(value).is_ok() { short } else { long };
                self.instruction(code, &[a, a, b][usize::from(op != Op::Mul)..]);
            }
            (a @ Arg::Memory(_), b) => self.instruction(to_memory, &[a, b]),
            (a, b) => self.instruction(from_memory, &[a, b]),
        }
    }

    pub fn compare(&mut self, a: impl Into<Arg>, b: impl Into<Arg>) {
        self.arithmetic(Op::Eq, a, b);
    }

    /// Without a `count`, it is in RCX.
    pub fn shift(&mut self, op: Op, value: Register, count: Option<u64>) {
        let [by_register, by_literal] = match op {
            Op::Shl => [X::Shl_rm64_CL, X::Shl_rm64_imm8],
            Op::Shr => [X::Shr_rm64_CL, X::Shr_rm64_imm8],
            Op::Sar => [X::Sar_rm64_CL, X::Sar_rm64_imm8],
            Op::Rotl => [X::Rol_rm64_CL, X::Rol_rm64_imm8],
            _ => [X::Ror_rm64_CL, X::Ror_rm64_imm8],
        };
        match count {
            Some(count) => self.instruction(by_literal, &[value.into(), Arg::Immediate((count % 64) as i64)]),
            None => self.instruction(by_register, &[value.into(), CL.into()]),
        }
    }

    /// Sets the flags for [`condition`], from operands [`ordered_for`] it. `feq` and `fne` would need two conditions
    /// after `ucomisd`, so they go through a mask, which spoils `a` and `scratch`.
    pub fn compare_floats(&mut self, op: Op, a: Register, b: Arg, scratch: Register) {
        if matches!(op, Op::FEq | Op::FNe) {
            emit!(self, Cmpsd_xmm_xmmm64_imm8, a, b, 0);
            emit!(self, Movd_rm32_xmm, scratch.full_register32(), a);
            emit!(self, Test_rm32_r32, scratch.full_register32(), scratch.full_register32());
        } else {
            emit!(self, Ucomisd_xmm_xmmm64, a, b);
        }
    }

    /// `to` becomes 1 if `condition` holds, and otherwise 0.
    pub fn set_if(&mut self, condition: Cc, to: Register) {
        self.set_low_byte_if(condition, to);
        emit!(self, Movzx_r32_rm8, to.full_register32(), low_byte(to));
    }

    pub fn set_low_byte_if(&mut self, condition: Cc, to: Register) {
        self.instruction(conditional(X::Seto_rm8, 1, condition), &[low_byte(to).into()]);
    }

    /// It spoils the flags.
    pub fn clear(&mut self, register: Register) {
        emit!(self, Xor_r32_rm32, register.full_register32(), register.full_register32());
    }

    pub fn copy_if(&mut self, condition: Cc, to: Register, from: Arg) {
        self.instruction(conditional(X::Cmovo_r64_rm64, 3, condition), &[to.into(), from]);
    }

    pub fn guard_zero(&mut self, divisor: Register, site: Site) {
        emit!(self, Test_rm64_r64, divisor, divisor);
        self.trap_if(Cc::e, TrapKind::DivZero, site);
    }

    /// The CPU faults on the smallest integer by -1, even for the remainder. The dividend is in RAX.
    pub fn guard_minus_one(&mut self, op: Op, divisor: Register, site: Site) {
        if matches!(op, Op::Div | Op::Rem) {
            self.compare(divisor, -1);
            self.unless(Cc::ne, |assembler| match op {
                Op::Div => {
                    // Only the smallest integer overflows when 1 is taken from it.
                    assembler.compare(RAX, 1);
                    assembler.trap_if(Cc::o, TrapKind::Overflow, site);
                }
                _ => assembler.clear(RAX),
            });
        }
    }

    /// Divides RAX, spoiling RDX, and returns the one of the two that has the result.
    pub fn divide(&mut self, op: Op, divisor: Register) -> Register {
        if matches!(op, Op::Div | Op::Rem) {
            emit!(self, Cqo);
            emit!(self, Idiv_rm64, divisor);
        } else {
            self.clear(RDX);
            emit!(self, Div_rm64, divisor);
        }
        if matches!(op, Op::Div | Op::UDiv) { RAX } else { RDX }
    }

    pub fn integer_to_float(&mut self, to: Register, from: Arg) {
        // The conversion would otherwise wait for the old upper half.
        emit!(self, Xorps_xmm_xmmm128, to, to);
        emit!(self, Cvtsi2sd_xmm_rm64, to, from);
    }

    pub fn float_to_integer(&mut self, to: Register, from: Register, scratch: Register, site: Site) {
        emit!(self, Cvttsd2si_r64_xmmm64, to, from);
        // The CPU reports failure with the smallest integer, which only one float really converts to.
        self.compare(to, 1);
        self.unless(Cc::no, |assembler| {
            let smallest = (i64::MIN as f64).to_bits().rotate_left(12);
            assembler.copy(scratch, from);
            assembler.shift(Op::Rotl, scratch, Some(12));
            assembler.compare(scratch, smallest.cast_signed());
            assembler.trap_if(Cc::ne, TrapKind::Convert, site);
        });
    }

    /// Jumps to entry `index` of `table`. `target` may be `index`.
    pub fn dispatch(&mut self, table: Mark, index: Register, target: Register, scratch: Register) {
        self.relative(X::Lea_r64_m, scratch, table);
        emit!(self, Movsxd_r64_rm32, target, indexed(scratch, index, 4, 0));
        self.arithmetic(Op::Add, target, scratch);
        emit!(self, Jmp_rm64, target);
    }
}
