//! The pass before writing: a file's tables hold only what its records use, and come first.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::sample::model::{Frame, Key, Location, NameId};
use crate::sample::name::Name;
use crate::sample::profile::Profile;
use crate::sample::summary::{CUTOFFS, Grouping, Summary};
use crate::{Code, Diagnostic, Result};

pub(super) struct Usage<'a> {
    pub summary: Summary,
    /// The file's name table, and the index in it of each of the profile's names that is used.
    pub names: Vec<Name<'a>>,
    pub name_indices: Vec<u32>,
    /// The file's context table, and likewise. Both are empty unless the profile is context-sensitive.
    pub contexts: Vec<&'a [Frame]>,
    context_indices: Vec<u32>,
    pub has_vtables: bool,
    pub has_attributes: bool,
    pub has_inlinee_metadata: bool,
}

impl Usage<'_> {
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

pub(super) fn survey(profile: &Profile, with_vtables: bool) -> Result<Usage<'_>> {
    let contents = &profile.contents;
    let used_names: Vec<Seen> = (0..contents.names.len()).map(|_| Seen::default()).collect();
    let mark = |name: NameId| used_names[name.index()].set_if(true);
    let [has_vtables, has_attributes, has_inlinee_metadata, has_long_line] = <[Seen; 4]>::default();
    let summary = profile.survey(&CUTOFFS, Grouping::ByFunction, |tree| {
        tree.inlinees.iter().for_each(|inlinee| mark(inlinee.name));
        tree.calls.iter().for_each(|call| mark(call.name));
        tree.vtables.iter().filter(|_| with_vtables).for_each(|vtable| mark(vtable.name));
        has_vtables.set_if(!tree.vtables.is_empty());
        has_attributes.set_if(
            tree.inlinees.iter().chain([&tree.root]).any(|node| node.attributes.unwrap_or_default().0 != 0),
        );
        has_inlinee_metadata.set_if(
            tree.inlinees
                .iter()
                .any(|node| node.checksum.unwrap_or(0) != 0 || node.attributes.unwrap_or_default().0 != 0),
        );
        has_long_line.set_if(tree.last_line() > Location::MAX_LINE);
    });
    let mut used_contexts = vec![false; contents.contexts.len()];
    for record in profile.records() {
        mark(contents.leaf(record.key));
        for frame in contents.frames(record.key) {
            mark(frame.name);
            has_long_line.set_if(frame.location.line > Location::MAX_LINE);
            used_contexts[record.key.index()] = true;
        }
    }
    if has_long_line.get()
        && let Some(problem) = profile.find_long_line()
    {
        return Err(Diagnostic::new(
            Code::Unwritable,
            format!("LLVM could not read the file back: {problem}"),
        )
        .with_help("use --text"));
    }
    let (names, name_indices) = compact(contents.all_names(), used_names.iter().map(Seen::get));
    let (contexts, context_indices) = compact(contents.contexts.iter(), used_contexts);
    Ok(Usage {
        summary,
        names,
        name_indices,
        contexts,
        context_indices,
        has_vtables: has_vtables.get(),
        has_attributes: has_attributes.get(),
        has_inlinee_metadata: has_inlinee_metadata.get(),
    })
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
