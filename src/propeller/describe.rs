//! Turns a binary's functions and their counts into the lines of a profile.

use super::binary::{Binary, Cfg};
use super::cluster::{BlockCount, BlockId, Function, Name, clashing};
use super::map::Block;
use super::symbols::SymbolOrder;
use crate::diagnostic::{counted, quoted};
use crate::flow::{self, Call, Counts, Routine};
use crate::{Code, Diagnostic, Result};

/// A function's lines, and what the order of functions needs to know of it.
pub(super) struct Described {
    /// Among the binary's functions.
    pub index: usize,
    pub function: Function,
    pub routine: Routine,
    pub has_cold_part: bool,
}

impl Cfg<'_> {
    pub(super) fn id(&self, node: usize) -> BlockId {
        self.blocks[node].id.into()
    }

    /// One cluster, of the entry and the blocks that `is_hot` picks.
    pub(super) fn hot_cluster(&self, counts: &Counts, is_hot: impl Fn(usize) -> bool) -> Vec<BlockId> {
        let sizes: Vec<u32> = self.blocks.iter().map(|block| block.size).collect();
        let is_indirect: Vec<bool> = self.blocks.iter().map(|block| block.is(Block::INDIRECT)).collect();
        let order =
            flow::Code { graph: &self.graph, counts, sizes: &sizes, is_indirect: &is_indirect }.lay_out();
        order.into_iter().filter(|&node| node == 0 || is_hot(node)).map(|node| self.id(node)).collect()
    }

    /// Every block and edge, since LLVM's own matching takes a missing block for a changed one.
    pub(super) fn count_words(&self, counts: &Counts) -> Vec<BlockCount> {
        let edge = |&edge: &usize| (self.id(self.graph.edges()[edge].1), counts.edges[edge]);
        let word = |(node, &count)| BlockCount {
            id: self.id(node),
            count,
            edges: self.graph.outgoing(node).iter().map(edge).collect(),
        };
        counts.blocks.iter().enumerate().map(word).collect()
    }
}

impl Described {
    /// Gives `lines` the names and the hashes of function `index`.
    pub fn new(binary: &Binary, index: usize, cfg: &Cfg, lines: Function) -> Self {
        let hashed = cfg.blocks.iter().filter(|_| cfg.record.has_hashes());
        let function = Function {
            names: binary.functions()[index].names.iter().map(|&name| name.into()).collect(),
            hashes: hashed.map(|block| (block.id, block.hash)).collect(),
            ..lines
        };
        let placed: foldhash::HashSet<u32> = function.clusters.iter().flatten().map(|id| id.base).collect();
        let hot = || cfg.blocks.iter().filter(|block| placed.contains(&block.id));
        let weight = function.weight().try_into().unwrap_or(u64::MAX);
        let routine = Routine { size: hot().map(|block| u64::from(block.size)).sum(), weight };
        Self {
            index,
            has_cold_part: !placed.is_empty() && hot().count() < cfg.blocks.len(),
            function,
            routine,
        }
    }
}

/// Gives `m` lines to functions that share a name with another of the binary. Where no such line
/// tells two hot ones apart, one's layout would be forced on the other, so both are left out.
pub(super) fn tell_apart(binary: &Binary, described: &mut Vec<Described>) -> Result<Option<Diagnostic>> {
    let by_name = binary.by_name();
    let is_shared = |one: &&mut Described| one.function.names.iter().any(|name| by_name[&**name].len() > 1);
    let mut shared: Vec<&mut Described> = described.iter_mut().filter(is_shared).collect();
    let modules = binary.modules(&shared.iter().map(|one| one.index).collect::<Vec<_>>())?;
    shared
        .iter_mut()
        .zip(modules)
        .for_each(|(one, module)| one.function.module = module.or(one.function.module.take()));
    let mut clashes = clashing(described.iter().map(|one| &one.function)).into_iter();
    let left_out: Vec<Described> = described.extract_if(.., |_| clashes.next() == Some(true)).collect();
    Ok(left_out.first().map(|first| {
        let (count, name) = (counted(left_out.len(), "function"), quoted(first.function.name()));
        Diagnostic::new(
            Code::DuplicateFunction,
            format!("left out {count} whose names are not unique, such as {name}"),
        )
        .with_help("compile with -funique-internal-linkage-names, or with -gline-tables-only")
    }))
}

/// `calls` are between the binary's functions.
pub(super) fn order(described: &[Described], calls: impl Iterator<Item = Call>) -> SymbolOrder {
    let places: foldhash::HashMap<usize, usize> =
        described.iter().zip(0..).map(|(one, place)| (one.index, place)).collect();
    let local = |call: Call| {
        Some(Call { caller: *places.get(&call.caller)?, callee: *places.get(&call.callee)?, ..call })
    };
    let routines: Vec<Routine> = described.iter().map(|one| one.routine).collect();
    let order = flow::order_functions(&routines, &calls.filter_map(local).collect::<Vec<_>>());
    SymbolOrder::of(order.iter().map(|&place| (&described[place].function, described[place].has_cold_part)))
}

/// `comments`, with the build id of `binary` in place of any other. The upstream generator writes it so.
pub(super) fn with_build_id(comments: &[Name], binary: &Binary) -> Vec<Name> {
    const LABEL: &str = "#Profiled binary build ID: ";
    let own = binary.image.build_id().map(|id| format!("{LABEL}{}", hex::encode(id)).into_bytes().into());
    own.into_iter().chain(comments.iter().filter(|it| !it.starts_with(LABEL.as_bytes())).cloned()).collect()
}
