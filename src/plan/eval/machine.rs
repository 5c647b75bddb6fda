//! The loop that runs a [`Program`].

use std::hint::cold_path;

use super::observer::{Event, Observer};
use super::program::{Access, Exit, Operands, PassageId, Program, Slot, Step};
use crate::limits::plan::CALL_DEPTH;
use crate::plan::dense::Id;
use crate::plan::model::{FunctionId, Site};
use crate::plan::op::{Op, TrapKind};
use crate::plan::value::{Trap, Value};
use crate::{Code, Diagnostic, Result};

/// The first word of an array is its place in the list for its type.
#[derive(Default)]
struct Arrays<'a> {
    integers: Vec<&'a mut [i64]>,
    floats: Vec<&'a mut [f64]>,
    bytes: Vec<&'a mut [u8]>,
}

impl<'a> Arrays<'a> {
    /// Takes the arrays, and writes the words of all `arguments` to `registers`.
    fn new(arguments: &'a mut [Value], registers: &mut [u64]) -> Self {
        fn list<T>(arrays: &mut Vec<T>, array: T) -> Option<u64> {
            arrays.push(array);
            Some(arrays.len() as u64 - 1)
        }
        let mut arrays = Self::default();
        let words = arguments.iter_mut().flat_map(|argument| {
            let last = argument.last_word();
            let place = match argument {
                Value::I64Array(elements) => list(&mut arrays.integers, elements),
                Value::F64Array(elements) => list(&mut arrays.floats, elements),
                Value::U8Array(elements) => list(&mut arrays.bytes, elements),
                _ => None,
            };
            place.into_iter().chain([last])
        });
        words.zip(registers).for_each(|(word, register)| *register = word);
        arrays
    }
}

/// The length is a power of two, so that a mask can stand in for a bounds check.
struct Registers<'a>(&'a mut [u64]);

impl Registers<'_> {
    #[inline(always)]
    fn at(&mut self, slot: Slot) -> &mut u64 {
        let mask = self.0.len() - 1;
        &mut self.0[slot as usize & mask]
    }

    #[inline(always)]
    fn apply(&mut self, op: Op, &Operands { to, a, b }: &Operands) -> Result<(), TrapKind> {
        *self.at(to) = op.apply(*self.at(a), *self.at(b))?;
        Ok(())
    }

    #[inline(always)]
    fn element<'a, T>(&mut self, arrays: &'a mut [&mut [T]], access: &Access) -> Option<&'a mut T> {
        arrays
            .get_mut(*self.at(access.array) as usize)?
            .get_mut(usize::try_from(*self.at(access.index)).ok()?)
    }
}

struct Frame<'a> {
    rest: std::slice::Iter<'a, Step>,
    to: Slot,
    saved: u32,
}

/// Charges event by event, for the passage in which a run ends early.
struct Metered<'a, O> {
    fuel: u64,
    budget: u64,
    observer: &'a mut O,
}

impl<O: Observer> Observer for Metered<'_, O> {
    fn observe(&mut self, event: Event) -> Result<()> {
        self.fuel = self.fuel.checked_sub(event.steps().into()).ok_or_else(|| {
            Diagnostic::new(Code::OutOfBudget, format!("the plan did not end within {} steps", self.budget))
        })?;
        self.observer.observe(event)
    }
}

impl Program {
    /// Returns the result's word or the trap, and the steps taken.
    pub fn run(
        &self,
        function: FunctionId,
        arguments: &mut [Value],
        budget: u64,
        observer: &mut impl Observer,
    ) -> Result<(Result<u64, Trap>, u64)> {
        let mut file = self.registers.clone();
        let mut arrays = Arrays::new(arguments, &mut file);
        assert!(!file.is_empty(), "this lets the compiler drop the checks on masked slots");
        let mut registers = Registers(&mut file);
        let (mut frames, mut stack) = (Vec::<Frame>::new(), Vec::<u64>::new());
        let (steps, mut fuel) = (self.steps.values().as_slice(), budget);
        let mut rest;

        macro_rules! stop {
            ($passage:expr, $trap:expr) => {
                return self.stop($passage, $trap, Metered { fuel, budget, observer })
            };
        }
        macro_rules! charge {
            ($passage:expr, $cost:expr) => {
                let Some(left) = fuel.checked_sub($cost.into()) else { stop!($passage, None) };
                fuel = left;
                self.tell($passage, observer)?;
            };
        }
        macro_rules! take {
            ($exit:expr) => {{
                let exit: &Exit = $exit;
                charge!(exit.passage, exit.cost);
                if exit.moves.start != exit.moves.end {
                    for &(to, from) in &self.moves[exit.moves] {
                        *registers.at(to) = *registers.at(from);
                    }
                }
                rest = steps[exit.to.index()..].iter();
            }};
        }
        macro_rules! fork {
            ($op:ident, $fork:expr) => {
                if Op::$op.apply(*registers.at($fork.a), *registers.at($fork.b)) == Ok(1) {
                    take!(&$fork.exits[0])
                } else {
                    // Without a hint this becomes a conditional move, and every later step waits for the compare.
                    cold_path();
                    take!(&$fork.exits[1])
                }
            };
        }
        macro_rules! element {
            ($list:ident, $access:expr) => {
                *match registers.element(&mut arrays.$list, $access) {
                    Some(element) => element,
                    None => stop!($access.passage, Some(TrapKind::Bounds)),
                }
            };
        }

        take!(&self.starts[function]);
        loop {
            match rest.next().expect("every block ends with a transfer") {
                Step::Add(operands) => _ = registers.apply(Op::Add, operands),
                Step::Sub(operands) => _ = registers.apply(Op::Sub, operands),
                Step::Mul(operands) => _ = registers.apply(Op::Mul, operands),
                Step::And(operands) => _ = registers.apply(Op::And, operands),
                Step::Or(operands) => _ = registers.apply(Op::Or, operands),
                Step::Xor(operands) => _ = registers.apply(Op::Xor, operands),
                Step::Shl(operands) => _ = registers.apply(Op::Shl, operands),
                Step::Shr(operands) => _ = registers.apply(Op::Shr, operands),
                Step::Sar(operands) => _ = registers.apply(Op::Sar, operands),
                Step::Rotl(operands) => _ = registers.apply(Op::Rotl, operands),
                Step::Eq(operands) => _ = registers.apply(Op::Eq, operands),
                Step::Lt(operands) => _ = registers.apply(Op::Lt, operands),
                Step::FAdd(operands) => _ = registers.apply(Op::FAdd, operands),
                Step::FSub(operands) => _ = registers.apply(Op::FSub, operands),
                Step::FMul(operands) => _ = registers.apply(Op::FMul, operands),
                Step::FDiv(operands) => _ = registers.apply(Op::FDiv, operands),
                Step::Compute(op, operands, passage) => {
                    if let Err(kind) = registers.apply(*op, operands) {
                        stop!(*passage, Some(kind));
                    }
                }
                &Step::Select(condition, Operands { to, a, b }) => {
                    let (a, b) = (*registers.at(a), *registers.at(b));
                    *registers.at(to) = std::hint::select_unpredictable(*registers.at(condition) != 0, a, b);
                }
                Step::GetI64(access) => {
                    *registers.at(access.value) = element!(integers, access).cast_unsigned()
                }
                Step::GetF64(access) => *registers.at(access.value) = element!(floats, access).to_bits(),
                Step::GetU8(access) => *registers.at(access.value) = element!(bytes, access).into(),
                Step::SetI64(access) => element!(integers, access) = registers.at(access.value).cast_signed(),
                Step::SetF64(access) => {
                    element!(floats, access) = f64::from_bits(*registers.at(access.value))
                }
                Step::SetU8(access) => element!(bytes, access) = *registers.at(access.value) as u8,
                Step::Jump(exit) => take!(exit),
                Step::ForkEq(fork) => fork!(Eq, fork),
                Step::ForkLt(fork) => fork!(Lt, fork),
                Step::ForkUlt(fork) => fork!(Ult, fork),
                Step::ForkFEq(fork) => fork!(FEq, fork),
                Step::ForkFLt(fork) => fork!(FLt, fork),
                Step::ForkFLe(fork) => fork!(FLe, fork),
                &Step::Switch { on, last } => {
                    rest = rest.as_slice()[(*registers.at(on)).min(last.into()) as usize..].iter();
                }
                &Step::Call { to, saved, ref exit, too_deep } => {
                    if frames.len() + 1 == CALL_DEPTH {
                        stop!(too_deep, Some(TrapKind::Depth));
                    }
                    (0..saved).for_each(|slot| stack.push(*registers.at(slot)));
                    frames.push(Frame { rest, to, saved });
                    take!(exit);
                }
                &Step::Ret { value, passage, cost } => {
                    charge!(passage, cost);
                    let value = *registers.at(value);
                    let Some(frame) = frames.pop() else { return Ok((Ok(value), budget - fuel)) };
                    (0..frame.saved)
                        .rev()
                        .for_each(|slot| *registers.at(slot) = stack.pop().unwrap_or_default());
                    *registers.at(frame.to) = value;
                    rest = frame.rest;
                }
            }
        }
    }

    /// Ends a run within `passage`: where the fuel runs out, or else at its last instruction, which trapped.
    #[cold]
    #[inline(never)]
    fn stop(
        &self,
        passage: PassageId,
        trap: Option<TrapKind>,
        mut metered: Metered<impl Observer>,
    ) -> Result<(Result<u64, Trap>, u64)> {
        self.tell(passage, &mut metered)?;
        let kind = trap.expect("a passage that costs too much runs out of fuel");
        let trap = Trap { kind, site: Site(self.passages[passage].sites.end.0 - 1) };
        metered.observe(Event::Trap(trap))?;
        Ok((Err(trap), metered.budget - metered.fuel))
    }
}
