//! What a profiler saw, added up by file and address. It needs no binary, and its size follows the
//! number of distinct branches.

mod callgrind;
mod perf;
mod script;
mod stacks;
mod text;

use std::io::{BufReader, Read};

use super::cluster::Name;
use crate::{Code, Diagnostic, Result, signature};

/// A `perf.data`, the text of `perf script`, or callgrind's output.
///
/// ```
/// // Two branches, the newest first, show one run between them.
/// let recording = profseal::propeller::Recording::read("0x30/0x40/P/-/-/0 0x10/0x20/P/-/-/0\n".as_bytes())?;
/// assert_eq!(recording.objects[0].runs, [(0x20, 0x30, 1)]);
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recording {
    /// The files in which something ran.
    pub objects: Vec<Object>,
    /// The samples that the kernel had no room for.
    pub lost_samples: u64,
}

/// What ran in one file. The lists are sorted, and have each key once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object {
    /// As the profiled machine had it. It is empty for [`Addresses::Runtime`].
    pub path: Name,
    /// Without trailing zeros, and empty if unknown.
    pub build_id: Vec<u8>,
    /// What the numbers in the lists are.
    pub addresses: Addresses,
    /// Taken jumps, calls and returns within the file: from, to, and how often.
    pub branches: Vec<(u64, u64, u64)>,
    /// Stretches that ran without a taken branch: the first instruction, the last, and how often.
    pub runs: Vec<(u64, u64, u64)>,
    /// Exact counts of instructions, which stand in for runs.
    pub executions: Vec<(u64, u64)>,
    /// Runs that start here and end in another file, as when the kernel interrupts them.
    pub broken_runs: u64,
}

/// How a recording names places in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Addresses {
    /// As they were in memory, since no known file was there.
    #[default]
    Runtime,
    /// By offset in the file.
    FileOffsets,
    /// As in the symbol table.
    Linked,
    /// By distance from this symbol, since the kernel moves itself.
    FromSymbol(Name),
}

impl Object {
    /// How much ran in it: runs, or for callgrind, instructions.
    pub fn weight(&self) -> u64 {
        let counts = self.runs.iter().map(|run| run.2).chain(self.executions.iter().map(|it| it.1));
        counts.fold(self.broken_runs, u64::saturating_add)
    }
}

impl Recording {
    /// Reads `stream` once, and tells its kind by its content.
    pub fn read(mut stream: impl Read) -> Result<Self> {
        const OPENING: u64 = 4096;
        const BUFFER: usize = 256 << 10;
        let mut opening = Vec::new();
        stream.by_ref().take(OPENING).read_to_end(&mut opening)?;
        let whole = BufReader::with_capacity(BUFFER, opening.chain(stream));
        if opening.is_empty() {
            Err(Diagnostic::new(Code::EmptyFile, "the recording is empty"))
        } else if perf::recognizes(&opening) {
            perf::read(whole)
        } else if callgrind::recognizes(&opening) {
            callgrind::read(whole)
        } else {
            signature::foreign_file(&opening, "a recording").map_or_else(|| script::read(whole), Err)
        }
    }
}

/// A build id as recordings keep it: at most 20 bytes, with no telling its zeros from padding.
pub(super) fn comparable_build_id(id: &[u8]) -> Vec<u8> {
    let id = &id[..id.len().min(20)];
    id[..id.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)].into()
}

/// Sorts `counts` by their first two numbers, and adds up those that agree in them.
fn summed(counts: impl Iterator<Item = (u64, u64, u64)>) -> Vec<(u64, u64, u64)> {
    let mut counts: Vec<_> = counts.collect();
    counts.sort_unstable();
    counts.dedup_by(|later, kept| {
        let is_same = (later.0, later.1) == (kept.0, kept.1);
        kept.2 = kept.2.saturating_add(if is_same { later.2 } else { 0 });
        is_same
    });
    counts
}
