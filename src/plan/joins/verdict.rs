//! What became of a join, and why.

use std::fmt::{self, Display};

use crate::diagnostic::counted;
use crate::limits::plan::{CHAIN_LENGTH, FAN_IN, GROWTH};
use crate::plan::format::BlockText;
use crate::plan::model::{EdgeId, Home, Label, Plan, Terminator};

/// A rule that a set of absorbed blocks can break. Of several, the first here is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    /// A block is not one instruction and a `tail`, and is not a test.
    Shape,
    /// Its instruction could trap.
    MayTrap,
    /// Its result is an array.
    Aggregate,
    /// A chain comes back to a block that it has absorbed.
    Cycle,
    /// A chain absorbs too many blocks.
    Length,
    /// A value is needed after another has taken its register.
    StaleGeneration,
    /// A chain's closing moves have no direct order.
    CopyCycle,
    /// A block is copied into too many chains.
    FanIn,
    /// A function has too many copies.
    Growth,
}

impl Reason {
    /// Every reason.
    pub const ALL: [Self; 9] = {
        use Reason::*;
        [Shape, MayTrap, Aggregate, Cycle, Length, StaleGeneration, CopyCycle, FanIn, Growth]
    };
}

impl Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            "shape",
            "may-trap",
            "aggregate",
            "cycle",
            "length",
            "stale-generation",
            "copy-cycle",
            "fan-in",
            "growth",
        ];
        f.write_str(names[*self as usize])
    }
}

/// A [`Reason`] with the blocks and values at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Shape(Label),
    MayTrap(Label),
    Aggregate(Label),
    Cycle(Label),
    Length(Label),
    StaleGeneration { made_in: Label, killed_in: Label, wanted_by: (Label, Home) },
    CopyCycle(Label, Home),
    FanIn(Label, usize),
    Growth(usize),
}

/// Why a join keeps its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub(super) cause: Cause,
    /// It starts the chain at fault.
    pub(super) edge: EdgeId,
}

impl Refusal {
    /// The rule that absorbing the join would break.
    pub fn reason(&self) -> Reason {
        match self.cause {
            Cause::Shape(_) => Reason::Shape,
            Cause::MayTrap(_) => Reason::MayTrap,
            Cause::Aggregate(_) => Reason::Aggregate,
            Cause::Cycle(_) => Reason::Cycle,
            Cause::Length(_) => Reason::Length,
            Cause::StaleGeneration { .. } => Reason::StaleGeneration,
            Cause::CopyCycle(..) => Reason::CopyCycle,
            Cause::FanIn(..) => Reason::FanIn,
            Cause::Growth(_) => Reason::Growth,
        }
    }

    /// Names the edge and the value at fault.
    pub fn explain(&self, plan: &Plan) -> String {
        let name = |label: Label| &plan[label].name;
        let inst = |label: Label| BlockText::new(plan, label).inst(plan[label].sites.start).to_string();
        let param = |(label, home): (Label, Home)| {
            plan[label].params.iter().rfind(|param| param.home <= home).map_or("", |param| &param.name)
        };
        let fault = match self.cause {
            Cause::Shape(label) => match (plan[label].sites.len(), plan[label].terminator) {
                (1, Terminator::Br(_)) => {
                    format!("`{}` is not a compare that only the `br` of {} uses", inst(label), name(label))
                }
                (1, other) => {
                    format!("{} ends in `{}`, and not in `tail` or `br`", name(label), other.name())
                }
                (count, _) => format!("{} has {}, and not one", name(label), counted(count, "instruction")),
            },
            Cause::MayTrap(label) => format!("`{}` may trap", inst(label)),
            Cause::Aggregate(label) => format!("`{}` gives an array, which no register holds", inst(label)),
            Cause::Cycle(label) => format!("the chain comes back to {}", name(label)),
            Cause::Length(label) => {
                format!("{} is past the {CHAIN_LENGTH} blocks that a chain may absorb", name(label))
            }
            Cause::StaleGeneration { made_in, killed_in, wanted_by } => format!(
                "`{}` of {} needs `{}` from {}, but `{}` in {} has taken its register",
                param(wanted_by),
                name(wanted_by.0),
                inst(made_in),
                name(made_in),
                inst(killed_in),
                name(killed_in)
            ),
            Cause::CopyCycle(label, home) => {
                format!(
                    "the move into `{}` of {} is part of a cycle of moves",
                    param((label, home)),
                    name(label)
                )
            }
            Cause::FanIn(label, copies) => {
                format!("{} would be in {copies} chains, and the limit is {FAN_IN}", name(label))
            }
            Cause::Growth(copies) => {
                format!("the function would have {copies} extra copies, and the limit is {GROWTH}")
            }
        };
        let edge = &plan[self.edge];
        format!("from {} arm {} to {}: {fault}", name(edge.label), plan.arm_of(self.edge), name(edge.target))
    }
}

/// What became of a join. It displays as `selected`, `refused(REASON)` or `conflict(REASON)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is copied into each chain that reaches it.
    Selected,
    /// It has no proof.
    Refused(Refusal),
    /// It has a proof of its own, which fails beside the joins selected before it.
    Conflict(Refusal),
}

impl Verdict {
    /// Why it was not selected.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Selected => None,
            Self::Refused(refusal) | Self::Conflict(refusal) => Some(refusal),
        }
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Selected => f.write_str("selected"),
            Self::Refused(refusal) => write!(f, "refused({})", refusal.reason()),
            Self::Conflict(refusal) => write!(f, "conflict({})", refusal.reason()),
        }
    }
}

/// A block that two or more edges reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Join {
    /// The block.
    pub label: Label,
    /// What became of it.
    pub verdict: Verdict,
    /// How many chains have a copy of it under policy 1.5.
    pub copies: usize,
    /// How often the guide says that it runs; 1 without a guide.
    pub executions: u64,
    /// How often policy 1.4 touches the frame to pass its arguments. Without a guide, each edge counts once.
    pub exposed_accesses: u64,
}
