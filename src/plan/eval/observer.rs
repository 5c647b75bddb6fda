//! What a run tells whoever watches it.

use crate::Result;
use crate::plan::model::{EdgeId, FunctionId, Label, Plan, Site};
use crate::plan::value::Trap;

/// One piece of work that was charged and done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The run started, or a call passed its depth check.
    Enter {
        /// The function.
        function: FunctionId,
        /// How many arguments it has.
        values: u8,
        /// How many words they have.
        words: u8,
    },
    /// An instruction ran or trapped. A call comes before its `Enter`.
    Inst {
        /// Its block.
        label: Label,
        /// Its place in the block.
        index: u32,
        /// Its number in the plan.
        site: Site,
    },
    /// A `tail`, `br` or `switch` took an edge.
    Edge {
        /// The block that it leaves.
        label: Label,
        /// Its place in the terminator.
        arm: u8,
        /// Its number in the plan.
        edge: EdgeId,
        /// The block that it reaches.
        target: Label,
        /// How many arguments it has.
        values: u8,
        /// How many words they have.
        words: u8,
    },
    /// A function returned.
    Ret {
        /// The block that it returned from.
        label: Label,
    },
    /// The instruction of the last event trapped, which ends the run.
    Trap(Trap),
}

impl Event {
    pub(super) fn of_edge(plan: &Plan, edge: EdgeId) -> Self {
        let (label, arm, target) = (plan[edge].label, plan.arm_of(edge) as u8, plan[edge].target);
        Self::Edge {
            label,
            arm,
            edge,
            target,
            values: plan[target].params.len() as u8,
            words: plan[target].homes.len() as u8,
        }
    }

    /// What it costs.
    pub fn steps(self) -> u32 {
        match self {
            Self::Enter { values, .. } | Self::Edge { values, .. } => 1 + 2 * u32::from(values),
            Self::Inst { .. } | Self::Ret { .. } => 1,
            Self::Trap(_) => 0,
        }
    }
}

/// Watches a run. It gets copies of numbers, so it can change nothing.
///
/// ```
/// use profseal::plan::{Call, Evaluator, Event, Observer, Plan};
///
/// struct Edges(u64);
///
/// impl Observer for Edges {
///     fn observe(&mut self, event: Event) -> profseal::Result<()> {
///         self.0 += u64::from(matches!(event, Event::Edge { .. }));
///         Ok(())
///     }
/// }
///
/// let (plan, mut edges) = (Plan::parse("fn f(c: bool) -> i64 { s: br c, a, b; a: tail b; b: ret 0 }")?, Edges(0));
/// Evaluator::new(&plan).observe(Call::parse(&plan, None, &["true"])?, None, &mut edges)?;
/// assert_eq!(edges.0, 2);
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
pub trait Observer {
    /// Takes the next event. An error ends the run.
    fn observe(&mut self, event: Event) -> Result<()>;
}

/// The observer of an ordinary run.
impl Observer for () {
    #[inline(always)]
    fn observe(&mut self, _: Event) -> Result<()> {
        Ok(())
    }
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    #[inline(always)]
    fn observe(&mut self, event: Event) -> Result<()> {
        self.0.observe(event)?;
        self.1.observe(event)
    }
}
