//! The `conformance` and `corpus` folders, from the binary or from a checkout.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use include_dir::{Dir, include_dir};
use walkdir::WalkDir;

use crate::{Code, Diagnostic, Output, Result, signature};

/// The files below a folder, by their paths from it with `/` between the parts. Hidden ones, which editors
/// and file managers leave about, are not among them.
pub struct Files(BTreeMap<String, Cow<'static, [u8]>>);

impl Files {
    /// The `conformance` folder as it was when this was compiled.
    pub fn conformance() -> Self {
        Self::embedded(&include_dir!("$CARGO_MANIFEST_DIR/conformance"))
    }

    /// The `corpus` folder as it was when this was compiled.
    pub fn corpus() -> Self {
        Self::embedded(&include_dir!("$CARGO_MANIFEST_DIR/corpus"))
    }

    fn embedded(folder: &Dir<'static>) -> Self {
        let own = folder
            .files()
            .filter(|file| !is_hidden(file.path()))
            .map(|file| (portable(file.path()), Cow::Borrowed(file.contents())));
        Self(own.chain(folder.dirs().flat_map(|below| Self::embedded(below).0)).collect())
    }

    /// Reads `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        for entry in WalkDir::new(folder).follow_links(true) {
            let entry = entry?;
            if entry.file_type().is_file() && !is_hidden(entry.path()) {
                let bytes =
                    fs::read(entry.path()).map_err(|error| Diagnostic::from(error).in_file(entry.path()))?;
                files.insert(
                    portable(entry.path().strip_prefix(folder).unwrap_or(entry.path())),
                    bytes.into(),
                );
            }
        }
        Ok(Self(files))
    }

    /// Each path and its bytes, in sorted order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(path, bytes)| (path.as_str(), bytes.as_ref()))
    }

    /// The bytes at `path`.
    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.0.get(path).map(Cow::as_ref)
    }
}

impl From<walkdir::Error> for Diagnostic {
    fn from(error: walkdir::Error) -> Self {
        match (error.io_error(), error.path()) {
            (Some(cause), Some(path)) => Self::new(Code::Io, cause.to_string()).in_file(path),
            _ => Self::new(Code::Io, error.to_string()),
        }
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn portable(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Writes a file, and makes its folder if need be.
pub(super) fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(|error| Diagnostic::from(error).in_file(folder))?;
    }
    Output::write_file(path, bytes)
}

/// Parses TOML, naming the file and the line if it is wrong.
pub(super) fn parse_toml<T: serde::de::DeserializeOwned>(path: &str, bytes: &[u8]) -> Result<T> {
    if let Some(error) = signature::foreign_file(bytes, "TOML") {
        return Err(error.in_file(path));
    }
    toml::from_slice(bytes).map_err(|error| {
        let diagnostic = Diagnostic::new(Code::TextSyntax, error.message()).in_file(path);
        match error.span() {
            Some(span) => diagnostic.at(crate::Place::in_text(bytes, span.start)),
            None => diagnostic,
        }
    })
}
