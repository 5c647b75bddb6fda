//! `profseal lookup`

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, ValueEnum};
use profseal::sample::{
    Builder, Format, Function, Guid, ModuleOptions, Name, Reader, Slice, Suffixes, WriteOptions,
};
use profseal::{Code, Diagnostic, Result};

use super::inputs::read_list;
use super::llvm_style::Reading;
use super::{Status, messages, streams};

/// How many missing names are spelled out.
const MISSES_SHOWN: usize = 5;

/// Print some functions of a profile as text, reading no more of it than that takes
///
/// From a context-sensitive profile this prints what the compiler would load: each context of the function, and the contexts below it. The exit status is 1 if a name is missing, except with -o, since most modules have functions without samples.
#[derive(Args)]
#[command(
    group = ArgGroup::new("wanted").required(true).multiple(true),
    after_help = "Examples:\n  profseal lookup app.afdo main parse\n  profseal lookup app.afdo --names module.txt -o module.afdo"
)]
pub struct Lookup {
    /// The profile
    profile: PathBuf,
    /// Function names, mangled
    #[arg(value_name = "NAME", group = "wanted")]
    functions: Vec<OsString>,
    /// A file of function names, one to a line
    #[arg(long, value_name = "FILE", group = "wanted")]
    names: Vec<PathBuf>,
    /// A function's GUID, in decimal or as 0x...
    #[arg(long, value_parser = parse_guid, group = "wanted")]
    guid: Vec<Guid>,
    /// Which suffixes to drop from each name first, as the compiler does [default: none; with -o, each way]
    #[arg(long, value_enum)]
    suffixes: Option<Suffixes>,
    /// Write a slice instead: a small profile that does for a module with these functions what the whole one does
    #[arg(long, short, value_name = "SLICE")]
    output: Option<PathBuf>,
    /// Print the functions as `show --json` does
    #[arg(long, conflicts_with = "output")]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

fn parse_guid(text: &str) -> Result<Guid, std::num::ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16)).map(Guid)
}

impl Lookup {
    pub fn run(self) -> Result<Status> {
        let listed = self.names.iter().map(|list| read_list(list)).collect::<Result<Vec<_>>>()?.concat();
        let typed = self.functions.iter().map(|name| Name::from(name.as_encoded_bytes()));
        let names: Vec<Name> = typed
            .chain(listed.iter().map(|(_, name)| name.into()))
            .chain(self.guid.iter().map(|&guid| guid.into()))
            .collect();

        if names.is_empty() && self.output.is_none() {
            return Err(Diagnostic::new(Code::Usage, "the list of names is empty").in_file(&self.names[0]));
        }

        let input = streams::open(&self.profile)?;
        let in_file = |error: Diagnostic| error.in_file(&self.profile);
        let reader = Reader::open_with(&input, &self.reading.options()?).map_err(in_file)?;
        if let Some(output) = &self.output {
            streams::keep_apart(self.names.iter().chain([&self.profile]), [output])?;
            // A list of names does not say which policy each function has.
            let policies = self.suffixes.as_ref().map_or(Suffixes::value_variants(), std::slice::from_ref);
            let slice = Slice::new(&reader, &names, policies).map_err(in_file)?;
            messages::warn(streams::write_to(output, |out| slice.write(out))?);
            return Ok(Status::Yes);
        }
        let stored = reader.stored_names(names.iter().copied(), self.suffixes.unwrap_or(Suffixes::None));
        let exactly = ModuleOptions { suffixes: Suffixes::None, skip_flat: false };
        let functions = reader.load_module(stored.iter().copied(), &exactly).map_err(in_file)?;
        print(&reader, &functions, self.json)?;

        let mut found: HashSet<Name> = functions.iter().map(Function::name).collect();
        if !self.guid.is_empty() {
            found.extend(functions.iter().map(|function| Name::Guid(function.name().guid())));
        }
        let missing: Vec<&Name> = names
            .iter()
            .zip(&stored)
            .filter(|(_, stored)| !found.contains(stored))
            .map(|(name, _)| name)
            .collect();
        if !missing.is_empty() {
            let mut shown: Vec<String> =
                missing.iter().take(MISSES_SHOWN).map(|name| format!("{name:?}")).collect();
            shown.extend(
                (missing.len() > MISSES_SHOWN).then(|| format!("and {} more", missing.len() - MISSES_SHOWN)),
            );
            messages::report(
                &in_file(Diagnostic::new(
                    Code::NotFound,
                    format!("no top-level function for {}", shown.join(", ")),
                ))
                .error(),
            );
        }
        Ok(Status::passed(missing.is_empty()))
    }
}

fn print(reader: &Reader, functions: &[Function], as_json: bool) -> Result<()> {
    if functions.is_empty() && !as_json {
        return Ok(());
    }
    let mut found = Builder::new(reader.traits());
    functions.iter().for_each(|function| found.copy(function));
    let found = found.finish()?;
    if as_json {
        return streams::write_to(Path::new("-"), |out| found.dump_json(out));
    }
    // This is for reading, so an odd name is shown as it is.
    let options = WriteOptions { allow_loss: true, ..WriteOptions::new(Format::Text) };
    streams::write_to(Path::new("-"), |out| found.write(out, &options)).map(drop)
}
