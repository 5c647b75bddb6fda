//! Random values and instructions for one generated block.

use super::dice::Dice;
use crate::limits::plan::FRAME_WORDS;
use crate::plan::op::{Op, Signature};
use crate::plan::{Type, Value};

pub(super) const SCALARS: [Type; 5] = [Type::I64, Type::I64, Type::I64, Type::F64, Type::Bool];

pub(super) type Variables = Vec<(String, Type)>;

pub(super) fn literal(dice: &mut Dice, ty: Type) -> String {
    const INTEGERS: &str = "-1 -2 -7 8 10 63 64 127 128 -128 -129 255 256 1000000007 0x7fffffff 0x80000000 -2147483648 \
        -2147483649 0xffffffff 0x100000000 0x4000000000000000 0x7fffffffffffffff 0x8000000000000000 0x8000000000000001";
    const FLOATS: &str = "0.0 -0.0 1.0 -1.0 2.0 0.5 -2.75 3.0 0.1 1e10 5e-324 1.7976931348623157e308 inf -inf nan \
        9223372036854775808.0 -9223372036854775808.0 9223372036854774784.0";
    match ty {
        Type::Bool => dice.word("true false").into(),
        Type::F64 if dice.percent(50) => format!("{:?}", (dice.below(64) as f64 - 20.0) / 4.0),
        Type::F64 if dice.percent(90) => dice.word(FLOATS).into(),
        Type::F64 => Value::F64(f64::from_bits(dice.bits())).to_string(),
        _ if dice.percent(55) => dice.below(10).to_string(),
        _ if dice.percent(80) => dice.word(INTEGERS).into(),
        _ => (dice.bits().cast_signed() >> dice.below(64)).to_string(),
    }
}

/// A block that is being written. Its loop counter is always called `n`.
pub(super) struct Statements<'a, 'b> {
    pub dice: &'a mut Dice<'b>,
    /// What is in scope, newest last.
    pub scope: Variables,
    /// The chance that an index, a divisor or a float to convert is not made safe first.
    pub risk: usize,
    pub text: String,
    /// How many words of the frame are taken.
    pub words: usize,
}

impl Statements<'_, '_> {
    /// A value in scope, recent ones first, or now and then a literal.
    pub fn value(&mut self, ty: Type) -> String {
        let known: Vec<&String> =
            self.scope.iter().filter(|(_, its)| *its == ty).map(|(name, _)| name).collect();
        if !ty.is_array() && (known.is_empty() || self.dice.percent(18)) {
            return literal(self.dice, ty);
        }
        known[if self.dice.percent(35) { known.len() - 1 } else { self.dice.below(known.len()) }].clone()
    }

    pub fn array(&mut self) -> Option<(String, Type)> {
        let arrays: Variables = self.scope.iter().filter(|(_, ty)| ty.is_array()).cloned().collect();
        (!arrays.is_empty()).then(|| self.dice.pick(&arrays))
    }

    pub fn define(&mut self, name: &str, ty: Type, computation: &str) -> String {
        self.text += &format!("    {name} = {computation}\n");
        self.words += ty.words();
        self.scope.retain(|(other, _)| other != name);
        self.scope.push((name.into(), ty));
        name.into()
    }

    pub fn temporary(&mut self, ty: Type, computation: &str) -> String {
        self.define(&format!("t{}", self.scope.len()), ty, computation)
    }

    /// Defines a new value, or one of the block's state again.
    pub fn result(&mut self, ty: Type, computation: &str) -> String {
        match self.value(ty) {
            name if name.starts_with('v') => self.define(&name, ty, computation),
            _ => self.temporary(ty, computation),
        }
    }

    fn operation(&mut self, is_wanted: impl Fn(Op) -> bool) -> (String, Type) {
        let ops: Vec<Op> = Op::ALL
            .iter()
            .copied()
            .filter(|&op| op.signature() != Signature::Special && is_wanted(op))
            .collect();
        let op = self.dice.pick(&ops);
        let (types, result) = match op.signature() {
            Signature::Fixed(types, result) => (types.to_vec(), result),
            Signature::Logical(arity) if self.dice.percent(30) => (vec![Type::Bool; arity], Type::Bool),
            _ => (vec![Type::I64; 1 + usize::from(op != Op::Not)], Type::I64),
        };
        let mut operands: Vec<String> = types.into_iter().map(|ty| self.value(ty)).collect();
        if op.may_trap() && !self.dice.percent(self.risk) {
            let last = operands.pop().unwrap_or_default();
            operands.push(match op {
                Op::FToI => self.temporary(Type::F64, "itof n"),
                _ if self.dice.percent(60) => {
                    Some(literal(self.dice, Type::I64)).filter(|it| it != "0").unwrap_or("3".into())
                }
                _ => self.temporary(Type::I64, &format!("or {last}, 1")),
            });
        }
        (format!("{} {}", op.name(), operands.join(", ")), result)
    }

    pub fn compare(&mut self) -> String {
        let (computation, ty) = self.operation(Op::is_compare);
        self.temporary(ty, &computation)
    }

    /// One instruction that cannot trap.
    pub fn harmless(&mut self) {
        let (computation, ty) = match (self.dice.below(12), self.dice.pick(&SCALARS), self.array()) {
            (0, _, Some((array, _))) => (format!("len {array}"), Type::I64),
            (1..=3, scalar, array) => {
                let ty = array.filter(|_| self.dice.percent(25)).map_or(scalar, |(_, ty)| ty);
                let (condition, a, b) = (self.value(Type::Bool), self.value(ty), self.value(ty));
                (
                    if self.dice.percent(25) {
                        format!("copy {a}")
                    } else {
                        format!("select {condition}, {a}, {b}")
                    },
                    ty,
                )
            }
            (4..=6, ..) => {
                self.operation(|op| matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::And | Op::FAdd))
            }
            _ => self.operation(|op| !op.may_trap()),
        };
        self.result(ty, &computation);
    }

    fn index(&mut self, array: &str) -> String {
        let (any, is_risky) = (self.value(Type::I64), self.dice.percent(self.risk));
        let computation = match (is_risky, self.dice.below(4)) {
            (true, 0) => return any,
            (true, 1) => format!("{} n, {}", self.dice.word("add sub mul shr"), self.dice.below(3)),
            (true, 2) => {
                format!("{} {any}, {}", self.dice.word("rem urem and shr sar"), self.dice.word("4 7 8 60 62"))
            }
            (true, _) => return "n".into(),
            (false, 0) => return self.dice.below(4).to_string(),
            (false, 1) => format!("urem {any}, {}", self.temporary(Type::I64, &format!("len {array}"))),
            (false, _) => format!("and {any}, 3"),
        };
        self.temporary(Type::I64, &computation)
    }

    /// Any instruction but a call, with what it takes to make it safe.
    pub fn any(&mut self) {
        match (self.dice.below(10), self.array()) {
            (choice @ 0..=3, Some((array, ty))) => {
                let (index, element) = (self.index(&array), ty.element().unwrap_or(ty));
                if choice < 2 {
                    self.result(element, &format!("get {array}, {index}"));
                } else {
                    let value = self.value(element);
                    self.text += &format!("    set {array}, {index}, {value}\n");
                }
            }
            (4, _) => {
                let (computation, ty) = self.operation(Op::may_trap);
                self.result(ty, &computation);
            }
            (5..=7, _) => self.idiom(),
            _ => self.harmless(),
        }
    }

    /// A value that depends on as much of the scope as the frame has room for.
    pub fn summary(&mut self, ty: Type) -> String {
        let mut total = String::from("n");
        for (name, its) in self.scope.clone().into_iter().rev().take((FRAME_WORDS - 1 - self.words) / 3) {
            let word = match its {
                Type::I64 => name,
                Type::F64 => self.define("word", Type::I64, &format!("tobits {name}")),
                Type::Bool => self.define("word", Type::I64, &format!("zext {name}")),
                _ => self.define("word", Type::I64, &format!("len {name}")),
            };
            self.define("total", Type::I64, &format!("mul {total}, 31"));
            total = self.define("total", Type::I64, &format!("add total, {word}"));
        }
        match ty {
            Type::F64 => self.temporary(ty, "itof total"),
            Type::Bool => self.temporary(ty, "gt total, 0"),
            _ => total,
        }
    }
}
