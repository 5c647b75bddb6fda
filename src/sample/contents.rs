//! A profile under construction: names in any order, and perhaps several versions of a function.

use std::cmp::Reverse;

use super::model::{Frame, Key, NameId, Traits};
use super::name::{Guid, Name};
use super::store::{Record, Store};
use super::summary::Summary;
use super::symbols::Symbols;
use super::tidy::{Losses, Rule};
use crate::diagnostic::{LONGEST_QUOTE, quoted};
use crate::table::Table;
use crate::{Diagnostic, parallel};

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub traits: Traits,
    /// Text or, in an MD5 profile, [`Guid::stored`]. Some may be unused.
    pub names: Table<u8>,
    pub contexts: Table<Frame>,
    pub symbols: Symbols,
    pub store: Store,
    /// The summary of the file that it was read from, until it is changed.
    pub stated_summary: Option<Summary>,
    /// Warnings about parts of the file that the profile does not hold.
    pub left_behind: Vec<Diagnostic>,
}

impl Contents {
    #[inline]
    pub fn name(&self, id: NameId) -> Name<'_> {
        Name::from_stored(self.names.get(id.0), self.traits.md5)
    }

    pub fn all_names(&self) -> impl ExactSizeIterator<Item = Name<'_>> + Clone {
        self.names.iter().map(|stored| Name::from_stored(stored, self.traits.md5))
    }

    /// The calling context of `key`; empty unless the profile is context-sensitive.
    pub fn frames(&self, key: Key) -> &[Frame] {
        if self.traits.context_sensitive { self.contexts.get(key.0) } else { &[] }
    }

    /// The function that `key` holds the samples of.
    pub fn leaf(&self, key: Key) -> NameId {
        self.frames(key).last().map_or(NameId(key.0), |frame| frame.name)
    }

    pub fn key_count(&self) -> usize {
        if self.traits.context_sensitive { self.contexts.len() } else { self.names.len() }
    }

    /// Names `key` in a message.
    pub fn describe(&self, key: Key) -> String {
        let leaf = self.name(self.leaf(key));
        let Some((_, callers)) = self.frames(key).split_last() else { return format!("{leaf:?}") };
        let callers = callers.iter().map(|frame| format!("{}:{} @ ", self.name(frame.name), frame.location));
        let pieces = ["[".to_owned()].into_iter().chain(callers).chain([format!("{leaf}]")]);
        quoted(&pieces.flat_map(String::into_bytes).take(LONGEST_QUOTE + 1).collect::<Vec<_>>())
    }

    /// Adds the functions and symbols of `other`, whose keys are of the same kind.
    pub fn absorb(&mut self, mut other: Self) {
        if self.traits.md5 || other.traits.md5 {
            self.hash_names();
            other.hash_names();
        }
        self.traits = self.traits.union(other.traits);
        self.symbols.absorb(&other.symbols);
        if self.store.records.is_empty() {
            (self.names, self.contexts, self.store) = (other.names, other.contexts, other.store);
            return;
        }
        let (mut new_ids, mut new_keys) = (Vec::new(), Vec::new());
        self.names.intern_all(other.names.iter(), &mut new_ids);
        other.rename(&new_ids);
        if other.traits.context_sensitive {
            self.contexts.intern_all(other.contexts.iter(), &mut new_keys);
            other.store.rekey(&new_keys);
        }
        self.store.append(other.store);
    }

    /// Keeps only the GUID of each name.
    fn hash_names(&mut self) {
        if self.traits.md5 {
            return;
        }
        let names: Vec<Name> = self.all_names().collect();
        let mut hashed = Table::with_capacity(names.len(), 8 * names.len());
        Guid::of_each(&names).into_iter().for_each(|guid| _ = hashed.push(&guid.stored()));
        self.traits.unique_suffixes |= names.iter().any(|name| name.has_unique_suffix());
        self.traits.md5 = true;
        self.names = hashed;
    }

    fn rename(&mut self, new_ids: &[u32]) {
        self.store.rename(new_ids);
        if self.traits.context_sensitive {
            self.contexts.items_mut().iter_mut().for_each(|frame| frame.name.rename(new_ids));
        } else {
            self.store.rekey(new_ids);
        }
    }

    /// Numbers the names and the contexts in their canonical order, each once.
    pub fn sort_keys(&mut self) {
        self.symbols.sort();
        if let Some(ranks) = self.names.sort() {
            self.rename(&ranks);
        }
        if self.traits.context_sensitive
            && let Some(ranks) = self.contexts.sort()
        {
            self.store.rekey(&ranks);
        }
    }

    /// Establishes the order that [`Profile`](super::Profile) promises, and returns what that lost.
    pub fn settle(&mut self, rule: Rule) -> Vec<(Record, Losses)> {
        self.sort_keys();
        let lost =
            if self.store.needs_folding(self.key_count()) { self.store.fold(rule) } else { Vec::new() };
        self.sort_records();
        lost
    }

    pub fn sort_records(&mut self) {
        parallel::sort_by_key(&mut self.store.records, |record| (Reverse(record.total), record.key));
    }
}
