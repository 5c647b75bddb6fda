//! `profseal report`

use std::path::PathBuf;

use clap::Args;
use profseal::{Result, inspect};

use super::check::Standards;
use super::{Status, streams};

/// Make one HTML page about a profile, with what `check` finds in it
///
/// A sample profile's page has its hot functions and their inlinees; a cluster profile's, its hot control-flow graphs; and a plan's weighted profile's, its classes, atoms and joins. With --binary, the first two also show how much applies. The page needs no other file and runs no script.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  profseal report app.afdo -o app.html\n  profseal report app.afdo --binary app -o app.html"
)]
pub struct Report {
    /// The profile
    file: PathBuf,
    #[command(flatten)]
    standards: Standards,
    /// For a cluster profile: the build that it was made from, as `propeller match` takes it
    #[arg(long, value_name = "ELF", requires = "binary")]
    old_binary: Option<PathBuf>,
    /// Where to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

impl Report {
    pub fn run(self) -> Result<Status> {
        let binaries = self.standards.binary.iter().chain(&self.old_binary);
        streams::keep_apart(binaries.chain([&self.file]), [&self.output])?;
        let (input, binary) = (streams::open(&self.file)?, self.standards.open_binary()?);
        let title = self.file.file_name().unwrap_or_default().to_string_lossy();
        let old_binary = self.old_binary.as_deref().map(streams::open).transpose()?;
        let mut options = self.standards.options(binary.as_deref());
        options.old_binary = old_binary.as_deref();
        let page = inspect::page(&title, &input, &options);
        streams::save(&self.output, page.map_err(|error| error.in_file(&self.file))?).map(|()| Status::Yes)
    }
}
