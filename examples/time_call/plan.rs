//! The calls on plans.

use std::fs;
use std::time::Duration;

use profseal::plan::{Call, Encoding, Evaluator, Measurement, Plan, Policy};

use crate::{Result, time};

pub fn run(call: &[&str]) -> Result<Duration> {
    const USAGE: &str = "expected parse|encode FILE, or evaluate|profile FILE ARGUMENT...";
    let [name, path, arguments @ ..] = call else { return Err(USAGE.into()) };
    let text = fs::read(path)?;
    if *name == "parse" {
        return time(|| Plan::parse(&text));
    }
    let plan = Plan::parse(&text)?;
    match (*name, Call::parse(&plan, None, arguments)) {
        ("encode", _) => time(|| Encoding::new(&plan, Policy::default(), None)),
        ("evaluate", call) => time(|| Evaluator::new(&plan).run(call?, None)),
        ("profile", call) => time(|| Measurement::new(&plan, call?, Policy::default(), None)?.profile()),
        _ => Err(USAGE.into()),
    }
}
