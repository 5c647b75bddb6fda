//! Symbol-order files, which tell the linker how to order the parts of functions.

use super::cluster::{Function, Name};
use crate::lines::{Line, lines, words};
use crate::{Code, Diagnostic, Result, signature};

const COLD: &[u8] = b".cold";
const PART: &[u8] = b".__part.";

/// The lines of a `--symbol-ordering-file`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolOrder(pub Vec<Name>);

pub(crate) fn entries(file: &[u8]) -> impl Iterator<Item = (Line<'_>, &[u8])> {
    lines(file)
        .map(|line| (line, line.text.trim_ascii()))
        .filter(|(_, text)| !matches!(text, [] | [b'#', ..]))
}

/// The function that `symbol` is a part of, and the suffix that names the part.
pub(crate) fn split_part(symbol: &[u8]) -> (&[u8], &[u8]) {
    let digits = symbol.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let numbered = symbol[..symbol.len() - digits].strip_suffix(PART).filter(|_| digits > 0);
    symbol.split_at(symbol.strip_suffix(COLD).or(numbered).unwrap_or(symbol).len())
}

/// The format has no mark, so this asks for only symbols. One word alone may be the start of any file
/// that was cut short, so it must end its line and look like a function.
pub(crate) fn recognizes(file: &[u8]) -> bool {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_.$".contains(byte);
    let is_symbol = |text: &[u8]| {
        !text[0].is_ascii_digit() && text.iter().all(is_allowed) && str::from_utf8(text).is_ok()
    };
    let is_telling =
        |text: &[u8]| text == b"main" || text.starts_with(b"_Z") || !split_part(text).1.is_empty();
    let mut symbols = entries(file).map(|(_, text)| text);
    entries(file).all(|(_, text)| is_symbol(text))
        && match (symbols.next(), symbols.next()) {
            (Some(only), None) => is_telling(only) && file.ends_with(b"\n"),
            (_, second) => second.is_some(),
        }
}

impl SymbolOrder {
    /// Reads one symbol a line, skipping blank lines and comments as lld does.
    pub fn read(file: impl AsRef<[u8]>) -> Result<Self> {
        let file = file.as_ref();
        if let Some(foreign) = signature::foreign_file(file, "a symbol order") {
            return Err(foreign);
        }
        let symbol = |(line, text): (Line, &[u8])| match words(text).count() {
            1 => Ok(text.into()),
            _ => Err(line.expected("one symbol", text)),
        };
        let symbols = entries(file).map(symbol).collect::<Result<Vec<_>>>()?;
        if symbols.is_empty() {
            return Err(Diagnostic::new(Code::EmptyFile, "the file names no symbol"));
        }
        Ok(Self(symbols))
    }

    /// The file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|symbol| symbol.iter().chain(b"\n")).copied().collect()
    }

    /// The hot parts of `functions`, then the cold parts of those that have one.
    pub(super) fn of<'a>(functions: impl Iterator<Item = (&'a Function, bool)> + Clone) -> Self {
        let hot = functions.clone().flat_map(|(function, _)| hot_symbols(function));
        let split = functions.filter(|&(_, has_cold_part)| has_cold_part);
        Self::without_repeats(hot.chain(split.flat_map(|(function, _)| cold_symbols(function))))
    }

    /// Local functions of one name share a line.
    pub(super) fn without_repeats(symbols: impl Iterator<Item = Name>) -> Self {
        let mut seen = foldhash::HashSet::default();
        Self(symbols.filter(|symbol| seen.insert(symbol.clone())).collect())
    }
}

/// The compiler names the parts after the one name that it defines, and which that is cannot be told.
pub(super) fn hot_symbols(function: &Function) -> impl Iterator<Item = Name> {
    let others = function.clusters.iter().enumerate().filter(|(_, cluster)| !cluster.contains(&0.into()));
    let parts = others.map(|(number, _)| [PART, number.to_string().as_bytes()].concat());
    let suffixes = [Vec::new()].into_iter().chain(parts);
    suffixes.flat_map(|suffix| function.names.iter().map(move |name| [name, &suffix[..]].concat().into()))
}

pub(super) fn cold_symbols(function: &Function) -> impl Iterator<Item = Name> {
    function.names.iter().map(|name| [name, COLD].concat().into())
}
