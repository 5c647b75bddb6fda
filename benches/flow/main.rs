//! Inference and layout beside LLVM's, on the same graphs and one thread. It needs llvm-22-dev and a C++ compiler.
//!
//! `cargo bench --bench flow -- [BINARY PROFILE]...` adds the functions of real programs to the made-up ones.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use profseal::flow::{Code, Counts, Estimate, Graph, Problem};
use profseal::harness::propeller::{Features, Program, certificate};
use profseal::propeller::{Binary, Generator, Profile, Recording, map::Block};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Function {
    graph: Graph,
    counts: Counts,
    sizes: Vec<u32>,
    is_indirect: Vec<bool>,
    /// The block counts after drift: most are off by up to a half, and the others are unknown.
    estimates: Vec<Option<u64>>,
}

impl Function {
    fn problem(&self) -> Problem<'_> {
        let estimate = |(block, estimate): (usize, &Option<u64>)| match *estimate {
            None => Estimate::default(),
            Some(count) if block == 0 => Estimate { count, raise: 40, lower: 10 },
            Some(count) => Estimate { count, raise: if count == 0 { 11 } else { 10 }, lower: 20 },
        };
        Problem {
            graph: &self.graph,
            blocks: self.estimates.iter().enumerate().map(estimate).collect(),
            edges: vec![Estimate::default(); self.graph.edges().len()],
            is_entry: (0..self.sizes.len()).map(|block| block == 0).collect(),
            is_exit: (0..self.sizes.len()).map(|block| self.graph.outgoing(block).is_empty()).collect(),
        }
    }

    fn code(&self) -> Code<'_> {
        Code { graph: &self.graph, counts: &self.counts, sizes: &self.sizes, is_indirect: &self.is_indirect }
    }
}

/// Those that LLVM's inference takes: with a branch, and an exit that every block can reach.
fn functions(binary: &Binary, profile: &Profile) -> Vec<Function> {
    let records: foldhash::HashMap<&[u8], _> =
        binary.functions().iter().map(|it| (it.names[0], &it.record)).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let function = |lines: &profseal::propeller::cluster::Function| {
        let blocks = &records.get(lines.name())?.blocks;
        let places: foldhash::HashMap<u32, usize> =
            blocks.iter().zip(0..).map(|(block, place)| (block.id, place)).collect();
        let edges = || {
            lines.counts.iter().flat_map(|it| {
                it.edges.iter().map(|&(to, count)| ((places[&it.id.base], places[&to.base]), count))
            })
        };
        let graph = Graph::new(blocks.len(), edges().map(|edge| edge.0).collect());
        let exits =
            (0..blocks.len()).filter(|&block| graph.outgoing(block).is_empty()).map(|exit| (0, exit + 1));
        let backward = Graph::new(
            blocks.len() + 1,
            graph.edges().iter().map(|&(from, to)| (to + 1, from + 1)).chain(exits).collect(),
        );
        let is_whole =
            [graph.reverse_postorder().len(), backward.reverse_postorder().len() - 1] == [blocks.len(); 2];
        let counts = Counts {
            blocks: lines.counts.iter().map(|it| it.count).collect(),
            edges: edges().map(|edge| edge.1).collect(),
        };
        let drifted = |(block, &count): (usize, &u64)| {
            (block == 0 || rng.u8(..) < 200).then(|| (count * rng.u64(50..150)).div_ceil(100))
        };
        (is_whole && blocks.len() > 1).then(|| Function {
            estimates: counts.blocks.iter().enumerate().map(drifted).collect(),
            sizes: blocks.iter().map(|block| block.size.max(1)).collect(),
            is_indirect: blocks.iter().map(|block| block.is(Block::INDIRECT)).collect(),
            graph,
            counts,
        })
    };
    profile.functions.iter().filter_map(function).collect()
}

fn made_up(count: usize, blocks: usize) -> Result<Vec<Function>> {
    let programs = (0..).map(|seed| (seed, Program::generate(seed, 1, blocks)));
    let mut all = Vec::new();
    for (seed, program) in
        programs.filter(|(_, it)| it.functions[0].blocks.len() >= blocks * 9 / 10).take(count)
    {
        let file = program.to_elf(Features::ALL);
        let binary = Binary::open(&file)?;
        let mut generator = Generator::new(&binary)?;
        generator
            .add(&Recording::read(program.run(seed, 100 * blocks).to_callgrind().as_bytes())?, b"app")?;
        all.extend(functions(&binary, &generator.finish()?.profile));
    }
    Ok(all)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

fn compare(name: &str, functions: &[Function], peer: &Path) -> Result<()> {
    let mut text = String::new();
    for Function { graph, counts, sizes, estimates, .. } in functions {
        writeln!(text, "{} {}", sizes.len(), graph.edges().len())?;
        for ((size, count), estimate) in sizes.iter().zip(&counts.blocks).zip(estimates) {
            writeln!(text, "{size} {count} {} {}", u8::from(estimate.is_some()), estimate.unwrap_or(0))?;
        }
        graph
            .edges()
            .iter()
            .zip(&counts.edges)
            .try_for_each(|((from, to), count)| writeln!(text, "{from} {to} {count}"))?;
    }
    fs::write(peer.with_extension("txt"), text)?;
    let printed = output(Command::new(peer).stdin(fs::File::open(peer.with_extension("txt"))?))?;
    let lines: Vec<&str> = printed.lines().collect();
    let (their_inference, their_layout): (f64, f64) = (lines[0].parse()?, lines[1].parse()?);

    let problems: Vec<Problem> = functions.iter().map(Function::problem).collect();
    let (inferences, inference) = timed(|| problems.iter().map(Problem::solve).collect::<Vec<_>>());
    let (orders, layout) =
        timed(|| functions.iter().map(|function| function.code().lay_out()).collect::<Vec<_>>());

    // Ours, then LLVM's.
    let (mut cost, mut taken, mut score) = ([0.0; 2], [0.0; 2], [0.0; 2]);
    for (index, theirs) in lines[2..].chunks(2).enumerate() {
        certificate::check(&problems[index], &inferences[index])?;
        let blocks = theirs[0].split_whitespace().map(str::parse).collect::<std::result::Result<_, _>>()?;
        let order: Vec<usize> =
            theirs[1].split_whitespace().map(str::parse).collect::<std::result::Result<_, _>>()?;
        let sides =
            [(&inferences[index].counts, &orders[index]), (&Counts { blocks, edges: Vec::new() }, &order)];
        for (side, (counts, order)) in sides.into_iter().enumerate() {
            let scored = functions[index].code().score(order);
            cost[side] += certificate::cost(&problems[index], counts) as f64;
            (taken[side], score[side]) = (taken[side] + scored.taken as f64, score[side] + scored.ext_tsp);
        }
    }
    let blocks: usize = functions.iter().map(|function| function.sizes.len()).sum();
    let [cost, taken, score] = [cost, taken, score].map(|[ours, theirs]| ours / theirs);
    let speed = |ours: f64, theirs: f64| format!("{:.1} ms | {:.1}x", 1e3 * ours, theirs / ours);
    let (inference, layout) = (speed(inference, their_inference), speed(layout, their_layout));
    println!("| {name} | {blocks} | {inference} | {cost:.4} | {layout} | {taken:.4} | {score:.4} |");
    Ok(())
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let peer = folder.path().join("peer");
    let flags = output(Command::new("llvm-config-22").args(["--cxxflags", "--ldflags", "--libs"]))?;
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/flow/peer.cpp");
    output(Command::new("c++").args(["-O2", source, "-o"]).arg(&peer).args(flags.split_whitespace()))?;

    println!(
        "| Graphs | Blocks | Inference | Speed-up | Cost / LLVM's | Layout | Speed-up | Taken / LLVM's | Score / LLVM's |"
    );
    for (count, blocks) in [(2000, 10), (200, 100), (10, 1000), (1, 5000), (1, 20_000)] {
        compare(&format!("{count} made up"), &made_up(count, blocks)?, &peer)?;
    }
    let paths: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    for [binary, profile] in paths.as_chunks().0 {
        compare(
            binary,
            &functions(&Binary::open(&fs::read(binary)?)?, &Profile::read(fs::read(profile)?)?),
            &peer,
        )?;
    }
    Ok(())
}
