//! Follows one edge through absorbed blocks, with their results in registers and no home written.

use super::graph::Graph;
use super::verdict::{Cause, Refusal};
use crate::limits::plan::CHAIN_LENGTH;
use crate::plan::model::{EdgeId, Home, Label, Plan, Terminator, Word, words};
use crate::plan::moves::{Move, Origin, schedule};
use crate::plan::op::Type;

/// A bank has one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bank {
    Integer,
    Float,
}

impl Bank {
    pub fn of(ty: Type) -> Self {
        if ty == Type::F64 { Self::Float } else { Self::Integer }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// A literal, or a home as it was when the chain started.
    Word(Word),
    /// The result of the chain's link with this number.
    Generation(Bank, u8),
}

impl Origin for Source {
    fn home(self) -> Option<Home> {
        match self {
            Self::Word(word) => word.home(),
            Self::Generation(..) => None,
        }
    }
}

/// A copy of an absorbed block's one instruction.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub label: Label,
    pub operands: Vec<Source>,
}

/// The code of an edge: links, then moves into the homes of `target`.
#[derive(Clone, Debug)]
pub(crate) struct Chain {
    pub links: Vec<Link>,
    pub moves: Vec<Move<Source>>,
    pub target: Label,
    /// Whether `target` is a test that is copied here, and not a block to jump to.
    pub ends_in_test: bool,
}

impl Chain {
    /// The blocks that it has copies of.
    pub fn copies(&self) -> impl Iterator<Item = Label> {
        self.links.iter().map(|link| link.label).chain(self.ends_in_test.then_some(self.target))
    }

    /// How many times the closing moves touch the frame.
    pub fn accesses(&self) -> u64 {
        let accesses = |step: &Move<Source>| match step {
            Move::Copy { from, .. } => 1 + u64::from(from.home().is_some()),
            Move::Save(_) | Move::Restore(_) => 1,
        };
        self.moves.iter().map(accesses).sum()
    }
}

/// Why a block can be absorbed by no chain at all, if so.
pub(super) fn unfit(plan: &Plan, label: Label) -> Option<Cause> {
    let block = &plan[label];
    let [inst] = &plan.insts[block.sites] else { return Some(Cause::Shape(label)) };
    if block.terminator != Terminator::Tail && plan.fusible_compare(label).is_none() {
        Some(Cause::Shape(label))
    } else if inst.op.may_trap() {
        Some(Cause::MayTrap(label))
    } else if inst.result.as_ref().is_some_and(|result| result.ty.is_array()) {
        Some(Cause::Aggregate(label))
    } else {
        None
    }
}

/// A chain that is not closed yet.
#[derive(Clone)]
pub(super) struct Trace {
    start: EdgeId,
    chain: Chain,
    /// The words of the target's parameters.
    sources: Vec<Source>,
}

impl Trace {
    pub fn new(graph: &Graph, start: EdgeId) -> Self {
        let arrival = graph.arrival(start);
        let chain =
            Chain { links: Vec::new(), moves: Vec::new(), target: arrival.target, ends_in_test: false };
        Self { start, chain, sources: arrival.words.into_iter().map(Source::Word).collect() }
    }

    /// The block that it could absorb next.
    pub fn next(&self) -> Option<Label> {
        (!self.chain.ends_in_test).then_some(self.chain.target)
    }

    fn refuse<T>(&self, cause: Cause) -> Result<T, Refusal> {
        Err(Refusal { cause, edge: self.start })
    }

    pub fn absorb(mut self, graph: &Graph) -> Result<Self, Refusal> {
        let (plan, label) = (graph.plan, self.chain.target);
        if let Some(cause) = unfit(plan, label) {
            return self.refuse(cause);
        }
        if self.chain.copies().any(|earlier| earlier == label) {
            return self.refuse(Cause::Cycle(label));
        }
        if self.chain.links.len() == CHAIN_LENGTH {
            return self.refuse(Cause::Length(label));
        }
        let block = &plan[label];
        if block.terminator != Terminator::Tail {
            self.chain.ends_in_test = true;
            return Ok(self);
        }
        let inst = &plan[block.sites.start];
        let bank = inst.result.as_ref().map_or(Bank::Integer, |result| Bank::of(result.ty));
        let newest = self.chain.links.len() as u8;
        let substitute = |word: Word| match word {
            Word::Home(home) if home >= block.homes.end => Source::Generation(bank, newest),
            Word::Home(home) if home >= block.homes.start => {
                self.sources[usize::from(home - block.homes.start)]
            }
            _ => Source::Word(word),
        };
        let (operands, arrival) =
            (words(&inst.args).map(substitute).collect(), graph.arrival(block.edges.start));
        self.sources = arrival.words.into_iter().map(substitute).collect();
        self.chain.links.push(Link { label, operands });
        self.chain.target = arrival.target;
        for (home, &source) in plan[arrival.target].homes.clone().zip(&self.sources) {
            if let Source::Generation(its_bank, older) = source
                && its_bank == bank
                && older != newest
            {
                let made_in = self.chain.links[usize::from(older)].label;
                return self.refuse(Cause::StaleGeneration {
                    made_in,
                    killed_in: label,
                    wanted_by: (arrival.target, home),
                });
            }
        }
        Ok(self)
    }

    pub fn close(&self, plan: &Plan) -> Result<Chain, Refusal> {
        let moves = schedule(plan[self.chain.target].homes.clone().zip(self.sources.iter().copied()));
        let saved =
            moves.iter().find_map(|step| if let Move::Save(home) = *step { Some(home) } else { None });
        match saved {
            Some(home) if self.chain.copies().next().is_some() => {
                self.refuse(Cause::CopyCycle(self.chain.target, home))
            }
            _ => Ok(Chain { moves, ..self.chain.clone() }),
        }
    }
}
