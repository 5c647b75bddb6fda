//! The summary, from which the compiler takes its thresholds for hot and cold.

use std::cmp::Reverse;

use super::model::{Attributes, Key, Location};
use super::profile::Profile;
use super::store::Record;
use super::tidy::Rule;
use super::tree::{Line, Node, Tree};
use crate::{Code, Diagnostic, Result, parallel};

pub(crate) const CUTOFFS: [u32; 16] = [
    10_000, 100_000, 200_000, 300_000, 400_000, 500_000, 600_000, 700_000, 800_000, 900_000, 950_000,
    990_000, 999_000, 999_900, 999_990, 999_999,
];
/// How many functions are fetched from memory at once.
const WARMED: usize = 256;
const MILLION: u128 = 1_000_000;

/// The distribution of a profile's line counts, inlinees included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The sum of the counts. As in LLVM, it wraps.
    pub total_count: u64,
    /// The largest count.
    pub max_count: u64,
    /// The largest head count of a function.
    pub max_function_count: u64,
    /// The number of counts, zeros included.
    pub num_counts: u64,
    /// The number of functions, all contexts of one counting once.
    pub num_functions: u64,
    /// The percentiles, rising.
    pub cutoffs: Vec<Cutoff>,
}

/// The largest `num_counts` counts, all at least `min_count`, make up `per_million` of the total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cutoff {
    /// The share of the total, in millionths. Hot is 990,000 and cold is 999,999.
    pub per_million: u32,
    /// The smallest count needed to reach it.
    pub min_count: u64,
    /// The number of counts needed to reach it.
    pub num_counts: u64,
}

/// Where hot and cold begin: LLVM's `--profile-summary-*` options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    /// The share of all samples, in millionths, that hot lines make up.
    pub hot_cutoff: u32,
    /// The share that all but the cold lines make up.
    pub cold_cutoff: u32,
    /// The smallest hot count, whatever the cutoff.
    pub hot_count: Option<u64>,
    /// The smallest count that is not cold, whatever the cutoff.
    pub cold_count: Option<u64>,
    /// How contexts count, if the summary has to be computed.
    pub grouping: Grouping,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            hot_cutoff: 990_000,
            cold_cutoff: 999_999,
            hot_count: None,
            cold_count: None,
            grouping: Grouping::default(),
        }
    }
}

impl Thresholds {
    /// The smallest hot count of `profile`.
    pub fn hot(&self, profile: &Profile) -> Result<u64> {
        self.hot_count.map_or_else(|| profile.summary_in_force(self.grouping).min_count(self.hot_cutoff), Ok)
    }

    /// The count below which `profile` is cold.
    pub fn cold(&self, profile: &Profile) -> Result<u64> {
        self.cold_count
            .map_or_else(|| profile.summary_in_force(self.grouping).min_count(self.cold_cutoff), Ok)
    }
}

impl Summary {
    /// The smallest count at the first cutoff that reaches `per_million`.
    pub fn min_count(&self, per_million: u32) -> Result<u64> {
        let cutoff = self.cutoffs.iter().find(|cutoff| cutoff.per_million >= per_million);
        cutoff.map(|cutoff| cutoff.min_count).ok_or_else(|| {
            Diagnostic::new(Code::BadSummary, format!("the summary has no cutoff of {per_million} or more"))
        })
    }
}

/// The summary, and what else one pass over the functions shows.
pub(crate) struct Survey {
    pub summary: Summary,
    pub has_vtables: bool,
    /// If not, [`Profile::find_long_line`] would find nothing.
    pub may_have_long_line: bool,
}

/// Whether the contexts of one function are added up before they are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    /// They are.
    #[default]
    ByFunction,
    /// Each counts by itself, as with `--profile-summary-contextless=false`.
    ByContext,
}

impl Profile {
    /// Computes the summary, as the binary writers do.
    pub fn summary(&self) -> Summary {
        self.summary_at(&CUTOFFS, Grouping::ByFunction)
    }

    /// The summary that LLVM would go by: the one in the file that this was read from, if there is one.
    pub fn summary_in_force(&self, grouping: Grouping) -> Summary {
        self.contents.stated_summary.clone().unwrap_or_else(|| self.summary_at(&CUTOFFS, grouping))
    }

    pub(crate) fn summary_at(&self, cutoffs: &[u32], grouping: Grouping) -> Summary {
        self.survey(cutoffs, grouping, |_, _| {}).summary
    }

    /// Computes the summary at `cutoffs`, and shows `visit` each function.
    pub(crate) fn survey(
        &self,
        cutoffs: &[u32],
        grouping: Grouping,
        visit: impl Fn(Key, &Tree) + Sync,
    ) -> Survey {
        let contents = &self.contents;
        let mut by_leaf = Vec::new();
        let records = if contents.traits.context_sensitive && grouping == Grouping::ByFunction {
            by_leaf.extend(
                self.records().iter().map(|&record| record.with_key(Key(contents.leaf(record.key).0))),
            );
            by_leaf.sort_by_key(|record| record.key);
            &by_leaf
        } else {
            self.records()
        };
        let functions: Vec<&[Record]> = records.chunk_by(|a, b| a.key == b.key).collect();
        let bytes = contents.store.bytes();
        let share = bytes.div_ceil(parallel::lanes(bytes));
        let batches =
            parallel::batches(&functions, share, |versions| versions.iter().map(Record::size).sum());
        let tallies = parallel::map(&batches, |batch| {
            let (mut tally, mut tree) = (Tally::new(bytes), Tree::default());
            for (number, versions) in batch.iter().enumerate() {
                if number % WARMED == 0 {
                    contents.store.warm(batch[number..].iter().take(WARMED).copied().flatten());
                }
                // Contexts whose checksums conflict all count. LLVM keeps whichever it happens to meet first.
                contents.store.unpack(versions, Rule::Repeat, &mut tree);
                tally.max_head = tally.max_head.max(tree.root.head);
                if tree.inlinees.iter().any(is_duplicate) {
                    tally.originals(&tree, &tree.root);
                } else {
                    tally.lines(&tree.lines);
                }
                tally.last_line = tally.last_line.max(tree.last_line());
                tally.has_vtables |= !tree.vtables.is_empty();
                visit(versions[0].key, &tree);
            }
            tally.large.sort_unstable_by_key(|&count| Reverse(count));
            tally
        });
        let tally = tallies.into_iter().reduce(Tally::join).unwrap_or_else(|| Tally::new(0));
        let frames = contents.contexts.items().iter().map(|frame| frame.location.line);
        Survey {
            has_vtables: tally.has_vtables,
            may_have_long_line: frames.fold(tally.last_line, u32::max) > Location::MAX_LINE,
            summary: Summary { num_functions: functions.len() as u64, ..tally.summarise(cutoffs) },
        }
    }
}

fn is_duplicate(inlinee: &Node) -> bool {
    inlinee.attributes.unwrap_or_default().contains(Attributes::DUPLICATED_INTO_BASE)
}

/// How often each count occurs.
#[derive(Default)]
struct Tally {
    /// Indexed by count. Most counts are small.
    small: Vec<u64>,
    /// The other counts, falling once the tally is complete.
    large: Vec<u64>,
    max_head: u64,
    last_line: u32,
    has_vtables: bool,
}

impl Tally {
    fn new(profile_bytes: usize) -> Self {
        Self { small: vec![0; (profile_bytes / 64).min(1 << 16)], ..Self::default() }
    }

    fn lines(&mut self, lines: &[Line]) {
        for line in lines {
            match usize::try_from(line.count).ok().and_then(|count| self.small.get_mut(count)) {
                Some(times) => *times += 1,
                None => self.large.push(line.count),
            }
        }
    }

    /// Counts `node` and those of its inlinees that are not counted in their own function too.
    fn originals(&mut self, tree: &Tree, node: &Node) {
        self.lines(tree.lines_of(node));
        let inlinees = tree.inlinees_of(node).iter();
        inlinees.filter(|inlinee| !is_duplicate(inlinee)).for_each(|inlinee| self.originals(tree, inlinee));
    }

    fn join(mut self, other: Self) -> Self {
        self.small.iter_mut().zip(other.small).for_each(|(times, more)| *times += more);
        self.large.extend(other.large);
        self.max_head = self.max_head.max(other.max_head);
        self.last_line = self.last_line.max(other.last_line);
        self.has_vtables |= other.has_vtables;
        self
    }

    fn summarise(mut self, cutoffs: &[u32]) -> Summary {
        // A stable sort merges the sorted runs.
        self.large.sort_by_key(|&count| Reverse(count));
        let large = self.large.chunk_by(u64::eq).map(|equal| (equal[0], equal.len() as u64));
        let small = self.small.iter().enumerate().rev().map(|(count, &times)| (count as u64, times));
        let mut groups = large.chain(small.filter(|&(_, times)| times != 0));

        let total_count =
            groups.clone().fold(0u64, |sum, (count, times)| sum.wrapping_add(count.wrapping_mul(times)));
        let max_count = groups.clone().next().map_or(0, |(count, _)| count);
        let all_counts: u64 = groups.clone().map(|(_, times)| times).sum();
        let (mut sum, mut min_count, mut num_counts) = (0u64, 0, 0);
        let cutoffs = cutoffs.iter().map(|&per_million| {
            let wanted = u128::from(total_count) * u128::from(per_million) / MILLION;
            while u128::from(sum) < wanted
                && let Some((count, times)) = groups.next()
            {
                sum = sum.wrapping_add(count.wrapping_mul(times));
                (min_count, num_counts) = (count, num_counts + times);
            }
            Cutoff { per_million, min_count, num_counts }
        });
        Summary {
            total_count,
            max_count,
            max_function_count: self.max_head,
            num_counts: all_counts & u64::from(u32::MAX),
            num_functions: 0,
            cutoffs: cutoffs.collect(),
        }
    }
}
