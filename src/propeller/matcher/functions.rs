//! Pairs the functions of a profile with those of a binary.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::contents::{Contents, overlaps};
use super::shape::Shape;
use super::weights::content;
use crate::propeller::binary::Binary;
use crate::propeller::cluster::Function;
use crate::propeller::resolve::{Resolved, resolve};
use crate::{Result, pairing};

/// By function of the profile, one of the binary.
pub(super) struct Pairs {
    pub partners: Vec<Option<usize>>,
    /// Further partners, which were only aliases when the profile was made.
    pub unfolded: Vec<(usize, usize)>,
    is_taken: Vec<bool>,
    /// Functions that have alike names but are not paired, by side, with a number for each such group.
    groups: [HashMap<usize, usize>; 2],
}

impl Pairs {
    /// By exact name, as the compiler would.
    pub fn exact(old: &[Function], binary: &Binary) -> Result<Self> {
        let is_taken = vec![false; binary.functions().len()];
        let mut pairs = Self {
            partners: vec![None; old.len()],
            unfolded: Vec::new(),
            is_taken,
            groups: Default::default(),
        };
        for (old, resolved) in resolve(old, binary)?.into_iter().enumerate() {
            for new in
                resolved.into_iter().filter(|it| matches!(it, Resolved::Function(_))).map(Resolved::index)
            {
                if pairs.partners[old].is_some() && !std::mem::replace(&mut pairs.is_taken[new], true) {
                    pairs.unfolded.push((old, new));
                }
                pairs.add(old, new);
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
    pub fn by_content(&mut self, old: &[Shape], strangers: &[Contents]) {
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
