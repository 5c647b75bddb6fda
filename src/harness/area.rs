//! What a subsystem gives the harness.

use super::gate::Seal;
use super::property::{Checked, Property};
use super::tree::Files;
use super::vector::{Value, Vector};
use super::{plan, propeller, sample};
use crate::Result;
use crate::inspect::Kind;

pub(super) struct Area {
    /// Its folder in `conformance` and in `corpus`.
    pub name: &'static str,
    /// Of its files in the corpus.
    pub extension: &'static str,
    pub properties: &'static [Property],
    /// What holds of any file of its kind, sound or not.
    pub check_file: fn(&[u8]) -> Checked,
    /// Does what one of its vectors asks, with the library.
    pub perform: fn(&Vector) -> Result<Value>,
    /// Makes its seals from a `conformance` folder.
    pub seals: fn(&Files) -> Result<Vec<Seal>>,
}

impl Area {
    pub const ALL: &[Self] = &[sample::AREA, propeller::AREA, plan::AREA];

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|area| area.name == name)
    }

    pub fn of_file(file: &[u8]) -> &'static Self {
        match Kind::of(file) {
            Kind::Sample => &sample::AREA,
            Kind::Propeller => &propeller::AREA,
            Kind::Plan => &plan::AREA,
        }
    }
}
