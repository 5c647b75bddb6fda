//! What goes into a run, and what comes out.

use std::fmt::{self, Display, Formatter};

use sha2::{Digest, Sha256};

use super::model::{FunctionId, Plan, Site};
use super::op::{TrapKind, Type, canonical_bits};
use crate::diagnostic::{counted, quoted};
use crate::{Code, Diagnostic, Result};

/// An argument or a result. It displays as a literal. All NaNs are equal, and 0.0 is not -0.0.
#[derive(Clone, Debug)]
pub enum Value {
    /// `i64`
    I64(i64),
    /// `f64`
    F64(f64),
    /// `bool`
    Bool(bool),
    /// `[i64]`
    I64Array(Vec<i64>),
    /// `[f64]`
    F64Array(Vec<f64>),
    /// `[u8]`
    U8Array(Vec<u8>),
}

impl Value {
    pub(crate) fn scalar(ty: Type, bits: u64) -> Self {
        match ty {
            Type::F64 => Self::F64(f64::from_bits(bits)),
            Type::Bool => Self::Bool(bits != 0),
            _ => Self::I64(bits.cast_signed()),
        }
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        match self {
            Self::I64(_) => Type::I64,
            Self::F64(_) => Type::F64,
            Self::Bool(_) => Type::Bool,
            Self::I64Array(_) => Type::I64Array,
            Self::F64Array(_) => Type::F64Array,
            Self::U8Array(_) => Type::U8Array,
        }
    }

    /// The word of a scalar, or the length of an array.
    pub fn last_word(&self) -> u64 {
        match self {
            Self::I64(integer) => integer.cast_unsigned(),
            Self::F64(float) => canonical_bits(*float),
            Self::Bool(truth) => (*truth).into(),
            Self::I64Array(elements) => elements.len() as u64,
            Self::F64Array(elements) => elements.len() as u64,
            Self::U8Array(elements) => elements.len() as u64,
        }
    }

    /// The 16 digits of its [`digest`](Self::digest) that the output of a run shows.
    pub fn short_digest(&self) -> String {
        self.digest()[..16].into()
    }

    /// Gives `take` the little-endian elements piece by piece, with NaNs made canonical.
    pub(crate) fn each_piece(&self, mut take: impl FnMut(&[u8])) {
        fn words<T: Copy>(elements: &[T], bits: fn(T) -> u64, mut take: impl FnMut(&[u8])) {
            for piece in elements.chunks(4096) {
                take(
                    piece
                        .iter()
                        .map(|&element| bits(element).to_le_bytes())
                        .collect::<Vec<_>>()
                        .as_flattened(),
                );
            }
        }
        match self {
            Self::I64Array(elements) => words(elements, i64::cast_unsigned, take),
            Self::F64Array(elements) => words(elements, canonical_bits, take),
            Self::U8Array(elements) => take(elements),
            scalar => take(&scalar.last_word().to_le_bytes()),
        }
    }

    /// The SHA-256 of the little-endian elements, in hex.
    pub fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        self.each_piece(|piece| hasher.update(piece));
        hex::encode(hasher.finalize())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::I64Array(ours), Self::I64Array(theirs)) => ours == theirs,
            (Self::U8Array(ours), Self::U8Array(theirs)) => ours == theirs,
            (Self::F64Array(ours), Self::F64Array(theirs)) => {
                ours.iter().copied().map(canonical_bits).eq(theirs.iter().copied().map(canonical_bits))
            }
            _ => (self.ty(), self.last_word()) == (other.ty(), other.last_word()),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        fn array(f: &mut Formatter<'_>, elements: impl Iterator<Item = impl Display>) -> fmt::Result {
            f.write_str("[")?;
            for (index, element) in elements.enumerate() {
                write!(f, "{}{element}", if index == 0 { "" } else { "," })?;
            }
            f.write_str("]")
        }
        match self {
            Self::I64(integer) => integer.fmt(f),
            Self::F64(float) if float.is_nan() => f.write_str("nan"),
            Self::F64(float) => write!(f, "{float:?}"),
            Self::Bool(truth) => truth.fmt(f),
            Self::I64Array(elements) => array(f, elements.iter()),
            Self::F64Array(elements) => array(f, elements.iter().copied().map(Self::F64)),
            Self::U8Array(elements) => array(f, elements.iter()),
        }
    }
}

/// A function and the arguments to run it on.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The function.
    pub function: FunctionId,
    /// One for each parameter.
    pub arguments: Vec<Value>,
}

impl Call {
    /// Holds the arguments to the parameters.
    pub(crate) fn check(&self, plan: &Plan) -> Result<()> {
        let function = plan.functions.get(self.function);
        let params = function.map(|function| function.params.iter().map(|param| param.ty));
        if params.is_some_and(|params| params.eq(self.arguments.iter().map(Value::ty))) {
            return Ok(());
        }
        Err(Self::mismatch(plan, self.function, self.arguments.len()))
    }

    pub(super) fn mismatch(plan: &Plan, function: FunctionId, given: usize) -> Diagnostic {
        let message =
            plan.functions.get(function).map_or("the function is another plan's".into(), |function| {
                let (name, params) =
                    (quoted(function.name.as_bytes()), super::format::listed(&function.params));
                format!("{name} takes ({params}), which the {} given cannot fill", counted(given, "argument"))
            });
        Diagnostic::new(Code::BadArgument, message)
    }
}

/// What ended a run early, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trap {
    /// What.
    pub kind: TrapKind,
    /// Where.
    pub site: Site,
}

impl Trap {
    /// What a native function returns for it.
    pub fn status(self) -> u64 {
        u64::from(self.site.0) << 8 | self.kind as u64
    }

    pub(crate) fn from_status(status: u64) -> Option<Self> {
        let kind = TrapKind::ALL.into_iter().find(|&kind| kind as u8 == status as u8)?;
        Some(Self { kind, site: Site((status >> 8).try_into().ok()?) })
    }
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// What the function returned, or the trap.
    pub result: Result<Value, Trap>,
    /// The arguments as the run left them.
    pub arguments: Vec<Value>,
    /// How many steps it took. Native code counts none.
    pub steps: Option<u64>,
}

impl Outcome {
    /// The lines that `profseal plan run` prints. With `dump`, arrays are spelled out.
    pub fn lines(&self, plan: &Plan, dump: bool) -> impl Display {
        fmt::from_fn(move |f| {
            match &self.result {
                Ok(value) => writeln!(f, "result {value}\neffects none")?,
                &Err(Trap { kind, site }) => {
                    let block = plan.full_name(plan[site].label);
                    writeln!(f, "result none\neffects {kind} {block}:{}", plan.index_of(site))?;
                }
            }
            for (position, array) in
                self.arguments.iter().enumerate().filter(|(_, value)| value.ty().is_array())
            {
                write!(f, "array {position} {} ", array.last_word())?;
                if dump { writeln!(f, "{array}") } else { writeln!(f, "{}", array.short_digest()) }?;
            }
            self.steps.iter().try_for_each(|steps| writeln!(f, "steps {steps}"))
        })
    }
}
