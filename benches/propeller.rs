//! How matching grows with the program, and how fast the readers are.

use std::cell::LazyCell;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use profseal::harness::propeller::{Features, PerfFile, Program, branch_stacks};
use profseal::propeller::cluster::{BlockCount, Function};
use profseal::propeller::{Binary, Compiler, MappedFunction, Matcher, Profile, Recording};

/// Every function is hot, and its counts are noise: the hardest case for inference.
fn noisy_profile(binary: &Binary) -> Profile {
    let mut rng = fastrand::Rng::with_seed(1);
    let lines = |MappedFunction { names, record }: &MappedFunction| {
        let mut count = || rng.u64(..1000).saturating_sub(300);
        let counted = |block: &profseal::propeller::map::Block| BlockCount {
            id: block.id.into(),
            count: count(),
            edges: block.successors.iter().map(|to| (to.id.into(), count())).collect(),
        };
        Function {
            names: vec![names[0].into()],
            clusters: vec![record.blocks.iter().map(|block| block.id.into()).collect()],
            counts: record.blocks.iter().map(counted).collect(),
            hashes: record.blocks.iter().map(|block| (block.id, block.hash)).collect(),
            ..Function::default()
        }
    };
    Profile { comments: Vec::new(), functions: binary.functions().iter().map(lines).collect() }
}

/// From the bytes of the profile and the binary to those of the new profile, with an edit for every 20 blocks.
fn matching(c: &mut Criterion) {
    let mut group = c.benchmark_group("match");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (functions, most_blocks) in [(1000, 20), (10_000, 20), (100_000, 20), (1, 2000), (1, 20_000)] {
        let blocks = |program: &Program| program.functions.iter().map(|it| it.blocks.len()).sum::<usize>();
        let mut programs = (0..).map(|seed| Program::generate(seed, functions, most_blocks));
        let program = programs.find(|it| functions > 1 || blocks(it) > most_blocks * 95 / 100).unwrap();
        let files = LazyCell::new(|| {
            let stale = noisy_profile(&Binary::open(&program.to_elf(Features::ALL)).unwrap());
            (
                stale.to_bytes(Compiler::Clang22),
                program.edited(1, blocks(&program) / 20).to_elf(Features::ALL),
            )
        });
        group.throughput(Throughput::Elements(blocks(&program) as u64));
        group.bench_function(BenchmarkId::new(format!("{functions} functions"), blocks(&program)), |b| {
            let (stale, file) = &*files;
            b.iter(|| {
                let matched = Matcher::new(&Binary::open(file).unwrap()).run(&Profile::read(stale).unwrap());
                matched.unwrap().profile.to_bytes(Compiler::Clang22)
            })
        });
    }
}

fn recordings(c: &mut Criterion) {
    let run = Program::generate(2, 8, 200).run(1, 1_000_000);
    let mut perf = PerfFile::default();
    branch_stacks(&run.branches, 32).zip(0..).for_each(|(stack, time)| _ = perf.sample(time, 1, &stack));
    let mut group = c.benchmark_group("read");
    for (name, bytes) in [("perf.data", perf.to_file()), ("perf script", run.to_perf_script(32).into())] {
        group.throughput(Throughput::Bytes(bytes.len() as u64));
        group.bench_function(name, |b| b.iter(|| Recording::read(&bytes[..]).unwrap()));
    }
}

criterion_group!(benches, matching, recordings);
criterion_main!(benches);
