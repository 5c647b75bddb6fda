//! The reachable blocks, with every edge passed through the forwarders.

use crate::plan::dense::Dense;
use crate::plan::model::{EdgeId, Label, Plan, Terminator, Word, words};

/// Where an edge really leads, and the words of that block's parameters in terms of the block that it leaves.
#[derive(Clone)]
pub(super) struct Arrival {
    pub target: Label,
    pub words: Vec<Word>,
}

pub(super) struct Graph<'a> {
    pub plan: &'a Plan,
    /// For each forwarder, where its edge really leads.
    forwarded: Dense<Label, Option<Arrival>>,
    pub ingresses: Dense<Label, usize>,
}

impl<'a> Graph<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut graph = Self { plan, forwarded: plan.blocks.with(None), ingresses: plan.blocks.with(0) };
        graph.find_forwarders();
        let mut pending: Vec<Label> = plan.functions.values().map(|function| function.entry()).collect();
        while let Some(label) = pending.pop() {
            for edge in plan[label].edges.iter() {
                let target = graph.target(edge);
                graph.ingresses[target] += 1;
                pending.extend((graph.ingresses[target] == 1).then_some(target));
            }
        }
        graph
    }

    fn find_forwarders(&mut self) {
        let plan = self.plan;
        let is_empty = |label: Label| {
            plan[label].sites.is_empty()
                && plan[label].terminator == Terminator::Tail
                && !plan.is_entry(label)
        };
        let mut is_seen = plan.blocks.with(false);
        for mut label in plan.blocks.ids() {
            let mut path = Vec::new();
            while is_empty(label) && !std::mem::replace(&mut is_seen[label], true) {
                path.push(label);
                label = plan[plan[label].edges.start].target;
            }
            let ring = path.iter().position(|&earlier| earlier == label).unwrap_or(path.len());
            for &forwarder in path[..ring].iter().rev() {
                self.forwarded[forwarder] = Some(self.arrival(plan[forwarder].edges.start));
            }
        }
    }

    pub fn target(&self, edge: EdgeId) -> Label {
        let target = self.plan[edge].target;
        self.forwarded[target].as_ref().map_or(target, |arrival| arrival.target)
    }

    pub fn arrival(&self, edge: EdgeId) -> Arrival {
        let edge = &self.plan[edge];
        let passed: Vec<Word> = words(&edge.args).collect();
        let Some(onward) = &self.forwarded[edge.target] else {
            return Arrival { target: edge.target, words: passed };
        };
        let first = self.plan[edge.target].homes.start;
        let substitute = |&word: &Word| match word {
            Word::Home(home) if home >= first => passed[usize::from(home - first)],
            _ => word,
        };
        Arrival { target: onward.target, words: onward.words.iter().map(substitute).collect() }
    }
}
