//! Finds single functions in an ExtBinary file through its index.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::container::{Container, Lazy, Part, Payload};
use super::hash_index::HashIndex;
use super::offsets::{bad_offset, read_list};
use super::sections::flag;
use crate::Result;
use crate::chains::Chains;
use crate::sample::function::{Function, Names};
use crate::sample::model::{Frame, Key, NameId};
use crate::sample::name::{Guid, Name};
use crate::sample::tree::{Mark, Tree};
use crate::table::Table;
use crate::zeroed::Zeroed;

/// A file in which every section of records has an index.
pub(crate) struct LazyFile<'a> {
    pub container: Container<'a>,
    discriminator_mask: u32,
    /// For each part with a list index, its offsets by key, plus one so that 0 can mean none.
    offsets: Vec<Lazy<Zeroed<u64>>>,
    contexts: Lazy<Table<Frame>>,
    by_stored_name: Lazy<NameFinder>,
    by_computed_guid: Lazy<(Vec<Guid>, NameFinder)>,
}

/// Where an index says that a record is.
#[derive(Clone, Copy)]
struct Address {
    part: usize,
    offset: u64,
}

pub(crate) struct ListedContext<'a> {
    pub frames: &'a [Frame],
    pub key: Key,
    address: Address,
}

impl<'a> LazyFile<'a> {
    pub fn new(container: Container<'a>, discriminator_mask: u32) -> Result<Self> {
        let offsets = container.parts.iter().map(|_| Lazy::default()).collect();
        let file = Self {
            container,
            discriminator_mask,
            offsets,
            contexts: Lazy::default(),
            by_stored_name: Lazy::default(),
            by_computed_guid: Lazy::default(),
        };
        for (_, _, index) in file.parts(false).filter(|(.., index)| index.section.has(flag::OFFSETS_HASHED)) {
            HashIndex::open(index.bytes()?, index.region())?;
        }
        Ok(file)
    }

    fn parts(&self, skip_flat: bool) -> impl Iterator<Item = (usize, &Part<'a>, &Payload<'a>)> {
        let parts = self.container.parts.iter().enumerate();
        parts
            .filter(move |(_, part)| !(skip_flat && part.records.section.has(flag::FLAT)))
            .filter_map(|(number, part)| Some((number, part, part.index.as_ref()?)))
    }

    /// The function called `name` in a profile that is not context-sensitive.
    pub fn get(&self, name: Name, skip_flat: bool) -> Result<Option<Function<'_>>> {
        let (mut addresses, mut guid) = (Vec::new(), None);
        for (part, _, index) in self.parts(skip_flat) {
            let offset = if index.section.has(flag::OFFSETS_HASHED) {
                let guid = *guid.get_or_insert_with(|| name.guid());
                HashIndex::open(index.bytes()?, index.region())?.get(guid)?.map(u64::from)
            } else {
                let offsets = self.listed_offsets(part, index)?;
                self.find_name(name)?.iter().find_map(|id| offsets[id.index()].checked_sub(1))
            };
            addresses.extend(offset.map(|offset| Address { part, offset }));
        }
        if addresses.is_empty() {
            return Ok(None);
        }
        let (table, bytes) = self.container.names()?;
        let is_wanted = |key: Key| {
            let found = table.get(bytes, NameId(key.0));
            found == name || found.guid() == guid.unwrap_or_else(|| name.guid())
        };
        self.decode(&addresses, is_wanted, || format!("{name:?}")).map(Some)
    }

    fn listed_offsets(&self, part: usize, index: &Payload) -> Result<&Zeroed<u64>> {
        self.offsets[part].get(|| {
            let mut offsets = Zeroed::new(self.container.key_count()?);
            let slots = &mut *offsets;
            read_list(index, slots.len(), |key, offset| slots[key.index()] = offset.saturating_add(1))?;
            Ok(offsets)
        })
    }

    /// The entries of the name table that are `name`: one, unless the table repeats itself.
    pub fn find_name(&self, name: Name) -> Result<Vec<NameId>> {
        let ((table, bytes), md5) = (self.container.names()?, self.container.traits.md5);
        if md5 || name.text().is_some() {
            let finder = self.by_stored_name.get(|| Ok(NameFinder::new(table.iter(bytes))))?;
            return Ok(finder.find(if md5 { name.guid().into() } else { name }, |id| table.get(bytes, id)));
        }
        let (guids, finder) = self.by_computed_guid.get(|| {
            let guids = Guid::of_batch(&table.iter(bytes).collect::<Vec<_>>());
            let finder = NameFinder::new(guids.iter().map(|&guid| guid.into()));
            Ok((guids, finder))
        })?;
        Ok(finder.find(name, |id| guids[id.index()].into()))
    }

    fn context_table(&self) -> Result<&Table<Frame>> {
        self.contexts.get(|| self.container.read_contexts())
    }

    /// The listed contexts of a context-sensitive profile, in the index's order.
    pub fn contexts(&self, skip_flat: bool) -> Result<Vec<ListedContext<'_>>> {
        let (contexts, mut entries) = (self.context_table()?, Vec::new());
        for (part, _, index) in self.parts(skip_flat) {
            read_list(index, contexts.len(), |key, offset| {
                entries.push(ListedContext {
                    frames: contexts.get(key.0),
                    key,
                    address: Address { part, offset },
                })
            })?;
        }
        Ok(entries)
    }

    pub fn context(&self, ListedContext { key, address, .. }: ListedContext) -> Result<Function<'_>> {
        self.decode(&[address], |found| found == key, || format!("context {}", key.0))
    }

    /// Decodes the records at `addresses`, of which there is at least one, as one function.
    fn decode(
        &self,
        addresses: &[Address],
        is_wanted: impl Fn(Key) -> bool,
        describe: impl Fn() -> String,
    ) -> Result<Function<'_>> {
        let decoder = self.container.decoder()?;
        let (mut tree, mut key) = (Tree::default(), Key(0));
        for &Address { part, offset } in addresses {
            let Part { records, index } = &self.container.parts[part];
            let astray =
                |found: &str| bad_offset(index.as_ref().unwrap_or(records), &describe(), offset, found);
            let mut cursor = records.cursor()?;
            if offset >= cursor.rest().len() as u64 {
                return Err(astray("which is past their end"));
            }
            cursor.take(offset as usize)?;
            key = decoder
                .key(cursor.clone())
                .ok()
                .filter(|&key| is_wanted(key))
                .ok_or_else(|| astray("where its record does not start"))?;
            decoder.push(&mut cursor, &mut tree)?;
        }
        decoder.finish(key, &mut tree, self.discriminator_mask);
        self.name_function(key, tree)
    }

    /// Gives a function its own names, numbered in their canonical order.
    fn name_function(&self, key: Key, mut tree: Tree) -> Result<Function<'_>> {
        let (table, bytes) = self.container.names()?;
        let mut frames = if self.container.traits.context_sensitive {
            self.context_table()?.get(key.0).to_vec()
        } else {
            Vec::new()
        };
        let mut leaf = frames.last().map_or(NameId(key.0), |frame| frame.name);
        let uses = tree
            .names_mut(Mark::default())
            .chain(frames.iter_mut().map(|frame| &mut frame.name))
            .chain([&mut leaf]);
        let mut uses: Vec<(Name, &mut NameId)> = uses.map(|id| (table.get(bytes, *id), id)).collect();
        uses.sort_unstable_by_key(|&(name, _)| name);
        let mut names = Vec::new();
        for same_name in uses.chunk_by_mut(|a, b| a.0 == b.0) {
            same_name.iter_mut().for_each(|(_, id)| **id = NameId(names.len() as u32));
            names.push(same_name[0].0);
        }
        tree.tidy_again();
        tree.root.name = leaf;
        Ok(Function { names: Names::Own(names), frames, tree })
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
