//! The two binary formats, which share their records, names and summary. See `docs/formats.md`.

mod assembly;
mod composite;
mod container;
mod decoder;
mod encode;
pub(crate) mod eytzinger;
mod finder;
pub(crate) mod hash_index;
mod index;
mod lazy;
mod metadata;
mod names;
mod read;
mod record;
mod sections;
mod summary;
mod usage;
mod write;

pub(crate) use container::Container;
pub(crate) use lazy::LazyFile;
pub(crate) use read::read;
pub(crate) use sections::flag;
pub use sections::{Section, SectionKind, SectionTable};
pub(crate) use write::{write, write_slice};

/// `SPROF42` and a format byte, as LEB128.
pub(crate) const RAW_MAGIC: &[u8] = b"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53";
pub(crate) const EXT_MAGIC: &[u8] = b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53";
