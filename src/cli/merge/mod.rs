//! `profseal merge`

mod changing;
mod pattern;
mod writing;

use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use profseal::sample::{Merger, Profile};
use profseal::{Code, Diagnostic, Result};
use rayon::prelude::*;

use self::changing::Changing;
use self::writing::Writing;
use super::inputs::WeightedFile;
use super::llvm_style::{Reading, Summarising, ignored, switch_takes_value};
use super::{Status, messages, progress, streams};

/// Small inputs are read side by side, this many bytes of them at a time.
const WAVE_BYTES: u64 = 2 << 20;

const FOR_INSTRUMENTATION: &[&str] = &[
    "binary-file=",
    "debug-info=",
    "debuginfod",
    "instr-prof-cold-threshold=",
    "keep-vtable-symbols",
    "max-debug-info-correlation-warnings=",
    "memprof-full-schema",
    "memprof-random-hotness",
    "memprof-random-hotness-seed=",
    "memprof-version=",
    "profiled-binary=",
    "sparse",
    "suppl-min-size-threshold=",
    "temporal-profile-max-trace-length=",
    "temporal-profile-trace-reservoir-size=",
    "write-prev-version",
    "zero-counter-threshold=",
];

/// Add profiles up, or convert one to another format
///
/// Takes llvm-profdata's options, with one dash or two. The output appears whole or not at all, and may be one of the inputs.
#[derive(Args)]
#[command(
    args_override_self = true,
    args = ignored(FOR_INSTRUMENTATION),
    mut_args = switch_takes_value,
    after_help = "Examples:\n  profseal merge hosts/ -o fleet.afdo\n  profseal merge --text app.afdo\n  profseal merge --weighted-input=3,fleet.afdo old.afdo -o app.afdo"
)]
pub struct Merge {
    /// Profiles, or directories of them
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A profile whose counts are multiplied by WEIGHT
    #[arg(long, value_name = "WEIGHT,FILE", value_parser = OsStringValueParser::new().try_map(WeightedFile::parse))]
    weighted_input: Vec<WeightedFile>,
    /// A file of [WEIGHT,]FILE lines
    #[arg(long, short = 'f', value_name = "LIST")]
    input_files: Vec<PathBuf>,
    /// Print each input's weight and path, and stop
    #[arg(long)]
    dump_input_file_list: bool,
    /// What to do about an input that is no readable profile
    #[arg(long, value_enum, value_name = "MODE", default_value_t = FailureMode::Any)]
    failure_mode: FailureMode,
    /// How many threads to use [default: one for each core, up to 8]
    #[arg(long, short = 'j', value_name = "N")]
    pub num_threads: Option<usize>,
    /// Where to write
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    changing: Changing,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    summarising: Summarising,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FailureMode {
    /// Fail if any input is unreadable
    Any,
    /// Fail if all are, and otherwise warn
    All,
    /// Only warn
    Warn,
}

impl Merge {
    pub fn run(self) -> Result<Status> {
        let inputs = self.inputs()?;
        if self.dump_input_file_list {
            streams::print(
                inputs
                    .iter()
                    .map(|input| format!("{},{}\n", input.weight, input.path.display()))
                    .collect::<String>(),
            )?;
            return Ok(Status::Yes);
        }
        let side_files =
            self.input_files.iter().chain(&self.writing.prof_sym_list).chain(self.changing.files());
        streams::keep_apart(side_files, [&self.output])?;
        let thresholds = self.summarising.thresholds();
        let (options, symbols) =
            (self.writing.options(&self.output, thresholds.grouping)?, self.writing.symbols()?);

        let mut profile = self.merge(&inputs)?;
        self.changing.apply(&mut profile, &thresholds)?;
        self.writing.finish(&mut profile, &symbols, &options)?;
        messages::warn(streams::write_to(&self.output, |out| profile.write(out, &options))?);
        Ok(Status::Yes)
    }

    /// In llvm-profdata's order, which decides whose checksum wins.
    fn inputs(&self) -> Result<Vec<WeightedFile>> {
        let mut named: Vec<_> = self
            .files
            .iter()
            .map(WeightedFile::unweighted)
            .chain(self.weighted_input.iter().cloned())
            .collect();
        for list in &self.input_files {
            named.extend(WeightedFile::read_list(list)?);
        }
        let inputs =
            named.into_iter().map(|input| input.expand(&self.output)).collect::<Result<Vec<_>>>()?.concat();
        if inputs.is_empty() {
            return Err(Diagnostic::new(Code::Usage, "there are no input files")
                .with_help("see `profseal merge --help`"));
        }
        Ok(inputs)
    }

    fn merge(&self, mut inputs: &[WeightedFile]) -> Result<Profile> {
        let (options, renames) = (self.reading.options()?, self.changing.renames()?);
        let read = |input: &WeightedFile| {
            let (mut profile, cut) = streams::read_profile(&input.path, &options)?;
            let mut warnings = renames.as_ref().map(|renames| profile.rename(renames)).unwrap_or_default();
            warnings.extend(cut);
            Ok::<_, Diagnostic>((profile, warnings))
        };
        let (mut merger, mut may_yet_be_read) = (Merger::default(), inputs.len());
        progress::count(inputs.len(), "inputs");
        while !inputs.is_empty() {
            let wave;
            (wave, inputs) = inputs.split_at(wave_length(inputs));
            let profiles: Vec<_> =
                if let [only] = wave { vec![read(only)] } else { wave.par_iter().map(read).collect() };
            for (input, profile) in wave.iter().zip(profiles) {
                match profile {
                    Ok((profile, warnings)) => {
                        messages::warn(warnings.into_iter().map(|warning| warning.in_file(&input.path)));
                        merger.add(input.path.display().to_string(), profile, input.weight)?;
                    }
                    Err(error) => {
                        may_yet_be_read -= 1;
                        let is_fatal = match self.failure_mode {
                            FailureMode::Any => true,
                            FailureMode::All => may_yet_be_read == 0,
                            FailureMode::Warn => false,
                        };
                        // A path that leads nowhere is a mistake in the command, as it is to LLVM.
                        if is_fatal || (error.code() == Code::Io && !input.path.exists()) {
                            return Err(error);
                        }
                        messages::warn([error]);
                    }
                }
                progress::advance();
            }
        }
        let (profile, warnings) = merger.finish();
        messages::warn(warnings);
        Ok(profile)
    }
}

/// How many of `inputs` to read at once. A pipe has no size, and is read alone.
fn wave_length(inputs: &[WeightedFile]) -> usize {
    let size = |input: &WeightedFile| {
        input
            .path
            .metadata()
            .ok()
            .filter(|file| file.is_file())
            .map_or(WAVE_BYTES, |file| file.len().max(4096))
    };
    let running_totals = inputs.iter().scan(0, |total, input| {
        *total += size(input);
        Some(*total)
    });
    running_totals.take_while(|&total| total <= WAVE_BYTES).count().max(1)
}
