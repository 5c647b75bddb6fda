//! The state of instruction selection, and the ways in which an instruction can take a value.
//!
//! Blocks and nodes are visited last to first, so a pure node gets code only if some instruction wanted it in a register.

use iced_x86::Register;
use regalloc2::{Operand, OperandConstraint, OperandKind, OperandPos, PRegSet, RegClass, VReg};

use super::cfg::{BlockId, Loops};
use super::ir::{Function, Kind, Value};
use super::machine::{Allocated, Inst, Place, physical};
use crate::plan::dense::{Dense, Id};
use crate::plan::encode::assembler::{Arg, Assembler, Mark, emit};
use crate::plan::encode::atom::{Class, EventSite};
use crate::plan::encode::x86::immediate;
use crate::plan::model::FunctionId;
use crate::plan::op::{Op, Type};

pub(super) struct Selector<'a> {
    pub function: &'a Function,
    pub loops: &'a Loops,
    pub assembler: &'a mut Assembler,
    pub bodies: &'a Dense<FunctionId, Mark>,
    pub homes: Dense<Value, BlockId>,
    pub uses: Dense<Value, u32>,
    pub is_needed: Dense<Value, bool>,
    /// For each node, a number that changes at each store and between blocks.
    pub epochs: Dense<Value, u32>,
    pub epoch: u32,
    pub block: BlockId,
    pub site: EventSite,
    pub registers: usize,
    pub outgoing: usize,
    /// Last first.
    pub insts: Vec<Inst>,
    /// Of the instruction in progress.
    pub operands: Vec<Operand>,
    /// The constants that it needs in registers.
    pub constants: Vec<(VReg, u64)>,
}

fn numbered(number: usize, is_float: bool) -> VReg {
    VReg::new(number, if is_float { RegClass::Float } else { RegClass::Int })
}

impl Selector<'_> {
    pub fn named(&self, value: Value) -> VReg {
        numbered(value.index(), self.function.nodes[value].is_float)
    }

    pub fn fresh(&mut self, is_float: bool) -> VReg {
        self.registers += 1;
        numbered(self.registers - 1, is_float)
    }

    pub fn constant(&mut self, bits: u64, is_float: bool) -> VReg {
        let register = self.fresh(is_float);
        self.constants.push((register, bits));
        register
    }

    /// The register of a value that the instruction reads.
    pub fn wanted(&mut self, value: Value) -> VReg {
        if let Some(bits) = self.function.literal(value) {
            return self.constant(bits.cast_unsigned(), self.function.nodes[value].is_float);
        }
        self.is_needed[value] = true;
        self.named(value)
    }

    pub fn operand(&mut self, operand: Operand) -> Place {
        self.operands.push(operand);
        Place::Allocated(self.operands.len() - 1)
    }

    pub fn register(&mut self, value: Value) -> Place {
        let register = self.wanted(value);
        self.operand(Operand::reg_use(register))
    }

    /// A register that stays apart from every result of the instruction.
    pub fn register_to_the_end(&mut self, value: Value) -> Place {
        let register = self.wanted(value);
        self.operand(Operand::reg_use_at_end(register))
    }

    pub fn fixed(&mut self, value: Value, at: Register) {
        let register = self.wanted(value);
        self.operand(Operand::reg_fixed_use(register, physical(at)));
    }

    pub fn result(&mut self, value: Value) -> Place {
        self.operand(Operand::reg_def(self.named(value)))
    }

    /// A result that may be written before the operands are read.
    pub fn early_result(&mut self, value: Value) -> Place {
        self.operand(Operand::reg_def_at_start(self.named(value)))
    }

    pub fn fixed_result(&mut self, value: Value, at: Register) {
        self.operand(Operand::reg_fixed_def(self.named(value), physical(at)));
    }

    /// The register that starts with `operand` and ends with `result`.
    pub fn overwritten(&mut self, operand: Value, result: Value) -> Place {
        self.register(operand);
        self.operand(Operand::reg_reuse_def(self.named(result), self.operands.len() - 1))
    }

    pub fn scratch(&mut self, is_float: bool) -> Place {
        let register = self.fresh(is_float);
        self.operand(Operand::reg_temp(register))
    }

    pub fn immediate(&self, value: Value) -> Option<i64> {
        self.function
            .literal(value)
            .filter(|_| !self.function.nodes[value].is_float)
            .and_then(|it| immediate(it.cast_unsigned()))
    }

    /// Whether `value` is a load of a word that the instruction can make itself.
    pub fn is_foldable_load(&self, value: Value) -> bool {
        matches!(self.function.nodes[value].kind, Kind::Load(Type::I64Array | Type::F64Array))
            && self.uses[value] == 1
            && self.epochs[value] == self.epoch
    }

    pub fn register_or_memory(&mut self, value: Value) -> Place {
        let node = &self.function.nodes[value];
        match node.kind {
            Kind::Constant(bits) if node.is_float => Place::Fixed(self.assembler.constant(self.site, bits)),
            Kind::Constant(_) => self.register(value),
            Kind::Load(array) if self.is_foldable_load(value) => {
                self.element(array, node.args[0], node.args[1])
            }
            _ => {
                let register = self.wanted(value);
                self.operand(Operand::new(
                    register,
                    OperandConstraint::Any,
                    OperandKind::Use,
                    OperandPos::Early,
                ))
            }
        }
    }

    pub fn any(&mut self, value: Value) -> Place {
        match self.immediate(value) {
            Some(immediate) => Place::Fixed(Arg::Immediate(immediate)),
            None => self.register_or_memory(value),
        }
    }

    pub fn address(
        &mut self,
        base: Option<Value>,
        index: Option<Value>,
        scale: u32,
        displacement: i64,
    ) -> Place {
        let [base, index] =
            [base, index].map(|part| part.map(|value| self.register(value)).map(|_| self.operands.len() - 1));
        Place::Address { base, index, scale: if index.is_some() { scale } else { 1 }, displacement }
    }

    pub fn element(&mut self, array: Type, base: Value, index: Value) -> Place {
        let scale = if array == Type::U8Array { 1 } else { 8 };
        let offset = |elements: i64| immediate(elements.wrapping_mul(scale).cast_unsigned());
        let sum = self
            .function
            .with_literal(index, Op::Add)
            .filter(|_| self.uses[index] == 1 || self.is_free_offset(index));
        match (self.function.literal(index).and_then(offset), sum.and_then(|(x, k)| Some((x, offset(k)?)))) {
            (Some(displacement), _) => self.address(Some(base), None, 1, displacement),
            (_, Some((x, displacement))) => self.address(Some(base), Some(x), scale as u32, displacement),
            _ => self.address(Some(base), Some(index), scale as u32, 0),
        }
    }

    /// Whether the variable part of a sum is in a register here anyway.
    fn is_free_offset(&self, sum: Value) -> bool {
        !self.is_needed[sum] && self.is_needed[self.function.nodes[sum].args[0]]
    }

    /// Whether the instruction is probably the last to read `value`.
    pub fn dies(&self, value: Value) -> bool {
        !self.is_needed[value] && self.loops.innermost[self.homes[value]] == self.loops.innermost[self.block]
    }

    /// Ends the instruction in progress.
    pub fn push(
        &mut self,
        class: Class,
        template: impl Fn(&mut Assembler, &Allocated) + 'static,
    ) -> &mut Inst {
        let (site, position) = (self.site, self.insts.len());
        let inst = |operands, class, template| Inst {
            operands,
            clobbers: PRegSet::empty(),
            site,
            class,
            after: None,
            template,
        };
        self.insts.push(inst(std::mem::take(&mut self.operands), class, Box::new(template)));
        let class = match class {
            Class::BranchElseJump => Class::TailTransfer,
            Class::CallSequence => Class::CallSequence,
            _ => Class::RegisterInstruction,
        };
        for (register, bits) in self.constants.drain(..) {
            let is_pooled = register.class() == RegClass::Float && bits != 0;
            let from =
                if is_pooled { self.assembler.constant(site, bits) } else { bits.cast_signed().into() };
            let load = move |assembler: &mut Assembler, at: &Allocated| match at.register(Place::Allocated(0))
            {
                to if bits != 0 => assembler.copy(to, from),
                to if to.is_xmm() => emit!(assembler, Xorps_xmm_xmmm128, to, to),
                to => assembler.clear(to),
            };
            self.insts.push(inst(vec![Operand::reg_def(register)], class, Box::new(load)));
        }
        &mut self.insts[position]
    }
}
