//! Tells apart functions that are spelled alike, by what they call and what calls them.
//!
//! If two builds of one function call a group's functions from the same lines, those at one line are the
//! same, and likewise from a callee to its callers. Each new pair can settle more. A pair whose own
//! inlinees are paired otherwise is not made: the compiler keeps only one of several instances with the
//! same code, and not always the same one.

use foldhash::{HashMap, HashSet};

use super::{Change, Pairing};

/// Each round settles one more level of inlining, and real profiles have up to 44.
const MOST_ROUNDS: usize = 128;
/// How often to start again without the pairs that turned out to be contradicted.
const MOST_ATTEMPTS: usize = 8;

/// `callee` is called from `caller`, or inlined there. Both are indices into one list of names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub caller: usize,
    pub callee: usize,
    pub site: Site,
    /// Whether to know the callee is to know the caller. Otherwise that is any one of several with the same code.
    pub settles_caller: bool,
    pub settles_callee: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Site {
    Line(u32),
    /// A line of some function that is itself inlined in the caller.
    DeeperLine(u32),
    /// The line of a call that is not inlined.
    Call(u32),
}

impl Call {
    pub fn outlined(caller: usize, callee: usize, line: u32) -> Self {
        Self { caller, callee, site: Site::Call(line), settles_caller: true, settles_callee: true }
    }

    /// What it tells that `callee` is inlined at `line` of `caller`, which is `host` or is inlined there.
    pub fn inlined(host: usize, caller: usize, callee: usize, line: u32) -> impl Iterator<Item = Self> {
        let call = Self { site: Site::Line(line), ..Self::outlined(caller, callee, line) };
        let deeper = (host != caller).then_some(Self { caller: host, site: Site::DeeperLine(line), ..call });
        [call].into_iter().chain(deeper)
    }
}

/// An old and a new name.
type Pair = (usize, usize);

/// From a function to an ambiguous one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Link {
    to_callee: bool,
    /// A profile without branch records has no calls, so they are compared apart.
    is_inlined: bool,
    group: usize,
    site: Site,
    name: usize,
    is_evidence: bool,
}

/// By name, sorted.
type Links = HashMap<usize, Vec<Link>>;

impl Pairing {
    /// Takes back the pairs whose new name is `doubtful`, for [`refine`](Self::refine) to judge.
    pub fn reopen(&mut self, doubtful: impl Fn(usize, Change) -> bool) {
        let reopened = self.pairs.extract_if(.., |&mut (_, new, change)| doubtful(new, change));
        self.ambiguous.extend(reopened.map(|(old, new, _)| (vec![old], vec![new])));
    }

    /// Pairs what it can of the ambiguous names, given the calls of the old and of the new build.
    /// A new name that `needs_evidence` is not paired just for being the last of its group.
    pub fn refine(&mut self, calls: [&[Call]; 2], needs_evidence: impl Fn(usize) -> bool) {
        let links = [
            links(calls[0], self.ambiguous.iter().map(|group| &group.0)),
            links(calls[1], self.ambiguous.iter().map(|group| &group.1)),
        ];
        let mut barred = HashSet::default();
        for _ in 0..MOST_ATTEMPTS {
            let mut attempt = Attempt {
                links: &links,
                barred: &barred,
                partners: Default::default(),
                votes: Default::default(),
            };
            let pairs = attempt.run(self, &needs_evidence);
            let contradicted: Vec<Pair> =
                pairs.iter().copied().filter(|&pair| attempt.contradicts(pair)).collect();
            if contradicted.is_empty() {
                for (olds, news) in &mut self.ambiguous {
                    olds.retain(|old| !attempt.partners[0].contains_key(old));
                    news.retain(|new| !attempt.partners[1].contains_key(new));
                }
                self.ambiguous.retain(|(olds, news)| !olds.is_empty() && !news.is_empty());
                return self.pairs.extend(pairs.into_iter().map(|(old, new)| (old, new, Change::Signature)));
            }
            barred.extend(contradicted);
        }
    }

    /// Keeps the pairs that are roots, and those that a kept pair inlines in both builds.
    pub fn keep_reachable(&mut self, calls: [&[Call]; 2], is_root: impl Fn(usize, usize, Change) -> bool) {
        let partners: HashMap<usize, usize> = self.pairs.iter().map(|&(old, new, _)| (old, new)).collect();
        let in_new: HashSet<Pair> = calls[1].iter().map(|call| (call.caller, call.callee)).collect();
        let mut callees = HashMap::<usize, HashSet<usize>>::default();
        for call in calls[0] {
            if let (Some(&caller), Some(&callee)) = (partners.get(&call.caller), partners.get(&call.callee))
                && in_new.contains(&(caller, callee))
            {
                callees.entry(call.caller).or_default().insert(call.callee);
            }
        }
        let roots = self.pairs.iter().filter(|&&(old, new, change)| is_root(old, new, change));
        let (mut pending, mut kept): (Vec<usize>, _) =
            (roots.map(|pair| pair.0).collect(), HashSet::default());
        while let Some(old) = pending.pop() {
            kept.insert(old);
            pending.extend(callees.remove(&old).into_iter().flatten());
        }
        let dropped = self.pairs.extract_if(.., |(old, ..)| !kept.contains(old));
        self.ambiguous.extend(dropped.map(|(old, new, _)| (vec![old], vec![new])));
    }
}

fn links<'a>(calls: &[Call], groups: impl Iterator<Item = &'a Vec<usize>>) -> Links {
    let group_of: HashMap<usize, usize> =
        groups.enumerate().flat_map(|(group, names)| names.iter().map(move |&name| (name, group))).collect();
    let mut links = Links::default();
    for &Call { caller, callee, site, settles_caller, settles_callee } in calls {
        let is_inlined = !matches!(site, Site::Call(_));
        for (from, name, to_callee, is_evidence) in
            [(caller, callee, true, settles_callee), (callee, caller, false, settles_caller)]
        {
            if let Some(&group) = group_of.get(&name) {
                links.entry(from).or_default().push(Link {
                    to_callee,
                    is_inlined,
                    group,
                    site,
                    name,
                    is_evidence,
                });
            }
        }
    }
    for links in links.values_mut() {
        links.sort_unstable();
        links.dedup();
    }
    links
}

struct Attempt<'a> {
    links: &'a [Links; 2],
    barred: &'a HashSet<Pair>,
    /// Of the old names and of the new.
    partners: [HashMap<usize, usize>; 2],
    /// The one partner that each name has been seen with, or `None` once there have been two.
    votes: [HashMap<usize, Option<usize>>; 2],
}

impl Attempt<'_> {
    fn run(&mut self, pairing: &Pairing, needs_evidence: impl Fn(usize) -> bool) -> Vec<Pair> {
        let (mut latest, mut found): (Vec<Pair>, _) =
            (pairing.pairs.iter().map(|pair| (pair.0, pair.1)).collect(), Vec::new());
        for _ in 0..MOST_ROUNDS {
            let candidates: Vec<Pair> =
                latest.iter().flat_map(|&pair| self.implied(pair)).map(|(pair, _)| pair).collect();
            for &(old, new) in &candidates {
                self.votes[0].entry(old).or_insert(Some(new)).take_if(|seen| *seen != new);
                self.votes[1].entry(new).or_insert(Some(old)).take_if(|seen| *seen != old);
            }
            latest = self.accept(candidates);
            // Being the last two of a group is the weakest evidence, so it waits for all the rest.
            if latest.is_empty() {
                let last = pairing.ambiguous.iter().filter_map(|group| self.last_two(group));
                latest = self.accept(last.filter(|&(_, new)| !needs_evidence(new)).collect());
            }
            if latest.is_empty() {
                break;
            }
            found.extend(&latest);
        }
        found
    }

    fn accept(&mut self, mut candidates: Vec<Pair>) -> Vec<Pair> {
        candidates.sort_unstable();
        candidates.dedup();
        candidates.retain(|&pair @ (old, new)| {
            let is_free = |side: usize, name, partner| {
                !self.partners[side].contains_key(&name)
                    && self.votes[side].get(&name).is_none_or(|&vote| vote == Some(partner))
            };
            is_free(0, old, new)
                && is_free(1, new, old)
                && !self.barred.contains(&pair)
                && !self.contradicts(pair)
        });
        self.partners[0].extend(candidates.iter().copied());
        self.partners[1].extend(candidates.iter().map(|&(old, new)| (new, old)));
        candidates
    }

    fn last_two(&self, (olds, news): &(Vec<usize>, Vec<usize>)) -> Option<Pair> {
        let last = |side: usize, names: &[usize]| {
            let mut left = names.iter().copied().filter(|name| !self.partners[side].contains_key(name));
            left.next().filter(|_| left.next().is_none())
        };
        last(0, olds).zip(last(1, news))
    }

    /// Whether what the two inline at some place is paired otherwise.
    fn contradicts(&self, pair: Pair) -> bool {
        let differs = |side: usize, name, partner| {
            self.partners[side].get(&name).is_some_and(|&known| known != partner)
        };
        self.implied(pair)
            .into_iter()
            .any(|((old, new), is_callee)| is_callee && (differs(0, old, new) || differs(1, new, old)))
    }

    /// The pairs that follow from one, each with whether it is of inlinees.
    fn implied(&self, (old, new): Pair) -> Vec<(Pair, bool)> {
        let kind = |link: &Link| (link.to_callee, link.is_inlined, link.group);
        let [olds, news] = [self.links[0].get(&old), self.links[1].get(&new)]
            .map(|links| links.map_or(&[][..], Vec::as_slice));
        let mut implied = Vec::new();
        for olds in olds.chunk_by(|a, b| kind(a) == kind(b)) {
            let wanted = kind(&olds[0]);
            let news = &news[news.partition_point(|link| kind(link) < wanted)
                ..news.partition_point(|link| kind(link) <= wanted)];
            implied.extend(counterparts(olds, news).into_iter().map(|pair| (pair, wanted.0 && wanted.1)));
        }
        implied
    }
}

/// Pairs the links to one group. Unless there is only one function to choose, a line counts only if
/// none has moved, come or gone: one added comment would put each instance where another was.
fn counterparts(olds: &[Link], news: &[Link]) -> Vec<Pair> {
    let only = |links: &[Link]| {
        let name = links.first()?.name;
        links.iter().all(|link| link.name == name && link.is_evidence).then_some(name)
    };
    if let Some(pair) = only(olds).zip(only(news)) {
        let shares_site = olds.iter().any(|old| news.binary_search_by_key(&old.site, |new| new.site).is_ok());
        return shares_site.then_some(pair).into_iter().collect();
    }
    let [olds, news] = [olds, news].map(|links| links.chunk_by(|a, b| a.site == b.site));
    if !olds.clone().map(|links| links[0].site).eq(news.clone().map(|links| links[0].site)) {
        return Vec::new();
    }
    olds.zip(news).filter_map(|(olds, news)| only(olds).zip(only(news))).collect()
}
