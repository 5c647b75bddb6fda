//! The cases that an implementation is known to fail, and why.

use std::fmt;
use std::path::Path;

use serde::Deserialize;

use crate::harness::tree::{Files, parse_toml};
use crate::harness::vector::{TAGS, Vector};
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
    /// The behaviour is undefined, so the vectors may also pass or crash.
    #[serde(default)]
    pub varies: bool,
    /// The releases that it holds for, if not all.
    #[serde(default)]
    releases: Vec<String>,
}

impl Deviations {
    pub(in crate::harness) const FILE: &str = "deviations.toml";

    /// The lists in a `conformance` folder, for every release.
    pub fn of_releases(conformance: &Files) -> Result<Self> {
        let mut entries = Vec::new();
        for (path, list) in conformance.iter().filter(|(path, _)| path.ends_with(Self::FILE)) {
            entries.extend(parse_toml::<Self>(path, list)?.entries);
        }
        Ok(Self { entries })
    }

    /// Reads a user's list.
    pub fn read(path: &Path) -> Result<Self> {
        parse_toml(&path.to_string_lossy(), &Input::open(path)?)
    }

    /// The entries that name `release`, such as `llvm-profdata-22`, or that name no release.
    pub fn for_release(mut self, release: Option<&str>) -> Self {
        self.entries.retain(|entry| {
            entry.releases.is_empty() || entry.releases.iter().any(|listed| Some(listed.as_str()) == release)
        });
        self
    }

    /// Whether nothing is listed.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Fails if the list names an unknown tag, or a vector that is not among `vectors`.
    pub fn check_names(&self, vectors: &[Vector]) -> Result<()> {
        if let Some(tag) =
            self.entries.iter().flat_map(|entry| &entry.generated).find(|tag| !TAGS.contains(&tag.as_str()))
        {
            return Err(Diagnostic::new(
                Code::Usage,
                format!("the known deviations list {tag:?}, which is no tag"),
            ));
        }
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

/// What is excused for which release, one line each, without the reasons.
impl fmt::Display for Deviations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for entry in &self.entries {
            let varies = if entry.varies { " varies" } else { "" };
            entry
                .vectors
                .iter()
                .chain(&entry.generated)
                .try_for_each(|case| writeln!(f, "{case} {}{varies}", entry.releases.join(" ")))?;
        }
        Ok(())
    }
}
