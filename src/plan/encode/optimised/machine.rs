//! Instructions on virtual registers, in the form that regalloc2 reads, and the private calling convention.
//!
//! Arguments go in [`argument_registers`] and then on the stack, and a result in RAX or XMM0. The callee keeps the
//! registers that System V has it keep. XMM15 has the stack pointer that a trap returns with.

use iced_x86::Register::{self, *};
use regalloc2::{Block, InstRange, MachineEnv, Operand, PReg, PRegSet, RegClass, VReg};

use crate::plan::encode::assembler::{Arg, Assembler, Mark};
use crate::plan::encode::atom::{Class, Counter, EventSite};
use crate::plan::encode::x86::{at, indexed};

pub(super) const CALLEE_SAVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];
const CALLER_SAVED: [Register; 9] = [RDI, RSI, R8, R9, R10, R11, RDX, RCX, RAX];
pub(super) const TRAP_STACK: Register = XMM15;

fn float_registers() -> impl Iterator<Item = Register> {
    (0..15).map(|number| XMM0 + number)
}

/// For each word, its register or else its place among those on the stack.
pub(super) fn argument_registers(are_floats: impl IntoIterator<Item = bool>) -> Vec<Result<Register, usize>> {
    let (mut integers, mut floats, mut stacked) = (CALLER_SAVED.into_iter(), float_registers(), 0..);
    let place = |is_float| {
        if is_float { floats.next() } else { integers.next() }.ok_or_else(|| stacked.next().unwrap_or(0))
    };
    are_floats.into_iter().map(place).collect()
}

pub(super) fn result_register(is_float: bool) -> Register {
    if is_float { XMM0 } else { RAX }
}

pub(super) fn physical(register: Register) -> PReg {
    PReg::new(register.number(), if register.is_xmm() { RegClass::Float } else { RegClass::Int })
}

pub(super) fn named(register: PReg) -> Register {
    (if register.class() == RegClass::Float { XMM0 } else { RAX }) + register.hw_enc() as u32
}

pub(super) fn clobbered_by_calls() -> PRegSet {
    CALLER_SAVED.into_iter().chain(float_registers()).map(physical).collect()
}

pub(super) fn environment() -> MachineEnv {
    let none = PRegSet::empty();
    MachineEnv {
        preferred_regs_by_class: [
            CALLER_SAVED.map(physical).into_iter().collect(),
            float_registers().map(physical).collect(),
            none,
        ],
        non_preferred_regs_by_class: [CALLEE_SAVED.map(physical).into_iter().collect(), none, none],
        scratch_by_class: [Option::None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

/// An operand before registers are allocated. Numbers are places in the instruction's list of operands.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Allocated(usize),
    Fixed(Arg),
    Address { base: Option<usize>, index: Option<usize>, scale: u32, displacement: i64 },
}

/// What is known once they are.
pub(super) struct Allocated<'a> {
    pub operands: &'a [Arg],
    /// Where each arm of the block leads.
    pub targets: &'a [Mark],
    /// How far the arguments on the stack are from the stack pointer.
    pub incoming: usize,
}

impl Allocated<'_> {
    pub fn arg(&self, place: Place) -> Arg {
        let register =
            |number: Option<usize>| number.map_or(Register::None, |it| self.register(Place::Allocated(it)));
        match place {
            Place::Allocated(number) => self.operands[number],
            Place::Fixed(arg) => arg,
            Place::Address { base, index, scale, displacement } => {
                indexed(register(base), register(index), scale, displacement).into()
            }
        }
    }

    /// Anything else than a register cannot be encoded, which refuses the whole policy.
    pub fn register(&self, place: Place) -> Register {
        if let Arg::Register(register) = self.arg(place) { register } else { Register::None }
    }

    pub fn stacked_argument(&self, number: usize) -> Arg {
        at(RSP, self.incoming + 8 * number).into()
    }
}

pub(super) type Template = Box<dyn Fn(&mut Assembler, &Allocated)>;

pub(super) struct Inst {
    pub operands: Vec<Operand>,
    pub clobbers: PRegSet,
    pub site: EventSite,
    pub class: Class,
    /// How often control gets past it, if it can trap.
    pub after: Option<Counter>,
    pub template: Template,
}

#[derive(Default)]
pub(super) struct MachineBlock {
    pub insts: std::ops::Range<usize>,
    pub params: Vec<VReg>,
    /// What its jump passes.
    pub args: Vec<VReg>,
    pub successors: Vec<Block>,
    pub predecessors: Vec<Block>,
    /// For a branch, the condition of its first arm.
    pub condition: Option<iced_x86::ConditionCode>,
    pub is_cold: bool,
}

#[derive(Default)]
pub(super) struct MachineFunction {
    pub blocks: Vec<MachineBlock>,
    pub insts: Vec<Inst>,
    pub registers: usize,
    /// The most words that one of its calls passes on the stack.
    pub outgoing: usize,
}

impl regalloc2::Function for MachineFunction {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(regalloc2::Inst::new(insts.start), regalloc2::Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        self.insts[inst.index()].class == Class::Epilogue
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].class, Class::BranchCondition | Class::BranchElseJump)
    }

    fn branch_blockparams(&self, block: Block, _: regalloc2::Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].args
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[Operand] {
        &self.insts[inst.index()].operands
    }

    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        self.insts[inst.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.registers
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].is_cold
    }
}
