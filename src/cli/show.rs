//! `profseal show`

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use profseal::sample::{Format, Profile, ReadOptions, Reader, SectionTable};
use profseal::{Code, Diagnostic, Input, Result};

use super::llvm_style::{Reading, Summarising, ignored, switch_takes_value};
use super::{Status, messages, streams};

const FOR_INSTRUMENTATION: &[&str] = &[
    "binary-ids",
    "counts",
    "covered",
    "detailed-summary-cutoffs=",
    "ic-targets",
    "list-below-cutoff",
    "memop-sizes",
    "profile-version",
    "show-vtables",
    "showcs",
    "temporal-profile-traces",
    "text",
    "value-cutoff=",
];

/// Print a profile as llvm-profdata does
#[derive(Args)]
#[command(
    args_override_self = true,
    args = ignored(FOR_INSTRUMENTATION),
    mut_args = switch_takes_value,
    after_help = "Examples:\n  profseal show app.afdo --function=main --topn=20\n  profseal show app.afdo --show-sec-info-only"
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
    /// How to print the functions
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t = ShowFormat::Text)]
    show_format: ShowFormat,
    /// The same as --show-format=json
    #[arg(long)]
    json: bool,
    /// Add the symbol list
    #[arg(long)]
    show_prof_sym_list: bool,
    /// Add the summary
    #[arg(long)]
    detailed_summary: bool,
    /// Add a table of the hot functions
    #[arg(long)]
    hot_func_list: bool,
    /// Add that table, with at most N rows
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true)]
    topn: usize,
    /// Print only the table of sections
    #[arg(long)]
    show_sec_info_only: bool,
    /// Where to write
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    summarising: Summarising,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ShowFormat {
    Text,
    Json,
}

type Out<'a> = &'a mut (dyn Write + Send);

impl Show {
    pub fn run(self) -> Result<Status> {
        streams::keep_apart([&self.file], [&self.output])?;
        let (options, input) = (self.reading.options()?, streams::open(&self.file)?);
        let is_json = self.json || self.show_format == ShowFormat::Json;
        let function = self.function.as_deref().filter(|name| !self.all_functions && !name.is_empty());
        let shown = streams::write_to(&self.output, |out| match function {
            _ if self.show_sec_info_only => self.sections(&input, out),
            Some(_) if is_json => Err(Diagnostic::new(Code::Usage, "JSON is only for all functions at once")
                .with_help("leave out --function")),
            Some(name) => self.function(&input, &options, name, out),
            None => {
                let profile = Profile::read_with(&input, &options)?;
                if is_json { profile.dump_json(out) } else { profile.dump(out) }?;
                self.additions(&profile, out)
            }
        });
        shown.map(|()| Status::Yes).map_err(|error| match error.code() {
            Code::Io | Code::Usage => error,
            _ => error.in_file(&self.file),
        })
    }

    fn sections(&self, input: &Input, out: Out) -> Result<()> {
        let format = Format::detect(input)?;
        if format == Format::ExtBinary {
            return Ok(out.write_all(SectionTable::read(input)?.to_string().as_bytes())?);
        }
        Profile::read(input)?;
        messages::warn([
            Diagnostic::new(Code::IgnoredOption, format!("{format} has no sections")).in_file(&self.file)
        ]);
        Ok(())
    }

    fn function(&self, input: &Input, options: &ReadOptions, name: &OsStr, out: Out) -> Result<()> {
        let reader = Reader::open_with(input, options)?;
        if !reader.dump_function(name.as_encoded_bytes(), out)? {
            let warning =
                Diagnostic::new(Code::NotFound, format!("no top-level function is called {name:?}"))
                    .in_file(&self.file);
            let is_cs = reader.traits().context_sensitive;
            messages::warn([if is_cs {
                warning.with_help("`profseal lookup` finds a function's contexts")
            } else {
                warning
            }]);
        }
        if self.show_prof_sym_list || self.detailed_summary || self.lists_hot_functions() {
            self.additions(&reader.into_profile()?, out)?;
        }
        Ok(())
    }

    fn lists_hot_functions(&self) -> bool {
        self.hot_func_list || self.topn != 0
    }

    fn additions(&self, profile: &Profile, out: Out) -> Result<()> {
        let summary =
            std::cell::LazyCell::new(|| profile.summary_in_force(self.summarising.thresholds().grouping));
        if self.show_prof_sym_list {
            profile.dump_symbols(out)?;
        }
        if self.detailed_summary {
            out.write_all(summary.to_string().as_bytes())?;
        }
        if self.lists_hot_functions() {
            profile.dump_hot_functions(out, &summary, NonZeroUsize::new(self.topn))?;
        }
        Ok(())
    }
}
