//! Finds what a function is called in a later build.
//!
//! Names are compared under ever looser spellings. At each, a name pairs only if it is the one old
//! name and the one new name left with that spelling.

use std::borrow::Cow;

use cpp_demangle::DemangleOptions;
use foldhash::HashMap;

use crate::parallel;

/// What differs between the two names of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Nothing,
    /// A suffix that only makes a local name unique, such as `.llvm.123` or `.__uniq.456`.
    Suffix,
    /// The hashes in a Rust symbol.
    RustHash,
    /// Parameter types, linkage, or a suffix that marks a specialised copy.
    Signature,
}

/// Indices into the two lists of names.
#[derive(Debug, Default)]
pub(crate) struct Pairing {
    pub pairs: Vec<(usize, usize, Change)>,
    /// Old and new names that are alike under the loosest spelling, and that names cannot tell apart.
    pub ambiguous: Vec<(Vec<usize>, Vec<usize>)>,
}

pub(crate) fn pair(old: &[&[u8]], new: &[&[u8]]) -> Pairing {
    let mut pairing = Pairing::default();
    let mut left: [Vec<usize>; 2] = [(0..old.len()).collect(), (0..new.len()).collect()];
    for change in [Change::Nothing, Change::Suffix, Change::RustHash, Change::Signature] {
        if left[0].is_empty() {
            break;
        }
        let (old_keys, new_keys) = (spellings(old, &left[0], change), spellings(new, &left[1], change));
        let mut numbers = HashMap::default();
        let mut groups: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
        for (key, &index) in old_keys.iter().zip(&left[0]) {
            let number = *numbers.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(number + 1), Default::default);
            groups[number].0.push(index);
        }
        for (key, &index) in new_keys.iter().zip(&left[1]) {
            if let Some(&number) = numbers.get(key) {
                groups[number].1.push(index);
            }
        }
        let mut is_paired = [vec![false; old.len()], vec![false; new.len()]];
        groups.retain(|(olds, news)| match (&olds[..], &news[..]) {
            (&[from], &[to]) => {
                pairing.pairs.push((from, to, change));
                (is_paired[0][from], is_paired[1][to]) = (true, true);
                false
            }
            _ => !news.is_empty(),
        });
        pairing.ambiguous = groups;
        left.iter_mut().zip(is_paired).for_each(|(left, is_paired)| left.retain(|&index| !is_paired[index]));
    }
    pairing
}

fn spellings<'a>(names: &[&'a [u8]], chosen: &[usize], change: Change) -> Vec<Cow<'a, [u8]>> {
    const NAMES_IN_A_BATCH: usize = 4096;
    let spell =
        |batch: &&[usize]| batch.iter().map(|&index| spelling(names[index], change)).collect::<Vec<_>>();
    parallel::map(&chosen.chunks(NAMES_IN_A_BATCH).collect::<Vec<_>>(), spell).into_iter().flatten().collect()
}

/// What is left of `name` without the parts that `change`, or a smaller one, may alter.
fn spelling(name: &[u8], change: Change) -> Cow<'_, [u8]> {
    let bare = if change == Change::Nothing { name } else { without_unique_suffixes(name) };
    if change >= Change::RustHash
        && let Some(path) = rust_path(bare)
    {
        return path.into_bytes().into();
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

fn rust_path(name: &[u8]) -> Option<String> {
    Some(format!("{:#}", rustc_demangle::try_demangle(str::from_utf8(name).ok()?).ok()?))
}

/// A C++ name without its signature. A C function that is made static and unique is mangled too.
fn qualified_name(name: &[u8]) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(name.starts_with(b"_Z").then_some(name)?).ok()?;
    let name = symbol.demangle_with_options(&DemangleOptions::new().no_params().no_return_type()).ok()?;
    Some(name.replace("(anonymous namespace)::", ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(old: &[&str], new: &[&str]) -> Pairing {
        let bytes = |names: &[&'_ str]| names.iter().map(|name| name.as_bytes().to_vec()).collect::<Vec<_>>();
        let (old, new) = (bytes(old), bytes(new));
        pair(
            &old.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            &new.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn each_kind_of_change_is_seen_through() {
        for (old, new, change) in [
            ("main", "main", Change::Nothing),
            ("_ZL1fv.__uniq.12.llvm.34", "_ZL1fv.__uniq.56", Change::Suffix),
            ("_ZN3app3run17h0123456789abcdefE", "_ZN3app3run17hfedcba9876543210E.llvm.7", Change::RustHash),
            ("_RNvCs1234_3app3run", "_RNvCs5678_3app3run", Change::RustHash),
            ("grow", "_ZL4growP5Tablei.__uniq.99", Change::Signature),
            ("_ZN2ns1fEi", "_ZN2ns12_GLOBAL__N_11fEil", Change::Signature),
            ("f.specialized.1", "f", Change::Signature),
        ] {
            assert_eq!(paired(&[old], &["other", new]).pairs, [(0, 1, change)], "{old}");
        }
    }

    #[test]
    fn overloads_pair_only_when_one_of_each_is_left() {
        assert_eq!(
            paired(&["_Z1fi", "_Z1fd"], &["_Z1fl", "_Z1fd"]).pairs,
            [(1, 1, Change::Nothing), (0, 0, Change::Signature)]
        );
        let unclear = paired(&["_Z1fi", "gone"], &["_Z1fl", "_Z1fd"]);
        assert_eq!((unclear.pairs, unclear.ambiguous), (vec![], vec![(vec![0], vec![0, 1])]));
    }
}
