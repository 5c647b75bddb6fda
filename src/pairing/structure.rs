//! Tells apart functions that are spelled alike, by what they call and what calls them.
//!
//! If two builds of one function each have just one of a group inlined at some line, those two are
//! the same, and likewise from an inlinee to its caller. Each new pair can settle more.

use foldhash::{HashMap, HashSet};

use super::{Change, Pairing};

/// Each round settles one more level of inlining, and real profiles have up to 44.
const MOST_ROUNDS: usize = 64;

/// `callee` is inlined in `caller`. Both are indices into one list of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Call {
    caller: usize,
    callee: usize,
    site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Site {
    Line(u32),
    /// A line of some function that is itself inlined in the caller.
    DeeperLine(u32),
}

impl Call {
    /// What it tells that `callee` is inlined at `line` of `caller`, which is `host` or is inlined there.
    pub fn inlined(host: usize, caller: usize, callee: usize, line: u32) -> impl Iterator<Item = Self> {
        let deeper = (host != caller).then_some(Self { caller: host, callee, site: Site::DeeperLine(line) });
        [Self { caller, callee, site: Site::Line(line) }].into_iter().chain(deeper)
    }
}

/// What is known of a name.
#[derive(Clone, Copy)]
enum Standing {
    /// It is in the pair of this number.
    Paired(usize),
    /// It is in the ambiguous group of this number.
    Among(usize),
}

/// A place that both builds have: a pair, whether that is the caller, a site, and the group at the other end.
type Place = (usize, bool, Site, usize);

/// The one value seen, or `None` once there have been two.
type Only = Option<usize>;

fn see(only: &mut Only, value: usize) {
    *only = only.filter(|&seen| seen == value);
}

impl Pairing {
    /// Pairs what it can of the ambiguous names, given the calls of the old and of the new build.
    pub fn refine(&mut self, calls: [&[Call]; 2]) {
        let mut standing = [HashMap::default(), HashMap::default()];
        for (group, (olds, news)) in self.ambiguous.iter().enumerate() {
            standing[0].extend(olds.iter().map(|&old| (old, Standing::Among(group))));
            standing[1].extend(news.iter().map(|&new| (new, Standing::Among(group))));
        }
        let calls = [0, 1].map(|side| {
            let is_open = |call: &&Call| {
                standing[side].contains_key(&call.caller) || standing[side].contains_key(&call.callee)
            };
            let mut open: Vec<Call> = calls[side].iter().filter(is_open).copied().collect();
            open.sort_unstable();
            open.dedup();
            open
        });
        let mut known = 0;
        for _ in 0..MOST_ROUNDS {
            for (number, &(old, new, _)) in self.pairs.iter().enumerate().skip(known) {
                standing[0].insert(old, Standing::Paired(number));
                standing[1].insert(new, Standing::Paired(number));
            }
            known = self.pairs.len();
            self.accept(unanimous([0, 1].map(|side| occupants(&calls[side], &standing[side]))));
            if self.pairs.len() == known {
                break;
            }
        }
        self.ambiguous.retain(|(olds, news)| !olds.is_empty() && !news.is_empty());
    }

    /// Takes `pairs` out of their groups, and then pairs any last two of a group.
    fn accept(&mut self, pairs: Vec<(usize, usize)>) {
        let (olds, news): (HashSet<usize>, HashSet<usize>) = pairs.iter().copied().unzip();
        self.pairs.extend(pairs.into_iter().map(|(old, new)| (old, new, Change::Signature)));
        for group in &mut self.ambiguous {
            group.0.retain(|old| !olds.contains(old));
            group.1.retain(|new| !news.contains(new));
            if let (&[old], &[new]) = (&group.0[..], &group.1[..]) {
                self.pairs.push((old, new, Change::Signature));
                *group = Default::default();
            }
        }
    }
}

/// Which unpaired name is at each place.
fn occupants(calls: &[Call], standing: &HashMap<usize, Standing>) -> HashMap<Place, Only> {
    let mut occupants = HashMap::default();
    for &Call { caller, callee, site } in calls {
        let (place, name) = match (standing.get(&caller), standing.get(&callee)) {
            (Some(&Standing::Paired(pair)), Some(&Standing::Among(group))) => {
                ((pair, true, site, group), callee)
            }
            (Some(&Standing::Among(group)), Some(&Standing::Paired(pair))) => {
                ((pair, false, site, group), caller)
            }
            _ => continue,
        };
        see(occupants.entry(place).or_insert(Some(name)), name);
    }
    occupants
}

/// The old and new names that have a place to themselves, and share none with any other name.
fn unanimous([olds, news]: [HashMap<Place, Only>; 2]) -> Vec<(usize, usize)> {
    let (mut forward, mut backward) = (HashMap::<usize, Only>::default(), HashMap::<usize, Only>::default());
    for (old, new) in olds.iter().filter_map(|(place, &old)| old.zip(*news.get(place)?)) {
        see(forward.entry(old).or_insert(Some(new)), new);
        see(backward.entry(new).or_insert(Some(old)), old);
    }
    let pairs = forward.into_iter().filter_map(|(old, new)| backward[&new?].and(Some((old, new?))));
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort_unstable();
    pairs
}
