//! The law of the generator: each kind of recording gives the counts of the run.

use std::collections::BTreeSet;

use super::case::{Case, applies, failed, profile_of};
use super::run::counts_of;
use crate::harness::property::{Checked, Reach, over, same};
use crate::propeller::Binary;

pub(super) fn generate(bytes: &[u8]) -> Checked {
    over(bytes, |case: &Case| {
        let (file, run) = (case.program.to_elf(case.features), case.run(300));
        let binary = Binary::open(&file).map_err(failed)?;
        for recording in case.recordings(&run) {
            let profile = profile_of(&binary, &recording).map_err(failed)?;
            same("the counts", &run.truth, &counts_of(&profile))?;
            applies(&profile, &file)?;
            for lines in &profile.functions {
                let function =
                    case.program.functions.iter().find(|function| function.name.as_bytes() == lines.name());
                let true_edges = function
                    .iter()
                    .flat_map(|function| &function.blocks)
                    .map(|block| block.successors.iter().map(|edge| edge.0 as u32).collect());
                let edges =
                    lines.counts.iter().map(|block| block.edges.iter().map(|edge| edge.0.base).collect());
                same::<Vec<BTreeSet<u32>>>("the edges", &true_edges.collect(), &edges.collect())?;
                let hot: BTreeSet<_> =
                    lines.counts.iter().filter(|block| block.count > 0).map(|block| block.id).collect();
                same("the hot blocks", &hot, &lines.clusters.concat().into_iter().collect())?;
            }
        }
        Ok(Reach::Assertion)
    })
}
