//! Many generated plans, for a release build. `PROFSEAL_SEEDS=FROM..TO` chooses them.

use std::collections::BTreeMap;
use std::ops::Range;

use profseal::harness::plan::{Case, laws};
use profseal::plan::{Guide, Policy, TrapKind, Verdict};

use crate::generated;

fn seeds(by_default: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("PROFSEAL_SEEDS") else { return by_default };
    let (from, to) = range.split_once("..").unwrap();
    from.parse().unwrap()..to.parse().unwrap()
}

/// How many plans had each trait.
fn compare(seeds: Range<u64>) -> BTreeMap<String, u64> {
    let mut tally = BTreeMap::new();
    for seed in seeds {
        let (plan, call) = generated(seed);
        let outcome = laws::agrees(&plan, &call, seed % 2 == 0);
        let outcome =
            outcome.unwrap_or_else(|broken| panic!("seed {seed}: {broken}\n{}", Case::seeded(seed)));
        let mut note = |what: &str| *tally.entry(what.to_owned()).or_default() += 1;
        let Some((outcome, has_fallen_back)) = outcome else {
            note("too long");
            continue;
        };
        note("compared");
        if let Err(trap) = outcome.result {
            note("trapped");
            note(&format!("trapped on {}", trap.kind));
        }
        let guide = (seed % 2 == 0).then(|| Guide::measure(&plan, call, None).unwrap());
        if has_fallen_back {
            note("too large for 1.5");
        } else if plan.joins(guide.as_ref()).unwrap().iter().any(|join| join.verdict == Verdict::Selected) {
            note("with a selected join");
        }
    }
    tally
}

#[test]
fn generated_plans_are_rich_in_joins_and_traps() {
    let tally = compare(0..1000);
    assert!(tally["compared"] > 950 && tally["with a selected join"] > 400, "{tally:?}");
    assert!((100..500).contains(&tally["trapped"]), "{tally:?}");
    assert!(TrapKind::ALL.iter().all(|kind| tally[&format!("trapped on {kind}")] >= 3), "{tally:?}");
}

#[test]
#[ignore = "takes about 40 minutes; run it with --release --nocapture"]
fn a_million_plans_agree_with_the_evaluator() {
    println!("{:?}", compare(seeds(0..1_020_000)));
}

#[test]
#[ignore = "takes minutes; run it with --release --nocapture"]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn many_plans_count_as_the_cpu_does() {
    let runs = seeds(0..5000).map(generated).flat_map(|(plan, call)| {
        Policy::ALL
            .iter()
            .filter_map(move |&policy| crate::stepping::assert_counts(&plan, &call, policy, 3000))
    });
    println!("{} runs were stepped through", runs.count());
}
