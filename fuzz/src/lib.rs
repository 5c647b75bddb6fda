//! Drives one of the harness's properties from libFuzzer.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fs};

use profseal::harness::property::{Property, Reach, seeded_bytes};
use profseal::harness::{Files, corpus, vector};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");
const PREPARED: &str = "PROFSEAL_FUZZ_PREPARED";
/// Flags on the command line come later, and so win.
const LIMITS: [&str; 4] = ["-rss_limit_mb=2048", "-malloc_limit_mb=1024", "-timeout=20", "-max_len=4096"];

/// Defines the fuzz target of the property with this name.
#[macro_export]
macro_rules! target {
    ($name:literal) => {
        libfuzzer_sys::fuzz_target!(init: $crate::prepare($name), |bytes: &[u8]| $crate::check($name, bytes));
    };
}

fn property(name: &str) -> Property {
    Property::named(name).expect("each target is named after a property")
}

/// Seeds the corpus, then starts again with the limits and the dictionary, which libFuzzer takes only as flags.
pub fn prepare(name: &str) {
    if env::var_os(PREPARED).is_some() {
        return;
    }
    let dictionary = Path::new(FOLDER).join(format!("dictionaries/{name}.dict"));
    let folder = Path::new(FOLDER).join("corpus").join(name);
    fs::create_dir_all(&folder).unwrap();
    for (number, seed) in seeds(property(name), dictionary.exists()).iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
    let mut again = Command::new(env::current_exe().unwrap());
    again
        .env(PREPARED, "1")
        .args(LIMITS)
        .args(dictionary.exists().then(|| format!("-dict={}", dictionary.display())));
    panic!("could not restart: {}", again.args(env::args_os().skip(1)).exec());
}

/// A property that reads files starts from those of its area, which is the first word of its name.
fn seeds(property: Property, reads_files: bool) -> Vec<Vec<u8>> {
    let area = property.name.split('_').next().filter(|_| reads_files);
    let is_for_us = |case: &corpus::Case| {
        case.path.starts_with(&format!("fuzz/{}/", property.name)) || case.path.split('/').next() == area
    };
    let cases = corpus::load(&Files::corpus()).unwrap().into_iter().filter(is_for_us).map(|case| case.bytes);
    let vectors =
        vector::load(&Files::conformance()).unwrap().into_iter().filter(|it| Some(it.area()) == area);
    let files = cases.chain(vectors.flat_map(|vector| vector.inputs).map(|input| input.bytes));
    let is_our_format =
        |file: &Vec<u8>| area != Some("sample") || file.contains(&0) != property.name.ends_with("text");
    let examples = (0..32).map(|seed| (property.example)(&seeded_bytes(seed, 512)));
    files.filter(is_our_format).chain(examples).collect()
}

/// Checks one input, and now and then says how many reach the property's assertion.
pub fn check(name: &str, bytes: &[u8]) {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    static REACHED: AtomicU64 = AtomicU64::new(0);
    let reach = (property(name).check)(bytes).unwrap_or_else(|broken| panic!("{broken}"));
    REACHED.fetch_add(u64::from(reach == Reach::Assertion), Relaxed);
    let runs = RUNS.fetch_add(1, Relaxed) + 1;
    if runs >= 64 && runs.is_multiple_of(1 << (runs.ilog2() - 3)) {
        eprintln!("profseal: {} of {runs} executions reached the assertion", REACHED.load(Relaxed));
    }
}
