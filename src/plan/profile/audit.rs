//! Holds the lines of a profile to each other, without the plan. It shares no logic with the writer.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::read::{BlockRecord, CopyRecord, Records, number};
use crate::limits::plan::CALL_DEPTH;
use crate::plan::counts::{bad_counts, product, sum};
use crate::plan::encode::{Class, check_cover};
use crate::plan::op::TrapKind;
use crate::{Place, Result};

fn agree(what: &str, stated: u64, derived: u64, line: Option<usize>) -> Result<()> {
    if stated == derived {
        return Ok(());
    }
    let error = bad_counts(format!("{what}: the profile has {stated}, but its other lines give {derived}"));
    Err(line.into_iter().fold(error, |error, line| error.at(Place::Text { line, column: 1 })))
}

fn add<K: Ord>(sums: &mut BTreeMap<K, u64>, key: K, count: u64) -> Result<()> {
    let total = sums.entry(key).or_default();
    sum([*total, count]).map(|more| *total = more)
}

/// How many of `count` frames got as far as the instruction at `index`.
fn reaching(count: u64, left: &BTreeMap<u64, u64>, index: u64) -> u64 {
    left.range(..index).fold(count, |count, (_, &frames)| count.saturating_sub(frames))
}

impl BlockRecord {
    pub(crate) fn reaching(&self, index: u64) -> u64 {
        reaching(self.count, &self.left, index)
    }
}

pub(super) fn audit(records: &Records) -> Result<()> {
    let audit = Audit::new(records)?;
    audit.flow()?;
    audit.chain_arms()?;
    audit.copies()?;
    audit.totals()?;
    audit.atoms()
}

struct Audit<'a> {
    records: &'a Records<'a>,
    /// The entry of the function that was run.
    start: u64,
    /// The label, index and kind.
    trap: Option<[u64; 3]>,
}

impl<'a> Audit<'a> {
    fn new(records: &'a Records) -> Result<Self> {
        let (mut function, mut start, mut trap, mut frames) = ("", None, None, 0);
        let trapped_in = records.trap.and_then(|(kind, site)| {
            let (function, rest) = site.split_once(':')?;
            let (block, index) = rest.split_once(':')?;
            Some(((function, block), number(index)?, kind as u64))
        });
        for (&label, block) in &records.blocks {
            function = block.entry_of.as_deref().unwrap_or(function);
            start = start.or((block.entry_of.as_deref() == Some(records.function)).then_some(label));
            frames = sum(block.left.values().copied().chain([frames]))?;
            if let Some((name, index, kind)) = trapped_in
                && block.left.contains_key(&index)
                && name == (function, &block.name)
            {
                trap = Some([label, index, kind]);
            }
        }
        if (records.trap.is_some(), frames > 0) != (trap.is_some(), trap.is_some())
            || frames > CALL_DEPTH as u64
        {
            return Err(bad_counts("the frames that are left do not fit the run's one outcome"));
        }
        Ok(Self { records, trap, start: start.ok_or_else(|| bad_counts("the function never starts"))? })
    }

    fn block(&self, label: u64) -> Option<&BlockRecord> {
        self.records.blocks.get(&label)
    }

    fn edge(&self, key: [u64; 2]) -> u64 {
        self.records.edges.get(&key).map_or(0, |edge| edge.count)
    }

    fn leaving(&self, label: u64) -> Result<u64> {
        sum(self.records.edges.range([label, 0]..=[label, u64::MAX]).map(|(_, edge)| edge.count))
    }

    fn flow(&self) -> Result<()> {
        let (arguments, entry) = (&self.records.arguments, &self.records.blocks[&self.start]);
        agree("the function's parameters", entry.values, arguments.len() as u64, Some(entry.line))?;
        agree(
            "their words",
            entry.words,
            arguments.iter().map(|ty| ty.words() as u64).sum(),
            Some(entry.line),
        )?;
        let mut arriving = BTreeMap::new();
        for (&[label, _], edge) in &self.records.edges {
            let is_sound = self.block(label).is_some()
                && self.block(edge.target).is_some_and(|to| to.entry_of.is_none());
            agree(
                "an edge between blocks that did not run",
                edge.count,
                if is_sound { edge.count } else { 0 },
                Some(edge.line),
            )?;
            add(&mut arriving, edge.target, edge.count)?;
        }
        for (&label, block) in &self.records.blocks {
            if block.entry_of.is_none() {
                agree(
                    "a block's entries",
                    block.count,
                    arriving.get(&label).copied().unwrap_or(0),
                    Some(block.line),
                )?;
            }
            let gone = sum(block.left.values().copied().chain([self.leaving(label)?, block.rets]))?;
            agree("a block's exits", block.count, gone, Some(block.line))?;
        }
        let mut joins = self.records.joins.iter();
        joins.try_for_each(|(&label, join)| {
            agree("a join's executions", join.executions, self.block(label).map_or(0, |it| it.count), None)
        })
    }

    fn chain_arms(&self) -> Result<()> {
        let mut sums = BTreeMap::new();
        // A branch that is counted by an edge is the test that ends that edge's chain.
        for atom in self.records.atoms.iter().filter(|atom| atom.site.starts_with("branch:")) {
            let start = atom.counter.strip_prefix("edge:").and_then(|edge| edge.split_once(':'));
            if let Some((Some(label), Some(arm))) = start.map(|(label, arm)| (number(label), number(arm))) {
                add(&mut sums, ("the arms of a chain", [label, arm]), 0)?;
            }
        }
        for (&[label, arm, test_arm], record) in &self.records.chain_arms {
            add(&mut sums, ("the arms of a chain", [label, arm]), record.count)?;
            add(&mut sums, ("the chains of an arm", [record.target, test_arm]), record.count)?;
            add(&mut sums, ("the chains of an arm", [record.target, test_arm ^ 1]), 0)?;
        }
        sums.into_iter().try_for_each(|((what, edge), total)| agree(what, total, self.edge(edge), None))
    }

    fn copies(&self) -> Result<()> {
        let (records, mut sums) = (self.records, BTreeMap::new());
        for copy in records.copies.values() {
            add(&mut sums, ("entries", [copy.label, 0]), copy.count)?;
            copy.arms
                .iter()
                .try_for_each(|(&arm, &count)| add(&mut sums, ("arm", [copy.label, arm]), count))?;
            copy.left
                .iter()
                .try_for_each(|(&index, &frames)| add(&mut sums, ("frames", [copy.label, index]), frames))?;
            if !copy.arms.is_empty() {
                agree(
                    "a copy's exits",
                    copy.count,
                    sum(copy.arms.values().chain(copy.left.values()).copied())?,
                    Some(copy.line),
                )?;
            }
            for (&index, &count) in &copy.calls {
                let reached = reaching(copy.count, &copy.left, index);
                let is_refused = self.trap == Some([copy.label, index, TrapKind::Depth as u64])
                    && count == reached.wrapping_sub(1);
                agree(
                    "a copy's call",
                    count,
                    reached - u64::from(is_refused && reached > 0),
                    Some(copy.line),
                )?;
            }
        }
        let mut expected: BTreeMap<_, _> =
            records.edges.iter().map(|(&key, edge)| (("arm", key), edge.count)).collect();
        for (&label, block) in &records.blocks {
            expected.insert(("entries", [label, 0]), block.count);
            expected.extend(block.left.iter().map(|(&index, &frames)| (("frames", [label, index]), frames)));
        }
        if sums.is_empty() || sums == expected {
            Ok(())
        } else {
            Err(bad_counts("the copies do not add up to their blocks and edges"))
        }
    }

    fn totals(&self) -> Result<()> {
        let records = self.records;
        let (mut enters, mut enter_values, mut insts, mut rets) = (0, 0, 0, 0);
        let (mut tails, mut branches, mut values, mut words) = (0, 0, 0, 0);
        for (&label, block) in &records.blocks {
            let (count, passed, width) =
                (block.count, product(block.count, block.values)?, product(block.count, block.words)?);
            match block.entry_of {
                Some(_) => (enters, enter_values) = (sum([enters, count])?, sum([enter_values, passed])?),
                None => (values, words) = (sum([values, passed])?, sum([words, width])?),
            }
            insts = sum([insts, product(block.reaching(block.size), block.size)?])?;
            for (&index, &frames) in &block.left {
                insts = sum([insts, product(frames, index + 1)?])?;
            }
            let edges = if block.is_tail { &mut tails } else { &mut branches };
            (*edges, rets) = (sum([*edges, self.leaving(label)?])?, sum([rets, block.rets])?);
        }
        let (charged, traps) = (sum([enters, insts, tails, branches, rets])?, self.trap.is_some().into());
        agree(
            "the step equation",
            records.steps,
            sum([charged, product(2, sum([enter_values, values])?)?])?,
            None,
        )?;
        let [gets, sets] = [5, 6].map(|position| records.totals[position]);
        let derived = [
            ("events", sum([charged, traps])?),
            ("tails", tails),
            ("branches", branches),
            ("edge values", values),
            ("edge words", words),
            ("gets", gets.min(insts)),
            ("sets", sets.min(insts.saturating_sub(gets))),
            ("traps", traps),
            ("static bytes", records.code_bytes),
            ("weighted bytes", sum(records.atoms.iter().map(|atom| atom.weight))?),
        ];
        derived
            .into_iter()
            .zip(records.totals)
            .try_for_each(|((what, derived), stated)| agree(what, stated, derived, None))
    }

    fn counter(&self, text: &str) -> Option<u64> {
        text.split('+').try_fold(0, |total: u64, term| total.checked_add(self.term(term)?))
    }

    fn term(&self, text: &str) -> Option<u64> {
        let of_copy = |copy, count: &dyn Fn(&CopyRecord) -> Option<u64>| {
            self.records.copies.get(&copy).and_then(count).unwrap_or(0)
        };
        let mut parts = text.split(':');
        let (kind, numbers) = (parts.next()?, parts.map(number).collect::<Option<Vec<u64>>>()?);
        let of_block = |label, count: &dyn Fn(&BlockRecord) -> u64| self.block(label).map_or(0, count);
        Some(match (kind, &numbers[..]) {
            ("never", []) => 0,
            ("trapped", []) => self.trap.is_some().into(),
            ("copy", &[copy, index]) => of_copy(copy, &|copy| Some(reaching(copy.count, &copy.left, index))),
            ("copyarm", &[copy, arm]) => of_copy(copy, &|copy| copy.arms.get(&arm).copied()),
            ("copycall", &[copy, index]) => of_copy(copy, &|copy| copy.calls.get(&index).copied()),
            ("start", &[label]) => (label == self.start).into(),
            ("finish", &[label]) => (label == self.start && self.trap.is_none()).into(),
            ("enter", &[label]) => of_block(label, &|block| block.count),
            ("inst", &[label, index]) => of_block(label, &|block| block.reaching(index)),
            ("edge", &[label, arm]) => self.edge([label, arm]),
            ("edges", &[label]) => of_block(label, &|block| block.reaching(block.size) - block.rets),
            ("ret", &[label]) => of_block(label, &|block| block.rets),
            ("trap", &[label, index, kind]) => (self.trap == Some([label, index, kind])).into(),
            ("chainarm", &[label, arm, test_arm]) => {
                self.records.chain_arms.get(&[label, arm, test_arm]).map_or(0, |record| record.count)
            }
            _ => return None,
        })
    }

    fn atoms(&self) -> Result<()> {
        let records = self.records;
        check_cover(records.atoms.iter().map(|atom| atom.span), records.code_bytes)?;
        let mut classes = Class::ALL.map(|class| (class, 0, 0)).to_vec();
        for atom in &records.atoms {
            let (bytes, place) = (atom.span.1 - atom.span.0, Place::Text { line: atom.line, column: 1 });
            let count = self
                .counter(atom.counter)
                .ok_or_else(|| bad_counts("the atom has no known counter").at(place))?;
            agree("an atom's count", atom.count, count, Some(atom.line))?;
            agree("an atom's weight", atom.weight, product(bytes, count)?, Some(atom.line))?;
            let (_, class_bytes, weight) = &mut classes[atom.class as usize];
            (*class_bytes, *weight) = (*class_bytes + bytes, sum([*weight, atom.weight])?);
        }
        classes.retain(|&(_, bytes, _)| bytes > 0);
        classes.sort_by_key(|&(class, _, weight)| (Reverse(weight), class.name()));
        if classes == records.classes {
            Ok(())
        } else {
            Err(bad_counts("the classes are not the sums of the atoms, in order"))
        }
    }
}
