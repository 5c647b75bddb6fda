//! One function in static single assignment form. Every block and edge knows the counter of how often it runs.

use foldhash::HashMap;

use super::cfg::{BlockId, Cfg, ENTRY};
use crate::plan::dense::{Dense, ids};
use crate::plan::encode::atom::{Counter, EventSite};
use crate::plan::model::{FunctionId, Label};
use crate::plan::op::{Op, TrapKind, Type};

ids! {
    /// A node, and the word that it gives. A boolean is 0 or 1.
    pub(super) struct Value;
}

/// For parameters and constants, which have no code of their own.
const NO_SITE: EventSite = EventSite::Enter(FunctionId(0));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// Of a block. The entry's are the function's.
    Parameter {
        is_length: bool,
    },
    /// It is in no block, and is made again wherever it is needed.
    Constant(u64),
    /// It cannot trap. A division has a constant divisor.
    Pure(Op),
    /// A `udiv` or `urem`, by a constant that is no power of two, where neither operand has its top bit set.
    Small(Op),
    /// The upper half of a product.
    MulHigh {
        is_signed: bool,
    },
    Select,
    /// `a < b ? a : b` or `a > b ? a : b`, of floats.
    Extreme {
        is_max: bool,
    },
    /// From an address and an index that has been checked.
    Load(Type),
    Store(Type),
    /// It traps unless the first operand is below the second, without sign.
    Check(TrapKind),
    /// A division or a conversion that may trap.
    Guarded(Op),
    /// A division that cannot trap where it stands.
    Divide(Op),
    Call(FunctionId),
    /// It has been replaced.
    Same(Value),
}

impl Kind {
    /// Whether it may run where the plan would not have run it.
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Self::Pure(_) | Self::Small(_) | Self::MulHigh { .. } | Self::Select | Self::Extreme { .. }
        )
    }

    /// Whether it must run even if nothing uses it.
    pub fn has_effect(self) -> bool {
        matches!(self, Self::Check(_) | Self::Guarded(_)) || self.writes_memory()
    }

    pub fn writes_memory(self) -> bool {
        matches!(self, Self::Store(_) | Self::Call(_))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub args: Vec<Value>,
    pub is_float: bool,
    pub site: EventSite,
    /// How often control gets past it, if it can trap.
    pub after: Option<Counter>,
}

#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub target: BlockId,
    pub args: Vec<Value>,
    pub count: Counter,
    pub site: EventSite,
    /// The share of its block's runs that take it, by the guide.
    pub chance: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Exit {
    Jump,
    Branch(Value),
    Switch(Value),
    Return(Value),
}

impl Exit {
    pub fn operand_mut(&mut self) -> Option<&mut Value> {
        match self {
            Self::Jump => None,
            Self::Branch(value) | Self::Switch(value) | Self::Return(value) => Some(value),
        }
    }

    pub fn operand(mut self) -> Option<Value> {
        self.operand_mut().copied()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub params: Vec<Value>,
    pub nodes: Vec<Value>,
    pub exit: Exit,
    pub edges: Vec<Edge>,
    pub count: Counter,
    /// The block of the plan that its exit comes from.
    pub label: Label,
}

impl Block {
    /// What its exit and its edges read.
    pub fn outputs(&self) -> impl Iterator<Item = Value> {
        self.exit.operand().into_iter().chain(self.edges.iter().flat_map(|edge| &edge.args).copied())
    }

    pub fn jump(&mut self, edge: Edge) {
        (self.exit, self.edges) = (Exit::Jump, vec![edge]);
    }
}

#[derive(Default)]
pub(super) struct Function {
    pub blocks: Dense<BlockId, Block>,
    pub nodes: Dense<Value, Node>,
    constants: HashMap<(u64, bool), Value>,
}

impl Function {
    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.blocks.len(), |block| self.blocks[block].edges.iter().map(|edge| edge.target))
    }

    /// A node that is in no block yet.
    pub fn node(&mut self, kind: Kind, args: Vec<Value>, is_float: bool, site: EventSite) -> Value {
        self.nodes.push(Node { kind, args, is_float, site, after: None })
    }

    pub fn parameter(&mut self, is_float: bool, is_length: bool) -> Value {
        self.node(Kind::Parameter { is_length }, Vec::new(), is_float, NO_SITE)
    }

    pub fn block(&mut self, label: Label, params: Vec<Value>, count: Counter) -> BlockId {
        self.blocks.push(Block {
            params,
            nodes: Vec::new(),
            exit: Exit::Jump,
            edges: Vec::new(),
            count,
            label,
        })
    }

    pub fn constant(&mut self, bits: u64, is_float: bool) -> Value {
        let node =
            Node { kind: Kind::Constant(bits), args: Vec::new(), is_float, site: NO_SITE, after: None };
        *self.constants.entry((bits, is_float)).or_insert_with(|| self.nodes.push(node))
    }

    pub fn integer(&mut self, integer: i64) -> Value {
        self.constant(integer.cast_unsigned(), false)
    }

    /// The bits of a constant.
    pub fn literal(&self, value: Value) -> Option<i64> {
        if let Kind::Constant(bits) = self.nodes[value].kind { Some(bits.cast_signed()) } else { None }
    }

    /// The operation and operands of a pure node. One with a single operand has it twice.
    pub fn operation(&self, value: Value) -> Option<(Op, Value, Value)> {
        let node = &self.nodes[value];
        if let Kind::Pure(op) = node.kind {
            Some((op, node.args[0], node.args[node.args.len() - 1]))
        } else {
            None
        }
    }

    /// `x` and `k`, if `value` is `op x, k` for a constant `k`.
    pub fn with_literal(&self, value: Value, op: Op) -> Option<(Value, i64)> {
        self.operation(value).filter(|found| found.0 == op).and_then(|(_, x, k)| Some((x, self.literal(k)?)))
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.nodes[old].kind = Kind::Same(new);
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Kind::Same(next) = self.nodes[value].kind {
            value = next;
        }
        value
    }

    pub fn resolve_args(&mut self, value: Value) {
        for position in 0..self.nodes[value].args.len() {
            self.nodes[value].args[position] = self.resolve(self.nodes[value].args[position]);
        }
    }

    pub fn resolve_outputs(&mut self, block: BlockId) {
        let (mut exit, mut edges) = (self.blocks[block].exit, std::mem::take(&mut self.blocks[block].edges));
        let outputs = exit.operand_mut().into_iter().chain(edges.iter_mut().flat_map(|edge| &mut edge.args));
        outputs.for_each(|value| *value = self.resolve(*value));
        (self.blocks[block].exit, self.blocks[block].edges) = (exit, edges);
    }

    /// How many times each value is read.
    pub fn uses(&self, cfg: &Cfg) -> Dense<Value, u32> {
        let mut uses = self.nodes.with(0);
        for block in cfg.order.iter().map(|&block| &self.blocks[block]) {
            let read = block.nodes.iter().flat_map(|&node| &self.nodes[node].args).copied();
            read.chain(block.outputs()).for_each(|value| uses[value] += 1);
        }
        uses
    }

    /// The block that defines each value. For a constant it is the entry.
    pub fn homes(&self, cfg: &Cfg) -> Dense<Value, BlockId> {
        let mut homes = self.nodes.with(ENTRY);
        for &id in &cfg.order {
            self.blocks[id].params.iter().chain(&self.blocks[id].nodes).for_each(|&value| homes[value] = id);
        }
        homes
    }
}
