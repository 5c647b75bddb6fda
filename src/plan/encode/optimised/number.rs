//! Rewrites each node in turn, by algebra or as one that dominates it.

use foldhash::HashMap;

use super::cfg::{BlockId, Cfg, Dominators, ENTRY};
use super::ir::{Exit, Function, Kind, Value};
use crate::plan::encode::atom::EventSite;
use crate::plan::op::{Op, Type};

/// How many nodes back a result is reused. Further back, the register costs more than the work.
const REACH: u32 = 96;

/// A node's kind, its operands, and for a load the state of memory.
type Key = (Kind, [Value; 3], u32);

pub(super) struct Rewriter<'a> {
    pub function: &'a mut Function,
    /// Whether to turn division and multiplication by constants into cheaper operations.
    pub expands: bool,
    /// A value, and the bits of it that the branch to this block found to be clear.
    pub clear_bits: Option<(Value, i64)>,
    dominators: Dominators,
    /// The result, its block, and the time when it was last used.
    known: HashMap<Key, (Value, BlockId, u32)>,
    time: u32,
    block: BlockId,
    /// The time of the last store, or of the last join.
    memory: u32,
    site: EventSite,
}

impl Function {
    pub fn rewrite(&mut self, cfg: &Cfg, expands: bool) {
        let (dominators, site) = (Dominators::new(cfg), EventSite::Branch(self.blocks[ENTRY].label));
        let (order, mut memory_after) = (dominators.preorder(cfg), self.blocks.with(0));
        let known = HashMap::default();
        let mut rewriter = Rewriter {
            function: self,
            expands,
            clear_bits: None,
            dominators,
            known,
            time: 0,
            block: ENTRY,
            memory: 0,
            site,
        };
        for block in order {
            (rewriter.block, rewriter.time) = (block, rewriter.time + 1);
            rewriter.memory =
                if let [(only, _)] = cfg.sources(block) { memory_after[*only] } else { rewriter.time };
            rewriter.clear_bits = rewriter.function.clear_bits(cfg, block);
            for node in std::mem::take(&mut rewriter.function.blocks[block].nodes) {
                rewriter.function.resolve_args(node);
                rewriter.site = rewriter.function.nodes[node].site;
                rewriter.place(node);
            }
            memory_after[block] = rewriter.memory;
            rewriter.function.resolve_outputs(block);
            rewriter.function.fold_exit(block);
        }
    }

    fn clear_bits(&self, cfg: &Cfg, block: BlockId) -> Option<(Value, i64)> {
        let &[(from, _)] = cfg.sources(block) else { return None };
        let Exit::Branch(condition) = self.blocks[from].exit else { return None };
        // Folding may have exchanged the arms since `cfg` was made.
        let edges = &self.blocks[from].edges;
        let (masked, _) = self
            .with_literal(condition, if edges[0].target == block { Op::Eq } else { Op::Ne })
            .filter(|it| it.1 == 0)?;
        self.with_literal(masked, Op::And)
    }

    fn fold_exit(&mut self, id: BlockId) {
        let exit = self.blocks[id].exit;
        let Some(operand) = exit.operand() else { return };
        let (literal, operation, block) =
            (self.literal(operand), self.operation(operand), &mut self.blocks[id]);
        let arm = match (exit, literal, operation) {
            (Exit::Branch(_), Some(truth), _) => usize::from(truth == 0),
            (Exit::Switch(_), Some(arm), _) => arm.cast_unsigned().min(block.edges.len() as u64 - 1) as usize,
            (Exit::Switch(_), ..) if block.edges.len() == 1 => 0,
            (Exit::Branch(_), _, Some((Op::NotBool, opposite, _))) => {
                block.exit = Exit::Branch(opposite);
                return block.edges.swap(0, 1);
            }
            _ => return,
        };
        let edge = block.edges.swap_remove(arm);
        block.jump(edge);
    }
}

impl Rewriter<'_> {
    /// Adds a new node before the one being rewritten.
    pub fn make(&mut self, kind: Kind, args: &[Value], is_float: bool) -> Value {
        let node = self.function.node(kind, args.into(), is_float, self.site);
        self.place(node)
    }

    pub fn pure(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.make(Kind::Pure(op), &[a, b], self.function.nodes[a].is_float && !op.is_compare())
    }

    pub fn with_literal(&mut self, op: Op, a: Value, literal: i64) -> Value {
        let b = self.function.integer(literal);
        self.pure(op, a, b)
    }

    fn place(&mut self, node: Value) -> Value {
        self.time += 1;
        let value = self.fold(node).or_else(|| self.look_up(node)).unwrap_or(node);
        if value == node {
            self.function.blocks[self.block].nodes.push(node);
        } else {
            self.function.replace(node, value);
        }
        value
    }

    fn look_up(&mut self, value: Value) -> Option<Value> {
        let node = &self.function.nodes[value];
        let args = std::array::from_fn(|position| node.args.get(position).copied().unwrap_or_default());
        if node.kind.writes_memory() {
            // Any array may overlap any other.
            self.memory = self.time;
            if let Kind::Store(array @ (Type::I64Array | Type::F64Array)) = node.kind {
                let load = (Kind::Load(array), [args[0], args[1], Value::default()], self.memory);
                self.known.insert(load, (args[2], self.block, self.time));
            }
            return None;
        }
        let key = (node.kind, args, if let Kind::Load(_) = node.kind { self.memory } else { 0 });
        let (earlier, block, time) = self.known.entry(key).or_insert((value, self.block, self.time));
        let is_near = self.time - *time <= REACH || matches!(node.kind, Kind::Check(_));
        if !(is_near && self.dominators.dominates(*block, self.block)) {
            (*earlier, *block) = (value, self.block);
        }
        *time = self.time;
        Some(*earlier)
    }
}
