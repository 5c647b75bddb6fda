//! Allocates registers, has the allocation checked, and emits a function with its atoms.

use iced_x86::Register::{self, RSP};
use regalloc2::checker::Checker;
use regalloc2::{Allocation, Edit, InstOrEdit, Output, RegallocOptions};

use super::cfg::{BlockId, Cfg};
use super::ir::{Exit as IrExit, Function};
use super::machine::{Allocated, CALLEE_SAVED, MachineFunction, environment, named, physical};
use crate::plan::dense::Dense;
use crate::plan::encode::assembler::{Arg, Assembler, Exit, Leap, Mark, emit};
use crate::plan::encode::atom::{Class, Counter, Tag};
use crate::plan::encode::x86::at;
use crate::plan::op::Op;
use crate::{Code, Diagnostic, Result};

/// The checker keeps a map of all live values for each block, and would take a third of the time for a larger function.
const MOST_CHECKED_BLOCKS: usize = 4096;

pub(super) fn allocate(machine: &MachineFunction) -> Result<Output> {
    let refused =
        |what: &str| Diagnostic::new(Code::BadEncoding, format!("register allocation failed: {what}"));
    let (environment, options) =
        (environment(), RegallocOptions { validate_ssa: cfg!(debug_assertions), ..Default::default() });
    let output =
        regalloc2::run(machine, &environment, &options).map_err(|error| refused(&error.to_string()))?;
    if machine.blocks.len() > MOST_CHECKED_BLOCKS && !cfg!(debug_assertions) {
        return Ok(output);
    }
    let mut checker = Checker::new(machine, &environment);
    checker.prepare(&output);
    checker.run().map(|()| output).map_err(|errors| refused(&format!("{errors:?}")))
}

pub(super) struct Emitter<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub weights: &'a Dense<BlockId, (f64, Vec<f64>)>,
    pub machine: &'a MachineFunction,
    pub output: &'a Output,
    /// The registers that it pushes.
    pub saved: Vec<Register>,
}

/// The callee-saved registers that an allocation writes.
pub(super) fn written_callee_saved(output: &Output) -> Vec<Register> {
    let moved = output.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    let written: regalloc2::PRegSet =
        output.allocs.iter().chain(moved).filter_map(|it| it.as_reg()).collect();
    CALLEE_SAVED.into_iter().filter(|&register| written.contains(physical(register))).collect()
}

impl Emitter<'_> {
    /// The arguments that it passes on the stack, and then its spill slots.
    fn locals(&self) -> usize {
        8 * (self.machine.outgoing + self.output.num_spillslots)
    }

    /// With the return address.
    pub fn frame_bytes(&self) -> usize {
        self.locals() + 8 * self.saved.len() + 8
    }

    fn place(&self, allocation: Allocation) -> Arg {
        match allocation.as_reg() {
            Some(register) => named(register).into(),
            None => at(RSP, 8 * (self.machine.outgoing + allocation.index())).into(),
        }
    }

    fn contents(&self, number: usize) -> impl Iterator<Item = InstOrEdit<'_>> {
        self.output.block_insts_and_edits(self.machine, regalloc2::Block::new(number))
    }

    /// The block that has the code of each: itself, or if it only jumps, a later one or one with code.
    fn owners(&self) -> Vec<usize> {
        let only_jumps = |number| {
            number > 0
                && self.contents(number).count() == 1
                && self.machine.blocks[number].successors.len() == 1
        };
        let mut owners: Vec<usize> = (0..self.machine.blocks.len()).collect();
        for number in (0..owners.len()).rev().filter(|&number| only_jumps(number)) {
            let next = self.machine.blocks[number].successors[0].index();
            if next > number || !only_jumps(next) {
                owners[number] = owners[next];
            }
        }
        owners
    }

    pub fn emit(&self, assembler: &mut Assembler, body: Mark) {
        let owners = self.owners();
        let marks: Vec<Mark> =
            (0..owners.len()).map(|number| if number == 0 { body } else { assembler.mark() }).collect();
        for (number, &id) in self.cfg.order.iter().enumerate().filter(|&(number, _)| owners[number] == number)
        {
            let targets: Vec<Mark> = self.machine.blocks[number]
                .successors
                .iter()
                .map(|next| marks[owners[next.index()]])
                .collect();
            let last = self.body(assembler, number, &targets);
            let exit = self.exit(id, number, &targets, last, assembler.jumps_within_atom());
            assembler.finish_fragment(marks[number], exit, self.machine.blocks[number].is_cold);
        }
    }

    /// Returns the tag of its last atom.
    fn body(&self, assembler: &mut Assembler, number: usize, targets: &[Mark]) -> Tag {
        let (block, insts) = (&self.function.blocks[self.cfg.order[number]], &self.machine.insts);
        let (mut count, mut next, mut open) =
            (block.count.clone(), self.machine.blocks[number].insts.start, None);
        let mut atom = |assembler: &mut Assembler, site, class, count: &Counter| {
            let tag = Tag(site, class, count.clone());
            if open.as_ref() != Some(&tag) {
                assembler.atom(site, class, count.clone());
                open = Some(tag);
            }
        };
        if number == 0 {
            atom(assembler, insts[0].site, Class::Prologue, &count);
            self.saved.iter().for_each(|&register| emit!(assembler, Push_r64, register));
            self.adjust_stack(assembler, Op::Sub);
        }
        for content in self.contents(number) {
            let inst = &insts[next];
            let class = if inst.class == Class::BranchElseJump { Class::TailTransfer } else { inst.class };
            match content {
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    let is_passing = matches!(class, Class::TailTransfer | Class::CallSequence);
                    atom(assembler, inst.site, if is_passing { class } else { Class::Spill }, &count);
                    assembler.copy(self.place(to), self.place(from));
                }
                InstOrEdit::Inst(id) => {
                    let operands: Vec<Arg> =
                        self.output.inst_allocs(id).iter().map(|&it| self.place(it)).collect();
                    atom(assembler, inst.site, class, &count);
                    (inst.template)(
                        assembler,
                        &Allocated { operands: &operands, targets, incoming: self.frame_bytes() },
                    );
                    (count, next) = (inst.after.clone().unwrap_or(count), next + 1);
                }
            }
        }
        if let IrExit::Return(_) = block.exit {
            self.adjust_stack(assembler, Op::Add);
            self.saved.iter().rev().for_each(|&register| emit!(assembler, Pop_r64, register));
            emit!(assembler, Retnq);
        }
        open.expect("every block has an instruction")
    }

    fn adjust_stack(&self, assembler: &mut Assembler, op: Op) {
        if self.locals() > 0 {
            assembler.arithmetic(op, RSP, self.locals() as i64);
        }
    }

    /// If the branch has left early for an arm, the rest of that arm has no counter, and so stays in the `last` atom.
    fn exit(&self, id: BlockId, number: usize, targets: &[Mark], last: Tag, has_left_early: bool) -> Exit {
        let (block, weights) = (&self.function.blocks[id], &self.weights[id].1);
        let arm = |arm: usize| {
            let edge = &block.edges[arm];
            let tag = if has_left_early {
                last.clone()
            } else {
                Tag(edge.site, Class::BranchElseJump, edge.count.clone())
            };
            Leap { to: targets[arm], count: weights[arm].to_bits(), tag }
        };
        match (block.exit, self.machine.blocks[number].condition) {
            (_, Some(condition)) => Exit::Branch(condition, Box::new([arm(0), arm(1)])),
            // Falling through saves a jump its whole instruction, but a branch only its being taken.
            (IrExit::Jump, _) => {
                Exit::Jump(Leap { to: targets[0], count: (1.1 * weights[0]).to_bits(), tag: last })
            }
            _ => Exit::Stop,
        }
    }
}
