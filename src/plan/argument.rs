//! Arguments as the command line spells them.

use std::io::Read;

use super::model::Plan;
use super::op::Type;
use super::syntax::literal;
use super::value::{Call, Value};
use crate::diagnostic::quoted;
use crate::limits::plan::ARRAY_ELEMENTS;
use crate::{Code, Diagnostic, Result};

const ARRAY_FORMS: &str = "[1,2,3], fill:N:V, iota:N:START:STEP, rand:N:SEED:LO:HI[:DIV] or file:PATH";

impl Call {
    /// Reads each of `arguments` by its parameter's type. Without a name, the function is the first.
    pub fn parse(plan: &Plan, function: Option<&str>, arguments: &[impl AsRef<str>]) -> Result<Self> {
        let function = plan.function(function)?;
        let params = &plan[function].params;
        if params.len() != arguments.len() {
            return Err(Self::mismatch(plan, function, arguments.len()));
        }
        let arguments = params.iter().zip(arguments).map(|(param, text)| {
            Value::parse(param.ty, text.as_ref()).map_err(|error| {
                Diagnostic::new(error.code(), format!("the argument for `{param}`: {error}"))
            })
        });
        Ok(Self { function, arguments: arguments.collect::<Result<_>>()? })
    }
}

impl Value {
    /// Reads a literal, or an array as `[1,2,3]`, `fill:N:V`, `iota:N:START:STEP`, `rand:N:SEED:LO:HI[:DIV]` or
    /// `file:PATH`, which opens that file.
    pub fn parse(ty: Type, text: &str) -> Result<Self> {
        let text = if text.starts_with("file:") { text } else { text.trim() };
        Ok(match ty {
            Type::I64 => Self::I64(i64::parse(text)?),
            Type::F64 => Self::F64(f64::parse(text)?),
            Type::Bool => Self::Bool(text.parse().map_err(|_| unexpected("`true` or `false`", text))?),
            Type::I64Array => Self::I64Array(array(text)?),
            Type::F64Array => Self::F64Array(array(text)?),
            Type::U8Array => Self::U8Array(array(text)?),
        })
    }
}

fn bad(message: String) -> Diagnostic {
    Diagnostic::new(Code::BadArgument, message)
}

fn unexpected(expected: &str, found: &str) -> Diagnostic {
    bad(format!("expected {expected}, found {}", quoted(found.as_bytes())))
}

trait Element: Copy {
    fn from_integer(integer: i64) -> Result<Self>;
    fn from_le(bytes: &[u8]) -> Self;

    fn parse(text: &str) -> Result<Self> {
        match literal(text.trim()) {
            Some((Type::I64, bits)) => Self::from_integer(bits.cast_signed()),
            _ => Err(unexpected("an integer that fits an i64", text)),
        }
    }

    fn divided(self, _divisor: f64) -> Option<Self> {
        None
    }
}

impl Element for i64 {
    fn from_integer(integer: i64) -> Result<Self> {
        Ok(integer)
    }

    fn from_le(bytes: &[u8]) -> Self {
        Self::from_le_bytes(std::array::from_fn(|index| bytes[index]))
    }
}

impl Element for u8 {
    fn from_integer(integer: i64) -> Result<Self> {
        integer.try_into().map_err(|_| bad(format!("the element {integer} is outside 0 to 255")))
    }

    fn from_le(bytes: &[u8]) -> Self {
        bytes[0]
    }
}

impl Element for f64 {
    fn from_integer(integer: i64) -> Result<Self> {
        Ok(integer as f64)
    }

    fn from_le(bytes: &[u8]) -> Self {
        Self::from_bits(<i64 as Element>::from_le(bytes).cast_unsigned())
    }

    fn parse(text: &str) -> Result<Self> {
        match literal(text.trim()) {
            Some((Type::F64, bits)) => Ok(Self::from_bits(bits)),
            Some((Type::I64, bits)) => Self::from_integer(bits.cast_signed()),
            _ => Err(unexpected("a number such as 2, 0.5, 1e9, inf or nan", text)),
        }
    }

    fn divided(self, divisor: f64) -> Option<Self> {
        Some(self / divisor)
    }
}

fn array<T: Element>(text: &str) -> Result<Vec<T>> {
    if let Some(path) = text.strip_prefix("file:") {
        return from_file(path).map_err(|error| error.in_file(path));
    }
    if let Some(list) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return list.split(',').filter(|_| !list.trim().is_empty()).map(T::parse).collect();
    }
    match text.split(':').collect::<Vec<_>>()[..] {
        ["fill", length, value] => {
            let value = T::parse(value)?;
            generated(length, |_| Ok(value))
        }
        ["iota", length, start, step] => {
            let (start, step) = (i64::parse(start)?, i64::parse(step)?);
            generated(length, |index| T::from_integer(start.wrapping_add(step.wrapping_mul(index))))
        }
        ["rand", length, seed, low, high] => random(length, seed, low, high, Ok),
        ["rand", length, seed, low, high, divisor] => {
            let divisor = f64::parse(divisor)?;
            let divided =
                |element: T| element.divided(divisor).ok_or_else(|| bad("only [f64] takes a DIV".into()));
            divided(T::from_integer(0)?).and_then(|_| random(length, seed, low, high, divided))
        }
        _ => Err(unexpected(ARRAY_FORMS, text)),
    }
}

fn too_long() -> Diagnostic {
    Diagnostic::new(Code::Limit, format!("the array is longer than the limit of {ARRAY_ELEMENTS} elements"))
}

fn generated<T>(length: &str, mut element: impl FnMut(i64) -> Result<T>) -> Result<Vec<T>> {
    let length = usize::try_from(i64::parse(length)?).map_err(|_| unexpected("a length", length))?;
    if length > ARRAY_ELEMENTS {
        return Err(too_long());
    }
    let mut elements = Vec::new();
    elements.try_reserve_exact(length).map_err(std::io::Error::from)?;
    for index in 0..length {
        elements.push(element(index as i64)?);
    }
    Ok(elements)
}

/// SplitMix64.
fn random<T: Element>(
    length: &str,
    seed: &str,
    low: &str,
    high: &str,
    finish: impl Fn(T) -> Result<T>,
) -> Result<Vec<T>> {
    let mut state = seed.parse().or_else(|_| i64::parse(seed).map(i64::cast_unsigned))?;
    let (low, high) = (i64::parse(low)?, i64::parse(high)?);
    if low >= high {
        return Err(bad(format!("LO must be below HI, but they are {low} and {high}")));
    }
    generated(length, |_| {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        finish(T::from_integer(low.wrapping_add_unsigned((z ^ z >> 31) % high.abs_diff(low)))?)
    })
}

fn from_file<T: Element>(path: &str) -> Result<Vec<T>> {
    let (size, mut bytes) = (size_of::<T>(), Vec::new());
    let (file, most) = (std::fs::File::open(path)?, (ARRAY_ELEMENTS * size) as u64);
    if file.metadata()?.len() > most || file.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        return Err(too_long());
    }
    if bytes.len() % size != 0 {
        return Err(bad(format!("its {} bytes are no whole number of {size}-byte elements", bytes.len())));
    }
    Ok(bytes.chunks_exact(size).map(T::from_le).collect())
}
