//! The rules for joins as they are defined: every set of blocks is judged from scratch, one forwarder at a time.

use std::collections::{BTreeMap, BTreeSet};

use crate::plan::model::{Terminator, Word, words};
use crate::plan::{EdgeId, Guide, Label, Plan, Reason, Type};

type Set = BTreeSet<Label>;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Word(Word),
    /// Whether it is a float, and the block that made it.
    Generation(bool, Label),
}

struct Chain {
    absorbed: Vec<Label>,
    end: Label,
    accesses: u64,
}

struct Model<'a> {
    plan: &'a Plan,
    reachable: Set,
}

/// Each join's verdict and exposed accesses.
pub(super) fn joins(plan: &Plan, guide: Option<&Guide>) -> Vec<(Label, String, u64)> {
    let mut model = Model { plan, reachable: Set::new() };
    let (mut ingresses, mut pending) =
        (BTreeMap::<Label, usize>::new(), Vec::from_iter(plan.functions().map(|it| plan[it].entry())));
    let mut order = Vec::new();
    while let Some(label) = pending.pop() {
        if model.reachable.insert(label) {
            order.push(label);
            for edge in plan[label].edges.iter() {
                let (target, _) = model.pass(edge, &Source::Word);
                *ingresses.entry(target).or_default() += 1;
                pending.push(target);
            }
        }
    }
    let with = |set: &Set, label| set.iter().copied().chain([label]).collect::<Set>();
    // A block with one ingress is found after the block that it comes from.
    let mut first = Set::new();
    for label in order.into_iter().filter(|label| ingresses.get(label) == Some(&1)) {
        if model.chains(&with(&first, label)).is_ok() {
            first.insert(label);
        }
    }
    let chains = model.chains(&first).unwrap_or_default();
    let mut joins: Vec<Label> =
        ingresses.into_iter().filter(|&(_, count)| count > 1).map(|(label, _)| label).collect();
    joins.sort_by_key(|&label| std::cmp::Reverse(guide.map(|guide| guide.blocks[label])));
    let mut selected = first.clone();
    let judge = |join: Label| {
        let verdict = match (model.chains(&with(&first, join)), model.chains(&with(&selected, join))) {
            (Err(reason), _) => format!("refused({reason})"),
            (_, Err(reason)) => format!("conflict({reason})"),
            _ => {
                selected.insert(join);
                "selected".into()
            }
        };
        let closing = chains.iter().filter(|(_, chain)| chain.end == join);
        (
            join,
            verdict,
            closing.map(|(edge, chain)| guide.map_or(1, |guide| guide.edges[*edge]) * chain.accesses).sum(),
        )
    };
    joins.into_iter().map(judge).collect::<BTreeSet<_>>().into_iter().collect()
}

impl Model<'_> {
    fn empty_tail(&self, label: Label) -> Option<EdgeId> {
        let block = &self.plan[label];
        (block.sites.is_empty() && block.terminator == Terminator::Tail).then_some(block.edges.start)
    }

    fn is_forwarder(&self, label: Label) -> bool {
        let onward =
            std::iter::successors(Some(label), |&label| Some(self.plan[self.empty_tail(label)?].target));
        self.empty_tail(label).is_some()
            && onward.skip(1).take(self.plan.blocks.len()).all(|later| later != label)
    }

    /// What a word of `label` stands for, given its parameters and then its result.
    fn inside<'s>(&self, label: Label, sources: &'s [Source]) -> impl Fn(Word) -> Source + use<'s> {
        let first = self.plan[label].homes.start;
        move |word| match word {
            Word::Home(home) if home >= first => sources[usize::from(home - first)],
            _ => Source::Word(word),
        }
    }

    fn pass(&self, edge: EdgeId, source: &dyn Fn(Word) -> Source) -> (Label, Vec<Source>) {
        let (mut target, mut sources) =
            (self.plan[edge].target, Vec::from_iter(words(&self.plan[edge].args).map(source)));
        while self.is_forwarder(target) {
            let onward = &self.plan[self.plan[target].edges.start];
            (target, sources) =
                (onward.target, words(&onward.args).map(self.inside(target, &sources)).collect());
        }
        (target, sources)
    }

    fn chains(&self, set: &Set) -> Result<Vec<(EdgeId, Chain)>, Reason> {
        let plan = self.plan;
        let mut reasons = BTreeSet::new();
        for &label in set {
            let is_shaped =
                plan[label].terminator == Terminator::Tail || plan.fusible_compare(label).is_some();
            match &plan.insts[plan[label].sites] {
                [inst] if is_shaped && inst.op.may_trap() => reasons.insert(Reason::MayTrap),
                [inst] if is_shaped => {
                    inst.result.iter().any(|it| it.ty.is_array()) && reasons.insert(Reason::Aggregate)
                }
                _ => reasons.insert(Reason::Shape),
            };
        }
        reasons.pop_first().map_or(Ok(()), Err)?;
        let starts = self
            .reachable
            .iter()
            .filter(|label| !set.contains(label) || plan[**label].terminator != Terminator::Tail);
        let edges = starts.flat_map(|&label| plan[label].edges.iter());
        let chains: Vec<_> = edges
            .filter_map(|edge| Some((edge, self.chain(edge, set).map_err(|why| reasons.insert(why)).ok()?)))
            .collect();
        let mut growth = plan.functions.with(0);
        for &label in set {
            let copies = chains.iter().filter(|(_, chain)| chain.absorbed.contains(&label)).count();
            growth[plan[label].function] += copies.saturating_sub(1);
            reasons.extend((copies > 8).then_some(Reason::FanIn));
        }
        reasons.extend(growth.values().any(|&extra| extra > 64).then_some(Reason::Growth));
        reasons.pop_first().map_or(Ok(chains), Err)
    }

    fn chain(&self, edge: EdgeId, set: &Set) -> Result<Chain, Reason> {
        let (plan, mut absorbed) = (self.plan, Vec::new());
        let (mut end, mut sources) = self.pass(edge, &Source::Word);
        while set.contains(&end) {
            if absorbed.contains(&end) {
                return Err(Reason::Cycle);
            }
            absorbed.push(end);
            if absorbed.len() > 16 {
                return Err(Reason::Length);
            }
            let (link, block) = (end, &plan[end]);
            if block.terminator != Terminator::Tail {
                break;
            }
            let is_float = plan[block.sites.start].result.iter().any(|result| result.ty == Type::F64);
            let own = [&sources[..], &[Source::Generation(is_float, link)]].concat();
            (end, sources) = self.pass(block.edges.start, &self.inside(link, &own));
            if sources.iter().any(|source| matches!(*source, Source::Generation(bank, maker) if bank == is_float && maker != link)) {
                return Err(Reason::StaleGeneration);
            }
        }
        let homes = plan[end].homes.clone().map(|home| Source::Word(Word::Home(home)));
        let mut moves: Vec<(Source, Source)> = homes.zip(sources).filter(|(to, from)| to != from).collect();
        let accesses =
            moves.iter().map(|(_, from)| if let Source::Word(Word::Home(_)) = from { 2 } else { 1 }).sum();
        while let Some(free) = moves.iter().position(|(to, _)| moves.iter().all(|(_, from)| from != to)) {
            moves.remove(free);
        }
        if moves.is_empty() || absorbed.is_empty() {
            Ok(Chain { absorbed, end, accesses })
        } else {
            Err(Reason::CopyCycle)
        }
    }
}
