//! `profseal plan verify`

use std::path::PathBuf;

use clap::Args;
use profseal::plan::{Call, Profile};
use profseal::{Diagnostic, Result};

use super::input::PlanFile;
use crate::cli::{Status, messages, streams};

/// Check a profile's seal and sums or, given its plan and arguments, make it again and compare
///
/// A seal is an identity, not a signature: only the replay shows that the counts are true.
#[derive(Args)]
#[command(after_help = "Examples:
  profseal plan verify sieve.profile
  profseal plan verify sieve.profile examples/kernels/sieve.plan -- fill:100:0")]
pub struct Verify {
    /// The profile
    profile: PathBuf,
    /// The plan to replay
    plan: Option<PathBuf>,
    /// The arguments of the run
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    arguments: Vec<String>,
}

impl Verify {
    pub fn run(self) -> Result<Status> {
        let profile = match Profile::read(&*streams::open(&self.profile)?) {
            Ok(profile) => profile,
            Err(fault) => return self.verdict(Err(fault)),
        };
        let Some(path) = self.plan.clone() else {
            return self.verdict(Ok("its seal and sums hold; not replayed"));
        };
        PlanFile { path }.with(|plan| {
            let replayed = match profile.check_plan(plan) {
                Ok(()) => profile.replay(plan, Call::parse(plan, Some(profile.function()), &self.arguments)?),
                other => other,
            };
            self.verdict(replayed.map(|()| "the replay gives the same bytes"))
        })
    }

    fn verdict(&self, found: Result<&str, Diagnostic>) -> Result<Status> {
        let status = Status::passed(found.is_ok());
        let verdict = found.map(|what| format!("ok ({what})")).unwrap_or_else(|fault| {
            messages::report(&fault.in_file(&self.profile).error());
            "FAILED".into()
        });
        streams::print(format!("{}: {verdict}\n", self.profile.display())).map(|()| status)
    }
}
