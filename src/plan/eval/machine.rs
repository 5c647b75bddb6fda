//! The loop that runs a [`Program`].

use std::hint::{cold_path, select_unpredictable};

use super::observer::{Event, Observer};
use super::program::{Exit, NEXT, Operands, PassageId, Program, Registers, SCRATCH, Slot, Step};
use crate::limits::plan::CALL_DEPTH;
use crate::plan::dense::Id;
use crate::plan::model::FunctionId;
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

#[derive(Clone, Copy, Default)]
struct Frame<'a> {
    rest: &'a [Step],
    to: Slot,
    saved: u16,
}

/// All that a run needs is made before it starts, since any call out of the loop would cost the loop its registers.
struct Machine<'a> {
    program: &'a Program,
    arrays: Arrays<'a>,
    frames: Vec<Frame<'a>>,
    stack: Vec<u64>,
}

/// Why the loop ended, with the fuel that was left.
enum Halt {
    Returned(u64),
    /// The passage is not charged yet. Without a trap, it costs more than is left.
    Within(PassageId, Option<TrapKind>),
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
    /// Returns the result's word or the trap, and the steps taken. `pass` gets each passage that is run in full.
    pub fn run<O: Observer>(
        &self,
        function: FunctionId,
        arguments: &mut [Value],
        budget: u64,
        observer: &mut O,
        mut pass: impl FnMut(PassageId, &mut O) -> Result<()>,
    ) -> Result<(Result<u64, Trap>, u64)> {
        let mut registers: Box<Registers> = vec![0; 1 << Slot::BITS].try_into().expect("that is its length");
        registers[usize::from(SCRATCH) + 1..][..self.literals.len()].copy_from_slice(&self.literals);
        let depth = self.most_saved.map_or(0, |_| CALL_DEPTH - 1);
        let mut machine = Machine {
            program: self,
            arrays: Arrays::new(arguments, &mut *registers),
            frames: vec![Frame::default(); depth],
            stack: vec![0; depth * usize::from(self.most_saved.unwrap_or(0))],
        };
        match machine
            .run(&mut registers, &self.starts[function], budget, |passage| pass(passage, observer))?
        {
            (Halt::Returned(word), fuel) => Ok((Ok(word), budget - fuel)),
            (Halt::Within(passage, trap), fuel) => {
                let mut metered = Metered { fuel, budget, observer };
                self.tell(passage, &mut metered)?;
                let (Some(kind), Some(&Event::Inst { site, .. })) =
                    (trap, self.events[self.passages[passage].events.clone()].last())
                else {
                    unreachable!("a passage that costs too much runs out of fuel");
                };
                let trap = Trap { kind, site };
                metered.observe(Event::Trap(trap))?;
                Ok((Err(trap), budget - metered.fuel))
            }
        }
    }
}

impl Machine<'_> {
    #[inline(never)]
    fn run(
        &mut self,
        registers: &mut Registers,
        start: &Exit,
        mut fuel: u64,
        mut pass: impl FnMut(PassageId) -> Result<()>,
    ) -> Result<(Halt, u64)> {
        let program = self.program;
        let (steps, mut depth, mut top) = (program.steps.values().as_slice(), 0, 0);
        let mut rest = steps.iter();

        macro_rules! at {
            ($slot:expr) => {
                registers[usize::from($slot)]
            };
        }
        macro_rules! halt {
            ($passage:expr, $trap:expr) => {{
                cold_path();
                return Ok((Halt::Within($passage, $trap), fuel));
            }};
        }
        macro_rules! apply {
            ($op:expr, $operands:expr) => {
                apply!($op, $operands, PassageId::default())
            };
            ($op:expr, $operands:expr, $passage:expr) => {
                match $op.apply(at!($operands.a), at!($operands.b)) {
                    Ok(result) => at!($operands.to) = result,
                    Err(kind) => halt!($passage, Some(kind)),
                }
            };
        }
        macro_rules! charge {
            ($passage:expr, $cost:expr) => {
                let Some(left) = fuel.checked_sub($cost.into()) else { halt!($passage, None) };
                fuel = left;
                pass($passage)?;
            };
        }
        macro_rules! take {
            ($exit:expr) => {{
                let exit: &Exit = $exit;
                charge!(exit.passage, exit.cost);
                // A loop over a slice would be unrolled, which costs more than the usual one or two moves.
                let mut next = exit.moves.start;
                while next != exit.moves.end {
                    let (to, from) = program.moves[next];
                    at!(to) = at!(from);
                    next.0 += 1;
                }
                if exit.to != NEXT {
                    rest = steps[exit.to.index()..].iter();
                }
            }};
        }
        macro_rules! fork {
            ($op:ident, $fork:expr) => {
                if Op::$op.apply(at!($fork.a), at!($fork.b)) == Ok(1) {
                    take!(&$fork.exits[0])
                } else {
                    take!(&$fork.exits[1])
                }
            };
        }
        macro_rules! element {
            ($list:ident, $access:expr) => {{
                let (array, index) =
                    (at!($access.array) as usize, at!($access.index).try_into().unwrap_or(usize::MAX));
                let Some(element) = self.arrays.$list[array].get_mut(index) else {
                    halt!($access.passage, Some(TrapKind::Bounds))
                };
                element
            }};
        }

        take!(start);
        loop {
            match rest.next().expect("every stretch ends with a transfer") {
                &Step::Literal(to, bits) => at!(to) = bits,
                Step::Add(operands) => apply!(Op::Add, operands),
                Step::AddBeforeForkLt(operands) => {
                    apply!(Op::Add, operands);
                    let Some(Step::ForkLt(fork)) = rest.next() else { unreachable!("it is before one") };
                    fork!(Lt, fork)
                }
                Step::Sub(operands) => apply!(Op::Sub, operands),
                Step::Mul(operands) => apply!(Op::Mul, operands),
                Step::And(operands) => apply!(Op::And, operands),
                Step::Or(operands) => apply!(Op::Or, operands),
                Step::Xor(operands) => apply!(Op::Xor, operands),
                Step::Shl(operands) => apply!(Op::Shl, operands),
                Step::Shr(operands) => apply!(Op::Shr, operands),
                Step::Sar(operands) => apply!(Op::Sar, operands),
                Step::Rotl(operands) => apply!(Op::Rotl, operands),
                Step::Eq(operands) => apply!(Op::Eq, operands),
                Step::Ne(operands) => apply!(Op::Ne, operands),
                Step::Lt(operands) => apply!(Op::Lt, operands),
                Step::FAdd(operands) => apply!(Op::FAdd, operands),
                Step::FSub(operands) => apply!(Op::FSub, operands),
                Step::FMul(operands) => apply!(Op::FMul, operands),
                Step::FDiv(operands) => apply!(Op::FDiv, operands),
                Step::Div(operands, passage) => apply!(Op::Div, operands, *passage),
                Step::Rem(operands, passage) => apply!(Op::Rem, operands, *passage),
                Step::Compute(op, operands, passage) => apply!(op, operands, *passage),
                &Step::Select(condition, Operands { to, a, b }) => {
                    at!(to) = select_unpredictable(at!(condition) != 0, at!(a), at!(b));
                }
                Step::GetI64(access) => at!(access.value) = element!(integers, access).cast_unsigned(),
                Step::GetF64(access) => at!(access.value) = element!(floats, access).to_bits(),
                Step::GetU8(access) => at!(access.value) = (*element!(bytes, access)).into(),
                Step::SetI64(access) => *element!(integers, access) = at!(access.value).cast_signed(),
                Step::SetF64(access) => *element!(floats, access) = f64::from_bits(at!(access.value)),
                Step::SetU8(access) => *element!(bytes, access) = at!(access.value) as u8,
                Step::Jump(exit) => take!(exit),
                Step::ForkEq(fork) => fork!(Eq, fork),
                Step::ForkLt(fork) => fork!(Lt, fork),
                Step::ForkUlt(fork) => fork!(Ult, fork),
                Step::ForkFEq(fork) => fork!(FEq, fork),
                Step::ForkFLt(fork) => fork!(FLt, fork),
                Step::ForkFLe(fork) => fork!(FLe, fork),
                &Step::Switch { on, last } => {
                    rest = rest.as_slice()[at!(on).min(last.into()) as usize..].iter()
                }
                &Step::Call { to, saved, ref exit, too_deep } => {
                    let Some(frame) = self.frames.get_mut(depth) else {
                        halt!(too_deep, Some(TrapKind::Depth))
                    };
                    (*frame, depth) = (Frame { rest: rest.as_slice(), to, saved }, depth + 1);
                    // Reversed, so that it does not become a call of `memcpy`.
                    for slot in (0..saved).rev() {
                        (self.stack[top], top) = (at!(slot), top + 1);
                    }
                    take!(exit);
                }
                &Step::Ret { value, passage, cost } => {
                    charge!(passage, cost);
                    let value = at!(value);
                    depth = depth.wrapping_sub(1);
                    let Some(frame) = self.frames.get(depth) else {
                        return Ok((Halt::Returned(value), fuel));
                    };
                    for slot in 0..frame.saved {
                        top -= 1;
                        at!(slot) = self.stack[top];
                    }
                    (at!(frame.to), rest) = (value, frame.rest.iter());
                }
            }
        }
    }
}
