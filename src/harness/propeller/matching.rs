//! The laws of the matcher, which hold however well it guesses.

use std::collections::BTreeSet;

use super::case::{Case, applies, failed, profile_of};
use super::certificate;
use crate::flow::Counts;
use crate::harness::property::{Checked, Reach, over, same};
use crate::propeller::cluster::Function;
use crate::propeller::matcher::Outcome;
use crate::propeller::{Binary, Matched, Matcher, Profile};

pub(super) fn matching(bytes: &[u8]) -> Checked {
    over(bytes, |case: &Case| {
        let (old_file, new_file) = (case.program.to_elf(case.features), case.edited.to_elf(case.features));
        let (old, new) = (Binary::open(&old_file).map_err(failed)?, Binary::open(&new_file).map_err(failed)?);
        let mut stale = profile_of(&old, case.run(300).to_callgrind().as_bytes()).map_err(failed)?;
        if case.seed.is_multiple_of(5) && !case.features.hashes {
            stale.functions.iter_mut().for_each(|function| function.counts.clear());
        }
        let old_binary = (!case.features.hashes || case.seed.is_multiple_of(3)).then_some(&old);
        let run = |binary, stale: &Profile| {
            Matcher { binary, old_binary, old_order: None }.run(stale).map_err(failed)
        };

        // These bits differ between two compiles of one source.
        let mut recompiled = stale.clone();
        recompiled
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.hashes)
            .for_each(|hash| hash.1 ^= 0x5a5a << 32);
        same("the profile, matched to its own binary", &stale, &run(&old, &recompiled)?.profile)?;

        let Matched { profile, report, order, .. } = run(&new, &stale)?;
        applies(&profile, &new_file)?;
        same("a second match", &profile, &run(&new, &stale)?.profile)?;
        let weight = |lines: &Function| {
            if lines.counts.is_empty() { lines.clusters.concat().len() as u128 } else { lines.weight() }
        };
        same(
            "the old weight",
            &stale.functions.iter().map(weight).sum(),
            &(report.weights().matched + report.weights().lost),
        )?;
        let mut reach = Reach::Early;
        for lines in &profile.functions {
            let account = report
                .functions
                .iter()
                .find(|it| it.new_name.as_deref() == Some(lines.name()))
                .ok_or("a function has no account")?;
            let (olds, news): (BTreeSet<u32>, BTreeSet<u32>) = account.blocks.iter().copied().unzip();
            same("the number of distinct partners", &[account.blocks.len(); 2], &[olds.len(), news.len()])?;
            same(
                "the function's lines in the symbol order",
                &1,
                &order.0.iter().filter(|symbol| ***symbol == *lines.name()).count(),
            )?;
            if account.outcome != Outcome::Unchanged {
                is_conserved(lines)?;
                reach = Reach::Assertion;
            }
        }
        Ok(reach)
    })
}

/// Ids are positions in a [`Program`].
fn is_conserved(lines: &Function) -> Result<(), String> {
    let edges = || {
        lines.counts.iter().flat_map(|block| {
            block.edges.iter().map(|&(to, count)| ((block.id.base as usize, to.base as usize), count))
        })
    };
    let counts = Counts {
        blocks: lines.counts.iter().map(|block| block.count).collect(),
        edges: edges().map(|edge| edge.1).collect(),
    };
    let is_entry: Vec<bool> = lines.counts.iter().map(|block| block.id.base == 0).collect();
    let is_exit: Vec<bool> = lines.counts.iter().map(|block| block.edges.is_empty()).collect();
    certificate::boundary_flows(
        &edges().map(|edge| edge.0).collect::<Vec<_>>(),
        [&is_entry, &is_exit],
        &counts,
    )
    .map(drop)
}
