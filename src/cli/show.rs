//! `profseal show`

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::Args;
use profseal::sample::{Format, Profile, Reader, SectionTable};
use profseal::{Code, Diagnostic, Input, Result};

use super::llvm_style::{Reading, switch_takes_value};
use super::{Status, streams};

/// Print a profile as llvm-profdata does
#[derive(Args)]
#[command(
    args_override_self = true,
    mut_args = switch_takes_value,
    after_help = "Examples:\n  profseal show app.afdo --function=main\n  profseal show app.afdo --show-sec-info-only"
)]
pub struct Show {
    /// The profile
    file: PathBuf,
    /// Print only the function with exactly this name
    #[arg(long, value_name = "NAME")]
    function: Option<OsString>,
    /// Print every function, even with --function
    #[arg(long)]
    all_functions: bool,
    /// Print only the table of sections
    #[arg(long)]
    show_sec_info_only: bool,
    /// Where to write
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

impl Show {
    pub fn run(self) -> Result<Status> {
        let input = streams::open(&self.file)?;
        let in_file = |error: Diagnostic| error.in_file(&self.file);
        let function = self.function.as_deref().filter(|name| !self.all_functions && !name.is_empty());
        let text = match function {
            _ if self.show_sec_info_only => self.sections(&input).map_err(in_file)?,
            Some(name) => self.function(&input, name).map_err(in_file)?,
            None => {
                let profile = Profile::read_with(&input, &self.reading.options()).map_err(in_file)?;
                return streams::write_to(&self.output, |out| profile.dump(out)).map(|()| Status::Yes);
            }
        };
        streams::save(&self.output, text).map(|()| Status::Yes)
    }

    fn sections(&self, input: &Input) -> Result<Vec<u8>> {
        let format = Format::detect(input)?;
        if format == Format::ExtBinary {
            return Ok(SectionTable::read(input)?.to_string().into_bytes());
        }
        Profile::read(input)?;
        streams::warn([
            Diagnostic::new(Code::IgnoredOption, format!("{format} has no sections")).in_file(&self.file)
        ]);
        Ok(Vec::new())
    }

    fn function(&self, input: &Input, name: &OsStr) -> Result<Vec<u8>> {
        let reader = Reader::open_with(input, &self.reading.options())?;
        let mut text = Vec::new();
        if !reader.dump_function(name.as_encoded_bytes(), &mut text)? {
            let warning =
                Diagnostic::new(Code::NotFound, format!("no top-level function is called {name:?}"))
                    .in_file(&self.file);
            let is_cs = reader.traits().context_sensitive;
            streams::warn([if is_cs {
                warning.with_help("`profseal lookup` finds a function's contexts")
            } else {
                warning
            }]);
        }
        Ok(text)
    }
}
