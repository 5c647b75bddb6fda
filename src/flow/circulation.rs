//! The cheapest circulation near a given one.
//!
//! Every arc starts at its target, and each surplus is then sent to the nearest deficit. A profile is
//! wrong only here and there, so these searches are short, where a solver that starts from zero
//! crosses the whole graph for every path.
//!
//! A path carries only as much as takes one of its arcs to its target, so a long stretch would move in
//! many small steps. A large graph is therefore solved for the top bit of the targets first, and that
//! solution is mended for each further bit.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::graph::Groups;

/// From this many nodes on, it pays to solve bit by bit.
const FEWEST_TO_SCALE: usize = 4096;
/// A node with more steps takes turns with the others, so that a search need not try each case of a switch.
const STEPS_IN_A_TURN: usize = 128;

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
    /// Where among its steps its next search starts: a multiple of [`STEPS_IN_A_TURN`].
    bookmark: usize,
}

struct Solver<'a> {
    arcs: &'a [Arc],
    steps: Groups,
    /// How many low bits of the targets are left out for now.
    shift: u32,
    flows: Vec<i64>,
    nodes: Vec<Node>,
    searches: usize,
    settled: Vec<usize>,
    /// Nodes at the distance that the search has reached, which need no sorting, with the turns that each has had.
    level: Vec<(usize, usize)>,
    farther: BinaryHeap<Reverse<(i64, usize)>>,
}

/// The targets must add up to less than 2^62.
pub(super) fn solve(nodes: usize, arcs: &[Arc]) -> Circulation {
    let largest = arcs.iter().map(|arc| arc.target).fold(1, i64::max);
    let shift = if nodes < FEWEST_TO_SCALE { 0 } else { largest.ilog2() };
    let mut solver = Solver {
        arcs,
        steps: Groups::new(nodes, arcs.iter().flat_map(|arc| arc.ends)),
        shift,
        flows: arcs.iter().map(|arc| arc.target >> shift).collect(),
        nodes: vec![Node::default(); nodes],
        searches: 0,
        settled: Vec::new(),
        level: Vec::new(),
        farther: BinaryHeap::new(),
    };
    solver.balance();
    while solver.shift > 0 {
        solver.add_bit();
        solver.balance();
    }
    Circulation { flows: solver.flows, potentials: solver.nodes.iter().map(|node| node.potential).collect() }
}

impl Solver<'_> {
    /// Doubles each flow, and moves it as little as keeps it the best at the present potentials.
    fn add_bit(&mut self) {
        self.shift -= 1;
        for (arc, flow) in self.arcs.iter().zip(&mut self.flows) {
            let rise = self.nodes[arc.ends[1]].potential - self.nodes[arc.ends[0]].potential;
            let target = arc.target >> self.shift;
            let least = if rise > -arc.lower { target } else { 0 };
            let most = if rise < arc.raise { target } else { i64::MAX };
            *flow = (2 * *flow).clamp(least, most);
        }
    }

    fn balance(&mut self) {
        for (arc, flow) in self.arcs.iter().zip(&self.flows) {
            self.nodes[arc.ends[0]].surplus -= flow;
            self.nodes[arc.ends[1]].surplus += flow;
        }
        // Taking the nodes in order would push one wave of surplus through the graph, and every search
        // would have to cross what the wave had left behind. Reversed bits spread the work out.
        let nodes = self.nodes.len();
        let bits = nodes.next_power_of_two().trailing_zeros().max(1);
        let scattered = (0..1usize << bits).map(|number| number.reverse_bits() >> (usize::BITS - bits));
        for source in scattered.filter(|&node| node < nodes) {
            while self.nodes[source].surplus > 0 {
                let sink = self.nearest_deficit(source);
                self.send(source, sink);
            }
        }
    }

    /// The cost of a unit along `step`, and how many units have that cost.
    fn offer(&self, step: Step) -> (i64, i64) {
        let (arc, flow) = (&self.arcs[step / 2], self.flows[step / 2]);
        let target = arc.target >> self.shift;
        match step % 2 {
            0 if flow < target => (-arc.lower, target - flow),
            0 => (arc.raise, i64::MAX),
            _ if flow > target => (-arc.raise, flow - target),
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
        self.level.push((source, 0));
        (self.nodes[source].search, self.nodes[source].distance) = (self.searches, 0);
        let (mut distance, mut next) = (0, 0);
        let sink = 'search: loop {
            let (node, turns) = if let Some(&waiting) = self.level.get(next) {
                next += 1;
                waiting
            } else {
                let Reverse((queued, node)) = self.farther.pop().expect("zero flow is always possible");
                if queued > self.nodes[node].distance {
                    continue;
                }
                distance = queued;
                if self.nodes[node].surplus < 0 {
                    break node;
                }
                (node, 0)
            };
            let turn = self.take_turn(node, turns);
            let base = distance + self.nodes[node].potential;
            for &step in &self.steps.get(node)[turn] {
                let ((cost, room), end) = (self.offer(step), self.start(step ^ 1));
                let other = &mut self.nodes[end];
                let through = base + cost - other.potential;
                if room == 0 || (other.search == self.searches && other.distance <= through) {
                    continue;
                }
                (other.search, other.distance, other.reached_by) = (self.searches, through, step);
                match (through == distance, other.surplus < 0) {
                    (true, true) => break 'search end,
                    (true, false) => self.level.push((end, 0)),
                    (false, _) => self.farther.push(Reverse((through, end))),
                }
            }
        };
        for &node in &self.settled {
            self.nodes[node].potential += self.nodes[node].distance - distance;
        }
        sink
    }

    /// Which of the steps of `node` to try now. It starts where the last search found its way, and goes round.
    fn take_turn(&mut self, node: usize, turns: usize) -> Range<usize> {
        let (steps, bookmark) = (self.steps.get(node).len(), &mut self.nodes[node].bookmark);
        if turns == 0 {
            self.settled.push(node);
        } else {
            *bookmark = Some(*bookmark + STEPS_IN_A_TURN).filter(|&next| next < steps).unwrap_or(0);
        }
        if (turns + 1) * STEPS_IN_A_TURN < steps {
            self.level.push((node, turns + 1));
        }
        *bookmark..steps.min(*bookmark + STEPS_IN_A_TURN)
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
            if let steps = self.steps.get(node)
                && steps.len() > STEPS_IN_A_TURN
            {
                let place = steps.partition_point(|&other| other < step);
                self.nodes[node].bookmark = place - place % STEPS_IN_A_TURN;
            }
        }
        self.nodes[source].surplus -= amount;
        self.nodes[sink].surplus += amount;
    }
}
