//! The lines of a profile. `docs/plan-profile.md` describes them, and they are frozen.

use std::cmp::Reverse;
use std::fmt::{self, Display, Write};

use super::measure::Measurement;
use super::{HEADER, NO_JOINS, Profile, seal};
use crate::Result;
use crate::plan::counts::{product, sum};
use crate::plan::encode::{Atom, Class, Copies, Counter, EventSite};
use crate::plan::model::{EdgeId, Label, Plan, Site, Terminator};
use crate::plan::op::Op;

/// Writing to a string cannot fail.
macro_rules! line {
    ($text:expr, $($format:tt)*) => { _ = writeln!($text, $($format)*) };
}

impl Measurement<'_> {
    /// The sealed profile, unless anything about the counts or the code fails its check.
    pub fn profile(&self) -> Result<Profile> {
        self.check()?;
        let (encoding, plan, mut text) = (&self.encoding, self.encoding.plan, String::new());
        line!(text, "{HEADER}\nplan {}\nfunction {}", plan.digest(), plan[self.function].name);
        text += &encoding.identity();
        self.arguments.iter().for_each(|(ty, identity)| line!(text, "arg {ty} {identity}"));
        text += &self.outcome.lines(plan, false).to_string();
        let classes = self.classes()?;
        let weighted = sum(classes.iter().map(|&(.., weight)| weight))?;
        line!(
            text,
            "totals {} {} {weighted}",
            self.totals()?.map(|total| total.to_string()).join(" "),
            encoding.code().len()
        );
        self.write_counts(&mut text);
        for atom @ Atom { site, class, counter, start, end } in encoding.atoms() {
            let (site, counter) = (spelled_site(plan, *site), spelled_counter(plan, counter));
            line!(
                text,
                "atom {start} {end} {class} {site} {counter} {} {}",
                self.count(atom)?,
                self.weight(atom)?
            );
        }
        classes.iter().for_each(|(class, bytes, weight)| line!(text, "class {class} {bytes} {weight}"));
        if self.joins.is_none() {
            line!(text, "{NO_JOINS}");
        }
        for join in self.joins.iter().flatten() {
            let name = &plan[join.label].name;
            line!(
                text,
                "join {} {name} {} {} {}",
                join.label,
                join.verdict,
                join.executions,
                join.exposed_accesses
            );
        }
        text += &format!("seal {}\n", seal(&text));
        Profile::read(text)
    }

    /// An atom's length times its count. It ranks structure, and is no measure of time.
    pub fn weight(&self, atom: &Atom) -> Result<u64> {
        product((atom.end - atom.start) as u64, self.count(atom)?)
    }

    /// Each class that has code, with its bytes and its weight: by falling weight, and then by name.
    pub fn classes(&self) -> Result<Vec<(Class, u64, u64)>> {
        let mut classes = Class::ALL.map(|class| (class, 0, 0)).to_vec();
        for atom in self.encoding.atoms() {
            let (_, bytes, weight) = &mut classes[atom.class as usize];
            (*bytes, *weight) =
                (*bytes + (atom.end - atom.start) as u64, sum([*weight, self.weight(atom)?])?);
        }
        classes.retain(|&(_, bytes, _)| bytes > 0);
        classes.sort_by_key(|&(class, _, weight)| (Reverse(weight), class.name()));
        Ok(classes)
    }

    /// Events, tails, branches, edge values, edge words, gets, sets and traps.
    fn totals(&self) -> Result<[u64; 8]> {
        let (plan, counts) = (self.encoding.plan, &self.counts);
        let over_edges = |each: &dyn Fn(Label, Label) -> usize| {
            plan.edges.iter().try_fold(0, |total, (id, edge)| {
                sum([total, product(counts.edges[id], each(edge.label, edge.target) as u64)?])
            })
        };
        let runs =
            |op| sum(plan.insts.iter().filter(|(_, inst)| inst.op == op).map(|(site, _)| counts.insts[site]));
        let traps = counts.traps.len() as u64;
        let all = counts
            .enters
            .values()
            .chain(counts.insts.values())
            .chain(counts.edges.values())
            .chain(counts.rets.values());
        Ok([
            sum(all.copied().chain([traps]))?,
            over_edges(&|from, _| (plan[from].terminator == Terminator::Tail).into())?,
            over_edges(&|from, _| (plan[from].terminator != Terminator::Tail).into())?,
            over_edges(&|_, to| plan[to].params.len())?,
            over_edges(&|_, to| plan[to].homes.len())?,
            runs(Op::Get)?,
            runs(Op::Set)?,
            traps,
        ])
    }

    fn write_counts(&self, text: &mut String) {
        let (plan, counts) = (self.encoding.plan, &self.counts);
        let mut frames = counts.frames.clone();
        frames.sort_unstable();
        let hashes = plan.block_hashes();
        for (label, &count) in self.guide.blocks.iter().filter(|&(_, &count)| count > 0) {
            let (block, function) = (&plan[label], &plan[plan[label].function]);
            let (name, values, words) = match plan.is_entry(label) {
                true => (plan.full_name(label), function.params.len(), function.param_words),
                false => (block.name.to_string(), block.params.len(), block.homes.len()),
            };
            let (hash, terminator, size, rets) =
                (hashes[label], block.terminator.name(), block.sites.len(), counts.rets[label]);
            let [start, end] = [block.sites.start, block.sites.end]
                .map(|bound| frames.partition_point(|&site| site < bound));
            let frames = spelled_frames(plan, &frames[start..end]);
            line!(
                text,
                "block {label} {count} {name} {hash:016x} {terminator} {size} {values} {words} {rets}{frames}"
            );
        }
        for (edge, count) in counts.edges.iter().filter(|&(_, &count)| count > 0) {
            line!(text, "edge {} {} {count} {}", plan[edge].label, plan.arm_of(edge), plan[edge].target);
        }
        if let Copies::Blocks(unfolding) = &self.encoding.copies {
            for (copy, counts) in self.copies.iter().filter(|(_, counts)| counts.entries > 0) {
                let label = unfolding.copies[copy].label;
                line!(text, "copy {copy} {} {label}{}", counts.entries, spelled_frames(plan, &counts.left));
                for (arm, count) in counts.arms.iter().enumerate().filter(|&(_, &count)| count > 0) {
                    line!(text, "copyarm {copy} {arm} {count}");
                }
                for &(site, count) in counts.calls.iter().filter(|&&(_, count)| count > 0) {
                    line!(text, "copycall {copy} {} {count}", plan.index_of(site));
                }
            }
        }
        if let Copies::Tests(tests) = &self.encoding.copies {
            for (edge, test) in tests.iter().filter_map(|(edge, &test)| Some((edge, test?))) {
                for (arm, count) in
                    self.chain_arms[edge].into_iter().enumerate().filter(|&(_, count)| count > 0)
                {
                    line!(text, "chainarm {} {} {count} {test} {arm}", plan[edge].label, plan.arm_of(edge));
                }
            }
        }
    }
}

/// Each index, with how many frames were left there.
fn spelled_frames(plan: &Plan, frames: &[Site]) -> String {
    let mut frames = frames.to_vec();
    frames.sort_unstable();
    frames.chunk_by(Site::eq).map(|same| format!(" {} {}", plan.index_of(same[0]), same.len())).collect()
}

fn inst(plan: &Plan, site: Site) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{}:{}", plan[site].label, plan.index_of(site)))
}

fn edge(plan: &Plan, edge: EdgeId) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{}:{}", plan[edge].label, plan.arm_of(edge)))
}

fn spelled_site(plan: &Plan, site: EventSite) -> impl Display {
    fmt::from_fn(move |f| match site {
        EventSite::Enter(function) => write!(f, "enter:{}", plan[function].entry()),
        EventSite::Inst(site) => write!(f, "inst:{}", inst(plan, site)),
        EventSite::Branch(label) => write!(f, "branch:{label}"),
        EventSite::Edge(id) => write!(f, "edge:{}", edge(plan, id)),
        EventSite::Ret(label) => write!(f, "ret:{label}"),
        EventSite::Trap(site) => write!(f, "trap:{}", inst(plan, site)),
    })
}

fn spelled_counter(plan: &Plan, counter: &Counter) -> impl Display {
    fmt::from_fn(move |f| match *counter {
        Counter::Never => f.write_str("never"),
        Counter::Start(function) => write!(f, "start:{}", plan[function].entry()),
        Counter::Finish(function) => write!(f, "finish:{}", plan[function].entry()),
        Counter::Enter(function) => write!(f, "enter:{}", plan[function].entry()),
        Counter::Inst(site) => write!(f, "inst:{}", inst(plan, site)),
        Counter::Edge(id) => write!(f, "edge:{}", edge(plan, id)),
        Counter::Edges(label) => write!(f, "edges:{label}"),
        Counter::Ret(label) => write!(f, "ret:{label}"),
        Counter::Trap(trap) => write!(f, "trap:{}:{}", inst(plan, trap.site), trap.kind as u8),
        Counter::Trapped => f.write_str("trapped"),
        Counter::Copy(copy, index) => write!(f, "copy:{copy}:{index}"),
        Counter::CopyArm(copy, arm) => write!(f, "copyarm:{copy}:{arm}"),
        Counter::CopyCall(copy, index) => write!(f, "copycall:{copy}:{index}"),
        Counter::Sum(ref terms) => {
            let terms: Vec<String> =
                terms.iter().map(|term| spelled_counter(plan, term).to_string()).collect();
            f.write_str(&terms.join("+"))
        }
        Counter::ChainArm(id, arm) => write!(f, "chainarm:{}:{arm}", edge(plan, id)),
    })
}
