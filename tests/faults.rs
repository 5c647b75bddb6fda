//! The harness must fail wrong implementations. Each one here is the library with one subtle fault.

use std::num::NonZeroU64;

use bstr::ByteSlice;
use profseal::harness::Files;
use profseal::harness::conform::{self, Answer, Attempt, Implementation, Plan, Status};
use profseal::harness::sample::{Body, Encoded, Flavour, Model, Recipe, Settings, generate, merge_inputs};
use profseal::harness::vector::{self, Operation, Value, Vector};
use profseal::sample::{Format, SectionKind, SectionTable, WriteOptions};
use profseal::{Code, Result};

#[derive(Clone, Copy)]
enum Fault {
    None,
    /// Changes what is decoded.
    Reading(fn(&mut Body)),
    /// Changes the request.
    Request(fn(&mut Vector)),
    /// Changes the profile on its way into one format.
    Writing(&'static str, fn(&mut Body)),
    /// Changes the bytes of one format.
    Bytes(&'static str, fn(&mut Vec<u8>)),
    /// Overlooks one kind of error.
    Accepts(Code),
    /// Dies on one kind of error.
    Crashes(Code),
}

impl Fault {
    fn perform(self, vector: &Vector) -> Result<Value> {
        let mut vector = vector.clone();
        let is_format = |format| vector.format.as_deref() == Some(format);
        match self {
            Self::Writing(format, change) if is_format(format) => {
                let mut model = Model::from(&merge_inputs(&vector)?);
                model.for_each_body(&mut |body| change(body));
                return model.to_profile()?.to_bytes(&Settings::of(&vector)?.write).map(Value::Bytes);
            }
            Self::Request(change) => change(&mut vector),
            _ => {}
        }
        let mut value = vector.perform()?;
        match (self, &mut value) {
            (Self::Reading(change), Value::Profile(model)) => model.for_each_body(&mut |body| change(body)),
            (Self::Bytes(format, change), Value::Bytes(bytes))
                if vector.format.as_deref() == Some(format) =>
            {
                change(bytes)
            }
            _ => {}
        }
        Ok(value)
    }
}

impl Implementation for Fault {
    fn name(&self) -> String {
        "faulty".into()
    }

    fn attempt(&self, vector: &Vector) -> Result<Attempt> {
        Ok(Attempt::from(match (self.perform(vector), self) {
            (Ok(value), _) => Answer::Accepted(value),
            (Err(error), Self::Accepts(code)) if error.code() == *code => {
                Answer::Accepted(Value::Profile(Model::default()))
            }
            (Err(error), Self::Crashes(code)) if error.code() == *code => {
                Answer::Crashed("signal: 11".into())
            }
            (Err(error), _) => Answer::Rejected { code: None, message: error.to_string() },
        }))
    }
}

fn conforms(fault: Fault) -> bool {
    conform::run(&fault, &Plan::of_vectors(vector::load(&Files::conformance()).unwrap())).unwrap().conforms()
}

/// Changes the first section of a kind, if it is stored plain and is not empty.
fn in_section(file: &mut [u8], kind: SectionKind, change: fn(&mut [u8])) {
    let table = SectionTable::read(file).unwrap();
    if let Some(section) = table
        .sections
        .iter()
        .find(|section| section.kind == kind && section.size != 0 && section.flags & 1 == 0)
    {
        change(&mut file[section.offset as usize..][..section.size as usize]);
    }
}

#[test]
fn the_library_without_a_fault_conforms() {
    assert!(conforms(Fault::None));
    assert!(
        ["text", "binary", "extbinary"].into_iter().all(|format| conforms(Fault::Writing(format, |_| {})))
    );
}

macro_rules! caught {
    ($($name:ident: $fault:expr,)*) => {$(
        #[test]
        fn $name() {
            assert!(!conforms($fault));
        }
    )*};
}

caught! {
    reader_drops_zero_lines: Fault::Reading(|body| body.lines.retain(|line| line.count != 0)),
    reader_cuts_counts_to_63_bits: Fault::Reading(|body| body.lines.iter_mut().for_each(|line| line.count &= u64::MAX >> 1)),
    reader_cuts_discriminators: Fault::Reading(|body| body.lines.iter_mut().for_each(|line| line.discriminator &= 0xffff)),
    reader_keeps_one_inlinee_a_location: Fault::Reading(|body| body.inlinees.dedup_by_key(|inlinee| (inlinee.site.line, inlinee.site.discriminator))),
    reader_loses_checksums_of_inlinees: Fault::Reading(|body| body.inlinees.iter_mut().for_each(|inlinee| inlinee.body.checksum = 0)),
    reader_repairs_utf8: Fault::Reading(|body| {
        body.lines.iter_mut().flat_map(|line| &mut line.calls).for_each(|call| call.name.0 = call.name.0.to_str_lossy().as_bytes().into());
    }),
    text_writer_derives_totals: Fault::Writing("text", |body| body.total = body.lines.iter().fold(body.total, |total, line| total.max(line.count))),
    text_writer_trims_vtables_lines: Fault::Bytes("text", |text| *text = text.replace(" \n", "\n")),
    text_writer_omits_zero_checksums: Fault::Bytes("text", |text| *text = text.replace("  !CFGChecksum: 0\n", "")),
    raw_writer_caps_targets: Fault::Writing("binary", |body| body.lines.iter_mut().for_each(|line| line.calls.truncate(127))),
    raw_writer_appends_a_zero: Fault::Bytes("binary", |file| file.push(0)),
    ext_writer_drops_vtables: Fault::Writing("extbinary", |body| body.vtables.clear()),
    ext_writer_miscounts_last_cutoff: Fault::Bytes("extbinary", |file| in_section(file, SectionKind::SUMMARY, |summary| summary[summary.len() - 1] |= 1)),
    ext_writer_misplaces_last_offset: Fault::Bytes("extbinary", |file| in_section(file, SectionKind::OFFSETS, |index| index[index.len() - 1] &= !1)),
    ext_writer_forgets_unique_flag: Fault::Bytes("extbinary", |file| file[18 + 32 + 12] &= !4),
    ext_writer_never_compresses: Fault::Request(|vector| vector.options.retain(|option| option != "compress-all-sections")),
    merge_cuts_weights_to_32_bits: Fault::Request(|vector| {
        vector.inputs.iter_mut().for_each(|input| input.weight = NonZeroU64::new(input.weight.get() & 0xffff_ffff).unwrap_or(input.weight));
    }),
    merge_lets_last_checksum_win: Fault::Request(|vector| vector.inputs.reverse()),
    merge_stops_at_two_inputs: Fault::Request(|vector| vector.inputs.truncate(2)),
    merge_ignores_discriminator_pass: Fault::Request(|vector| vector.options.retain(|option| option != "fs-discriminator-pass=Pass2")),
    lookup_strips_every_suffix: Fault::Request(|vector| vector.suffixes = vector.suffixes.as_ref().map(|_| "all".into())),
    accepts_leftover_bytes: Fault::Accepts(Code::TrailingBytes),
    accepts_long_lines: Fault::Accepts(Code::BadLineOffset),
    accepts_mixed_inputs: Fault::Accepts(Code::IncompatibleInputs),
    crashes_on_bad_name_index: Fault::Crashes(Code::BadNameIndex),
}

#[test]
fn a_planted_disagreement_among_1000_functions_shrinks_to_a_few_lines() {
    const PLANTED: u64 = 987_654_321;
    let mut model = generate(Flavour { probe_based: true, ..Flavour::default() }, 1000, 7);
    let mut seen = 0;
    model.for_each_body(&mut |body| {
        for inlinee in &mut body.inlinees {
            for line in &mut inlinee.body.lines {
                seen += 1;
                line.count = if seen == 2000 { PLANTED } else { line.count };
            }
        }
    });
    assert!(seen > 2000 && model.functions.len() == 1000);
    let input = (Encoded { model, options: WriteOptions::new(Format::ExtBinary) }, NonZeroU64::MIN);
    let recipe = Recipe {
        operation: Operation::Merge,
        inputs: vec![input],
        format: "text",
        options: Vec::new(),
        symbols: Vec::new(),
        shows_one: false,
    };
    let fault = Fault::Bytes("text", |text| *text = text.replace(": 987654321", ": 987654320"));

    let outcome = conform::run_recipe(&fault, &Plan::default(), recipe, "sample/planted").unwrap();
    assert_eq!(outcome.status, Status::Failed);
    let shrunk = &outcome.evidence.unwrap().inputs[0];
    assert!(shrunk.lines().count() <= 2 && shrunk.contains("987654321"), "{shrunk}");
}
