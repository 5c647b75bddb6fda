//! Pairs the functions of a profile with those of a binary.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::contents::{Contents, overlaps};
use super::shape::Shape;
use super::weights::content;
use crate::propeller::binary::{Binary, without_dots};
use crate::propeller::cluster::Function;
use crate::{Result, pairing};

/// By function of the profile, one of the binary.
pub(crate) struct Pairs {
    pub partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
    /// Functions that have alike names but are not paired, by side, with a number for each such group.
    groups: [HashMap<usize, usize>; 2],
}

impl Pairs {
    /// By exact name, as the compiler would. `m` lines decide between local functions of one name.
    pub fn exact(old: &[Function], binary: &Binary) -> Result<Self> {
        let is_taken = vec![false; binary.functions().len()];
        let mut pairs = Self { partners: vec![None; old.len()], is_taken, groups: Default::default() };
        let by_name = binary.by_name();
        let candidates = |function: &Function| function.names.iter().find_map(|name| by_name.get(&**name));
        let rivals = old.iter().filter(|function| function.module.is_some()).filter_map(candidates);
        let mut rivals: Vec<usize> = rivals.filter(|all| all.len() > 1).flatten().copied().collect();
        rivals.sort_unstable();
        rivals.dedup();
        let modules: HashMap<usize, _> = rivals.iter().copied().zip(binary.modules(&rivals)?).collect();
        for (index, function) in old.iter().enumerate() {
            let module = function.module.as_deref().map(without_dots);
            let is_in_module =
                |candidate: &&usize| module.is_some() && modules[*candidate].as_deref() == module;
            match candidates(function).map(|all| &all[..]) {
                Some(&[only]) => pairs.add(index, only),
                Some(several) => {
                    several.iter().find(is_in_module).into_iter().for_each(|&one| pairs.add(index, one))
                }
                None => {}
            }
        }
        Ok(pairs)
    }

    fn add(&mut self, old: usize, new: usize) {
        if self.partners[old].is_none() && !self.is_taken[new] {
            (self.partners[old], self.is_taken[new]) = (Some(new), true);
        }
    }

    fn orphans(&self) -> Vec<usize> {
        (0..self.partners.len()).filter(|&old| self.partners[old].is_none()).collect()
    }

    /// The binary's functions that have no partner.
    pub fn strangers(&self) -> Vec<usize> {
        (0..self.is_taken.len()).filter(|&new| !self.is_taken[new]).collect()
    }

    /// Pairs those whose names have changed in a way that builds are known to change them.
    pub fn by_spelling<'a>(&mut self, old_name: impl Fn(usize) -> &'a [u8], binary: &Binary) {
        let (orphans, strangers) = (self.orphans(), self.strangers());
        let old_names: Vec<&[u8]> = orphans.iter().map(|&old| old_name(old)).collect();
        let new_names: Vec<&[u8]> = strangers.iter().map(|&new| binary.functions()[new].names[0]).collect();
        let pairing = pairing::pair(&old_names, &new_names);
        pairing.pairs.iter().for_each(|&(old, new, _)| self.add(orphans[old], strangers[new]));
        for (group, (olds, news)) in pairing.ambiguous.iter().enumerate() {
            self.groups[0].extend(olds.iter().map(|&old| (orphans[old], group)));
            self.groups[1].extend(news.iter().map(|&new| (strangers[new], group)));
        }
    }

    /// Pairs the rest by the blocks that they have in common. `strangers` has those of the binary.
    pub(super) fn by_content(&mut self, old: &[Shape], strangers: &[Contents]) {
        let contents = |index: usize| Contents::new(index, old[index].blocks.iter());
        let orphans: Vec<Contents> = self.orphans().into_iter().map(contents).collect();
        let candidate = |(old, new, common): (&Contents, &Contents, f64)| {
            let group = |side: usize, contents: &Contents| self.groups[side].get(&contents.function);
            let is_namesake = group(0, old).is_some() && group(0, old) == group(1, new);
            let (least, prior) = content::RENAMED;
            let likeness = 2.0 * common / (old.mass + new.mass + prior) + f64::from(is_namesake);
            (likeness > least).then_some((Reverse(likeness.to_bits()), old.function, new.function))
        };
        let mut candidates: Vec<_> = overlaps(&orphans, strangers.iter()).filter_map(candidate).collect();
        candidates.sort_unstable();
        candidates.into_iter().for_each(|(_, old, new)| self.add(old, new));
    }
}
