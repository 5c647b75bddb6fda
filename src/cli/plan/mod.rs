//! `profseal plan`

mod bench;
mod emit;
mod export;
mod fmt;
mod input;
mod joins;
mod profile;
mod run;
mod verify;

use clap::Subcommand;
use profseal::Result;

use super::Status;

/// Run, encode and profile target plans
#[derive(Subcommand)]
pub enum Plan {
    Fmt(fmt::Fmt),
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
            Self::Fmt(command) => command.run(),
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
