//! Types, operations, and what each operation computes.

use std::fmt;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `i64`
    I64,
    /// `f64`
    F64,
    /// `bool`
    Bool,
    /// `[i64]`
    I64Array,
    /// `[f64]`
    F64Array,
    /// `[u8]`, whose elements are read and written as `i64`.
    U8Array,
}

impl Type {
    /// Every type.
    pub const ALL: [Self; 6] =
        [Self::I64, Self::F64, Self::Bool, Self::I64Array, Self::F64Array, Self::U8Array];

    /// The type that `get` gives, if this is an array.
    pub fn element(self) -> Option<Self> {
        match self {
            Self::I64Array | Self::U8Array => Some(Self::I64),
            Self::F64Array => Some(Self::F64),
            Self::I64 | Self::F64 | Self::Bool => None,
        }
    }

    /// Whether it is an array.
    pub fn is_array(self) -> bool {
        self.element().is_some()
    }

    /// A scalar is one word. An array is two: its address and its length.
    pub fn words(self) -> usize {
        1 + usize::from(self.is_array())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::I64 => "i64",
            Self::F64 => "f64",
            Self::Bool => "bool",
            Self::I64Array => "[i64]",
            Self::F64Array => "[f64]",
            Self::U8Array => "[u8]",
        })
    }
}

/// Why a run ended early. Its number is the low byte of a native function's status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TrapKind {
    /// An index lay outside its array.
    Bounds = 1,
    /// A divisor was 0.
    DivZero,
    /// The smallest integer was divided by -1.
    Overflow,
    /// A float had no integer.
    Convert,
    /// Calls nested too deeply.
    Depth,
}

impl TrapKind {
    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Bounds, Self::DivZero, Self::Overflow, Self::Convert, Self::Depth];
}

impl fmt::Display for TrapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["bounds", "divzero", "overflow", "convert", "depth"][*self as usize - 1])
    }
}

/// The bits that stand for every NaN wherever one could be seen.
pub(crate) const CANONICAL_NAN: u64 = 0x7ff8_0000_0000_0000;
pub(crate) const SIGN_BIT: u64 = 1 << 63;

pub(crate) fn canonical_bits(float: f64) -> u64 {
    if float.is_nan() { CANONICAL_NAN } else { float.to_bits() }
}

/// The types that an operation takes and gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signature {
    Fixed(&'static [Type], Type),
    /// So many operands and the result are all `i64` or all `bool`.
    Logical(usize),
    /// It has a rule of its own.
    Special,
}

macro_rules! ops {
    ($($signature:expr => $($variant:ident $name:literal)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum Op {
            $($($variant,)*)*
        }

        impl Op {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)*)*
                }
            }

            pub fn signature(self) -> Signature {
                use Signature::*;
                use Type::*;
                match self {
                    $($(Self::$variant)|* => $signature,)*
                }
            }
        }
    };
}

ops! {
    Fixed(&[I64, I64], I64) => Add "add" Sub "sub" Mul "mul" Div "div" Rem "rem" UDiv "udiv" URem "urem"
        Shl "shl" Shr "shr" Sar "sar" Rotl "rotl" Rotr "rotr";
    Fixed(&[I64], I64) => Neg "neg";
    Logical(2) => And "and" Or "or" Xor "xor";
    Logical(1) => Not "not";
    Fixed(&[Bool], Bool) => NotBool "not";
    Fixed(&[I64, I64], Bool) => Eq "eq" Ne "ne" Lt "lt" Le "le" Gt "gt" Ge "ge"
        Ult "ult" Ule "ule" Ugt "ugt" Uge "uge";
    Fixed(&[F64, F64], F64) => FAdd "fadd" FSub "fsub" FMul "fmul" FDiv "fdiv";
    Fixed(&[F64], F64) => FNeg "fneg" FAbs "fabs" FSqrt "fsqrt";
    Fixed(&[F64, F64], Bool) => FEq "feq" FNe "fne" FLt "flt" FLe "fle" FGt "fgt" FGe "fge";
    Fixed(&[I64], F64) => IToF "itof" FromBits "frombits";
    Fixed(&[F64], I64) => FToI "ftoi" ToBits "tobits";
    Fixed(&[Bool], I64) => Zext "zext";
    Special => Copy "copy" Select "select" Len "len" Get "get" Set "set" Call "call";
}

impl Op {
    pub fn is_compare(self) -> bool {
        matches!(self.signature(), Signature::Fixed([_, _], Type::Bool))
    }

    pub fn takes_floats(self) -> bool {
        matches!(self.signature(), Signature::Fixed([Type::F64, ..], _))
    }

    pub fn may_trap(self) -> bool {
        use Op::*;
        matches!(self, Get | Set | Call | FToI | Div | Rem | UDiv | URem)
    }

    /// The result of an operation on one or two words. One that has a single operand ignores `b`.
    #[inline(always)]
    pub fn apply(self, a: u64, b: u64) -> Result<u64, TrapKind> {
        use Op::*;
        let (i, j) = (a.cast_signed(), b.cast_signed());
        let (x, y) = (f64::from_bits(a), f64::from_bits(b));
        Ok(match self {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            Div | Rem | UDiv | URem if b == 0 => return Err(TrapKind::DivZero),
            Div => i.checked_div(j).ok_or(TrapKind::Overflow)?.cast_unsigned(),
            Rem => i.wrapping_rem(j).cast_unsigned(),
            UDiv => a / b,
            URem => a % b,
            Shl => a.wrapping_shl(b as u32),
            Shr => a.wrapping_shr(b as u32),
            Sar => i.wrapping_shr(b as u32).cast_unsigned(),
            Rotl => a.rotate_left(b as u32),
            Rotr => a.rotate_right(b as u32),
            Neg => a.wrapping_neg(),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Not => !a,
            NotBool => a ^ 1,
            Eq => (a == b).into(),
            Ne => (a != b).into(),
            Lt => (i < j).into(),
            Le => (i <= j).into(),
            Gt => (i > j).into(),
            Ge => (i >= j).into(),
            Ult => (a < b).into(),
            Ule => (a <= b).into(),
            Ugt => (a > b).into(),
            Uge => (a >= b).into(),
            FAdd => (x + y).to_bits(),
            FSub => (x - y).to_bits(),
            FMul => (x * y).to_bits(),
            FDiv => (x / y).to_bits(),
            FNeg => a ^ SIGN_BIT,
            FAbs => a & !SIGN_BIT,
            FSqrt => x.sqrt().to_bits(),
            FEq => (x == y).into(),
            FNe => (x != y).into(),
            FLt => (x < y).into(),
            FLe => (x <= y).into(),
            FGt => (x > y).into(),
            FGe => (x >= y).into(),
            IToF => (i as f64).to_bits(),
            FToI if (i64::MIN as f64..-(i64::MIN as f64)).contains(&x) => (x as i64).cast_unsigned(),
            FToI => return Err(TrapKind::Convert),
            ToBits => canonical_bits(x),
            FromBits | Zext | Copy => a,
            Len => b,
            Select | Get | Set | Call => unreachable!("`{}` is no function of two words", self.name()),
        })
    }
}
