//! The laws of merging.

use std::num::NonZeroU64;

use arbitrary::{Arbitrary, Unstructured};

use super::failed;
use crate::harness::property::{Checked, Reach, same};
use crate::harness::render::render;
use crate::harness::sample::Model;
use crate::harness::sample::generate::{Flavour, one_in};
use crate::sample::{Merger, Profile, WriteOptions};

/// Profiles of one program: tidy, weighted, some hashed, and perhaps some from other source.
#[derive(Debug)]
pub(super) struct Fleet {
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
pub(super) fn merge_laws(fleet: &Fleet) -> Checked {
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
