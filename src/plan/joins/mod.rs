//! Shared joins: which small blocks are copied into the edges that reach them, with a proof for each.

mod chain;
mod graph;
pub(crate) mod ownership;
mod planner;
#[cfg(test)]
mod tests;
mod verdict;

pub(crate) use chain::{Bank, Chain, Source};
pub(crate) use planner::Planner;
pub use verdict::{Join, Reason, Refusal, Verdict};

use super::counts::Guide;
use super::dense::Dense;
use super::model::{EdgeId, Label, Plan};
use crate::Result;

/// What the planner hands to the emitter. A block that neither has a body nor is absorbed has no code.
#[derive(Clone)]
pub(crate) struct Sharing {
    pub bodies: Dense<Label, bool>,
    pub absorbed: Dense<Label, bool>,
    /// The chain that each edge starts, if it leaves a body or an absorbed test.
    pub chains: Dense<EdgeId, Option<Chain>>,
}

impl Plan {
    /// The verdict on each join, by label. Without a guide, all counts are equal.
    ///
    /// ```
    /// use profseal::plan::{Plan, Verdict};
    ///
    /// let text = "fn f(c: bool) -> i64 { s: br c, j(1), j(2); j(x: i64): x = neg x; tail e(x); e(x: i64): ret x }";
    /// assert_eq!(Plan::parse(text)?.joins(None)?[0].verdict, Verdict::Selected);
    /// # Ok::<(), profseal::Diagnostic>(())
    /// ```
    pub fn joins(&self, guide: Option<&Guide>) -> Result<Vec<Join>> {
        guide.iter().try_for_each(|guide| guide.check(self))?;
        Planner::new(self)?.select_joins(guide)
    }
}
