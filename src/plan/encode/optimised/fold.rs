//! The algebra of single nodes. A constant operand ends up on the right.

use super::ir::{Function, Kind, Value};
use super::number::Rewriter;
use crate::plan::op::Op::{self, *};
use crate::plan::op::TrapKind;

/// The operation that gives the same result with its operands exchanged.
pub(super) fn mirrored(op: Op) -> Option<Op> {
    let pairs = [(Lt, Gt), (Le, Ge), (Ult, Ugt), (Ule, Uge), (FLt, FGt), (FLe, FGe)];
    partner(op, &pairs)
        .or(matches!(op, Add | Mul | And | Or | Xor | Eq | Ne | FAdd | FMul | FEq | FNe).then_some(op))
}

/// The compare that holds exactly if this one does not.
pub(super) fn opposite(op: Op) -> Option<Op> {
    partner(op, &[(Eq, Ne), (Lt, Ge), (Le, Gt), (Ult, Uge), (Ule, Ugt), (FEq, FNe)])
}

fn partner(op: Op, pairs: &[(Op, Op)]) -> Option<Op> {
    pairs.iter().find_map(|&(a, b)| (op == a).then_some(b).or((op == b).then_some(a)))
}

impl Function {
    fn is_truth(&self, value: Value) -> bool {
        self.operation(value).is_some_and(|(op, ..)| op.is_compare() || op == NotBool)
    }

    /// The minimum or maximum that a `select` of floats is.
    pub fn extreme(&self, condition: Value, yes: Value, no: Value) -> Option<Kind> {
        match self.operation(condition)? {
            (op @ (FLt | FGt), a, b) if (a, b) == (yes, no) => Some(Kind::Extreme { is_max: op == FGt }),
            (op @ (FLt | FGt), a, b) if (b, a) == (yes, no) => Some(Kind::Extreme { is_max: op == FLt }),
            _ => None,
        }
    }
}

impl Rewriter<'_> {
    /// A simpler value that can stand for `value`.
    pub fn fold(&mut self, value: Value) -> Option<Value> {
        let node = &self.function.nodes[value];
        let (kind, is_float, a, b) = (node.kind, node.is_float, *node.args.first()?, *node.args.last()?);
        let (x, y) = (self.function.literal(a), self.function.literal(b));
        if let (Kind::Pure(op) | Kind::Guarded(op) | Kind::Divide(op), Some(x), Some(y)) = (kind, x, y) {
            let bits = op.apply(x.cast_unsigned(), y.cast_unsigned()).ok()?;
            return Some(self.function.constant(bits, is_float));
        }
        match (kind, x, y) {
            (Kind::Check(_), Some(x), Some(y)) if x.cast_unsigned() < y.cast_unsigned() => Some(a),
            (Kind::Check(TrapKind::Depth), Some(x), _) => {
                // No depth is ever negative, so the calls of inlined frames can all be held to the outermost one's.
                let (outer, change) = self.function.with_literal(b, Add)?;
                self.function.nodes[value].args = vec![self.function.integer(x - change), outer];
                None
            }
            (Kind::Guarded(op) | Kind::Divide(op), _, Some(y)) if y != 0 && (op, y) != (Div, -1) => {
                Some(self.pure(op, a, b))
            }
            (Kind::Small(op), _, Some(y)) if self.expands => Some(self.divide_small(op, a, y)),
            (Kind::Select, ..) => self.select(a, self.function.nodes[value].args[1], b, is_float),
            (Kind::Pure(op), Some(_), _) => Some(self.pure(mirrored(op)?, b, a)),
            (Kind::Pure(op), _, Some(y)) => self.with_constant(op, a, y),
            (Kind::Pure(op), ..) => self.without_constant(op, a, b),
            _ => None,
        }
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value, is_float: bool) -> Option<Value> {
        let function = &*self.function;
        if let Some(truth) = function.literal(condition).or((yes == no).then_some(1)) {
            return Some(if truth != 0 { yes } else { no });
        }
        if let Some((NotBool, opposite, _)) = function.operation(condition) {
            return Some(self.make(Kind::Select, &[opposite, no, yes], is_float));
        }
        if is_float {
            return function.extreme(condition, yes, no).map(|extreme| self.make(extreme, &[yes, no], true));
        }
        let is_one_more = |more, less| {
            function.with_literal(more, Add) == Some((less, 1))
                || (function.literal(more), function.literal(less)) == (Some(1), Some(0))
        };
        if is_one_more(yes, no) {
            Some(self.pure(Add, no, condition))
        } else if is_one_more(no, yes) {
            let fails = self.make(Kind::Pure(NotBool), &[condition], false);
            Some(self.pure(Add, yes, fails))
        } else {
            None
        }
    }

    fn with_constant(&mut self, op: Op, a: Value, k: i64) -> Option<Value> {
        let inner =
            self.function.operation(a).and_then(|(op, x, j)| Some((op, x, self.function.literal(j)?)));
        let float = f64::from_bits(k.cast_unsigned());
        Some(match (op, k, inner) {
            (Add | Or | Xor, 0, _) | (Mul | Div | UDiv, 1, _) | (And, -1, _) => a,
            (Shl | Shr | Sar | Rotl | Rotr, ..) if k % 64 == 0 => a,
            (Mul | And, 0, _) | (Rem | URem, 1, _) | (Rem, -1, _) => self.function.integer(0),
            (Sub, ..) => self.with_literal(Add, a, k.wrapping_neg()),
            (Add | Mul | And | Or | Xor, _, Some((same, x, j))) if same == op => {
                self.with_literal(op, x, op.apply(j.cast_unsigned(), k.cast_unsigned()).ok()?.cast_signed())
            }
            (Eq | Ne, 0, Some((Rem, x, j))) if j > 0 && j.count_ones() == 1 => {
                let low = self.with_literal(And, x, j - 1);
                self.with_literal(op, low, 0)
            }
            (Eq | Ne, 1, Some((And, _, 1))) => self.with_literal(opposite(op)?, a, 0),
            (Ne, 0, _) | (Eq, 1, _) if self.function.is_truth(a) => a,
            (Eq, 0, _) | (Ne, 1, _) if self.function.is_truth(a) => {
                self.make(Kind::Pure(NotBool), &[a], false)
            }
            (FMul, ..) if float == 2.0 => self.pure(FAdd, a, a),
            // The reciprocal of a power of two is exact.
            (FDiv, ..) if k << 12 == 0 && float.is_normal() && float.recip().is_normal() => {
                let reciprocal = self.function.constant(float.recip().to_bits(), true);
                self.pure(FMul, a, reciprocal)
            }
            (Div, 2.., _) if k.count_ones() == 1 && self.clear_bits == Some((a, k - 1)) => {
                self.with_literal(Sar, a, k.ilog2().into())
            }
            (Mul, ..) if self.expands => self.multiply(a, k)?,
            (Div | Rem | UDiv | URem, ..) if self.expands => self.divide(op, a, k),
            _ => return None,
        })
    }

    fn without_constant(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        Some(match (op, self.function.operation(a)) {
            (NotBool, Some((NotBool, x, _))) => x,
            (NotBool, Some((compare, x, y))) => self.pure(opposite(compare)?, x, y),
            (And | Or, _) if a == b => a,
            (Sub | Xor | Ne | Lt | Gt | Ult | Ugt, _) if a == b => self.function.integer(0),
            (Eq | Le | Ge | Ule | Uge, _) if a == b => self.function.integer(1),
            _ => return None,
        })
    }
}
