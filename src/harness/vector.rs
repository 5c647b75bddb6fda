//! Conformance vectors. `conformance/README.md` describes the files.

use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::path::Path;

use serde::Deserialize;

use super::area::Area;
use super::conform::Deviations;
use super::sample::Model;
use super::tree::{Files, parse_toml, save};
use crate::{Code, Diagnostic, Result};

/// The tags of file formats.
pub const FORMAT_TAGS: &[&str] = TAGS.split_at(4).0;

/// Every tag that a vector may have.
pub const TAGS: &[&str] = &[
    "text",
    "binary",
    "extbinary",
    "gcc",
    "md5",
    "compression",
    "split",
    "context",
    "probe",
    "attributes",
    "fs",
    "partial",
    "vtables",
    "symbols",
    "hash-index",
    "eytzinger",
    "composite",
    "markers",
    "index",
    "lenient",
    "strict",
    "propeller",
    "plan",
];

/// One test case, which any implementation can be held to.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vector {
    /// `AREA/GROUP/NAME`, which never changes.
    pub id: String,
    /// The rule that it shows, or the bug that it hunts.
    pub reason: String,
    /// The documented rules that it covers.
    pub rules: Vec<String>,
    /// Where the expectation comes from.
    pub origin: String,
    /// What an implementation must support to be asked.
    pub tags: Vec<String>,
    /// What to do with the inputs.
    pub operation: Operation,
    /// Whether that must succeed.
    pub verdict: Verdict,
    /// The code with which profseal refuses.
    pub error: Option<String>,
    /// The format to write: `text`, `binary` or `extbinary`.
    pub format: Option<String>,
    /// Command-line options, without their dashes.
    #[serde(default)]
    pub options: Vec<String>,
    /// Symbols to add.
    #[serde(default)]
    pub symbols: Vec<String>,
    /// Functions to look up or show.
    #[serde(default)]
    pub names: Vec<String>,
    /// Which suffixes a look-up drops.
    pub suffixes: Option<String>,
    /// The command to `run`, and its arguments.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// The files.
    #[serde(rename = "input")]
    pub inputs: Vec<Input>,
    /// What success must produce.
    pub expect: Option<Value>,
}

/// What a vector asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    /// Read one file.
    Decode,
    /// Add the files up and write the sum.
    Merge,
    /// Print a file as `llvm-profdata show` does.
    Show,
    /// Load a module's functions.
    Lookup,
    /// Run one of the area's commands on the files.
    Run,
}

/// Whether an operation must succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It must.
    Valid,
    /// It must be refused cleanly.
    Invalid,
    /// Either is fine.
    Acceptable,
}

/// An input file.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Spelled")]
pub struct Input {
    /// Its contents.
    pub bytes: Vec<u8>,
    /// What a merge multiplies its counts by.
    pub weight: NonZeroU64,
}

/// The result of an operation.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Spelled")]
pub enum Value {
    /// A file, or standard output.
    Bytes(Vec<u8>),
    /// A decoded sample profile.
    Profile(Model),
}

/// An input or an expectation as the TOML has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spelled {
    text: Option<String>,
    hex: Option<String>,
    profile: Option<String>,
    weight: Option<NonZeroU64>,
}

impl TryFrom<Spelled> for Value {
    type Error = String;

    fn try_from(spelled: Spelled) -> Result<Self, String> {
        match (spelled.text, spelled.hex, spelled.profile) {
            (Some(text), None, None) => Ok(Self::Bytes(text.into())),
            (None, Some(hex), None) => {
                let digits: String = hex
                    .lines()
                    .filter_map(|line| line.split('#').next())
                    .flat_map(str::split_whitespace)
                    .collect();
                hex::decode(digits).map(Self::Bytes).map_err(|error| error.to_string())
            }
            (None, None, Some(json)) => Model::from_json(json.as_bytes()).map(Self::Profile),
            _ => Err("expected exactly one of `text`, `hex` and `profile`".into()),
        }
    }
}

impl TryFrom<Spelled> for Input {
    type Error = String;

    fn try_from(spelled: Spelled) -> Result<Self, String> {
        let weight = spelled.weight.unwrap_or(NonZeroU64::MIN);
        match spelled.try_into()? {
            Value::Bytes(bytes) => Ok(Self { bytes, weight }),
            Value::Profile(_) => Err("an input is `text` or `hex`".into()),
        }
    }
}

impl Vector {
    /// The subsystem: the first part of the id.
    pub fn area(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    /// Does what it asks, with this crate's library.
    pub fn perform(&self) -> Result<Value> {
        let area = Area::named(self.area()).ok_or_else(|| Diagnostic::new(Code::Usage, "unknown area"))?;
        (area.perform)(self)
    }

    /// Whether it has this tag.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }

    /// Writes the inputs into `folder`, and returns their file names.
    pub fn save_inputs(&self, folder: &Path) -> Result<Vec<String>> {
        let save_one = |(input, number): (&Input, usize)| {
            let name = format!("input-{number}.prof");
            save(&folder.join(&name), &input.bytes).map(|()| name)
        };
        self.inputs.iter().zip(1..).map(save_one).collect()
    }

    fn flaw(&self) -> Option<&'static str> {
        let is_code = |name: &String| Code::ALL.iter().any(|code| code.name() == name);
        let is_plain = |part: &str| {
            !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let flaws = [
            (
                !self.id.split('/').all(is_plain),
                "has an id that is not made of letters, digits, dashes and slashes",
            ),
            (!self.tags.iter().all(|tag| TAGS.contains(&tag.as_str())), "has an unknown tag"),
            (Area::named(self.area()).is_none(), "has an unknown area"),
            (
                (self.operation == Operation::Run) == self.arguments.is_empty(),
                "needs `arguments` exactly if it is a run",
            ),
            (self.inputs.is_empty(), "has no input"),
            (self.expect.is_some() == self.error.is_some(), "needs either `expect` or `error`"),
            (self.verdict == Verdict::Valid && self.expect.is_none(), "is valid, but expects nothing"),
            (self.verdict == Verdict::Invalid && self.error.is_none(), "is invalid, but has no `error`"),
            (!self.error.iter().all(is_code), "has an unknown error code"),
            (
                (self.operation == Operation::Merge) != self.format.is_some(),
                "needs a `format` exactly if it is a merge",
            ),
        ];
        flaws.into_iter().find_map(|(has, flaw)| has.then_some(flaw))
    }
}

fn is_vector_file(path: &str) -> bool {
    path.ends_with(".toml") && !path.ends_with(Deviations::FILE)
}

/// Every vector in a `conformance` folder.
pub fn load(conformance: &Files) -> Result<Vec<Vector>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        vector: Vec<Vector>,
    }
    let (mut vectors, mut ids) = (Vec::new(), BTreeSet::new());
    for (path, bytes) in conformance.iter().filter(|(path, _)| is_vector_file(path)) {
        for vector in parse_toml::<File>(path, bytes)?.vector {
            if let Some(flaw) =
                vector.flaw().or_else(|| (!ids.insert(vector.id.clone())).then_some("stands twice"))
            {
                return Err(Diagnostic::new(Code::BadRecord, format!("{} {flaw}", vector.id)).in_file(path));
            }
            vectors.push(vector);
        }
    }
    Ok(vectors)
}

/// Writes the embedded `conformance` folder, without the seals, to `folder`. The inputs and the
/// expectation of each of `vectors` also go to `folder/files/ID`.
/// It refuses a folder that holds anything but an earlier export.
pub fn export(vectors: &[Vector], folder: &Path) -> Result<()> {
    let is_earlier_export = folder.join("profile.schema.json").exists() && folder.join("files").exists();
    if !is_earlier_export && folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Diagnostic::new(
            Code::Usage,
            "the folder is not empty, and an export could overwrite its files",
        )
        .in_file(folder));
    }
    for (path, bytes) in Files::conformance().iter().filter(|(path, _)| !path.starts_with("seals/")) {
        save(&folder.join(path), bytes)?;
    }
    vectors.iter().try_for_each(|vector| save_case(vector, &folder.join("files").join(&vector.id)))
}

pub(super) fn save_case(vector: &Vector, folder: &Path) -> Result<()> {
    vector.save_inputs(folder)?;
    match &vector.expect {
        Some(Value::Bytes(bytes)) => save(&folder.join("expected"), bytes),
        Some(Value::Profile(model)) => save(&folder.join("expected.json"), model.to_json()),
        None => Ok(()),
    }
}
