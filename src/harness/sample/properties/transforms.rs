//! The laws of what changes, compares or cuts a profile.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use super::{EXACT_NAMES, failed};
use crate::harness::property::{Checked, Reach, same};
use crate::harness::sample::model::{Model, Text};
use crate::harness::sample::variant::Variant;
use crate::sample::{ColdContexts, Name, Overlap, Profile, Reader, Renames, Slice, Suffixes, Thresholds};
use crate::{Severity, inspect};

pub(super) fn transform_laws((variant, pick, model): &(Variant, u8, Model)) -> Checked {
    let (profile, tidy) = (model.to_profile().map_err(failed)?, model.tidied());
    let picked = &tidy.functions[usize::from(*pick) % tidy.functions.len()];
    let changed = |change: &dyn Fn(&mut Profile) -> Result<(), String>| {
        let mut changed = profile.clone();
        change(&mut changed)?;
        let model = Model::from(&changed);
        same("the changed profile with repeats added up", &model, &model.tidied()).map(|()| model)
    };

    // Samples stay with their function, apart from those of calls that become inlinees or the reverse.
    let (threshold, merge_depth) = (picked.body.total, NonZeroUsize::new(1 + usize::from(pick % 2)));
    let cold = ColdContexts { threshold, merge_depth, trim: false };
    let merged = changed(&|profile| Ok(_ = profile.reduce_cold_contexts(&cold)))?;
    same("the samples after merging cold contexts", &samples(&tidy), &samples(&merged))?;
    let (flat, nested) = (
        changed(&|profile| Ok(_ = profile.flatten()))?,
        changed(&|profile| profile.nest(false).map(drop).map_err(failed))?,
    );
    if tidy.has("context") {
        same("the samples after flattening", &samples(&tidy), &samples(&flat))?;
    }
    same("that flattening loses no samples", &true, &includes(&flat, &tidy))?;
    same("that nesting makes up no samples", &true, &includes(&tidy, &nested))?;

    let renames = |old: &[u8], new: &[u8]| Renames::from_iter([(old, new)]);
    let there_and_back = changed(&|profile| {
        profile.rename(&renames(&picked.leaf().0, b"!"));
        Ok(_ = profile.rename(&renames(b"!", &picked.leaf().0)))
    })?;
    same("the profile renamed and renamed back", &tidy, &there_and_back)?;

    overlap_laws(&tidy, &merged)?;
    slice_laws(&variant.write(model).map_err(failed)?, tidy.name(picked.leaf()))
}

/// By function and location, wherever that function is.
fn samples(model: &Model) -> BTreeMap<(Text, u32, u32), u64> {
    let mut samples = BTreeMap::new();
    let mut bodies: Vec<_> =
        model.functions.iter().map(|function| (function.leaf(), &function.body)).collect();
    while let Some((name, body)) = bodies.pop() {
        bodies.extend(body.inlinees.iter().map(|inlinee| (&inlinee.site.name, &inlinee.body)));
        for line in &body.lines {
            let sum: &mut u64 = samples.entry((name.clone(), line.line, line.discriminator)).or_default();
            *sum = sum.saturating_add(line.count);
        }
    }
    samples
}

fn includes(larger: &Model, smaller: &Model) -> bool {
    let larger = samples(larger);
    samples(smaller).iter().all(|(place, count)| larger.get(place) >= Some(count))
}

/// Similarity is symmetric, and 1 for a profile and its hashed self.
fn overlap_laws(one: &Model, other: &Model) -> Result<(), String> {
    let similarity = |base: &Model, test: &Model| {
        Ok::<_, crate::Diagnostic>(
            Overlap::new(base.to_profile()?, test.to_profile()?, &Thresholds::default())?.similarity(),
        )
    };
    let total = samples(one).into_values().try_fold(0, u64::checked_add);
    if total.is_some_and(|total| (1..u64::MAX).contains(&total)) {
        same("the similarity to itself", &Ok(1.0), &similarity(one, &one.hashed()))?;
        same("the similarity in reverse", &similarity(one, other), &similarity(other, one))?;
    }
    Ok(())
}

/// A slice is a sound file that gives its module what the whole does.
fn slice_laws(file: &[u8], name: Name) -> Checked {
    let view = |file: &[u8], name: Name| {
        let reader = Reader::open(file)?;
        let loaded = Model::of_functions(reader.traits(), reader.load_module([name], &EXACT_NAMES)?);
        Ok::<_, crate::Diagnostic>((
            loaded,
            reader.summary()?,
            reader.stored_names(["f.__uniq.1"], Suffixes::Selected),
        ))
    };
    for name in [name, "absent".into()] {
        let mut slice = Vec::new();
        Reader::open(file)
            .and_then(|whole| Slice::new(&whole, &[name], &[Suffixes::None])?.write(&mut slice))
            .map_err(failed)?;
        same("what the slice gives", &view(file, name), &view(&slice, name))?;
        if let Some(error) =
            inspect::check(&slice).findings.iter().find(|finding| finding.severity == Severity::Error)
        {
            return Err(format!("the slice fails `check`: {error}"));
        }
    }
    Ok(Reach::Assertion)
}
