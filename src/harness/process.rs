//! Runs another program so that nothing it does can hang or flood ours.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, io, iter};

use wait_timeout::ChildExt;

use crate::{Code, Diagnostic, Result};

/// More output than any case calls for.
const OUTPUT_LIMIT: u64 = 256 << 20;
const POLL: Duration = Duration::from_millis(50);

pub(super) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Flooded,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => status.fmt(f),
            Self::TimedOut => f.write_str("did not finish in time"),
            Self::Flooded => write!(f, "printed more than {} MiB", OUTPUT_LIMIT >> 20),
        }
    }
}

pub(super) struct Finished {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Finished {
    pub fn exit_code(&self) -> Option<i32> {
        match self.ending {
            Ending::Exited(status) => status.code(),
            Ending::TimedOut | Ending::Flooded => None,
        }
    }

    /// How it ended, and what it said.
    pub fn describe(&self) -> String {
        format!("{}\n{}", self.ending, self.stderr).trim_end().to_owned()
    }
}

/// The error is for a program that could not be started.
pub(super) fn run(command: &mut Command, stdin: &[u8], timeout: Duration) -> Result<Finished> {
    supervise(command, stdin, timeout).map_err(|error| {
        Diagnostic::new(Code::ToolFailed, format!("could not run {:?}: {error}", command.get_program()))
    })
}

/// The streams are files, so no pipe can fill up or be held open by a grandchild.
fn supervise(command: &mut Command, stdin: &[u8], timeout: Duration) -> io::Result<Finished> {
    let (mut input, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(stdin)?;
    input.rewind()?;
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.stdin(input).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let (group, start) = (Group::enter(&child), Instant::now());
    let ending = loop {
        if let Some(status) = child.wait_timeout(POLL)? {
            break Ending::Exited(status);
        }
        let is_flooding = stdout.metadata()?.len() + stderr.metadata()?.len() > OUTPUT_LIMIT;
        if is_flooding || start.elapsed() > timeout {
            child.kill()?;
            child.wait()?;
            break if is_flooding { Ending::Flooded } else { Ending::TimedOut };
        }
    };
    drop(group);
    let stderr = String::from_utf8_lossy(&read_start(stderr, 64 << 10)?).into_owned();
    Ok(Finished { ending, stdout: read_start(stdout, OUTPUT_LIMIT)?, stderr })
}

/// A program and whatever it has started, all of which end when this is dropped.
struct Group(u32);

static GROUPS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn groups() -> MutexGuard<'static, Vec<u32>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Group {
    fn enter(leader: &Child) -> Self {
        groups().push(leader.id());
        Self(leader.id())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        groups().retain(|&other| other != self.0);
        kill_group(self.0);
    }
}

fn kill_group(_leader: u32) {
    #[cfg(unix)]
    if let Some(leader) = rustix::process::Pid::from_raw(_leader.cast_signed()) {
        let _may_be_gone = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
    }
}

/// Kills every program that the harness is running. They are in process groups of their own, so an
/// interrupt at the terminal does not reach them.
pub fn kill_programs() {
    groups().iter().copied().for_each(kill_group);
}

fn read_start(mut file: File, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

/// Words as a shell command, each quoted so that it stays one word.
pub(super) fn shell_words(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let quote =
        |word: &str| shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned();
    words.into_iter().map(|word| quote(&word.as_ref().to_string_lossy())).collect::<Vec<_>>().join(" ")
}

pub(super) fn command_line(command: &Command) -> String {
    shell_words(iter::once(command.get_program()).chain(command.get_args()))
}
