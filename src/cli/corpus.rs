//! `profseal corpus`

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use profseal::harness::corpus::{self, Expectation, FailingCommand};
use profseal::harness::plan::Case;
use profseal::harness::sample::{Flavour, generate};
use profseal::sample::{Format, WriteOptions};
use profseal::{Code, Diagnostic, Result};

use super::{Status, messages, progress, streams};

/// Add, shrink and generate test cases
#[derive(Subcommand)]
pub enum Corpus {
    Add(Add),
    Shrink(Shrink),
    Generate(Generate),
}

impl Corpus {
    pub fn run(self) -> Result<Status> {
        match self {
            Self::Add(command) => command.run(),
            Self::Shrink(command) => command.run(),
            Self::Generate(command) => command.run(),
        }
    }
}

/// File a profile, a plan or a libFuzzer artifact in the corpus, where it becomes a case of `cargo test`
///
/// It is shrunk first if it breaks a property. The verdict is yours to give: today's behaviour may be the bug.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  profseal corpus add cut.afdo --expect truncated --reason 'cut inside the name table'\n  profseal corpus add fuzz/artifacts/sample_merge/crash-1f3a --expect sample_merge --reason 'weight on an empty input'"
)]
pub struct Add {
    /// The case
    file: PathBuf,
    /// What `check` should say, `ok` or an error code; or for an artifact, its fuzz target
    #[arg(long, value_name = "VERDICT")]
    expect: Option<String>,
    /// Why the case exists, in a few words that become its name
    #[arg(long)]
    reason: Option<String>,
    /// The corpus
    #[arg(long, value_name = "DIR", default_value = "corpus")]
    corpus: PathBuf,
}

/// The value of `--option`, which is asked for if it was left out and there is someone to ask.
fn given_or_asked(given: Option<String>, option: &str, question: &str) -> Result<String> {
    if let Some(given) = given {
        return Ok(given);
    }
    if !io::stdin().is_terminal() {
        return Err(Diagnostic::new(Code::Usage, format!("--{option} is missing")).with_help(question));
    }
    progress::end();
    messages::tell(format_args!("{question} "));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().into())
}

impl Add {
    fn run(self) -> Result<Status> {
        let bytes = streams::open(&self.file)?.to_vec();
        let expectation = Expectation::parse(&given_or_asked(
            self.expect,
            "expect",
            "What is the right verdict: ok, an error code, or a fuzz target's name?",
        )?)?;
        let reason = given_or_asked(self.reason, "reason", "Why does this case exist?")?;
        let added = corpus::add(&self.corpus, bytes, expectation, &reason)?;
        let state = added
            .failure
            .map_or("It passes.".into(), |failure| format!("It fails until the fault is fixed: {failure}"));
        streams::print(format!("Added {} ({} bytes). {state}\n", added.path.display(), added.size))
            .map(|()| Status::Yes)
    }
}

/// Reduce a file while a command keeps failing on it
///
/// A profile shrinks by functions, inlinees and lines, so this also finds the few samples that break a build. A plan shrinks by blocks and instructions. In the command, {} stands for the file; without it, the file is added last.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  profseal corpus shrink app.afdo -o small.afdo -- ./build.sh -fprofile-sample-use={}\n  profseal corpus shrink cut.afdo --matching truncated -- profseal check"
)]
pub struct Shrink {
    /// The file that makes the command fail. It is left as it is
    file: PathBuf,
    /// Where to write [default: FILE.min]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Count only failures whose output contains TEXT
    #[arg(long, value_name = "TEXT")]
    matching: Option<String>,
    /// How long one run may take
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = super::parse_seconds)]
    timeout: Duration,
    /// The command
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Shrink {
    fn run(self) -> Result<Status> {
        let output = self.output.unwrap_or_else(|| self.file.with_added_extension("min"));
        streams::keep_apart([&self.file], [&output])?;
        let file = streams::open(&self.file)?.to_vec();
        let (size, name) = (file.len(), Path::new(self.file.file_name().unwrap_or("case".as_ref())));
        let smallest = FailingCommand { words: self.command, matching: self.matching, timeout: self.timeout }
            .shrink(file, name)?;
        streams::save(&output, &smallest)?;
        messages::tell(format_args!("Shrunk {size} bytes to {}, in {}\n", smallest.len(), output.display()));
        Ok(Status::Yes)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// A line-based sample profile with inlinees
    Sample,
    /// A probe-based one
    SampleProbes,
    /// A context-sensitive, probe-based and pre-inlined one
    SampleContexts,
    /// One with vtable counts
    SampleVtables,
    /// A target plan, with arguments for it in a comment
    Plan,
}

/// Write a valid case as text, the same for the same arguments
#[derive(Args)]
#[command(after_help = "Examples:
  profseal corpus generate sample-contexts --seed 7 --functions 100 -o contexts.txt
  profseal corpus generate plan --seed 7")]
pub struct Generate {
    /// What to make
    #[arg(value_enum)]
    kind: Kind,
    /// Chooses the case
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// How many functions or contexts a sample profile has
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    functions: u32,
    /// Where to write
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Generate {
    fn run(self) -> Result<Status> {
        if self.kind == Kind::Plan {
            return streams::save(&self.output, Case::seeded(self.seed).to_string()).map(|()| Status::Yes);
        }
        let contexts = self.kind == Kind::SampleContexts;
        let flavour = Flavour {
            context_sensitive: contexts,
            pre_inlined: contexts,
            probe_based: contexts || self.kind == Kind::SampleProbes,
            vtables: self.kind == Kind::SampleVtables,
            ..Flavour::default()
        };
        let profile = generate(flavour, self.functions as usize, self.seed).to_profile()?;
        streams::write_to(&self.output, |out| profile.write(out, &WriteOptions::new(Format::Text)))
            .map(|_| Status::Yes)
    }
}
