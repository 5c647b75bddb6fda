//! The pass before writing: a file's tables hold only what its records use, and come first.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::eytzinger::arrange;
use super::names::Parts;
use crate::sample::model::{Frame, Key, NameId};
use crate::sample::name::{Guid, Name};
use crate::sample::profile::Profile;
use crate::sample::read::Format;
use crate::sample::summary::{CUTOFFS, Summary, Survey};
use crate::sample::write::WriteOptions;
use crate::{Code, Diagnostic, Result, parallel};

pub(super) struct Usage<'a> {
    pub summary: Summary,
    /// The file's name table, and the index in it of each of the profile's names that is used.
    pub names: Vec<Name<'a>>,
    pub name_indices: Vec<u32>,
    /// The lengths of the name table's parts, if it is in Eytzinger order.
    pub name_parts: Option<Parts<usize>>,
    /// The file's context table, and likewise. Both are empty unless the profile is context-sensitive.
    pub contexts: Vec<&'a [Frame]>,
    context_indices: Vec<u32>,
    pub has_unique_suffixes: bool,
    pub has_vtables: bool,
    pub has_attributes: bool,
    pub has_inlinee_metadata: bool,
}

impl Usage<'_> {
    pub fn renumbers_names(&self) -> bool {
        self.name_parts.is_some() || self.names.len() != self.name_indices.len()
    }

    /// Makes the names GUIDs in Eytzinger order. `part_of` says where each of the profile's names belongs.
    fn arrange_names(&mut self, part_of: impl Iterator<Item = Option<usize>>) -> Result<()> {
        let guids = Guid::of_each(&self.names);
        let mut parts = Parts::<Vec<(Guid, usize)>>::default();
        for (id, part) in part_of.enumerate().filter_map(|(id, part)| Some((id, part?))) {
            parts[part].push((guids[self.name_indices[id] as usize], id));
        }
        parts.iter_mut().for_each(|part| parallel::sort_by_key(part, |&(guid, _)| guid));
        // A stable sort merges the sorted runs.
        let mut all: Vec<Guid> = parts.iter().flatten().map(|&(guid, _)| guid).collect();
        all.sort();
        if let Some([guid, _]) = all.array_windows().find(|[a, b]| a == b) {
            let message = format!("an Eytzinger table cannot hold two names with the GUID {guid}");
            return Err(
                Diagnostic::new(Code::Unwritable, message).with_help("leave out --md5-indexed-tables")
            );
        }
        for (index, (guid, id)) in parts.iter().flat_map(|part| arrange(part)).enumerate() {
            (self.names[index], self.name_indices[id]) = (guid.into(), index as u32);
        }
        self.name_parts = Some(parts.map(|part| part.len()));
        Ok(())
    }

    pub fn key_index(&self, key: Key) -> Key {
        Key(if self.contexts.is_empty() {
            self.name_indices[key.index()]
        } else {
            self.context_indices[key.index()]
        })
    }
}

/// A flag that many threads may raise without fighting over its cache line.
#[derive(Default)]
struct Seen(AtomicBool);

impl Seen {
    #[inline]
    fn set_if(&self, condition: bool) {
        if condition && !self.get() {
            self.0.store(true, Relaxed);
        }
    }

    fn get(&self) -> bool {
        self.0.load(Relaxed)
    }
}

fn unseen(count: usize) -> Vec<Seen> {
    (0..count).map(|_| Seen::default()).collect()
}

/// With `keep_all_names`, the name table has even those that no record uses.
pub(super) fn survey<'a>(
    profile: &'a Profile,
    options: &WriteOptions,
    keep_all_names: bool,
) -> Result<Usage<'a>> {
    let (contents, with_vtables) = (&profile.contents, options.format != Format::RawBinary);
    let used_names = unseen(contents.names.len());
    // By key, for the main and for the flat section of records.
    let in_section = options.eytzinger_tables.then(|| [(); 2].map(|()| unseen(contents.names.len())));
    let mark = |name: NameId| used_names[name.index()].set_if(true);
    let [has_attributes, has_inlinee_metadata] = <[Seen; 2]>::default();
    let Survey { summary, has_vtables, may_have_long_line } =
        profile.survey(&CUTOFFS, options.grouping, |key, tree| {
            tree.inlinees.iter().for_each(|inlinee| mark(inlinee.name));
            tree.calls.iter().for_each(|call| mark(call.name));
            tree.vtables.iter().filter(|_| with_vtables).for_each(|vtable| mark(vtable.name));
            has_attributes.set_if(
                tree.inlinees
                    .iter()
                    .chain([&tree.root])
                    .any(|node| node.attributes.unwrap_or_default().0 != 0),
            );
            has_inlinee_metadata.set_if(
                tree.inlinees.iter().any(|node| {
                    node.checksum.unwrap_or(0) != 0 || node.attributes.unwrap_or_default().0 != 0
                }),
            );
            if let Some(in_section) = &in_section {
                in_section[usize::from(options.split_layout && tree.inlinees.is_empty())][key.index()]
                    .set_if(true);
            }
        });
    let mut used_contexts = vec![false; contents.contexts.len()];
    for record in profile.records() {
        mark(contents.leaf(record.key));
        for frame in contents.frames(record.key) {
            mark(frame.name);
            used_contexts[record.key.index()] = true;
        }
    }
    if may_have_long_line && let Some(problem) = profile.find_long_line() {
        return Err(Diagnostic::new(
            Code::Unwritable,
            format!("LLVM could not read the file back: {problem}"),
        )
        .with_help("use --text"));
    }
    let (names, name_indices) =
        compact(contents.all_names(), used_names.iter().map(|used| used.get() || keep_all_names));
    let (contexts, context_indices) = compact(contents.contexts.iter(), used_contexts);
    let mut usage = Usage {
        summary,
        has_unique_suffixes: names.iter().any(|name| name.has_unique_suffix()),
        names,
        name_indices,
        name_parts: None,
        contexts,
        context_indices,
        has_vtables,
        has_attributes: has_attributes.get(),
        has_inlinee_metadata: has_inlinee_metadata.get(),
    };
    if let Some([main, flat]) = &in_section {
        let part_of = |id: usize| [main, flat, &used_names].iter().position(|part| part[id].get());
        usage.arrange_names((0..used_names.len()).map(part_of))?;
    }
    Ok(usage)
}

/// The items that are used, and for each of all the items, how many used ones come before it.
fn compact<T>(
    items: impl ExactSizeIterator<Item = T>,
    used: impl IntoIterator<Item = bool>,
) -> (Vec<T>, Vec<u32>) {
    let mut kept = Vec::with_capacity(items.len());
    let indices = items.zip(used).map(|(item, used)| {
        let index = kept.len() as u32;
        kept.extend(used.then_some(item));
        index
    });
    let indices = indices.collect();
    (kept, indices)
}
