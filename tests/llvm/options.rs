//! Each option of `merge`, `show` and `overlap`, and each pair of them, beside llvm-profdata.
//!
//! Each option meets every small profile, and each pair a few of them. With `PROFSEAL_EXHAUSTIVE=TEXT`,
//! the profiles that have TEXT in their path or flavour meet every option and, below 300 kB, every pair.

use std::process::Output;

use profseal::harness::sample::{Call, Flavour, Line, Model, generate};
use profseal::harness::{difference, render};
use profseal::sample::{Format, Profile, WriteOptions};
use profseal::{Code, inspect};
use rayon::prelude::*;

use crate::PROFDATA;
use crate::convert::{comparable, flag_unique_names};
use crate::support::{PROFSEAL, Scratch, has_tool, printed, real_profiles};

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

/// A profile, and a folder with it as `input`, a like one as `other`, and the files that options name.
struct Subject {
    label: String,
    scratch: Scratch,
    profile: Profile,
    /// Some of what it has: flags, and `attributes`, `conflicts`, `inlinees`, `symbols`, `uniq` or `vtables`.
    has: Vec<&'static str>,
}

impl Subject {
    fn new(label: String, input: &[u8], other: &[u8]) -> Self {
        let (scratch, profile) = (Scratch::new(), Profile::read(input).unwrap());
        let names: Vec<_> = profile.functions().take(4).map(|function| function.name()).collect();
        let renames =
            format!("# comment\n{} {}\n{} A\n", names[0], names[names.len() / 2], names[names.len() - 1]);
        scratch.write("input", input).write("other", other).write("damaged", "no profile\n");
        scratch.write("renames", renames).write("symbols", "b\na\n").write("inputs", "2,input\n");
        scratch.write("response", "'oth'\"er\"\n  -weighted-input 5,in\\put");

        let mut has: Vec<&str> = profile.traits().names().collect();
        for file in [input, other] {
            let mut model = Model::from(&Profile::read(file).unwrap());
            model.for_each_body(&mut |body| {
                has.extend((body.attributes != 0).then_some("attributes"));
                has.extend((!body.inlinees.is_empty()).then_some("inlinees"));
                has.extend((!body.vtables.is_empty()).then_some("vtables"));
            });
            has.extend((!model.symbols.is_empty()).then_some("symbols"));
            has.extend(model.to_json().contains(".__uniq.").then_some("uniq"));
            let findings = inspect::check(file).findings;
            has.extend(
                findings
                    .iter()
                    .any(|one| one.diagnostic.code() == Code::ChecksumConflict)
                    .then_some("conflicts"),
            );
        }
        has.sort_unstable();
        has.dedup();
        Self { label, scratch, profile, has }
    }

    fn has(&self, any_of: &str) -> bool {
        any_of.split(' ').any(|what| self.has.contains(&what))
    }

    /// The outcomes of LLVM, which is `told` more, and of profseal.
    fn run(&self, command: &str, options: &[&str], told: &[&str]) -> [Output; 2] {
        let hottest = self.profile.functions().next().unwrap().name().to_string();
        let half = (self.scratch.read("input").len() / 2).to_string();
        let words = command.split(' ').chain(options.iter().flat_map(|option| option.split(' ')));
        let words: Vec<_> =
            words.map(|word| word.replace("HOTTEST", &hottest).replace("HALF", &half)).collect();
        let is_merge = command.starts_with("merge");
        [(PROFDATA, told), (PROFSEAL, if is_merge { &["--allow-loss"] } else { &[] })].map(|(tool, more)| {
            let mut command = self.scratch.command(tool, &words);
            command
                .env("LLVM_DISABLE_SYMBOLIZATION", "1")
                .args(more)
                .args(["-o", "output"].iter().filter(|_| is_merge));
            let output = command.output().unwrap();
            let written = (is_merge && output.status.success()).then(|| self.scratch.read("output"));
            Output { stdout: written.unwrap_or(output.stdout), ..output }
        })
    }

    fn merge(&self, options: &[&str]) -> Option<[Output; 2]> {
        let has = |prefix: &str| options.iter().any(|option| option.starts_with(prefix));
        let stays_cs = self.has("context") && !has("--convert");
        let is_ext = !has("--text") && !has("--binary");
        let is_listed_difference = [
            has(REMAP) && self.has("context probe attributes vtables"),
            has(FLAT) && !self.has("context") && self.has("vtables"),
            (has(FLAT) || has("--sample-")) && self.has("conflicts"),
            has(LIMIT)
                && (has("--compress")
                    || has("--text")
                        && (self.has("fs md5 partial symbols pre-inlined")
                            || has("--prof-sym")
                            || has("--gen-"))),
            has("--split-layout") && stays_cs && is_ext,
            has("--text") && stays_cs && self.has("inlinees"),
            has("--text") && has("--convert") && self.has("vtables"),
        ];
        if is_listed_difference.contains(&true) {
            return None;
        }
        // What LLVM would lose otherwise.
        let told = [
            (self.has("md5") && !has("-use-md5"), "--use-md5"),
            (self.has("partial") && !has("--gen-"), "--gen-partial-profile"),
        ];
        let told: Vec<&str> =
            told.into_iter().filter_map(|(needed, option)| needed.then_some(option)).collect();
        let always = (self.has("vtables") && is_ext).then_some("--extbinary-write-vtable-type-prof");
        let options: Vec<&str> = options.iter().copied().chain(always).collect();
        let mut outcomes = self.run("merge --sample input", &options, &told);
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.status.success()) {
            if is_ext && has("-use-md5") && self.has("uniq") {
                flag_unique_names(&mut outcome.stdout);
            }
            let mut text = comparable(&outcome.stdout, self.has("conflicts"));
            // A function gets the metadata of whichever of its copies LLVM meets first.
            if has(FLAT) && !self.has("context") && self.has("attributes probe") {
                let counts = text.lines().take_while(|line| !line.starts_with("function metadata"));
                text = counts.filter(|line| !line.starts_with(" !")).collect::<Vec<_>>().join("\n");
            }
            outcome.stdout = text.into();
        }
        Some(outcomes)
    }

    fn show(&self, options: &[&str]) -> Option<[Output; 2]> {
        let is_cut = options.contains(&"-topn 3");
        Some(self.run("show --sample input", options, &[]).map(|outcome| order_ties(outcome, 0, is_cut)))
    }

    fn overlap(&self, options: &[&str]) -> Option<[Output; 2]> {
        let outcomes = self.run("overlap --sample input other", options, &[]);
        Some(outcomes.map(|outcome| order_ties(outcome, 6, false)))
    }
}

/// Sorts the rows of a final table that are equal in `column`, which LLVM prints in the order of a hash
/// table. If the table `is_cut`, even which of the last ones it prints is arbitrary.
fn order_ties(outcome: Output, column: usize, is_cut: bool) -> Output {
    let mut lines: Vec<String> = render(&outcome.stdout).lines().map(String::from).collect();
    let first_row = lines
        .iter()
        .position(|line| line.ends_with("Function name"))
        .map_or(lines.len(), |titles| titles + 1);
    // LLVM loses track of the column after a name that is not UTF-8.
    if str::from_utf8(&outcome.stdout).is_err() {
        lines[first_row..]
            .iter_mut()
            .for_each(|row| *row = row.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    let cell = |row: &String| row.split_whitespace().nth(column).unwrap_or_default().to_owned();
    let mut ties: Vec<&mut [String]> = lines[first_row..].chunk_by_mut(|a, b| cell(a) == cell(b)).collect();
    ties.iter_mut().for_each(|rows| rows.sort());
    ties.pop().filter(|_| is_cut).into_iter().flatten().for_each(|row| *row = cell(row));
    Output { stdout: lines.join("\n").into(), ..outcome }
}

/// `model` with other counts, and without some of its lines, inlinees and functions.
fn drifted(mut model: Model) -> Model {
    let mut random = fastrand::Rng::with_seed(1);
    let first = model.functions[0].clone();
    model.functions.retain(|function| *function == first || random.u8(..5) != 0);
    model.for_each_body(&mut |body| {
        body.lines.iter_mut().for_each(|line| line.count /= random.u64(1..4));
        if body.vtables.is_empty() {
            body.lines.retain(|_| random.u8(..8) != 0);
            body.inlinees.retain(|_| random.u8(..8) != 0);
        }
    });
    model
}

/// Gives most contexts a caller that has samples and calls them, as a real call tree has.
fn with_callers(mut model: Model) -> Model {
    let (mut random, mut callers) = (fastrand::Rng::with_seed(2), Vec::new());
    for function in model.functions.iter().filter(|function| function.context.len() > 1) {
        let mut caller = model.functions[0].clone();
        caller.context = function.context[..function.context.len() - 1].to_vec();
        let site = caller.context.last_mut().unwrap();
        let (line, discriminator) = (std::mem::take(&mut site.line), std::mem::take(&mut site.discriminator));
        let calls = vec![Call { name: function.leaf().clone(), count: random.u64(..9) }];
        caller.body.lines = vec![Line { line, discriminator, count: random.u64(..9), calls }];
        caller.body.total = random.u64(..20);
        callers.extend((random.u8(..4) != 0).then_some(caller));
    }
    model.functions.extend(callers);
    model.for_each_body(&mut |body| body.checksum = body.checksum.min(1));
    model.tidied()
}

fn subjects() -> Vec<Subject> {
    let write =
        |model: &Model, format| model.to_profile().unwrap().to_bytes(&WriteOptions::new(format)).unwrap();
    let plain = Flavour::default();
    let flavours = [
        (Flavour { odd_names: true, unique_names: true, ..plain }, Format::Text),
        (Flavour { fs_discriminators: true, vtables: true, ..plain }, Format::ExtBinary),
        (Flavour { probe_based: true, ..plain }, Format::ExtBinary),
        (Flavour { context_sensitive: true, ..plain }, Format::Text),
        (
            Flavour { context_sensitive: true, probe_based: true, pre_inlined: true, ..plain },
            Format::ExtBinary,
        ),
    ];
    let generated = flavours.into_iter().zip(1..).map(|((flavour, format), seed)| {
        let mut model = generate(flavour, 60, seed);
        model.symbols.extend((format == Format::ExtBinary).then(|| String::from("cold").into()));
        let model = if flavour.context_sensitive { with_callers(model) } else { model };
        (format!("{flavour:?}"), write(&model, format))
    });
    let real = real_profiles()
        .into_iter()
        .flatten()
        .map(|path| (path.display().to_string(), std::fs::read(path).unwrap()));
    let is_wanted = |(label, file): &(String, Vec<u8>)| {
        exhausted().map_or(file.len() < 80_000 || label.starts_with("Flavour"), |text| label.contains(&text))
    };
    let files: Vec<_> = generated.chain(real).filter(is_wanted).collect();
    let subject = |(label, input): (String, Vec<u8>)| {
        let other = write(&drifted(Model::from(&Profile::read(&input).unwrap())), Format::ExtBinary);
        Subject::new(label, &input, &other)
    };
    files.into_par_iter().map(subject).collect()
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
