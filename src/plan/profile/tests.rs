//! Faults that no input can cause, planted in a measurement. Each must leave no profile.

use super::Measurement;
use crate::Code;
use crate::plan::counts::Counts;
use crate::plan::{Call, Class, EdgeId, Evaluator, FunctionId, Label, Plan, Policy, Site, Trap, TrapKind};

const PLAN: &str = include_str!("../../../examples/kernels/gcd.plan");

fn call(plan: &Plan) -> Call {
    Call::parse(plan, None, &["[12,18,35]", "3", "30"]).unwrap()
}

fn refusal(plant: impl Fn(&mut Measurement)) -> Code {
    let plan = Plan::parse(PLAN).unwrap();
    let mut measurement = Measurement::new(&plan, call(&plan), Policy::V1_5, None).unwrap();
    measurement.profile().unwrap();
    plant(&mut measurement);
    measurement.profile().unwrap_err().code()
}

#[test]
fn a_corrupt_atom_yields_no_profile() {
    let faults: [fn(&mut Vec<crate::plan::Atom>); 6] = [
        |atoms| atoms[2].start += 1,
        |atoms| atoms[2].end += 1,
        |atoms| (atoms[2].start, atoms[2].end) = (atoms[2].end, atoms[2].start),
        |atoms| _ = atoms.pop(),
        |atoms| atoms[0].class = Class::Spill,
        |atoms| atoms[0].counter = crate::plan::encode::Counter::Never,
    ];
    for fault in faults {
        assert_eq!(refusal(|it| fault(&mut it.encoding.blob.atoms)), Code::BadEncoding);
    }
}

#[test]
fn other_bytes_labels_or_fixups_yield_no_profile() {
    assert_eq!(refusal(|it| it.encoding.blob.code[0] ^= 1), Code::BadEncoding);
    assert_eq!(refusal(|it| it.encoding.blob.labels[1] += 1), Code::BadEncoding);
    assert_eq!(refusal(|it| it.encoding.blob.fixups[0].1 += 1), Code::BadEncoding);
}

#[test]
fn a_wrong_count_yields_no_profile() {
    let faults: [fn(&mut Measurement); 8] = [
        |it| it.counts.enters[FunctionId(0)] += 1,
        |it| it.counts.insts[Site(0)] += 1,
        |it| it.counts.edges[EdgeId(1)] += 1,
        |it| it.counts.rets[Label(3)] += 1,
        |it| it.counts.frames.push(Site(1)),
        |it| it.counts.traps.push(Trap { kind: TrapKind::Bounds, site: Site(1) }),
        |it| it.chain_arms[EdgeId(0)][0] += 1,
        |it| it.outcome.steps = Some(217),
    ];
    assert!(faults.into_iter().all(|fault| refusal(fault) == Code::BadCounts));
}

#[test]
fn counter_overflow_yields_no_profile() {
    let plan = Plan::parse(PLAN).unwrap();
    let mut counts = Counts::new(&plan);
    counts.edges[EdgeId(1)] = u64::MAX - 1;
    let error = Evaluator::new(&plan).observe(call(&plan), None, &mut counts).unwrap_err();
    assert_eq!(error.code(), Code::CounterOverflow);
    assert_eq!(refusal(|it| it.counts.edges[EdgeId(0)] = u64::MAX / 2), Code::CounterOverflow);
}

#[test]
fn an_event_of_another_plan_is_refused() {
    let (plan, other) = (Plan::parse(PLAN).unwrap(), Plan::parse("fn f() -> i64 { s: ret 0 }").unwrap());
    let error = Evaluator::new(&plan).observe(call(&plan), None, &mut Counts::new(&other)).unwrap_err();
    assert_eq!(error.code(), Code::BadCounts);
}
