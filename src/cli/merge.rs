//! `profseal merge`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use profseal::sample::{Format, Merger, Profile, Version, WriteOptions};
use profseal::{Code, Diagnostic, Result};
use rayon::prelude::*;

use super::inputs::{WeightedFile, read_lines};
use super::llvm_style::{Reading, switch_takes_value};
use super::{Status, streams};

/// Small inputs are read side by side, this many bytes of them at a time.
const WAVE_BYTES: u64 = 2 << 20;

/// Add profiles up, or convert one to another format
///
/// Takes llvm-profdata's options, with one dash or two. The output appears whole or not at all, and may be one of the inputs.
#[derive(Args)]
#[command(
    args_override_self = true,
    mut_args = switch_takes_value,
    after_help = "Examples:\n  profseal merge hosts/ -o fleet.afdo\n  profseal merge --text app.afdo\n  profseal merge --weighted-input=3,new.afdo old.afdo -o app.afdo"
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
    /// How many threads to use [default: one for each core, up to 8]
    #[arg(long, short = 'j', value_name = "N")]
    pub num_threads: Option<usize>,
    /// Where to write
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Writing")]
struct Writing {
    /// Write ExtBinary (the default)
    #[arg(long, overrides_with_all = ["binary", "text"])]
    extbinary: bool,
    /// Write raw binary
    #[arg(long, overrides_with_all = ["extbinary", "text"])]
    binary: bool,
    /// Write text
    #[arg(long, overrides_with_all = ["extbinary", "binary"])]
    text: bool,
    /// The version of ExtBinary
    #[arg(long, value_enum, value_name = "VERSION", default_value_t)]
    sample_profile_format_version: Version,
    /// Store GUIDs in place of names
    #[arg(long)]
    use_md5: bool,
    /// Compress every section but a hash index
    #[arg(long)]
    compress_all_sections: bool,
    /// Keep functions without inlinees in a section of their own, which ThinLTO can skip
    #[arg(long)]
    split_layout: bool,
    /// Mark the profile as partial: a function without samples is unknown, not cold
    #[arg(long)]
    gen_partial_profile: bool,
    /// Add the symbols in FILE, one to a line, to the symbol list
    #[arg(long, value_name = "FILE")]
    prof_sym_list: Option<PathBuf>,
    /// Leave out the inputs' symbol lists
    #[arg(long)]
    drop_profile_symbol_list: bool,
    /// Write the fields for vtable counts even if there are none
    #[arg(long)]
    extbinary_write_vtable_type_prof: bool,
    /// Write the format even if it cannot hold all of the profile
    #[arg(long)]
    allow_loss: bool,
}

impl Writing {
    fn options(&self) -> WriteOptions {
        WriteOptions {
            format: match (self.text, self.binary) {
                (true, _) => Format::Text,
                (_, true) => Format::RawBinary,
                _ => Format::ExtBinary,
            },
            version: self.sample_profile_format_version,
            use_md5: self.use_md5,
            compress: self.compress_all_sections,
            split_layout: self.split_layout,
            always_write_vtables: self.extbinary_write_vtable_type_prof,
            allow_loss: self.allow_loss,
        }
    }
}

impl Merge {
    pub fn run(self) -> Result<Status> {
        let (inputs, options) = (self.inputs()?, self.writing.options());
        if self.dump_input_file_list {
            streams::print(
                inputs
                    .iter()
                    .map(|input| format!("{},{}\n", input.weight, input.path.display()))
                    .collect::<String>(),
            )?;
            return Ok(Status::Yes);
        }
        options.check()?;
        if options.format != Format::Text && streams::is_standard(&self.output) && io::stdout().is_terminal()
        {
            return Err(Diagnostic::new(Code::Usage, "a binary profile would go to the terminal")
                .with_help("add -o FILE, or --text"));
        }
        let symbols = self.writing.prof_sym_list.as_deref().map(read_lines).transpose()?.unwrap_or_default();

        let mut profile = self.merge(&inputs)?;
        if self.writing.drop_profile_symbol_list {
            profile.clear_symbols();
        }
        profile.add_symbols(symbols.iter().map(|(_, symbol)| symbol.as_slice()));
        if self.writing.gen_partial_profile {
            profile.set_partial();
        }
        streams::warn(streams::write_to(&self.output, |out| profile.write(out, &options))?);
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
        let inputs = named.into_iter().map(WeightedFile::expand).collect::<Result<Vec<_>>>()?.concat();
        if inputs.is_empty() {
            return Err(Diagnostic::new(Code::Usage, "there are no input files")
                .with_help("see `profseal merge --help`"));
        }
        Ok(inputs)
    }

    fn merge(&self, mut inputs: &[WeightedFile]) -> Result<Profile> {
        let options = self.reading.options();
        let read = |input: &WeightedFile| {
            streams::open(&input.path)
                .and_then(|bytes| Profile::read_with(&bytes, &options))
                .map_err(|error| error.in_file(&input.path))
        };
        let mut merger = Merger::default();
        while !inputs.is_empty() {
            let wave;
            (wave, inputs) = inputs.split_at(wave_length(inputs));
            let profiles: Vec<_> =
                if let [only] = wave { vec![read(only)] } else { wave.par_iter().map(read).collect() };
            for (input, profile) in wave.iter().zip(profiles) {
                merger.add(input.path.display().to_string(), profile?, input.weight)?;
            }
        }
        let (profile, warnings) = merger.finish();
        streams::warn(warnings);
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
