//! Files and the standard streams, with `-` for the latter.

use std::io::{self, Write};
use std::path::Path;

use profseal::sample::{Profile, ReadOptions};
use profseal::{Code, Diagnostic, Finding, Input, Output, Result};

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn open(path: &Path) -> Result<Input> {
    if is_standard(path) { Input::from_reader(io::stdin().lock()) } else { Input::open(path) }
}

pub fn read_profile(path: &Path, options: &ReadOptions) -> Result<Profile> {
    Profile::read_with(&open(path)?, options).map_err(|error| error.in_file(path))
}

/// Lets `write` fill `path`, which keeps its old contents if that fails.
pub fn write_to<T>(path: &Path, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>) -> Result<T> {
    if is_standard(path) {
        let mut out = Stdout(io::stdout());
        let value = write(&mut out)?;
        out.flush()?;
        return Ok(value);
    }
    let mut out = Output::create(path)?;
    let value = write(&mut out)
        .map_err(|error| if error.code() == Code::Io { error.in_file(path) } else { error })?;
    out.commit().map(|()| value)
}

/// Fails if `output` is `input`, for a command whose output is no substitute for it.
pub fn keep_apart(input: &Path, output: &Path) -> Result<()> {
    match (input.canonicalize(), output.canonicalize()) {
        (Ok(from), Ok(to)) if from == to && from.is_file() => {
            Err(Diagnostic::new(Code::Usage, "the output would replace the profile").in_file(output))
        }
        _ => Ok(()),
    }
}

pub fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_to(path, |out| Ok(out.write_all(bytes.as_ref())?))
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    save(Path::new("-"), text)
}

pub fn report(finding: &Finding) {
    // There is nowhere left to say that standard error is closed.
    _ = writeln!(io::stderr(), "{finding}");
}

pub fn note(message: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "note: {message}");
}

pub fn warn(warnings: impl IntoIterator<Item = Diagnostic>) {
    warnings.into_iter().for_each(|warning| report(&warning.warning()));
}

/// Standard output, which swallows what its reader no longer wants, so that the exit status stays true.
struct Stdout(io::Stdout);

fn unless_closed<T>(result: io::Result<T>, instead: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(instead) } else { Err(error) })
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}
