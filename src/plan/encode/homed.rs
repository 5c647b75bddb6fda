//! Policies `ordinary`, 1.4 and 1.5, which keep values in their homes. Their bytes are frozen.
//!
//! A caller makes the callee's frame and writes the arguments to their homes in it. The result comes back in RAX.
//! R11 counts the calls that may still nest, and R10 has the stack pointer that a trap returns with.

use iced_x86::Register::{R10, R11, RAX, RBP, RCX, RDI, RSI, RSP};
use iced_x86::{ConditionCode as Cc, MemoryOperand};

use super::assembler::{Assembler, Exit, Leap, Mark, emit};
use super::atom::{Class, Counter, EventSite, Tag};
use super::layout;
use super::link::{Blob, link};
use super::templates::{FRAME_BIAS, home};
use super::x86::at;
use crate::Result;
use crate::limits::plan::CALL_DEPTH;
use crate::plan::counts::Guide;
use crate::plan::dense::Dense;
use crate::plan::joins::{Chain, Sharing, Source};
use crate::plan::model::{EdgeId, FunctionId, Label, Operand, Plan, Site, Terminator, words};
use crate::plan::op::{Op, TrapKind};

/// How fragments are ordered.
#[derive(Clone, Copy)]
pub(super) enum Order<'a> {
    File,
    Weighted(Option<&'a Guide>),
}

/// Without `sharing`, every block has a body and every edge goes through the staging area.
pub(super) fn encode(plan: &Plan, sharing: Option<&Sharing>, order: Order) -> Result<Blob> {
    let mut assembler = Assembler::new();
    let (entries, bodies) = (plan.functions.map(|_| assembler.mark()), plan.blocks.map(|_| assembler.mark()));
    let edge_mark = |edge: EdgeId| match sharing.and_then(|sharing| sharing.chains[edge].as_ref()) {
        Some(chain) if is_empty(chain) => bodies[chain.target],
        _ => assembler.mark(),
    };
    let edges = plan.edges.ids().map(edge_mark).collect();
    let frame_bytes = plan.functions.map(|function| {
        let staged = plan.blocks[function.blocks].iter().map(|block| block.homes.len()).max();
        8 * (function.frame_words + staged.filter(|_| sharing.is_none()).unwrap_or(0)) as i64
    });
    let guide = if let Order::Weighted(guide) = order { guide } else { None };
    let mut emitter = Emitter { plan, sharing, guide, assembler, bodies, edges, frame_bytes };
    let starts = guide.map(|guide| guide.starts(plan));
    for (function, &entry) in entries.iter() {
        emitter.entry_from_c(function, entry, starts.as_ref().is_some_and(|starts| !starts[function]));
        emitter.function(function);
    }
    let order = matches!(order, Order::Weighted(_)).then(|| layout::weighted(&emitter.assembler));
    link(emitter.assembler, order.as_deref(), &entries)
}

fn is_empty(chain: &Chain) -> bool {
    chain.moves.is_empty() && chain.copies().next().is_none()
}

fn sources(operands: &[Operand]) -> Vec<Source> {
    words(operands).map(Source::Word).collect()
}

struct Emitter<'a> {
    plan: &'a Plan,
    sharing: Option<&'a Sharing>,
    guide: Option<&'a Guide>,
    assembler: Assembler,
    bodies: Dense<Label, Mark>,
    /// Where a branch goes to take each edge.
    edges: Dense<EdgeId, Mark>,
    frame_bytes: Dense<FunctionId, i64>,
}

impl Emitter<'_> {
    fn count(&self, edge: EdgeId) -> u64 {
        self.guide.map_or(1, |guide| guide.edges[edge])
    }

    fn is_cold(&self, label: Label) -> bool {
        self.guide.is_some_and(|guide| guide.blocks[label] == 0)
    }

    fn function(&mut self, function: FunctionId) {
        for label in self.plan[function].blocks.iter() {
            if self.sharing.is_none_or(|sharing| sharing.bodies[label]) {
                let exit = self.body(label);
                self.assembler.finish_fragment(self.bodies[label], exit, self.is_cold(label));
            }
            let block = &self.plan[label];
            for edge in block.edges.iter().filter(|_| block.terminator != Terminator::Tail) {
                if self
                    .sharing
                    .is_none_or(|sharing| sharing.chains[edge].as_ref().is_some_and(|chain| !is_empty(chain)))
                {
                    let exit = self.edge(edge);
                    self.assembler.finish_fragment(self.edges[edge], exit, self.count(edge) == 0);
                }
            }
        }
        self.assembler.trap_stubs(|assembler| {
            assembler.copy(RSP, R10);
            emit!(assembler, Pop_r64, RSI);
            emit!(assembler, Pop_r64, RBP);
            emit!(assembler, Retnq);
        });
    }

    fn entry_from_c(&mut self, function: FunctionId, mark: Mark, is_cold: bool) {
        let (site, assembler) = (EventSite::Enter(function), &mut self.assembler);
        assembler.atom(site, Class::Prologue, Counter::Start(function));
        emit!(assembler, Push_r64, RBP);
        emit!(assembler, Push_r64, RSI);
        assembler.copy(R10, RSP);
        assembler.load_literal(R11, CALL_DEPTH as u64 - 1);
        assembler.arithmetic(Op::Sub, RSP, self.frame_bytes[function]);
        for word in 0..self.plan[function].param_words {
            assembler.copy(RAX, at(RDI, 8 * word));
            assembler.copy(at(RSP, 8 * word), RAX);
        }
        let entry = self.plan[function].entry();
        assembler.call(self.bodies[entry]);
        assembler.atom(site, Class::Epilogue, Counter::Finish(function));
        assembler.copy(RSP, R10);
        emit!(assembler, Pop_r64, RSI);
        assembler.copy(at(RSI, 0), RAX);
        assembler.clear(RAX);
        emit!(assembler, Pop_r64, RBP);
        emit!(assembler, Retnq);
        self.assembler.finish_fragment(mark, Exit::Stop, is_cold);
    }

    fn body(&mut self, label: Label) -> Exit {
        let (plan, block) = (self.plan, &self.plan[label]);
        if plan.is_entry(label) {
            self.assembler.atom(
                EventSite::Enter(block.function),
                Class::Prologue,
                Counter::Enter(block.function),
            );
            emit!(self.assembler, Push_r64, RBP);
            emit!(self.assembler, Lea_r64_m, RBP, at(RSP, 16 + FRAME_BIAS));
        }
        let fused = self.sharing.and_then(|_| plan.fusible_compare(label));
        block.sites.iter().filter(|&site| Some(site) != fused).for_each(|site| self.inst(site));
        let branch = EventSite::Branch(label);
        match block.terminator {
            Terminator::Tail => self.edge(block.edges.start),
            Terminator::Br(condition) => {
                let compared = fused.map(|site| self.fused_compare(site, Counter::Inst(site)));
                self.assembler.atom(branch, Class::BranchCondition, Counter::Edges(label));
                let holds = compared.unwrap_or_else(|| self.assembler.is_true(Source::Word(condition.word)));
                self.branch(label, holds, |edge| (self.count(edge), Counter::Edge(edge)))
            }
            Terminator::Switch(selector) => {
                let (last, assembler) = (block.edges.len() - 1, &mut self.assembler);
                assembler.atom(branch, Class::BranchCondition, Counter::Edges(label));
                assembler.load(RAX, Source::Word(selector.word));
                assembler.compare(RAX, last as i64);
                assembler.jump(Cc::ae, self.edges[block.edges.at(last)]);
                let table = assembler.table(branch, self.edges[block.edges][..last].iter().copied());
                assembler.dispatch(table, RAX, RAX, RCX);
                Exit::Stop
            }
            Terminator::Ret(value) => {
                self.assembler.atom(EventSite::Ret(label), Class::Epilogue, Counter::Ret(label));
                self.assembler.load(RAX, Source::Word(value.word));
                emit!(self.assembler, Pop_r64, RBP);
                emit!(self.assembler, Retnq);
                Exit::Stop
            }
        }
    }

    fn inst(&mut self, site: Site) {
        let (inst, assembler) = (&self.plan[site], &mut self.assembler);
        let (Some(callee), Some(result)) = (inst.callee, &inst.result) else {
            assembler.atom(EventSite::Inst(site), Class::OrdinaryInstruction, Counter::Inst(site));
            return assembler.homed(site, inst, &sources(&inst.args));
        };
        assembler.atom(EventSite::Inst(site), Class::CallSequence, Counter::Inst(site));
        assembler.arithmetic(Op::Sub, R11, 1);
        assembler.trap_if(Cc::b, TrapKind::Depth, site);
        assembler.arithmetic(Op::Sub, RSP, self.frame_bytes[callee]);
        sources(&inst.args)
            .into_iter()
            .enumerate()
            .for_each(|(word, source)| assembler.store(at(RSP, 8 * word), source));
        assembler.call(self.bodies[self.plan[callee].entry()]);
        assembler.arithmetic(Op::Add, RSP, self.frame_bytes[callee]);
        assembler.arithmetic(Op::Add, R11, 1);
        assembler.copy(home(result.home), RAX);
    }

    fn fused_compare(&mut self, site: Site, counter: Counter) -> Cc {
        let inst = &self.plan[site];
        self.assembler.atom(EventSite::Inst(site), Class::FusedCompareInstruction, counter);
        self.assembler.flags(inst.op, [0, 1].map(|position| Source::Word(inst.args[position].word)))
    }

    /// `arm` gives the expected count of an edge of this copy of the branch, and its counter.
    fn branch(&self, label: Label, holds: Cc, arm: impl Fn(EdgeId) -> (u64, Counter)) -> Exit {
        let leap = |edge| {
            let (count, counter) = arm(edge);
            Leap {
                to: self.edges[edge],
                count,
                tag: Tag(EventSite::Edge(edge), Class::BranchElseJump, counter),
            }
        };
        Exit::Branch(holds, Box::new([0, 1].map(|arm| leap(self.plan[label].edges.at(arm)))))
    }

    fn edge(&mut self, edge: EdgeId) -> Exit {
        let (plan, count) = (self.plan, self.count(edge));
        let transfer = Tag(EventSite::Edge(edge), Class::TailTransfer, Counter::Edge(edge));
        let Some(chain) = self.sharing.and_then(|sharing| sharing.chains[edge].as_ref()) else {
            self.staged_moves(edge);
            return Exit::Jump(Leap { to: self.bodies[plan[edge].target], count, tag: transfer });
        };
        for link in &chain.links {
            let site = plan[link.label].sites.start;
            self.assembler.atom(EventSite::Inst(site), Class::RegisterInstruction, Counter::Edge(edge));
            self.assembler.resident(site, &plan[site], &link.operands);
        }
        self.assembler.atom(EventSite::Edge(edge), Class::TailTransfer, Counter::Edge(edge));
        self.assembler.moves(&chain.moves);
        if !chain.ends_in_test {
            return Exit::Jump(Leap { to: self.bodies[chain.target], count, tag: transfer });
        }
        let holds = self.fused_compare(plan[chain.target].sites.start, Counter::Edge(edge));
        self.assembler.atom(EventSite::Branch(chain.target), Class::BranchCondition, Counter::Edge(edge));
        self.branch(chain.target, holds, |arm| {
            let share = self.guide.map_or(1, |guide| guide.share(plan, count, arm));
            (share, Counter::ChainArm(edge, plan.arm_of(arm) as u8))
        })
    }

    fn staged_moves(&mut self, edge: EdgeId) {
        let (target, assembler) = (&self.plan[self.plan[edge].target], &mut self.assembler);
        let staging: Vec<MemoryOperand> =
            (self.plan[target.function].frame_words..).take(target.homes.len()).map(home).collect();
        assembler.atom(EventSite::Edge(edge), Class::TailTransfer, Counter::Edge(edge));
        staging
            .iter()
            .zip(sources(&self.plan[edge].args))
            .for_each(|(&staged, source)| assembler.store(staged, source));
        for (&staged, to) in staging.iter().zip(target.homes.clone()) {
            assembler.copy(RAX, staged);
            assembler.copy(home(to), RAX);
        }
    }
}
