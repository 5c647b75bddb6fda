//! The generated and the real profiles that options are tried on.

use profseal::harness::sample::{Call, Flavour, Line, Model, generate};
use profseal::sample::{Format, Profile, WriteOptions};
use rayon::prelude::*;

use super::{Subject, exhausted};
use crate::support::real_profiles;

/// `model` with other counts, and without some of its lines, inlinees and functions.
fn drifted(mut model: Model) -> Model {
    let mut random = fastrand::Rng::with_seed(1);
    let first = model.functions[0].clone();
    model.functions.retain(|function| *function == first || random.u8(..5) != 0);
    model.for_each_body(&mut |body| {
        body.lines.iter_mut().for_each(|line| line.count /= random.u64(1..4));
        if body.vtables.is_empty() {
            body.lines.retain(|_| random.u8(..8) != 0);
            body.inlinees.retain(|_| random.u8(..8) != 0);
        }
    });
    model
}

/// Gives most contexts a caller that has samples and calls them, as a real call tree has.
fn with_callers(mut model: Model) -> Model {
    let (mut random, mut callers) = (fastrand::Rng::with_seed(2), Vec::new());
    for function in model.functions.iter().filter(|function| function.context.len() > 1) {
        let mut caller = model.functions[0].clone();
        caller.context = function.context[..function.context.len() - 1].to_vec();
        let site = caller.context.last_mut().unwrap();
        let (line, discriminator) = (std::mem::take(&mut site.line), std::mem::take(&mut site.discriminator));
        let calls = vec![Call { name: function.leaf().clone(), count: random.u64(..9) }];
        caller.body.lines = vec![Line { line, discriminator, count: random.u64(..9), calls }];
        caller.body.total = random.u64(..20);
        callers.extend((random.u8(..4) != 0).then_some(caller));
    }
    model.functions.extend(callers);
    model.for_each_body(&mut |body| body.checksum = body.checksum.min(1));
    model.tidied()
}

pub fn subjects() -> Vec<Subject> {
    let write =
        |model: &Model, format| model.to_profile().unwrap().to_bytes(&WriteOptions::new(format)).unwrap();
    let plain = Flavour::default();
    let flavours = [
        (Flavour { odd_names: true, unique_names: true, ..plain }, Format::Text),
        (Flavour { fs_discriminators: true, vtables: true, ..plain }, Format::ExtBinary),
        (Flavour { probe_based: true, ..plain }, Format::ExtBinary),
        (Flavour { context_sensitive: true, ..plain }, Format::Text),
        (
            Flavour { context_sensitive: true, probe_based: true, pre_inlined: true, ..plain },
            Format::ExtBinary,
        ),
    ];
    let generated = flavours.into_iter().zip(1..).map(|((flavour, format), seed)| {
        let mut model = generate(flavour, 60, seed);
        model.symbols.extend((format == Format::ExtBinary).then(|| String::from("cold").into()));
        let model = if flavour.context_sensitive { with_callers(model) } else { model };
        (format!("{flavour:?}"), write(&model, format))
    });
    let real = real_profiles()
        .into_iter()
        .flatten()
        .map(|path| (path.display().to_string(), std::fs::read(path).unwrap()));
    let is_wanted = |(label, file): &(String, Vec<u8>)| {
        exhausted().map_or(file.len() < 80_000 || label.starts_with("Flavour"), |text| label.contains(&text))
    };
    let files: Vec<_> = generated.chain(real).filter(is_wanted).collect();
    let subject = |(label, input): (String, Vec<u8>)| {
        let other = write(&drifted(Model::from(&Profile::read(&input).unwrap())), Format::ExtBinary);
        Subject::new(label, &input, &other)
    };
    files.into_par_iter().map(subject).collect()
}
