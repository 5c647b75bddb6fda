//! The spans of the code, each with the reason it exists and the counter that says how often it runs.

use std::fmt::{self, Display};
use std::sync::Arc;

use super::optimised::CopyId;
use crate::plan::model::{EdgeId, FunctionId, Label, Plan, Site};
use crate::plan::value::Trap;
use crate::{Code, Diagnostic, Result};

macro_rules! classes {
    ($($class:ident: $meaning:literal,)*) => {
        /// What an atom's bytes do. It displays as its name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Class {
            $(#[doc = $meaning] $class,)*
        }

        impl Class {
            /// Every class.
            pub const ALL: [Self; 12] = [$(Self::$class),*];

            /// Its name in a profile.
            pub fn name(self) -> &'static str {
                [$(stringify!($class)),*][self as usize]
            }
        }
    };
}

classes! {
    Prologue: "They enter a function.",
    OrdinaryInstruction: "They compute a result that goes to its home.",
    RegisterInstruction: "They compute a result that stays in a register.",
    FusedCompareInstruction: "They compare for a branch.",
    BranchCondition: "They jump on a condition, or dispatch a switch.",
    BranchElseJump: "They jump to the arm that the condition did not take.",
    TailTransfer: "They move an edge's arguments and jump.",
    CallSequence: "They call a function.",
    Spill: "They move a value for the register allocator.",
    Epilogue: "They leave a function.",
    TrapStub: "They report a trap.",
    Filler: "They never run: padding, tables and constants.",
}

impl Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The part of the plan that an atom stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EventSite {
    /// The start of a function.
    Enter(FunctionId),
    /// An instruction.
    Inst(Site),
    /// The choice of a `br` or `switch`.
    Branch(Label),
    /// An edge.
    Edge(EdgeId),
    /// A `ret`.
    Ret(Label),
    /// The trap of an instruction.
    Trap(Site),
}

impl EventSite {
    /// The block that it is in.
    pub fn label(self, plan: &Plan) -> Label {
        match self {
            Self::Enter(function) => plan[function].entry(),
            Self::Inst(site) | Self::Trap(site) => plan[site].label,
            Self::Branch(label) | Self::Ret(label) => label,
            Self::Edge(edge) => plan[edge].label,
        }
    }
}

/// How often control reaches the first byte of an atom.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    Never,
    /// Once, if the run is of this function.
    Start(FunctionId),
    /// Once, if the run is of this function and returns.
    Finish(FunctionId),
    Enter(FunctionId),
    Inst(Site),
    Edge(EdgeId),
    /// The sum over a block's edges.
    Edges(Label),
    Ret(Label),
    Trap(Trap),
    /// How often the chain that this edge starts ended in this arm of its test.
    ChainArm(EdgeId, u8),
    /// Once, if the run traps.
    Trapped,
    /// How often this copy of a block got as far as the instruction with this index, or as its terminator.
    Copy(CopyId, u32),
    CopyArm(CopyId, u8),
    /// How often the call with this index in this copy entered its function.
    CopyCall(CopyId, u32),
    Sum(Arc<[Counter]>),
}

impl Counter {
    pub fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let terms: Arc<[Self]> = terms.into_iter().collect();
        if let [only] = &*terms { only.clone() } else { Self::Sum(terms) }
    }
}

/// An atom without its span.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tag(pub EventSite, pub Class, pub Counter);

/// A span of code whose first byte control reaches as often as one counter says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Atom {
    /// What it stands for.
    pub site: EventSite,
    /// What it does.
    pub class: Class,
    pub(crate) counter: Counter,
    /// The offset of its first byte.
    pub start: usize,
    /// The offset after its last.
    pub end: usize,
}

/// Refuses spans that are not, in order, a partition of `length` bytes.
pub(crate) fn check_cover(spans: impl IntoIterator<Item = (u64, u64)>, length: u64) -> Result<()> {
    let refuse = |fault: &str, at: u64| {
        Err(Diagnostic::new(Code::BadEncoding, format!("the atoms have {fault} at offset {at} of the code")))
    };
    let mut covered = 0;
    for (start, end) in spans {
        match start.cmp(&covered) {
            std::cmp::Ordering::Greater => return refuse("a gap", covered),
            std::cmp::Ordering::Less => return refuse("an overlap", start),
            _ if end <= start => return refuse("an empty or reversed span", start),
            _ => covered = end,
        }
    }
    if covered == length { Ok(()) } else { refuse("a cover of the wrong length", covered) }
}
