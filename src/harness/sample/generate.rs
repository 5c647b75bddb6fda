//! Well-formed profiles from arbitrary bytes. They are valid by construction, and rich in what breaks
//! readers and writers: ties, repeats, boundary values, odd names and deep nesting.

use arbitrary::{Arbitrary, Result, Unstructured};

use super::model::{Body, Call, Frame, Function, Inlinee, Line, Model, Text, Vtable};
use crate::harness::property::seeded_bytes;
use crate::sample::Guid;

/// What kind of profile to make. Profiles of one flavour can be merged, and share names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the first fields are the traits of the same names")]
pub struct Flavour {
    pub context_sensitive: bool,
    pub probe_based: bool,
    pub pre_inlined: bool,
    pub fs_discriminators: bool,
    pub vtables: bool,
    /// Counts near 2^64, so that sums saturate.
    pub huge_counts: bool,
    /// Names with spaces, colons and bytes that are not UTF-8.
    pub odd_names: bool,
    /// Names with a `.__uniq.` suffix.
    pub unique_names: bool,
    /// What llvm-profdata would print wrongly: inlinees in contexts, and vtables at any location.
    pub beyond_llvm: bool,
}

impl<'a> Arbitrary<'a> for Flavour {
    fn arbitrary(u: &mut Unstructured<'a>) -> Result<Self> {
        let mut one_in = |n| one_in(u, n);
        Ok(Self {
            context_sensitive: one_in(4)?,
            probe_based: one_in(3)?,
            pre_inlined: one_in(5)?,
            fs_discriminators: one_in(4)?,
            vtables: one_in(5)?,
            huge_counts: one_in(4)?,
            odd_names: one_in(3)?,
            unique_names: one_in(4)?,
            beyond_llvm: one_in(2)?,
        })
    }
}

/// False once the bytes run out, so that generation ends.
pub(super) fn one_in(u: &mut Unstructured, n: u8) -> Result<bool> {
    Ok(u.int_in_range(1..=n)? == n)
}

impl<'a> Arbitrary<'a> for Model {
    fn arbitrary(u: &mut Unstructured<'a>) -> Result<Self> {
        let (flavour, functions) = (Flavour::arbitrary(u)?, u.int_in_range(1..=12)?);
        let (partial, symbols, md5) = (one_in(u, 5)?, one_in(u, 5)?, one_in(u, 4)?);
        let mut model = flavour.profile(u, functions)?;
        model.flags.extend(partial.then(|| "partial".into()));
        if symbols {
            model.symbols = flavour.symbols(u)?.collect();
        }
        Ok(if md5 { model.hashed() } else { model })
    }
}

/// A tidy profile of exactly `functions` functions or contexts, the same for the same arguments.
pub fn generate(flavour: Flavour, functions: usize, seed: u64) -> Model {
    let mut model = Model::default();
    for round in 0.. {
        let missing = functions - model.functions.len();
        let bytes = seeded_bytes(seed ^ (round << 48), 256 + 1024 * missing);
        let mut generator =
            Generator { u: &mut Unstructured::new(&bytes), flavour, names: 8 * functions + 4, stale: false };
        let more = generator.profile(missing).expect("no draw fails, even without bytes");
        model = Model::sum([(&model, 1), (&more, 1)]);
        if model.functions.len() == functions {
            break;
        }
    }
    model
}

impl Flavour {
    /// A profile of up to `functions` functions, since some may repeat.
    pub(super) fn profile(self, u: &mut Unstructured, functions: usize) -> Result<Model> {
        self.build(u, functions, false)
    }

    /// If `stale`, a third of the checksums are not those of other profiles.
    pub(super) fn build(self, u: &mut Unstructured, functions: usize, stale: bool) -> Result<Model> {
        let model = Generator { u, flavour: self, names: 2 * functions + 4, stale }.profile(functions)?;
        // Repeats that overflow are an error in text.
        Ok(if self.huge_counts { model.tidied() } else { model })
    }

    pub(super) fn symbols(self, u: &mut Unstructured) -> Result<impl Iterator<Item = Text> + use<>> {
        let numbers = (0..*u.choose(&[1, 2, 3, 5, 60])?)
            .map(|_| u.int_in_range(0..=200))
            .collect::<Result<Vec<_>>>()?;
        Ok(numbers.into_iter().map(move |number| Self { odd_names: false, ..self }.name(number)))
    }

    /// Different numbers give different names, some of them prefixes of others.
    fn name(self, number: usize) -> Text {
        let (shape, serial) = (number % 8, number / 8);
        let allows_colons = !self.context_sensitive && !self.vtables;
        let name = match shape {
            0 => format!("f{serial}"),
            1 => format!("f{serial}_"),
            2 => format!("_ZN4core3ptr{serial}drop_in_placeEv"),
            3 if self.unique_names => format!("_ZL1g{serial}.__uniq.1234"),
            3 => format!("g{serial}.llvm.77"),
            4 if self.odd_names => return Text([b"\xc3\xa9\xff", format!("{serial}").as_bytes()].concat()),
            5 if self.odd_names && allows_colons && serial % 2 == 0 => format!("-[View draw{serial}:]"),
            5 if self.odd_names && allows_colons => {
                format!("ns::f<unsigned int>{serial}()")
            }
            5 if self.odd_names => format!("operator new<{serial}>&\"%"),
            6 if self.odd_names && serial % 8 == 0 => {
                format!("L{}{serial}", "o".repeat(if serial == 0 { 5000 } else { 300 }))
            }
            6 => [format!("f{serial}.part.0"), format!("f{serial}.cold"), format!("a.c;f{serial}")]
                [serial % 3]
                .clone(),
            7 if serial % 2 == 0 => format!("_ZN3$LT$T$GT${serial}E"),
            7 => format!("?f{serial}@@YAXXZ"),
            _ => format!("F{number}"),
        };
        Text(name.into())
    }
}

struct Generator<'u, 'a> {
    u: &'u mut Unstructured<'a>,
    flavour: Flavour,
    names: usize,
    stale: bool,
}

/// Discriminators that keep a vtable's location to a line alone or to inlinees alone, even in a merge.
const VIRTUAL_LINE: u32 = 77;
const VIRTUAL_INLINEE: u32 = 78;

impl Generator<'_, '_> {
    fn profile(&mut self, functions: usize) -> Result<Model> {
        let Flavour { context_sensitive, probe_based, pre_inlined, fs_discriminators, .. } = self.flavour;
        let flags = [
            (context_sensitive, "context"),
            (probe_based, "probe"),
            (pre_inlined, "pre-inlined"),
            (fs_discriminators, "fs"),
        ];
        let mut model = Model {
            flags: flags.into_iter().filter(|(set, _)| *set).map(|(_, flag)| flag.into()).collect(),
            ..Model::default()
        };
        for _ in 0..functions {
            let function = self.function(model.functions.last())?;
            model.functions.push(function);
        }
        Ok(model)
    }

    fn function(&mut self, previous: Option<&Function>) -> Result<Function> {
        let (name, head) = (self.name()?, self.count()?);
        let has_inlinees = !self.flavour.context_sensitive || self.flavour.beyond_llvm;
        let depth = if !has_inlinees {
            0
        } else if one_in(self.u, 40)? {
            50
        } else {
            3
        };
        let mut body = self.body(&name, depth, true)?;
        body.attributes |= if self.flavour.pre_inlined { 2 } else { 0 };
        if !self.flavour.context_sensitive {
            return Ok(Function { name: Some(name), context: Vec::new(), head, body });
        }
        // Half of the contexts continue part of the one before, as they do in a call tree.
        let mut context = previous.map(|previous| previous.context.clone()).unwrap_or_default();
        context.truncate(self.u.int_in_range(0..=3)? * usize::from(one_in(self.u, 2)?));
        for _ in 0..self.width(1, 20)? {
            context.push(self.site()?);
        }
        context.push(Frame { name, ..Frame::default() });
        Ok(Function { name: None, context, head, body })
    }

    fn body(&mut self, name: &Text, depth: usize, is_top: bool) -> Result<Body> {
        let mut body = Body { total: self.count()?, ..Body::default() };
        // Metadata follows from the name, so that repeats agree. ExtBinary has none for inlinees in contexts.
        let (flavour, identity) = (self.flavour, Guid::of(&name.0).0);
        if is_top || !flavour.context_sensitive {
            body.checksum = if flavour.probe_based { (identity >> (identity % 60)) | 2 } else { 0 };
            body.checksum ^= u64::from(flavour.probe_based && self.stale && identity % 3 == 0);
            body.attributes =
                if flavour.pre_inlined || flavour.context_sensitive { identity as u32 & 5 } else { 0 };
        }
        let lines = if is_top { self.width(8, 270)? } else { self.u.int_in_range(0..=3)? };
        for number in 0..lines as u32 {
            let mut line = self.line()?;
            line.line = if lines > 8 { number } else { line.line };
            if flavour.vtables && one_in(self.u, 3)? {
                body.vtables.extend(self.vtables(line.line, VIRTUAL_LINE)?);
                body.lines.push(Line { discriminator: VIRTUAL_LINE, ..line });
            } else {
                body.lines.push(line);
            }
        }
        let inlinees = if depth > 3 { 1 } else { self.u.int_in_range(0..=depth.min(2))? };
        for _ in 0..inlinees {
            let mut site = self.site()?;
            if flavour.vtables && one_in(self.u, 3)? {
                site.discriminator = if flavour.beyond_llvm { VIRTUAL_LINE } else { VIRTUAL_INLINEE };
                body.vtables.extend(self.vtables(site.line, site.discriminator)?);
            }
            let body_of_inlinee = self.body(&site.name, depth - 1, false)?;
            body.inlinees.push(Inlinee { site, body: body_of_inlinee });
        }
        if flavour.vtables && flavour.beyond_llvm && one_in(self.u, 4)? {
            let (line, discriminator) = self.location()?;
            body.vtables.extend(self.vtables(line, discriminator)?);
        }
        Ok(body)
    }

    fn line(&mut self) -> Result<Line> {
        let ((line, discriminator), count) = (self.location()?, self.count()?);
        let mut calls: Vec<Call> = Vec::new();
        for _ in 0..self.width(7, 24)?.saturating_sub(4) {
            let call = Call { name: self.name()?, count: self.count()? };
            // In text, a target repeated on one line does not add up.
            if calls.iter().all(|earlier| earlier.name != call.name) {
                calls.push(call);
            }
        }
        Ok(Line { line, discriminator, count, calls })
    }

    fn vtables(&mut self, line: u32, discriminator: u32) -> Result<Vec<Vtable>> {
        let vtable =
            |_| Ok(Vtable { site: Frame { line, discriminator, name: self.name()? }, count: self.count()? });
        (0..1 + line % 2).map(vtable).collect()
    }

    /// How many of something: up to `usual`, and now and then `wide`.
    fn width(&mut self, usual: usize, wide: usize) -> Result<usize> {
        if one_in(self.u, 128)? { Ok(wide) } else { self.u.int_in_range(0..=usual) }
    }

    fn site(&mut self) -> Result<Frame> {
        let (line, discriminator) = self.location()?;
        Ok(Frame { line, discriminator, name: self.name()? })
    }

    fn location(&mut self) -> Result<(u32, u32)> {
        let line = *self.u.choose(&[0, 1, 1, 2, 2, 3, 4, 9, 10, 11, 99, 100, 127, 128, 16_384, 65_535])?;
        let discriminator =
            *self.u.choose(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 10, 128, 257, 1 << 31, u32::MAX])?;
        Ok((line, discriminator))
    }

    fn name(&mut self) -> Result<Text> {
        Ok(self.flavour.name(self.u.int_in_range(0..=self.names)?))
    }

    fn count(&mut self) -> Result<u64> {
        let widest = if self.flavour.huge_counts { 64 } else { 40 };
        Ok(match self.u.int_in_range(0..=7)? {
            0..=2 => self.u.int_in_range(0..=3)?,
            3..=5 => self.u.arbitrary::<u16>()?.into(),
            6 => u64::MAX >> (64 - self.u.int_in_range(1..=widest)?),
            _ => 1 << self.u.int_in_range(0..=widest - 1)?,
        })
    }
}
