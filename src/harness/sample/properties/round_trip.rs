//! What is written can be read back, whole or a function at a time.

use super::{EXACT_NAMES, failed, read};
use crate::harness::property::{Checked, Reach, same};
use crate::harness::sample::variant::{IndexKind, Variant};
use crate::harness::sample::{Model, Text};
use crate::sample::{Format, Reader, WriteOptions};
use crate::{Code, Severity, inspect};

/// Every format gives back the profile that went in, with the naive model's summary, and passes `check`.
pub(super) fn round_trip((ext, model): &(Variant, Model)) -> Checked {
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
pub(super) fn lookup((ext, picks, model): &(Variant, [u8; 4], Model)) -> Checked {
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
