//! The part of a profile that one module needs.

use std::io::Write;

use foldhash::HashSet;

use super::binary;
use super::builder::Builder;
use super::function::Function;
use super::model::{Location, Traits};
use super::name::{Guid, Name, Suffixes};
use super::profile::Profile;
use super::reader::{ModuleOptions, Reader};
use super::summary::Summary;
use super::symbols::Symbols;
use super::write::WriteOptions;
use crate::{Diagnostic, Result};

/// Stands where an empty section would lose its flags. No function has this name.
const PLACEHOLDER: &str = "profseal slice";

/// A small profile from which the compiler makes the same of one module as it does from the whole.
///
/// Besides the module's functions, that takes the whole profile's summary and flags, its word on
/// which of them are in the symbol list, and the names of those that it has only as callees.
///
/// ```
/// use profseal::sample::{Reader, Slice, Suffixes};
///
/// let whole = Reader::open("main:900:1\n 1: 900\nparse:100:1\n 1: 100\n")?;
/// let mut file = Vec::new();
/// Slice::new(&whole, &["parse".into()], &[Suffixes::All])?.write(&mut file)?;
///
/// let slice = Reader::open(&file)?;
/// assert!(slice.get("parse")?.is_some() && slice.get("main")?.is_none());
/// assert_eq!(slice.summary()?, whole.summary()?);
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
pub struct Slice {
    profile: Profile,
    summary: Summary,
    split_layout: bool,
}

impl Slice {
    /// Cuts `whole` for a module that defines or declares `names`, under each of `policies`.
    pub fn new(whole: &Reader, names: &[Name], policies: &[Suffixes]) -> Result<Self> {
        let stored: Vec<Name> = policies
            .iter()
            .flat_map(|&suffixes| whole.stored_names(names.iter().copied(), suffixes))
            .collect();
        let exactly = ModuleOptions { suffixes: Suffixes::None, skip_flat: false };
        let traits = Traits { unique_suffixes: whole.keeps_unique_suffixes(), ..whole.traits() };
        let mut functions = whole.load_module(stored.iter().copied(), &exactly)?;
        // With probes, the compiler tries a callee's profile on a function that has none, in case it was renamed.
        if traits.probe_based && !traits.context_sensitive {
            let callees =
                functions.iter().flat_map(|function| function.name_ids().map(|name| function.resolve(name)));
            functions = whole.load_module(callees, &exactly)?;
        }
        let mut builder = copy(&functions, traits);
        for &name in &stored {
            if !whole.name_ids([name])?.is_empty() {
                builder.mention(name);
            }
        }
        let mut profile = builder.finish()?;
        profile.contents.traits = traits;
        profile.add_symbols(relevant_symbols(&*whole.symbols()?, names));
        Ok(Self { profile, summary: whole.summary()?, split_layout: whole.has_split_layout() })
    }

    /// Writes the slice as ExtBinary 103, and returns what its user should be warned of.
    pub fn write(&self, out: &mut (dyn Write + Send)) -> Result<Vec<Diagnostic>> {
        let options = WriteOptions { split_layout: self.split_layout, ..WriteOptions::default() };
        binary::write_slice(&self.profile, &self.summary, out, &options)
    }
}

fn copy(functions: &[Function], traits: Traits) -> Builder {
    let mut builder = Builder::new(traits);
    functions.iter().for_each(|function| builder.copy(function));
    if functions.is_empty() && traits.probe_based {
        if traits.context_sensitive {
            builder.context([(PLACEHOLDER.into(), Location::default())], 0, 0, |body| _ = body.checksum(1));
        } else {
            builder.function(PLACEHOLDER, 0, 0, |body| _ = body.checksum(1));
        }
    }
    builder
}

fn relevant_symbols<'a>(symbols: &'a Symbols, names: &[Name<'a>]) -> Vec<&'a [u8]> {
    let texts: HashSet<&[u8]> = names.iter().filter_map(|name| name.text()).collect();
    let mut relevant: Vec<&[u8]> = symbols.names.iter().filter(|symbol| texts.contains(symbol)).collect();
    if !symbols.guids.is_empty() {
        let guids: HashSet<Guid> = symbols.guids.iter().copied().collect();
        relevant.extend(texts.iter().filter(|text| guids.contains(&Guid::of(text))));
    }
    // The compiler inlines more readily when there is a list at all.
    if relevant.is_empty() && !symbols.is_empty() {
        relevant.push(PLACEHOLDER.as_bytes());
    }
    relevant
}
