//! The laws of holding a profile to a binary, whatever the binary's bytes.

use super::model::Model;
use super::properties::failed;
use crate::harness::property::{Checked, Reach, same};
use crate::inspect::sample::rename_for;
use crate::inspect::{self, Description, Options};
use crate::sample::Profile;

/// `tests/llvm/programs/shapes.cpp`, compiled with `-O2 -g`.
const OBJECT: &[u8] = include_bytes!("../../../corpus/fuzz/sample_elf/an-object-with-inlined-functions.bin");

/// Of an older version of that program.
const PROFILE: &str = "\
main.llvm.7:50:1
 1: 20 _ZL3sumRKN6shapes5ShapeEl:1
 2: _ZN6shapes5twiceIlEET_S1_:20
  0: 20
_ZL3sumRKN6shapes5ShapeEl:30:1
 3: gone:10
_ZN6shapes5scaleEi:20:1
";

/// The object, with a few of its bytes changed.
pub(super) fn scratched_object(bytes: &[u8]) -> Vec<u8> {
    let mut object = OBJECT.to_vec();
    for &[low, high, byte] in bytes.as_chunks().0.iter().take(1 + bytes.len() % 8) {
        object[usize::from(u16::from_le_bytes([low, high])) % OBJECT.len()] = byte;
    }
    object
}

/// `check` and renaming agree on the binary, and renaming loses nothing and is done after one go.
pub(super) fn any_binary(binary: &[u8]) -> Checked {
    let report = inspect::check_with(PROFILE, &Options { binary: Some(binary), ..Options::default() });
    let checked = match report.description {
        Some(Description::Sample(description)) => description.matched.map(|matched| matched.percent()),
        _ => None,
    };
    let mut profile = Profile::read(PROFILE).map_err(failed)?;
    // Renaming reads more of the binary, and so may find damage that `check` does not.
    let Ok(renamed) = rename_for(&mut profile, binary) else { return Ok(Reach::Early) };
    same("the match before renaming", &checked, &Some(renamed.percent_before))?;
    same("that the match is no worse", &true, &(renamed.percent_before <= renamed.percent_after))?;
    same("the samples", &100, &profile.functions().map(|function| function.body().total()).sum::<u64>())?;
    let once = Model::from(&profile);
    rename_for(&mut profile, binary).map_err(failed)?;
    same("the profile renamed again", &once, &(&profile).into()).map(|()| Reach::Assertion)
}
