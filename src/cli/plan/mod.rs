//! `profseal plan`

use clap::Subcommand;
use profseal::Result;

use super::Status;

#[derive(Subcommand)]
pub enum Plan {}

impl Plan {
    pub fn run(self) -> Result<Status> {
        match self {}
    }
}
