//! Results that are known from outside.

use profseal::harness::plan::kernels::{self, KERNELS};
use profseal::harness::plan::laws;
use profseal::harness::{Files, corpus};
use profseal::plan::{Encoding, Evaluator, Guide, Plan, Policy, Reason, Value};

use crate::{kernel, profile};

#[test]
fn the_kernels_give_their_known_answers() {
    let known = [
        ("crc32", "3421780262"),
        ("digits", "20"),
        ("edit_distance", "3"),
        ("fibonacci", "55"),
        ("gate_b", "44.54999999999998"),
        ("gcd", "5.666666666666667"),
        ("interpreter", "385"),
        ("queens", "4"),
        ("sieve", "25"),
    ];
    for (name, answer) in known {
        let (plan, call) = kernel(name);
        assert_eq!(
            Evaluator::new(&plan).run(call, None).unwrap().result.unwrap().to_string(),
            answer,
            "{name}"
        );
    }
    let (plan, call) = kernel("heapsort");
    let Value::I64Array(mut sorted) = call.arguments[0].clone() else { panic!() };
    sorted.sort();
    assert_eq!(Evaluator::new(&plan).run(call, None).unwrap().arguments, [Value::I64Array(sorted)]);
}

#[test]
fn every_example_is_a_kernel_and_runs_alike_under_every_policy() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/kernels")).unwrap();
    assert_eq!(
        files.filter(|file| file.as_ref().unwrap().path().extension().unwrap() == "plan").count(),
        KERNELS.len()
    );
    for (name, is_guided) in KERNELS.iter().flat_map(|it| [(it.name, false), (it.name, true)]) {
        let (plan, mut call) = kernel(name);
        if name == "gate_b" {
            call.arguments[1] = Value::I64(2);
        }
        assert!(laws::agrees(&plan, &call, is_guided).unwrap().is_some(), "{name}");
    }
}

#[test]
fn gate_b_has_its_verdicts_and_is_lighter_under_each_higher_policy() {
    let (plan, call) = kernel("gate_b");
    let joins = plan.joins(Some(&Guide::measure(&plan, call.clone(), None).unwrap())).unwrap();
    let verdicts: Vec<_> = joins
        .iter()
        .map(|join| format!("{} {} {}", plan.block_name(join.label), join.verdict, join.copies))
        .collect();
    assert_eq!(
        verdicts,
        [
            "head selected 3",
            "side selected 2",
            "geta refused(may-trap) 0",
            "getb refused(may-trap) 0",
            "next selected 2",
            "done refused(shape) 0"
        ]
    );
    let profiles: Vec<_> = Policy::ALL.iter().map(|&policy| profile(&plan, &call, policy)).collect();
    assert!(profiles.iter().all(|profile| profile.steps() == 592_011));
    assert!(profiles.is_sorted_by(|lower, higher| lower.weighted_bytes() > higher.weighted_bytes()));
}

#[test]
fn the_corpus_reaches_every_reason() {
    let cases = corpus::load(&Files::corpus()).unwrap();
    let plans = cases
        .iter()
        .filter(|case| case.path.starts_with("plan/ok/"))
        .filter_map(|case| Plan::parse(&case.bytes).ok());
    let joins: Vec<_> = plans.flat_map(|plan| plan.joins(None).unwrap()).collect();
    for reason in Reason::ALL {
        assert!(
            joins.iter().any(|join| join.verdict.to_string() == format!("refused({reason})")),
            "{reason}"
        );
    }
}

#[test]
fn the_encoder_knows_no_workload() {
    let sources = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/plan"))
        .into_iter()
        .map(Result::unwrap);
    for path in sources.map(|entry| entry.into_path()).filter(|path| path.is_file()) {
        let source = std::fs::read_to_string(&path).unwrap();
        let is_in = |folder: &str| path.components().any(|part| part.as_os_str() == folder);
        // What chooses code never looks at a name.
        let chooses_code = (is_in("encode") || is_in("joins")) && !is_in("verdict.rs") && !is_in("tests.rs");
        let reads_names = source.replace(".name()", "").replace(".named(", "").contains(".name")
            || source.contains("block_name")
            || source.contains("function_name");
        assert!(!(chooses_code && reads_names), "{}", path.display());
    }
    // So renaming everything changes no byte.
    let gate_b = kernels::named("gate_b");
    let renamed = Plan::parse(
        gate_b.text.replace("head", "x1").replace("side", "x2").replace("next", "x3").replace("gate_b", "x4"),
    )
    .unwrap();
    for &policy in Policy::ALL {
        let code = |plan: &Plan| Encoding::new(plan, policy, None).unwrap().digest();
        assert_eq!(code(&gate_b.plan()), code(&renamed));
    }
}
