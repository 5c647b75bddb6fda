//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::{Diagnostic, Result};

/// A file being written. Its path keeps the old contents until [`commit`](Self::commit), so it may
/// also be an input. Pipes and devices are written directly.
pub struct Output {
    file: File,
    /// The temporary file and what it is to replace.
    replacement: Option<(TempPath, PathBuf)>,
}

impl Output {
    /// Starts writing `path`. A symbolic link is followed, and an old file's permissions are kept.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path.as_ref()).map_err(|error| Diagnostic::from(error).in_file(path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other?),
        };
        let target = follow_links(path).filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file));
        let Some(target) = target else {
            return Ok(Self { file: File::options().append(true).open(path)?, replacement: None });
        };
        let folder = target.parent().unwrap_or(Path::new(""));
        let temporary: NamedTempFile =
            tempfile::Builder::new().prefix(".profseal-").make_in(folder, |path| File::create_new(path))?;
        let (file, temporary) = temporary.into_parts();
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, replacement: Some((temporary, target)) })
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<()> {
        let Some((temporary, target)) = self.replacement else { return Ok(()) };
        temporary.persist(&target).map_err(|failure| Diagnostic::from(failure.error).in_file(target))
    }

    /// Replaces `path` with `bytes`.
    pub fn write_file(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        let mut output = Self::create(&path)?;
        output.write_all(bytes.as_ref()).map_err(|error| Diagnostic::from(error).in_file(path))?;
        output.commit()
    }
}

/// The path that `path` leads to, or `None` if it names an open descriptor, as `/dev/stdout` does.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    while let Ok(target) = fs::read_link(&path) {
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return None;
        }
        path = path.parent()?.join(target);
    }
    Some(path)
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
