//! Loads the functions that are asked for, as the compiler does.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::binary::{Container, LazyFile, flag};
use super::function::Function;
use super::model::{Frame, NameId, Traits};
use super::name::{Guid, Name, Suffixes};
use super::profile::Profile;
use super::read::{Format, ReadOptions};
use super::store::Record;
use super::summary::{Grouping, Summary};
use super::symbols::Symbols;
use crate::{Result, Source};

/// Finds functions in a profile that it borrows.
///
/// Opening an ExtBinary file reads only its header, and a look-up decodes only what it finds, so
/// damage elsewhere goes unnoticed; [`inspect::check`](crate::inspect::check) finds it. What the
/// first look-up costs depends on the file:
///
/// | File | First miss | First hit |
/// |---|---|---|
/// | Version 104, MD5 names | constant | constant |
/// | Eytzinger tables | a binary search | the same |
/// | Version 104, string names | constant | one scan of the names |
/// | A list of offsets | one pass over the names and the index | the same |
///
/// The first hit also scans the metadata, if there is any, and inflates compressed sections. Formats
/// without an index are read whole when they are opened.
pub struct Reader<'a> {
    source: Source<'a>,
    options: ReadOptions,
    traits: Traits,
    backend: Backend<'a>,
}

enum Backend<'a> {
    Indexed(Box<LazyFile<'a>>),
    Loaded(Box<Loaded>),
}

/// How the compiler picks the functions of a module.
#[derive(Clone, Copy, Debug, Default)]
pub struct ModuleOptions {
    /// What it drops from each name first.
    pub suffixes: Suffixes,
    /// Leave out the split layout's flat functions, as ThinLTO does after linking.
    pub skip_flat: bool,
}

impl<'a> Reader<'a> {
    /// Opens a profile of any format and version, from bytes or an [`Input`](crate::Input).
    pub fn open(source: impl Into<Source<'a>>) -> Result<Self> {
        Self::open_with(source, &ReadOptions::default())
    }

    /// [`open`](Self::open), with options.
    pub fn open_with(source: impl Into<Source<'a>>, options: &ReadOptions) -> Result<Self> {
        let (source, options) = (source.into(), *options);
        if Format::detect(source.bytes)? == Format::ExtBinary {
            let container = Container::open(source.bytes, &options)?;
            if container.parts.iter().all(|part| part.index.is_some()) {
                let traits = options.adjust(container.traits);
                let file = LazyFile::new(container, options.discriminator_mask(traits))?;
                return Ok(Self { source, options, traits, backend: Backend::Indexed(Box::new(file)) });
            }
        }
        let profile = Profile::read_with(source, &options)?;
        Ok(Self {
            source,
            options,
            traits: profile.traits(),
            backend: Backend::Loaded(Box::new(Loaded::new(profile))),
        })
    }

    /// What holds for the whole profile.
    pub fn traits(&self) -> Traits {
        self.traits
    }

    /// The summary that the compiler would use: the stored one, if the format has one.
    pub fn summary(&self) -> Result<Summary> {
        match &self.backend {
            Backend::Indexed(file) => {
                file.container.summary()?.map_or_else(|| Ok(self.read_all()?.summary()), Ok)
            }
            Backend::Loaded(loaded) => Ok(loaded.profile.summary_in_force(Grouping::default())),
        }
    }

    pub(super) fn symbols(&self) -> Result<Cow<'_, Symbols>> {
        match &self.backend {
            Backend::Indexed(file) => file.container.read_symbols().map(Cow::Owned),
            Backend::Loaded(loaded) => Ok(Cow::Borrowed(&loaded.profile.contents.symbols)),
        }
    }

    /// Whether the compiler leaves `.__uniq.` suffixes on the names that it looks up.
    pub(super) fn keeps_unique_suffixes(&self) -> bool {
        match &self.backend {
            Backend::Indexed(file) => file.container.keeps_unique_suffixes,
            Backend::Loaded(_) => !self.traits.md5 || self.traits.unique_suffixes,
        }
    }

    pub(super) fn has_split_layout(&self) -> bool {
        matches!(&self.backend, Backend::Indexed(file) if file.container.parts.iter().any(|part| part.records.section.has(flag::FLAT)))
    }

    /// The top-level function with exactly this name or [`Guid`]. In a context-sensitive profile that
    /// is the context with no callers, and finding it walks the index.
    pub fn get<'n>(&self, name: impl Into<Name<'n>>) -> Result<Option<Function<'_>>> {
        let name = name.into();
        if !self.traits.context_sensitive {
            return self.function(name, false);
        }
        let ids = self.name_ids([name])?;
        let is_base = |frames: &[Frame]| matches!(frames, [only] if ids.contains(&only.name));
        Ok(self.contexts(false, is_base)?.into_iter().next())
    }

    /// What the compiler loads for a module that defines or declares `names`: each one's function, in
    /// the order asked. From a context-sensitive profile it loads each context of those functions and
    /// the contexts below it, in the index's order.
    pub fn load_module<'n>(
        &self,
        names: impl IntoIterator<Item = impl Into<Name<'n>>>,
        options: &ModuleOptions,
    ) -> Result<Vec<Function<'_>>> {
        let names = self.stored_names(names, options.suffixes);
        if self.traits.context_sensitive {
            let (ids, mut anchor) = (self.name_ids(names)?, Vec::new());
            return self.contexts(options.skip_flat, |frames| {
                if !covers(&anchor, frames) && frames.last().is_some_and(|leaf| ids.contains(&leaf.name)) {
                    frames.clone_into(&mut anchor);
                }
                covers(&anchor, frames)
            });
        }
        let (mut functions, mut seen) = (Vec::new(), BTreeSet::new());
        for name in names {
            functions.extend(
                self.function(name, options.skip_flat)?.filter(|function| seen.insert(function.name())),
            );
        }
        Ok(functions)
    }

    /// What the compiler looks for in this profile, given `names`: each without its suffixes, and
    /// hashed if the profile has only GUIDs.
    pub fn stored_names<'n>(
        &self,
        names: impl IntoIterator<Item = impl Into<Name<'n>>>,
        suffixes: Suffixes,
    ) -> Vec<Name<'n>> {
        let keep_unique = self.keeps_unique_suffixes();
        let strip =
            |name: Name<'n>| name.text().map_or(name, |text| Name::Text(suffixes.strip(text, keep_unique)));
        let names: Vec<Name> = names.into_iter().map(|name| strip(name.into())).collect();
        if self.traits.md5 { Guid::of_each(&names).into_iter().map(Name::Guid).collect() } else { names }
    }

    /// Reads and verifies the whole file, for [iterating](Profile::functions) over it.
    pub fn read_all(&self) -> Result<Profile> {
        match &self.backend {
            Backend::Indexed(_) => Profile::read_with(self.source, &self.options),
            Backend::Loaded(loaded) => Ok(loaded.profile.clone()),
        }
    }

    /// [`read_all`](Self::read_all), without a copy of a file that has been read already.
    pub fn into_profile(self) -> Result<Profile> {
        match self.backend {
            Backend::Indexed(_) => self.read_all(),
            Backend::Loaded(loaded) => Ok(loaded.profile),
        }
    }

    fn function(&self, name: Name, skip_flat: bool) -> Result<Option<Function<'_>>> {
        match &self.backend {
            Backend::Indexed(file) => file.get(name, skip_flat),
            Backend::Loaded(loaded) => Ok(loaded.get(name)),
        }
    }

    pub(super) fn name_ids<'n>(&self, names: impl IntoIterator<Item = Name<'n>>) -> Result<BTreeSet<NameId>> {
        let mut ids = BTreeSet::new();
        for name in names {
            match &self.backend {
                Backend::Indexed(file) => ids.extend(file.container.find_name(name)?),
                Backend::Loaded(loaded) => ids.extend(loaded.find_name(name)),
            }
        }
        Ok(ids)
    }

    /// The contexts that `select` picks when it is shown each, callers first.
    fn contexts(
        &self,
        skip_flat: bool,
        mut select: impl FnMut(&[Frame]) -> bool,
    ) -> Result<Vec<Function<'_>>> {
        match &self.backend {
            Backend::Indexed(file) => {
                let mut seen = BTreeSet::new();
                let selected = file
                    .contexts(skip_flat)?
                    .into_iter()
                    .filter(|entry| select(entry.frames) && seen.insert(entry.key));
                selected.map(|entry| file.context(entry)).collect()
            }
            Backend::Loaded(loaded) => {
                let selected =
                    loaded.by_key.iter().filter(|record| select(loaded.profile.contents.frames(record.key)));
                Ok(selected.map(|record| loaded.profile.function(record)).collect())
            }
        }
    }
}

/// Whether `context` is `anchor` or a call chain that continues it.
fn covers(anchor: &[Frame], context: &[Frame]) -> bool {
    anchor.split_last().is_some_and(|(leaf, callers)| {
        context.starts_with(callers)
            && context.get(callers.len()).is_some_and(|frame| frame.name == leaf.name)
    })
}

/// A profile that had no index to search, with one made for it.
struct Loaded {
    profile: Profile,
    by_key: Vec<Record>,
    by_guid: OnceLock<Vec<(Guid, u32)>>,
}

impl Loaded {
    fn new(profile: Profile) -> Self {
        let mut by_key = profile.records().to_vec();
        by_key.sort_unstable_by_key(|record| record.key);
        Self { profile, by_key, by_guid: OnceLock::new() }
    }

    fn find_name(&self, name: Name) -> Option<NameId> {
        let contents = &self.profile.contents;
        let id = match name {
            _ if contents.traits.md5 => contents.names.search(&name.guid().stored()),
            Name::Text(text) => contents.names.search(text),
            Name::Guid(guid) => {
                let by_guid = self.by_guid.get_or_init(|| {
                    let guids = Guid::of_batch(&contents.all_names().collect::<Vec<_>>());
                    let mut by_guid: Vec<_> = guids.into_iter().zip(0..).collect();
                    by_guid.sort_unstable();
                    by_guid
                });
                by_guid.binary_search_by_key(&guid, |entry| entry.0).ok().map(|position| by_guid[position].1)
            }
        };
        id.map(NameId)
    }

    fn get(&self, name: Name) -> Option<Function<'_>> {
        let id = self.find_name(name)?;
        let position = self.by_key.binary_search_by_key(&id.0, |record| record.key.0).ok()?;
        Some(self.profile.function(&self.by_key[position]))
    }
}
