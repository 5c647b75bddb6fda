//! Turns a plan into x86-64 code: the ordinary way first, and then by a higher policy if nothing refuses it.

mod assembler;
mod atom;
mod homed;
mod layout;
mod link;
mod optimised;
mod policy;
mod templates;
#[cfg(test)]
mod tests;
mod x86;

pub use atom::{Atom, Class, EventSite};
pub(crate) use atom::{Counter, check_cover};
use homed::Order;
pub(crate) use link::Blob;
pub(crate) use optimised::{BlockCopy, CopyId, Linkage, Unfolding};
pub use policy::Policy;
use sha2::{Digest, Sha256};

use super::counts::Guide;
use super::dense::Dense;
use super::joins::{Planner, Sharing, ownership};
use super::model::{EdgeId, FunctionId, Label, Plan};
use crate::limits::plan::CODE_ALLOWANCE;
use crate::{Code, Diagnostic, Result};

/// A policy that was tried and not used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fallback {
    /// The policy.
    pub policy: Policy,
    /// Why not.
    pub cause: Diagnostic,
}

impl std::fmt::Display for Fallback {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "policy {} was not used: {}", self.policy, self.cause)
    }
}

/// What a profile must count besides the plan's own events, because the code has several copies of a branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Copies {
    None,
    /// The test, if any, that ends the chain of each edge that starts one.
    Tests(Dense<EdgeId, Option<Label>>),
    Blocks(Unfolding),
}

/// The machine code of a plan: position-independent, with no imports, and the same for the same inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoding<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) blob: Blob,
    pub(crate) copies: Copies,
    asked: Policy,
    used: Policy,
    fallbacks: Vec<Fallback>,
}

impl<'a> Encoding<'a> {
    /// Encodes `plan` by `policy` or, if a check or a cap refuses that, by the highest one below it that holds.
    ///
    /// ```
    /// use profseal::plan::{Call, Encoding, Plan, Policy, Value};
    ///
    /// let plan = Plan::parse("fn third(x: i64) -> i64 { start: x = div x, 3; ret x }")?;
    /// let encoding = Encoding::new(&plan, Policy::V2_0, None)?;
    /// assert!(encoding.object()?.starts_with(b"\x7fELF"));
    /// if cfg!(target_arch = "x86_64") {
    ///     assert_eq!(encoding.run(Call::parse(&plan, None, &["12"])?)?.result, Ok(Value::I64(4)));
    /// }
    /// # Ok::<(), profseal::Diagnostic>(())
    /// ```
    pub fn new(plan: &'a Plan, policy: Policy, guide: Option<&Guide>) -> Result<Self> {
        Self::with_joins(plan, policy, guide, &|_| {})
    }

    /// `alter` gets the chains of policy 1.5 before they are checked, so that tests can corrupt them.
    pub(crate) fn with_joins(
        plan: &'a Plan,
        asked: Policy,
        guide: Option<&Guide>,
        alter: &dyn Fn(&mut Sharing),
    ) -> Result<Self> {
        guide.iter().try_for_each(|guide| guide.check(plan))?;
        // It is large and seldom needed, so a fallback makes it again.
        let ordinary = Some(homed::encode(plan, None, Order::File)?).filter(|_| asked == Policy::Ordinary);
        let mut fallbacks = Vec::new();
        for &used in Policy::ALL.iter().rev().filter(|&&policy| policy <= asked) {
            let attempt = match used {
                Policy::Ordinary => break,
                Policy::V1_4 => {
                    Planner::new(plan).and_then(|planner| chained(plan, &planner.sharing, Order::File))
                }
                Policy::V2_0 => optimised::encode(plan, guide),
                Policy::V1_5 => with_shared_joins(plan, guide, alter),
            };
            match attempt {
                Ok((blob, copies)) => return Ok(Self { plan, blob, copies, asked, used, fallbacks }),
                Err(cause) => fallbacks.push(Fallback { policy: used, cause }),
            }
        }
        let blob = ordinary.map_or_else(|| homed::encode(plan, None, Order::File), Ok)?;
        Ok(Self { plan, blob, copies: Copies::None, asked, used: Policy::Ordinary, fallbacks })
    }

    /// The bytes.
    pub fn code(&self) -> &[u8] {
        &self.blob.code
    }

    /// The SHA-256 of the bytes, in hex.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(self.code()))
    }

    /// The `policy` and `code` lines of a profile.
    pub fn identity(&self) -> String {
        let (asked, used) = (self.asked.version(), self.used.version());
        format!("policy {asked} {used}\ncode {} {}\n", self.code().len(), self.digest())
    }

    /// The atoms, which cover the bytes exactly and in order.
    pub fn atoms(&self) -> &[Atom] {
        &self.blob.atoms
    }

    /// The offset of `uint64_t ps_NAME(const uint64_t *args, uint64_t *result)` for a function.
    pub fn entry(&self, function: FunctionId) -> usize {
        self.blob.entries[function]
    }

    /// The policy that was asked for.
    pub fn asked(&self) -> Policy {
        self.asked
    }

    /// The policy that made the code.
    pub fn used(&self) -> Policy {
        self.used
    }

    /// The policies above the one used that were tried, highest first.
    pub fn fallbacks(&self) -> &[Fallback] {
        &self.fallbacks
    }
}

fn chained(plan: &Plan, sharing: &Sharing, order: Order) -> Result<(Blob, Copies)> {
    ownership::check(plan, sharing)?;
    let tests = sharing
        .chains
        .map(|chain| chain.as_ref().filter(|chain| chain.ends_in_test).map(|chain| chain.target));
    Ok((homed::encode(plan, Some(sharing), order)?, Copies::Tests(tests)))
}

fn with_shared_joins(
    plan: &Plan,
    guide: Option<&Guide>,
    alter: &dyn Fn(&mut Sharing),
) -> Result<(Blob, Copies)> {
    let mut planner = Planner::new(plan)?;
    let without_joins = homed::encode(plan, Some(&planner.sharing), Order::File)?.code.len();
    planner.select_joins(guide)?;
    alter(&mut planner.sharing);
    let (blob, copies) = chained(plan, &planner.sharing, Order::Weighted(guide))?;
    check_growth(without_joins, blob.code.len()).map(|()| (blob, copies))
}

fn check_growth(without_joins: usize, bytes: usize) -> Result<()> {
    if bytes > 2 * without_joins + CODE_ALLOWANCE {
        let message =
            format!("its {bytes} bytes are past the limit of twice those of 1.4 plus {CODE_ALLOWANCE}");
        return Err(Diagnostic::new(Code::Limit, message));
    }
    Ok(())
}
