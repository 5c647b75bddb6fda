//! Gives functions new names.

use foldhash::HashMap;

use crate::sample::profile::Profile;
use crate::sample::tidy::Rule;
use crate::table::Table;
use crate::{Code, Diagnostic};

/// Old names, and the new name of each.
#[derive(Clone, Debug, Default)]
pub struct Renames(HashMap<Box<[u8]>, Box<[u8]>>);

/// If an old name repeats, its first new name stands. A new name ends at a NUL, as it would in a file.
impl<'a> FromIterator<(&'a [u8], &'a [u8])> for Renames {
    fn from_iter<I: IntoIterator<Item = (&'a [u8], &'a [u8])>>(pairs: I) -> Self {
        let mut renames = Self::default();
        for (old, new) in pairs {
            let new = &new[..memchr::memchr(0, new).unwrap_or(new.len())];
            renames.0.entry(old.into()).or_insert_with(|| new.into());
        }
        renames
    }
}

impl Renames {
    /// How many names change.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether none does.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The new name for `old`, if it has one.
    pub fn get(&self, old: &[u8]) -> Option<&[u8]> {
        self.0.get(old).map(AsRef::as_ref)
    }

    fn apply(&self, names: &Table<u8>) -> Table<u8> {
        let mut renamed = Table::with_capacity(names.len(), names.items().len());
        names.iter().for_each(|name| _ = renamed.push(self.get(name).unwrap_or(name)));
        renamed
    }
}

impl Profile {
    /// Renames functions wherever they occur but in the symbol list, and adds up those that then coincide.
    pub fn rename(&mut self, renames: &Renames) -> Vec<Diagnostic> {
        if self.traits().md5 {
            let warning = Diagnostic::new(Code::IgnoredOption, "MD5 names cannot be renamed");
            return vec![warning.with_help("rename the profile before --use-md5")];
        }
        self.contents.names = renames.apply(&self.contents.names);
        let lost = self.contents.settle(Rule::Merge);
        self.finish_change(&lost)
    }

    /// Renames the entries of the symbol list.
    pub fn rename_symbols(&mut self, renames: &Renames) {
        let symbols = &mut self.contents.symbols;
        symbols.names = renames.apply(&symbols.names);
        symbols.sort();
    }
}
