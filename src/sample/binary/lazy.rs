//! Finds single functions in an ExtBinary file through its index.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::container::{Container, Lazy, Part, Payload};
use super::hash_index::HashIndex;
use super::offsets::{bad_offset, read_list};
use super::sections::flag;
use crate::Result;
use crate::sample::function::{Function, Names};
use crate::sample::model::{Frame, Key, NameId};
use crate::sample::name::{Guid, Name};
use crate::sample::tree::{Mark, Tree};

/// A file in which every section of records has an index.
pub(crate) struct LazyFile<'a> {
    pub container: Container<'a>,
    discriminator_mask: u32,
    /// The rest serves list indexes, which give offsets by key and so need a way from names to keys.
    offsets: Vec<Lazy<Vec<u64>>>,
    keys_by_name: Lazy<KeyFinder>,
    keys_by_guid: Lazy<(Vec<Guid>, KeyFinder)>,
}

/// Where an index says that a record is.
#[derive(Clone, Copy)]
struct Address {
    part: usize,
    offset: u64,
}

pub(crate) struct ListedContext<'a> {
    pub frames: &'a [Frame],
    key: Key,
    address: Address,
}

/// In a vector of offsets by key, which stores each plus one so that it can start as zero pages.
const UNLISTED: u64 = 0;

impl<'a> LazyFile<'a> {
    pub fn new(container: Container<'a>, discriminator_mask: u32) -> Result<Self> {
        let offsets = container.parts.iter().map(|_| Lazy::default()).collect();
        let file = Self {
            container,
            discriminator_mask,
            offsets,
            keys_by_name: Lazy::default(),
            keys_by_guid: Lazy::default(),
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
                self.find_name(name)?
                    .and_then(|ids| ids.map(|id| offsets[id.index()]).find(|&offset| offset != UNLISTED))
                    .map(|offset| offset - 1)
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

    fn listed_offsets(&self, part: usize, index: &Payload) -> Result<&Vec<u64>> {
        self.offsets[part].get(|| {
            let mut offsets = vec![UNLISTED; self.container.key_count()?];
            read_list(index, offsets.len(), |key, offset| offsets[key.index()] = offset.saturating_add(1))?;
            Ok(offsets)
        })
    }

    /// The entries of the name table that are `name`: one, unless the table repeats itself.
    pub fn find_name(&self, name: Name) -> Result<Option<impl Iterator<Item = NameId>>> {
        let (table, bytes) = self.container.names()?;
        let stored = |id: u32| table.get(bytes, NameId(id));
        let (finder, first) = if self.container.traits.md5 || name.text().is_some() {
            let finder = self.keys_by_name.get(|| Ok(KeyFinder::new(table.len(), stored)))?;
            (finder, finder.find(if self.container.traits.md5 { name.guid().into() } else { name }, stored))
        } else {
            let (guids, finder) = self.keys_by_guid.get(|| {
                let guids = Guid::of_batch(&table.iter(bytes).collect::<Vec<_>>());
                let finder = KeyFinder::new(guids.len(), |id| guids[id as usize].into());
                Ok((guids, finder))
            })?;
            (finder, finder.find(name, |id| guids[id as usize].into()))
        };
        Ok(first.map(|first| finder.with_repeats(first).map(NameId)))
    }

    /// The listed contexts of a context-sensitive profile, in the index's order.
    pub fn contexts(&self, skip_flat: bool) -> Result<Vec<ListedContext<'_>>> {
        let (contexts, mut entries) = (self.container.contexts()?, Vec::new());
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
            self.container.contexts()?.get(key.0).to_vec()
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
struct KeyFinder {
    ids: HashTable<u32>,
    /// Pairs of a name's first number and a later one, sorted. A sound table has none.
    repeats: Vec<(u32, u32)>,
    hasher: RandomState,
}

impl KeyFinder {
    fn new<'n>(count: usize, name: impl Fn(u32) -> Name<'n>) -> Self {
        let (mut ids, mut repeats, hasher) =
            (HashTable::with_capacity(count), Vec::new(), RandomState::default());
        for id in 0..count as u32 {
            let new = name(id);
            match ids.entry(
                hasher.hash_one(new),
                |&other| name(other) == new,
                |&other| hasher.hash_one(name(other)),
            ) {
                Entry::Occupied(first) => repeats.push((*first.get(), id)),
                Entry::Vacant(slot) => _ = slot.insert(id),
            }
        }
        repeats.sort_unstable();
        Self { ids, repeats, hasher }
    }

    fn find<'n>(&self, wanted: Name, name: impl Fn(u32) -> Name<'n>) -> Option<u32> {
        self.ids.find(self.hasher.hash_one(wanted), |&id| name(id) == wanted).copied()
    }

    fn with_repeats(&self, first: u32) -> impl Iterator<Item = u32> {
        let repeats = &self.repeats[self.repeats.partition_point(|pair| pair.0 < first)..];
        [first].into_iter().chain(repeats.iter().take_while(move |pair| pair.0 == first).map(|pair| pair.1))
    }
}
