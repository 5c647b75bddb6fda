//! LLVM sample profiles (AutoFDO and CSSPGO), as text, raw binary and ExtBinary.
//!
//! | To | Use |
//! |---|---|
//! | Load a few functions of a large file | [`Reader`], which borrows the bytes and decodes on demand |
//! | Read a whole file, or write one | [`Profile`] |
//! | Make a profile | [`Builder`] |
//! | Add profiles up | [`Merger`] |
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
mod dump;
mod function;
mod gcc;
mod merge;
mod model;
mod name;
mod packing;
mod profile;
mod read;
mod reader;
mod store;
mod summary;
mod text;
mod tidy;
mod tree;
mod write;

pub(crate) use audit::audit;
#[cfg(feature = "harness")]
pub(crate) use binary::hash_index;
pub use binary::{Section, SectionKind, SectionTable};
pub use builder::{BodyBuilder, Builder};
pub use function::{Body, Function, Line};
pub use merge::Merger;
pub use model::{Attributes, Location, Traits};
pub use name::{Guid, Name, Suffixes};
pub use profile::Profile;
pub use read::{DiscriminatorPass, Format, ReadOptions};
pub use reader::{ModuleOptions, Reader};
pub use summary::{Cutoff, Summary};
pub use write::{Version, WriteOptions};
