//! A plan run as its definition reads, event by event, with none of the evaluator's lowering.

use crate::limits::plan::CALL_DEPTH;
use crate::plan::model::{Operand, Terminator, Word};
use crate::plan::op::Op;
use crate::plan::{Call, Event, FunctionId, Label, Outcome, Plan, Site, Trap, TrapKind, Value};

/// The events that fit `budget`, and the outcome if all did.
pub(super) fn evaluate(plan: &Plan, call: Call, budget: u64) -> (Vec<Event>, Option<Outcome>) {
    let mut run = Run { plan, arguments: call.arguments, events: Vec::new(), fuel: budget };
    let result = run.start(call.function);
    let steps = Some(budget - run.fuel);
    (run.events, result.map(|result| Outcome { result, arguments: run.arguments, steps }))
}

struct Run<'a> {
    plan: &'a Plan,
    /// An array is its position here.
    arguments: Vec<Value>,
    events: Vec<Event>,
    fuel: u64,
}

struct Frame {
    label: Label,
    index: usize,
    homes: Vec<u64>,
}

impl Frame {
    fn read(&self, operand: &Operand) -> u64 {
        match operand.word {
            Word::Home(home) => self.homes[usize::from(home)],
            Word::Literal(bits) => bits,
        }
    }
}

impl Run<'_> {
    fn charge(&mut self, values: usize, event: Event) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1 + 2 * values as u64)?;
        self.events.push(event);
        Some(())
    }

    fn enter(&mut self, function: FunctionId, arguments: Vec<u64>) -> Option<Frame> {
        let params = &self.plan[function].params;
        let words = params.iter().map(|param| param.ty.words() as u8).sum();
        self.charge(params.len(), Event::Enter { function, values: params.len() as u8, words })?;
        let mut homes = vec![0; 256];
        params.iter().zip(arguments).for_each(|(param, argument)| homes[usize::from(param.home)] = argument);
        Some(Frame { label: self.plan[function].entry(), index: 0, homes })
    }

    fn start(&mut self, function: FunctionId) -> Option<Result<Value, Trap>> {
        let plan = self.plan;
        let word = |(value, position): (&Value, u64)| {
            if value.ty().is_array() { position } else { value.last_word() }
        };
        let mut frame = self.enter(function, self.arguments.iter().zip(0..).map(word).collect())?;
        let mut callers = Vec::new();
        loop {
            let (label, block) = (frame.label, &plan[frame.label]);
            let result = if let Some(site) = block.sites.iter().nth(frame.index) {
                self.charge(0, Event::Inst { label, index: frame.index as u32, site })?;
                let operands: Vec<u64> = plan[site].args.iter().map(|operand| frame.read(operand)).collect();
                if let Some(callee) = plan[site].callee.filter(|_| callers.len() + 1 < CALL_DEPTH) {
                    callers.push(std::mem::replace(&mut frame, self.enter(callee, operands)?));
                    continue;
                }
                match self.compute(site, &operands) {
                    Ok(result) => result,
                    Err(kind) => {
                        self.events.push(Event::Trap(Trap { kind, site }));
                        return Some(Err(Trap { kind, site }));
                    }
                }
            } else if let Terminator::Ret(operand) = block.terminator {
                self.charge(0, Event::Ret { label })?;
                let result = frame.read(&operand);
                let Some(caller) = callers.pop() else { return Some(Ok(Value::scalar(operand.ty, result))) };
                frame = caller;
                result
            } else {
                self.take_edge(&mut frame)?;
                continue;
            };
            if let Some(variable) = &plan[plan[frame.label].sites.at(frame.index)].result {
                frame.homes[usize::from(variable.home)] = result;
            }
            frame.index += 1;
        }
    }

    fn take_edge(&mut self, frame: &mut Frame) -> Option<()> {
        let (plan, label) = (self.plan, frame.label);
        let arm = match plan[label].terminator {
            Terminator::Br(condition) => 1 - frame.read(&condition),
            Terminator::Switch(selector) => frame.read(&selector).min(plan[label].edges.len() as u64 - 1),
            _ => 0,
        };
        let edge = plan[label].edges.at(arm as usize);
        let (target, args) = (plan[edge].target, &plan[edge].args);
        let words = args.iter().map(|arg| arg.ty.words() as u8).sum();
        self.charge(
            args.len(),
            Event::Edge { label, arm: arm as u8, edge, target, values: args.len() as u8, words },
        )?;
        let values: Vec<u64> = args.iter().map(|arg| frame.read(arg)).collect();
        plan[target]
            .params
            .iter()
            .zip(values)
            .for_each(|(param, value)| frame.homes[usize::from(param.home)] = value);
        (frame.label, frame.index) = (target, 0);
        Some(())
    }

    /// Arithmetic is the library's own, which the CPU judges.
    fn compute(&mut self, site: Site, operands: &[u64]) -> Result<u64, TrapKind> {
        match (self.plan[site].op, operands) {
            (Op::Call, _) => Err(TrapKind::Depth),
            (Op::Select, &[condition, a, b]) => Ok(if condition == 1 { a } else { b }),
            (Op::Len, &[array]) => Ok(self.arguments[array as usize].last_word()),
            (Op::Get | Op::Set, &[array, index, ref stored @ ..]) => {
                let (array, at) = (&mut self.arguments[array as usize], index as usize);
                if index >= array.last_word() {
                    return Err(TrapKind::Bounds);
                }
                Ok(match (array, stored.first()) {
                    (Value::I64Array(all), new) => access(&mut all[at], new.map(|&new| new as i64)) as u64,
                    (Value::F64Array(all), new) => {
                        access(&mut all[at], new.map(|&new| f64::from_bits(new))).to_bits()
                    }
                    (Value::U8Array(all), new) => access(&mut all[at], new.map(|&new| new as u8)).into(),
                    (other, _) => unreachable!("{} is no array", other.ty()),
                })
            }
            (op, _) => op.apply(operands[0], operands[operands.len() - 1]),
        }
    }
}

fn access<T: Copy>(element: &mut T, new: Option<T>) -> T {
    *element = new.unwrap_or(*element);
    *element
}
