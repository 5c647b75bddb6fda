//! Makes a [`Program`] from a plan.

use foldhash::HashMap;

use super::observer::Event;
use super::params::{Equals, equals};
use super::program::{
    Access, Exit, Fork, MoveId, NEXT, Operands, Passage, PassageId, Program, RING, SCRATCH, Slot, Step,
    StepId,
};
use super::slots::{Entrances, Slots};
use super::stretch::{Stretch, Work};
use crate::plan::dense::{Id, Ids};
use crate::plan::model::{FunctionId, Home, Label, Plan, Terminator, Word};
use crate::plan::moves::{Move, schedule};
use crate::plan::op::{Op, Type};

/// How much stretches may copy from other blocks, beyond the size of the plan.
const COPYING_ALLOWANCE: usize = 1 << 16;

pub(super) fn lower(plan: &Plan) -> Program {
    let mut lowering = Lowering {
        plan,
        program: Program::default(),
        literals: HashMap::default(),
        in_ring: 0,
        equals: equals(plan),
        entrances: plan.blocks.with(None),
        pending: plan.functions.values().map(|function| function.entry()).collect(),
        room: COPYING_ALLOWANCE + plan.insts.len() + plan.edges.len(),
        first_event: 0,
        untold: 0,
        costs: vec![0],
    };
    lowering.program.starts = plan.functions.ids().map(|it| lowering.enter(it, 0, Ids::default())).collect();
    let mut first_steps = plan.blocks.with(StepId::default());
    while let Some(label) = lowering.pending.pop() {
        first_steps[label] = lowering.program.steps.next_id();
        lowering.stretch(label);
    }
    let mut program = lowering.program;
    program.starts.values_mut().for_each(|exit| exit.to = first_steps[Label(exit.to.0)]);
    for (step, next) in program.steps.values_mut().zip(1..) {
        for exit in exits_of(step) {
            exit.to = Some(first_steps[Label(exit.to.0)]).filter(|to| to.0 != next).unwrap_or(NEXT);
        }
    }
    program
}

/// Until all steps are made, an exit's `to` is the number of a label.
struct Lowering<'a> {
    plan: &'a Plan,
    program: Program,
    literals: HashMap<u64, Slot>,
    in_ring: Slot,
    equals: Equals,
    entrances: Entrances,
    pending: Vec<Label>,
    room: usize,
    /// The first event of the stretch in progress, and of its passage in progress.
    first_event: usize,
    untold: usize,
    /// What the stretch has cost before each of its events, and after the last.
    costs: Vec<u32>,
}

impl Lowering<'_> {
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

    /// `events` are where the passage ends in the stretch.
    fn passage(&mut self, events: usize, transfer: Option<Event>) -> PassageId {
        self.program.passages.push(Passage { events: self.untold..self.first_event + events, transfer })
    }

    fn exit(&mut self, events: usize, transfer: Event, target: Label, moves: Ids<MoveId>) -> Exit {
        let cost = self.costs[events] - self.costs[self.untold - self.first_event] + transfer.steps();
        Exit { to: StepId::new(target.index()), moves, passage: self.passage(events, Some(transfer)), cost }
    }

    fn enter(&mut self, function: FunctionId, events: usize, moves: Ids<MoveId>) -> Exit {
        let callee = &self.plan[function];
        let event =
            Event::Enter { function, values: callee.params.len() as u8, words: callee.param_words as u8 };
        self.exit(events, event, callee.entry(), moves)
    }

    fn stretch(&mut self, first: Label) {
        let (plan, stretch) = (self.plan, Stretch::new(self.plan, &self.equals, first, &mut self.room));
        let mut slots = Slots::new(plan, first, &stretch, &self.entrances);
        (self.first_event, self.untold) = (self.program.events.len(), self.program.events.len());
        self.program.events.extend(&stretch.events);
        self.costs.truncate(1);
        stretch
            .events
            .iter()
            .for_each(|event| self.costs.push(self.costs[self.costs.len() - 1] + event.steps()));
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
            exits.push(self.exit(stretch.events.len(), Event::of_edge(plan, *edge), target, moves));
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
                let transfer = Event::Ret { label: stretch.last };
                let Exit { passage, cost, .. } =
                    self.exit(stretch.events.len(), transfer, first, Ids::default());
                Step::Ret { value: deciding[0], passage, cost }
            }
        };
        // No stretch ends with an `Add`, so this one is its own.
        if let (Step::ForkLt(_), Some(last)) = (step, self.program.steps.values_mut().next_back())
            && let Step::Add(operands) = *last
        {
            *last = Step::AddBeforeForkLt(operands);
        }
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
        let passage = if inst.op.may_trap() { self.passage(work.events, None) } else { PassageId::default() };
        let step = match (inst.callee, inst.op) {
            (Some(callee), _) => {
                let moves = self.moves((0..).zip(located));
                let exit = self.enter(callee, work.events, moves);
                self.untold = self.first_event + work.events;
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

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::mem::discriminant;

    use super::*;

    /// The general step gives the same results, only more slowly.
    #[test]
    fn each_common_operation_has_a_step_of_its_own() {
        use Op::*;
        let step = |op| discriminant(&computation(op, Operands { to: 0, a: 1, b: 2 }, PassageId(0)));
        let common =
            [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Sar, Rotl, Eq, Ne, Lt, FAdd, FSub, FMul, FDiv];
        let steps: HashSet<_> = common.into_iter().chain([FSqrt]).map(step).collect();
        assert_eq!((steps.len(), step(Gt)), (common.len() + 1, step(Lt)));
    }
}
