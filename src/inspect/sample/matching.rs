//! How much of a profile applies to a binary.

use std::cmp::Reverse;

use super::cause::{BUILD_WITH_NAMES, Cause};
use super::identity::Shared;
use super::program::{Function, Program};
use crate::diagnostic::{LONGEST_QUOTE, counted, quoted};
use crate::pairing::{demangled, is_legacy_rust, shortened};
use crate::sample::{Body, Name, Profile};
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
    /// Those of inlinees that the binary may have, where it has no debug information to tell by.
    pub unverified: u128,
    /// Those of Rust functions that the binary has, but that the compiler looks up under a name cut at a dot.
    pub cut_short: u128,
    /// How many functions are lacking.
    pub orphan_count: usize,
    /// Up to 100 of them, the hottest first.
    pub orphans: Vec<Orphan>,
    /// Why they are missing, if any are.
    pub cause: Option<Cause>,
    /// All that applies is the standard library's, so no share is enough.
    is_foreign: bool,
    /// By the profile's numbering of names.
    pub(crate) lost_by_name: Vec<u128>,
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
        let matched = Self::by_names(profile, &program);
        if matched.lost == 0 && matched.unverified == 0 {
            return Ok(matched);
        }
        let shared = Shared::new(profile, &program);
        let is_foreign = shared == Shared::Standard;
        if shared != Shared::Own && matched.unverified != 0 {
            return Ok(Self {
                cause: Some(Cause::OnlyMain),
                is_foreign,
                ..Self::weigh(profile, &program, false)
            });
        }
        let guess =
            |program: &Program| Cause::guess(profile, program, &matched.lost_by_name, matched.samples);
        let cause = match (matched.lost != 0).then(|| guess(&program)) {
            _ if is_foreign => Some(Cause::Unrelated),
            // Whether renaming would tell Rust's instances apart shows only in the calls, which take time to find.
            Some(Cause::RustHashes) => {
                Some(Program::read(binary, true, true).map_or(Cause::RustHashes, |it| guess(&it)))
            }
            other => other,
        };
        Ok(Self { cause, is_foreign, ..matched })
    }

    /// Without a cause, which takes longer to find.
    pub(super) fn by_names(profile: &Profile, program: &Program) -> Self {
        Self::weigh(profile, program, true)
    }

    fn weigh(profile: &Profile, program: &Program, gives_benefit_of_doubt: bool) -> Self {
        let (functions, names) =
            (program.functions_of(profile), profile.contents.all_names().collect::<Vec<_>>());
        let absences = profile.map_functions(|function| {
            let mut absences = Vec::new();
            find_absences(function.body(), u64::MAX, true, &functions, &mut absences);
            absences
        });
        let (mut lost_by_name, mut unverified) = (vec![0; names.len()], 0);
        for Absence { name, samples, is_certain } in absences.into_iter().flatten() {
            let is_lost = is_certain || !gives_benefit_of_doubt;
            *(if is_lost { &mut lost_by_name[name] } else { &mut unverified }) += u128::from(samples);
        }
        let mut orphans: Vec<usize> = (0..names.len()).filter(|&id| lost_by_name[id] != 0).collect();
        orphans.sort_by_key(|&id| Reverse(lost_by_name[id]));
        let orphan = |&id: &usize| Orphan {
            name: names[id].to_string(),
            demangled: display_name(names[id]),
            samples: lost_by_name[id],
        };
        Self {
            samples: total(profile, |_| true),
            lost: lost_by_name.iter().sum(),
            unverified,
            cut_short: total(profile, |id| {
                functions[id].is_defined && names[id].text().is_some_and(has_rust_dots)
            }),
            orphan_count: orphans.len(),
            orphans: orphans.iter().take(ORPHANS_KEPT).map(orphan).collect(),
            cause: None,
            is_foreign: false,
            lost_by_name,
        }
    }

    /// The percentage that applies, of what can be verified. It is rounded down to a hundredth, so 100 means all.
    pub fn percent(&self) -> f64 {
        match self.samples - self.unverified {
            0 if self.unverified != 0 => 100.0,
            verified => percent(verified - self.lost, verified),
        }
    }

    pub(super) fn doubt(&self) -> Option<Diagnostic> {
        let message = format!(
            "{}% of the samples are left out of account: they are of inlinees, where the binary does not say what is inlined",
            percent(self.unverified, self.samples)
        );
        (self.unverified != 0)
            .then(|| Diagnostic::new(Code::WrongBinary, message).with_help(BUILD_WITH_NAMES))
    }

    pub(super) fn findings(&self, min_match: Option<f64>) -> impl Iterator<Item = Finding> {
        let missing = self.cause.map(|cause| {
            let (matched, min_match) = (self.percent(), min_match.unwrap_or(USUAL_MIN_MATCH));
            let verdict = if matched < min_match {
                format!(", below the {min_match}% required")
            } else if self.is_foreign && min_match > 0.0 {
                ", but none of those is the profiled program's own".into()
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
                    quoted(shortened(demangled, LONGEST_QUOTE - 10).as_bytes())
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
        missing.into_iter().chain(self.doubt().map(Diagnostic::warning)).chain(cut_short)
    }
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

/// A function or an inlinee that the binary does not show.
struct Absence {
    name: usize,
    samples: u64,
    /// An inlinee need have no symbol, so only debug information can show that it is missing.
    is_certain: bool,
}

/// Notes the outermost absences in `body`, with up to `most` samples in all. Returns how many.
fn find_absences(
    body: Body,
    most: u64,
    is_certain: bool,
    functions: &[Function],
    absences: &mut Vec<Absence>,
) -> u64 {
    let (name, samples) = (body.name_id().index(), body.total().min(most));
    if !functions[name].is_defined {
        absences.push(Absence { name, samples, is_certain });
        return samples;
    }
    let is_certain = is_certain && functions[name].is_described;
    body.inlinees().fold(0, |found, inlinee| {
        found + find_absences(inlinee, samples - found, is_certain, functions, absences)
    })
}
