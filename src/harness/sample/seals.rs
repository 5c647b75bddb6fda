//! The bytes of every writer under every option, on fixed inputs.

use super::operations::Settings;
use crate::harness::gate::Seal;
use crate::harness::render::render;
use crate::harness::tree::Files;
use crate::sample::Profile;
use crate::{Code, Result};

const INPUTS: &str = "seals/inputs/sample/";

const WRITERS: &[(&str, &str, &[&str])] = &[
    ("text", "text", &[]),
    ("text-split", "text", &["split-layout"]),
    ("raw", "binary", &["allow-loss"]),
    ("103", "extbinary", &[]),
    ("103-md5", "extbinary", &["use-md5"]),
    ("103-compressed", "extbinary", &["compress-all-sections"]),
    ("103-split", "extbinary", &["split-layout"]),
    ("103-vtable-fields", "extbinary", &["extbinary-write-vtable-type-prof"]),
    ("104", "extbinary", &["sample-profile-format-version=104"]),
    ("104-md5", "extbinary", &["sample-profile-format-version=104", "use-md5"]),
    (
        "104-md5-split-compressed",
        "extbinary",
        &["sample-profile-format-version=104", "use-md5", "split-layout", "compress-all-sections"],
    ),
    ("103-eytzinger", "extbinary", &["use-md5", "md5-indexed-tables", "md5-prof-sym-list"]),
    (
        "103-eytzinger-split-compressed",
        "extbinary",
        &["use-md5", "md5-indexed-tables", "split-layout", "compress-all-sections"],
    ),
];

pub(in crate::harness) fn seals(conformance: &Files) -> Result<Vec<Seal>> {
    let mut seals = Vec::new();
    for (path, bytes) in conformance.iter() {
        let Some(input) = path.strip_prefix(INPUTS).and_then(|name| name.strip_suffix(".prof")) else {
            continue;
        };
        let profile = Profile::read(bytes).map_err(|error| error.in_file(path))?;
        for (writer, format, options) in WRITERS {
            let content = match profile.to_bytes(&Settings::parse(Some(format), options)?.write) {
                Err(refusal) if refusal.code() == Code::Unwritable => continue,
                written => render(&written?),
            };
            seals.push(Seal { id: format!("sample/{input}/{writer}"), content, is_frozen: true });
        }
    }
    Ok(seals)
}
