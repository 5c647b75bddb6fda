//! Reads a whole binary file, holding its index to its records.

use std::ops::Range;

use super::container::{Container, Part};
use super::decoder::RecordDecoder;
use super::index::{Index, Label};
use super::sections::{Section, SectionTable, flag};
use crate::cursor::Cursor;
use crate::diagnostic::counted;
use crate::sample::contents::Contents;
use crate::sample::model::NameId;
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
    let summary = container.summary()?;
    let mut contents = Contents {
        traits: options.adjust(container.traits),
        names: copy_names(container, source)?,
        contexts: container.read_contexts()?,
        ..Contents::default()
    };
    let reader = PartReader {
        decoder: container.decoder()?,
        mask: options.discriminator_mask(contents.traits),
        source,
    };
    if !options.ignore_index {
        container.check_name_order()?;
    }
    let mut remarks = Vec::new();
    for part in &container.parts {
        let index = part.index.as_ref();
        let entries = index.map(|index| read_entries(index, container)).transpose()?.unwrap_or_default();
        let store = reader.read(part, &entries)?;
        let unindexed = match index {
            Some(index) => verify(index, &entries, &store.records, &contents)?,
            None => store.records.clone(),
        };
        if container.table.is_some() {
            remarks.extend(not_indexed(part, &unindexed, &contents));
        }
        remarks.extend(index.and_then(|index| listed_twice(index, &entries)));
        // Raw binary has no sizes, so only its summary shows a cut between two records.
        if let Some(stated) =
            summary.as_ref().map(|summary| summary.num_functions).filter(|_| container.table.is_none())
            && stated > store.records.len() as u64
        {
            let mut end = part.records.cursor()?;
            end.take(end.rest().len())?;
            return Err(end.truncated(&format!(
                "{} as the summary says, not {}",
                counted(stated, "function"),
                store.records.len()
            )));
        }
        contents.store.append(store);
    }
    for spare in &container.spare_indexes {
        read_entries(spare, container)?;
    }
    contents.symbols = container.read_symbols()?;
    contents.left_behind = unknown_sections(container, contents.store.records.is_empty())?;
    contents.left_behind.extend(reader.decoder.skipped_blocks.get().map(|()| {
        Diagnostic::new(
            Code::UnknownSection,
            "the compiler and profseal skip the records' blocks of unknown type",
        )
    }));
    contents.left_behind.extend(container.is_slice().then(|| {
        let message =
            "this is a slice, which has the summary of a larger profile; a merge does not keep that";
        Diagnostic::new(Code::BadSummary, message).with_help("use it only for the module that it was cut for")
    }));
    contents.stated_summary = summary;
    Ok((contents, remarks))
}

/// Warnings about the sections that readers skip, or an error if there is nothing else.
fn unknown_sections(container: &Container, is_empty: bool) -> Result<Vec<Diagnostic>> {
    let sections =
        container.table.iter().flat_map(SectionTable::filled).filter(|section| !section.kind.is_known());
    let skipped = |section: Section| {
        let what =
            format!("this section of unknown type {} and {}", section.kind.0, counted(section.size, "byte"));
        if is_empty {
            let error = Diagnostic::new(
                Code::NoSamples,
                format!("the profile has no functions; any samples are in {what}, which the compiler skips"),
            );
            return Err(error
                .at(section.place())
                .with_help("write the file with a tool that matches the compiler"));
        }
        Ok(Diagnostic::new(Code::UnknownSection, format!("the compiler and profseal skip {what}"))
            .at(section.place()))
    };
    sections.map(skipped).collect()
}

fn listed_twice(index: &Index, entries: &[(u64, Label)]) -> Option<Finding> {
    let [(offset, _), _] = entries.array_windows().find(|[a, b]| a.0 == b.0)?;
    let diagnostic = Diagnostic::new(
        Code::DuplicateFunction,
        format!("the index lists the record at offset {offset} more than once"),
    );
    Some(
        diagnostic.at(index.payload.section.place()).with_help("`profseal merge` rebuilds the index").error(),
    )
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

/// The entries of `index`, by rising offset.
fn read_entries(index: &Index, container: &Container) -> Result<Vec<(u64, Label)>> {
    let mut entries = index.entries(container)?;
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
        let read_run = |run: Range<usize>| self.read_run(part, run);
        match parallel::try_map(&cuts.array_windows().collect::<Vec<_>>(), |&&[start, end]| {
            read_run(start..end)
        }) {
            // The index may be what is wrong, so only a plain scan can place the blame.
            Err(_) if cuts.len() > 2 => read_run(0..bytes.len()).map(Store::from),
            packers => packers.map(Store::from_iter),
        }
    }

    fn read_run(&self, part: &Part, run: Range<usize>) -> Result<Packer> {
        let records = &part.records;
        let mut cursor = Cursor::new(&records.bytes()?[..run.end], records.region());
        cursor.take(run.start)?;
        let (mut packer, mut tree) = (Packer::with_capacity(run.len() * 3 / 2), Tree::default());
        while !cursor.is_done() {
            let offset = cursor.position();
            tree.clear();
            let key = self.decoder.push(part, &mut cursor, &mut tree)?;
            self.decoder.finish(key, &mut tree, self.mask);
            packer.pack(key, offset, &tree);
        }
        records.region().start.inspect(|start| self.source.release(start + run.start..start + run.end));
        Ok(packer)
    }
}

/// Checks that each entry leads to its own function's record. Returns the records that none leads to.
fn verify(
    index: &Index,
    entries: &[(u64, Label)],
    records: &[Record],
    contents: &Contents,
) -> Result<Vec<Record>> {
    let guids = if index.payload.section.has(flag::OFFSETS_HASHED) {
        Guid::of_each(&records.iter().map(|record| contents.name(NameId(record.key.0))).collect::<Vec<_>>())
    } else {
        Vec::new()
    };
    let mut indexed = vec![false; records.len()];
    let mut position = 0;
    for &(offset, label) in entries {
        position += records[position..].iter().take_while(|record| (record.offset as u64) < offset).count();
        let record = records.get(position).filter(|record| record.offset as u64 == offset);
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
            return Err(index.bad_offset(&function, offset, &found));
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
    let place = part.records.region().place(hottest.offset);
    Some(
        Diagnostic::new(Code::NotIndexed, message)
            .at(place)
            .with_help("`profseal merge` rebuilds the index")
            .error(),
    )
}
