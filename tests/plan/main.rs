//! Target plans, end to end.

mod boundary;
mod bridging;
mod campaign;
mod commands;
#[cfg(target_os = "linux")]
mod faults;
mod figures;
mod limits;
mod linking;
mod optimisations;
mod optimised;
mod refusals;
mod sampling;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod stepping;
#[path = "../support/mod.rs"]
mod support;
mod text;

use profseal::harness::plan::{Case, kernels};
use profseal::plan::{Call, Measurement, Plan, Policy, Profile};
use sha2::{Digest, Sha256};

/// A kernel and its short run.
fn kernel(name: &str) -> (Plan, Call) {
    let plan = kernels::named(name).plan();
    let call = kernels::named(name).call(&plan, "arguments");
    (plan, call)
}

fn generated(seed: u64) -> (Plan, Call) {
    let case = Case::seeded(seed);
    let plan = Plan::parse(&case.text).unwrap_or_else(|error| panic!("{error}\n{case}"));
    let call = Call::parse(&plan, None, &case.arguments).unwrap();
    (plan, call)
}

fn profile(plan: &Plan, call: &Call, policy: Policy) -> Profile {
    Measurement::new(plan, call.clone(), policy, None).unwrap().profile().unwrap()
}

/// A profile's text with the seal that its other lines now call for.
fn resealed(text: &str) -> String {
    let lines = &text[..text.rfind("seal ").unwrap()];
    format!("{lines}seal {}\n", hex::encode(Sha256::digest(format!("profseal/profile/1\0{lines}"))))
}

/// A folder with each kernel as `NAME.plan`.
fn scratch() -> support::Scratch {
    let scratch = support::Scratch::new();
    kernels::KERNELS
        .iter()
        .for_each(|kernel| _ = scratch.write(&format!("{}.plan", kernel.name), kernel.text));
    scratch
}
