//! Writes raw binary and ExtBinary, in LLVM's order so that the bytes are the same.

use std::io::Write;

use super::metadata::{self, Shape};
use super::names::{write_contexts, write_guids, write_strings, write_symbols};
use super::offsets::write_list;
use super::record;
use super::sections::{Section, SectionKind, SectionTable, flag};
use super::usage::{Usage, survey};
use super::{RAW_MAGIC, hash_index, summary};
use crate::limits::InflationBudget;
use crate::sample::model::{Key, Traits};
use crate::sample::name::{Guid, Name};
use crate::sample::profile::Profile;
use crate::sample::read::Format;
use crate::sample::store::Record;
use crate::sample::tree::Mark;
use crate::sample::write::{Version, WriteOptions};
use crate::{Code, Diagnostic, Result, leb128, parallel, zlib};

/// Bytes to be written one after another, which saves joining them.
type Pieces = Vec<Vec<u8>>;

/// Writes `profile`, and returns warnings. Nothing is written if the format cannot hold it.
pub(crate) fn write(
    profile: &Profile,
    out: &mut dyn Write,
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
    file.section(0, SectionKind::SUMMARY, summary_flags, vec![summary::write(&usage.summary)])?;
    file.section(1, SectionKind::NAMES, name_flags, vec![names])?;
    if options.split_layout {
        file.section(3, SectionKind::RECORDS, 0, nested.pieces)?;
        file.index(2, 0, nested.offsets)?;
        file.section(5, SectionKind::RECORDS, flag::FLAT, flat.pieces)?;
        file.index(4, flag::FLAT, flat.offsets)?;
        file.section(6, SectionKind::SYMBOLS, 0, symbols)?;
        file.section(7, SectionKind::METADATA, metadata_flags, metadata)?;
    } else {
        file.section(
            2,
            SectionKind::CONTEXTS,
            0,
            vec![write_contexts(&usage.contexts, |name| usage.name_indices[name.index()])],
        )?;
        file.section(4, SectionKind::RECORDS, 0, nested.pieces)?;
        file.section(5, SectionKind::SYMBOLS, 0, symbols)?;
        file.index(3, 0, nested.offsets)?;
        file.section(6, SectionKind::METADATA, metadata_flags, metadata)?;
    }
    Ok(file.finish())
}

fn flags<const N: usize>(candidates: [(bool, u64); N]) -> u64 {
    candidates.into_iter().filter(|(set, _)| *set).fold(0, |flags, (_, bits)| flags | bits)
}

/// A section of records, and where each starts.
#[derive(Default)]
struct Records {
    pieces: Pieces,
    offsets: Vec<(Key, u64)>,
    size: u64,
}

impl Records {
    fn append(&mut self, bytes: Vec<u8>, offsets: Vec<(Key, u64)>) {
        self.offsets.extend(offsets.into_iter().map(|(key, offset)| (key, self.size + offset)));
        self.size += bytes.len() as u64;
        self.pieces.push(bytes);
    }
}

struct Encoder<'a> {
    profile: &'a Profile,
    usage: &'a Usage<'a>,
    with_vtables: bool,
    metadata: Option<Shape>,
    split: bool,
}

/// What one thread makes of a run of functions.
#[derive(Default)]
struct Batch {
    records: [(Vec<u8>, Vec<(Key, u64)>); 2],
    metadata: Vec<u8>,
}

impl Encoder<'_> {
    /// The main section of records, the split layout's flat one, and the metadata.
    fn encode(&self) -> ([Records; 2], Pieces) {
        let (mut sections, mut metadata) = (<[Records; 2]>::default(), Vec::new());
        for batch in parallel::map(&self.profile.batches(), |records| self.batch(records)) {
            sections
                .iter_mut()
                .zip(batch.records)
                .for_each(|(section, (bytes, offsets))| section.append(bytes, offsets));
            metadata.push(batch.metadata);
        }
        (sections, metadata)
    }

    fn batch(&self, records: &[Record]) -> Batch {
        let mut batch = Batch::default();
        batch.records[0].0.reserve(records.iter().map(Record::size).sum::<usize>() + 4 * records.len() + 8);
        self.profile.visit(records, |record, function| {
            let (tree, key) = (&mut function.tree, self.usage.key_index(record.key));
            if self.usage.names.len() != self.usage.name_indices.len() {
                tree.rename(Mark::default(), &self.usage.name_indices);
            }
            let (bytes, offsets) =
                &mut batch.records[usize::from(self.split && tree.root.inlinees.is_empty())];
            offsets.push((key, bytes.len() as u64));
            leb128::write(bytes, tree.root.head);
            leb128::write(bytes, key.0.into());
            record::write(bytes, tree, &tree.root, self.with_vtables);
            if let Some(shape) = self.metadata {
                metadata::write(&mut batch.metadata, tree, key.0, &tree.root, shape);
            }
        });
        batch
    }
}

/// An ExtBinary file. Sections are added in their physical order, each with its slot in the table.
struct Assembly<'a> {
    options: &'a WriteOptions,
    names: &'a [Name<'a>],
    context_sensitive: bool,
    table: Vec<(usize, Section)>,
    pieces: Pieces,
    size: u64,
    inflation: InflationBudget,
}

impl<'a> Assembly<'a> {
    fn new(options: &'a WriteOptions, usage: &'a Usage, context_sensitive: bool) -> Self {
        let size = SectionTable::header_size(if options.split_layout { 8 } else { 7 }) as u64;
        Self {
            options,
            names: &usage.names,
            context_sensitive,
            table: Vec::new(),
            pieces: Vec::new(),
            size,
            inflation: InflationBudget::new(),
        }
    }

    fn section(&mut self, slot: usize, kind: SectionKind, flags: u64, payload: Pieces) -> Result<()> {
        let (flags, stored) = if self.options.compress {
            (flags | flag::COMPRESSED, self.compress(payload)?)
        } else {
            (flags, payload)
        };
        self.place(slot, kind, flags, stored);
        Ok(())
    }

    fn index(&mut self, slot: usize, flags: u64, mut offsets: Vec<(Key, u64)>) -> Result<()> {
        if self.context_sensitive {
            offsets.sort_unstable();
            return self.section(
                slot,
                SectionKind::OFFSETS,
                flags | flag::OFFSETS_ORDERED,
                vec![write_list(&offsets)],
            );
        }
        if self.options.version == Version::V103 {
            return self.section(slot, SectionKind::OFFSETS, flags, vec![write_list(&offsets)]);
        }
        let guids =
            Guid::of_each(&offsets.iter().map(|(key, _)| self.names[key.index()]).collect::<Vec<_>>());
        let entries: Vec<(Guid, u64)> =
            guids.into_iter().zip(offsets).map(|(guid, (_, offset))| (guid, offset)).collect();
        self.place(
            slot,
            SectionKind::OFFSETS,
            flags | flag::OFFSETS_HASHED,
            vec![hash_index::write(&entries, self.size)?],
        );
        Ok(())
    }

    fn compress(&mut self, payload: Pieces) -> Result<Pieces> {
        let size = total_size(&payload);
        if size == 0 {
            return Ok(payload);
        }
        let joined = payload.into_iter().reduce(|mut joined, piece| {
            joined.reserve_exact(size as usize - joined.len());
            joined.extend_from_slice(&piece);
            joined
        });
        let mut stored = zlib::deflate(&joined.unwrap_or_default());
        let mut sizes = Vec::new();
        leb128::write(&mut sizes, size);
        leb128::write(&mut sizes, total_size(&stored));
        stored.insert(0, sizes);
        self.inflation
            .charge(total_size(&stored), size)
            .map_err(|error| error.with_help("leave out --compress-all-sections"))?;
        Ok(stored)
    }

    fn place(&mut self, slot: usize, kind: SectionKind, flags: u64, stored: Pieces) {
        let size = total_size(&stored);
        self.table.push((slot, Section { kind, flags, offset: self.size, size }));
        self.size += size;
        self.pieces.extend(stored);
    }

    fn finish(mut self) -> Pieces {
        self.table.sort_by_key(|&(slot, _)| slot);
        let sections: Vec<Section> = self.table.into_iter().map(|(_, section)| section).collect();
        self.pieces.insert(0, SectionTable::header(self.options.version, &sections));
        self.pieces
    }
}

fn total_size(pieces: &Pieces) -> u64 {
    pieces.iter().map(|piece| piece.len() as u64).sum()
}
