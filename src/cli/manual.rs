//! `profseal completions` and `profseal man`, which come from the same definition as `--help`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, Command};
use clap_complete::Shell;
use profseal::{Diagnostic, Result};

use super::{Status, streams};

/// Print a script that completes profseal's commands and options in your shell
#[derive(Args)]
#[command(after_help = "Examples:
  source <(profseal completions bash)
  profseal completions zsh > _profseal    # for a folder in $fpath")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut definition: Command) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut definition, "profseal", &mut script);
        streams::print(script).map(|()| Status::Yes)
    }
}

/// Print the man page, or write one for each command
#[derive(Args)]
#[command(after_help = "Examples:
  profseal man > profseal.1
  profseal man -o share/man/man1")]
pub struct Man {
    /// Write profseal.1, profseal-check.1 and so on into this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Man {
    pub fn run(self, definition: Command) -> Result<Status> {
        let mut definition = definition.disable_help_subcommand(true);
        definition.build();
        match &self.output {
            Some(folder) => {
                fs::create_dir_all(folder).map_err(|error| Diagnostic::from(error).in_file(folder))?;
                save_pages(&definition, folder)?;
            }
            None => streams::write_to(Path::new("-"), |out| Ok(page(&definition).render(out)?))?,
        }
        Ok(Status::Yes)
    }
}

fn page(command: &Command) -> clap_mangen::Man {
    clap_mangen::Man::new(command.clone()).source(concat!("profseal ", env!("CARGO_PKG_VERSION")))
}

fn save_pages(command: &Command, folder: &Path) -> Result<()> {
    let page = page(command);
    streams::write_to(&folder.join(page.get_filename()), |out| Ok(page.render(out)?))?;
    command.get_subcommands().try_for_each(|below| save_pages(below, folder))
}
