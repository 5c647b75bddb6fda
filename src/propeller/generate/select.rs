//! Finds a binary among the files of a recording.

use std::cmp::Reverse;

use crate::diagnostic::quoted;
use crate::propeller::binary::Image;
use crate::propeller::recording::{Addresses, Object, Recording, comparable_build_id};
use crate::{Code, Diagnostic, Result};

pub(super) const PASS_THE_SAME: &str = "pass the very binary that was profiled; to move a profile to a later \
    build, generate it for the old one and run `profseal propeller match`";

fn file_name(path: &[u8]) -> &[u8] {
    let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// By object, whether it is the binary.
pub(super) fn objects(recording: &Recording, image: &Image, name: &[u8]) -> Result<Vec<bool>> {
    let id = image.build_id().map(comparable_build_id).unwrap_or_default();
    let has_its_name = |object: &Object| match object.addresses {
        Addresses::FromSymbol(_) => image.is_kernel(),
        Addresses::Runtime => false,
        _ => file_name(&object.path) == file_name(name),
    };
    // Callgrind knows only a file's `.text`, and `perf script` shows mappings only when asked to.
    let is_all_unnamed = recording.objects.iter().all(|object| object.addresses == Addresses::Runtime);
    let is_ours = |object: &Object| match object.addresses {
        Addresses::Runtime => image.is_fixed() && (is_all_unnamed || !object.executions.is_empty()),
        _ if id.is_empty() || object.build_id.is_empty() => has_its_name(object),
        _ => object.build_id == id,
    };
    let chosen: Vec<bool> = recording.objects.iter().map(is_ours).collect();
    let is_named =
        |(object, &is_chosen): (&Object, &bool)| is_chosen && (is_all_unnamed || !object.path.is_empty());
    if recording.objects.iter().zip(&chosen).any(is_named) {
        return Ok(chosen);
    }

    let wrong =
        |message: String, help: &str| Err(Diagnostic::new(Code::WrongBinary, message).with_help(help));
    if let Some(other) = recording.objects.iter().find(|object| has_its_name(object)) {
        let (path, theirs, ours) = (quoted(&other.path), hex::encode(&other.build_id), hex::encode(id));
        return wrong(
            format!("the recorded {path} has the build id {theirs}, but the binary has {ours}"),
            PASS_THE_SAME,
        );
    }
    if is_all_unnamed {
        return wrong(
            "the recording does not say where the binary was loaded".into(),
            "run `perf script` with --show-mmap-events, or pass the perf.data itself",
        );
    }
    let mut others: Vec<&Object> =
        recording.objects.iter().filter(|object| !object.path.is_empty()).collect();
    others.sort_by_key(|object| Reverse(object.weight()));
    let busiest: Vec<String> = others.iter().take(3).map(|object| quoted(&object.path)).collect();
    wrong(
        format!(
            "nothing was recorded in {}; the busiest files are {}",
            quoted(file_name(name)),
            busiest.join(", ")
        ),
        "if the binary ran under another name, give that with --profiled-binary-name",
    )
}

/// From the numbers of `object` to the binary's addresses.
pub(super) fn translation(object: &Object, image: &Image) -> impl Fn(u64) -> Option<u64> {
    let load = (object.addresses == Addresses::FileOffsets).then(|| image.loader());
    let base = match &object.addresses {
        Addresses::FromSymbol(symbol) => image.address_of(symbol),
        _ => Some(0),
    };
    move |place| load.as_ref().map_or_else(|| Some(base?.wrapping_add(place)), |load| load(place))
}
