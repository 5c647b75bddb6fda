//! Each option of `merge`, `show` and `overlap`, and each pair of them, beside llvm-profdata.
//!
//! Each option meets every small profile, and each pair a few of them. With `PROFSEAL_EXHAUSTIVE=TEXT`,
//! the profiles that have TEXT in their path or flavour meet every option and, below 300 kB, every pair.

mod profiles;
mod subject;

use std::process::Output;

use profseal::harness::{difference, render};
use rayon::prelude::*;

use self::profiles::subjects;
use self::subject::Subject;
use crate::PROFDATA;
use crate::support::{has_tool, printed};

const NEST: &str = "--convert-sample-profile-layout=nest";
const FLAT: &str = "--convert-sample-profile-layout=flat";
const REMAP: &str = "-r renames";
const LIMIT: &str = "--output-size-limit=HALF";

/// `HOTTEST` stands for the first function's name, and `HALF` for half the size of the input.
const MERGE: &[&str] = &[
    "--text",
    "--binary",
    "-use-md5",
    "--compress-all-sections",
    "--split-layout",
    "--gen-partial-profile",
    "--prof-sym-list=symbols",
    "--drop-profile-symbol-list",
    "--weighted-input=3,other",
    "-f inputs",
    "@response",
    "--failure-mode=warn damaged",
    "--failure-mode=all damaged",
    "--function=^_Z.*[[:digit:]]{2}|[a-f]$",
    "-function=HOTTEST",
    "--no-function=1[^]_]|\\.|@.*@",
    REMAP,
    LIMIT,
    NEST,
    "--convert-sample-profile-layout=nest --generate-merged-base-profiles",
    FLAT,
    "--sample-merge-cold-context",
    "--sample-trim-cold-context",
    "--sample-merge-cold-context --sample-frame-depth-for-cold-context=2 --profile-summary-cutoff-cold=900000",
    "--sample-trim-cold-context --profile-summary-cold-count=5000",
    "--profile-summary-contextless=false",
    "--sparse -j 1",
];

const SHOW: &[&str] = &[
    "--all-functions",
    "--function=HOTTEST",
    "--function=absent",
    "--show-format=json",
    "-json",
    "--detailed-summary",
    "--hot-func-list",
    "-topn 3",
    "--show-prof-sym-list",
    "--show-sec-info-only",
    "--profile-summary-contextless=false",
    "--counts --value-cutoff=7",
];

const OVERLAP: &[&str] = &[
    "--cs",
    "--function=f",
    "--value-cutoff=300",
    "-similarity-cutoff=800000",
    "--profile-summary-cutoff-hot=500000",
    "--profile-summary-hot-count=9",
    "--profile-summary-contextless=false",
];

fn exhausted() -> Option<String> {
    std::env::var("PROFSEAL_EXHAUSTIVE").ok()
}

/// Runs the cases of `options` through `run`, and returns how many agree. Cases that crash LLVM do not count.
fn compare(
    subjects: &[Subject],
    options: &[&str],
    run: fn(&Subject, &[&str]) -> Option<[Output; 2]>,
) -> usize {
    const GENERATED: usize = 5;
    // LLVM refuses some options the second time.
    let names = |option: &str| {
        option
            .split([' ', '='])
            .filter(|word| word.starts_with('-'))
            .map(|word| word.trim_start_matches('-').to_owned())
            .collect::<Vec<_>>()
    };
    let pairs = (0..options.len())
        .flat_map(|second| (0..second).map(move |first| vec![options[first], options[second]]));
    let pairs: Vec<_> =
        pairs.filter(|pair| !names(pair[0]).iter().any(|name| names(pair[1]).contains(name))).collect();
    let per_subject = subjects.par_iter().enumerate().map(|(number, subject)| {
        let is_small = subject.scratch.read("input").len() < 300_000;
        let (stride, place) = if number < GENERATED {
            (GENERATED, number)
        } else {
            (subjects.len() - GENERATED, number - GENERATED)
        };
        let turn = |case: usize, stride: usize| exhausted().is_some() || case % stride == place % stride;
        let singles = options.iter().enumerate().filter(|&(case, _)| number < GENERATED || turn(case, 4));
        let pairs = pairs.iter().enumerate().filter(|&(case, _)| is_small && turn(case, stride));
        let cases = singles.map(|(_, option)| vec![*option]).chain(pairs.map(|(_, pair)| pair.clone()));
        let outcomes = cases.filter_map(|case| {
            let [theirs, ours] = run(subject, &case)?;
            let problem = match (theirs.status.success(), ours.status.success()) {
                (false, false) => return None,
                (false, true) if theirs.status.code().is_none() => return None,
                (true, true) if theirs.stdout == ours.stdout => return Some(Ok(())),
                (true, true) => difference(&render(&theirs.stdout), &render(&ours.stdout)),
                (false, true) => format!("only LLVM fails: {}", printed(&theirs)),
                (true, false) => format!("only profseal fails: {}", printed(&ours)),
            };
            Some(Err(format!("{} {case:?}\n{problem:.600}\n", subject.label)))
        });
        outcomes.collect::<Vec<_>>()
    });
    let outcomes: Vec<_> = per_subject.flatten().collect();
    let problems: Vec<String> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(
        problems.is_empty(),
        "{} of {} cases differ:\n{}",
        problems.len(),
        outcomes.len(),
        problems.concat()
    );
    println!("{} cases agree", outcomes.len());
    outcomes.len()
}

/// How many cases must agree, so that skipping cannot pass for agreement.
fn floor(usual: usize) -> usize {
    exhausted().map_or(usual, |_| 0)
}

#[test]
fn merge_options_act_as_in_llvm() {
    assert!(!has_tool(PROFDATA) || compare(&subjects(), MERGE, Subject::merge) > floor(300));
}

#[test]
fn show_options_act_as_in_llvm() {
    assert!(!has_tool(PROFDATA) || compare(&subjects(), SHOW, Subject::show) > floor(80));
}

#[test]
fn overlap_options_act_as_in_llvm() {
    assert!(!has_tool(PROFDATA) || compare(&subjects(), OVERLAP, Subject::overlap) > floor(50));
}
