//! Does what a vector asks, with the library.

use super::model::Model;
use crate::harness::vector::{Operation, Value, Vector};
use crate::sample::{
    DiscriminatorPass, Format, Merger, ModuleOptions, Profile, ReadOptions, Reader, SectionTable, Suffixes,
    Version, WriteOptions,
};
use crate::{Code, Diagnostic, Result};

/// A vector's format and options, as the library takes them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How to read the inputs.
    pub read: ReadOptions,
    /// How to write the output.
    pub write: WriteOptions,
    partial: bool,
    drop_symbols: bool,
    sections_only: bool,
}

fn unknown(what: &str) -> Diagnostic {
    Diagnostic::new(Code::Usage, format!("no vector may say {what:?}"))
}

impl Settings {
    /// Parses a format's name and command-line options without their dashes.
    pub fn parse(format: Option<&str>, options: &[impl AsRef<str>]) -> Result<Self> {
        let mut settings = Self::default();
        let Self { read, write, partial, drop_symbols, sections_only } = &mut settings;
        for word in format.into_iter().chain(options.iter().map(AsRef::as_ref)) {
            match word {
                "text" => write.format = Format::Text,
                "binary" => write.format = Format::RawBinary,
                "extbinary" => write.format = Format::ExtBinary,
                "use-md5" => write.use_md5 = true,
                "compress-all-sections" => write.compress = true,
                "split-layout" => write.split_layout = true,
                "extbinary-write-vtable-type-prof" => write.always_write_vtables = true,
                "sample-profile-format-version=104" => write.version = Version::V104,
                "md5-indexed-tables" => write.eytzinger_tables = true,
                "md5-prof-sym-list" => write.md5_symbols = true,
                "allow-loss" => write.allow_loss = true,
                "profile-isfs" => read.assume_fs = true,
                "fs-discriminator-pass=Base" => read.discriminator_pass = DiscriminatorPass::Base,
                "fs-discriminator-pass=Pass1" => read.discriminator_pass = DiscriminatorPass::Pass1,
                "fs-discriminator-pass=Pass2" => read.discriminator_pass = DiscriminatorPass::Pass2,
                "fs-discriminator-pass=Pass3" => read.discriminator_pass = DiscriminatorPass::Pass3,
                "fs-discriminator-pass=PassLast" => read.discriminator_pass = DiscriminatorPass::PassLast,
                "gen-partial-profile" => *partial = true,
                "drop-profile-symbol-list" => *drop_symbols = true,
                "show-sec-info-only" => *sections_only = true,
                other => return Err(unknown(other)),
            }
        }
        Ok(settings)
    }

    /// Those of `vector`.
    pub fn of(vector: &Vector) -> Result<Self> {
        Self::parse(vector.format.as_deref(), &vector.options)
    }

    /// Does to a merged profile what the options and `symbols` say.
    pub(super) fn finish(&self, profile: &mut Profile, symbols: &[String]) {
        if self.drop_symbols {
            profile.clear_symbols();
        }
        profile
            .add_symbols(symbols.iter().map(|line| line.trim().as_bytes()).filter(|line| !line.is_empty()));
        if self.partial {
            profile.set_partial();
        }
    }
}

/// The profile that a merge vector writes.
pub fn merge_inputs(vector: &Vector) -> Result<Profile> {
    let (settings, mut merger) = (Settings::of(vector)?, Merger::default());
    for (input, number) in vector.inputs.iter().zip(1..) {
        merger.add(
            format!("input {number}"),
            Profile::read_with(&input.bytes, &settings.read)?,
            input.weight,
        )?;
    }
    let (mut profile, _warnings) = merger.finish();
    settings.finish(&mut profile, &vector.symbols);
    Ok(profile)
}

/// The library's answer to `vector`.
pub fn perform(vector: &Vector) -> Result<Value> {
    let (settings, file) = (Settings::of(vector)?, &vector.inputs[0].bytes);
    Ok(match vector.operation {
        Operation::Decode => Value::Profile(Model::from(&Profile::read_with(file, &settings.read)?)),
        Operation::Merge => Value::Bytes(merge_inputs(vector)?.to_bytes(&settings.write)?),
        Operation::Show => Value::Bytes(show(file, vector.names.first(), &settings)?),
        Operation::Run => return Err(Diagnostic::new(Code::Usage, "sample vectors have no `run`")),
        Operation::Lookup => {
            let suffixes = match vector.suffixes.as_deref() {
                None | Some("none") => Suffixes::None,
                Some("selected") => Suffixes::Selected,
                Some("all") => Suffixes::All,
                Some(other) => return Err(unknown(other)),
            };
            let reader = Reader::open_with(file, &settings.read)?;
            let functions =
                reader.load_module(&vector.names, &ModuleOptions { suffixes, skip_flat: false })?;
            Value::Profile(Model::of_functions(reader.traits(), functions))
        }
    })
}

fn show(file: &[u8], function: Option<&String>, settings: &Settings) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    match function {
        _ if settings.sections_only => text = SectionTable::read(file)?.to_string().into(),
        Some(name) => {
            _ = Reader::open_with(file, &settings.read)?.dump_function(name.as_bytes(), &mut text)?
        }
        None => Profile::read_with(file, &settings.read)?.dump(&mut text)?,
    }
    Ok(text)
}
