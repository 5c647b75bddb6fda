//! What the harness knows about sample profiles: a naive model of them, and ways to make, damage,
//! compare and seal them.

mod binaries;
mod damage;
mod generate;
mod layout;
mod model;
mod naive;
mod operations;
mod properties;
mod recipe;
mod reduce;
mod seals;
mod variant;

pub use generate::{Flavour, generate};
pub use layout::Layout;
pub use model::{Body, Call, Frame, Function, Inlinee, Line, Model, Text, Vtable};
pub use operations::{Settings, merge_inputs, perform};
pub use recipe::{Encoded, Recipe};

use super::area::Area;
use super::property::Property;

pub(super) const AREA: Area = Area {
    name: "sample",
    extension: "prof",
    properties: properties::PROPERTIES,
    check_file: |file| (Property::named("sample_text").ok_or("there is no property of files")?.check)(file),
    perform,
    seals: seals::seals,
};
