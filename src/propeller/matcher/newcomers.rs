//! Finds the hot functions that the profile lacks: code that was inlined before, or is new.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::contents::{Contents, overlaps};
use super::past::Past;
use super::refresh::Refreshed;
use super::report::Outcome;
use super::weights::{content, count};
use crate::propeller::add;

/// A template may have become many functions, and which of them run cannot be told.
const MOST_HEIRS: usize = 6;

#[derive(Clone, Copy, Default)]
pub(super) struct Newcomer {
    /// The old function whose unmatched blocks it has.
    pub donor: Option<usize>,
    /// How often it is called directly.
    pub calls: u64,
    /// The most frequent of those callers.
    pub caller: Option<Caller>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Caller {
    count: u64,
    pub function: usize,
    /// The old function that it was.
    home: Option<usize>,
}

/// What the changed ones of `refreshed` call often enough, and `is_known` lacks.
pub(super) fn called(past: &Past, refreshed: &[Refreshed], is_known: &[bool]) -> BTreeMap<usize, Newcomer> {
    let mut newcomers: BTreeMap<usize, Newcomer> = BTreeMap::new();
    let changed = refreshed.iter().filter(|one| one.outcome != Outcome::Unchanged);
    for (home, call) in changed
        .flat_map(|one| one.calls.iter().map(|call| (one.home, call)))
        .filter(|(_, call)| !is_known[call.callee])
    {
        let newcomer = newcomers.entry(call.callee).or_default();
        add(&mut newcomer.calls, call.count);
        newcomer.caller =
            newcomer.caller.max(Some(Caller { count: call.count, function: call.caller, home }));
    }
    newcomers.retain(|_, newcomer| newcomer.calls as f64 > past.mean * count::NEW_CALLS);
    newcomers
}

/// The blocks that ran and have found no partner, by old function, the hottest first.
pub(super) fn estates(past: &Past, is_matched: &[Vec<bool>]) -> Vec<Contents> {
    let estate = |(function, is_matched): (usize, &Vec<bool>)| {
        let is_lost = |&block: &usize| !is_matched[block] && past.counts[function].blocks[block] > 0;
        Contents::new(
            function,
            (0..is_matched.len()).filter(is_lost).map(|block| &past.shapes[function].blocks[block]),
        )
    };
    let mut estates: Vec<Contents> =
        is_matched.iter().enumerate().map(estate).filter(|estate| estate.mass > 0.0).collect();
    estates.sort_by_cached_key(|estate| {
        let counts = past.counts[estate.function].blocks.iter().zip(&is_matched[estate.function]);
        Reverse(
            counts.filter(|(_, is_matched)| !**is_matched).map(|(&count, _)| u128::from(count)).sum::<u128>(),
        )
    });
    estates
}

/// Gives donors to `newcomers`, and adds those of `strangers` that have so much of an estate that they
/// are likely to run, though no direct call shows it.
pub(super) fn inherit<'a>(
    newcomers: &mut BTreeMap<usize, Newcomer>,
    estates: &'a [Contents],
    strangers: impl Iterator<Item = &'a Contents>,
) {
    let claim = |(estate, stranger, common): (&Contents, &Contents, f64)| {
        let caller = newcomers.get(&stranger.function).and_then(|newcomer| newcomer.caller);
        let (least, prior) = if caller.is_some() { content::CALLED_HEIR } else { content::HEIR };
        let likeness = common / ((estate.mass * stranger.mass).sqrt() + prior)
            + content::CALLER * f64::from(caller.is_some_and(|caller| caller.home == Some(estate.function)));
        (likeness > least).then_some((
            caller.is_none(),
            Reverse(likeness.to_bits()),
            estate.function,
            stranger.function,
        ))
    };
    let mut claims: Vec<_> = overlaps(estates, strangers).filter_map(claim).collect();
    claims.sort_unstable();
    let mut heirs: HashMap<usize, usize> = HashMap::default();
    for (_, _, donor, heir) in claims {
        let count = heirs.entry(donor).or_default();
        if *count < MOST_HEIRS && newcomers.get(&heir).is_none_or(|newcomer| newcomer.donor.is_none()) {
            newcomers.entry(heir).or_default().donor = Some(donor);
            *count += 1;
        }
    }
}
