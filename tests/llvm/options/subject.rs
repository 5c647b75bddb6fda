//! Runs both tools on one profile, and evens out the differences that the docs list.

use std::process::Output;

use profseal::harness::render;
use profseal::harness::sample::Model;
use profseal::sample::Profile;
use profseal::{Code, inspect};

use super::{FLAT, LIMIT, REMAP};
use crate::PROFDATA;
use crate::convert::{comparable, flag_unique_names};
use crate::support::{PROFSEAL, Scratch};

/// A profile, and a folder with it as `input`, a like one as `other`, and the files that options name.
pub struct Subject {
    pub label: String,
    pub scratch: Scratch,
    profile: Profile,
    /// Some of what it has: flags, and `attributes`, `conflicts`, `inlinees`, `symbols`, `uniq` or `vtables`.
    has: Vec<&'static str>,
}

impl Subject {
    pub fn new(label: String, input: &[u8], other: &[u8]) -> Self {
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

    pub fn merge(&self, options: &[&str]) -> Option<[Output; 2]> {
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

    pub fn show(&self, options: &[&str]) -> Option<[Output; 2]> {
        let is_cut = options.contains(&"-topn 3");
        Some(self.run("show --sample input", options, &[]).map(|outcome| order_ties(outcome, 0, is_cut)))
    }

    pub fn overlap(&self, options: &[&str]) -> Option<[Output; 2]> {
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
