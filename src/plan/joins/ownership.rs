//! Holds chains to the edges that they stand for. It trusts nothing that the planner did, and shares no logic with it.
//!
//! Each chain is replayed twice on symbols: as the plan's blocks define it, and as a machine with one register in
//! each bank would run it.

use super::Sharing;
use super::chain::{Chain, Source};
use crate::plan::dense::Dense;
use crate::plan::model::{EdgeId, Label, Operand, Plan, Terminator, Word, words};
use crate::plan::moves::Move;
use crate::plan::op::Type;
use crate::{Code, Diagnostic, Result};

#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    /// A literal, or what a home held at the start.
    Initial(Word),
    ResultOfLink(usize),
    Garbage,
}

/// A block that is about to run, and its parameter words.
#[derive(Clone)]
struct Position {
    label: Label,
    words: Vec<Symbol>,
}

impl Position {
    /// What `symbol`, in terms of this block's homes, stands for.
    fn resolve(&self, plan: &Plan, symbol: Symbol) -> Symbol {
        let first = plan[self.label].homes.start;
        match symbol {
            Symbol::Initial(Word::Home(home)) if home >= first => self.words[usize::from(home - first)],
            other => other,
        }
    }

    fn resolve_all(&self, plan: &Plan, inner: &Self) -> Self {
        Self {
            label: inner.label,
            words: inner.words.iter().map(|&symbol| self.resolve(plan, symbol)).collect(),
        }
    }
}

fn symbols(operands: &[Operand]) -> impl Iterator<Item = Symbol> {
    words(operands).map(Symbol::Initial)
}

struct Checker<'a> {
    plan: &'a Plan,
    sharing: &'a Sharing,
    /// For a block with no code, where it comes out. Without this, long runs of them would take quadratic time.
    shortcuts: Dense<Label, Option<Position>>,
}

pub(crate) fn check(plan: &Plan, sharing: &Sharing) -> Result<()> {
    let mut checker = Checker { plan, sharing, shortcuts: plan.blocks.with(None) };
    for (label, block) in plan.blocks.iter() {
        let (has_body, is_absorbed) = (sharing.bodies[label], sharing.absorbed[label]);
        if has_body && is_absorbed {
            return checker.refuse("ownership", label, "is absorbed, but also has a body");
        }
        if plan.is_entry(label) && !has_body {
            return checker.refuse("ownership", label, "is an entry without a body");
        }
        let starts_chains = has_body || (is_absorbed && block.terminator != Terminator::Tail);
        for edge in block.edges.iter() {
            match (&sharing.chains[edge], starts_chains) {
                (Some(chain), true) => checker.replay(edge, chain)?,
                (None, false) => {}
                _ => {
                    return checker.refuse(
                        "ownership",
                        label,
                        "has an edge that is not in exactly one chain",
                    );
                }
            }
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn refuse<T>(&self, rule: &str, label: Label, fault: &str) -> Result<T> {
        Err(Diagnostic::new(Code::BadEncoding, format!("{rule}: {} {fault}", self.plan.full_name(label))))
    }

    fn step(&self, edge: EdgeId) -> Position {
        Position { label: self.plan[edge].target, words: symbols(&self.plan[edge].args).collect() }
    }

    /// The next block with code after `edge`, in terms of the block that the edge leaves.
    fn follow(&mut self, edge: EdgeId) -> Result<Position> {
        let (plan, mut skipped) = (self.plan, Vec::new());
        let mut label = plan[edge].target;
        while !self.sharing.bodies[label] && !self.sharing.absorbed[label] && self.shortcuts[label].is_none()
        {
            let block = &plan[label];
            if !block.sites.is_empty()
                || block.terminator != Terminator::Tail
                || skipped.len() > plan.blocks.len()
            {
                return self.refuse("ownership", label, "is reached, but has no code");
            }
            skipped.push(label);
            label = plan[block.edges.start].target;
        }
        let onward = |checker: &Self, edge| {
            let next = checker.step(edge);
            checker.shortcuts[next.label]
                .as_ref()
                .map(|shortcut| next.resolve_all(plan, shortcut))
                .unwrap_or(next)
        };
        for label in skipped.into_iter().rev() {
            self.shortcuts[label] = Some(onward(self, plan[label].edges.start));
        }
        Ok(onward(self, edge))
    }

    fn replay(&mut self, edge: EdgeId, chain: &Chain) -> Result<()> {
        let plan = self.plan;
        let mut registers = [Symbol::Garbage; 2];
        let mut position = self.follow(edge)?;
        for (number, link) in chain.links.iter().enumerate() {
            let (label, block) = (position.label, &plan[position.label]);
            let is_link = self.sharing.absorbed[label] && block.terminator == Terminator::Tail;
            let inst = match &plan.insts[block.sites] {
                [inst] if is_link && link.label == label && !inst.op.may_trap() => inst,
                _ => {
                    return self.refuse(
                        "ownership",
                        link.label,
                        "has a copy in a chain that does not absorb it",
                    );
                }
            };
            let read = link.operands.iter().map(|&source| match source {
                Source::Word(word) => Symbol::Initial(word),
                Source::Generation(bank, _) => registers[bank as usize],
            });
            if !read.eq(symbols(&inst.args).map(|symbol| position.resolve(plan, symbol))) {
                return self.refuse("schedule", label, "has a copy that reads the wrong operand");
            }
            match inst.result.as_ref().map(|result| result.ty) {
                Some(Type::I64 | Type::Bool) => registers[0] = Symbol::ResultOfLink(number),
                Some(Type::F64) => registers[1] = Symbol::ResultOfLink(number),
                _ => return self.refuse("ownership", label, "is absorbed, but has no scalar result"),
            }
            position.words.push(Symbol::ResultOfLink(number));
            position = position.resolve_all(plan, &self.follow(block.edges.start)?);
        }
        let label = position.label;
        let is_right_end = match chain.ends_in_test {
            true => {
                self.sharing.absorbed[label]
                    && plan[label].sites.len() == 1
                    && plan.fusible_compare(label).is_some()
            }
            false => self.sharing.bodies[label],
        };
        if chain.target != label || !is_right_end {
            return self.refuse("ownership", chain.target, "ends a chain that cannot end there");
        }
        self.replay_moves(&chain.moves, registers, &position)
    }

    fn replay_moves(&self, moves: &[Move<Source>], registers: [Symbol; 2], end: &Position) -> Result<()> {
        let (mut written, mut scratch) = ([None; 256], Symbol::Garbage);
        let read = |written: &[Option<Symbol>; 256], word| match word {
            Word::Home(home) => written[usize::from(home)].unwrap_or(Symbol::Initial(word)),
            Word::Literal(_) => Symbol::Initial(word),
        };
        let homes = &self.plan[end.label].homes;
        for &step in moves {
            let (to, value) = match step {
                Move::Copy { to, from: Source::Word(word) } => (to, read(&written, word)),
                Move::Copy { to, from: Source::Generation(bank, _) } => (to, registers[bank as usize]),
                Move::Restore(to) => (to, scratch),
                Move::Save(from) => {
                    scratch = read(&written, Word::Home(from));
                    continue;
                }
            };
            if written[usize::from(to)].replace(value).is_some() {
                return self.refuse("overlap", end.label, "has a word that one chain writes twice");
            }
            if !homes.contains(&to) {
                return self.refuse(
                    "schedule",
                    end.label,
                    "is reached with a word written that is no parameter of it",
                );
            }
        }
        if !homes.clone().map(|home| read(&written, Word::Home(home))).eq(end.words.iter().copied()) {
            return self.refuse("schedule", end.label, "has a parameter that ends with the wrong value");
        }
        Ok(())
    }
}
