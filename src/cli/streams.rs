//! Files and the standard streams, with `-` for the latter.

use std::io::{self, IsTerminal, Write};
use std::path::{self, Path, PathBuf};

use profseal::sample::{Format, Profile, ReadOptions};
use profseal::{Code, Diagnostic, Input, Output, Result};

use super::{messages, progress};

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn open(path: &Path) -> Result<Input> {
    if !is_standard(path) {
        return Input::open(path);
    }
    if io::stdin().is_terminal() {
        progress::end();
    }
    Input::from_reader(io::stdin().lock())
}

/// With a warning if it is text that may be cut short, which nothing made from it would show.
pub fn read_profile(path: &Path, options: &ReadOptions) -> Result<(Profile, Option<Diagnostic>)> {
    let file = open(path)?;
    let profile = Profile::read_with(&file, options).map_err(|error| error.in_file(path))?;
    let cut = if Format::detect(&file) == Ok(Format::Text) { profseal::unended(&file) } else { None };
    Ok((profile, cut.map(|warning| warning.in_file(path))))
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

/// Fails if two of `outputs` are one file, or if one is among `inputs`, for which it is no substitute.
pub fn keep_apart<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let identity = |path: &Path| path.canonicalize().or_else(|_| path::absolute(path));
    let inputs: Vec<PathBuf> = inputs
        .into_iter()
        .filter(|it| !is_standard(it) && it.is_file())
        .flat_map(|it| identity(it))
        .collect();
    let mut earlier = Vec::new();
    // A device, such as /dev/null, takes any number of outputs.
    for output in outputs.into_iter().filter(|it| it.is_file() || !it.exists()) {
        let (file, refuse) =
            (identity(output)?, |message| Err(Diagnostic::new(Code::Usage, message).in_file(output)));
        if inputs.contains(&file) {
            return refuse("the output would replace an input");
        }
        if earlier.contains(&file) {
            return refuse("two outputs need two different files");
        }
        earlier.push(file);
    }
    Ok(())
}

pub fn save(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_to(path, |out| Ok(out.write_all(bytes.as_ref())?))
}

/// Writes every file before it puts any in place, so that they never disagree.
pub fn save_all<'a>(files: impl IntoIterator<Item = (&'a PathBuf, Vec<u8>)>) -> Result<()> {
    let mut written = Vec::new();
    for (path, bytes) in files {
        if is_standard(path) {
            print(bytes)?;
            continue;
        }
        let mut output = Output::create(path)?;
        output.write_all(&bytes).map_err(|error| Diagnostic::from(error).in_file(path))?;
        written.push(output);
    }
    written.into_iter().try_for_each(Output::commit)
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    save(Path::new("-"), text)
}

/// Prints an account of making `outputs`: on standard error, if one of them takes standard output.
pub fn print_beside<'a>(outputs: impl IntoIterator<Item = &'a PathBuf>, account: String) -> Result<()> {
    if outputs.into_iter().any(|path| is_standard(path) || leads_to_stdout(path)) {
        messages::tell(account);
        return Ok(());
    }
    print(account)
}

#[cfg(unix)]
fn leads_to_stdout(path: &Path) -> bool {
    let identity = |file: rustix::fs::Stat| (file.st_dev, file.st_ino);
    rustix::fs::stat(path)
        .is_ok_and(|file| rustix::fs::fstat(io::stdout()).map(identity) == Ok(identity(file)))
}

#[cfg(not(unix))]
fn leads_to_stdout(_path: &Path) -> bool {
    false
}

/// Standard output, which swallows what its reader no longer wants, so that the exit status stays true.
struct Stdout(io::Stdout);

fn unless_closed<T>(result: io::Result<T>, instead: T) -> io::Result<T> {
    result.or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(instead),
        kind => Err(io::Error::new(kind, format!("standard output: {error}"))),
    })
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        progress::end();
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}
