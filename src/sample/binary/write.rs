//! Writes raw binary and ExtBinary, in LLVM's order so that the bytes are the same.

use std::io::{BufWriter, Write};

use super::assembly::Assembly;
use super::encode::{Encoder, Pieces};
use super::metadata::Shape;
use super::names::{write_contexts, write_guids, write_strings, write_symbol_guids, write_symbols};
use super::sections::{SectionKind, flag};
use super::usage::{Usage, survey};
use super::{RAW_MAGIC, summary};
use crate::sample::model::Traits;
use crate::sample::name::Guid;
use crate::sample::profile::Profile;
use crate::sample::read::Format;
use crate::sample::summary::Summary;
use crate::sample::symbols::Symbols;
use crate::sample::write::{Version, WriteOptions};
use crate::{Code, Diagnostic, Result, leb128, parallel};

/// Writes `profile`, and returns warnings. Nothing is written if the format cannot hold it.
pub(crate) fn write(
    profile: &Profile,
    out: &mut (dyn Write + Send),
    options: &WriteOptions,
) -> Result<Vec<Diagnostic>> {
    let traits = profile.traits();
    if options.eytzinger_tables && (traits.context_sensitive || !(traits.md5 || options.use_md5)) {
        let (what, help) = match traits.context_sensitive {
            true => ("contexts", "leave out --md5-indexed-tables"),
            false => ("names that are not hashed", "add --use-md5"),
        };
        return Err(
            Diagnostic::new(Code::Unwritable, format!("Eytzinger tables cannot hold {what}")).with_help(help)
        );
    }
    let usage = survey(profile, options, false)?;
    buffered(out, |out| match options.format {
        Format::RawBinary => raw(profile, &usage, options, out).map(|()| Vec::new()),
        _ => ext(profile, &usage, options, 0, out),
    })
}

/// Writes ExtBinary with the `summary` of a larger profile, and with every name that `profile` has.
pub(crate) fn write_slice(
    profile: &Profile,
    summary: &Summary,
    out: &mut (dyn Write + Send),
    options: &WriteOptions,
) -> Result<Vec<Diagnostic>> {
    let mut usage = survey(profile, options, true)?;
    summary.clone_into(&mut usage.summary);
    buffered(out, |out| ext(profile, &usage, options, flag::SUMMARY_SLICE, out))
}

fn buffered<W: Write, T>(out: W, write: impl FnOnce(&mut BufWriter<W>) -> Result<T>) -> Result<T> {
    let mut out = BufWriter::with_capacity(4 * parallel::BATCH_BYTES, out);
    let value = write(&mut out)?;
    out.flush()?;
    Ok(value)
}

fn raw(profile: &Profile, usage: &Usage, options: &WriteOptions, out: &mut impl Write) -> Result<()> {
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
        (!profile.contents.symbols.is_empty(), "the symbol list"),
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
    out.write_all(&[header, summary::write(&usage.summary)].concat())?;
    write_strings(&usage.names, out)?;
    Ok(all.pieces.into_iter().try_for_each(|piece| out.write_all(&piece))?)
}

fn ext(
    profile: &Profile,
    usage: &Usage,
    options: &WriteOptions,
    summary_flags: u64,
    out: &mut impl Write,
) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::new();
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

    let summary_flags = summary_flags
        | flags([
            (traits.partial, flag::SUMMARY_PARTIAL),
            (is_cs, flag::SUMMARY_CONTEXTS),
            (traits.fs_discriminators, flag::SUMMARY_FS),
            (traits.pre_inlined, flag::SUMMARY_PRE_INLINED),
            (has_vtables, flag::SUMMARY_VTABLES),
        ]);
    let name_flags = flags([
        (traits.md5, flag::NAMES_MD5 | flag::NAMES_FIXED_LENGTH),
        (traits.unique_suffixes || usage.has_unique_suffixes, flag::NAMES_UNIQUE),
        (options.eytzinger_tables, flag::NAMES_EYTZINGER),
    ]);
    let metadata_flags =
        flags([(shape.checksums, flag::METADATA_CHECKSUMS), (shape.attributes, flag::METADATA_ATTRIBUTES)]);
    let (symbol_flags, symbols) = symbol_list(&profile.contents.symbols, options)?;

    let mut file = Assembly::new(options, usage, is_cs);
    file.section(SectionKind::SUMMARY, summary_flags, vec![summary::write(&usage.summary)])?;
    if traits.md5 {
        let lengths = usage.name_parts.map_or(vec![usage.names.len()], Vec::from);
        file.section(
            SectionKind::NAMES,
            name_flags,
            vec![write_guids(&lengths, &Guid::of_each(&usage.names))],
        )?;
    } else {
        file.strings(name_flags)?;
    }
    if options.split_layout {
        file.section(SectionKind::RECORDS, 0, nested.pieces)?;
        file.index(0, nested.offsets)?;
        file.section(SectionKind::RECORDS, flag::FLAT, flat.pieces)?;
        file.index(flag::FLAT, flat.offsets)?;
        file.section(SectionKind::SYMBOLS, symbol_flags, symbols)?;
        file.section(SectionKind::METADATA, metadata_flags, metadata)?;
    } else {
        file.section(
            SectionKind::CONTEXTS,
            0,
            vec![write_contexts(&usage.contexts, |name| usage.name_indices[name.index()])],
        )?;
        file.section(SectionKind::RECORDS, 0, nested.pieces)?;
        file.section(SectionKind::SYMBOLS, symbol_flags, symbols)?;
        file.index(0, nested.offsets)?;
        file.section(SectionKind::METADATA, metadata_flags, metadata)?;
    }
    file.write(out)?;
    Ok(warnings)
}

/// The section's flags and contents.
fn symbol_list(symbols: &Symbols, options: &WriteOptions) -> Result<(u64, Pieces)> {
    if options.md5_symbols {
        return Ok((flag::SYMBOLS_MD5, vec![write_symbol_guids(symbols)]));
    }
    if !symbols.guids.is_empty() {
        options.permit_loss(|| "a symbol list of names cannot hold the input's MD5 symbols".into()).map_err(
            |error| {
                error.with_help(match options.llvm {
                    Some(_) => "--allow-loss leaves them out",
                    None => "keep them with --md5-prof-sym-list, or drop them with --allow-loss",
                })
            },
        )?;
    }
    Ok((0, vec![write_symbols(&symbols.names)]))
}

fn flags<const N: usize>(candidates: [(bool, u64); N]) -> u64 {
    candidates.into_iter().filter(|(set, _)| *set).fold(0, |flags, (_, bits)| flags | bits)
}
