//! The case that Propeller's properties are about, and the steps that they share.

use arbitrary::{Arbitrary, Unstructured};
use bstr::ByteSlice;

use super::encode::Features;
use super::program::Program;
use super::recordings::{PerfFile, branch_stacks};
use super::run::Run;
use crate::propeller::{Binary, Compiler, Generator, Profile, Recording};
use crate::{Diagnostic, Result, inspect};

/// A program, a run of it, and a later version.
#[derive(Debug)]
pub(super) struct Case {
    pub program: Program,
    pub edited: Program,
    pub seed: u64,
    pub features: Features,
    stack_depth: usize,
}

impl<'a> Arbitrary<'a> for Case {
    fn arbitrary(u: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let (seed, functions, blocks) = (u.arbitrary()?, u.int_in_range(1..=5)?, u.int_in_range(1..=24)?);
        let program = Program::generate(seed, functions, blocks);
        let features = Features { hashes: u.ratio(3, 4)?, successors: u.arbitrary()? };
        Ok(Self {
            edited: program.edited(u.arbitrary()?, u.int_in_range(1..=12)?),
            program,
            seed,
            features,
            stack_depth: u.int_in_range(2..=32)?,
        })
    }
}

impl Case {
    pub fn drawn(bytes: &[u8]) -> Self {
        Self::arbitrary(&mut Unstructured::new(bytes)).expect("any bytes make a case")
    }

    pub fn run(&self, blocks: usize) -> Run {
        self.program.run(self.seed, blocks)
    }

    /// Samples that name no mapping, and so have the program's own addresses.
    fn perf_file(&self, run: &Run) -> PerfFile {
        let mut file = PerfFile::default();
        for (stack, time) in branch_stacks(&run.branches, self.stack_depth).zip(1..) {
            file.sample(time ^ 1, 7, &stack);
            (time % 5 == 0).then(|| file.end_round());
        }
        file
    }

    pub fn recordings(&self, run: &Run) -> [Vec<u8>; 5] {
        let mut perf = self.perf_file(run);
        [
            run.to_callgrind().into(),
            run.to_perf_script(self.stack_depth).into(),
            perf.to_file(),
            perf.to_pipe(),
            perf.compress().to_file(),
        ]
    }
}

pub(super) fn profile_of(binary: &Binary, recording: &[u8]) -> Result<Profile> {
    let mut generator = Generator::new(binary)?;
    generator.add(&Recording::read(recording)?, b"app")?;
    Ok(generator.finish()?.profile)
}

pub(super) fn failed(error: Diagnostic) -> String {
    error.to_string()
}

/// `check --binary` must pass it.
pub(super) fn applies(profile: &Profile, binary: &[u8]) -> Result<(), String> {
    let text = profile.to_bytes(Compiler::Clang22);
    let report = inspect::check_with(&text, &inspect::Options { binary: Some(binary), ..Default::default() });
    if report.passed() { Ok(()) } else { Err(format!("{}\nin:\n{}", report.findings[0], text.as_bstr())) }
}
