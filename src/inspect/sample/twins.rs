//! Which instances of Rust's generics may stand for others.
//!
//! Of instances with the same machine code, such as those for `u32` and `i32`, the compiler keeps one, and
//! not the same in each build. A legacy symbol does not say which. But the calls of the others now go to the
//! one that is left, and so show which of its type arguments are *in doubt*.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::calls::CallSite;
use super::dwarf::Inlining;
use crate::pairing::{bare_name, demangled};

/// Types whose code is often the same.
const ALIKE: [&[&str]; 5] = [
    &["u8", "i8", "bool"],
    &["u16", "i16"],
    &["u32", "i32", "char"],
    &["u64", "i64", "usize", "isize"],
    &["u128", "i128"],
];

/// In bytes. Behind a pointer, twins are mostly short, as a `fmt` that ignores its type is.
const LARGEST_UNSEEN_TWIN: u64 = 128;

/// A linkage name.
type Symbol<'a> = &'a [u8];
type Types<'a> = BTreeSet<&'a str>;

pub(super) struct Twins<'a> {
    /// Such as `push<u32, alloc::alloc::Global>`, for each instance.
    instances: &'a HashMap<Symbol<'a>, &'a str>,
    /// By host, what is inlined into it.
    inlinees: HashMap<Symbol<'a>, HashSet<Symbol<'a>>>,
    callees: HashMap<Symbol<'a>, HashSet<Symbol<'a>>>,
    doubts: HashMap<Symbol<'a>, Types<'a>>,
}

impl<'a> Twins<'a> {
    pub fn new(
        instances: &'a HashMap<Symbol<'a>, &'a str>,
        inlinings: &[Inlining<Symbol<'a>>],
        sites: &[CallSite<'a>],
    ) -> Self {
        let mut twins = Self {
            instances,
            inlinees: HashMap::default(),
            callees: HashMap::default(),
            doubts: HashMap::default(),
        };
        for inlining in inlinings {
            twins.inlinees.entry(inlining.host).or_default().insert(inlining.callee);
        }
        for site in sites {
            twins.callees.entry(site.host).or_default().insert(site.callee);
        }
        let mut alike_in_host = HashMap::default();
        for sites in sites.chunk_by(|a, b| a.callee == b.callee) {
            let mut types = twins.differences_of_callers(sites);
            types.extend(twins.missing_from_callers(sites));
            let foreign = sites.iter().filter(|site| site.host != site.callee);
            // One function may name both twins itself. It then has other instances for both types, as a rule.
            let places: HashSet<_> = foreign.clone().map(|site| (site.caller, site.position)).collect();
            for site in foreign.filter(|site| places.len() > 1 && !instances.contains_key(site.caller)) {
                types
                    .extend(&*alike_in_host.entry(site.host).or_insert_with(|| twins.alike_types(site.host)));
            }
            twins.doubt(sites[0].callee, &types, true);
        }
        twins
    }

    /// Notes that the code of `function` has another symbol too.
    pub fn note_alias(&mut self, function: Symbol<'a>) {
        if !self.doubts.contains_key(function) {
            self.doubt(function, &self.types(function).collect(), true);
        }
    }

    /// Notes that `function`, of `size` bytes, is only called through pointers, which show nothing.
    pub fn note_uncalled(&mut self, function: Symbol<'a>, size: u64) {
        if size <= LARGEST_UNSEEN_TWIN {
            self.doubt(function, &self.types(function).collect(), false);
        }
    }

    /// Whether the code of `function` may be that of another instance in another build.
    pub fn is_in_doubt(&self, function: Symbol) -> bool {
        self.doubts.contains_key(function)
    }

    /// Whether to know `inlinee` is to know which instance its `caller` is.
    pub fn settles(&self, inlinee: Symbol, caller: Symbol, is_direct: bool) -> bool {
        let Some(doubts) = self.doubts.get(caller) else { return true };
        // `<&T as Hash>::hash` passes its work on to `<usize as Hash>::hash`, which has the type in its path. Other
        // methods of `usize` may be used whatever `T` is.
        let is_passed_on = is_direct && bare_name(inlinee) == bare_name(caller);
        let path = if is_passed_on { demangled(inlinee) } else { String::new() };
        let path = if path.contains(" as ") || path.contains(" for ") { &path } else { "" };
        let has = |name| self.types(inlinee).any(|own| own == name) || words(path).any(|own| own == name);
        self.types(caller).filter(|name| doubts.contains(name)).all(has)
    }

    /// The paths in the type arguments of `function`.
    fn types(&self, function: Symbol) -> impl Iterator<Item = &'a str> + use<'a> {
        words(self.instances.get(function).copied().unwrap_or_default()).skip(1)
    }

    /// What differs between instances of one generic that make the same call.
    fn differences_of_callers(&self, sites: &[CallSite<'a>]) -> Types<'a> {
        let (mut first_at, mut differences) = (HashMap::default(), Types::new());
        for site in sites {
            let Some(&instance) = self.instances.get(site.caller) else { continue };
            let first = *first_at.entry((words(instance).next(), site.position)).or_insert(instance);
            differences.extend(differing_types(first, instance));
        }
        differences
    }

    /// If one generic caller hands its types down to the callee, those that another such caller lacks.
    fn missing_from_callers(&self, sites: &[CallSite<'a>]) -> Types<'a> {
        let own: Types = self.types(sites[0].callee).collect();
        let callers = sites.iter().filter(|site| site.caller != site.callee);
        let callers: Vec<Types> = callers.map(|site| self.types(site.caller).collect()).collect();
        let alike = callers.iter().filter(|types| !types.is_empty() && !types.is_superset(&own));
        if !callers.contains(&own) {
            return Types::new();
        }
        alike.flat_map(|types| types.symmetric_difference(&own)).copied().collect()
    }

    /// The types in which two inlinees of `host` differ, where their code may well be the same.
    fn alike_types(&self, host: Symbol) -> Types<'a> {
        let (mut first_like, mut types) = (HashMap::default(), Types::new());
        let class = |word| ALIKE.iter().find(|class| class.contains(&word)).map_or(word, |class| class[0]);
        let inlinees = self.inlinees.get(host).into_iter().flatten();
        let instances: BTreeSet<&str> =
            inlinees.filter_map(|name| self.instances.get(name).copied()).collect();
        for instance in instances {
            let first = *first_like.entry(words(instance).map(class).collect::<Vec<_>>()).or_insert(instance);
            let differences = words(first).zip(words(instance)).filter(|(a, b)| a != b);
            types.extend(differences.flat_map(<[_; 2]>::from));
        }
        types
    }

    /// Puts `types` in doubt for `function`, and for all that it inlines, or perhaps calls, with them.
    fn doubt(&mut self, function: Symbol<'a>, types: &Types<'a>, with_callees: bool) {
        let mut pending = vec![function];
        while let Some(function) = pending.pop() {
            if self.types(function).any(|name| types.contains(name))
                && let doubts = self.doubts.entry(function).or_default()
                && !types.is_subset(doubts)
            {
                doubts.extend(types);
                pending.extend(
                    self.inlinees
                        .get(function)
                        .into_iter()
                        .chain(self.callees.get(function).filter(|_| with_callees))
                        .flatten(),
                );
            }
        }
    }
}

fn is_punctuation(character: char) -> bool {
    "<>()[],;&* ".contains(character)
}

fn words(instance: &str) -> impl Iterator<Item = &str> {
    instance.split(is_punctuation).filter(|word| !word.is_empty())
}

/// Those that one has more often, and those at the first difference, where one may just wrap the other's.
fn differing_types<'a>(one: &'a str, other: &'a str) -> impl Iterator<Item = &'a str> {
    let mut surplus = BTreeMap::<&str, isize>::new();
    words(one).for_each(|name| *surplus.entry(name).or_default() += 1);
    words(other).for_each(|name| *surplus.entry(name).or_default() -= 1);
    let pieces = one.split_inclusive(is_punctuation).zip(other.split_inclusive(is_punctuation));
    let common: usize = pieces.take_while(|(a, b)| a == b).map(|(piece, _)| piece.len()).sum();
    let first = [one, other].into_iter().filter_map(move |instance| words(&instance[common..]).next());
    surplus.into_iter().filter(|&(_, count)| count != 0).map(|(name, _)| name).chain(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each instance is its own symbol. A call is its callee, its caller, its line and its host.
    fn in_doubt(
        inlined: &[[&'static str; 2]],
        calls: &[(&'static str, &'static str, u32, &'static str)],
    ) -> String {
        let names =
            inlined.iter().flatten().copied().chain(calls.iter().flat_map(|call| [call.0, call.1, call.3]));
        let instances = names.filter(|name| name.contains('<')).map(|name| (name.as_bytes(), name)).collect();
        let inlinings = inlined.iter().map(|names| names.map(str::as_bytes));
        let inlinings: Vec<_> =
            inlinings.map(|[host, callee]| Inlining { host, caller: host, callee, line: 1 }).collect();
        let site = |&(callee, caller, line, host): &(&'static str, &'static str, u32, &'static str)| {
            let [callee, caller, host] = [callee, caller, host].map(str::as_bytes);
            CallSite { callee, caller, position: (line, 0), host }
        };
        let twins = Twins::new(&instances, &inlinings, &calls.iter().map(site).collect::<Vec<_>>());
        let found: BTreeSet<&str> =
            instances.values().copied().filter(|name| twins.is_in_doubt(name.as_bytes())).collect();
        Vec::from_iter(found).join(" ")
    }

    #[test]
    fn two_instances_that_make_one_call_show_a_twin() {
        for (callee, callers, lines, expected) in [
            ("grow<u32>", ["push<u32>", "push<i32>"], [1, 1], "grow<u32>"),
            (
                "grow<(u32, u32)>",
                ["push<(u32, u32)>", "push<(Reverse<u32>, u32)>"],
                [1, 1],
                "grow<(u32, u32)>",
            ),
            ("grow<&u8>", ["push<&u8>", "push<&&u8>"], [1, 1], "grow<&u8>"),
            ("grow<B>", ["push<A, B>", "push<C, D>"], [1, 1], "grow<B>"),
            ("grow<Global>", ["push<u32, Global>", "push<i32, Global>"], [1, 1], ""),
            ("grow<u32>", ["push<u32, A>", "push<i32, A>"], [1, 2], ""),
            ("grow<(A, usize)>", ["resize<(A, usize)>", "push<(A, u32)>"], [1, 2], "grow<(A, usize)>"),
            ("grow<u32>", ["push<u32>", "insert<u32, i32>"], [1, 1], ""),
        ] {
            let calls = [0, 1].map(|n| (callee, callers[n], lines[n], "main"));
            assert_eq!(in_doubt(&[], &calls), expected, "{callers:?}");
        }
    }

    #[test]
    fn a_function_that_has_alike_types_may_call_twins_itself() {
        let twice = [("sum<u64>", "main", 1, "main"), ("sum<u64>", "main", 2, "main")];
        let with = |other| [["main", "len<u64>"], ["main", other]];
        assert_eq!(in_doubt(&with("len<usize>"), &twice), "sum<u64>");
        assert_eq!(in_doubt(&with("len<usize>"), &twice[..1]), "");
        assert_eq!(in_doubt(&with("len<u32>"), &twice), "");
    }

    #[test]
    fn a_method_of_the_type_settles_only_the_function_that_calls_it() {
        let (caller, method) = (
            &b"_ZN5outer4hash17h0123456789abcdefE"[..],
            &b"_ZN40_$LT$u32$u20$as$u20$core..hash..Hash$GT$4hash17h0123456789abcdefE"[..],
        );
        let instances = HashMap::from_iter([(caller, "hash<u32>")]);
        let mut twins = Twins::new(&instances, &[], &[]);
        twins.note_alias(caller);
        assert!(twins.settles(method, caller, true) && !twins.settles(method, caller, false));
        assert!(!twins.settles(b"_ZN21_$LT$impl$u20$u32$GT$4hash17h0123456789abcdefE", caller, true));
    }

    #[test]
    fn doubt_spreads_to_what_is_inlined_or_called_with_the_type() {
        let calls = [
            ("sort<u32>", "run<u32>", 1, "main"),
            ("sort<u32>", "run<i32>", 1, "main"),
            ("merge<i32>", "sort<u32>", 1, "sort<u32>"),
        ];
        let inlined = [["sort<u32>", "swap<u32>"], ["sort<u32>", "min<usize>"]];
        assert_eq!(in_doubt(&inlined, &calls), "merge<i32> sort<u32> swap<u32>");
    }
}
