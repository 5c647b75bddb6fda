//! `profseal plan fmt`

use clap::Args;
use profseal::{Code, Diagnostic, Result, plan};

use super::input::PlanFile;
use crate::cli::{Status, messages, streams};

/// Print a plan's canonical text, or tidy its file
///
/// The canonical text is what a profile's `plan` line hashes, so it has no comments.
#[derive(Args)]
#[command(after_help = "Examples:
  profseal plan fmt examples/kernels/sieve.plan
  profseal plan fmt --write examples/kernels/sieve.plan")]
pub struct Fmt {
    #[command(flatten)]
    file: PlanFile,
    /// Lay the file itself out in the same way, keeping its comments, blank lines and literals
    #[arg(long, short)]
    write: bool,
}

impl Fmt {
    pub fn run(self) -> Result<Status> {
        let path = &self.file.path;
        let is_file = !streams::is_standard(path) && path.is_file();
        if self.write && !is_file {
            return Err(Diagnostic::new(Code::Usage, "--write needs a regular file").in_file(path));
        }
        self.file.with(|plan| {
            if self.write {
                streams::save(path, plan::tidy(&*streams::open(path)?)?)?;
            } else {
                streams::print(plan.to_string())?;
                if is_file && streams::open(path)?.contains(&b'#') {
                    messages::note(
                        "the canonical text has no comments; --write tidies the file and keeps them",
                    );
                }
            }
            Ok(Status::Yes)
        })
    }
}
