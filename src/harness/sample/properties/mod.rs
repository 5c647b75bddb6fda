//! The laws of sample profiles.

mod encodings;
mod files;
mod merge;
mod round_trip;
mod transforms;

use self::encodings::{leb128_is_base_128, tables_are_maps};
use self::files::{any_file, compressed_tables, malformed_tables, scratched_file, text_bytes};
use self::merge::merge_laws;
use self::round_trip::{lookup, round_trip};
use self::transforms::transform_laws;
use super::binaries::{any_binary, scratched_object};
use super::model::Model;
use crate::Diagnostic;
use crate::harness::property::{Checked, Property, over};
use crate::sample::{ModuleOptions, Profile, Suffixes};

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

const EXACT_NAMES: ModuleOptions = ModuleOptions { suffixes: Suffixes::None, skip_flat: false };

pub(super) fn failed(error: Diagnostic) -> String {
    error.error().to_string()
}

fn read(file: &[u8]) -> Result<Model, String> {
    Profile::read(file).map(|profile| Model::from(&profile)).map_err(failed)
}
