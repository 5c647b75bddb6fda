//! Generated cases for other implementations. They keep clear of the known deviations of LLVM 22, so
//! that any disagreement with it is news.

use std::collections::BTreeSet;
use std::num::NonZeroU64;

use arbitrary::{Arbitrary, Unstructured};

use super::generate::{Flavour, one_in};
use super::model::Model;
use super::operations::Settings;
use crate::Result;
use crate::harness::property::seeded_bytes;
use crate::harness::shrink::{Shrink, Sites};
use crate::harness::vector::{Input, Operation, Value, Vector, Verdict};
use crate::sample::{Format, Reader, WriteOptions};

/// A profile, and how it is to be written.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoded {
    /// The profile.
    pub model: Model,
    /// Its format.
    pub options: WriteOptions,
}

impl Encoded {
    /// The file. Text comes from the naive writer, unsorted and with its repeats.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        match self.options.format {
            Format::Text => Ok(self.model.to_text()),
            _ => self.model.to_profile()?.to_bytes(&self.options),
        }
    }
}

impl Shrink for Encoded {
    const PASSES: usize = Model::PASSES;

    fn reduce(&mut self, pass: usize, sites: &mut Sites) {
        self.model.reduce(pass, sites);
    }
}

/// What a generated vector is made from, in a form that can shrink.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// What to do.
    pub operation: Operation,
    /// The inputs and their weights.
    pub inputs: Vec<(Encoded, NonZeroU64)>,
    /// For a merge: `text`, `binary` or `extbinary`.
    pub format: &'static str,
    /// Options, besides those that follow from the inputs.
    pub options: Vec<&'static str>,
    /// For a merge, symbols to add.
    pub symbols: Vec<String>,
    /// For `show`, whether to ask for just one function.
    pub shows_one: bool,
}

/// An operation, its format and options, and how many functions to draw.
type LargeCase = (Operation, &'static str, &'static [&'static str], usize);

/// One case in 25 is the next of these, so that every writer meets a large profile.
const LARGE_CASES: [LargeCase; 8] = [
    (Operation::Merge, "extbinary", &[], 12_000),
    (Operation::Merge, "text", &[], 6000),
    (Operation::Merge, "binary", &[], 6000),
    (Operation::Merge, "extbinary", &["use-md5"], 3000),
    (Operation::Merge, "extbinary", &["compress-all-sections"], 3000),
    (Operation::Merge, "extbinary", &["split-layout"], 3000),
    (Operation::Show, "text", &[], 3000),
    (Operation::Decode, "text", &[], 3000),
];

const PASSES: [&str; 3] =
    ["fs-discriminator-pass=Base", "fs-discriminator-pass=Pass1", "fs-discriminator-pass=Pass3"];

impl Recipe {
    /// One of the candidates for case `number` of `seed`.
    pub fn generate(seed: u64, number: u64, candidate: u64) -> Self {
        let mixed = [number, candidate]
            .into_iter()
            .fold(seed, |state, next| fastrand::Rng::with_seed(state).u64(..) ^ next);
        let large =
            (number % 25 == 24).then(|| LARGE_CASES[(number / 25 + candidate) as usize % LARGE_CASES.len()]);
        let bytes = seeded_bytes(mixed, large.map_or(256 << 10, |(.., functions)| 1024 * functions));
        let u = &mut Unstructured::new(&bytes);
        let recipe = if let Some(large) = large { Self::draw_large(u, large) } else { Self::draw(u) };
        recipe.expect("no draw fails, even without bytes")
    }

    fn draw_large(
        u: &mut Unstructured,
        (operation, format, options, functions): LargeCase,
    ) -> arbitrary::Result<Self> {
        let flavour = Flavour::default();
        let input =
            Encoded { options: input_options(u, flavour, false)?, model: flavour.profile(u, functions)? };
        Ok(Self {
            operation,
            inputs: vec![(input, NonZeroU64::MIN)],
            format,
            options: options.into(),
            symbols: Vec::new(),
            shows_one: false,
        })
    }

    fn draw(u: &mut Unstructured) -> arbitrary::Result<Self> {
        let operation = *u.choose(&[
            Operation::Decode,
            Operation::Show,
            Operation::Merge,
            Operation::Merge,
            Operation::Merge,
            Operation::Merge,
        ])?;
        let is_merge = operation == Operation::Merge;
        let mut flavour = Flavour { beyond_llvm: false, ..Flavour::arbitrary(u)? };
        let fits_raw = !(flavour.context_sensitive || flavour.probe_based);
        let format =
            *u.choose(&["text", "extbinary", "extbinary", if fits_raw { "binary" } else { "text" }])?;
        let is_ext = is_merge && format == "extbinary";
        let (md5_inputs, md5_output) = ((is_ext || !is_merge) && one_in(u, 6)?, is_ext && one_in(u, 3)?);
        flavour.unique_names &= !(md5_inputs || md5_output);
        let (inputs, shows_one) =
            (draw_inputs(u, flavour, is_merge, md5_inputs)?, operation == Operation::Show && one_in(u, 3)?);

        // LLVM marks only text and raw inputs as FS, and masks neither metadata nor vtables well.
        let reads_with_options = operation != Operation::Decode;
        let marks_fs = reads_with_options
            && inputs.iter().all(|(input, _)| input.options.format != Format::ExtBinary)
            && one_in(u, 3)?;
        let can_mask =
            !(flavour.probe_based || flavour.pre_inlined || flavour.vtables || flavour.huge_counts);
        let candidates = [
            (md5_output, "use-md5"),
            (is_ext && one_in(u, 3)?, "compress-all-sections"),
            (is_ext && one_in(u, 4)?, "gen-partial-profile"),
            (is_ext && one_in(u, 6)?, "drop-profile-symbol-list"),
            (is_merge && format != "binary" && !flavour.context_sensitive && one_in(u, 4)?, "split-layout"),
            (marks_fs, "profile-isfs"),
            (reads_with_options && can_mask && (marks_fs || flavour.fs_discriminators), *u.choose(&PASSES)?),
        ];
        let options =
            candidates.into_iter().filter_map(|(wanted, option)| wanted.then_some(option)).collect();
        let symbols = if is_ext && one_in(u, 4)? {
            flavour.symbols(u)?.map(String::from).collect()
        } else {
            Vec::new()
        };
        Ok(Self { operation, inputs, format, options, symbols, shows_one })
    }

    /// The vector. Its expectation is the naive model's sum, in the library's bytes if it is written.
    pub fn to_vector(&self, id: &str) -> Result<Vector> {
        let is_merge = self.operation == Operation::Merge;
        let mut sum = Model::sum(self.inputs.iter().map(|(input, weight)| (&input.model, weight.get())));
        let mut has_vtables = false;
        sum.for_each_body(&mut |body| has_vtables |= !body.vtables.is_empty());
        // Without these, llvm-profdata loses something.
        let implied = [
            (sum.has("md5"), "use-md5"),
            (has_vtables && self.format == "extbinary", "extbinary-write-vtable-type-prof"),
            (self.format == "binary", "allow-loss"),
        ];
        let mut options: BTreeSet<&str> = self.options.iter().copied().collect();
        options.extend(
            implied.into_iter().filter_map(|(needed, option)| (needed && is_merge).then_some(option)),
        );
        let options: Vec<String> = options.into_iter().map(String::from).collect();

        let settings = Settings::parse(Some(self.format), &options)?;
        sum.flags.extend(settings.read.assume_fs.then(|| "fs".into()));
        if sum.has("fs") {
            sum.mask(settings.read.discriminator_pass as u32);
        }
        let last_name =
            sum.functions.last().and_then(|function| String::from_utf8(function.leaf().0.clone()).ok());
        let names: Vec<String> = last_name.into_iter().filter(|_| self.shows_one).collect();
        let (mut profile, mut bytes) = (sum.to_profile()?, Vec::new());
        settings.finish(&mut profile, &self.symbols);
        match self.operation {
            Operation::Merge => bytes = profile.to_bytes(&settings.write)?,
            Operation::Show if names.is_empty() => profile.dump(&mut bytes)?,
            Operation::Show => {
                _ = Reader::open(&profile.to_bytes(&WriteOptions::new(Format::Text))?)?
                    .dump_function(names[0].as_bytes(), &mut bytes)?
            }
            Operation::Decode | Operation::Lookup | Operation::Run => {}
        }
        let input = |(input, weight): &(Encoded, _)| Ok(Input { bytes: input.to_bytes()?, weight: *weight });
        Ok(Vector {
            id: id.into(),
            reason: "A generated, well-formed case.".into(),
            rules: Vec::new(),
            origin: "generated".into(),
            tags: self.tags(&mut sum, has_vtables, &settings.write),
            operation: self.operation,
            verdict: Verdict::Valid,
            error: None,
            format: is_merge.then(|| self.format.into()),
            options,
            symbols: self.symbols.clone(),
            names,
            suffixes: None,
            inputs: self.inputs.iter().map(input).collect::<Result<_>>()?,
            arguments: Vec::new(),
            expect: Some(if self.operation == Operation::Decode {
                Value::Profile(sum)
            } else {
                Value::Bytes(bytes)
            }),
        })
    }

    fn tags(&self, sum: &mut Model, has_vtables: bool, output: &WriteOptions) -> Vec<String> {
        let mut has_attributes = sum.has("pre-inlined");
        sum.for_each_body(&mut |body| has_attributes |= body.attributes != 0);
        let mut tags = vec![
            (has_attributes, "attributes"),
            (has_vtables, "vtables"),
            (!sum.symbols.is_empty() || !self.symbols.is_empty(), "symbols"),
            (self.options.contains(&"gen-partial-profile"), "partial"),
        ];
        tags.extend(["context", "probe", "fs", "md5"].map(|flag| (sum.has(flag), flag)));
        for file in self
            .inputs
            .iter()
            .map(|(input, _)| &input.options)
            .chain((self.operation == Operation::Merge).then_some(output))
        {
            tags.extend([
                (file.format == Format::Text, "text"),
                (file.format == Format::RawBinary, "binary"),
                (file.format == Format::ExtBinary, "extbinary"),
                (file.use_md5, "md5"),
                (file.compress, "compression"),
                (file.split_layout, "split"),
            ]);
        }
        tags.into_iter()
            .filter(|(has, _)| *has)
            .map(|(_, tag)| tag.to_owned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }
}

fn draw_inputs(
    u: &mut Unstructured,
    flavour: Flavour,
    is_merge: bool,
    md5: bool,
) -> arbitrary::Result<Vec<(Encoded, NonZeroU64)>> {
    let mut inputs: Vec<(Encoded, NonZeroU64)> = Vec::new();
    let count = if is_merge { *u.choose(&[1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 5, 9, 17, 70])? } else { 1 };
    let (is_weighted, huge_weight) = (is_merge && one_in(u, 2)?, *u.choose(&[1 << 33, u64::MAX])?);
    for _ in 0..count {
        let weight = *u.choose(&[1, 1, 2, 3, 1000, if flavour.huge_counts { huge_weight } else { 7 }])?;
        let weight = NonZeroU64::new(weight).filter(|_| is_weighted).unwrap_or(NonZeroU64::MIN);
        if let Some((again, _)) = inputs.last().filter(|_| one_in(u, 8).unwrap_or(false)) {
            inputs.push((again.clone(), weight));
            continue;
        }
        let (functions, stale) = (
            u.int_in_range(1..=if count > 9 { 3 } else { 12 })?,
            !flavour.context_sensitive && one_in(u, 4)?,
        );
        let (options, mut model) = (input_options(u, flavour, md5)?, flavour.build(u, functions, stale)?);
        if options.format == Format::ExtBinary && one_in(u, 4)? {
            model.symbols = flavour.symbols(u)?.collect();
        }
        inputs.push((Encoded { model: if md5 { model.hashed() } else { model }, options }, weight));
    }
    Ok(inputs)
}

/// A format that holds all of a profile of `flavour` without `# profseal:` lines.
fn input_options(u: &mut Unstructured, flavour: Flavour, md5: bool) -> arbitrary::Result<WriteOptions> {
    let fits_text = !(md5 || flavour.fs_discriminators);
    let fits_raw = fits_text
        && !(flavour.context_sensitive || flavour.probe_based || flavour.pre_inlined || flavour.vtables);
    Ok(match u.int_in_range(0..=3)? {
        0 | 1 if fits_text => WriteOptions::new(Format::Text),
        2 if fits_raw => WriteOptions::new(Format::RawBinary),
        _ => WriteOptions {
            compress: one_in(u, 3)?,
            split_layout: !flavour.context_sensitive && one_in(u, 4)?,
            ..WriteOptions::default()
        },
    })
}

impl Shrink for Recipe {
    const PASSES: usize = 2 + Encoded::PASSES;

    fn reduce(&mut self, pass: usize, sites: &mut Sites) {
        match pass {
            0 => sites.remove_but_one(&mut self.inputs),
            1 => {
                sites.remove(&mut self.options);
                sites.remove(&mut self.symbols);
                for (input, weight) in &mut self.inputs {
                    if weight.get() != 1 && sites.take() {
                        *weight = NonZeroU64::MIN;
                    }
                    let fits_text =
                        !(input.model.has("md5") || input.model.has("fs")) && input.model.symbols.is_empty();
                    if input.options.format != Format::Text && fits_text && sites.take() {
                        input.options = WriteOptions::new(Format::Text);
                    }
                }
            }
            _ => self.inputs.iter_mut().for_each(|(input, _)| input.reduce(pass - 2, sites)),
        }
    }
}
