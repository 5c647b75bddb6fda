//! Times each stage on the kernels, and on plans that grow to the limits.

use std::hint::black_box;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use profseal::Result;
use profseal::harness::plan::kernels::{self, KERNELS};
use profseal::plan::{Encoding, Evaluator, Event, Measurement, Observer, Plan, Policy};

/// An observer from outside the library, which should cost no more than the built-in one.
struct Idle;

impl Observer for Idle {
    fn observe(&mut self, _: Event) -> Result<()> {
        Ok(())
    }
}

fn evaluation(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("evaluate");
    group.sampling_mode(SamplingMode::Flat);
    for kernel in KERNELS {
        let plan = kernel.plan();
        let (evaluator, call) = (Evaluator::new(&plan), kernel.call(&plan, "benchmark"));
        group.bench_function(BenchmarkId::new("no-op observer", kernel.name), |bencher| {
            bencher.iter(|| evaluator.observe(call.clone(), None, &mut ()).unwrap());
        });
        group.bench_function(BenchmarkId::new("empty observer", kernel.name), |bencher| {
            bencher.iter(|| evaluator.observe(call.clone(), None, &mut Idle).unwrap());
        });
    }
}

fn gate_b_profile(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("full Gate B profile");
    group.sampling_mode(SamplingMode::Flat);
    let (kernel, plan) = (kernels::named("gate_b"), kernels::named("gate_b").plan());
    let call = kernel.call(&plan, "benchmark");
    for &policy in Policy::ALL {
        group.bench_function(policy.to_string(), |bencher| {
            bencher.iter(|| Measurement::new(&plan, call.clone(), policy, None).unwrap().profile().unwrap());
        });
    }
}

/// One function of small loops, each with a diamond and two joins.
fn plan_of(blocks: usize) -> String {
    let (params, args) = ("(i: i64, a: i64, f: f64)", "(i, a, f)");
    let piece = |n: usize| {
        format!(
            "head{n}{params}: c = lt i, n; br c, body{n}{args}, head{}(0, a, f)
             body{n}{params}: x = get xs, i; a = xor a, x; c = lt a, {n}; br c, left{n}{args}, right{n}{args}
             left{n}{params}: f = fadd f, {n}.5; tail next{n}{args}
             right{n}{params}: a = mul a, {n}; set xs, i, a; tail next{n}{args}
             next{n}{params}: i = add i, 1; tail head{n}{args}\n",
            n + 1
        )
    };
    let count = (blocks - 2) / 5;
    let pieces: String = (0..count).map(piece).collect();
    let lines: Vec<&str> = pieces.lines().map(str::trim).collect();
    let end = format!("head{count}{params}: t = tobits f; a = xor a, t; ret a");
    format!("fn f(xs: [i64], n: i64) -> i64 {{\ns: tail head0(0, 0, 0.0)\n{}\n{end}\n}}", lines.join("\n"))
}

fn scaling(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("scale");
    group.sampling_mode(SamplingMode::Flat);
    for blocks in [1_000, 10_000, 100_000] {
        let text = plan_of(blocks);
        let plan = Plan::parse(&text).unwrap();
        group.throughput(Throughput::Elements(blocks as u64));
        let mut time = |stage: &str, work: &dyn Fn()| {
            group.bench_function(BenchmarkId::new(stage, blocks), |bencher| bencher.iter(work));
        };
        time("parse", &|| _ = black_box(Plan::parse(&text).unwrap()));
        time("lower", &|| _ = black_box(Evaluator::new(&plan)));
        time("prove", &|| _ = black_box(plan.joins(None).unwrap()));
        for &policy in Policy::ALL {
            time(&format!("encode {policy}"), &|| {
                assert_eq!(Encoding::new(&plan, policy, None).unwrap().used(), policy)
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500));
    targets = evaluation, gate_b_profile, scaling
}
criterion_main!(benches);
