//! Whether a profile is of this program at all. Every program has a `main` and may have the standard library, so
//! only its other functions show that.

use foldhash::HashSet;

use super::program::Program;
use crate::pairing::{bare_name, is_rust, qualified};
use crate::sample::{Name, Profile};

/// The namespaces of C++'s library, and the crates of Rust's.
const STANDARD: &[&str] = &[
    "std",
    "__gnu_cxx",
    "__cxxabiv1",
    "core",
    "alloc",
    "hashbrown",
    "compiler_builtins",
    "__rustc",
    "panic_unwind",
    "unwind",
    "libc",
    "std_detect",
    "addr2line",
    "adler2",
    "object",
    "gimli",
    "memchr",
    "miniz_oxide",
    "rustc_demangle",
];

/// What a program has of a profile's names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shared {
    /// Some function of the profiled program's own, if perhaps spelled otherwise. A profile that has
    /// none may be of the standard library itself.
    Own,
    /// Only parts of the standard library, and perhaps `main`.
    Standard,
    /// `main` at most.
    Main,
}

impl Shared {
    pub fn new(profile: &Profile, program: &Program) -> Self {
        let names = || profile.contents.all_names();
        let is_in_rust = names().any(|name| name.text().is_some_and(is_own_rust));
        let is_own = |name: Name| match name.text() {
            // In a Rust program, the other names are the C library's.
            Some(text) if is_in_rust => is_own_rust(text),
            Some(text) => text != b"main" && !is_standard(text),
            None => name.guid() != Name::Text(b"main").guid(),
        };
        if names()
            .zip(program.functions_of(profile))
            .any(|(name, function)| function.is_defined && is_own(name))
        {
            return Self::Own;
        }
        // A name that is only called may be any library's.
        let bodies = profile.map_functions(|function| {
            let inlinees = function.tree.inlinees.iter().chain([&function.tree.root]);
            inlinees.map(|node| node.name.index()).collect::<Vec<_>>()
        });
        let bodies: HashSet<usize> = bodies.into_iter().flatten().collect();
        let sampled = names().enumerate().filter(|(id, _)| bodies.contains(id)).map(|(_, name)| name);
        let own: Vec<Name> = sampled.filter(|&name| is_own(name)).collect();
        let defined = program.names.iter().zip(&program.functions).filter(|(_, it)| it.is_defined);
        let spellings: HashSet<_> = defined.map(|(name, _)| qualified(name)).collect();
        let is_there = |name: &[u8]| {
            spellings.contains(&qualified(name))
                || (!is_in_rust && [name, &bare_name(name)].iter().any(|&it| program.bare_names.contains(it)))
        };
        if own.iter().filter_map(|name| name.text()).any(is_there) {
            return Self::Own;
        }
        match names().filter_map(|name| name.text()).any(|it| is_standard(it) && is_there(it)) {
            true if own.is_empty() => Self::Own,
            true => Self::Standard,
            false => Self::Main,
        }
    }
}

fn is_own_rust(name: &[u8]) -> bool {
    is_rust(name) && !is_standard(name)
}

/// Whether each path in `name` starts in the standard library, those of its type arguments included.
fn is_standard(name: &[u8]) -> bool {
    let spelled = qualified(name);
    let is_in_path = |byte: &u8| byte.is_ascii_alphanumeric() || b"_:".contains(byte);
    let paths = spelled.split(|byte| !is_in_path(byte)).filter_map(|path| str::from_utf8(path).ok());
    let mut roots =
        paths.filter_map(|path| Some(path.split_once("::")?.0)).filter(|root| !root.is_empty()).peekable();
    // The methods of primitive types, such as `<str>::parse`, have no path.
    (roots.peek().is_some() || is_rust(name)) && roots.all(|root| STANDARD.contains(&root))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_standard_unless_any_path_in_it_is_not() {
        for (name, expected) in [
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", true),
            ("_ZNSt6vectorIN2ns3RowESaIS1_EE9push_backERKS1_", false),
            ("_ZN5alloc3vec16Vec$LT$T$C$A$GT$4push17h0123456789abcdefE", true),
            ("_ZN47_$LT$app..Row$u20$as$u20$core..fmt..Display$GT$3fmt17h0123456789abcdefE", false),
            ("_RNvCs1234_3app3run", false),
            ("_RNvMNtCs1234_4core3stre4trim", true),
            ("_Z5parsePKc", false),
            ("memcpy", false),
        ] {
            assert_eq!(is_standard(name.as_bytes()), expected, "{name}");
        }
    }
}
