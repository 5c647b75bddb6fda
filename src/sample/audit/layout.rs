//! What is wrong with how a binary file is put together, though its profile can be read.

use crate::diagnostic::counted;
use crate::sample::binary::{Container, Section, SectionKind, SectionTable, flag};
use crate::sample::contents::Contents;
use crate::sample::model::Key;
use crate::sample::release::Feature;
use crate::sample::tidy::Rule;
use crate::{Code, Diagnostic, Finding, Result};

const REWRITE: &str = "`profseal merge` writes a sound copy";

/// Looks at a binary file's `contents` in their own order, and then settles them.
pub(super) fn audit(
    container: &Container,
    contents: &mut Contents,
    llvm: Option<u32>,
) -> Result<Vec<Finding>> {
    let mut findings: Vec<Finding> =
        Feature::of_file(container).filter_map(|feature| feature.finding(llvm)).collect();
    if let Some(table) = &container.table {
        findings.extend(
            (table.end() < table.file_size).then(|| table.trailing_bytes().with_help(REWRITE).error()),
        );
        findings.extend(section_order(table, container.traits.context_sensitive));
        findings.extend(unflagged_unique_suffix(container, contents));
        findings.extend(context_order(container, contents)?);
    }
    // A compiler that skips part of the file does not load it whole.
    findings.extend(contents.left_behind.drain(..).map(|skipped| match (llvm, skipped.code()) {
        (Some(_), Code::UnknownSection) => skipped.error(),
        _ => skipped.warning(),
    }));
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
    Ok(findings)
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
        index.read_list(contents.key_count(), |key, _| keys.push(key))?;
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
        return Ok(Some(diagnostic.at(index.payload.section.place()).with_help(REWRITE).error()));
    }
    Ok(None)
}

/// Our reader resolves the index and the contexts when it needs them; the compiler, as it meets them.
fn section_order(table: &SectionTable, context_sensitive: bool) -> Option<Finding> {
    let needs = |section: &Section| match section.kind.role() {
        _ if section.size == 1 => &[][..],
        SectionKind::OFFSETS if context_sensitive => {
            &[SectionKind::NAMES, SectionKind::CONTEXTS, SectionKind::SUMMARY]
        }
        SectionKind::OFFSETS | SectionKind::CONTEXTS => &[SectionKind::NAMES],
        _ => &[],
    };
    let (section, later) = table.filled().enumerate().find_map(|(position, section)| {
        Some((section, table.filled().skip(position).find(|later| needs(&section).contains(&later.kind))?))
    })?;
    let message = format!(
        "in the section table, this section comes before a {}, which it depends on",
        later.kind.name()
    );
    Some(Diagnostic::new(Code::CompilerRefuses, message).at(section.place()).with_help(REWRITE).error())
}
