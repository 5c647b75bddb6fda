//! Lists that users keep in files: the inputs of a merge, symbols, renames, and names to look up.

use std::ffi::OsStr;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use profseal::sample::Renames;
use profseal::{Code, Diagnostic, Output, Place, Result};
use walkdir::WalkDir;

use super::{messages, streams};

/// [`read_lines`], without comments.
pub fn read_list(path: &Path) -> Result<Vec<(usize, Vec<u8>)>> {
    read_lines(path).map(|lines| lines.into_iter().filter(|(_, line)| !line.starts_with(b"#")).collect())
}

/// A text file, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<Vec<u8>> {
    let input = streams::open(path)?;
    if let Some(nul) = input.find_byte(0) {
        let place = Place::Text { line: 1 + input[..nul].find_iter("\n").count(), column: 1 };
        let error =
            Diagnostic::new(Code::WrongKind, "found a NUL byte, so this is binary or UTF-16 and not a list");
        return Err(error.at(place).in_file(path).with_help("save it as UTF-8, one entry to a line"));
    }
    Ok(profseal::without_byte_order_mark(&input).to_vec())
}

/// The lines of a list that are not blank, trimmed, each with its number.
pub fn read_lines(path: &Path) -> Result<Vec<(usize, Vec<u8>)>> {
    let text = read_text(path)?;
    let lines = (1..)
        .zip(text.lines())
        .flat_map(|(number, line)| line.split_str("\r").map(move |line| (number, line.trim_ascii())));
    Ok(lines.filter(|(_, line)| !line.is_empty()).map(|(number, line)| (number, line.to_vec())).collect())
}

/// Reads a list of `OLD NEW` lines.
pub fn read_renames(path: &Path) -> Result<Renames> {
    let lines = read_list(path)?;
    let pairs = lines.iter().map(|(line, entry)| {
        match entry.fields_with(|c| c.is_ascii_whitespace()).collect::<Vec<_>>()[..] {
            [old, new] => Ok((old, new)),
            ref words => {
                let message = format!("expected two names, the old and the new, found {}", words.len());
                Err(Diagnostic::new(Code::Usage, message)
                    .at(Place::Text { line: *line, column: 1 })
                    .in_file(path))
            }
        }
    });
    pairs.collect()
}

#[derive(Clone)]
pub struct WeightedFile {
    pub weight: NonZeroU64,
    pub path: PathBuf,
}

impl WeightedFile {
    pub fn unweighted(path: impl Into<PathBuf>) -> Self {
        Self { weight: NonZeroU64::MIN, path: path.into() }
    }

    /// `WEIGHT,FILE`
    pub fn parse(text: impl AsRef<OsStr>) -> Result<Self, String> {
        let expected =
            || format!("expected WEIGHT,FILE with a weight of 1 or more, found {:?}", text.as_ref());
        let (weight, path) = text.as_ref().as_encoded_bytes().split_once_str(",").ok_or_else(expected)?;
        let weight =
            weight.trim_ascii().to_str().ok().and_then(|weight| weight.parse().ok()).ok_or_else(expected)?;
        Ok(Self { weight, path: path.trim_ascii_start().to_path_lossy().into() })
    }

    /// Reads a list of `[WEIGHT,]FILE` lines.
    pub fn read_list(list: &Path) -> Result<Vec<Self>> {
        let parse = |(line, entry): (usize, Vec<u8>)| {
            let entry = entry.to_os_str_lossy();
            if !entry.as_encoded_bytes().contains(&b',') {
                return Ok(Self::unweighted(&entry));
            }
            Self::parse(entry).map_err(|problem| {
                let error =
                    Diagnostic::new(Code::Usage, problem).at(Place::Text { line, column: 1 }).in_file(list);
                error.with_help("put `1,` before a path that has a comma")
            })
        };
        read_list(list)?.into_iter().map(parse).collect()
    }

    /// The file itself or, for a directory, every file below it in sorted order.
    pub fn expand(self, output: &Path) -> Result<Vec<Self>> {
        if !self.path.is_dir() {
            return Ok(vec![self]);
        }
        let files = files_below(&self.path)?;
        let folder = self.path.canonicalize()?;
        if !streams::is_standard(output) && output.canonicalize().is_ok_and(|file| file.starts_with(folder)) {
            let message =
                format!("the output is in {}, so its old samples are added too", self.path.display());
            messages::warn([Diagnostic::new(Code::Usage, message)
                .in_file(output)
                .with_help("write it elsewhere")]);
        }
        Ok(files.into_iter().map(|path| Self { weight: self.weight, path }).collect())
    }
}

/// In sorted order, without files that are still being written, or empty hidden ones such as `.gitkeep`.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        let starts_with = |prefix: &str| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes());
        let is_placeholder = starts_with(".") && entry.metadata().is_ok_and(|file| file.len() == 0);
        if entry.file_type().is_file() && !starts_with(Output::TEMPORARY_PREFIX) && !is_placeholder {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
