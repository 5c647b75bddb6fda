//! Times the evaluator on each kernel beside wasmi, with fuel, on the kernel's C twin built by `clang -O2`.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use profseal::plan::{Call, Evaluator, Plan, Value};
use wasmi::{Config, Engine, Linker, Module, Store, Val};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 7;
/// Where the result goes, with the arrays after it. The twin's own data and stack are below.
const HEAP: usize = 1 << 20;

fn compile(twin: &Path) -> Result<Vec<u8>> {
    let flags = "--target=wasm32 -O2 -ffp-contract=off -ffreestanding -nostdlib -Wl,--no-entry,--export-all -o -";
    let output = Command::new("clang-22").args(flags.split(' ')).arg(twin).output()?;
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

/// The time of one call, and the bits of its result.
fn run_wasmi(module: &Module, name: &str, call: &Call) -> Result<(Duration, u64)> {
    let mut store = Store::new(module.engine(), ());
    store.set_fuel(u64::MAX / 2)?;
    let instance = Linker::new(module.engine()).instantiate_and_start(&mut store, module)?;
    let (mut heap, mut arguments) = (vec![0; 8], Vec::new());
    for argument in &call.arguments {
        let address = Val::I32((HEAP + heap.len()) as i32);
        match argument {
            Value::I64Array(elements) => heap.extend(elements.iter().flat_map(|it| it.to_le_bytes())),
            Value::F64Array(elements) => heap.extend(elements.iter().flat_map(|it| it.to_le_bytes())),
            Value::U8Array(elements) => heap.extend(elements),
            _ => {}
        }
        heap.resize(heap.len().next_multiple_of(8), 0);
        arguments.extend(argument.ty().is_array().then_some(address));
        arguments.push(Val::I64(argument.last_word() as i64));
    }
    arguments.push(Val::I32(HEAP as i32));
    let memory = instance.get_memory(&store, "memory").ok_or("no memory")?;
    memory.grow(&mut store, (HEAP + heap.len()).div_ceil(1 << 16) as u64)?;
    memory.write(&mut store, HEAP, &heap)?;
    let (function, start) = (instance.get_func(&store, name).ok_or("no function")?, Instant::now());
    function.call(&mut store, &arguments, &mut [Val::I64(0)])?;
    Ok((start.elapsed(), u64::from_le_bytes(memory.data(&store)[HEAP..][..8].try_into()?)))
}

fn main() -> Result<()> {
    let engine = Engine::new(Config::default().consume_fuel(true));
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/kernels"))?;
    let mut paths: Vec<_> = files.flatten().map(|file| file.path()).filter(|path| path.extension() == Some("plan".as_ref())).collect();
    paths.sort();
    println!("{:<16}{:>12}{:>12}{:>8}", "kernel", "evaluator", "wasmi", "ratio");
    let mut product = 1.0;
    for path in &paths {
        let text = std::fs::read_to_string(path)?;
        let arguments = text.lines().find_map(|line| line.strip_prefix("# benchmark: ")).ok_or("no benchmark")?;
        let plan = Plan::parse(&text)?;
        let call = Call::parse(&plan, None, &arguments.split(' ').collect::<Vec<_>>())?;
        let (evaluator, module) = (Evaluator::new(&plan), Module::new(&engine, compile(&path.with_extension("c"))?)?);
        let (mut ours, mut theirs) = (Duration::MAX, Duration::MAX);
        for _ in 0..ROUNDS {
            let (copy, start) = (call.clone(), Instant::now());
            let outcome = evaluator.observe(copy, None, &mut ())?;
            ours = ours.min(start.elapsed());
            let (time, bits) = run_wasmi(&module, &format!("c_{}", plan.function_name(call.function)), &call)?;
            assert_eq!(outcome.result.map(|value| value.last_word()), Ok(bits), "{}", path.display());
            theirs = theirs.min(time);
        }
        let (name, ratio) = (path.file_stem().unwrap_or_default().to_string_lossy(), ours.div_duration_f64(theirs));
        println!("{name:<16}{ours:>12.1?}{theirs:>12.1?}{ratio:>8.2}");
        product *= ratio;
    }
    println!("{:<40}{:>8.2}", "geometric mean", f64::powf(product, 1.0 / paths.len() as f64));
    Ok(())
}
