//! Ever looser spellings of a function's name.

use std::borrow::Cow;
use std::fmt;

use cpp_demangle::DemangleOptions;

use super::Change;

/// A short mangled name can stand for an exponentially long one.
const LONGEST_DEMANGLING: usize = 1 << 16;

/// What is left of `name` without the parts that `change`, or a smaller one, may alter.
pub(super) fn spelling(name: &[u8], change: Change) -> Cow<'_, [u8]> {
    let bare = if change == Change::Nothing { name } else { without_unique_suffixes(name) };
    if change >= Change::RustHash
        && let Some(path) = rust_path(bare)
    {
        let owner = instantiating_crate(bare).filter(|_| change == Change::RustHash);
        return [path.as_bytes(), owner.unwrap_or_default()].join(&0).into();
    }
    if change < Change::Signature {
        return bare.into();
    }
    let stem = bare.split(|&byte| byte == b'.').next().filter(|stem| !stem.is_empty()).unwrap_or(bare);
    qualified_name(stem).map_or(stem.into(), |name| name.into_bytes().into())
}

fn without_unique_suffixes(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = memchr::memrchr(b'.', name)
        && name[dot + 1..].iter().all(u8::is_ascii_hexdigit)
        && let Some(rest) =
            [&b".llvm"[..], b".__uniq", b".lto_priv"].iter().find_map(|mark| name[..dot].strip_suffix(*mark))
    {
        name = rest;
    }
    name
}

fn rust_symbol(name: &[u8]) -> Option<rustc_demangle::Demangle<'_>> {
    // The older scheme is C++'s with a hash at the end, and the demangler does not insist on the hash.
    let is_rust = name.starts_with(b"_R") || is_legacy_rust(name);
    rustc_demangle::try_demangle(str::from_utf8(name).ok().filter(|_| is_rust)?).ok()
}

pub(crate) fn is_rust(name: &[u8]) -> bool {
    rust_symbol(name).is_some()
}

/// Whether `name` is in Rust's older scheme, which has a hash for a last component.
pub(crate) fn is_legacy_rust(name: &[u8]) -> bool {
    without_legacy_hash(name).is_some()
}

pub(crate) fn without_legacy_hash(name: &[u8]) -> Option<&[u8]> {
    let is_hash = |&at: &usize| match name.get(at + 3..at + 20) {
        Some([hash @ .., b'E']) => hash.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    };
    memchr::memmem::rfind_iter(name.starts_with(b"_ZN").then_some(name)?, b"17h")
        .find(is_hash)
        .map(|at| &name[..at])
}

/// The loosest spelling: a function's path in the source, without hashes or parameters.
pub(crate) fn qualified(name: &[u8]) -> Cow<'_, [u8]> {
    spelling(name, Change::Signature)
}

/// The last part of a function's name in the source, which is all that bare line tables have.
pub(crate) fn bare_name(name: &[u8]) -> Vec<u8> {
    qualified(name).rsplit(|&byte| byte == b':').next().unwrap_or_default().into()
}

/// The length and name that end a v0 symbol as `Cs HASH _ LENGTH NAME`, which demangling leaves out.
fn instantiating_crate(name: &[u8]) -> Option<&[u8]> {
    memchr::memmem::rfind_iter(name.strip_prefix(b"_R").map(|_| name)?, b"Cs").find_map(|start| {
        let tail = name[start..].splitn(2, |&byte| byte == b'_').nth(1)?;
        let (digits, identifier) =
            tail.split_at(tail.iter().take_while(|byte| byte.is_ascii_digit()).count());
        (str::from_utf8(digits).ok()?.parse() == Ok(identifier.len())).then_some(tail)
    })
}

fn rust_path(name: &[u8]) -> Option<String> {
    bounded(|out| fmt::write(out, format_args!("{:#}", rust_symbol(name).ok_or(fmt::Error)?)))
}

/// A C++ name without its signature. A C function that is made static and unique is mangled too.
fn qualified_name(name: &[u8]) -> Option<String> {
    Some(
        cpp_name(name, &DemangleOptions::new().no_params().no_return_type())?
            .replace("(anonymous namespace)::", ""),
    )
}

fn cpp_name(name: &[u8], options: &DemangleOptions) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(name.starts_with(b"_Z").then_some(name)?).ok()?;
    bounded(|out| symbol.structured_demangle(out, options))
}

/// `name` as its source spells it, with any unique suffixes.
pub(crate) fn demangled(name: &[u8]) -> String {
    let (bare, suffixes) = name.split_at(without_unique_suffixes(name).len());
    let source = rust_path(bare).or_else(|| cpp_name(bare, &DemangleOptions::new()));
    source.unwrap_or_else(|| String::from_utf8_lossy(bare).into()) + &String::from_utf8_lossy(suffixes)
}

/// About `length` characters from both ends of a demangled name, since the function's own part comes late.
pub(crate) fn shortened(name: &str, length: usize) -> String {
    match name.char_indices().nth(length / 2).zip(name.char_indices().nth_back(length / 2)) {
        Some(((start, _), (end, _))) if start < end => format!("{} … {}", &name[..start], &name[end..]),
        _ => name.into(),
    }
}

fn bounded(write: impl FnOnce(&mut Bounded) -> fmt::Result) -> Option<String> {
    let mut out = Bounded(String::new());
    write(&mut out).ok().map(|()| out.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_DEMANGLING { Err(fmt::Error) } else { Ok(()) }
    }
}
