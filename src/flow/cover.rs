//! Chooses the edges that fall through: paths of the greatest total weight.
//!
//! The heaviest edges that fit are taken first. Then each edge that was left out is tried: it evicts
//! the edges in its way, a ring that it closes is cut, and the ends that come free take their next best
//! edges. A trial that does not gain is undone.

use std::cmp::Reverse;

use super::graph::Graph;

const OUT: usize = 0;
const IN: usize = 1;
/// A trial gives up on a longer path, which keeps the time linear.
const LONGEST_WALK: usize = 1024;
/// A free end tries no more edges than this. The others still get trials of their own.
const MOST_CHOICES: usize = 4;
/// How many evictions in a row a trial may cause.
const DEPTH: usize = 2;
const MOST_SWEEPS: usize = 4;

struct Paths<'a> {
    graph: &'a Graph,
    weights: &'a [i64],
    /// By block, the chosen edge that leaves it and the one that enters.
    chosen: Vec<[Option<usize>; 2]>,
    /// The edges that the current trial has added or removed.
    trial: Vec<usize>,
    gain: i64,
}

/// By block, the block that follows it. Edges of weight 0 are not used, and weights are below 2^59.
pub(super) fn heaviest_paths(graph: &Graph, weights: &[i64]) -> Vec<Option<usize>> {
    let mut edges: Vec<usize> = (0..weights.len()).filter(|&edge| weights[edge] > 0).collect();
    edges.sort_unstable_by_key(|&edge| (Reverse(weights[edge]), edge));
    let mut paths = Paths { graph, weights, chosen: greedy(graph, &edges), trial: Vec::new(), gain: 0 };
    for _ in 0..MOST_SWEEPS {
        if edges.iter().filter(|&&edge| paths.improve(edge)).count() == 0 {
            break;
        }
    }
    paths.chosen.iter().map(|chosen| Some(graph.edges()[chosen[OUT]?].1)).collect()
}

fn greedy(graph: &Graph, edges: &[usize]) -> Vec<[Option<usize>; 2]> {
    let mut chosen = vec![[None; 2]; graph.block_count()];
    let mut other_end: Vec<usize> = (0..graph.block_count()).collect();
    for &edge in edges {
        let (source, target) = graph.edges()[edge];
        if chosen[source][OUT].is_none() && chosen[target][IN].is_none() && other_end[source] != target {
            let (first, last) = (other_end[source], other_end[target]);
            (other_end[first], other_end[last]) = (last, first);
            (chosen[source][OUT], chosen[target][IN]) = (Some(edge), Some(edge));
        }
    }
    chosen
}

impl<'a> Paths<'a> {
    /// The source for [`OUT`], and the target for [`IN`].
    fn end(&self, edge: usize, side: usize) -> usize {
        <[usize; 2]>::from(self.graph.edges()[edge])[side]
    }

    fn holder(&self, edge: usize, side: usize) -> Option<usize> {
        self.chosen[self.end(edge, side)][side]
    }

    fn flip(&mut self, edge: usize) {
        let now = (self.holder(edge, OUT) != Some(edge)).then_some(edge);
        let (source, target) = self.graph.edges()[edge];
        (self.chosen[source][OUT], self.chosen[target][IN]) = (now, now);
        self.gain += if now.is_some() { self.weights[edge] } else { -self.weights[edge] };
        self.trial.push(edge);
    }

    fn undo_to(&mut self, length: usize) {
        while self.trial.len() > length {
            self.flip(self.trial[self.trial.len() - 1]);
            self.trial.truncate(self.trial.len() - 2);
        }
    }

    /// The chosen edges from the target of `edge` on, until they end or come back to its source.
    fn onward(&self, edge: usize) -> impl Iterator<Item = usize> {
        let next = move |&last: &usize| self.chosen[self.end(last, IN)][OUT].filter(|&next| next != edge);
        std::iter::successors(next(&edge), next).take(LONGEST_WALK)
    }

    /// `None` if the path is too long to tell.
    fn closes_ring(&self, edge: usize) -> Option<bool> {
        let (length, last) = self.onward(edge).fold((0, edge), |(length, _), next| (length + 1, next));
        (length < LONGEST_WALK).then(|| self.end(last, IN) == self.end(edge, OUT))
    }

    /// The other edges at one end of `edge`.
    fn alternatives(&self, edge: usize, side: usize) -> impl Iterator<Item = usize> + use<'a> {
        let (block, weights) = (self.end(edge, side), self.weights);
        let others = if side == OUT { self.graph.outgoing(block) } else { self.graph.incoming(block) };
        others.iter().copied().take(MOST_CHOICES).filter(move |&other| other != edge && weights[other] > 0)
    }

    /// The weight of `edge`, less that of the edge that holds its other end.
    fn net_weight(&self, edge: usize, free_side: usize) -> i64 {
        self.weights[edge] - self.holder(edge, free_side ^ 1).map_or(0, |holder| self.weights[holder])
    }

    /// What it costs to do without `edge`, once its ends have taken their best alternatives.
    fn loss(&self, edge: usize) -> i64 {
        let recovered =
            |side| self.alternatives(edge, side).map(|other| self.net_weight(other, side)).fold(0, i64::max);
        self.weights[edge] - recovered(OUT) - recovered(IN)
    }

    fn improve(&mut self, edge: usize) -> bool {
        self.trial.clear();
        self.gain = 0;
        self.holder(edge, OUT) != Some(edge) && self.attempt(edge, DEPTH)
    }

    /// Keeps the change only if it gains.
    fn attempt(&mut self, edge: usize, depth: usize) -> bool {
        let (length, gain) = (self.trial.len(), self.gain);
        self.force(edge, depth);
        if self.gain <= gain {
            self.undo_to(length);
        }
        self.gain > gain
    }

    /// Adds `edge` whatever that costs, and fills the ends that come free.
    fn force(&mut self, edge: usize, depth: usize) {
        let start = self.trial.len();
        let (leaving, entering) = (self.holder(edge, OUT), self.holder(edge, IN));
        // An edge between the same two blocks holds both ends.
        let mut evicted = [leaving, entering.filter(|_| entering != leaving), None];
        evicted.into_iter().flatten().for_each(|old| self.flip(old));
        self.flip(edge);
        match self.closes_ring(edge) {
            None => return self.undo_to(start),
            Some(true) => evicted[2] = self.onward(edge).min_by_key(|&other| self.loss(other)),
            Some(false) => {}
        }
        evicted[2].into_iter().for_each(|cut| self.flip(cut));
        for (old, side) in
            evicted.into_iter().flatten().filter(|_| depth > 0).flat_map(|old| [(old, OUT), (old, IN)])
        {
            for other in self.alternatives(old, side) {
                let is_promising = depth == DEPTH || self.net_weight(other, side) > 0;
                if is_promising && other != edge && self.holder(other, OUT) != Some(other) {
                    self.attempt(other, depth - 1);
                }
            }
        }
    }
}
