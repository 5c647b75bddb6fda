//! The release gate: the vectors, the corpus and the seals of a checkout, with one verdict.
//!
//! A seal pins an output. `conformance/seals/MANIFEST` lists each seal's SHA-256, and
//! `conformance/seals/pinned/ID.txt` has the output itself, so that a change shows as a difference.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::area::Area;
use super::conform::{self, BuiltIn, Deviations, Plan};
use super::corpus;
use super::render::{difference, render};
use super::tree::{Files, save};
use super::vector::{self, Value, Vector};
use crate::{Code, Diagnostic, Result};

const MANIFEST: &str = "seals/MANIFEST";
const PINNED: &str = "seals/pinned/";

/// An output as it is today.
pub(super) struct Seal {
    pub id: String,
    pub content: String,
    /// Users have files that depend on it, so it may never move.
    pub is_frozen: bool,
}

impl Seal {
    fn entry(&self) -> Entry {
        Entry { digest: digest(["profseal seal 1", &self.id, &self.content]), is_frozen: self.is_frozen }
    }

    fn path(&self) -> String {
        format!("{PINNED}{}.txt", self.id)
    }
}

/// Each part is preceded by its length, so that no two lists hash the same bytes.
fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let add = |hasher: Sha256, part: &[u8]| {
        hasher.chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
    };
    hex::encode(parts.into_iter().fold(Sha256::new(), |hasher, part| add(hasher, part.as_ref())).finalize())
}

/// A line of the manifest.
#[derive(Clone, PartialEq)]
struct Entry {
    digest: String,
    is_frozen: bool,
}

/// What the gate found.
pub struct Verdict {
    /// How many vectors ran.
    pub vectors: usize,
    /// How many corpus cases ran.
    pub corpus_cases: usize,
    /// How many seals were regenerated.
    pub seals: usize,
    /// Everything that is wrong, each with its difference. The gate passes if there is nothing.
    pub problems: Vec<String>,
}

struct Checkout {
    conformance: Files,
    vectors: Vec<Vector>,
    seals: Vec<Seal>,
    manifest: BTreeMap<String, Entry>,
}

impl Checkout {
    fn read(root: &Path) -> Result<Self> {
        let conformance = Files::read(&root.join("conformance"))
            .map_err(|error| error.with_help("run the gate in a checkout, or name one with --root"))?;
        let vectors = vector::load(&conformance)?;
        let mut seals = Vec::new();
        for area in Area::ALL {
            seals.extend((area.seals)(&conformance)?);
            seals.push(vector_list(area, &vectors));
        }
        let deviations = Deviations::of_releases(&conformance)?;
        deviations.check_names(&vectors)?;
        seals.push(Seal { id: "deviations".into(), content: deviations.to_string(), is_frozen: false });
        let entry = |(line, number): (&str, usize)| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [digest, kind @ ("frozen" | "movable"), id] => {
                Ok((id.to_owned(), Entry { digest: digest.into(), is_frozen: kind == "frozen" }))
            }
            _ => Err(Diagnostic::new(
                Code::TextSyntax,
                format!("line {number} is not `SHA256 frozen|movable ID`"),
            )
            .in_file(MANIFEST)),
        };
        let manifest = conformance.get(MANIFEST).ok_or_else(|| {
            Diagnostic::new(Code::Io, "the file is missing")
                .in_file(MANIFEST)
                .with_help("restore it from version control")
        })?;
        let manifest = String::from_utf8_lossy(manifest);
        let manifest = manifest
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty())
            .map(entry)
            .collect::<Result<_>>()?;
        Ok(Self { conformance, vectors, seals, manifest })
    }

    /// By the seal's id.
    fn seal_problems(&self) -> Vec<(String, String)> {
        let mut problems = Vec::new();
        for seal in &self.seals {
            let pinned = self.conformance.get(&seal.path()).map(String::from_utf8_lossy);
            let problem = match (self.manifest.get(&seal.id), pinned) {
                (None, _) => format!("is not listed in {MANIFEST}"),
                (_, None) => format!("is missing: there is no {}", seal.path()),
                (_, Some(pinned)) if pinned != seal.content => {
                    format!("has changed:\n{}", difference(&pinned, &seal.content))
                }
                (Some(entry), _) if *entry != seal.entry() => {
                    format!("is listed as {}, but is {}", entry.digest, seal.entry().digest)
                }
                _ => continue,
            };
            problems.push((seal.id.clone(), problem));
        }
        let generated: BTreeSet<&str> = self.seals.iter().map(|seal| seal.id.as_str()).collect();
        let files = self
            .conformance
            .iter()
            .filter_map(|(path, _)| path.strip_prefix(PINNED))
            .map(|name| name.trim_end_matches(".txt"));
        for id in files
            .chain(self.manifest.keys().map(String::as_str))
            .filter(|id| !generated.contains(id))
            .collect::<BTreeSet<_>>()
        {
            let problem = if self.manifest.contains_key(id) {
                "is missing: it is listed, but nothing generates it"
            } else {
                "is an unlisted file"
            };
            problems.push((id.into(), problem.into()));
        }
        problems
    }
}

/// Pins which vectors there are and what each demands, so that none is dropped or weakened unnoticed.
fn vector_list(area: &Area, vectors: &[Vector]) -> Seal {
    let line = |vector: &Vector| {
        let Vector { operation, verdict, error, format, options, symbols, names, suffixes, tags, .. } =
            vector;
        let demand = format!(
            "{operation:?} {verdict:?} {error:?} {format:?} {options:?} {symbols:?} {names:?} {suffixes:?} {tags:?} {:?}",
            vector.arguments
        );
        let inputs =
            vector.inputs.iter().map(|input| format!("{} {}", input.weight, hex::encode(&input.bytes)));
        let expected = vector.expect.iter().map(|value| match value {
            Value::Bytes(bytes) => render(bytes),
            Value::Profile(model) => model.to_json(),
        });
        format!("{} {}\n", vector.id, &digest([demand].into_iter().chain(inputs).chain(expected))[..16])
    };
    Seal {
        id: format!("{}/vectors", area.name),
        content: vectors
            .iter()
            .filter(|vector| vector.area() == area.name)
            .map(line)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect(),
        is_frozen: false,
    }
}

/// Runs the gate on the checkout at `root`.
pub fn run(root: &Path) -> Result<Verdict> {
    let checkout = Checkout::read(root)?;
    let mut problems: Vec<String> =
        checkout.seal_problems().into_iter().map(|(id, problem)| format!("seal {id} {problem}")).collect();

    let (vectors, seals) = (checkout.vectors.len(), checkout.seals.len());
    let report = conform::run(&BuiltIn, &Plan::of_vectors(checkout.vectors))?;
    problems.extend(
        report
            .outcomes
            .iter()
            .filter(|outcome| outcome.status != conform::Status::Passed)
            .map(ToString::to_string),
    );

    let cases = corpus::load(&Files::read(&root.join("corpus"))?)?;
    problems.extend(cases.is_empty().then(|| "the corpus is empty".into()));
    for case in &cases {
        problems.extend(
            case.expectation
                .verify(&case.bytes)
                .err()
                .map(|failure| format!("corpus case {}: {failure}", case.path)),
        );
    }
    Ok(Verdict { vectors, corpus_cases: cases.len(), seals, problems })
}

/// Rewrites the seals that have moved, and returns their ids. If a frozen one has, nothing is written.
pub fn bless(root: &Path) -> Result<Vec<String>> {
    let checkout = Checkout::read(root)?;
    let today: BTreeMap<&str, &Seal> = checkout.seals.iter().map(|seal| (seal.id.as_str(), seal)).collect();
    let problems = checkout.seal_problems();
    for (id, problem) in &problems {
        // Either record is enough to hold a frozen seal in place.
        let (listed, seal) = (checkout.manifest.get(id), today.get(id.as_str()));
        let has_moved = match (listed, seal) {
            (Some(listed), Some(seal)) => {
                (listed.is_frozen || seal.is_frozen) && listed.digest != seal.entry().digest
            }
            (Some(listed), None) => listed.is_frozen,
            (None, Some(seal)) => {
                seal.is_frozen
                    && checkout
                        .conformance
                        .get(&seal.path())
                        .is_some_and(|pinned| pinned != seal.content.as_bytes())
            }
            (None, None) => false,
        };
        if has_moved {
            return Err(Diagnostic::new(Code::Usage, format!("the frozen seal {id} {problem}"))
                .with_help("users' files depend on these bytes; undo the change, or put it behind a new option or version"));
        }
    }
    let folder = root.join("conformance");
    for (id, _) in &problems {
        match today.get(id.as_str()) {
            Some(seal) => save(&folder.join(seal.path()), &seal.content)?,
            None => {
                let names = [format!("{PINNED}{id}.txt"), format!("{PINNED}{id}")];
                names
                    .iter()
                    .filter(|name| checkout.conformance.get(name).is_some())
                    .try_for_each(|name| fs::remove_file(folder.join(name)))?;
            }
        }
    }
    let line = |seal: &&Seal| {
        format!(
            "{} {} {}\n",
            seal.entry().digest,
            if seal.is_frozen { "frozen " } else { "movable" },
            seal.id
        )
    };
    save(&folder.join(MANIFEST), today.values().map(line).collect::<String>())?;
    Ok(problems.into_iter().map(|(id, _)| id).collect())
}
