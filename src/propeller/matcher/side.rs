//! Looks along edges or against them with the same code.

use super::likeness::MOST_NEIGHBOURS;
use crate::flow::Graph;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Successors,
    Predecessors,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Successors, Self::Predecessors];

    pub fn pick<T>(self, for_successors: T, for_predecessors: T) -> T {
        if self == Self::Successors { for_successors } else { for_predecessors }
    }

    pub fn of(self, graph: &Graph, block: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        let edges = if self == Self::Successors { graph.outgoing(block) } else { graph.incoming(block) };
        edges.iter().map(move |&edge| self.pick(graph.edges()[edge].1, graph.edges()[edge].0))
    }

    pub fn edge(self, graph: &Graph, block: usize, neighbour: usize) -> Option<usize> {
        graph.edge(self.pick(block, neighbour), self.pick(neighbour, block))
    }

    pub fn is_two_steps(self, graph: &Graph, block: usize, far: usize) -> bool {
        self.of(graph, block).take(MOST_NEIGHBOURS).any(|between| self.edge(graph, between, far).is_some())
    }
}
