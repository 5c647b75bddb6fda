//! `profseal plan profile`

use std::path::PathBuf;

use clap::Args;
use profseal::Result;
use profseal::plan::{Measurement, Policy};

use super::input::{CallArguments, PlanFile};
use crate::cli::{Status, streams};

/// Count a run exactly, weigh a policy's code by the counts, and seal the result
///
/// A report of the heaviest classes and sites goes to standard error or, with -o, to standard output. Weights rank structure, and are no measure of time. The exit status is 1 after a trap, whose profile is written too.
#[derive(Args)]
#[command(after_help = "Examples:
  profseal plan profile examples/kernels/sieve.plan -o sieve.profile -- fill:100:0
  profseal plan profile examples/kernels/sieve.plan --policy 1.5 --top 10 -o sieve.profile -- fill:100:0")]
pub struct Profile {
    #[command(flatten)]
    file: PlanFile,
    /// The policy whose code to weigh
    #[arg(long, value_name = "P", default_value_t)]
    policy: Policy,
    /// Allow fewer steps than the ceiling of 2600000000
    #[arg(long, value_name = "STEPS")]
    budget: Option<u64>,
    /// How many sites the report shows
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    /// Where to write the profile
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    call: CallArguments,
}

impl Profile {
    pub fn run(self) -> Result<Status> {
        streams::keep_apart(self.call.files().iter().chain([&self.file.path]), [&self.output])?;
        self.file.with(|plan| {
            let measurement = Measurement::new(plan, self.call.call(plan)?, self.policy, self.budget)?;
            streams::save(&self.output, measurement.profile()?.to_string())?;
            streams::print_beside([&self.output], measurement.report(self.top)?)?;
            Ok(Status::passed(measurement.outcome().result.is_ok()))
        })
    }
}
