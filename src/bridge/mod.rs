//! Carries a plan's exact counts into the other two subsystems, and a stale profile back to an edited plan.
//!
//! ```
//! use profseal::bridge::{self, Carried};
//! use profseal::plan::{Call, Guide, Measurement, Plan, Policy};
//!
//! let text = "fn f(n: i64) -> i64 { s: tail l(0); l(i: i64): i = add i, 1; c = lt i, n; br c, l(i), e; e: ret n }";
//! let (old, new) = (Plan::parse(text)?, Plan::parse(text.replace("e: ret n", "e: n = neg n; ret n"))?);
//! let call = Call::parse(&old, None, &["100"])?;
//! let profile = Measurement::new(&old, call.clone(), Policy::default(), None)?.profile()?;
//! assert_eq!(bridge::clusters(&old, &profile)?.functions.len(), 1);
//!
//! let carried = Carried::new(&new, &profile)?;
//! assert!(carried.guide.overlap(&Guide::measure(&new, call, None)?) > 0.99);
//! # Ok::<(), profseal::Diagnostic>(())
//! ```

mod export;
mod stale;

pub use export::{clusters, samples};
pub use stale::Carried;

use std::collections::BTreeMap;

use crate::plan::Profile;
use crate::propeller::cluster::{BlockCount, Function};

/// The functions that ran, each with the label of its entry. A block's id is its place in its function.
fn counted_functions(profile: &Profile) -> Vec<(u64, Function)> {
    let mut functions = Vec::new();
    for (&label, block) in &profile.blocks {
        functions.extend(
            block
                .entry_of
                .iter()
                .map(|name| (label, Function { names: vec![name.as_bytes().into()], ..Function::default() })),
        );
        let Some((entry, function)) = functions.last_mut() else { continue };
        let id = |label: u64| label.wrapping_sub(*entry) as u32;
        // Several arms may lead to one block.
        let mut edges = BTreeMap::<u32, u64>::new();
        for (_, edge) in profile.edges.range([label, 0]..=[label, u64::MAX]) {
            *edges.entry(id(edge.target)).or_default() += edge.count;
        }
        let edges = edges.into_iter().map(|(target, count)| (target.into(), count)).collect();
        function.counts.push(BlockCount { id: id(label).into(), count: block.count, edges });
        function.hashes.push((id(label), block.hash));
    }
    functions
}
