//! The laws of sample profiles.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use arbitrary::{Arbitrary, Unstructured};
use bstr::ByteSlice;

use super::binaries::{any_binary, scratched_object};
use super::damage::{TableDamage, ZlibDamage, damage};
use super::generate::{Flavour, one_in};
use super::layout::Layout;
use super::model::{Model, Text};
use super::transforms::transform_laws;
use super::variant::{IndexKind, Variant};
use crate::cursor::Region;
use crate::harness::property::{Checked, Property, Reach, over, same};
use crate::harness::render::render;
use crate::sample::eytzinger::{Eytzinger, arrange};
use crate::sample::hash_index::{self, HashIndex};
use crate::sample::{Format, Guid, Merger, ModuleOptions, Profile, Reader, Suffixes, WriteOptions};
use crate::{Code, Diagnostic, Severity, inspect, leb128};

pub(in crate::harness) const PROPERTIES: &[Property] = &[
    Property {
        name: "sample_text",
        floor: 30,
        check: text_bytes,
        example: |bytes| scratched_file(bytes, true),
    },
    Property {
        name: "sample_binary",
        floor: 30,
        check: any_file,
        example: |bytes| scratched_file(bytes, false),
    },
    Property { name: "sample_elf", floor: 50, check: any_binary, example: scratched_object },
    structured("sample_malformed_tables", 60, |bytes| over(bytes, malformed_tables)),
    structured("sample_compressed_tables", 60, |bytes| over(bytes, compressed_tables)),
    structured("sample_round_trip", 95, |bytes| over(bytes, round_trip)),
    structured("sample_lookup", 95, |bytes| over(bytes, lookup)),
    structured("sample_merge", 95, |bytes| over(bytes, merge_laws)),
    structured("sample_transform", 95, |bytes| over(bytes, transform_laws)),
    structured("sample_hash_index", 80, tables_are_maps),
    structured("leb128", 80, leb128_is_base_128),
];

const fn structured(name: &'static str, floor: u32, check: fn(&[u8]) -> Checked) -> Property {
    Property { name, floor, check, example: <[u8]>::to_vec }
}

pub(super) const EXACT_NAMES: ModuleOptions = ModuleOptions { suffixes: Suffixes::None, skip_flat: false };

pub(super) fn failed(error: Diagnostic) -> String {
    error.error().to_string()
}

fn read(file: &[u8]) -> Result<Model, String> {
    Profile::read(file).map(|profile| Model::from(&profile)).map_err(failed)
}

/// A sound file with up to two of its bytes changed.
fn scratched_file(bytes: &[u8], is_text: bool) -> Vec<u8> {
    type Scratches = [Option<(u16, u8)>; 2];
    let Ok((scratches, ext, is_raw, model)) =
        <(Scratches, Variant, bool, Model)>::arbitrary(&mut Unstructured::new(bytes))
    else {
        return Vec::new();
    };
    let raw = || {
        model.to_profile().and_then(|profile| profile.to_bytes(&WriteOptions::new(Format::RawBinary))).ok()
    };
    let mut file = if is_text {
        model.to_text()
    } else {
        is_raw.then(raw).flatten().or(ext.write(&model).ok()).unwrap_or_default()
    };
    for (at, byte) in scratches.into_iter().flatten() {
        let position = usize::from(at) % file.len().max(1);
        file.get_mut(position).into_iter().for_each(|old| *old = byte);
    }
    file
}

/// Whatever a file holds, a refusal says where; `check` and the readers agree on whether it can be
/// read; and what can be read can be written without change.
fn any_file(file: &[u8]) -> Checked {
    let report = inspect::check(file);
    let profile = match Profile::read(file) {
        Ok(profile) => profile,
        Err(error) => {
            same(
                "the error of `check`",
                &Some(&error),
                &report.findings.first().map(|finding| &finding.diagnostic),
            )?;
            let is_about_whole_file =
                matches!(error.code(), Code::EmptyFile | Code::WrongKind | Code::UnrecognizedFormat);
            return if error.place().is_some() || is_about_whole_file {
                Ok(Reach::Early)
            } else {
                Err(format!("no place in: {error}"))
            };
        }
    };
    let model = Model::from(&profile);
    same(
        "the number of functions that `check` saw",
        &Some(profile.len()),
        &match report.description {
            Some(inspect::Description::Sample(sample)) => Some(sample.functions),
            _ => None,
        },
    )?;
    same("the profile with repeats added up", &model, &model.tidied())?;
    rewrites_unchanged(&profile)?;
    let misleads_lookups = |code| {
        matches!(
            code,
            Code::NotIndexed | Code::DuplicateFunction | Code::DuplicateGuid | Code::CompilerMisreads
        )
    };
    if !report
        .findings
        .iter()
        .any(|finding| finding.severity == Severity::Error && misleads_lookups(finding.diagnostic.code()))
    {
        let reader = Reader::open(file).map_err(failed)?;
        let functions = reader
            .load_module(model.functions.iter().map(|function| model.name(function.leaf())), &EXACT_NAMES)
            .map_err(failed)?;
        same(
            "looking every function up",
            &model.functions,
            &Model::of_functions(reader.traits(), functions).functions,
        )?;
    }
    Ok(Reach::Assertion)
}

/// Writing is a fixed point after one round, and that round keeps every count.
fn rewrites_unchanged(profile: &Profile) -> Result<(), String> {
    // A format may drop metadata that the profile's kind has no use for, and text drops leaf locations.
    let counts = |mut model: Model| {
        model.for_each_body(&mut |body| (body.checksum, body.attributes) = (0, 0));
        for frames in model.functions.iter_mut().map(|function| &mut function.context) {
            frames.last_mut().into_iter().for_each(|leaf| (leaf.line, leaf.discriminator) = (0, 0));
        }
        model.tidied().functions
    };
    for format in
        [Format::Text, Format::RawBinary, Format::ExtBinary].into_iter().filter(|_| !profile.is_empty())
    {
        let file = match profile.to_bytes(&WriteOptions::new(format)) {
            Err(refusal) if matches!(refusal.code(), Code::WouldLoseData | Code::Unwritable) => continue,
            written => written.map_err(failed)?,
        };
        let again = Profile::read(&file)
            .map_err(|error| format!("{}\nin our own {format}:\n{}", failed(error), render(&file)))?;
        same(&format!("the profile after {format}"), &counts(profile.into()), &counts((&again).into()))?;
    }
    Ok(())
}

/// As [`any_file`], and untidiness changes nothing.
fn text_bytes(file: &[u8]) -> Checked {
    let reach = any_file(file)?;
    if reach == Reach::Assertion && Format::detect(file) == Ok(Format::Text) {
        let untidy = [b"\xef\xbb\xbf".into(), file.replace("\n", " \r\n\n")].concat();
        same("the profile with a byte-order mark, CRLF and blanks", &read(file)?, &read(&untidy)?)?;
    }
    Ok(reach)
}

/// As [`any_file`], and a look-up in the damaged file gives an error or a function of that name.
fn damaged(model: &Model, ext: Variant, tables: &[TableDamage], streams: &[(u8, ZlibDamage)]) -> Checked {
    let file =
        damage(ext.write(model).and_then(|file| Layout::read(&file)).map_err(failed)?, tables, streams);
    any_file(&file).map_err(|broken| format!("{broken}\nfile:\n{}", hex::encode(&file)))?;
    let Ok(reader) = Reader::open(&file) else { return Ok(Reach::Early) };
    for name in model.functions.iter().map(|function| model.name(function.leaf())).chain(["absent".into()]) {
        match reader.get(name) {
            Ok(Some(function)) => same("the GUID of what was found", &name.guid(), &function.name().guid())?,
            Err(error) if error.place().is_none() => return Err(format!("no place in: {error}")),
            Ok(None) | Err(_) => {}
        }
    }
    Ok(Reach::Assertion)
}

fn malformed_tables(
    (ext, first, second, model): &(Variant, TableDamage, Option<TableDamage>, Model),
) -> Checked {
    let tables: Vec<TableDamage> = [*first].into_iter().chain(*second).collect();
    damaged(model, ext.compressed(false), &tables, &[])
}

fn compressed_tables(
    (ext, stream, table, model): &(Variant, (u8, ZlibDamage), Option<TableDamage>, Model),
) -> Checked {
    damaged(model, ext.compressed(true), table.as_slice(), &[*stream])
}

/// Every format gives back the profile that went in, with the naive model's summary, and passes `check`.
fn round_trip((ext, model): &(Variant, Model)) -> Checked {
    let (profile, tidy) = (model.to_profile().map_err(failed)?, model.tidied());
    same("the built profile", &tidy, &(&profile).into())?;
    same("the naive writer's text, read", &tidy, &read(&model.to_text())?)?;
    same("canonical JSON, read", &tidy, &Model::from_json(tidy.to_json().as_bytes())?)?;
    // As in LLVM, a `!Flat` line resets the attributes before it.
    let may_split = !(tidy.has("context") || tidy.has("pre-inlined"));
    let text = WriteOptions { split_layout: ext.split && may_split, ..WriteOptions::new(Format::Text) };
    for (format, written, expected) in [
        (Format::Text, profile.to_bytes(&text), &tidy),
        (Format::RawBinary, profile.to_bytes(&WriteOptions::new(Format::RawBinary)), &tidy),
        (Format::ExtBinary, ext.write(model), &ext.expected(&tidy)),
    ] {
        let file = match written {
            Err(_) if format == Format::RawBinary && !fits_raw(&tidy) => continue,
            written => written.map_err(failed)?,
        };
        same(&format!("{format}, read"), expected, &read(&file)?)?;
        let summary = Reader::open(&file).and_then(|reader| reader.summary()).map_err(failed)?;
        same(
            "the summary",
            &tidy.summary(&summary.cutoffs.iter().map(|cutoff| cutoff.per_million).collect::<Vec<_>>()),
            &summary,
        )?;
        let needs_markers = format == Format::Text && (tidy.has("fs") || tidy.has("md5"));
        let mut errors =
            inspect::check(&file).findings.into_iter().filter(|finding| finding.severity == Severity::Error);
        if let Some(error) =
            errors.find(|error| error.diagnostic.code() != Code::NoSamples).filter(|_| !needs_markers)
        {
            return Err(format!("our own {format} fails `check`: {error}"));
        }
    }
    Ok(Reach::Assertion)
}

fn fits_raw(model: &Model) -> bool {
    let mut fits = model.flags.is_empty() && model.symbols.is_empty();
    model.clone().for_each_body(&mut |body| fits &= body.vtables.is_empty());
    fits
}

/// Look-up equals a full scan under every index, by name and by GUID, for present and absent names.
fn lookup((ext, picks, model): &(Variant, [u8; 4], Model)) -> Checked {
    let tidy = model.tidied();
    let callee = tidy
        .functions
        .iter()
        .flat_map(|function| &function.body.lines)
        .flat_map(|line| &line.calls)
        .map(|call| call.name.clone());
    let picked =
        picks.iter().map(|&pick| tidy.functions[usize::from(pick) % tidy.functions.len()].leaf().clone());
    let names: Vec<Text> = picked.chain(callee.take(2)).chain([Text(b"404".into())]).collect();

    let indexed = [IndexKind::List, IndexKind::Hashed, IndexKind::Eytzinger]
        .map(|index| ext.indexed_by(index).write(model));
    for file in indexed.into_iter().chain([Ok(model.to_text())]) {
        let file = file.map_err(failed)?;
        let reader = Reader::open(&file).map_err(failed)?;
        let expected = |names: &[Text]| if reader.traits().md5 { tidy.module(names).hashed() } else { tidy.module(names) }.functions;
        let found = |functions: Vec<_>| Model::of_functions(reader.traits(), functions).functions;
        for by_guid in [false, true] {
            let spelled = |text| if by_guid { tidy.name(text).guid().into() } else { tidy.name(text) };
            same(
                "the module",
                &expected(&names),
                &found(reader.load_module(names.iter().map(spelled), &EXACT_NAMES).map_err(failed)?),
            )?;
            for name in &names {
                let mut alone = expected(std::slice::from_ref(name));
                alone.retain(|function| function.context.len() <= 1);
                same(
                    "one function",
                    &alone,
                    &found(reader.get(spelled(name)).map_err(failed)?.into_iter().collect()),
                )?;
            }
        }
    }
    Ok(Reach::Assertion)
}

/// Profiles of one program: tidy, weighted, some hashed, and perhaps some from other source.
#[derive(Debug)]
struct Fleet {
    inputs: Vec<(Model, NonZeroU64)>,
    has_conflicts: bool,
}

impl<'a> Arbitrary<'a> for Fleet {
    fn arbitrary(u: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let (flavour, has_conflicts, has_md5) = (Flavour::arbitrary(u)?, one_in(u, 4)?, one_in(u, 4)?);
        let inputs = (0..u.int_in_range(2..=4)?).map(|_| {
            let (weight, stale, md5) =
                (*u.choose(&[1, 1, 2, 1 << 40])?, has_conflicts && u.arbitrary()?, has_md5 && u.arbitrary()?);
            let model = flavour.build(u, 4, stale)?.tidied();
            Ok((if md5 { model.hashed() } else { model }, NonZeroU64::new(weight).unwrap_or(NonZeroU64::MIN)))
        });
        Ok(Self { inputs: inputs.collect::<arbitrary::Result<_>>()?, has_conflicts })
    }
}

/// A merge is the naive sum. Where checksums agree, its bytes do not depend on order or grouping.
fn merge_laws(fleet: &Fleet) -> Checked {
    let merge = |inputs: &[(Profile, NonZeroU64)]| {
        let mut merger = Merger::default();
        inputs
            .iter()
            .try_for_each(|(profile, weight)| merger.add("input", profile.clone(), *weight))
            .map_err(failed)?;
        Ok::<_, String>(merger.finish().0)
    };
    let bytes = |profile: &Profile| {
        profile.to_bytes(&WriteOptions::default()).map(|file| render(&file)).map_err(failed)
    };
    let profile = |(model, weight): &(Model, _)| Ok((model.to_profile().map_err(failed)?, *weight));
    let mut inputs = fleet.inputs.iter().map(profile).collect::<Result<Vec<_>, String>>()?;
    let sum = merge(&inputs)?;

    let is_md5 = fleet.inputs.iter().any(|(model, _)| model.has("md5"));
    let models: Vec<_> = fleet
        .inputs
        .iter()
        .map(|(model, weight)| (if is_md5 { model.hashed() } else { model.clone() }, weight.get()))
        .collect();
    same("the sum", &Model::sum(models.iter().map(|(model, weight)| (model, *weight))), &(&sum).into())?;
    if !fleet.has_conflicts {
        let shard = Profile::read(&merge(&inputs[1..])?.to_bytes(&WriteOptions::default()).map_err(failed)?)
            .map_err(failed)?;
        same(
            "the sum in two steps",
            &bytes(&sum)?,
            &bytes(&merge(&[inputs[0].clone(), (shard, NonZeroU64::MIN)])?)?,
        )?;
        inputs.reverse();
        same("the sum in reverse", &bytes(&sum)?, &bytes(&merge(&inputs)?)?)?;
    }
    Ok(Reach::Assertion)
}

/// The hash index and an Eytzinger table hold exactly what was put in them, even when most GUIDs share
/// a bucket or a hash.
fn tables_are_maps(bytes: &[u8]) -> Checked {
    let (entries, file_offset): (&[[u8; 4]], _) = (bytes.as_chunks().0, bytes.len() as u64);
    let guid = |&[bucket, hash, high, _]: &[u8; 4]| {
        Guid(u64::from(high) << 56 | u64::from(hash & 3) << 30 | u64::from(bucket))
    };
    let (absent, present) = entries.split_at(entries.len() / 4);
    let map: BTreeMap<Guid, u32> =
        present.iter().map(|entry| (guid(entry), u32::from_le_bytes(*entry))).collect();
    let inserted: Vec<(Guid, u64)> = map.iter().map(|(&guid, &offset)| (guid, offset.into())).collect();
    let payload = hash_index::write(&inserted, file_offset).map_err(failed)?;
    let index = HashIndex::open(&payload, Region::file("index")).map_err(failed)?;
    same("the entries", &map, &index.entries().map_err(failed)?.into_iter().collect())?;
    let slots = arrange(&map.iter().collect::<Vec<_>>());
    let stored: Vec<[u8; 8]> = slots.iter().map(|(guid, _)| guid.0.to_le_bytes()).collect();
    Eytzinger(&stored).check(Region::file("table"), 0).map_err(failed)?;
    for guid in absent.iter().chain(present).map(guid) {
        same("a search", &map.get(&guid), &Eytzinger(&stored).find(guid).map(|slot| slots[slot].1))?;
        same("a look-up", &map.get(&guid).copied(), &index.get(guid).map_err(failed)?)?;
    }
    Ok(if map.is_empty() { Reach::Early } else { Reach::Assertion })
}

/// Reading and writing agree with arithmetic in base 128, at every position of `bytes`.
fn leb128_is_base_128(bytes: &[u8]) -> Checked {
    let mut reach = Reach::Early;
    for rest in (0..bytes.len().min(64)).map(|start| &bytes[start..]) {
        let digits = rest.iter().position(|&byte| byte < 128).map(|last| &rest[..=last]);
        let value = digits.and_then(|digits| {
            digits
                .iter()
                .try_rfold(0u64, |value, &digit| value.checked_mul(128)?.checked_add(u64::from(digit % 128)))
        });
        same("the number read", &value.zip(digits.map(<[u8]>::len)), &leb128::read(rest).ok())?;
        let Some(value) = value else { continue };
        let mut shortest: Vec<u8> = (0..10)
            .map(|digit| value >> (7 * digit))
            .take_while(|&rest| rest > 0)
            .map(|rest| rest as u8 | 128)
            .collect();
        let last = shortest.pop().unwrap_or(0) % 128;
        let mut written = Vec::new();
        leb128::write(&mut written, value);
        same("the number written", &[shortest, vec![last]].concat(), &written)?;
        reach = Reach::Assertion;
    }
    Ok(reach)
}
