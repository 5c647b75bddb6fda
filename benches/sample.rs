//! The library's main calls, on a small and a large generated profile. `breadth` compares with LLVM.

use std::hint::black_box;
use std::io;
use std::num::NonZeroU64;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use profseal::harness::sample::{Flavour, generate};
use profseal::inspect;
use profseal::sample::{Format, Merger, ModuleOptions, Profile, Reader, Version, WriteOptions};

const SIZES: [usize; 2] = [100, 50_000];

fn profile(functions: usize, seed: u64) -> Profile {
    generate(Flavour::default(), functions, seed).to_profile().unwrap()
}

fn formats(criterion: &mut Criterion) {
    let compressed = WriteOptions { compress: true, ..WriteOptions::default() };
    for functions in SIZES {
        let profile = profile(functions, 1);
        for (name, options) in [
            ("text", WriteOptions::new(Format::Text)),
            ("extbinary", WriteOptions::default()),
            ("compressed", compressed),
        ] {
            let file = profile.to_bytes(&options).unwrap();
            let mut group = criterion.benchmark_group(format!("{name}/{functions}"));
            group.throughput(Throughput::Bytes(file.len() as u64));
            group.bench_function("read", |bencher| bencher.iter(|| Profile::read(&file).unwrap()));
            group.bench_function("write", |bencher| {
                bencher.iter(|| profile.write(&mut io::sink(), &options).unwrap())
            });
            group.bench_function("check", |bencher| bencher.iter(|| inspect::check(&file)));
        }
        criterion.bench_function(&format!("dump/{functions}"), |bencher| {
            bencher.iter(|| profile.dump(&mut io::sink()).unwrap())
        });
    }
}

fn merge(criterion: &mut Criterion) {
    for functions in SIZES {
        let hosts: Vec<Profile> = (0..8).map(|seed| profile(functions, seed)).collect();
        let merge = |hosts: Vec<Profile>| {
            let mut merger = Merger::default();
            hosts.into_iter().for_each(|host| merger.add("host", host, NonZeroU64::MIN).unwrap());
            merger.finish()
        };
        criterion.bench_function(&format!("merge-8/{functions}"), |bencher| {
            bencher.iter_batched(|| hosts.clone(), merge, BatchSize::LargeInput)
        });
    }
}

/// Open, look up 1,000 names, and decode the 100 that are there.
fn load_module(criterion: &mut Criterion) {
    for functions in SIZES {
        let profile = profile(functions, 1);
        let present =
            profile.functions().step_by(functions / 100).map(|function| function.name().to_string());
        let names: Vec<String> = present.chain((0..900).map(|number| format!("absent{number}"))).collect();
        for (use_md5, naming) in [(false, "strings"), (true, "md5")] {
            let files = [Version::V103, Version::V104].map(|version| {
                (
                    version,
                    profile.to_bytes(&WriteOptions { version, use_md5, ..WriteOptions::default() }).unwrap(),
                )
            });
            let [list, hashed] = files.each_ref().map(|(_, file)| file.len());
            println!(
                "the hash index adds {} bytes to {list}: {functions} functions, {naming}",
                hashed - list
            );
            for (version, file) in &files {
                let load = || {
                    black_box(
                        Reader::open(file).unwrap().load_module(&names, &ModuleOptions::default()).unwrap(),
                    )
                    .len()
                };
                criterion.bench_function(&format!("load-module/{functions}/{naming}-{version}"), |bencher| {
                    bencher.iter(load)
                });
            }
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = formats, merge, load_module
}
criterion_main!(benches);
