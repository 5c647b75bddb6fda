//! `profseal plan export`

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use profseal::plan::Profile;
use profseal::propeller::Compiler;
use profseal::sample::{Format, WriteOptions};
use profseal::{Result, bridge};

use super::input::PlanFile;
use crate::cli::{Status, streams};

/// Write the counts of a plan's profile as a Propeller profile or an LLVM sample profile
#[derive(Args)]
#[command(
    group(ArgGroup::new("outputs").required(true).multiple(true)),
    after_help = "Examples:
  profseal plan export sieve.profile examples/kernels/sieve.plan --sample-profile sieve.prof
  profseal plan export sieve.profile examples/kernels/sieve.plan --cc-profile clusters.txt"
)]
pub struct Export {
    /// The profile
    profile: PathBuf,
    #[command(flatten)]
    file: PlanFile,
    /// Write a cluster profile, with counts and block hashes
    #[arg(long, value_name = "FILE", group = "outputs")]
    cc_profile: Option<PathBuf>,
    /// Write a sample profile as text, by the lines of `plan fmt`
    #[arg(long, value_name = "FILE", group = "outputs")]
    sample_profile: Option<PathBuf>,
}

impl Export {
    pub fn run(self) -> Result<Status> {
        streams::keep_apart(
            [&self.file.path, &self.profile],
            self.cc_profile.iter().chain(&self.sample_profile),
        )?;
        self.file.with(|plan| {
            let profile = Profile::read(&*streams::open(&self.profile)?)
                .and_then(|it| it.check_plan(plan).map(|()| it));
            let profile = profile.map_err(|error| error.in_file(&self.profile))?;
            let mut files = Vec::new();
            if let Some(path) = &self.cc_profile {
                files.push((path, bridge::clusters(plan, &profile)?.to_bytes(Compiler::default())));
            }
            if let Some(path) = &self.sample_profile {
                files.push((
                    path,
                    bridge::samples(plan, &profile)?.to_bytes(&WriteOptions::new(Format::Text))?,
                ));
            }
            streams::save_all(files)?;
            Ok(Status::Yes)
        })
    }
}
