//! How much of a profile applies to a binary.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::cause::Cause;
use super::program::{Function, Program};
use crate::diagnostic::{counted, quoted};
use crate::pairing::{demangled, is_legacy_rust};
use crate::sample::{self, Body, Guid, Name, Profile};
use crate::{Code, Diagnostic, Finding, Result};

/// Below this percentage a profile fails, unless another is asked for.
const USUAL_MIN_MATCH: f64 = 50.0;
const ORPHANS_KEPT: usize = 100;
const ORPHANS_IN_MESSAGE: usize = 5;

/// How much of a profile applies to a binary, by the totals of its functions and inlinees.
#[derive(Clone, Debug)]
pub struct Match {
    /// The sum of the totals.
    pub samples: u128,
    /// Those in functions that the binary lacks, or inlined into such functions.
    pub lost: u128,
    /// How many functions those are.
    pub orphan_count: usize,
    /// Up to 100 of them, the hottest first.
    pub orphans: Vec<Orphan>,
    /// Why they are missing, if any are.
    pub cause: Option<Cause>,
    /// The samples of functions that the binary has, but that the compiler looks up under a cut name.
    cut_short: u128,
    /// By the profile's numbering of names.
    pub(crate) is_orphan: Vec<bool>,
}

/// A function that the profile has and the binary lacks.
#[derive(Clone, Debug)]
pub struct Orphan {
    /// As the profile has it.
    pub name: String,
    /// As the source has it.
    pub demangled: String,
    /// What is lost with it.
    pub samples: u128,
}

impl Match {
    pub(crate) fn new(profile: &Profile, binary: &[u8], keeps_unique_suffixes: bool) -> Result<Self> {
        let program = Program::read(binary, keeps_unique_suffixes, false)?;
        let functions = find_functions(profile, &program);
        let lost_by_name = lost_by_name(profile, &functions);
        let names: Vec<Name> = profile.contents.all_names().collect();
        let mut orphans: Vec<(usize, u128)> =
            lost_by_name.iter().copied().enumerate().filter(|&(_, samples)| samples != 0).collect();
        orphans.sort_by_key(|&(_, samples)| Reverse(samples));
        let (samples, lost) = (total(profile, |_| true), lost_by_name.iter().sum());
        let orphan = |&(id, samples): &(usize, u128)| Orphan {
            name: names[id].to_string(),
            demangled: display_name(names[id]),
            samples,
        };
        Ok(Self {
            samples,
            lost,
            orphan_count: orphans.len(),
            orphans: orphans.iter().take(ORPHANS_KEPT).map(orphan).collect(),
            cause: (lost != 0).then(|| Cause::guess(profile, &program, &orphans, samples)),
            cut_short: total(profile, |id| {
                functions[id].is_defined && names[id].text().is_some_and(has_rust_dots)
            }),
            is_orphan: lost_by_name.iter().map(|&samples| samples != 0).collect(),
        })
    }

    /// The percentage that applies, rounded down to a hundredth, so that 100 means all.
    pub fn percent(&self) -> f64 {
        percent(self.samples - self.lost, self.samples)
    }

    pub(super) fn findings(&self, min_match: Option<f64>) -> impl Iterator<Item = Finding> {
        let missing = self.cause.map(|cause| {
            let (matched, min_match) = (self.percent(), min_match.unwrap_or(USUAL_MIN_MATCH));
            let verdict = if matched < min_match {
                format!(", below the {min_match}% required")
            } else {
                String::new()
            };
            let mut message = format!(
                "{matched}% of the samples are in functions that the binary has{verdict}; it lacks {}",
                counted(self.orphan_count, "function")
            );
            for Orphan { demangled, samples, .. } in self.orphans.iter().take(ORPHANS_IN_MESSAGE) {
                message += &format!(
                    "\n  {:6.2}%  {}",
                    percent(*samples, self.samples),
                    quoted(demangled.as_bytes())
                );
            }
            if self.orphan_count > ORPHANS_IN_MESSAGE {
                message += &format!("\n           and {} more", self.orphan_count - ORPHANS_IN_MESSAGE);
            }
            let diagnostic = Diagnostic::new(Code::WrongBinary, message).with_help(cause.to_string());
            if verdict.is_empty() { diagnostic.warning() } else { diagnostic.error() }
        });
        let cut_short = (self.cut_short != 0).then(|| {
            let message = format!(
                "{}% of the samples are in Rust functions with a dot in their symbol, which the compiler cuts there and \
                 so does not find",
                percent(self.cut_short, self.samples)
            );
            let help = "record and build with -C symbol-mangling-version=v0";
            Diagnostic::new(Code::CompilerMisreads, message).with_help(help).warning()
        });
        missing.into_iter().chain(cut_short)
    }
}

pub(super) fn percent_matched(profile: &Profile, program: &Program) -> f64 {
    let samples = total(profile, |_| true);
    percent(samples - lost_by_name(profile, &find_functions(profile, program)).iter().sum::<u128>(), samples)
}

/// Whether an inlinee that `program` does not seem to have gets the benefit of the doubt.
pub(super) fn hides_inlinees(profile: &Profile, program: &Program) -> bool {
    let functions = find_functions(profile, program);
    let hides = |function: &sample::Function| {
        let (own, mut inlinees) = (functions[function.tree.root.name.index()], function.tree.inlinees.iter());
        own.is_defined
            && !own.is_described
            && inlinees.any(|inlinee| !functions[inlinee.name.index()].is_defined)
    };
    profile.find_function(hides).is_some()
}

fn percent(part: u128, whole: u128) -> f64 {
    (10_000 * part).checked_div(whole).unwrap_or(0) as f64 / 100.0
}

/// Of the top-level functions whose name has a `wanted` number.
fn total(profile: &Profile, wanted: impl Fn(usize) -> bool) -> u128 {
    let records = profile.records().iter().filter(|record| wanted(profile.contents.leaf(record.key).index()));
    records.map(|record| u128::from(record.total)).sum()
}

fn display_name(name: Name) -> String {
    name.text().map_or_else(|| format!("{name:?}"), demangled)
}

fn has_rust_dots(name: &[u8]) -> bool {
    name.contains(&b'.') && is_legacy_rust(name)
}

/// What `program` has under each of the profile's names.
fn find_functions(profile: &Profile, program: &Program) -> Vec<Function> {
    let mut names: Vec<Name> = program.names.iter().map(Name::Text).collect();
    if profile.traits().md5 {
        names = Guid::of_each(&names).into_iter().map(Name::Guid).collect();
    }
    let by_name: HashMap<Name, Function> = names.into_iter().zip(program.functions.iter().copied()).collect();
    profile.contents.all_names().map(|name| by_name.get(&name).copied().unwrap_or_default()).collect()
}

fn lost_by_name(profile: &Profile, functions: &[Function]) -> Vec<u128> {
    let losses = profile.map_functions(|function| {
        let mut losses = Vec::new();
        charge(function.body(), u64::MAX, functions, &mut losses);
        losses
    });
    let mut lost = vec![0; functions.len()];
    losses.into_iter().flatten().for_each(|(name, samples)| lost[name] += u128::from(samples));
    lost
}

/// Notes the outermost functions of `body` that are missing, with up to `most` samples in all. Returns how many.
fn charge(body: Body, most: u64, functions: &[Function], losses: &mut Vec<(usize, u64)>) -> u64 {
    let (name, total) = (body.name_id().index(), body.total().min(most));
    if !functions[name].is_defined {
        losses.push((name, total));
        return total;
    }
    // An inlinee need have no symbol, so without debug information it gets the benefit of the doubt.
    let inlinees = body.inlinees().filter(|_| functions[name].is_described);
    inlinees.fold(0, |lost, inlinee| lost + charge(inlinee, total - lost, functions, losses))
}
