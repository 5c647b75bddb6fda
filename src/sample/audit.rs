//! Looks for everything in a readable profile that would keep it from doing its job in a compiler.

use super::binary::{self, Container, SectionKind, SectionTable, flag, read_list};
use super::contents::Contents;
use super::model::{Key, Traits};
use super::name::{Guid, Name};
use super::profile::Profile;
use super::read::{Format, ReadOptions};
use super::store::Record;
use super::summary::Summary;
use super::tidy::Rule;
use super::write::Version;
use super::{gcc, text};
use crate::cursor::Region;
use crate::diagnostic::counted;
use crate::{Code, Diagnostic, Finding, Result, Source, parallel};

const REWRITE: &str = "`profseal merge` writes a sound copy";

/// A profile that could be read, and what is wrong with it.
pub(crate) struct Audit {
    pub format: Format,
    pub version: Option<Version>,
    pub profile: Profile,
    /// Computed from the counts.
    pub summary: Summary,
    pub findings: Vec<Finding>,
}

pub(crate) fn audit(source: Source) -> Result<Audit> {
    let (format, options) = (Format::detect(source.bytes)?, ReadOptions::default());
    let container = matches!(format, Format::RawBinary | Format::ExtBinary)
        .then(|| Container::open(source.bytes))
        .transpose()?;
    let (contents, mut findings) = match &container {
        Some(container) => read_binary(container, source)?,
        None if format == Format::Gcc => (gcc::read(source.bytes, Traits::default())?, Vec::new()),
        None => text::read(source, &options)?,
    };
    let profile = Profile { contents };
    let table = container.as_ref().and_then(|container| container.table.as_ref());

    let stored = container.as_ref().map(Container::summary).transpose()?;
    let summary = match stored.as_ref().and_then(Option::as_ref) {
        Some(stored) => profile
            .survey(&stored.cutoffs.iter().map(|cutoff| cutoff.per_million).collect::<Vec<_>>(), |_| {}),
        None => profile.summary(),
    };
    let conflict = checksum_conflict(&profile);
    // LLVM sums whichever of the conflicting contexts it meets first, so no summary is the right one.
    findings.extend(stored.and_then(|stored| summary_problem(stored.as_ref(), &summary, conflict.is_none())));
    findings.extend(conflict);
    findings.extend(guid_collision(&profile.contents));
    findings.extend(numbers_for_names(&profile));
    findings.extend(no_samples(&profile, &summary, table));
    if format == Format::Text {
        let unreachable = |problem| {
            Diagnostic::new(Code::BadLineOffset, format!("{problem}, which the compiler never asks for"))
                .warning()
        };
        findings.extend(profile.find_long_line().map(unreachable));
    }
    findings.sort_by_key(|finding| finding.severity);
    Ok(Audit { format, version: table.map(|table| table.version), profile, summary, findings })
}

/// Reads and settles a binary file, looking at it first in its own order.
fn read_binary(container: &Container, source: Source) -> Result<(Contents, Vec<Finding>)> {
    let (mut contents, mut findings) = binary::read(container, source, &ReadOptions::default())?;
    if let Some(table) = &container.table {
        findings.extend(container_findings(container, table, source.bytes.len()));
        findings.extend(unflagged_unique_suffix(container, &contents));
        findings.extend(context_order(container, &contents)?);
    }
    let names_in_file = contents.names.len();
    contents.sort_keys();
    if contents.names.len() < names_in_file {
        let message =
            format!("the name table repeats {}", counted(names_in_file - contents.names.len(), "name"));
        findings.push(Diagnostic::new(Code::DuplicateGuid, message).with_help(REWRITE).error());
    }
    if let Some(repeat) = contents.store.find_repeat(contents.key_count()) {
        let message = format!("{} has more than one record", contents.describe(repeat.key));
        let diagnostic =
            Diagnostic::new(Code::DuplicateFunction, message).with_help("`profseal merge` adds them up");
        // Only a compiler that goes through an index loses any.
        findings.push(if container.table.is_some() { diagnostic.error() } else { diagnostic.warning() });
    }
    contents.settle(Rule::BinaryRepeat);
    Ok((contents, findings))
}

fn container_findings(container: &Container, table: &SectionTable, file_size: usize) -> Vec<Finding> {
    let mut findings = Vec::new();
    if table.version == Version::V104 {
        let diagnostic = Diagnostic::new(
            Code::CompilerRefuses,
            "LLVM 22 and earlier refuse version 104, and no release reads its hash index",
        );
        findings.push(diagnostic.with_help("`profseal merge` writes version 103 for the compiler").warning());
    }
    if container.has_vtables() {
        findings.push(
            Diagnostic::new(
                Code::CompilerRefuses,
                "the records have vtable counts, which LLVM 19 cannot parse; LLVM 22 can",
            )
            .warning(),
        );
    }
    for section in table.filled().filter(|section| !section.kind.is_known()) {
        let message = format!(
            "the compiler skips this section of type {} and {}",
            section.kind.0,
            counted(section.size, "byte")
        );
        findings.push(Diagnostic::new(Code::UnknownSection, message).at(section.place()).warning());
    }
    if table.end() < file_size {
        let message =
            format!("found {} that no section accounts for", counted(file_size - table.end(), "byte"));
        let place = Region::file("after the last section").place(table.end());
        findings.push(Diagnostic::new(Code::TrailingBytes, message).at(place).with_help(REWRITE).error());
    }
    let mut earlier_kinds = Vec::new();
    for section in table.filled() {
        let needs_contexts = section.kind == SectionKind::OFFSETS && container.traits.context_sensitive;
        let needs = [
            (matches!(section.kind, SectionKind::OFFSETS | SectionKind::CONTEXTS), SectionKind::NAMES),
            (needs_contexts, SectionKind::CONTEXTS),
        ];
        let is_trivial = section.size == 1;
        if let Some((_, missing)) =
            needs.into_iter().find(|(needed, kind)| *needed && !is_trivial && !earlier_kinds.contains(kind))
        {
            let message = format!(
                "in the section table, this section comes before the {}, which it refers to",
                missing.name()
            );
            findings.push(
                Diagnostic::new(Code::CompilerRefuses, message)
                    .at(section.place())
                    .with_help(REWRITE)
                    .error(),
            );
        }
        earlier_kinds.push(section.kind);
    }
    findings
}

fn unflagged_unique_suffix(container: &Container, contents: &Contents) -> Option<Finding> {
    let section = container.names_section().filter(|section| !section.has(flag::NAMES_UNIQUE))?;
    let record = contents
        .store
        .records
        .iter()
        .find(|record| contents.name(contents.leaf(record.key)).has_unique_suffix())?;
    let message = format!(
        "the table is not flagged as having `.__uniq.` names, so the compiler would drop that suffix and miss {}",
        contents.describe(record.key)
    );
    Some(Diagnostic::new(Code::CompilerMisreads, message).at(section.place()).with_help(REWRITE).error())
}

/// The compiler loads a function's callees by reading on from it, so they must follow it in the index.
fn context_order(container: &Container, contents: &Contents) -> Result<Option<Finding>> {
    for index in container
        .parts
        .iter()
        .filter_map(|part| part.index.as_ref())
        .filter(|_| contents.traits.context_sensitive)
    {
        let mut keys = Vec::new();
        read_list(index, contents.key_count(), |key, _| keys.push(key))?;
        let spelled =
            |key: Key| contents.frames(key).iter().map(|frame| (contents.name(frame.name), frame.location));
        // A file that had string names keeps their order after they are hashed.
        let numbered_in_order = |a: Key, b: Key| contents.frames(a) <= contents.frames(b);
        if keys.is_sorted_by(|&a, &b| numbered_in_order(a, b))
            || keys.is_sorted_by(|&a, &b| spelled(a).le(spelled(b)))
        {
            continue;
        }
        let diagnostic = Diagnostic::new(
            Code::CompilerMisreads,
            "the contexts are not listed in order, so the compiler would miss callees",
        );
        return Ok(Some(diagnostic.at(index.section.place()).with_help(REWRITE).error()));
    }
    Ok(None)
}

fn summary_problem(stored: Option<&Summary>, computed: &Summary, is_reproducible: bool) -> Option<Finding> {
    const COLD_CUTOFF: u32 = 999_999;
    let problem = |message: String| {
        Some(
            Diagnostic::new(Code::BadSummary, message)
                .with_help("`profseal merge` computes it afresh")
                .error(),
        )
    };
    let Some(stored) = stored else {
        return problem("the file has no summary, which the compiler needs".into());
    };
    let cutoffs = || stored.cutoffs.iter().map(|cutoff| cutoff.per_million);
    if !cutoffs().is_sorted() || cutoffs().next_back().is_none_or(|last| last < COLD_CUTOFF) {
        return problem(format!(
            "the summary's cutoffs do not rise to {COLD_CUTOFF}, which the compiler needs"
        ));
    }
    let fields = |summary: &Summary| {
        let mut fields = vec![("number of functions".to_owned(), summary.num_functions)];
        if is_reproducible {
            let totals = [
                ("total count", summary.total_count),
                ("largest count", summary.max_count),
                ("largest head count", summary.max_function_count),
                ("number of counts", summary.num_counts),
            ];
            fields.extend(totals.map(|(name, value)| (name.to_owned(), value)));
            for cutoff in &summary.cutoffs {
                fields.push((format!("smallest count at cutoff {}", cutoff.per_million), cutoff.min_count));
                fields
                    .push((format!("number of counts at cutoff {}", cutoff.per_million), cutoff.num_counts));
            }
        }
        fields
    };
    let ((field, stated), (_, actual)) =
        fields(stored).into_iter().zip(fields(computed)).find(|(a, b)| a != b)?;
    problem(format!(
        "the summary gives the {field} as {stated}, but the records make it {actual}; the compiler trusts the summary"
    ))
}

/// Contexts of one function that disagree about its control flow.
fn checksum_conflict(profile: &Profile) -> Option<Finding> {
    let (contents, traits) = (&profile.contents, profile.traits());
    if !(traits.context_sensitive && traits.probe_based) {
        return None;
    }
    let checksums = parallel::map(&profile.batches(), |records| {
        let mut checksums = Vec::new();
        profile.visit(records, |_, function| {
            checksums.push((function.tree.root.name, function.body().checksum()))
        });
        checksums
    });
    let mut checksums = checksums.concat();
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

fn no_samples(profile: &Profile, summary: &Summary, table: Option<&SectionTable>) -> Option<Finding> {
    let has_samples = summary.max_count != 0
        || summary.max_function_count != 0
        || profile.records().iter().any(|record| record.total != 0);
    if has_samples {
        return None;
    }
    let unknown = table.and_then(|table| table.filled().find(|section| !section.kind.is_known()));
    let diagnostic = match unknown {
        Some(section) if profile.is_empty() => {
            let message = format!(
                "the profile has no functions; any samples are in this section of unknown type {}, which the compiler skips",
                section.kind.0
            );
            Diagnostic::new(Code::NoSamples, message)
                .at(section.place())
                .with_help("write the file with a tool that matches the compiler")
        }
        _ => {
            let message = if profile.is_empty() {
                "the profile has no functions"
            } else {
                "every count in the profile is 0"
            };
            Diagnostic::new(Code::NoSamples, message).with_help(
                "check that the recording has samples, and that the binary matches it and has debug info",
            )
        }
    };
    Some(diagnostic.error())
}
