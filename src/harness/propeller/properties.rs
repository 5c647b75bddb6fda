//! The laws of Propeller's readers, its generator and its matcher.

use std::collections::BTreeSet;
use std::io::Read;

use arbitrary::{Arbitrary, Unstructured};
use bstr::ByteSlice;

use super::encode::{Features, encode_record, executable};
use super::program::Program;
use super::recordings::{PerfFile, branch_stacks};
use super::run::{Run, counts_of};
use super::{certificate, flows};
use crate::flow::Counts;
use crate::harness::property::{Checked, Property, Reach, over, same};
use crate::propeller::cluster::Function;
use crate::propeller::matcher::Outcome;
use crate::propeller::{Binary, Compiler, Generator, Matched, Matcher, Profile, Recording, SymbolOrder, map};
use crate::{Code, Diagnostic, Result, Severity, inspect};

pub(super) const PROPERTIES: &[Property] = &[
    Property { name: "propeller_clusters", floor: 30, check: clusters, example: cluster_example },
    Property { name: "propeller_address_map", floor: 30, check: address_map, example: map_example },
    Property { name: "propeller_recording", floor: 30, check: recording, example: recording_example },
    Property { name: "propeller_generate", floor: 90, check: generate, example: <[u8]>::to_vec },
    Property { name: "propeller_match", floor: 60, check: matching, example: <[u8]>::to_vec },
    Property { name: "flow_inference", floor: 70, check: flows::inference, example: <[u8]>::to_vec },
    Property { name: "flow_layout", floor: 70, check: flows::layout, example: <[u8]>::to_vec },
];

/// A program, a run of it, and a later version.
#[derive(Debug)]
struct Case {
    program: Program,
    edited: Program,
    seed: u64,
    features: Features,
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
    fn drawn(bytes: &[u8]) -> Self {
        Self::arbitrary(&mut Unstructured::new(bytes)).expect("any bytes make a case")
    }

    fn run(&self, blocks: usize) -> Run {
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

    fn recordings(&self, run: &Run) -> [Vec<u8>; 5] {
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

/// Half of the time, changes one byte of `file` or cuts it there.
fn damaged(mut file: Vec<u8>, bytes: &[u8]) -> Vec<u8> {
    if let &[.., choice, value, high, low] = bytes {
        let at = usize::from(u16::from_be_bytes([high, low])) % file.len();
        match choice % 4 {
            0 => file[at] = value,
            1 => file.truncate(at),
            _ => {}
        }
    }
    file
}

fn refused(error: Diagnostic) -> Checked {
    let is_about_the_whole = [Code::EmptyFile, Code::WrongKind].contains(&error.code());
    if error.place().is_some() || is_about_the_whole {
        Ok(Reach::Early)
    } else {
        Err(format!("no place in: {error}"))
    }
}

fn failed(error: Diagnostic) -> String {
    error.to_string()
}

fn cluster_example(bytes: &[u8]) -> Vec<u8> {
    const MORE: &str = "#note\nm a.c\nu 1f\nf g h\np 1 2\nc 0 2.1\nc 3\nt 3,1\ni 0,0 main,0,0\n";
    let case = Case::drawn(bytes);
    let file = case.program.to_elf(Features::ALL);
    let profile =
        Binary::open(&file).and_then(|binary| profile_of(&binary, case.run(20).to_callgrind().as_bytes()));
    damaged([profile.unwrap_or_default().to_bytes(Compiler::Later), MORE.into()].concat(), bytes)
}

pub(super) fn clusters(text: &[u8]) -> Checked {
    inspect::check(text);
    if let Ok(order) = SymbolOrder::read(text) {
        same(
            "the symbol order, rewritten",
            &Ok(&order),
            &SymbolOrder::read([b"\n", &order.to_bytes()[..]].concat()).as_ref(),
        )?;
    }
    let profile = match Profile::read(text) {
        Ok(profile) => profile,
        Err(error) => return refused(error),
    };
    for compiler in [Compiler::Clang22, Compiler::Later] {
        same("the profile, rewritten", &Ok(&profile), &Profile::read(profile.to_bytes(compiler)).as_ref())?;
    }
    let tidy = profile.to_bytes(Compiler::Clang22);
    let is_spelling = |code| [Code::CompilerRefuses, Code::CompilerMisreads].contains(&code);
    if let Some(finding) = inspect::check(&tidy)
        .findings
        .iter()
        .find(|it| it.severity == Severity::Error && is_spelling(it.diagnostic.code()))
    {
        return Err(format!("what was written is not fit for clang: {finding}"));
    }
    let untidy = [&b"\xef\xbb\xbf"[..], &tidy.replace("\n", " \t\r\n\r\n  ")].concat();
    same("the profile, made untidy", &Ok(&profile), &Profile::read(untidy).as_ref())
        .map(|()| Reach::Assertion)
}

fn map_example(bytes: &[u8]) -> Vec<u8> {
    let case = Case::drawn(bytes);
    let file = case.program.to_elf(case.features);
    let records = Binary::open(&file).map(|binary| binary.functions().to_vec()).unwrap_or_default();
    let all = records.into_iter().map(|function| map::Record {
        features: case.seed as u16 & 0xff,
        entry_count: Some(3),
        ..function.record
    });
    damaged(all.flat_map(|record| encode_record(&record)).collect(), bytes)
}

/// Whatever reads must also be safe to generate from and to match against.
fn address_map(section: &[u8]) -> Checked {
    let records = match map::read_section(section) {
        Ok(records) => records,
        Err(error) => return refused(error),
    };
    let rewritten: Vec<u8> = records.iter().flat_map(encode_record).collect();
    same("the map, rewritten", &Ok(&records), &map::read_section(&rewritten).as_ref())?;

    let names: Vec<String> = (0..records.len()).map(|number| format!("f{number}")).collect();
    let file = executable(
        section,
        names.iter().map(String::as_str).zip(records.iter().map(|it| it.parts[0].address)),
        section,
    );
    let Ok(binary) = Binary::open(&file) else { return Ok(Reach::Early) };
    let blocks = records.iter().flat_map(|record| &record.blocks);
    let run = Run {
        executions: blocks.map(|block| (block.address, u64::from(block.id) + 1)).collect(),
        ..Run::default()
    };
    if let Ok(mut profile) = profile_of(&binary, run.to_callgrind().as_bytes()) {
        profile
            .functions
            .iter_mut()
            .flat_map(|function| function.hashes.first_mut())
            .for_each(|hash| hash.1 ^= 1 << 16);
        if let Ok(matched) = Matcher::new(&binary).run(&profile) {
            applies(&matched.profile, &file)?;
        }
    }
    Ok(Reach::Assertion)
}

fn recording_example(bytes: &[u8]) -> Vec<u8> {
    let case = Case::drawn(bytes);
    let mut recordings = case.recordings(&case.run(20));
    damaged(std::mem::take(&mut recordings[case.seed as usize % 5]), bytes)
}

/// Hands out a few bytes at a time, as a pipe may.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = buffer.len().min(7);
        self.0.read(&mut buffer[..length])
    }
}

fn recording(bytes: &[u8]) -> Checked {
    let recording = Recording::read(bytes);
    same("the recording, read from a pipe", &recording, &Recording::read(Trickle(bytes)))?;
    let recording = match recording {
        Ok(recording) => recording,
        Err(error) => return refused(error),
    };
    let is_tidy = |list: &[(u64, u64, u64)]| list.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1));
    if !recording
        .objects
        .iter()
        .all(|object| is_tidy(&object.runs) && is_tidy(&object.branches) && object.weight() > 0)
    {
        return Err(format!("the lists are not in order: {recording:?}"));
    }
    let file = Program::generate(1, 3, 12)
        .to_elf(Features { hashes: true, successors: bytes.len().is_multiple_of(2) });
    if let Ok(profile) = profile_of(&Binary::open(&file).map_err(failed)?, bytes) {
        applies(&profile, &file)?;
    }
    Ok(Reach::Assertion)
}

/// `check --binary` must pass it.
fn applies(profile: &Profile, binary: &[u8]) -> Result<(), String> {
    let text = profile.to_bytes(Compiler::Clang22);
    let report = inspect::check_with(&text, &inspect::Options { binary: Some(binary), ..Default::default() });
    if report.passed() { Ok(()) } else { Err(format!("{}\nin:\n{}", report.findings[0], text.as_bstr())) }
}

fn generate(bytes: &[u8]) -> Checked {
    over(bytes, |case: &Case| {
        let (file, run) = (case.program.to_elf(case.features), case.run(300));
        let binary = Binary::open(&file).map_err(failed)?;
        for recording in case.recordings(&run) {
            let profile = profile_of(&binary, &recording).map_err(failed)?;
            same("the counts", &run.truth, &counts_of(&profile))?;
            applies(&profile, &file)?;
            for lines in &profile.functions {
                let function =
                    case.program.functions.iter().find(|function| function.name.as_bytes() == lines.name());
                let true_edges = function
                    .iter()
                    .flat_map(|function| &function.blocks)
                    .map(|block| block.successors.iter().map(|edge| edge.0 as u32).collect());
                let edges =
                    lines.counts.iter().map(|block| block.edges.iter().map(|edge| edge.0.base).collect());
                same::<Vec<BTreeSet<u32>>>("the edges", &true_edges.collect(), &edges.collect())?;
                let hot: BTreeSet<_> =
                    lines.counts.iter().filter(|block| block.count > 0).map(|block| block.id).collect();
                same("the hot blocks", &hot, &lines.clusters.concat().into_iter().collect())?;
            }
        }
        Ok(Reach::Assertion)
    })
}

fn matching(bytes: &[u8]) -> Checked {
    over(bytes, |case: &Case| {
        let (old_file, new_file) = (case.program.to_elf(case.features), case.edited.to_elf(case.features));
        let (old, new) = (Binary::open(&old_file).map_err(failed)?, Binary::open(&new_file).map_err(failed)?);
        let mut stale = profile_of(&old, case.run(300).to_callgrind().as_bytes()).map_err(failed)?;
        if case.seed.is_multiple_of(5) && !case.features.hashes {
            stale.functions.iter_mut().for_each(|function| function.counts.clear());
        }
        let old_binary = (!case.features.hashes || case.seed.is_multiple_of(3)).then_some(&old);
        let run = |binary, stale: &Profile| {
            Matcher { binary, old_binary, old_order: None }.run(stale).map_err(failed)
        };

        // These bits differ between two compiles of one source.
        let mut recompiled = stale.clone();
        recompiled
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.hashes)
            .for_each(|hash| hash.1 ^= 0x5a5a << 32);
        same("the profile, matched to its own binary", &stale, &run(&old, &recompiled)?.profile)?;

        let Matched { profile, report, order, .. } = run(&new, &stale)?;
        applies(&profile, &new_file)?;
        same("a second match", &profile, &run(&new, &stale)?.profile)?;
        let weight = |lines: &Function| {
            if lines.counts.is_empty() { lines.clusters.concat().len() as u128 } else { lines.weight() }
        };
        same(
            "the old weight",
            &stale.functions.iter().map(weight).sum(),
            &(report.weights().matched + report.weights().lost),
        )?;
        let mut reach = Reach::Early;
        for lines in &profile.functions {
            let account = report
                .functions
                .iter()
                .find(|it| it.new_name.as_deref() == Some(lines.name()))
                .ok_or("a function has no account")?;
            let (olds, news): (BTreeSet<u32>, BTreeSet<u32>) = account.blocks.iter().copied().unzip();
            same("the number of distinct partners", &[account.blocks.len(); 2], &[olds.len(), news.len()])?;
            same(
                "the function's lines in the symbol order",
                &1,
                &order.0.iter().filter(|symbol| ***symbol == *lines.name()).count(),
            )?;
            if account.outcome != Outcome::Unchanged {
                is_conserved(lines)?;
                reach = Reach::Assertion;
            }
        }
        Ok(reach)
    })
}

/// Ids are positions in a [`Program`].
fn is_conserved(lines: &Function) -> Result<(), String> {
    let edges = || {
        lines.counts.iter().flat_map(|block| {
            block.edges.iter().map(|&(to, count)| ((block.id.base as usize, to.base as usize), count))
        })
    };
    let counts = Counts {
        blocks: lines.counts.iter().map(|block| block.count).collect(),
        edges: edges().map(|edge| edge.1).collect(),
    };
    let is_entry: Vec<bool> = lines.counts.iter().map(|block| block.id.base == 0).collect();
    let is_exit: Vec<bool> = lines.counts.iter().map(|block| block.edges.is_empty()).collect();
    certificate::boundary_flows(
        &edges().map(|edge| edge.0).collect::<Vec<_>>(),
        [&is_entry, &is_exit],
        &counts,
    )
    .map(drop)
}
