//! Chooses where the evaluator keeps each word of a block, so that most edges have nothing to move.
//!
//! The first edge to reach a block leaves the parameters where its arguments are. A result goes where a later edge
//! wants it, or else over an operand that dies.

use crate::plan::dense::Dense;
use crate::plan::model::{EdgeId, Home, Inst, Label, Plan, Site, Terminator, Word, words};
use crate::plan::moves::Origin;
use crate::plan::op::Op;

/// The slots of each block's parameter words, once an edge has reached it.
pub(super) type Entrances = Dense<Label, Option<Vec<Home>>>;

const AT_THE_END: Site = Site(u32::MAX);

#[derive(Clone, Copy)]
struct Held {
    /// The word that it is another name for, or itself.
    same_as: Word,
    slot: Home,
    last_use: Option<Site>,
    wish: Option<Home>,
}

pub(super) struct Slots {
    by_home: [Held; 256],
    is_taken: [bool; 256],
    /// How many of the first slots hold the function's parameters, for good.
    fixed: Home,
    /// A compare that only the `br` uses, and that is put off until then.
    pub fused: Option<Site>,
}

/// The words that an instruction only gives a new name.
pub(super) fn renamed(inst: &Inst) -> Option<impl Iterator<Item = Word>> {
    matches!(inst.op, Op::Copy | Op::Zext | Op::FromBits | Op::Len)
        .then(|| words(&inst.args).skip(usize::from(inst.op == Op::Len)))
}

impl Slots {
    pub fn new(plan: &Plan, label: Label, entrances: &Entrances) -> Self {
        let block = &plan[label];
        let held = |home| Held { same_as: Word::Home(home), slot: home, last_use: None, wish: None };
        let by_home = std::array::from_fn(|home| held(home as Home));
        let mut slots = Self { by_home, is_taken: [false; 256], fixed: block.homes.start, fused: None };
        for site in block.sites.iter() {
            match (renamed(&plan[site]), &plan[site].result) {
                (Some(words), Some(result)) => {
                    for (home, word) in result.homes().zip(words) {
                        slots.by_home[usize::from(home)].same_as = slots.resolve(word);
                    }
                }
                _ => words(&plan[site].args).for_each(|word| slots.note_use(word, site, None)),
            }
        }
        for edge in plan.edges[block.edges].iter().rev() {
            for (position, word) in words(&edge.args).enumerate() {
                slots.note_use(
                    word,
                    AT_THE_END,
                    entrances[edge.target].as_ref().map(|wanted| wanted[position]),
                );
            }
        }
        if let Terminator::Br(condition) = block.terminator {
            let home =
                slots.resolve(condition.word).home().filter(|&home| slots.held(home).last_use.is_none());
            let makes_it =
                |inst: &Inst| inst.op.is_compare() && inst.result.as_ref().map(|result| result.home) == home;
            slots.fused = block.sites.iter().find(|&site| makes_it(&plan[site]));
        }
        let compared = slots.fused.into_iter().flat_map(|site| &plan[site].args).copied();
        compared
            .chain(block.terminator.operand())
            .for_each(|last| slots.note_use(last.word, AT_THE_END, None));

        slots.is_taken[..usize::from(slots.fixed)].fill(true);
        for (home, &slot) in block.homes.clone().zip(entrances[label].iter().flatten()) {
            slots.by_home[usize::from(home)].slot = slot;
            slots.is_taken[usize::from(slot)] = slots.held(home).last_use.is_some();
        }
        slots
    }

    fn held(&self, home: Home) -> Held {
        self.by_home[usize::from(home)]
    }

    fn resolve(&self, word: Word) -> Word {
        word.home().map_or(word, |home| self.held(home).same_as)
    }

    fn note_use(&mut self, word: Word, site: Site, wish: Option<Home>) {
        if let Word::Home(home) = self.resolve(word) {
            let held = &mut self.by_home[usize::from(home)];
            (held.last_use, held.wish) = (Some(site), wish.or(held.wish));
        }
    }

    /// The slot or the literal that holds `word`.
    pub fn locate(&self, word: Word) -> Word {
        let word = self.resolve(word);
        word.home().map_or(word, |home| Word::Home(self.held(home).slot))
    }

    /// Frees the slots of the operands that die at `site`, and returns the first.
    pub fn release(&mut self, site: Site, inst: &Inst) -> Option<Home> {
        let mut first = None;
        for word in words(&inst.args) {
            let Some(held) = self.resolve(word).home().map(|home| self.held(home)) else { continue };
            if held.last_use == Some(site) && held.slot >= self.fixed {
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

    /// Gives the result word at `home` a slot.
    pub fn define(&mut self, home: Home, freed: Option<Home>) -> Home {
        let held = &mut self.by_home[usize::from(home)];
        let mut choices = held.wish.into_iter().chain(freed).chain(0..=Home::MAX);
        held.slot =
            choices.find(|&slot| !self.is_taken[usize::from(slot)]).expect("a block has at most 256 words");
        self.is_taken[usize::from(held.slot)] = held.last_use.is_some();
        held.slot
    }

    /// Slots for the parameters of a block that `edge` is the first to reach.
    pub fn entrance(&self, plan: &Plan, edge: EdgeId) -> Vec<Home> {
        let mut is_taken = [false; 256];
        let mut claim =
            |slot: &Home| *slot >= self.fixed && !std::mem::replace(&mut is_taken[usize::from(*slot)], true);
        let kept: Vec<_> =
            words(&plan[edge].args).map(|word| self.locate(word).home().filter(&mut claim)).collect();
        let mut fresh = (self.fixed..=Home::MAX).filter(claim);
        kept.into_iter().filter_map(|slot| slot.or_else(|| fresh.next())).collect()
    }
}
