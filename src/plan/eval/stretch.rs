//! A block together with the small blocks that its `tail` edges lead through, as straight code on numbered values.

use super::observer::Event;
use super::params::Equals;
use crate::plan::dense::{Dense, ids};
use crate::plan::model::{EdgeId, Label, Operand, Plan, Site, Terminator, Word, words};
use crate::plan::op::Op;

/// How many instructions, edges and arguments a stretch may copy from later blocks.
const MOST_COPIED: usize = 256;

ids! {
    /// A word: first those of the function's parameters, then those that edges pass to the first block, then results.
    pub(super) struct Number;
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Input {
    Value(Number),
    Literal(u64),
}

/// An instruction that does more than give a word another name. A `select` of arrays is two.
pub(super) struct Work {
    pub site: Site,
    pub inputs: Vec<Input>,
    pub result: Option<Number>,
    /// How many of the stretch's events have happened once it has run.
    pub events: usize,
}

pub(super) struct Stretch {
    pub values: Dense<Number, ()>,
    pub work: Vec<Work>,
    /// The block whose terminator ends it.
    pub last: Label,
    /// The terminator's operand, or the two of a `compare` that only a `br` uses.
    pub deciding: Vec<Input>,
    pub compare: Option<Op>,
    pub edges: Vec<(EdgeId, Vec<Input>)>,
    /// Up to its terminator.
    pub events: Vec<Event>,
}

impl Stretch {
    /// `room` is how much all stretches may still copy.
    pub fn new(plan: &Plan, equals: &Equals, first: Label, room: &mut usize) -> Self {
        let mut stretch = Self {
            values: Dense::default(),
            work: Vec::new(),
            last: first,
            deciding: Vec::new(),
            compare: None,
            edges: Vec::new(),
            events: Vec::new(),
        };
        let equal = |label: Label, position: usize| equals[label].get(position).copied().flatten();
        let mut homes: Vec<Input> =
            (0..plan[first].homes.start).map(|_| Input::Value(stretch.values.push(()))).collect();
        for position in 0..plan[first].homes.len() {
            let known = equal(first, position).map(|word| input(&homes, word));
            homes.push(known.unwrap_or_else(|| Input::Value(stretch.values.push(()))));
        }
        let mut copied = 0;
        loop {
            let block = &plan[stretch.last];
            block.sites.iter().for_each(|site| stretch.inst(plan, site, &mut homes));
            let next =
                (block.terminator == Terminator::Tail).then(|| &plan[block.edges.start]).filter(|edge| {
                    let onward = &plan.edges[plan[edge.target].edges];
                    copied += plan[edge.target].sites.len()
                        + onward.iter().map(|edge| 1 + edge.args.len()).sum::<usize>();
                    copied <= MOST_COPIED.min(*room)
                });
            let Some(edge) = next else { break };

            let passed = inputs(&homes, &edge.args);
            homes.splice(usize::from(block.homes.start).., passed);
            stretch.events.push(Event::of_edge(plan, block.edges.start));
            stretch.last = edge.target;
        }
        *room = room.saturating_sub(copied.min(MOST_COPIED));
        let block = &plan[stretch.last];
        for edge in block.edges.iter() {
            let words = words(&plan[edge].args).enumerate();
            let passed = words.filter(|&(position, _)| equal(plan[edge].target, position).is_none());
            stretch.edges.push((edge, passed.map(|(_, word)| input(&homes, word)).collect()));
        }
        stretch.deciding = inputs(&homes, block.terminator.operand().as_slice());
        if let Terminator::Br(_) = block.terminator {
            stretch.fuse_compare(plan);
        }
        stretch
    }

    fn inst(&mut self, plan: &Plan, site: Site, homes: &mut Vec<Input>) {
        let (inst, inputs) = (&plan[site], inputs(homes, &plan[site].args));
        self.events.push(Event::Inst { label: inst.label, index: plan.index_of(site) as u32, site });
        let pieces = match (inst.op, &inputs[..]) {
            (Op::Copy | Op::Zext | Op::FromBits, same) | (Op::Len, [_, same @ ..]) => {
                return homes.extend(same);
            }
            (Op::Select, &[condition, a, a_length, b, b_length]) => {
                vec![vec![condition, a, b], vec![condition, a_length, b_length]]
            }
            _ => vec![inputs],
        };
        for inputs in pieces {
            let result = inst.result.as_ref().map(|_| self.values.push(()));
            homes.extend(result.map(Input::Value));
            self.work.push(Work { site, inputs, result, events: self.events.len() });
        }
    }

    fn fuse_compare(&mut self, plan: &Plan) {
        let condition = self.deciding[0];
        let mut uses =
            self.work.iter().map(|work| &work.inputs).chain(self.edges.iter().map(|(_, passed)| passed));
        let makes_it = |work: &Work| {
            let inst = &plan[work.site];
            work.result.map(Input::Value) == Some(condition)
                && inst.op.is_compare()
                && inst.label == self.last
        };
        if let Some(position) = self.work.iter().position(makes_it)
            && uses.all(|inputs| !inputs.contains(&condition))
        {
            let compare = self.work.remove(position);
            (self.compare, self.deciding) = (Some(plan[compare.site].op), compare.inputs);
        }
    }
}

fn input(homes: &[Input], word: Word) -> Input {
    match word {
        Word::Home(home) => homes[usize::from(home)],
        Word::Literal(bits) => Input::Literal(bits),
    }
}

fn inputs(homes: &[Input], operands: &[Operand]) -> Vec<Input> {
    words(operands).map(|word| input(homes, word)).collect()
}
