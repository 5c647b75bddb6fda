//! `profseal plan emit`

use std::path::PathBuf;

use clap::Args;
use profseal::Result;
use profseal::plan::{Encoding, Policy};

use super::input::{GuideFile, PlanFile, warn_of_fallbacks};
use crate::cli::{Status, streams};

/// Write a plan as an ELF object for x86-64, with a symbol ps_NAME for each function
///
/// Prints the `policy` and `code` lines that a profile of the same code has.
#[derive(Args)]
#[command(after_help = "Examples:
  profseal plan emit examples/kernels/sieve.plan -o sieve.o --header sieve.h
  cc -I . examples/kernels/main.c sieve.o -o sieve
  profseal plan emit examples/kernels/sieve.plan --guide sieve.profile -o sieve.o")]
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
        let outputs = self.header.iter().chain([&self.output]);
        streams::keep_apart(self.guide.guide.iter().chain([&self.file.path]), outputs.clone())?;
        self.file.with(|plan| {
            let encoding = Encoding::new(plan, self.policy, self.guide.read(plan, self.policy)?.as_ref())?;
            warn_of_fallbacks(&encoding);
            let header = self.header.iter().map(|path| (path, plan.header().into()));
            streams::save_all(header.chain([(&self.output, encoding.object()?)]))?;
            streams::print_beside(outputs, encoding.identity())?;
            Ok(Status::Yes)
        })
    }
}
