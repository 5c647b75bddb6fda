//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::{Diagnostic, Result};

/// A file being written. Its path keeps the old contents until [`commit`](Self::commit), so it may
/// also be an input. Pipes and devices are written directly.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("app.txt");
/// use std::io::Write;
/// use profseal::{Input, Output};
///
/// Output::write_file(&path, "old")?;
/// let mut output = Output::create(&path)?;
/// output.write_all(b"new")?;
/// assert_eq!(&*Input::open(&path)?, b"old");
/// output.commit()?;
/// assert_eq!(&*Input::open(&path)?, b"new");
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
pub struct Output {
    file: File,
    /// What it is to replace.
    target: Option<PathBuf>,
    /// Its name until then. Where the system allows, it has none, so that a kill leaves nothing behind.
    temporary: Option<TempPath>,
}

impl Output {
    /// How the names of files that are still being written start.
    pub const TEMPORARY_PREFIX: &str = ".profseal-";

    /// Starts writing `path`. A symbolic link is followed, and an old file's permissions are kept.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::open(path.as_ref()).map_err(|error| Diagnostic::from(error).in_file(path))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other?),
        };
        let Some(target) = follow_links(path).filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file))
        else {
            return Ok(Self {
                file: File::options().append(true).open(path)?,
                target: None,
                temporary: None,
            });
        };
        let (file, temporary) = match unnamed::create(folder_of(&target)) {
            Some(file) => (file, None),
            None => beside(&target, |path| File::create_new(path)).map(|(file, path)| (file, Some(path)))?,
        };
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, target: Some(target), temporary })
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<()> {
        let Some(target) = &self.target else { return Ok(()) };
        let named = self.temporary.map_or_else(
            || beside(target, |path| unnamed::link(&self.file, path)).map(|((), path)| path),
            Ok,
        );
        named
            .and_then(|path| Ok(path.persist(target)?))
            .map_err(|error| Diagnostic::from(error).in_file(target))
    }

    /// Replaces `path` with `bytes`.
    pub fn write_file(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        let mut output = Self::create(&path)?;
        output.write_all(bytes.as_ref()).map_err(|error| Diagnostic::from(error).in_file(path))?;
        output.commit()
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Has `make` create a file under an unused name next to `target`.
fn beside<T>(target: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    tempfile::Builder::new()
        .prefix(Output::TEMPORARY_PREFIX)
        .make_in(folder_of(target), make)
        .map(NamedTempFile::into_parts)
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

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, io};

    const DESCRIPTORS: &str = "/proc/self/fd";

    pub fn create(folder: &Path) -> Option<File> {
        let file =
            rustix::fs::open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(0o666));
        file.ok().filter(|_| Path::new(DESCRIPTORS).exists()).map(File::from)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(
            CWD,
            format!("{DESCRIPTORS}/{}", file.as_raw_fd()),
            CWD,
            path,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{File, Path, io};

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
