//! Looks for everything in a readable profile that would keep it from doing its job in a compiler.

mod layout;
mod summary;

use super::contents::Contents;
use super::name::{Guid, Name};
use super::profile::Profile;
use super::read::{Format, Parsed, ReadOptions, Remarks};
use super::release::check_release;
use super::store::Record;
use super::summary::{CUTOFFS, Grouping, Summary, Survey};
use super::write::Version;
use crate::diagnostic::counted;
use crate::{Code, Diagnostic, Finding, Result, Source, parallel};

/// A profile that could be read, and what is wrong with it.
pub(crate) struct Audit {
    pub format: Format,
    pub version: Option<Version>,
    pub profile: Profile,
    /// Computed from the counts.
    pub summary: Summary,
    /// Whether the compiler leaves `.__uniq.` suffixes on the names that it looks up.
    pub keeps_unique_suffixes: bool,
    pub findings: Vec<Finding>,
}

/// With `llvm`, whatever that release would not load is an error.
pub(crate) fn audit(source: Source, llvm: Option<u32>) -> Result<Audit> {
    check_release(llvm)?;
    let Parsed { mut contents, remarks } = Parsed::read(source, &ReadOptions::default())?;
    let (container, mut findings) = match remarks {
        Remarks::Text(quirks) => (None, quirks.findings(source.bytes, llvm)),
        Remarks::Gcc => (None, Vec::new()),
        Remarks::Binary(container, mut findings) => {
            findings.extend(layout::audit(&container, &mut contents, llvm)?);
            (Some(container), findings)
        }
    };
    let profile = Profile { contents };
    let is_slice = container.as_ref().is_some_and(|container| container.is_slice());

    let Survey { summary, may_have_long_line, .. } =
        profile.survey(&CUTOFFS, Grouping::ByFunction, |_, _| {});
    let conflict = checksum_conflict(&profile);
    if container.is_some() {
        findings.extend(summary::audit(&profile, &summary, conflict.is_some(), is_slice));
    }
    findings.extend(conflict);
    findings.extend(guid_collision(&profile.contents));
    findings.extend(numbers_for_names(&profile));
    findings.extend(no_samples(&profile, &summary).filter(|_| !is_slice));
    findings.extend(missing_checksum(&profile));
    if may_have_long_line && let Some(problem) = profile.find_long_line() {
        let message = format!("{problem}, which the compiler never asks for");
        findings.push(Diagnostic::new(Code::BadLineOffset, message).warning());
    }
    let keeps_unique_suffixes = container.as_ref().is_none_or(|container| container.keeps_unique_suffixes);
    let version = container.and_then(|container| container.table).map(|table| table.version);
    Ok(Audit {
        format: Format::detect(source.bytes)?,
        version,
        profile,
        summary,
        keeps_unique_suffixes,
        findings,
    })
}

/// Contexts of one function that disagree about its control flow.
fn checksum_conflict(profile: &Profile) -> Option<Finding> {
    let (contents, traits) = (&profile.contents, profile.traits());
    if !(traits.context_sensitive && traits.probe_based) {
        return None;
    }
    let mut checksums =
        profile.map_functions(|function| (function.tree.root.name, function.body().checksum()));
    checksums.sort_unstable();
    checksums.dedup();
    let [(name, _), _] = checksums.array_windows().find(|[a, b]| a.0 == b.0)?;
    let message = format!(
        "contexts of {:?} have different checksums, so some are stale and the summary cannot be verified",
        contents.name(*name)
    );
    Some(Diagnostic::new(Code::ChecksumConflict, message).warning())
}

/// LLVM files functions by GUID alone, so it would take two such names for one function.
fn guid_collision(contents: &Contents) -> Option<Finding> {
    let names: Vec<Name> = contents.all_names().collect();
    let mut guids: Vec<(Guid, usize)> = Guid::of_each(&names).into_iter().zip(0..).collect();
    parallel::sort_by_key(&mut guids, |&entry| entry);
    let [(guid, first), (_, second)] = guids.array_windows().find(|[a, b]| a.0 == b.0)?;
    let message = format!(
        "{:?} and {:?} both have the GUID {guid}, so the compiler takes them for one",
        names[*first], names[*second]
    );
    Some(Diagnostic::new(Code::DuplicateGuid, message).error())
}

/// What llvm-profdata makes of an MD5 profile when `--use-md5` is forgotten.
fn numbers_for_names(profile: &Profile) -> Option<Finding> {
    const SHORTEST_LIKELY_GUID: usize = 12;
    let contents = &profile.contents;
    let is_number = |record: &&Record| {
        contents
            .name(contents.leaf(record.key))
            .text()
            .is_some_and(|text| text.len() >= SHORTEST_LIKELY_GUID && text.iter().all(u8::is_ascii_digit))
    };
    let example = profile.records().iter().find(is_number)?;
    let count = counted(profile.records().iter().filter(is_number).count(), "function");
    let message = format!(
        "found GUIDs stored as text, which match nothing, as the names of {count} such as {}",
        contents.describe(example.key)
    );
    let help = "an MD5 profile went through llvm-profdata without --use-md5; merge the originals again";
    Some(Diagnostic::new(Code::CompilerMisreads, message).with_help(help).error())
}

fn missing_checksum(profile: &Profile) -> Option<Finding> {
    let record =
        profile.records().iter().find(|record| profile.traits().probe_based && !record.has_checksum)?;
    let message = format!(
        "{} has no checksum in the metadata, so the compiler would take it for stale",
        profile.contents.describe(record.key)
    );
    Some(Diagnostic::new(Code::CompilerMisreads, message).error())
}

/// The compiler takes a function whose total is 0 to have no samples, whatever its lines say.
fn no_samples(profile: &Profile, summary: &Summary) -> Option<Finding> {
    let (sampled, unsampled) =
        profile.records().split_at(profile.records().partition_point(|record| record.total != 0));
    let has_counts =
        |record: &&Record| profile.function(record).tree.lines.iter().any(|line| line.count != 0);
    if let Some(record) = unsampled.iter().find(has_counts) {
        let message = format!(
            "{} has samples but a total of 0, so the compiler would ignore it",
            profile.contents.describe(record.key)
        );
        let diagnostic = Diagnostic::new(Code::NoSamples, message);
        return Some(if sampled.is_empty() { diagnostic.error() } else { diagnostic.warning() });
    }
    let message = match summary.num_functions {
        0 => "the profile has no functions",
        _ if sampled.is_empty() => "every line's count and every total is 0",
        _ => return None,
    };
    let help = "check that the recording has samples, and that the binary matches it and has debug info";
    Some(Diagnostic::new(Code::NoSamples, message).with_help(help).error())
}
