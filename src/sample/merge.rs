//! Adds profiles up, in memory that follows the result and not the number of inputs.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use super::contents::Contents;
use super::model::Traits;
use super::profile::Profile;
use super::store::Record;
use super::tidy::{Losses, Rule};
use super::transform::saturated;
use crate::diagnostic::counted;
use crate::{Code, Diagnostic, Result};

/// Inputs wait until they weigh this many times what has been added up. Folding then costs a
/// constant for each byte of input, however many inputs there are.
const BACKLOG_FACTOR: usize = 2;
const SMALLEST_BACKLOG: usize = 1 << 20;

/// Adds up profiles, in the order given.
///
/// As in LLVM, a function's first checksum wins and versions with another are left out. Where
/// checksums and attributes agree, any order or tree of merges gives the same profile.
///
/// ```
/// use profseal::sample::{Merger, Profile};
///
/// let mut merger = Merger::default();
/// merger.add("monday", Profile::read("main:10:1\n 1: 10\n")?, 1.try_into()?)?;
/// merger.add("tuesday", Profile::read("main:5:1\n 2: 5\n")?, 3.try_into()?)?;
/// let (sum, warnings) = merger.finish();
/// assert_eq!(sum.functions().next().unwrap().body().total(), 25);
/// assert!(warnings.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Merger {
    contents: Contents,
    labels: Vec<String>,
    /// The first input that has functions, which the others must match.
    pattern: Option<(usize, Traits)>,
    folded_bytes: usize,
    backlog_bytes: usize,
    warnings: Vec<Diagnostic>,
    left_out: BTreeMap<u32, LeftOut>,
    /// The least of the functions whose counts saturated, so that the report does not depend on batching.
    saturated: Option<String>,
}

/// What one input lost to checksum conflicts.
#[derive(Default)]
struct LeftOut {
    bodies: usize,
    samples: u64,
    /// The samples, name and first input of the function that lost most.
    worst: (u64, String, usize),
}

impl Merger {
    /// Adds `profile` with its counts multiplied by `weight`. Messages call it `label`.
    pub fn add(&mut self, label: impl Into<String>, profile: Profile, weight: NonZeroU64) -> Result<()> {
        let (label, input) = (label.into(), self.labels.len());
        let mut contents = profile.contents;
        if !contents.store.records.is_empty() {
            let (first, pattern) = *self.pattern.get_or_insert((input, contents.traits));
            self.check_flavour(first, pattern, &label, contents.traits)?;
        }
        self.warnings.extend(contents.left_behind.drain(..).map(|warning| warning.in_file(&label)));
        self.labels.push(label);
        contents.store.weigh(weight.get());
        contents.store.set_input(input as u32);

        if self.backlog_bytes > SMALLEST_BACKLOG.max(BACKLOG_FACTOR * self.folded_bytes) {
            let lost = self.contents.store.fold(Rule::Merge);
            self.note(lost);
            (self.folded_bytes, self.backlog_bytes) = (footprint(&self.contents), 0);
        }
        self.backlog_bytes += footprint(&contents);
        // An input without functions has no say in what kind the others are.
        let flavour = self.pattern.map_or(contents.traits, |(_, pattern)| pattern);
        for traits in [&mut self.contents.traits, &mut contents.traits] {
            traits.context_sensitive = flavour.context_sensitive;
            traits.probe_based = flavour.probe_based;
            traits.fs_discriminators = flavour.fs_discriminators;
        }
        self.contents.absorb(contents);
        Ok(())
    }

    fn check_flavour(&self, first: usize, pattern: Traits, label: &str, traits: Traits) -> Result<()> {
        const SEPARATELY: &str = "merge each kind separately";
        const MARK_AS_FS: &str =
            "if both come from builds with FS discriminators, say so with --profile-isfs";
        let flavours = [
            (pattern.context_sensitive, traits.context_sensitive, "is context-sensitive", SEPARATELY),
            (pattern.probe_based, traits.probe_based, "is probe-based", SEPARATELY),
            (
                pattern.fs_discriminators,
                traits.fs_discriminators,
                "is marked as having FS discriminators",
                MARK_AS_FS,
            ),
        ];
        let Some((first_is, _, flavour, help)) = flavours.into_iter().find(|(a, b, ..)| a != b) else {
            return Ok(());
        };
        let first = self.labels[first].as_str();
        let (is, is_not) = if first_is { (first, label) } else { (label, first) };
        Err(Diagnostic::new(Code::IncompatibleInputs, format!("{is} {flavour}, and {is_not} is not"))
            .with_help(help))
    }

    fn note(&mut self, lost: Vec<(Record, Losses)>) {
        for (first, losses) in lost {
            let function = self.contents.describe(first.key);
            for conflict in losses.conflicts {
                let left_out = self.left_out.entry(conflict.input).or_default();
                left_out.bodies += 1;
                left_out.samples = left_out.samples.saturating_add(conflict.samples);
                left_out.worst = std::mem::take(&mut left_out.worst).max((
                    conflict.samples,
                    function.clone(),
                    first.input as usize,
                ));
            }
            if losses.saturated {
                self.saturated = self.saturated.take().into_iter().chain([function]).min();
            }
        }
    }

    /// The sum, and warnings about whatever was left out or saturated.
    pub fn finish(mut self) -> (Profile, Vec<Diagnostic>) {
        let lost = self.contents.settle(Rule::Merge);
        self.note(lost);
        let conflicts = self.left_out.iter().map(|(&input, left_out)| {
            let (_, function, first) = &left_out.worst;
            let message = format!(
                "left out {} of {} whose checksum differs from an earlier input's; most are in {function}, first seen in {}",
                counted(left_out.samples, "sample"),
                counted(left_out.bodies, "function"),
                self.labels[*first],
            );
            Diagnostic::new(Code::ChecksumConflict, message)
                .in_file(&self.labels[input as usize])
                .with_help("the inputs come from different source; the first checksum wins, so put the newest first")
        });
        let saturated = self.saturated.map(|function| saturated(&function).with_help("use smaller weights"));
        let warnings = self.warnings.into_iter().chain(conflicts).chain(saturated).collect();
        (Profile { contents: self.contents }, warnings)
    }
}

/// Roughly the memory that `contents` holds until the next fold.
fn footprint(contents: &Contents) -> usize {
    contents.store.bytes()
        + size_of_val(contents.store.records.as_slice())
        + size_of::<u32>() * contents.names.len()
}
