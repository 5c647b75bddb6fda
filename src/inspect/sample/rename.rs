//! Moves a profile's orphans to the names that a binary has for them now.

use super::identity::Shared;
use super::matching::Match;
use super::program::{Function, Program};
use crate::pairing::{self, Call, Change, is_legacy_rust, is_rust};
use crate::sample::{NameId, Profile, Renames, Suffixes};
use crate::table::Table;
use crate::{Code, Diagnostic, Result};

/// What [`rename_for`] did.
#[derive(Clone, Debug)]
pub struct Renamed {
    /// How many names changed.
    pub names: usize,
    /// How many stay as they are because several functions would fit.
    pub ambiguous: usize,
    /// The percentage of the samples that applied to the binary before.
    pub percent_before: f64,
    /// The percentage that does now.
    pub percent_after: f64,
    /// What its user should know.
    pub warnings: Vec<Diagnostic>,
}

/// What became of one of a profile's names.
#[derive(Clone, Copy)]
pub(super) enum Fate {
    /// The program has it, or has nothing like it.
    Unchanged,
    /// To the program's name of this number.
    Renamed(usize, Change),
    Ambiguous(Change),
}

/// Renames each function that `binary`, an ELF file, lacks, if just one of its functions can be meant.
///
/// Names pair when they differ only in a unique suffix, in Rust's hashes, or in their signature. Where
/// that leaves several, such as the instances of a Rust generic, debug information decides by where each
/// is inlined or called.
///
/// ```no_run
/// use profseal::{Input, inspect, sample::Profile};
///
/// let mut profile = Profile::read(&Input::open("old.afdo")?)?;
/// let renamed = inspect::sample::rename_for(&mut profile, &Input::open("target/release/app")?)?;
/// println!("{}% of the samples match now", renamed.percent_after);
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
pub fn rename_for(profile: &mut Profile, binary: &[u8]) -> Result<Renamed> {
    if profile.traits().md5 {
        return Err(Diagnostic::new(Code::Usage, "MD5 names cannot be paired with new ones")
            .with_help("rename the profile before --use-md5"));
    }
    let program = Program::read(binary, true, true)?;
    let percent_before = Match::by_names(profile, &program).percent();
    // Two programs' instances of one generic are spelled alike, and are not the same.
    if Shared::new(profile, &program) == Shared::Standard {
        let message = "the binary has none of the profiled program's own functions";
        return Err(Diagnostic::new(Code::WrongBinary, message)
            .with_help("pass a build of that program, with -g if its functions are all inlined"));
    }
    let fates = fates(profile, &program);
    let ambiguous = fates
        .iter()
        .take(profile.contents.names.len())
        .filter(|fate| matches!(fate, Fate::Ambiguous(_)))
        .count();
    let renames = old_names(profile).zip(&fates).filter_map(|(old, fate)| match *fate {
        Fate::Renamed(new, _) => Some((old, program.names.get(new as u32))),
        _ => None,
    });
    let renames: Renames = renames.collect();
    let mut warnings = profile.rename(&renames);
    let after = Match::by_names(profile, &program);
    warnings.extend(after.doubt());
    profile.rename_symbols(&renames);
    Ok(Renamed { names: renames.len(), ambiguous, percent_before, percent_after: after.percent(), warnings })
}

/// The symbol list has the functions that were not sampled, whose new names are not there for the taking.
fn old_names(profile: &Profile) -> impl Iterator<Item = &[u8]> {
    profile.contents.names.iter().chain(profile.symbols())
}

/// For each of the profile's names and then each of its symbols, unless they are hashed.
pub(super) fn fates(profile: &Profile, program: &Program) -> Vec<Fate> {
    if profile.traits().md5 {
        return Vec::new();
    }
    // Names that differ only in a suffix which the compiler drops stand for one function.
    let mut stems = Table::default();
    let stem_of: Vec<usize> =
        old_names(profile).map(|name| stems.intern(Suffixes::Selected.strip(name, true)) as usize).collect();
    let old: Vec<&[u8]> = stems.iter().collect();
    let new: Vec<&[u8]> = program.names.iter().collect();
    let mut pairing = pairing::pair_among(&old, &new, |candidate| {
        program.functions[candidate].is_defined && !program.functions[candidate].is_piece
    });
    let is_outlined = outlined(profile, &stem_of);
    pairing.reopen(|new, change| change >= Change::RustHash && program.functions[new].is_instance);
    if !pairing.ambiguous.is_empty() && program.functions.iter().any(|function| function.is_described) {
        let calls = [&calls(profile, &stem_of)[..], &program.calls];
        pairing.refine(calls, |new| program.functions[new].is_in_doubt);
        // An instance that is inlined only in functions that did not pair may be a twin's, and is of no use.
        pairing.keep_reachable(calls, |old, new, change| {
            let Function { is_instance, symbols, .. } = program.functions[new];
            change < Change::RustHash || !is_instance || symbols != 0 || is_outlined[old]
        });
    }

    let mut fates = vec![Fate::Unchanged; old.len()];
    for &stem in pairing.ambiguous.iter().flat_map(|(olds, _)| olds) {
        fates[stem] = Fate::Ambiguous(if is_rust(old[stem]) { Change::RustHash } else { Change::Signature });
    }
    for (stem, function, change) in pairing.pairs {
        // Rust copies a function into each code generation unit, but never gives two the same name.
        let Function { symbols, is_described, .. } = program.functions[function];
        let is_shared = symbols > 1 && !is_rust(new[function]);
        // Where the spelling leaves out types, the old function may be another, that is inlined out of our sight.
        let may_be_hidden = match is_legacy_rust(old[stem]) {
            true => change >= Change::RustHash && !is_outlined[stem],
            false if is_rust(old[stem]) => change == Change::RustCrate && !is_outlined[stem],
            false => change == Change::Signature,
        };
        if may_be_hidden && !is_described {
            continue;
        }
        fates[stem] = if is_shared { Fate::Ambiguous(change) } else { Fate::Renamed(function, change) };
    }
    let fate = |(name, stem): (&[u8], usize)| match fates[stem] {
        Fate::Renamed(_, Change::Nothing) | Fate::Ambiguous(Change::Nothing) if name == old[stem] => {
            Fate::Unchanged
        }
        other => other,
    };
    old_names(profile).zip(stem_of).map(fate).collect()
}

/// By stem, whether the profile has it as a top-level function.
fn outlined(profile: &Profile, stem_of: &[usize]) -> Vec<bool> {
    let mut is_outlined = vec![false; stem_of.len()];
    profile
        .records()
        .iter()
        .for_each(|record| is_outlined[stem_of[profile.contents.leaf(record.key).index()]] = true);
    is_outlined
}

/// Which of the profile's functions is inlined or called where.
fn calls(profile: &Profile, stem_of: &[usize]) -> Vec<Call> {
    // A probe's number is no line.
    if profile.traits().probe_based {
        return Vec::new();
    }
    let calls =
        profile.map_functions(|function| {
            let (tree, stem) = (&function.tree, |name: NameId| stem_of[name.index()]);
            let mut calls = Vec::new();
            for caller in tree.inlinees.iter().chain([&tree.root]) {
                for line in tree.lines_of(caller) {
                    let callees = tree.calls[line.calls.range()].iter();
                    calls.extend(callees.map(|callee| {
                        Call::outlined(stem(caller.name), stem(callee.name), line.location.line)
                    }));
                }
                for callee in tree.inlinees_of(caller) {
                    calls.extend(Call::inlined(
                        stem(tree.root.name),
                        stem(caller.name),
                        stem(callee.name),
                        callee.location.line,
                    ));
                }
            }
            for [caller, callee] in function.frames.array_windows() {
                calls.extend(Call::inlined(
                    stem(caller.name),
                    stem(caller.name),
                    stem(callee.name),
                    caller.location.line,
                ));
            }
            calls
        });
    calls.concat()
}
