//! What the harness needs of something that it judges.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::harness::process::{self, Ending, Finished};
use crate::harness::vector::{Value, Vector};
use crate::{Code, Diagnostic, Result};

/// Something that can be asked to do what a vector says.
pub trait Implementation: Sync {
    /// Its name and version, for reports.
    fn name(&self) -> String;

    /// The arguments of `profseal conform` that select it.
    fn arguments(&self) -> Vec<String> {
        Vec::new()
    }

    /// Asks it. An error is a fault of the harness or the machine, and ends the run.
    fn attempt(&self, vector: &Vector) -> Result<Attempt>;
}

/// One try at one vector.
pub struct Attempt {
    /// What came of it.
    pub answer: Answer,
    /// The command that was run, if there was one, in a folder that has `files` and the inputs.
    pub command: Option<String>,
    /// Other files that the command needs.
    pub files: Vec<(String, Vec<u8>)>,
    /// What the command printed on standard error.
    pub said: String,
}

impl From<Answer> for Attempt {
    fn from(answer: Answer) -> Self {
        Self { answer, command: None, files: Vec::new(), said: String::new() }
    }
}

/// What an implementation made of a vector.
pub enum Answer {
    /// It succeeded, with this result.
    Accepted(Value),
    /// It succeeded, but can show its result only through some view of it.
    Viewed {
        /// What it showed.
        seen: Vec<u8>,
        /// What a right result looks like in that view, if the vector has one.
        wanted: Option<Vec<u8>>,
    },
    /// It refused cleanly.
    Rejected {
        /// Only profseal has error codes.
        code: Option<Code>,
        /// What it said.
        message: String,
    },
    /// It died.
    Crashed(String),
    /// It claimed success, but gave no result that could be understood.
    Garbled(String),
    /// It did not finish in time.
    TimedOut,
    /// It cannot be asked this, for the reason given.
    Unsupported(String),
}

impl Answer {
    /// Whether it is an answer at all, right or wrong.
    pub(super) fn is_orderly(&self) -> bool {
        !matches!(self, Self::Crashed(_) | Self::Garbled(_) | Self::TimedOut)
    }

    /// By the convention of every tool: 0 is success, 1 is a refusal, and anything else is a crash.
    pub(super) fn of_process(finished: Finished, on_success: impl FnOnce(Vec<u8>) -> Self) -> Self {
        match (finished.exit_code(), &finished.ending) {
            (Some(0), _) => on_success(finished.stdout),
            (Some(1), _) => Self::Rejected { code: None, message: finished.stderr },
            (_, Ending::TimedOut) => Self::TimedOut,
            _ => Self::Crashed(finished.describe()),
        }
    }
}

/// This crate's library.
pub struct BuiltIn;

impl Implementation for BuiltIn {
    fn name(&self) -> String {
        format!("profseal {}", env!("CARGO_PKG_VERSION"))
    }

    fn attempt(&self, vector: &Vector) -> Result<Attempt> {
        Ok(Attempt::from(match std::panic::catch_unwind(|| vector.perform()) {
            Ok(Ok(value)) => Answer::Accepted(value),
            Ok(Err(error)) => {
                Answer::Rejected { code: Some(error.code()), message: error.error().to_string() }
            }
            Err(_) => Answer::Crashed("panicked".into()),
        }))
    }
}

/// How long one case may take, unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn selection(option: &str, given: &str, timeout: Duration) -> Vec<String> {
    let timeout = (timeout != DEFAULT_TIMEOUT).then(|| format!("--timeout={}", timeout.as_secs_f64()));
    [option.into(), given.into()].into_iter().chain(timeout).collect()
}

/// A program that runs in a folder of its own for each case.
pub(super) struct Tool {
    /// As the user gave it.
    given: String,
    program: PathBuf,
    timeout: Duration,
    /// What it prints for `--version`.
    pub banner: String,
}

impl Tool {
    pub fn new(program: &Path, timeout: Duration) -> Result<Self> {
        let given = program.display().to_string();
        let is_on_path = program.components().count() == 1;
        let program = if is_on_path { program.into() } else { path::absolute(program)? };
        let finished = process::run(Command::new(&program).arg("--version"), &[], timeout)?;
        if matches!(finished.ending, Ending::TimedOut) {
            return Err(Diagnostic::new(
                Code::TimedOut,
                format!("`{given} --version` {}", finished.describe()),
            ));
        }
        Ok(Self { given, program, timeout, banner: String::from_utf8_lossy(&finished.stdout).into_owned() })
    }

    /// The arguments of `profseal conform` that select it with `option`.
    pub fn arguments(&self, option: &str) -> Vec<String> {
        selection(option, &self.given, self.timeout)
    }

    /// The `22.1.8` of `LLVM version 22.1.8`, if the banner says that of `product`.
    fn version(&self, product: &str) -> Option<&str> {
        self.banner.split_once(&format!("{product} version "))?.1.split_whitespace().next()
    }

    /// The major version of `product`.
    pub fn major_version(&self, product: &str) -> Option<&str> {
        self.version(product)?.split('.').next()
    }

    /// The program, and which version of `product` it is.
    pub fn name(&self, product: &str) -> String {
        self.version(product)
            .map_or(self.given.clone(), |version| format!("{} ({product} {version})", self.given))
    }

    /// Runs the program in `folder`. Returns how it went, and the command.
    pub fn run(&self, folder: &Path, arguments: &[String]) -> Result<(Finished, String)> {
        let mut command = Command::new(&self.program);
        // LLVM's crash handler spends seconds on a backtrace that the verdict does not need.
        command.args(arguments).current_dir(folder).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        Ok((process::run(&mut command, &[], self.timeout)?, process::command_line(&command)))
    }
}
