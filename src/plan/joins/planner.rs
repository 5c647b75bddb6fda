//! Chooses the blocks to absorb: those of policy 1.4, and then each join that has a proof.
//!
//! Absorbing a join changes only the chains that closed at it, so only those are traced again.

use std::cmp::Reverse;

use super::Sharing;
use super::chain::{Chain, Trace};
use super::graph::Graph;
use super::verdict::{Cause, Join, Refusal, Verdict};
use crate::limits::plan::{FAN_IN, GROWTH, JOIN_VISITS, THREADED_WORDS};
use crate::plan::counts::{Guide, product, sum};
use crate::plan::dense::Dense;
use crate::plan::model::{EdgeId, FunctionId, Label, Plan, Terminator};
use crate::{Code, Diagnostic, Result};

pub(crate) struct Planner<'a> {
    graph: Graph<'a>,
    pub sharing: Sharing,
    /// The edges whose chains close at each block, or did while they had one.
    closing: Dense<Label, Vec<EdgeId>>,
    copies: Dense<Label, usize>,
    growth: Dense<FunctionId, usize>,
    visits: usize,
}

/// What absorbing a join changes.
struct Change {
    chains: Vec<(EdgeId, Chain)>,
    /// The blocks that get `extra` more copies.
    multiplied: Vec<Label>,
    extra: usize,
}

impl<'a> Planner<'a> {
    /// Starts from what policy 1.4 absorbs: blocks with one ingress, for as long as each chain stays valid.
    pub fn new(plan: &'a Plan) -> Result<Self> {
        let graph = Graph::new(plan);
        if graph.ingresses.iter().map(|(label, edges)| edges * plan[label].homes.len()).sum::<usize>()
            > THREADED_WORDS
        {
            return Err(past_limit(THREADED_WORDS, "words on edges that pass through forwarders"));
        }
        let sharing = Sharing {
            bodies: plan.blocks.with(false),
            absorbed: plan.blocks.with(false),
            chains: plan.edges.with(None),
        };
        let mut planner = Self {
            graph,
            sharing,
            closing: plan.blocks.with(Vec::new()),
            copies: plan.blocks.with(0),
            growth: plan.functions.with(0),
            visits: 0,
        };
        let mut pending: Vec<Label> = plan.functions.values().map(|function| function.entry()).collect();
        pending.iter().for_each(|&entry| planner.sharing.bodies[entry] = true);
        while let Some(label) = pending.pop() {
            for edge in plan[label].edges.iter() {
                let chain = planner.longest_chain(edge);
                for copied in chain.copies() {
                    (planner.sharing.absorbed[copied], planner.copies[copied]) = (true, 1);
                }
                if chain.ends_in_test || !std::mem::replace(&mut planner.sharing.bodies[chain.target], true) {
                    pending.push(chain.target);
                }
                planner.record(edge, chain);
            }
        }
        Ok(planner)
    }

    fn longest_chain(&self, edge: EdgeId) -> Chain {
        let (graph, mut trace) = (&self.graph, Trace::new(&self.graph, edge));
        let mut chain = trace.close(graph.plan).expect("a chain that absorbs nothing is valid");
        while trace.next().is_some_and(|label| graph.ingresses[label] == 1)
            && let Ok(longer) = trace.absorb(graph)
            && let Ok(closed) = longer.close(graph.plan)
        {
            (trace, chain) = (longer, closed);
        }
        chain
    }

    fn record(&mut self, edge: EdgeId, chain: Chain) {
        self.closing[chain.target].extend((!chain.ends_in_test).then_some(edge));
        self.sharing.chains[edge] = Some(chain);
    }

    /// Proves each join by itself, and then adds the proven ones, hottest first, while they hold together.
    pub fn select_joins(&mut self, guide: Option<&Guide>) -> Result<Vec<Join>> {
        let mut joins = Vec::new();
        for label in self.graph.plan.blocks.ids() {
            if self.graph.ingresses[label] < 2 {
                continue;
            }
            let exposed = self
                .chains_closing_at(label)
                .map(|(edge, chain)| product(guide.map_or(1, |guide| guide.edges[edge]), chain.accesses()));
            let exposed_accesses = sum(exposed.collect::<Result<Vec<_>>>()?)?;
            let verdict = self.prove(label)?.map_or_else(Verdict::Refused, |_| Verdict::Selected);
            let executions = guide.map_or(1, |guide| guide.blocks[label]);
            joins.push(Join { label, verdict, copies: 0, executions, exposed_accesses });
        }
        let mut proven: Vec<&mut Join> =
            joins.iter_mut().filter(|join| join.verdict == Verdict::Selected).collect();
        proven.sort_by_key(|join| Reverse(join.executions));
        for join in proven {
            match self.prove(join.label)? {
                Ok(change) => self.absorb(join.label, change),
                Err(refusal) => join.verdict = Verdict::Conflict(refusal),
            }
        }
        joins.iter_mut().for_each(|join| join.copies = self.copies[join.label]);
        Ok(joins)
    }

    fn chains_closing_at(&self, label: Label) -> impl Iterator<Item = (EdgeId, &Chain)> {
        self.closing[label].iter().filter_map(|&edge| Some((edge, self.sharing.chains[edge].as_ref()?)))
    }

    /// The edge of a link, which starts no chain once the link is absorbed.
    fn own_edge(&self, label: Label) -> Option<EdgeId> {
        let block = &self.graph.plan[label];
        (block.terminator == Terminator::Tail).then_some(block.edges.start)
    }

    /// Whether the absorbed blocks stay valid with `join` among them.
    fn prove(&mut self, join: Label) -> Result<Result<Change, Refusal>> {
        let own_edge = self.own_edge(join);
        let mut edges: Vec<EdgeId> = self.chains_closing_at(join).map(|(edge, _)| edge).collect();
        edges.retain(|&edge| Some(edge) != own_edge);
        edges.sort_unstable();
        let (mut chains, mut refusals) = (Vec::new(), Vec::new());
        for &edge in &edges {
            match self.trace(edge, join) {
                Ok(chain) if chains.len() < FAN_IN => chains.push((edge, chain)),
                Ok(_) => {}
                Err(refusal) => refusals.push(refusal),
            }
            if self.visits > JOIN_VISITS {
                return Err(past_limit(JOIN_VISITS, "block visits to prove joins"));
            }
        }
        if let Some(refusal) = refusals.into_iter().min_by_key(Refusal::reason) {
            return Ok(Err(refusal));
        }
        let own_chain = own_edge.and_then(|edge| self.sharing.chains[edge].as_ref());
        let multiplied: Vec<Label> =
            [join].into_iter().chain(own_chain.into_iter().flat_map(Chain::copies)).collect();
        let (extra, edge) = (edges.len() - 1, edges[edges.len() - 1]);
        let copies = |label: Label| self.copies[label].max(1) + extra;
        let growth = self.growth[self.graph.plan[join].function] + extra * multiplied.len();
        Ok(if let Some(&label) = multiplied.iter().find(|&&label| copies(label) > FAN_IN) {
            Err(Refusal { cause: Cause::FanIn(label, copies(label)), edge })
        } else if growth > GROWTH {
            Err(Refusal { cause: Cause::Growth(growth), edge })
        } else {
            Ok(Change { chains, multiplied, extra })
        })
    }

    fn trace(&mut self, edge: EdgeId, join: Label) -> Result<Chain, Refusal> {
        let mut trace = Trace::new(&self.graph, edge);
        while trace.next().is_some_and(|label| label == join || self.sharing.absorbed[label]) {
            self.visits += 1;
            trace = trace.absorb(&self.graph)?;
        }
        trace.close(self.graph.plan)
    }

    fn absorb(&mut self, join: Label, Change { chains, multiplied, extra }: Change) {
        (self.sharing.absorbed[join], self.sharing.bodies[join], self.copies[join]) = (true, false, 1);
        if let Some(edge) = self.own_edge(join) {
            self.sharing.chains[edge] = None;
        }
        self.growth[self.graph.plan[join].function] += extra * multiplied.len();
        multiplied.into_iter().for_each(|label| self.copies[label] += extra);
        chains.into_iter().for_each(|(edge, chain)| self.record(edge, chain));
    }
}

fn past_limit(limit: usize, what: &str) -> Diagnostic {
    Diagnostic::new(Code::Limit, format!("the plan is past the limit of {limit} {what}"))
}
