//! Finds names in a file's name table, which is in no order that a reader may rely on.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::container::{Container, Lazy};
use crate::Result;
use crate::chains::Chains;
use crate::sample::model::NameId;
use crate::sample::name::{Guid, Name};

#[derive(Default)]
pub(super) struct Finders {
    by_stored_name: Lazy<NameFinder>,
    by_computed_guid: Lazy<(Vec<Guid>, NameFinder)>,
}

impl Container<'_> {
    /// The entries of the name table that are `name`: one, unless the table repeats itself.
    pub fn find_name(&self, name: Name) -> Result<Vec<NameId>> {
        let ((table, bytes), md5) = (self.names()?, self.traits.md5);
        if md5 || name.text().is_some() {
            let finder = self.finders.by_stored_name.get(|| Ok(NameFinder::new(table.iter(bytes))))?;
            return Ok(finder.find(if md5 { name.guid().into() } else { name }, |id| table.get(bytes, id)));
        }
        let (guids, finder) = self.finders.by_computed_guid.get(|| {
            let guids = Guid::of_batch(&table.iter(bytes).collect::<Vec<_>>());
            let finder = NameFinder::new(guids.iter().map(|&guid| guid.into()));
            Ok((guids, finder))
        })?;
        Ok(finder.find(name, |id| guids[id.index()].into()))
    }
}

/// A hash index over names that are stored elsewhere.
struct NameFinder {
    ids: Chains,
    hasher: RandomState,
}

impl NameFinder {
    fn new<'n>(names: impl ExactSizeIterator<Item = Name<'n>>) -> Self {
        let ids = Chains::new((names.len() / 4).next_power_of_two(), names.len());
        let mut finder = Self { ids, hasher: RandomState::default() };
        let mut names = names.zip(0..);
        // Hashing a group first leaves a loop so short that its cache misses overlap.
        let mut group = Vec::new();
        loop {
            group.extend(names.by_ref().take(256).map(|(name, id)| (finder.hash(name), id)));
            if group.is_empty() {
                return finder;
            }
            group.drain(..).for_each(|(hash, id)| finder.ids.push_front(hash, id));
        }
    }

    #[inline]
    fn hash(&self, name: Name) -> u64 {
        match name {
            Name::Guid(guid) => self.hasher.hash_one(guid),
            Name::Text(text) => self.hasher.hash_one(text),
        }
    }

    fn find<'n>(&self, wanted: Name, name: impl Fn(NameId) -> Name<'n>) -> Vec<NameId> {
        self.ids.chain(self.hash(wanted)).map(NameId).filter(|&id| name(id) == wanted).collect()
    }
}
