//! Makes a [`Program`] from a plan.

use foldhash::HashMap;

use super::observer::Event;
use super::program::{
    Access, EventId, Exit, Fork, MoveId, Operands, Passage, PassageId, Program, RING, SCRATCH, Slot, Step,
    StepId,
};
use super::slots::{Entrances, Slots};
use super::stretch::{Progress, Stretch, Work};
use crate::plan::dense::{Id, Ids};
use crate::plan::model::{EdgeId, FunctionId, Home, Label, Plan, Site, Terminator, Word};
use crate::plan::moves::{Move, schedule};
use crate::plan::op::{Op, Type};

pub(super) fn lower(plan: &Plan) -> Program {
    let mut lowering = Lowering {
        plan,
        program: Program::default(),
        literals: HashMap::default(),
        in_ring: 0,
        entrances: plan.blocks.with(None),
        pending: plan.functions.values().map(|function| function.entry()).collect(),
        untold: Default::default(),
    };
    lowering.list_events();
    lowering.program.starts =
        plan.functions.ids().map(|it| lowering.enter(it, Progress::default(), Ids::default())).collect();
    let mut first_steps = plan.blocks.with(StepId::default());
    while let Some(label) = lowering.pending.pop() {
        first_steps[label] = lowering.program.steps.next_id();
        lowering.stretch(label);
    }
    let mut program = lowering.program;
    let exits = program.steps.values_mut().flat_map(exits_of).chain(program.starts.values_mut());
    exits.for_each(|exit| exit.to = first_steps[Label(exit.to.0)]);
    program
}

/// Until all steps are made, an exit's `to` is the number of a label.
struct Lowering<'a> {
    plan: &'a Plan,
    program: Program,
    literals: HashMap<u64, Slot>,
    in_ring: Slot,
    entrances: Entrances,
    pending: Vec<Label>,
    /// The first event of the passage in progress, and how far its stretch had come by then.
    untold: (EventId, Progress),
}

impl Lowering<'_> {
    /// In file order, a block's instructions and then its edges.
    fn list_events(&mut self) {
        let plan = self.plan;
        for (label, block) in plan.blocks.iter() {
            for (site, index) in block.sites.iter().zip(0..) {
                let after = EventId(self.program.events.next_id().0 + 1);
                self.program.events.push((Event::Inst { label, index, site }, after));
            }
            for (edge, arm) in block.edges.iter().zip(0..=u8::MAX) {
                let target = plan[edge].target;
                let (values, words) = (plan[target].params.len() as u8, plan[target].homes.len() as u8);
                self.program.events.push((
                    Event::Edge { label, arm, edge, target, values, words },
                    self.first_event(target),
                ));
            }
        }
    }

    fn first_event(&self, label: Label) -> EventId {
        EventId(self.plan[label].sites.start.0 + self.plan[label].edges.start.0)
    }

    fn event_after(&self, site: Site) -> EventId {
        EventId(site.0 + 1 + self.plan[self.plan[site].label].edges.start.0)
    }

    fn event_of(&self, edge: EdgeId) -> EventId {
        EventId(self.plan[self.plan[edge].label].sites.end.0 + edge.0)
    }

    /// It may add a step, so it comes before the step that reads the slot.
    fn slot(&mut self, located: Word) -> Slot {
        let bits = match located {
            Word::Home(slot) => return slot.into(),
            Word::Literal(bits) => bits,
        };
        let next = SCRATCH + 1 + self.program.literals.len() as Slot;
        if next < RING && *self.literals.entry(bits).or_insert(next) == next {
            self.program.literals.push(bits);
        }
        self.literals.get(&bits).copied().unwrap_or_else(|| {
            self.in_ring = self.in_ring.wrapping_add(1) | RING;
            self.program.steps.push(Step::Literal(self.in_ring, bits));
            self.in_ring
        })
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

    fn passage(&self, progress: Progress) -> Passage {
        Passage { first: self.untold.0, length: progress.events - self.untold.1.events, ..Passage::default() }
    }

    fn exit(&mut self, progress: Progress, transfer: EventId, target: Label, moves: Ids<MoveId>) -> Exit {
        let passage =
            self.program.passages.push(Passage { transfer: Some(transfer), ..self.passage(progress) });
        let cost = progress.steps - self.untold.1.steps + self.program.events[transfer].0.steps();
        Exit { to: StepId::new(target.index()), moves, passage, cost }
    }

    fn enter(&mut self, function: FunctionId, progress: Progress, moves: Ids<MoveId>) -> Exit {
        let callee = &self.plan[function];
        let event =
            Event::Enter { function, values: callee.params.len() as u8, words: callee.param_words as u8 };
        let transfer = self.program.events.push((event, EventId::default()));
        self.exit(progress, transfer, callee.entry(), moves)
    }

    fn stretch(&mut self, first: Label) {
        let (plan, stretch) = (self.plan, Stretch::new(self.plan, first));
        let mut slots = Slots::new(plan, first, &stretch, &self.entrances);
        self.untold = (self.first_event(first), Progress::default());
        stretch.work.iter().for_each(|work| self.work(&mut slots, work));
        let mut exits = Vec::new();
        for (edge, passed) in &stretch.edges {
            let target = plan[*edge].target;
            let entrance = self.entrances[target].get_or_insert_with(|| {
                self.pending.push(target);
                slots.entrance(passed)
            });
            let moves = entrance.clone().into_iter().zip(passed.iter().map(|&input| slots.locate(input)));
            let moves = self.moves(moves);
            exits.push(self.exit(stretch.progress, self.event_of(*edge), target, moves));
        }
        let deciding: Vec<Slot> =
            stretch.deciding.iter().map(|&input| self.slot(slots.locate(input))).collect();
        let step = match (plan[stretch.last].terminator, stretch.compare) {
            (Terminator::Tail, _) => Step::Jump(exits[0]),
            (Terminator::Br(_), Some(op)) => fork(op, [deciding[0], deciding[1]], [exits[0], exits[1]]),
            (Terminator::Br(_), None) => {
                fork(Op::Ne, [deciding[0], self.slot(Word::Literal(0))], [exits[0], exits[1]])
            }
            (Terminator::Switch(_), _) => Step::Switch { on: deciding[0], last: exits.len() as u32 - 1 },
            (Terminator::Ret(_), _) => {
                let transfer =
                    self.program.events.push((Event::Ret { label: stretch.last }, EventId::default()));
                let Exit { passage, cost, .. } = self.exit(stretch.progress, transfer, first, Ids::default());
                Step::Ret { value: deciding[0], passage, cost }
            }
        };
        self.program.steps.push(step);
        if let Step::Switch { .. } = step {
            exits.into_iter().for_each(|exit| _ = self.program.steps.push(Step::Jump(exit)));
        }
    }

    fn work(&mut self, slots: &mut Slots, work: &Work) {
        let inst = &self.plan[work.site];
        let located: Vec<Word> = work.inputs.iter().map(|&input| slots.locate(input)).collect();
        let from: Vec<Slot> = located.iter().map(|&word| self.slot(word)).collect();
        let freed = slots.release(work);
        let saved = if inst.op == Op::Call { slots.extent() as u16 } else { 0 };
        let to = work.result.map_or_else(|| from[3], |result| slots.define(result, freed).into());
        let up_to_here =
            inst.op.may_trap().then(|| Passage { site: work.site, ..self.passage(work.progress) });
        let passage = up_to_here.map(|passage| self.program.passages.push(passage)).unwrap_or_default();
        let step = match (inst.callee, inst.op) {
            (Some(callee), _) => {
                let moves = self.moves((0..).zip(located));
                let exit = self.enter(callee, work.progress, moves);
                self.untold = (self.event_after(work.site), work.progress);
                self.program.most_saved = self.program.most_saved.max(Some(saved));
                Step::Call { to, saved, exit, too_deep: passage }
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
        Op::Ne => Step::Ne,
        Op::Lt => Step::Lt,
        Op::Gt => return Step::Lt(Operands { a: operands.b, b: operands.a, ..operands }),
        Op::Div => return Step::Div(operands, passage),
        Op::Rem => return Step::Rem(operands, passage),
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
