//! The cheapest circulation near a given one.
//!
//! Every arc starts at its target, and each surplus is then sent to the nearest deficit. A profile is
//! wrong only here and there, so these searches are short, where a solver that starts from zero
//! crosses the whole graph for every path.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::Groups;

/// Its flow is never negative, and costs `raise` a unit above `target` and `lower` a unit below.
pub(super) struct Arc {
    pub ends: [usize; 2],
    pub target: i64,
    pub raise: i64,
    pub lower: i64,
}

pub(super) struct Circulation {
    pub flows: Vec<i64>,
    /// No change of an arc's flow costs less than the potential that it gains.
    pub potentials: Vec<i64>,
}

/// One way along an arc: `2 * arc` is forward, which raises its flow, and the next number backward.
type Step = usize;

#[derive(Clone, Copy, Default)]
struct Node {
    surplus: i64,
    potential: i64,
    /// The next two hold only if this is the current search.
    search: usize,
    distance: i64,
    reached_by: Step,
}

struct Solver<'a> {
    arcs: &'a [Arc],
    steps: Groups,
    flows: Vec<i64>,
    nodes: Vec<Node>,
    searches: usize,
    settled: Vec<usize>,
    /// Nodes at the distance that the search has reached, which need no sorting.
    level: Vec<usize>,
    farther: BinaryHeap<Reverse<(i64, usize)>>,
}

/// The targets must add up to less than 2^62.
pub(super) fn solve(nodes: usize, arcs: &[Arc]) -> Circulation {
    let mut solver = Solver {
        arcs,
        steps: Groups::new(nodes, arcs.iter().flat_map(|arc| arc.ends)),
        flows: arcs.iter().map(|arc| arc.target).collect(),
        nodes: vec![Node::default(); nodes],
        searches: 0,
        settled: Vec::new(),
        level: Vec::new(),
        farther: BinaryHeap::new(),
    };
    for arc in arcs {
        solver.nodes[arc.ends[0]].surplus -= arc.target;
        solver.nodes[arc.ends[1]].surplus += arc.target;
    }
    // Taking the nodes in order would push one wave of surplus through the graph, and every search
    // would have to cross what the wave had left behind. Reversed bits spread the work out.
    let bits = nodes.next_power_of_two().trailing_zeros().max(1);
    let scattered = (0..1usize << bits).map(|number| number.reverse_bits() >> (usize::BITS - bits));
    for source in scattered.filter(|&node| node < nodes) {
        while solver.nodes[source].surplus > 0 {
            let sink = solver.nearest_deficit(source);
            solver.send(source, sink);
        }
    }
    Circulation { flows: solver.flows, potentials: solver.nodes.iter().map(|node| node.potential).collect() }
}

impl Solver<'_> {
    /// The cost of a unit along `step`, and how many units have that cost.
    fn offer(&self, step: Step) -> (i64, i64) {
        let (arc, flow) = (&self.arcs[step / 2], self.flows[step / 2]);
        match step % 2 {
            0 if flow < arc.target => (-arc.lower, arc.target - flow),
            0 => (arc.raise, i64::MAX),
            _ if flow > arc.target => (-arc.raise, flow - arc.target),
            _ => (arc.lower, flow),
        }
    }

    fn start(&self, step: Step) -> usize {
        self.arcs[step / 2].ends[step % 2]
    }

    /// Dijkstra's search. It then moves the potentials so that the path that it found costs nothing.
    fn nearest_deficit(&mut self, source: usize) -> usize {
        self.searches += 1;
        self.settled.clear();
        self.farther.clear();
        self.level.clear();
        self.level.push(source);
        (self.nodes[source].search, self.nodes[source].distance) = (self.searches, 0);
        let (mut distance, mut next) = (0, 0);
        let sink = 'search: loop {
            let node = if let Some(&node) = self.level.get(next) {
                next += 1;
                node
            } else {
                let Reverse((queued, node)) = self.farther.pop().expect("zero flow is always possible");
                if queued > self.nodes[node].distance {
                    continue;
                }
                distance = queued;
                if self.nodes[node].surplus < 0 {
                    break node;
                }
                node
            };
            self.settled.push(node);
            let base = distance + self.nodes[node].potential;
            for &step in self.steps.get(node) {
                let ((cost, room), end) = (self.offer(step), self.start(step ^ 1));
                let other = &mut self.nodes[end];
                let through = base + cost - other.potential;
                if room == 0 || (other.search == self.searches && other.distance <= through) {
                    continue;
                }
                (other.search, other.distance, other.reached_by) = (self.searches, through, step);
                match (through == distance, other.surplus < 0) {
                    (true, true) => break 'search end,
                    (true, false) => self.level.push(end),
                    (false, _) => self.farther.push(Reverse((through, end))),
                }
            }
        };
        for &node in &self.settled {
            self.nodes[node].potential += self.nodes[node].distance - distance;
        }
        sink
    }

    fn send(&mut self, source: usize, sink: usize) {
        let mut amount = self.nodes[source].surplus.min(-self.nodes[sink].surplus);
        let mut node = sink;
        while node != source {
            let step = self.nodes[node].reached_by;
            (amount, node) = (amount.min(self.offer(step).1), self.start(step));
        }
        node = sink;
        while node != source {
            let step = self.nodes[node].reached_by;
            self.flows[step / 2] += if step.is_multiple_of(2) { amount } else { -amount };
            node = self.start(step);
        }
        self.nodes[source].surplus -= amount;
        self.nodes[sink].surplus += amount;
    }
}
