//! Finds what a function is called in a later build.
//!
//! Names are compared under ever looser spellings. At each, a name pairs only if it is the one old
//! name and the one new name left with that spelling.

mod spelling;
mod structure;

use std::borrow::Cow;

use foldhash::HashMap;

use self::spelling::spelling;
pub(crate) use self::spelling::{
    bare_name, demangled, is_legacy_rust, is_rust, qualified, shortened, without_legacy_hash,
};
pub(crate) use self::structure::Call;
use crate::parallel;

/// What differs between the two names of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Nothing,
    /// A suffix that only makes a local name unique, such as `.llvm.123` or `.__uniq.456`.
    Suffix,
    /// The hashes in a Rust symbol.
    RustHash,
    /// Which crate has the copy of a generic Rust function.
    RustCrate,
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
    pair_among(old, new, |_| true)
}

/// [`pair`], where a new name that is no `candidate` pairs only with itself.
pub(crate) fn pair_among(old: &[&[u8]], new: &[&[u8]], candidate: impl Fn(usize) -> bool) -> Pairing {
    let mut pairing = Pairing::default();
    let mut left: [Vec<usize>; 2] = [(0..old.len()).collect(), (0..new.len()).collect()];
    for change in [Change::Nothing, Change::Suffix, Change::RustHash, Change::RustCrate, Change::Signature] {
        if left[0].is_empty() {
            break;
        }
        if change == Change::RustCrate && !left[0].iter().any(|&index| old[index].starts_with(b"_R")) {
            continue;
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
        left[1].retain(|&index| candidate(index));
    }
    pairing
}

fn spellings<'a>(names: &[&'a [u8]], chosen: &[usize], change: Change) -> Vec<Cow<'a, [u8]>> {
    const NAMES_IN_A_BATCH: usize = 4096;
    let spell =
        |batch: &&[usize]| batch.iter().map(|&index| spelling(names[index], change)).collect::<Vec<_>>();
    parallel::map(&chosen.chunks(NAMES_IN_A_BATCH).collect::<Vec<_>>(), spell).into_iter().flatten().collect()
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
            ("_RINvCs1_3lib3getmECs2_3one", "_RINvCs3_3lib3getmECs4_3two", Change::RustCrate),
            ("grow", "_ZL4growP5Tablei.__uniq.99", Change::Signature),
            ("_ZN2ns1fEi", "_ZN2ns12_GLOBAL__N_11fEil", Change::Signature),
            ("f.specialized.1", "f", Change::Signature),
        ] {
            assert_eq!(paired(&[old], &["other", new]).pairs, [(0, 1, change)], "{old}");
        }
    }

    #[test]
    fn copies_in_several_crates_stay_apart() {
        let old = ["_RINvCs1_3lib3getmECs2_3one", "_RINvCs1_3lib3getmECs3_3two", "_RINvCs1_3lib3getmEB2_"];
        let new = ["_RINvCs4_3lib3getmEB2_", "_RINvCs4_3lib3getmECs5_3two", "_RINvCs4_3lib3getmECs6_3one"];
        assert_eq!(
            paired(&old, &new).pairs,
            [(0, 2), (1, 1), (2, 0)].map(|(old, new)| (old, new, Change::RustHash))
        );
    }

    #[test]
    fn instances_of_a_generic_pair_by_where_they_are_inlined() {
        let names = |hashes: [char; 4]| {
            let stems = ["_ZN3run", "_ZN3get", "_ZN3get", "_ZN3get"];
            std::array::from_fn::<_, 4, _>(|n| {
                format!("{}17h{}E", stems[n], hashes[n].to_string().repeat(16))
            })
        };
        let (old, new) = (names(['0', '1', '2', '3']), names(['a', 'b', 'c', 'd']));
        let refined = |calls: [&[(usize, u32)]; 2]| {
            let mut pairing =
                paired(&old.each_ref().map(String::as_str), &new.each_ref().map(String::as_str));
            let calls = calls.map(|calls| {
                calls.iter().flat_map(|&(callee, line)| Call::inlined(0, 0, callee, line)).collect::<Vec<_>>()
            });
            pairing.refine([&calls[0], &calls[1]], |_| false);
            pairing.pairs[1..].iter().map(|&(old, new, _)| (old, new)).collect::<Vec<_>>()
        };
        assert_eq!(refined([&[(1, 5), (2, 6)], &[(3, 5), (1, 6)]]), [(1, 3), (2, 1), (3, 2)]);
        assert_eq!(refined([&[(1, 5)], &[(3, 5), (2, 5)]]), [], "two on one line");
        assert_eq!(refined([&[(1, 5), (1, 6)], &[(3, 5), (2, 6)]]), [], "two lines that disagree");
        assert_eq!(refined([&[(1, 5), (2, 6)], &[(3, 6), (1, 7)]]), [], "lines that have moved");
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
