//! Inputs that once broke something or were built to.
//!
//! A case is one file, whose path says everything: `AREA/VERDICT/REASON.EXTENSION` is a file on which
//! `check` gives `ok` or that error code, and `fuzz/PROPERTY/REASON.bin` is bytes on which that property holds.

mod command;

use std::path::{Path, PathBuf};

pub use self::command::FailingCommand;
use super::area::Area;
use super::plan::Reducible;
use super::property::{Property, catching};
use super::shrink::shrink;
use super::tree::{Files, save};
use crate::{Code, Diagnostic, Result, Severity, inspect};

/// What must be true of a case.
#[derive(Clone, Copy)]
pub enum Expectation {
    /// `check` passes it, or gives this code first. The properties of files hold too.
    Check(Option<Code>),
    /// This property holds.
    Holds(Property),
}

impl Expectation {
    /// `ok`, an error code, or the name of a property.
    pub fn parse(word: &str) -> Result<Self> {
        let code = Code::ALL.iter().copied().find(|code| code.name() == word);
        let check = (code.is_some() || word == "ok").then_some(Self::Check(code));
        check.or(Property::named(word).map(Self::Holds)).ok_or_else(|| {
            Diagnostic::new(
                Code::Usage,
                format!("expected `ok`, an error code or a fuzz target's name, found {word:?}"),
            )
        })
    }

    fn path(self, name: &str, bytes: &[u8]) -> String {
        let area = Area::of_file(bytes);
        match self {
            Self::Check(code) => {
                format!("{}/{}/{name}.{}", area.name, code.map_or("ok", Code::name), area.extension)
            }
            Self::Holds(property) => format!("fuzz/{}/{name}.bin", property.name),
        }
    }

    /// Says how `bytes` fall short, if they do.
    pub fn verify(self, bytes: &[u8]) -> Result<(), String> {
        match self {
            Self::Holds(property) => property.check_catching(bytes).map(drop),
            Self::Check(expected) => {
                Self::file_laws(bytes)?;
                let error = inspect::check(bytes)
                    .findings
                    .into_iter()
                    .find(|finding| finding.severity == Severity::Error);
                if error.as_ref().map(|error| error.diagnostic.code()) == expected {
                    return Ok(());
                }
                Err(format!(
                    "expected {}, got {}",
                    expected.map_or("ok", Code::name),
                    error.map_or("ok".into(), |error| error.to_string())
                ))
            }
        }
    }

    fn file_laws(bytes: &[u8]) -> Result<(), String> {
        catching(Area::of_file(bytes).check_file, bytes).map(drop)
    }

    /// Whether `bytes` break a law. Unlike a wrong verdict, that stays meaningful as they shrink.
    fn breaks_law(self, bytes: &[u8]) -> bool {
        match self {
            Self::Holds(property) => property.check_catching(bytes).is_err(),
            Self::Check(_) => Self::file_laws(bytes).is_err(),
        }
    }
}

/// One file of the corpus.
pub struct Case {
    /// Its path from the corpus.
    pub path: String,
    /// Its contents.
    pub bytes: Vec<u8>,
    /// What its folder says of it.
    pub expectation: Expectation,
}

/// Every case in a `corpus` folder.
pub fn load(corpus: &Files) -> Result<Vec<Case>> {
    let case = |(path, bytes): (&str, &[u8])| {
        let expectation = Expectation::parse(path.split('/').nth(1).unwrap_or_default())
            .map_err(|error| error.in_file(path))?;
        Ok(Case { path: path.into(), bytes: bytes.into(), expectation })
    };
    corpus.iter().filter(|(path, _)| *path != "README.md").map(case).collect()
}

/// What [`add`] did.
pub struct Added {
    /// The new file.
    pub path: PathBuf,
    /// Its size, after any shrinking.
    pub size: usize,
    /// How the case fails today, if it does.
    pub failure: Option<String>,
}

/// Files `bytes` in the corpus at `folder`, shrunk first if they break a property.
pub fn add(folder: &Path, mut bytes: Vec<u8>, expectation: Expectation, reason: &str) -> Result<Added> {
    let refuse = |message: String| Err(Diagnostic::new(Code::Usage, message));
    let words: Vec<String> = reason
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect();
    let name = words.join("-");
    if !(1..=100).contains(&name.len()) {
        return refuse("the reason names the file, so it needs 1 to 100 ASCII letters and digits".into());
    }
    let existing = Files::read(folder)
        .map_err(|error| error.with_help("run this in a checkout, or name a folder with --corpus"))?;
    let twin =
        |bytes: &[u8]| existing.iter().find(|(_, other)| *other == bytes).map(|(path, _)| path.to_owned());
    if twin(&bytes).is_none() && expectation.breaks_law(&bytes) {
        let breaks_law = |candidate: &Vec<u8>| expectation.breaks_law(candidate);
        bytes = shrink_plan(&bytes, breaks_law).unwrap_or_else(|| shrink(bytes, breaks_law));
    }
    let path = expectation.path(&name, &bytes);
    if let Some(twin) = twin(&bytes) {
        return refuse(format!("the corpus already has these bytes, as {twin}"));
    }
    if existing.get(&path).is_some() {
        return refuse(format!("the corpus already has a case called {path}"));
    }
    let path = folder.join(path);
    save(&path, &bytes)?;
    Ok(Added { path, size: bytes.len(), failure: expectation.verify(&bytes).err() })
}

/// The smallest valid plan found that `fails`, if `file` is a plan whose canonical text does.
fn shrink_plan(file: &[u8], fails: impl Fn(&Vec<u8>) -> bool) -> Option<Vec<u8>> {
    let fails = |plan: &Reducible| plan.to_bytes().is_some_and(|bytes| fails(&bytes));
    shrink(Reducible::new(file).filter(fails)?, fails).to_bytes()
}
