//! Makes a [`Program`] from a plan.

use foldhash::HashMap;

use super::observer::Event;
use super::program::{
    Access, Exit, Fork, MoveId, Operands, Passage, PassageId, Program, SCRATCH, Slot, Step, StepId, Transfer,
    TransferId,
};
use super::slots::{Entrances, Slots, renamed};
use crate::plan::dense::{Dense, Id, Ids};
use crate::plan::model::{Edge, EdgeId, FunctionId, Home, Label, Plan, Site, Terminator, Word, words};
use crate::plan::moves::{Move, schedule};
use crate::plan::op::{Op, Type};

/// How many empty blocks one exit may pass through. Some bound is needed, since they can form a ring.
const MOST_HOPS: usize = 16;

pub(super) fn lower(plan: &Plan) -> Program {
    let mut lowering = Lowering {
        plan,
        program: Program { registers: vec![0; SCRATCH as usize + 1], ..Program::default() },
        literals: HashMap::default(),
        entrances: plan.blocks.with(None),
        pending: plan.functions.values().map(|function| function.entry()).collect(),
        first_steps: plan.blocks.with(None),
    };
    lowering.list_events();
    for function in plan.functions.ids() {
        let start = lowering.enter(function, Ids::default(), Ids::default());
        lowering.program.starts.push(start);
    }
    while let Some(label) = lowering.pending.pop() {
        lowering.block(label);
    }
    lowering.link()
}

/// Until [`link`](Self::link), an exit's `to` is the number of a label.
struct Lowering<'a> {
    plan: &'a Plan,
    program: Program,
    literals: HashMap<u64, Slot>,
    entrances: Entrances,
    pending: Vec<Label>,
    first_steps: Dense<Label, Option<StepId>>,
}

impl Lowering<'_> {
    /// The events of edges come first among the transfers, so that they share their numbers.
    fn list_events(&mut self) {
        let plan = self.plan;
        let inst =
            |site: Site| Event::Inst { label: plan[site].label, index: plan.index_of(site) as u32, site };
        self.program.insts = plan.insts.ids().map(inst).collect();
        for (edge, &Edge { label, target, .. }) in plan.edges.iter() {
            let (values, words) = (plan[target].params.len() as u8, plan[target].homes.len() as u8);
            self.transfer(
                Event::Edge { label, arm: plan.arm_of(edge) as u8, edge, target, values, words },
                target,
            );
        }
    }

    fn transfer(&mut self, event: Event, target: Label) -> TransferId {
        self.program.transfers.push(Transfer { event, next: TransferId(self.plan[target].edges.start.0) })
    }

    fn slot(&mut self, located: Word) -> Slot {
        let registers = &mut self.program.registers;
        match located {
            Word::Home(slot) => slot.into(),
            Word::Literal(bits) => *self.literals.entry(bits).or_insert_with(|| {
                registers.push(bits);
                registers.len() as Slot - 1
            }),
        }
    }

    fn moves(&mut self, moves: impl IntoIterator<Item = (Home, Word)>) -> Ids<MoveId> {
        let start = self.program.moves.next_id();
        for step in schedule(moves) {
            let step = match step {
                Move::Copy { to, from } => (to.into(), self.slot(from)),
                Move::Save(from) => (SCRATCH, from.into()),
                Move::Restore(to) => (to.into(), SCRATCH),
            };
            self.program.moves.push(step);
        }
        Ids { start, end: self.program.moves.next_id() }
    }

    fn exit(&mut self, sites: Ids<Site>, first: TransferId, target: Label, moves: Ids<MoveId>) -> Exit {
        let passage = self.program.passages.push(Passage { sites, first, transfers: 1 });
        let cost = sites.len() as u32 + self.program.transfers[first].event.steps();
        Exit { to: StepId(target.0), moves, passage, cost }
    }

    fn enter(&mut self, function: FunctionId, sites: Ids<Site>, moves: Ids<MoveId>) -> Exit {
        let callee = &self.plan[function];
        let event =
            Event::Enter { function, values: callee.params.len() as u8, words: callee.param_words as u8 };
        let transfer = self.transfer(event, callee.entry());
        self.exit(sites, transfer, callee.entry(), moves)
    }

    fn edge(&mut self, slots: &Slots, sites: Ids<Site>, edge: EdgeId) -> Exit {
        let (plan, target) = (self.plan, self.plan[edge].target);
        let entrance = self.entrances[target].get_or_insert_with(|| {
            self.pending.push(target);
            slots.entrance(plan, edge)
        });
        let moves = entrance.clone().into_iter().zip(words(&plan[edge].args).map(|word| slots.locate(word)));
        let moves = self.moves(moves);
        self.exit(sites, TransferId(edge.0), target, moves)
    }

    fn up_to_a_trap(&mut self, sites: Ids<Site>) -> PassageId {
        self.program.passages.push(Passage { sites, ..Passage::default() })
    }

    fn block(&mut self, label: Label) {
        let block = &self.plan[label];
        let mut slots = Slots::new(self.plan, label, &self.entrances);
        self.first_steps[label] = Some(self.program.steps.next_id());
        let mut untold = block.sites;
        for site in block.sites.iter() {
            let end = Site::new(site.index() + 1);
            if Some(site) != slots.fused && renamed(&self.plan[site]).is_none() {
                self.inst(&mut slots, site, Ids { end, ..untold });
            }
            if self.plan[site].op == Op::Call {
                untold.start = end;
            }
        }
        let exits: Vec<Exit> = block.edges.iter().map(|edge| self.edge(&slots, untold, edge)).collect();
        let step = match block.terminator {
            Terminator::Tail => Step::Jump(exits[0]),
            Terminator::Br(condition) => {
                let (op, operands) =
                    slots.fused.map_or((Op::Ne, [condition.word, Word::Literal(0)]), |site| {
                        (self.plan[site].op, [0, 1].map(|position| self.plan[site].args[position].word))
                    });
                fork(op, operands.map(|word| self.slot(slots.locate(word))), [exits[0], exits[1]])
            }
            Terminator::Switch(on) => {
                Step::Switch { on: self.slot(slots.locate(on.word)), last: exits.len() as u32 - 1 }
            }
            Terminator::Ret(value) => {
                let transfer = self.transfer(Event::Ret { label }, label);
                let Exit { passage, cost, .. } = self.exit(untold, transfer, label, Ids::default());
                Step::Ret { value: self.slot(slots.locate(value.word)), passage, cost }
            }
        };
        self.program.steps.push(step);
        if let Step::Switch { .. } = step {
            exits.into_iter().for_each(|exit| _ = self.program.steps.push(Step::Jump(exit)));
        }
    }

    /// `sites` are the instructions of the passage so far, this one included.
    fn inst(&mut self, slots: &mut Slots, site: Site, sites: Ids<Site>) {
        let inst = &self.plan[site];
        let located: Vec<Word> = words(&inst.args).map(|word| slots.locate(word)).collect();
        let from: Vec<Slot> = located.iter().map(|&word| self.slot(word)).collect();
        if let Some(array) = inst.result.as_ref().filter(|result| result.ty.is_array()) {
            // The first word must not land on an operand of the second.
            for (word, home) in array.homes().enumerate() {
                let operands =
                    Operands { to: slots.define(home, None).into(), a: from[1 + word], b: from[3 + word] };
                self.program.steps.push(Step::Select(from[0], operands));
            }
            slots.release(site, inst);
            return;
        }
        let freed = slots.release(site, inst);
        let saved = if inst.op == Op::Call { slots.extent() as u32 } else { 0 };
        let to =
            inst.result.as_ref().map_or_else(|| from[3], |result| slots.define(result.home, freed).into());
        let passage = if inst.op.may_trap() { self.up_to_a_trap(sites) } else { PassageId::default() };
        let step = match (inst.callee, inst.op) {
            (Some(callee), _) => {
                let moves = self.moves((0..).zip(located));
                Step::Call { to, saved, exit: self.enter(callee, sites, moves), too_deep: passage }
            }
            (_, Op::Get | Op::Set) => access(inst.op, inst.args[0].ty)(Access {
                value: to,
                array: from[0],
                index: from[2],
                passage,
            }),
            (_, Op::Select) => Step::Select(from[0], Operands { to, a: from[1], b: from[2] }),
            (_, op) => computation(op, Operands { to, a: from[0], b: from[from.len() - 1] }, passage),
        };
        self.program.steps.push(step);
    }

    /// Points each exit at its step, past any empty blocks for which it can do the work itself.
    fn link(self) -> Program {
        let Self { plan, mut program, first_steps, .. } = self;
        let onward = |label: Label| match program.steps[first_steps[label]?] {
            Step::Jump(exit) if plan[label].sites.is_empty() => Some(exit),
            _ => None,
        };
        let onward: Dense<Label, Option<Exit>> = plan.blocks.ids().map(onward).collect();
        let exits = program.steps.values_mut().flat_map(exits_of).chain(program.starts.values_mut());
        for exit in exits {
            for _ in 0..MOST_HOPS {
                let Some(hop) =
                    onward[Label(exit.to.0)].filter(|hop| hop.moves.is_empty() || exit.moves.is_empty())
                else {
                    break;
                };
                let moves = if hop.moves.is_empty() { exit.moves } else { hop.moves };
                *exit = Exit { to: hop.to, moves, cost: exit.cost + hop.cost, ..*exit };
                program.passages[exit.passage].transfers += 1;
            }
            exit.to = first_steps[Label(exit.to.0)].expect("every target was lowered");
        }
        program.registers.resize(program.registers.len().next_power_of_two(), 0);
        program
    }
}

fn exits_of(step: &mut Step) -> &mut [Exit] {
    use Step::*;
    match step {
        Jump(exit) | Call { exit, .. } => std::slice::from_mut(exit),
        ForkEq(fork) | ForkLt(fork) | ForkUlt(fork) | ForkFEq(fork) | ForkFLt(fork) | ForkFLe(fork) => {
            &mut fork.exits
        }
        _ => &mut [],
    }
}

fn access(op: Op, array: Type) -> fn(Access) -> Step {
    match (op, array) {
        (Op::Get, Type::I64Array) => Step::GetI64,
        (Op::Get, Type::F64Array) => Step::GetF64,
        (Op::Get, _) => Step::GetU8,
        (_, Type::I64Array) => Step::SetI64,
        (_, Type::F64Array) => Step::SetF64,
        _ => Step::SetU8,
    }
}

fn computation(op: Op, operands: Operands, passage: PassageId) -> Step {
    let step = match op {
        Op::Add => Step::Add,
        Op::Sub => Step::Sub,
        Op::Mul => Step::Mul,
        Op::And => Step::And,
        Op::Or => Step::Or,
        Op::Xor => Step::Xor,
        Op::Shl => Step::Shl,
        Op::Shr => Step::Shr,
        Op::Sar => Step::Sar,
        Op::Rotl => Step::Rotl,
        Op::Eq => Step::Eq,
        Op::Lt => Step::Lt,
        Op::FAdd => Step::FAdd,
        Op::FSub => Step::FSub,
        Op::FMul => Step::FMul,
        Op::FDiv => Step::FDiv,
        _ => return Step::Compute(op, operands, passage),
    };
    step(operands)
}

fn fork(op: Op, [a, b]: [Slot; 2], [yes, no]: [Exit; 2]) -> Step {
    use Op::*;
    let step = match op {
        Eq | Ne => Step::ForkEq,
        Lt | Le | Gt | Ge => Step::ForkLt,
        Ult | Ule | Ugt | Uge => Step::ForkUlt,
        FEq | FNe => Step::ForkFEq,
        FLt | FGt => Step::ForkFLt,
        _ => Step::ForkFLe,
    };
    let (a, b) = if matches!(op, Le | Gt | Ule | Ugt | FGt | FGe) { (b, a) } else { (a, b) };
    let exits = if matches!(op, Ne | Le | Ge | Ule | Uge | FNe) { [no, yes] } else { [yes, no] };
    step(Fork { a, b, exits })
}
