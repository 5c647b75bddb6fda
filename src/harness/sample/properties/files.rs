//! What holds of any file, however damaged.

use arbitrary::{Arbitrary, Unstructured};
use bstr::ByteSlice;

use super::{EXACT_NAMES, failed, read};
use crate::harness::property::{Checked, Reach, same};
use crate::harness::render::render;
use crate::harness::sample::damage::{TableDamage, ZlibDamage, damage};
use crate::harness::sample::variant::Variant;
use crate::harness::sample::{Layout, Model};
use crate::sample::{Format, Profile, Reader, WriteOptions};
use crate::{Code, Severity, inspect};

/// A sound file with up to two of its bytes changed.
pub(super) fn scratched_file(bytes: &[u8], is_text: bool) -> Vec<u8> {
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
pub(super) fn any_file(file: &[u8]) -> Checked {
    let report = inspect::check(file);
    let profile = match Profile::read(file) {
        // `check` gives these to another reader.
        Ok(_) if matches!(report.description, Some(inspect::Description::Plan(_))) => {
            return Ok(Reach::Early);
        }
        Ok(profile) => profile,
        Err(_) if inspect::Kind::of(file) != inspect::Kind::Sample => return Ok(Reach::Early),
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
    // A format may drop metadata that the profile's kind has no use for, and text leaf locations.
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
        same(&format!("the functions after {format}"), &profile.len(), &again.len())?;
        same(&format!("the profile after {format}"), &counts(profile.into()), &counts((&again).into()))?;
    }
    Ok(())
}

/// As [`any_file`], and untidiness changes nothing.
pub(super) fn text_bytes(file: &[u8]) -> Checked {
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

pub(super) fn malformed_tables(
    (ext, first, second, model): &(Variant, TableDamage, Option<TableDamage>, Model),
) -> Checked {
    let tables: Vec<TableDamage> = [*first].into_iter().chain(*second).collect();
    damaged(model, ext.compressed(false), &tables, &[])
}

pub(super) fn compressed_tables(
    (ext, stream, table, model): &(Variant, (u8, ZlibDamage), Option<TableDamage>, Model),
) -> Checked {
    damaged(model, ext.compressed(true), table.as_slice(), &[*stream])
}
