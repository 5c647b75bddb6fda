//! A verified plan. Every name is resolved, and every value has its home in the frame.

use std::ops::{Index, Range};

use super::dense::{Dense, Ids, ids};
use super::op::{Op, Type};
use crate::diagnostic::quoted;
use crate::{Code, Diagnostic, Result};

ids! {
    /// A function, numbered from 0 in file order.
    pub struct FunctionId;
    /// A block, numbered from 0 across the file.
    pub struct Label;
    /// An instruction, numbered from 0 across the file.
    pub struct Site;
    /// An edge, numbered from 0 across the file.
    pub struct EdgeId;
}

/// A plan that has passed the verifier. It displays as its canonical text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub(crate) functions: Dense<FunctionId, Function>,
    pub(crate) blocks: Dense<Label, Block>,
    pub(crate) insts: Dense<Site, Inst>,
    pub(crate) edges: Dense<EdgeId, Edge>,
}

/// A word of the frame. A function's parameters take the first ones, and its blocks overlay each other on the rest.
pub(crate) type Home = u8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Variable {
    pub name: Box<str>,
    pub ty: Type,
    pub home: Home,
}

impl Variable {
    pub fn homes(&self) -> impl Iterator<Item = Home> + use<> {
        self.home..=self.home + Home::from(self.ty.is_array())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub(crate) name: Box<str>,
    pub(crate) params: Vec<Variable>,
    pub(crate) returns: Type,
    pub(crate) blocks: Ids<Label>,
    pub(crate) param_words: usize,
    pub(crate) frame_words: usize,
}

impl Function {
    pub fn entry(&self) -> Label {
        self.blocks.start
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub(crate) name: Box<str>,
    pub(crate) function: FunctionId,
    pub(crate) params: Vec<Variable>,
    /// The homes of the parameters.
    pub(crate) homes: Range<Home>,
    pub(crate) sites: Ids<Site>,
    pub(crate) terminator: Terminator,
    pub(crate) edges: Ids<EdgeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Terminator {
    Tail,
    Br(Operand),
    Switch(Operand),
    Ret(Operand),
}

impl Terminator {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tail => "tail",
            Self::Br(_) => "br",
            Self::Switch(_) => "switch",
            Self::Ret(_) => "ret",
        }
    }

    pub fn operand(self) -> Option<Operand> {
        match self {
            Self::Tail => None,
            Self::Br(operand) | Self::Switch(operand) | Self::Ret(operand) => Some(operand),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    pub(crate) label: Label,
    pub(crate) op: Op,
    pub(crate) callee: Option<FunctionId>,
    pub(crate) args: Box<[Operand]>,
    pub(crate) result: Option<Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub(crate) label: Label,
    pub(crate) target: Label,
    pub(crate) args: Box<[Operand]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub ty: Type,
    /// Its first word.
    pub word: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    Home(Home),
    Literal(u64),
}

/// The words of `operands`, in order.
pub(crate) fn words(operands: &[Operand]) -> impl Iterator<Item = Word> {
    operands.iter().flat_map(|operand| {
        let length = match operand.word {
            Word::Home(home) if operand.ty.is_array() => Some(Word::Home(home + 1)),
            _ => None,
        };
        [operand.word].into_iter().chain(length)
    })
}

macro_rules! indexed {
    ($($id:ty => $table:ident: $item:ty,)*) => {$(
        impl Index<$id> for Plan {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id]
            }
        }
    )*};
}

indexed! {
    FunctionId => functions: Function,
    Label => blocks: Block,
    Site => insts: Inst,
    EdgeId => edges: Edge,
}

impl Plan {
    /// The function called `name`, or without one, the first.
    pub fn function(&self, name: Option<&str>) -> Result<FunctionId> {
        let found = self.functions().find(|&id| name.is_none_or(|name| name == &*self[id].name));
        found.ok_or_else(|| {
            let name = quoted(name.unwrap_or_default().as_bytes());
            Diagnostic::new(Code::Undefined, format!("the plan has no function {name}"))
        })
    }

    /// Its functions.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        self.functions.ids()
    }

    /// The name of a function.
    pub fn function_name(&self, function: FunctionId) -> &str {
        &self[function].name
    }

    /// The name of a block.
    pub fn block_name(&self, label: Label) -> &str {
        &self[label].name
    }

    /// The function that a block is part of.
    pub fn function_of(&self, label: Label) -> FunctionId {
        self[label].function
    }

    /// `FUNCTION:BLOCK`
    pub(crate) fn full_name(&self, label: Label) -> String {
        format!("{}:{}", self[self[label].function].name, self[label].name)
    }

    pub(crate) fn is_entry(&self, label: Label) -> bool {
        self[self[label].function].entry() == label
    }

    /// The block that an instruction is part of.
    pub fn block_of(&self, site: Site) -> Label {
        self[site].label
    }

    /// An instruction's place within its block.
    pub fn index_of(&self, site: Site) -> usize {
        self[self[site].label].sites.offset_of(site)
    }

    /// An edge's place within its terminator.
    pub(crate) fn arm_of(&self, edge: EdgeId) -> usize {
        self[self[edge].label].edges.offset_of(edge)
    }

    /// The last instruction of a block, if it is a compare that only the block's `br` uses.
    pub(crate) fn fusible_compare(&self, label: Label) -> Option<Site> {
        let block = &self[label];
        let site = block.sites.iter().next_back()?;
        let result = Word::Home(self[site].result.as_ref()?.home);
        let is_passed =
            || self.edges[block.edges].iter().flat_map(|edge| &edge.args).any(|arg| arg.word == result);
        let is_tested = matches!(block.terminator, Terminator::Br(condition) if condition.word == result);
        (self[site].op.is_compare() && is_tested && !is_passed()).then_some(site)
    }

    /// The values that a block defines or sees, by rising home.
    pub(crate) fn scope(&self, label: Label) -> impl Iterator<Item = &Variable> {
        let block = &self[label];
        let results = self.insts[block.sites].iter().filter_map(|inst| inst.result.as_ref());
        self[block.function].params.iter().chain(&block.params).chain(results)
    }
}
