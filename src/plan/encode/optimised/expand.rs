//! Multiplication and division by constants, as shifts and upper halves of products.
//!
//! The divisions follow Granlund and Montgomery, "Division by invariant integers using multiplication".

use super::ir::{Kind, Value};
use super::number::Rewriter;
use crate::plan::op::Op::{self, *};

/// The smallest shift, with its multiplier of up to 65 bits, such that `x * multiplier >> 64 + shift` is `x / divisor`
/// for every `x` up to `2^bits`. The divisor is below 2^63, and is no power of two.
fn reciprocal(divisor: u64, bits: u32) -> (u128, i64) {
    let multiplier = |shift: u32| (1u128 << (64 + shift)) / u128::from(divisor) + 1;
    let is_close = |&shift: &u32| {
        multiplier(shift) * u128::from(divisor) - (1 << (64 + shift)) <= 1 << (64 + shift - bits)
    };
    let shift = (0..64).find(is_close).expect("the divisor's own length will do");
    (multiplier(shift), shift.into())
}

impl Rewriter<'_> {
    /// It replaces a product only by two operations at most, which is a cycle less.
    pub fn multiply(&mut self, x: Value, factor: i64) -> Option<Value> {
        let twos = factor.trailing_zeros();
        let odd = factor.cast_unsigned() >> twos;
        let (op, power) = match odd {
            1 => return Some(self.with_literal(Shl, x, twos.into())),
            u64::MAX => return Some(self.make(Kind::Pure(Neg), &[x], false)),
            3 | 5 | 9 => (Add, odd - 1),
            _ if twos == 0 && (odd - 1).is_power_of_two() => (Add, odd - 1),
            _ if twos == 0 && (odd + 1).is_power_of_two() => (Sub, odd + 1),
            _ => return None,
        };
        let shifted = self.with_literal(Shl, x, power.ilog2().into());
        let product = self.pure(op, shifted, x);
        Some(self.with_literal(Shl, product, twos.into()))
    }

    /// The divisor is not 0 or 1, nor -1 with a sign.
    pub fn divide(&mut self, op: Op, x: Value, divisor: i64) -> Value {
        let quotient = match op {
            URem if divisor.count_ones() == 1 => return self.with_literal(And, x, divisor.wrapping_sub(1)),
            UDiv | URem => self.unsigned_quotient(x, divisor.cast_unsigned()),
            _ => self.signed_quotient(x, divisor.unsigned_abs()),
        };
        match op {
            Div if divisor < 0 => self.make(Kind::Pure(Neg), &[quotient], false),
            Div | UDiv => quotient,
            Rem => self.remainder(x, quotient, divisor.wrapping_abs()),
            _ => self.remainder(x, quotient, divisor),
        }
    }

    pub fn divide_small(&mut self, op: Op, x: Value, divisor: i64) -> Value {
        let quotient = self.small_quotient(x, divisor.cast_unsigned());
        if op == UDiv { quotient } else { self.remainder(x, quotient, divisor) }
    }

    fn remainder(&mut self, x: Value, quotient: Value, divisor: i64) -> Value {
        let whole = self.with_literal(Mul, quotient, divisor);
        self.pure(Sub, x, whole)
    }

    fn high_half(&mut self, x: Value, multiplier: u128, is_signed: bool) -> Value {
        let low_bits = self.function.constant(multiplier as u64, false);
        self.make(Kind::MulHigh { is_signed }, &[x, low_bits], false)
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u64) -> Value {
        if divisor.is_power_of_two() {
            return self.with_literal(Shr, x, divisor.ilog2().into());
        }
        if divisor >> 63 == 1 {
            return self.with_literal(Uge, x, divisor.cast_signed());
        }
        let (multiplier, shift) = reciprocal(divisor, 64);
        let twos = divisor.trailing_zeros();
        if multiplier >> 64 == 1 && twos > 0 {
            let x = self.with_literal(Shr, x, twos.into());
            return self.small_quotient(x, divisor >> twos);
        }
        let high = self.high_half(x, multiplier, false);
        if multiplier >> 64 == 0 {
            return self.with_literal(Shr, high, shift);
        }
        let rest = self.pure(Sub, x, high);
        let half = self.with_literal(Shr, rest, 1);
        let sum = self.pure(Add, half, high);
        self.with_literal(Shr, sum, shift - 1)
    }

    /// For a dividend below 2^63, whose multiplier always fits a word.
    fn small_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let (multiplier, shift) = reciprocal(divisor, 63);
        let high = self.high_half(x, multiplier, false);
        self.with_literal(Shr, high, shift)
    }

    fn signed_quotient(&mut self, x: Value, divisor: u64) -> Value {
        if divisor.is_power_of_two() {
            let twos = i64::from(divisor.ilog2());
            let sign = if twos == 1 { x } else { self.with_literal(Sar, x, 63) };
            let bias = self.with_literal(Shr, sign, 64 - twos);
            let biased = self.pure(Add, x, bias);
            return self.with_literal(Sar, biased, twos);
        }
        let (multiplier, shift) = reciprocal(divisor, 63);
        let mut high = self.high_half(x, multiplier, true);
        if multiplier >> 63 == 1 {
            high = self.pure(Add, high, x);
        }
        let (floor, is_negative) = (self.with_literal(Sar, high, shift), self.with_literal(Shr, x, 63));
        self.pure(Add, floor, is_negative)
    }
}
