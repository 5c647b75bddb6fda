//! LLVM sample profiles (AutoFDO and CSSPGO), as text, raw binary and ExtBinary.
//!
//! | To | Use |
//! |---|---|
//! | Load a few functions of a large file | [`Reader`], which borrows the bytes and decodes on demand |
//! | Read a whole file, or write one | [`Profile`] |
//! | Make a profile | [`Builder`] |
//! | Add profiles up | [`Merger`] |
//! | Compare two | [`Overlap`] |
//! | Cut out what one module needs | [`Slice`] |
//!
//! ```
//! use profseal::sample::{Profile, Reader, Version, WriteOptions};
//!
//! let profile = Profile::read("main:100:1\n 1: 70 puts:70\n 2: square:30\n  0: 30\n")?;
//! let file = profile.to_bytes(&WriteOptions { version: Version::V104, ..Default::default() })?;
//!
//! let reader = Reader::open(&file)?;
//! let main = reader.get("main")?.expect("main was sampled");
//! assert_eq!(main.body().total(), 100);
//! assert_eq!(main.body().inlinees().next().unwrap().name(), "square".into());
//! assert!(reader.get("absent")?.is_none());
//! # Ok::<(), profseal::Diagnostic>(())
//! ```
//!
//! To read from disk, pass an [`Input`](crate::Input), which maps the file.

mod audit;
mod binary;
mod builder;
mod contents;
mod function;
mod gcc;
mod merge;
mod model;
mod name;
mod overlap;
mod packing;
mod profile;
mod read;
mod reader;
mod release;
mod show;
mod slice;
mod store;
mod summary;
mod symbols;
mod text;
mod tidy;
mod transform;
mod tree;
mod write;

pub(crate) use audit::{Audit, audit};
pub use binary::{Section, SectionKind, SectionTable};
#[cfg(feature = "harness")]
pub(crate) use binary::{eytzinger, hash_index};
pub use builder::{BodyBuilder, Builder};
pub use function::{Body, Function, Line};
pub use merge::Merger;
#[cfg(feature = "elf")]
pub(crate) use model::NameId;
pub use model::{Attributes, Location, Traits};
pub use name::{Guid, Name, Suffixes};
pub use overlap::{Details, Overlap, Totals, Venn};
pub use profile::Profile;
pub use read::{DiscriminatorPass, Format, ReadOptions};
pub use reader::{ModuleOptions, Reader};
pub use release::OLDEST_LLVM;
pub use slice::Slice;
pub use summary::{Cutoff, Grouping, Summary, Thresholds};
pub use transform::{ColdContexts, Renames};
pub use write::{Version, WriteOptions};
