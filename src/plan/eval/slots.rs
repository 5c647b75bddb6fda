//! Chooses where the evaluator keeps each word of a stretch, so that most edges have nothing to move.
//!
//! The first edge to reach a block leaves the parameters where its arguments are. A result goes where a later edge
//! wants it, or else over an operand that dies.

use super::stretch::{Input, Number, Stretch, Work};
use crate::plan::dense::Dense;
use crate::plan::model::{Home, Label, Plan, Word};
use crate::plan::moves::Origin;

/// The slots of each block's parameter words, once an edge has reached it.
pub(super) type Entrances = Dense<Label, Option<Vec<Home>>>;

#[derive(Clone, Copy, Default)]
struct Held {
    slot: Home,
    /// How many uses are still to come.
    uses: u32,
    wish: Option<Home>,
}

pub(super) struct Slots {
    held: Dense<Number, Held>,
    is_taken: [bool; 256],
    /// How many of the first slots hold the function's parameters, for good.
    fixed: Home,
}

impl Slots {
    pub fn new(plan: &Plan, first: Label, stretch: &Stretch, entrances: &Entrances) -> Self {
        let (mut held, fixed) = (stretch.values.with(Held::default()), plan[first].homes.start);
        let read = stretch
            .work
            .iter()
            .flat_map(|work| &work.inputs)
            .chain(&stretch.deciding)
            .map(|input| (input, None));
        let passed = stretch.edges.iter().flat_map(|(edge, passed)| {
            let wanted = entrances[plan[*edge].target].as_ref();
            passed
                .iter()
                .enumerate()
                .map(move |(position, input)| (input, wanted.map(|slots| slots[position])))
        });
        for (input, wish) in read.chain(passed) {
            if let &Input::Value(number) = input {
                held[number] =
                    Held { slot: 0, uses: held[number].uses + 1, wish: held[number].wish.or(wish) };
            }
        }
        let mut is_taken = [false; 256];
        for (held, slot) in
            held.values_mut().zip((0..fixed).chain(entrances[first].iter().flatten().copied()))
        {
            held.slot = slot;
            is_taken[usize::from(slot)] = slot < fixed || held.uses > 0;
        }
        Self { held, is_taken, fixed }
    }

    /// The slot or the literal that holds `input`.
    pub fn locate(&self, input: Input) -> Word {
        match input {
            Input::Value(number) => Word::Home(self.held[number].slot),
            Input::Literal(bits) => Word::Literal(bits),
        }
    }

    /// Frees the slots of the inputs that die at `work`, and returns the first.
    pub fn release(&mut self, work: &Work) -> Option<Home> {
        let mut first = None;
        for input in &work.inputs {
            let &Input::Value(number) = input else { continue };
            let held = &mut self.held[number];
            held.uses -= 1;
            if held.uses == 0 && held.slot >= self.fixed {
                self.is_taken[usize::from(held.slot)] = false;
                first.get_or_insert(held.slot);
            }
        }
        first
    }

    /// How many of the first slots hold everything that is live.
    pub fn extent(&self) -> usize {
        self.is_taken.iter().rposition(|&is_taken| is_taken).map_or(0, |last| last + 1)
    }

    pub fn define(&mut self, result: Number, freed: Option<Home>) -> Home {
        let held = &mut self.held[result];
        let mut choices = held.wish.into_iter().chain(freed).chain(0..=Home::MAX);
        held.slot =
            choices.find(|&slot| !self.is_taken[usize::from(slot)]).expect("a block has at most 256 words");
        self.is_taken[usize::from(held.slot)] = held.uses > 0;
        held.slot
    }

    /// Slots for the parameters of a block, from the arguments of the first edge to reach it.
    pub fn entrance(&self, passed: &[Input]) -> Vec<Home> {
        let mut is_taken = [false; 256];
        let mut claim =
            |slot: &Home| *slot >= self.fixed && !std::mem::replace(&mut is_taken[usize::from(*slot)], true);
        let kept: Vec<_> = passed.iter().map(|&input| self.locate(input).home().filter(&mut claim)).collect();
        let mut fresh = (self.fixed..=Home::MAX).filter(claim);
        kept.into_iter().filter_map(|slot| slot.or_else(|| fresh.next())).collect()
    }
}
