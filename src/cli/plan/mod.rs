//! `profseal plan`

mod bench;
mod emit;
mod export;
mod input;
mod joins;
mod profile;
mod run;
mod verify;

use clap::Subcommand;
use profseal::Result;

use super::{Status, streams};

/// Run, encode and profile target plans
#[derive(Subcommand)]
pub enum Plan {
    /// Print a plan in canonical form, which has no comments and is what a profile's `plan` line hashes
    Fmt(input::PlanFile),
    Run(run::Run),
    Profile(profile::Profile),
    Verify(verify::Verify),
    Joins(joins::Joins),
    Emit(emit::Emit),
    Bench(bench::Bench),
    Export(export::Export),
}

impl Plan {
    pub fn run(self) -> Result<Status> {
        match self {
            Self::Fmt(file) => file.with(|plan| streams::print(plan.to_string()).map(|()| Status::Yes)),
            Self::Run(command) => command.run(),
            Self::Profile(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Joins(command) => command.run(),
            Self::Emit(command) => command.run(),
            Self::Bench(command) => command.run(),
            Self::Export(command) => command.run(),
        }
    }
}
