//! How well the matcher guesses, which its laws leave open.
//!
//! The floors say what any matcher must reach. The snapshot shows every change of a score.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use profseal::harness::propeller::{Features, Program, Truth, counts_of};
use profseal::propeller::{Binary, Compiler, Matched, Matcher, Profile};
use rayon::prelude::*;

use super::edits::{Edit, Version};
use super::{digest, profile};

const SEEDS: u64 = 5;
const BLOCKS_RUN: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Evidence {
    Hashes,
    /// The profile lists only the edges that ran, as the upstream generator's does.
    HotEdges,
    /// Nor does it have the blocks that never ran.
    HotBlocks,
    /// The address maps have no successors.
    Derived,
    OldBinary,
    /// The old binary, and a profile without counts or hashes.
    Clusters,
}

const EVIDENCE: [Evidence; 6] = {
    use Evidence::*;
    [Hashes, HotEdges, HotBlocks, Derived, OldBinary, Clusters]
};

struct Drift {
    name: &'static str,
    program: fn(u64) -> Version,
    edits: &'static [Edit],
    /// Whether the edited version is the old one.
    is_undone: bool,
    /// In percent: the blocks that find their true partner, and the gain that is kept with counts and without.
    floors: [u32; 3],
}

const MIXED: &[Edit] = &[Version::rewrite, Version::add_if, Version::duplicate, Version::swap_arms];

const fn drift(name: &'static str, edits: &'static [Edit], floors: [u32; 3]) -> Drift {
    Drift { name, program: Version::usual, edits, is_undone: false, floors }
}

/// Nothing tells which way a new `if` goes, and a fresh profile knows, so with those half of the gain is lost.
const DRIFTS: &[Drift] = &[
    drift("operands", &[Version::change_operands, Version::rewrite], [98, 98, 98]),
    drift("rewritten", &[Version::rewrite, Version::rewrite, Version::rewrite], [98, 98, 98]),
    drift("arms swapped", &[Version::swap_arms, Version::swap_arms], [98, 93, 93]),
    drift("ifs added", &[Version::add_if], [94, 38, 38]),
    Drift { is_undone: true, ..drift("ifs removed", &[Version::add_if], [94, 91, 91]) },
    drift("loops added", &[Version::add_loop], [94, 91, 90]),
    drift("duplicated", &[Version::duplicate], [90, 95, 85]),
    drift("inlined", &[Version::inline], [93, 86, 44]),
    Drift { is_undone: true, ..drift("outlined", &[Version::inline], [92, 90, 54]) },
    drift("renamed", &[Version::rename, Version::rewrite], [88, 98, 98]),
    drift("mixed", MIXED, [88, 40, 35]),
    Drift { program: Version::repetitive, ..drift("repetitive", MIXED, [82, 40, 35]) },
    Drift {
        program: Version::interpreter,
        ..drift("interpreter", &[Version::rewrite, Version::add_if], [80, 40, 44])
    },
];

/// Sums over the seeds.
#[derive(Default)]
struct Tally {
    /// The blocks that ran and are still there: those that found their true partner, and all.
    partners: [usize; 2],
    /// The jumps that the matched layout saves, and that a fresh one does.
    saved: [i64; 2],
    overlap: f64,
    outputs: Vec<u8>,
}

/// A block in no cluster keeps its place among the others of its kind. Jump tables are left out, as no order helps them.
fn taken_jumps(profile: &Profile, program: &Program, truth: &Truth) -> i64 {
    let clusters: BTreeMap<&[u8], Vec<u32>> = (profile.functions.iter())
        .map(|lines| (lines.name(), lines.clusters.iter().flatten().map(|id| id.base).collect()))
        .collect();
    let falls = |name: &str, from: u32, to: u32| {
        let hot = clusters.get(name.as_bytes()).map_or(&[][..], Vec::as_slice);
        match hot.iter().position(|&block| block == from) {
            Some(place) => hot.get(place + 1) == Some(&to),
            None => (from + 1..).find(|block| !hot.contains(block)) == Some(to),
        }
    };
    let is_direct = |name: &str, from: u32| {
        program.functions.iter().any(|it| it.name == name && it.blocks[from as usize].successors.len() < 3)
    };
    let taken = truth.iter().filter(|((name, from, to), _)| {
        to.is_some_and(|to| is_direct(name, *from) && !falls(name, *from, to))
    });
    taken.map(|(_, &count)| count as i64).sum()
}

/// The sum over blocks of the smaller share.
fn overlap(a: &Truth, b: &Truth) -> f64 {
    let total =
        |counts: &Truth| counts.iter().filter(|it| it.0.2.is_none()).map(|it| *it.1 as f64).sum::<f64>();
    let (of_a, of_b) = (total(a), total(b));
    let smaller = |(key, &count)| Some((count as f64 / of_a).min(*b.get(key)? as f64 / of_b));
    a.iter().filter(|it| it.0.2.is_none()).filter_map(smaller).fold(0.0, |sum, share| sum + share)
}

fn stale_profile(mut profile: Profile, evidence: Evidence) -> Profile {
    for lines in &mut profile.functions {
        if matches!(evidence, Evidence::HotEdges | Evidence::HotBlocks) {
            lines.counts.iter_mut().for_each(|block| block.edges.retain(|edge| edge.1 > 0));
        }
        if evidence == Evidence::HotBlocks {
            lines.counts.retain(|block| block.count > 0);
            lines.hashes.retain(|hash| lines.counts.iter().any(|block| block.id.base == hash.0));
        } else if evidence == Evidence::Clusters {
            (lines.counts, lines.hashes) = Default::default();
        }
    }
    profile
}

fn partners(versions: [&Version; 2], truth: &Truth, matched: &Matched) -> [usize; 2] {
    let mut sums = [0; 2];
    for (index, function) in versions[0].program.functions.iter().enumerate() {
        let [old, new] = versions.map(|version| &version.tags[index]);
        let name = |version: &Version| Some(version.program.functions[index].name.as_bytes().into());
        let account = (matched.report.functions.iter())
            .find(|it| it.old_name == name(versions[0]) && it.new_name == name(versions[1]));
        let pairs: BTreeSet<_> = account.iter().flat_map(|it| it.blocks.iter().copied()).collect();
        for from in
            (0..old.len() as u32).filter(|&from| truth.contains_key(&(function.name.clone(), from, None)))
        {
            if let Some(to) = new.iter().position(|&tag| tag == old[from as usize]) {
                sums = [sums[0] + usize::from(pairs.contains(&(from, to as u32))), sums[1] + 1];
            }
        }
    }
    sums
}

fn measure(drift: &Drift) -> [Tally; EVIDENCE.len()] {
    let mut tallies: [Tally; _] = Default::default();
    for seed in 0..SEEDS {
        let first = (drift.program)(seed);
        let edited = first.edited(drift.edits);
        let versions = if drift.is_undone { [&edited, &first] } else { [&first, &edited] };
        let [old_run, new_run] = versions.map(|version| version.program.run(seed, BLOCKS_RUN));
        let recorded = [(0, &old_run), (1, &new_run)].map(|(side, run)| {
            profile(run, &Binary::open(&versions[side].program.to_elf(Features::ALL)).unwrap())
        });
        for (evidence, tally) in EVIDENCE.into_iter().zip(&mut tallies) {
            let features = Features { hashes: true, successors: evidence != Evidence::Derived };
            let files = versions.map(|version| version.program.to_elf(features));
            let [old, new] = files.each_ref().map(|file| Binary::open(file).unwrap());
            let mut matcher = Matcher::new(&new);
            matcher.old_binary = matches!(evidence, Evidence::OldBinary | Evidence::Clusters).then_some(&old);
            let matched = matcher.run(&stale_profile(recorded[0].clone(), evidence)).unwrap();

            let [right, all] = partners(versions, &old_run.truth, &matched);
            let [plain, ours, fresh] = [&Profile::default(), &matched.profile, &recorded[1]]
                .map(|profile| taken_jumps(profile, &versions[1].program, &new_run.truth));
            tally.partners = [tally.partners[0] + right, tally.partners[1] + all];
            tally.saved = [tally.saved[0] + plain - ours, tally.saved[1] + plain - fresh];
            tally.overlap += overlap(&counts_of(&matched.profile), &new_run.truth) / SEEDS as f64;
            tally.outputs.extend(matched.profile.to_bytes(Compiler::Clang22));
            tally.outputs.extend(matched.order.to_bytes());
            tally.outputs.extend(format!("{:?}{}", matched.report, matched.report).bytes());
        }
    }
    tallies
}

#[test]
fn each_kind_of_edit_is_recovered_from_with_each_kind_of_evidence() {
    let mut table = String::from("edit          evidence   partners    gain  overlap  outputs\n");
    let mut is_sound = true;
    for (drift, tallies) in DRIFTS.iter().zip(DRIFTS.par_iter().map(measure).collect::<Vec<_>>()) {
        for (evidence, Tally { partners, saved, overlap, outputs }) in EVIDENCE.iter().zip(tallies) {
            let partners = 100.0 * partners[0] as f64 / partners[1] as f64;
            let gain = 100.0 * saved[0] as f64 / saved[1] as f64;
            let least_gain = drift.floors[if *evidence == Evidence::Clusters { 2 } else { 1 }];
            is_sound &= partners >= drift.floors[0].into() && gain >= least_gain.into();
            let (name, evidence, overlap, outputs) =
                (drift.name, format!("{evidence:?}"), 100.0 * overlap, digest(outputs));
            _ = writeln!(table, "{name:14}{evidence:11}{partners:7.1}%{gain:7.1}%{overlap:8.1}%  {outputs}");
        }
    }
    assert!(is_sound, "below a floor:\n{table}");
    insta::assert_snapshot!("quality", table);
}
