//! Selects the instructions of one node.

use iced_x86::Register::{RAX, RCX, RDX, RSP};
use iced_x86::{Code as X, ConditionCode as Cc};
use regalloc2::{Operand, PRegSet};

use super::fold::mirrored;
use super::ir::{Kind, Value};
use super::machine::{Allocated, Place, argument_registers, clobbered_by_calls, physical, result_register};
use super::operands::Selector;
use crate::plan::encode::assembler::{Arg, Assembler, emit};
use crate::plan::encode::atom::{Class, EventSite};
use crate::plan::encode::x86::{at as offset_from, float_code, low_byte, negated};
use crate::plan::model::{FunctionId, Site};
use crate::plan::op::{CANONICAL_NAN, Op, SIGN_BIT, Type};

impl Selector<'_> {
    fn code(&mut self, template: impl Fn(&mut Assembler, &Allocated) + 'static) {
        self.push(Class::RegisterInstruction, template);
    }

    /// Only a node that came straight from an instruction can trap.
    fn trap_site(&self) -> Site {
        if let EventSite::Inst(site) = self.site { site } else { unreachable!("{:?} cannot trap", self.site) }
    }

    pub fn node(&mut self, value: Value) {
        let (node, position) = (&self.function.nodes[value], self.insts.len());
        (self.site, self.epoch) = (node.site, self.epochs[value]);
        match (node.kind, &node.args[..]) {
            (Kind::Pure(op), _) if op.is_compare() => self.truth(value),
            (Kind::Pure(op), &[a]) => self.unary(value, op, a),
            (Kind::Pure(op), &[a, b]) => self.binary(value, op, a, b),
            (Kind::Select, &[truth, yes, no]) => self.select(value, truth, yes, no),
            (Kind::Extreme { is_max }, &[a, b]) => {
                self.two_address(value, if is_max { X::Maxsd_xmm_xmmm64 } else { X::Minsd_xmm_xmmm64 }, a, b);
            }
            (Kind::MulHigh { is_signed }, &[a, b]) => {
                let a = self.register(a);
                self.fixed(b, RAX);
                self.fixed_result(value, RDX);
                let code = if is_signed { X::Imul_rm64 } else { X::Mul_rm64 };
                self.code(move |assembler, at| assembler.instruction(code, &[at.arg(a)]));
                self.insts[position].clobbers = PRegSet::empty().with(physical(RAX));
            }
            (Kind::Load(array), &[base, index]) => {
                let (from, to) = (self.element(array, base, index), self.result(value));
                self.code(move |assembler, at| match array {
                    Type::U8Array => {
                        emit!(assembler, Movzx_r32_rm8, at.register(to).full_register32(), at.arg(from))
                    }
                    _ => assembler.copy(at.arg(to), at.arg(from)),
                });
            }
            (Kind::Store(array), &[base, index, stored]) => self.store(array, base, index, stored),
            (Kind::Check(kind), &[index, length]) => {
                let (flags, site) = (self.compare(Op::Ult, index, length), self.trap_site());
                self.code(move |assembler, at| {
                    flags.set(assembler, at);
                    assembler.trap_if(negated(flags.condition()), kind, site);
                });
            }
            (Kind::Guarded(Op::FToI), &[a]) => {
                let (from, scratch, to, site) =
                    (self.register(a), self.scratch(false), self.result(value), self.trap_site());
                self.code(move |assembler, at| {
                    assembler.float_to_integer(
                        at.register(to),
                        at.register(from),
                        at.register(scratch),
                        site,
                    );
                });
            }
            (Kind::Guarded(op), &[a, b]) => self.division(value, op, a, b, Some(self.trap_site())),
            (Kind::Divide(op), &[a, b]) => self.division(value, op, a, b, None),
            (Kind::Call(callee), args) => self.call(value, callee, args),
            (kind, _) => unreachable!("{kind:?} has no instruction"),
        }
        self.insts[position].after = node.after.clone();
    }

    /// Of two operands that could both take the result, whether the first is the better one.
    pub fn rather_overwrites(&self, a: Value, b: Value) -> bool {
        let rank = |value| {
            let is_literal = self.function.literal(value).is_some();
            (is_literal || self.dies(value), !is_literal && self.is_carried(value, 3), self.uses[value] == 1)
        };
        rank(a) > rank(b)
    }

    /// Whether `value` is on the way from a block's parameter, whose register it had best keep.
    fn is_carried(&self, value: Value, depth: u32) -> bool {
        let node = &self.function.nodes[value];
        match node.kind {
            Kind::Parameter { .. } => self.dies(value),
            kind => {
                depth > 0 && kind.is_pure() && node.args.iter().any(|&arg| self.is_carried(arg, depth - 1))
            }
        }
    }

    fn two_address(&mut self, value: Value, code: X, a: Value, b: Value) {
        let (from, to) = (self.register_or_memory(b), self.overwritten(a, value));
        self.code(move |assembler, at| assembler.instruction(code, &[at.arg(to), at.arg(from)]));
    }

    fn unary(&mut self, value: Value, op: Op, a: Value) {
        match op {
            Op::Neg | Op::Not | Op::NotBool | Op::FSqrt => {
                let to = self.overwritten(a, value);
                self.code(move |assembler, at| match (op, at.arg(to)) {
                    (Op::Neg, to) => emit!(assembler, Neg_rm64, to),
                    (Op::Not, to) => emit!(assembler, Not_rm64, to),
                    (Op::NotBool, to) => assembler.arithmetic(Op::Xor, to, 1),
                    (_, to) => emit!(assembler, Sqrtsd_xmm_xmmm64, to, to),
                });
            }
            Op::FNeg | Op::FAbs => {
                let (code, mask) = if op == Op::FNeg {
                    (X::Xorps_xmm_xmmm128, SIGN_BIT)
                } else {
                    (X::Andps_xmm_xmmm128, !SIGN_BIT)
                };
                let mask = self.constant(mask, true);
                let (mask, to) = (self.operand(Operand::reg_use(mask)), self.overwritten(a, value));
                self.code(move |assembler, at| assembler.instruction(code, &[at.arg(to), at.arg(mask)]));
            }
            Op::ToBits => {
                let (nan, from, to) =
                    (self.assembler.constant(self.site, CANONICAL_NAN), self.register(a), self.result(value));
                self.code(move |assembler, at| {
                    assembler.copy(at.arg(to), at.arg(from));
                    emit!(assembler, Ucomisd_xmm_xmmm64, at.arg(from), at.arg(from));
                    assembler.copy_if(Cc::p, at.register(to), nan);
                });
            }
            _ => {
                let (from, to) = (self.register_or_memory(a), self.result(value));
                self.code(move |assembler, at| match op {
                    Op::IToF => assembler.integer_to_float(at.register(to), at.arg(from)),
                    _ => assembler.copy(at.arg(to), at.arg(from)),
                });
            }
        }
    }

    fn binary(&mut self, value: Value, op: Op, mut a: Value, mut b: Value) {
        let is_better_swapped =
            !self.is_foldable_load(b) && (self.is_foldable_load(a) || self.rather_overwrites(b, a));
        if mirrored(op) == Some(op) && self.function.literal(b).is_none() && is_better_swapped {
            (a, b) = (b, a);
        }
        if op == Op::Add
            && let Some(sum) = self.sum(a, b)
        {
            let to = self.result(value);
            return self.code(move |assembler, at| emit!(assembler, Lea_r64_m, at.arg(to), at.arg(sum)));
        }
        match (op, self.function.literal(b)) {
            (Op::FAdd | Op::FSub | Op::FMul | Op::FDiv, _) => self.two_address(value, float_code(op), a, b),
            (Op::Shl, Some(count @ 1..=3)) if !self.dies(a) => {
                let product = if count == 1 {
                    self.address(Some(a), Some(a), 1, 0)
                } else {
                    self.address(None, Some(a), 1 << count, 0)
                };
                let to = self.result(value);
                self.code(move |assembler, at| emit!(assembler, Lea_r64_m, at.arg(to), at.arg(product)));
            }
            (Op::Shl | Op::Shr | Op::Sar | Op::Rotl | Op::Rotr, count) => {
                let to = self.overwritten(a, value);
                if count.is_none() {
                    self.fixed(b, RCX);
                }
                self.code(move |assembler, at| {
                    assembler.shift(op, at.register(to), count.map(i64::cast_unsigned))
                });
            }
            (Op::And, Some(mask @ (0xff | 0xffff_ffff))) => {
                let (from, to) = (self.register(a), self.result(value));
                self.code(move |assembler, at| {
                    match (at.register(to).full_register32(), at.register(from)) {
                        (to, from) if mask == 0xff => emit!(assembler, Movzx_r32_rm8, to, low_byte(from)),
                        (to, from) => emit!(assembler, Mov_r32_rm32, to, from.full_register32()),
                    }
                });
            }
            (Op::Mul, Some(factor)) if self.immediate(b).is_some() => {
                let (from, to) = (self.register_or_memory(a), self.result(value));
                self.code(move |assembler, at| {
                    emit!(assembler, Imul_r64_rm64_imm32, at.arg(to), at.arg(from), factor)
                });
            }
            _ => {
                let (from, to) = (self.any(b), self.overwritten(a, value));
                self.code(move |assembler, at| assembler.arithmetic(op, at.arg(to), at.arg(from)));
            }
        }
    }

    /// A sum as an address, where that saves a shift or a move.
    fn sum(&mut self, a: Value, b: Value) -> Option<Place> {
        let is_own = |value| self.uses[value] == 1 && self.homes[value] == self.block;
        let scaled = |value| {
            self.function
                .with_literal(value, Op::Shl)
                .filter(|&(_, count)| (1..=3).contains(&count) && is_own(value))
        };
        let (base, index, displacement) = match (self.immediate(b), scaled(a), scaled(b)) {
            (Some(offset), Some((x, 1)), _) => (x, Some((x, 0)), offset),
            (Some(offset), ..) if !self.dies(a) => (a, None, offset),
            (None, Some(index), _) => (b, Some(index), 0),
            (None, _, Some(index)) => (a, Some(index), 0),
            (None, ..) if !self.dies(a) && !self.is_foldable_load(b) => (a, Some((b, 0)), 0),
            _ => return None,
        };
        Some(self.address(Some(base), index.map(|it| it.0), 1 << index.map_or(0, |it| it.1), displacement))
    }

    fn store(&mut self, array: Type, base: Value, index: Value, stored: Value) {
        if let Some((op, old, change)) = self.function.operation(stored)
            && matches!(op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor)
            && self.uses[stored] == 1
            && self.is_foldable_load(old)
            && (self.function.nodes[old].kind, &self.function.nodes[old].args[..])
                == (Kind::Load(array), &[base, index])
        {
            let change =
                if self.immediate(change).is_some() { self.any(change) } else { self.register(change) };
            let to = self.element(array, base, index);
            return self.code(move |assembler, at| assembler.arithmetic(op, at.arg(to), at.arg(change)));
        }
        let from = match (array, self.function.literal(stored)) {
            (Type::U8Array, Some(byte)) => Place::Fixed(Arg::Immediate(byte & 0xff)),
            (_, Some(word)) if i32::try_from(word).is_ok() => Place::Fixed(Arg::Immediate(word)),
            _ => self.register(stored),
        };
        let to = self.element(array, base, index);
        self.code(move |assembler, at| match (array, at.arg(from)) {
            (Type::U8Array, Arg::Register(from)) => emit!(assembler, Mov_rm8_r8, at.arg(to), low_byte(from)),
            (Type::U8Array, byte) => emit!(assembler, Mov_rm8_imm8, at.arg(to), byte),
            (_, from) => assembler.copy(at.arg(to), from),
        });
    }

    fn division(&mut self, value: Value, op: Op, a: Value, b: Value, guarded_at: Option<Site>) {
        let (result, other) = if matches!(op, Op::Div | Op::UDiv) { (RAX, RDX) } else { (RDX, RAX) };
        self.fixed(a, RAX);
        let divisor = self.register_to_the_end(b);
        self.fixed_result(value, result);
        let division = self.push(Class::RegisterInstruction, move |assembler, at| {
            let (divisor, wide, done) = (at.register(divisor), assembler.mark(), assembler.mark());
            if let Some(site) = guarded_at {
                assembler.guard_zero(divisor, site);
            }
            // A division of 32 bits is quicker, and cannot overflow.
            assembler.copy(RDX, RAX);
            assembler.arithmetic(Op::Or, RDX, divisor);
            assembler.shift(Op::Shr, RDX, Some(32));
            assembler.jump(Cc::ne, wide);
            emit!(assembler, Div_rm32, divisor.full_register32());
            assembler.jump(Cc::None, done);
            assembler.place(wide);
            if let Some(site) = guarded_at {
                assembler.guard_minus_one(op, divisor, site);
            }
            assembler.divide(op, divisor);
            assembler.place(done);
        });
        division.clobbers.add(physical(other));
    }

    fn call(&mut self, value: Value, callee: FunctionId, args: &[Value]) {
        let places = argument_registers(args.iter().map(|&arg| self.function.nodes[arg].is_float));
        let (body, result) = (self.bodies[callee], result_register(self.function.nodes[value].is_float));
        args.iter()
            .zip(&places)
            .filter_map(|(&arg, place)| Some((arg, place.ok()?)))
            .for_each(|(arg, at)| self.fixed(arg, at));
        self.fixed_result(value, result);
        let call = self.push(Class::CallSequence, move |assembler, _| assembler.call(body));
        call.clobbers = clobbered_by_calls();
        call.clobbers.remove(physical(result));
        for (arg, number) in args.iter().zip(places).filter_map(|(&arg, place)| Some((arg, place.err()?))) {
            self.outgoing = self.outgoing.max(number + 1);
            let from = self.register(arg);
            self.push(Class::CallSequence, move |assembler, at| {
                assembler.copy(offset_from(RSP, 8 * number), at.arg(from))
            });
        }
    }
}
