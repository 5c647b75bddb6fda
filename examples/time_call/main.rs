//! Makes one library call on files, and prints the seconds that it took. `benches/breadth` runs this.
//!
//! Usage: `time_call AREA CALL ARGUMENT...`

mod plan;
mod propeller;
mod sample;

use std::hint::black_box;
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How long `call` takes, without dropping its result.
fn time<T>(call: impl FnOnce() -> profseal::Result<T>) -> Result<Duration> {
    let start = Instant::now();
    let _result = black_box(call()?);
    Ok(start.elapsed())
}

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let elapsed = match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["sample", call @ ..] => sample::run(call),
        ["propeller", call @ ..] => propeller::run(call),
        ["plan", call @ ..] => plan::run(call),
        _ => Err("usage: time_call sample|propeller|plan CALL ARGUMENT...".into()),
    };
    println!("{}", elapsed?.as_secs_f64());
    Ok(())
}
