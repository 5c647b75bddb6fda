//! A directed graph whose nodes and edges are numbers.

/// A control-flow graph. Block 0 is the entry, and edges keep the order in which they were given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    edges: Vec<(usize, usize)>,
    outgoing: Groups,
    incoming: Groups,
}

/// How often each block and each edge of a [`Graph`] ran.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// By block.
    pub blocks: Vec<u64>,
    /// By edge.
    pub edges: Vec<u64>,
}

impl Counts {
    /// Nothing ran.
    pub fn zero(graph: &Graph) -> Self {
        Self { blocks: vec![0; graph.block_count()], edges: vec![0; graph.edges.len()] }
    }
}

impl Graph {
    /// Panics if an edge names a block that is not below `blocks`.
    pub fn new(blocks: usize, edges: Vec<(usize, usize)>) -> Self {
        let outgoing = Groups::new(blocks, edges.iter().map(|edge| edge.0));
        let incoming = Groups::new(blocks, edges.iter().map(|edge| edge.1));
        Self { edges, outgoing, incoming }
    }

    /// The number of blocks.
    pub fn block_count(&self) -> usize {
        self.outgoing.starts.len() - 1
    }

    /// The source and target of each edge.
    pub fn edges(&self) -> &[(usize, usize)] {
        &self.edges
    }

    /// The edges that leave `block`.
    pub fn outgoing(&self, block: usize) -> &[usize] {
        self.outgoing.get(block)
    }

    /// The edges that reach `block`.
    pub fn incoming(&self, block: usize) -> &[usize] {
        self.incoming.get(block)
    }

    /// The targets of [`outgoing`](Self::outgoing).
    pub fn successors(&self, block: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.outgoing(block).iter().map(|&edge| self.edges[edge].1)
    }

    /// The sources of [`incoming`](Self::incoming).
    pub fn predecessors(&self, block: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.incoming(block).iter().map(|&edge| self.edges[edge].0)
    }

    /// The first edge from `source` to `target`.
    pub fn edge(&self, source: usize, target: usize) -> Option<usize> {
        let (outgoing, incoming) = (self.outgoing(source), self.incoming(target));
        let fewer = if outgoing.len() <= incoming.len() { outgoing } else { incoming };
        fewer.iter().copied().find(|&edge| self.edges[edge] == (source, target))
    }

    /// The blocks that the entry reaches, each before its successors unless a loop leads back.
    pub fn reverse_postorder(&self) -> Vec<usize> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.block_count()]);
        let mut path = Vec::new();
        if let Some(entry) = is_seen.first_mut() {
            *entry = true;
            path.push((0, self.successors(0)));
        }
        while let Some((block, successors)) = path.last_mut() {
            if let Some(next) = successors.find(|&next| !is_seen[next]) {
                is_seen[next] = true;
                path.push((next, self.successors(next)));
            } else {
                order.push(*block);
                path.pop();
            }
        }
        order.reverse();
        order
    }
}

/// For each key, the positions at which a sequence has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Groups {
    starts: Vec<usize>,
    positions: Vec<usize>,
}

impl Groups {
    pub fn new(keys: usize, sequence: impl Iterator<Item = usize> + Clone) -> Self {
        // Shifted by one, so that filling a group leaves the start of the next in its place.
        let mut starts = vec![0; keys + 2];
        sequence.clone().for_each(|key| starts[key + 2] += 1);
        (2..keys + 2).for_each(|key| starts[key] += starts[key - 1]);
        let mut positions = vec![0; starts.pop().unwrap_or_default()];
        for (position, key) in sequence.enumerate() {
            positions[starts[key + 1]] = position;
            starts[key + 1] += 1;
        }
        Self { starts, positions }
    }

    pub fn get(&self, key: usize) -> &[usize] {
        &self.positions[self.starts[key]..self.starts[key + 1]]
    }
}
