//! Cluster profiles, which tell clang how to order the blocks of each function.

mod dialect;
mod quirk;
mod read;
mod words;
mod write;

use std::fmt;

use foldhash::HashMap;
use smallvec::SmallVec;

pub(crate) use dialect::recognizes;
pub(crate) use quirk::audit;
pub(crate) use read::Parsed;
pub use write::Compiler;

/// Marks a line that clang 22 would refuse, kept as a comment.
const LATER: &[u8] = b"# profseal: ";

/// A symbol or a path, which need not be UTF-8.
pub type Name = Box<[u8]>;

/// A cluster profile.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// The comment lines before the first function.
    pub comments: Vec<Name>,
    /// In the order of the file.
    pub functions: Vec<Function>,
}

/// How a cluster profile is spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `!NAME` and `!!0 1 2`.
    V0,
    /// What clang reads.
    V1,
    /// The matching RFC's `V1` header, `w` lines and decimal hashes, which no compiler reads.
    Rfc,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V0 => "v0",
            Self::V1 => "v1",
            Self::Rfc => "RFC",
        })
    }
}

/// What a profile says of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// Its name, then any aliases. There is at least one.
    pub names: Vec<Name>,
    /// The source file that it must be in.
    pub module: Option<Name>,
    /// Tells local functions of one name apart, in compilers after clang 22.
    pub guid: Option<u64>,
    /// Paths to copy: the first block stays, and the others are cloned along that edge.
    pub clone_paths: Vec<Vec<u32>>,
    /// Each becomes a section. Blocks in none are cold.
    pub clusters: Vec<Vec<BlockId>>,
    /// Each block at most once.
    pub counts: Vec<BlockCount>,
    /// Block ids and their hashes, each block at most once.
    pub hashes: Vec<(u32, u64)>,
    /// Places that a prefetch may name.
    pub prefetch_targets: Vec<Site>,
    /// Prefetches to insert, in compilers after clang 22.
    pub prefetch_hints: Vec<PrefetchHint>,
    /// The comment lines up to the next function.
    pub comments: Vec<Name>,
}

/// A block, or one of its copies. It displays as `7` or `7.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId {
    /// The compiler's id of the block.
    pub base: u32,
    /// Which copy, or 0 for the original.
    pub clone: u32,
}

impl From<u32> for BlockId {
    fn from(base: u32) -> Self {
        Self { base, clone: 0 }
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.clone == 0 { write!(f, "{}", self.base) } else { write!(f, "{}.{}", self.base, self.clone) }
    }
}

/// How often a block ran, and where it went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockCount {
    /// The block.
    pub id: BlockId,
    /// Its count.
    pub count: u64,
    /// Its successors, each at most once, with the counts of the edges.
    pub edges: SmallVec<[(BlockId, u64); 2]>,
}

/// A place in a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The block.
    pub block: BlockId,
    /// After this many of its calls.
    pub call: u32,
}

/// A prefetch of code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrefetchHint {
    /// Where it stands.
    pub site: Site,
    /// The function that it fetches from.
    pub function: Name,
    /// What it fetches.
    pub target: Site,
}

impl Function {
    /// Its first name.
    pub fn name(&self) -> &[u8] {
        &self.names[0]
    }

    /// The sum of its block counts.
    pub fn weight(&self) -> u128 {
        self.counts.iter().map(|block| u128::from(block.count)).sum()
    }

    /// Every block that a line names, some more than once.
    pub(crate) fn mentioned_blocks(&self) -> impl Iterator<Item = u32> {
        let counted =
            self.counts.iter().flat_map(|block| block.edges.iter().map(|edge| edge.0).chain([block.id]));
        let placed = self
            .clusters
            .iter()
            .flatten()
            .copied()
            .chain(self.prefetch_targets.iter().map(|site| site.block));
        let plain = self.hashes.iter().map(|hash| hash.0).chain(self.clone_paths.iter().flatten().copied());
        placed.chain(counted).map(|id| id.base).chain(plain)
    }
}

/// The compiler compares paths without a leading `./`.
pub(crate) fn without_dots(mut path: &[u8]) -> &[u8] {
    while let Some(rest @ [_, ..]) = path.strip_prefix(b"./") {
        path = rest;
    }
    path
}

/// For each of `functions`, whether clang 22 could take another's lines for its own: they share a name,
/// and `m` lines do not keep them apart.
pub(crate) fn clashing<'a>(functions: impl Iterator<Item = &'a Function> + Clone) -> Vec<bool> {
    let keys = |function: &'a Function| {
        let names: foldhash::HashSet<&[u8]> = function.names.iter().map(|name| &**name).collect();
        names.into_iter().map(|name| (name, function.module.as_deref().map(without_dots)))
    };
    let (mut by_name, mut by_key): (HashMap<&[u8], usize>, HashMap<_, usize>) = Default::default();
    for key in functions.clone().flat_map(keys) {
        *by_name.entry(key.0).or_default() += 1;
        *by_key.entry(key).or_default() += 1;
    }
    let clashes =
        |key @ (name, _)| by_key[&key] > 1 || (by_name[name] > 1 && by_key.contains_key(&(name, None)));
    functions.map(|function| keys(function).any(clashes)).collect()
}
