//! Moves a stale profile to a new binary.
//!
//! Functions are paired by name, then by content. An unchanged one keeps its lines. In a changed one,
//! blocks are matched, counts are inferred and the layout is made anew.

mod alignment;
#[cfg(feature = "plan")]
pub(crate) mod bare;
mod carry;
mod contents;
mod curves;
mod estimate;
mod evidence;
mod fingerprint;
mod functions;
mod likeness;
mod matching;
mod newcomers;
mod odds;
mod past;
mod refresh;
mod report;
mod search;
mod shape;
mod side;
mod sketch;
mod weights;

use std::cell::LazyCell;

use foldhash::HashMap;

pub use report::{FunctionReport, Outcome, Report, Weights};

use self::contents::Contents;
use self::evidence::Evidence;
use self::functions::Pairs;
use self::refresh::{Refreshed, Refresher};
use super::binary::{Binary, Locator};
use super::cluster::Profile;
use super::describe::{self, Described};
use super::symbols::SymbolOrder;
use crate::flow::Call;
use crate::{Code, Diagnostic, Result, parallel};

/// How far calls are followed from a function of the profile into functions that it lacks.
const NEW_CALL_DEPTH: usize = 3;

/// What to match a stale profile against.
///
/// ```
/// # #[cfg(feature = "harness")] {
/// # use profseal::harness::propeller::{Features, Program};
/// # let file = Program::generate(1, 1, 9).to_elf(Features::ALL);
/// use profseal::propeller::matcher::Outcome;
/// use profseal::propeller::{Binary, Matcher, Profile};
///
/// let stale = Profile::read("v1\nf main.llvm.7\nc 0\ng 0:100\nh 0:1234abcd\n")?;
/// // `file` has the bytes of the new build.
/// let matched = Matcher::new(&Binary::open(&file)?).run(&stale)?;
/// assert_eq!(matched.profile.functions[0].name(), b"main");
/// assert_eq!(matched.report.functions[0].outcome, Outcome::Changed);
/// # }
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Matcher<'a> {
    /// The new build.
    pub binary: &'a Binary<'a>,
    /// The build that was profiled. Its machine code stands in for the `h` lines.
    pub old_binary: Option<&'a Binary<'a>>,
    /// The stale symbol order. Without it, one is made from the direct calls in the new binary.
    pub old_order: Option<&'a SymbolOrder>,
}

/// What [`Matcher`] made.
pub struct Matched {
    /// For the compiler.
    pub profile: Profile,
    /// For the linker.
    pub order: SymbolOrder,
    /// What was kept and lost.
    pub report: Report,
    /// What the user should know.
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Matcher<'a> {
    /// With no old binary and no old order.
    pub fn new(binary: &'a Binary<'a>) -> Self {
        Self { binary, old_binary: None, old_order: None }
    }

    /// Fails if the binaries lack what matching needs, or have nothing in common with `stale`.
    pub fn run(&self, stale: &Profile) -> Result<Matched> {
        let binary = self.binary;
        binary.require_graphs()?;
        let evidence = Evidence::new(stale, self.old_binary, binary)?;
        let mut pairs = Pairs::exact(&stale.functions, binary)?;
        let is_exact: Vec<bool> = pairs.partners.iter().map(Option::is_some).collect();
        pairs.by_spelling(|old| stale.functions[old].name(), binary);
        let strangers = pairs.strangers();
        let contents = |new: usize| Contents::new(new, evidence.shape(&binary.cfg(new, &[])).blocks.iter());
        // Most of a program never ran, and is of interest only if something that did has gone missing.
        let strangers =
            LazyCell::new(|| parallel::map_range(strangers.len(), |place| contents(strangers[place])));
        if pairs.partners.contains(&None) {
            pairs.by_content(&evidence.past.shapes, &strangers);
        }
        let Pairs { partners, unfolded, .. } = pairs;

        let refresher = Refresher { binary, locator: Locator::new(binary), evidence: &evidence, stale };
        let paired = parallel::map_range(partners.len(), |old| {
            partners[old].map(|new| refresher.paired(old, new, is_exact[old]))
        });
        let mut refreshed: Vec<Refreshed> = paired.into_iter().flatten().collect();
        let copy = |&(old, new): &(usize, usize)| Refreshed {
            outcome: Outcome::New,
            ..refresher.paired(old, new, true)
        };
        refreshed.extend(unfolded.iter().map(copy));
        if refreshed.is_empty() {
            return Err(Diagnostic::new(
                Code::WrongBinary,
                "the binary has no function of the profile, by name or by content",
            )
            .with_help("check that both are of one program"));
        }
        let callers = add_newcomers(&refresher, &strangers, &mut refreshed);
        let report = Report::new(stale, &evidence.past, &refreshed);

        let (mut described, calls): (Vec<Described>, Vec<Vec<Call>>) =
            refreshed.into_iter().map(|one| (one.described, one.calls)).unzip();
        let warnings = describe::tell_apart(binary, &mut described)?.into_iter().collect();
        refresh::drop_broken_hints(&mut described, &report);
        let order = match self.old_order {
            Some(old) => {
                let all =
                    partners.iter().enumerate().filter_map(|(old, &new)| Some((old, new?))).chain(unfolded);
                let origins = all.map(|(old, new)| (new, &stale.functions[old])).collect();
                carry::order(old, binary, &described, &origins, &callers)?
            }
            None => describe::order(&described, calls.into_iter().flatten()),
        };
        let functions = described.into_iter().map(|one| one.function).collect();
        let comments = describe::with_build_id(&stale.comments, binary);
        Ok(Matched { profile: Profile { comments, functions }, order, report, warnings })
    }
}

/// Returns the main caller of each function that it adds.
fn add_newcomers(
    refresher: &Refresher,
    strangers: &LazyCell<Vec<Contents>, impl FnOnce() -> Vec<Contents>>,
    refreshed: &mut Vec<Refreshed>,
) -> HashMap<usize, usize> {
    let past = &refresher.evidence.past;
    let estates = newcomers::estates(past, &refresh::matched_blocks(past, refreshed));
    let mut is_known = vec![false; refresher.binary.functions().len()];
    let (mut callers, mut done) = (HashMap::default(), 0);
    for depth in 0..NEW_CALL_DEPTH {
        refreshed[done..].iter().for_each(|one| is_known[one.described.index] = true);
        let mut found = newcomers::called(past, &refreshed[done..], &is_known);
        if !estates.is_empty() {
            let may_inherit =
                |it: &&Contents| !is_known[it.function] && (depth == 0 || found.contains_key(&it.function));
            let claimants: Vec<&Contents> = strangers.iter().filter(may_inherit).collect();
            newcomers::inherit(&mut found, &estates, claimants.into_iter());
        }
        callers
            .extend(found.iter().filter_map(|(&index, newcomer)| Some((index, newcomer.caller?.function))));
        let found: Vec<_> = found.into_iter().collect();
        done = refreshed.len();
        refreshed.extend(parallel::map_range(found.len(), |place| {
            refresher.unpaired(found[place].0, found[place].1)
        }));
    }
    callers
}
