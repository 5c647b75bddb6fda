//! Loads one module's functions as a compiler would, and reports the time and the memory that it took.
//!
//! Usage: `load_module PROFILE NAMES_FILE`

use std::error::Error;
use std::time::Instant;
use std::{env, fs};

use profseal::Input;
use profseal::sample::{ModuleOptions, Reader};

/// The process's private memory, on Linux. Mapped pages of the profile are not part of it.
fn private_bytes() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(kibibytes.split_whitespace().next()?.parse::<usize>().ok()? << 10)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, profile, names] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: load_module PROFILE NAMES_FILE".into());
    };
    let names = fs::read_to_string(names)?;
    let (before, start) = (private_bytes(), Instant::now());

    let input = Input::open(profile)?;
    let reader = Reader::open(&input)?;
    let functions = reader.load_module(names.lines(), &ModuleOptions::default())?;
    let total: u128 = functions.iter().map(|function| u128::from(function.body().total())).sum();

    let (found, micros) = (functions.len(), start.elapsed().as_micros());
    let heap = private_bytes().zip(before).map_or(0, |(after, before)| after.saturating_sub(before));
    println!(r#"{{"found": {found}, "total_samples": {total}, "micros": {micros}, "heap_bytes": {heap}}}"#);
    Ok(())
}
