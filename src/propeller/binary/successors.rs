//! Derives the edges of a function from its code, where the address map has none.

use std::collections::BTreeSet;

use super::image::Image;
use super::map::{Block, Record};

/// Blocks by address. Those of one address keep their order.
struct Starts<'a> {
    blocks: &'a [Block],
    sorted: Vec<usize>,
}

impl Starts<'_> {
    /// The block that a jump from `source` to `address` means.
    ///
    /// Empty blocks share the address of the next one. An empty block that nothing falls into must be
    /// the target of some jump, and that is seldom a jump back.
    fn target(&self, source: usize, address: u64) -> Option<usize> {
        let from = self.sorted.partition_point(|&block| self.blocks[block].address < address);
        let to = self.sorted.partition_point(|&block| self.blocks[block].address <= address);
        let (first, last) = (*self.sorted[from..to].first()?, self.sorted[to - 1]);
        let falls = |block: usize| self.blocks[block].is(Block::FALLS_THROUGH);
        let wants_jump = source < first && !falls(first - 1) && falls(first);
        Some(if wants_jump { first } else { last }).filter(|&target| target != 0)
    }
}

/// The edges between positions in `record.blocks`. `recorded` has indirect jumps that were seen to happen.
pub(super) fn derive(image: &Image, record: &Record, recorded: &[(usize, u64)]) -> Vec<(usize, usize)> {
    let blocks = &record.blocks[..];
    let mut starts = Starts { blocks, sorted: (0..blocks.len()).collect() };
    starts.sorted.sort_by_key(|&block| blocks[block].address);
    let indirect: Vec<usize> = (0..blocks.len()).filter(|&block| blocks[block].is(Block::INDIRECT)).collect();

    let (mut edges, mut references) = (Vec::new(), Vec::new());
    for (position, block) in blocks.iter().enumerate() {
        for instruction in image.instructions(block) {
            let target = image.direct_target(&instruction).filter(|_| !instruction.is_call_near());
            edges.extend(target.and_then(|address| Some((position, starts.target(position, address)?))));
            references.extend(
                image.data_address(&instruction).filter(|_| !indirect.is_empty()).map(|at| (position, at)),
            );
        }
        if block.is(Block::FALLS_THROUGH) && position + 1 < blocks.len() {
            edges.push((position, position + 1));
        }
    }
    edges.extend(table_edges(image, &starts, &indirect, &references));
    let seen = recorded.iter().filter(|(source, _)| blocks[*source].is(Block::INDIRECT));
    edges.extend(seen.filter_map(|&(source, address)| Some((source, starts.target(source, address)?))));

    // What still has no way in belongs to a table that could not be read.
    let mut is_entered = vec![false; blocks.len()];
    edges.iter().for_each(|&(source, target)| is_entered[target] |= source != target);
    let is_orphan = |&block: &usize| !is_entered[block] && !blocks[block].is(Block::LANDING_PAD);
    for orphan in (1..blocks.len()).filter(is_orphan) {
        let nearest = indirect.partition_point(|&jump| jump < orphan).saturating_sub(1);
        edges.extend(indirect.get(nearest).map(|&jump| (jump, orphan)));
    }
    edges
}

/// A jump uses the table that its own block names. If it names none, the address was loaded earlier,
/// and it may be any table that no jump names.
fn table_edges(
    image: &Image,
    starts: &Starts,
    indirect: &[usize],
    references: &[(usize, u64)],
) -> Vec<(usize, usize)> {
    let addresses: BTreeSet<u64> = references.iter().map(|reference| reference.1).collect();
    let table = |start: u64| {
        let end = addresses.range(start..).nth(1).copied().unwrap_or(u64::MAX);
        let entries = |width: usize, read: &dyn Fn(u64) -> Option<u64>| -> BTreeSet<usize> {
            (start..end).step_by(width).map_while(|at| starts.target(0, read(at)?)).collect()
        };
        let absolute = entries(8, &|at| image.pointer_at(at));
        if absolute.is_empty() { entries(4, &|at| image.offset_at(at, start)) } else { absolute }
    };
    let tables: foldhash::HashMap<u64, BTreeSet<usize>> = addresses
        .iter()
        .map(|&start| (start, table(start)))
        .filter(|(_, targets)| !targets.is_empty())
        .collect();
    let own_table = |&jump: &usize| {
        let own = references[..references.partition_point(|it| it.0 <= jump)]
            .iter()
            .rev()
            .take_while(|it| it.0 == jump);
        own.map(|reference| reference.1).find(|address| tables.contains_key(address))
    };
    let owned: Vec<Option<u64>> = indirect.iter().map(own_table).collect();
    let named: BTreeSet<u64> = owned.iter().flatten().copied().collect();
    let union = |has: &dyn Fn(&u64) -> bool| -> BTreeSet<usize> {
        tables.iter().filter(|(start, _)| has(start)).flat_map(|(_, targets)| targets).copied().collect()
    };
    let others = Some(union(&|start| !named.contains(start)))
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| union(&|_| true));
    let targets = |own: Option<u64>| own.map_or(&others, |start| &tables[&start]);
    indirect
        .iter()
        .zip(owned)
        .flat_map(|(&jump, own)| targets(own).iter().map(move |&target| (jump, target)))
        .collect()
}
