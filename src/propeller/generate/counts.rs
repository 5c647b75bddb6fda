//! Works out block and edge counts from arrivals and taken jumps.

use super::add;
use super::tally::Seen;
use crate::flow::Counts;
use crate::propeller::binary::Cfg;

/// Whatever arrives at a block without a jump fell through from the block before it. Subtracting at
/// the source instead would go wrong wherever a call does not return.
pub(super) fn of(cfg: &Cfg, seen: &Seen) -> Counts {
    let (blocks, graph) = (&cfg.record.blocks, &cfg.graph);
    let mut counts = Counts::zero(graph);
    let mut by_address: Vec<usize> = (0..blocks.len()).collect();
    by_address.sort_by_key(|&position| blocks[position].address);

    let mut jumped_in = vec![0; blocks.len()];
    for jump in &seen.jumps {
        // Empty blocks share an address with the next block, so only the edge tells which is meant.
        let from = by_address.partition_point(|&position| blocks[position].address < jump.target);
        let there =
            by_address[from..].iter().take_while(|&&position| blocks[position].address == jump.target);
        let edges = there
            .filter_map(|&target| Some((graph.edge(cfg.nodes[jump.source], cfg.nodes[target])?, target)));
        if let Some((edge, target)) = edges.max() {
            add(&mut counts.edges[edge], jump.count);
            add(&mut jumped_in[target], jump.count);
        }
    }

    let mut position = 0;
    for stacked in blocks.chunk_by(|a, b| a.address == b.address) {
        let positions = position..position + stacked.len();
        let mut flow = jumped_in[positions.clone()]
            .iter()
            .fold(seen.arrivals[positions.end - 1], |left, &jumps| left.saturating_sub(jumps));
        for position in positions {
            let node = cfg.nodes[position];
            if let Some(edge) = position.checked_sub(1).and_then(|before| graph.edge(cfg.nodes[before], node))
            {
                add(&mut counts.edges[edge], flow);
            }
            add(&mut flow, jumped_in[position]);
            add(&mut counts.blocks[node], if flow > 0 { flow } else { seen.resumptions[position] });
        }
        position += stacked.len();
    }
    counts
}
