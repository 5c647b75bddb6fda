//! Makes a profile from recordings of a binary.

mod counts;
mod select;
mod tally;

use std::fmt;

use tally::Tally;

use super::add;
use super::binary::Binary;
use super::cluster::{Function, Profile};
use super::describe::{self, Described};
use super::recording::Recording;
use super::symbols::SymbolOrder;
use crate::diagnostic::{counted, quoted};
use crate::{Code, Diagnostic, Result, parallel};

/// Past this share of runs and jumps that the code cannot have made, it is other code. Hardware
/// makes a few; callgrind makes none.
const MOST_MISFITS: f64 = 0.1;

const HOW_TO_RECORD: &str = "record a longer run, and compile the hot files with -fbasic-block-address-map; \
    for callgrind, link without -z keep-text-section-prefix";

/// Adds up recordings of one binary.
///
/// ```
/// # #[cfg(feature = "harness")] {
/// # use profseal::harness::propeller::{Features, Program};
/// # let program = Program::generate(1, 1, 9);
/// # let (file, recorded) = (program.to_elf(Features::ALL), program.run(1, 100).to_callgrind());
/// # let stream = recorded.as_bytes();
/// use profseal::propeller::{Binary, Compiler, Generator, Recording};
///
/// // `file` has the bytes of `app`, and `stream` reads a recording of it.
/// let binary = Binary::open(&file)?;
/// let mut generator = Generator::new(&binary)?;
/// generator.add(&Recording::read(stream)?, b"app")?;
/// let clusters = generator.finish()?.profile.to_bytes(Compiler::Clang22);
/// assert!(clusters.starts_with(b"v1\nf main\nc 0"));
/// # }
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
pub struct Generator<'a> {
    binary: &'a Binary<'a>,
    tally: Tally<'a>,
}

/// What [`Generator`] made.
pub struct Generated {
    /// For the compiler.
    pub profile: Profile,
    /// For the linker.
    pub order: SymbolOrder,
    /// How much of the recordings was used. The unit is a run between two taken branches or, for
    /// callgrind, an instruction.
    pub used: u64,
    /// How much was not.
    pub dropped: Dropped,
    /// What the user should know.
    pub warnings: Vec<Diagnostic>,
}

/// The parts of recordings that a profile leaves out, by cause. It displays as a line for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "harness", derive(serde::Serialize))]
pub struct Dropped {
    /// In other files, such as libraries or the kernel.
    pub other_files: u64,
    /// In memory that no known file was mapped to.
    pub unknown_memory: u64,
    /// In code of the binary that its address map does not cover.
    pub unmapped_code: u64,
    /// Runs that were interrupted, or whose end is hidden.
    pub interrupted: u64,
    /// Runs and jumps that the code cannot have made.
    pub impossible: u64,
    /// Whole samples that the kernel lost while recording.
    pub lost_samples: u64,
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let causes = [
            (self.other_files, "in other files"),
            (self.unknown_memory, "in memory of no known file"),
            (self.unmapped_code, "in code without an address map"),
            (self.interrupted, "interrupted"),
            (self.impossible, "impossible in this code"),
            (self.lost_samples, "whole samples, lost while recording"),
        ];
        causes
            .iter()
            .filter(|cause| cause.0 > 0)
            .try_for_each(|(count, cause)| writeln!(f, "  dropped {count} {cause}"))
    }
}

impl<'a> Generator<'a> {
    /// Fails if the binary lacks something that a profile needs.
    pub fn new(binary: &'a Binary<'a>) -> Result<Self> {
        binary.require_graphs()?;
        if binary.image.is_relocatable() {
            return Err(Diagnostic::new(Code::WrongBinary, "the binary is an object file, which never ran")
                .with_help("pass the executable or the shared object that was profiled"));
        }
        Ok(Self { binary, tally: Tally::new(binary) })
    }

    /// Counts what `recording` saw of the binary. That is told by build id or, if either lacks one,
    /// by `file_name`. After an error the counts are of no use.
    pub fn add(&mut self, recording: &Recording, file_name: &[u8]) -> Result<()> {
        let is_ours = select::objects(recording, &self.binary.image, file_name)?;
        let before = (self.tally.fitting, self.tally.dropped.impossible);
        add(&mut self.tally.dropped.lost_samples, recording.lost_samples);
        for (object, is_ours) in recording.objects.iter().zip(is_ours) {
            match is_ours {
                true => self.tally.add(object, select::translation(object, &self.binary.image)),
                false if object.path.is_empty() => {
                    add(&mut self.tally.dropped.unknown_memory, object.weight())
                }
                false => add(&mut self.tally.dropped.other_files, object.weight()),
            }
        }
        let wrong =
            |message| Err(Diagnostic::new(Code::WrongBinary, message).with_help(select::PASS_THE_SAME));
        let is_exact = recording.objects.iter().any(|object| !object.executions.is_empty());
        if let Some(function) = self.tally.misfit.take().filter(|_| is_exact) {
            let name = quoted(self.binary.functions()[function].names[0]);
            return wrong(format!("a recorded jump in {name} is impossible in the binary's code"));
        }
        let (fitting, misfits) =
            ((self.tally.fitting - before.0) as f64, (self.tally.dropped.impossible - before.1) as f64);
        if misfits > MOST_MISFITS * (fitting + misfits) {
            let percent = 100.0 * misfits / (fitting + misfits);
            return wrong(format!(
                "{percent:.0}% of the recorded branches are impossible in the binary's code"
            ));
        }
        Ok(())
    }

    /// Lays out every function that ran.
    pub fn finish(self) -> Result<Generated> {
        let describe = |index: usize| {
            let seen = self.tally.functions[index].as_ref()?;
            let jumps: Vec<(usize, u64)> = seen.jumps.iter().map(|jump| (jump.source, jump.target)).collect();
            let cfg = self.binary.cfg(index, &jumps);
            let counts = counts::of(&cfg, seen);
            let clusters = vec![cfg.hot_cluster(&counts, |node| counts.blocks[node] > 0)];
            let lines = Function { clusters, counts: cfg.count_words(&counts), ..Function::default() };
            (lines.weight() > 0).then(|| Described::new(self.binary, index, &cfg, lines))
        };
        let mut described: Vec<Described> =
            parallel::map_range(self.tally.functions.len(), describe).into_iter().flatten().collect();
        let mut warnings: Vec<Diagnostic> =
            describe::tell_apart(self.binary, &mut described)?.into_iter().collect();
        if described.is_empty() {
            let message = format!(
                "nothing was recorded in the binary's {}",
                counted(self.binary.functions().len(), "mapped function")
            );
            return Err(warnings
                .pop()
                .unwrap_or_else(|| Diagnostic::new(Code::NoSamples, message).with_help(HOW_TO_RECORD)));
        }
        if described.iter().any(|one| one.function.hashes.is_empty()) {
            let message =
                "the address map has no block hashes, so matching this profile later needs this binary";
            warnings.push(
                Diagnostic::new(Code::NoAddressMap, message).with_help("compile with -mllvm -emit-bb-hash"),
            );
        }
        let order = describe::order(&described, self.tally.calls());
        let profile = Profile {
            comments: describe::with_build_id(&[], self.binary),
            functions: described.into_iter().map(|one| one.function).collect(),
        };
        Ok(Generated { profile, order, used: self.tally.used, dropped: self.tally.dropped, warnings })
    }
}
