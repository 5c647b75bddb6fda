//! The options of `merge` that change the profile.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use profseal::inspect::sample::{self, Renamed};
use profseal::sample::{ColdContexts, Profile, Renames, Thresholds};
use profseal::{Code, Result};

use super::pattern::Pattern;
use crate::cli::inputs::read_renames;
use crate::cli::{messages, streams};

#[derive(Args)]
#[command(next_help_heading = "Changing, in this order")]
pub struct Changing {
    /// Rename functions by the OLD NEW lines of FILE
    #[arg(long, short, value_name = "FILE")]
    remapping_file: Option<PathBuf>,
    /// Move the samples of functions that ELF lacks to their new names in it, where those are unambiguous
    #[arg(long, value_name = "ELF")]
    rename_for: Option<PathBuf>,
    /// Cut each cold context to its last frames, and add up those that then coincide
    #[arg(long)]
    sample_merge_cold_context: bool,
    /// How many frames that keeps
    #[arg(long, value_name = "N", default_value = "1")]
    sample_frame_depth_for_cold_context: NonZeroUsize,
    /// Drop cold contexts or, in a profile without contexts, cold functions
    #[arg(long)]
    sample_trim_cold_context: bool,
    /// Turn contexts into inlinees, or both into top-level functions
    #[arg(long, value_enum, value_name = "LAYOUT")]
    convert_sample_profile_layout: Option<Layout>,
    /// With nest: also add each inlinee to its top-level function
    #[arg(long)]
    generate_merged_base_profiles: bool,
    /// Keep only the functions whose name or context matches this POSIX extended expression
    #[arg(long, value_name = "REGEX", value_parser = Pattern::parse)]
    function: Option<Pattern>,
    /// Drop those that match this one
    #[arg(long, value_name = "REGEX", value_parser = Pattern::parse)]
    no_function: Option<Pattern>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Layout {
    Nest,
    Flat,
}

impl Changing {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.remapping_file.iter().chain(&self.rename_for)
    }

    /// What applies to each input.
    pub fn renames(&self) -> Result<Option<Renames>> {
        self.remapping_file.as_deref().map(read_renames).transpose()
    }

    /// Does the rest to their sum.
    pub fn apply(&self, profile: &mut Profile, thresholds: &Thresholds) -> Result<()> {
        if let Some(binary) = &self.rename_for {
            rename_for(profile, binary)?;
        }
        let (merge, trim) = (self.sample_merge_cold_context, self.sample_trim_cold_context);
        if merge || trim {
            let merge_depth = merge.then_some(self.sample_frame_depth_for_cold_context);
            let threshold = thresholds.cold(profile)?;
            messages::warn(profile.reduce_cold_contexts(&ColdContexts { threshold, merge_depth, trim }));
        }
        match self.convert_sample_profile_layout {
            Some(Layout::Nest) => messages::warn(profile.nest(self.generate_merged_base_profiles)?),
            Some(Layout::Flat) => messages::warn(profile.flatten()),
            None => {}
        }
        if self.function.is_some() || self.no_function.is_some() {
            let (before, is_md5) = (profile.len(), profile.traits().md5);
            let matches = |pattern: &Option<Pattern>, name: &[u8]| pattern.as_ref()?.matches(name, is_md5);
            profile.retain(|name| {
                matches(&self.function, name).unwrap_or(true)
                    && !matches(&self.no_function, name).unwrap_or(false)
            })?;
            messages::note(format_args!("the filters keep {} of {before} functions", profile.len()));
        }
        Ok(())
    }
}

fn rename_for(profile: &mut Profile, binary: &Path) -> Result<()> {
    let Renamed { names, ambiguous, percent_before, percent_after, warnings } =
        sample::rename_for(profile, &streams::open(binary)?)
            .map_err(|error| if error.code() == Code::Usage { error } else { error.in_file(binary) })?;
    messages::warn(warnings);
    messages::note(format_args!(
        "{percent_after}% of the samples match {}, from {percent_before}%; names changed: {names}, left as ambiguous: {ambiguous}",
        binary.display()
    ));
    Ok(())
}
