//! Decides what blocks are compared by, and reads both sides in those terms.

use super::fingerprint::Fingerprinter;
use super::functions::Pairs;
use super::past::Past;
use super::shape::Shape;
use crate::diagnostic::quoted;
use crate::propeller::binary::{Binary, Cfg};
use crate::propeller::cluster::{Function, Profile};
use crate::propeller::drift::drift;
use crate::{Code, Diagnostic, Result, pairing, parallel};

pub(super) struct Evidence<'a> {
    pub past: Past,
    /// Without it, the compiler's hashes are compared.
    fingerprinter: Option<Fingerprinter<'a>>,
}

impl<'a> Evidence<'a> {
    pub fn new(stale: &Profile, old: Option<&Binary>, new: &'a Binary<'a>) -> Result<Self> {
        // A generator lists the edges that never ran either in all functions or in none.
        let mut edges = stale.functions.iter().flat_map(|lines| &lines.counts).flat_map(|block| &block.edges);
        let has_every_edge = edges.any(|&(_, count)| count == 0);
        let past = |shape: &(dyn Fn(usize) -> Shape + Sync)| {
            let counted = |index: usize| {
                let shape = shape(index);
                (shape.counts(&stale.functions[index]), shape)
            };
            let (counts, shapes) = parallel::map_range(stale.functions.len(), counted).into_iter().unzip();
            Past::new(shapes, counts)
        };
        let Some(old) = old else {
            require_hashes(stale, new)?;
            return Ok(Self {
                past: past(&|index| Shape::of_lines(&stale.functions[index], has_every_edge)),
                fingerprinter: None,
            });
        };
        let homes = homes(stale, old)?;
        let can_read_code = old.image.is_x86_64() && new.image.is_x86_64();
        let fingerprinters =
            (can_read_code || !old.has_hashes() || !new.has_hashes()).then(|| fingerprinters(old, new));
        let (old_fingerprinter, fingerprinter) = fingerprinters.unzip();
        let past = past(&|index| match homes[index] {
            Some(home) => shape(old_fingerprinter.as_ref(), &old.cfg(home, &[])),
            None => Shape::of_lines(
                &Function { hashes: Vec::new(), ..stale.functions[index].clone() },
                has_every_edge,
            ),
        });
        Ok(Self { past, fingerprinter })
    }

    /// Of a function of the new binary.
    pub fn shape(&self, cfg: &Cfg) -> Shape {
        shape(self.fingerprinter.as_ref(), cfg)
    }
}

fn shape(fingerprinter: Option<&Fingerprinter>, cfg: &Cfg) -> Shape {
    fingerprinter.map_or_else(|| Shape::of_cfg(cfg), |fingerprinter| fingerprinter.shape(cfg))
}

fn require_hashes(stale: &Profile, new: &Binary) -> Result<()> {
    if stale.functions.iter().all(|function| function.hashes.is_empty()) {
        return Err(Diagnostic::new(
            Code::Usage,
            "the profile has no `h` lines, so it does not say what its blocks were",
        )
        .with_help("pass the binary that it was made for with --old-binary"));
    }
    if !new.has_hashes() {
        return Err(Diagnostic::new(Code::NoAddressMap, "the binary's address map has no block hashes")
            .with_help("compile with -mllvm -emit-bb-hash, or pass --old-binary"));
    }
    Ok(())
}

/// For each function of `stale`, that of `old`. Fails if `stale` was made for another binary.
fn homes(stale: &Profile, old: &Binary) -> Result<Vec<Option<usize>>> {
    old.require_graphs()?;
    let mut pairs = Pairs::exact(&stale.functions, old)?;
    // The old binary may lack the debug information that `m` lines go by.
    pairs.by_spelling(|index| stale.functions[index].name(), old);
    let homes = pairs.partners;
    let wrong = |message: String| {
        Err(Diagnostic::new(Code::WrongBinary, message)
            .with_help("--old-binary is the build that was profiled"))
    };
    if 2 * homes.iter().flatten().count() < homes.len() {
        return wrong("the old binary lacks most functions of the profile".into());
    }
    let differs = |(lines, home): &(&Function, &Option<usize>)| {
        home.is_some_and(|home| drift(lines, &old.functions()[home].record).is_some())
    };
    match stale.functions.iter().zip(&homes).find(differs) {
        Some((lines, _)) => {
            wrong(format!("the old binary has other blocks in {} than the profile", quoted(lines.name())))
        }
        None => Ok(homes),
    }
}

/// A call is part of a fingerprint, so callees need a number that holds in both binaries.
fn fingerprinters<'o, 'n>(
    old: &'o Binary<'o>,
    new: &'n Binary<'n>,
) -> (Fingerprinter<'o>, Fingerprinter<'n>) {
    fn names<'a>(binary: &Binary<'a>) -> Vec<&'a [u8]> {
        binary.functions().iter().map(|function| function.names[0]).collect()
    }
    let (mut olds, mut news) = (vec![None; old.functions().len()], vec![None; new.functions().len()]);
    for (from, to, _) in pairing::pair(&names(old), &names(new)).pairs {
        (olds[from], news[to]) = (Some(to), Some(to));
    }
    (Fingerprinter::new(old, olds), Fingerprinter::new(new, news))
}
