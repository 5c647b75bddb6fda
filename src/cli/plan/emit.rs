//! `profseal plan emit`

use std::path::{PathBuf, absolute};

use clap::Args;
use profseal::plan::{Encoding, Policy};
use profseal::{Code, Diagnostic, Result};

use super::input::{GuideFile, PlanFile, report, warn_of_fallbacks};
use crate::cli::{Status, streams};

/// Write a plan as an ELF object for x86-64, with a symbol ps_NAME for each function
///
/// Prints the `policy` and `code` lines that a profile of the same code has.
#[derive(Args)]
#[command(
    after_help = "Example:\n  profseal plan emit examples/kernels/sieve.plan -o sieve.o --header sieve.h && cc main.c sieve.o"
)]
pub struct Emit {
    #[command(flatten)]
    file: PlanFile,
    /// How to encode it
    #[arg(long, value_name = "P", default_value_t)]
    policy: Policy,
    #[command(flatten)]
    guide: GuideFile,
    /// Where to write the object
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Also write a C header, with a typed plan_NAME for each function
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
}

impl Emit {
    pub fn run(self) -> Result<Status> {
        if self.header.as_ref().is_some_and(|header| absolute(header).ok() == absolute(&self.output).ok()) {
            return Err(Diagnostic::new(Code::Usage, "the object and the header need two different files"));
        }
        self.file.with(|plan| {
            let encoding = Encoding::new(plan, self.policy, self.guide.read(plan, self.policy)?.as_ref())?;
            warn_of_fallbacks(&encoding);
            // Neither file is replaced unless both could be written.
            streams::write_to(&self.output, |out| {
                out.write_all(&encoding.object()?)?;
                self.header.iter().try_for_each(|path| streams::save(path, plan.header()))
            })?;
            report(&encoding.identity(), self.header.iter().chain([&self.output]))?;
            Ok(Status::Yes)
        })
    }
}
