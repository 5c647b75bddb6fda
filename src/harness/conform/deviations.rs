//! The cases that an implementation is known to fail, and why.

use std::path::Path;

use serde::Deserialize;

use crate::harness::tree::{Files, parse_toml};
use crate::harness::vector::Vector;
use crate::{Code, Diagnostic, Input, Result};

/// A list of known deviations. It cuts both ways: a listed vector that passes is reported too.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deviations {
    #[serde(default, rename = "deviation")]
    entries: Vec<Deviation>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Deviation {
    pub reason: String,
    /// The ids of vectors that fail.
    #[serde(default)]
    vectors: Vec<String>,
    /// A generated case with one of these tags may fail.
    #[serde(default)]
    generated: Vec<String>,
    /// The behaviour is undefined, so the vectors may also pass.
    #[serde(default)]
    pub varies: bool,
    /// In an embedded list, the releases that it holds for.
    #[serde(default)]
    releases: Vec<String>,
}

impl Deviations {
    /// The embedded list for a release such as `llvm-profdata-22`, if there is one.
    pub fn embedded(release: &str) -> Result<Option<Self>> {
        const LIST: &str = "deviations.toml";
        let mut list: Self = parse_toml(LIST, Files::conformance().get(LIST).unwrap_or_default())?;
        list.entries.retain(|entry| entry.releases.iter().any(|listed| listed == release));
        Ok((!list.entries.is_empty()).then_some(list))
    }

    /// Reads a user's list.
    pub fn read(path: &Path) -> Result<Self> {
        parse_toml(&path.to_string_lossy(), &Input::open(path)?)
    }

    /// Adds the entries of `other`.
    pub fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
    }

    /// Fails if the list names a vector that is not among `vectors`.
    pub fn check_ids(&self, vectors: &[Vector]) -> Result<()> {
        match self
            .entries
            .iter()
            .flat_map(|entry| &entry.vectors)
            .find(|&id| vectors.iter().all(|vector| vector.id != *id))
        {
            Some(id) => Err(Diagnostic::new(
                Code::Usage,
                format!("the known deviations list {id:?}, which is no vector"),
            )
            .with_help("`profseal conform --list` prints the ids")),
            None => Ok(()),
        }
    }

    pub(super) fn of_vector(&self, vector: &Vector) -> Option<&Deviation> {
        self.entries.iter().find(|entry| entry.vectors.contains(&vector.id))
    }

    pub(super) fn of_generated(&self, vector: &Vector) -> Option<&Deviation> {
        self.entries.iter().find(|entry| entry.generated.iter().any(|tag| vector.has_tag(tag)))
    }
}
