//! The symbol list: the functions of the profiled binary, sampled or not.

use super::name::{Guid, Name};
use crate::table::Table;

#[derive(Clone, Default)]
pub(crate) struct Symbols {
    pub names: Table<u8>,
    /// Those that came from an MD5 symbol list.
    pub guids: Vec<Guid>,
}

impl Symbols {
    pub fn len(&self) -> usize {
        self.names.len() + self.guids.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn absorb(&mut self, other: &Self) {
        other.names.iter().for_each(|name| _ = self.names.intern(name));
        // Repeats are dropped only when the list is full, or many inputs would each sort all of it.
        if self.guids.len() + other.guids.len() > self.guids.capacity() {
            sort_guids(&mut self.guids);
            self.guids.reserve(self.guids.len() + other.guids.len());
        }
        self.guids.extend(&other.guids);
    }

    pub fn sort(&mut self) {
        self.names.sort();
        sort_guids(&mut self.guids);
    }

    /// The GUID of every symbol, rising.
    pub fn hashed(&self) -> Vec<Guid> {
        let mut guids = Guid::of_each(&self.names.iter().map(Name::Text).collect::<Vec<_>>());
        guids.extend(&self.guids);
        sort_guids(&mut guids);
        guids
    }
}

fn sort_guids(guids: &mut Vec<Guid>) {
    guids.sort();
    guids.dedup();
}
