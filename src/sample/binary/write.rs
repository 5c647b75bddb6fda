//! Writes raw binary and ExtBinary, in LLVM's order so that the bytes are the same.

use std::io::Write;

use super::assembly::Assembly;
use super::encode::{Encoder, Pieces};
use super::metadata::Shape;
use super::names::{write_contexts, write_guids, write_strings, write_symbols};
use super::sections::{SectionKind, flag};
use super::usage::{Usage, survey};
use super::{RAW_MAGIC, summary};
use crate::sample::model::Traits;
use crate::sample::name::Guid;
use crate::sample::profile::Profile;
use crate::sample::read::Format;
use crate::sample::write::{Version, WriteOptions};
use crate::{Code, Diagnostic, Result, leb128, parallel};

/// Writes `profile`, and returns warnings. Nothing is written if the format cannot hold it.
pub(crate) fn write(
    profile: &Profile,
    out: &mut (dyn Write + Send),
    options: &WriteOptions,
) -> Result<Vec<Diagnostic>> {
    let is_raw = options.format == Format::RawBinary;
    let usage = survey(profile, !is_raw)?;
    let mut warnings = Vec::new();
    let pieces =
        if is_raw { raw(profile, &usage, options)? } else { ext(profile, &usage, options, &mut warnings)? };
    let mut out = std::io::BufWriter::with_capacity(parallel::BATCH_BYTES, out);
    pieces.into_iter().try_for_each(|piece| out.write_all(&piece))?;
    out.flush()?;
    Ok(warnings)
}

fn raw(profile: &Profile, usage: &Usage, options: &WriteOptions) -> Result<Pieces> {
    let traits = profile.traits();
    if traits.context_sensitive || traits.probe_based {
        let kind = if traits.context_sensitive { "context-sensitive" } else { "probe-based" };
        return Err(Diagnostic::new(Code::Unwritable, format!("raw binary cannot hold a {kind} profile"))
            .with_help("use --extbinary"));
    }
    let at_risk = [
        (traits.fs_discriminators, "the FS discriminator flag"),
        (traits.partial, "the partial flag"),
        (traits.md5, "MD5 names"),
        (profile.symbols().len() != 0, "the symbol list"),
        (usage.has_vtables, "vtable counts"),
        (usage.has_attributes || traits.pre_inlined, "attributes"),
    ];
    let lost: Vec<&str> = at_risk.into_iter().filter_map(|(present, what)| present.then_some(what)).collect();
    if !lost.is_empty() {
        options.permit_loss(|| format!("raw binary cannot hold {}", lost.join(", ")))?;
    }
    let mut header = RAW_MAGIC.to_vec();
    leb128::write(&mut header, Version::V103 as u64);
    let encoder = Encoder { profile, usage, with_vtables: false, metadata: None, split: false };
    let ([all, _], _) = encoder.encode();
    Ok([header, summary::write(&usage.summary), write_strings(&usage.names)]
        .into_iter()
        .chain(all.pieces)
        .collect())
}

fn ext(
    profile: &Profile,
    usage: &Usage,
    options: &WriteOptions,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Pieces> {
    let traits = Traits { md5: profile.traits().md5 || options.use_md5, ..profile.traits() };
    let is_cs = traits.context_sensitive;
    if is_cs && options.split_layout {
        return Err(Diagnostic::new(
            Code::Unwritable,
            "the split layout has no context table, so it cannot hold a context-sensitive profile",
        )
        .with_help("leave out --split-layout"));
    }
    let shape =
        Shape { checksums: traits.probe_based, attributes: is_cs || traits.pre_inlined, inlinees: !is_cs };
    if usage.has_attributes && !shape.attributes {
        let message =
            "attributes are left out: ExtBinary has them only in context-sensitive and pre-inlined profiles";
        warnings.push(Diagnostic::new(Code::WouldLoseData, message).with_help("--text keeps them"));
    }
    if usage.has_inlinee_metadata && is_cs {
        let message =
            "checksums and attributes of inlinees are left out: ExtBinary has none inside a context";
        warnings.push(Diagnostic::new(Code::WouldLoseData, message).with_help("--text keeps them"));
    }
    let has_vtables = usage.has_vtables || options.always_write_vtables;
    let encoder = Encoder {
        profile,
        usage,
        with_vtables: has_vtables,
        metadata: (shape.checksums || shape.attributes).then_some(shape),
        split: options.split_layout,
    };
    let ([nested, flat], metadata) = encoder.encode();

    let summary_flags = flags([
        (traits.partial, flag::SUMMARY_PARTIAL),
        (is_cs, flag::SUMMARY_CONTEXTS),
        (traits.fs_discriminators, flag::SUMMARY_FS),
        (traits.pre_inlined, flag::SUMMARY_PRE_INLINED),
        (has_vtables, flag::SUMMARY_VTABLES),
    ]);
    let name_flags = flags([
        (traits.md5, flag::NAMES_MD5 | flag::NAMES_FIXED_LENGTH),
        (
            traits.unique_suffixes || usage.names.iter().any(|name| name.has_unique_suffix()),
            flag::NAMES_UNIQUE,
        ),
    ]);
    let metadata_flags =
        flags([(shape.checksums, flag::METADATA_CHECKSUMS), (shape.attributes, flag::METADATA_ATTRIBUTES)]);
    let names =
        if traits.md5 { write_guids(&Guid::of_each(&usage.names)) } else { write_strings(&usage.names) };
    let symbols = vec![write_symbols(&profile.contents.symbols)];

    let mut file = Assembly::new(options, usage, is_cs);
    file.section(SectionKind::SUMMARY, summary_flags, vec![summary::write(&usage.summary)])?;
    file.section(SectionKind::NAMES, name_flags, vec![names])?;
    if options.split_layout {
        file.section(SectionKind::RECORDS, 0, nested.pieces)?;
        file.index(0, nested.offsets)?;
        file.section(SectionKind::RECORDS, flag::FLAT, flat.pieces)?;
        file.index(flag::FLAT, flat.offsets)?;
        file.section(SectionKind::SYMBOLS, 0, symbols)?;
        file.section(SectionKind::METADATA, metadata_flags, metadata)?;
    } else {
        file.section(
            SectionKind::CONTEXTS,
            0,
            vec![write_contexts(&usage.contexts, |name| usage.name_indices[name.index()])],
        )?;
        file.section(SectionKind::RECORDS, 0, nested.pieces)?;
        file.section(SectionKind::SYMBOLS, 0, symbols)?;
        file.index(0, nested.offsets)?;
        file.section(SectionKind::METADATA, metadata_flags, metadata)?;
    }
    Ok(file.finish())
}

fn flags<const N: usize>(candidates: [(bool, u64); N]) -> u64 {
    candidates.into_iter().filter(|(set, _)| *set).fold(0, |flags, (_, bits)| flags | bits)
}
