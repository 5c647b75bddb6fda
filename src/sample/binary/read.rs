//! Reads a whole binary file, holding its index to its records.

use std::ops::Range;

use super::container::{Container, Part, Payload, RecordDecoder};
use super::hash_index::HashIndex;
use super::names::read_symbols;
use super::offsets::{bad_offset, read_list};
use super::sections::flag;
use crate::cursor::Cursor;
use crate::diagnostic::counted;
use crate::sample::contents::Contents;
use crate::sample::model::{Key, NameId};
use crate::sample::name::{Guid, Name};
use crate::sample::read::ReadOptions;
use crate::sample::store::{Packer, Record, Store};
use crate::sample::tree::Tree;
use crate::table::Table;
use crate::{Code, Diagnostic, Finding, Result, Source, parallel};

/// The file as it stands, in its own order and numbering, and what only the compiler would trip on.
pub(crate) fn read(
    container: &Container,
    source: Source,
    options: &ReadOptions,
) -> Result<(Contents, Vec<Finding>)> {
    container.summary()?;
    let mut contents = Contents {
        traits: options.adjust(container.traits),
        names: copy_names(container, source)?,
        contexts: container.contexts()?.clone(),
        ..Contents::default()
    };
    let reader = PartReader {
        decoder: container.decoder()?,
        mask: options.discriminator_mask(contents.traits),
        source,
    };
    let mut remarks = Vec::new();
    for part in &container.parts {
        let index = part.index.as_ref().filter(|_| !options.ignore_index);
        let entries =
            index.map(|index| read_entries(index, reader.decoder.keys)).transpose()?.unwrap_or_default();
        let store = reader.read(part, &entries)?;
        let unindexed = match index {
            Some(index) => verify(index, &entries, &store.records, &contents)?,
            None => store.records.clone(),
        };
        if container.table.is_some() {
            remarks.extend(not_indexed(part, &unindexed, &contents));
        }
        contents.store.append(store);
    }
    for spare in container.spare_indexes.iter().filter(|_| !options.ignore_index) {
        read_entries(spare, reader.decoder.keys)?;
    }
    for list in &container.symbols {
        list.parse(|cursor| read_symbols(cursor, &mut contents.symbols))?;
    }
    Ok((contents, remarks))
}

fn copy_names(container: &Container, source: Source) -> Result<Table<u8>> {
    let (table, bytes) = container.names()?;
    let mut names = Table::with_capacity(table.len(), bytes.len());
    for name in table.iter(bytes) {
        match name {
            Name::Text(text) => names.push(text),
            Name::Guid(guid) => names.push(&guid.stored()),
        };
    }
    container.names_section().inspect(|section| source.release(section.range()));
    Ok(names)
}

/// How an index names a function.
#[derive(Clone, Copy)]
enum Label {
    Key(Key),
    Guid(Guid),
}

/// The entries of either kind of index, by rising offset.
fn read_entries(index: &Payload, keys: usize) -> Result<Vec<(u64, Label)>> {
    let mut entries = Vec::new();
    if index.section.has(flag::OFFSETS_HASHED) {
        let table = HashIndex::open(index.bytes()?, index.region())?;
        entries.extend(table.entries()?.into_iter().map(|(guid, offset)| (offset.into(), Label::Guid(guid))));
    } else {
        read_list(index, keys, |key, offset| entries.push((offset, Label::Key(key))))?;
    }
    parallel::sort_by_key(&mut entries, |&(offset, _)| offset);
    Ok(entries)
}

struct PartReader<'a> {
    decoder: RecordDecoder<'a>,
    mask: u32,
    source: Source<'a>,
}

impl PartReader<'_> {
    /// Records do not state their length, so the index says where to share them out among threads.
    fn read(&self, part: &Part, entries: &[(u64, Label)]) -> Result<Store> {
        let bytes = part.records.bytes()?;
        let mut cuts = vec![0];
        for &(offset, _) in entries.iter().take_while(|(offset, _)| *offset < bytes.len() as u64) {
            if offset as usize >= cuts[cuts.len() - 1] + parallel::batch_bytes(bytes.len()) {
                cuts.push(offset as usize);
            }
        }
        cuts.push(bytes.len());
        let read_run = |run: Range<usize>| self.read_run(&part.records, run);
        match parallel::try_map(&cuts.array_windows().collect::<Vec<_>>(), |&&[start, end]| {
            read_run(start..end)
        }) {
            // The index may be what is wrong, so only a plain scan can place the blame.
            Err(_) if cuts.len() > 2 => read_run(0..bytes.len()).map(Store::from),
            packers => packers.map(Store::from_iter),
        }
    }

    fn read_run(&self, records: &Payload, run: Range<usize>) -> Result<Packer> {
        let mut cursor = Cursor::new(&records.bytes()?[..run.end], records.region());
        cursor.take(run.start)?;
        let (mut packer, mut tree) = (Packer::with_capacity(run.len() * 3 / 2), Tree::default());
        while !cursor.is_done() {
            let offset = cursor.position();
            tree.clear();
            let key = self.decoder.push(&mut cursor, &mut tree)?;
            self.decoder.finish(key, &mut tree, self.mask);
            packer.pack(key, offset, &tree);
        }
        records.region().start.inspect(|start| self.source.release(start + run.start..start + run.end));
        Ok(packer)
    }
}

/// Checks that each entry leads to its own function's record. Returns the records that none leads to.
fn verify(
    index: &Payload,
    entries: &[(u64, Label)],
    records: &[Record],
    contents: &Contents,
) -> Result<Vec<Record>> {
    let guids = if index.section.has(flag::OFFSETS_HASHED) {
        Guid::of_each(&records.iter().map(|record| contents.name(NameId(record.key.0))).collect::<Vec<_>>())
    } else {
        Vec::new()
    };
    let mut indexed = vec![false; records.len()];
    let mut position = 0;
    for &(offset, label) in entries {
        position += records[position..].iter().take_while(|record| (record.origin as u64) < offset).count();
        let record = records.get(position).filter(|record| record.origin as u64 == offset);
        let is_right = record.is_some_and(|record| match label {
            Label::Key(key) => key == record.key,
            Label::Guid(guid) => guid == guids[position],
        });
        if !is_right {
            let function = match label {
                Label::Key(key) => contents.describe(key),
                Label::Guid(guid) => format!("{:?}", Name::Guid(guid)),
            };
            let found = record.map_or("where no record starts".into(), |record| {
                format!("which holds {}", contents.describe(record.key))
            });
            return Err(bad_offset(index, &function, offset, &found));
        }
        indexed[position] = true;
    }
    Ok(records.iter().zip(indexed).filter(|(_, indexed)| !indexed).map(|(record, _)| *record).collect())
}

fn not_indexed(part: &Part, records: &[Record], contents: &Contents) -> Option<Finding> {
    let hottest = records.iter().max_by_key(|record| record.total)?;
    let message = format!(
        "the compiler would never load {}, such as {}: no function offset table before the records lists {}",
        counted(records.len(), "function"),
        contents.describe(hottest.key),
        if records.len() == 1 { "it" } else { "them" },
    );
    let place = part.records.region().place(hottest.origin);
    Some(
        Diagnostic::new(Code::NotIndexed, message)
            .at(place)
            .with_help("`profseal merge` rebuilds the index")
            .error(),
    )
}
