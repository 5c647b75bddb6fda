//! How much of a stale profile was carried over.

use std::fmt;

use super::past::Past;
use super::refresh::{Refreshed, matched_blocks};
use crate::diagnostic::counted;
use crate::propeller::cluster::{Name, Profile};

/// Sums of block counts. In a profile without counts, each block of a cluster weighs 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weights {
    /// Of the old blocks that have a partner.
    pub matched: u128,
    /// Of the new blocks that have none.
    pub inferred: u128,
    /// Of the old blocks that have none.
    pub lost: u128,
}

impl Weights {
    /// `weight` as a percentage of the old weight.
    pub fn percent(self, weight: u128) -> f64 {
        100.0 * weight as f64 / (self.matched + self.lost).max(1) as f64
    }
}

/// As percentages of the old weight.
impl fmt::Display for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [matched, inferred, lost] =
            [self.matched, self.inferred, self.lost].map(|weight| self.percent(weight));
        write!(f, "{matched:.1}% matched, {inferred:.1}% inferred, {lost:.1}% lost")
    }
}

/// What became of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its code is as it was, so its lines are too.
    Unchanged,
    /// Its blocks were matched, and its counts inferred.
    Changed,
    /// The profile lacks it, but hot code calls it, or it has hot blocks that another function has lost.
    New,
    /// The binary lacks it.
    Gone,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unchanged => "unchanged",
            Self::Changed => "changed",
            Self::New => "new",
            Self::Gone => "gone",
        })
    }
}

/// The account of one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionReport {
    /// What became of it.
    pub outcome: Outcome,
    /// In the stale profile.
    pub old_name: Option<Name>,
    /// In the binary.
    pub new_name: Option<Name>,
    /// Its share of the profile.
    pub weights: Weights,
    /// The old and the new id of each matched block.
    pub blocks: Vec<(u32, u32)>,
}

/// The account of a match. It displays as a summary.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Those of the stale profile in its order, then the new ones.
    pub functions: Vec<FunctionReport>,
}

impl Report {
    pub(super) fn new(stale: &Profile, past: &Past, refreshed: &[Refreshed]) -> Self {
        let gone = |(old, is_matched): (usize, Vec<bool>)| {
            let counts = || past.counts[old].blocks.iter().zip(&is_matched);
            let [lost, matched] = [false, true]
                .map(|wanted| counts().filter(|it| *it.1 == wanted).map(|it| u128::from(*it.0)).sum());
            FunctionReport {
                outcome: Outcome::Gone,
                old_name: Some(stale.functions[old].name().into()),
                new_name: None,
                weights: Weights { matched, inferred: 0, lost },
                blocks: Vec::new(),
            }
        };
        let mut functions: Vec<FunctionReport> =
            matched_blocks(past, refreshed).into_iter().enumerate().map(gone).collect();
        for one in refreshed {
            let old = one.home.filter(|_| one.outcome != Outcome::New);
            let (old_name, weights) =
                old.map(|old| (functions[old].old_name.take(), functions[old].weights)).unwrap_or_default();
            let ids = |home: usize| {
                one.pairs.iter().map(|&(block, id)| (past.shapes[home].blocks[block].id, id)).collect()
            };
            // An alias is no new name.
            let names = &one.described.function.names;
            let function = FunctionReport {
                outcome: one.outcome,
                new_name: names
                    .iter()
                    .find(|&name| Some(name) == old_name.as_ref())
                    .or(names.first())
                    .cloned(),
                old_name,
                weights: Weights { inferred: one.inferred, ..weights },
                blocks: one.home.map(ids).unwrap_or_default(),
            };
            match old {
                Some(old) => functions[old] = function,
                None => functions.push(function),
            }
        }
        Self { functions }
    }

    /// Of all functions together.
    pub fn weights(&self) -> Weights {
        self.functions.iter().fold(Weights::default(), |sum, FunctionReport { weights, .. }| Weights {
            matched: sum.matched + weights.matched,
            inferred: sum.inferred + weights.inferred,
            lost: sum.lost + weights.lost,
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LOSERS_SHOWN: usize = 10;
        let total = self.weights();
        let count = |is: &dyn Fn(&FunctionReport) -> bool| {
            self.functions.iter().filter(|function| is(function)).count()
        };
        let outcomes = [Outcome::Unchanged, Outcome::Changed, Outcome::New, Outcome::Gone]
            .map(|outcome| format!("{} {outcome}", count(&|function| function.outcome == outcome)));
        let renamed =
            count(&|it| it.old_name.is_some() && it.new_name.is_some() && it.old_name != it.new_name);
        writeln!(f, "weight: {total}")?;
        writeln!(
            f,
            "{}: {}; {renamed} renamed",
            counted(self.functions.len(), "function"),
            outcomes.join(", ")
        )?;

        let mut losers: Vec<&FunctionReport> =
            self.functions.iter().filter(|it| it.weights.lost > 0).collect();
        losers.sort_by_key(|function| std::cmp::Reverse(function.weights.lost));
        if !losers.is_empty() {
            writeln!(
                f,
                "\n matched  inferred    lost  functions that lost most, in shares of the whole profile"
            )?;
        }
        losers.iter().take(LOSERS_SHOWN).try_for_each(|function| {
            let Weights { matched, inferred, lost } = function.weights;
            let [matched, inferred, lost] = [matched, inferred, lost].map(|weight| total.percent(weight));
            let name = String::from_utf8_lossy(function.old_name.as_deref().unwrap_or_default());
            writeln!(
                f,
                "{matched:>7.2}%{inferred:>9.2}%{lost:>7.2}%  {} ({})",
                name.escape_debug(),
                function.outcome
            )
        })
    }
}
