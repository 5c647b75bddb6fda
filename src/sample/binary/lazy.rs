//! Finds single functions in an ExtBinary file through its index.

use std::cell::LazyCell;

use super::container::{Container, Lazy, Part};
use super::index::Index;
use super::sections::flag;
use crate::Result;
use crate::sample::function::{Function, Names};
use crate::sample::model::{Frame, Key, NameId};
use crate::sample::name::Name;
use crate::sample::tree::{Mark, Tree};
use crate::table::Table;

/// A file in which every section of records has an index.
pub(crate) struct LazyFile<'a> {
    pub container: Container<'a>,
    discriminator_mask: u32,
    contexts: Lazy<Table<Frame>>,
}

/// Where an index says that a record is.
#[derive(Clone, Copy)]
struct Address<'a> {
    part: &'a Part<'a>,
    index: &'a Index<'a>,
    offset: u64,
}

pub(crate) struct ListedContext<'a> {
    pub frames: &'a [Frame],
    pub key: Key,
    address: Address<'a>,
}

impl<'a> LazyFile<'a> {
    pub fn new(container: Container<'a>, discriminator_mask: u32) -> Result<Self> {
        let file = Self { container, discriminator_mask, contexts: Lazy::default() };
        file.parts(false).try_for_each(|(_, index)| index.check_frame(&file.container))?;
        Ok(file)
    }

    fn parts(&self, skip_flat: bool) -> impl Iterator<Item = (&Part<'a>, &Index<'a>)> {
        let parts = self.container.parts.iter();
        parts
            .filter(move |part| !(skip_flat && part.records.section.has(flag::FLAT)))
            .filter_map(|part| Some((part, part.index.as_ref()?)))
    }

    /// The function called `name` in a profile that is not context-sensitive.
    pub fn get(&self, name: Name, skip_flat: bool) -> Result<Option<Function<'_>>> {
        let (mut addresses, guid) = (Vec::new(), LazyCell::new(|| name.guid()));
        for (part, index) in self.parts(skip_flat) {
            addresses.extend(index.find(&self.container, name, &guid)?.map(|offset| Address {
                part,
                index,
                offset,
            }));
        }
        if addresses.is_empty() {
            return Ok(None);
        }
        let (table, bytes) = self.container.names()?;
        let is_wanted = |key: Key| {
            let found = table.get(bytes, NameId(key.0));
            found == name || found.guid() == *guid
        };
        self.decode(&addresses, is_wanted, || format!("{name:?}")).map(Some)
    }

    fn context_table(&self) -> Result<&Table<Frame>> {
        self.contexts.get(|| self.container.read_contexts())
    }

    /// The listed contexts of a context-sensitive profile, in the index's order.
    pub fn contexts(&self, skip_flat: bool) -> Result<Vec<ListedContext<'_>>> {
        let (contexts, mut entries) = (self.context_table()?, Vec::new());
        for (part, index) in self.parts(skip_flat) {
            index.read_list(contexts.len(), |key, offset| {
                entries.push(ListedContext {
                    frames: contexts.get(key.0),
                    key,
                    address: Address { part, index, offset },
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
        for &Address { part, index, offset } in addresses {
            let astray = |found: &str| index.bad_offset(&describe(), offset, found);
            let mut cursor = part.records.cursor()?;
            if offset >= cursor.rest().len() as u64 {
                return Err(astray("which is past their end"));
            }
            cursor.take(offset as usize)?;
            key = decoder
                .key(part, cursor.clone())
                .ok()
                .filter(|&key| is_wanted(key))
                .ok_or_else(|| astray("where its record does not start"))?;
            decoder.push(part, &mut cursor, &mut tree)?;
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
